package csharp

import (
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// Kind is the XPath type of an argument or a result.
type Kind int

// Void is the result of a void method, which XSLT sees as an empty node-set.
const (
	Void Kind = iota
	String
	Number
	Boolean
)

// Value is an argument or a result.
type Value struct {
	Kind    Kind
	String  string
	Number  float64
	Boolean bool
}

// Method is a method that XSLT can call.
type Method struct {
	// Params says which of XPath's string(), number() and boolean() to apply to each argument.
	Params []Kind
	// Uses names the fields that a call may read or change, and Changes those that it is seen to change.
	Uses, Changes []string

	*member
}

// Method finds a public method as XslCompiledTransform does. It is an error if that method, or any that it calls,
// is outside the supported subset.
func (s *Script) Method(name string, argCount int) (*Method, error) {
	var found *member
	for _, m := range s.methods[name] {
		if d := m.function.declaration; len(d.parameters) != argCount || found != nil && !d.modifiers["public"] {
			continue
		} else if found != nil && found.function.declaration.modifiers["public"] {
			return nil, s.errorAt(d.at, fmt.Sprintf("XSLT cannot choose between two methods %s that have %d parameters: rename one", name, argCount))
		}
		found = m
	}
	if found == nil {
		return nil, fmt.Errorf("%w: %s with %d parameters", ErrNoMethod, name, argCount)
	}
	if refused := found.function.firstRefusal(); refused != nil {
		return nil, s.errorAt(refused.at, refused.message)
	}
	d, method := found.function.declaration, &Method{member: found}
	if !d.modifiers["public"] {
		return nil, s.errorAt(d.at, "XSLT calls the method "+name+", so it must be public")
	}
	for i, p := range found.parameters {
		if method.Params = append(method.Params, kindOf(p.typ)); kindOf(p.typ) == Void || p.modifier != "" {
			return nil, s.errorAt(d.at, fmt.Sprintf("the parameter %s of %s is not supported: XSLT can pass a string, a number, a bool or a DateTime", d.parameters[i].name, name))
		}
	}
	if t := found.result; kindOf(t) == Void && t != voidType && t != objectType {
		return nil, s.errorAt(d.at, fmt.Sprintf("%s returns %s, which XSLT cannot use", name, t))
	}
	for _, f := range found.function.reachable() {
		method.Uses, method.Changes = append(method.Uses, f.uses...), append(method.Changes, f.changes...)
	}
	return method, nil
}

func kindOf(t *dataType) Kind {
	switch {
	case t == stringType, t == dateTimeType:
		return String
	case t == boolType:
		return Boolean
	case slices.Contains(numberTypes, t):
		return Number
	}
	return Void
}

const xsdDateTime = "yyyy-MM-ddTHH:mm:ss.FFFFFFFK"

func (r *Run) fromXPath(arg Value, t *dataType) value {
	switch t {
	case stringType:
		v := stringValue(arg.String)
		if !v.isASCII() {
			v.s = dotnet.ToUnits(v.s)
		}
		return v
	case boolType:
		return boolValue(arg.Boolean)
	case dateTimeType:
		for _, format := range []string{xsdDateTime, "yyyy-MM-ddK"} {
			if d, err := dotnet.ParseExact(dotnet.Trim(arg.String), format, dotnet.Invariant, dotnet.RoundtripKind, r.env.Now); err == nil {
				return dateValue(d)
			}
		}
		r.check(dotnet.Refuse("passing %.40q, which is no xs:date or xs:dateTime, as a DateTime", arg.String))
	}
	return r.changeType(floatValue(arg.Number), doubleType, t, value{})
}

func (r *Run) toXPath(v value, t *dataType) Value {
	if t.isNull(v) {
		r.fail("the method returned null, which XSLT cannot use: return \"\"")
	}
	if t == objectType {
		t = v.p.typ
	}
	switch {
	case t == voidType:
		return Value{}
	case t == stringType && v.isASCII():
		return Value{Kind: String, String: v.s}
	case t == stringType:
		return Value{Kind: String, String: must(dotnet.FromUnits(v.s)).in(r)}
	case t == dateTimeType:
		return Value{Kind: String, String: must(dotnet.FormatDateTime(v.date(), xsdDateTime, dotnet.Invariant, r.zone())).in(r)}
	case t == boolType:
		return Value{Kind: Boolean, Boolean: v.bool()}
	case kindOf(t) != Number:
		r.fail("the method returned %s, which XSLT cannot use", t)
	}
	return Value{Kind: Number, Number: r.changeType(v, t, doubleType, value{}).float()}
}
