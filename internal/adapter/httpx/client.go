package httpx

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	maxRedirects = 5
	// keepIdle is shorter than the time for which common servers keep an idle
	// connection. One that closes just as a request sets out costs a retry.
	keepIdle = time.Second
	// expectAbove is below the 48 KiB of a body that IIS holds while it asks for a client certificate.
	expectAbove = 32 << 10
)

// client makes a port's requests, and never sends a body again unless told to by a redirect.
type client struct {
	// unpooled opens a connection for each request. It takes those with no body,
	// which net/http would repeat unasked if a reused connection closed.
	pooled, unpooled *http.Transport
	hasCertificate   bool
	followsRedirects bool
}

// request is what a client sends.
type request struct {
	method string
	url    *url.URL
	header http.Header
	size   int64
	open   func() (io.ReadCloser, error)
	// onProgress is called as the body is sent.
	onProgress func()
}

// response is a server's answer, with the start of its body.
type response struct {
	status int
	header http.Header
	body   []byte
}

// unansweredError is a failure after which the server may have the message.
type unansweredError struct{ error }

func (e unansweredError) Unwrap() error { return e.error }

func newClient(c *SendConfig, target *url.URL) (*client, error) {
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
		pooled: newTransport(true), unpooled: newTransport(false), hasCertificate: c.TLS.Cert != "",
		// Credentials, a query and configured headers are for the configured URL alone.
		followsRedirects: !c.Auth.given() && target.RawQuery == "" && len(c.Headers) == 0,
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
	// Reading a short answer to its end lets the connection be reused.
	start, _ := io.ReadAll(io.LimitReader(in.Body, 64<<10))
	return &response{in.StatusCode, in.Header, start}, nil
}
