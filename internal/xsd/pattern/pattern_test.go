package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func mustCompile(t interface{ Fatalf(string, ...any) }, expr string) *Pattern {
	p, err := Compile(expr)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	return p
}

func TestMatch(t *testing.T) {
	// Texts are separated by semicolons.
	for _, c := range []struct{ expr, matching, others string }{
		{``, "", "a"},
		{`a|`, "a;", "aa"},
		{`a{0}b`, "b", "ab"},
		{`.`, "a;😀;\t", "\n;\r;ab;"},
		{`\d{3}-[A-Z]{2}`, "123-AB;١٢٣-AB", "12-AB;123-ABC; 123-AB"},
		{`\s\S`, " a;\t\u00a0", "\u00a0a;  "},
		{`\w+`, "aé1+$中", "_;a-b;a b;\u0378"},
		{`\i\c*`, "a:b-1;_·;中", "1;-a;a b"},
		{`[\i-[:]][\c-[:]]*`, "a.b", "a:b"},
		{`\I\C\D\W`, "1 a-", "a a-;11a-;1 1-;1 aa"},
		{`\p{Lu}\P{Lu}\p{L}`, "Éé中;ĀāĂ", "éé中;ÉÉ中;āāa"},
		{`\p{Cn}\p{C}`, "\u0378\u0378", "a\u0378"},
		{`\p{IsGreek}\P{IsBasicLatin}\p{IsPrivateUse}`, "αé\U000F0000", "aé\uE000;αe\uE000"},
		{`[a-z-[aeiou-[e]]]`, "b;e", "a;B"},
		{`[^a-z-[0-9]]`, "A", "a;1"},
		{`[a-[a]]?`, "", "a"},
		{`[-a][a-][a^][\--/][+--[+]]`, "--^.-;aaa--", "baa--;aaa-+"}, // a hyphen before "-[" is itself
		{`\.\\\?\*\+\(\)\{\}\|\[\]\-\^\n\r\t`, ".\\?*+(){}|[]-^\n\r\t", ""},
		{`^a`, "^a", "a"},
		{`\d$`, "1$", "1"},
		{`^\d+$|^x$`, "12;^12$;x", "^12;12$"},
		{`(?:\/\#)[a-z-_\w-.]\u00e9\x41`, "/#-éA", "/#,éA"},
		{`{a{2}}`, "{aa}", "aa"},
		{`a{1,99999999999999999999}b`, "ab;aaab", "b"},
	} {
		p := mustCompile(t, c.expr)
		for want, texts := range map[bool]string{true: c.matching, false: c.others} {
			for text := range strings.SplitSeq(texts, ";") {
				if p.Match([]byte(text)) != want {
					t.Errorf("%s on %q: want %v", c.expr, text, want)
				}
			}
		}
	}
}

func TestErrors(t *testing.T) {
	for expr, want := range map[string]string{
		`é(a`:                    `at character 4: expected ")"`,
		`a)`:                     `at character 2: this ")" closes no group`,
		`[a`:                     `expected "]"`,
		`[a-z-[b]c]`:             `expected "]"`,
		`[]`:                     `cannot be empty`,
		`[z-a]`:                  `a range must run`,
		`[a-\d]`:                 `a range must run`,
		`*a`:                     `* has nothing to repeat`,
		`a+?`:                    `? has nothing to repeat`,
		`a{1}{2}`:                `{ has nothing to repeat`,
		`a{,2}`:                  `expected a count`,
		`a{2`:                    `expected "}"`,
		`a{3,2}`:                 `above the greatest`,
		`a\`:                     `ends in a backslash`,
		`\b`:                     `\b is not an escape`,
		`(a)\1`:                  `\1 is not an escape`,
		`\u12`:                   `4 hexadecimal digits`,
		`\p{Xx}`:                 `Unicode category or block`,
		`\p{IsNowhere}`:          `Unicode category or block`,
		strings.Repeat("(", 999): `nested more than 200 deep`,
		strings.Repeat("(", 9) + "a" + strings.Repeat("){2}", 9): `nested more than 8 deep`,
	} {
		if _, err := Compile(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", expr, err, want)
		}
	}
}

func TestLargeRepeats(t *testing.T) {
	for _, c := range []struct {
		expr, unit string
		most       int
	}{
		{`.{2,99999}`, "é", 99999},
		{`(ab){2,50000}`, "ab", 50000},
		{`(\w+ ?){1,5000}`, "word ", 5000},
		{`(a{1,100}){1,100}`, "a", 10000},
		{`((a?){1000}b){3}`, "aaab", 3},
	} {
		p := mustCompile(t, c.expr)
		if text := strings.Repeat(c.unit, c.most); !p.Match([]byte(text)) || p.Match([]byte(text+c.unit)) || p.Match(nil) {
			t.Errorf("%s does not stop at %d", c.expr, c.most)
		}
		if len(p.program) > 10 || p.budget < -1000 {
			t.Errorf("%s has %d instructions, and %d left of its budget", c.expr, len(p.program), p.budget)
		}
	}
}

func drawExpression(t *rapid.T, depth int) string {
	switch shape := rapid.IntRange(0, 4).Draw(t, "shape"); {
	case depth == 0 || shape == 4:
		return rapid.SampledFrom([]string{"a", "b", "é", ".", "[ab]", "[^a]", "()"}).Draw(t, "atom")
	case shape == 2:
		return drawExpression(t, depth-1) + drawExpression(t, depth-1)
	case shape == 3:
		return "(" + drawExpression(t, depth-1) + "|" + drawExpression(t, depth-1) + ")"
	default:
		quantifiers := []string{"{2}", "{0,2}", "{1,3}", "{2,4}", "{2,}", "*", "+", "?", "{0}", "{1}"}
		return "(" + drawExpression(t, depth-1) + ")" + rapid.SampledFrom(quantifiers).Draw(t, "quantifier")
	}
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expr := drawExpression(t, 4) + drawExpression(t, 2)
		reference, tabled, starved := regexp.MustCompile("^(?:"+expr+")$"), mustCompile(t, expr), mustCompile(t, expr)
		starved.budget = rapid.IntRange(0, 1000).Draw(t, "budget")
		for range 20 {
			text := rapid.OneOf(rapid.StringMatching(expr), rapid.StringMatching(`[abé]{0,12}`)).Draw(t, "text")
			text = strings.ReplaceAll(text, "\r", "b") // the two differ on whether a dot matches it
			if want := reference.MatchString(text); tabled.Match([]byte(text)) != want || starved.Match([]byte(text)) != want {
				t.Fatalf("%s on %q: want %v", expr, text, want)
			}
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	p := mustCompile(t, `[01]*1[01]{9}`)
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for n := worker; n < 4096; n += 3 {
				if text := fmt.Appendf(nil, "%012b", n); p.Match(text) != (n&512 != 0) {
					t.Errorf("wrong on %s", text)
				}
			}
		})
	}
	group.Wait()
}

func FuzzCompile(f *testing.F) {
	f.Add(`^(\p{Lu}|[\c-[^a-f]]){2,3}\.x*$`, "Ab.")
	f.Fuzz(func(t *testing.T, expr, text string) {
		if p, err := Compile(expr); err == nil {
			starved := mustCompile(t, expr)
			if starved.budget = 0; p.Match([]byte(text)) != starved.Match([]byte(text)) {
				t.Errorf("the table changes the result of %s on %q", expr, text)
			}
		}
	})
}

func BenchmarkPattern(b *testing.B) {
	for name, c := range map[string]struct{ expr, text string }{
		"code":    {`[A-Z]{3}-\d{6}`, "SKU-123456"},
		"email":   {`[\w.\-]+@\w+(\.\w+)+`, "first.last@mail.example.org"},
		"chinese": {`[\p{L}\d ]{1,70}`, strings.Repeat("中文", 20)},
		"long":    {`.{0,99999}`, strings.Repeat("a", 50000)},
	} {
		b.Run("match/"+name, func(b *testing.B) {
			p, text := mustCompile(b, c.expr), []byte(c.text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				p.Match(text)
			}
		})
		b.Run("compile/"+name, func(b *testing.B) {
			for b.Loop() {
				mustCompile(b, c.expr)
			}
		})
	}
}
