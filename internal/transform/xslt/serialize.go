package xslt

import (
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const flushSize = 32 << 10

// serializer is the sink that writes the output.
type serializer struct {
	env     *xpath.Env
	options *outputOptions
	w       io.Writer
	buf     []byte
	written int
	flushed bool
	// writeErr is the failure of w, which is no fault of the stylesheet.
	writeErr error

	charset string
	// encoder converts from UTF-8, and probe finds what it cannot. Both are nil for UTF-8.
	encoder *transform.Writer
	probe   *encoding.Encoder

	begun, rooted  bool // the declaration, and the DOCTYPE, have had their turn
	isHTML, isText bool
	indent         bool
	open           []contentState
	inCDATA        bool
	brackets       int // how many "]" the open CDATA section ends in
}

// contentState says how the content of an open element is written.
type contentState struct {
	cdata, raw bool
	// hasChildren and mixed decide on indentation, which stops at the first text.
	hasChildren, mixed bool
}

func (s *serializer) reset(env *xpath.Env, w io.Writer, options *outputOptions, utf8 bool) {
	*s = serializer{env: env, options: options, w: w, buf: s.buf[:0], open: append(s.open[:0], contentState{}), charset: "utf-8"}
	if s.isText = options.method == "text"; options.encoding != nil && !utf8 {
		s.charset, s.probe = options.charset, options.encoding.NewEncoder()
		s.encoder = transform.NewWriter(writerFunc(s.write), options.encoding.NewEncoder())
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (s *serializer) write(p []byte) (n int, err error) {
	n, s.writeErr = s.w.Write(p)
	return n, s.writeErr
}

// count adds to the size of the output, and fails the run at the limit.
func (s *serializer) count(bytes int) {
	if s.written += bytes; s.written > s.env.MaxBytes() {
		s.env.Failf("the output is larger than the limit of %s; look for a loop or recursion that never ends", humanize.IBytes(uint64(s.env.MaxBytes())))
	}
	s.env.Fail(s.env.Grow(s.written))
}

func (s *serializer) flushIfFull() {
	if len(s.buf) >= flushSize {
		s.flush()
	}
}

func (s *serializer) flush() {
	s.begin(false)
	s.count(len(s.buf))
	if s.encoder == nil {
		_, err := s.write(s.buf)
		s.env.Fail(err)
	} else if _, err := s.encoder.Write(s.buf); err != nil {
		s.env.Failf("the output has a character that %s lacks, where no reference can stand for it; choose another encoding in xsl:output", s.charset)
	}
	s.buf, s.flushed = s.buf[:0], true
}

func (s *serializer) finish() {
	s.flush()
	if s.encoder != nil {
		s.env.Fail(s.encoder.Close())
	}
}

// begin settles the method, and puts the XML declaration before what little has been written.
func (s *serializer) begin(rootIsHTML bool) {
	if s.begun {
		return
	}
	o := s.options
	s.begun, s.isHTML = true, o.method == "html" || o.method == "" && rootIsHTML
	if s.indent = o.indent == "yes" || s.isHTML && o.indent == ""; s.isHTML || s.isText || o.omitDeclaration {
		return
	}
	declaration := append(append(make([]byte, 0, 80), `<?xml version="1.0" encoding="`...), s.charset...)
	if o.standalone != "" {
		declaration = append(append(declaration, `" standalone="`...), o.standalone...)
	}
	if declaration = append(declaration, `"?>`...); s.indent && s.open[0].hasChildren {
		declaration = append(declaration, '\n')
	}
	s.buf = slices.Insert(s.buf, 0, declaration...)
}

func (s *serializer) add(text string) { s.buf = append(s.buf, text...) }

func (s *serializer) addName(name qname) {
	if name.prefix != "" {
		s.buf = append(append(s.buf, name.prefix...), ':')
	}
	s.add(name.Local())
}

// breakLine starts a line at the depth of the innermost open element's content.
func (s *serializer) breakLine() {
	if s.flushed || len(s.buf) > 0 {
		s.add("\n")
	}
	for range len(s.open) - 1 {
		s.add("  ")
	}
}

// beforeMarkup comes before an element, comment or instruction.
func (s *serializer) beforeMarkup(inline bool) {
	s.endCDATA()
	parent := &s.open[len(s.open)-1]
	if parent.mixed = parent.mixed || inline; s.indent && !parent.mixed {
		s.breakLine()
	}
	parent.hasChildren = true
}

func (s *serializer) writeDoctype(root qname) {
	o := s.options
	if o.system == "" && (o.public == "" || !s.isHTML) {
		return
	}
	s.beforeMarkup(false)
	if s.add("<!DOCTYPE "); s.isHTML {
		s.add("html")
	} else {
		s.addName(root)
	}
	if o.public != "" {
		s.add(` PUBLIC "` + o.public + `"`)
	} else {
		s.add(" SYSTEM")
	}
	if strings.Contains(o.system, `"`) {
		s.add(` '` + o.system + `'`)
	} else if o.system != "" {
		s.add(` "` + o.system + `"`)
	}
	s.add(">")
}

func (s *serializer) start(name qname, declarations []xmlscan.Binding, attributes []attribute, empty bool) {
	if s.isText {
		return
	}
	if !s.rooted {
		s.rooted = true
		s.begin(name.Space() == "" && strings.EqualFold(name.Local(), "html"))
		s.writeDoctype(name)
	}
	if s.isHTML && name.Space() == "" {
		s.startHTML(name, declarations, attributes, empty)
		return
	}
	s.beforeMarkup(false)
	s.add("<")
	s.addName(name)
	for i := range attributes {
		s.addAttribute(attributes[i].qname, attributes[i].value, &inValue)
	}
	if s.addDeclarations(declarations); empty {
		s.add(" />")
	} else {
		s.add(">")
		s.push(contentState{cdata: s.options.cdata != nil && s.options.cdata[name.Name]})
	}
	s.flushIfFull()
}

func (s *serializer) push(state contentState) {
	state.mixed = state.mixed || s.open[len(s.open)-1].mixed
	s.open = append(s.open, state)
}

func (s *serializer) addAttribute(name qname, value string, escapes *escapes) {
	s.add(" ")
	s.addName(name)
	s.add(`="`)
	s.addEscaped(value, escapes)
	s.add(`"`)
}

func (s *serializer) addDeclarations(declarations []xmlscan.Binding) {
	for _, b := range declarations {
		if s.add(" xmlns"); b.Prefix != "" {
			s.buf = append(append(s.buf, ':'), b.Prefix...)
		}
		s.add(`="`)
		s.addEscaped(b.URI, &inValue)
		s.add(`"`)
	}
}

func (s *serializer) end(name qname) {
	if s.isText {
		return
	}
	s.endCDATA()
	state := s.open[len(s.open)-1]
	if s.open = s.open[:len(s.open)-1]; s.isHTML && traitsOf(name)&htmlVoid != 0 {
		return
	}
	if s.indent && state.hasChildren && !state.mixed {
		s.breakLine()
	}
	s.add("</")
	s.addName(name)
	s.add(">")
	s.flushIfFull()
}

func (s *serializer) text(text string, raw bool) {
	if !s.begun && !xpath.IsSpace(text) {
		s.begin(false)
	}
	state := &s.open[len(s.open)-1]
	switch state.mixed = true; {
	case s.isText || raw || state.raw:
		s.endCDATA()
		s.add(text)
	case state.cdata:
		s.addCDATA(text)
	default:
		s.addEscaped(text, &inText)
	}
	s.flushIfFull()
}

func (s *serializer) comment(text string) { s.addMarkup("<!--", text, "-->") }

func (s *serializer) instruction(target, data string) {
	if data != "" {
		target += " " + data
	}
	if s.isHTML || s.options.method == "html" {
		s.addMarkup("<?", target, ">")
	} else {
		s.addMarkup("<?", target, "?>")
	}
}

func (s *serializer) addMarkup(start, text, end string) {
	if s.isText {
		return
	}
	if s.options.method != "" {
		s.begin(false)
	}
	s.beforeMarkup(false)
	for _, r := range text {
		s.checkChar(r)
	}
	s.buf = append(append(append(s.buf, start...), text...), end...)
	s.flushIfFull()
}
