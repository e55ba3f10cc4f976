package httpx

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/variable"
)

// SendConfig is a send port's http section.
type SendConfig struct {
	URL          string            `yaml:"url" variables:"late" doc:"Where to send. It may hold ${NAME}, and in its path and query %Property%."`
	Method       string            `yaml:"method,omitempty" doc:"POST, PUT, PATCH, or with no body GET or DELETE. Default: POST."`
	ContentType  string            `yaml:"content_type,omitempty" doc:"Its charset is set to that of the body, where that is known. By default it follows the pipeline, and is text/xml for XML."`
	Headers      map[string]string `yaml:"headers,omitempty" variables:"late" doc:"Further headers, whose values may hold %Property% and ${NAME} references."`
	Auth         Auth              `yaml:"auth,omitempty" doc:"The credentials to send."`
	TLS          adapter.ClientTLS `yaml:"tls,omitempty" doc:"The authorities to trust, and a client certificate."`
	Timeout      quantity.Duration `yaml:"timeout,omitempty" doc:"How long a request may go without progress. Default: 1m."`
	Concurrency  int               `yaml:"concurrency,omitempty" doc:"The requests that one node has in progress. Default: 8."`
	OAuth2       *OAuth2           `yaml:"oauth2,omitempty" doc:"Gets bearer tokens by OAuth 2 client credentials, in place of auth."`
	Reply        bool              `yaml:"reply,omitempty" doc:"Publishes what the server answers."`
	MaxReplySize quantity.Size     `yaml:"max_reply_size,omitempty" doc:"The largest reply. Default: 1GiB."`
	SOAP         *SendSOAP         `yaml:"soap,omitempty" doc:"Sends each message in a SOAP envelope, and takes the reply out of one."`

	url     urlTemplate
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
	c.prepareURL(setup, &problems)
	switch {
	case !slices.Contains(allMethods, c.Method):
		problems.Errorf("method", "method is %q; it must be one of %s", c.Method, strings.Join(allMethods, ", "))
	case c.SOAP != nil && c.Method != http.MethodPost:
		problems.Errorf("method", "SOAP requests are posted; remove method, or soap")
	case !hasBody(c.Method) && c.ContentType != "":
		problems.Errorf("content_type", "a %s has no body; remove content_type", c.Method)
	case c.Method == http.MethodGet && !c.Reply:
		problems.Warnf("method", "what the GET returns is thrown away; to publish it, add reply: true")
	}
	if c.SOAP != nil {
		c.SOAP.prepare(&problems)
	}
	if c.OAuth2 != nil {
		if c.OAuth2.prepare(setup, &problems); c.Auth.given() {
			problems.Errorf("oauth2", "give either auth or oauth2")
		}
	}
	if c.Reply {
		c.MaxReplySize = cmp.Or(c.MaxReplySize, 1<<30)
	} else if c.MaxReplySize != 0 {
		problems.Errorf("max_reply_size", "this port publishes no replies; remove max_reply_size, or add reply: true")
	}
	if c.Concurrency < 1 {
		problems.Errorf("concurrency", "concurrency must be at least 1")
	}
	checkContentType(c.ContentType, c.SOAP != nil, &problems)
	c.prepareHeaders(setup, &problems)
	return problems
}

func (c *SendConfig) prepareURL(setup adapter.Setup, problems *adapter.Problems) {
	if match := regexp.MustCompile(`[^$]\{([\w.]+)\}`).FindStringSubmatch(c.URL); match != nil {
		problems.Warnf("url", "{%s} is sent as it is written; for a property's value, write %%%[1]s%%", match[1])
	}
	var err error
	if c.url, err = parseURLTemplate(c.URL, setup); err != nil {
		problems.Errorf("url", "%v", err)
	} else if template, err := c.url.withVariables(); err != nil {
		problems.Warnf("url", "%v", err)
	} else if target, err := template.bare(); err != nil {
		problems.Errorf("url", "%v", err)
	} else if c.hasCredentials() && isUnencrypted(target) {
		problems.Warnf("url", "credentials will cross the network unencrypted; use https")
	}
}

func (c *SendConfig) hasCredentials() bool { return c.Auth.given() || c.OAuth2 != nil }

func isUnencrypted(target *url.URL) bool {
	return target.Scheme == "http" && !isLoopback(target.Hostname())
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
		case c.SOAP != nil && (canonical == "Content-Type" || canonical == "Soapaction"):
			problems.Errorf(key, "soap sets %s; remove it, and give the action under soap", name)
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
