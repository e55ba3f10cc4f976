// Package quantity reads sizes and lengths of time as people type them.
package quantity

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Duration is a length of time as people type it: 500ms, 1h30m, 5 minutes, 7d.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler. A bare number is refused,
// because BizTalk's settings count variously in milliseconds, seconds and minutes.
func (d *Duration) UnmarshalText(text []byte) error {
	fault := fmt.Errorf("%q is not a length of time; give a number and a unit, such as 500ms, 30s, 5m, 2h or 7d", text)
	rest := strings.ToLower(strings.TrimSpace(string(text)))
	if rest == "0" {
		*d = 0
		return nil
	}
	term := regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)
	total := 0.0
	for more := true; more; more = rest != "" {
		match := term.FindStringSubmatch(rest)
		if match == nil || timeUnit(match[2]) == 0 {
			return fault
		}
		count, _ := strconv.ParseFloat(match[1], 64) // too large gives +Inf, refused below
		total += count * float64(timeUnit(match[2]))
		rest = rest[len(match[0]):]
	}
	if total >= math.MaxInt64 {
		return fmt.Errorf("%q is too long a time", text)
	}
	*d = Duration(math.Round(total))
	return nil
}

func timeUnit(name string) time.Duration {
	switch name {
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

// String leaves out units that are zero at the end: 5m, not 5m0s.
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Size is a number of bytes as people type it: 4096, 10 MB, 1GiB.
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	// The library drops commas, and would read the decimal comma of 1,5 GB as 15 GB.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is not a size; give one such as 500KB, 1.5MB or 2GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// String is exact, in the largest unit that divides the size.
func (s Size) String() string {
	units := []struct {
		name string
		size Size
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}}
	for _, unit := range units {
		if s > 0 && s%unit.size == 0 {
			return fmt.Sprintf("%d %s", s/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%d B", int64(s))
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
