package biztalk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const (
	defaultPipelines = "Microsoft.BizTalk.DefaultPipelines."
	stockComponents  = "Microsoft.BizTalk.Component."

	disassembler     = stockComponents + "XmlDasmComp"
	assembler        = stockComponents + "XmlAsmComp"
	flatDisassembler = stockComponents + "FFDasmComp"
	flatAssembler    = stockComponents + "FFAsmComp"
	jsonDecoder      = stockComponents + "JsonDecoder"
	jsonEncoder      = stockComponents + "JsonEncoder"
	validator        = stockComponents + "XmlValidator"
	partyResolver    = stockComponents + "PartyRes"
)

// builtInPipelines lists the components of the pipelines that come with BizTalk.
var builtInPipelines = map[string][]string{
	"PassThruReceive": nil, "PassThruTransmit": nil, "XMLReceive": {disassembler, partyResolver}, "XMLTransmit": {assembler},
}

type component struct {
	name string
	settings
}

func (c component) shortName() string { return strings.TrimPrefix(c.name, stockComponents) }

func (c component) done() {
	// These repeat other settings for the designer's benefit.
	c.ignore("HiddenProperties", "DocumentSpecTargetNamespaces", "EnvelopeSpecTargetNamespaces")
	c.finish("pipeline")
}

// refuseCustom says where a program could do the work of a component that Postroom lacks.
func (c component) refuseCustom(where string) {
	var set []string
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		if inUse(c.values[name]) {
			set = append(set, name)
		}
	}
	with := ""
	if set != nil {
		with = ", set with " + strings.Join(set, ", ")
	}
	c.port.lack(otherComponent, "its pipeline has the component %s%s; %s", c.shortName(), with, where)
}

func pipelineType(reference *xmlscan.Element) btproj.Type {
	return typeOf(reference, "Name", "FullyQualifiedName")
}

// components returns those of a port's pipeline, in order, with the port's own settings laid over the designer's.
func (im *importer) components(p *Port, reference, data *xmlscan.Element) []component {
	t := pipelineType(reference)
	stock, isBuiltIn := builtInPipelines[strings.TrimPrefix(t.Name, defaultPipelines)]
	var designed []component
	problem := ""
	switch {
	case isBuiltIn:
		for _, name := range stock {
			designed = append(designed, component{name, im.settingsOf(p, nil)})
		}
	case strings.HasPrefix(t.Name, "Microsoft.BizTalk.Edi"):
		return []component{{t.Name, im.settingsOf(p, nil)}}
	default:
		designed, problem = im.designedComponents(p, t)
	}
	for _, e := range find(p.embedded(data), "Stages", "Stage", "Components", "Component") {
		c := component{btproj.ParseType(e.Attr("Name")).Name, im.settingsOf(p, e.Child("Properties"))}
		switch i := slices.IndexFunc(designed, func(d component) bool { return d.name == c.name }); {
		case i >= 0:
			maps.Copy(designed[i].values, c.values)
		case isBuiltIn:
			p.note("it has settings for %s, left over from an earlier pipeline; they have no effect, here or in BizTalk", c.shortName())
		default: // even where the pipeline is missing, its settings may show what it needs
			designed = append(designed, c)
			problem = cmp.Or(problem, "lacks the component "+c.name+" that the bindings configure; import again with the version that is deployed")
		}
	}
	if problem != "" {
		p.lack(missingPipeline, "its pipeline, %s, %s", cmp.Or(t.Name, "which has no name"), problem)
	}
	return designed
}

func (im *importer) designedComponents(p *Port, pipeline btproj.Type) (components []component, problem string) {
	file, problem := im.deployed.resolve(pipeline, ".btp")
	if problem != "" {
		return nil, problem
	}
	root, err := readTree(file)
	if err != nil {
		return nil, fmt.Sprintf("cannot be read: %v", err)
	}
	if root.Child("Stages") == nil {
		return nil, "is not a pipeline file: it has no Stages"
	}
	for _, e := range find(root, "Stages", "Stage", "Components", "Component") {
		c := component{btproj.ParseType(text(e, "Name")).Name, im.settingsOf(p, nil)}
		for _, property := range find(e, "Properties", "Property") {
			if value := property.Child("Value"); value != nil {
				c.values[property.Attr("Name")] = value
			}
		}
		components = append(components, c)
	}
	return components, ""
}

// oneType reads a setting that names the schema of a flat file's documents, header or trailer.
func (im *importer) oneType(c component, setting string) string {
	names := im.typeNames(c.port, c.text(setting), allRoots)
	if len(names) > 1 {
		c.port.lack(missingSchema, "its %s has several roots; keep one of %s", setting, strings.Join(names, ", "))
	}
	return append(names, "")[0]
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
