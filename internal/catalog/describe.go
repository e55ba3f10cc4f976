package catalog

// TypeReport is a type as `postroom check` and the console show it.
type TypeReport struct {
	Type     string `json:"type"`
	Envelope bool   `json:"envelope"`
	// Promotes names the promoted properties; Fields has the detail.
	Promotes []string      `json:"promotes"`
	File     string        `json:"file"`
	Line     int           `json:"line"`
	Body     string        `json:"body_xpath,omitempty"`
	Rules    []BodyRule    `json:"wildcard_rules,omitempty"`
	Fields   []FieldReport `json:"fields,omitempty"`
}

// FieldReport is a promotion or, with no Property, a distinguished field.
type FieldReport struct {
	Property string `json:"property,omitempty"`
	// Label is the property as a filter names it.
	Label string `json:"label,omitempty"`
	Type  string `json:"type"`
	Path  string `json:"path"`
}

// Describe reports every type, as seen by a pipeline that does or does not
// validate envelopes.
func (c *Catalog) Describe(validateEnvelope bool) []TypeReport {
	reports := make([]TypeReport, len(c.types))
	for i, t := range c.types {
		report := TypeReport{Type: t.Name, Envelope: t.Body != nil, Promotes: []string{}, File: t.File, Line: t.Line, Body: t.Body.String()}
		report.Rules = t.bodyRules(validateEnvelope)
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
