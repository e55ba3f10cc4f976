package xmlpack

import (
	"cmp"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// demotion is how to treat the documents that have one root.
type demotion struct {
	root       xmlscan.Name
	promotions []catalog.Promotion
	paths      *xmldoc.PathTree
	// carried marks the promotions whose property an envelope holds too.
	carried []bool
}

func (a *Assembler) demotion(root xmlscan.Name) (*demotion, *message.Failure) {
	cached, _ := a.demotions.Load(root)
	if d, ok := cached.(*demotion); ok {
		return d, nil
	}
	if a.HasEnvelope() {
		if inner := a.forms[len(a.forms)-1].envelope; !inner.Admits(root) {
			return nil, message.Failf(message.WrongNamespace, "%s cannot go in %s, which takes only elements in %s; choose another envelope", root, inner.Name, inner.Admitted())
		}
	}
	t, failure := xmldoc.ResolveType(a.catalog, root, a.documents)
	switch {
	case failure != nil && failure.Code == message.UnknownType && a.options.AllowUnrecognized:
		return &demotion{root: root, paths: new(xmldoc.PathTree)}, nil
	case failure != nil:
		return nil, failure
	case !a.documents.Allows(t):
		return nil, a.documents.Refuse(t, "documents")
	}
	d := &demotion{root: root, promotions: t.Promotions}
	var paths []catalog.Path
	for _, p := range t.Promotions {
		paths, d.carried = append(paths, p.Path), append(d.carried, a.carried[p.Name])
	}
	d.paths = xmldoc.NewPathTree(paths)
	a.demotions.Store(root, d)
	return d, nil
}

// document readies one message after another for writing.
type document struct {
	*Assembler
	// text is the result: UTF-8, with no declaration or DOCTYPE. It is the
	// body itself where that will do, and else it is in buffer.
	text, buffer []byte
	// own holds the document's own values for the properties that envelopes carry.
	own message.Context
	// demoted is set if a value was filled in.
	demoted bool

	plan       *demotion
	properties message.Properties
	body       []byte
	scanner    *xmlscan.Scanner
	matcher    xmldoc.PathMatcher
	found      xmldoc.Values
	edits      []edit
	failure    *message.Failure
}

// edit replaces a range of the source.
type edit struct {
	from, to xmlscan.Offset
	text     []byte
}

// read checks a body, and demotes properties into its empty nodes.
func (d *document) read(properties message.Properties, body []byte) error {
	if limit := int64(d.options.Limits.DocumentSize); int64(len(body)) > limit {
		return message.Failf(message.LimitExceeded, "%s", xmlscan.TooLarge(limit))
	}
	d.properties, d.body, d.own, d.edits, d.demoted, d.failure = properties, body, d.own[:0], d.edits[:0], false, nil
	if d.scanner == nil {
		d.scanner = xmlscan.New(nil, xmlscan.Options{Limits: d.options.Limits.Scanner()})
	}
	s := d.scanner
	for s.Restart(body); d.failure == nil && s.Next() == xmlscan.Start; {
		d.root()
	}
	if s.Err() != nil || d.failure == nil {
		return xmldoc.ScanError(s.Err())
	}
	return d.failure
}

func (d *document) close() {
	if d.scanner != nil {
		d.scanner.Close()
		d.scanner = nil
	}
}

func (d *document) root() {
	s := d.scanner
	if d.plan == nil || d.plan.root != s.Name() {
		if d.plan, d.failure = d.demotion(s.Name()); d.failure != nil {
			return
		}
	}
	// A body that starts with its root is plain UTF-8, so the scanner need not keep a copy.
	start, bare := s.TagStart(), xmlscan.StartsWithTag(d.body)
	if d.buffer = d.buffer[:0]; !bare {
		s.Hold()
		defer s.Release()
		if !d.options.DropInstructions {
			d.buffer = s.AppendInstructions(d.buffer)
		}
	}
	undeclareAt := start
	if d.wouldInheritNamespace() {
		undeclareAt += xmlscan.Offset(len("<") + len(s.QualifiedName()))
	}
	d.found.Reset(len(d.plan.promotions))
	if !d.element(d.matcher.Root(d.plan.paths, s.Name())) {
		return
	}
	source := func(from, to xmlscan.Offset) []byte {
		if bare {
			return d.body[from-start : to-start]
		}
		return s.Source(from, to)
	}
	if bare && len(d.edits) == 0 && undeclareAt == start {
		d.text = source(start, s.TagEnd())
		return
	}
	text, from := d.buffer, start
	if undeclareAt != start {
		text, from = append(append(text, source(from, undeclareAt)...), ` xmlns=""`...), undeclareAt
	}
	if len(d.edits) > 1 { // attributes are filled in the order of their promotions
		slices.SortStableFunc(d.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	}
	for _, e := range d.edits {
		text, from = append(append(text, source(from, e.from)...), e.text...), e.to
	}
	text = append(text, source(from, s.TagEnd())...)
	d.text, d.buffer = text, text
}

func (d *document) wouldInheritNamespace() bool {
	return d.HasEnvelope() && d.forms[len(d.forms)-1].inside.defaultSpace != "" && !d.scanner.DeclaresDefault()
}

// element reads from a start tag to its end tag, unless the scanner stops first.
func (d *document) element(steps []*xmldoc.Node) bool {
	s := d.scanner
	selected, leadsOn := false, false
	for _, at := range steps {
		for _, attribute := range at.Attributes {
			d.attribute(attribute)
		}
		selected, leadsOn = selected || len(at.Ends) > 0, leadsOn || len(at.Elements) > 0
	}
	if !selected && !leadsOn {
		return s.Skip() == xmlscan.End
	}
	nilled, selfClosed := selected && xmldoc.IsNil(s), s.SelfClosed()
	kind := s.Next()
	for _, at := range steps {
		if nilled || kind != xmlscan.End {
			d.found.LeaveOut(at.Ends)
		} else if value := d.note(at.Ends, s.Text()); value != "" {
			d.fillElement(value, selfClosed)
			nilled = true // so that no other path fills it again
		}
	}
	for ; kind == xmlscan.Start; kind = s.Next() {
		if !d.element(d.matcher.Child(steps, s.Name())) {
			return false
		}
		if !leadsOn || d.found.Wanted == 0 {
			return s.SkipSiblings() == xmlscan.End
		}
	}
	return kind == xmlscan.End
}

func (d *document) attribute(at *xmldoc.Node) {
	attr := at.AttributeIn(d.scanner)
	if attr == nil {
		return
	}
	if value := d.note(at.Ends, d.scanner.Value(attr)); value != "" {
		from, to := d.scanner.ValueRange(attr)
		if !slices.ContainsFunc(d.edits, func(e edit) bool { return e.from == from }) {
			d.edits = append(d.edits, edit{from, to, xmlscan.AppendAttrValue(nil, value)})
		}
	}
}

func (d *document) fillElement(value string, selfClosed bool) {
	s := d.scanner
	filled := edit{s.TagStart(), s.TagStart(), xmlscan.AppendText(nil, value)}
	if selfClosed {
		filled.from -= xmlscan.Offset(len("/>"))
		filled.text = slices.Concat([]byte(">"), filled.text, []byte("</"+s.QualifiedName()+">"))
	}
	d.edits = append(d.edits, filled)
}

// note takes the text of a node that promotions select. If the node is empty
// and a property can fill it, note returns the value.
func (d *document) note(paths []int, text []byte) (value string) {
	for _, i := range paths {
		if !d.found.See(i) {
			continue
		}
		promotion, carried := &d.plan.promotions[i], d.plan.carried[i]
		switch empty := len(text) == 0 && promotion.Default == nil; {
		case !empty && carried:
			if own := xmldoc.PromotedText(promotion, text); len(own) > 0 {
				d.own = append(d.own, promotion.With(string(own)))
			}
		case empty && value == "" && (!carried || !d.options.Lossless):
			value = d.valueFor(promotion)
		}
	}
	return value
}

func (d *document) valueFor(promotion *catalog.Promotion) string {
	p, found := d.fixed.Lookup(promotion.Name)
	if !found {
		p, _ = d.properties.Lookup(promotion.Name)
	}
	d.failure = cmp.Or(d.failure, xmldoc.CheckCharacters(promotion.Path.String(), p.Value))
	d.demoted = d.demoted || p.Value != ""
	return xmldoc.InNodeType(p.Value, promotion.NodeType)
}
