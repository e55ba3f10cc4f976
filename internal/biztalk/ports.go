package biztalk

import (
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/config"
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
	locations         []*location
}

type location struct {
	*Port
	name     string
	settings config.LocationSettings
}

type sendPort struct {
	*Port
	subscription
	settings config.SendPortSettings
}

type group struct {
	*Port
	subscription
	settings config.GroupSettings
}

// newPort starts the outcome for e, and applies the rules that hold for every
// kind of port to owner, which is e itself or a location's receive port.
func (im *importer) newPort(kind, name string, e, owner *xmlscan.Element) *Port {
	p := &Port{Kind: kind, Name: name, description: description(e)}
	im.report.Ports = append(im.report.Ports, p)
	if service, bound := im.source.bindings.boundTo[nameOf(owner)]; bound {
		p.lack(orchestration, "the orchestration %s is bound to it", service)
	}
	if maps := mapsOf(owner); maps != nil {
		p.lack(transform, "its messages must be mapped by %s", strings.Join(maps, ", "))
	}
	if isTwoWay := strings.ToLower(owner.Attr("IsTwoWay")); isTwoWay == "true" || isTwoWay == "1" {
		p.lack(twoWay, "it is a two-way port, and Postroom has no request-response")
	}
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

func (im *importer) receivePort(e *xmlscan.Element) *receivePort {
	port := &receivePort{name: nameOf(e).name, description: description(e)}
	for _, element := range find(e, "ReceiveLocations", "ReceiveLocation") {
		l := &location{name: nameOf(element).name}
		for slices.ContainsFunc(port.locations, func(other *location) bool { return other.name == l.name }) || l.name == "" {
			l.name += "_"
		}
		l.Port = im.newPort("receive location", port.name+"/"+l.name, element, e)
		shared := newSettings(l.Port, e)
		port.routeFailed = shared.flag("RouteFailedMessage", false)
		if shared.number("Authentication", 0) != 0 {
			l.lack(security, "it accepts only messages from known parties")
		}
		im.convertLocation(l, element)
		port.locations = append(port.locations, l)
	}
	if port.locations == nil {
		im.report.leaveOut("receive port", port.name, "it has no locations")
	}
	return port
}

func (im *importer) convertLocation(l *location, e *xmlscan.Element) {
	im.receiveTransport(l, locationEndpoint(e))
	l.settings.Pipeline = im.receivePipeline(l.Port, e)
	s := newSettings(l.Port, e)
	l.settings.Window = s.window("ReceiveLocationServiceWindowEnabled", "ReceiveLocationFromTime", "ReceiveLocationToTime")
	s.refuse(schedule, "ReceiveLocationStartDateEnabled", "ReceiveLocationEndDateEnabled")
	if l.settings.Window != nil {
		s.refuse(schedule, "ScheduleRecurrenceType")
		if zone := s.text("ScheduleTimeZone"); zone != "" && zone != "UTC" {
			l.lack(schedule, "its service window is in the zone %s; set timezone and window to match", zone)
		}
	}
	if !s.flag("Enable", true) {
		l.await(switchedOff, "it is off in BizTalk, so it arrives stopped")
	}
	l.settings.State = l.state()
}

func (p *Port) state() config.State {
	if p.awaitsAny(remoteAddress, switchedOff, sharedAddress) {
		return config.Stopped
	}
	return ""
}

func (im *importer) sendPort(e *xmlscan.Element) *sendPort {
	p := &sendPort{Port: im.newPort("send port", nameOf(e).name, e, e)}
	to, s := &p.settings, newSettings(p.Port, e)
	p.subscription = im.subscription(p.Port, e)
	to.IgnoreCase = p.comparesText
	to.Pipeline = im.sendPipeline(p.Port, e)
	to.RouteFailed = s.flag("RouteFailedMessage", false)
	if priority := s.number("Priority", defaultPriority); priority != defaultPriority {
		to.Priority = priority
	}
	if isStatic := strings.ToLower(e.Attr("IsStatic")); isStatic == "false" || isStatic == "0" {
		p.lack(dynamic, "it is a dynamic port, and Postroom sends only to configured addresses")
		return p
	}

	primary := e.Child("PrimaryTransport")
	first := newSettings(p.Port, primary)
	p.Was = transportEndpoint(primary).String()
	to.Transport, p.Now = im.sendTransport(p.Port, transportEndpoint(primary))
	to.Retry = retry(first)
	to.Window = first.window("ServiceWindowEnabled", "FromTime", "ToTime")
	to.Ordered = s.flag("OrderedDelivery", false) || first.flag("OrderedDelivery", false)
	to.StopOnFailure = to.Ordered && s.flag("StopSendingOnFailure", false)

	switch secondary := e.Child("SecondaryTransport"); {
	case text(secondary, "Address") == "":
	case to.Ordered:
		p.note("its backup transport, %v, is not carried over: an ordered port uses none, here or in BizTalk", transportEndpoint(secondary))
	default:
		second := newSettings(p.Port, secondary)
		transport, address := im.sendTransport(p.Port, transportEndpoint(secondary))
		to.Backup, transport.Retry = &transport, retry(second)
		p.Was, p.Now = p.Was+", backup "+transportEndpoint(secondary).String(), p.Now+", backup "+address
		if second.flag("ServiceWindowEnabled", false) {
			p.lack(schedule, "its backup transport has a service window of its own")
		}
	}
	to.State = p.state()
	return p
}

func retry(s settings) (r config.Retry) {
	if count := s.number("RetryCount", defaultRetries); count != defaultRetries {
		r.Count = &count
	}
	interval := s.duration("RetryInterval", time.Minute, defaultRetryMinutes)
	if time.Duration(interval) != defaultRetryMinutes*time.Minute && (r.Count == nil || *r.Count > 0) {
		r.Interval = &interval
	}
	return r
}

func (im *importer) group(e *xmlscan.Element) *group {
	g := &group{Port: im.newPort("group", nameOf(e).name, e, e)}
	g.subscription = im.subscription(g.Port, e)
	g.settings.IgnoreCase = g.comparesText
	// BizTalk lets a group share a send port's name; here each names a queue.
	for im.findSendPort(g.Name) != nil {
		g.Name += " group"
		g.note("it is renamed, since a send port has the name %s", nameOf(e).name)
	}
	for _, member := range names(e, "Name", "SendPorts", "SendPortRef") {
		if g.settings.Members = appendNew(g.settings.Members, member); im.findSendPort(member) == nil {
			g.lack(badSetting, "its member %s is not in the bindings", member)
		}
	}
	return g
}

func (im *importer) findSendPort(name string) *sendPort {
	if i := slices.IndexFunc(im.sendPorts, func(p *sendPort) bool { return p.Name == name }); i >= 0 {
		return im.sendPorts[i]
	}
	return nil
}
