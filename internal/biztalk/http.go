package biztalk

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/httpx"
	"github.com/postroom-io/postroom/internal/quantity"
)

// listenAddress stands in for IIS. It is loopback because the bindings do not
// say who IIS let in.
const listenAddress = "127.0.0.1:8080"

var httpImmaterial = []string{
	"ResponseContentType", "EnableChunkedEncoding", "UseHandlerSetting", "UseHandlerProxySettings", "ProxyPort", "MaxRedirects", "Password",
	"OpenTimeout", "CloseTimeout", "SendTimeout", "MaxReceivedMessageSize", "MaxConcurrentCalls", "IncludeExceptionDetailInFaults",
	"SecurityMode", "VariablePropertyMapping", "ProxyToUse", "SuppressMessageBodyForHttpVerbs", "StsUri", "IssuerSecret", "SharedAccessKey",
}

func (im *importer) httpReceive(s settings, e endpoint) *httpx.ReceiveConfig {
	p := s.port
	route, query, _ := strings.Cut(e.address, "?")
	if _, afterScheme, isURL := strings.Cut(route, "://"); isURL {
		_, route, _ = strings.Cut(afterScheme, "/")
	}
	if mayBeSecret(query, query) {
		p.lack(adapterFeature, "its address has a query, and Postroom tells locations apart by their paths")
	} else if query != "" {
		route += "/" + query
		p.note("senders must change ?%s to /%[1]s, since Postroom tells locations apart by their paths", query)
	}
	hasQuery := func(other endpoint) bool {
		return strings.HasPrefix(strings.ToLower(other.address), strings.ToLower(e.address)+"?")
	}
	if slices.ContainsFunc(im.source.bindings.locationEndpoints(), hasQuery) {
		p.await(sharedAddress, "it arrives stopped, since it would also take what is posted to its address with a query, which is another location's; start it once those senders have changed")
	}
	c := &httpx.ReceiveConfig{Listen: listenAddress}
	if e.is(webHTTPAdapter) {
		route += "/" + plainPost(s)
		c.SuspendFailed = s.flag("SuspendMessageOnFailure", false)
		c.MaxSize = quantity.Size(s.number("MaxReceivedMessageSize", 0))
		if scheme := credentialType(s); scheme != "" {
			p.lack(security, "its senders sign in by %s; give it auth", scheme)
		}
	} else {
		c.SuspendFailed = s.flag("SuspendFailedRequests", false)
	}
	c.Path = path.Clean("/" + route)
	p.note("only this machine can post to it; set listen, auth and tls to take over from IIS")
	s.finish(e.adapter, httpImmaterial...)
	return c
}

// credentialType is empty where WCF asks for no credentials.
func credentialType(s settings) string {
	if scheme := s.text("TransportClientCredentialType"); scheme != "None" && s.text("SecurityMode") != "None" {
		return scheme
	}
	return ""
}

// plainPost disables a WCF-WebHttp port that does more than post to one fixed
// address. It returns what the operation adds to that address.
func plainPost(s settings) (suffix string) {
	p := s.port
	for _, name := range []string{"EndpointBehaviorConfiguration", "ServiceBehaviorConfiguration"} {
		if behavior := embedded(p, s.element(name)); behavior != nil && len(behavior.Children) > 0 {
			p.lack(adapterFeature, "it has the WCF behavior %s", behavior.Children[0].Name.Local())
		}
	}
	method, mapping := http.MethodPost, s.element("HttpMethodAndUrl")
	switch {
	case mapping == nil:
	case len(mapping.Children) == 0 && !strings.Contains(mapping.Text, "<"):
		method = cmp.Or(strings.TrimSpace(mapping.Text), method)
	default:
		operations := embedded(p, mapping).ChildrenNamed("Operation")
		if len(operations) > 1 {
			p.lack(adapterFeature, "it has several operations, so it is not a plain POST")
		}
		for _, operation := range operations {
			method, suffix = cmp.Or(operation.Attr("Method"), method), strings.TrimPrefix(operation.Attr("Url"), "/")
		}
	}
	if !strings.EqualFold(method, http.MethodPost) {
		p.lack(adapterFeature, "its method is %s, so it is not a plain POST", method)
	}
	if strings.ContainsAny(suffix, "{*") {
		p.lack(adapterFeature, "its address has variables, so it is not a plain POST")
	}
	if strings.Contains(strings.ToUpper(s.text("SuppressMessageBodyForHttpVerbs")), http.MethodPost) {
		p.lack(adapterFeature, "it posts with no body")
	}
	return suffix
}

func (im *importer) httpSend(s settings, e endpoint) *httpx.SendConfig {
	p, address := s.port, e.address
	c := &httpx.SendConfig{}
	p.await(remoteAddress, "it arrives stopped, and queues its messages; start it when you switch over")
	scheme := s.text("AuthenticationScheme")
	if e.is(webHTTPAdapter) {
		address = withOperation(address, plainPost(s))
		scheme = credentialType(s)
		c.ContentType = "application/xml"
		written := s.text("SendTimeout")
		if timeout, err := time.Parse(time.TimeOnly, written); err == nil {
			c.Timeout = quantity.Duration(timeout.Sub(timeout.Truncate(24 * time.Hour)))
		} else if written != "" {
			p.note("its SendTimeout, %s, is not carried over; set timeout", written)
		}
		im.headers(s, c)
	} else {
		c.ContentType = s.text("ContentType")
		c.Timeout = s.duration("RequestTimeout", time.Second, 0)
	}
	username := cmp.Or(s.text("Username"), s.text("UserName"))
	switch strings.ToLower(scheme) {
	case "", "anonymous", "none":
	case "basic":
		c.Auth = httpx.Auth{Username: username, Password: adapter.NewSecret(im.variable(p, "password"))}
	default:
		p.lack(security, "it signs in by %s", scheme)
	}
	s.refuse(security, "Certificate", "ClientCertificate", "UseAcsAuthentication", "UseSasAuthentication")
	s.refuse(adapterFeature, "UseProxy")
	if s.text("ProxyToUse") == "UserSpecified" {
		p.lack(adapterFeature, "it has a proxy of its own")
	}
	im.setURL(p, c, address)
	s.finish(e.adapter, httpImmaterial...)
	return c
}

// withOperation adds the path and the query of a WCF operation to those of an address.
func withOperation(address, operation string) string {
	address, query, _ := strings.Cut(address, "?")
	route, parameters, _ := strings.Cut(operation, "?")
	if route != "" {
		address = strings.TrimSuffix(address, "/") + "/" + route
	}
	return strings.TrimSuffix(address+"?"+strings.Trim(query+"&"+parameters, "&"), "?")
}

// setURL moves whatever may be a secret out of the address, into the environment.
func (im *importer) setURL(p *Port, c *httpx.SendConfig, address string) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		p.lack(badSetting, "its address is not a URL")
		return
	}
	if target.User != nil && c.Auth.Username == "" {
		c.Auth = httpx.Auth{Username: target.User.Username(), Password: adapter.NewSecret(im.variable(p, "password"))}
	}
	parameters := strings.Split(target.RawQuery, "&")
	for i, parameter := range parameters {
		switch name, value, named := strings.Cut(parameter, "="); {
		case named && mayBeSecret(name, value):
			parameters[i] = name + "=" + im.variable(p, "parameter "+name)
		case !named && mayBeSecret("", name):
			parameters[i] = im.variable(p, "query")
		}
	}
	route := hideKeys(target.EscapedPath(), func() string { return im.variable(p, "key in the path") })
	c.URL = strings.TrimSuffix(target.Scheme+"://"+target.Host+route+"?"+strings.Join(parameters, "&"), "?")
}

// hideKeys replaces those steps of a URL's path that may be secret, as a web
// hook's is: a long run with digits here and there, or more than a plain name.
func hideKeys(route string, replacement func() string) string {
	long, mixed := regexp.MustCompile(`[\w+=-]{20}`), regexp.MustCompile(`\d\D+\d`)
	steps := strings.Split(route, "/")
	for i, step := range steps {
		if long.MatchString(step) && mixed.MatchString(step) || strings.ContainsAny(step, ";@") {
			steps[i] = replacement()
		}
	}
	return strings.Join(steps, "/")
}

// mayBeSecret judges a header or a query parameter by its name, and by whether
// its value has a run of characters too long for a word.
func mayBeSecret(name, value string) bool {
	return mentionsSecret(name+value) ||
		regexp.MustCompile(`(?i)pass|^pw$|key|sig|code|auth|cred|cookie|session`).MatchString(name) ||
		regexp.MustCompile(`(?i)^(basic|bearer) |[\w+=%-]{20}`).MatchString(value)
}

func (im *importer) headers(s settings, c *httpx.SendConfig) {
	c.Headers = map[string]string{}
	for line := range strings.Lines(s.text("HttpHeaders")) {
		name, value, found := strings.Cut(line, ":")
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case name == "":
		case !found || c.Headers[name] != "":
			s.port.lack(badSetting, "its HttpHeaders are not lines of Name: value, each with its own name")
		case strings.EqualFold(name, "Content-Type"):
			c.ContentType = value
		case mayBeSecret(name, value):
			c.Headers[name] = im.variable(s.port, "header "+name)
		default:
			c.Headers[name] = strings.ReplaceAll(value, "%", "%%")
		}
	}
}
