package replies

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestValuesGoFromURLToURLAsText(t *testing.T) {
	s := newSite(t, `
receive:
  items:
    locations:
      one: {http: {listen: "127.0.0.1:0", path: "/items/{Sku}?note={Note}", methods: [get, DELETE], reply: true}}
      all: {http: {listen: "127.0.0.1:0", path: /items/all, methods: [GET], reply: true}, pipeline: {promote: {Sku: every, Note: one}}}
      put: {http: {listen: "127.0.0.1:0", path: "/items/{Sku}"}}
      raw: {http: {listen: "127.0.0.1:0", path: "/raw?sku={Sku}&note={Note}&n={Count}", methods: [GET], reply: true, fault_detail: true}}
send:
  get:
    filter: HTTP.InboundHttpMethod == "GET"
    http: {url: "BACKEND/caf%C3%A9 x/%Sku%/view?a=%20b%20&note=%Note%", method: GET, reply: true, headers: {X-Note: "%Note%"}}
    reply_pipeline: {pass_through: true}
  delete:
    filter: HTTP.InboundHttpMethod == "DELETE"
    http: {url: "BACKEND/%Sku%?id=%MessageID%", method: DELETE, reply: true}
    reply_pipeline: {pass_through: true}
  put: {filter: Sku == "P" and exists BTS.MessageType, discard: {}}
`, func(w http.ResponseWriter, r *http.Request, body string) {
		w.Header().Set("Content-Type", "text/csv")
		fmt.Fprintf(w, "%s %s %q|%s", r.Method, r.RequestURI, body+r.Header.Get("Content-Type"), r.Header.Get("X-Note"))
	})
	s.write("schemas/properties.xsd", `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" targetNamespace="urn:p">
<xs:annotation><xs:appinfo><b:schemaInfo schema_type="property"/></xs:appinfo></xs:annotation><xs:element name="Count" type="xs:int"/></xs:schema>`)
	n := s.start()
	for _, value := range []string{"A-1", "a/b?c=d&e#f", "100% é+ü", "%2e%2e", "%Note%", "${HOME}", "@evil.example", `"<x>\`} {
		escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		got := call("GET", n.url+"/Items/"+escaped+"/?note="+escaped, "")
		got.is(t, 200, fmt.Sprintf(`GET /caf%%C3%%A9%%20x/%s/view?a=%%20b%%20&note=%[1]s ""|%s`, escaped, value))
		holds(t, got.header.Get("Content-Type"), "text/csv")
	}
	call("GET", n.url+"/items/all", "").is(t, 200, "/every/view")
	call("DELETE", n.url+"/items/all", "").is(t, 200, "DELETE /all?id=%7B")
	call("PUT", n.url+"/items/P", "<Ask/>").is(t, 202)
	call("PATCH", n.url+"/items/P", "<Ask/>").is(t, 405)
	call("GET", n.url+"/items/a/b", "").is(t, 404)
	for _, query := range []string{"sku=a&note=x%0D%0AX-Evil:1", "sku=%FF", "sku=a&sku=b", "sku=%zz", "n=x"} {
		call("GET", n.url+"/raw?"+query, "").is(t, 400)
	}
	for _, query := range []string{"sku=..&note=x", "sku=a/../b&note=x", "sku=&note=x", "sku=a"} {
		call("GET", n.url+"/raw?"+query, "").is(t, 502, "send-rejected", "url")
	}
	call("GET", n.url+"/items/all", "", "Host: page.example").is(t, 403)
	call("DELETE", n.url+"/items/A", "", "Idempotency-Key: k").is(t, 200)
	call("DELETE", n.url+"/items/B", "", "Idempotency-Key: k").is(t, 422, "key-reused")
	s.awaitSettled("get send-rejected 4")
}

func TestACallerAndAServiceThatSpeakJSON(t *testing.T) {
	s := newSite(t, `
receive:
  quotes:
    locations:
      api:
        http: {listen: "127.0.0.1:0", reply: true}
        pipeline: {json: {root: "urn:q#Ask"}, allow_unrecognized: true}
        reply_pipeline: {encode: [{json: {remove_outer_envelope: true}}]}
send:
  pricing:
    filter: BTS.ReceivePortName == "quotes"
    pipeline: {encode: [{json: {remove_outer_envelope: true}}]}
    http: {url: "BACKEND", reply: true}
    reply_pipeline: {json: {root: "urn:q#Answer"}, allow_unrecognized: true}
`, func(w http.ResponseWriter, r *http.Request, body string) {
		holds(t, r.Header.Get("Content-Type"), "application/json")
		fmt.Fprintf(w, `{"asked": %s}`, body)
	})
	got := call("", s.start().url, `{"sku": "é"}`).is(t, 200, `"asked"`, `"sku"`, `"é"`)
	holds(t, got.header.Get("Content-Type"), "application/json")
}

func TestARequestWithNoBodyCanBeSuspendedAndResumed(t *testing.T) {
	const location = `receive: {items: {locations: {one: {http: {listen: "127.0.0.1:0", path: "/{Sku}", methods: [DELETE], suspend_failed: true}}}}}`
	deleted := make(chan string, 1)
	s := newSite(t, location, func(_ http.ResponseWriter, r *http.Request, _ string) { deleted <- r.URL.Path })
	call("DELETE", s.start().url+"/A-1", "").is(t, 202, "no-subscriber")
	s.configure(location + "\n" + `send: {out: {filter: exists Sku, http: {url: "BACKEND/%Sku%", method: DELETE}}}`)
	s.postroom("resume", "--all")
	testkit.Eventually(t, "it is sent", func() bool { return len(deleted) == 1 })
	holds(t, <-deleted, "/A-1")
}

func TestATokenIsKeptUntilItIsRefused(t *testing.T) {
	var issued, valid atomic.Int32
	valid.Store(1)
	oauth := `oauth2: {token_url: "BACKEND/token", client_id: postroom, client_secret: "file:secret", scopes: [a, b], parameters: {audience: erp}}`
	s := newSite(t, relay("fault_detail: true", oauth, "retry: {count: 0}"), func(w http.ResponseWriter, r *http.Request, body string) {
		switch id, secret, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && (id+":"+secret != "postroom:s3cret" || valid.Load() == 0):
			http.Error(w, "refused: "+secret+body, http.StatusUnauthorized)
		case r.URL.Path == "/token":
			holds(t, body, "grant_type=client_credentials", "scope=a+b", "audience=erp")
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "token%d", "token_type": "bearer", "expires_in": 3600}`, issued.Add(1))
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer token", valid.Load()):
			w.WriteHeader(http.StatusUnauthorized)
		default:
			echo(w, r, body)
		}
	})
	s.write("secret", "s3cret")
	n := s.start()
	for _, token := range []int32{1, 1, 2, 2} {
		if valid.Store(token); n.ask("x").is(t, 200).status == 200 && issued.Load() != token {
			t.Errorf("%d tokens were issued, want %d", issued.Load(), token)
		}
	}
	valid.Store(0)
	n.ask("x").is(t, 502, "no OAuth 2 token", "refused", "!s3cret")
}
