package btm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// The directives that make a link copy something other than its node's first text.
const (
	copyName  = "CopyName"
	copyMixed = "CopyMixed"
)

// startLink returns the scope in which to compute what one link gives to the target.
func (s *scope) startLink(in input) *scope {
	for _, n := range in.needs() {
		if n.scoped && !n.node.contains(s.context) {
			s = s.forEach(in.link, s.pathTo(n.node), n.node)
		}
	}
	s.results = map[*functoid]string{}
	return s
}

// value returns an expression for an input, and the scope in which it has one.
// That is within s where a Value Mapping functoid on the way sets a condition.
func (s *scope) value(in input) (string, *scope) {
	switch {
	case !s.spend():
		return "''", s
	case in.node != nil:
		return contentOf(in, s.pathTo(in.node)), s
	case in.functoid == nil:
		return literal(in.constant), s
	}
	result, known := s.results[in.functoid]
	if !known {
		result, s = s.compute(in.functoid)
		s.results[in.functoid] = result
	}
	return result, s
}

func (s *scope) compute(f *functoid) (string, *scope) {
	switch {
	case f.class == cumulative:
		return s.accumulate(f), s
	case f.Kind == valueMapping || f.Kind == flattening:
		return s.mapValue(f)
	case f.Kind == assert:
		return s.value(f.inputs[2]) // BizTalk tests assertions in debug builds only
	case f.Kind == tableExtractor:
		return s.cell(s.columnOf(f)), s
	case f.Kind == index:
		return s.pick(f)
	case f.Kind == recordCount:
		return s.share(f, "count("+s.pathFromTop(f.inputs[0].node)+")"), s
	case f.Kind == iteration:
		return s.positionOf(f.inputs[0].node), s
	case f.Kind == isNil:
		return s.share(f, s.nilTest(f.inputs[0].node)), s
	case f.Kind == existence && f.inputs[0].node != nil:
		return s.share(f, "boolean("+s.pathTo(f.inputs[0].node)+")"), s
	}
	arguments, s := s.arguments(f.inputs)
	function := "userCSharp:" + f.function
	if f.Kind == scripting {
		function = s.scriptFunction(f)
	}
	call := function + "(" + strings.Join(arguments, ", ") + ")"
	if f.Kind == scripting {
		return s.assign(f, call), s
	}
	return s.share(f, call), s
}

// contentOf returns what a link copies from the source node at a path.
func contentOf(in input, path string) string {
	switch {
	case in.link.copies == copyName:
		return literal(in.node.name.Local())
	case in.link.copies == copyMixed || in.node.attribute:
		return path
	}
	return strings.TrimPrefix(path+"/text()", "./")
}

// arguments returns the values of inputs as strings.
func (s *scope) arguments(inputs []input) ([]string, *scope) {
	arguments := make([]string, len(inputs))
	for i, in := range inputs {
		if arguments[i], s = s.value(in); in.link != nil {
			arguments[i] = "string(" + arguments[i] + ")"
		}
	}
	return arguments, s
}

func (s *scope) nilTest(n *node) string {
	return "string(" + s.pathTo(n) + "/@" + s.prefixes.instance("nil") + ") = 'true'"
}

// whenTrue returns the scope in which an input is exactly "true".
func (s *scope) whenTrue(from part, in input) *scope {
	test, s := s.value(in)
	return s.when(from, isTrue(in, test))
}

func (s *scope) mapValue(f *functoid) (string, *scope) {
	if s.file.option("OptimizeValueMapping", "Yes") {
		return s.whenTrue(f, f.inputs[0]).value(f.inputs[1])
	}
	// The value is computed either way, which a script may notice.
	test, s := s.value(f.inputs[0])
	value, s := s.value(f.inputs[1])
	return value, s.when(f, isTrue(f.inputs[0], test))
}

func isTrue(in input, value string) string {
	if in.node == nil {
		value = "string(" + value + ")"
	}
	return value + " = 'true'"
}

// accumulate runs a cumulative functoid over its scope.
func (s *scope) accumulate(f *functoid) string {
	call := func(verb string, arguments ...string) string {
		return "userCSharp:" + verb + f.function + "(" + strings.Join(arguments, ", ") + ")"
	}
	slot := strconv.Itoa(s.slots)
	s.slots++
	s.assign(f, call("Init", slot))
	values, each := s.visit(f).arguments(f.inputs[:1])
	each.assign(f, call("AddTo", slot, values[0], "''"))
	return s.assign(f, call("Get", slot))
}

// visit returns the scope in which a cumulative functoid takes each of its values.
func (s *scope) visit(f *functoid) *scope {
	loops := appendNew(cmp.Or(f.scope, s.source.root).loopsTo(f.over), f.over)
	selection := s.pathFromTop(loops[0])
	switch {
	case f.scope != nil:
		selection = s.pathThrough(f.scope, loops[0], nil)
	case f.zeroScope && f.over.contains(s.context):
		// The manual has the whole message, but BizTalk stays in a loop that is already open.
		inner := s.within(s.out)
		inner.results = map[*functoid]string{}
		return inner
	case f.zeroScope && slices.ContainsFunc(repeating(loops), func(n *node) bool { return n.contains(s.context) }):
		s.fail(refuse(f, "what a scope of 0 takes in within a loop is not known; remove the scope for the whole message, or %s", useCompiledXSLT))
	}
	return s.forEach(f, selection, loops[0]).enter(f, loops[1:])
}

// pick returns the value that an Index functoid selects. Its numbers apply to the loops above its node, from the innermost.
func (s *scope) pick(f *functoid) (string, *scope) {
	from, numbers := f.inputs[0], f.inputs[1:]
	loops := s.source.root.loopsTo(from.node)
	if len(numbers) > len(loops) {
		s.fail(refuse(f, "it has more indexes than there are repeating records above %s; remove some", from.node.path()))
		return "''", s
	}
	predicates, top := map[*node]string{}, from.node
	for i, in := range numbers {
		var number string
		if number, s = s.value(in); in.link != nil {
			// In a predicate, a path would start from the wrong node.
			number = s.share(f, "number("+number+")")
		} else if n, err := strconv.Atoi(strings.TrimSpace(in.constant)); err == nil && n > 0 {
			number = strconv.Itoa(n)
		} else {
			s.fail(refuse(f, "its index is %q; make that a whole number, 1 or more", in.constant))
		}
		loop := loops[len(loops)-1-i]
		predicates[loop], top = "["+number+"]", loop.parent
	}
	return s.share(f, contentOf(from, s.pathThrough(top, from.node, predicates))), s
}
