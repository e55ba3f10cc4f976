package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`C:\in\订单 ü.xml`:       `C:\in\订单 ü.xml`,
		"\x1b[2Jwiped":         `\x1b[2Jwiped`,
		"one\r\ntwo\tthree":    `one\r\ntwo\tthree`,
		"\u009b31m\x7f":        `\u009b31m\x7f`,
		"bad\xff\x9bbytes":     `bad\xff\x9bbytes`,
		"a\u202elmx.exe\u2028": `a\u202elmx.exe\u2028`,
		"kept \ufffd":          "kept \ufffd",
	} {
		if got := printable(text); got != want {
			t.Errorf("printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTableAlignsByScreenWidth(t *testing.T) {
	ports := table{headings: []any{"PORT", "NOTE", "QUEUED", "STATE"}}
	ports.add("订单处理", "", 1200300, "started")
	ports.add("a\nb", "", 7, "")
	var got strings.Builder
	ports.write(&got)
	want := "PORT         QUEUED  STATE\n" +
		"订单处理  1,200,300  started\n" +
		`a\nb              7` + "\n"
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestProgressLabelFitsTheScreen(t *testing.T) {
	for _, c := range []struct {
		label   string
		columns int
		want    string
	}{
		{"reading batch.xml", 80, "reading batch.xml"},
		{"reading batch.xml", 0, "reading..."},
		{"reading 订单订单订单订单.xml", 70, "reading 订单订..."},
	} {
		if got := fitLabel(c.label, c.columns); got != c.want {
			t.Errorf("%q in %d columns: got %q, want %q", c.label, c.columns, got, c.want)
		}
	}
}
