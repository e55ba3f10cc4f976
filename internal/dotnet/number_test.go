package dotnet

import (
	"errors"
	"math"
	"strconv"
	"testing"
)

// outcome gives the text, the type of an exception, or "unsupported".
func outcome(text string, err error) string {
	if e, ok := errors.AsType[*Exception](err); ok {
		return e.Type
	}
	if _, ok := errors.AsType[*Unsupported](err); ok {
		return "unsupported"
	}
	return text
}

func culture(t *testing.T, name string) *Culture {
	t.Helper()
	c, found := FindCulture(name)
	if !found {
		t.Fatalf("there is no culture %q", name)
	}
	return c
}

func TestFormatDouble(t *testing.T) {
	for _, c := range []struct {
		f                     float64
		format, culture, want string
	}{
		{0.30000000000000004, "", "", "0.3"},
		{0.30000000000000004, "R", "", "0.30000000000000004"},
		{0.1, "G17", "", "0.10000000000000001"},
		{1234567890123.125, "", "", "1234567890123.13"},
		{999999999999999.9, "", "", "1E+15"},
		{1e-5, "", "", "1E-05"},
		{5e-324, "", "", "4.94065645841247E-324"},
		{math.Copysign(0, -1), "", "", "0"},
		{math.Inf(-1), "F2", "", "-Infinity"},
		{math.NaN(), "", "en-US", "NaN"},
		{1.005, "F2", "", "1.01"},
		{-0.004, "N2", "", "0.00"},
		{1e20, "F0", "", "100000000000000000000"},
		{-1234.5, "C", "en-US", "($1,234.50)"},
		{-1234.5, "C", "de-DE", "-1.234,50 €"},
		{0.125, "P1", "", "12.5 %"},
		{1234.5, "G3", "", "1.23E+03"},
		{1234.5, "F002", "sv-SE", "1234,50"},
		{1234.5, "N", "sv-SE", "unsupported"},
		{1234.5, "X", "", "FormatException"},
		{1234.5, "00.0e+00", "", "12.3e+02"},
		{0, "00.0E0", "", "00.0E0"},
		{1234.5, "#E0#", "", "unsupported"},
		{1234567, "#,##0,.0k", "", "1,234.6k"},
		{5, "0,000", "", "0,005"},
		{-0.01, "0.0;(0.0);nil", "", "nil"},
		{-0.01, "0.0;(0.0)", "", "0.0"},
		{-2, "0;;z", "", "-2"},
		{12.5, `'#;'\0 .0#`, "", "#;0 12.5"},
		{0.05, "#.##", "", ".05"},
	} {
		if got := outcome(FormatDouble(c.f, c.format, culture(t, c.culture))); got != c.want {
			t.Errorf("%v as %q in %q: got %q, want %q", c.f, c.format, c.culture, got, c.want)
		}
	}
}

func TestParseNumbers(t *testing.T) {
	const bad, overflow = "FormatException", "OverflowException"
	for _, c := range []struct {
		text                     string
		styles                   NumberStyles
		culture                  string
		double, decimal, integer string
	}{
		{" +1,2,3.50e1\t", Any, "", "1235", "1235.0", "1235"},
		{"(1.50)", Any, "", "-1.5", "-1.50", overflow},
		{"$5 -", Any, "en-US", "-5", "-5", "-5"},
		{"1.000,5", Number, "de-DE", "1000.5", "1000.5", overflow},
		{"1 000", Number, "sv-SE", "unsupported", "unsupported", "unsupported"},
		{"-0.0", Float, "", "0", "0.0", "0"},
		{".5", Float, "", "0.5", "0.5", overflow},
		{"1e400", Float, "", overflow, overflow, overflow},
		{"1e-400", Float, "", "0", "0.0000000000000000000000000000", overflow},
		{"2147483648", Integer, "", "2147483648", "2147483648", overflow},
		{"Infinity", Float, "", "Infinity", bad, bad},
		{"ffffffff", HexNumber, "", "ArgumentException", "ArgumentException", "-1"},
		{"", Any, "", bad, bad, bad},
		{"- 1", Any, "", bad, bad, bad},
		{",1", Any, "", bad, bad, bad},
		{"1e", Any, "", bad, bad, bad},
		{"1.2,3", Any, "", bad, bad, bad},
		{"0x10", Any, "", bad, bad, bad},
	} {
		in := culture(t, c.culture)
		f, err := ParseDouble(c.text, c.styles, in)
		double := outcome(DoubleString(f), err)
		i, err := ParseInt(c.text, c.styles, in, math.MinInt32, math.MaxInt32)
		integer := outcome(strconv.FormatInt(i, 10), err)
		decimal := decimalOutcome(ParseDecimal(c.text, c.styles, in))
		if double != c.double || decimal != c.decimal || integer != c.integer {
			t.Errorf("%q: got %s, %s and %s; want %s, %s and %s", c.text, double, decimal, integer, c.double, c.decimal, c.integer)
		}
	}
}

func decimalOutcome(d *Decimal, err error) string {
	if err != nil {
		return outcome("", err)
	}
	return outcome(d.Format("", Invariant))
}

func TestDecimalArithmetic(t *testing.T) {
	const largest = "79228162514264337593543950335"
	for _, c := range [][4]string{
		{"1.10", "+", "2.205", "3.305"},
		{"1.10", "-", "1.1", "0.00"},
		{largest, "+", "0.4", largest},
		{largest, "+", "0.5", "OverflowException"},
		{"0.00000000000001", "*", "0.000000000000025", "0.0000000000000000000000000002"},
		{"0", "*", "1.50", "0.00"},
		{"0", "*", "5633001.11540", "0"},
		{"1.000", "/", "2", "0.500"},
		{"1", "/", "8", "0.125"},
		{"100", "/", "3", "33.333333333333333333333333333"},
		{"800", "/", "9", "88.88888888888888888888888889"},
		{"1", "/", "0.0", "DivideByZeroException"},
		{"-7.50", "%", "2", "-1.50"},
		{"1", "%", "2.00", "1"},
	} {
		x, _ := ParseDecimal(c[0], Number, Invariant)
		y, _ := ParseDecimal(c[2], Number, Invariant)
		if got := decimalOutcome(x.Apply(c[1][0], y)); got != c[3] {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestDecimalFromFloat(t *testing.T) {
	for f, want := range map[float64]string{1.1: "1.1", 100: "100", 0.09999999999999999: "0.10", 1.0 / 3: "0.333333333333333",
		1e-30: "0", 1e29: "OverflowException"} {
		if got := decimalOutcome(DecimalFromFloat(f, 15)); got != want {
			t.Errorf("%v: got %s, want %s", f, got, want)
		}
	}
}

func FuzzNumbers(f *testing.F) {
	f.Add("-1,234.50e2", "#,##0.00;(0);'z'")
	f.Add("(5)", "0.0E+00%")
	f.Fuzz(func(_ *testing.T, text, format string) {
		double, _ := ParseDouble(text, Any, EnUS)
		_, _ = FormatDouble(double, format, EnUS)
		integer, _ := ParseInt(text, Any, EnUS, math.MinInt64, math.MaxInt64)
		_, _ = FormatInt(integer, 64, format, EnUS)
		if decimal, err := ParseDecimal(text, Any, EnUS); err == nil {
			_, _ = decimal.Format(format, EnUS)
		}
	})
}
