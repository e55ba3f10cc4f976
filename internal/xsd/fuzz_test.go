package xsd

import (
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// FuzzSchema checks that any schema compiles to a whole model or to problems
// with a place, and that a sound one can judge any document.
func FuzzSchema(f *testing.F) {
	f.Add(orderDeclarations, orders(2))
	f.Add(root(lines), "<r><line>x</line></r>")
	f.Add(restricted("decimal", `<xs:totalDigits value="2"/><xs:enumeration value="1"/>`), "<r>1.0</r>")
	f.Add(`<xs:element name="r"><xs:unique name="U"><xs:selector xpath=".//*"/><xs:field xpath="@*|."/></xs:unique></xs:element>`, `<r><a b="1"/></r>`)
	f.Add(`<xs:redefine schemaLocation="s.xsd"><xs:group name="G"><xs:all><xs:group ref="G"/></xs:all></xs:group></xs:redefine>`, "<r/>")
	f.Fuzz(func(t *testing.T, declarations, document string) {
		if strings.Contains(strings.ReplaceAll(declarations, `schemaLocation="s.xsd"`, ""), "schemaLocation") {
			t.Skip("it could name a file outside the test's folder")
		}
		schema := compileText(t, declarations)
		for _, problem := range schema.Problems() {
			if problem.File != "s.xsd" || problem.Line < 1 {
				t.Errorf("no place: %v", problem)
			}
		}
		if r := schema.Element(name("r")); r != nil {
			r.Type.Content.Leaves(func(p *Particle) {
				if p.Wildcard == nil && p.Element.Type == nil {
					t.Errorf("%s has no type", p.Element.Name)
				}
			})
		}
		s := xmlscan.New(strings.NewReader(document), xmlscan.Options{})
		defer s.Close()
		if schema.Err() == nil && s.Next() == xmlscan.Start && len(new(Validator).Validate(s, schema)) > MaxViolations {
			t.Error("too many errors")
		}
	})
}
