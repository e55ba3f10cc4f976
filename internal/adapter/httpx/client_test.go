package httpx

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestOneAttemptIsOneRequest(t *testing.T) {
	const connections = 4
	for _, body := range []string{"<bad/>", ""} {
		var together sync.WaitGroup
		together.Add(connections)
		var dropped atomic.Int64
		address := serve(t, func(_ http.ResponseWriter, _ *http.Request, got string) {
			if got == body {
				dropped.Add(1)
				panic(http.ErrAbortHandler)
			}
			together.Done()
			together.Wait()
		})
		s := newSender(t, SendConfig{URL: address, Headers: map[string]string{"X-Idempotency-Key": "%MessageID%"}})
		var calls sync.WaitGroup
		for range connections { // these stay open, for a repeat to use
			calls.Go(func() {
				at.Expect(t, s.Send(t.Context(), []adapter.Outbound{at.Message("<good/>")}, false), adapter.Done)
			})
		}
		calls.Wait()
		got := s.Send(t.Context(), []adapter.Outbound{at.Message(body)}, false)[0]
		if got.Status != adapter.Retry || dropped.Load() != 1 || body != "" && !strings.Contains(got.Err.Error(), "may have received") {
			t.Errorf("%q arrived %d times, and gave %+v", body, dropped.Load(), got)
		}
	}
}

func TestAConnectionThatClosedWhileIdleCostsNoAttempt(t *testing.T) {
	var arrived atomic.Int64
	s := newSender(t, SendConfig{URL: serve(t, func(http.ResponseWriter, *http.Request, string) { arrived.Add(1) })})
	transport := s.(*sender).client.pooled
	var last *net.TCPConn
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		last, _ = conn.(*net.TCPConn)
		return conn, err
	}
	for range 2 {
		at.Expect(t, s.Send(t.Context(), []adapter.Outbound{at.Message("<a/>")}, false), adapter.Done)
		check(t, last.SetWriteDeadline(time.Now())) // the pool finds out only by writing
	}
	if arrived.Load() != 2 {
		t.Errorf("%d requests arrived", arrived.Load())
	}
}

func TestAServerGetsHTTP1AndTheCertificateWhateverItPrefers(t *testing.T) {
	files := at.CertificateFiles(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Proto != "HTTP/1.1" {
			t.Errorf("the request is in %s", r.Proto)
		}
	}))
	others := x509.NewCertPool()
	others.AddCert(&x509.Certificate{Raw: []byte("other"), RawSubject: []byte("other")})
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, ClientCAs: others, NextProtos: []string{"h2", "http/1.1"}}
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	got := sendOne(t, SendConfig{URL: server.URL, TLS: adapter.ClientTLS{CA: files.Cert, Cert: files.Cert, Key: files.Key}}, at.Message("<a/>"))
	at.Expect(t, []adapter.Result{got}, adapter.Done)
}

// Go's server cannot renegotiate. OpenSSL's prints what it receives, and sends what it is given, but takes R as a command.
func TestAServerThatRenegotiatesForACertificate(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil {
		testkit.Missing(t, "openssl")
	}
	files := at.CertificateFiles(t)
	for _, c := range []struct{ body, renegotiateAfter, reply string }{
		{"small\n", "small", ""},
		{strings.Repeat("large\n", 1<<18), "Expect: 100-continue", "HTTP/1.1 100 Continue\r\n\r\n"},
	} {
		server := exec.CommandContext(t.Context(), "openssl", "s_server", "-tls1_2", "-state", "-accept", anyPort, "-cert", files.Cert, "-key", files.Key)
		input, err := server.StdinPipe()
		check(t, err)
		output, err := server.StdoutPipe()
		check(t, err)
		server.Stderr = server.Stdout
		check(t, server.Start())
		t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
		lines := bufio.NewScanner(output)
		await := func(text string) string {
			for lines.Scan() {
				if _, rest, found := strings.Cut(lines.Text(), text); found {
					return rest
				}
			}
			t.Fatalf("the server never printed %q", text)
			return ""
		}
		s := newSender(t, SendConfig{URL: "https://" + await("ACCEPT "), TLS: adapter.ClientTLS{CA: files.Cert, Cert: files.Cert, Key: files.Key}})
		s.(*sender).client.pooled.ExpectContinueTimeout = time.Minute // however busy the machine
		results := make(chan []adapter.Result, 1)
		go func() {
			result := s.Send(t.Context(), []adapter.Outbound{at.Message(c.body)}, false)
			results <- result
			_ = server.Process.Kill() // a failure then ends the wait for its output
		}()
		await(c.renegotiateAfter)
		fmt.Fprint(input, "R\n")
		await("read certificate verify")
		await("write finished")
		if c.reply != "" {
			fmt.Fprint(input, c.reply)
			for range 1 << 18 {
				await("large")
			}
		}
		fmt.Fprint(input, "HTTP/1.1 204 No Content\r\n\r\n")
		at.Expect(t, <-results, adapter.Done)
	}
}
