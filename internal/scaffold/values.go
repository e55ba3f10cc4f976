package scaffold

import (
	"bytes"

	"github.com/postroom-io/postroom/internal/datatype"
)

// maxNumberLength parts amounts from account and card numbers, which are text.
const maxNumberLength = 15

// values is what is known of the texts seen at one place in a sample.
type values struct {
	// common is the type of every text that is not blank, once filled is set.
	common datatype.Type
	filled bool
	blank  bool
}

func (v *values) add(text []byte) {
	if v.filled && v.common == datatype.String {
		return
	}
	text = bytes.Trim(text, " \t\r\n")
	if len(text) == 0 {
		v.blank = true
		return
	}
	v.merge(values{common: typeOf(text), filled: true})
}

func (v *values) merge(other values) {
	switch {
	case !other.filled:
	case !v.filled:
		v.common, v.filled = other.common, true
	case v.common != other.common:
		v.common = datatype.String
	}
}

// declared is the type that every text seen is valid against. A property can
// keep the common type, because a blank node promotes nothing.
func (v *values) declared() datatype.Type {
	if v.blank {
		return datatype.String
	}
	return v.common
}

// typeOf errs towards the wider type, since later documents will differ from
// the sample: 12 may be followed by 12.5, and 1 is not taken for true.
func typeOf(text []byte) datatype.Type {
	switch {
	case isAmount(text):
		return datatype.Decimal
	case string(text) == "true" || string(text) == "false":
		return datatype.Boolean
	case datatype.Date.Valid(text):
		return datatype.Date
	case datatype.DateTime.Valid(text):
		return datatype.DateTime
	default:
		return datatype.String
	}
}

// isAmount leaves out numbers that are really codes, such as 007 and +4420.
func isAmount(text []byte) bool {
	whole, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	if len(whole) == 0 || len(whole) > maxNumberLength || whole[0] == '+' || (whole[0] == '0' && len(whole) > 1) {
		return false
	}
	return datatype.Decimal.Valid(text)
}
