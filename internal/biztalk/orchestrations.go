package biztalk

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// standIn is the making of the ports through which a service can take an orchestration's place.
type standIn struct {
	*importer
	outcome *Orchestration
	// bound holds the physical ports of each logical port or role, and logical their names in order.
	bound   map[string][]portName
	logical []string
	held    *sendPort
}

func (im *importer) standInFor(service *xmlscan.Element) {
	name := tidyName(service.Attr("Name"))
	s := &standIn{importer: im, outcome: &Orchestration{Name: name}, bound: map[string][]portName{}, held: &sendPort{isStandIn: true}}
	im.report.Orchestrations = append(im.report.Orchestrations, s.outcome)
	for s.held.Port = (&Port{Name: name, canHold: true}); im.findSubscriber(s.held.Name) != nil; {
		s.held.Name += " service"
	}
	// Role links bind ports too, further down than Ports/Port.
	for _, logical := range slices.Concat(find(service, "Ports", "Port"), find(service, "Roles", "Role")) {
		for _, e := range logical.Descendants() {
			if element, isReference := strings.CutSuffix(e.Name.Local(), "Ref"); isReference && nameOf(e).name != "" && slices.Contains([]string{"ReceivePort", "SendPort", "DistributionList"}, element) {
				s.logical = appendNew(s.logical, logical.Attr("Name"))
				s.bound[logical.Attr("Name")] = appendNew(s.bound[logical.Attr("Name")], portName{element, nameOf(e).name})
			}
		}
	}
	f := im.deployed.flows[service.Attr("Name")]
	if f == nil {
		f = s.withoutSource()
	} else {
		s.outcome.File, s.outcome.Calls = im.source.shown(f.path), f.calls
	}
	for _, name := range f.maps {
		s.addMap(name)
	}
	s.addUnusedBindings(f)
	for _, step := range f.receives {
		s.hold(step)
	}
	for _, step := range f.sends {
		s.feed(step)
	}
	if f.isInvokable {
		s.outcome.Notes = append(s.outcome.Notes, "another orchestration starts it")
	}
	s.addHoldingPort()
}

// addMap lists the copy of an orchestration's map, or else its name, and says if the service cannot use it.
func (s *standIn) addMap(name string) {
	shown := name
	if file, _ := s.deployed.resolveMap(name); s.copies[file] != "" {
		shown = "./" + filepath.ToSlash(s.copies[file])
		if err := s.loadMap(s.copies[file]).err; err != nil {
			s.outcome.Notes = append(s.outcome.Notes, fmt.Sprintf("its map %s is refused: %s", name, s.relative(err.Error())))
		}
	}
	s.outcome.Maps = append(s.outcome.Maps, shown)
}

func (s *standIn) withoutSource() *flow {
	s.outcome.Notes = append(s.outcome.Notes, "its .odx is in none of the folders given, is in several, or cannot be read, so only its bound ports are known")
	isReceivePort := func(p portName) bool { return p.element == "ReceivePort" }
	if !slices.ContainsFunc(s.logical, func(name string) bool { return slices.ContainsFunc(s.bound[name], isReceivePort) }) {
		s.held.alternatives = []alternative{unknownAlternative}
		s.held.loseFilter(unknownFilter, "the bindings do not say what it subscribes to; import again with its project's folder")
	}
	return new(flow)
}

// addUnusedBindings adds a step for each bound port at which the design shows none,
// as it may be another version than was deployed, or hand the port to an orchestration that it calls.
func (s *standIn) addUnusedBindings(f *flow) {
	for _, logical := range s.logical {
		lacks := func(steps []step, isReply bool) bool {
			return !slices.ContainsFunc(steps, func(st step) bool { return st.port == logical && st.isReply == isReply })
		}
		for _, physical := range s.bound[logical] {
			if physical.element == "ReceivePort" {
				if lacks(f.receives, false) {
					f.receives = append(f.receives, step{port: logical})
				}
				continue
			}
			if lacks(f.sends, false) {
				f.sends = append(f.sends, step{port: logical})
			}
			if p := s.findSendPort(physical.name); p != nil && p.isTwoWay && lacks(f.receives, true) {
				f.receives = append(f.receives, step{port: logical, isReply: true})
			}
		}
	}
}

// messageType returns nil unless a step's message has one schema.
func (s *standIn) messageType(st step) *catalog.Type {
	reference := s.deployed.schemaType(st.messageType)
	file, _ := s.deployed.resolve(reference, ".xsd")
	if types := s.typesIn(file, reference.Root); len(types) == 1 {
		return types[0]
	}
	return nil
}

// describe names a step's message, and the ports at its other end.
func (s *standIn) describe(st step, preposition string) string {
	what := cmp.Or(st.messageType, "a message")
	if t := s.messageType(st); t != nil {
		what = t.Name
	}
	var ends []string
	for _, physical := range s.bound[st.port] {
		ends = append(ends, physical.name)
	}
	switch {
	case ends != nil:
	case st.direct == messageBox:
		ends = []string{"the MessageBox"}
	case st.direct != "":
		ends = []string{"another orchestration"}
	default:
		ends = []string{"its port " + st.port + ", which is not bound"}
	}
	if st.isReply {
		what += " as a reply"
	}
	return fmt.Sprintf("%s %s %s", what, preposition, strings.Join(ends, ", "))
}

// hold subscribes to what a step receives. Clauses that cannot be carried over
// are dropped, and so are correlations, since to hold too much loses nothing.
func (s *standIn) hold(st step) {
	description := s.describe(st, "from")
	if st.filter != nil {
		description += ", with a filter"
	}
	s.outcome.Receives = appendNew(s.outcome.Receives, description)
	var origins [][]statement
	for _, physical := range s.bound[st.port] {
		switch physical.element {
		case "ReceivePort":
			origins = append(origins, []statement{equals("BTS.ReceivePortName", physical.name)})
		case "SendPort":
			s.held.alternatives = append(s.held.alternatives, s.knownClauses([]statement{equals("BTS.SPName", physical.name)}))
		}
	}
	if st.direct == messageBox {
		origins = append(origins, nil)
	}
	filters := st.filter
	if filters == nil {
		filters = [][]statement{nil}
	}
	for _, origin := range origins {
		for _, statements := range filters {
			if t := s.messageType(st); t != nil && !slices.ContainsFunc(statements, func(s statement) bool { return s.property == "BTS.MessageType" && s.operator == "0" }) {
				statements = slices.Concat([]statement{equals("BTS.MessageType", t.Name)}, statements)
			}
			known := s.knownClauses(slices.Concat(origin, statements))
			switch {
			case known != nil:
			case st.namesSchema() && s.deployed.schemaType(st.messageType).Files(s.deployed.all, ".xsd") == nil:
				// Such a message has no schema here, so only a pipeline that allows that can publish one.
				test := "BTS.MessageType == " + filter.Quote(oneLine(st.messageType))
				known = alternative{clause{text: literal(test), tested: test}}
				s.held.loseFilter(unknownFilter, "it takes %s from the MessageBox, whose schema is in none of the projects given; import again with its project's folder", st.messageType)
			default:
				known = unknownAlternative
				s.held.loseFilter(unknownFilter, "what it takes from the MessageBox at its port %s cannot be put as a filter here", st.port)
			}
			s.held.alternatives = append(s.held.alternatives, known)
		}
	}
}

func (s *standIn) knownClauses(statements []statement) (known alternative) {
	for _, statement := range statements {
		if c := s.clause(new(Port), statement); c.tested != "" {
			known = append(known, c)
		} else {
			s.held.note("it holds more than the orchestration took, since a test of %s is not carried over", statement.property)
		}
	}
	return known
}

func (s *standIn) addHoldingPort() {
	p := s.held
	if p.alternatives == nil {
		return
	}
	var distinct []alternative
	for _, a := range p.alternatives {
		if !slices.ContainsFunc(distinct, func(other alternative) bool { return slices.Equal(a, other) }) {
			distinct = append(distinct, a)
		}
	}
	p.alternatives, p.description = distinct, "Stands in for the orchestration of this name."
	s.outcome.Notes = append(s.outcome.Notes, p.Notes...)
	if p.canHold {
		s.outcome.HeldAt = p.Name
		p.lack(orchestration, "give it a transport to the service that takes the orchestration's place, and start it")
	}
	for _, reason := range p.Lacks {
		if reason.Cause == unknownFilter {
			s.outcome.Notes = append(s.outcome.Notes, reason.Text)
		}
	}
	s.sendPorts = append(s.sendPorts, p)
}

// feed adds the location that takes what a step would send, and subscribes the step's ports to it.
func (s *standIn) feed(st step) {
	s.outcome.Sends = appendNew(s.outcome.Sends, s.describe(st, "to"))
	if st.isReply {
		s.held.note("a caller waits for the orchestration's answer, so the service's transport needs reply: true")
		return
	}
	var takers []*subscriber
	for _, physical := range s.bound[st.port] {
		if taker := s.boundSubscriber(physical); taker != nil {
			takers = append(takers, taker)
		}
	}
	if takers == nil && st.direct != messageBox {
		return
	}
	port := s.feedingPort(st.port)
	name := cmp.Or(tidyName(st.operation), "service")
	if slices.ContainsFunc(port.locations, func(l *location) bool { return l.name == name }) {
		return
	}
	l := &location{Port: &Port{Name: port.name + "/" + name}, name: name, isStandIn: true}
	l.folder = "./" + path.Join(servicesFolder, safeName(s.outcome.Name), safeName(st.port), safeName(name))
	l.inlets = []inlet{{transport: entry{"file", sectionOf("folder", l.folder, "mask", "*")}, operation: st.operation}}
	l.await(switchedOff, "start it once a service puts its messages here, or give it another transport")
	// The disassembler gives a message its type, but would open an envelope that the orchestration sent whole.
	switch t := s.messageType(st); {
	case t != nil && t.Body == nil:
	case t == nil && (st.direct == messageBox || slices.ContainsFunc(takers, s.hasMaps)):
		l.pipeline.allowUnrecognized = true
	default:
		l.pipeline.passThrough = true
	}
	port.locations, s.outcome.FedFrom = append(port.locations, l), append(s.outcome.FedFrom, l.Name)
	for _, taker := range takers {
		if fromService := s.knownClauses([]statement{equals("BTS.ReceivePortName", port.name)}); len(port.locations) == 1 {
			taker.alternatives = append(taker.alternatives, fromService)
		}
	}
}

func (s *standIn) hasMaps(taker *subscriber) bool {
	p := s.findSendPort(taker.Name)
	return p == nil || p.maps != nil // a group's members may have some
}

func (s *standIn) boundSubscriber(physical portName) *subscriber {
	if physical.element == "DistributionList" {
		if i := slices.IndexFunc(s.groups, func(g *group) bool { return g.original == physical.name }); i >= 0 {
			return &s.groups[i].subscriber
		}
	} else if p := s.findSendPort(physical.name); p != nil {
		return &p.subscriber
	}
	s.outcome.Notes = appendNew(s.outcome.Notes, "it is bound to "+physical.name+", which is not in the bindings")
	return nil
}

// feedingPort returns the receive port that stands for one of the orchestration's outgoing ports.
func (s *standIn) feedingPort(logical string) *receivePort {
	name := s.outcome.Name + "." + cmp.Or(tidyName(logical), "Out")
	for {
		i := slices.IndexFunc(s.receivePorts, func(p *receivePort) bool { return strings.EqualFold(p.name, name) })
		if i < 0 {
			break
		} else if s.receivePorts[i].locations[0].isStandIn {
			return s.receivePorts[i]
		}
		name += " service"
	}
	port := &receivePort{name: name, description: "Takes what the orchestration " + s.outcome.Name + " would send."}
	s.receivePorts = append(s.receivePorts, port)
	return port
}
