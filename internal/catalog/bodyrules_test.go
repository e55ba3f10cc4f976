package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
)

func TestBodyRules(t *testing.T) {
	const skip = ` processContents="skip"`
	for content, want := range map[string][]string{
		`<xs:sequence><xs:any minOccurs="0" maxOccurs="unbounded"` + skip + `/></xs:sequence>`: nil,
		`<xs:sequence minOccurs="2" maxOccurs="3"><xs:any namespace="urn:a" maxOccurs="5"/></xs:sequence>`: {
			`always namespace="urn:a": documents must be in namespace "urn:a"`,
			`processContents="strict": documents must be imported by this schema, and valid`,
			`minOccurs="2": the body holds at least 2`,
			`maxOccurs="15": the body holds at most 15`,
		},
		`<xs:sequence><xs:element name="Order" maxOccurs="2"/></xs:sequence>`: {`Order maxOccurs="2": the body holds 1 to 2 Order`},
		`<xs:sequence/>`: {`no content: the body holds no documents`},
		`<xs:choice><xs:any namespace="urn:a" maxOccurs="2"` + skip + `/><xs:any namespace="urn:b" processContents="lax"/></xs:choice>`: {
			`always namespace="urn:a" or namespace="urn:b": documents must be in namespace "urn:a" or namespace "urn:b"`,
			`processContents="lax": documents that the xs:any for namespace "urn:b" takes must be valid if this schema imports them`,
			`xs:choice (xs:any maxOccurs="2", xs:any): the body holds either 1 to 2 in namespace "urn:a", or 1 in namespace "urn:b"`,
		},
		`<xs:sequence><xs:any namespace="urn:a"` + skip + `/><xs:any minOccurs="0"` + skip + `/></xs:sequence>`: {
			`xs:sequence (xs:any, xs:any minOccurs="0"): the body holds 1 in namespace "urn:a", then 0 to 1 in any namespace`,
		},
		`<xs:sequence maxOccurs="unbounded"><xs:element name="Note"/><xs:any namespace="urn:a"` + skip + `/></xs:sequence>`: {
			`always namespace="urn:a": documents must be in namespace "urn:a", or be Note`,
			`xs:sequence maxOccurs="unbounded" (Note, xs:any): the body holds 1 or more times (1 Note, then 1 in namespace "urn:a")`,
		},
	} {
		cat := load(t, files{"a.xsd": schema("urn:e", isEnvelope, root("A", body("/A"), content))})
		var got []string
		for _, rule := range cat.Describe(false)[0].Rules {
			got = append(got, map[bool]string{true: "always "}[rule.InForce]+rule.Rule+": "+rule.Meaning)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives\n%s\nwant\n%s", content, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		if slices.ContainsFunc(cat.Describe(true)[0].Rules, func(r catalog.BodyRule) bool { return !r.InForce }) {
			t.Errorf("%s has a rule that validating the envelope does not put in force", content)
		}
	}
}

func TestBodyRulesOfAHugeModelAreShort(t *testing.T) {
	groups := `<xs:group name="g0"><xs:sequence><xs:element name="Order"/></xs:sequence></xs:group>`
	for i := range 12 {
		groups += fmt.Sprintf(`<xs:group name="g%d" xmlns:e="urn:e"><xs:sequence><xs:group ref="e:g%d"/><xs:group ref="e:g%[2]d"/></xs:sequence></xs:group>`, i+1, i)
	}
	cat := load(t, files{"a.xsd": schema("urn:e", isEnvelope, groups+root("A", body("/A"), `<xs:group xmlns:e="urn:e" ref="e:g12"/>`))})
	if rules := cat.Describe(false)[0].Rules; len(rules) != 1 || len(rules[0].Meaning) > 1000 || !strings.Contains(rules[0].Meaning, "…") {
		t.Errorf("got %v", rules)
	}
}
