package sqldb

// kind is a group of SQL types that are spelled alike in XML.
type kind int

const (
	kindText kind = iota
	kindBoolean
	kindInteger
	// kindBits is MySQL's BIT, which arrives as bytes and is spelled as a number.
	kindBits
	kindDecimal
	kindFloat
	kindDouble
	kindDate
	// kindDateTime is kept and spelled in UTC.
	kindDateTime
	// kindZonedTime keeps its offset.
	kindZonedTime
	// kindDuration is a time of day, which .NET holds as the time since midnight.
	kindDuration
	kindBinary
	kindGUID
	// kindCLR is a .NET type in SQL Server, which takes text but returns its own bytes.
	kindCLR
	// kindVoid is what a PostgreSQL function with no result returns.
	kindVoid
)

// xsd names the kind's type in XML Schema.
func (k kind) xsd() string {
	switch k {
	case kindBoolean:
		return "boolean"
	case kindInteger, kindBits:
		return "integer"
	case kindDecimal:
		return "decimal"
	case kindFloat:
		return "float"
	case kindDouble:
		return "double"
	case kindDate, kindDateTime, kindZonedTime:
		return "dateTime"
	case kindDuration:
		return "duration"
	case kindBinary, kindCLR:
		return "base64Binary"
	}
	return "string"
}

// kindNamed takes the name of a type in XML Schema.
func kindNamed(name string) kind {
	switch name {
	case "boolean":
		return kindBoolean
	case "integer":
		return kindInteger
	case "decimal":
		return kindDecimal
	case "double":
		return kindDouble
	case "date":
		return kindDate
	case "dateTime":
		return kindDateTime
	case "duration":
		return kindDuration
	case "base64Binary":
		return kindBinary
	}
	return kindText
}
