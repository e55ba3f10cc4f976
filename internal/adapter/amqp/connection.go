package amqp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
)

// dialer holds what a connection needs, secrets included.
type dialer struct {
	url     *url.URL
	tls     *tls.Config
	timeout time.Duration
}

func (b *Broker) newDialer() (*dialer, error) {
	u, err := b.parseURL()
	if err != nil {
		return nil, err
	}
	config, err := b.TLS.Load()
	return &dialer{u, config, time.Duration(b.Timeout)}, err
}

// connection has one session, for one link.
type connection struct {
	socket *throttledSocket
	conn   *amqp.Conn
}

// open connects, and has attach make the link.
func (d *dialer) open(ctx context.Context, attach func(context.Context, *amqp.Session) error) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if d.url.Scheme == "amqps" {
		dial = (&tls.Dialer{Config: d.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", d.url.Host)
	if err != nil {
		return nil, fmt.Errorf("connecting to the broker: %w", err)
	}
	c := &connection{socket: newThrottledSocket(socket)}
	if c.conn, err = amqp.NewConn(ctx, c.socket, d.options()); err != nil {
		socket.Close()
		return nil, fmt.Errorf("logging in to the broker: %w; check the url's user, password and path, and that its port speaks AMQP 1.0, with TLS for amqps:// only", brief(err))
	}
	session, err := c.conn.NewSession(ctx, nil)
	if err == nil {
		err = attach(ctx, session)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("opening the address: %w; check that it exists, and that the user may use it", brief(err))
	}
	return c, nil
}

func (d *dialer) options() *amqp.ConnOptions {
	options := &amqp.ConnOptions{
		HostName: d.url.Hostname(), SASLType: amqp.SASLTypeAnonymous(), WriteTimeout: d.timeout,
		Properties: map[string]any{"product": "Postroom"},
	}
	if d.url.Path != "" {
		options.HostName = "vhost:" + strings.TrimPrefix(d.url.Path, "/")
	}
	if user := d.url.User; user != nil {
		password, _ := user.Password()
		options.SASLType = amqp.SASLTypePlain(user.Username(), password)
	} else if d.tls.GetClientCertificate != nil {
		options.SASLType = amqp.SASLTypeExternal("")
	}
	return options
}

// close does not wait long for a broker that has stopped reading.
func (c *connection) close() {
	defer time.AfterFunc(time.Second, func() { c.socket.Close() }).Stop()
	_ = c.conn.Close() // it repeats whatever broke the connection
}

// brief words the client's errors, which print as Go structs, for people.
func brief(err error) error {
	if remote, ok := errors.AsType[*amqp.Error](err); ok {
		return fmt.Errorf("%s (%s)", remote.Description, remote.Condition)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errNoAnswer
	}
	return err
}

var errNoAnswer = errors.New("the broker did not answer within the timeout")
