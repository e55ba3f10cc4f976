package csharp

import (
	"fmt"
	"slices"
	"strings"
)

func (c *compiler) call(n *node) expression {
	callee := n.parts[0]
	switch {
	case callee.kind == nameNode, callee.kind == memberNode && isThis(callee.parts[0]):
		return c.callMethod(n.at, callee.text, c.expressions(n.parts[1:]))
	case callee.kind != memberNode:
		refuse(n.at, "only a method can be called")
	}
	t, receiver := c.owner(callee)
	if t.lookUp(callee.text, receiver == nil, false) == nil {
		refuse(n.at, "%s.%s is not supported", t, callee.text) // before any refusal of its arguments
	}
	if receiver != nil && t != stringType && t.class == referenceClass && mutators[callee.text] {
		c.noteChange(n.at, receiver.variable)
	}
	return c.callMember(n.at, t, callee.text, receiver, c.expressions(n.parts[1:]))
}

var mutators = wordSet("Add AddRange Append AppendFormat AppendLine Clear Insert Remove RemoveAt Replace Reverse")

// callMethod calls a method of the script.
func (c *compiler) callMethod(at position, name string, args []expression) expression {
	candidates := c.script.methods[name]
	if candidates == nil {
		refuse(at, "there is no method %s", name)
	}
	for _, m := range candidates {
		if m.result == nil {
			panic(m.function.refused) // its signature is unknown, and it might be the best overload
		}
	}
	m, args := c.chooseOverload(at, name, candidates, args)
	f, evals := m.function, argumentEvaluators(args)
	c.f.calls = append(c.f.calls, f)
	return expression{typ: m.result, eval: func(r *Run) value {
		frame, refs := r.push(f.slots), len(r.refs)
		for i, eval := range evals {
			frame[i] = eval(r)
		}
		result := r.invoke(f, frame)
		r.refs = r.refs[:refs]
		return result
	}}
}

// callMember calls the library. A static member has no receiver.
func (c *compiler) callMember(at position, t *dataType, name string, receiver *expression, args []expression) expression {
	shown := t.name + "." + name
	switch name {
	case "new":
		shown = "new " + t.name
	case "get[]", "set[]":
		shown = strings.TrimSuffix(name, "[]") + "ting an item of " + t.name
	}
	m, args := c.chooseOverload(at, shown, t.lookUp(name, receiver == nil, false), args)
	for i, p := range m.parameters {
		if p.check != nil {
			v, _ := c.evaluateNow(at, args[i].sampled().eval)
			if err := p.check(v.s); err != nil {
				refuse(at, "%v", err)
			}
		}
	}
	call := nativeCall(m, receiver, args)
	if m.rehearsed {
		if sample := c.rehearse(at, m, receiver, args); m.result == cultureType {
			call.sample = sample
		}
	}
	return call
}

func argumentEvaluators(args []expression) (evals []evaluator) {
	for _, arg := range args {
		if arg.modifier != "" {
			arg.eval = func(r *Run) value {
				r.refs = append(r.refs, arg.variable.address(r))
				return intValue(len(r.refs) - 1)
			}
		}
		evals = append(evals, arg.eval)
	}
	return evals
}

func nativeCall(m *member, receiver *expression, args []expression) expression {
	evals := make([]evaluator, len(m.template))
	for i, usual := range m.template {
		evals[i] = constant(nil, usual).eval
	}
	for i, eval := range argumentEvaluators(args) {
		evals[m.parameters[i].slot] = eval
	}
	receiverType := voidType
	if receiver != nil {
		evals[0], receiverType = receiver.eval, receiver.typ
	}
	return expression{typ: m.result, eval: func(r *Run) value {
		a, refs, bytes := r.push(len(evals)), len(r.refs), 0
		for i, eval := range evals {
			a[i] = eval(r)
			bytes += len(a[i].s)
		}
		if receiver != nil && receiverType.isNull(a[0]) {
			r.check(errNull)
		}
		if r.steps++; !m.quick {
			r.spend(8 + bytes/2)
		}
		result := m.native(r, a)
		r.depth--
		r.refs = r.refs[:refs]
		return result
	}}
}

// overload is a member that can take the arguments, with the type that each would be converted to.
type overload struct {
	*member
	types    []*dataType
	expanded bool // the last arguments go into a params array
}

func applicable(m *member, args []expression, expanded bool) (o overload, ok bool) {
	last := len(m.parameters) - 1
	if expanded && (!m.variadic || len(args) < last) || !expanded && len(args) != len(m.parameters) {
		return o, false
	}
	o = overload{member: m, expanded: expanded}
	for i, arg := range args {
		p := m.parameters[min(i, last)]
		if expanded && i >= last {
			p.typ = p.typ.element
		}
		if arg.modifier != p.modifier || !convertsTo(arg, p.typ) || p.modifier != "" && arg.typ != p.typ {
			return o, false
		}
		o.types = append(o.types, p.typ)
	}
	return o, true
}

// beats applies C#'s rule: no argument converts worse, and one converts better.
func (o overload) beats(other overload, args []expression) bool {
	better := func(arg, a, b *dataType) bool {
		signedFirst := a.class == integerClass && b.class == integerClass && a.lowest < 0 && b.lowest == 0 && a.bits <= b.bits
		return a != b && arg != b && (arg == a || widens(a, b) || signedFirst)
	}
	wins := !o.expanded && other.expanded && slices.Equal(o.types, other.types)
	for i, arg := range args {
		if better(arg.typ, other.types[i], o.types[i]) {
			return false
		}
		wins = wins || better(arg.typ, o.types[i], other.types[i])
	}
	return wins
}

// chooseOverload gives the best member, and one converted argument for each of its parameters.
func (c *compiler) chooseOverload(at position, name string, members []*member, args []expression) (*member, []expression) {
	var candidates []overload
	for _, m := range members {
		if o, ok := applicable(m, args, false); ok {
			candidates = append(candidates, o)
		} else if o, ok := applicable(m, args, true); ok {
			candidates = append(candidates, o)
		}
	}
	for _, o := range candidates {
		if slices.ContainsFunc(candidates, func(other overload) bool { return other.member != o.member && !o.beats(other, args) }) {
			continue
		}
		converted := slices.Clone(args)
		for i, arg := range args {
			converted[i] = c.implicit(at, arg, o.types[i])
		}
		if last := len(o.parameters) - 1; o.expanded {
			converted = append(converted[:last:last], arrayExpression(o.parameters[last].typ, converted[last:], nil))
		}
		return o.member, converted
	}
	var types []string
	for _, arg := range args {
		types = append(types, strings.TrimSpace(arg.modifier+" "+arg.typ.name))
	}
	call := fmt.Sprintf("%s(%s)", name, strings.Join(types, ", "))
	switch {
	case candidates != nil:
		refuse(at, "the call %s is ambiguous: add a cast", call)
	case members != nil && members[0].function != nil:
		refuse(at, "there is no method %s", call)
	}
	refuse(at, "%s is not supported", call)
	return nil, nil
}
