package btm

import (
	"slices"
	"strings"
)

func (c *compiler) keepsOrder() bool { return c.file.option("PreserveSequenceOrder", "Yes") }

// shareRepeatingGroup reports whether any two of the nodes may take turns in a message.
func shareRepeatingGroup(nodes []*node) bool {
	for i, n := range nodes {
		if slices.ContainsFunc(nodes[:i], n.takesTurnsWith) {
			return true
		}
	}
	return false
}

func (n *node) takesTurnsWith(other *node) bool {
	return n.repeatingGroup != nil && n.repeatingGroup == other.repeatingGroup && n.parent == other.parent
}

// writeElements writes the elements among a record's children, and reports whether there were any.
func (s *scope) writeElements(children []*node) (wrote bool) {
	children = slices.DeleteFunc(slices.Clone(children), func(n *node) bool { return n.attribute })
	for len(children) > 0 {
		count := 1
		for s.keepsOrder() && count < len(children) && children[0].takesTurnsWith(children[count]) {
			count++
		}
		if turns := s.turnsOf(children[:count]); turns != nil {
			wrote = s.writeInTurn(turns) || wrote
		} else {
			for _, child := range children[:count] {
				wrote = s.write(child) || wrote
			}
		}
		children = children[count:]
	}
	return wrote
}

// turn is a target node of a repeating group, and the node of one in the source that it loops over.
type turn struct{ target, source *node }

// turnsOf pairs the nodes of a repeating target group with those of one source group, or returns nil if there is no order to keep.
func (s *scope) turnsOf(group []*node) (turns []turn) {
	if len(group) < 2 {
		return nil
	}
	var sources []*node
	for _, n := range group {
		w := s.wiringOf(n)
		var loops []*node
		switch {
		case !n.linked && !s.hasPresets(n):
			continue
		case w.loop != nil && len(w.loop.sources()) == 1:
			loops = s.loopsThrough(w.loop.sources()[0])
		case w.loop == nil && !s.explicit:
			loops = s.inferLoops(n)
		}
		var source *node
		if at := slices.IndexFunc(loops, func(l *node) bool { return l.repeatingGroup != nil }); at >= 0 {
			source, sources = loops[at], appendNew(sources, loops[at])
		}
		turns = append(turns, turn{n, source})
	}
	if !shareRepeatingGroup(sources) {
		return nil
	}
	if at := slices.IndexFunc(turns, func(t turn) bool { return t.source == nil || !t.source.takesTurnsWith(sources[0]) }); at >= 0 {
		s.fail(refuse(turns[at].target, "it does not come from the same repeating group as its siblings, "+
			"so its place under PreserveSequenceOrder is not known; %s", useCompiledXSLT))
		return nil
	}
	return turns
}

// writeInTurn visits the source's nodes in the message's order, and writes the targets of each.
func (s *scope) writeInTurn(turns []turn) (wrote bool) {
	s = s.enter(nil, s.context.loopsTo(turns[0].source.parent))
	var paths []string
	for _, t := range turns {
		paths = appendNew(paths, s.pathTo(t.source))
	}
	each := s.forEach(nil, strings.Join(paths, " | "), nil)
	for _, t := range turns {
		one := each.when(nil, "self::"+s.prefixes.qualify(t.source.name, sourcePrefix))
		one.context, one.outer = t.source, nil
		wrote = one.write(t.target) || wrote
	}
	return wrote
}
