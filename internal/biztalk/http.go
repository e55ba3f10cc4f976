package biztalk

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// listenAddress stands in for IIS. It is loopback because the bindings do not
// say who IIS let in.
const listenAddress = "127.0.0.1:8080"

// listener starts the http section of a location. An operation adds to its address.
func (im *importer) listener(l *location, s settings, e endpoint, operation string) section {
	route, query, _ := strings.Cut(e.address, "?")
	if _, afterScheme, isURL := strings.Cut(route, "://"); isURL {
		_, route, _ = strings.Cut(afterScheme, "/")
	}
	if mayBeSecret(query, query) {
		l.lack(adapterFeature, "its address has a query, and Postroom tells locations apart by their paths")
	} else if query != "" {
		route += "/" + query
		l.note("senders must change ?%s to /%[1]s, since Postroom tells locations apart by their paths", query)
	}
	hasQuery := func(other endpoint) bool {
		return strings.HasPrefix(strings.ToLower(other.address), strings.ToLower(e.address)+"?")
	}
	if slices.ContainsFunc(im.source.bindings.locationEndpoints(), hasQuery) {
		l.await(sharedAddress, "it arrives stopped, since it would also take what is posted to its address with a query, which is another location's; start it once those senders have changed")
	}
	l.note("only this machine can post to it; set listen, auth and tls to take over from IIS")
	if startsWithPlaceholder(route) {
		l.note("the variable in its address must now give only a path, which starts with a slash")
	} else {
		route = path.Clean("/" + route)
	}
	l.Now = "http://" + listenAddress + route
	return sectionOf("listen", listenAddress, "path", s.expression(l.Port, withOperation(route, operation)), "reply", l.isTwoWay)
}

func (im *importer) httpReceive(l *location, s settings, e endpoint) {
	c := im.listener(l, s, e, "")
	c.set("suspend_failed", s.flag("SuspendFailedRequests", false))
	if replyType := s.value("ResponseContentType"); l.isTwoWay {
		c.set("content_type", replyType)
		s.refuse(adapterFeature, "LoopBack")
		s.ignore("ReturnCorrelationHandle")
	}
	l.receiveBy("http", c)
}

// caller starts the http section of a send port.
func caller(p *sendPort, s settings, address, scheme, certificate string) section {
	awaitSwitch(p.Port)
	target, userInAddress := publicURL(s, address)
	c := sectionOf("url", target, "reply", p.isTwoWay)
	username, password := cmp.Or(s.written("Username"), s.written("UserName"), userInAddress), s.written("Password")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "basic" || userInAddress != "":
		user := s.expression(p.Port, username)
		if username == "" {
			user = s.secret(p.Port, "", "user name")
		}
		c.set("auth", sectionOf("username", user, "password", s.secret(p.Port, password, "password")))
	case scheme == "certificate" && certificate != "":
	case scheme != "" && scheme != "anonymous" && scheme != "none":
		p.lack(security, "it signs in by %s", scheme)
	}
	if certificate != "" {
		// Windows finds a certificate by its thumbprint, which is no secret and tells ports that share one.
		name := fmt.Sprintf("CERTIFICATE_%.8s", strings.ToUpper(notInName().ReplaceAllString(certificate, "")))
		c.set("tls", sectionOf("cert", s.shared(p.Port, name, "the path of the client certificate "+certificate+", exported as PEM"),
			"key", s.shared(p.Port, name+"_KEY", "the path of that certificate's private key")))
	}
	return c
}

func (*importer) httpSend(p *sendPort, s settings, e endpoint) (entry, string) {
	c := caller(p, s, e.address, s.text("AuthenticationScheme"), s.written("Certificate"))
	c.set("content_type", s.value("ContentType"))
	c.set("timeout", s.amount("RequestTimeout", 0, time.Second))
	s.refuse(adapterFeature, "UseProxy")
	return entry{"http", c}, endpoint{address: e.address}.String()
}

// restOperation is a method of a WCF-WebHttp port, and what it adds to the address.
type restOperation struct{ name, method, url string }

func restOperations(s settings) (operations []restOperation) {
	method, listed := operationsOf(s, "HttpMethodAndUrl")
	for _, e := range listed {
		operations = append(operations, restOperation{tidyName(e.Attr("Name")), strings.ToUpper(cmp.Or(e.Attr("Method"), http.MethodPost)), strings.TrimPrefix(e.Attr("Url"), "/")})
	}
	if operations == nil {
		return []restOperation{{method: strings.ToUpper(cmp.Or(method, http.MethodPost))}}
	}
	return operations
}

var urlVariable = pattern(`\$?\{[^{}]*\}`)

// withProperties replaces each {variable} of an operation's URL with the property that it is tied to.
func withProperties(p *Port, url string, mapping *xmlscan.Element, spell func(message.Name) string) string {
	return urlVariable().ReplaceAllStringFunc(url, func(written string) string {
		variables := mapping.ChildrenNamed("Variable")
		i := slices.IndexFunc(variables, func(e *xmlscan.Element) bool { return strings.EqualFold("{"+e.Attr("Name")+"}", written) })
		if written[0] == '$' {
			return written
		} else if i < 0 {
			p.lack(adapterFeature, "no property is tied to the variable %s in its address", written)
			return written
		}
		return spell(message.NewName(variables[i].Attr("PropertyNamespace"), variables[i].Attr("PropertyName")))
	})
}

func (im *importer) restReceive(l *location, s settings, e endpoint) {
	readWCF(s, true, l.isTwoWay)
	var shared section
	wcfListener(l, s, &shared, "")
	if headers := headersOf(s); l.isTwoWay && len(headers) == 1 && headers[0].key == contentType {
		shared.set("content_type", headers[0].value)
	} else if headers != nil {
		s.add("HttpHeaders", "set")
	}
	mapping, operations := l.embedded(s.element("VariablePropertyMapping")), restOperations(s)
	l.inlets = nil
	for i, operation := range operations {
		url := withProperties(l.Port, operation.url, mapping, func(name message.Name) string { return "{" + im.scope.Spell(name) + "}" })
		if strings.Contains(url, "*") {
			l.lack(adapterFeature, "its address has a wildcard")
		}
		in := inlet{operation: operation.name}
		in.transport = entry{"http", slices.Concat(im.listener(l, s, e, url), sectionOf("methods", []string{operation.method}), shared)}
		if len(operations) > 1 {
			in.suffix = "." + cmp.Or(operation.name, fmt.Sprint(i+1))
			for slices.ContainsFunc(l.inlets, func(other inlet) bool { return other.suffix == in.suffix }) {
				in.suffix += "_"
			}
			l.note("each of its operations is a location here")
		}
		l.inlets = append(l.inlets, in)
	}
}

func (im *importer) restSend(p *sendPort, s settings, e endpoint) (entry, string) {
	readWCF(s, p.isTwoWay, true)
	operations := restOperations(s)
	if len(operations) > 1 {
		p.lack(adapterFeature, "it has %d operations; make a port for each, with BTS.Operation in its filter", len(operations))
	}
	url := withProperties(p.Port, operations[0].url, p.embedded(s.element("VariablePropertyMapping")), func(name message.Name) string {
		if !im.isPromoted(name) && !message.IsSystem(name.Namespace()) {
			p.lack(adapterFeature, "its address needs %s, which no schema promotes; an orchestration or a component set it, and a location's promote can", name.Local())
		}
		return "%" + im.scope.Spell(name) + "%"
	})
	address, method := withOperation(e.address, url), operations[0].method
	c, headers := wcfCaller(p, s, address), headersOf(s)
	if method != http.MethodPost {
		c.set("method", method)
	}
	hasBody := method != http.MethodGet && method != http.MethodDelete
	if isSuppressed := strings.Contains(strings.ToUpper(s.text("SuppressMessageBodyForHttpVerbs")), method); isSuppressed && hasBody {
		p.lack(adapterFeature, "its %s has no body", method)
	} else if !isSuppressed && method == http.MethodDelete {
		p.lack(adapterFeature, "its DELETE has a body")
	}
	if hasBody && p.pipeline.format.key == "" && p.pipeline.encode == nil {
		c.set("content_type", "application/xml")
	}
	if hasBody {
		c.set("content_type", headers.get(contentType))
	}
	c.set("headers", slices.DeleteFunc(headers, func(e entry) bool { return e.key == contentType }))
	return entry{"http", c}, endpoint{address: address}.String()
}

const contentType = "Content-Type"

func headersOf(s settings) (headers section) {
	for line := range strings.Lines(s.written("HttpHeaders")) {
		name, value, found := strings.Cut(line, ":")
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case name == "":
		case !found || headers.get(name) != nil:
			s.port.lack(badSetting, "its HttpHeaders are not lines of Name: value, each with its own name")
		case strings.EqualFold(name, contentType):
			headers.set(contentType, s.expression(s.port, value))
		case mayBeSecret(name, value) && !strings.HasPrefix(strings.ToLower(name), "accept"):
			headers.set(name, s.secret(s.port, value, "header "+name))
		default:
			headers.put(name, s.expression(s.port, strings.ReplaceAll(value, "%", "%%")))
		}
	}
	return headers
}
