package ops

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The viewport streams; this holds it against splitting the whole text.
func TestViewportShowsTheFault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("abcdefghij订é\r\n")), 1, 300, -1).Draw(t, "text")
		lines := regexp.MustCompile("\r\n|\r|\n").Split(text, -1)
		if lines[len(lines)-1] == "" {
			lines = lines[:len(lines)-1]
		}
		v := viewport{lines: rapid.IntRange(1, 50).Draw(t, "lines"), width: rapid.IntRange(1, 30).Draw(t, "width")}
		v.faultLine = rapid.IntRange(1, len(lines)).Draw(t, "line")
		v.faultColumn = rapid.IntRange(0, len([]rune(lines[v.faultLine-1]))).Draw(t, "column")

		excerpt, err := v.read(bufio.NewReaderSize(strings.NewReader(text), 16))
		if err != nil || len(excerpt.Lines) > v.lines || !slices.ContainsFunc(excerpt.Lines, func(l Line) bool { return l.Faulty }) {
			t.Fatalf("got %+v, %v", excerpt, err)
		}
		whole := len(excerpt.Lines) == len(lines)
		for _, line := range excerpt.Lines {
			full, from := []rune(lines[line.Number-1]), 0
			if line.CutStart {
				from = max(v.faultColumn-1-v.width/2, 0)
			}
			to := min(from+v.width, len(full))
			if line.Text != string(full[from:to]) || line.CutEnd != (to < len(full)) || line.Faulty && v.faultColumn > to {
				t.Fatalf("got %+v from %q", line, string(full))
			}
			whole = whole && line.Text == string(full)
		}
		if excerpt.Whole != whole {
			t.Fatalf("Whole is %t for %+v", excerpt.Whole, excerpt.Lines)
		}
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestViewportLeavesAHugeLineUnread(t *testing.T) {
	body := &io.LimitedReader{R: endless{}, N: 1 << 30}
	excerpt, err := viewport{lines: 10, width: 5}.read(bufio.NewReader(body))
	if err != nil || !slices.Equal(excerpt.Lines, []Line{{Number: 1, Text: "xxxxx", CutEnd: true}}) || 1<<30-body.N > 2<<20 {
		t.Errorf("got %+v, %v after %d bytes", excerpt, err, 1<<30-body.N)
	}
}
