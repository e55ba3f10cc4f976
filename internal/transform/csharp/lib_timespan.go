package csharp

import (
	"math"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var timeSpanType = newType("System.TimeSpan", structClass)

func defineTimeSpan() {
	t := timeSpanType
	t.compare = compareIntegers
	t.format = func(r *Run, v value, format string, _ value) string {
		if format != "" && format != "c" {
			r.check(dotnet.Refuse("the TimeSpan format %.40q", format))
		}
		return dotnet.TimeSpanString(v.n)
	}
	t.defineValue(plainToString)
	t.defineConstant("Zero", t, value{})
	wraps := map[string]int64{"Days": math.MaxInt64, "Hours": 24, "Minutes": 60, "Seconds": 60, "Milliseconds": 1000}
	for name, unit := range timeUnits {
		wrap := wraps[name]
		t.define(table{
			"int " + name: func(_ *Run, a []value) value { return value{n: a[0].n / unit % wrap} },
			// .NET Framework multiplies by the reciprocal, which can differ in the last place.
			"double Total" + name: func(_ *Run, a []value) value { return floatValue(float64(a[0].n) * (1 / float64(unit))) },
			"static Self From" + name + "(double)": func(r *Run, a []value) value {
				if math.IsNaN(a[0].float()) {
					r.throw("ArgumentException", "a TimeSpan cannot be NaN")
				}
				return value{n: must(dotnet.Interval(a[0].float(), unit)).in(r)}
			},
		})
	}
	add := func(r *Run, a []value) value {
		sum := a[0].n + a[1].n
		return r.checked(sum, (sum > a[0].n) == (a[1].n > 0), longType)
	}
	subtract := func(r *Run, a []value) value {
		difference := a[0].n - a[1].n
		return r.checked(difference, (difference < a[0].n) == (a[1].n > 0), longType)
	}
	t.define(table{
		"new(long)":                     func(_ *Run, a []value) value { return a[0] },
		"new(int, int, int)":            func(r *Run, a []value) value { return r.timeSpan(0, a[0].n, a[1].n, a[2].n, 0) },
		"new(int, int, int, int, int=)": func(r *Run, a []value) value { return r.timeSpan(a[0].n, a[1].n, a[2].n, a[3].n, a[4].n) },
		"long Ticks":                    func(_ *Run, a []value) value { return a[0] },
		"Self Duration()": func(r *Run, a []value) value {
			return r.checked(max(a[0].n, -a[0].n), a[0].n != math.MinInt64, longType)
		},

		"Self Add(Self)": add, "static Self +(Self, Self)": add,
		"Self Subtract(Self)": subtract, "static Self -(Self, Self)": subtract,
	})
}

func (r *Run) timeSpan(days, hours, minutes, seconds, milliseconds int64) value {
	total := (((days*24+hours)*60+minutes)*60+seconds)*1000 + milliseconds
	if max(total, -total) > math.MaxInt64/dotnet.Millisecond {
		r.throw("ArgumentOutOfRangeException", "the TimeSpan is too long")
	}
	return value{n: total * dotnet.Millisecond}
}
