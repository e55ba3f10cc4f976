package httpx

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// Locations whose listen setting is the same share a socket, so these tests do
// not run in parallel.
const anyPort = "127.0.0.1:0"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listen starts a location and returns its URL.
func listen(t testing.TB, config ReceiveConfig, sink adapter.Sink) (address string, stop func()) {
	t.Helper()
	return listenWithin(t, processIntake, config, sink)
}

func listenWithin(t testing.TB, in *intake, config ReceiveConfig, sink adapter.Sink) (address string, stop func()) {
	t.Helper()
	config.Listen = anyPort
	at.Prepare(t, &config)
	r, err := config.NewReceiver(at.Env(t))
	check(t, err)
	r.(*receiver).intake = in
	stop = at.Run(t, r, sink)
	testkit.Eventually(t, "the listener", func() bool {
		listeners.Lock()
		defer listeners.Unlock()
		if shared := listeners.open[anyPort]; shared != nil && shared.locations[len(shared.locations)-1].config == &config {
			address = config.urlAt(shared.socket.Addr().String())
		}
		return address != ""
	})
	return address, stop
}

type answer struct {
	status int
	header http.Header
	body   string
}

func post(t testing.TB, address string, body io.Reader, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, address, body)
	check(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (a answer) is(t testing.TB, status int, text string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, text) {
		t.Errorf("the answer is %d %s, want %d with %s", a.status, a.body, status, text)
	}
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func TestRequests(t *testing.T) {
	const limit = 2 << 20
	atLimit := "<a>" + strings.Repeat("x", limit-7) + "</a>"
	for _, c := range []struct {
		name, body, header string
		status             int
		text, stored       string
	}{
		{"plain", "<a/>", "Content-Type: application/x-www-form-urlencoded", 202, `"found":1,"published":1,"suspended":0`, "<a/>"},
		{"gzip", zipped("<a/>"), "Content-Encoding: GZIP", 202, `"interchange":"`, "<a/>"},
		{"at the limit", atLimit, "A: b", 202, "", atLimit},
		{"over the limit", atLimit + " ", "A: b", 413, "max_size of 2 MiB", ""},
		{"gzip bomb", zipped(strings.Repeat(" ", 10*limit)), "Content-Encoding: gzip", 413, "max_size", ""},
		{"gzip cut short", zipped("<a/>")[:25], "Content-Encoding: gzip", 400, "cut short", ""},
		{"not gzip", "<a>plain</a>", "Content-Encoding: gzip", 400, "wrongly encoded", ""},
		{"brotli", "<a/>", "Content-Encoding: br", 415, "gzip", ""},
		{"multipart", "--x\r\n\r\n<a/>\r\n--x--", "Content-Type: multipart/form-data; boundary=x", 415, "--data-binary", ""},
		{"malformed", "<a></b>", "A: b", 422, `"code":"malformed-xml"`, ""},
		{"empty", "", "A: b", 422, `"code":"empty-input"`, ""},
		{"a web page", "<a/>", "Origin: https://example.com", 403, "cross-site", ""},
		{"a page under a rebound name", "<a/>", "Sec-Fetch-Site: same-origin", 403, "cross-site", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := &at.Store{}
			address, _ := listen(t, ReceiveConfig{MaxSize: limit}, store.Sink)
			// With no length declared, only counting can enforce the limit.
			post(t, address, struct{ io.Reader }{strings.NewReader(c.body)}, c.header).is(t, c.status, c.text)
			if c.stored == "" {
				store.Holds(t)
			} else {
				store.Holds(t, c.stored)
			}
		})
	}
}

func TestSuspendFailed(t *testing.T) {
	store := &at.Store{}
	address, _ := listen(t, ReceiveConfig{SuspendFailed: true}, store.Sink)
	post(t, address, strings.NewReader("<a>")).is(t, 202, `"error":{"code":"truncated-xml"`)
	store.Holds(t, "<a>")
}

func TestAuthenticationAndSharedAddresses(t *testing.T) {
	orders, invoices := &at.Store{}, &at.Store{}
	bearer, stop := listen(t, ReceiveConfig{Path: "orders", Auth: Auth{Token: adapter.NewSecret("t0ken")}}, orders.Sink)
	basic, _ := listen(t, ReceiveConfig{Path: "/invoices/", Auth: Auth{Username: "u", Password: adapter.NewSecret("p")}}, invoices.Sink)
	for _, wrong := range []string{"A: b", "Authorization: Bearer", "Authorization: Bearer t0ke", "Authorization: Basic t0ken", "Authorization: Basic dTpw"} {
		post(t, bearer, strings.NewReader("<no/>"), wrong).is(t, 401, "Bearer")
	}
	post(t, strings.Replace(bearer, "orders", "Orders/", 1), strings.NewReader("<order/>"),
		"Authorization: bearer t0ken", "X-Api-Key: k", "api_key: k", "X-AccessToken: t", "ClientSecret: s", "Authentication: a",
		"Cookie: c", "X-Partner: acme", "Content-Type: text/xml; charset=GBK").is(t, 202, "")
	stop()
	post(t, bearer, strings.NewReader("<no/>"), "Authorization: Bearer t0ken").is(t, 404, "not-found")
	post(t, basic, strings.NewReader("<invoice/>"), "Authorization: Basic dTpw").is(t, 202, "")
	orders.Holds(t, "<order/>")
	invoices.Holds(t, "<invoice/>")

	got := orders.Received()[0]
	headers, _ := got.Context.Lookup(message.HTTPInboundHeaders.Name)
	want := "Accept-Encoding: gzip\r\nContent-Length: 8\r\nContent-Type: text/xml; charset=GBK\r\nUser-Agent: Go-http-client/1.1\r\nX-Partner: acme\r\n"
	if headers.Value != want || got.Charset != "GBK" {
		t.Errorf("kept the charset %q and the headers %q", got.Charset, headers.Value)
	}
}

func TestIdempotencyKey(t *testing.T) {
	store := &at.Store{}
	address, _ := listen(t, ReceiveConfig{}, store.Sink)
	first := post(t, address, strings.NewReader("<a/>"), "Idempotency-Key: 1")
	post(t, address, strings.NewReader(zipped("<a/>")), "Idempotency-Key: 1", "Content-Encoding: gzip").
		is(t, 202, strings.TrimSuffix(first.body, "}\n")+`,"repeat":true`)
	post(t, address, strings.NewReader("<b/>"), "Idempotency-Key: 1").is(t, 422, "key-reused")
	post(t, address, strings.NewReader("<a/>"), "Idempotency-Key: 2").is(t, 202, "")
	store.Holds(t, "<a/>", "<a/>")
}

func TestOverloadAndAStopThatWaits(t *testing.T) {
	entered, proceed := make(chan bool), make(chan error)
	store := &at.Store{BeforeCommit: func(*adapter.Item) error { entered <- true; return <-proceed }}
	address, stop := listen(t, ReceiveConfig{Concurrency: 1}, store.Sink)
	answers := make(chan answer)
	for _, outcome := range []error{adapter.ErrOverloaded, errors.New("/secret/path is full"), nil} {
		go func() { answers <- post(t, address, strings.NewReader("<a/>")) }()
		<-entered
		post(t, address, strings.NewReader("<b/>")).is(t, 503, "too many")
		if outcome == nil {
			go stop()
			testkit.Eventually(t, "the socket to close", func() bool {
				listeners.Lock()
				defer listeners.Unlock()
				return listeners.open[anyPort] == nil
			})
		}
		proceed <- outcome
		if got := <-answers; outcome == nil {
			got.is(t, 202, "")
		} else if got.status != 503 || got.header.Get("Retry-After") == "" || strings.Contains(got.body, "secret") {
			t.Errorf("after %v the answer is %v", outcome, got)
		}
	}
	store.Holds(t, "<a/>")
}

func TestABodyThatStallsOrIsCutStoresNothing(t *testing.T) {
	store := &at.Store{PassThrough: true}
	address, _ := listen(t, ReceiveConfig{Timeout: quantity.Duration(200 * time.Millisecond)}, store.Sink)
	target, err := url.Parse(address)
	check(t, err)
	for _, c := range []struct {
		length, status int
		hangUp         bool
	}{{100, 408, false}, {100, 400, true}, {2 << 30, 413, false}} {
		conn, err := net.Dial("tcp", target.Host)
		check(t, err)
		fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n<a/>", c.length)
		if c.hangUp {
			check(t, conn.(*net.TCPConn).CloseWrite())
		}
		line, _ := bufio.NewReader(conn).ReadString('\n')
		if !strings.Contains(line, fmt.Sprint(c.status)) {
			t.Errorf("the answer is %q, want %d", line, c.status)
		}
		conn.Close()
	}
	store.Holds(t)
}

func TestTheTimeoutSparesASlowCommit(t *testing.T) {
	const timeout = 200 * time.Millisecond
	store := &at.Store{}
	address, _ := listen(t, ReceiveConfig{Timeout: quantity.Duration(timeout)}, func(ctx context.Context, item *adapter.Item) (adapter.Answer, error) {
		select {
		case <-ctx.Done():
			return adapter.Answer{}, ctx.Err()
		case <-time.After(2 * timeout):
			return store.Sink(ctx, item)
		}
	})
	post(t, address, strings.NewReader("<a/>")).is(t, 202, "")
}

func TestTLSBothWays(t *testing.T) {
	files, store := at.CertificateFiles(t), &at.Store{}
	address, _ := listen(t, ReceiveConfig{TLS: files}, store.Sink)

	m := at.Message("<a/>")
	if result := sendOne(t, SendConfig{URL: address}, m); result.Status != adapter.Retry || !strings.Contains(result.Err.Error(), "certificate") {
		t.Errorf("an unknown authority gives %+v", result)
	}
	for range 2 { // the second has the same idempotency key
		at.Expect(t, []adapter.Result{sendOne(t, SendConfig{URL: address, TLS: adapter.ClientTLS{CA: files.Cert}}, m)}, adapter.Done)
	}
	store.Holds(t, "<a/>")
}

func TestFaultySettingsNameTheirKey(t *testing.T) {
	token := Auth{Token: adapter.NewSecret("x")}
	for _, c := range []struct {
		config adapter.Config
		key    string
	}{
		{&ReceiveConfig{Listen: "[::1]:80"}, ""},
		{&ReceiveConfig{Listen: ":80", Anonymous: true}, ""},
		{&ReceiveConfig{Listen: ":80", Auth: token}, ""},
		{&ReceiveConfig{Listen: ":80"}, "listen"},
		{&ReceiveConfig{Listen: "0.0.0.0:80"}, "listen"},
		{&ReceiveConfig{Listen: "8080"}, "listen"},
		{&ReceiveConfig{Listen: ":80", Auth: Auth{Username: "u"}}, "auth"},
		{&ReceiveConfig{Listen: anyPort, TLS: adapter.ServerTLS{Cert: "c"}}, "tls"},
		{&ReceiveConfig{Listen: anyPort, MaxExpansion: -1}, "max_expansion"},
		{&SendConfig{URL: "https://example.com", Headers: map[string]string{"SOAPAction": "a", "soapaction": "b"}}, "headers.soapaction"},
		{&SendConfig{URL: "example.com/a"}, "url"},
		{&SendConfig{URL: "https://u:p@example.com"}, "url"},
		{&SendConfig{URL: "https://example.com", Method: "trace"}, "method"},
		{&SendConfig{URL: "https://example.com", Headers: map[string]string{"A b": "c"}}, "headers.A b"},
		{&SendConfig{URL: "https://example.com", Headers: map[string]string{"A": "%Regoin%"}}, "headers.A"},
	} {
		got := ""
		for _, problem := range c.config.Prepare(at.Setup(t.TempDir())) {
			if !problem.Warning {
				got += problem.Key
			}
		}
		if got != c.key {
			t.Errorf("%+v is at fault in %q, want %q", c.config, got, c.key)
		}
	}
}
