package csharp

import (
	"math"

	"github.com/postroom-io/postroom/internal/dotnet"
)

func defineObject() {
	objectType.define(table{
		"rehearsed string ToString()":        func(r *Run, a []value) value { return r.newString(r.format(a[0], "", value{})) },
		"bool Equals(object)":                func(r *Run, a []value) value { return boolValue(r.equals(a[0], a[1])) },
		"static bool Equals(object, object)": func(r *Run, a []value) value { return boolValue(r.equals(a[0], a[1])) },
	})
}

// defineValue gives a type the members that follow from its format and compare functions.
func (t *dataType) defineValue(toString string) {
	t.define(table{
		toString: func(r *Run, a []value) value {
			var format, culture value
			if len(a) == 3 {
				format, culture = a[1], a[2]
			}
			return r.newString(t.format(r, a[0], format.s, culture))
		},
		"bool Equals(object)": func(r *Run, a []value) value { return boolValue(r.equals(t.box(a[0]), a[1])) },
		"bool Equals(Self)":   func(r *Run, a []value) value { return boolValue(r.equals(t.box(a[0]), t.box(a[1]))) },
	})
	switch {
	case t.class == integerClass && t.bits < 32:
		t.define(table{"int CompareTo(Self)": func(_ *Run, a []value) value { return value{n: a[0].n - a[1].n} }})
	case t.compare != nil:
		t.define(table{"int CompareTo(Self)": func(_ *Run, a []value) value { return intValue(t.compare(a[0], a[1])) }})
	}
}

const (
	plainToString     = "string ToString()"
	formattedToString = "rehearsed string ToString(string=, IFormatProvider=)"
)

// format turns an object into text, and null into "".
func (r *Run) format(v value, format string, culture value) string {
	if v.p == nil {
		return ""
	}
	if v.p.typ.format == nil {
		r.check(dotnet.Refuse("turning %s into text", v.p.typ))
	}
	r.spend(8)
	return v.p.typ.format(r, v, format, culture)
}

// key is the same for objects that are Equal.
type key struct {
	typ *dataType
	n   int64
	s   string
	p   *object
}

func (r *Run) keyOf(v value) key {
	if v.p == nil {
		return key{}
	}
	r.spend(1 + len(v.s)/64)
	k := key{typ: v.p.typ, n: v.n, s: v.s}
	switch t := k.typ; {
	case t.class == floatClass && v.float() == 0:
		k.n = 0
	case t.class == floatClass && math.IsNaN(v.float()):
		k.n = -1
	case t == decimalType:
		k.s = must(v.decimal().Format("G29", dotnet.Invariant)).in(r)
	case t == dateTimeType:
		k.n = v.date().Ticks()
	case t == cultureType:
		k.s = r.culture(v).Name
	case t.class == referenceClass:
		k.p = v.p
	}
	return k
}

func (r *Run) equals(x, y value) bool { return r.keyOf(x) == r.keyOf(y) }

// order compares objects as Sort does.
func (r *Run) order(x, y value) int {
	r.spend(2)
	switch {
	case x.p == nil || y.p == nil:
		return int(boolValue(x.p != nil).n - boolValue(y.p != nil).n)
	case x.p.typ == stringType && y.p.typ == stringType:
		return r.compareStrings(x, y, currentCulture, value{})
	case x.p.typ != y.p.typ || x.p.typ.compare == nil:
		r.check(dotnet.Refuse("sorting %s with %s", x.p.typ, y.p.typ))
	}
	return x.p.typ.compare(x, y)
}
