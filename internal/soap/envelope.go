// Package soap takes a document out of a SOAP 1.1 or 1.2 envelope, and puts one in.
// A *message.Failure says that the bytes are at fault. Other errors are a reader's or a writer's.
package soap

import (
	"bufio"
	"io"
	"strings"

	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Version is a version of SOAP.
type Version string

// The versions.
const (
	V11 Version = "1.1"
	V12 Version = "1.2"
)

// Namespace is that of the version's envelope.
func (v Version) Namespace() string {
	if v == V12 {
		return "http://www.w3.org/2003/05/soap-envelope"
	}
	return "http://schemas.xmlsoap.org/soap/envelope/"
}

// MediaType is what the version's envelopes are sent as.
func (v Version) MediaType() string {
	if v == V12 {
		return "application/soap+xml"
	}
	return "text/xml"
}

func versionOf(name xmlscan.Name, local string) (Version, bool) {
	for _, v := range [...]Version{V11, V12} {
		if name.Space() == v.Namespace() && name.Local() == local {
			return v, true
		}
	}
	return "", false
}

// NotSOAP is the code of well-formed XML that is no envelope, or one that we cannot take.
const NotSOAP message.Code = "not-soap"

// Envelope is what stood around a document.
type Envelope struct {
	// Version is empty if the root was no envelope.
	Version Version
	// Root is the local name of the document's root, or empty if the Body has none.
	Root    string
	IsFault bool
	Headers
}

// Unwrap writes the Body's one element as UTF-8, with the namespaces that it
// inherited. Even with an error, it returns what it has learnt of the envelope.
func Unwrap(w io.Writer, r io.Reader, charset string) (e Envelope, err error) {
	s := xmlscan.New(r, xmlscan.Options{Charset: charset})
	defer s.Close()
	out := bufio.NewWriter(w)
	if failure := e.read(s, out); s.Err() == nil && failure != nil {
		return e, failure
	}
	return e, finish(s, out)
}

func (e *Envelope) read(s *xmlscan.Scanner, w *bufio.Writer) *message.Failure {
	fail := func(format string, args ...any) *message.Failure {
		return xmldoc.FailureAt(s.Where(), NotSOAP, format, args...)
	}
	if s.Next() != xmlscan.Start {
		return nil
	}
	var isEnvelope bool
	if e.Version, isEnvelope = versionOf(s.Name(), "Envelope"); !isEnvelope {
		return fail("the root is %s, and not the Envelope of SOAP 1.1 or 1.2", s.Name())
	}
	hasBody := false
	for s.Next() == xmlscan.Start {
		switch name := s.Name(); {
		case name.Space() != e.Version.Namespace() || hasBody || name.Local() != "Header" && name.Local() != "Body":
			return fail("%s stands in the Envelope, which may hold only a Header and then a Body, in its own namespace", name)
		case name.Local() == "Header":
			e.Headers.read(s, e.Version)
		default:
			hasBody = true
			for s.Next() == xmlscan.Start && s.TextIsSpace() {
				if e.Root != "" {
					return fail("the Body holds more than one element; only document/literal and rpc/literal messages are understood")
				}
				_, e.IsFault = versionOf(s.Name(), "Fault")
				e.Root = s.Name().Local()
				copyElement(w, s)
			}
			if s.Err() == nil && !s.TextIsSpace() {
				return fail("the Body holds text outside its element; put the document in it as XML")
			}
		}
	}
	if !hasBody && s.Err() == nil {
		return fail("the Envelope has no Body")
	}
	return nil
}

// copyElement moves from a Start to its End, and writes the element so that it stands alone. w keeps any error.
func copyElement(w *bufio.Writer, s *xmlscan.Scanner) {
	attributesEnd := s.TagEnd() - 1
	if s.SelfClosed() {
		attributesEnd--
	}
	_, _ = w.Write(s.Source(s.TagStart(), attributesEnd))
	_, _ = w.Write(s.Inherited())
	s.HoldFrom(attributesEnd, w)
	if s.Skip() == xmlscan.End {
		_, _ = w.Write(s.Source(s.Release(), s.TagEnd()))
	}
}

// finish checks what follows the root.
func finish(s *xmlscan.Scanner, w *bufio.Writer) error {
	if s.Err() == nil {
		s.Finish()
	}
	if err := xmldoc.ScanError(s.Err()); err != nil {
		return err
	}
	return w.Flush()
}

// textOf moves from a Start to its End, and returns the text that comes first in the element.
func textOf(s *xmlscan.Scanner) string {
	kind := s.Next()
	if kind == xmlscan.Done {
		return ""
	}
	text := strings.TrimSpace(string(s.Text()))
	if kind == xmlscan.Start && s.Skip() == xmlscan.End {
		s.SkipSiblings()
	}
	return text
}

// Wrapper writes envelopes.
type Wrapper struct {
	Version Version
	// Answering holds the headers of the request, if the envelope is a response.
	Answering Headers
}

// Wrap writes an envelope in UTF-8 around a document, or with nil around nothing. It returns the root's local name.
func (e Wrapper) Wrap(w io.Writer, document io.Reader, charset string) (root string, err error) {
	out := bufio.NewWriter(w)
	if document == nil {
		e.write(out, false, func() {})
		return "", out.Flush()
	}
	s := xmlscan.New(document, xmlscan.Options{Charset: charset})
	defer s.Close()
	if s.Next() == xmlscan.Start {
		if _, isEnvelope := versionOf(s.Name(), "Envelope"); isEnvelope {
			return "", message.Failf(NotSOAP, "the message is a SOAP envelope already; send it without the soap setting")
		}
		_, isFault := versionOf(s.Name(), "Fault")
		root = s.Name().Local()
		e.write(out, isFault, func() { copyElement(out, s) })
	}
	return root, finish(s, out)
}

func (e Wrapper) write(w *bufio.Writer, isFault bool, content func()) {
	_, _ = w.WriteString(`<s:Envelope xmlns:s="` + e.Version.Namespace() + `">`)
	_, _ = w.Write(e.Answering.appendResponse(nil, isFault))
	_, _ = w.WriteString("<s:Body>")
	content()
	_, _ = w.WriteString("</s:Body></s:Envelope>")
}
