package biztalk

import (
	"cmp"
	"strings"
)

const (
	fileAdapter = "FILE"
	httpAdapter = "HTTP"
	sftpAdapter = "SFTP"
)

// counterpart converts the settings of one of BizTalk's adapters. It may serve only one direction.
type counterpart struct {
	receive func(*importer, *location, settings, endpoint)
	// send returns the transport's section, and its address for the report.
	send       func(*importer, *sendPort, settings, endpoint) (entry, string)
	hasReplies bool
}

// counterparts is by the adapter's name, or for WCF by its binding's, in lower case.
var counterparts = map[string]counterpart{
	"file":              {(*importer).fileReceive, (*importer).fileSend, false},
	"sftp":              {(*importer).sftpReceive, (*importer).sftpSend, false},
	"http":              {(*importer).httpReceive, (*importer).httpSend, true},
	"webhttpbinding":    {(*importer).restReceive, (*importer).restSend, true},
	"basichttpbinding":  {(*importer).soapReceive, (*importer).soapSend, true},
	"basichttpsbinding": {(*importer).soapReceive, (*importer).soapSend, true},
	"wshttpbinding":     {(*importer).soapReceive, nil, true}, // we answer WS-Addressing, and do not send it
	"sqlbinding":        {(*importer).sqlReceive, (*importer).sqlSend, true},
	"sql":               {(*importer).oldSQLReceive, nil, false},
	"smtp":              {nil, (*importer).smtpSend, false},
	"msmq":              {(*importer).queueReceive, (*importer).queueSend, false},
	"netmsmqbinding":    {(*importer).queueReceive, (*importer).queueSend, false},
	"sb-messaging":      {(*importer).queueReceive, (*importer).queueSend, false},
	"null":              {nil, (*importer).nullSend, false},
	"nulladapter":       {nil, (*importer).nullSend, false},
	"nullsendadapter":   {nil, (*importer).nullSend, false},
	"nope":              {nil, (*importer).nullSend, false},
}

// adapterSettings reads an endpoint's settings, and finds what converts them. It also names the adapter for people.
func (im *importer) adapterSettings(p *Port, e endpoint) (s settings, c counterpart, name string) {
	s, name = im.settingsOf(p, p.embedded(e.data)), e.adapter
	s.addChildren(p.embedded(s.element("AdapterConfig")))
	s.ignore("uri")
	kind := e.adapter
	if plain, isWCF := strings.CutPrefix(strings.ToLower(e.adapter), "wcf-"); isWCF {
		binding := s.text("BindingType")
		if strings.HasPrefix(plain, "custom") {
			name += " (" + binding + ")"
		}
		kind = cmp.Or(binding, plain+"binding")
	}
	return s, counterparts[strings.ToLower(kind)], name
}

// canConvert keeps the port from running, and reports false, unless its endpoint has a counterpart.
func canConvert(s settings, e endpoint, name string, hasCounterpart, lacksReplies bool) bool {
	switch p := s.port; {
	case e.adapter != "" && !hasCounterpart:
		p.lack(otherAdapter, "it uses the %s adapter", name)
	case e.adapter == "" || e.address == "":
		p.lack(noAddress, "the bindings give it no address; export them from the server")
	case lacksReplies:
		p.lack(adapterFeature, "it is a two-way port, and here %s has no replies", name)
	default:
		s.refuse(security, "UseSSO", "AffiliateApplicationName")
		return true
	}
	return false
}

func (im *importer) receiveTransport(l *location, e endpoint) {
	l.Was, l.inlets = e.String(), []inlet{{}}
	if s, c, name := im.adapterSettings(l.Port, e); canConvert(s, e, name, c.receive != nil, l.isTwoWay && !c.hasReplies) {
		c.receive(im, l, s, e)
		s.finish(e.adapter)
	}
}

func (l *location) receiveBy(key string, settings section) {
	l.inlets = []inlet{{transport: entry{key, settings}}}
}

func (im *importer) sendTransport(p *sendPort, e endpoint) (transport section, address string) {
	s, c, name := im.adapterSettings(p.Port, e)
	if !canConvert(s, e, name, c.send != nil, p.isTwoWay && !c.hasReplies) {
		return nil, ""
	}
	converted, address := c.send(im, p, s, e)
	s.finish(e.adapter)
	return section{converted}, address
}

// awaitSwitch keeps a port from reaching a server until a person says so.
func awaitSwitch(p *Port) {
	p.await(remoteAddress, "it arrives stopped, since BizTalk may still be using its server; start it when you switch over")
}

func (*importer) nullSend(_ *sendPort, s settings, _ endpoint) (entry, string) {
	s.ignore("name")
	return entry{"discard", section{}}, "discard"
}
