package xpath

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"
)

// Concat joins the string values of its arguments.
func Concat(args []*Expr) *Expr {
	return StringExpr(func(e *Env, n Node) string {
		start := len(e.scratch)
		for _, arg := range args {
			s := arg.String(e, n)
			e.CheckRoom(2 * len(s)) // it is copied here, and again when it is kept
			e.scratch = append(e.scratch, s...)
		}
		return e.keepScratch(start)
	})
}

// index is strings.Index at a cost in steps.
func (e *Env) index(s, sought string) int {
	at := strings.Index(s, sought)
	if at >= 0 {
		s = s[:at]
	}
	e.read(s)
	return at
}

func substringAfter(e *Env, s, sought string) string {
	if at := e.index(s, sought); at >= 0 {
		return s[at+len(sought):]
	}
	return ""
}

// skip passes up to count characters. It returns the rest of s, and how many it passed.
func (e *Env) skip(s string, count int) (rest string, passed int) {
	for passed < count && s != "" {
		if count-passed >= 8 && len(s) >= 8 && binary.LittleEndian.Uint64([]byte(s[:8]))&0x8080808080808080 == 0 {
			s, passed = s[8:], passed+8
		} else {
			_, size := utf8.DecodeRuneInString(s)
			s, passed = s[size:], passed+1
		}
	}
	e.Step(passed / (8 * bytesPerStep))
	return s, passed
}

func (e *Env) length(s string) int {
	_, characters := e.skip(s, len(s))
	return characters
}

func substring(a []*Expr) *Expr {
	return StringExpr(func(e *Env, n Node) string {
		s, from, to := a[0].String(e, n), Round(a[1].Number(e, n)), math.Inf(1)
		if len(a) == 3 {
			to = from + Round(a[2].Number(e, n))
		}
		if from = max(from, 1); !(from < to && from <= float64(len(s))) { // which NaN makes true
			return ""
		}
		if s, _ = e.skip(s, int(from)-1); to-from >= float64(len(s)) {
			return s
		}
		rest, _ := e.skip(s, int(to-from))
		return s[:len(s)-len(rest)]
	})
}

func normalizeSpace(a []*Expr) *Expr {
	return StringExpr(func(e *Env, n Node) string {
		s, start := TrimSpace(a[0].String(e, n)), len(e.scratch)
		for i := range len(s) {
			if !isSpace(s[i]) {
				e.scratch = append(e.scratch, s[i])
			} else if !isSpace(s[i-1]) {
				e.scratch = append(e.scratch, ' ')
			}
		}
		return e.keepScratch(start)
	})
}

// translation is the table of translate().
type translation struct {
	from, to string
	// Each entry is the replacement plus two: 0 leaves a character alone, and 1 removes it.
	ascii [utf8.RuneSelf]rune
	other map[rune]rune
}

func (t *translation) set(from, to string) {
	*t = translation{from: from, to: to}
	for _, r := range from {
		replacement, size := utf8.DecodeRuneInString(to)
		if to = to[size:]; size == 0 {
			replacement = -1
		}
		switch {
		case t.entry(r) != 0:
		case r < utf8.RuneSelf:
			t.ascii[r] = replacement + 2
		case t.other == nil:
			t.other = map[rune]rune{r: replacement + 2}
		default:
			t.other[r] = replacement + 2
		}
	}
}

func (t *translation) entry(r rune) rune {
	if r < utf8.RuneSelf {
		return t.ascii[r]
	}
	return t.other[r]
}

func (t *translation) apply(e *Env, s string) string {
	start := len(e.scratch)
	e.Step(len(s) / bytesPerStep)
	for _, r := range s {
		if entry := t.entry(r); entry == 0 {
			e.scratch = utf8.AppendRune(e.scratch, r)
		} else if entry > 1 {
			e.scratch = utf8.AppendRune(e.scratch, entry-2)
		}
	}
	return e.keepScratch(start)
}

func translate(a []*Expr) *Expr {
	if a[1].constant != nil && a[2].constant != nil {
		t := new(translation)
		t.set(a[1].constant.String(), a[2].constant.String())
		return StringExpr(func(e *Env, n Node) string { return t.apply(e, a[0].String(e, n)) })
	}
	return StringExpr(func(e *Env, n Node) string {
		s, from, to := a[0].String(e, n), a[1].String(e, n), a[2].String(e, n)
		// Alphabets are usually in variables, so the last table is likely to serve again.
		if t := &e.translation; t.from != from || t.to != to {
			e.Step(len(from))
			t.set(from, to)
		}
		return e.translation.apply(e, s)
	})
}
