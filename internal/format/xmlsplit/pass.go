package xmlsplit

import (
	"cmp"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// maxKinds bounds the element names that one run keeps a plan and a count for.
const maxKinds = 4096

// run is the state of one pass over one interchange.
type run struct {
	*Disassembler
	scanner      *xmlscan.Scanner
	result       *Result
	failuresOnly bool
	err          error // why the pass stopped, unless the scanner knows

	// walks[i] serves the envelope or document that has i envelopes around it.
	walks  []*walk
	kinds  map[xmlscan.Name]*kind
	record []byte
	// recordStart is where the record being written starts in the spool.
	recordStart int64
	// rest takes a document after its start tag: the run itself, or excerpt.
	rest    io.Writer
	excerpt excerpt
	// inherited counts the bytes of namespace declarations added since rootStart.
	inherited int64
	rootStart xmlscan.Offset
}

// kind is a plan as one run uses it.
type kind struct {
	*plan
	number int // in Result.kinds; 0 where there are too many to list
	good   int // documents that did not fail

	// schema and root are looked up when validation first needs them.
	schema *xsd.Schema
	root   *xsd.Element
}

func (r *run) disassemble(in Input) (*Result, error) {
	r.scanner = xmlscan.New(in.Reader, xmlscan.Options{Charset: in.Charset, Limits: r.options.Limits})
	defer r.scanner.Close()
	r.result = &Result{interchange: in.Interchange, alone: in.Alone, input: in.Again, records: spool.New(in.TempDir)}
	r.failuresOnly, r.rest, r.err = in.FailuresOnly, nil, nil
	clear(r.kinds)

	if r.scanner.Next() == xmlscan.Start && r.root(in.Alone) {
		r.scanner.Next()
	}
	if err := cmp.Or(r.err, xmldoc.ScanError(r.scanner.Err())); err != nil {
		r.result.Close()
		return nil, err
	}
	if charset := r.scanner.Charset(); charset != "" && in.Alone == nil {
		in.Interchange.Context = in.Interchange.Context.Set(message.SourceCharset.With(charset))
	}
	return r.result, nil
}

// The methods below return false once the pass has stopped.

func (r *run) stop(err error) bool {
	r.err = err
	return false
}

// refuse stops the pass with a failure at the current element.
func (r *run) refuse(code message.Code, format string, args ...any) bool {
	return r.stop(xmldoc.FailureAt(r.scanner.Where(), code, format, args...))
}

func (r *run) refuseSize() bool {
	return r.refuse(message.LimitExceeded, "%s", xmlscan.TooLarge(r.options.Limits.DocumentSize))
}

// contained handles the current element, a child of an envelope's container.
func (r *run) contained(outer *walk) bool {
	if name := r.scanner.Name(); name != outer.lastName {
		outer.lastName, outer.lastKind = name, r.kind(name)
		outer.lastAdmitted = outer.deployed == nil || outer.level == 0 && r.body != nil || outer.deployed.Admits(name)
	}
	w := r.begin(outer.level+1, outer.lastKind)
	if !outer.lastAdmitted {
		w.failOutside(outer.deployed)
	}
	if len(outer.validators) > 0 {
		w.matchBody(outer)
	}
	return r.child(outer, w)
}

// root handles the root element. alone is set if it once stood in an envelope,
// whose rules then hold for it still.
func (r *run) root(alone *message.Message) bool {
	name := r.scanner.Name()
	r.inherited, r.rootStart = 0, r.scanner.TagStart()
	wasInside := alone != nil && alone.Envelope != nil
	w := r.begin(0, r.result.addKind(r.plan(planKey{name, r.body != nil && !wasInside})))
	if wasInside && (r.body == nil || alone.Envelope.Parent != nil) {
		if envelope := r.envelopeNamed(alone.Envelope.Type); envelope != nil && !envelope.Admits(name) {
			w.failOutside(envelope)
		} else if envelope != nil && r.options.ValidateEnvelope {
			w.matchAlone(envelope)
		}
	}
	return r.child(nil, w)
}

func (r *run) envelopeNamed(name string) *catalog.Type {
	for _, t := range slices.Concat(r.envelopes, r.catalog.Types()) {
		if t.Name == name && t.Body != nil {
			return t
		}
	}
	return nil
}

func (w *walk) failOutside(envelope *catalog.Type) {
	w.failure = xmldoc.FailureAt(w.scanner.Where(), message.WrongNamespace,
		"%s is outside what the xs:any of the envelope %s allows (%s); correct the document, or widen the wildcard's namespace",
		w.name, envelope.Name, envelope.Admitted())
}

func (r *run) kind(name xmlscan.Name) *kind {
	k := r.kinds[name]
	if k == nil {
		p := r.plan(planKey{root: name})
		if len(r.kinds) >= maxKinds && p.deployed == nil {
			return &kind{plan: p}
		}
		k = r.result.addKind(p)
		r.kinds[name] = k
	}
	return k
}

// begin readies a walk for the current element.
func (r *run) begin(level int, k *kind) *walk {
	if level == len(r.walks) {
		r.walks = append(r.walks, &walk{run: r, level: level})
	}
	w := r.walks[level]
	if w.reset(k); k.refusal != nil {
		w.fail(k.refusal.Code, "%s", k.refusal.Message)
	}
	return w
}

// child handles an envelope or a document. The root has no outer envelope.
func (r *run) child(outer, w *walk) bool {
	if w.body != nil {
		return r.envelope(outer, w)
	}
	return r.document(outer, w)
}

func (r *run) envelope(outer, w *walk) bool {
	if outer != nil && slices.Index(r.envelopes, w.deployed) < slices.Index(r.envelopes, outer.deployed) {
		w.fail(message.TypeNotAllowed, "the envelope %s is inside %s, but the pipeline's envelopes go outermost first (%s); correct their order",
			w.name, outer.name, r.envelopes)
	}
	if r.options.ValidateEnvelope {
		w.validateAgainstOwnSchema()
	}
	if w.failure != nil {
		return r.stop(w.failure)
	}
	r.result.Envelopes++
	slot, ok := r.writeEnvelopeStart(w.kind)
	if !ok || !w.whole() {
		return false
	}
	w.collectViolations(message.InvalidEnvelope)
	switch {
	case w.containers == 0 && (w.hadContent || !w.body[0].Matches(r.scanner.Name().Space(), r.scanner.Name().Local())):
		return r.refuse(message.NoBody, "the envelope %s has no element at its Body XPath %s%s; correct the envelope or the path",
			w.name, w.body, w.nearMiss)
	case w.failure != nil:
		return r.stop(w.failure)
	}
	return r.writeEnvelopeEnd(w, slot)
}

func (r *run) document(outer, w *walk) bool {
	s := r.scanner
	r.result.Found++
	if r.options.Validate {
		w.validateAgainstOwnSchema()
	}
	if w.imported != nil {
		w.validate(w.importedBy, w.imported)
	}
	alone := r.options.Recoverable && outer != nil
	if w.failure != nil && !alone {
		return r.stopAtDocument(w.failure, outer)
	}

	start, linesBefore := s.TagStart(), r.beginDocument()
	if !w.whole() {
		return false
	}
	if int64(s.TagEnd()-start) > r.options.Limits.DocumentSize {
		return r.refuseSize()
	}
	w.collectViolations(message.InvalidDocument)
	switch {
	case w.failure == nil:
		w.good++
	case !alone:
		return r.stopAtDocument(w.failure, outer)
	default:
		r.result.Failed++
		line, _ := s.Position()
		placeInBody(w.failure, r.result.Found, line-linesBefore)
	}
	return r.endDocument(w)
}

func (r *run) stopAtDocument(failure *message.Failure, outer *walk) bool {
	if outer != nil {
		failure.Sequence = r.result.Found
	}
	return r.stop(failure)
}

// placeInBody relates a failure to a document whose first line is the input's firstLine.
func placeInBody(failure *message.Failure, sequence, firstLine int) {
	failure.Sequence, failure.BodyLine = sequence, failure.Line-firstLine+1
	for i := range failure.More {
		failure.More[i].BodyLine = failure.More[i].Line - firstLine + 1
	}
}
