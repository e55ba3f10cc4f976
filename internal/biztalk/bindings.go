package biztalk

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// bindings is the content of one or more BindingInfo exports.
type bindings struct {
	receivePorts, sendPorts, groups []*xmlscan.Element
	orchestrations, maps, parties   []string
	// schemas holds the .NET names of those that were deployed with the application.
	schemas []string
	// boundTo names the orchestration that uses a port.
	boundTo map[portName]string
	// definedIn names the file of each port.
	definedIn map[portName]string
}

// portName is a name together with its element: SendPort, ReceivePort or DistributionList.
type portName struct{ element, name string }

func nameOf(port *xmlscan.Element) portName {
	return portName{port.Name.Local(), tidyName(port.Attr("Name"))}
}

// tidyName makes a port's name one line with no space around it, as ours must be.
func tidyName(name string) string { return strings.TrimSpace(oneLine(name)) }

func readBindings(paths []string) (*bindings, error) {
	b := &bindings{boundTo: map[portName]string{}, definedIn: map[portName]string{}}
	var seen [][]byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(seen, func(earlier []byte) bool { return bytes.Equal(earlier, content) }) {
			continue
		}
		seen = append(seen, content)
		root, err := xmlscan.ReadTree(bytes.NewReader(content))
		if err == nil {
			err = b.add(path, root)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	slices.Sort(b.maps)
	b.maps = slices.Compact(b.maps)
	return b, nil
}

func (b *bindings) add(path string, root *xmlscan.Element) error {
	if root.Name.Local() != "BindingInfo" {
		return fmt.Errorf("this is not a binding file: its root is %s, not BindingInfo; %s", root.Name.Local(), howToExport)
	}
	receivePorts := find(root, "ReceivePortCollection", "ReceivePort")
	sendPorts := find(root, "SendPortCollection", "SendPort")
	groups := find(root, "DistributionListCollection", "DistributionList")
	for _, port := range slices.Concat(receivePorts, sendPorts, groups) {
		name := nameOf(port)
		switch earlier := b.definedIn[name]; {
		case name.name == "":
			return fmt.Errorf("line %d: this %s has no Name", port.Line, name.element)
		case earlier == path:
			return fmt.Errorf("line %d: there are two of %s %q; remove one", port.Line, name.element, name.name)
		case earlier != "":
			return fmt.Errorf("%s also defines the port %q; choose one by naming it as well as the folder: postroom import FOLDER FILE --out DIR", earlier, name.name)
		}
		b.definedIn[name] = path
		b.maps = append(b.maps, mapsOf(port)...)
	}
	b.receivePorts = append(b.receivePorts, receivePorts...)
	b.sendPorts = append(b.sendPorts, sendPorts...)
	b.groups = append(b.groups, groups...)
	for _, name := range names(root, "FullName", "ModuleRefCollection", "ModuleRef", "TrackedSchemas", "Schema") {
		b.schemas = appendNew(b.schemas, btproj.ParseType(name).Name)
	}
	b.parties = append(b.parties, names(root, "Name", "PartyCollection", "Party")...)
	for _, service := range find(root, "ModuleRefCollection", "ModuleRef", "Services", "Service") {
		if service.Attr("Name") != "" {
			b.orchestrations = append(b.orchestrations, service.Attr("Name"))
		}
		// Role links bind ports too, further down than Ports/Port.
		for _, e := range service.Descendants() {
			if element, isReference := strings.CutSuffix(e.Name.Local(), "Ref"); isReference {
				b.boundTo[portName{element, nameOf(e).name}] = service.Attr("Name")
			}
		}
	}
	return nil
}

func mapsOf(port *xmlscan.Element) (maps []string) {
	for _, list := range []string{"Transforms", "InboundTransforms", "OutboundTransforms"} {
		maps = append(maps, names(port, "FullName", list, "Transform")...)
	}
	return maps
}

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

func locationEndpoint(e *xmlscan.Element) endpoint {
	return endpoint{e.Child("ReceiveLocationTransportType").Attr("Name"), text(e, "Address"), e.Child("ReceiveLocationTransportTypeData")}
}

func transportEndpoint(e *xmlscan.Element) endpoint {
	return endpoint{e.Child("TransportType").Attr("Name"), text(e, "Address"), e.Child("TransportTypeData")}
}

func (e endpoint) is(adapter string) bool { return strings.EqualFold(e.adapter, adapter) }

// String leaves out the parts of an address where a password may stand.
func (e endpoint) String() string {
	address := e.address
	if !e.is(fileAdapter) {
		scheme := ""
		if before, after, found := strings.Cut(address, "://"); found {
			scheme, address = before+"://", after
		}
		address = address[strings.LastIndexByte(address, '@')+1:]
		if end := strings.IndexAny(address, "?;"); end >= 0 {
			address = address[:end]
		}
		if host, route, found := strings.Cut(address, "/"); found {
			address = host + "/" + hideKeys(route, func() string { return "..." })
		}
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

func (b *bindings) fileAddresses() (addresses []string) {
	endpoints := b.locationEndpoints()
	for _, port := range b.sendPorts {
		endpoints = append(endpoints, transportEndpoint(port.Child("PrimaryTransport")), transportEndpoint(port.Child("SecondaryTransport")))
	}
	for _, e := range endpoints {
		if e.is(fileAdapter) && e.address != "" {
			addresses = append(addresses, e.address)
		}
	}
	return addresses
}

// embedded returns the document that e holds, either escaped as its text or,
// in the Deployment Framework's master files, as its child. It returns nil if
// there is none. One that cannot be read disables p.
func embedded(p *Port, e *xmlscan.Element) *xmlscan.Element {
	switch {
	case e == nil:
		return nil
	case len(e.Children) > 0:
		return e.Children[0]
	case strings.TrimSpace(e.Text) == "":
		return nil
	}
	root, err := xmlscan.ReadTreeWith(strings.NewReader(strings.TrimSpace(e.Text)), xmlscan.Options{Charset: "utf-8"})
	if err != nil {
		// The scanner's message is left out: it could quote part of a password.
		p.lack(badSetting, "the %s on line %d of the bindings is not well-formed XML", e.Name.Local(), e.Line)
	}
	return root
}
