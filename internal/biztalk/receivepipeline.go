package biztalk

import (
	"cmp"
	"slices"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

type receivePipeline struct {
	passThrough, recoverable, validate, allowUnrecognized bool
	documents, envelopes                                  []string
	decode                                                []section
	// flat is nil for XML. Otherwise root is the type of its documents.
	flat section
	root string
	// flatEnds are the types of a flat file's header and trailer.
	flatEnds    []string
	stylesheets []portMap
}

func (p *receivePipeline) settings() section {
	return sectionOf("decode", p.decode, "flat", p.flat, "pass_through", p.passThrough, "recoverable", p.recoverable, "validate", p.validate,
		"allow_unrecognized", p.allowUnrecognized, "documents", p.documents, "envelopes", p.envelopes)
}

// documentTypes is nil if any type will do.
func (p *receivePipeline) documentTypes() []string {
	if p.root != "" {
		return []string{p.root}
	}
	return p.documents
}

// receivePipeline converts that of a location, or of a two-way send port.
func (im *importer) receivePipeline(p *Port, owner *xmlscan.Element) receivePipeline {
	to := receivePipeline{passThrough: true}
	disassembled := false
	for _, c := range im.components(p, owner.Child("ReceivePipeline"), owner.Child("ReceivePipelineData")) {
		isDisassembler := c.name == disassembler || c.name == flatDisassembler
		switch {
		case isDisassembler && (disassembled || to.validate):
			p.lack(otherComponent, "its pipeline has %s after another disassembler or a validator, and a location has one format; give each its own mask", c.shortName())
			continue
		case c.name == disassembler:
			im.disassembler(c, &to)
		case c.name == flatDisassembler && to.passThrough:
			im.flatDisassembler(c, &to)
		case c.name == jsonDecoder && to.passThrough && to.decode == nil:
			root := c.text("RootNode")
			if root != "" {
				root = xmlscan.NewName(c.text("RootNodeNamespace"), root).String()
			}
			to.decode = []section{{{"json", sectionOf("root", root)}}}
			c.done()
			continue // it needs no schema
		case c.name == validator:
			im.receiveValidator(c, &to)
		case c.name == partyResolver:
			continue // nothing that Postroom carries over depends on the party
		default:
			im.receiveCustom(c, &to, disassembled)
			continue
		}
		disassembled = disassembled || isDisassembler
		c.done()
		im.needSchemas(p, to.allowUnrecognized)
	}
	return to
}

func (im *importer) disassembler(c component, to *receivePipeline) {
	to.passThrough = false
	to.recoverable = c.flag("RecoverableInterchangeProcessing", false)
	to.validate = c.flag("ValidateDocument", false)
	to.allowUnrecognized = c.flag("AllowUnrecognizedMessage", false)
	to.envelopes = im.typeNames(c.port, c.text("EnvelopeSpecNames"), envelopeRoots)
	to.documents = im.typeNames(c.port, c.text("DocumentSpecNames"), allRoots)
	if to.stylesheets != nil && (to.documents != nil || to.envelopes != nil || to.validate) {
		c.port.lack(otherComponent, "its pipeline checks what its stylesheet writes, and a map runs after the disassembler; use pipeline.decode with the command: postroom map FILE -")
	}
	if to.validate && to.envelopes != nil {
		c.port.note("it validates documents but not envelopes; validate_envelope adds that, and enforces xs:any rules that BizTalk may not have")
	}
}

func (im *importer) flatDisassembler(c component, to *receivePipeline) {
	header, trailer := im.oneType(c, "HeaderSpecName"), im.oneType(c, "TrailerSpecName")
	to.passThrough, to.root, to.flatEnds = false, im.oneType(c, "DocumentSpecName"), []string{header, trailer}
	flat := sectionOf("document", to.root, "header", header, "trailer", trailer, "preserve_header", c.flag("PreserveHeader", false) && header != "")
	if header == "" {
		flat.set("heading", "keep") // BizTalk reads a row of column names like any other
	}
	to.flat = flat
	to.recoverable = c.flag("RecoverableInterchangeProcessing", false)
	to.validate = c.flag("ValidateDocumentStructure", false)
}

func (im *importer) receiveValidator(c component, to *receivePipeline) {
	to.validate = true
	if listed := c.text("DocumentSpecName"); to.stylesheets == nil {
		to.documents = im.narrow(c.port, to.documents, listed)
	} else {
		c.port.note("it validates what its map reads, as well as what that writes")
	}
	if recoverable := c.flag("RecoverableInterchangeProcessing", false); to.recoverable && !recoverable {
		to.recoverable = false
		c.port.note("it is not recoverable here: its disassembler was and its validator was not, and Postroom has one switch for both")
	}
}

func (im *importer) receiveCustom(c component, to *receivePipeline, disassembled bool) {
	maps := im.stylesheets(c)
	// A map sees documents, so one that came before the disassembler must neither read nor write an envelope.
	needsWholeInput := func(m portMap) bool {
		source, target := im.find([]string{cmp.Or(m.from, m.source)}), im.find([]string{m.target})
		return m.err == nil && (source == nil || target == nil || source[0].Body != nil || target[0].Body != nil)
	}
	switch {
	case maps == nil && !disassembled:
		c.refuseCustom("a command that does its work would go under pipeline.decode")
	case maps == nil:
		c.refuseCustom("it saw each document, as promote and maps do here; a command would go under pipeline.decode, and see the whole input")
	case to.stylesheets != nil:
		c.port.lack(otherComponent, "its pipeline runs one stylesheet after another, and maps do not follow each other; make them one")
	case !disassembled && slices.ContainsFunc(maps, needsWholeInput):
		c.port.lack(otherComponent, "its stylesheet works on the whole input, and a map on documents; use pipeline.decode with the command: postroom map FILE -")
	default:
		to.passThrough, to.stylesheets = false, maps
	}
}
