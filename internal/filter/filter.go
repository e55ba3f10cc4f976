// Package filter parses, matches and explains subscriptions: conditions on the
// properties of a message, such as
//
//	Region == "EU" and (Total > 1000 or exists Priority)
package filter

import (
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// Filter is a parsed condition. It is safe for concurrent use.
type Filter struct {
	text string
	root *node
}

type nodeKind uint8

const (
	leaf nodeKind = iota
	allOf
	anyOf
	negation
)

// node is a clause, or a combination of its operands.
type node struct {
	kind     nodeKind
	clause   *clause
	operands []*node
}

// String returns the filter as it was written.
func (f *Filter) String() string { return f.text }

// Match reports whether the properties satisfy f. It does not allocate.
func (f *Filter) Match(properties message.Properties) bool { return f.root.match(properties) }

func (n *node) match(properties message.Properties) bool {
	switch n.kind {
	case leaf:
		return n.clause.match(properties)
	case negation:
		return !n.operands[0].match(properties)
	default:
		decisive := n.kind == anyOf
		for _, operand := range n.operands {
			if operand.match(properties) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

// Values returns those that f tests a property for with == or !=.
func (f *Filter) Values(name message.Name) (values []string) {
	f.root.eachClause(func(c *clause) {
		if c.definition.Name == name && (c.operator == equal || c.operator == notEqual) && !slices.Contains(values, c.literal) {
			values = append(values, c.literal)
		}
	})
	return values
}

// Decide is Match for a message of which only some properties are known. The
// result is certain if no values of the others could change it.
func (f *Filter) Decide(properties message.Properties, known func(message.Name) bool) (matched, certain bool) {
	return f.root.decide(properties, known)
}

func (n *node) decide(properties message.Properties, known func(message.Name) bool) (matched, certain bool) {
	switch n.kind {
	case leaf:
		return n.clause.match(properties), known(n.clause.definition.Name)
	case negation:
		matched, certain = n.operands[0].decide(properties, known)
		return !matched, certain
	default:
		decisive, certain := n.kind == anyOf, true
		for _, operand := range n.operands {
			result, sure := operand.decide(properties, known)
			if sure && result == decisive {
				return decisive, true
			}
			certain = certain && sure
		}
		return n.match(properties), certain
	}
}

// Required returns lists of conditions, and every matching message meets one of
// each list. A search narrows its candidates with them before it calls Match.
func (f *Filter) Required() [][]message.Condition { return f.root.required() }

func (n *node) required() (lists [][]message.Condition) {
	switch n.kind {
	case leaf:
		return [][]message.Condition{{n.clause.condition()}}
	case negation: // a message that lacks the property can meet it
	case allOf:
		for _, operand := range n.operands {
			lists = append(lists, operand.required()...)
		}
	case anyOf:
		var choices []message.Condition
		for _, operand := range n.operands {
			own := operand.required()
			if len(own) == 0 {
				return nil
			}
			choices = append(choices, own[0]...)
		}
		return [][]message.Condition{choices}
	}
	return lists
}
