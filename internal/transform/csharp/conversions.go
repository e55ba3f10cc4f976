package csharp

import (
	"math"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// widens says whether every value of one type converts implicitly to the other.
func widens(from, to *dataType) bool {
	switch {
	case from.derivesFrom(to):
		return to != objectType || from.base != viewType
	case from == nullType:
		return to.class == referenceClass
	case from.rank > 0 && from.rank == to.rank:
		return from.element.class == referenceClass && from.element.derivesFrom(to.element)
	case from.class != integerClass || !to.isNumber():
		return from == floatType && to == doubleType
	}
	return to.class != integerClass || to != charType && to.lowest <= from.lowest && to.highest >= from.highest
}

// convertsTo adds the conversions that only constants have.
func convertsTo(e expression, to *dataType) bool {
	if v := e.constant; v != nil && e.typ == intType {
		if to.class == enumClass && v.n == 0 || to.class == integerClass && to != charType && to.wrap(v.n) == v.n {
			return true
		}
	}
	return widens(e.typ, to)
}

func (c *compiler) implicit(at position, e expression, to *dataType) expression {
	if !convertsTo(e, to) {
		refuse(at, "%s does not convert to %s by itself", e.typ, to)
	}
	return c.explicit(at, e, to)
}

// explicit compiles a cast.
func (c *compiler) explicit(at position, e expression, to *dataType) expression {
	from, operand := e.typ, e.eval
	switch {
	case from == to:
		return e
	case from.class <= enumClass && to.class <= enumClass:
		if from.class == integerClass && to.class == integerClass && widens(from, to) {
			return c.fold(at, to, operand, e)
		}
		return c.fold(at, to, func(r *Run) value { return r.cast(operand(r), from, to) }, e)
	case from == nullType && to.class == referenceClass:
		return constant(to, value{})
	case from.rank > 0 && to.rank > 0:
		refuse(at, "using %s as %s is not supported", from, to)
	case widens(from, to):
		boxed := func(operand evaluator) evaluator { return func(r *Run) value { return from.box(operand(r)) } }
		return expression{typ: to, eval: boxed(operand), sample: boxed(e.sampled().eval)}
	case !widens(to, from):
		refuse(at, "%s cannot be cast to %s", from, to)
	}
	return expression{typ: to, eval: func(r *Run) value {
		v := operand(r)
		switch {
		case v.p == nil && to.class != referenceClass:
			r.check(errNull)
		case v.p == nil || r.isInstance(v, to):
		case v.p.typ.class == enumClass || to.class == enumClass:
			r.check(dotnet.Refuse("casting an object that holds %s to %s", v.p.typ, to))
		default:
			r.throw("InvalidCastException", "an object that holds %s cannot be cast to %s", v.p.typ, to)
		}
		return v
	}}
}

// isInstance tests an object that is not null.
func (r *Run) isInstance(v value, t *dataType) bool {
	if t.rank > 0 && v.p.typ.rank > 0 && v.p.typ != t {
		r.check(dotnet.Refuse("using %s as %s", v.p.typ, t))
	}
	return v.p.typ.derivesFrom(t)
}

// cast converts between numbers, chars and enums, unchecked.
func (r *Run) cast(v value, from, to *dataType) value {
	switch {
	case to == decimalType && from.class == floatClass:
		precision := 15
		if from == floatType {
			precision = 7
		}
		return decimalValue(must(dotnet.DecimalFromFloat(v.float(), precision)).in(r))
	case to == decimalType:
		return decimalValue(dotnet.DecimalFromInt(v.n))
	case to.class == floatClass:
		f := v.float()
		if from == decimalType {
			f = v.decimal().Float64()
		} else if from.class != floatClass {
			f = float64(v.n)
		}
		return to.floatValue(f)
	case from == decimalType:
		n, fits := v.decimal().Int64(dotnet.Truncate)
		return r.checked(n, fits, to)
	case from.class != floatClass:
		return value{n: to.wrap(v.n)}
	}
	f := math.Trunc(v.float())
	switch {
	case f >= float64(to.lowest) && f < float64(to.highest)+1:
		return value{n: int64(f)}
	case to != intType && to != longType:
		r.check(dotnet.Refuse("casting %v, which is out of range, to %s", f, to))
	}
	return value{n: to.lowest} // as .NET Framework does on both x86 and x64
}

func (t *dataType) floatValue(f float64) value {
	if t == floatType {
		f = float64(float32(f))
	}
	return floatValue(f)
}

func (r *Run) checked(n int64, fits bool, to *dataType) value {
	if !fits || to.wrap(n) != n {
		r.check(dotnet.Overflow(to.name))
	}
	return value{n: n}
}
