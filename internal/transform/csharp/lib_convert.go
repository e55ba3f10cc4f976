package csharp

import (
	"math"
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var convertType = newType("System.Convert", referenceClass)

func defineConvert() {
	targets := map[string]*dataType{"SByte": sbyteType, "Byte": byteType, "Int16": shortType, "UInt16": ushortType,
		"Int32": intType, "UInt32": uintType, "Int64": longType, "Char": charType, "Single": floatType, "Double": doubleType,
		"Decimal": decimalType, "Boolean": boolType, "String": stringType, "DateTime": dateTimeType}
	sources := slices.Concat(numberTypes, []*dataType{charType, boolType, stringType, dateTimeType, objectType})
	for name, to := range targets {
		for _, from := range sources {
			signature := "static T To" + name + "(K, IFormatProvider=)"
			if from == objectType && to == stringType {
				signature = "rehearsed " + signature
			}
			convertType.define(table{signature: func(r *Run, a []value) value {
				return r.changeType(a[0], from, to, a[1])
			}}, to, from)
		}
		if to.class == integerClass && to != charType {
			convertType.define(table{
				"static T To" + name + "(string, int)": func(r *Run, a []value) value {
					if n, err := strconv.ParseInt(a[0].s, 10, 64); r.base(a[1]) == 10 && err == nil && (to.lowest < 0 || a[0].s[0] != '-') {
						return r.checked(n, true, to)
					}
					if r.base(a[1]) == 10 || a[0].s == "" || a[0].s[0] == '-' || a[0].s[0] == '+' || len(a[0].s) > 1 && a[0].s[1]|0x20 == 'x' {
						r.check(dotnet.Refuse("reading %.40q in base %d", a[0].s, a[1].n))
					}
					return value{n: must(dotnet.ParseBits(a[0].s, a[1].int(), to.lowest, to.highest)).in(r)}
				},
				"static string ToString(T, int)": func(r *Run, a []value) value {
					if r.base(a[1]) == 10 {
						return stringValue(strconv.FormatInt(a[0].n, 10))
					}
					return stringValue(strconv.FormatUint(uint64(a[0].n)<<(64-to.bits)>>(64-to.bits), a[1].int()))
				},
			}, to)
		}
	}
}

func (r *Run) base(v value) int {
	if v.n != 2 && v.n != 8 && v.n != 10 && v.n != 16 {
		r.throw("ArgumentException", "the base must be 2, 8, 10 or 16, not %d", v.n)
	}
	return v.int()
}

// changeType is Convert.To…, which unlike a cast rounds half to even, checks the range and reads text.
func (r *Run) changeType(v value, from, to *dataType, culture value) value {
	if from == objectType && v.p != nil {
		from = v.p.typ
	}
	if from.class == enumClass && to != stringType {
		from = intType
	}
	switch {
	case from == to:
		return v
	case to == stringType:
		return r.newString(r.format(from.box(v), "", culture))
	case from == stringType && to == charType:
		return r.parseChar(v)
	case from.isNull(v):
		return value{}
	case from == stringType && to == boolType:
		return must(parseBool(v.s)).in(r)
	case from == stringType && to == dateTimeType:
		return must(r.parseDate(v.s, culture, value{})).in(r)
	case from == stringType:
		return must(to.parseNumber(v.s, to.usualStyles(), r.culture(culture))).in(r)
	case from == boolType && to.isNumber() && to != charType:
		return r.cast(v, intType, to)
	case to == boolType && from.isNumber() && from != charType:
		return boolValue(from.compare(v, value{}) != 0)
	case !from.isNumber() || !to.isNumber() || (from == charType || to == charType) && from.class != to.class:
		r.throw("InvalidCastException", "%s cannot be converted to %s", from, to)
	case to.class != integerClass:
		return r.cast(v, from, to)
	case from == decimalType:
		n, fits := v.decimal().Int64(dotnet.ToEven)
		return r.checked(n, fits, to)
	case from.class == floatClass:
		f := math.RoundToEven(v.float())
		if math.IsNaN(f) {
			r.throw("OverflowException", "a value that is empty or not a number (NaN) cannot be converted to %s", to)
		}
		return r.checked(int64(f), f >= math.MinInt64 && f < math.MaxInt64, to)
	}
	return r.checked(v.n, true, to)
}
