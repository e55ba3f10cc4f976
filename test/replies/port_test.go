package replies

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestRepliesWithNoCallerAreRoutedLikeAnyInput(t *testing.T) {
	const settings = `
receive: {orders: {locations: {drop: {file: {folder: in}}}}}
send:
  pricing: {filter: exists BTS.MessageType, http: {url: "BACKEND", reply: true}, retry: {count: 0}}
  prices: {filter: BTS.SPName == "pricing" or not exists BTS.MessageType, file: {folder: out, name: "%SourceFileName%.%BTS.InterchangeSequenceNumber%"}}
`
	s := newSite(t, settings, func(w http.ResponseWriter, _ *http.Request, body string) {
		switch body {
		case "<Ask>two</Ask>":
			fmt.Fprint(w, "<Answers><Answer>1</Answer><Answer>2</Answer></Answers>")
		case "<Ask>refused</Ask>":
			http.Error(w, "no such item", http.StatusUnprocessableEntity)
		case "<Ask>nothing</Ask>":
		default:
			t.Errorf("the port was sent its own reply: %s", body)
		}
	})
	for _, text := range []string{"two", "refused", "nothing"} {
		s.write("in/"+text+".xml", "<Ask>"+text+"</Ask>")
	}
	holds(t, s.postroom("run", "--until-idle"), "answered with a fault: 422 Unprocessable Entity: no such item")
	s.awaitSettled("pricing send-rejected 1")
	if _, err := os.Stat(filepath.Join(s.dir, "out/two.xml.2")); err != nil || !slices.Equal(s.files("out"), []string{"<Answer>1</Answer>", "<Answer>2</Answer>"}) {
		t.Errorf("%v: %q", err, s.files("out"))
	}
	holds(t, s.postroom("split", "--config", "postroom.yaml", "--location", "reply:pricing", "out/two.xml.2"), "prices")

	s.configure(settings + `  faults: {filter: Postroom.FaultFrom == "pricing" and HTTP.ResponseStatusCode >= 400, file: {folder: faults}}`)
	s.postroom("resume", "--all")
	s.postroom("run", "--until-idle")
	if s.awaitSettled(); !slices.Equal(s.files("faults"), []string{"no such item\n"}) || len(s.files("out")) != 2 {
		t.Errorf("the faults are %q, and the replies %q", s.files("faults"), s.files("out"))
	}
}

func TestTheContentTypeFollowsThePipeline(t *testing.T) {
	types := make(chan string, 3)
	s := newSite(t, `
receive: {orders: {locations: {drop: {file: {folder: in}}}}}
send:
  a: {filter: exists BTS.MessageType, http: {url: "BACKEND/a"}, pipeline: {assemble: true}}
  b: {filter: exists BTS.MessageType, http: {url: "BACKEND/b"}, pipeline: {encode: [gzip]}}
  c: {filter: exists BTS.MessageType, http: {url: "BACKEND/c"}, pipeline: {envelopes: [Answers], encode: [zip]}, batch: {count: 2}}
`, func(_ http.ResponseWriter, r *http.Request, _ string) {
		types <- r.URL.Path + " " + r.Header.Get("Content-Type")
	})
	s.write("in/a.xml", "<Ask/>")
	t.Log(s.postroom("run", "--until-idle"))
	close(types)
	var got []string
	for contentType := range types {
		got = append(got, contentType)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"/a text/xml; charset=UTF-8", "/b application/gzip", "/c application/zip"}) {
		t.Errorf("got %q", got)
	}
}

func TestSettingsThatMakeNoSenseAreRefused(t *testing.T) {
	s := newSite(t, "", echo)
	location := func(settings string) string {
		return `receive: {in: {locations: {api: {http: {listen: "127.0.0.1:0", ` + settings + `}}}}}`
	}
	port := func(transport, settings string) string {
		return `send: {out: {filter: exists BTS.MessageType, http: {` + transport + `}, ` + settings + `}}`
	}
	const url = `url: "http://127.0.0.1:1/", `
	for settings, want := range map[string]string{
		port(url+"reply: true", "pipeline: {envelopes: [Answers]}, batch: {count: 2}"): "cannot answer a batch",
		port(url+"reply: true", "backup: {file: {folder: out}}"):                       "give both reply: true",
		port(url+"reply: true", "reply_pipeline: {documents: [Nothing]}"):              "reply_pipeline",
		port(url+"reply: true", "reply_maps: [missing.xslt]"):                          "missing.xslt",
		port(url, "reply_pipeline: {validate: true}"):                                  "publishes no replies",
		port(url, "reply_maps: [a.xslt]"):                                              "publishes no replies",
		port(url+"max_reply_size: 1MiB", ""):                                           "publishes no replies",
		port(url+"soap: {}, method: GET", ""):                                          "are posted",
		port(url+"soap: {version: 1.3}", ""):                                           "1.2",
		port(url+"soap: {}, headers: {SOAPAction: x}", ""):                             "give the action under soap",
		port(url+`soap: {action: 'a"b'}`, ""):                                          "an action is a URI",
		port(url+"oauth2: {token_url: x, client_id: a}", ""):                           "client_secret",
		port(`url: "http://%MessageID%.example/"`, ""):                                 "may not choose the server",
		port(`url: "http://127.0.0.1:1%MessageID%"`, ""):                               "may not choose the server",
		port(`url: "http://127.0.0.1:1/?id=%Unknown%"`, ""):                            "%Unknown%",
		location("}, reply_pipeline: {validate: true"):                                 "wait for no reply",
		location("reply_timeout: 1s"):                                                  "add reply: true",
		location("methods: [GET]"):                                                     "add reply: true",
		location("methods: [TRACE]"):                                                   "is not one of",
		location(`path: "/{Postroom.Caller}"`):                                         "sets itself",
		location(`path: "/{A}/{A}"`):                                                   "twice",
		location(`path: "/{A}.xml"`):                                                   "between two slashes",
		location(`path: "/a?b=c"`):                                                     "only variables",
		location("soap: {actions: {A: x, B: x}}"):                                      "same action",
		location("soap: {wsdl: missing.wsdl}"):                                         "missing.wsdl",
		strings.Replace(location(""), "locations", "reply_maps: [a], locations", 1):    "no caller",
		`send: {"caller:in/api": {discard: {}}}`:                                       "stand for replies",
		`receive: {"reply:out": {}}`:                                                   "stand for replies",
	} {
		s.configure(settings)
		if got := s.postroom("check"); !strings.Contains(got, want) || strings.Contains(got, " 0 errors") {
			t.Errorf("%s\nwant an error with %q:\n%s", settings, want, got)
		}
	}
}
