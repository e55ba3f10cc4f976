package btm

import (
	"slices"
)

// wiring sorts the inputs of a target node by what they do. Of several loops or conditions, BizTalk uses the first.
type wiring struct {
	loop, condition *input
	values          []input
}

func (s *scope) wiringOf(n *node) (w wiring) {
	for _, in := range s.inputsOf(n) {
		switch {
		case in.isLoop():
			if w.loop == nil {
				w.loop = &in
			}
		case in.isCondition():
			if w.condition == nil {
				w.condition = &in
			}
		default:
			w.values = append(w.values, in)
		}
	}
	return w
}

func (w wiring) needs() []need {
	if w.condition == nil {
		return needsOf(w.values...)
	}
	return needsOf(append([]input{*w.condition}, w.values...)...)
}

// write adds the instructions for a target node, within its loops. It reports whether there were any.
func (s *scope) write(n *node) (wrote bool) {
	if !n.linked && !s.hasPresets(n) || !s.spend() {
		return false
	}
	w := s.wiringOf(n)
	if n.record || w.loop != nil || w.condition != nil {
		// Nothing in it may stay, not even a variable, unless it has some content.
		kept, outer := len(s.out.body), s
		s = s.within(s.out)
		defer func() {
			if !wrote {
				outer.out.body = outer.out.body[:kept]
			}
		}()
	}
	switch {
	case w.loop != nil && w.loop.is(looping):
		return s.writeBranches(n, w.loop.functoid)
	case w.loop != nil:
		return s.writeRows(n, w.loop.functoid)
	case n.parent == nil || s.explicit:
		return s.writeOnce(n)
	case n.record || w.condition != nil:
		return s.enter(nil, s.inferLoops(n)).writeOnce(n)
	}
	return s.writeOnce(n)
}

// inferLoops returns the loops of a node that has no Looping functoid. They follow from
// its own links, and then from those of the fields that take no loops themselves.
func (s *scope) inferLoops(n *node) []*node {
	var fields []input
	for _, child := range n.expand() {
		if w := s.wiringOf(child); !child.record && !s.loopsItself(child) && w.loop == nil && w.condition == nil {
			fields = append(fields, w.values...)
		}
	}
	choose := func() []*node {
		return chooseLoops(s.context, append(s.wiringOf(n).needs(), needsOf(fields...)...), n.record)
	}
	loops := choose()
	// The first field decides, but no known map tells whether that is by the schema's order or the links'.
	slices.SortStableFunc(fields, func(a, b input) int { return a.link.number - b.link.number })
	if !slices.Equal(loops, choose()) {
		s.fail(refuse(n, "its fields come from several loops, and which one BizTalk takes is not known; link a Looping functoid to it, or %s", useCompiledXSLT))
	}
	return loops
}

func (s *scope) loopsItself(field *node) bool {
	return field.repeats || !field.attribute && s.file.option("TreatElementsAsRecords", "Yes")
}

// writeBranches writes a node for each occurrence of each input of a Looping functoid, one input after another.
func (s *scope) writeBranches(n *node, f *functoid) (wrote bool) {
	if s.keepsOrder() && shareRepeatingGroup(f.sources) {
		s.fail(refuse(f, "it joins nodes of one repeating group, and their order under PreserveSequenceOrder is not known; %s", useCompiledXSLT))
	}
	for _, own := range f.sources {
		inner := s.enter(f, s.loopsThrough(own))
		inner = inner.within(inner.out)
		inner.explicit = true
		if len(f.sources) > 1 {
			inner.branches = append(slices.Clip(s.branches), branch{own, f.sources})
		}
		wrote = inner.writeOnce(n) || wrote
	}
	return wrote
}

// loopsThrough returns the loops down to a node that a functoid is to loop over, even an optional field.
func (s *scope) loopsThrough(n *node) []*node {
	loops := s.context.loopsTo(n)
	if n.optional && !n.loops() && !n.contains(s.context) {
		loops = append(loops, n)
	}
	return loops
}

// writeOnce is write for a node whose loops have been entered.
func (s *scope) writeOnce(n *node) bool {
	w := s.wiringOf(n)
	if w.condition != nil {
		test, tested := s.startLink(*w.condition).value(*w.condition)
		s = tested.when(w.condition.link, test)
	}
	if n.hasContent() || n.parent == nil {
		return s.writeRecord(n, w)
	}
	for _, in := range w.values {
		s.writeField(n, in)
	}
	if len(w.values) > 0 {
		return true
	}
	text, found := s.constantOf(n)
	if found = found || w.condition != nil; found {
		s.open(nil, n).out.text(text)
	}
	return found
}

// open adds a target node, and returns the scope of its content.
func (s *scope) open(from part, n *node) *scope {
	name := s.prefixes.qualify(n.name, targetPrefix)
	if n.attribute {
		return s.within(s.out.element(from, "xsl:attribute", "name", name))
	}
	s = s.within(s.out.element(from, name))
	if len(n.variants) > 1 {
		s.fail(refuse(n, "links take it for several derived types; %s", useCompiledXSLT))
	} else if len(n.variants) == 1 && n.variants[0] != n.typ {
		s.setInstanceAttribute("type", s.prefixes.qualify(n.variants[0].Name, targetPrefix))
	}
	return s
}

func (s *scope) setInstanceAttribute(local, value string) {
	s.out.element(nil, "xsl:attribute", "name", s.prefixes.instance(local)).text(value)
}

// writeField writes a field for one of its links. A link that has no value writes no field.
func (s *scope) writeField(n *node, in input) {
	s = s.enter(in.link, s.ownLoops(n, in))
	if in.isXSLT() {
		s.startLink(in).writeXSLT(in.functoid)
		return
	}
	s.fill(n, in, func(s *scope) *scope { return s.open(in.link, n) })
}

// ownLoops returns the loops that go round one link's value.
func (s *scope) ownLoops(n *node, in input) []*node {
	needs := in.needs()
	if slices.ContainsFunc(needs, func(n need) bool { return n.flattened }) || !n.record && !s.explicit && s.loopsItself(n) {
		return chooseLoops(s.context, needs, false)
	}
	return nil
}

// writeRecord writes a record with its children, and then its own text. It is there even if its links have no value.
func (s *scope) writeRecord(n *node, w wiring) bool {
	if slices.ContainsFunc(w.values, input.isXSLT) {
		for _, in := range w.values {
			if in.isXSLT() {
				s.startLink(in).writeXSLT(in.functoid)
			}
		}
		return true
	}
	s = s.open(nil, n)
	wrote := len(w.values) > 0 || w.condition != nil || w.loop != nil || n.parent == nil && n.linked
	children := n.expand()
	fillFrom := func(wanted func(input) bool) {
		for _, in := range w.values {
			if wanted(in) {
				s.enter(in.link, s.ownLoops(n, in)).fill(n, in, func(s *scope) *scope { return s })
			}
		}
	}
	setsAttributes := func(in input) bool { return in.is(nilValue) || in.is(massCopy) }
	for _, child := range children {
		wrote = child.attribute && s.write(child) || wrote
	}
	fillFrom(setsAttributes)
	if s.writeElements(children) {
		if wrote = true; slices.ContainsFunc(w.values, func(in input) bool { return in.is(massCopy) }) {
			s.fail(refuse(n, "it has a Mass Copy functoid, and also elements with links or defaults; %s", useCompiledXSLT))
		}
	}
	fillFrom(func(in input) bool { return !setsAttributes(in) })
	if text, found := s.constantOf(n); found && len(w.values) == 0 {
		s.out.text(text)
		return true
	}
	return wrote
}

// fill writes what a link gives to a node. open is called where the value is there to be written.
func (s *scope) fill(n *node, in input, open func(*scope) *scope) {
	switch s = s.startLink(in); {
	case in.is(nilValue):
		if f := in.functoid; len(f.inputs) > 0 {
			s = s.whenTrue(f, f.inputs[0])
		}
		open(s).setInstanceAttribute("nil", "true")
		return
	case in.is(massCopy):
		path, content := s.pathTo(in.functoid.inputs[0].node), open(s)
		content.out.element(in.functoid, "xsl:copy-of", "select", path+"/@*")
		content.out.element(in.functoid, "xsl:copy-of", "select", path+"/*")
		return
	case in.node != nil:
		if in.node.optional && !in.node.contains(s.context) {
			s = s.when(in.link, s.pathTo(in.node))
		}
		if in.node.nillable && n.nillable && !in.node.record && !n.record {
			test := s.nilTest(in.node)
			open(s.when(in.link, test)).setInstanceAttribute("nil", "true")
			s = s.when(in.link, "not("+test+")")
		}
	}
	value, s := s.value(in)
	open(s).out.element(in.link, "xsl:value-of", "select", value)
}
