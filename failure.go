package postroom

import (
	"errors"

	"github.com/postroom-io/postroom/internal/message"
)

// Code names a kind of failure. Codes are stable.
type Code string

// The codes that this package gives. docs/errors.md says what to do about each.
const (
	CodeMalformedXML      Code = "malformed-xml"
	CodeTruncatedXML      Code = "truncated-xml"
	CodeMalformedFlatFile Code = "malformed-flat-file"
	CodeTruncatedFlatFile Code = "truncated-flat-file"
	CodeMalformedJSON     Code = "malformed-json"
	CodeTruncatedJSON     Code = "truncated-json"
	CodeBadEncoding       Code = "bad-encoding"
	CodeUnsupportedDTD    Code = "unsupported-dtd"
	CodeLimitExceeded     Code = "limit-exceeded"
	CodeEmptyInput        Code = "empty-input"
	CodeUnknownType       Code = "unknown-type"
	CodeAmbiguousType     Code = "ambiguous-type"
	CodeTypeNotAllowed    Code = "type-not-allowed"
	CodeNoBody            Code = "no-body"
	CodeTextInBody        Code = "text-in-body"
	CodeWrongNamespace    Code = "wrong-namespace"
	CodeBadPromotion      Code = "bad-promotion"
	CodeInvalidDocument   Code = "invalid-document"
	CodeInvalidEnvelope   Code = "invalid-envelope"
	CodeBrokenSchema      Code = "broken-schema"
	CodeMapFailed         Code = "map-failed"
	CodeAssemblyFailed    Code = "assembly-failed"
	CodeInternalError     Code = "internal-error"
)

// Failure is an error that lies in the data, the schemas or a map, so that trying again will not help.
type Failure struct {
	Code Code `json:"code"`
	// Message says what is wrong and what to do.
	Message string `json:"message"`
	// Sequence is the number of the document at fault, or 0 if it is no one document.
	Sequence int `json:"document,omitempty"`
	// Line and Column locate the fault in the input, from 1. They are 0 if it has no one place.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Path is the element or field at fault, as in /Batch/Order[412]/Qty[1].
	Path string `json:"path,omitempty"`
	// BodyLine is the faulty line within the Body of a Document that comes with its failure.
	BodyLine int `json:"body_line,omitempty"`
	// More holds further validation errors in the same document.
	More []Failure `json:"more,omitempty"`
}

func (f *Failure) internal() *message.Failure {
	return &message.Failure{Message: f.Message, Sequence: f.Sequence, Line: f.Line, Column: f.Column, Path: f.Path}
}

// Where describes the place, or returns "" if there is none.
func (f *Failure) Where() string { return f.internal().Where() }

// Error returns the place and the message.
func (f *Failure) Error() string { return f.internal().Error() }

// published turns a failure into a *Failure, and leaves any other error as it is.
func published(err error) error {
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return new(newFailure(failure))
	}
	return err
}

func newFailure(f *message.Failure) Failure {
	failure := Failure{Code: Code(f.Code), Message: f.Message, Sequence: f.Sequence, Line: f.Line, Column: f.Column, Path: f.Path, BodyLine: f.BodyLine}
	for i := range f.More {
		failure.More = append(failure.More, newFailure(&f.More[i]))
	}
	return failure
}
