package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

type splitCase struct {
	Flags           []string
	Exit, Suspended int
	Published       []struct {
		Type, C14N string
		Promoted   map[string]string
		Contains   []string
	}
}

type splitLine struct {
	Status, Type, Body string
	Promoted           map[string]string
}

func TestSplitCases(t *testing.T) {
	folders, _ := filepath.Glob("../../testdata/cases/*")
	if len(folders) == 0 {
		t.Fatal("no cases found")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var want splitCase
			expected, err := os.ReadFile(filepath.Join(folder, "expected.json"))
			if err == nil {
				err = json.Unmarshal(expected, &want)
			}
			if err != nil {
				t.Fatal(err)
			}
			args := append([]string{"split", "--schemas", filepath.Join(folder, "schemas"), filepath.Join(folder, "input.xml")}, want.Flags...)
			var stdout, stderr bytes.Buffer
			dryRun := Main(args, nil, &stderr, &stderr)
			if status := Main(append(args, "--json"), nil, &stdout, &stderr); status != want.Exit || dryRun != want.Exit {
				t.Fatalf("status %d, and %d in a dry run; want %d\n%s", status, dryRun, want.Exit, &stderr)
			}
			var lines []splitLine
			for text := range bytes.Lines(stdout.Bytes()) {
				var line splitLine
				if err := json.Unmarshal(text, &line); err != nil {
					t.Fatal(err)
				}
				lines = append(lines, line)
			}
			want.check(t, lines)
		})
	}
}

func (want splitCase) check(t *testing.T, lines []splitLine) {
	total := len(lines)
	published := slices.DeleteFunc(lines, func(l splitLine) bool { return l.Status != "published" })
	if len(published) != len(want.Published) || total-len(published) != want.Suspended {
		t.Fatalf("%d of %d published; want %d, and %d suspended", len(published), total, len(want.Published), want.Suspended)
	}
	for i, document := range want.Published {
		got := published[i]
		if diff := cmp.Diff([]any{document.Type, document.Promoted}, []any{got.Type, got.Promoted}); diff != "" {
			t.Errorf("document %d:\n%s", i+1, diff)
		}
		if document.C14N != "" && infoset(t, got.Body) != infoset(t, document.C14N) {
			t.Errorf("document %d is %s, want %s", i+1, got.Body, document.C14N)
		}
		for _, text := range document.Contains {
			if !strings.Contains(got.Body, text) {
				t.Errorf("document %d has lost %q", i+1, text)
			}
		}
	}
}

// infoset spells out a document's names, attributes and text.
func infoset(t *testing.T, document string) string {
	s := xmlscan.New(strings.NewReader(document), xmlscan.Options{})
	defer s.Close()
	var out strings.Builder
	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
		var attrs []string
		if kind == xmlscan.Start {
			for _, a := range s.Attrs() {
				attrs = append(attrs, fmt.Sprintf("%s=%q", a.Name, s.Value(&a)))
			}
		}
		slices.Sort(attrs)
		fmt.Fprintf(&out, "%q %d %s %v\n", s.Text(), kind, s.Name(), attrs)
	}
	if s.Err() != nil {
		t.Fatalf("%s: %v", document, s.Err())
	}
	return out.String()
}
