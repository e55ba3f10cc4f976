package message

import (
	"fmt"
	"strings"
)

// Code names a kind of failure. Codes are stable: scripts and filters use them.
type Code string

// The failure codes. docs/errors.md says what to do about each.
const (
	Malformed       Code = "malformed-xml"
	Truncated       Code = "truncated-xml" // well formed so far, so it may still be being written
	MalformedFlat   Code = "malformed-flat-file"
	TruncatedFlat   Code = "truncated-flat-file" // its trailer is missing
	MalformedJSON   Code = "malformed-json"
	TruncatedJSON   Code = "truncated-json" // well formed so far, as for XML
	BadEncoding     Code = "bad-encoding"
	UnsupportedDTD  Code = "unsupported-dtd"
	LimitExceeded   Code = "limit-exceeded"
	EmptyInput      Code = "empty-input"
	UnknownType     Code = "unknown-type"
	AmbiguousType   Code = "ambiguous-type"
	TypeNotAllowed  Code = "type-not-allowed"
	NoBody          Code = "no-body"
	TextInBody      Code = "text-in-body"
	WrongNamespace  Code = "wrong-namespace"
	BadPromotion    Code = "bad-promotion"
	InvalidDocument Code = "invalid-document"
	InvalidEnvelope Code = "invalid-envelope"
	BrokenSchema    Code = "broken-schema"
	DecodeFailed    Code = "decode-failed"
	EncodeFailed    Code = "encode-failed"
	ControlTotal    Code = "control-total"
	Duplicate       Code = "duplicate"
	MapFailed       Code = "map-failed"
	NoSubscriber    Code = "no-subscriber"
	AmbiguousReply  Code = "ambiguous-reply" // two ports would both answer a request
	NotOneDocument  Code = "not-one-document"
	CallerGone      Code = "caller-gone"
	ReplyRemoved    Code = "reply-removed" // only ever told to a caller
	AssemblyFailed  Code = "assembly-failed"
	SendFailed      Code = "send-failed"
	SendRejected    Code = "send-rejected" // the destination answered, and would answer the same again
	CrashedEngine   Code = "crashed-engine"
	NoLocation      Code = "no-location" // a resumed message's location has been removed or disabled
	Damaged         Code = "damaged"
	Internal        Code = "internal-error"
)

// Codes lists the codes above.
var Codes = []Code{
	Malformed, Truncated, MalformedFlat, TruncatedFlat, MalformedJSON, TruncatedJSON,
	BadEncoding, UnsupportedDTD, LimitExceeded, EmptyInput, UnknownType, AmbiguousType,
	TypeNotAllowed, NoBody, TextInBody, WrongNamespace, BadPromotion, InvalidDocument, InvalidEnvelope, BrokenSchema,
	DecodeFailed, EncodeFailed, ControlTotal, Duplicate, MapFailed, NoSubscriber, AssemblyFailed, SendFailed, SendRejected, CrashedEngine,
	AmbiguousReply, NotOneDocument, CallerGone, ReplyRemoved, NoLocation, Damaged, Internal,
}

// Stage names a step on a message's way.
type Stage string

// The stages, in the order in which a message meets them. It can be mapped on its way in, and again on its way out.
const (
	DecodeStage      Stage = "decode"
	DisassembleStage Stage = "disassemble"
	MapStage         Stage = "map"
	CheckStage       Stage = "check"
	RouteStage       Stage = "route"
	AssembleStage    Stage = "assemble"
	EncodeStage      Stage = "encode"
)

// Failure says why a message or an interchange cannot go on. It is a fault of
// the data or the configuration, never of I/O: trying again will not help.
type Failure struct {
	Code Code `json:"code"`
	// Message says what is wrong and what to do.
	Message string `json:"message"`
	// Stage is where it failed, if a pipeline or the routing says. A resume starts there.
	Stage Stage `json:"stage,omitempty"`
	// Sequence is the number of the document at fault, where there is one.
	Sequence int `json:"document,omitempty"`
	// Line, Column and Path locate the fault in the input as it was received.
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Path   string `json:"path,omitempty"`
	// BodyLine is the faulty line within a document that was cut out and
	// suspended alone. It is 0 where Line already counts from the body's start.
	BodyLine int `json:"body_line,omitempty"`
	// BodyColumn goes with BodyLine, where the format knows it.
	BodyColumn int `json:"body_column,omitempty"`
	// Length counts the characters at fault on that line, where the format knows them: a flat file's field, or a JSON value.
	Length int `json:"length,omitempty"`
	// More holds further validation errors in the same document.
	More []Failure `json:"more,omitempty"`
}

// Failf returns a failure with no location.
func Failf(code Code, format string, args ...any) *Failure {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// InBody locates the fault in the body that was suspended. The column is 0 if it is not known.
func (f *Failure) InBody() (line, column int) {
	switch {
	case f.BodyLine == 0:
		return f.Line, f.Column
	case f.BodyColumn > 0 || f.BodyLine == 1: // a first line has lost what stood before it
		return f.BodyLine, f.BodyColumn
	}
	return f.BodyLine, f.Column
}

// Where describes the location, or returns "" if there is none.
func (f *Failure) Where() string {
	var parts []string
	if f.Sequence > 0 {
		parts = append(parts, fmt.Sprintf("document %d", f.Sequence))
	}
	if f.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d, column %d", f.Line, f.Column))
	}
	if f.Path != "" {
		parts = append(parts, f.Path)
	}
	return strings.Join(parts, ", ")
}

func (f *Failure) Error() string {
	if where := f.Where(); where != "" {
		return where + ": " + f.Message
	}
	return f.Message
}
