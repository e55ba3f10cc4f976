package dotnet

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// digits is a number in the form 0.DDD × 10^point. Zero has no digits. .NET formats every type through this form, so
// a double is rounded to 15 digits first and then, half up, to what the format asks for.
type digits struct {
	d        []byte
	point    int
	negative bool
}

func floatDigits(buffer []byte, f float64, precision int) digits {
	if f == 0 {
		return digits{}
	}
	text := strconv.AppendFloat(buffer, math.Abs(f), 'e', -1, 64)
	if precision != 15 || bytes.IndexByte(text, 'e') > 16 || math.Abs(f) < 1e-307 {
		text = strconv.AppendFloat(buffer, math.Abs(f), 'e', 30, 64) // strconv would round a tie to even
	}
	e := bytes.IndexByte(text, 'e')
	exponent, _ := strconv.Atoi(string(text[e+1:]))
	n := digits{d: text[:1], point: exponent + 1, negative: f < 0}
	if e > 1 {
		n.d = append(n.d, text[2:e]...)
	}
	return n.round(precision)
}

// round keeps count digits, and drops trailing zeros.
func (n digits) round(count int) digits {
	end := max(0, min(count, len(n.d)))
	if count >= 0 && count < len(n.d) && n.d[count] >= '5' {
		for end > 0 && n.d[end-1] == '9' {
			end--
		}
		if end == 0 {
			n.d[0], end = '0', 1
			n.point++
		}
		n.d[end-1]++
	}
	if n.d = bytes.TrimRight(n.d[:end], "0"); len(n.d) == 0 {
		return digits{}
	}
	return n
}

func (n digits) at(i int) byte {
	if i >= 0 && i < len(n.d) {
		return n.d[i]
	}
	return '0'
}

func (n digits) sign(b []byte) []byte {
	if n.negative {
		return append(b, '-')
	}
	return b
}

// fixed appends the number, without its sign.
func (n digits) fixed(b []byte, decimals int, point, group string) []byte {
	if n.point <= 0 {
		b = append(b, '0')
	}
	for i := range n.point {
		if i > 0 && (n.point-i)%3 == 0 {
			b = append(b, group...)
		}
		b = append(b, n.at(i))
	}
	if decimals > 0 {
		b = append(b, point...)
	}
	for i := range decimals {
		b = append(b, n.at(n.point+i))
	}
	return b
}

func (n digits) scientific(b []byte, decimals int, point string, e byte, width int) []byte {
	exponent := n.point - 1
	if len(n.d) == 0 {
		exponent = 0
	}
	n.point = 1
	return appendExponent(n.fixed(b, decimals, point, ""), e, exponent, true, width)
}

func appendExponent(b []byte, e byte, exponent int, plus bool, width int) []byte {
	if b = append(b, e); exponent < 0 {
		b, exponent = append(b, '-'), -exponent
	} else if plus {
		b = append(b, '+')
	}
	return appendPadded(b, int64(exponent), width)
}

func appendPadded(b []byte, n int64, width int) []byte {
	for rest := n; width > 1; width-- {
		if rest /= 10; rest == 0 {
			b = append(b, '0')
		}
	}
	return strconv.AppendInt(b, n, 10)
}

func (n digits) general(precision int, point string, e byte) string {
	n = n.round(precision)
	b := n.sign(make([]byte, 0, 32))
	if n.point > precision || n.point < -3 {
		return string(n.scientific(b, len(n.d)-1, point, e, 2))
	}
	return string(n.fixed(b, len(n.d)-n.point, point, ""))
}

// numberFormat is a format string. A standard one has a letter, in upper case, and a precision or -1.
type numberFormat struct {
	text      string
	letter    byte
	precision int
}

func readFormat(text string) numberFormat {
	f := numberFormat{text: text, precision: -1}
	switch {
	case text == "":
		f.text, f.letter = "G", 'G'
	case text[0]|0x20-'a' < 26 && len(strings.TrimLeft(text[1:], "0")) <= 2 && strings.Trim(text[1:], "0123456789") == "":
		f.letter = text[0] &^ 0x20
		if len(text) > 1 {
			f.precision, _ = strconv.Atoi(text[1:])
		}
	}
	return f
}

func (f numberFormat) precisionOr(usual int) int {
	if f.precision < 0 {
		return usual
	}
	return f.precision
}

// apply formats a number of a type that holds typePrecision digits.
func (f numberFormat) apply(n digits, typePrecision int, c *Culture) (string, error) {
	e := 'E' | f.text[0]&0x20
	var positive, negative, group string
	switch f.letter {
	case 0:
		return formatCustom(n, f.text, c)
	case 'G':
		if f.precision > 0 {
			typePrecision = f.precision
		}
		return n.general(typePrecision, c.decimalPoint, e), nil
	case 'E':
		n = n.round(f.precisionOr(6) + 1)
		return string(n.scientific(n.sign(nil), f.precisionOr(6), c.decimalPoint, e, 3)), nil
	case 'F':
		positive, negative = "n", "-n"
	case 'N':
		positive, negative, group = "n", "-n", c.groupSeparator
	case 'C':
		positive, negative, group = c.currency, c.negativeCurrency, c.groupSeparator
	case 'P':
		positive, negative, group = c.percent, "-"+c.percent, c.groupSeparator
		n.point += 2
	default:
		return "", Throw("FormatException", "Format specifier was invalid.", "%q is not a format for this type of number", f.text)
	}
	if positive == "" || group == "" && f.letter != 'F' {
		return "", c.lacks("the format " + f.text)
	}
	decimals, pattern := f.precisionOr(2), positive
	if n = n.round(n.point + decimals); n.negative {
		pattern = negative
	}
	before, after, _ := strings.Cut(pattern, "n")
	return before + string(n.fixed(make([]byte, 0, 32), decimals, c.decimalPoint, group)) + after, nil
}

// DoubleString is f.ToString(CultureInfo.InvariantCulture), which has 15 significant digits.
func DoubleString(f float64) string {
	s, _ := FormatDouble(f, "", Invariant) // the invariant culture lacks nothing
	return s
}

// FormatDouble is Double.ToString(format, culture).
func FormatDouble(f float64, format string, c *Culture) (string, error) {
	return formatFloat(f, 64, 15, format, c)
}

// FormatSingle is Single.ToString(format, culture).
func FormatSingle(f float64, format string, c *Culture) (string, error) {
	return formatFloat(f, 32, 7, format, c)
}

func formatFloat(value float64, bits, precision int, format string, c *Culture) (string, error) {
	switch {
	case format == "" && math.Abs(value) < 1e7 && value == math.Trunc(value):
		return strconv.Itoa(int(value)), nil
	case !math.IsNaN(value) && !math.IsInf(value, 0):
	case c.nan == "":
		return "", c.lacks("printing NaN or infinity")
	case value > 0:
		return c.infinity, nil
	case value < 0:
		return "-" + c.infinity, nil
	default:
		return c.nan, nil
	}
	f, buffer := readFormat(format), make([]byte, 0, 40)
	switch {
	case f.letter == 'R':
		f = readFormat("G")
		short := floatDigits(buffer, value, precision).general(precision, ".", 'E')
		if back, _ := strconv.ParseFloat(short, bits); back != value {
			precision += 2
		}
	case f.letter == 'E' && f.precision >= precision, f.letter == 'G' && f.precision > precision:
		precision += 2
	}
	return f.apply(floatDigits(buffer, value, precision), precision, c)
}

// FormatInt is ToString(format, culture) on an integer type of the given size.
func FormatInt(i int64, bits int, format string, c *Culture) (string, error) {
	text := strconv.FormatInt(i, 10)
	if format == "" {
		return text, nil
	}
	f, magnitude := readFormat(format), strings.TrimPrefix(text, "-")
	pad := func(s string) string { return strings.Repeat("0", max(0, f.precision-len(s))) + s }
	switch f.letter {
	case 'D':
		return text[:len(text)-len(magnitude)] + pad(magnitude), nil
	case 'X':
		if text = strconv.FormatUint(uint64(i)<<(64-bits)>>(64-bits), 16); format[0] == 'X' {
			text = strings.ToUpper(text)
		}
		return pad(text), nil
	}
	return f.apply(digits{d: []byte(magnitude), point: len(magnitude), negative: i < 0}.round(19), 19, c)
}

// RoundDouble is Math.Round(f, decimals), which scales in binary and so is not always the nearest result.
func RoundDouble(f float64, decimals int, awayFromZero bool) (float64, error) {
	if decimals < 0 || decimals > 15 {
		return 0, Throw("ArgumentOutOfRangeException", "", "cannot round to %d decimals, only to between 0 and 15", decimals)
	}
	if math.Abs(f) >= 1e16 {
		return f, nil
	}
	scale := math.Pow10(decimals)
	if awayFromZero {
		return math.Round(f*scale) / scale, nil
	}
	return math.RoundToEven(f*scale) / scale, nil
}
