package csharp

import (
	"cmp"
	"time"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var dateTimeType = newType("System.DateTime", structClass)

var timeUnits = map[string]int64{"Days": dotnet.Day, "Hours": dotnet.Hour, "Minutes": dotnet.Minute,
	"Seconds": dotnet.Second, "Milliseconds": dotnet.Millisecond}

func (r *Run) date(o outcome[dotnet.DateTime]) value { return dateValue(o.in(r)) }

func defineDateTime() {
	t := dateTimeType
	t.compare = func(a, b value) int { return cmp.Compare(a.date().Ticks(), b.date().Ticks()) }
	t.format = func(r *Run, v value, format string, culture value) string {
		return must(dotnet.FormatDateTime(v.date(), format, r.culture(culture), r.zone())).in(r)
	}
	t.defineValue(formattedToString)
	t.defineConstant("MinValue", t, value{})
	t.defineConstant("MaxValue", t, value{n: dotnet.MaxTicks})
	for signature, part := range map[string]func(time.Time) int{
		"int Year": time.Time.Year, "int Day": time.Time.Day, "int DayOfYear": time.Time.YearDay,
		"int Hour": time.Time.Hour, "int Minute": time.Time.Minute, "int Second": time.Time.Second,
		"int Month":           func(t time.Time) int { return int(t.Month()) },
		"int Millisecond":     func(t time.Time) int { return t.Nanosecond() / 1e6 },
		"DayOfWeek DayOfWeek": func(t time.Time) int { return int(t.Weekday()) },
	} {
		t.define(table{signature: func(_ *Run, a []value) value { return intValue(part(a[0].date().Clock())) }})
	}
	for name, unit := range timeUnits {
		t.define(table{"Self Add" + name + "(double)": func(r *Run, a []value) value { return r.date(must(a[0].date().Add(a[1].float(), unit))) }})
	}
	for name, format := range map[string]string{"ShortDate": "d", "LongDate": "D", "ShortTime": "t", "LongTime": "T"} {
		t.define(table{"rehearsed string To" + name + "String()": func(r *Run, a []value) value { return r.newString(t.format(r, a[0], format, value{})) }})
	}
	add := func(r *Run, a []value) value { return r.date(must(a[0].date().AddTicks(a[1].n))) }
	subtract := func(r *Run, a []value) value { return r.date(must(a[0].date().AddTicks(-a[1].n))) }
	between := func(_ *Run, a []value) value { return value{n: a[0].date().Ticks() - a[1].date().Ticks()} }
	t.define(table{
		"static Self Now":   func(r *Run, _ []value) value { return dateValue(dotnet.Local(r.env.Now)) },
		"static Self Today": func(r *Run, _ []value) value { return dateValue(dotnet.Local(r.env.Now).Midnight()) },
		"static Self UtcNow": func(r *Run, _ []value) value {
			return dateValue(dotnet.Local(r.env.Now.UTC()).WithKind(dotnet.KindUTC))
		},
		"Self Date":          func(_ *Run, a []value) value { return dateValue(a[0].date().Midnight()) },
		"TimeSpan TimeOfDay": func(_ *Run, a []value) value { return value{n: a[0].date().Ticks() % dotnet.Day} },
		"long Ticks":         func(_ *Run, a []value) value { return value{n: a[0].date().Ticks()} },
		"DateTimeKind Kind":  func(_ *Run, a []value) value { return value{n: int64(a[0].date().Kind())} },

		"new(int, int, int)": newDateTime,
		"new(int, int, int, int, int, int, int=, DateTimeKind=)": newDateTime,
		"new(long, DateTimeKind=)": func(r *Run, a []value) value {
			return r.date(must(dotnet.FromTicks(a[0].n, dotnet.Kind(r.option(a[1], 3)))))
		},

		"Self Add(TimeSpan)": add, "Self AddTicks(long)": add, "static Self +(Self, TimeSpan)": add,
		"Self Subtract(TimeSpan)": subtract, "static Self -(Self, TimeSpan)": subtract,
		"TimeSpan Subtract(Self)": between, "static TimeSpan -(Self, Self)": between,
		"Self AddMonths(int)":    func(r *Run, a []value) value { return r.date(must(a[0].date().AddMonths(a[1].n))) },
		"Self AddYears(int)":     func(r *Run, a []value) value { return r.date(must(a[0].date().AddMonths(12 * a[1].n))) },
		"Self ToUniversalTime()": func(r *Run, a []value) value { return dateValue(a[0].date().ToUTC(r.zone())) },
		"Self ToLocalTime()":     func(r *Run, a []value) value { return dateValue(a[0].date().ToLocal(r.zone())) },

		"static int Compare(Self, Self)": func(_ *Run, a []value) value { return intValue(t.compare(a[0], a[1])) },
		"static Self SpecifyKind(Self, DateTimeKind)": func(r *Run, a []value) value {
			return dateValue(a[0].date().WithKind(dotnet.Kind(r.option(a[1], 3))))
		},
		"static int DaysInMonth(int, int)": func(r *Run, a []value) value { return intValue(r.daysInMonth(a[0].int(), a[1].int())) },
		"static bool IsLeapYear(int)":      func(r *Run, a []value) value { return boolValue(r.daysInMonth(a[0].int(), 2) == 29) },

		"static Self Parse(string, IFormatProvider=, DateTimeStyles=)": func(r *Run, a []value) value {
			return must(r.parseDate(r.notNull(a[0]), a[1], a[2])).in(r)
		},
		"static bool TryParse(string, IFormatProvider=, DateTimeStyles=, out Self)": func(r *Run, a []value) value {
			return r.tried(a[3], must(r.parseDate(a[0].s, a[1], a[2])))
		},
		"rehearsed static Self ParseExact(string, string, IFormatProvider, DateTimeStyles=)": func(r *Run, a []value) value {
			r.notNull(a[1])
			return must(r.parseExact(r.notNull(a[0]), a[1:2], a[2], a[3])).in(r)
		},
		"rehearsed static Self ParseExact(string, string[], IFormatProvider, DateTimeStyles)": func(r *Run, a []value) value {
			return must(r.parseExact(r.notNull(a[0]), r.itemsOf(a[1]), a[2], a[3])).in(r)
		},
		"rehearsed static bool TryParseExact(string, string, IFormatProvider, DateTimeStyles, out Self)": func(r *Run, a []value) value {
			return r.tried(a[4], must(r.parseExact(a[0].s, a[1:2], a[2], a[3])))
		},
		"rehearsed static bool TryParseExact(string, string[], IFormatProvider, DateTimeStyles, out Self)": func(r *Run, a []value) value {
			var formats []value
			if a[1].p != nil {
				formats = a[1].p.items
			}
			return r.tried(a[4], must(r.parseExact(a[0].s, formats, a[2], a[3])))
		},
	})
}

func newDateTime(r *Run, given []value) value {
	var a [8]value
	copy(a[:], given)
	d := must(dotnet.Date(a[0].int(), a[1].int(), a[2].int(), a[3].int(), a[4].int(), a[5].int())).in(r)
	r.checkRange(a[6].int(), 1, 1000)
	return r.date(must(d.WithKind(dotnet.Kind(r.option(a[7], 3))).AddTicks(a[6].n * dotnet.Millisecond)))
}

func (r *Run) daysInMonth(year, month int) int {
	must(dotnet.Date(year, month, 1, 0, 0, 0)).in(r)
	return dotnet.DaysInMonth(year, month)
}

func (r *Run) dateStyles(v value) dotnet.DateStyles {
	const assumptions = dotnet.AssumeLocal | dotnet.AssumeUniversal
	styles := dotnet.DateStyles(r.option(v, 256))
	if styles&assumptions == assumptions || styles&dotnet.RoundtripKind != 0 && styles&(assumptions|dotnet.AdjustToUniversal) != 0 {
		r.throw("ArgumentException", "these DateTimeStyles cannot be used together")
	}
	return styles
}

func (r *Run) parseDate(s string, culture, styles value) (value, error) {
	r.spend(20)
	d, err := dotnet.ParseDateTime(s, r.culture(culture), r.dateStyles(styles), r.env.Now)
	return dateValue(d), err
}

func (r *Run) parseExact(s string, formats []value, culture, styles value) (value, error) {
	var err error = dotnet.Throw("FormatException", "", "there is no format to read a date in")
	for _, format := range formats {
		r.spend(20 + len(format.s))
		var d dotnet.DateTime
		if d, err = dotnet.ParseExact(s, format.s, r.culture(culture), r.dateStyles(styles), r.env.Now); r.succeeded(err) || format.s == "" {
			return dateValue(d), err
		}
	}
	return value{}, err
}
