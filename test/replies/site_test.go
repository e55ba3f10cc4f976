package replies

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

// site is an application in a folder of its own.
type site struct {
	*testing.T
	dir, backend string
}

var schemas = testkit.Schema("", testkit.Root("Ask", "", "", "")+testkit.Root("Answer", "", "", "")+testkit.Root("Answers", "/Answers", "", ""))

// newSite starts a destination, for which BACKEND stands in the settings.
func newSite(t *testing.T, settings string, backend func(w http.ResponseWriter, r *http.Request, body string)) *site {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		backend(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	s := &site{t, testkit.Folder(t, map[string]string{"schemas/all.xsd": schemas}), server.URL}
	s.configure(settings)
	return s
}

func (s *site) configure(settings string) {
	s.write("postroom.yaml", "console: off\nschemas: [schemas]\n"+strings.ReplaceAll(settings, "BACKEND", s.backend))
}

func (s *site) write(name, text string) { testkit.WriteFile(s, s.dir, name, text) }

// echo answers <Ask>x</Ask> with <Answer>x</Answer>.
func echo(w http.ResponseWriter, _ *http.Request, body string) {
	fmt.Fprint(w, strings.ReplaceAll(body, "Ask", "Answer"))
}

// node is a running engine, and the server at which its locations listen.
type node struct {
	*testkit.Engine
	url string
}

func (s *site) start(args ...string) node {
	s.Helper()
	if runtime.GOOS == "windows" {
		s.Skip("the engine is steered by signals here")
	}
	e := testkit.StartEngine(s, testkit.Command(s, s.dir, append([]string{"run"}, args...)...))
	settings, _ := os.ReadFile(filepath.Join(s.dir, "postroom.yaml"))
	e.AwaitLog("msg=listening", strings.Count(string(settings), "listen:"))
	return node{e, e.AwaitMatch(`msg=listening .*url="?(http://[0-9.:]+)`)}
}

// postroom returns what a command prints, whatever its status.
func (s *site) postroom(args ...string) string {
	output, _ := testkit.Command(s, s.dir, args...).CombinedOutput()
	return string(output)
}

func (s *site) decode(into any, args ...string) {
	s.Helper()
	output, _ := testkit.Command(s, s.dir, append(args, "--json")...).Output()
	if err := json.Unmarshal(output, into); err != nil {
		s.Fatalf("%v: %v\n%s", args, err, s.postroom(args...))
	}
}

func (s *site) status() (status ops.Status) {
	s.Helper()
	s.decode(&status, "status")
	return status
}

// awaitSettled waits until nothing is queued, and that is what is suspended: "port code count", in order.
func (s *site) awaitSettled(suspended ...string) {
	s.Helper()
	var last string
	testkit.Eventually(s, fmt.Sprint("only ", suspended, " is left"), func() bool {
		status := s.status()
		var causes []string
		for _, c := range status.Causes {
			causes = append(causes, fmt.Sprint(c.Port, " ", c.Code, " ", c.Count))
		}
		slices.Sort(causes)
		if now := fmt.Sprint(status.Queued, " queued, ", causes); now != last {
			last = now
			s.Log(now)
		}
		return status.Queued == 0 && slices.Equal(causes, suspended)
	})
}

func (s *site) files(folder string) (contents []string) {
	paths, _ := filepath.Glob(filepath.Join(s.dir, folder, "[^.]*"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		contents = append(contents, string(text))
	}
	slices.Sort(contents)
	return contents
}

// answer is what a caller got. Its status is 0 if the connection failed.
type answer struct {
	status int
	header http.Header
	body   string
}

// call takes headers as "Name: value".
func call(method, url, body string, headers ...string) answer {
	request, err := http.NewRequest(cmp.Or(method, http.MethodPost), url, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func (n node) ask(text string, headers ...string) answer {
	return call("", n.url, "<Ask>"+text+"</Ask>", headers...)
}

// is checks the status, and that the body holds each part. One that starts with ! it must lack.
func (a answer) is(t testing.TB, status int, parts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Errorf("got %d, want %d: %.500s", a.status, status, a.body)
	}
	holds(t, a.body, parts...)
	return a
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q in: %.3000s", part, text)
		}
	}
}

// renaming is a map from one root to another, which adds a mark to the text.
func renaming(from, to, mark string) string {
	return fmt.Sprintf(`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output omit-xml-declaration="yes"/>
<xsl:template match="/%s"><xsl:if test="contains(., 'stop%s')"><xsl:message terminate="yes">no</xsl:message></xsl:if>
<%s><xsl:value-of select="."/>%[2]s</%[3]s></xsl:template></xsl:stylesheet>`, from, mark, to)
}
