package catalog

import (
	"fmt"

	"github.com/postroom-io/postroom/internal/xsd"
)

// TypeReport is a type as `postroom check` and the console show it.
type TypeReport struct {
	Type     string `json:"type"`
	Envelope bool   `json:"envelope"`
	// Promotes names the promoted properties; Fields has the detail.
	Promotes []string       `json:"promotes"`
	File     string         `json:"file"`
	Line     int            `json:"line"`
	Body     string         `json:"body_xpath,omitempty"`
	Rules    []WildcardRule `json:"wildcard_rules,omitempty"`
	Fields   []FieldReport  `json:"fields,omitempty"`
}

// FieldReport is a promotion or, with no Property, a distinguished field.
type FieldReport struct {
	Property string `json:"property,omitempty"`
	// Label is the property as a filter names it.
	Label string `json:"label,omitempty"`
	Type  string `json:"type"`
	Path  string `json:"path"`
}

// WildcardRule is one thing that an xs:any under an envelope's body asks for.
type WildcardRule struct {
	Rule    string `json:"rule"`
	Meaning string `json:"meaning"`
	InForce bool   `json:"in_force"`
	// Switch is the pipeline setting that the rule depends on, if it does.
	Switch string `json:"switch,omitempty"`
}

// Describe reports every type, as seen by a pipeline that does or does not
// validate envelopes.
func (c *Catalog) Describe(validateEnvelope bool) []TypeReport {
	reports := make([]TypeReport, len(c.types))
	for i, t := range c.types {
		report := TypeReport{Type: t.Name, Envelope: t.Body != nil, Promotes: []string{}, File: t.File, Line: t.Line, Body: t.Body.String()}
		for _, w := range t.Wildcards {
			report.Rules = append(report.Rules, w.rules(validateEnvelope)...)
		}
		for _, p := range t.Promotions {
			field := FieldReport{Type: "xs:" + p.Type.String(), Path: p.Path.String()}
			if p.Promoted {
				field.Property, field.Label = p.Name.String(), p.Name.Label()
				report.Promotes = append(report.Promotes, field.Property)
			}
			report.Fields = append(report.Fields, field)
		}
		reports[i] = report
	}
	return reports
}

// rules leaves out whatever asks for nothing, such as minOccurs="0".
func (w Wildcard) rules(validateEnvelope bool) (rules []WildcardRule) {
	if w.Source == nil {
		return nil // the body has no type, so its author declared no rule
	}
	if namespace := w.Source.Attr("namespace"); namespace != "" && namespace != "##any" {
		rules = append(rules, WildcardRule{Rule: fmt.Sprintf("namespace=%q", namespace), Meaning: "documents must be in " + w.String(), InForce: true})
	}
	optional := func(attribute string, value any, meaning string) {
		rules = append(rules, WildcardRule{
			Rule: fmt.Sprintf(`%s="%v"`, attribute, value), Meaning: meaning, InForce: validateEnvelope, Switch: "validate_envelope",
		})
	}
	switch w.Process {
	case xsd.Strict:
		optional("processContents", w.Process, "documents must be imported by this schema, and valid")
	case xsd.Lax:
		optional("processContents", w.Process, "documents that this schema imports must be valid")
	case xsd.Skip:
	}
	if w.Min > 0 {
		optional("minOccurs", w.Min, fmt.Sprintf("the body holds at least %d", w.Min))
	}
	if w.Max != xsd.Unbounded {
		optional("maxOccurs", w.Max, fmt.Sprintf("the body holds at most %d", w.Max))
	}
	return rules
}
