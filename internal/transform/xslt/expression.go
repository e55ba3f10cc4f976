package xslt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// scope is the xpath.Scope of the expressions in one element.
type scope struct {
	*compiler
	*element
}

func (s scope) Variable(name xmlscan.Name) (*xpath.Expr, error) {
	for slot, variable := range slices.Backward(s.locals) {
		if variable.name == name {
			if variable.predicates != nil {
				s.predicates.reach(variable.predicates)
			}
			return xpath.SlotExpr(slot, variable.kind), nil
		}
	}
	if g := s.globals[name]; g != nil {
		return xpath.ValueExpr(xpath.Any, func(e *xpath.Env, _ xpath.Node) xpath.Value { return runOf(e).global(g) }), nil
	}
	return nil, fmt.Errorf("the variable $%s is not declared here; declare it before its use, in an element around it", name.Local())
}

// failing is an expression whose fault counts only if it runs.
func failing(err error) *xpath.Expr {
	return xpath.ValueExpr(xpath.Any, func(e *xpath.Env, _ xpath.Node) (none xpath.Value) {
		e.Fail(err)
		return none
	})
}

// testsAvailability reports whether an expression asks what this processor has.
func testsAvailability(source string) bool {
	return strings.Contains(source, "-available") || strings.Contains(source, "system-property")
}

func (c *compiler) expr(el *element, source string) *xpath.Expr {
	guarded := c.guarded
	c.guarded = guarded || testsAvailability(source)
	x, err := xpath.Compile(source, scope{c, el})
	c.guarded = guarded
	el.check(err)
	return x
}

// exprOr compiles an attribute that has a default.
func (c *compiler) exprOr(el *element, attribute, otherwise string) *xpath.Expr {
	if source, given := el.lookup(attribute); given {
		return c.expr(el, source)
	}
	return c.expr(el, otherwise)
}

// pattern is a pattern with all its alternatives.
type pattern []*xpath.Pattern

func (c *compiler) pattern(el *element, source string) pattern {
	p, err := xpath.CompilePattern(source, scope{c, el})
	el.check(err)
	return p
}

func (p pattern) matches(r *run, n xpath.Node) bool {
	for _, alternative := range p {
		if alternative.Matches(&r.Env, n) {
			return true
		}
	}
	return false
}

func textLiteral(text string) *xpath.Expr { return xpath.Literal(xpath.StringValue(text)) }

// joined is the concatenation of any number of parts.
func joined(parts []*xpath.Expr) *xpath.Expr {
	switch len(parts) {
	case 0:
		return textLiteral("")
	case 1:
		return parts[0]
	}
	return xpath.Concat(parts)
}

// valueTemplate compiles an attribute value template. Only its String is meaningful.
func (c *compiler) valueTemplate(el *element, source string) *xpath.Expr {
	var parts []*xpath.Expr
	var text []byte
	endText := func() {
		if len(text) > 0 {
			parts, text = append(parts, textLiteral(string(text))), nil
		}
	}
	for rest := source; rest != ""; {
		switch size := expressionSize(rest); {
		case strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}"):
			text, rest = append(text, rest[0]), rest[2:]
		case size > 0:
			endText()
			parts, rest = append(parts, c.expr(el, rest[1:size-1])), rest[size:]
		case rest[0] == '{' || rest[0] == '}':
			el.failf(`in %s: a brace has no partner; write it twice to mean the brace itself`, wording.Quote(source))
		default:
			text, rest = append(text, rest[0]), rest[1:]
		}
	}
	endText()
	return joined(parts)
}

// expressionSize is the length of the expression in braces that s starts with, or 0.
func expressionSize(s string) int {
	if s[0] != '{' || strings.HasPrefix(s, "{{") {
		return 0
	}
	var quote byte
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '}':
			return i + 1
		}
	}
	return 0
}

// valueTemplateOr compiles an attribute that has a default.
func (c *compiler) valueTemplateOr(el *element, attribute, otherwise string) *xpath.Expr {
	if source, given := el.lookup(attribute); given {
		return c.valueTemplate(el, source)
	}
	return textLiteral(otherwise)
}

// derived returns a function that converts the string value of x. For a
// literal the work is done, and any fault is found, at once.
func derived[T any](el *element, x *xpath.Expr, convert func(string) (T, error)) func(*xpath.Env, xpath.Node) T {
	if literal, constant := x.Constant(); constant {
		result, err := convert(literal.String())
		el.check(err)
		return func(*xpath.Env, xpath.Node) T { return result }
	}
	return func(e *xpath.Env, n xpath.Node) T {
		text := x.String(e, n)
		e.Step(8 + len(text))
		result, err := convert(text)
		e.Fail(err)
		return result
	}
}
