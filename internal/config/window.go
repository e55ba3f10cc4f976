package config

import (
	"fmt"
	"strings"
	"time"
)

// Window is the part of each day in which a port or location works. It may cross midnight.
type Window struct {
	From Clock `yaml:"from" doc:"The time of day at which work starts, such as \"08:00\"."`
	To   Clock `yaml:"to" doc:"The time of day at which work stops. It may be earlier than from."`
}

// Open reports whether now, read in its own zone, is in the window. No window is always open.
func (w *Window) Open(now time.Time) bool {
	if w == nil {
		return true
	}
	clock := clockOf(now)
	if w.From < w.To {
		return w.From <= clock && clock < w.To
	}
	return w.From <= clock || clock < w.To
}

func (w *Window) String() string { return fmt.Sprintf("%s to %s", w.From, w.To) }

// Clock is a time of day, in seconds after midnight on the wall clock.
type Clock int

func clockOf(t time.Time) Clock { return Clock(t.Hour()*3600 + t.Minute()*60 + t.Second()) }

// UnmarshalText reads 8:00, 08:00:30, 24:00 or 8:00 PM.
func (c *Clock) UnmarshalText(text []byte) error {
	compact := strings.ToUpper(strings.ReplaceAll(string(text), " ", ""))
	if compact == "24:00" || compact == "24:00:00" {
		*c = 24 * 3600
		return nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM"} {
		if t, err := time.Parse(layout, compact); err == nil {
			*c = clockOf(t)
			return nil
		}
	}
	return fmt.Errorf(`expected a time of day such as "08:00" or "17:30", found %q`, text)
}

// MarshalText implements encoding.TextMarshaler.
func (c Clock) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (c Clock) String() string {
	text := fmt.Sprintf("%02d:%02d:%02d", c/3600, c/60%60, c%60)
	return strings.TrimSuffix(text, ":00")
}
