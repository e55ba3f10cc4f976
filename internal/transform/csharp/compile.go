package csharp

import "slices"

// function is the code of one method, or of the fields' initializers.
type function struct {
	declaration *declaration
	body        statement
	slots       int // parameters first, then local variables
	stack       int // a measure of the Go stack and the frame that one call takes
	calls       []*function
	refused     *refusal
	// uses and changes name fields.
	uses, changes []string
}

// reachable lists f, and all the code that a call of it can reach.
func (f *function) reachable() []*function {
	all, seen := []*function{f}, map[*function]bool{f: true}
	for i := 0; i < len(all); i++ {
		for _, callee := range all[i].calls {
			if !seen[callee] {
				seen[callee], all = true, append(all, callee)
			}
		}
	}
	return all
}

func (f *function) firstRefusal() *refusal {
	for _, reached := range f.reachable() {
		if reached.refused != nil {
			return reached.refused
		}
	}
	return nil
}

type variable struct {
	field    string // its name, if it is one
	typ      *dataType
	place    place
	slot     int
	constant *value
	sample   evaluator // see sampleOfFixed
	readonly bool
	static   bool
}

type place int

const (
	inFrame place = iota
	inField
	byReference
)

// compiler checks and compiles one function.
type compiler struct {
	script  *Script
	f       *function
	result  *dataType
	scopes  []map[string]*variable
	nesting int
	writes  map[string]int // see countWrites

	loop      *jumps    // of the innermost loop
	breakable *jumps    // of the innermost loop or switch
	caught    *variable // the exception of the innermost catch
	inFinally bool
	dead      bool // the code cannot be reached, so its jumps do not count
}

func (s *Script) compile(declarations []*declaration) {
	var methods []*member
	for _, d := range declarations {
		if d.fields == nil {
			methods = append(methods, s.declareMethod(d)...)
		}
	}
	s.compileFields(declarations)
	for _, m := range methods {
		if m.function.refused == nil {
			m.function.refused = attempt(func() { s.compileMethod(m) })
		}
	}
}

// declareMethod gives nothing for a repeated signature. As in BizTalk, the first body counts.
func (s *Script) declareMethod(d *declaration) []*member {
	m := &member{function: &function{declaration: d}}
	m.function.refused = attempt(func() {
		for i, p := range d.parameters {
			declared := parameter{typ: resolveVariableType(p.typ, s.usings), modifier: p.modifier, slot: i}
			if p.modifier == "params" {
				if declared.modifier, m.variadic = "", true; declared.typ.rank != 1 || i != len(d.parameters)-1 {
					refuse(d.at, "only a last parameter that is an array can be params")
				}
			}
			m.parameters = append(m.parameters, declared)
		}
		m.result = resolveType(d.result, s.usings)
	})
	for _, earlier := range s.methods[d.name] {
		if earlier.result != nil && m.result != nil && slices.EqualFunc(earlier.parameters, m.parameters, func(a, b parameter) bool {
			return a.typ == b.typ && a.modifier == b.modifier
		}) {
			if earlier.function.declaration.body == nil {
				*earlier = *m
			}
			return nil
		}
	}
	s.methods[d.name] = append(s.methods[d.name], m)
	return []*member{m}
}

func (s *Script) compileMethod(m *member) {
	d := m.function.declaration
	if d.body == nil {
		refuse(d.at, "the method %s has no body", d.name)
	}
	c := &compiler{script: s, f: m.function, result: m.result, scopes: []map[string]*variable{{}}, writes: countWrites(d)}
	for i, p := range m.parameters {
		if v := c.declare(d.at, d.parameters[i].name, p.typ); p.modifier != "" {
			v.place = byReference
		}
	}
	p := parser{tokens: d.body}
	var completes bool
	if c.f.body, completes = c.body(p.block()); completes && m.result != voidType {
		refuse(d.at, "the method %s can end without returning a value", d.name)
	}
	c.f.stack += c.f.slots + 2
}

// compileFields sets constants, then static fields, then the others, each in the order written.
func (s *Script) compileFields(declarations []*declaration) {
	s.initialize = &function{}
	c := &compiler{script: s, f: s.initialize, writes: countWrites(declarations...)}
	rank := func(d *declaration) int {
		return slices.Index([]bool{d.modifiers["const"], d.modifiers["static"], true}, true)
	}
	declarations = slices.DeleteFunc(slices.Clone(declarations), func(d *declaration) bool { return d.fields == nil })
	slices.SortStableFunc(declarations, func(a, b *declaration) int { return rank(a) - rank(b) })
	var steps []line
	for _, d := range declarations {
		typ := resolveVariableType(d.fields.typ, s.usings)
		for _, n := range d.fields.parts {
			if s.fields[n.text] != nil {
				refuse(n.at, "the field %s is declared twice", n.text)
			}
			v := &variable{typ: typ, field: n.text, place: inField, slot: s.fieldCount, readonly: d.modifiers["readonly"], static: d.modifiers["static"]}
			if d.modifiers["const"] {
				v.constant = c.constantOf(n, typ)
			} else if s.fieldCount++; n.parts[0] != nil {
				initial := c.initializer(n.parts[0], typ)
				v.sample = sampleOfFixed(initial, c.writes[n.text])
				steps = append(steps, line{n.at, discard(v.store(initial.eval))})
			}
			s.fields[n.text] = v
		}
	}
	c.f.body = sequence(steps)
}

func (c *compiler) constantOf(n *node, typ *dataType) *value {
	if n.parts[0] != nil {
		if v := c.initializer(n.parts[0], typ).constant; v != nil {
			return v
		}
	}
	refuse(n.at, "the value of %s must be a constant", n.text)
	return nil
}

// enter counts a level of nesting, which is also a level of Go calls when the code runs.
func (c *compiler) enter(n *node) (leave func()) {
	c.f.stack = max(c.f.stack, c.nesting+1)
	return nest(&c.nesting, n.at)
}

func (c *compiler) openScope() (closeScope func()) {
	c.scopes = append(c.scopes, nil)
	return func() { c.scopes = c.scopes[:len(c.scopes)-1] }
}

// temporary makes a local variable that has no name.
func (c *compiler) temporary(typ *dataType) *variable {
	c.f.slots++
	return &variable{typ: typ, slot: c.f.slots - 1}
}

func (c *compiler) declare(at position, name string, typ *dataType) *variable {
	if v := c.lookUp(name); v != nil && v.place != inField {
		refuse(at, "the variable %s is declared twice", name)
	}
	v, last := c.temporary(typ), len(c.scopes)-1
	if c.scopes[last] == nil {
		c.scopes[last] = map[string]*variable{}
	}
	c.scopes[last][name] = v
	return v
}

func (c *compiler) lookUp(name string) *variable {
	for _, scope := range slices.Backward(c.scopes) {
		if v := scope[name]; v != nil {
			return v
		}
	}
	return c.script.fields[name]
}

func (v *variable) load() expression {
	if v.constant != nil {
		return constant(v.typ, *v.constant)
	}
	slot, e := v.slot, expression{typ: v.typ, variable: v, sample: v.sample}
	switch v.place {
	case inFrame:
		e.eval = func(r *Run) value { return r.locals[slot] }
	case inField:
		e.eval = func(r *Run) value { return r.fields[slot] }
	case byReference:
		e.eval = func(r *Run) value { return *r.refs[r.locals[slot].n] }
	}
	return e
}

func (v *variable) address(r *Run) *value {
	switch v.place {
	case inField:
		return &r.fields[v.slot]
	case byReference:
		return r.refs[r.locals[v.slot].n]
	}
	return &r.locals[v.slot]
}

func (v *variable) store(source evaluator) evaluator {
	if slot := v.slot; v.place == inFrame {
		return func(r *Run) value {
			result := source(r)
			r.locals[slot] = result
			return result
		}
	}
	return func(r *Run) value {
		result := source(r)
		*v.address(r) = result
		return result
	}
}
