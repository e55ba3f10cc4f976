package httpx

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/spool"
)

const (
	maxRedirects = 5
	// keepIdle is shorter than the time for which common servers keep an idle
	// connection. One that closes just as a request sets out costs a retry.
	keepIdle = time.Second
	// expectAbove is below the 48 KiB of a body that IIS holds while it asks for a client certificate.
	expectAbove = 32 << 10
	// longestRefusal bounds the answers that are kept in memory.
	longestRefusal = 1 << 20
)

// client makes a port's requests, and never sends a body again unless told to by a redirect.
type client struct {
	// unpooled opens a connection for each request. It takes those with no body,
	// which net/http would repeat unasked if a reused connection closed. Only a GET may be.
	pooled, unpooled *http.Transport
	hasCertificate   bool
	followsRedirects bool
	// replyLimit is 0 unless replies are kept.
	replyLimit quantity.Size
	tempDir    string
}

// request is what a client sends.
type request struct {
	method string
	url    *url.URL
	header http.Header
	size   int64
	open   func() (io.ReadCloser, error)
	// onProgress is called as the body is sent, and as a reply arrives.
	onProgress func()
}

// response is a server's answer, with the start of its body.
type response struct {
	status int
	header http.Header
	body   []byte
	// whole takes the place of body in a reply that is kept.
	whole *spool.Buffer
	// token is the OAuth 2 token that the request had, if any.
	token string
}

// unansweredError is a failure after which the server may have the message.
type unansweredError struct{ error }

func (e unansweredError) Unwrap() error { return e.error }

// unsendableError is a failure that would recur on every attempt.
type unsendableError struct{ error }

func newClient(c *SendConfig, target *url.URL, tempDir string) (*client, error) {
	secure, err := c.TLS.Load()
	if err != nil {
		return nil, err
	}
	// IIS and Azure API Management ask for a client certificate by renegotiating, once they have seen the path.
	secure.Renegotiation = tls.RenegotiateFreelyAsClient
	// With its own TLS settings a transport speaks only HTTP/1.1. HTTP/2 would forbid
	// renegotiation, put header names in lower case, and repeat requests of its own accord.
	newTransport := func(pooled bool) *http.Transport {
		return &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSClientConfig: secure, TLSHandshakeTimeout: 10 * time.Second, ExpectContinueTimeout: time.Second,
			DisableKeepAlives: !pooled, MaxIdleConnsPerHost: c.Concurrency, IdleConnTimeout: keepIdle,
			DisableCompression: true,
		}
	}
	return &client{
		pooled: newTransport(true), unpooled: newTransport(false), hasCertificate: c.TLS.Cert != "", replyLimit: c.MaxReplySize, tempDir: tempDir,
		// Credentials, a query and configured headers are for the configured URL alone.
		followsRedirects: !c.hasCredentials() && target.RawQuery == "" && !target.ForceQuery && len(c.Headers) == 0,
	}, nil
}

// do follows only a redirect that keeps the body and stays on the same server.
func (c *client) do(ctx context.Context, r request) (*response, error) {
	for redirects := 0; ; redirects++ {
		answer, err := c.roundTrip(ctx, r)
		if err != nil || !c.followsRedirects || redirects == maxRedirects ||
			answer.status != http.StatusTemporaryRedirect && answer.status != http.StatusPermanentRedirect {
			return answer, err
		}
		location := answer.header.Get("Location")
		next, invalid := r.url.Parse(location)
		if location == "" || invalid != nil || next.Scheme != r.url.Scheme || next.Host != r.url.Host {
			return answer, nil //nolint:nilerr // the redirect is the answer
		}
		r.url = next
	}
}

func (c *client) roundTrip(ctx context.Context, r request) (*response, error) {
	source, err := r.open()
	if err != nil {
		return nil, err
	}
	body := &requestBody{body: source, onRead: r.onProgress}
	defer body.Close()
	// Without the version, net/http would not wait for 100 Continue.
	out := (&http.Request{Method: r.method, URL: r.url, Header: r.header, ProtoMajor: 1, ProtoMinor: 1}).WithContext(ctx)
	transport := c.unpooled
	if r.size > 0 {
		out.ContentLength, out.Body, out.GetBody, transport = r.size, io.NopCloser(body), body.ifUnread, c.pooled
	} else if r.method == http.MethodGet {
		transport = c.pooled
	}
	if c.hasCertificate && r.size > expectAbove {
		// The body waits until any renegotiation is over.
		out.Header = r.header.Clone()
		setHeader(out.Header, "Expect", "100-continue")
	}
	in, err := transport.RoundTrip(out)
	if err != nil && body.hasStarted() {
		return nil, unansweredError{err}
	} else if err != nil {
		return nil, err
	}
	defer in.Body.Close()
	answer := &response{status: in.StatusCode, header: in.Header}
	if c.replyLimit > 0 && answer.status/100 == 2 {
		answer.whole, err = c.readReply(&requestBody{body: in.Body, onRead: r.onProgress})
		return answer, err
	}
	// Reading a short answer to its end lets the connection be reused.
	if answer.body, err = io.ReadAll(io.LimitReader(in.Body, longestRefusal)); err != nil && c.replyLimit > 0 {
		return nil, unansweredError{err} // half a fault is not to be passed on
	}
	return answer, nil
}

func (c *client) readReply(body io.Reader) (*spool.Buffer, error) {
	reply := spool.New(c.tempDir)
	size, err := adapter.Copy(reply, io.LimitReader(body, int64(c.replyLimit)+1))
	switch {
	case err != nil:
		err = unansweredError{fmt.Errorf("its reply broke off: %w", err)}
	case size > int64(c.replyLimit):
		err = unsendableError{fmt.Errorf("it took the message, but its reply is larger than the port's max_reply_size of %s", c.replyLimit)}
	default:
		return reply, nil
	}
	return nil, errors.Join(err, reply.Close())
}
