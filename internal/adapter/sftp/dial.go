package sftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// authMethods reads the secrets. A server that wants both key and password gets both.
func (s *Server) authMethods() ([]ssh.AuthMethod, error) {
	var methods []ssh.AuthMethod
	if s.Key != "" {
		signer, err := s.loadKey()
		if err != nil {
			return nil, err
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	password, err := s.Password.Reveal()
	if password != "" {
		// Many servers ask for the password only as a prompt.
		prompted := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		methods = append(methods, ssh.Password(password), ssh.KeyboardInteractive(prompted))
	}
	return methods, err
}

func (s *Server) loadKey() (ssh.Signer, error) {
	text, err := os.ReadFile(s.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the private key: %w", err)
	}
	if text = bytes.TrimPrefix(text, []byte("\ufeff")); bytes.HasPrefix(text, []byte("PuTTY-User-Key-File")) {
		return nil, fmt.Errorf("%s is in PuTTY's format; convert it with `puttygen KEY.ppk -O private-openssh -o KEY`", s.Key)
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if s.Passphrase.IsZero() {
			return nil, fmt.Errorf("the private key %s is encrypted; give its passphrase", s.Key)
		}
		var passphrase string
		if passphrase, err = s.Passphrase.Reveal(); err == nil {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as a private key: %w", s.Key, err)
	}
	return signer, nil
}

// session is one connection. ended is closed when it is lost.
type session struct {
	*sftp.Client
	ended chan struct{}
}

func (c *session) alive() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// dial connects, for as long as ctx lasts. A fingerprint does not say which of
// a server's keys it is, so each is tried; no credential is sent until one matches.
func (s *Server) dial(ctx context.Context, auth []ssh.AuthMethod) (*session, error) {
	config := &ssh.ClientConfig{
		Config: s.algorithms(), User: s.Username, Auth: auth, HostKeyCallback: s.checkHostKey,
		HostKeyAlgorithms: append(ssh.SupportedAlgorithms().HostKeys, ssh.KeyAlgoRSA),
	}
	var untrusted error
	for {
		connected, err := s.connect(ctx, config)
		if wrong, ok := errors.AsType[*hostKeyError](err); ok {
			untrusted = cmp.Or(untrusted, error(wrong))
			before := len(config.HostKeyAlgorithms)
			config.HostKeyAlgorithms = withoutKeyType(config.HostKeyAlgorithms, wrong.key.Type())
			if left := len(config.HostKeyAlgorithms); left > 0 && left < before {
				continue
			}
			return nil, untrusted
		}
		if mismatch, noneLeft := errors.AsType[*ssh.AlgorithmNegotiationError](err); noneLeft {
			return nil, cmp.Or(untrusted, explainMismatch(mismatch))
		}
		return connected, err
	}
}

func (s *Server) connect(ctx context.Context, config *ssh.ClientConfig) (_ *session, err error) {
	timeout := time.Duration(s.Timeout)
	socket, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", s.hostPort())
	if err != nil {
		return nil, err
	}
	release := context.AfterFunc(ctx, func() { socket.Close() })
	defer func() {
		if err != nil {
			release()
			socket.Close()
		}
	}()
	conn, channels, requests, err := ssh.NewClientConn(impatientConn{socket, timeout}, s.hostPort(), config)
	if err != nil {
		return nil, err
	}
	client, err := sftp.NewClient(ssh.NewClient(conn, channels, requests), sftp.UseConcurrentWrites(true))
	if err != nil {
		return nil, err
	}
	connected := &session{client, make(chan struct{})}
	go func() {
		_ = client.Wait() // the operations in progress report the cause
		close(connected.ended)
		release()
		socket.Close()
	}()
	go connected.keepAlive(timeout / 3)
	return connected, nil
}

// keepAlive makes a healthy server speak, so that silence means a dead one. It
// asks the SFTP service, which can hang while SSH itself still answers.
func (c *session) keepAlive(interval time.Duration) {
	for {
		select {
		case <-c.ended:
			return
		case <-time.After(interval):
			_, _ = c.Getwd() // any answer will do
		}
	}
}

// impatientConn fails once nothing has been heard for the timeout.
type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if err != nil {
		c.Close() // frees a write that is stuck
	}
	return n, err
}
