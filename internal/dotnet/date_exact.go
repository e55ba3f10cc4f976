package dotnet

import (
	"math"
	"strings"
	"time"
)

// DateStyles is DateTimeStyles.
type DateStyles int

// These have .NET's values. The first three are its AllowLeadingWhite, AllowTrailingWhite and AllowInnerWhite.
const (
	LeadingWhite DateStyles = 1 << iota
	TrailingWhite
	InnerWhite
	NoCurrentDateDefault
	AdjustToUniversal
	AssumeLocal
	AssumeUniversal
	RoundtripKind
)

func notADate(s string) error {
	return &Exception{"FormatException", "String was not recognized as a valid DateTime.", quote(s) + " is not a date of the expected form"}
}

// unreadableFormat also covers malformed formats, for only some of which TryParseExact throws.
func unreadableFormat(format string) error {
	return Refuse("reading a date in the format %s", quote(format))
}

const unset = -1

// dateReader holds the text that is left, and the parts of a date that have been read.
type dateReader struct {
	rest                               string
	year, month, day, weekday          int
	hour, minute, second, fraction, pm int // fraction is in ticks; pm is 0 or 1
	offset                             int64
	hasOffset, isUTC, twelveHour       bool
}

func newDateReader(s string) dateReader {
	return dateReader{rest: s, year: unset, month: unset, day: unset, weekday: unset,
		hour: unset, minute: unset, second: unset, fraction: unset, pm: unset}
}

func (r *dateReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *dateReader) takeWord(word string) bool {
	if len(r.rest) < len(word) || !strings.EqualFold(r.rest[:len(word)], word) {
		return false
	}
	r.rest = r.rest[len(word):]
	return true
}

func (r *dateReader) takeName(names []string) int {
	for i, name := range names {
		if r.takeWord(name) {
			return i
		}
	}
	return unset
}

// number reads up to most digits, and gives unset if there are fewer than least.
func (r *dateReader) number(least, most int) (value, count int) {
	for count < most && count < len(r.rest) && isDigit(r.rest[count]) {
		value = value*10 + int(r.rest[count]-'0')
		count++
	}
	if count < least {
		return unset, count
	}
	r.rest = r.rest[count:]
	return value, count
}

// readOffset reads a sign and hours, and minutes if they are wanted.
func (r *dateReader) readOffset(hourDigits int, withMinutes bool) bool {
	negative := r.take("-")
	if !negative && !r.take("+") {
		return false
	}
	hours, _ := r.number(hourDigits, 2)
	minutes := 0
	if withMinutes {
		r.take(":")
		minutes, _ = r.number(2, 2)
	}
	if r.offset, r.hasOffset = int64(hours)*Hour+int64(minutes)*Minute, true; negative {
		r.offset = -r.offset
	}
	return hours != unset && minutes != unset && minutes < 60
}

func fullYear(twoDigits int) int {
	if twoDigits < 30 {
		return 2000 + twoDigits
	}
	return 1900 + twoDigits
}

// readableFormat is expandFormat, for a format that dates can be read in. That does not depend on the text.
func readableFormat(format string, c *Culture) (string, *Culture, error) {
	expanded, c, err := expandFormat(format, c)
	if err != nil || format == "U" || strings.Contains(expanded, "GMT") {
		return "", nil, unreadableFormat(format)
	}
	for rest := expanded; rest != ""; {
		t, after, ok := nextDateToken(rest, c)
		if !ok || t.letter == 'g' {
			return "", nil, unreadableFormat(format)
		}
		if t.isName() && t.names(c) == nil {
			return "", nil, c.lacks("the date format " + quote(format))
		}
		rest = after
	}
	return expanded, c, nil
}

// ParseExact is DateTime.ParseExact. The zone of now is the machine's, and its date fills in what the format lacks.
func ParseExact(s, format string, c *Culture, styles DateStyles, now time.Time) (DateTime, error) {
	if format == "" {
		return 0, notADate(s)
	}
	rest, c, err := readableFormat(format, c)
	if err != nil {
		return 0, err
	} else if s == "" {
		return 0, notADate(s)
	}
	r := newDateReader(s)
	if styles&LeadingWhite != 0 {
		r.rest, rest = TrimStart(r.rest), TrimStart(rest)
	}
	if styles&TrailingWhite != 0 {
		r.rest, rest = TrimEnd(r.rest), TrimEnd(rest)
	}
	if styles&InnerWhite != 0 && len(strings.Fields(r.rest)) > 1 && strings.ContainsAny(rest, `'"\K`) {
		return 0, unreadableFormat(format)
	}
	for rest != "" {
		t, after, ok := nextDateToken(rest, c)
		repeated := t.letter == 'y' && r.year != unset || (r.hasOffset || r.isUTC) && strings.IndexByte("zZK", t.letter) >= 0
		if !ok || repeated {
			return 0, unreadableFormat(format)
		}
		if styles&InnerWhite != 0 {
			r.rest = TrimStart(r.rest)
		}
		switch {
		case styles&InnerWhite != 0 && t.literal == " ":
		case strings.HasPrefix(rest, ".F") && !strings.HasPrefix(r.rest, "."):
			after = strings.TrimLeft(after, "F")
		case !r.readToken(t, c):
			return 0, notADate(s)
		}
		rest = after
	}
	if r.twelveHour && r.pm == unset {
		r.pm = 0
	}
	if r.rest != "" || r.twelveHour && r.hour > 12 || !r.twelveHour && r.pm != unset && r.pm != max(r.hour, 0)/12 {
		return 0, notADate(s)
	}
	return r.finish(s, styles, now)
}

func (r *dateReader) readToken(t dateToken, c *Culture) bool {
	value := unset
	switch {
	case t.isName():
		value = r.takeName(t.names(c))
	case strings.IndexByte("dMHhms", t.letter) >= 0:
		value, _ = r.number(min(t.count, 2), 2)
	}
	// A part that occurs twice must have the same value.
	set := func(part *int) bool {
		agrees := value != unset && (*part == unset || *part == value)
		*part = value
		return agrees
	}
	switch t.letter {
	case 'y':
		if value, _ = r.number(t.count, max(t.count, 2)); t.count <= 2 && value != unset {
			value = fullYear(value)
		}
		return set(&r.year)
	case 'M':
		if t.isName() && value != unset {
			value++
		}
		return set(&r.month)
	case 'd':
		if t.isName() {
			return set(&r.weekday)
		}
		return set(&r.day)
	case 'H', 'h':
		r.twelveHour = r.twelveHour || t.letter == 'h'
		return set(&r.hour)
	case 'm':
		return set(&r.minute)
	case 's':
		return set(&r.second)
	case 't':
		return set(&r.pm)
	case 'f', 'F':
		digits, count := r.number(0, t.count)
		value = digits * int(math.Pow10(7-count))
		return (t.letter == 'F' || count == t.count) && set(&r.fraction)
	case 'z':
		if t.count > 2 {
			return r.readOffset(1, true)
		}
		return r.readOffset(t.count, false)
	case 'Z':
		r.isUTC = r.takeWord("Z") || r.takeWord("GMT")
		return r.isUTC
	case 'K':
		r.isUTC = r.take("Z")
		return r.isUTC || r.rest == "" || r.rest[0] != '+' && r.rest[0] != '-' || r.readOffset(1, true)
	}
	return r.take(t.literal)
}

// finish fills in what is missing, and applies the offset.
func (r *dateReader) finish(s string, styles DateStyles, now time.Time) (DateTime, error) {
	hasZone := r.hasOffset || r.isUTC
	if r.year == unset && (hasZone || styles&(AssumeUniversal|NoCurrentDateDefault) != 0) {
		return 0, Refuse("reading %s, which has no year, with a time zone or these DateTimeStyles", quote(s))
	}
	if r.year == unset {
		if r.year = now.Year(); r.month == unset && r.day == unset {
			r.month, r.day = int(now.Month()), now.Day()
		}
	}
	or := func(part, usual int) int {
		if part == unset {
			return usual
		}
		return part
	}
	hour := or(r.hour, 0)
	if r.pm != unset && hour <= 12 {
		hour = hour%12 + 12*r.pm
	}
	d, err := Date(r.year, or(r.month, 1), or(r.day, 1), hour, or(r.minute, 0), or(r.second, 0))
	if err == nil {
		d, err = d.AddTicks(int64(or(r.fraction, 0)))
	}
	if err != nil || r.weekday != unset && r.weekday != int(d.Clock().Weekday()) || max(r.offset, -r.offset) > 14*Hour {
		return 0, Throw("FormatException", "", "%s is not a date and time that exists", quote(s))
	}
	switch {
	case hasZone || styles&AssumeUniversal != 0:
	case styles&AssumeLocal == 0:
		return d, nil
	case styles&AdjustToUniversal == 0:
		return d.WithKind(KindLocal), nil
	default:
		r.offset = d.UTCOffset(now.Location())
	}
	if d.Ticks() < 2*Day || d.Ticks() > MaxTicks-2*Day {
		if _, seconds := now.Zone(); r.offset != 0 || seconds != 0 {
			return 0, Refuse("moving %s, at the very end of the calendar, to another time zone", quote(s))
		}
	}
	d = DateTime(d.Ticks() - r.offset).WithKind(KindUTC)
	if styles&AdjustToUniversal != 0 || styles&RoundtripKind != 0 && r.isUTC {
		return d, nil
	}
	return d.ToLocal(now.Location()), nil
}
