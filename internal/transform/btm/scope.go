package btm

import (
	"fmt"
	"slices"
	"strings"
)

// scope is a place in the stylesheet where instructions can be added.
type scope struct {
	*compiler
	out *block
	// context is the source node that is current there.
	context *node
	// outer is the scope around it, as far as the context stays the same.
	outer     *scope
	variables map[string]string // by expression
	branches  []branch
	rows      []tableRow
	positions []position
	// results holds the values on the way to one link's, so that a script runs once for each link to the target.
	results map[*functoid]string
	// explicit is set below a Looping or Table Looping functoid, where BizTalk infers no more loops.
	explicit bool
}

// within returns the scope of a block in s.
func (s *scope) within(out *block) *scope {
	inner := *s
	inner.out, inner.outer, inner.variables = out, s, nil
	return &inner
}

// when returns the scope in which a test holds.
func (s *scope) when(from part, test string) *scope {
	return s.within(s.out.element(from, "xsl:if", "test", test))
}

// forEach returns the scope that visits the nodes that an expression selects.
func (s *scope) forEach(from part, selection string, n *node) *scope {
	inner := s.within(s.out.element(from, "xsl:for-each", "select", selection))
	inner.context, inner.outer, inner.results = n, nil, map[*functoid]string{}
	if n != nil && slices.ContainsFunc(s.iterated, n.contains) {
		inner.positions = append(slices.Clip(s.positions), position{n, inner.assign(from, "position()")})
	}
	return inner
}

// position is a variable that counts the turns of a loop.
type position struct {
	loop     *node
	variable string
}

// positionOf returns the count of the innermost loop that is at or above a node.
func (s *scope) positionOf(n *node) string {
	for _, p := range slices.Backward(s.positions) {
		if p.loop.contains(n) {
			return p.variable
		}
	}
	return "1"
}

// enter returns the scope within some loops.
func (s *scope) enter(from part, loops []*node) *scope {
	for _, n := range loops {
		s = s.forEach(from, s.pathTo(n), n)
	}
	return s
}

// assign computes an expression into a new variable, and returns a reference to it.
// The names differ from BizTalk's, so that inline XSLT that leans on those is refused.
func (s *scope) assign(from part, expression string) string {
	s.assigned++
	name := fmt.Sprint("var:f", s.assigned)
	s.out.element(from, "xsl:variable", "name", name, "select", expression)
	return "$" + name
}

// share is assign for an expression that gives the same each time.
func (s *scope) share(from part, expression string) string {
	for around := s; around != nil; around = around.outer {
		if reference, found := around.variables[expression]; found {
			return reference
		}
	}
	if s.variables == nil {
		s.variables = map[string]string{}
	}
	s.variables[expression] = s.assign(from, expression)
	return s.variables[expression]
}

// pathTo returns the XPath from the context to a source node.
func (s *scope) pathTo(n *node) string {
	up, down := s.context.route(n)
	return s.spell(up, down, nil)
}

// pathFromTop returns the XPath to a source node's occurrences in the whole document.
func (s *scope) pathFromTop(n *node) string {
	_, down := s.source.root.route(n)
	return "/" + s.spell(0, append([]*node{s.source.root}, down...), nil)
}

// pathThrough is pathTo by way of an ancestor, and so selects all of the node's occurrences in that.
func (s *scope) pathThrough(ancestor, n *node, predicates map[*node]string) string {
	up, down := s.context.route(ancestor)
	_, below := ancestor.route(n)
	return s.spell(up, append(down, below...), predicates)
}

func (s *scope) spell(up int, down []*node, predicates map[*node]string) string {
	steps := slices.Repeat([]string{".."}, up)
	for _, n := range down {
		name := s.prefixes.qualify(n.name, sourcePrefix)
		if n.attribute {
			name = "@" + name
		}
		steps = append(steps, name+predicates[n])
	}
	if len(steps) == 0 {
		return "."
	}
	return strings.Join(steps, "/")
}

// inputsOf returns what a target node is linked from, in the branches and rows that are being written.
func (s *scope) inputsOf(n *node) []input {
	return slices.DeleteFunc(slices.Clone(s.into[n]), func(in input) bool {
		return s.isEmptyCell(in) || slices.ContainsFunc(s.branches, func(b branch) bool { return !b.admits(in) })
	})
}
