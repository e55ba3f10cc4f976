package dotnet

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// NumberStyles says what a number's text may hold.
type NumberStyles int

// These have .NET's names and values.
const (
	AllowLeadingWhite NumberStyles = 1 << iota
	AllowTrailingWhite
	AllowLeadingSign
	AllowTrailingSign
	AllowParentheses
	AllowDecimalPoint
	AllowThousands
	AllowExponent
	AllowCurrencySymbol
	AllowHexSpecifier

	Integer   = AllowLeadingWhite | AllowTrailingWhite | AllowLeadingSign
	HexNumber = AllowLeadingWhite | AllowTrailingWhite | AllowHexSpecifier
	Number    = Integer | AllowTrailingSign | AllowDecimalPoint | AllowThousands
	Float     = Integer | AllowDecimalPoint | AllowExponent
	Currency  = Number | AllowParentheses | AllowCurrencySymbol
	Any       = Currency | AllowExponent
)

const numberSpace = " \t\n\v\f\r"

func notANumber(s string) error {
	return &Exception{"FormatException", "Input string was not in a correct format.", quote(s) + " is not a number of the expected form"}
}

// quote shows the start of some input in a message.
func quote(s string) string { return strconv.Quote(s[:Offset(s, 40)]) }

// numberReader holds the text that is left, and the styles that may still occur.
type numberReader struct {
	rest            string
	styles          NumberStyles
	negative, paren bool
}

func (r *numberReader) take(style NumberStyles, prefix string) (found bool) {
	if r.styles&style != 0 && prefix != "" {
		r.rest, found = strings.CutPrefix(r.rest, prefix)
	}
	return found
}

// affixes reads the spaces, sign and currency symbol on one side of the digits.
func (r *numberReader) affixes(white, sign, open NumberStyles, c *Culture) {
	const signs = AllowLeadingSign | AllowTrailingSign | AllowParentheses
	for r.rest != "" && !isDigit(r.rest[0]) {
		switch first := r.rest[0]; {
		case r.styles&white != 0 && strings.IndexByte(numberSpace, first) >= 0:
			r.rest = r.rest[1:]
		case r.take(sign, "+"), r.take(sign, "-"), r.take(open, "("):
			r.negative, r.paren = first != '+', first == '('
			r.styles &^= signs | AllowLeadingWhite
		case r.paren && open == 0 && first == ')':
			r.rest, r.paren = r.rest[1:], false
		case r.take(AllowCurrencySymbol, c.currencySymbol):
			r.styles &^= AllowCurrencySymbol
		default:
			return
		}
	}
}

// readNumber keeps trailing zeros, which give a decimal its scale.
func readNumber(buffer []byte, s string, styles NumberStyles, c *Culture) (digits, error) {
	if styles&^Any != 0 {
		return digits{}, Throw("ArgumentException", "", "these NumberStyles do not apply to this type")
	}
	r, n := numberReader{rest: s, styles: styles}, digits{d: buffer}
	r.affixes(AllowLeadingWhite, AllowLeadingSign, AllowParentheses, c)
	seen, fraction := false, false
	for r.rest != "" {
		if ch := r.rest[0]; isDigit(ch) {
			if ch != '0' || len(n.d) > 0 {
				if n.d = append(n.d, ch); !fraction {
					n.point++
				}
			} else if fraction {
				n.point--
			}
			r.rest, seen = r.rest[1:], true
		} else if r.take(AllowDecimalPoint, c.decimalPoint) {
			r.styles, fraction = r.styles&^(AllowDecimalPoint|AllowThousands), true
		} else if !seen || !r.take(AllowThousands, c.groupSeparator) {
			break
		}
	}
	if r.take(AllowExponent, "e") || r.take(AllowExponent, "E") {
		negative := !r.take(AllowExponent, "+") && r.take(AllowExponent, "-")
		after := strings.TrimLeft(r.rest, "0123456789")
		exponent, _ := strconv.Atoi(r.rest[:len(r.rest)-len(after)])
		if exponent = min(exponent, 9999); negative {
			exponent = -exponent
		}
		seen = seen && after != r.rest
		n.point, r.rest = n.point+exponent, after
	}
	r.affixes(AllowTrailingWhite, AllowTrailingSign, 0, c)
	if seen && !r.paren && strings.Trim(r.rest, "\x00") == "" {
		n.negative = r.negative && len(n.d) > 0
		return n, nil
	}
	unknownGroups := c.groupSeparator == "" && styles&AllowThousands != 0 && strings.ContainsAny(Trim(s), ". \u00A0")
	unknownSymbol := c.currencySymbol == "" && styles&AllowCurrencySymbol != 0
	if strings.ContainsAny(s, "0123456789") && (unknownGroups || unknownSymbol || styles&AllowCurrencySymbol != 0 && strings.Contains(s, c.currencySymbol+" ")) {
		return n, c.lacks("reading " + quote(s) + " as a number")
	}
	return n, notANumber(s)
}

// ParseDouble is Double.Parse. Its usual styles are Float | AllowThousands.
func ParseDouble(s string, styles NumberStyles, c *Culture) (float64, error) {
	n, err := readNumber(make([]byte, 0, 32), s, styles, c)
	if err != nil {
		switch word := Trim(s); {
		case c.nan == "" && (word == "NaN" || strings.HasSuffix(word, "∞")):
			return 0, c.lacks("reading NaN or infinity")
		case c.nan == "":
		case word == c.nan:
			return math.NaN(), nil
		case word == c.infinity:
			return math.Inf(1), nil
		case word == "-"+c.infinity:
			return math.Inf(-1), nil
		}
		return 0, err
	}
	text := append(append(append(n.sign(make([]byte, 0, 32)), '0', '.'), n.d...), 'e')
	f, err := strconv.ParseFloat(string(strconv.AppendInt(text, int64(n.point), 10)), 64)
	if err != nil {
		return 0, Overflow("Double")
	}
	return f, nil
}

// ParseInt is Parse on the integer type that holds lowest to highest. Its usual styles are Integer.
func ParseInt(s string, styles NumberStyles, c *Culture, lowest, highest int64) (int64, error) {
	if styles&AllowHexSpecifier != 0 && styles&^HexNumber == 0 {
		if styles&AllowLeadingWhite != 0 {
			s = strings.TrimLeft(s, numberSpace)
		}
		if styles&AllowTrailingWhite != 0 {
			s = strings.TrimRight(s, numberSpace)
		}
		return ParseBits(s, 16, lowest, highest)
	}
	n, err := readNumber(make([]byte, 0, 32), s, styles, c)
	if n = n.round(len(n.d)); err != nil || len(n.d) == 0 {
		return 0, err
	}
	if n.point >= len(n.d) && n.point < 20 {
		i, err := strconv.ParseInt(string(n.fixed(n.sign(make([]byte, 0, 32)), 0, "", "")), 10, 64)
		if err == nil && i >= lowest && i <= highest {
			return i, nil
		}
	}
	return 0, Throw("OverflowException", "", "%s is not a whole number between %d and %d", quote(s), lowest, highest)
}

// ParseBits reads unsigned digits as the two's complement of the integer type that holds lowest to highest.
func ParseBits(s string, base int, lowest, highest int64) (int64, error) {
	if s == "" || strings.Trim(strings.ToLower(s), "0123456789abcdef"[:base]) != "" {
		return 0, Throw("FormatException", "", "%s is not a number in base %d", quote(s), base)
	}
	size := bits.Len64(uint64(highest - lowest))
	u, err := strconv.ParseUint(s, base, size)
	if err != nil {
		return 0, Throw("OverflowException", "", "%s does not fit in %d bits", quote(s), size)
	}
	if lowest < 0 {
		return int64(u) << (64 - size) >> (64 - size), nil
	}
	return int64(u), nil
}
