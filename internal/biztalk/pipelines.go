package biztalk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const (
	defaultPipelines = "Microsoft.BizTalk.DefaultPipelines."
	stockComponents  = "Microsoft.BizTalk.Component."

	disassembler  = stockComponents + "XmlDasmComp"
	assembler     = stockComponents + "XmlAsmComp"
	validator     = stockComponents + "XmlValidator"
	partyResolver = stockComponents + "PartyRes"
)

// builtInPipelines lists the components of the pipelines that come with BizTalk.
var builtInPipelines = map[string][]string{
	"PassThruReceive": nil, "PassThruTransmit": nil, "XMLReceive": {disassembler, partyResolver}, "XMLTransmit": {assembler},
}

// derivedSettings repeat other settings for the designer's benefit.
var derivedSettings = []string{"HiddenProperties", "DocumentSpecTargetNamespaces", "EnvelopeSpecTargetNamespaces"}

type component struct {
	name string
	settings
}

// components returns those of a port's pipeline, in order, with the port's own
// settings laid over the designer's. It disables p for any but the supported.
func (im *importer) components(p *Port, reference, data *xmlscan.Element, supported ...string) []component {
	designed, problem := im.designedComponents(p, reference)
	// Even where the pipeline is missing, its settings may show what it needs.
	for _, e := range find(embedded(p, data), "Stages", "Stage", "Components", "Component") {
		c := component{btproj.ParseType(e.Attr("Name")).Name, newSettings(p, e.Child("Properties"))}
		if i := slices.IndexFunc(designed, func(d component) bool { return d.name == c.name }); i >= 0 {
			maps.Copy(designed[i].values, c.values)
		} else if designed = append(designed, c); problem == "" {
			problem = "lacks the component " + c.name + " that the bindings configure; import again with the version that is deployed"
		}
	}
	var usable []component
	for _, c := range designed {
		switch short := strings.TrimPrefix(c.name, stockComponents); {
		case short == "FFDasmComp" || short == "FFAsmComp":
			p.lack(flatFile, "its pipeline handles flat files (%s)", short)
		case !slices.Contains(supported, c.name):
			p.lack(otherComponent, "its pipeline has the component %s", short)
		case slices.ContainsFunc(usable, func(earlier component) bool { return earlier.name == c.name }):
			p.lack(otherComponent, "its pipeline has more than one %s", short)
		default:
			usable = append(usable, c)
		}
	}
	if problem != "" && len(usable) == len(designed) {
		p.lack(missingPipeline, "its pipeline, %s, %s", cmp.Or(reference.Attr("Name"), "which has no name"), problem)
	}
	return usable
}

func (im *importer) designedComponents(p *Port, reference *xmlscan.Element) (components []component, problem string) {
	r := btproj.ParseType(reference.Attr("FullyQualifiedName"))
	if r.Assembly == "" { // absent, or in the form of BizTalk 2004
		r = btproj.ParseType(reference.Attr("Name"))
	}
	if names, builtIn := builtInPipelines[strings.TrimPrefix(r.Name, defaultPipelines)]; builtIn {
		for _, name := range names {
			components = append(components, component{name, newSettings(p, nil)})
		}
		return components, ""
	}
	if strings.HasPrefix(r.Name, "Microsoft.BizTalk.Edi") {
		return []component{{r.Name, newSettings(p, nil)}}, ""
	}
	file, problem := im.source.resolve(r, ".btp")
	if problem != "" {
		return nil, problem
	}
	im.pipelinesRead[file] = true
	root, err := readTree(file)
	if err != nil {
		return nil, fmt.Sprintf("cannot be read: %v", err)
	}
	if root.Child("Stages") == nil {
		return nil, "is not a pipeline file: it has no Stages"
	}
	for _, e := range find(root, "Stages", "Stage", "Components", "Component") {
		c := component{btproj.ParseType(text(e, "Name")).Name, newSettings(p, nil)}
		for _, property := range find(e, "Properties", "Property") {
			c.values[property.Attr("Name")] = property.Child("Value")
		}
		components = append(components, c)
	}
	return components, ""
}

func (im *importer) receivePipeline(p *Port, location *xmlscan.Element) config.ReceivePipeline {
	to := config.ReceivePipeline{PassThrough: true}
	for _, c := range im.components(p, location.Child("ReceivePipeline"), location.Child("ReceivePipelineData"), disassembler, validator, partyResolver) {
		switch c.name {
		case disassembler:
			im.disassembler(c, &to)
		case validator:
			to.Validate = true
			to.Documents = im.narrow(p, to.Documents, c.text("DocumentSpecName"))
			if recoverable := c.flag("RecoverableInterchangeProcessing", false); to.Recoverable && !recoverable {
				to.Recoverable = false
				p.note("it is not recoverable here: its disassembler was and its validator was not, and Postroom has one switch for both")
			}
		default:
			continue // nothing that Postroom carries over depends on the party
		}
		c.finish("pipeline", derivedSettings...)
		im.needSchemas(p, to.AllowUnrecognized)
	}
	return to
}

func (im *importer) disassembler(c component, to *config.ReceivePipeline) {
	if to.Validate {
		c.port.lack(otherComponent, "its pipeline validates before it disassembles")
	}
	*to = config.ReceivePipeline{}
	to.Recoverable = c.flag("RecoverableInterchangeProcessing", false)
	to.Validate = c.flag("ValidateDocument", false)
	to.AllowUnrecognized = c.flag("AllowUnrecognizedMessage", false)
	to.Envelopes = im.typeNames(c.port, c.text("EnvelopeSpecNames"), envelopeRoots)
	to.Documents = im.typeNames(c.port, c.text("DocumentSpecNames"), allRoots)
	if to.Validate && to.Envelopes != nil {
		c.port.note("it validates documents but not envelopes; validate_envelope adds that, and enforces xs:any rules that BizTalk may not have")
	}
}

// narrow applies a second list of allowed types to the first. An empty list allows all.
func (im *importer) narrow(p *Port, allowed []string, list string) []string {
	also := im.typeNames(p, list, allRoots)
	if allowed == nil || also == nil {
		return append(allowed, also...)
	}
	both := slices.DeleteFunc(slices.Clone(allowed), func(name string) bool { return !slices.Contains(also, name) })
	if len(both) == 0 {
		p.lack(badSetting, "the components of its pipeline allow no document type in common")
	}
	return both
}

// needSchemas deals with an XML pipeline that may be short of schemas. As a rule
// it then suspends messages; one that lets unrecognized XML pass would send an
// envelope on unopened.
func (im *importer) needSchemas(p *Port, allowsUnrecognized bool) {
	switch {
	case allowsUnrecognized && !im.schemasComplete:
		p.lack(missingSchema, "it lets XML with no schema pass, and schemas are missing, so it could pass an envelope unopened")
	case len(im.catalog.Types()) == 0:
		p.await(noSchemas, "its XML pipeline suspends every message until %s/ has their schemas; import again with the project's folder", schemasFolder)
	}
}

func (im *importer) sendPipeline(p *Port, port *xmlscan.Element) (to config.SendPipeline) {
	for _, c := range im.components(p, port.Child("TransmitPipeline"), port.Child("SendPipelineData"), assembler, validator) {
		if c.name == assembler {
			im.assembler(c, &to)
		} else {
			if to.Envelopes != nil {
				p.lack(otherComponent, "its pipeline validates the envelope after it is built")
			}
			to.Validate = true
			to.Documents = im.narrow(p, to.Documents, c.text("DocumentSpecName"))
		}
		c.finish("pipeline", derivedSettings...)
		im.needSchemas(p, false)
	}
	if to.Documents != nil && !to.Assemble {
		p.lack(otherComponent, "its validator lists document types, which here would also run the assembler")
	}
	return to
}

func (im *importer) assembler(c component, to *config.SendPipeline) {
	const replaceInstructions, removeInstructions, envelopeScope = 1, 2, 1
	to.Assemble = true
	if to.Envelopes = im.typeNames(c.port, c.text("EnvelopeDocSpecNames"), oneEnvelope); to.Envelopes != nil {
		to.Count = xmldoc.NoCount // BizTalk demotes a count like any other value
	}
	to.Documents = im.narrow(c.port, to.Documents, c.text("DocumentSpecNames"))
	to.OmitDeclaration = !c.flag("AddXmlDeclaration", true)
	to.ByteOrderMark = c.flag("PreserveBom", true)
	to.Charset = charset(c.text("TargetCharset"), c.number("TargetCodePage", 0))

	option, instructions := c.number("ProcessingInstructionsOptions", 0), c.text("XmlAsmProcessingInstructions")
	to.DropInstructions = option == replaceInstructions || option == removeInstructions
	if option != removeInstructions {
		to.Instructions = instructions
	}
	if c.number("ProcessingInstructionsScope", 0) != envelopeScope && to.Instructions != "" && to.Envelopes != nil {
		c.port.lack(otherComponent, "its assembler puts processing instructions inside the envelope, and ours puts them before it")
	}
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
