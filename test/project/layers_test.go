// Package project checks the repository itself: its imports and its docs.
package project

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const internal = "github.com/postroom-io/postroom/internal/"

// order lists the packages as docs/architecture.md does, from the lowest up. Each may import those before it.
var order = strings.Fields(`spool durable quantity wording winpath xmlscan btproj datatype message xsd catalog stage format codec check transform pipeline
	filter box adapter config route engine builtin ops console biztalk scaffold cli`)

// only narrows that for the packages that must know nothing of XML.
var only = map[string][]string{
	"datatype": {},
	"message":  {"datatype"},
	"filter":   {"wording", "datatype", "message"},
	"box":      {"durable", "wording", "datatype", "message"},
	"adapter":  {"spool", "durable", "quantity", "wording", "message"},
}

func TestLayers(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, internal+"...").Output()
	if err != nil || len(listing) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := layer(paths[0])
		if importer == "testkit" {
			continue
		}
		allowed, narrowed := only[importer]
		if at := slices.Index(order, importer); at < 0 {
			t.Fatalf("%s is not in the table", importer)
		} else if !narrowed {
			allowed = order[:at]
		}
		for _, path := range paths[1:] {
			if imported := layer(path); imported != "" && imported != importer && !slices.Contains(allowed, imported) {
				t.Errorf("%s may not import %s", paths[0], imported)
			}
		}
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
