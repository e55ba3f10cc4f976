package biztalk

import (
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// BizTalk's defaults, which are also ours.
const (
	defaultPriority     = 5
	defaultRetries      = 3
	defaultRetryMinutes = 5
)

type receivePort struct {
	name, description string
	routeFailed       bool
	maps, replyMaps   []portMap
	locations         []*location
}

type location struct {
	*Port
	name string
	// inlets has one entry, except that each operation of a REST service is a location here.
	inlets []inlet
	// folder is set if it watches one below the application's.
	folder              string
	window              section
	pipeline            receivePipeline
	replyPipeline       sendPipeline
	isTwoWay, isStandIn bool
}

type inlet struct {
	// suffix is added to the location's name.
	suffix    string
	transport entry
	// operation is the value of BTS.Operation.
	operation string
}

func (l *location) settings(in inlet) section {
	s := sectionOf("state", l.state(), "window", l.window)
	if in.transport.key != "" {
		s = append(s, in.transport)
	}
	pipeline := l.pipeline.settings()
	pipeline.set("promote", sectionOf("BTS.Operation", in.operation))
	return append(s, sectionOf("pipeline", pipeline, "reply_pipeline", l.replyPipeline.settings())...)
}

type sendPort struct {
	subscriber
	// transport and backup each have an adapter's section and a retry.
	transport, backup section
	options           section
	maps, replyMaps   []portMap
	pipeline          sendPipeline
	replyPipeline     receivePipeline

	routeFailed, isTwoWay, isStandIn bool
}

func (p *sendPort) settings() section {
	s := slices.Concat(p.transport, sectionOf("backup", p.backup), p.options)
	s = append(s, sectionOf("route_failed", p.routeFailed, "maps", mapEntries(p.maps), "pipeline", p.pipeline.settings())...)
	return append(s, sectionOf("reply_pipeline", p.replyPipeline.settings(), "reply_maps", mapEntries(p.replyMaps))...)
}

type group struct {
	subscriber
	// original is its name in BizTalk.
	original string
	members  []string
}

// newPort starts the outcome for e, and applies the rules that hold for every
// kind of port to owner, which is e itself or a location's receive port.
func (im *importer) newPort(kind, name string, e, owner *xmlscan.Element) *Port {
	p := &Port{Kind: kind, Name: name, description: description(e)}
	im.report.Ports = append(im.report.Ports, p)
	if certificate := e.Child("EncryptionCert"); certificate.Attr("ThumbPrint") != "" || certificate.Attr("LongName") != "" {
		p.lack(security, "it has an encryption certificate")
	}
	if inUse(owner.Child("Tracking")) {
		p.note("its tracking options are not carried over; every message is kept for the store's retention")
	}
	return p
}

// description leaves out free text that may give a password.
func description(e *xmlscan.Element) string {
	if written := text(e, "Description"); !mentionsSecret(written) {
		return strings.Join(strings.Fields(written), " ")
	}
	return ""
}

func (p *Port) state() string {
	if p.onlyQueues() || p.awaitsAny(remoteAddress, switchedOff, sharedAddress, unknownFilter) {
		return "stopped"
	}
	return ""
}

func (im *importer) receivePort(e *xmlscan.Element) *receivePort {
	port := &receivePort{name: nameOf(e).name, description: description(e)}
	elements := find(e, "ReceiveLocations", "ReceiveLocation")
	for _, element := range elements {
		l := &location{name: nameOf(element).name, isTwoWay: isTrue(e.Attr("IsTwoWay"))}
		for slices.ContainsFunc(port.locations, func(other *location) bool { return other.name == l.name }) || l.name == "" {
			l.name += "_"
		}
		l.Port = im.newPort("receive location", port.name+"/"+l.name, element, e)
		shared := im.settingsOf(l.Port, e)
		port.routeFailed = shared.flag("RouteFailedMessage", false)
		if shared.number("Authentication", 0) != 0 {
			l.lack(security, "it accepts only messages from known parties")
		}
		im.convertLocation(l, element)
		port.maps = im.portMaps(l.Port, e, "Transforms")
		if l.isTwoWay {
			port.replyMaps = im.portMaps(l.Port, e, "OutboundTransforms")
		}
		if len(elements) == 1 {
			port.maps = im.joinMaps(l.Port, port.maps, l.pipeline.stylesheets, l.pipeline.documentTypes())
			port.replyMaps = im.joinMaps(l.Port, port.replyMaps, l.replyPipeline.stylesheets, nil)
		} else if l.pipeline.stylesheets != nil || l.replyPipeline.stylesheets != nil {
			l.lack(otherComponent, "its pipeline runs a stylesheet, which as a map would apply to the port's other locations too; give it a receive port of its own")
		}
		port.locations = append(port.locations, l)
	}
	im.suspendUnmapped(port, len(find(e, "Transforms", "Transform")))
	return port
}

func (im *importer) convertLocation(l *location, e *xmlscan.Element) {
	im.receiveTransport(l, locationEndpoint(e))
	l.pipeline = im.receivePipeline(l.Port, e)
	if l.isTwoWay {
		// Before BizTalk 2006 the port had the pipeline, and not each location.
		owner := e
		if e.Child("SendPipeline").Attr("Name") == "" {
			owner = e.Parent.Parent
		}
		l.replyPipeline = im.sendPipeline(l.Port, owner.Child("SendPipeline"), owner.Child("SendPipelineData"))
	}
	s := im.settingsOf(l.Port, e)
	l.window = s.window("ReceiveLocationServiceWindowEnabled", "ReceiveLocationFromTime", "ReceiveLocationToTime")
	s.refuse(schedule, "ReceiveLocationStartDateEnabled", "ReceiveLocationEndDateEnabled")
	if l.window != nil {
		s.refuse(schedule, "ScheduleRecurrenceType")
		if zone := s.text("ScheduleTimeZone"); zone != "" && zone != "UTC" {
			l.lack(schedule, "its service window is in the zone %s; set timezone and window to match", zone)
		}
	}
	if hasPlaceholder(text(e, "Enable")) {
		l.await(switchedOff, "it is off in some environments, so it arrives stopped")
	} else if !s.flag("Enable", true) {
		l.await(switchedOff, "it is off in BizTalk, so it arrives stopped")
	}
}

func (im *importer) sendPort(e *xmlscan.Element) *sendPort {
	outcome := im.newPort("send port", nameOf(e).name, e, e)
	outcome.canHold = true
	p := &sendPort{subscriber: im.subscribe(outcome, e), isTwoWay: isTrue(e.Attr("IsTwoWay"))}
	s := im.settingsOf(p.Port, e)
	p.pipeline = im.sendPipeline(p.Port, e.Child("TransmitPipeline"), e.Child("SendPipelineData"))
	p.maps = im.joinMaps(p.Port, im.portMaps(p.Port, e, "Transforms"), p.pipeline.stylesheets, nil)
	if p.isTwoWay {
		p.replyPipeline = im.receivePipeline(p.Port, e)
		p.replyMaps = im.joinMaps(p.Port, im.portMaps(p.Port, e, "InboundTransforms"), p.replyPipeline.stylesheets, p.replyPipeline.documentTypes())
	}
	p.routeFailed = s.flag("RouteFailedMessage", false)
	p.options.set("priority", s.amount("Priority", defaultPriority, 0))
	if isStatic := e.Attr("IsStatic"); isStatic != "" && !isTrue(isStatic) {
		p.lack(dynamic, "it is a dynamic port, and Postroom sends only to configured addresses")
		return p
	}

	primary, secondary := e.Child("PrimaryTransport"), e.Child("SecondaryTransport")
	first := im.settingsOf(p.Port, primary)
	p.Was = transportEndpoint(primary).String()
	p.transport, p.Now = im.sendTransport(p, transportEndpoint(primary))
	p.transport.set("retry", retry(first))
	ordered := s.flag("OrderedDelivery", false) || first.flag("OrderedDelivery", false)
	p.options.set("ordered", ordered)
	p.options.set("stop_on_failure", ordered && s.flag("StopSendingOnFailure", false))
	p.options.set("window", first.window("ServiceWindowEnabled", "FromTime", "ToTime"))

	switch {
	case text(secondary, "Address") == "":
	case ordered:
		p.note("its backup transport, %v, is not carried over: an ordered port uses none, here or in BizTalk", transportEndpoint(secondary))
	default:
		second := im.settingsOf(p.Port, secondary)
		backup, address := im.sendTransport(p, transportEndpoint(secondary))
		backup.set("retry", retry(second))
		p.backup = backup
		p.Was, p.Now = p.Was+", backup "+transportEndpoint(secondary).String(), p.Now+", backup "+address
		if second.flag("ServiceWindowEnabled", false) {
			p.lack(schedule, "its backup transport has a service window of its own")
		}
	}
	return p
}

func retry(s settings) (r section) {
	count, interval := s.amount("RetryCount", defaultRetries, 0), s.amount("RetryInterval", defaultRetryMinutes, time.Minute)
	if count != nil {
		r.put("count", count)
	}
	if interval != nil && count != 0 {
		r.put("interval", interval)
	}
	return r
}

func (im *importer) group(e *xmlscan.Element) *group {
	g := &group{subscriber: im.subscribe(im.newPort("group", nameOf(e).name, e, e), e), original: nameOf(e).name}
	for _, member := range names(e, "Name", "SendPorts", "SendPortRef") {
		if g.members = appendNew(g.members, member); im.findSendPort(member) == nil {
			absent := &Port{Kind: "send port", Name: member, canHold: true}
			absent.lack(noAddress, "the group %s sends to it, but it is not in the bindings; give it a transport", g.original)
			im.report.Ports, im.sendPorts = append(im.report.Ports, absent), append(im.sendPorts, &sendPort{subscriber: subscriber{Port: absent}})
		}
	}
	// BizTalk lets a group share a send port's name; here each names a queue.
	for im.findSubscriber(g.Name) != nil {
		g.Name += " group"
		g.note("it is renamed, since a send port has the name %s", g.original)
	}
	return g
}

func (im *importer) findSendPort(name string) *sendPort {
	if i := slices.IndexFunc(im.sendPorts, func(p *sendPort) bool { return p.Name == name }); i >= 0 {
		return im.sendPorts[i]
	}
	return nil
}

func (im *importer) subscribers() (all []*subscriber) {
	for _, p := range im.sendPorts {
		all = append(all, &p.subscriber)
	}
	for _, g := range im.groups {
		all = append(all, &g.subscriber)
	}
	return all
}

func (im *importer) findSubscriber(name string) *subscriber {
	all := im.subscribers()
	if i := slices.IndexFunc(all, func(s *subscriber) bool { return s.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}
