package quantity

import "testing"

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"500ms": "500ms", "30 s": "30s", "1h30m": "1h30m", "1h 30 min": "1h30m", " 5 Minutes ": "5m", "1.5h": "1h30m", "7d": "168h", "0": "0s",
		"30": "", "": "", "-1s": "", "1,5h": "", "5 fortnights": "", "99999999d": "",
	} {
		var d Duration
		if err := d.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && d.String() != want {
			t.Errorf("%q gives %v, %v; want %q", text, d, err, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{
		"4096": "4 KiB", "10 MB": "10 MB", "1gib": "1 GiB", "1.5MB": "1500 KB", "7": "7 B",
		"1,5 GB": "", "-1": "", "big": "", "": "", "10EiB": "",
	} {
		var s Size
		if err := s.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && s.String() != want {
			t.Errorf("%q gives %v, %v; want %q", text, s, err, want)
		}
	}
}
