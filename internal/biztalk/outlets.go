package biztalk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/soap"
)

// outlet is where messages enter the MessageBox: a location, the replies of a
// send port, or the failures of either.
type outlet struct {
	port *Port
	// location is nil for a send port.
	location *location
	// context is what all its messages have.
	context    message.Context
	pipeline   *receivePipeline
	maps       []portMap
	isFailures bool
	kinds      []kind
}

// kind is a type of message that an outlet may publish.
type kind struct {
	// name is empty for bytes that no disassembler has read, and anyType where no schema is needed.
	name string
	// promoters are the types whose promotions it may carry.
	promoters []*catalog.Type
}

const anyType = "*"

func (im *importer) outlets() (outlets []*outlet) {
	withFailures := func(o *outlet, routesFailures bool) {
		if routesFailures {
			outlets = append(outlets, &outlet{port: o.port, location: o.location, isFailures: true, context: o.context})
		}
	}
	for _, port := range im.receivePorts {
		for _, l := range port.locations {
			if l.Status() == Disabled {
				continue
			}
			o := &outlet{port: l.Port, location: l, pipeline: &l.pipeline, maps: port.maps, context: message.Context{message.ReceivePortName.With(port.name)}}
			if len(l.inlets) == 1 && l.inlets[0].operation != "" {
				o.context = append(o.context, message.Operation.With(l.inlets[0].operation))
			}
			outlets = append(outlets, o)
			withFailures(&outlet{port: l.Port, location: l, context: message.Context{message.ErrorReceivePortName.With(port.name)}}, port.routeFailed)
		}
	}
	for _, p := range im.sendPorts {
		if len(p.Lacks) > 0 {
			continue
		}
		if p.isTwoWay {
			outlets = append(outlets, &outlet{port: p.Port, pipeline: &p.replyPipeline, maps: p.replyMaps, context: message.Context{message.SendPortName.With(p.Name)}})
		}
		withFailures(&outlet{port: p.Port, context: message.Context{message.ErrorSendPortName.With(p.Name)}}, p.routeFailed)
	}
	for _, o := range outlets {
		o.kinds = im.kinds(o)
	}
	return outlets
}

// kinds lists what an outlet may publish once its maps have run.
func (im *importer) kinds(o *outlet) (kinds []kind) {
	if o.isFailures || o.pipeline.passThrough {
		return []kind{{}}
	}
	isEnvelope := func(t *catalog.Type) bool { return t.Body != nil }
	envelopes := slices.DeleteFunc(slices.Clone(im.catalog.Types()), func(t *catalog.Type) bool { return !isEnvelope(t) })
	documents := slices.DeleteFunc(slices.Clone(im.catalog.Types()), isEnvelope)
	if listed := o.pipeline.documentTypes(); listed != nil {
		documents, envelopes = im.find(listed), append(envelopes, im.find(o.pipeline.flatEnds)...)
	}
	for _, t := range documents {
		k := kind{t.Name, append(slices.Clip(envelopes), t)}
		if i := slices.IndexFunc(o.maps, func(m portMap) bool { return m.takes(t.Name) }); i >= 0 {
			k.name = cmp.Or(o.maps[i].target, anyType)
			k.promoters = append(k.promoters, im.find([]string{k.name})...)
		}
		kinds = append(kinds, k)
	}
	if o.pipeline.allowUnrecognized || len(im.catalog.Types()) == 0 {
		kinds = append(kinds, kind{anyType, envelopes})
	}
	return kinds
}

func (im *importer) find(names []string) (types []*catalog.Type) {
	for _, name := range names {
		found, _ := im.catalog.Find(name) // the check of the configuration reports one that is not there
		types = append(types, found...)
	}
	return types
}

// feed is an outlet, as far as its messages may match one filter.
type feed struct {
	*outlet
	mayLackSchema bool
	// ambiguous is a type that the filter needs, and that several schemas declare.
	ambiguous string
}

// probe is a filter to try on what is known of a message.
type probe struct {
	*filter.Filter
	// namesOnlyFaults is set if it asks for no type that a location's message could have.
	namesOnlyFaults bool
}

// feeding returns the outlets whose messages may match the known clauses of a filter.
func (im *importer) feeding(s *subscriber, outlets []*outlet) (found []feed) {
	var texts []string
	for _, a := range s.alternatives {
		tests := []string{"(exists BTS.MessageType or not exists BTS.MessageType)"}
		for _, c := range a {
			tests = append(tests, cmp.Or(c.tested, tests[0]))
		}
		texts = append(texts, strings.Join(tests, " and "))
	}
	parsed, _, err := filter.Parse(strings.Join(texts, " or "), im.scope, asSQLServer)
	if err != nil { // each clause has been parsed, so there is none
		return nil
	}
	types := parsed.Values(message.MessageType.Name)
	f := probe{parsed, len(types) > 0 && !slices.ContainsFunc(types, func(name string) bool { return !slices.Contains(soap.FaultTypes(), strings.TrimSpace(name)) })}
	for _, o := range outlets {
		kinds := slices.DeleteFunc(slices.Clone(o.kinds), func(k kind) bool { return !f.mayMatch(o, k) })
		if len(kinds) == 0 {
			continue
		}
		matching := feed{outlet: o}
		for _, k := range kinds {
			matching.mayLackSchema = matching.mayLackSchema || k.name == "" || k.name == anyType
			matching.ambiguous = cmp.Or(matching.ambiguous, im.ambiguousType(f, o, k))
		}
		found = append(found, matching)
	}
	return found
}

func (f probe) mayMatch(o *outlet, k kind) bool {
	known := o.context
	if k.name != "" {
		known = append(slices.Clip(known), message.MessageType.With(k.name))
	}
	matched, certain := f.Decide(known, func(name message.Name) bool {
		switch _, isSet := o.context.Lookup(name); {
		case isSet:
			return true
		case name == message.MessageType.Name:
			return k.name != anyType || f.namesOnlyFaults
		case slices.ContainsFunc(k.promoters, func(t *catalog.Type) bool { return promotes(t, name) }):
			return false
		case name.Namespace() == message.ErrorReportNamespace || o.isFailures:
			return (name.Namespace() == message.ErrorReportNamespace) != o.isFailures
		case name == message.ReceivePortName.Name || name == message.SendPortName.Name:
			return true
		default: // a transport may set others of BizTalk's properties, and those in a path
			return o.location == nil || o.location.folder != "" && (name == message.Operation.Name || !message.IsSystem(name.Namespace()))
		}
	})
	return matched || !certain
}

func (im *importer) ambiguousType(f probe, o *outlet, k kind) string {
	if o.isFailures || o.pipeline.documentTypes() != nil {
		return ""
	}
	isAmbiguous := func(t *catalog.Type) bool { return len(im.catalog.Lookup(t.Root)) > 1 }
	isUsable := func(t *catalog.Type) bool { return t.Body == nil && !isAmbiguous(t) }
	for _, t := range k.promoters {
		// A filter that needs nothing of the type may as well be meant for any other.
		if t.Body == nil && isAmbiguous(t) && (t.Name != k.name || !f.mayMatch(o, kind{name: "another"}) || !slices.ContainsFunc(im.catalog.Types(), isUsable)) {
			return t.Name
		}
	}
	return ""
}
