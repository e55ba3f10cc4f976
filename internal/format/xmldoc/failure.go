package xmldoc

import (
	"errors"
	"fmt"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

var faultCodes = [...]message.Code{
	xmlscan.Malformed:      message.Malformed,
	xmlscan.Truncated:      message.Truncated,
	xmlscan.Empty:          message.EmptyInput,
	xmlscan.BadEncoding:    message.BadEncoding,
	xmlscan.UnsupportedDTD: message.UnsupportedDTD,
	xmlscan.OverLimit:      message.LimitExceeded,
}

// ScanError turns a scanner's report of bad XML into a *message.Failure. It
// returns nil and read errors as they are.
func ScanError(err error) error {
	if fault, ok := errors.AsType[*xmlscan.Error](err); ok {
		return FailureAt(fault.Location, faultCodes[fault.Fault], "%s", fault.Message)
	}
	return err
}

// FailureAt returns a failure at a place in the input.
func FailureAt(at xmlscan.Location, code message.Code, format string, args ...any) *message.Failure {
	return &message.Failure{Code: code, Message: fmt.Sprintf(format, args...), Line: at.Line, Column: at.Column, Path: at.Path}
}

// Violations makes one failure of a validator's errors, or returns nil.
func Violations(code message.Code, violations []xsd.Violation) *message.Failure {
	if len(violations) == 0 {
		return nil
	}
	first := FailureAt(violations[0].Location, code, "%s", violations[0].Message)
	for _, v := range violations[1:] {
		first.More = append(first.More, *FailureAt(v.Location, code, "%s", v.Message))
	}
	return first
}

// SchemaOf returns the schema that validates a type, or why there is none.
func SchemaOf(t *catalog.Type) (*xsd.Schema, *message.Failure) {
	schema, err := t.Schema()
	if err != nil {
		return nil, message.Failf(message.BrokenSchema, "%s cannot be validated until its schema is corrected: %v", t.Name, err)
	}
	return schema, nil
}
