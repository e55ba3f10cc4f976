package soap

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

const (
	addressing = "http://www.w3.org/2005/08/addressing"
	// noAddressing is where WCF puts Action and To on a binding that has no addressing.
	noAddressing = "http://schemas.microsoft.com/ws/2005/05/addressing/none"
)

// Headers is what we take from an envelope's Header. The rest may hold passwords, and is not kept.
type Headers struct {
	// Action and MessageID are those of WS-Addressing.
	Action, MessageID string
	// NotUnderstood names the first header that its sender forbids us to ignore, and that we do not know.
	NotUnderstood string
}

// read moves from the Header's Start to its End.
func (h *Headers) read(s *xmlscan.Scanner, v Version) {
	for s.Next() == xmlscan.Start {
		switch name := s.Name(); {
		case name.Space() != addressing && name.Space() != noAddressing:
			if h.NotUnderstood == "" && mustUnderstand(s, v) {
				h.NotUnderstood = name.String()
			}
			s.Skip()
		case name.Local() == "Action":
			h.Action = textOf(s)
		case name.Local() == "MessageID":
			h.MessageID = textOf(s)
		default:
			s.Skip()
		}
	}
}

// mustUnderstand reports a mandatory header that is meant for the ultimate receiver.
func mustUnderstand(s *xmlscan.Scanner, v Version) bool {
	ours := []string{"", "http://schemas.xmlsoap.org/soap/actor/next", V12.Namespace() + "/role/next", V12.Namespace() + "/role/ultimateReceiver"}
	mandatory, forUs, attributes := false, true, s.Attrs()
	for i, a := range attributes {
		if a.Name.Space() != v.Namespace() {
			continue
		}
		switch value := strings.TrimSpace(string(s.Value(&attributes[i]))); a.Name.Local() {
		case "mustUnderstand":
			mandatory = value == "1" || value == "true"
		case "actor", "role":
			forUs = slices.Contains(ours, value)
		}
	}
	return mandatory && forUs
}

// appendResponse appends the Header that a client of WS-Addressing expects, with WCF's default action.
func (h *Headers) appendResponse(dst []byte, isFault bool) []byte {
	if h.MessageID == "" {
		return dst
	}
	action := h.Action + "Response"
	if isFault {
		action = addressing + "/soap/fault"
	}
	dst = appendText(append(dst, `<s:Header xmlns:a="`+addressing+`"><a:Action>`...), action)
	dst = appendText(append(dst, `</a:Action><a:RelatesTo>`...), h.MessageID)
	return append(dst, `</a:RelatesTo></s:Header>`...)
}

// appendText takes any text, and replaces the characters that XML lacks.
func appendText(dst []byte, text string) []byte {
	return xmlscan.AppendText(dst, strings.Map(func(r rune) rune {
		if xmlscan.IsChar(r) {
			return r
		}
		return '\uFFFD'
	}, text))
}
