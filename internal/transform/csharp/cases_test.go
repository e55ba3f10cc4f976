package csharp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// A line of a file in testdata is a comment (#), a declaration that all its cases share (+), or CODE ==> RESULT.
// CODE is an expression, or statements with a return. RESULT is the text, "throws" and the exception, or a part of the
// message after "refused:" (at load) or "fails:" (when run).
//
// Texts and exceptions were checked against Mono. Where it departs from .NET Framework's documentation, that holds.
type testCase struct {
	name, method, want string
}

func readCases(t testing.TB, path string) (shared string, cases []testCase) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n") {
		if declaration, found := strings.CutPrefix(line, "+ "); found {
			shared += declaration + "\n"
		} else if line != "" && line[0] != '#' {
			code, want, _ := strings.Cut(line, " ==> ")
			if !strings.Contains(code, "return ") {
				code = `return "" + (` + code + ");"
			}
			cases = append(cases, testCase{fmt.Sprintf("%s:%d", filepath.Base(path), i+1), "public string Test() { " + code + " }", want})
		}
	}
	return shared, cases
}

func caseFiles(t testing.TB) []string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	return paths
}

func compileText(text string) (*Script, error) {
	return Compile([]Block{{Language: "C#", Text: text, File: "map.xslt", Line: 10, Usings: libraryUsings}}, "")
}

func testEnv(t testing.TB) Env {
	t.Helper()
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	return Env{Now: time.Date(2024, 7, 4, 22, 30, 0, 0, zone), NewGUID: func() [16]byte { return [16]byte{0xAB, 15: 1} }}
}

func outcomeOf(text string, env Env) string {
	script, err := compileText(text)
	var method *Method
	if err == nil {
		method, err = script.Method("Test", 0)
	}
	if err != nil {
		return "refused: " + err.Error()
	}
	result, err := script.NewRun(env).Call(method, nil)
	if err != nil {
		return "fails: " + err.Error()
	}
	return result.String
}

func TestCases(t *testing.T) {
	for _, path := range caseFiles(t) {
		shared, cases := readCases(t, path)
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				got := outcomeOf(shared+c.method, testEnv(t))
				matches := got == c.want
				if exception, found := strings.CutPrefix(c.want, "throws "); found {
					c.want = "fails: C#: " + exception
				}
				if stage, part, _ := strings.Cut(c.want, ": "); stage == "refused" || stage == "fails" {
					matches = strings.HasPrefix(got, stage) && strings.Contains(got, part)
				}
				if !matches {
					t.Errorf("%s\n got %s\nwant %s", c.method, got, c.want)
				}
			})
		}
	}
}

// FuzzScript checks that no source makes the parser, the compiler or a run panic.
func FuzzScript(f *testing.F) {
	for _, path := range caseFiles(f) {
		shared, cases := readCases(f, path)
		for _, c := range cases {
			if !strings.HasPrefix(c.want, "fails") {
				f.Add(shared, c.method)
			}
		}
	}
	env := testEnv(f)
	env.Spend = func(int) error { return os.ErrDeadlineExceeded }
	f.Fuzz(func(_ *testing.T, shared, method string) { outcomeOf(shared+method, env) })
}
