package csharp

func throwStatement(exception evaluator) statement {
	return func(r *Run) flow {
		v := exception(r)
		if v.p == nil {
			r.check(errNull)
		}
		r.raise(v.p)
		return flowOn
	}
}

type catchClause struct {
	typ   *dataType
	slots []int // where the exception goes: for "throw;", and for the clause's variable
	body  statement
}

func (c *compiler) try(n *node) (_ statement, completes bool) {
	block, completes := c.body(n.parts[0])
	var clauses []catchClause
	for _, part := range n.parts[2:] {
		clause, goesOn := c.catch(part)
		clauses, completes = append(clauses, clause), completes || goesOn
	}
	guarded := func(r *Run) flow {
		next, exception := r.try(block)
		if exception == nil {
			return next
		}
		for _, clause := range clauses {
			if exception.typ.derivesFrom(clause.typ) {
				for _, slot := range clause.slots {
					r.locals[slot] = value{p: exception}
				}
				return clause.body(r)
			}
		}
		r.raise(exception)
		return flowOn
	}
	if n.parts[1] == nil {
		return guarded, completes
	}
	outer := *c
	c.loop, c.breakable, c.caught, c.inFinally = nil, nil, nil, true
	finally, finallyCompletes := c.body(n.parts[1])
	*c = outer
	return func(r *Run) flow {
		next, exception := r.try(guarded)
		result, at := r.result, r.at
		finally(r)
		if r.result, r.at = result, at; exception != nil {
			r.raise(exception)
		}
		return next
	}, completes && finallyCompletes
}

func (c *compiler) catch(n *node) (clause catchClause, completes bool) {
	defer c.openScope()()
	if clause.typ = exceptionType; n.typ != nil {
		if clause.typ = resolveType(n.typ, c.script.usings); !clause.typ.derivesFrom(exceptionType) {
			refuse(n.at, "%s is not an exception", clause.typ)
		}
	}
	outer := c.caught
	c.caught = c.temporary(clause.typ)
	if clause.slots = []int{c.caught.slot}; n.text != "" {
		clause.slots = append(clause.slots, c.declare(n.at, n.text, clause.typ).slot)
	}
	clause.body, completes = c.body(n.parts[0])
	c.caught = outer
	return clause, completes
}
