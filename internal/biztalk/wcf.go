package biztalk

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// readWCF deals with what all WCF adapters have. It gives the settings of a
// WCF-Custom binding the names that they have in the adapters with one binding.
func readWCF(s settings, hasInbound, hasOutbound bool) {
	p := s.port
	if binding := p.embedded(s.element("BindingConfiguration")); binding != nil {
		for _, a := range binding.Attrs {
			s.add(strings.ToUpper(a.Name.Local()[:1])+a.Name.Local()[1:], a.Value)
		}
		s.ignore("Name")
		for _, child := range binding.Children {
			if child.Name.Local() == "security" {
				s.add("SecurityMode", child.Attr("mode"))
				s.add("TransportClientCredentialType", child.Child("transport").Attr("clientCredentialType"))
			} else {
				s.add(child.Name.Local(), "set")
			}
		}
	}
	onlyTuning := []string{"serviceMetadata", "serviceDebug", "serviceThrottling", "dataContractSerializer", "webHttp", "sqlAdapterInboundTransactionBehavior"}
	for _, name := range []string{"EndpointBehaviorConfiguration", "ServiceBehaviorConfiguration"} {
		for _, behavior := range childrenOf(p.embedded(s.element(name))) {
			if slices.Contains(onlyTuning, behavior.Name.Local()) {
				s.add(behavior.Name.Local(), "set")
			} else {
				p.lack(adapterFeature, "it has the WCF behavior %s", behavior.Name.Local())
			}
		}
	}
	location, path, encoding := s.text("InboundBodyLocation"), s.written("InboundBodyPathExpression"), s.text("InboundNodeEncoding")
	isBodyElement := choosesRoot().MatchString(path) && (encoding == "" || encoding == "Xml")
	if hasInbound && (location == "UseEnvelope" || location == "UseBodyPath" && !isBodyElement) {
		p.lack(adapterFeature, "it takes another part of what it receives than the body's element (%s)", location)
	}
	template := s.element("OutboundXmlTemplate")
	if s.text("OutboundBodyLocation") == "UseTemplate" && hasOutbound {
		if root := p.embedded(template); root == nil || root.Name.Local() != "bts-msg-body" || !strings.EqualFold(root.Attr("encoding"), "xml") {
			p.lack(adapterFeature, "it puts each message into an OutboundXmlTemplate; a map can do that")
		}
	}
}

// choosesRoot matches a path that only lists the names that the body's element may have, as is done to type faults.
var choosesRoot = pattern(`^(\s*/\*(\[[^\]]*\])?\s*(\||$))+$`)

func childrenOf(e *xmlscan.Element) []*xmlscan.Element {
	if e == nil {
		return nil
	}
	return e.Children
}

// operationsOf reads a setting that is either one plain value, or a list of operations.
func operationsOf(s settings, name string) (plain string, operations []*xmlscan.Element) {
	e := s.element(name)
	if e == nil || len(e.Children) == 0 && !strings.Contains(e.Text, "<") {
		return strings.TrimSpace(textOf(e)), nil
	}
	return "", s.port.embedded(e).ChildrenNamed("Operation")
}

// credentialType is empty where WCF asks for no credentials. It refuses security within the message.
func credentialType(s settings, unsetMode string) string {
	mode, scheme := s.text("SecurityMode"), s.text("TransportClientCredentialType")
	if mode == "" {
		mode = unsetMode
	}
	s.ignore("AlgorithmSuite", "MessageClientCredentialType", "NegotiateServiceCredential", "EstablishSecurityContext")
	if strings.Contains(mode, "Message") {
		s.port.lack(security, "its messages carry WS-Security (%s)", mode)
	}
	if scheme == "None" || mode == "None" {
		return ""
	}
	return scheme
}

func readSOAP(s settings, hasInbound, hasOutbound bool) {
	readWCF(s, hasInbound, hasOutbound)
	if encoding := s.text("MessageEncoding"); encoding != "" && encoding != "Text" {
		s.port.lack(adapterFeature, "its messages are encoded as %s", encoding)
	}
}

func (im *importer) soapReceive(l *location, s settings, e endpoint) {
	unsetMode := ""
	if strings.Contains(strings.ToLower(e.adapter+textOf(e.data)), "wshttp") {
		unsetMode = "Message"
	}
	readSOAP(s, true, l.isTwoWay)
	c := im.listener(l, s, e, "")
	wcfListener(l, s, &c, unsetMode)
	c.put("soap", section{})
	l.receiveBy("http", c)
	l.note("it serves no WSDL until soap.wsdl names a saved copy")
}

func (*importer) soapSend(p *sendPort, s settings, e endpoint) (entry, string) {
	readSOAP(s, p.isTwoWay, true)
	c := wcfCaller(p, s, e.address)
	action, operations := operationsOf(s, "StaticAction")
	var actions section
	for _, operation := range operations {
		actions.put(operation.Attr("Name"), s.expression(p.Port, operation.Attr("Action")))
	}
	soap := sectionOf("action", s.expression(p.Port, action), "actions", actions)
	if len(actions) == 1 {
		soap = sectionOf("action", actions[0].value)
	} else if action == "" && actions == nil {
		p.note("it has no action; if an orchestration or a component set one for each message, give soap.action")
	}
	c.put("soap", soap)
	return entry{"http", c}, endpoint{address: e.address}.String()
}

func wcfListener(l *location, s settings, c *section, unsetMode string) {
	switch scheme := credentialType(s, unsetMode); scheme {
	case "":
	case "Basic":
		c.set("auth", sectionOf("username", s.secret(l.Port, "", "user name"), "password", s.secret(l.Port, "", "password")))
		l.note("its senders now share one user name and password, where IIS checked Windows accounts")
	default:
		l.lack(security, "its senders sign in by %s; give it auth", scheme)
	}
	c.set("max_size", s.amount("MaxReceivedMessageSize", 0, 0))
	c.set("suspend_failed", s.flag("SuspendMessageOnFailure", false))
	if detail, timeout := s.flag("IncludeExceptionDetailInFaults", false), s.timeSpan("SendTimeout"); l.isTwoWay {
		c.set("reply_timeout", timeout)
		c.set("fault_detail", detail)
	}
}

func wcfCaller(p *sendPort, s settings, address string) section {
	c := caller(p, s, address, credentialType(s, ""), s.written("ClientCertificate"))
	c.set("timeout", s.timeSpan("SendTimeout"))
	if size := s.amount("MaxReceivedMessageSize", 0, 0); p.isTwoWay {
		c.set("max_reply_size", size)
	}
	s.refuse(security, "UseAcsAuthentication", "UseSasAuthentication")
	if textOf(s.values["ProxyToUse"]) == "UserSpecified" {
		p.lack(adapterFeature, "it has a proxy of its own")
	}
	return c
}
