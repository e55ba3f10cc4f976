package folder

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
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

func TestDifferentValuesGiveDifferentNames(t *testing.T) {
	// Every text of up to four of these pieces.
	pieces := []string{"%", "2F", "25", "2E", "/", ".", " ", "con", "\xe9", "\xe8", "E9", "\ufffd", "\u200e", `\`, "_"}
	texts := slices.Clone(pieces)
	for from, round := 0, 1; round < 4; round++ {
		shorter := texts[from:]
		from = len(texts)
		for _, text := range shorter {
			for _, piece := range pieces {
				texts = append(texts, text+piece)
			}
		}
	}
	for template, property := range map[string]func(string) message.Property{
		"%Region%":         at.Region.With,
		"%SourceFileName%": func(name string) message.Property { return message.SFTPReceivedFileName.With(sourceName(name)) },
	} {
		settings, sources := &SendSettings{Folder: "out", Name: template}, map[string]string{}
		settings.Check(at.Setup(""), &adapter.Problems{})
		for _, text := range texts {
			m := at.Message("", property(text))
			name, _, err := settings.fileName(&m, time.Time{})
			if err != nil || template == "%SourceFileName%" && strings.Contains(text, "/") {
				continue
			}
			if other, taken := sources[name]; taken {
				t.Fatalf("%q and %q both give %q", other, text, name)
			}
			if sources[name] = text; !utf8.ValidString(name) || strings.Trim(name, ".") != name || strings.ContainsFunc(name, forbidden) || deviceName.MatchString(name) {
				t.Fatalf("%q gives %q", text, name)
			}
		}
		if len(sources) < len(texts)/2 {
			t.Errorf("only %d of %d texts gave a name", len(sources), len(texts))
		}
	}
}

func TestNamesThatWouldOverwriteASibling(t *testing.T) {
	for _, c := range []struct {
		name             string
		mode             Mode
		differs, refused bool
	}{
		{"%SourceFileName%", Overwrite, true, true},
		{"%datetime_bts2000%.xml", Overwrite, true, true},
		{"latest.xml", Overwrite, true, true},
		{"%Region%.xml", Overwrite, false, true},
		{"%Region%.xml", Overwrite, true, false},
		{"%MessageID%.xml", Overwrite, false, false},
		{"%SourceFileName%", CreateNew, false, false},
		{"%SourceFileName%", Append, false, false},
	} {
		settings := &SendSettings{Folder: "out", Name: c.name, Mode: c.mode}
		settings.Check(at.Setup(""), &adapter.Problems{})
		if problems := settings.SplitProblems(func(message.Name) bool { return c.differs }); (problems != nil) != c.refused {
			t.Errorf("%+v gives %v", c, problems)
		}
	}
}

func TestClaimNames(t *testing.T) {
	const receipt = "abcdefghijklmnopqrst"
	claim := claimName{"a\xe9\n.b.xml", receipt, shortHash("store")}
	for name, want := range map[string]claimName{
		claim.nextTurn(): claim,
		"a.xml." + receipt + "-abcde.postroom-wip": {"a.xml", receipt, ""},
		"a.xml.postroom-wip":                       {original: "a.xml.postroom-wip"},
	} {
		if got := parseClaim(name); got != want {
			t.Errorf("%q gives %q", name, got)
		}
	}
	shortened := func(middle string) string {
		claim.original = strings.Repeat("x", 120) + middle + strings.Repeat("x", 120) + ".xml"
		return parseClaim(claim.nextTurn()).original
	}
	if shortened("1") == shortened("2") || len(claim.nextTurn()) > maxName {
		t.Errorf("a long name becomes %q", claim.nextTurn())
	}
}

func TestFaultySettingsNameTheirKey(t *testing.T) {
	var problems adapter.Problems
	(&ReceiveSettings{Mask: "in/*.xml"}).Check(&problems)
	(&ReceiveSettings{Folder: "in", Mask: "*.xml, *.txt", Concurrency: 1}).Check(&problems)
	(&ReceiveSettings{Folder: "in", Marker: "done/*", Concurrency: 1}).Check(&problems)
	(&ReceiveSettings{Folder: "in", Mask: "*.done", Marker: ".done", Concurrency: 1}).Check(&problems)
	(&SendSettings{Name: "../%MessageID%", Mode: "replace"}).Check(at.Setup(""), &problems)
	(&SendSettings{Folder: "out", Name: "%Regoin%"}).Check(at.Setup(""), &problems)
	var keys []string
	for _, p := range problems {
		keys = append(keys, p.Key)
	}
	if got, want := strings.Join(keys, " "), "folder mask concurrency mask marker marker folder mode name name"; got != want {
		t.Errorf("the faults are in %s, want %s", got, want)
	}
}
