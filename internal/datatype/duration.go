package datatype

import "strings"

// durationUnits lists the parts of a duration in the order that they are written.
var durationUnits = [...]struct {
	letter          byte
	afterT          bool
	months, seconds int64
}{
	{'Y', false, 12, 0}, {'M', false, 1, 0}, {'D', false, 0, day},
	{'H', true, 0, hour}, {'M', true, 0, minute}, {'S', true, 0, 1},
}

func (v *Value) parseDuration(s string) bool {
	s, v.negative = strings.CutPrefix(s, "-")
	s, ok := strings.CutPrefix(s, "P")
	if !ok || s == "" || s[len(s)-1] == 'T' {
		return false
	}
	afterT := false
	for _, unit := range durationUnits {
		if unit.afterT && !afterT {
			if s, afterT = strings.CutPrefix(s, "T"); !afterT {
				break
			}
		}
		digits, rest := cutDigits(s)
		if unit.letter == 'S' && strings.HasPrefix(rest, ".") {
			if v.fraction, rest = cutDigits(rest[1:]); v.fraction == "" || rest != "S" {
				return false
			}
		}
		if digits == "" && v.fraction == "" || rest == "" || rest[0] != unit.letter {
			continue
		}
		n, ok := wholeNumber(digits, maxYears*366*day/(unit.months*366*day/12+unit.seconds))
		if !ok {
			return false
		}
		v.months += n * unit.months
		v.number += n * unit.seconds
		s = rest[1:]
	}
	v.fraction = trimTrailingZeros(v.fraction)
	// Every 400 years hold the same number of days, so this changes no order
	// and gives equal durations one form.
	v.number += v.months / (400 * 12) * 146_097 * day
	v.months %= 400 * 12
	if v.months == 0 && v.number == 0 && v.fraction == "" {
		v.negative = false
	}
	return s == ""
}

// compareDurations adds both to the four dates that XSD names, which between
// them show months at their shortest and longest. The answers must agree.
func compareDurations(v, w *Value) Order {
	if v.negative != w.negative {
		if v.negative {
			return Less
		}
		return Greater
	}
	var agreed Order
	for i, start := range [...]int64{1696*12 + 8, 1697*12 + 1, 1903*12 + 2, 1903*12 + 6} {
		order := compareSeconds(v.secondsFrom(start), w.secondsFrom(start), v, w)
		if i > 0 && order != agreed || order == Equal && v.months != w.months {
			return Incomparable
		}
		agreed = order
	}
	if v.negative {
		return -agreed
	}
	return agreed
}

// secondsFrom is the size of the duration when it starts on the first day of a
// month, which is counted from January of the year 0.
func (v *Value) secondsFrom(month int64) int64 {
	from, to := month, month+v.months
	if v.negative {
		from, to = month-v.months, month
	}
	days := daysSince1970(to/12, int(to%12)+1, 1) - daysSince1970(from/12, int(from%12)+1, 1)
	return days*day + v.number
}
