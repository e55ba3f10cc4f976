package xmlsplit

import (
	"cmp"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// pass is the state of one pass over one interchange.
type pass struct {
	*Disassembler
	scanner      *xmlscan.Scanner
	spool        *stage.Spool
	failuresOnly bool
	// excerpts is set where bodies are to be read again from the input.
	excerpts bool
	err      error // why the pass stopped, unless the scanner knows

	// walks[i] serves the envelope or document that has i envelopes around it.
	walks []*walk
	kinds map[xmlscan.Name]*kind
	// instructions and values are reused from document to document.
	instructions []byte
	values       stage.Values
	// rest takes a document after its start tag.
	rest io.Writer
	// inherited counts the bytes of namespace declarations added since rootStart.
	inherited int64
	rootStart xmlscan.Offset
}

// kind is a plan as one pass uses it.
type kind struct {
	*plan
	// schema and root are looked up when validation first needs them.
	schema *xsd.Schema
	root   *xsd.Element
}

func (p *pass) disassemble(in stage.Input, into *stage.Spool) error {
	p.scanner = xmlscan.New(in.Source.Open(), xmlscan.Options{Charset: in.Source.Charset, Limits: p.options.Limits.Scanner()})
	defer func() {
		p.scanner.Close()
		p.scanner, p.spool, p.rest = nil, nil, nil
	}()
	p.spool, p.failuresOnly, p.err = into, in.FailuresOnly, nil
	p.excerpts = in.Source.Stored != nil && in.Source.Size >= excerptSize && !in.FailuresOnly
	clear(p.kinds)

	if p.scanner.Next() == xmlscan.Start && p.root(in.Alone) {
		p.scanner.Next()
	}
	if err := cmp.Or(p.err, xmldoc.ScanError(p.scanner.Err())); err != nil {
		return err
	}
	if charset := p.scanner.Charset(); charset != "" {
		into.Note(message.SourceCharset.With(charset))
	}
	return nil
}

// The methods below return false once the pass has stopped.

func (p *pass) stop(err error) bool {
	p.err = err
	return false
}

// spooled takes the error of a call to the spool.
func (p *pass) spooled(err error) bool { return err == nil || p.stop(err) }

// refuse stops the pass with a failure at the current element.
func (p *pass) refuse(code message.Code, format string, args ...any) bool {
	return p.stop(xmldoc.FailureAt(p.scanner.Where(), code, format, args...))
}

func (p *pass) refuseSize() bool {
	return p.refuse(message.LimitExceeded, "%s", xmlscan.TooLarge(int64(p.options.Limits.DocumentSize)))
}

// contained handles the current element, a child of an envelope's container.
func (p *pass) contained(outer *walk) bool {
	if name := p.scanner.Name(); name != outer.lastName {
		outer.lastName, outer.lastKind = name, p.kind(name)
		outer.lastAdmitted = outer.deployed == nil || outer.level == 0 && p.body != nil || outer.deployed.Admits(name)
	}
	w := p.begin(outer.level+1, outer.lastKind)
	if !outer.lastAdmitted {
		w.failOutside(outer.deployed)
	}
	if len(outer.validators) > 0 {
		w.matchBody(outer)
	}
	return p.child(outer, w)
}

// root handles the root element. alone is set if it once stood in an envelope,
// whose rules then hold for it still.
func (p *pass) root(alone *message.Message) bool {
	name := p.scanner.Name()
	p.inherited, p.rootStart = 0, p.scanner.TagStart()
	wasInside := alone != nil && alone.Envelope != nil
	w := p.begin(0, &kind{plan: p.plan(planKey{name, p.body != nil && !wasInside})})
	if wasInside && !p.opensNothing && (p.body == nil || alone.Envelope.Parent != nil) {
		if envelope := p.envelopeNamed(alone.Envelope.Type); envelope != nil && !envelope.Admits(name) {
			w.failOutside(envelope)
		} else if envelope != nil && p.options.ValidateEnvelope {
			w.matchAlone(envelope)
		}
	}
	return p.child(nil, w)
}

func (p *pass) envelopeNamed(name string) *catalog.Type {
	for _, t := range slices.Concat(p.envelopes, p.catalog.Types()) {
		if t.Name == name && t.Body != nil {
			return t
		}
	}
	return nil
}

func (w *walk) failOutside(envelope *catalog.Type) {
	w.failure = xmldoc.FailureAt(w.scanner.Where(), message.WrongNamespace,
		"%s is outside what the xs:any of the envelope %s allows (%s); correct the document, or widen the wildcard's namespace",
		w.Type, envelope.Name, envelope.Admitted())
}

func (p *pass) kind(name xmlscan.Name) *kind {
	k := p.kinds[name]
	if k == nil {
		if k = (&kind{plan: p.plan(planKey{root: name})}); k.deployed != nil || stage.WorthKeeping(len(p.kinds), k.Type) {
			p.kinds[name] = k
		}
	}
	return k
}

// begin readies a walk for the current element.
func (p *pass) begin(level int, k *kind) *walk {
	if level == len(p.walks) {
		p.walks = append(p.walks, &walk{pass: p, level: level})
	}
	w := p.walks[level]
	if w.reset(k); k.refusal != nil {
		w.fail(k.refusal.Code, "%s", k.refusal.Message)
	}
	return w
}

// child handles an envelope or a document. The root has no outer envelope.
func (p *pass) child(outer, w *walk) bool {
	if w.body != nil {
		return p.envelope(outer, w)
	}
	return p.document(outer, w)
}

func (p *pass) envelope(outer, w *walk) bool {
	if outer != nil && slices.Index(p.envelopes, w.deployed) < slices.Index(p.envelopes, outer.deployed) {
		w.fail(message.TypeNotAllowed, "the envelope %s is inside %s, but the pipeline's envelopes go outermost first (%s); correct their order",
			w.Type, outer.Type, p.envelopes)
	}
	if p.options.ValidateEnvelope {
		w.validateAgainstOwnSchema()
	}
	if w.failure != nil {
		return p.stop(w.failure)
	}
	if !p.spooled(p.spool.OpenEnvelope(&w.Kind)) || !w.whole() {
		return false
	}
	w.collectViolations(message.InvalidEnvelope)
	switch {
	case w.containers == 0 && (w.hadContent || !w.body[0].Matches(p.scanner.Name().Space(), p.scanner.Name().Local())):
		return p.refuse(message.NoBody, "the envelope %s has no element at its Body XPath %s%s; correct the envelope or the path",
			w.Type, w.body, w.nearMiss)
	case w.failure != nil:
		return p.stop(w.failure)
	}
	p.values = w.appendTo(p.values[:0])
	return p.spooled(p.spool.CloseEnvelope(p.values))
}

func (p *pass) document(outer, w *walk) bool {
	s := p.scanner
	if p.options.Validate {
		w.validateAgainstOwnSchema()
	}
	if w.imported != nil {
		w.validate(w.importedBy, w.imported)
	}
	alone := p.options.Recoverable && outer != nil
	if w.failure != nil && !alone {
		return p.stopAtDocument(w.failure, outer)
	}

	start, linesBefore := s.TagStart(), p.beginDocument()
	if !w.whole() {
		return false
	}
	if int64(s.TagEnd()-start) > int64(p.options.Limits.DocumentSize) {
		return p.refuseSize()
	}
	w.collectViolations(message.InvalidDocument)
	switch {
	case w.failure == nil:
	case !alone:
		return p.stopAtDocument(w.failure, outer)
	default:
		line, _ := s.Position()
		placeInBody(w.failure, line-linesBefore)
	}
	return p.endDocument(w)
}

func (p *pass) stopAtDocument(failure *message.Failure, outer *walk) bool {
	if outer != nil {
		failure.Sequence = p.spool.Counts().Found + 1
	}
	return p.stop(failure)
}

// placeInBody relates a failure to a document whose first line is the input's firstLine.
func placeInBody(failure *message.Failure, firstLine int) {
	failure.BodyLine = failure.Line - firstLine + 1
	for i := range failure.More {
		failure.More[i].BodyLine = failure.More[i].Line - firstLine + 1
	}
}
