package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/xsd"
)

// BodyRule is one thing that an envelope's schema asks of the documents in its body.
type BodyRule struct {
	Rule    string `json:"rule"`
	Meaning string `json:"meaning"`
	InForce bool   `json:"in_force"`
	// Switch is the pipeline setting that the rule depends on, if it does.
	Switch string `json:"switch,omitempty"`
}

// bodyRules leaves out whatever asks for nothing, such as minOccurs="0".
func (t *Type) bodyRules(validateEnvelope bool) (rules []BodyRule) {
	if t.container == nil || len(t.Wildcards) == 1 && t.Wildcards[0].Source == nil {
		return nil // the body has no type, so its author declared no rule
	}
	if rule, meaning := t.namespaceRule(); rule != "" {
		rules = append(rules, BodyRule{Rule: rule, Meaning: meaning, InForce: true})
	}
	optional := func(rule, meaning string) {
		if r := (BodyRule{rule, meaning, validateEnvelope, "validate_envelope"}); !slices.Contains(rules, r) {
			rules = append(rules, r)
		}
	}
	alone := len(t.Wildcards) == 1 && len(t.declared) == 0
	for _, w := range t.Wildcards {
		documents, rule := "documents", fmt.Sprintf(`processContents="%v"`, w.Process)
		if !alone {
			documents = "documents that the xs:any for " + w.String() + " takes"
		}
		switch w.Process {
		case xsd.Strict:
			optional(rule, documents+" must be imported by this schema, and valid")
		case xsd.Lax:
			optional(rule, documents+" must be valid if this schema imports them")
		case xsd.Skip:
		}
	}
	switch {
	case alone:
		w := t.Wildcards[0]
		if w.Min > 0 {
			optional(fmt.Sprintf(`minOccurs="%d"`, w.Min), fmt.Sprintf("the body holds at least %d", w.Min))
		}
		if w.Max != xsd.Unbounded {
			optional(fmt.Sprintf(`maxOccurs="%d"`, w.Max), fmt.Sprintf("the body holds at most %d", w.Max))
		}
	case len(t.Wildcards)+len(t.declared) == 0:
		optional("no content", "the body holds no documents")
	default:
		model := modelWriter{room: 40}
		rule, meaning := model.write(t.container.Content, false)
		optional(rule, "the body holds "+meaning)
	}
	return rules
}

// namespaceRule describes Admits, for which any one wildcard is enough.
func (t *Type) namespaceRule() (rule, meaning string) {
	var attributes, exempt []string
	for _, w := range t.Wildcards {
		if !restrictsNamespace(w.Wildcard) {
			return "", ""
		}
		attributes = append(attributes, fmt.Sprintf("namespace=%q", w.Source.Attr("namespace")))
	}
	for _, e := range t.declared {
		exempt = append(exempt, e.Name.Local())
	}
	meaning = "documents must be in " + t.Admitted()
	if len(exempt) > 0 {
		meaning += ", or be " + strings.Join(exempt, " or ")
	}
	return strings.Join(attributes, " or "), meaning
}

func restrictsNamespace(w *xsd.Wildcard) bool {
	return w.Source != nil && !slices.Contains([]string{"", "##any"}, w.Source.Attr("namespace"))
}

// modelWriter spells a content model, as a schema has it and in words.
type modelWriter struct {
	// room is how many more particles to write. Named groups can nest to an exponential size.
	room int
}

func (m *modelWriter) write(p *xsd.Particle, nested bool) (rule, meaning string) {
	m.room--
	switch {
	case p.Element != nil:
		return p.Element.Name.Local() + occursAttributes(p), howMany(p) + " " + p.Element.Name.Local()
	case p.Wildcard != nil:
		return "xs:any" + occursAttributes(p), howMany(p) + " in " + p.Wildcard.String()
	}
	children := slices.DeleteFunc(slices.Clone(p.Children), func(child *xsd.Particle) bool { return child.Max == 0 })
	once := p.Min == 1 && p.Max == 1
	if len(children) == 1 && once {
		return m.write(children[0], nested)
	}
	var rules, meanings []string
	for _, child := range children {
		if m.room <= 0 {
			rules, meanings = append(rules, "…"), append(meanings, "…")
			break
		}
		rule, meaning := m.write(child, true)
		rules, meanings = append(rules, rule), append(meanings, meaning)
	}
	switch {
	case len(children) == 0:
		rule, meaning = "empty", "nothing"
	case p.Kind == xsd.Choice:
		rule, meaning = "xs:choice", "either "+strings.Join(meanings, ", or ")
	case p.Kind == xsd.All:
		rule, meaning = "xs:all", strings.Join(meanings, " and ")+", in any order"
	default:
		rule, meaning = "xs:sequence", strings.Join(meanings, ", then ")
	}
	if !once {
		meaning = howMany(p) + " times (" + meaning + ")"
	} else if nested {
		meaning = "(" + meaning + ")"
	}
	return rule + occursAttributes(p) + " (" + strings.Join(rules, ", ") + ")", meaning
}

func occursAttributes(p *xsd.Particle) (attributes string) {
	if p.Min != 1 {
		attributes = fmt.Sprintf(` minOccurs="%d"`, p.Min)
	}
	switch p.Max {
	case 1:
		return attributes
	case xsd.Unbounded:
		return attributes + ` maxOccurs="unbounded"`
	}
	return attributes + fmt.Sprintf(` maxOccurs="%d"`, p.Max)
}

func howMany(p *xsd.Particle) string {
	switch p.Max {
	case p.Min:
		return fmt.Sprint(p.Min)
	case xsd.Unbounded:
		return fmt.Sprintf("%d or more", p.Min)
	}
	return fmt.Sprintf("%d to %d", p.Min, p.Max)
}
