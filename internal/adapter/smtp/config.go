// Package smtp is the transport that sends messages by mail.
package smtp

import (
	"cmp"
	"math"
	"net"
	"net/mail"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
)

// The ways to encrypt a connection.
const (
	startTLS    = "starttls"
	implicitTLS = "tls"
	unencrypted = "none"
)

// Config is a send port's smtp section.
type Config struct {
	Host       string            `yaml:"host" doc:"The mail server's name or address."`
	Port       int               `yaml:"port,omitempty" doc:"Default: 587, or 465 with encryption: tls, or 25 with none."`
	Encryption string            `yaml:"encryption,omitempty" enum:"starttls,tls,none" doc:"How the connection is encrypted. Default: tls on port 465, and else starttls, which the server must then offer."`
	TLS        adapter.ClientTLS `yaml:"tls,omitempty" doc:"The authorities to trust, and a client certificate."`
	Username   string            `yaml:"username,omitempty" doc:"The account to sign in to."`
	Password   adapter.Secret    `yaml:"password,omitempty" doc:"A secret: ${NAME} or file:PATH."`
	Timeout    quantity.Duration `yaml:"timeout,omitempty" doc:"How long the server may stay silent. Default: 1m."`

	From    string   `yaml:"from" doc:"The sender, as in Orders <orders@example.com>."`
	To      []string `yaml:"to" doc:"The recipients. An entry with a %Property% must come to one address."`
	CC      []string `yaml:"cc,omitempty" doc:"Further recipients, as for to."`
	Subject string   `yaml:"subject,omitempty" doc:"The subject, with %Macro% and %Property% references. Default: Message %MessageID%."`
	Attach  bool     `yaml:"attach,omitempty" doc:"Send the message as an attachment, and not as the mail's text."`
	Name    string   `yaml:"name,omitempty" doc:"The attachment's name, with references. Default: %MessageID%.xml."`
	Text    string   `yaml:"text,omitempty" doc:"The text of a mail that has an attachment, with references."`

	from                *mail.Address
	to, cc              []recipient
	subject, name, text *adapter.Template
}

// Prepare implements adapter.Config.
func (c *Config) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	if c.Port == 465 { // a server there would wait in silence for TLS
		c.Encryption = cmp.Or(c.Encryption, implicitTLS)
	}
	c.Encryption = cmp.Or(c.Encryption, startTLS)
	c.Port = cmp.Or(c.Port, map[string]int{startTLS: 587, implicitTLS: 465, unencrypted: 25}[c.Encryption])
	c.Timeout = cmp.Or(c.Timeout, quantity.Duration(time.Minute))
	c.TLS.Prepare(setup, &problems)
	c.Password.Prepare("password", setup, &problems)
	if c.Host == "" || strings.ContainsAny(c.Host, "/@ ") || strings.Count(c.Host, ":") == 1 {
		problems.Errorf("host", "host must be the server's name or address alone; port has its own key")
	}
	if c.Port > math.MaxUint16 {
		problems.Errorf("port", "port must be between 1 and 65535")
	}
	if (c.Username == "") != c.Password.IsZero() {
		problems.Errorf("username", "give both username and password, or neither")
	} else if c.Username != "" && c.Encryption == unencrypted {
		problems.Errorf("encryption", "the password would cross the network unencrypted; use starttls or tls")
	}
	c.prepareMail(setup, &problems)
	return problems
}

func (c *Config) prepareMail(setup adapter.Setup, problems *adapter.Problems) {
	template := func(key, text string) *adapter.Template {
		parsed, err := adapter.ParseTemplate(text, setup)
		if err != nil {
			problems.Errorf(key, "%v", err)
		}
		return parsed
	}
	recipients := func(key string, list []string) (all []recipient) {
		for _, text := range list {
			parsed, err := parseRecipients(text, setup)
			if all = append(all, parsed...); err != nil {
				problems.Errorf(key, "%v", err)
			}
		}
		return all
	}
	var err error
	if c.from, err = mail.ParseAddress(c.From); err != nil {
		problems.Errorf("from", "from must be one address, as in orders@example.com or Orders <orders@example.com>, with a name that has a comma in double quotes")
	}
	if c.to, c.cc = recipients("to", c.To), recipients("cc", c.CC); len(c.To) == 0 {
		problems.Errorf("to", "to is missing; list the recipients")
	}
	if !c.Attach && c.Name+c.Text != "" {
		problems.Errorf("attach", "name and text are for a mail that has the message as its attachment; add attach: true")
	}
	if c.Subject != "" {
		c.subject = template("subject", c.Subject)
	}
	c.name, c.text = template("name", cmp.Or(c.Name, "%MessageID%.xml")), template("text", c.Text)
}

func (c *Config) hostPort() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.Port)) }

// Transport implements adapter.Config.
func (*Config) Transport() string { return "SMTP" }

// Address implements adapter.Config.
func (c *Config) Address() string { return "mailto:" + strings.Join(c.To, ",") }

// Traits implements adapter.Config.
func (c *Config) Traits() adapter.Traits {
	return adapter.Traits{ForPeople: true, Secrets: []adapter.Secret{c.Password}, Files: c.TLS.Files()}
}
