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
