package httpx

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

// headerLines sends a message, and returns its headers as they crossed the network.
func headerLines(t *testing.T, config SendConfig, m adapter.Outbound) []string {
	socket, err := net.Listen("tcp", anyPort)
	check(t, err)
	defer socket.Close()
	received := make(chan string, 1)
	go func() {
		var raw strings.Builder
		defer func() { received <- raw.String() }()
		if conn, err := socket.Accept(); err == nil {
			defer conn.Close()
			if r, err := http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &raw))); err == nil {
				_, _ = io.Copy(io.Discard, r.Body)
				fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\n\r\n")
			}
		}
	}()
	config.URL = "http://" + socket.Addr().String()
	at.Expect(t, []adapter.Result{sendOne(t, config, m)}, adapter.Done)
	head, _, _ := strings.Cut(<-received, "\r\n\r\n")
	return slices.Sorted(slices.Values(strings.Split(head, "\r\n")[2:])) // after the request line and Host
}

func TestHeadersKeepTheirSpellingAndAreSentOnce(t *testing.T) {
	m := at.Message("<a/>")
	got := headerLines(t, SendConfig{Auth: Auth{Token: adapter.NewSecret("t")}, Headers: map[string]string{
		"SOAPAction": "urn:a", "x-api-KEY": "k", "user-agent": "ours", "content-type": "a/b", "idempotency-key": "1",
		"authorization": "replaced", "accept-encoding": "identity", "postroom-message-id": "%Region%",
	}}, m)
	want := []string{
		"Authorization: Bearer t", "Content-Length: 4", "Postroom-Message-Id: " + m.ID.String(), "SOAPAction: urn:a",
		"accept-encoding: identity", "content-type: a/b", "idempotency-key: 1", "user-agent: ours", "x-api-KEY: k",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheCharsetIsThatOfTheBytes(t *testing.T) {
	for _, c := range []struct{ configured, charset, want string }{
		{"text/xml", "UTF-16", "text/xml; charset=UTF-16"},
		{"text/xml;", "UTF-8", "text/xml; charset=UTF-8"},
		{"text/xml; charset=utf-8", "ISO-8859-1", "text/xml; charset=ISO-8859-1"},
		{`text/xml;Charset="utf-8"`, "UTF-8", `text/xml;Charset="utf-8"`},
		{`a/b;CHARSET = "utf-8"; action="urn:a"`, "GBK", `a/b;CHARSET = GBK; action="urn:a"`},
		{`a/b; action="x;charset=y"`, "GBK", `a/b; action="x;charset=y"; charset=GBK`},
		{"text/csv; charset=windows-1252", "", "text/csv; charset=windows-1252"},
	} {
		properties := []message.Property{at.Region.With(c.configured)}
		if c.charset != "" {
			properties = append(properties, message.TargetCharset.With(c.charset))
		}
		for _, config := range []SendConfig{{ContentType: c.configured}, {Headers: map[string]string{"Content-Type": "%Region%"}}} {
			if got := headerLines(t, config, at.Message("<a/>", properties...)); !slices.Contains(got, "Content-Type: "+c.want) {
				t.Errorf("%s in %s gives %q", c.configured, c.charset, got)
			}
		}
	}
}

func TestAKeyStandsForOneRequest(t *testing.T) {
	keys := make(chan string, 1)
	address := serve(t, func(_ http.ResponseWriter, r *http.Request, _ string) { keys <- r.Header.Get("Idempotency-Key") })
	type attempt struct {
		env     adapter.Env
		config  SendConfig
		message adapter.Outbound
		secret  string
	}
	original := at.Message("<a/>", at.Region.With("first attempt"))
	keyAfter := func(change func(*attempt)) string {
		a := attempt{at.Env(t), SendConfig{
			URL: address + "/?sig=${POSTROOM_TEST_KEY}", Auth: Auth{Username: "u", Password: adapter.NewSecret("p")},
			Headers: map[string]string{"X-Attempt": "%Region%", "X-Key": "${POSTROOM_TEST_KEY}"},
		}, original, "old"}
		change(&a)
		t.Setenv("POSTROOM_TEST_KEY", a.secret)
		at.Prepare(t, &a.config)
		s, err := a.config.NewSender(a.env)
		check(t, err)
		defer s.Close()
		at.Expect(t, s.Send(t.Context(), []adapter.Outbound{a.message}, false), adapter.Done)
		return <-keys
	}
	first := keyAfter(func(*attempt) {})
	for name, change := range map[string]func(*attempt){
		"a restart":             func(*attempt) {},
		"new secrets":           func(a *attempt) { a.secret, a.config.Auth.Password = "new", adapter.NewSecret("q") },
		"a header that varies":  func(a *attempt) { a.message.Properties = message.Context{at.Region.With("second attempt")} },
		"a change of the limit": func(a *attempt) { a.config.Concurrency = 1 },
	} {
		if keyAfter(change) != first {
			t.Errorf("%s changes the key", name)
		}
	}
	seen := map[string]string{first: "the first request"}
	for name, change := range map[string]func(*attempt){
		"another message":  func(a *attempt) { a.message.ID = message.NewID() },
		"a corrected body": func(a *attempt) { a.message.Open = at.Message("<b/>").Open },
		"a resend":         func(a *attempt) { a.message.Resends = 1 },
		"a second resend":  func(a *attempt) { a.message.Resends = 2 },
		"another port":     func(a *attempt) { a.env.Name = "other" },
		"another query":    func(a *attempt) { a.config.URL += "&site=2" },
		"another method":   func(a *attempt) { a.config.Method = "PUT" },
		"another type":     func(a *attempt) { a.config.ContentType = "a/b" },
		"another user":     func(a *attempt) { a.config.Auth.Username = "v" },
		"another header":   func(a *attempt) { a.config.Headers["X-Routing-Key"] = "2" },
	} {
		key := keyAfter(change)
		if other, shared := seen[key]; shared {
			t.Errorf("%s shares its key with %s", name, other)
		}
		seen[key] = name
	}
}

// A message may be retried by a later release.
func TestKeysNeverChange(t *testing.T) {
	config := SendConfig{URL: "https://erp.example/", Headers: map[string]string{"A": "b"}}
	at.Prepare(t, &config)
	m := at.Message("<a/>")
	m.ID = message.ID{1}
	if key, _, err := idempotencyKey(keyScope("erp", &config), &m); key != "5c0437d5-f5ae-52f3-8ad7-35db85560ee0" {
		t.Errorf("got %s, %v", key, err)
	}
}
