package filter

import (
	"fmt"

	"github.com/postroom-io/postroom/internal/message"
)

// Explanation says why a filter did or did not match a message.
type Explanation struct {
	Filter  string `json:"filter"`
	Matched bool   `json:"matched"`
	// Clauses has every clause, in the order written.
	Clauses []Finding `json:"clauses"`
}

// Finding is the outcome of one clause.
type Finding struct {
	// Clause is the text of the clause, after "not " if the filter negates it.
	Clause string `json:"clause"`
	// Property is namespace#Name.
	Property string `json:"property"`
	// Value is nil if the message lacks the property.
	Value *string `json:"value"`
	// Matched takes that "not" into account: false always counts against the filter.
	Matched bool `json:"matched"`
	// Reason says what was seen, as in: Region is "US". It holds no control characters.
	Reason string `json:"reason"`
}

// Explain evaluates every clause of f.
func (f *Filter) Explain(properties message.Properties) Explanation {
	return Explanation{Filter: f.text, Matched: f.Match(properties), Clauses: f.root.explain(nil, properties, false)}
}

func (n *node) explain(findings []Finding, properties message.Properties, negated bool) []Finding {
	for _, operand := range n.operands {
		findings = operand.explain(findings, properties, negated != (n.kind == negation))
	}
	c := n.clause
	if c == nil {
		return findings
	}
	name := c.definition.Name
	finding := Finding{
		Clause: c.text, Property: name.String(), Matched: c.match(properties) != negated,
		Reason: "the message has no " + name.Label(),
	}
	if negated {
		finding.Clause = "not " + c.text
	}
	if p, found := properties.Lookup(name); found {
		finding.Value = &p.Value
		finding.Reason = fmt.Sprintf("%s is %q%s", name.Label(), p.Value, c.remark(p))
	}
	return append(findings, finding)
}

// remark points out what is easily missed about a value.
func (c *clause) remark(p message.Property) string {
	switch t := c.definition.Type; {
	case !p.Promoted && !c.seesWritten:
		return ", but is written, not promoted"
	case !t.Primitive().ValidString(p.Value):
		return ", which is not a valid " + t.String()
	case c.operator != equal || !isText(t) || c.accepts(p.Value):
		return ""
	case TextRules{true, c.IgnoreTrailingSpaces}.Compare(p.Value, c.literal) == 0:
		return ", which differs only in letter case"
	case TextRules{c.IgnoreCase, true}.Compare(p.Value, c.literal) == 0:
		return ", which differs only in trailing spaces"
	default:
		return ""
	}
}
