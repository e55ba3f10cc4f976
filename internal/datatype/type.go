// Package datatype parses and compares the values of XSD 1.0's built-in types.
package datatype

// Type is a built-in atomic or list type. The store keeps these numbers, so
// new types go at the end.
type Type uint8

// The built-in types. The zero value is String.
const (
	String Type = iota
	Boolean
	Decimal
	Float
	Double
	Duration
	DateTime
	Time
	Date
	GYearMonth
	GYear
	GMonthDay
	GDay
	GMonth
	HexBinary
	Base64Binary
	AnyURI
	QName
	Notation
	NormalizedString
	Token
	Language
	NMToken
	NMTokens
	Name
	NCName
	ID
	IDRef
	IDRefs
	Entity
	Entities
	Integer
	NonPositiveInteger
	NegativeInteger
	Long
	Int
	Short
	Byte
	NonNegativeInteger
	UnsignedLong
	UnsignedInt
	UnsignedShort
	UnsignedByte
	PositiveInteger
	AnySimpleType
)

// Namespace is the namespace of the built-in types.
const Namespace = "http://www.w3.org/2001/XMLSchema"

// builtIns describes each type. The form finishes the phrase "expected ...".
var builtIns = [...]struct {
	name            string
	base, primitive Type
	form            string
}{
	String:             {"string", AnySimpleType, String, "text"},
	Boolean:            {"boolean", AnySimpleType, Boolean, "true, false, 1 or 0"},
	Decimal:            {"decimal", AnySimpleType, Decimal, "a number such as -1234.5"},
	Float:              {"float", AnySimpleType, Float, "a number such as -1234.5 or 1.5E3"},
	Double:             {"double", AnySimpleType, Double, "a number such as -1234.5 or 1.5E3"},
	Duration:           {"duration", AnySimpleType, Duration, "a duration such as P1Y2M3DT4H5M6S"},
	DateTime:           {"dateTime", AnySimpleType, DateTime, "a date and time such as 2024-12-31T23:59:00"},
	Time:               {"time", AnySimpleType, Time, "a time such as 23:59:00"},
	Date:               {"date", AnySimpleType, Date, "a date such as 2024-12-31"},
	GYearMonth:         {"gYearMonth", AnySimpleType, GYearMonth, "a year and month such as 2024-12"},
	GYear:              {"gYear", AnySimpleType, GYear, "a year such as 2024"},
	GMonthDay:          {"gMonthDay", AnySimpleType, GMonthDay, "a month and day such as --12-31"},
	GDay:               {"gDay", AnySimpleType, GDay, "a day such as ---31"},
	GMonth:             {"gMonth", AnySimpleType, GMonth, "a month such as --12"},
	HexBinary:          {"hexBinary", AnySimpleType, HexBinary, "pairs of hexadecimal digits"},
	Base64Binary:       {"base64Binary", AnySimpleType, Base64Binary, "Base64 text"},
	AnyURI:             {"anyURI", AnySimpleType, AnyURI, "a URI"},
	QName:              {"QName", AnySimpleType, QName, "an XML name with an optional prefix"},
	Notation:           {"NOTATION", AnySimpleType, Notation, "an XML name with an optional prefix"},
	NormalizedString:   {"normalizedString", String, String, "text"},
	Token:              {"token", NormalizedString, String, "text"},
	Language:           {"language", Token, String, "a language tag such as en-GB"},
	NMToken:            {"NMTOKEN", Token, String, "one word of letters, digits and . - _ :"},
	NMTokens:           {"NMTOKENS", AnySimpleType, NMTokens, "words of letters, digits and . - _ :"},
	Name:               {"Name", Token, String, "an XML name"},
	NCName:             {"NCName", Name, String, "an XML name with no colon"},
	ID:                 {"ID", NCName, String, "an XML name with no colon"},
	IDRef:              {"IDREF", NCName, String, "an XML name with no colon"},
	IDRefs:             {"IDREFS", AnySimpleType, IDRefs, "XML names with no colon"},
	Entity:             {"ENTITY", NCName, String, "an XML name with no colon"},
	Entities:           {"ENTITIES", AnySimpleType, Entities, "XML names with no colon"},
	Integer:            {"integer", Decimal, Decimal, "a whole number"},
	NonPositiveInteger: {"nonPositiveInteger", Integer, Decimal, "a whole number of 0 or less"},
	NegativeInteger:    {"negativeInteger", NonPositiveInteger, Decimal, "a whole number of -1 or less"},
	Long:               {"long", Integer, Decimal, "a whole number from -9223372036854775808 to 9223372036854775807"},
	Int:                {"int", Long, Decimal, "a whole number from -2147483648 to 2147483647"},
	Short:              {"short", Int, Decimal, "a whole number from -32768 to 32767"},
	Byte:               {"byte", Short, Decimal, "a whole number from -128 to 127"},
	NonNegativeInteger: {"nonNegativeInteger", Integer, Decimal, "a whole number of 0 or more"},
	UnsignedLong:       {"unsignedLong", NonNegativeInteger, Decimal, "a whole number from 0 to 18446744073709551615"},
	UnsignedInt:        {"unsignedInt", UnsignedLong, Decimal, "a whole number from 0 to 4294967295"},
	UnsignedShort:      {"unsignedShort", UnsignedInt, Decimal, "a whole number from 0 to 65535"},
	UnsignedByte:       {"unsignedByte", UnsignedShort, Decimal, "a whole number from 0 to 255"},
	PositiveInteger:    {"positiveInteger", NonNegativeInteger, Decimal, "a whole number of 1 or more"},
	AnySimpleType:      {"anySimpleType", AnySimpleType, AnySimpleType, "text"},
}

// Count is the number of types, so "for t := range Count" visits them all.
const Count = Type(len(builtIns))

// String is the type's local name in XSD, such as "dateTime".
func (t Type) String() string { return builtIns[t].name }

// Form tells a person what a valid value looks like: "a date such as 2024-12-31".
func (t Type) Form() string { return builtIns[t].form }

// Base is the type that t is derived from. That of a primitive, of a list and
// of AnySimpleType itself is AnySimpleType.
func (t Type) Base() Type { return builtIns[t].base }

// Primitive is t's primitive ancestor. A list, and AnySimpleType, is its own.
func (t Type) Primitive() Type { return builtIns[t].primitive }

// Item is the type of the items of one of the three list types.
func (t Type) Item() (item Type, isList bool) {
	switch t {
	case NMTokens:
		return NMToken, true
	case IDRefs:
		return IDRef, true
	case Entities:
		return Entity, true
	default:
		return t, false
	}
}

// Numeric reports whether t's values are numbers.
func (t Type) Numeric() bool { return Decimal <= t.Primitive() && t.Primitive() <= Double }

// Calendar reports whether t is one of the eight date and time types.
func (t Type) Calendar() bool { return DateTime <= t && t <= GMonth }

// Ordered reports whether XSD orders t's values, so that the bounds facets apply.
func (t Type) Ordered() bool { return t.Numeric() || t.Calendar() || t == Duration }
