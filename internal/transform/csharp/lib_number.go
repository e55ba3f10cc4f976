package csharp

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

func defineNumbers() {
	for _, t := range numberTypes {
		t.format = func(r *Run, v value, format string, culture value) string {
			return must(t.formatNumber(v, format, r.culture(culture))).in(r)
		}
		switch t.class {
		case integerClass:
			t.compare = compareIntegers
			t.defineConstant("MinValue", t, value{n: t.lowest})
			t.defineConstant("MaxValue", t, value{n: t.highest})
		case floatClass:
			t.compare = func(a, b value) int { return cmp.Compare(a.float(), b.float()) }
			defineFloat(t)
		default:
			t.compare = func(a, b value) int { return a.decimal().Compare(b.decimal()) }
		}
		t.defineValue(formattedToString)
		parameters := fmt.Sprintf("string, NumberStyles=%d, IFormatProvider=", t.usualStyles())
		t.define(table{
			"static Self Parse(" + parameters + ")": func(r *Run, a []value) value {
				return must(t.parseNumber(r.notNull(a[0]), dotnet.NumberStyles(a[1].n), r.culture(a[2]))).in(r)
			},
			"static bool TryParse(" + parameters + ", out Self)": func(r *Run, a []value) value {
				return r.tried(a[3], must(t.parseNumber(a[0].s, dotnet.NumberStyles(a[1].n), r.culture(a[2]))))
			},
		})
	}
	for name, text := range map[string]string{"Zero": "0", "One": "1", "MinusOne": "-1",
		"MaxValue": "79228162514264337593543950335", "MinValue": "-79228162514264337593543950335"} {
		v, _ := decimalType.parseNumber(text, dotnet.Number, dotnet.Invariant)
		decimalType.defineConstant(name, decimalType, v)
	}
	defineBool()
}

// tried finishes a TryParse.
func (r *Run) tried(out value, o outcome[value]) value {
	if !r.succeeded(o.err) {
		o.result = value{}
	}
	*r.refs[out.n] = o.result
	return boolValue(o.err == nil)
}

func (t *dataType) usualStyles() dotnet.NumberStyles {
	switch t.class {
	case integerClass:
		return dotnet.Integer
	case floatClass:
		return dotnet.Float | dotnet.AllowThousands
	}
	return dotnet.Number
}

func (t *dataType) formatNumber(v value, format string, c *dotnet.Culture) (string, error) {
	switch t {
	case floatType:
		return dotnet.FormatSingle(v.float(), format, c)
	case doubleType:
		return dotnet.FormatDouble(v.float(), format, c)
	case decimalType:
		return v.decimal().Format(format, c)
	}
	return dotnet.FormatInt(v.n, t.bits, format, c)
}

func (t *dataType) parseNumber(s string, styles dotnet.NumberStyles, c *dotnet.Culture) (value, error) {
	switch t.class {
	case integerClass:
		n, err := dotnet.ParseInt(s, styles, c, t.lowest, t.highest)
		return value{n: n}, err
	case floatClass:
		f, err := dotnet.ParseDouble(s, styles, c)
		v := t.floatValue(f)
		if math.IsInf(v.float(), 0) && !math.IsInf(f, 0) {
			err = dotnet.Overflow(t.name)
		}
		return v, err
	}
	d, err := dotnet.ParseDecimal(s, styles, c)
	return decimalValue(d), err
}

func defineFloat(t *dataType) {
	largest := math.MaxFloat64
	if t == floatType {
		largest = math.MaxFloat32
	}
	for name, f := range map[string]float64{"MaxValue": largest, "MinValue": -largest, "NaN": math.NaN(),
		"PositiveInfinity": math.Inf(1), "NegativeInfinity": math.Inf(-1)} {
		t.defineConstant(name, t, floatValue(f))
	}
	t.define(table{
		"static bool IsNaN(Self)":      func(_ *Run, a []value) value { return boolValue(math.IsNaN(a[0].float())) },
		"static bool IsInfinity(Self)": func(_ *Run, a []value) value { return boolValue(math.IsInf(a[0].float(), 0)) },
	})
}

func parseBool(s string) (value, error) {
	switch word := dotnet.ToLower(dotnet.Trim(strings.Trim(s, "\x00"))); word {
	case "true", "false":
		return boolValue(word == "true"), nil
	}
	return value{}, dotnet.Throw("FormatException", "String was not recognized as a valid Boolean.", "%.40q is neither true nor false", s)
}

func defineBool() {
	names := []string{"False", "True"}
	boolType.compare = compareIntegers
	boolType.format = func(_ *Run, v value, _ string, _ value) string { return names[v.n] }
	boolType.defineValue("string ToString(IFormatProvider=)")
	boolType.defineConstant("FalseString", stringType, stringValue(names[0]))
	boolType.defineConstant("TrueString", stringType, stringValue(names[1]))
	boolType.define(table{
		"static bool Parse(string)":              func(r *Run, a []value) value { return must(parseBool(r.notNull(a[0]))).in(r) },
		"static bool TryParse(string, out bool)": func(r *Run, a []value) value { return r.tried(a[1], must(parseBool(a[0].s))) },
	})
}
