package biztalk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

type sendPipeline struct {
	// format is flat with its section, or else empty.
	format               entry
	assemble, validate   bool
	documents, envelopes []string
	// output has the settings for how the text is written.
	output      section
	encode      []section
	stylesheets []portMap
}

func (p *sendPipeline) settings() (s section) {
	if p.format.key != "" {
		s = append(s, p.format)
	}
	s = append(s, sectionOf("assemble", p.assemble, "envelopes", p.envelopes, "documents", p.documents, "validate", p.validate)...)
	return slices.Concat(s, p.output, sectionOf("encode", p.encode))
}

// sendPipeline converts that of a send port, or of a two-way location.
func (im *importer) sendPipeline(p *Port, reference, data *xmlscan.Element) (to sendPipeline) {
	for _, c := range im.components(p, reference, data) {
		isXML := to.format.key == "" && to.envelopes == nil && to.encode == nil
		switch {
		case c.name == assembler && isXML && !to.assemble:
			im.assembler(c, &to)
		case c.name == flatAssembler && isXML && !to.assemble:
			im.flatAssembler(c, &to)
		case c.name == jsonEncoder && to.format.key == "" && to.encode == nil:
			to.encode = []section{{{"json", sectionOf("remove_outer_envelope", c.flag("RemoveOuterEnvelope", false))}}}
			c.done()
			continue // it needs no schema
		case c.name == validator && isXML:
			to.validate, to.documents = true, im.narrow(p, to.documents, c.text("DocumentSpecName"))
		case c.name == validator:
			p.lack(otherComponent, "its pipeline validates the envelope after it is built")
		default:
			im.sendCustom(c, &to, isXML)
			continue
		}
		c.done()
		im.needSchemas(p, false)
	}
	if to.documents != nil && !to.assemble && to.format.key == "" {
		to.assemble = true
		p.note("its validator lists document types, which here runs the XML assembler too")
	}
	return to
}

func (im *importer) sendCustom(c component, to *sendPipeline, isXML bool) {
	switch maps := im.stylesheets(c); {
	case maps == nil:
		c.refuseCustom("a command that does its work would go under pipeline.encode")
	case !isXML || to.validate || to.documents != nil || to.stylesheets != nil:
		c.port.lack(otherComponent, "its stylesheet follows other work of its pipeline, and a map comes first; use pipeline.encode with the command: postroom map FILE -")
	default:
		if to.assemble {
			c.port.note("its XML assembler is dropped, as the stylesheet writes the output; empty promoted fields are not filled from properties")
		}
		to.assemble, to.output, to.stylesheets = false, nil, maps
	}
}

func (im *importer) assembler(c component, to *sendPipeline) {
	const replaceInstructions, removeInstructions, envelopeScope = 1, 2, 1
	to.assemble = true
	if to.envelopes = im.typeNames(c.port, c.text("EnvelopeDocSpecNames"), oneEnvelope); to.envelopes != nil {
		to.output.set("count", xmldoc.NoCount) // BizTalk demotes a count like any other value
	}
	to.documents = im.narrow(c.port, to.documents, c.text("DocumentSpecNames"))
	to.output.set("charset", charset(c.text("TargetCharset"), c.number("TargetCodePage", 0)))
	to.output.set("byte_order_mark", c.flag("PreserveBom", true))
	to.output.set("omit_declaration", !c.flag("AddXmlDeclaration", true))

	option, instructions := c.number("ProcessingInstructionsOptions", 0), c.text("XmlAsmProcessingInstructions")
	if option == removeInstructions {
		instructions = ""
	}
	to.output.set("instructions", instructions)
	to.output.set("drop_instructions", option == replaceInstructions || option == removeInstructions)
	if c.number("ProcessingInstructionsScope", 0) != envelopeScope && instructions != "" && to.envelopes != nil {
		c.port.lack(otherComponent, "its assembler puts processing instructions inside the envelope, and ours puts them before it")
	}
}

func (im *importer) flatAssembler(c component, to *sendPipeline) {
	header, trailer := im.oneType(c, "HeaderSpecName"), im.oneType(c, "TrailerSpecName")
	to.format = entry{"flat", sectionOf("document", im.oneType(c, "DocumentSpecName"), "header", header, "trailer", trailer)}
	if header != "" || trailer != "" {
		to.output.set("count", xmldoc.NoCount)
	}
	to.output.set("charset", charset(c.text("TargetCharset"), c.number("TargetCodePage", 0)))
	to.output.set("byte_order_mark", c.flag("PreserveBom", false))
}

// charset prefers the name, which a port can override, unless it is one of the
// designer's captions, such as "Western-European (1252)".
func charset(name string, codePage int) string {
	if name == "(None)" {
		return ""
	}
	if _, known := xmlscan.LookupCharset(name); known || name == "" || codePage == 0 {
		return name
	}
	switch {
	case 1250 <= codePage && codePage <= 1258:
		return fmt.Sprint("windows-", codePage)
	case 28591 <= codePage && codePage <= 28605:
		return fmt.Sprint("ISO-8859-", codePage-28590)
	default:
		return cmp.Or(map[int]string{
			65001: "UTF-8", 1200: "UTF-16", 1201: "UTF-16BE", 20127: "US-ASCII", 932: "Shift_JIS", 936: "GBK", 949: "EUC-KR", 950: "Big5",
		}[codePage], name)
	}
}
