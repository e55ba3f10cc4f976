package envelope

import (
	"errors"
	"fmt"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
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
		return failureAt(fault.Location, faultCodes[fault.Fault], "%s", fault.Message)
	}
	return err
}

func failureAt(at xmlscan.Location, code message.Code, format string, args ...any) *message.Failure {
	return &message.Failure{Code: code, Message: fmt.Sprintf(format, args...), Line: at.Line, Column: at.Column, Path: at.Path}
}
