package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
)

func readBodies(t *testing.T, input io.Reader) (bodies []string, _ error) {
	t.Helper()
	cat, err := catalog.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	for records := newRecordReader(input, cat, 10<<20); ; {
		record, err := records.next()
		if errors.Is(err, io.EOF) {
			return bodies, nil
		} else if err != nil {
			return bodies, err
		}
		bodies = append(bodies, string(record.body))
	}
}

func TestRecordsAreReadInAnyLayout(t *testing.T) {
	cat, err := catalog.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	const input = `{"sequence":12,"ports":["a}"],"error":{"a":null},"promoted":{"k":"v","urn:p#Id":"\u00e9"},"body":"<a>\ud83d\ude00\n</a>"}` + "\r\n\r\n" +
		"{\n  \"b\\u006fdy\": \"\",\n  \"status\": \"suspended\"\n}{}\n"
	id := message.Definition{Name: message.NewName("urn:p", "Id")}
	for _, source := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
		records := newRecordReader(source, cat, 1<<20)
		records.promoted[id.Name.String()] = id
		for _, want := range []string{`1 false true "<a>😀\n</a>" "é"`, `3 true true "" ""`, `6 false false "" ""`} {
			r, err := records.next()
			if err != nil {
				t.Fatal(err)
			}
			p, _ := r.properties.Lookup(id.Name)
			if got := fmt.Sprintf("%d %v %v %q %q", r.line, r.suspended, r.hasBody, r.body, p.Value); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if _, err := records.next(); !errors.Is(err, io.EOF) {
			t.Errorf("at the end: %v", err)
		}
	}
}

func TestTheSizeLimitIsForEachRecord(t *testing.T) {
	record := `{"body":"` + strings.Repeat(`\"`, 6<<20) + `"}`
	if got, err := readBodies(t, strings.NewReader(record+record)); err != nil || len(got) != 2 || got[1] != strings.Repeat(`"`, 6<<20) {
		t.Errorf("%d records, %v", len(got), err)
	}
}

func TestAReadErrorIsNotBadJSON(t *testing.T) {
	broken := errors.New("the share is gone")
	_, err := readBodies(t, io.MultiReader(strings.NewReader(`{"body":"`), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestBadRecordsAreRefusedWithTheirLine(t *testing.T) {
	for input, want := range map[string]string{
		`{"body":"<a`:                 "line 2: the record is cut short",
		`{"body":"a"`:                 "line 2: the record is cut short",
		`{`:                           "line 2: the record is cut short",
		`{"body":"\ud83d<a/>......"}`: "invalid surrogate pair",
		`{"body":"\q......"}`:         "invalid escape sequence",
		"{\"body\":\"\xE9.\"}":        "invalid UTF-8",
		`{"body":"` + strings.Repeat("x", 21<<20): "line 2: this document is larger than the limit of 10 MiB",
		`{"body":"a","body":"b"}`:                 "duplicate",
		`{"body":1}`:                              `the value of "body" is not a string`,
		`{"promoted":[]}`:                         `"promoted" is not an object`,
		`[{}]`:                                    "a record is not an object",
		`{"a":"" "body":""}`:                      "line 2: invalid character",
		"\n<a/>":                                  "line 3: invalid character",
	} {
		if _, err := readBodies(t, strings.NewReader("{}\n"+input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", input, err, want)
		}
	}
}
