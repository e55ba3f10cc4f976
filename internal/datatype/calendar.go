package datatype

import (
	"cmp"
	"strings"
	"time"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	// maxZone is the furthest that a time zone may be from UTC.
	maxZone = 14 * hour
	// maxYears keeps every date and duration within 64 bits of seconds. XSD
	// asks for four digits and lets a processor set its own limit above that.
	maxYears = 9_999_999_999
	// referenceYear stands in for a missing year. It is a leap year, for the
	// sake of --02-29, and a recent one, so that In uses a zone's modern offset.
	referenceYear = 2024
)

// fields reads the parts of a date or time. A fault clears ok for good, so
// that the grammar can be written without a test after every part.
type fields struct {
	rest string
	ok   bool
}

// two reads a separator and two digits that lie between low and high.
func (f *fields) two(separator byte, low, high int) int {
	s := f.rest
	if len(s) < 3 || s[0] != separator {
		f.ok = false
		return low
	}
	f.rest = s[1:]
	return f.digits(low, high)
}

func (f *fields) digits(low, high int) int {
	if s := f.rest; len(s) >= 2 && isDigit(s[0]) && isDigit(s[1]) {
		if n := int(s[0]-'0')*10 + int(s[1]-'0'); low <= n && n <= high {
			f.rest = s[2:]
			return n
		}
	}
	f.ok = false
	return low
}

func (f *fields) accept(c byte) bool {
	if f.rest == "" || f.rest[0] != c {
		return false
	}
	f.rest = f.rest[1:]
	return true
}

func (f *fields) expect(c byte) {
	if !f.accept(c) {
		f.ok = false
	}
}

func (f *fields) year() int64 {
	negative := f.accept('-')
	digits, rest := cutDigits(f.rest)
	year, ok := wholeNumber(digits, maxYears)
	if !ok || year == 0 || len(digits) < 4 || len(digits) > 4 && digits[0] == '0' {
		f.ok = false
	}
	f.rest = rest
	if negative {
		return -year
	}
	return year
}

// clock reads hh:mm:ss.sss as seconds since midnight.
func (f *fields) clock() (seconds int64, fraction string) {
	seconds = int64(f.digits(0, 24)*hour + f.two(':', 0, 59)*minute + f.two(':', 0, 59))
	if f.accept('.') {
		fraction, f.rest = cutDigits(f.rest)
		f.ok = f.ok && fraction != ""
		fraction = trimTrailingZeros(fraction)
	}
	if seconds > day || seconds == day && fraction != "" {
		f.ok = false
	}
	return seconds, fraction
}

// zone reads Z or an offset, as seconds east of UTC.
func (f *fields) zone() int64 {
	if f.accept('Z') {
		return 0
	}
	sign := int64(-1)
	if !f.accept('-') {
		f.expect('+')
		sign = 1
	}
	offset := int64(f.digits(0, 14)*hour + f.two(':', 0, 59)*minute)
	f.ok = f.ok && offset <= maxZone
	return sign * offset
}

func (v *Value) parseCalendar(s string) bool {
	f := fields{rest: s, ok: true}
	year, month, dayOfMonth := int64(referenceYear), 1, 1
	switch v.primitive {
	case DateTime, Date:
		year, month, dayOfMonth = f.year(), f.two('-', 1, 12), f.two('-', 1, 31)
		if v.primitive == DateTime {
			f.expect('T')
			v.number, v.fraction = f.clock()
		}
	case Time:
		v.number, v.fraction = f.clock()
		v.number %= day // 24:00:00 is 00:00:00
	case GYearMonth:
		year, month = f.year(), f.two('-', 1, 12)
	case GYear:
		year = f.year()
	case GMonthDay:
		f.expect('-')
		month, dayOfMonth = f.two('-', 1, 12), f.two('-', 1, 31)
	case GDay:
		f.expect('-')
		f.expect('-')
		dayOfMonth = f.two('-', 1, 31)
	default:
		f.expect('-')
		month = f.two('-', 1, 12)
	}
	if v.zoned = f.rest != ""; v.zoned {
		v.number -= f.zone()
	}
	v.number += daysSince1970(year, month, dayOfMonth) * day
	if year < 0 {
		v.number += 366 * day // XSD 1.0 has no year 0000
	}
	return f.ok && f.rest == "" && (dayOfMonth <= 28 || dayOfMonth <= daysInMonth(year, month))
}

func daysInMonth(year int64, month int) int {
	switch {
	case month == 4 || month == 6 || month == 9 || month == 11:
		return 30
	case month != 2:
		return 31
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	default:
		return 28
	}
}

// daysSince1970 counts in the Gregorian calendar. It is several times faster
// than time.Date, whose year is also too narrow on 32-bit systems.
func daysSince1970(year int64, month, dayOfMonth int) int64 {
	const (
		shift       = 400 * (maxYears/100 + 1) // whole cycles that make every year positive
		daysToShift = shift / 400 * 146_097
		daysTo1970  = 719_468 // from 1 March of the year 0
	)
	// Years that start in March have their leap day last.
	if month <= 2 {
		year, month = year-1, month+12
	}
	y := year + shift
	return y*365 + y/4 - y/100 + y/400 + int64((153*(month-3)+2)/5+dayOfMonth-1) - daysToShift - daysTo1970
}

// compareInstants lets a time with no zone stand for any of those from 14
// hours before it to 14 hours after.
func compareInstants(v, w *Value) Order {
	if v.zoned == w.zoned {
		return compareSeconds(v.number, w.number, v, w)
	}
	earliest := compareSeconds(v.number-maxZone, w.number, v, w)
	if earliest != compareSeconds(v.number+maxZone, w.number, v, w) {
		return Incomparable
	}
	return earliest
}

// compareSeconds orders a and b, extended by the fractions of v and w.
func compareSeconds(a, b int64, v, w *Value) Order {
	if a != b {
		return Order(cmp.Compare(a, b))
	}
	return Order(strings.Compare(v.fraction, w.fraction))
}

// In reads a date or time that has no zone as local to zone, so that it
// compares with every other. Any other value is returned unchanged.
func (v Value) In(zone *time.Location) Value {
	if v.zoned || !v.primitive.Calendar() {
		return v
	}
	v.zoned = true
	if zone != time.UTC {
		wall := time.Unix(v.number, 0).UTC()
		year, month, dayOfMonth := wall.Date()
		v.number = time.Date(year, month, dayOfMonth, wall.Hour(), wall.Minute(), wall.Second(), 0, zone).Unix()
	}
	return v
}
