package csharp

import (
	"math"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// value is any C# value. The compiler knows its type, and so which fields count. The zero value is every type's
// default, null included. It is kept to four words, which Go passes in registers.
//
//	integers, char, bool, enums, DateTime, TimeSpan   n
//	float, double                                     n holds the bits of a float64
//	string                                            s, as from dotnet.ToUnits; n is 1 more than its Length
//	Guid                                              s, as it prints
//	decimal and all classes                           p
//	object                                            as for the type inside, and p.typ names that type
type value struct {
	n int64
	s string
	p *object
}

type object struct {
	typ       *dataType
	items     []value // of an array or a list; the keys and values of a table, in pairs
	data      any     // what the type's own file keeps
	version   int     // counts changes, which end a foreach
	unordered bool    // .NET would have the items in an order that cannot be known
}

func intValue(i int) value { return value{n: int64(i)} }

func boolValue(b bool) value {
	if b {
		return value{n: 1}
	}
	return value{}
}

func floatValue(f float64) value { return value{n: int64(math.Float64bits(f))} }

func stringValue(s string) value { return value{n: int64(dotnet.Length(s)) + 1, s: s} }

func dateValue(d dotnet.DateTime) value { return value{n: int64(d)} }

func decimalValue(d *dotnet.Decimal) value { return objectValue(decimalType, d) }

func objectValue(t *dataType, data any) value { return value{p: &object{typ: t, data: data}} }

func (v value) int() int { return int(v.n) }

func (v value) bool() bool { return v.n != 0 }

func (v value) float() float64 { return math.Float64frombits(uint64(v.n)) }

func (v value) length() int { return int(max(v.n-1, 0)) }

func (v value) isASCII() bool { return v.length() == len(v.s) }

func (v value) date() dotnet.DateTime { return dotnet.DateTime(v.n) }

func (v value) decimal() *dotnet.Decimal {
	if v.p == nil || v.p.data == nil {
		return new(dotnet.Decimal)
	}
	return v.p.data.(*dotnet.Decimal)
}
