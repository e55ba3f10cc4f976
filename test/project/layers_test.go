// Package project checks the repository itself: its imports and its docs.
package project

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
)

const internal = "github.com/postroom-io/postroom/internal/"

// readOrder lists the packages in the table of docs/architecture.md, from the lowest up. Each may import those before it.
func readOrder(t *testing.T) (order []string) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Its job |\n|---|---|\n")
	for row := range strings.Lines(table) {
		if !strings.HasPrefix(row, "|") {
			break
		}
		order = append(order, strings.FieldsFunc(strings.Split(row, "|")[1], func(r rune) bool { return !unicode.IsLetter(r) })...)
	}
	return order
}

// only narrows that for the packages that must know nothing of XML, or of any one stage.
var only = map[string][]string{
	"datatype": {},
	"message":  {"datatype"},
	"filter":   {"wording", "datatype", "message"},
	"box":      {"durable", "wording", "datatype", "message"},
	"pipeline": {"spool", "wording", "message", "stage"},
	"adapter":  {"spool", "durable", "quantity", "variable", "wording", "winpath", "datatype", "message", "soap"},
}

// knowsXML is the one transport that may read and write XML, as its messages are WCF-SQL's.
const knowsXML = "adapter/sqldb/"

// knowTransports may import one. The commands do so for the files that are named to run.
var knowTransports = []string{"adapter", "builtin", "biztalk", "cli"}

// TestLayers reads the sources itself. The go command reuses a test's result
// until a file that the test opened changes, and does not see what `go list` opens.
func TestLayers(t *testing.T) {
	const root = "../../internal"
	order, files := readOrder(t), 0
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		importer := layer(internal + name)
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || importer == "testkit" {
			return err
		}
		allowed, narrowed := only[importer]
		if at := slices.Index(order, importer); at < 0 {
			t.Fatalf("%s is not in the table", importer)
		} else if !narrowed {
			allowed = order[:at]
		} else if strings.HasPrefix(name, knowsXML) {
			allowed = slices.Concat(allowed, []string{"xmlscan", "datatype", "catalog", "format"})
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			path := strings.Trim(spec.Path.Value, `"`)
			if imported := layer(path); imported != "" && imported != importer && !slices.Contains(allowed, imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
			if strings.HasPrefix(path, internal+"adapter/") && !slices.Contains(knowTransports, importer) {
				t.Errorf("%s may not know a particular transport", name)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

// layer is the top folder of an internal package, or "" for any other.
func layer(path string) string {
	rest, found := strings.CutPrefix(path, internal)
	if !found {
		return ""
	}
	top, _, _ := strings.Cut(rest, "/")
	return top
}
