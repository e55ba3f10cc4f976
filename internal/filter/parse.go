package filter

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/datatype"
)

// maxDepth limits how deeply parentheses and "not" may nest.
const maxDepth = 100

// Error is a fault in the text of a filter.
type Error struct {
	// Column counts characters from 1.
	Column  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("column %d: %s", e.Column, e.Message) }

func errorAt(text string, offset int, format string, args ...any) error {
	return &Error{Column: 1 + utf8.RuneCountInString(text[:offset]), Message: fmt.Sprintf(format, args...)}
}

// Parse reads a subscription, which sees promoted properties only. An error is an *Error.
func Parse(text string, scope *Scope, rules TextRules) (f *Filter, warnings []string, err error) {
	p := parser{text: text, scope: scope, rules: rules}
	f, err = p.filter()
	return f, p.warnings, err
}

// ParseQuery reads an operator's search. It is a filter that also sees written
// properties, and that takes Region=EU for Region == "EU".
func ParseQuery(text string, scope *Scope) (*Filter, error) {
	p := parser{text: text, scope: scope, query: true}
	return p.filter()
}

type parser struct {
	text     string
	scope    *Scope
	rules    TextRules
	query    bool
	tokens   []token
	depth    int
	warnings []string
}

func (p *parser) fail(at token, format string, args ...any) error {
	return errorAt(p.text, at.start, format, args...)
}

// take returns the next token; the end is never used up.
func (p *parser) take() token {
	t := p.tokens[0]
	if t.kind != end {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept takes the next token if it is the given keyword or symbol.
func (p *parser) accept(text string) bool {
	t := p.tokens[0]
	found := t.kind == word && keyword(t.text) == text || t.kind == symbol && t.text == text
	if found {
		p.take()
	}
	return found
}

// otherLanguages translates the habits that people bring with them.
var otherLanguages = map[string]string{
	"=": "==", "===": "==", "<>": "!=", "!==": "!=", "=>": ">=", "=<": "<=", "≠": "!=", "≥": ">=", "≤": "<=",
	"&&": "and", "&": "and", "||": "or", "|": "or", "!": "not",
}

func (p *parser) unexpected(t token, expected string) error {
	if ours := otherLanguages[t.text]; ours != "" && t.kind != quoted {
		return p.fail(t, "write %s in place of %s", ours, t.text)
	}
	if t.kind == end {
		return p.fail(t, "expected %s, but the filter ends here", expected)
	}
	return p.fail(t, "expected %s, found %q", expected, t.text)
}

func (p *parser) filter() (f *Filter, err error) {
	if p.tokens, err = tokenize(p.text); err != nil {
		return nil, err
	}
	root, err := p.disjunction()
	if err != nil {
		return nil, err
	}
	if t := p.take(); t.kind != end {
		return nil, p.unexpected(t, `"and" or "or"`)
	}
	return &Filter{text: p.text, root: root}, nil
}

func (p *parser) disjunction() (*node, error) { return p.series(anyOf, "or", p.conjunction) }

func (p *parser) conjunction() (*node, error) { return p.series(allOf, "and", p.term) }

func (p *parser) series(kind nodeKind, separator string, operand func() (*node, error)) (*node, error) {
	n := &node{kind: kind}
	for more := true; more; more = p.accept(separator) {
		next, err := operand()
		if err != nil {
			return nil, err
		}
		n.operands = append(n.operands, next)
	}
	if len(n.operands) == 1 {
		return n.operands[0], nil
	}
	return n, nil
}

func (p *parser) term() (*node, error) {
	first := p.tokens[0]
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth:
		return nil, p.fail(first, "the filter is nested more than %d deep", maxDepth)
	case p.accept("not"):
		negated, err := p.term()
		return &node{kind: negation, operands: []*node{negated}}, err
	case p.accept("("):
		inner, err := p.disjunction()
		if err == nil && !p.accept(")") {
			err = p.unexpected(p.take(), `"and", "or" or ")"`)
		}
		return inner, err
	case p.accept("exists"):
		return p.existence()
	default:
		return p.comparison()
	}
}

func (p *parser) existence() (*node, error) {
	parenthesised := p.accept("(")
	name := p.take()
	property, err := p.property(name)
	if err == nil && parenthesised && !p.accept(")") {
		err = p.unexpected(p.take(), `")"`)
	}
	if err != nil {
		return nil, err
	}
	return &node{clause: &clause{operand: property, operator: exists, text: "exists " + p.text[name.start:name.end]}}, nil
}

func (p *parser) property(t token) (operand, error) {
	if isName := t.kind == word && keyword(t.text) == "" || t.kind == quoted && strings.Contains(t.text, "#"); !isName {
		return operand{}, p.unexpected(t, "a property's name")
	}
	d, warning, err := p.scope.Resolve(t.text)
	if err != nil {
		return operand{}, p.fail(t, "%v", err)
	}
	if !d.Promoted && !p.query {
		return operand{}, p.fail(t, "%s is written but never promoted, so no filter can see it%s", t.text, promotedAlternatives[d.Name.Local()])
	}
	if warning != "" && !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
	o := operand{definition: d, zone: p.scope.zone, seesWritten: p.query}
	if isText(d.Type) {
		o.TextRules = p.rules
	}
	return o, nil
}

var promotedAlternatives = map[string]string{
	"ReceiveLocationName": "; use BTS.ReceivePortName or BTS.InboundTransportLocation",
	"ReceivedFileName":    "; give such files a receive port with its own mask, and use BTS.ReceivePortName",
	"SchemaStrongName":    "; use BTS.MessageType",
	"Description":         "; use ErrorReport.FailureCode",
}

func (p *parser) comparison() (*node, error) {
	name := p.take()
	property, err := p.property(name)
	if err != nil {
		return nil, err
	}
	sign := p.take()
	if p.query && sign.text == "=" {
		sign.text = "=="
	}
	c := &clause{operand: property, operator: operators[sign.text]}
	switch t := property.definition.Type; {
	case sign.kind == word && keyword(sign.text) == "exists":
		return nil, p.fail(sign, "write exists before the name: exists %s", name.text)
	case sign.kind != symbol || c.operator == 0:
		return nil, p.unexpected(sign, "one of == != < <= > >= after "+name.text)
	case c.operator != equal && c.operator != notEqual && !isText(t) && !t.Ordered():
		return nil, p.fail(sign, "%s is of type %v, which has no order; use == or !=", name.text, t)
	}
	value := p.take()
	if err := p.literal(c, name.text, value); err != nil {
		return nil, err
	}
	c.text = p.text[name.start:value.end]
	return &node{clause: c}, nil
}

// literal gives c the value t, converted to the type of its property.
func (p *parser) literal(c *clause, name string, t token) error {
	if t.kind != word && t.kind != quoted {
		return p.unexpected(t, "a value")
	}
	c.literal = t.text
	wanted := c.definition.Type
	switch {
	case isText(wanted) && t.kind == word && !p.query:
		return p.fail(t, "%s is text, so its value needs quotes: %s", name, Quote(t.text))
	case isText(wanted):
		return nil
	case wanted == datatype.Boolean:
		c.literal = strings.ToLower(t.text)
	case wanted != datatype.Decimal && wanted.Primitive() == datatype.Decimal:
		wanted = datatype.Integer // a bound may lie outside the type, as in Count > 0
	case wanted == datatype.DateTime && datatype.Date.ValidString(t.text):
		// For these two it makes no difference whether a date is its midnight or its whole day.
		if c.operator != less && c.operator != greater|equal {
			return p.fail(t, "%s has a time of day; add one, such as T00:00:00, or compare with a date by >= or <", name)
		}
		dayEnd := strings.IndexByte(t.text[1:], '-') + len("--12-31")
		c.literal = t.text[:dayEnd] + "T00:00:00" + t.text[dayEnd:]
	}
	if !wanted.ValidString(c.literal) {
		return p.fail(t, "%s is of type %v: expected %s, found %q", name, c.definition.Type, wanted.Form(), t.text)
	}
	c.value, _ = c.parse(c.literal)
	return nil
}
