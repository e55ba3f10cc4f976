package dotnet

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func nowInBerlin(t testing.TB) time.Time {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2024, 7, 4, 12, 0, 0, 0, zone)
}

func TestParseDates(t *testing.T) {
	const bad = "FormatException"
	now := nowInBerlin(t)
	for _, c := range []struct {
		text, format, culture string // no format means DateTime.Parse
		styles                DateStyles
		want                  string
	}{
		{" 2024-03-05\n", "", "en-US", 0, "2024-03-05T00:00:00"},
		{"2024-03-05-05:00", "", "en-US", 0, "2024-03-05T06:00:00+01:00"},
		{"2024-03-05T10:11:12.99999999", "", "en-US", 0, "2024-03-05T10:11:13"},
		{"2024-03-05T10:11Z", "", "en-US", RoundtripKind, "2024-03-05T10:11:00Z"},
		{"2024-03-05 10:11", "", "en-US", AssumeLocal | AdjustToUniversal, "2024-03-05T09:11:00Z"},
		{"1975-07-01T00:00:00Z", "", "en-US", 0, "1975-07-01T02:00:00+02:00"},
		{"0001-01-01T00:00:00", "", "en-US", 0, "0001-01-01T00:00:00"},
		{"Tue, 05 Mar 2024 10:11:12 GMT", "", "en-US", 0, "2024-03-05T11:11:12+01:00"},
		{"Mon, 05 Mar 2024", "", "en-US", 0, bad},
		{"march 5, 2024 12:30 am", "", "en-US", 0, "2024-03-05T00:30:00"},
		{"3/5/30", "", "en-US", 0, "1930-03-05T00:00:00"},
		{"3.5.29", "", "de-DE", 0, "2029-05-03T00:00:00"},
		{"2024-03", "", "en-US", 0, "2024-03-01T00:00:00"},
		{"9:30 PM", "", "en-US", 0, "2024-07-04T21:30:00"},
		{"2023-02-29", "", "en-US", 0, bad},
		{"2024-03-05T24:00:00", "", "en-US", 0, bad},
		{"", "", "en-US", 0, bad},
		{"N/A", "", "en-US", 0, bad},
		{"20240305T101112", "", "en-US", 0, bad},
		{"03/2024", "", "de-DE", 0, "2024-03-01T00:00:00"},
		{"12.345", "", "en-US", 0, "0345-12-01T00:00:00"},
		{"1.2.300", "", "en-US", 0, "0300-01-02T00:00:00"},
		{"3.5", "", "en-US", 0, "2024-03-05T00:00:00"},
		{"19.99", "", "en-US", 0, bad},
		{"1,234.5", "", "en-US", 0, "unsupported"},
		{"2024-03-05T1:02", "", "en-US", 0, "unsupported"},

		{"20240305", "yyyyMMdd", "", 0, "2024-03-05T00:00:00"},
		{"20240305 ", "yyyyMMdd", "", 0, bad},
		{" 20240305 ", "yyyyMMdd", "", LeadingWhite | TrailingWhite, "2024-03-05T00:00:00"},
		{"5-MAR-24 1:02 pm", "d-MMM-yy h:mm tt", "", 0, "2024-03-05T13:02:00"},
		{"2024 12:00", "yyyy hh:mm", "", 0, "2024-01-01T00:00:00"},
		{"2024 13:00", "yyyy hh:mm", "", 0, bad},
		{"1011", "HHmm", "", 0, "2024-07-04T10:11:00"},
		{"2024-03-05T10:11:12Z", "yyyy-MM-ddTHH:mm:ssZ", "", 0, "2024-03-05T11:11:12+01:00"},
		{"2024-03-05T10:11:12Z", "yyyy-MM-ddTHH:mm:ss'Z'", "", 0, "2024-03-05T10:11:12"},
		{"05.03.2024", "dd/MM/yyyy", "de-DE", 0, "2024-03-05T00:00:00"},
		{"5 Mrz 2024", "d MMM yyyy", "de-DE", 0, "unsupported"},
		{"2024", "yyyy'", "", 0, "unsupported"},
	} {
		d, err := ParseDateTime(c.text, culture(t, c.culture), c.styles, now)
		if c.format != "" {
			d, err = ParseExact(c.text, c.format, culture(t, c.culture), c.styles, now)
		}
		text, _ := FormatDateTime(d, "yyyy-MM-ddTHH:mm:ss.FFFK", Invariant, now.Location())
		if got := outcome(text, err); got != c.want {
			t.Errorf("%q as %q in %q: got %s, want %s", c.text, c.format, c.culture, got, c.want)
		}
	}
}

func TestFormatDateTime(t *testing.T) {
	zone := nowInBerlin(t).Location()
	d := Local(time.Date(2024, 3, 5, 0, 7, 9, 120_000_000, zone))
	for _, c := range [][3]string{
		{"", "en-US", "3/5/2024 12:07:09 AM"},
		{"T", "", "00:07:09"},
		{"D", "de-DE", "Dienstag, 5. März 2024"},
		{"U", "", "Monday, 04 March 2024 23:07:09"},
		{"r", "sv-SE", "Tue, 05 Mar 2024 00:07:09 GMT"},
		{"%d", "", "5"},
		{`YYYY-mm-DD \h 'd''\'' yyyyy/z`, "sv-SE", "YYYY-07-DD h d' 02024-+1"},
		{"s.fffff s.FFFFF", "", "9.12000 9.12"},
		{"H", "", "FormatException"},
		{"ffffffff", "", "FormatException"},
		{"yyyy g", "", "unsupported"},
		{"h tt", "de-DE", "unsupported"},
	} {
		if got := outcome(FormatDateTime(d, c[0], culture(t, c[1]), zone)); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func FuzzDates(f *testing.F) {
	f.Add("2024-03-05T10:11:12.5+01:00", "yyyy-MM-ddTHH:mm:ss.FFFK", 0)
	f.Add("Tue, 5 Mar 24 1:02 PM", `ddd, d MMM yy h:mm tt'\''%z`, 7)
	now := nowInBerlin(f)
	f.Fuzz(func(_ *testing.T, text, format string, styles int) {
		d, _ := ParseDateTime(text, EnUS, DateStyles(styles), now)
		_, _ = FormatDateTime(d, format, EnUS, now.Location())
		_, _ = ParseExact(text, format, EnUS, DateStyles(styles), now)
	})
}
