package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/postroom-io/postroom/internal/adapter"
)

// sender connects for each call, since servers drop a connection that is idle.
type sender struct {
	config   *Config
	port     string
	tls      *tls.Config
	password string
}

// NewSender implements adapter.SendConfig.
func (c *Config) NewSender(env adapter.Env) (_ adapter.Sender, err error) {
	s := &sender{config: c, port: env.Name}
	if s.tls, err = c.TLS.Load(); err != nil {
		return nil, err
	}
	s.tls.ServerName = c.Host
	s.password, err = c.Password.Reveal()
	return s, err
}

// Capacity stays within what mail servers allow one client.
func (*sender) Capacity() adapter.Capacity { return adapter.Capacity{Batch: 20, Calls: 2} }

func (*sender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}

func (*sender) Close() error { return nil }

func (s *sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	results := make([]adapter.Result, len(batch))
	var current *session
	var unreachable error
	for i := 0; i < len(batch) && ctx.Err() == nil; i++ {
		composed, err := s.compose(&batch[i])
		if err == nil && current == nil && unreachable == nil {
			current, unreachable = s.connect(ctx)
		}
		switch {
		case err != nil:
			results[i] = adapter.Result{Status: adapter.Permanent, Err: err}
		case unreachable != nil:
			results[i] = adapter.Result{Status: adapter.Retry, Err: fmt.Errorf("cannot send through %s: %w", s.config.hostPort(), unreachable)}
		default:
			// Only a closed connection takes back a mail that has been begun.
			if results[i] = s.deliver(current.client, composed); results[i].Status != adapter.Done {
				current.close()
				current = nil
			}
		}
		if ordered && results[i].Status != adapter.Done {
			break
		}
	}
	if current != nil {
		_ = current.client.Quit() // the server has taken every mail
		current.close()
	}
	return results
}

// deliver sends a mail to all of its recipients, or to none.
func (s *sender) deliver(client *smtp.Client, composed *mail.Msg) adapter.Result {
	// A refusal is final where it judges the mail. One of the sender comes and goes with the server's settings.
	failed := func(what string, err error, judgesMail bool) adapter.Result {
		result := adapter.Result{Status: adapter.Retry, Err: fmt.Errorf("%s did not take %s: %w", s.config.hostPort(), what, err)}
		if answer, ok := errors.AsType[*textproto.Error](err); ok && judgesMail && answer.Code >= 550 {
			result.Status = adapter.Permanent
		}
		return result
	}
	from, _ := composed.GetSender(false) // compose has set both
	recipients, _ := composed.GetRecipients()
	if offered, _ := client.Extension("SMTPUTF8"); !offered { // RFC 6531 then forbids other addresses
		for _, address := range append([]string{from}, recipients...) {
			if !isASCII(address) {
				return adapter.Result{Status: adapter.Permanent, Err: fmt.Errorf(
					"%s takes only addresses in ASCII, which %s is not; write its domain in the xn-- form, give another address, or have SMTPUTF8 turned on", s.config.hostPort(), address)}
			}
		}
	}
	if err := client.Mail(from); err != nil {
		return failed("the sender "+from, err, false)
	}
	for _, recipient := range recipients {
		if err := client.Rcpt(recipient); err != nil {
			return failed("the recipient "+recipient, err, true)
		}
	}
	data, err := client.Data()
	if err == nil {
		_, err = composed.WriteTo(data)
	}
	if err == nil {
		err = data.Close()
	}
	if err != nil {
		return failed("the mail", err, true)
	}
	return adapter.Result{Status: adapter.Done, Where: "mailto:" + strings.NewReplacer("<", "", ">", "").Replace(strings.Join(recipients, ","))}
}

type session struct {
	client *smtp.Client
	close  func()
}

func (s *sender) connect(ctx context.Context) (_ *session, err error) {
	timeout := time.Duration(s.config.Timeout)
	socket, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", s.config.hostPort())
	if err != nil {
		return nil, err
	}
	forget := context.AfterFunc(ctx, func() { socket.Close() })
	opened := &session{close: func() { forget(); socket.Close() }}
	connection := net.Conn(impatientConn{socket, timeout})
	if s.config.Encryption == implicitTLS {
		connection = tls.Client(connection, s.tls)
	}
	if opened.client, err = smtp.NewClient(connection, s.config.Host); err == nil {
		err = s.signIn(opened.client)
	}
	if err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

func (s *sender) signIn(client *smtp.Client) error {
	c := s.config
	name, _ := os.Hostname()
	if err := client.Hello(cmp.Or(name, "localhost")); err != nil {
		return err
	}
	if c.Encryption == startTLS {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return errors.New("it does not offer STARTTLS; if the network between is trusted, say encryption: none")
		} else if err := client.StartTLS(s.tls); err != nil {
			return err
		}
	}
	if c.Username == "" {
		return nil
	}
	_, offered := client.Extension("AUTH")
	var auth smtp.Auth
	switch methods := strings.Fields(strings.ToUpper(offered)); {
	case slices.Contains(methods, "PLAIN"):
		auth = smtp.PlainAuth("", c.Username, s.password, c.Host, false)
	case slices.Contains(methods, "LOGIN"):
		auth = smtp.LoginAuth(c.Username, s.password, c.Host, false)
	default:
		return fmt.Errorf("it offers neither PLAIN nor LOGIN to sign in with (%s); have one turned on, or remove username and password", cmp.Or(offered, "none at all"))
	}
	if err := client.Auth(auth); err != nil {
		return fmt.Errorf("signing in as %s: %w", c.Username, err)
	}
	return nil
}

// impatientConn fails a read or a write that makes no progress for so long.
type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // it fails only once the read will
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}
