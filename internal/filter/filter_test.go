package filter

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
)

func define(namespace, local string, t datatype.Type) message.Definition {
	return message.Definition{Name: message.NewName(namespace, local), Type: t, Promoted: true}
}

var (
	region = define("urn:p", "Region", datatype.String)
	total  = define("urn:p", "Total", datatype.Decimal)
	count  = define("urn:p", "Count", datatype.PositiveInteger)
	weight = define("urn:p", "Weight", datatype.Double)
	rush   = define("urn:p", "Rush", datatype.Boolean)
	placed = define("urn:p", "Placed", datatype.DateTime)
	urlID  = define("http://example.org/a/b", "Id", datatype.Long)
	oddID  = define("http://example.org/?v=1 (old)", "Id", datatype.String)

	definitions = []message.Definition{
		region, total, count, weight, rush, placed, urlID, oddID,
		define("urn:p", "Priority", datatype.Int), define("", "Not", datatype.String), define("urn:p", "FILE.Name", datatype.String),
	}
	scope = NewScope(definitions, time.FixedZone("", 2*3600))

	order = message.Context{
		region.With(`EU`), total.With("1000.50"), count.With("007"), weight.With("NaN"), rush.With("1"),
		placed.With("2024-06-01T12:00:00"), urlID.With("9007199254740993"), oddID.With(`C:\in\"x"`),
		message.MessageType.With("urn:o#Order"), message.FileReceivedFileName.With("a.xml"),
		{Name: message.ReceivePortName.Name, Value: "demoted"},
	}
)

func mustParse(t interface{ Fatalf(string, ...any) }, text string, ignoreCase bool) *Filter {
	f, _, err := Parse(text, scope, TextRules{IgnoreCase: ignoreCase})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

func TestMatch(t *testing.T) {
	for text, want := range map[string]bool{
		`Region == "EU" and (Total > 1000 or exists Priority)`:      true,
		`Region=='EU'AND NOT exists(Priority)`:                      true,
		`Region == "eu"`:                                            false,
		`Region < "F"`:                                              true,
		`Region == "EU" or Region == "US" and Total < 0`:            true,
		`(Region == "EU" or Region == "US") and Total < 0`:          false,
		`not Region == "US" and Total < 0`:                          false,
		`Total == 1000.5 and Total > 999 and Total <= "1000.5"`:     true,
		`Count == 7 and Count > 0 and Count > -1`:                   true,
		`Priority != 1 or Priority < 1 or Priority >= 1`:            false,
		`not Priority == 1`:                                         true,
		`Weight != 1 and not Weight < 1 and not Weight >= 1`:        true,
		`Rush == True and Rush != false`:                            true,
		`Placed == 2024-06-01T10:00:00Z`:                            true,
		`Placed >= 2024-06-01 and Placed < 2024-06-02+02:00`:        true,
		`http://example.org/a/b#Id > 9007199254740992`:              true,
		`"http://example.org/?v=1 (old)#Id" == "C:\in\""x"""`:       true,
		"BTS.MessageType\u00a0==\n\t\"urn:o#Order\"":                true,
		`BTS.ReceivePortName == "demoted"`:                          false,
		`exists BTS.ReceivePortName or BTS.ReceivePortName != "in"`: false,
	} {
		f := mustParse(t, text, false)
		var properties message.Properties = order
		if got := f.Match(properties); got != want {
			t.Errorf("%s is %v", text, got)
		}
		if n := testing.AllocsPerRun(5, func() { f.Match(properties) }); n != 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func TestIgnoreCase(t *testing.T) {
	f := mustParse(t, `Region == "ΟΔΌΣ é" and Region > "a"`, true)
	if !f.Match(message.Context{region.With("οδός É")}) || f.Match(message.Context{region.With("οδός Éx")}) {
		t.Error("letter case, and nothing else, must be ignored")
	}
}

func TestIgnoreTrailingSpaces(t *testing.T) {
	for _, c := range []struct {
		filter, value string
		rules         TextRules
		want          bool
	}{
		{`Region == "EU "`, "EU", TextRules{}, false},
		{`Region == "EU "`, "EU", TextRules{IgnoreCase: true}, false},
		{`Region == "EU "`, "EU", TextRules{IgnoreTrailingSpaces: true}, true},
		{`Region == "EU"`, "EU  ", TextRules{IgnoreTrailingSpaces: true}, true},
		{`Region == "EU"`, "eu ", TextRules{IgnoreTrailingSpaces: true}, false},
		{`Region == "EU"`, "eu ", TextRules{true, true}, true},
		{`Region == "EU"`, " EU", TextRules{true, true}, false},
		{`Region == "EU"`, "EU\t", TextRules{true, true}, false},
		{`Region == " "`, "", TextRules{true, true}, true},
		{`Region != " "`, "", TextRules{true, true}, false},
		{`Region > "EU"`, "EU ", TextRules{true, true}, false},
		{`Region < "EU"`, "EU \t", TextRules{true, true}, true},
	} {
		// A router indexes only when it has several filters.
		var filters []*Filter
		for _, text := range []string{c.filter, `Region == "a"`, `Region == "b"`, `Region == "c"`} {
			f, _, err := Parse(text, scope, c.rules)
			if err != nil {
				t.Fatal(err)
			}
			filters = append(filters, f)
		}
		m := message.Context{region.With(c.value)}
		if matched, routed := filters[0].Match(m), NewRouter(filters).Match(nil, m); matched != c.want || (len(routed) == 1) != c.want {
			t.Errorf("%s on %q with %+v: matched %v, routed to %v", c.filter, c.value, c.rules, matched, routed)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		``:                              `column 1: expected a property's name, but the filter ends here`,
		`Region = "EU"`:                 `column 8: write == in place of =`,
		`Region <> "EU"`:                `write != in place of <>`,
		`Region == "é" && Total > 1`:    `column 15: write and in place of &&`,
		`!exists Region`:                `write not in place of !`,
		`Region == “EU”`:                `column 11: “ is a typographic quote`,
		`Region == "EU`:                 `column 11: this text has no closing straight quote`,
		`Region == EU`:                  `Region is text, so its value needs quotes: "EU"`,
		`Region == 12`:                  `needs quotes: "12"`,
		`Region ==`:                     `expected a value`,
		`Region`:                        `expected one of == != < <= > >= after Region`,
		`Region Exists`:                 `exists Region`,
		`"EU" == Region`:                `expected a property's name, found "EU"`,
		`(Total > 1`:                    `expected "and", "or" or ")"`,
		`Total > 1 Count > 1`:           `column 11: expected "and" or "or", found "Count"`,
		`Total > 1,000`:                 `Total is of type decimal: expected a number such as -1234.5, found "1,000"`,
		`Count == 1.5`:                  `expected a whole number`,
		`Rush > true`:                   `has no order`,
		`Placed <= 2024-06-01`:          `Placed has a time of day`,
		`Regoin == "EU"`:                `unknown property "Regoin"; did you mean Region?`,
		`Acme.Schemas.Region == "EU"`:   `did you mean Region?`,
		`urn:q#Region == "EU"`:          `did you mean Region?`,
		`MessageType == "a"`:            `did you mean BTS.MessageType?`,
		`errorreport.messagetype == ""`: `did you mean ErrorReport.MessageType?`,
		`exists Zebra`:                  `declared in a property schema`,
		`exists Id`:                     `write http://example.org/a/b#Id or "http://example.org/?v=1 (old)#Id"`,
		`exists FILE.ReceivedFileName`:  `is written but never promoted`,
		strings.Repeat("(", 1000):       `nested more than 100 deep`,
	} {
		_, _, err := Parse(text, scope, TextRules{})
		if _, typed := errors.AsType[*Error](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestUnlistedSystemPropertyIsTextWithAWarning(t *testing.T) {
	f, warnings, err := Parse(`BTS.AckType == "a" or BTS.AckType == "b" or exists BTS.MesageType`, scope, TextRules{})
	if err != nil || len(warnings) != 2 || !strings.Contains(warnings[1], "did you mean BTS.MessageType?") {
		t.Fatalf("warnings %q, error %v", warnings, err)
	}
	if !f.Match(message.Context{define(message.SystemNamespace, "AckType", datatype.String).With("b")}) {
		t.Error("no match")
	}
}

func TestEverySpellingNamesItsProperty(t *testing.T) {
	for _, d := range append(definitions, message.ErrorMessageType) {
		if text := "exists " + scope.Spell(d.Name); !mustParse(t, text, false).Match(message.Context{d.With("")}) {
			t.Errorf("%s does not name %v", text, d.Name)
		}
	}
}

func TestDecide(t *testing.T) {
	for text, want := range map[string][2]bool{
		`Region == "EU" or Total < 0`:        {true, true},
		`not (Region == "US" and Total > 0)`: {true, true},
		`Region == "EU" and Total > 0`:       {true, false},
		`Region == "US" or Total < 0`:        {false, false},
	} {
		matched, certain := mustParse(t, text, false).Decide(order, func(name message.Name) bool { return name == region.Name })
		if got := [2]bool{matched, certain}; got != want {
			t.Errorf("%s: matched and certain are %v, want %v", text, got, want)
		}
	}
}

func TestQuery(t *testing.T) {
	q, err := ParseQuery(`FILE.ReceivedFileName=a.xml and Total = 1000.5 and (Region=EU or Total=8) and (Count=7 or Count>8) and not Region=US`, scope)
	if err != nil || !q.Match(order) {
		t.Fatalf("no match; error %v", err)
	}
	var got []string
	for _, choices := range q.Required() {
		list := ""
		for _, c := range choices {
			list += c.Name.Local() + "[" + c.Only + "]"
			for _, text := range []string{"EU", "+01000.50", "1000.55", "7", "8.0", "9"} {
				if c.Accepts(text) {
					list += " " + text
				}
			}
			list += ";"
		}
		got = append(got, list)
	}
	want := []string{"ReceivedFileName[a.xml];", "Total[] +01000.50;", "Region[EU] EU;Total[] 8.0;", "Count[] 7;Count[] +01000.50 1000.55 9;"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestExplain(t *testing.T) {
	got := mustParse(t, `Region == "eu" and not (Total > 5 or exists Priority) and exists BTS.ReceivePortName`, false).Explain(order)
	want := []Finding{
		{`Region == "eu"`, "urn:p#Region", new("EU"), false, `Region is "EU", which differs only in letter case`},
		{`not Total > 5`, "urn:p#Total", new("1000.50"), false, `Total is "1000.50"`},
		{`not exists Priority`, "urn:p#Priority", nil, true, `the message has no Priority`},
		{
			`exists BTS.ReceivePortName`, message.ReceivePortName.Name.String(), new("demoted"), false,
			`BTS.ReceivePortName is "demoted", but is written, not promoted`,
		},
	}
	if diff := cmp.Diff(want, got.Clauses); diff != "" || got.Matched {
		t.Errorf("matched %v\n%s", got.Matched, diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`Region == "E""U" and not (Total > 1 or exists(Rush))`)
	f.Add(`Placed >= " -2024-06-01Z"`)
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, _, err := Parse(text, scope, TextRules{}); err == nil && len(parsed.Explain(order).Clauses) == 0 {
			t.Errorf("%q has no clause", text)
		}
		if !mustParse(t, "Region == "+Quote(text), false).Match(message.Context{region.With(text)}) {
			t.Errorf("%q does not survive Quote", text)
		}
	})
}
