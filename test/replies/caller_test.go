package replies

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

// relay has a location and a port, and takes further settings for each one's http section and for the port.
func relay(location, transport, port string) string {
	return fmt.Sprintf(`
receive: {quotes: {locations: {api: {http: {listen: "127.0.0.1:0", reply: true, %s}}}}}
send:
  pricing: {filter: BTS.ReceivePortName == "quotes", http: {url: "BACKEND", reply: true, %s}, %s}
`, location, transport, port)
}

func TestAReplyPassesBothPortsMapsAndPipelinesAndIsLinkedToItsRequest(t *testing.T) {
	s := newSite(t, `
receive:
  quotes:
    maps: [{file: 1.xslt, from: Ask}]
    reply_maps: [{file: 4.xslt, from: Answer}]
    locations: {api: {http: {listen: "127.0.0.1:0", reply: true}, reply_pipeline: {charset: ISO-8859-1}}}
send:
  pricing:
    filter: BTS.ReceivePortName == "quotes"
    maps: [{file: 2.xslt, from: Ask}]
    http: {url: "BACKEND", reply: true}
    reply_pipeline: {promote: {Kind: price}}
    reply_maps: [{file: 3.xslt, from: Answer}]
  copies: {filter: BTS.SPName == "pricing" and Kind == "price", file: {folder: copies}}
`, echo)
	for i, root := range []string{"Ask", "Ask", "Answer", "Answer"} {
		s.write(fmt.Sprint(i+1, ".xslt"), renaming(root, root, fmt.Sprint(i+1)))
	}
	n := s.start("--console", "127.0.0.1:0")
	got := n.ask("é").is(t, 200, "<Answer>\xe91234</Answer>")
	holds(t, got.header.Get("Content-Type"), "text/xml; charset=ISO-8859-1")
	s.awaitSettled()
	holds(t, fmt.Sprint(s.files("copies")), "<Answer>é123</Answer>")

	interchange, _ := message.ParseID(got.header.Get("Postroom-Interchange"))
	var request, reply ops.Message
	s.decode(&request, "show", interchange.Message(1).String())
	s.decode(&reply, "show", request.Deliveries[0].Reply.String())
	if status := s.status(); reply.InReplyTo != request.ID || status.Received != 2 || status.Delivered != 3 || status.Locations["quotes/api"].Replies.Delivered != 1 {
		t.Errorf("the reply is to %s, and the status is %+v", reply.InReplyTo, status)
	}
	holds(t, s.postroom("show", request.ID.String()), reply.ID.String()+", through pricing")
	holds(t, s.postroom("show", reply.ID.String()), "In reply to", request.ID.String(), "caller:quotes/api")
	console := n.AwaitMatch(`console listening.*url="?(http://[0-9.:]+)`)
	token := "Authorization: Bearer " + strings.Fields(s.postroom("token"))[0]
	call("GET", console+"/messages/"+request.ID.String(), "", token).is(t, 200, `href="/messages/`+reply.ID.String())
	call("GET", console+"/messages/"+reply.ID.String(), "", token).is(t, 200, `href="/messages/`+request.ID.String())
	call("GET", console+"/messages/"+reply.Interchange.String(), "", token).is(t, 200, `href="/messages/`+reply.ID.String())
	call("GET", console+"/ports?name=caller:quotes/api", "", token).is(t, 200, "Replies given")

	n.ask("stop3").is(t, 502, "map-failed", "could not process")
	n.ask("stop4").is(t, 502, "map-failed", "could not be prepared")
	s.awaitSettled("caller:quotes/api map-failed 1", "reply:pricing map-failed 1")
}

func TestWhatADestinationAnswersReachesTheCaller(t *testing.T) {
	large := strings.Repeat("x", 3<<20)
	s := newSite(t, relay("", `auth: {token: "file:token"}, max_reply_size: 4MiB`, "retry: {count: 0}"), func(w http.ResponseWriter, r *http.Request, body string) {
		var status int
		if _, err := fmt.Sscanf(body, "<Ask>%d", &status); err == nil {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"inner":%q}`, r.Header.Get("Authorization"))
			return
		}
		if body == "<Ask>cut</Ask>" {
			w.Header().Set("Content-Length", "100")
		}
		fmt.Fprint(w, map[string]string{
			"<Ask>large</Ask>": "<Answer>" + large + "</Answer>", "<Ask>huge</Ask>": "<Answer>" + large + large + "</Answer>", "<Ask>cut</Ask>": "<Answer/>",
			"<Ask>two</Ask>": "<Answers><Answer/><Answer/></Answers>", "<Ask>bad</Ask>": "<Answer>",
		}[body])
	})
	s.write("token", "s3cret")
	n := s.start()
	n.ask("large").is(t, 200, large+"</Answer>")
	n.ask("nothing").is(t, 204)
	holds(t, n.ask("404").is(t, 404, `{"inner":"Bearer (hidden)"}`).header.Get("Content-Type"), "application/problem+json")
	for text, code := range map[string]string{
		"500": "send-failed", "401": "send-failed", "cut": "send-failed", "huge": "send-rejected", "two": "not-one-document", "bad": "truncated-xml",
	} {
		n.ask(text).is(t, 502, code, `send port \"pricing\"`, "!inner", "!"+s.backend)
	}
	s.awaitSettled("pricing send-failed 3", "pricing send-rejected 1", "reply:pricing not-one-document 1", "reply:pricing truncated-xml 1")

	s.configure(relay("fault_detail: true", "", "retry: {count: 0}"))
	n.AwaitLog("msg=listening", 2)
	n.ask("500").is(t, 502, s.backend+" answered 500")
}

func TestARequestNeedsOneDocumentAndOnePortThatAnswers(t *testing.T) {
	s := newSite(t, `
receive:
  quotes:
    locations:
      api: {http: {listen: "127.0.0.1:0", reply: true, path: "/{To}"}, pipeline: {recoverable: true}}
      kept: {http: {listen: "127.0.0.1:0", reply: true, path: "/kept/{To}", suspend_failed: true}}
send:
  a: {filter: To == "a" or To == "both" or To == "group", http: {url: "BACKEND", reply: true}}
  b: {filter: To == "both", http: {url: "BACKEND", reply: true}}
  log: {filter: To == "log" or To == "a", discard: {}}
groups: {held: {filter: To == "group", members: [b], state: stopped}}
`, echo)
	n := s.start()
	call("", n.url+"/a", "<Ask/>").is(t, 200, "<Answer")
	call("", n.url+"/both", "<Ask/>").is(t, 422, "ambiguous-reply", "a and b")
	call("", n.url+"/group", "<Ask/>").is(t, 422, "ambiguous-reply")
	call("", n.url+"/log", "<Ask/>").is(t, 422, "no-subscriber", "reply: true")
	call("", n.url+"/nobody", "<Ask/>").is(t, 422, "no-subscriber")
	call("", n.url+"/a", "<Answers><Ask/><Ask/></Answers>").is(t, 422, "not-one-document")
	call("", n.url+"/a", "<Answers/>").is(t, 422, "not-one-document")
	call("", n.url+"/a", "<Answers><Other/></Answers>").is(t, 422, "unknown-type")
	call("", n.url+"/kept/both", "<Ask/>").is(t, 422, "ambiguous-reply")
	s.awaitSettled("quotes ambiguous-reply 1")
	s.postroom("resume", "--all")
	n.AwaitLog("msg=resumed", 1)
	s.awaitSettled("quotes ambiguous-reply 1")
}

func TestTheReplyOfACallerWhoHasGoneIsKeptForItsRepeat(t *testing.T) {
	var calls atomic.Int32
	release := make(chan struct{})
	s := newSite(t, relay("reply_timeout: 100ms", "", ""), func(w http.ResponseWriter, _ *http.Request, _ string) {
		<-release
		fmt.Fprintf(w, "<Answer>%d</Answer>", calls.Add(1))
	})
	n := s.start()
	n.ask("x", "Idempotency-Key: k").is(t, 504, "reply-timeout")
	close(release)
	s.awaitSettled("caller:quotes/api caller-gone 1")
	holds(t, s.postroom("messages", "--port", "caller:quotes/api"), "caller-gone")
	n.Kill()

	s.configure(relay("", "", ""))
	n = s.start()
	n.ask("x", "Idempotency-Key: k").is(t, 200, "<Answer>1<")
	s.awaitSettled()
	s.postroom("resend", "--port", "pricing")
	s.awaitSettled("caller:quotes/api caller-gone 1")
	n.ask("x", "Idempotency-Key: k").is(t, 200, "<Answer>1<")
	n.ask("y", "Idempotency-Key: k").is(t, 422, "key-reused")
	n.ask("x", "Idempotency-Key: other").is(t, 200, "<Answer>3<")
}

func TestARepeatIsToldWhenRetentionHasRemovedItsReply(t *testing.T) {
	s := newSite(t, "retention: 1ms"+relay("", "", ""), echo)
	n := s.start()
	n.ask("x", "Idempotency-Key: k").is(t, 200)
	testkit.Eventually(t, "the reply is removed", func() bool { return n.ask("x", "Idempotency-Key: k").status == 410 })
}

func TestACallerWaitsOnlyForAttemptsThatAreDueInTime(t *testing.T) {
	for name, c := range map[string]struct {
		port   string
		status int
		says   string
	}{
		"a quick retry": {"retry: {interval: 10ms}", 200, "<Answer>"},
		"the backup":    {`retry: {count: 0}, backup: {http: {url: "BACKEND/spare", reply: true}}`, 200, "<Answer>"},
		"a late retry":  {"retry: {interval: 1h}", 502, "will try again"},
		"routed":        {"retry: {count: 0}, route_failed: true}\n  errors: {filter: exists ErrorReport.ErrorType, discard: {}", 502, "has given up"},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			newSite(t, relay("", "", c.port), func(w http.ResponseWriter, r *http.Request, body string) {
				if calls.Add(1) == 1 {
					w.WriteHeader(http.StatusInternalServerError)
				}
				echo(w, r, body)
			}).start().ask("x").is(t, c.status, c.says)
		})
	}
}

func TestACallerIsToldThatItsRequestWasTerminated(t *testing.T) {
	s := newSite(t, relay("reply_timeout: 10ms", "", "state: stopped}\n  copy: {filter: exists BTS.ReceivePortName, state: stopped, discard: {}"), echo)
	n := s.start()
	n.ask("x", "Idempotency-Key: k").is(t, 504)
	holds(t, s.postroom("terminate", "--port", "copy", "--state", "queued", "--yes"), "Terminated 1")
	n.ask("x", "Idempotency-Key: k").is(t, 504)
	s.postroom("terminate", "--port", "pricing", "--state", "queued", "--yes")
	testkit.Eventually(t, "the caller is told", func() bool { return n.ask("x", "Idempotency-Key: k").status == 502 })
}

func TestAFailureGivesWayToTheReplyThatAResumeBrings(t *testing.T) {
	var calls atomic.Int32
	s := newSite(t, relay("", "", "retry: {count: 0}"), func(w http.ResponseWriter, _ *http.Request, _ string) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, "<New/>")
	})
	n := s.start()
	n.ask("x", "Idempotency-Key: k").is(t, 502, "send-failed")
	n.ask("x", "Idempotency-Key: k").is(t, 502, "send-failed")
	s.postroom("resume", "--all")
	s.awaitSettled("reply:pricing unknown-type 1")
	n.ask("x", "Idempotency-Key: k").is(t, 502, "unknown-type")
	s.configure(relay("", "", "retry: {count: 0}, reply_pipeline: {allow_unrecognized: true}"))
	s.postroom("resume", "--port", "reply:pricing")
	testkit.Eventually(t, "the reply is given", func() bool { return n.ask("x", "Idempotency-Key: k").body == "<New/>" })
	if s.awaitSettled(); calls.Load() != 2 {
		t.Errorf("the destination was asked %d times", calls.Load())
	}
}

func TestACallerOutlastsAReloadAndIsToldOfAStop(t *testing.T) {
	asked, release := make(chan bool), make(chan bool)
	s := newSite(t, relay("", "", ""), func(w http.ResponseWriter, r *http.Request, body string) {
		asked <- true
		<-release
		echo(w, r, body)
	})
	n, answers := s.start(), make(chan answer, 1)
	go func() { answers <- n.ask("x") }()
	<-asked
	s.configure(relay("reply_timeout: 2m", "", ""))
	n.AwaitLog("msg=listening", 2)
	close(release)
	(<-answers).is(t, 200, "<Answer>x<")

	s.configure(relay("reply_timeout: 2m", "", "state: stopped"))
	n.AwaitLog("stopped by its state", 1)
	go func() { answers <- n.ask("y") }()
	testkit.Eventually(t, "the request is stored", func() bool { return s.status().SendPorts["pricing"].Queued == 1 })
	n.Stop()
	(<-answers).is(t, 503, "reply-unavailable")

	go func() { <-asked }()
	s.configure(relay("", "", ""))
	holds(t, s.postroom("run", "--until-idle"), "caller-gone")
	s.awaitSettled("caller:quotes/api caller-gone 1")
}
