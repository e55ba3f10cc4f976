package xslt

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
)

// counter finds the numbers of xsl:number.
type counter struct {
	level       string
	count, from pattern
	// fixed says that a count, once made, holds for the whole run.
	fixed bool
}

func (c *compiler) number(el *element) instruction {
	el.only()
	k := &counter{level: el.attr("level")}
	if !slices.Contains([]string{"", "single", "multiple", "any"}, k.level) && !el.lenient {
		el.failf("level is %s; write single, multiple or any", wording.Quote(k.level))
	}
	if el.has("count") {
		k.count = c.pattern(el, el.attr("count"))
	}
	if el.has("from") {
		k.from = c.pattern(el, el.attr("from"))
	}
	k.fixed = !slices.ContainsFunc(slices.Concat(k.count, k.from), func(p *xpath.Pattern) bool { return !p.IsFixed() })
	var value *xpath.Expr
	if el.has("value") {
		value = c.expr(el, el.attr("value"))
	}
	format := derived(el, c.valueTemplateOr(el, "format", "1"), parseNumbering)
	separator, size := c.valueTemplateOr(el, "grouping-separator", ""), c.valueTemplateOr(el, "grouping-size", "0")
	return func(r *run, n xpath.Node) {
		var numbers []float64
		if value == nil {
			numbers = k.numbers(r, n)
		} else if f := value.Number(&r.Env, n); f >= 0.5 && !math.IsInf(f, 0) {
			numbers = []float64{xpath.Round(f)}
		} else {
			r.out.text(xpath.FormatNumber(f), false)
			return
		}
		groups := grouping{separator.String(&r.Env, n), int(min(size.Number(&r.Env, n), 1000))}
		r.out.text(r.Keep(format(&r.Env, n).format(numbers, groups)), false)
	}
}

// counts reports whether n is among the nodes that are counted for origin.
func (k *counter) counts(r *run, n, origin xpath.Node) bool {
	if r.Step(1); k.count != nil {
		return k.count.matches(r, n)
	}
	return n.Kind() == origin.Kind() && n.Name() == origin.Name()
}

func (k *counter) numbers(r *run, origin xpath.Node) (numbers []float64) {
	if k.level == "any" {
		return []float64{float64(k.countBack(r, origin, origin, 0))}
	}
	var counted []xpath.Node
	for n := origin; n.Exists() && !k.from.matches(r, n); n = n.Parent() {
		if k.counts(r, n, origin) && (k.level == "multiple" || counted == nil) {
			counted = append(counted, n)
		}
	}
	slices.Reverse(counted)
	for depth, n := range counted {
		numbers = append(numbers, float64(k.countBack(r, n, origin, depth)))
	}
	return numbers
}

// lastCount lets numbering a list take linear time.
type lastCount struct {
	node, origin xpath.Node
	total        int
}

// countBack counts n and the nodes before it: all of them for level="any", or else its siblings.
func (k *counter) countBack(r *run, start, origin xpath.Node, depth int) (total int) {
	lasts := r.State(k, func() any { return map[int]lastCount{} }).(map[int]lastCount)
	last, previous := lasts[depth], xpath.Node.PreviousSibling
	if k.level == "any" {
		previous = xpath.Node.Previous
	}
	for n := start; n.Exists(); n = previous(n) {
		if n == last.node && k.fixed && (k.count != nil || k.counts(r, last.origin, origin)) {
			total += last.total
			break
		}
		if k.counts(r, n, origin) {
			total++
		}
		if k.level == "any" && k.from.matches(r, n) {
			break
		}
	}
	lasts[depth] = lastCount{start, origin, total}
	return total
}

// numbering is the format of xsl:number.
type numbering struct {
	// separators[i] stands before tokens[i], and suffix after the last number.
	separators, tokens []string
	suffix             string
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func parseNumbering(format string) (f numbering, _ error) {
	for {
		token := strings.TrimLeftFunc(format, func(r rune) bool { return !isAlphanumeric(r) })
		if token == "" {
			break
		}
		rest := strings.TrimLeftFunc(token, isAlphanumeric)
		f.separators, f.tokens = append(f.separators, format[:len(format)-len(token)]), append(f.tokens, token[:len(token)-len(rest)])
		format = rest
	}
	if f.suffix = format; f.tokens == nil {
		f.separators, f.tokens = []string{format}, []string{"1"}
	}
	return f, nil
}

func (f numbering) format(numbers []float64, groups grouping) []byte {
	if len(numbers) == 0 {
		return nil
	}
	text := []byte(f.separators[0])
	for i, number := range numbers {
		at := min(i, len(f.tokens)-1)
		if at > 0 {
			text = append(text, f.separators[at]...)
		} else if i > 0 {
			text = append(text, '.')
		}
		text = appendNumeral(text, number, f.tokens[at], groups)
	}
	return append(text, f.suffix...)
}

var alphabets = map[string][]rune{
	"a": []rune("abcdefghijklmnopqrstuvwxyz"),
	"A": []rune("ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
}

var romanNumerals = []struct {
	value int
	text  string
}{{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"}, {40, "XL"}, {10, "X"}, {9, "IX"}, {5, "V"}, {4, "IV"}, {1, "I"}}

// The largest numbers that .NET writes in letters.
const (
	maxRoman      = 32767
	maxAlphabetic = math.MaxInt32
)

func appendNumeral(dst []byte, number float64, token string, groups grouping) []byte {
	switch alphabet := alphabets[token]; {
	case number == 0:
	case alphabet != nil && number <= maxAlphabetic:
		var letters []rune
		for n := int(number); n > 0; n = (n - 1) / len(alphabet) {
			letters = append(letters, alphabet[(n-1)%len(alphabet)])
		}
		slices.Reverse(letters)
		return append(dst, string(letters)...)
	case (token == "i" || token == "I") && number <= maxRoman:
		n, text := int(number), ""
		for _, numeral := range romanNumerals {
			text, n = text+strings.Repeat(numeral.text, n/numeral.value), n%numeral.value
		}
		if token == "i" {
			text = strings.ToLower(text)
		}
		return append(dst, text...)
	}
	zero, width := '0', 1
	one, size := utf8.DecodeLastRuneInString(token)
	if unicode.IsDigit(one) && unicode.IsDigit(one-1) && !unicode.IsDigit(one-2) && strings.Trim(token[:len(token)-size], string(one-1)) == "" {
		zero, width = one-1, utf8.RuneCountInString(token)
	}
	digits := fmt.Sprintf("%0*.0f", width, number)
	for i, digit := range digits {
		dst = groups.appendDigit(dst, zero+digit-'0', len(digits)-1-i)
	}
	return dst
}

// grouping separates thousands, or the like. It does nothing unless size is positive.
type grouping struct {
	separator string
	size      int
}

// appendDigit appends the digit for a power of ten, and any separator that follows it.
func (g grouping) appendDigit(dst []byte, digit rune, power int) []byte {
	if dst = utf8.AppendRune(dst, digit); g.size > 0 && power > 0 && power%g.size == 0 {
		dst = append(dst, g.separator...)
	}
	return dst
}
