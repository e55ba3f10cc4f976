// Package dotnet prints, parses and compares numbers, dates and text as .NET Framework 4.8 does on Windows Server 2016.
//
// Every error is an *Exception, which is what .NET would throw, or an *Unsupported, which is input that .NET may
// well accept, but whose result this package cannot vouch for.
package dotnet

import (
	"fmt"
	"strings"
)

// Exception is what .NET would throw.
type Exception struct {
	Type    string // without its namespace, as in "FormatException"
	Message string // .NET's own words, which a script may copy to its output; "" where they are not known
	Detail  string // the cause in our words, for the operator
}

func (e *Exception) Error() string {
	switch {
	case e.Detail != "":
		return e.Type + ": " + e.Detail
	case e.Message != "":
		return e.Type + ": " + e.Message
	}
	return e.Type
}

// Throw makes an Exception whose Detail is formatted.
func Throw(exceptionType, message, detail string, args ...any) *Exception {
	return &Exception{Type: exceptionType, Message: message, Detail: fmt.Sprintf(detail, args...)}
}

// Unsupported must fail the document. Treating it as "not a date", say, could give a wrong result.
type Unsupported struct{ What, Advice string }

func (e *Unsupported) Error() string {
	if e.Advice == "" {
		return e.What + " is not supported"
	}
	return e.What + " is not supported: " + e.Advice
}

// Refuse makes an Unsupported from a formatted noun phrase, which "; " and advice may follow.
func Refuse(format string, args ...any) error {
	what, advice, _ := strings.Cut(format, "; ")
	return &Unsupported{What: fmt.Sprintf(what, args...), Advice: advice}
}

// Overflow is the exception for a value that does not fit the named .NET type.
func Overflow(typeName string) *Exception {
	return Throw("OverflowException", "", "the value is too large or too small for %s", typeName)
}
