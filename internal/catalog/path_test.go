package catalog

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParsePath(t *testing.T) {
	anywhere := func(local string) Step { return Step{Local: local, AnySpace: true} }
	for text, want := range map[string]Path{
		"Envelope/Body":      {anywhere("Envelope"), anywhere("Body")},
		" /Envelope / Body ": {anywhere("Envelope"), anywhere("Body")},
		"/订单/编号":             {anywhere("订单"), anywhere("编号")},
		"/a.b/c-d_1":         {anywhere("a.b"), anywhere("c-d_1")},
		"/A/B[2]/@id":        {anywhere("A"), {Local: "B", AnySpace: true, Position: 2}, {Local: "id", AnySpace: true, Attribute: true}},

		"/*/*[local-name()='B']": {anywhere(""), anywhere("B")},
		"/*[local-name()='A' and namespace-uri()='http://x/a]']/@*[local-name()='id' and namespace-uri()='']": {
			{Local: "A", Space: "http://x/a]"}, {Local: "id", Attribute: true},
		},
		`/*[ namespace-uri(.) = "it's" and local-name(.) = "A" ]`:      {{Local: "A", Space: "it's"}},
		"/*[local-name()='A' and namespace-uri()='u'][position()='2']": {{Local: "A", Space: "u", Position: 2}},
		"/*[local-name()='A' and position()=1 and namespace-uri()='']": {{Local: "A", Position: 1}},
	} {
		got, err := ParsePath(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("ParsePath(%q): %v (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestParsePathRefusesByName(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "a step is missing",
		"/A/":                    "a step is missing",
		"//A":                    "(//)",
		"/A//B":                  "(//)",
		"/A/../B":                ". and ..",
		"/A/parent::B":           "axis parent::",
		"/A/text()":              "function text()",
		"/A | /B":                "union",
		"/A/B[@kind='x']":        "predicate [@kind='x']",
		"/A/B[C='x']":            "predicate [C='x']",
		"/A/B[last()]":           "predicate [last()]",
		"/A/B[0]":                "predicate [0]",
		"/A/B[1][2]":             "predicate [2]",
		"/A/B[position()>1]":     "predicate [position()>1]",
		"/A/B[local-name()='C']": "predicate [local-name()='C']",
		"/*[local-name()='A":     "predicate",
		"/A/@b/C":                "only the last step",
		"@id":                    "root element",
		"/ns0:A":                 "prefix ns0 is not declared",
		`\A\B`:                   "is not expected",

		"/*[local-name()='A' or local-name()='B']": "predicate",
	} {
		if _, err := ParsePath(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParsePath(%q) = %v, want an error with %q", text, err, want)
		}
	}
	if _, err := ParseBodyPath("/A/@b"); err == nil {
		t.Error("an attribute was accepted as a body")
	}
}

func FuzzPathSurvivesItsXPathForm(f *testing.F) {
	f.Add("/A/B[2]/@id")
	f.Add(`/*[local-name()='A' and namespace-uri()="it's"]/*`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if err != nil {
			return
		}
		again, err := ParsePath(path.XPath())
		if diff := cmp.Diff(path, again); err != nil || diff != "" {
			t.Errorf("%q became %q: %v\n%s", text, path.XPath(), err, diff)
		}
	})
}
