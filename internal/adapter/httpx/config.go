// Package httpx is the HTTP transport: a listener that receives posts, and a
// client that sends them.
package httpx

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
)

const transport = "HTTP"

// ReceiveConfig is a receive location's http section.
type ReceiveConfig struct {
	Listen        string            `yaml:"listen" doc:"The host:port to listen on. Locations may share one."`
	Path          string            `yaml:"path,omitempty" doc:"The path to post to. {Name} takes a segment, or a value in the query, as that property. Default: /."`
	Methods       []string          `yaml:"methods,omitempty" doc:"Those of GET, POST, PUT, PATCH and DELETE that it takes. Default: POST and PUT."`
	Auth          Auth              `yaml:"auth,omitempty" doc:"The credentials that clients must give."`
	Anonymous     bool              `yaml:"anonymous,omitempty" doc:"Lets an address beyond loopback go without auth."`
	TLS           adapter.ServerTLS `yaml:"tls,omitempty" doc:"Serves HTTPS with this certificate."`
	MaxSize       quantity.Size     `yaml:"max_size,omitempty" doc:"The largest body, before and after decompression. Default: 1GiB."`
	Timeout       quantity.Duration `yaml:"timeout,omitempty" doc:"How long a client may stall, or fall behind min_rate, while it sends a body. Default: 1m."`
	MinRate       quantity.Size     `yaml:"min_rate,omitempty" doc:"The bytes a second that a client must send. It may fall behind by timeout. Default: 1KiB."`
	MaxExpansion  int               `yaml:"max_expansion,omitempty" doc:"How many times its size a gzip body may become, beyond its first 4MiB. Default: 200."`
	Concurrency   int               `yaml:"concurrency,omitempty" doc:"The requests in progress beyond which clients get 503. Default: 512."`
	SuspendFailed bool              `yaml:"suspend_failed,omitempty" doc:"Stores a refused interchange as suspended, and answers 202."`

	Reply        bool              `yaml:"reply,omitempty" doc:"Keeps the client waiting for the reply of the send port that takes its request."`
	ReplyTimeout quantity.Duration `yaml:"reply_timeout,omitempty" doc:"How long a client waits for its reply. Default: 1m."`
	ContentType  string            `yaml:"content_type,omitempty" doc:"That of the replies. By default it follows the reply pipeline."`
	FaultDetail  bool              `yaml:"fault_detail,omitempty" doc:"Tells clients the whole cause of a failure, with the destination's address and answer."`
	SOAP         *ReceiveSOAP      `yaml:"soap,omitempty" doc:"Takes requests out of SOAP 1.1 and 1.2 envelopes, and answers in the same version."`

	pattern pathPattern
}

var allMethods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// hasBody is false for the methods whose requests are all in their URL.
func hasBody(method string) bool { return method != http.MethodGet && method != http.MethodDelete }

func (c *ReceiveConfig) methods() []string {
	if len(c.Methods) == 0 {
		return allMethods[1:3]
	}
	return c.Methods
}

func (c *ReceiveConfig) takes(method string) bool { return slices.Contains(c.methods(), method) }

func (c *ReceiveConfig) prepareMethods(problems *adapter.Problems) {
	for i, method := range c.Methods {
		switch c.Methods[i] = strings.ToUpper(method); {
		case !slices.Contains(allMethods, c.Methods[i]):
			problems.Errorf("methods", "%q is not one of %s", method, strings.Join(allMethods, ", "))
		case c.SOAP != nil && c.Methods[i] != http.MethodPost:
			problems.Errorf("methods", "SOAP requests are posted; remove methods, or soap")
		case c.Methods[i] == http.MethodGet && !c.Reply:
			problems.Errorf("methods", "a GET asks for an answer; add reply: true")
		}
	}
}

func (c *ReceiveConfig) prepareReplies(problems *adapter.Problems) {
	if !c.Reply && (c.ReplyTimeout != 0 || c.ContentType != "" || c.FaultDetail) {
		problems.Errorf("reply", "reply_timeout, content_type and fault_detail concern replies; remove them, or add reply: true")
	} else if c.Reply {
		c.ReplyTimeout = cmp.Or(c.ReplyTimeout, quantity.Duration(time.Minute))
	}
	checkContentType(c.ContentType, c.SOAP != nil, problems)
}

func checkContentType(contentType string, isSOAP bool, problems *adapter.Problems) {
	if strings.ContainsFunc(contentType, unicode.IsControl) {
		problems.Errorf("content_type", "content_type must be one line, such as application/xml")
	} else if contentType != "" && isSOAP {
		problems.Errorf("content_type", "the version of SOAP decides the type; remove content_type")
	}
}

// Prepare implements adapter.Config.
func (c *ReceiveConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.Path = "/" + strings.Trim(c.Path, "/")
	c.MaxSize = cmp.Or(c.MaxSize, 1<<30)
	c.Timeout = cmp.Or(c.Timeout, quantity.Duration(time.Minute))
	c.MinRate = cmp.Or(c.MinRate, 1<<10)
	c.MaxExpansion = cmp.Or(c.MaxExpansion, 200)
	c.Concurrency = cmp.Or(c.Concurrency, 512)
	c.Auth.prepare(setup, &problems)
	c.TLS.Prepare(setup, &problems)
	host, port, err := net.SplitHostPort(c.Listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		problems.Errorf("listen", `listen is %q; give a host and a port, such as "127.0.0.1:8080"`, c.Listen)
	case c.Anonymous && c.Auth.given():
		problems.Errorf("anonymous", "anonymous and auth contradict each other; remove one")
	case isLoopback(host):
	case !c.Anonymous && !c.Auth.given():
		problems.Errorf("listen", "other machines can reach %s; add auth, or say anonymous: true to let anyone post", c.Listen)
	case c.Auth.given() && c.TLS.Cert == "":
		problems.Warnf("auth", "credentials will cross the network unencrypted; add tls unless a proxy provides it")
	}
	if c.pattern, err = parsePath(c.Path, setup); err != nil {
		problems.Errorf("path", "%v", err)
	} else if match := regexp.MustCompile(`/(:(\w+)|%(\w{3,})%)`).FindStringSubmatch(c.Path); match != nil {
		problems.Warnf("path", "%s is matched as it is written; for a variable, write {%s}", match[1], match[2]+match[3])
	}
	c.prepareMethods(&problems)
	c.prepareReplies(&problems)
	if c.SOAP != nil {
		c.SOAP.prepare(setup, &problems)
	}
	if c.MaxExpansion < 1 {
		problems.Errorf("max_expansion", "max_expansion must be at least 1")
	}
	if c.Concurrency < 1 {
		problems.Errorf("concurrency", "concurrency must be at least 1")
	}
	return problems
}

// Conflict says why two prepared locations cannot both run, or returns nil.
func (c *ReceiveConfig) Conflict(other *ReceiveConfig) error {
	switch {
	case c.Listen != other.Listen:
		return nil
	case c.pattern.key == other.pattern.key && slices.ContainsFunc(c.methods(), other.takes):
		return fmt.Errorf("another location already receives at %s; give each its own path or methods", c.Address())
	case c.TLS != other.TLS:
		return fmt.Errorf("another location listens on %s with different tls settings; make them the same, or use another port", c.Listen)
	}
	return nil
}

// Transport implements adapter.Config.
func (*ReceiveConfig) Transport() string { return transport }

// Address implements adapter.Config.
func (c *ReceiveConfig) Address() string { return c.urlAt(c.Listen) }

func (c *ReceiveConfig) urlAt(host string) string {
	if c.TLS.Cert != "" {
		return "https://" + host + c.Path
	}
	return "http://" + host + c.Path
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
