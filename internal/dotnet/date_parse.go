package dotnet

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

// ParseDateTime is DateTime.Parse. The zone of now is the machine's, and its date goes with a bare time.
//
// .NET guesses at almost any text. This reads the usual forms, throws FormatException for what is certainly not a date,
// and refuses the rest.
func ParseDateTime(s string, c *Culture, styles DateStyles, now time.Time) (DateTime, error) {
	r := newDateReader(Trim(s))
	if r.readLoosely(c) && r.rest == "" {
		return r.finish(s, styles, now)
	}
	if certainlyNoDate(Trim(s), c) {
		return 0, Throw("FormatException", "", "%s is not a date", quote(s))
	}
	return 0, Refuse("guessing the form of the date %s; in C#, name the form with DateTime.ParseExact", quote(s))
}

func certainlyNoDate(s string, c *Culture) bool {
	numbers := strings.FieldsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
	if len(numbers) == 0 || numbers[0] == s || len(numbers[0]) > 8 {
		return true
	}
	// An eight-digit year, as in 20240131T120000.
	if len(numbers[0]) > 4 && numbers[0][0] != '0' && strings.HasPrefix(s, numbers[0]) {
		return true
	}
	known := slices.Concat(englishMonths, englishShortMonths, englishDays, englishShortDays, strings.Fields("T Z GMT AM PM A P M D AD"))
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !c.nonEnglish && isASCII(word) && !slices.ContainsFunc(known, func(k string) bool {
			return len(word) >= len(k) && strings.EqualFold(word[:len(k)], k) && (len(word) == len(k) || len(k) > 1 || len(word) <= 3)
		}) {
			return true
		}
	}
	return false
}

func (r *dateReader) spaces() bool {
	before := len(r.rest)
	r.rest = strings.TrimLeft(r.rest, " ")
	return len(r.rest) < before
}

func (r *dateReader) readLoosely(c *Culture) bool {
	if colon := strings.IndexByte(r.rest, ':'); colon == 1 || colon == 2 {
		return r.readTime(c) && r.readZone()
	}
	if r.weekday = r.takeEnglishName(englishDays, englishShortDays); r.weekday != unset {
		r.take(",")
		if !r.spaces() {
			return false
		}
	}
	start := *r
	if r.weekday == unset && r.readPair(c) {
		return true
	}
	if *r = start; !r.readNumericDate(c) {
		if *r = start; c.nonEnglish || !r.readNamedDate() {
			return false
		}
	}
	isISO := len(start.rest)-len(r.rest) == len(time.DateOnly) && start.rest[4] == '-' && isDigit(start.rest[5])
	switch {
	case r.rest == "":
		return true
	case r.day == unset:
		return false
	case r.spaces():
		return r.readTime(c) && r.readZone()
	case isISO && r.weekday == unset && r.take("T"):
		return hasTwoDigitFields(r.rest) && r.readTime(c) && r.pm == unset && r.rest != "GMT" && r.readZone()
	}
	return isISO && r.readZone() // as in xs:date
}

func hasTwoDigitFields(clock string) bool {
	for i := 0; ; i += 3 {
		if len(clock) < i+2 || !isDigit(clock[i]) || !isDigit(clock[i+1]) {
			return false
		}
		if i == 6 || !strings.HasPrefix(clock[i+2:], ":") {
			return true
		}
	}
}

func (r *dateReader) takeEnglishName(long, short []string) int {
	if r.rest == "" || isDigit(r.rest[0]) {
		return unset
	}
	if i := r.takeName(long); i != unset {
		return i
	}
	return r.takeName(short)
}

// readPair reads a text of just two numbers: a year and a month either way round, or a month and a day. That is why
// .NET takes many a price for a date.
func (r *dateReader) readPair(c *Culture) bool {
	first, firstSize := r.number(1, 4)
	if first == unset || !r.take("-") && !r.take("/") && !r.take(".") {
		return false
	}
	switch second, secondSize := r.number(1, 4); {
	case second == unset || r.rest != "" || firstSize > 2 && secondSize > 2:
		return false
	case firstSize > 2:
		r.year, r.month = first, second
	case secondSize > 2:
		r.year, r.month = second, first
	default:
		r.month, r.day = first, second
		return strings.HasPrefix(c.monthDay, "M")
	}
	return r.year >= 100
}

// readNumericDate takes a number of over two digits for the year, and otherwise follows the culture's order.
func (r *dateReader) readNumericDate(c *Culture) bool {
	first, firstSize := r.number(1, 4)
	if first == unset || r.rest == "" || strings.IndexByte("-/.", r.rest[0]) < 0 {
		return false
	}
	separator := r.rest[:1]
	r.take(separator)
	second, _ := r.number(1, 2)
	if second == unset || !r.take(separator) {
		return false
	}
	third, thirdSize := r.number(1, 4)
	switch order := c.shortDate[0]; {
	case third == unset || thirdSize > 2 && (firstSize > 2 || order == 'y'):
		return false
	case firstSize > 2:
		r.year, r.month, r.day = first, second, third
	case order == 'y':
		r.year, r.month, r.day = fullYear(first), second, third
	default:
		if r.year, r.month, r.day = third, first, second; order == 'd' {
			r.month, r.day = second, first
		}
		if thirdSize <= 2 {
			r.year = fullYear(third)
		}
	}
	return true
}

// readNamedDate reads 5 March 2024, 05-Mar-24, March 5, 2024 and March 2024.
func (r *dateReader) readNamedDate() bool {
	gap := func() bool { return r.take("-") || r.take("/") || r.take(", ") || r.spaces() }
	if r.day, _ = r.number(1, 2); r.day != unset {
		gap()
	}
	if r.month = r.takeEnglishName(englishMonths, englishShortMonths) + 1; r.month == 0 {
		return false
	}
	gap()
	year, size := r.number(1, 4)
	if r.day == unset && size <= 2 {
		if r.day = year; year == unset || !gap() {
			return false
		}
		year, size = r.number(1, 4)
	}
	if r.year = year; size == 2 {
		r.year = fullYear(year)
	}
	// With a short year, .NET tries the numbers the other way round if they make no date.
	return size == 4 && year >= 1000 || size == 2 && r.day >= 1 && r.day <= DaysInMonth(r.year, r.month) && !strings.HasPrefix(r.rest, ":")
}

func (r *dateReader) readTime(c *Culture) bool {
	if r.hour, _ = r.number(1, 2); r.hour == unset || !r.take(":") {
		return false
	}
	if r.minute, _ = r.number(1, 2); r.minute == unset {
		return false
	}
	if r.take(":") {
		if r.second, _ = r.number(1, 2); r.second == unset {
			return false
		}
		if r.take(".") {
			fraction, place := 0.0, 0.1
			for ; r.rest != "" && isDigit(r.rest[0]); r.rest = r.rest[1:] {
				fraction += float64(float64(r.rest[0]-'0') * place)
				place *= 0.1
			}
			if r.fraction = int(math.RoundToEven(fraction * float64(Second))); place == 0.1 {
				return false
			}
		}
	}
	if r.spaces(); !c.nonEnglish {
		r.pm = r.takeName([]string{c.am, c.pm})
	}
	return r.pm == unset || (r.hour <= 12 || r.pm == 1) && (r.rest == "" || r.spaces())
}

func (r *dateReader) readZone() bool {
	r.spaces()
	if r.isUTC = r.take("Z") || r.take("GMT"); r.isUTC || r.rest == "" {
		return true
	}
	if len(r.rest) <= 3 {
		return r.readOffset(1, false)
	}
	return r.readOffset(2, true)
}
