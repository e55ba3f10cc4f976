package folder

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/adapter"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestMasks(t *testing.T) {
	for _, c := range []struct {
		mask, name string
		want       bool
	}{
		{"*.xml", "A.XML", true},
		{"*.XML", "a b.c.xml", true},
		{"*.xml", "a.xmlx", false},
		{"*.xml", "axml", false},
		{"*.xml", "caf\xe9.xml", true},
		{"*.xml", "._a.xml", false},
		{".*.xml", ".a.xml", true},
		{"É?[1].xml", "é中[1].xml", true},
		{"*.*", "README", true},
		{"*", "a.xml.filepart", false},
		{"*.*", "a.xml.BTS-WIP", false},
		{"*.tmp", "a.tmp", true},
		{".*", ".postroom-0-0.sent", false},
	} {
		if got := newMask(c.mask).matches(c.name); got != c.want {
			t.Errorf("%s on %q gives %v", c.mask, c.name, got)
		}
	}
}

func TestNoValueLeavesTheFolder(t *testing.T) {
	piece := rapid.OneOf(rapid.SampledFrom([]string{".", "..", "/", `\`, ":", " ", "\x00", "postroom-"}), rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		name := ""
		for _, pieces := range rapid.SliceOfN(rapid.SliceOf(piece), 1, 3).Draw(t, "values") {
			name += escapeValue(strings.Join(pieces, ""))
		}
		if checkName(name) == nil && (filepath.Dir(filepath.Join("out", name)) != "out" || name[0] == '.' || strings.ContainsFunc(name, forbidden)) {
			t.Fatalf("%q was allowed", name)
		}
	})
}

func TestFaultySettingsNameTheirKey(t *testing.T) {
	var problems adapter.Problems
	(&ReceiveSettings{Mask: "in/*.xml"}).Check(&problems)
	(&ReceiveSettings{Folder: "in", Mask: "*.xml, *.txt", Concurrency: 1}).Check(&problems)
	(&SendSettings{Name: "../%MessageID%", Mode: "replace"}).Check(at.Setup(""), &problems)
	(&SendSettings{Folder: "out", Name: "%Regoin%"}).Check(at.Setup(""), &problems)
	var keys []string
	for _, p := range problems {
		keys = append(keys, p.Key)
	}
	if got, want := strings.Join(keys, " "), "folder mask concurrency mask folder mode name name"; got != want {
		t.Errorf("the faults are in %s, want %s", got, want)
	}
}
