package csharp

// initializer compiles the value of a variable, where an array may be a bare list in braces.
func (c *compiler) initializer(n *node, typ *dataType) expression {
	if n.kind == listNode && typ.rank > 0 {
		return c.arrayLiteral(n, typ, nil)
	}
	return c.implicit(n.at, c.expression(n), typ)
}

func (c *compiler) creation(n *node) expression {
	typ := resolveVariableType(n.typ, c.script.usings)
	if typ.class != referenceClass && len(n.parts) == 1 && n.parts[0] == nil {
		return constant(typ, value{})
	}
	created := c.callMember(n.at, typ, "new", nil, c.expressions(n.parts[1:]))
	if n.parts[0] == nil {
		return created
	}
	held := c.temporary(typ)
	steps, receiver := []evaluator{held.store(created.eval)}, held.load()
	for _, item := range n.parts[0].parts {
		arguments := []*node{item}
		switch item.kind {
		case assignNode:
			refuse(item.at, "object initializers are not supported")
		case listNode:
			arguments = item.parts
		}
		steps = append(steps, c.callMember(item.at, typ, "Add", &receiver, c.expressions(arguments)).eval)
	}
	return expression{typ: typ, eval: func(r *Run) value {
		for _, step := range steps {
			step(r)
		}
		return receiver.eval(r)
	}}
}

func (c *compiler) newArray(n *node) expression {
	if n.typ == nil {
		items := c.expressions(n.parts[0].parts)
		return arrayExpression(arrayOf(c.unify(n.at, items), 1), items, nil)
	}
	typ, sizes := resolveType(n.typ, c.script.usings), c.expressions(n.parts[1:])
	for i, size := range sizes {
		sizes[i] = c.implicit(n.at, size, longType)
	}
	if n.parts[0] != nil {
		return c.arrayLiteral(n.parts[0], typ, sizes)
	}
	return expression{typ: typ, eval: func(r *Run) value {
		lengths, count := make([]int, len(sizes)), 1
		for i, size := range sizes {
			lengths[i] = size.eval(r).int()
		}
		for _, length := range lengths {
			if length < 0 {
				r.throw("OverflowException", "an array cannot have %d items", length)
			}
			count = min(count*min(length, maxObject), maxObject)
		}
		return value{p: &object{typ: typ, items: r.newItems(count), data: lengths}}
	}}
}

func (c *compiler) arrayLiteral(list *node, typ *dataType, sizes []expression) expression {
	lengths, level := make([]int, typ.rank), []*node{list}
	for dimension := range lengths {
		var inner []*node
		for i, n := range level {
			if i == 0 {
				lengths[dimension] = len(n.parts)
			}
			if n.kind != listNode || len(n.parts) != lengths[dimension] ||
				sizes != nil && (sizes[dimension].constant == nil || sizes[dimension].constant.int() != len(n.parts)) {
				refuse(n.at, "these items do not match the array's size")
			}
			inner = append(inner, n.parts...)
		}
		level = inner
	}
	items := c.expressions(level)
	for i, item := range items {
		items[i] = c.implicit(level[i].at, item, typ.element)
	}
	return arrayExpression(typ, items, lengths)
}

// arrayExpression makes an array of items that have its element type. Only one with several dimensions needs lengths.
func arrayExpression(typ *dataType, items []expression, lengths any) expression {
	of := func(items []expression) evaluator {
		return func(r *Run) value {
			r.spend(len(items))
			array := &object{typ: typ, items: r.newItems(len(items)), data: lengths}
			for i := range items {
				array.items[i] = items[i].eval(r)
			}
			return value{p: array}
		}
	}
	return expression{typ: typ, eval: of(items), sample: of(sampled(items))}
}
