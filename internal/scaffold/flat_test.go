package scaffold

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSurveyTable(t *testing.T) {
	for sample, want := range map[string]string{
		"a,b\r\n1,2\r\n":                          `65001 ',' 0x0D 0x0A [a b]`,
		"\uFEFFUnit price (%);x,y\n1;2\n":         `65001 ';' 0x0A [UnitPrice xY]`,
		"Stra\xDFe\t2nd\t\tStra\xDFe\n1\t2\t3\t4": `1252 '\t' 0x0A [Straße _2nd Column3 Straße_2]`,
		"\xFF\xFEa\x00|\x00b\x00":                 `1200 '|' 0x0D 0x0A [a b]`,
		"\"a;b\",c\r1,2\r":                        `65001 ',' 0x0D 0x0A [aB c]`,
		"a,b\n1,\xE5":                             `1252 ',' 0x0A [a b]`,
		"a,b\r1,\xE5\r":                           `1252 ',' 0x0D 0x0A [a b]`,
		"Net (€),b\r1,\"x\ny\"\r":                 `65001 ',' 0x0D 0x0A [Net b]`,
		"\xC8\xEC\xFF;b\n1;2\n":                   "neither UTF-8 nor Western",
		"Name\nAda\n":                             `65001 ',' 0x0A [Name]`,
		"a~b\n1~2\n":                              `65001 '~' 0x0A [a b]`,
		"m^2,b\n1,2\n":                            `65001 ',' 0x0A [m2 b]`,
		"Full name  \nAda\n":                      `[FullName]`,
		"Id   Name\n1    Ada\n":                   "fixed widths",
		"Acme,12\nZenith,3\n":                     "seems to be data",
		"Orders\na,b\n1,2\n":                      "with no title above it",
		"Orders,,\na,b,c\n":                       "or is a title",
		"PK\x03\x04\x00\x00":                      "neither XML nor text",
	} {
		found, err := surveyTable(strings.NewReader(sample))
		got := fmt.Sprint(err)
		if err == nil {
			var names []string
			for _, c := range found.columns {
				names = append(names, c.name)
			}
			got = fmt.Sprintf("%d %q %s %v", found.codePage, found.separator, found.lineBreak, names)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", sample, got, want)
		}
	}
}

func TestAHeadingKeepsItsLineBreak(t *testing.T) {
	for _, heading := range []string{"Order\nNo", "Order\r\nNo"} {
		found, err := surveyTable(strings.NewReader(`"` + heading + "\",b\r\n1,2\r\n"))
		if err != nil || found.columns[0].heading != heading {
			t.Errorf("%q gives %v, %v", heading, found, err)
		}
	}
}

func TestAMemberIsPromotedUnderAnotherName(t *testing.T) {
	app, err := InferJSON(strings.NewReader(`[{"unit price":1}]`), ".json", "", []string{"Price=unit price"})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(app, func(f File) bool {
		return strings.Contains(string(f.Content), `:Price" xpath=`) && strings.Contains(string(f.Content), "'unit_x0020_price'")
	}) {
		t.Errorf("got %s", app)
	}
}

func TestFormatOf(t *testing.T) {
	for _, c := range []struct {
		head, extension string
		want            Format
	}{
		{"\uFEFF<a/>", ".json", XML},
		{"[Order Id],[Total]", ".csv", Flat},
		{`[{"a":1}]`, ".txt", JSON},
		{"[true]", ".JSON", JSON},
		{"// orders\n{}", ".json", JSON},
	} {
		if got := FormatOf([]byte(c.head), c.extension); got != c.want {
			t.Errorf("%q in a %s file gives %v, want %v", c.head, c.extension, got, c.want)
		}
	}
}
