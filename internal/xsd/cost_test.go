package xsd

import (
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// At this size, work that follows the square of the particles would never end.
func TestALargeAmbiguousModelIsMatched(t *testing.T) {
	const particles = 30_000
	optional := strings.Repeat(`<xs:element name="a" minOccurs="0"/>`, particles)
	children := strings.Repeat("<a/>", 20)
	for _, occurs := range []string{"", `maxOccurs="5"`, `maxOccurs="unbounded"`} {
		verdicts{
			"<r>" + children + "<z/></r>": "",
			"<r>" + children + "<y/></r>": `element "y" is not allowed here`,
		}.check(t, compileText(t, root(`<xs:sequence `+occurs+`>`+optional+`<xs:element name="z"/></xs:sequence>`)))
	}
}

func TestTooManyWaysToCountAreRefused(t *testing.T) {
	const levels = 16
	model := strings.Repeat(`<xs:choice minOccurs="2" maxOccurs="3"><xs:element name="a"/>`, levels) +
		`<xs:element name="a"/>` + strings.Repeat("</xs:choice>", levels)
	verdicts{"<r>" + strings.Repeat("<a/>", 50) + "</r>": "in too many ways to check"}.check(t, compileText(t, root(model)))
}

func TestMemoryFollowsTheDocument(t *testing.T) {
	const count = 9000
	long := strings.Repeat("n", 100)
	deep := func(content string) string {
		return "<r>" + strings.Repeat("<"+long+">", 400) + content + strings.Repeat("</"+long+">", 400) + "</r>"
	}
	anything := root(`<xs:sequence><xs:any processContents="lax"/></xs:sequence>`)
	for name, c := range map[string]struct {
		declarations, document string
		violations             int
	}{
		"deep forward references": {anything + `<xs:element name="e" type="xs:IDREF"/>`, deep(strings.Repeat("<e>later</e>", count)), MaxViolations},
		"deep repeated IDs": {
			anything + `<xs:element name="e"><xs:simpleType><xs:list itemType="xs:ID"/></xs:simpleType></xs:element>`,
			deep("<e>" + strings.Repeat("repeated ", count) + "</e>"), MaxViolations,
		},
		"undeclared attributes": {root(testkit.Numbered(`<xs:attribute name="d%d"/>`, 100)), "<r" + testkit.Numbered(` u%d=""`, count) + "/>", MaxViolations},
		"keys in a long namespace": {
			`<xs:element name="r"><xs:complexType><xs:sequence><xs:element name="e" type="xs:QName" maxOccurs="unbounded"/></xs:sequence></xs:complexType>` +
				`<xs:unique name="u"><xs:selector xpath="e"/><xs:field xpath="."/></xs:unique></xs:element>`,
			`<r xmlns:p="` + strings.Repeat("u", xmlscan.MaxNamespaceSize) + `" xmlns:q="` + strings.Repeat("u", xmlscan.MaxNamespaceSize-1) + `v">` +
				testkit.Numbered("<e>p:n%[1]d</e><e>q:n%[1]d</e>", count) + "<e>p:n0</e></r>", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			schema := sound(t, compileText(t, c.declarations))
			var found []Violation
			if bytes := testkit.Allocated(func() { found = violations(t, new(Validator), schema, c.document) }); bytes > 200*uint64(len(c.document)) {
				t.Errorf("%d bytes of XML took %d", len(c.document), bytes)
			}
			if len(found) != c.violations {
				t.Errorf("got %d violations, want %d", len(found), c.violations)
			}
		})
	}
}

func TestLongNamesAreNotCached(t *testing.T) {
	var v Validator
	long := strings.Repeat("n", 1000)
	schema := sound(t, compileText(t, `<xs:element name="r"/>`))
	violations(t, &v, schema, "<"+long+"/>")
	violations(t, &v, schema, `<r xmlns:`+long+`="`+Namespace+`" xsi:type="`+long+`:string"/>`)
	if len(v.hints)+len(v.types) > 0 {
		t.Errorf("%d hints and %d types are kept", len(v.hints), len(v.types))
	}
}
