package dotnet

import (
	"math"
	"time"
)

// DateTime is System.DateTime: a clock reading in ticks since the year 1, with its Kind in the top two bits.
type DateTime uint64

// Kind is DateTimeKind.
type Kind uint64

// These have .NET's values.
const (
	KindUnspecified Kind = iota
	KindUTC
	KindLocal

	// kindSummer marks a local time from just before the clocks go back, to tell it from the same reading afterwards.
	kindSummer
)

// Lengths of time in ticks, which are also the unit of a TimeSpan.
const (
	Millisecond int64 = 10_000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour

	// MaxTicks is the end of the year 9999.
	MaxTicks = 3652059*Day - 1

	unixEpoch = 719162 * Day / Second
)

var errDateRange = Throw("ArgumentOutOfRangeException", "", "there is no such date or time between the years 1 and 9999")

// FromTicks checks the range.
func FromTicks(ticks int64, kind Kind) (DateTime, error) {
	if ticks < 0 || ticks > MaxTicks {
		return 0, errDateRange
	}
	return DateTime(ticks).WithKind(kind), nil
}

// Date is new DateTime(year, month, day, hour, minute, second).
func Date(year, month, day, hour, minute, second int) (DateTime, error) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) ||
		min(hour, minute, second) < 0 || hour > 23 || max(minute, second) > 59 {
		return 0, errDateRange
	}
	return DateTime(ticksOf(time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC))), nil
}

// DaysInMonth is DateTime.DaysInMonth.
func DaysInMonth(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

func ticksOf(t time.Time) int64 {
	return (t.Unix()+unixEpoch)*Second + int64(t.Nanosecond()/100)
}

// Local is what the clock reads in t's own zone, as in DateTime.Now.
func Local(t time.Time) DateTime {
	return DateTime(ticksOf(t)).ToLocal(t.Location())
}

// Ticks is the reading alone, which is all that comparisons look at.
func (d DateTime) Ticks() int64 { return int64(d << 2 >> 2) }

// Kind says which clock was read.
func (d DateTime) Kind() Kind { return min(Kind(d>>62), KindLocal) }

// WithKind is DateTime.SpecifyKind.
func (d DateTime) WithKind(kind Kind) DateTime { return DateTime(d.Ticks()) | DateTime(kind<<62) }

// Midnight is the Date property.
func (d DateTime) Midnight() DateTime { return d - DateTime(d.Ticks()%Day) }

// Clock gives the reading as a time in UTC, whatever its kind, for taking it apart.
func (d DateTime) Clock() time.Time {
	return time.Unix(d.Ticks()/Second-unixEpoch, d.Ticks()%Second*100).UTC()
}

// AddTicks keeps the kind.
func (d DateTime) AddTicks(ticks int64) (DateTime, error) {
	return FromTicks(d.Ticks()+min(ticks, MaxTicks+1), Kind(d>>62))
}

// Add adds a number of units, such as Hour, rounded to the millisecond.
func (d DateTime) Add(count float64, unit int64) (DateTime, error) {
	ticks, err := Interval(count, unit)
	if err != nil {
		return 0, errDateRange
	}
	return d.AddTicks(ticks)
}

// AddDays is DateTime.AddDays.
func (d DateTime) AddDays(days float64) (DateTime, error) { return d.Add(days, Day) }

// Interval is TimeSpan.FromDays and its relatives.
func Interval(count float64, unit int64) (ticks int64, err error) {
	milliseconds := float64(count*float64(unit/Millisecond)) + math.Copysign(0.5, count)
	if math.IsNaN(count) || math.Abs(milliseconds) > float64(math.MaxInt64/Millisecond) {
		return 0, Overflow("TimeSpan")
	}
	return int64(milliseconds) * Millisecond, nil
}

// AddMonths moves a day that the new month lacks back to its last.
func (d DateTime) AddMonths(months int64) (DateTime, error) {
	year, month, day := d.Clock().Date()
	total := int(max(0, min(int64(year*12+int(month)-1)+months, 120_000)))
	moved, err := Date(total/12, total%12+1, min(day, DaysInMonth(total/12, total%12+1)), 0, 0, 0)
	return moved + d - DateTime(d.Midnight().Ticks()), err
}

// UTCOffset is the zone's offset in ticks at a reading of its clock. A reading that occurs twice, or never, counts as
// standard time.
func (d DateTime) UTCOffset(zone *time.Location) int64 {
	if d.Kind() == KindUTC {
		return 0
	}
	clock := d.Clock()
	before, after := offsetAt(clock.Add(-24*time.Hour), zone), offsetAt(clock.Add(24*time.Hour), zone)
	standard, summer := min(before, after), max(before, after)
	holds := func(offset int64) bool { return offsetAt(clock.Add(-time.Duration(offset*100)), zone) == offset }
	if summer != standard && holds(summer) && (Kind(d>>62) == kindSummer || !holds(standard)) {
		return summer
	}
	return standard
}

// offsetAt judges an old date by a year around 2000 in which it falls on the same weekday. Windows keeps no older
// history, and applies its earliest rules to all earlier years.
func offsetAt(instant time.Time, zone *time.Location) int64 {
	if old := instant; old.Year() < 1997 {
		for instant = old.AddDate(1997-old.Year(), 0, 0); instant.Weekday() != old.Weekday(); {
			instant = old.AddDate(instant.Year()+1-old.Year(), 0, 0)
		}
	}
	_, seconds := instant.In(zone).Zone()
	return int64(seconds) * Second
}

// ToUTC is ToUniversalTime.
func (d DateTime) ToUTC(zone *time.Location) DateTime {
	return DateTime(max(0, min(d.Ticks()-d.UTCOffset(zone), MaxTicks))).WithKind(KindUTC)
}

// ToLocal is ToLocalTime.
func (d DateTime) ToLocal(zone *time.Location) DateTime {
	if d.Kind() == KindLocal {
		return d
	}
	offset, kind := offsetAt(d.Clock(), zone), KindLocal
	if offset > offsetAt(d.Clock().Add(2*time.Hour), zone) {
		kind = kindSummer
	}
	return DateTime(max(0, min(d.Ticks()+offset, MaxTicks))).WithKind(kind)
}

// WeekOfYear is Calendar.GetWeekOfYear, where the first week is the first with at least minDays days in the year.
// Unlike ISO 8601, it never counts the end of December towards the next year.
func (d DateTime) WeekOfYear(minDays int, firstDay time.Weekday) int {
	for t := d.Clock(); ; t = t.AddDate(0, 0, -t.YearDay()) {
		day := t.YearDay() - 1
		borrowed := (int(t.Weekday()-firstDay) - day%7 + 14) % 7 // days of January's first week that are in December
		week := (day + borrowed) / 7
		if 7-borrowed >= minDays {
			week++
		}
		if week > 0 {
			return week
		}
	}
}
