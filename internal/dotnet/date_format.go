package dotnet

import (
	"bytes"
	"strings"
	"time"
)

func badDateFormat(format string) error {
	return Throw("FormatException", "", "%s is not a date format", quote(format))
}

// expandFormat turns a standard format, which is one letter, into a custom one and the culture that it is read in.
func expandFormat(format string, c *Culture) (string, *Culture, error) {
	if len(format) != 1 {
		return format, c, nil
	}
	var parts []string
	switch format[0] {
	case 'o', 'O':
		return "yyyy-MM-ddTHH:mm:ss.fffffffK", Invariant, nil
	case 'r', 'R':
		return "ddd, dd MMM yyyy HH:mm:ss 'GMT'", Invariant, nil
	case 's':
		return "yyyy-MM-ddTHH:mm:ss", Invariant, nil
	case 'u':
		return "yyyy-MM-dd HH:mm:ss'Z'", Invariant, nil
	case 'd':
		parts = []string{c.shortDate}
	case 'D':
		parts = []string{c.longDate}
	case 'f':
		parts = []string{c.longDate, c.shortTime}
	case 'F', 'U':
		parts = []string{c.longDate, c.longTime}
	case 'g':
		parts = []string{c.shortDate, c.shortTime}
	case 'G':
		parts = []string{c.shortDate, c.longTime}
	case 'm', 'M':
		parts = []string{c.monthDay}
	case 't':
		parts = []string{c.shortTime}
	case 'T':
		parts = []string{c.longTime}
	case 'y', 'Y':
		parts = []string{c.yearMonth}
	default:
		return "", nil, badDateFormat(format)
	}
	if parts[0] == "" {
		return "", nil, c.lacks("the date format " + format)
	}
	return strings.Join(parts, " "), c, nil
}

// dateToken is a run of one pattern letter or, if letter is 0, literal text.
type dateToken struct {
	letter  byte
	count   int
	literal string
}

func nextDateToken(format string, c *Culture) (token dateToken, rest string, ok bool) {
	switch ch := format[0]; ch {
	case 'd', 'f', 'F', 'g', 'h', 'H', 'm', 'M', 's', 't', 'y', 'z':
		count := runOf(format)
		return dateToken{letter: ch, count: count}, format[count:], count <= 7 || ch|0x20 != 'f'
	case 'K', 'Z':
		return dateToken{letter: ch}, format[1:], true
	case '/':
		return dateToken{literal: c.dateSeparator}, format[1:], true
	case '%':
		if len(format) > 1 && format[1] != '%' {
			token, _, ok = nextDateToken(format[1:2], c)
			return token, format[2:], ok
		}
	case '\\':
		if len(format) > 1 {
			return dateToken{literal: format[1:2]}, format[2:], true
		}
	case '\'', '"':
		var text []byte
		for i := 1; i < len(format); i++ {
			if format[i] == ch {
				return dateToken{literal: string(text)}, format[i+1:], true
			}
			if format[i] == '\\' && i+1 < len(format) {
				i++
			}
			text = append(text, format[i])
		}
	default:
		return dateToken{literal: format[:1]}, format[1:], true
	}
	return token, "", false
}

// names lists what a token of three or more letters d or M, or of letters t, stands for. It is nil if not known.
func (t dateToken) names(c *Culture) []string {
	switch {
	case t.letter == 't' && c.am == "":
		return nil
	case t.letter == 't' && t.count == 1:
		return []string{c.am[:1], c.pm[:1]}
	case t.letter == 't':
		return []string{c.am, c.pm}
	case t.letter == 'd' && t.count == 3:
		return c.shortDays
	case t.letter == 'd':
		return c.days
	case t.count == 3:
		return c.shortMonths
	}
	return c.months
}

func (t dateToken) isName() bool {
	return t.letter == 't' || t.count > 2 && (t.letter == 'd' || t.letter == 'M')
}

// FormatDateTime is DateTime.ToString(format, culture), on a machine in the given zone.
func FormatDateTime(d DateTime, format string, c *Culture, zone *time.Location) (string, error) {
	switch format {
	case "":
		format = "G"
	case "U":
		d = d.ToUTC(zone)
	}
	rest, c, err := expandFormat(format, c)
	if err != nil {
		return "", err
	}
	clock, b := d.Clock(), make([]byte, 0, 64)
	year, month, day := clock.Date()
	for rest != "" {
		t, after, ok := nextDateToken(rest, c)
		if !ok {
			return "", badDateFormat(format)
		}
		rest = after
		if t.letter == 'g' || t.isName() && t.names(c) == nil || t.letter == 'z' && d.Ticks() < Day {
			return "", c.lacks("the date format " + quote(format))
		}
		width := min(t.count, 2)
		switch t.letter {
		case 0:
			b = append(b, t.literal...)
		case 'Z':
			b = append(b, 'Z')
		case 'y':
			if t.count <= 2 {
				b = appendPadded(b, int64(year%100), width)
			} else {
				b = appendPadded(b, int64(year), t.count)
			}
		case 'M':
			if t.isName() {
				b = append(b, t.names(c)[month-1]...)
			} else {
				b = appendPadded(b, int64(month), width)
			}
		case 'd':
			if t.isName() {
				b = append(b, t.names(c)[clock.Weekday()]...)
			} else {
				b = appendPadded(b, int64(day), width)
			}
		case 'H':
			b = appendPadded(b, int64(clock.Hour()), width)
		case 'h':
			b = appendPadded(b, int64((clock.Hour()+11)%12+1), width)
		case 't':
			b = append(b, t.names(c)[clock.Hour()/12]...)
		case 'm':
			b = appendPadded(b, int64(clock.Minute()), width)
		case 's':
			b = appendPadded(b, int64(clock.Second()), width)
		case 'f':
			b = appendPadded(b, d.Ticks()%Second, 7)[:len(b)+t.count]
		case 'F':
			fraction := bytes.TrimRight(appendPadded(nil, d.Ticks()%Second, 7)[:t.count], "0")
			if len(fraction) == 0 {
				b = bytes.TrimSuffix(b, []byte("."))
			}
			b = append(b, fraction...)
		case 'z':
			b = appendOffset(b, d.UTCOffset(zone), t.count)
		case 'K':
			if d.Kind() == KindUTC {
				b = append(b, 'Z')
			} else if d.Kind() == KindLocal {
				b = appendOffset(b, d.UTCOffset(zone), 3)
			}
		}
	}
	return string(b), nil
}

func appendOffset(b []byte, offset int64, count int) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	if b = appendPadded(append(b, sign), offset/Hour, min(count, 2)); count > 2 {
		b = appendPadded(append(b, ':'), offset/Minute%60, 2)
	}
	return b
}

// TimeSpanString is TimeSpan.ToString().
func TimeSpanString(ticks int64) string {
	var b []byte
	days, rest := ticks/Day, ticks%Day
	if ticks < 0 {
		b, days, rest = append(b, '-'), -days, -rest
	}
	if days > 0 {
		b = append(appendPadded(b, days, 1), '.')
	}
	if b = DateTime(rest).Clock().AppendFormat(b, time.TimeOnly); rest%Second != 0 {
		b = appendPadded(append(b, '.'), rest%Second, 7)
	}
	return string(b)
}
