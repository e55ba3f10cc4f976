// Package amqp is the transport for brokers that speak AMQP 1.0.
package amqp

import (
	"cmp"
	"errors"
	"mime"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/variable"
)

// maxMessageSize bounds a message in either direction, since the client holds each one whole in memory.
const maxMessageSize = 256 << 20

// Broker holds the settings that both directions have.
type Broker struct {
	URL          string            `yaml:"url" variables:"late" doc:"The broker, as amqps://user:${PASSWORD}@host. A path names a virtual host of RabbitMQ."`
	Node         string            `yaml:"address" doc:"The queue, topic or exchange, as the broker spells it: /queues/orders on RabbitMQ."`
	TLS          adapter.ClientTLS `yaml:"tls,omitempty" doc:"The authorities to trust, and a client certificate."`
	Capabilities []string          `yaml:"capabilities,omitempty" doc:"What kind of address it is, for a broker that asks: [queue] or [topic] on ActiveMQ Artemis."`
	Timeout      quantity.Duration `yaml:"timeout,omitempty" doc:"The longest wait for the broker's answer. Default: 1m."`

	// server is the URL without its credentials, or empty if it cannot be read yet.
	server string
}

func (b *Broker) prepare(setup adapter.Setup, problems *adapter.Problems) {
	b.Timeout = cmp.Or(b.Timeout, quantity.Duration(time.Minute))
	b.TLS.Prepare(setup, problems)
	if b.Node == "" {
		problems.Errorf("address", "give the queue's address, such as /queues/orders on RabbitMQ, or orders on Service Bus and ActiveMQ")
	} else if reference := adapter.FindReference(b.Node, setup); reference != "" {
		problems.Warnf("address", "%s is not filled in within an address; give each address a port of its own", reference)
	}
	u, err := b.parseURL()
	if _, unset := errors.AsType[variable.UnsetError](err); unset {
		problems.Warnf("url", "%v", err)
		return
	} else if err != nil {
		problems.Errorf("url", "%v", err)
		return
	}
	b.server = u.Scheme + "://" + u.Host + u.EscapedPath()
	if u.Scheme == "amqp" && b.TLS != (adapter.ClientTLS{}) {
		problems.Errorf("tls", "tls has no effect unless the url starts with amqps://")
	}
	password, _ := u.User.Password()
	if password != "" && !strings.Contains(b.URL, "${") {
		problems.Warnf("url", "the password is spelled out in the configuration; write ${NAME} in its place to read it from the environment")
	}
	if password != "" && u.Scheme == "amqp" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		problems.Warnf("url", "the password crosses the network unencrypted; use amqps://")
	}
}

// parseURL returns the URL with its port filled in. No error repeats any of it.
func (b *Broker) parseURL() (*url.URL, error) {
	if err := variable.Check(b.URL); err != nil {
		return nil, err
	}
	text, err := variable.ExpandAddress(b.URL)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "sb://") {
		return nil, errors.New("write a Service Bus connection string as amqps://KEYNAME:${KEY}@NAMESPACE.servicebus.windows.net")
	}
	u, err := url.Parse(strings.TrimSpace(text))
	// After an unescaped / in a password, its start would pass for a port and its end for a path.
	if err != nil || u.Scheme != "amqp" && u.Scheme != "amqps" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.EscapedPath(), "@") {
		return nil, errors.New("give a URL of the form amqps://user:${PASSWORD}@host:5671, with no query; " +
			"a password needs percent-encoding unless it is a variable of its own")
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), map[string]string{"amqp": "5672", "amqps": "5671"}[u.Scheme])
	}
	if u.Path == "/" || u.Path == "//" { // RabbitMQ's usual virtual host, which is often written /%2F
		u.Path = ""
	}
	return u, nil
}

// Transport implements adapter.Config.
func (b *Broker) Transport() string { return "AMQP" }

// Address implements adapter.Config.
func (b *Broker) Address() string {
	if b.server == "" {
		return b.Node
	}
	return b.server + "/" + strings.TrimPrefix(b.Node, "/")
}

// Traits implements adapter.Config.
func (b *Broker) Traits() adapter.Traits {
	// A broker is the same one with and without TLS, though the port differs.
	_, server, _ := strings.Cut(strings.NewReplacer(":5671", ":5672", "//localhost:", "//127.0.0.1:").Replace(b.server), "://")
	return adapter.Traits{
		Endpoint: adapter.Endpoint{Server: "amqp://" + cmp.Or(server, b.URL), Folder: strings.TrimPrefix(b.Node, "queue://"), Names: "*"},
		Secrets:  []adapter.Secret{adapter.NewSecret(b.URL)}, Files: b.TLS.Files(),
	}
}

// ReceiveConfig is a location's amqp section.
type ReceiveConfig struct {
	Broker     `yaml:",inline"`
	Properties *[]string `yaml:"properties,omitempty" doc:"The properties that senders may set. Default: all that a schema or promote declares."`
	Prefetch   int       `yaml:"prefetch,omitempty" doc:"How many messages are taken at a time. Default: 2048."`
	Ordered    bool      `yaml:"ordered,omitempty" doc:"Publish messages in the queue's order: one at a time, on one node."`

	// Carried is exported so that a change to the schemas restarts the location.
	Carried []carried `yaml:"-"`
}

// Prepare implements adapter.Config.
func (c *ReceiveConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.prepare(setup, &problems)
	c.Carried = resolveCarried(c.Properties, setup, &problems)
	for _, p := range c.Carried {
		if p.isSystem() {
			problems.Errorf("properties", "%s is a system property, which no sender may set; declare a property of your own", p.Key)
		}
	}
	switch {
	case c.Ordered && c.Prefetch > 1:
		problems.Errorf("prefetch", "an ordered location takes one message at a time; remove prefetch or ordered")
	case c.Ordered:
		c.Prefetch = 1
	case c.Prefetch > 10_000:
		problems.Errorf("prefetch", "prefetch may be 10000 at most")
	}
	c.Prefetch = cmp.Or(c.Prefetch, 2048)
	return problems
}

// Traits implements adapter.Config.
func (c *ReceiveConfig) Traits() adapter.Traits {
	traits := c.Broker.Traits()
	traits.OneNode, traits.Queue = c.Ordered, true
	traits.Sets = c.sets
	traits.Conflict = func(other adapter.Config) error {
		if rival, ok := other.(*ReceiveConfig); ok && rival.Broker.Traits().Endpoint == traits.Endpoint && !strings.HasPrefix(c.Node, "topic://") {
			return errors.New("another location reads the same queue, and each message would go to only one of them; give each its own queue")
		}
		return nil
	}
	return traits
}

// SendConfig is a send port's amqp section.
type SendConfig struct {
	Broker        `yaml:",inline"`
	Properties    *[]string `yaml:"properties,omitempty" doc:"The properties to send. Default: all that a schema or promote declares."`
	Section       string    `yaml:"section,omitempty" enum:"data,value" doc:"Send the body as bytes in a data section, or as text in a value section. Default: data."`
	ContentType   string    `yaml:"content_type,omitempty" doc:"The body's media type. Default: that of what the pipeline writes, if it is known."`
	Subject       string    `yaml:"subject,omitempty" doc:"The message's subject, with %Property% references."`
	CorrelationID string    `yaml:"correlation_id,omitempty" doc:"The message's correlation ID, with %Property% references."`
	GroupID       string    `yaml:"group_id,omitempty" doc:"The message's group, or session on Service Bus, with %Property% references."`

	// Carried is exported so that a change to the schemas restarts the port.
	Carried []carried `yaml:"-"`

	subject, correlationID, groupID *adapter.Template
}

// Prepare implements adapter.Config.
func (c *SendConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.prepare(setup, &problems)
	c.Carried = resolveCarried(c.Properties, setup, &problems)
	if _, _, err := mime.ParseMediaType(c.ContentType); err != nil && c.ContentType != "" {
		problems.Errorf("content_type", "give a media type, such as application/xml")
	}
	parse := func(key, text string) *adapter.Template {
		template, err := adapter.ParseTemplate(text, setup)
		if err != nil {
			problems.Errorf(key, "%v", err)
		}
		return template
	}
	c.subject, c.correlationID, c.groupID = parse("subject", c.Subject), parse("correlation_id", c.CorrelationID), parse("group_id", c.GroupID)
	return problems
}
