package ops

import (
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/quantity"
)

// period is the stretch of time that a typed time stands for: a date is the
// whole of that day, and 14:30 the whole of that minute. So a search from a
// time until the same time finds what a listing shows with that time.
type period struct{ start, end time.Time }

// last is the final instant, which for a period of no length is its only one.
func (p period) last() time.Time {
	if p.end.After(p.start) {
		return p.end.Add(-time.Nanosecond)
	}
	return p.end
}

// parsePeriod reads a time as people type it. One with no zone is in now's.
func parsePeriod(text string, now time.Time) (period, error) {
	text = strings.TrimSpace(text)
	words := strings.ToLower(text)
	var ago quantity.Duration
	if words == "now" || ago.UnmarshalText([]byte(strings.TrimPrefix(strings.TrimSuffix(words, " ago"), "-"))) == nil {
		then := now.Add(-time.Duration(ago))
		return period{then, then}, nil
	}

	today, yesterday := now.Format(time.DateOnly), now.AddDate(0, 0, -1).Format(time.DateOnly)
	words = strings.NewReplacer("today", today, "yesterday", yesterday).Replace(words)
	if p, ok := parseDated(words, now.Location()); ok {
		return p, nil
	}
	// At three in the morning, 23:00 means last night.
	for _, day := range []string{today, yesterday} {
		if p, ok := parseDated(day+" "+words, now.Location()); ok && !p.start.After(now) {
			return p, nil
		}
	}
	return period{}, refuse(ErrInvalid, "%q is not a time; give one such as 2h, 7d, 14:30, yesterday, 2026-03-01 or \"2026-03-01 14:30\"", text)
}

func parseDated(text string, zone *time.Location) (period, bool) {
	text = strings.ToUpper(text)
	if day, err := time.ParseInLocation("2006-1-2", text, zone); err == nil {
		return period{day, day.AddDate(0, 0, 1)}, true
	}
	if before, found := strings.CutSuffix(text, " UTC"); found {
		text = before + "Z"
	}
	// Parse does not apply the offset of a zone's abbreviation that is not the given zone's.
	for _, suffix := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", " MST"} {
		for _, separator := range []string{" ", "T"} {
			for clock, length := range map[string]time.Duration{"15:04": time.Minute, "15:04:05": time.Second} {
				t, err := time.ParseInLocation("2006-1-2"+separator+clock+suffix, text, zone)
				if err != nil || suffix == " MST" && t.Location() != zone {
					continue
				}
				if strings.ContainsAny(text, ".,") {
					length = 0
				}
				return period{t, t.Add(length)}, true
			}
		}
	}
	return period{}, false
}
