package csharp

import (
	"math"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var mathType = newType("System.Math", referenceClass)

// powerSteps is what a power or a logarithm costs, as those are worked out in decimal.
const powerSteps = 2000

func defineMath() {
	mathType.defineConstant("PI", doubleType, floatValue(math.Pi))
	mathType.defineConstant("E", doubleType, floatValue(math.E))
	for name, f := range map[string]func(float64) float64{
		"Floor": math.Floor, "Ceiling": math.Ceil, "Truncate": math.Trunc, "Sqrt": math.Sqrt,
		"Sin": math.Sin, "Cos": math.Cos, "Tan": math.Tan, "Atan": math.Atan,
	} {
		mathType.define(table{"static double " + name + "(double)": func(_ *Run, a []value) value { return floatValue(f(a[0].float())) }})
	}
	for name, f := range map[string]func(float64) float64{"Exp": dotnet.Exp, "Log": dotnet.Log, "Log10": dotnet.Log10} {
		mathType.define(table{"static double " + name + "(double)": func(r *Run, a []value) value {
			r.spend(powerSteps)
			return floatValue(f(a[0].float()))
		}})
	}
	mathType.define(table{
		"static double Pow(double, double)": func(r *Run, a []value) value {
			r.spend(powerSteps)
			return floatValue(dotnet.Pow(a[0].float(), a[1].float()))
		},
		"static double Log(double, double)": func(r *Run, a []value) value {
			r.spend(2 * powerSteps)
			x, base := a[0].float(), a[1].float()
			if base == 1 || x != 1 && (base == 0 || math.IsInf(base, 1)) {
				return floatValue(math.NaN())
			}
			return floatValue(dotnet.Log(x) / dotnet.Log(base))
		},
		"static double Round(double, int=, MidpointRounding=)": func(r *Run, a []value) value {
			return floatValue(must(dotnet.RoundDouble(a[0].float(), a[1].int(), r.option(a[2], 2) == 1)).in(r))
		},
	})
	for _, t := range numberTypes {
		defineExtremes(t)
	}
	defineDecimalMath()
}

func defineExtremes(t *dataType) {
	pick := func(sign int) native {
		return func(_ *Run, a []value) value {
			if t.class == floatClass && math.IsNaN(a[1].float()) {
				return a[1]
			}
			// Of two equal decimals, which may differ in scale, Max gives the first and Min the second.
			if order := t.compare(a[0], a[1]); order == sign || order == 0 && sign > 0 || t.class == floatClass && math.IsNaN(a[0].float()) {
				return a[0]
			}
			return a[1]
		}
	}
	mathType.define(table{"static T Max(T, T)": pick(1), "static T Min(T, T)": pick(-1)}, t)
	if t.class == integerClass && t.lowest == 0 {
		return
	}
	mathType.define(table{
		"static T Abs(T)": func(r *Run, a []value) value {
			switch {
			case t.class == floatClass:
				return floatValue(math.Abs(a[0].float()))
			case t.compare(a[0], value{}) >= 0:
				return a[0]
			case t == decimalType:
				return decimalValue(a[0].decimal().Negate())
			}
			return r.checked(-a[0].n, a[0].n != t.lowest, t)
		},
		"static int Sign(T)": func(r *Run, a []value) value {
			if t.class == floatClass && math.IsNaN(a[0].float()) {
				r.throw("ArithmeticException", "NaN has no sign")
			}
			return intValue(t.compare(a[0], value{}))
		},
	}, t)
}

func defineDecimalMath() {
	rounding := table{"static decimal Round(decimal, int=, MidpointRounding=)": func(r *Run, a []value) value {
		if a[1].n < 0 || a[1].n > 28 {
			r.throw("ArgumentOutOfRangeException", "cannot round to %d decimals, only to between 0 and 28", a[1].n)
		}
		return decimalValue(a[0].decimal().Round(a[1].int(), []dotnet.Rounding{dotnet.ToEven, dotnet.AwayFromZero}[r.option(a[2], 2)]))
	}}
	for name, mode := range map[string]dotnet.Rounding{"Floor": dotnet.Floor, "Ceiling": dotnet.Ceiling, "Truncate": dotnet.Truncate} {
		rounding["static decimal "+name+"(decimal)"] = func(_ *Run, a []value) value { return decimalValue(a[0].decimal().Round(0, mode)) }
	}
	mathType.define(rounding)
	decimalType.define(rounding)
	for name, operator := range map[string]byte{"Add": '+', "Subtract": '-', "Multiply": '*', "Divide": '/'} {
		decimalType.define(table{"static decimal " + name + "(decimal, decimal)": func(r *Run, a []value) value {
			return decimalValue(must(a[0].decimal().Apply(operator, a[1].decimal())).in(r))
		}})
	}
	for name, to := range map[string]*dataType{"ToInt32": intType, "ToInt64": longType, "ToDouble": doubleType} {
		decimalType.define(table{"static T " + name + "(decimal)": func(r *Run, a []value) value { return r.cast(a[0], decimalType, to) }}, to)
	}
}
