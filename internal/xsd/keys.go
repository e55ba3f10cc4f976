package xsd

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// keyTracker enforces identity constraints as the elements go by. Each of its
// lists is a stack, and a depth is a length of Validator.open.
type keyTracker struct {
	scopes  []scope
	targets []target
	waiting []capture
	handed  []handedTable
	tuple   []byte
}

// scope is a constraint in force within an open element.
type scope struct {
	*constraint
	depth   int
	lines   map[string]int // of each key
	forward []forwardReference
}

// target is an open element that a selector picked, and its fields so far.
type target struct {
	scope, depth int
	values       []fieldValue
	// spoiled is set by a field that is invalid or nil, and so has no value to compare.
	spoiled bool
}

type fieldValue struct {
	found     bool
	key, text []byte
}

// capture is a field whose element is open.
type capture struct{ target, field, depth int }

// handedTable holds the keys that closed descendants have handed up to the open
// element at a depth, for a keyref further up.
type handedTable struct {
	*constraint
	depth int
	lines map[string]int
}

// ambiguous is the line of a key that two descendants handed up, and so neither has.
const ambiguous = -1

func (k *keyTracker) reset() {
	k.scopes, k.targets, k.waiting, k.handed = k.scopes[:0], k.targets[:0], k.waiting[:0], nil
}

// captures reports whether the open element at a depth is a field.
func (k *keyTracker) captures(depth int) bool {
	return len(k.waiting) > 0 && k.waiting[len(k.waiting)-1].depth == depth
}

func (v *Validator) startKeys(s *xmlscan.Scanner, f *frame) {
	k, depth := &v.keys, len(v.open)
	for _, c := range f.decl.constraints {
		k.scopes = grow(k.scopes)
		opened := &k.scopes[len(k.scopes)-1]
		*opened = scope{c, depth, emptied(opened.lines), opened.forward[:0]}
	}
	for i := range k.scopes {
		if sc := &k.scopes[i]; sc.selector.selects(v.open[sc.depth:], nil) {
			k.targets = grow(k.targets)
			t := &k.targets[len(k.targets)-1]
			t.scope, t.depth, t.spoiled, t.values = i, depth, false, t.values[:0]
			for j := range sc.fields {
				t.values = grow(t.values)
				t.values[j].found = false
			}
		}
	}
	for i := range k.targets {
		t := &k.targets[i]
		fields := k.scopes[t.scope].fields
		for j := range fields {
			if fields[j].selects(v.open[t.depth:], nil) {
				k.waiting = append(k.waiting, capture{i, j, depth})
			}
			if fields[j].attributes {
				v.captureAttributes(s, f.typ, t, j)
			}
		}
	}
}

// captureAttributes gives a field the attributes that it selects, defaults included.
func (v *Validator) captureAttributes(s *xmlscan.Scanner, owner *Type, t *target, field int) {
	path, below, attributes := &v.keys.scopes[t.scope].fields[field], v.open[t.depth:], s.Attrs()
	for i := range attributes {
		name := &attributes[i].Name
		if !path.selects(below, name) {
			continue
		}
		use := owner.Attribute(*name)
		if use == nil && (owner.AnyAttribute == nil || owner.AnyAttribute.Process != Skip) {
			use = v.schema.attribute(*name)
		}
		simple := anySimpleType().Simple
		if use != nil {
			simple = use.Type
		}
		text := s.Value(&attributes[i])
		v.setField(s, t, field, text, v.check(simple, text, true))
	}
	for _, use := range owner.Attributes {
		if use.Default != nil && path.selects(below, &use.Name) && !hasAttribute(s, use.Name) {
			v.setField(s, t, field, []byte(use.Default.Text), v.checkConstant(use.Type, use.Default, true))
		}
	}
	v.identifiers = v.identifiers[:0] // checkAttributes has taken them
}

// setField gives a field the value just checked.
func (v *Validator) setField(s *xmlscan.Scanner, t *target, field int, text []byte, valid bool) {
	value, sc := &t.values[field], &v.keys.scopes[t.scope]
	if value.found && !t.spoiled {
		v.report(s, "the field %s of %s occurs again; expected at most one", wording.Quote(sc.fields[field].text), sc.constraint)
	}
	t.spoiled = t.spoiled || value.found || !valid
	value.found = true
	value.key = append(value.key[:0], v.key...)
	value.text = append(value.text[:0], text[:min(len(text), 4*shownCharacters+1)]...)
}

// endKeys closes what belongs to the ending element. If that is a field, its
// text has just been checked.
func (v *Validator) endKeys(s *xmlscan.Scanner, f *frame, valid bool) {
	k, depth := &v.keys, len(v.open)
	for ; k.captures(depth); k.waiting = k.waiting[:len(k.waiting)-1] {
		c := k.waiting[len(k.waiting)-1]
		t := &k.targets[c.target]
		sc := &k.scopes[t.scope]
		if f.typ.Simple == nil {
			v.report(s, "element %s is a field of %s; expected it to have a simple type", wording.Quote(f.name.Local()), sc.constraint)
		} else if f.decl.Nillable && sc.tag() == "key" {
			v.report(s, "element %s is a field of %s, so the schema must not make it nillable", wording.Quote(f.name.Local()), sc.constraint)
		}
		v.setField(s, t, c.field, s.Text(), valid && f.holds == holdsText)
	}
	for ; len(k.targets) > 0 && k.targets[len(k.targets)-1].depth == depth; k.targets = k.targets[:len(k.targets)-1] {
		v.endTarget(s, &k.targets[len(k.targets)-1])
	}
	if k.scopes[len(k.scopes)-1].depth == depth || len(k.handed) > 0 {
		v.endScopes(depth)
	}
}

func (v *Validator) endTarget(s *xmlscan.Scanner, t *target) {
	k := &v.keys
	sc := &k.scopes[t.scope]
	if t.spoiled {
		v.partial = v.partial || len(v.violations) > 0
		return
	}
	k.tuple = k.tuple[:0]
	for i := range t.values {
		value := &t.values[i]
		if !value.found {
			if sc.tag() == "key" {
				v.report(s, "element %s lacks the field %s; %s requires it", wording.Quote(s.Name().Local()), wording.Quote(sc.fields[i].text), sc.constraint)
			}
			return
		}
		k.tuple = append(binary.AppendUvarint(k.tuple, uint64(len(value.key))), value.key...)
	}
	if sc.refer != nil {
		if _, known := k.own(sc.refer, sc.depth)[string(k.tuple)]; !known {
			sc.forward = append(sc.forward, forwardReference{string(k.tuple), t.describe(), placeOf(s, nil)})
		}
	} else if line, known := sc.lines[string(k.tuple)]; known {
		v.report(s, "value %s is already used at line %d; %s expects each only once", t.describe(), line, sc.constraint)
	} else {
		if sc.lines == nil {
			sc.lines = map[string]int{}
		}
		sc.lines[string(k.tuple)], _ = s.Position()
	}
}

func (t *target) describe() string {
	if len(t.values) == 1 {
		return wording.Quote(datatype.Trim(t.values[0].text))
	}
	var texts []string
	for _, value := range t.values {
		texts = append(texts, wording.Quote(datatype.Trim(value.text)))
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// own returns the keys of a constraint that the open element at a depth declares.
func (k *keyTracker) own(c *constraint, depth int) map[string]int {
	for i := range k.scopes {
		if sc := &k.scopes[i]; sc.constraint == c && sc.depth == depth {
			return sc.lines
		}
	}
	return nil
}

func (k *keyTracker) handedTo(c *constraint, depth int) *handedTable {
	for i := range k.handed {
		if table := &k.handed[i]; table.constraint == c && table.depth == depth {
			return table
		}
	}
	return nil
}

// endScopes settles the ending element's keyrefs, and hands its keys to its
// parent if a keyref further up wants them.
func (v *Validator) endScopes(depth int) {
	k := &v.keys
	first := len(k.scopes)
	for first > 0 && k.scopes[first-1].depth == depth {
		first--
	}
	for i := first; i < len(k.scopes); i++ {
		v.settleKeyref(&k.scopes[i])
	}
	wanted := func(c *constraint) bool {
		return slices.ContainsFunc(k.scopes[:first], func(outer scope) bool { return outer.refer == c })
	}
	var rising []handedTable
	for last := len(k.handed) - 1; last >= 0 && k.handed[last].depth == depth; last-- {
		if table := k.handed[last]; wanted(table.constraint) {
			maps.DeleteFunc(table.lines, func(_ string, line int) bool { return line == ambiguous })
			rising = append(rising, table)
		}
		k.handed = k.handed[:last]
	}
	for i := first; i < len(k.scopes); i++ {
		sc := &k.scopes[i]
		if len(sc.lines) == 0 || !wanted(sc.constraint) {
			continue
		}
		if j := slices.IndexFunc(rising, func(table handedTable) bool { return table.constraint == sc.constraint }); j >= 0 {
			maps.Copy(rising[j].lines, sc.lines)
		} else {
			rising, sc.lines = append(rising, handedTable{sc.constraint, depth, sc.lines}), nil
		}
	}
	for _, table := range rising {
		k.handUp(table)
	}
	k.scopes = k.scopes[:first]
}

func (k *keyTracker) handUp(table handedTable) {
	table.depth--
	parent := k.handedTo(table.constraint, table.depth)
	if parent == nil {
		k.handed = append(k.handed, table)
		return
	}
	for key, line := range table.lines {
		if _, known := parent.lines[key]; known {
			line = ambiguous
		}
		parent.lines[key] = line
	}
}

func (v *Validator) settleKeyref(sc *scope) {
	if len(sc.forward) == 0 || v.partial {
		return
	}
	own, handed := v.keys.own(sc.refer, sc.depth), v.keys.handedTo(sc.refer, sc.depth)
	for _, reference := range sc.forward {
		if !v.full() && own[reference.key] <= 0 && (handed == nil || handed.lines[reference.key] <= 0) {
			v.reportAt(reference.where.location(), "value %s refers to nothing; %s expects one of the values of %s", reference.shown, sc.constraint, sc.refer)
		}
	}
}
