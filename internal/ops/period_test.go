package ops

import (
	"testing"
	"time"
)

func TestParsePeriod(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 3, 30, 3, 10, 0, 0, berlin) // the day after one of 23 hours
	for text, want := range map[string]string{
		"2h":                        "03-30 01:10:00 for 0s",
		"90 minutes ago":            "03-30 01:40:00 for 0s",
		"-15m":                      "03-30 02:55:00 for 0s",
		"now":                       "03-30 03:10:00 for 0s",
		"Today":                     "03-30 00:00:00 for 24h0m0s",
		"yesterday":                 "03-29 00:00:00 for 23h0m0s",
		"yesterday 17:00":           "03-29 17:00:00 for 1m0s",
		"2:30":                      "03-30 02:30:00 for 1m0s",
		"23:00":                     "03-29 23:00:00 for 1m0s",
		" 2026-3-1 ":                "03-01 00:00:00 for 24h0m0s",
		"2026-03-01T14:30":          "03-01 14:30:00 for 1m0s",
		"2026-03-01 14:30:05 CET":   "03-01 14:30:05 for 1s",
		"2026-03-01 14:30:05 UTC":   "03-01 15:30:05 for 1s",
		"2026-03-01T14:30:05-05:00": "03-01 20:30:05 for 1s",
		"2026-03-01T14:30:05.25Z":   "03-01 15:30:05 for 0s",
		"2026-03-01 14:30 EST":      "", // its offset cannot be known
		"01/02/2026":                "",
		"2026-02-30":                "",
		"2":                         "",
	} {
		got := ""
		if p, err := parsePeriod(text, now); err == nil {
			got = p.start.In(berlin).Format("01-02 15:04:05") + " for " + p.end.Sub(p.start).String()
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
