package biztalk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// bindings is the content of one or more BindingInfo exports.
type bindings struct {
	paths                           []string
	receivePorts, sendPorts, groups []*xmlscan.Element
	services                        []*xmlscan.Element
	parties                         []string
	// assemblies and schemas name those that were deployed with the application.
	assemblies []string
	schemas    []btproj.Type
}

// portName is a name together with its element: SendPort, ReceivePort or DistributionList.
type portName struct{ element, name string }

func nameOf(port *xmlscan.Element) portName {
	return portName{port.Name.Local(), tidyName(port.Attr("Name"))}
}

// tidyName makes a port's name one line with no space around it, as ours must be.
func tidyName(name string) string { return strings.TrimSpace(oneLine(name)) }

// exportFile is one binding file.
type exportFile struct {
	path string
	// root is nil after an error.
	root *xmlscan.Element
	err  error
	// isConditional is set if it has directives whose outcome depends on the environment.
	isConditional bool
}

// The Deployment Framework's preprocessor puts the comment of such a block in place of its else part.
var (
	whenDeployed = pattern(`(?s)<!--\s*#?ifdef\s+(?:\$\{)?_xml_preprocess\}?\s*-->\s*<!--(.*?)-->.*?<!--\s*#?endif\s*-->`)
	directive    = pattern(`<!--\s*#?(ifdef|if\s*\(|include\s+")|<!--\s*#if\s`)
)

func readExport(path string) *exportFile {
	f := &exportFile{path: path}
	text, err := readText(path)
	if err == nil && whenDeployed().MatchString(text) {
		text = whenDeployed().ReplaceAllString(text, "$1")
		f.root, err = readTreeOf(text)
	} else if err == nil {
		f.root, err = readTree(path)
	}
	if err == nil && f.root.Name.Local() != "BindingInfo" {
		err = fmt.Errorf("this is not a binding file: its root is %s, not BindingInfo; %s", f.root.Name.Local(), howToExport)
	}
	if f.isConditional = directive().MatchString(text); err != nil {
		f.root, f.err = nil, fmt.Errorf("%s: %w", path, err)
	}
	return f
}

func (f *exportFile) receivePorts() []*xmlscan.Element {
	return find(f.root, "ReceivePortCollection", "ReceivePort")
}
func (f *exportFile) sendPorts() []*xmlscan.Element {
	return find(f.root, "SendPortCollection", "SendPort")
}
func (f *exportFile) groups() []*xmlscan.Element {
	return find(f.root, "DistributionListCollection", "DistributionList")
}
func (f *exportFile) ports() []*xmlscan.Element {
	return slices.Concat(f.receivePorts(), f.sendPorts(), f.groups())
}
func (f *exportFile) services() []*xmlscan.Element {
	return find(f.root, "ModuleRefCollection", "ModuleRef", "Services", "Service")
}

// sharesPortWith reports whether the two cannot be imported together.
func (f *exportFile) sharesPortWith(other *exportFile) bool {
	others := other.ports()
	return slices.ContainsFunc(f.ports(), func(a *xmlscan.Element) bool {
		name := nameOf(a)
		return slices.ContainsFunc(others, func(b *xmlscan.Element) bool { return nameOf(b) == name })
	})
}

func mergeExports(files []*exportFile) (*bindings, error) {
	b := new(bindings)
	for _, f := range files {
		if f.err != nil {
			return nil, f.err
		}
		seen := map[portName]bool{}
		for _, port := range f.ports() {
			switch name := nameOf(port); {
			case name.name == "":
				return nil, fmt.Errorf("%s: line %d: this %s has no Name", f.path, port.Line, name.element)
			case seen[name]:
				return nil, fmt.Errorf("%s: line %d: there are two of %s %q; remove one", f.path, port.Line, name.element, name.name)
			default:
				seen[name] = true
			}
		}
		b.add(f)
	}
	return b, nil
}

func (b *bindings) add(f *exportFile) {
	b.paths = append(b.paths, f.path)
	b.receivePorts = append(b.receivePorts, f.receivePorts()...)
	b.sendPorts = append(b.sendPorts, f.sendPorts()...)
	b.groups = append(b.groups, f.groups()...)
	b.parties = append(b.parties, names(f.root, "Name", "PartyCollection", "Party")...)
	b.assemblies = append(b.assemblies, names(f.root, "Name", "ModuleRefCollection", "ModuleRef")...)
	for _, schema := range find(f.root, "ModuleRefCollection", "ModuleRef", "TrackedSchemas", "Schema") {
		b.schemas = appendNew(b.schemas, typeOf(schema, "FullName", "AssemblyQualifiedName"))
	}
	for _, service := range f.services() {
		if name := service.Attr("Name"); name != "" && !slices.ContainsFunc(b.services, hasAttr("Name", name)) {
			b.services = append(b.services, service)
		}
	}
}

// typeOf reads a .NET type from the attribute that has its assembly too, or failing that from the other.
func typeOf(e *xmlscan.Element, plain, qualified string) btproj.Type {
	if t := btproj.ParseType(e.Attr(qualified)); t.Assembly != "" {
		return t
	}
	if parts := strings.Split(e.Attr(qualified), ":"); len(parts) == 3 { // BizTalk 2004 wrote assembly:version:type
		return btproj.Type{Name: parts[2], Assembly: parts[0]}
	}
	return btproj.ParseType(e.Attr(plain))
}

func isTrue(written string) bool { return strings.EqualFold(written, "true") || written == "1" }

// names collects an attribute from the elements at the end of a path.
func names(e *xmlscan.Element, attribute string, path ...string) (values []string) {
	for _, found := range find(e, path...) {
		values = append(values, tidyName(found.Attr(attribute)))
	}
	return values
}

func hasAttr(name, value string) func(*xmlscan.Element) bool {
	return func(e *xmlscan.Element) bool { return e.Attr(name) == value }
}

// endpoint is the adapter of a receive location, or one transport of a send port.
type endpoint struct {
	adapter, address string
	data             *xmlscan.Element
}

// Build servers write their placeholders as $(Name).
var buildPlaceholder = pattern(`\$\(([\w.-]+)\)`)

func addressOf(e *xmlscan.Element) string {
	return buildPlaceholder().ReplaceAllString(text(e, "Address"), "$${$1}")
}

func locationEndpoint(e *xmlscan.Element) endpoint {
	return endpoint{e.Child("ReceiveLocationTransportType").Attr("Name"), addressOf(e), e.Child("ReceiveLocationTransportTypeData")}
}

func transportEndpoint(e *xmlscan.Element) endpoint {
	return endpoint{e.Child("TransportType").Attr("Name"), addressOf(e), e.Child("TransportTypeData")}
}

func (e endpoint) is(adapter string) bool { return strings.EqualFold(e.adapter, adapter) }

// String leaves out the parts of an address where a password may stand.
func (e endpoint) String() string {
	address := e.address
	if !e.is(fileAdapter) && !e.is("SMTP") {
		scheme := ""
		if before, after, found := strings.Cut(address, "://"); found {
			scheme, address = before+"://", after
		}
		address = address[strings.LastIndexByte(address, '@')+1:]
		if end := strings.IndexAny(address, "?;"); end >= 0 {
			address = address[:end]
		}
		steps := strings.Split(address, "/")
		for i, step := range steps {
			if i > 0 && mayBeKey(step) {
				steps[i] = "..."
			}
		}
		address = strings.Join(steps, "/")
		if address = scheme + address; mentionsSecret(address) {
			address = ""
		}
	}
	return strings.TrimSpace(e.adapter + " " + address)
}

func (b *bindings) locationEndpoints() (all []endpoint) {
	for _, port := range b.receivePorts {
		for _, location := range find(port, "ReceiveLocations", "ReceiveLocation") {
			all = append(all, locationEndpoint(location))
		}
	}
	return all
}

func (b *bindings) endpoints() []endpoint {
	endpoints := b.locationEndpoints()
	for _, port := range b.sendPorts {
		endpoints = append(endpoints, transportEndpoint(port.Child("PrimaryTransport")), transportEndpoint(port.Child("SecondaryTransport")))
	}
	return endpoints
}

func (b *bindings) fileAddresses() (addresses []string) {
	for _, e := range b.endpoints() {
		if e.is(fileAdapter) && e.address != "" && !startsWithPlaceholder(e.address) {
			addresses = append(addresses, e.address)
		}
	}
	return addresses
}

// embedded returns the document that e holds, either escaped as its text or,
// in the Deployment Framework's master files, as its child. It returns nil if
// there is none.
func embedded(e *xmlscan.Element) (*xmlscan.Element, error) {
	switch {
	case e == nil:
		return nil, nil
	case len(e.Children) > 0:
		return e.Children[0], nil
	case strings.TrimSpace(e.Text) == "":
		return nil, nil
	}
	root, err := readTreeOf(strings.TrimSpace(e.Text))
	if err != nil {
		// The scanner's message is left out: it could quote part of a password.
		return nil, fmt.Errorf("the %s on line %d of the bindings is not well-formed XML", e.Name.Local(), e.Line)
	}
	return root, nil
}

// embedded is that function for a document without which p cannot run.
func (p *Port) embedded(e *xmlscan.Element) *xmlscan.Element {
	root, err := embedded(e)
	if err != nil {
		p.lack(badSetting, "%v", err)
	}
	return root
}
