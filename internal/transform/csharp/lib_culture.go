package csharp

import (
	"time"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var (
	providerType = newType("System.IFormatProvider", referenceClass)
	cultureType  = newType("System.Globalization.CultureInfo", referenceClass)
	calendarType = newType("System.Globalization.Calendar", referenceClass)
	timeZoneType = newType("System.TimeZone", referenceClass)

	invariantCulture = objectValue(cultureType, dotnet.Invariant)
)

func unknownCulture(name string) error {
	return dotnet.Refuse("the culture %.40q; use one of "+dotnet.CultureNames, name)
}

// culture gives what an IFormatProvider stands for. Null is the script's own culture.
func (r *Run) culture(provider value) *dotnet.Culture {
	if provider.p == nil {
		return r.script.culture
	}
	return provider.p.data.(*dotnet.Culture)
}

func defineCultures() {
	named := func(r *Run, a []value) value {
		c, found := dotnet.FindCulture(r.notNull(a[0]))
		if !found {
			r.check(unknownCulture(a[0].s))
		}
		return objectValue(cultureType, c)
	}
	cultureType.base = providerType
	cultureType.defineConstant("InvariantCulture", cultureType, invariantCulture)
	cultureType.define(table{
		"rehearsed new(string, bool=)":                               named,
		"rehearsed static CultureInfo GetCultureInfo(string)":        named,
		"rehearsed static CultureInfo CreateSpecificCulture(string)": named,
		"static CultureInfo CurrentCulture":                          func(r *Run, _ []value) value { return objectValue(cultureType, r.script.culture) },
		"string Name":                                                func(r *Run, a []value) value { return stringValue(r.culture(a[0]).Name) },
		"Calendar Calendar":                                          func(*Run, []value) value { return objectValue(calendarType, nil) },
	})
	calendarType.define(table{
		"DayOfWeek GetDayOfWeek(DateTime)": func(_ *Run, a []value) value { return intValue(int(a[1].date().Clock().Weekday())) },
		"int GetWeekOfYear(DateTime, CalendarWeekRule, DayOfWeek)": func(r *Run, a []value) value {
			return intValue(a[1].date().WeekOfYear([]int{1, 7, 4}[r.option(a[2], 3)], time.Weekday(r.option(a[3], 7))))
		},
	})
	timeZoneType.defineConstant("CurrentTimeZone", timeZoneType, objectValue(timeZoneType, nil))
	timeZoneType.define(table{
		"TimeSpan GetUtcOffset(DateTime)": func(r *Run, a []value) value { return value{n: a[1].date().UTCOffset(r.zone())} },
	})
}
