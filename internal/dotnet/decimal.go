package dotnet

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
)

// Decimal is System.Decimal: a 96-bit whole number, and a scale of 0 to 28 decimals that trailing zeros count towards.
// It is never changed once made, and its zero value is 0.
type Decimal struct{ d apd.Decimal }

const maxScale = 28

// exact has room for any sum or product. Its rounding mode lets a quotient be rounded a second time without error.
var exact = apd.Context{Precision: 100, MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Rounding: apd.Round05Up}

// quantize cannot fail, as no number here comes near the context's limits.
func quantize(to, from *apd.Decimal, scale int32, mode apd.Rounder) {
	c := exact
	c.Rounding = mode
	_, _ = c.Quantize(to, from, -scale)
}

// fit rounds a result, half to even, to as many of its decimals as there is room for.
func fit(x *apd.Decimal) (*Decimal, error) {
	result := new(Decimal)
	if x.Exponent <= 0 && x.Exponent >= -maxScale && x.Coeff.BitLen() <= 96 {
		result.d.Set(x)
		return result, nil
	}
	whole := int32(x.NumDigits()) + x.Exponent
	if x.IsZero() {
		whole = 0
	}
	for scale := min(max(-x.Exponent, 0), maxScale, 29-whole); scale >= 0; scale-- {
		if quantize(&result.d, x, scale, apd.RoundHalfEven); result.d.Coeff.BitLen() <= 96 {
			return result, nil
		}
	}
	return nil, Overflow("Decimal")
}

func (n digits) decimal() (*Decimal, error) {
	var x apd.Decimal
	n.d = n.d[:min(len(n.d), 50)]
	x.Coeff.SetString("0"+string(n.d), 10)
	x.Negative, x.Exponent = n.negative, int32(max(min(n.point, 100), -100)-len(n.d))
	return fit(&x)
}

// DecimalFromInt converts an integer.
func DecimalFromInt(i int64) *Decimal {
	result := new(Decimal)
	result.d.SetInt64(i)
	return result
}

// DecimalFromFloat keeps 15 significant digits of a double, or 7 of a float.
func DecimalFromFloat(f float64, precision int) (*Decimal, error) {
	if math.IsNaN(f) || math.Abs(f) >= 1<<96 {
		return nil, Overflow("Decimal")
	}
	// .NET scales in binary, so the last digit is not always the one that printing the double gives.
	_, exponent := math.Frexp(f)
	scale, scaled := min(precision-1-(exponent*19728)>>16, maxScale), math.Abs(f)
	switch {
	case scale >= 0:
		scaled *= math.Pow10(scale)
	case scale != -1 || scaled >= math.Pow10(precision):
		scaled /= math.Pow10(-scale)
	default:
		scale = 0
	}
	if scale < maxScale && scaled < math.Pow10(precision-1) {
		scaled, scale = scaled*10, scale+1
	}
	whole := int64(math.Copysign(math.RoundToEven(scaled), f))
	if whole == 0 {
		return new(Decimal), nil
	}
	// It drops one zero too few after a carry, which makes 0.10 of 0.3 / 3.
	for dropped := 0; dropped < precision-1 && whole%10 == 0; dropped++ {
		whole, scale = whole/10, scale-1
	}
	return fit(apd.New(whole, int32(-scale)))
}

// ParseDecimal is Decimal.Parse. Its usual styles are Number.
func ParseDecimal(s string, styles NumberStyles, c *Culture) (*Decimal, error) {
	n, err := readNumber(make([]byte, 0, 32), s, styles, c)
	if err != nil {
		return nil, err
	}
	return n.decimal()
}

// Format is Decimal.ToString(format, culture).
func (x *Decimal) Format(format string, c *Culture) (string, error) {
	text := x.d.Coeff.Append(make([]byte, 0, 32), 10)
	n := digits{d: text, point: len(text) + int(x.d.Exponent), negative: x.d.Negative}.round(29)
	f := readFormat(format)
	if f.letter == 'G' && f.precision < 0 {
		return string(n.fixed(n.sign(make([]byte, 0, 32)), int(-x.d.Exponent), c.decimalPoint, "")), nil
	}
	return f.apply(n, 29, c)
}

// Apply does the arithmetic of one of the operators + - * / %.
func (x *Decimal) Apply(operator byte, y *Decimal) (*Decimal, error) {
	var result apd.Decimal
	var err error
	switch {
	case operator == '+':
		_, err = exact.Add(&result, &x.d, &y.d)
	case operator == '-':
		_, err = exact.Sub(&result, &x.d, &y.d)
	case operator == '*':
		_, err = exact.Mul(&result, &x.d, &y.d)
		if wide := max(x.d.Coeff.BitLen(), y.d.Coeff.BitLen()) > 32; wide && result.IsZero() || !wide && result.Exponent < -maxScale-19 {
			return new(Decimal), nil // only these zeros lose their scale
		}
	case y.d.IsZero():
		return nil, DivideByZero
	case operator == '/':
		return x.divide(y)
	case new(apd.Decimal).Abs(&x.d).Cmp(new(apd.Decimal).Abs(&y.d)) < 0:
		return x, nil
	default:
		_, err = exact.Rem(&result, &x.d, &y.d)
	}
	if err != nil {
		return nil, Refuse("this decimal arithmetic (%v)", err)
	}
	return fit(&result)
}

// DivideByZero is what integer and decimal division throw.
var DivideByZero = &Exception{Type: "DivideByZeroException", Message: "Attempted to divide by zero."}

// divide gives the dividend's scale less the divisor's if that is exact, and otherwise no trailing zeros.
func (x *Decimal) divide(y *Decimal) (*Decimal, error) {
	var quotient apd.Decimal
	if _, err := exact.WithPrecision(31).Quo(&quotient, &x.d, &y.d); err != nil {
		return nil, Refuse("this decimal division (%v)", err)
	}
	result, err := fit(&quotient)
	if err != nil {
		return nil, err
	}
	isExact := result.d.Cmp(&quotient) == 0
	quotient.Reduce(&result.d)
	if natural := x.d.Exponent - y.d.Exponent; isExact && natural < quotient.Exponent {
		quantize(&quotient, &quotient, -natural, apd.RoundDown)
	}
	return fit(&quotient)
}

// Rounding is a direction for Decimal.Round.
type Rounding = apd.Rounder

// The directions of Math.Round, Truncate, Floor and Ceiling.
const (
	ToEven       = apd.RoundHalfEven
	AwayFromZero = apd.RoundHalfUp
	Truncate     = apd.RoundDown
	Floor        = apd.RoundFloor
	Ceiling      = apd.RoundCeiling
)

// Round drops decimals, and never adds any.
func (x *Decimal) Round(decimals int, mode Rounding) *Decimal {
	if int(-x.d.Exponent) <= decimals {
		return x
	}
	result := new(Decimal)
	switch mode {
	case Floor: // apd's Quantize takes a number far below the last place for zero
		_, _ = exact.Floor(&result.d, &x.d)
	case Ceiling:
		_, _ = exact.Ceil(&result.d, &x.d)
	default:
		quantize(&result.d, &x.d, int32(decimals), mode)
	}
	return result
}

// Negate changes the sign.
func (x *Decimal) Negate() *Decimal {
	result := new(Decimal)
	result.d.Neg(&x.d)
	return result
}

// Compare gives -1, 0 or 1.
func (x *Decimal) Compare(y *Decimal) int { return x.d.Cmp(&y.d) }

// Sign gives -1, 0 or 1.
func (x *Decimal) Sign() int { return x.d.Sign() }

// Int64 rounds to a whole number, if that fits.
func (x *Decimal) Int64(mode Rounding) (i int64, fits bool) {
	i, err := strconv.ParseInt(x.Round(0, mode).d.Text('f'), 10, 64)
	return i, err == nil
}

// Float64 divides in binary, as .NET does, so it is not always the nearest double.
func (x *Decimal) Float64() float64 {
	var high, low apd.BigInt
	high.Rsh(&x.d.Coeff, 64)
	low.Sub(&x.d.Coeff, low.Lsh(&high, 64))
	f := (float64(low.Uint64()) + float64(high.Uint64())*(1<<64)) / math.Pow10(int(-x.d.Exponent))
	return f * float64(x.Sign())
}
