package csharp

import "github.com/postroom-io/postroom/internal/dotnet"

var (
	exceptionType  = newType("System.Exception", referenceClass)
	exceptionTypes = map[string]*dataType{"Exception": exceptionType}
)

func defineExceptions() {
	for _, e := range []struct{ name, base string }{
		{"System.ApplicationException", "Exception"},
		{"System.SystemException", "Exception"},
		{"System.ArgumentException", "SystemException"},
		{"System.ArgumentNullException", "ArgumentException"},
		{"System.ArgumentOutOfRangeException", "ArgumentException"},
		{"System.ArithmeticException", "SystemException"},
		{"System.DivideByZeroException", "ArithmeticException"},
		{"System.OverflowException", "ArithmeticException"},
		{"System.FormatException", "SystemException"},
		{"System.IndexOutOfRangeException", "SystemException"},
		{"System.InvalidCastException", "SystemException"},
		{"System.InvalidOperationException", "SystemException"},
		{"System.NotImplementedException", "SystemException"},
		{"System.NotSupportedException", "SystemException"},
		{"System.NullReferenceException", "SystemException"},
		{"System.Collections.Generic.KeyNotFoundException", "SystemException"},
	} {
		t := newType(e.name, referenceClass)
		t.base, exceptionTypes[t.name] = exceptionTypes[e.base], t
	}
	for name, t := range exceptionTypes {
		t.define(table{"new(string=, Exception=)": func(r *Run, a []value) value {
			r.allocate(len(a[0].s))
			e := &dotnet.Exception{Type: name, Message: a[0].s}
			if t.base != nil && t.base.name == "ArgumentException" {
				e.Message, e.Detail = "", a[0].s // the argument is a parameter's name
			}
			return value{p: &object{typ: t, data: e, items: []value{a[0]}}} // items makes the text count as memory
		}})
	}
	exceptionType.define(table{"string Message": func(r *Run, a []value) value {
		e := a[0].p.data.(*dotnet.Exception)
		if e.Message == "" {
			r.fail("%v; the script reads the Message of that exception, and .NET's wording of it is not known", e)
		}
		return stringValue(e.Message)
	}})
}

// notNull gives a string argument.
func (r *Run) notNull(v value) string {
	if v.n == 0 {
		r.throw("ArgumentNullException", "a string argument is null")
	}
	return v.s
}

// itemsOf gives the items of an array or list argument.
func (r *Run) itemsOf(v value) []value {
	if v.p == nil {
		r.throw("ArgumentNullException", "an array or list argument is null")
	}
	r.spend(len(v.p.items) / 4)
	return r.ordered(v.p)
}

// checkRange throws unless count items from start lie within length.
func (r *Run) checkRange(start, count, length int) {
	if start < 0 || count < 0 || start+count > length {
		r.throw("ArgumentOutOfRangeException", "index %d and count %d do not fit in a length of %d", start, count, length)
	}
}
