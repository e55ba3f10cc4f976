package dotnet

import "strings"

// Culture holds what a CultureInfo knows. An empty field is one that differs between versions of Windows, and whatever
// needs it is Unsupported.
type Culture struct {
	Name string

	decimalPoint, groupSeparator string
	nan, infinity                string
	currencySymbol               string
	currency, negativeCurrency   string // patterns, in which n is the number
	percent                      string

	dateSeparator                  string
	shortDate, longDate            string
	shortTime, longTime            string
	monthDay, yearMonth            string
	am, pm                         string
	months, shortMonths            []string
	days, shortDays                []string // from Sunday
	sortsByItsOwnRules, nonEnglish bool
}

var (
	englishMonths      = strings.Fields("January February March April May June July August September October November December")
	englishShortMonths = strings.Fields("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
	englishDays        = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	englishShortDays   = strings.Fields("Sun Mon Tue Wed Thu Fri Sat")
)

// Invariant is CultureInfo.InvariantCulture.
var Invariant = &Culture{
	decimalPoint: ".", groupSeparator: ",", nan: "NaN", infinity: "Infinity",
	currencySymbol: "¤", currency: "¤n", negativeCurrency: "(¤n)", percent: "n %",
	dateSeparator: "/", shortDate: "MM/dd/yyyy", longDate: "dddd, dd MMMM yyyy", shortTime: "HH:mm", longTime: "HH:mm:ss",
	monthDay: "MMMM dd", yearMonth: "yyyy MMMM", am: "AM", pm: "PM",
	months: englishMonths, shortMonths: englishShortMonths, days: englishDays, shortDays: englishShortDays,
}

// EnUS is the default culture.
var EnUS = &Culture{
	Name: "en-US", decimalPoint: ".", groupSeparator: ",", nan: "NaN", infinity: "∞",
	currencySymbol: "$", currency: "$n", negativeCurrency: "($n)", percent: "n%",
	dateSeparator: "/", shortDate: "M/d/yyyy", longDate: "dddd, MMMM d, yyyy", shortTime: "h:mm tt", longTime: "h:mm:ss tt",
	monthDay: "MMMM d", yearMonth: "MMMM yyyy", am: "AM", pm: "PM",
	months: englishMonths, shortMonths: englishShortMonths, days: englishDays, shortDays: englishShortDays,
}

var cultures = []*Culture{Invariant, EnUS, {
	Name: "en-GB", decimalPoint: ".", groupSeparator: ",", nan: "NaN", infinity: "∞",
	currencySymbol: "£", currency: "£n", negativeCurrency: "-£n", percent: "n%",
	dateSeparator: "/", shortDate: "dd/MM/yyyy", longDate: "dd MMMM yyyy", shortTime: "HH:mm", longTime: "HH:mm:ss",
	yearMonth: "MMMM yyyy", am: "AM", pm: "PM",
	months: englishMonths, shortMonths: englishShortMonths, days: englishDays, shortDays: englishShortDays,
}, {
	Name: "de-DE", nonEnglish: true, decimalPoint: ",", groupSeparator: ".",
	currencySymbol: "€", currency: "n €", negativeCurrency: "-n €",
	dateSeparator: ".", shortDate: "dd.MM.yyyy", longDate: "dddd, d. MMMM yyyy", shortTime: "HH:mm", longTime: "HH:mm:ss",
	yearMonth: "MMMM yyyy",
	months:    strings.Fields("Januar Februar März April Mai Juni Juli August September Oktober November Dezember"),
	days:      strings.Fields("Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag"),
}, {
	Name: "sv-SE", nonEnglish: true, sortsByItsOwnRules: true, decimalPoint: ",",
	dateSeparator: "-", shortDate: "yyyy-MM-dd", shortTime: "HH:mm", longTime: "HH:mm:ss",
	months: strings.Fields("januari februari mars april maj juni juli augusti september oktober november december"),
	days:   strings.Fields("söndag måndag tisdag onsdag torsdag fredag lördag"),
}}

// CultureNames lists the cultures for a message.
const CultureNames = "en-US, en-GB, de-DE, sv-SE and the invariant culture"

// FindCulture looks a culture up by name, in any case. The invariant culture's name is "".
func FindCulture(name string) (*Culture, bool) {
	for _, c := range cultures {
		if strings.EqualFold(c.Name, name) {
			return c, true
		}
	}
	return nil, false
}

func (c *Culture) lacks(what string) error { return Refuse("%s in the culture %s", what, c.Name) }
