package sqldb

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// spell appends a driver's value as WCF-SQL would write it. fits is false if
// the value is text that XML cannot hold, which is then written so that the
// document is malformed and shows what the text was.
func (k kind) spell(out []byte, value any) (_ []byte, fits bool, err error) {
	switch v := value.(type) {
	case string:
		out, fits = k.spellText(out, v)
		return out, fits, nil
	case []byte:
		return k.spellBytes(out, v)
	case int64:
		out = strconv.AppendInt(out, v, 10)
	case bool:
		out = strconv.AppendBool(out, v)
	case float32:
		out = appendFloat(out, float64(v), kindFloat)
	case float64:
		out = appendFloat(out, v, k)
	case time.Time:
		out = k.spellTime(out, v)
	default:
		err = fmt.Errorf("its type, %T, has no spelling in XML; cast it to text", value)
	}
	return out, true, err
}

func (k kind) spellBytes(out, value []byte) (_ []byte, fits bool, err error) {
	switch k {
	case kindBinary, kindCLR:
		return base64.StdEncoding.AppendEncode(out, value), true, nil
	case kindBits:
		var n uint64
		for _, b := range value {
			n = n<<8 | uint64(b)
		}
		return strconv.AppendUint(out, n, 10), true, nil
	case kindGUID:
		text, err := guidText(value)
		return append(out, text...), true, err
	}
	out, fits = k.spellText(out, string(value))
	return out, fits, nil
}

func (k kind) spellText(out []byte, text string) (_ []byte, fits bool) {
	switch k {
	case kindDuration:
		negative := strings.HasPrefix(text, "-")
		units := strings.Replace(strings.Replace(strings.TrimPrefix(text, "-"), ":", "h", 1), ":", "m", 1) + "s"
		if d, err := time.ParseDuration(units); err == nil {
			return appendDuration(out, d, negative), true
		}
	case kindDate, kindDateTime:
		// MySQL's are read as text, since no time.Time stands for its 0000-00-00.
		if date, clock, hasClock := strings.Cut(text, " "); len(date) == len(time.DateOnly) {
			if !hasClock {
				clock = "00:00:00"
			} else if strings.Contains(clock, ".") {
				clock = strings.TrimSuffix(strings.TrimRight(clock, "0"), ".")
			}
			return append(append(append(append(out, date...), 'T'), clock...), 'Z'), true
		}
	}
	return appendEscaped(out, text)
}

func (k kind) spellTime(out []byte, t time.Time) []byte {
	switch k {
	case kindDuration:
		return appendDuration(out, t.Sub(midnight(t)), false)
	case kindZonedTime:
		return t.AppendFormat(out, time.RFC3339Nano)
	}
	return t.UTC().AppendFormat(out, time.RFC3339Nano)
}

// midnight is the start of t's day, as if that were in UTC.
func midnight(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// appendFloat has .NET's names for the infinities, and its choice of when to write an exponent.
func appendFloat(out []byte, f float64, k kind) []byte {
	bits, large := 64, 1e15
	if k == kindFloat {
		bits, large = 32, 1e7
	}
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(out, "INF"...)
	case math.IsInf(f, -1):
		return append(out, "-INF"...)
	case size >= large || size != 0 && float32(size) < 1e-4:
		return strconv.AppendFloat(out, f, 'E', -1, bits)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
}

func appendDuration(out []byte, d time.Duration, negative bool) []byte {
	const day = 24 * time.Hour
	if negative {
		out = append(out, '-')
	}
	if out = append(out, 'P'); d >= day {
		if out, d = fmt.Appendf(out, "%dD", d/day), d%day; d == 0 {
			return out
		}
	}
	if out = append(out, 'T'); d >= time.Hour {
		out = fmt.Appendf(out, "%dH", d/time.Hour)
	}
	if minutes := d % time.Hour / time.Minute; minutes > 0 {
		out = fmt.Appendf(out, "%dM", minutes)
	}
	if seconds := d % time.Minute; seconds > 0 || d == 0 {
		out = fmt.Appendf(out, "%d.%09d", seconds/time.Second, seconds%time.Second)
		out = append(bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte(".")), 'S')
	}
	return out
}

// appendEscaped writes a character that XML forbids as a reference, as .NET does, and a byte that is not UTF-8 as it is.
func appendEscaped(out []byte, text string) (_ []byte, fits bool) {
	fits = true
	start := 0
	for at, r := range text {
		if r >= ' ' && r < 0xD800 {
			continue
		}
		if _, size := utf8.DecodeRuneInString(text[at:]); r == utf8.RuneError && size == 1 {
			out, start, fits = append(xmlscan.AppendText(out, text[start:at]), text[at]), at+size, false
		} else if !xmlscan.IsChar(r) {
			out, start, fits = fmt.Appendf(xmlscan.AppendText(out, text[start:at]), "&#x%X;", r), at+size, false
		}
	}
	return xmlscan.AppendText(out, text[start:]), fits
}
