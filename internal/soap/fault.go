package soap

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// FaultCode is one of the standard codes, as SOAP 1.2 spells it.
type FaultCode string

// The codes.
const (
	Sender          FaultCode = "Sender"
	Receiver        FaultCode = "Receiver"
	MustUnderstand  FaultCode = "MustUnderstand"
	VersionMismatch FaultCode = "VersionMismatch"
)

// Fault is what the faults of both versions have in common.
type Fault struct {
	Code   FaultCode
	Reason string
	// Detail is XML: any number of elements.
	Detail []byte
}

// FaultOf gives a failure of ours the form of a fault, with its code in the detail.
func FaultOf(code FaultCode, f *message.Failure) Fault {
	detail := appendText([]byte(`<code xmlns="urn:postroom:fault">`), string(f.Code))
	return Fault{code, f.Error(), append(detail, "</code>"...)}
}

// ReadFault reads a Fault element, as Unwrap has written it.
func ReadFault(element []byte) (f Fault, v Version, isFault bool) {
	s := xmlscan.New(bytes.NewReader(element), xmlscan.Options{})
	defer s.Close()
	if s.Next() != xmlscan.Start {
		return f, v, false
	}
	if v, isFault = versionOf(s.Name(), "Fault"); !isFault {
		return f, v, false
	}
	var detail bytes.Buffer
	out := bufio.NewWriter(&detail)
	for f.Code = Receiver; s.Next() == xmlscan.Start; {
		switch s.Name().Local() {
		case "faultcode":
			f.Code = codeOf(textOf(s))
		case "faultstring":
			f.Reason = textOf(s)
		case "Code":
			f.Code = codeOf(textOfFirstChild(s))
		case "Reason":
			f.Reason = textOfFirstChild(s)
		case "detail", "Detail":
			for s.Next() == xmlscan.Start {
				copyElement(out, s)
			}
		default:
			s.Skip()
		}
	}
	isFault = finish(s, out) == nil
	f.Detail = detail.Bytes()
	return f, v, isFault
}

func textOfFirstChild(s *xmlscan.Scanner) (text string) {
	if s.Next() == xmlscan.Start {
		if text = textOf(s); s.Err() == nil {
			s.SkipSiblings()
		}
	}
	return text
}

// codeOf takes a service's own codes to be its own fault, since only it could tell.
func codeOf(qualified string) FaultCode {
	general, _, _ := strings.Cut(qualified[strings.LastIndex(qualified, ":")+1:], ".")
	switch code := FaultCode(general); code {
	case Sender, "Client", "DataEncodingUnknown":
		return Sender
	case MustUnderstand, VersionMismatch:
		return code
	}
	return Receiver
}

// WrapFault writes an envelope that holds the fault.
func (e Wrapper) WrapFault(w io.Writer, f Fault) error {
	code, detail := string(f.Code), "s:Detail"
	var text []byte
	if e.Version == V12 {
		text = appendText([]byte(`<s:Fault><s:Code><s:Value>s:`+code+`</s:Value></s:Code><s:Reason><s:Text xml:lang="en">`), f.Reason)
		text = append(text, "</s:Text></s:Reason>"...)
	} else {
		code, detail = strings.NewReplacer("Sender", "Client", "Receiver", "Server").Replace(code), "detail"
		text = appendText([]byte(`<s:Fault><faultcode>s:`+code+`</faultcode><faultstring>`), f.Reason)
		text = append(text, "</faultstring>"...)
	}
	if len(f.Detail) > 0 {
		text = append(append(append(text, "<"+detail+">"...), f.Detail...), "</"+detail+">"...)
	}
	out := bufio.NewWriter(w)
	e.write(out, true, func() { _, _ = out.Write(append(text, "</s:Fault>"...)) })
	return out.Flush()
}

// FaultTypes lists the message type that a fault has in each version.
func FaultTypes() []string { return []string{V11.Namespace() + "#Fault", V12.Namespace() + "#Fault"} }
