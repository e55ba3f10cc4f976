// Package httpx is the HTTP transport: a listener that receives posts, and a
// client that sends them.
package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/variable"
)

const transport = "HTTP"

// ReceiveConfig is a receive location's http section.
type ReceiveConfig struct {
	Listen        string            `yaml:"listen" doc:"The host:port to listen on. Locations may share one."`
	Path          string            `yaml:"path,omitempty" doc:"The path to post to. Default: /."`
	Auth          Auth              `yaml:"auth,omitempty" doc:"The credentials that clients must give."`
	Anonymous     bool              `yaml:"anonymous,omitempty" doc:"Lets an address beyond loopback go without auth."`
	TLS           adapter.ServerTLS `yaml:"tls,omitempty" doc:"Serves HTTPS with this certificate."`
	MaxSize       quantity.Size     `yaml:"max_size,omitempty" doc:"The largest body, before and after decompression. Default: 1GiB."`
	Timeout       quantity.Duration `yaml:"timeout,omitempty" doc:"How long a client may stall, or fall behind min_rate, while it sends a body. Default: 1m."`
	MinRate       quantity.Size     `yaml:"min_rate,omitempty" doc:"The bytes a second that a client must send. It may fall behind by timeout. Default: 1KiB."`
	MaxExpansion  int               `yaml:"max_expansion,omitempty" doc:"How many times its size a gzip body may become, beyond its first 4MiB. Default: 200."`
	Concurrency   int               `yaml:"concurrency,omitempty" doc:"The requests in progress beyond which clients get 503. Default: 512."`
	SuspendFailed bool              `yaml:"suspend_failed,omitempty" doc:"Stores a refused interchange as suspended, and answers 202."`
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
	if strings.ContainsAny(c.Path, "?#") {
		problems.Errorf("path", "the path %q must have no query or fragment", c.Path)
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
	case routeKey(c.Path) == routeKey(other.Path):
		return fmt.Errorf("another location already receives at %s; give each its own path", c.Address())
	case c.TLS != other.TLS:
		return fmt.Errorf("another location listens on %s with different tls settings; make them the same, or use another port", c.Listen)
	}
	return nil
}

// routeKey ignores letter case and a final slash, as BizTalk's web server does.
func routeKey(path string) string { return strings.ToLower(strings.TrimSuffix(path, "/")) }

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

// SendConfig is a send port's http section.
type SendConfig struct {
	URL         string            `yaml:"url" variables:"late" doc:"Where to send. It may hold ${NAME} references to the environment."`
	Method      string            `yaml:"method,omitempty" doc:"POST, PUT or PATCH. Default: POST."`
	ContentType string            `yaml:"content_type,omitempty" doc:"Its charset is set to that of the body, where that is known. Default: that of what the pipeline writes, or text/xml."`
	Headers     map[string]string `yaml:"headers,omitempty" variables:"late" doc:"Further headers, whose values may hold %Property% and ${NAME} references."`
	Auth        Auth              `yaml:"auth,omitempty" doc:"The credentials to send."`
	TLS         adapter.ClientTLS `yaml:"tls,omitempty" doc:"The authorities to trust, and a client certificate."`
	Timeout     quantity.Duration `yaml:"timeout,omitempty" doc:"How long a request may go without progress. Default: 1m."`
	Concurrency int               `yaml:"concurrency,omitempty" doc:"The requests that one node has in progress. Default: 8."`

	headers map[string]*adapter.Template
}

// Prepare implements adapter.Config.
func (c *SendConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.Method = strings.ToUpper(cmp.Or(c.Method, http.MethodPost))
	c.Timeout = cmp.Or(c.Timeout, quantity.Duration(time.Minute))
	c.Concurrency = cmp.Or(c.Concurrency, 8)
	c.Auth.prepare(setup, &problems)
	c.TLS.Prepare(setup, &problems)
	if text, err := variable.Expand(c.URL); err != nil {
		problems.Warnf("url", "%v", err)
	} else if target, err := parseURL(text); err != nil {
		problems.Errorf("url", "%v", err)
	} else if c.Auth.given() && target.Scheme == "http" && !isLoopback(target.Hostname()) {
		problems.Warnf("url", "credentials will cross the network unencrypted; use https")
	}
	if !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, c.Method) {
		problems.Errorf("method", "method is %q; it must be POST, PUT or PATCH", c.Method)
	}
	if c.Concurrency < 1 {
		problems.Errorf("concurrency", "concurrency must be at least 1")
	}
	if strings.ContainsFunc(c.ContentType, unicode.IsControl) {
		problems.Errorf("content_type", "content_type must be one line, such as application/xml")
	}
	c.prepareHeaders(setup, &problems)
	return problems
}

func (c *SendConfig) prepareHeaders(setup adapter.Setup, problems *adapter.Problems) {
	c.headers = map[string]*adapter.Template{}
	spellings := map[string]string{}
	token := regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		key, canonical := "headers."+name, http.CanonicalHeaderKey(name)
		template, err := adapter.ParseTemplate(c.Headers[name], setup)
		switch {
		case !token.MatchString(name):
			problems.Errorf(key, "%q cannot be a header's name; use letters, digits and hyphens", name)
		case slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding", "Connection"}, canonical):
			problems.Errorf(key, "Postroom sets %s itself; remove it", canonical)
		case spellings[canonical] != "":
			problems.Errorf(key, "%s and %s are the same header; remove one", spellings[canonical], name)
		case strings.ContainsFunc(c.Headers[name], unicode.IsControl):
			problems.Errorf(key, "a header's value must be one line")
		case err != nil:
			problems.Errorf(key, "%v", err)
		default:
			c.headers[name], spellings[canonical] = template, name
			if _, err := template.MapLiteral(variable.Expand); err != nil {
				problems.Warnf(key, "%v", err)
			}
		}
	}
}

// parseURL never repeats the text, which may hold a secret.
func parseURL(text string) (*url.URL, error) {
	target, err := url.Parse(text)
	switch {
	case err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "":
		return nil, errors.New("url must be a whole address that starts with http:// or https://")
	case target.User != nil:
		return nil, errors.New("url has a user name in it; give username and password under auth")
	}
	return target, nil
}

// Transport implements adapter.Config.
func (*SendConfig) Transport() string { return transport }

// Address implements adapter.Config. It leaves out the query, where services
// often put a key.
func (c *SendConfig) Address() string {
	address, _, _ := strings.Cut(c.URL, "?")
	return address
}
