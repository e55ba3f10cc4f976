package variable_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/testkit"
	"github.com/postroom-io/postroom/internal/variable"
)

func TestExpand(t *testing.T) {
	t.Setenv("SET", "a${EMPTY}")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"x ${SET} y":              "x a${EMPTY} y",
		"${SET:-b}${EMPTY:-c:-d}": "a${EMPTY}c:-d",
		"${EMPTY:-}":              "",
		"$${SET} $SET $$ {}":      "${SET} $SET $$ {}",
		"${EMPTY}":                "the environment variable EMPTY is not set",
	} {
		got, err := variable.Expand(text)
		if err != nil {
			got = err.Error()
		}
		if got != want || variable.Check(text) != nil {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	for _, slip := range []string{"${SET", "${SET:b}", "${SET-b}", "${a b}", "${}"} {
		if variable.Check(slip) == nil {
			t.Errorf("%s passes", slip)
		}
	}
}

func TestSetFromFile(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("V=é\r\n")
	for content, want := range map[string]string{
		"# comment\n\nV=a":   "a",
		"\ufeffV=a\r\n":      "a",
		"# comment\rV=a\r":   "a",
		utf16:                "é",
		"export V = ' a # '": " a # ",
		`V="C:\new"`:         `C:\new`,
		`V=pa$SWORD#1="x"`:   `pa$SWORD#1="x"`,
		"V=a\nV=b":           "b",
		"V=a # why":          ":1: V: what follows the #",
		"V=\"a\nb\"":         ":1: V: the value starts with a quote",
		"V=hunter2\xfc\r\n":  ":1: this line is not UTF-8",
		"\nhunter2":          ":2: expected NAME=value",
	} {
		t.Setenv("V", "from the shell")
		path := filepath.Join(testkit.Folder(t, map[string]string{"env": content}), "env")
		if err := variable.SetFromFile(path); err != nil && (!strings.HasPrefix(err.Error(), path+want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q: %v", content, err)
		} else if got := os.Getenv("V"); err == nil && got != want {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}
