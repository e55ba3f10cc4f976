package csharp

import (
	"math"
	"strings"
)

// dataType is a C# type. There is one of each, so pointers to them can be compared.
type dataType struct {
	name, namespace string
	class           typeClass
	base            *dataType // what it converts to without change, besides object
	lowest, highest int64     // of an integer type
	bits            int
	element         *dataType // what foreach gives
	rank            int       // of an array
	members         map[string][]*member
	tag             *object // the p of a boxed value, so that boxing allocates nothing

	// Those that are nil are not supported.
	format  func(r *Run, v value, format string, culture value) string
	compare func(a, b value) int
}

type typeClass int

const (
	integerClass typeClass = iota // char too
	floatClass
	decimalClass
	enumClass
	structClass
	referenceClass
	voidClass
)

// namedTypes holds the library's types by their full names, and by their keywords.
var namedTypes = map[string]*dataType{}

func newType(fullName string, class typeClass) *dataType {
	t := &dataType{name: fullName, class: class, members: map[string][]*member{}}
	t.tag = &object{typ: t}
	if dot := strings.LastIndexByte(fullName, '.'); dot >= 0 {
		t.namespace, t.name = fullName[:dot], fullName[dot+1:]
		namedTypes[fullName] = t
	}
	return t
}

func keywordType(keyword, name string, class typeClass) *dataType {
	t := newType("System."+name, class)
	t.name, namedTypes[keyword] = keyword, t
	return t
}

func integerType(keyword, name string, bits int, lowest, highest int64) *dataType {
	t := keywordType(keyword, name, integerClass)
	t.bits, t.lowest, t.highest = bits, lowest, highest
	return t
}

var (
	sbyteType   = integerType("sbyte", "SByte", 8, math.MinInt8, math.MaxInt8)
	byteType    = integerType("byte", "Byte", 8, 0, math.MaxUint8)
	shortType   = integerType("short", "Int16", 16, math.MinInt16, math.MaxInt16)
	ushortType  = integerType("ushort", "UInt16", 16, 0, math.MaxUint16)
	intType     = integerType("int", "Int32", 32, math.MinInt32, math.MaxInt32)
	uintType    = integerType("uint", "UInt32", 32, 0, math.MaxUint32)
	longType    = integerType("long", "Int64", 64, math.MinInt64, math.MaxInt64)
	charType    = integerType("char", "Char", 16, 0, math.MaxUint16)
	floatType   = keywordType("float", "Single", floatClass)
	doubleType  = keywordType("double", "Double", floatClass)
	decimalType = keywordType("decimal", "Decimal", decimalClass)
	boolType    = keywordType("bool", "Boolean", structClass)
	stringType  = keywordType("string", "String", referenceClass)
	objectType  = keywordType("object", "Object", referenceClass)
	voidType    = keywordType("void", "Void", voidClass)
	nullType    = newType("null", referenceClass)

	numberTypes = []*dataType{sbyteType, byteType, shortType, ushortType, intType, uintType, longType, floatType, doubleType, decimalType}
)

func (t *dataType) String() string { return t.name }

func (t *dataType) isNumber() bool { return t.class <= decimalClass }

func (t *dataType) isNull(v value) bool {
	if t == stringType {
		return v.n == 0
	}
	return t.class == referenceClass && v.p == nil
}

// derivesFrom says whether an object of type t is also a base.
func (t *dataType) derivesFrom(base *dataType) bool {
	for t != nil && t != base {
		t = t.base
	}
	return t != nil || base == objectType
}

// wrap cuts an integer down to the type's size.
func (t *dataType) wrap(n int64) int64 {
	if t.lowest == 0 {
		return n & t.highest
	}
	return n << (64 - t.bits) >> (64 - t.bits)
}

// box makes an object of a value.
func (t *dataType) box(v value) value {
	switch {
	case t.isNull(v):
		return value{}
	case t == stringType || t.class != referenceClass && (t != decimalType || v.p == nil):
		v.p = t.tag
	}
	return v
}

// constructedTypes holds array and generic types by name. It is guarded by compiling.
var constructedTypes = map[string]*dataType{}

func construct(name string, define func(*dataType)) *dataType {
	t := constructedTypes[name]
	if t == nil {
		t = newType(name, referenceClass)
		constructedTypes[name] = t
		define(t)
	}
	return t
}

// defaultUsings are those of the namespaces that XslCompiledTransform imports which hold a type of the library.
var defaultUsings = []string{"System", "System.Collections", "System.Text", "System.Text.RegularExpressions"}

func findType(name string, usings []string) *dataType {
	for _, namespace := range usings {
		if t := namedTypes[namespace+"."+name]; t != nil && !strings.Contains(name, ".") {
			return t
		}
	}
	return namedTypes[name]
}

func resolveType(n *typeName, usings []string) *dataType {
	var arguments []*dataType
	for _, argument := range n.arguments {
		arguments = append(arguments, resolveVariableType(argument, usings))
	}
	switch t := findType(n.name, usings); {
	case t == collectionType: // a variable of this type could hold a table's Keys
	case n.element != nil && (n.rank < 1 || n.rank > 4):
		refuse(n.at, "an array has one to four dimensions")
	case n.element != nil:
		return arrayOf(resolveVariableType(n.element, usings), n.rank)
	case t == genericList && len(arguments) == 1:
		return listOf(arguments[0])
	case t == genericDictionary && len(arguments) == 2:
		return dictionaryOf(arguments[0], arguments[1])
	case t != nil && t != genericList && t != genericDictionary && arguments == nil:
		return t
	}
	refuseUnknown(n.at, "the type ", n.name, usings)
	return nil
}

func resolveVariableType(n *typeName, usings []string) *dataType {
	t := resolveType(n, usings)
	if t == voidType {
		refuse(n.at, "nothing can be of the type void")
	}
	return t
}

// refuseUnknown says what to write if the name only lacks its namespace.
func refuseUnknown(at position, what, name string, usings []string) {
	first, _, _ := strings.Cut(name, ".")
	if t := findType(first, libraryUsings); t != nil && findType(first, usings) == nil {
		refuse(at, "%s needs its namespace: write %s.%s", first, t.namespace, first)
	}
	refuse(at, "%s%s is not supported", what, name)
}
