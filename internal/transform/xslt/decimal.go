package xslt

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// decimalFormat is an xsl:decimal-format.
type decimalFormat struct {
	point, group, minus, percent, perMille, zero, digit, separator rune
	infinity, nan                                                  string
}

var defaultFormat = decimalFormat{'.', ',', '-', '%', '‰', '0', '#', ';', "Infinity", "NaN"}

func (c *compiler) declareFormat(el *element) {
	f := defaultFormat
	for attribute, field := range map[string]*rune{
		"decimal-separator": &f.point, "grouping-separator": &f.group, "minus-sign": &f.minus, "percent": &f.percent,
		"per-mille": &f.perMille, "zero-digit": &f.zero, "digit": &f.digit, "pattern-separator": &f.separator,
	} {
		if value, given := el.lookup(attribute); given && utf8.RuneCountInString(value) != 1 {
			el.failf("%s must be one character, and is %s", attribute, wording.Quote(value))
		} else if given {
			*field, _ = utf8.DecodeRuneInString(value)
		}
	}
	for attribute, field := range map[string]*string{"infinity": &f.infinity, "NaN": &f.nan} {
		if value, given := el.lookup(attribute); given {
			*field = value
		}
	}
	name := el.optionalName("name")
	if other := c.formats[name]; other != nil && *other != f {
		el.failf("this decimal format is declared twice, with different values; rename or remove one")
	}
	c.formats[name] = &f
}

func formatNumber(s scope, args []*xpath.Expr) *xpath.Expr {
	pictureOf := pictureArgument(s, args)
	return xpath.StringExpr(func(e *xpath.Env, n xpath.Node) string {
		number := args[0].Number(e, n)
		return e.Keep(pictureOf(e, n).format(make([]byte, 0, 64), number))
	})
}

// pictureArgument compiles the second and third arguments of format-number().
func pictureArgument(s scope, args []*xpath.Expr) func(*xpath.Env, xpath.Node) *picture {
	if len(args) == 2 {
		return derived(s.element, args[1], cmp.Or(s.formats[xmlscan.Name{}], &defaultFormat).parse)
	}
	formatOf := named(s, args[2], false, func(name xmlscan.Name) (*decimalFormat, error) {
		if s.formats[name] == nil {
			return nil, fmt.Errorf("there is no xsl:decimal-format named %s", name.Local())
		}
		return s.formats[name], nil
	})
	if _, constant := args[2].Constant(); constant {
		return derived(s.element, args[1], formatOf(nil, xpath.Node{}).parse)
	}
	return func(e *xpath.Env, n xpath.Node) *picture {
		p, err := formatOf(e, n).parse(args[1].String(e, n))
		e.Fail(err)
		return p
	}
}

// picture is the second argument of format-number().
type picture struct {
	*decimalFormat
	positive, negative subpicture
}

type subpicture struct {
	prefix, suffix string
	// scale is the power of ten for a percent or per-mille sign.
	scale int
	// These count the picture's digits on each side of the point: the zeros, and all.
	minWhole, maxWhole, minPlaces, maxPlaces int
	// signed says that this is the positive one with a minus sign before it.
	signed bool
	groups grouping
	// among holds other text that stands among the digits, as in 000-0000. The
	// key is n where it follows the digit for ten to the n.
	among map[int]string
}

func (f *decimalFormat) parse(text string) (*picture, error) {
	p := &picture{decimalFormat: f}
	positive, negative, hasNegative := strings.Cut(text, string(f.separator))
	problem := f.parseSubpicture(&p.positive, positive)
	p.negative = p.positive
	p.negative.prefix, p.negative.signed = string(f.minus)+p.positive.prefix, true
	if hasNegative {
		p.negative = subpicture{}
		problem = cmp.Or(problem, f.parseSubpicture(&p.negative, negative))
	}
	if problem != "" {
		return nil, fmt.Errorf("the number format %s %s; write one such as #,##0.00", wording.Quote(text), problem)
	}
	return p, nil
}

// parseSubpicture returns what is wrong with the text, or "".
func (f *decimalFormat) parseSubpicture(p *subpicture, text string) (problem string) {
	var inFraction, quoted bool
	whole, lastGroup := 0, -1
	texts := []string{""} // before the first digit, and after each
	for _, r := range text {
		switch {
		case r == '\'':
			quoted = !quoted
		case quoted || r != f.zero && r != f.digit && r != f.point && r != f.group && r != f.separator:
			if texts[len(texts)-1] += string(r); !quoted && r == f.percent {
				p.scale += 2
			} else if !quoted && r == f.perMille {
				p.scale += 3
			}
		case r == f.separator:
			return "has more than two parts"
		case r == f.point && inFraction:
			return "has two decimal separators"
		case r == f.point:
			inFraction = true
		case r == f.group:
			if !inFraction {
				lastGroup = whole
			}
		case inFraction && r == f.zero && p.minPlaces < p.maxPlaces:
			return "has a zero after an optional digit"
		case inFraction:
			if p.maxPlaces, texts = p.maxPlaces+1, append(texts, ""); r == f.zero {
				p.minPlaces++
			}
		case r == f.digit && p.minWhole > 0:
			return "has an optional digit after a zero"
		default:
			if whole, texts = whole+1, append(texts, ""); r == f.zero {
				p.minWhole++
			}
		}
	}
	if len(texts) == 1 {
		return "has no digit"
	}
	if lastGroup > 0 {
		p.groups = grouping{string(f.group), whole - lastGroup}
	}
	p.maxWhole, p.prefix, p.suffix, p.among = whole, texts[0], texts[len(texts)-1], map[int]string{}
	for i, text := range texts[1 : len(texts)-1] {
		if text != "" {
			p.among[whole-1-i] = text
		}
	}
	return ""
}

func (p *picture) format(dst []byte, number float64) []byte {
	switch {
	case math.IsNaN(number):
		return append(dst, p.nan...)
	case math.IsInf(number, -1):
		return append(utf8.AppendRune(dst, p.minus), p.infinity...)
	case math.IsInf(number, 1):
		return append(dst, p.infinity...)
	}
	sub := &p.positive
	if number < 0 {
		sub = &p.negative
	}
	whole, places := roundedDigits(make([]byte, 0, 48), math.Abs(number), sub.scale, sub.maxPlaces)
	if len(whole)+len(places) == 0 && sub.signed { // there is no minus zero
		sub = &p.positive
	}
	dst = append(dst, sub.prefix...)
	high, low := max(len(whole), sub.minWhole), -max(len(places), sub.minPlaces)
	for power := max(high, sub.maxWhole) - 1; power >= -sub.maxPlaces; power-- {
		if low <= power && power < high {
			digit := byte('0')
			if power < 0 && -power <= len(places) {
				digit = places[-power-1]
			} else if power >= 0 && power < len(whole) {
				digit = whole[len(whole)-1-power]
			}
			if power == -1 {
				dst = utf8.AppendRune(dst, p.point)
			}
			dst = sub.groups.appendDigit(dst, p.zero+rune(digit-'0'), power)
		}
		if len(sub.among) > 0 {
			dst = append(dst, sub.among[power]...)
		}
	}
	return append(dst, sub.suffix...)
}

// significantDigits is how many .NET looks at, so that 1.005 rounds as it is written.
const significantDigits = 15

// roundedDigits multiplies a number by ten to the scale, and rounds halves up.
// It returns the digits before and after the point, with no zeros at either end.
// digits is empty, and lends its room.
func roundedDigits(digits []byte, number float64, scale, maxPlaces int) (whole, places []byte) {
	text := strconv.AppendFloat(make([]byte, 0, 32), number, 'e', significantDigits-1, 64)
	exponent, _ := strconv.Atoi(string(text[significantDigits+2:]))
	// The digits start with a zero, which takes any carry, and reach past the last place.
	point := exponent + scale + 2
	digits = append(digits, '0')
	for ; point < 1; point++ {
		digits = append(digits, '0')
	}
	digits = append(append(digits, text[0]), text[2:significantDigits+1]...)
	for len(digits) <= point+maxPlaces {
		digits = append(digits, '0')
	}
	if at := point + maxPlaces; digits[at] >= '5' {
		for at--; digits[at] == '9'; at-- {
			digits[at] = '0'
		}
		digits[at]++
	}
	return bytes.TrimLeft(digits[:point], "0"), bytes.TrimRight(digits[point:point+maxPlaces], "0")
}
