package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
)

func readBodies(t *testing.T, input string) (bodies []string, _ error) {
	t.Helper()
	cat, err := catalog.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	for records := newRecordReader(strings.NewReader(input), cat, 10<<20); ; {
		record, err := records.next()
		if errors.Is(err, io.EOF) {
			return bodies, nil
		} else if err != nil {
			return bodies, err
		}
		bodies = append(bodies, string(record.body))
	}
}

func FuzzRecordStringsAgreeWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`a`, `12345678\"\\\/\b\f\n\r\t`, `\u00e9\ud83d\ude00é中!#[]`, `\ud83d`, `\x`, `\u12`, `\u+123`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, escaped string) {
		var want string
		if json.Unmarshal([]byte(`"`+escaped+`"`), &want) != nil || strings.ContainsRune(want, utf8.RuneError) {
			_, _ = readBodies(t, `{"body":"`+escaped+`"}`) // which must not panic
			return
		}
		if got, err := readBodies(t, `{"body":"`+escaped+`"}`); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestRecordsAreReadWhereverTheBufferEnds(t *testing.T) {
	const record = `{"sequence":12, "ports":["a}"],"x":true,"error":{"a":null},"promoted":{"k":"v"},"body":"<a>\ud83d\ude00\n</a>"}` + "\r\n"
	for cut := range len(record) + 1 {
		padding := strings.Repeat("x", recordBufferSize-len(`{"body":""}`)-cut)
		got, err := readBodies(t, `{"body":"`+padding+`"}`+record+record)
		if err != nil || len(got) != 3 || got[0] != padding || got[1] != "<a>😀\n</a>" || got[2] != got[1] {
			t.Fatalf("cut at %d: %v, %.40q", cut, err, got)
		}
	}
	large := strings.Repeat("y", 20*recordBufferSize)
	if got, err := readBodies(t, record+`{"body":"`+large+`"}`); err != nil || len(got) != 2 || got[1] != large {
		t.Errorf("a large record: %v, %.40q", err, got)
	}
}

func TestALongBodyIsWholeWhereverItsEscapesAreCut(t *testing.T) {
	const escaped, plain = `\ud83d\ude00\"\\x`, "😀\"\\x"
	times := 3 * recordBufferSize / len(escaped)
	for shift := range len(escaped) {
		lead := strings.Repeat("-", shift)
		record := `{"body":"` + lead + strings.Repeat(escaped, times) + `","after":1}`
		got, err := readBodies(t, record+record+`{"body":"","after":1}`)
		if want := lead + strings.Repeat(plain, times); err != nil || !slices.Equal(got, []string{want, want, ""}) {
			t.Fatalf("shifted by %d: %v, %.40q", shift, err, got)
		}
	}
}

// Records are read by their differences, so these differ little.
func TestSimilarRecordsAgreeWithEncodingJSON(t *testing.T) {
	cat, err := catalog.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	name := message.NewName("urn:p", "Id")
	text := rapid.SampledFrom([]string{`""`, `"a"`, ` "a"`, `"ab"`, `"a\""`, `"suspended"`, `"0123456789abcdef"`})
	other := rapid.SampledFrom([]string{`1`, `12`, `1.5`, `"1"`, `[1]`, `null`})
	key := rapid.SampledFrom([]string{"urn:p#Id", "urn:p#Id", "urn:p#Id", "urn:p#Ix"})
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf(`{"status":%s,"promoted":{%q:%s},"body":%s,"n":%s}`,
				text.Draw(t, "status"), key.Draw(t, "key"), text.Draw(t, "id"), text.Draw(t, "body"), other.Draw(t, "n"))
		}), 1, 40).Draw(t, "lines")
		records := newRecordReader(strings.NewReader(strings.Join(lines, "\n")), cat, 1<<20)
		records.promoted[name.String()] = &recordProperty{Property: message.Property{Name: name}}
		for _, line := range lines {
			var want struct {
				Status, Body string
				Promoted     map[string]string
			}
			got, err := records.next()
			if err = errors.Join(err, json.Unmarshal([]byte(line), &want)); err != nil {
				t.Fatal(err)
			}
			p, found := got.Lookup(name)
			id, has := want.Promoted[name.String()]
			if string(got.body) != want.Body || got.suspended != (want.Status == "suspended") || found != has || p.Value != id {
				t.Fatalf("%s was read as %+v with %+v", line, got, p)
			}
		}
	})
}

func TestBadRecordsAreRefusedWithTheirLine(t *testing.T) {
	for input, want := range map[string]string{
		`{"body":"<a`:                             "line 2: the record is cut short",
		`{"body":"a"`:                             "line 2: the record is cut short",
		`{"body":"\ud83d<a/>......"}`:             "stands for no character",
		`{"body":"\q......"}`:                     "stands for no character",
		`{"body":"` + strings.Repeat("x", 40<<20): "line 2: this document is larger than the limit of 10 MiB",
		`{"body":"a","body":"b"}`:                 `"body" twice`,
		`{"body":1}`:                              `in place of "`,
		`{"a":"" "body":""}`:                      "in place of ,",
		`{"a":[}`:                                 "line 2: invalid character",
		"\n<a/>":                                  "line 3: found",
	} {
		if _, err := readBodies(t, "{}\n"+input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", input, err, want)
		}
	}
}
