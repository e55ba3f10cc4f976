package console

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestARepeatedFormGetsTheFirstAnswer is a double click without script.
func TestARepeatedFormGetsTheFirstAnswer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	messages, b := s.receive("drop", "mixed.xml", mixedBatch), s.signIn(operatorToken)
	form := hiddenFields(b.get("/terminate?all=true&code=no-subscriber"))
	for range 2 {
		b.post("/terminate", form).expect(http.StatusOK, "Terminated 1 message.")
		b.upload(messagePath(messages[1].ID)+"/edit", "base", "0", "text", order("A-2", "EU", "12"), "do", "resubmit").expect(http.StatusOK, "Resubmitted with")
	}
	s.signIn(operatorToken).post("/terminate", form).expect(http.StatusOK, `callout warn" role="status"><b>Nothing was terminated.`)
	s.delivered("eu", 2)
}

func TestATypedTextComesBackWithoutScript(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	messages, b := s.receive("drop", "mixed.xml", mixedBatch), s.signIn(operatorToken)
	path, mine := messagePath(messages[1].ID), order("A-2", "EU", "12")
	shown := "\n" + html.EscapeString(mine) + "</textarea>"

	b.upload(path+"/edit", "base", "0", "text", mine, "file", "<a>", "do", "resubmit").expect(http.StatusOK, "Not resubmitted", `value="force-file"`, shown)
	b.upload(path+"/edit", "base", "0", "text", mine, "do", "force-file").expect(http.StatusBadRequest, "Choose the corrected file", shown)
	b.upload(messagePath(messages[3].ID.Message(50))+"/edit", "text", mine).expect(http.StatusNotFound, shown)

	s.call(operatorToken, "POST", apiPrefix+path+"/resubmit?force=true", order("A-2", "EU", "theirs")).expect(http.StatusOK)
	s.await("it to fail again", func() bool { return s.status().Suspended == 2 })
	for _, intent := range []string{"validate", "resubmit", "force"} {
		b.upload(path+"/edit", "base", "0", "text", mine, "do", intent).expect(http.StatusConflict, "corrected this message", "theirs", shown)
	}
	b.get(path+"/body").expect(http.StatusOK, "theirs")

	b.post("/sign-out", "")
	b.upload(path+"/edit", "base", "0", "text", mine, "do", "resubmit").expect(http.StatusUnauthorized, "signed out", `name="base" value="0"`, shown)
}

// linkTo returns the first link of a page that starts so.
func (r reply) linkTo(start string) string {
	r.Helper()
	match := regexp.MustCompile(`href="(` + regexp.QuoteMeta(start) + `[^"]*)"`).FindStringSubmatch(r.body)
	if match == nil {
		r.Fatalf("%s has no link to %s:\n%s", r.request.URL, start, clip(r.body, 12000))
	}
	return html.UnescapeString(match[1])
}

func TestResend(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{folder: ./out/eu}", `{folder: ./out/eu, name: "order-%DocumentId%.xml"}`)
	path := messagePath(s.receive("drop", "two.xml", batch(order("A-1", "EU", "1"), order("A-2", "EU", "2")))[0].ID)
	s.delivered("eu", 2)
	b := s.signIn(operatorToken)
	page := b.get("/find?thorough=true&q=order-A-1.xml").expect(http.StatusOK, "As a file that was sent", path)
	page = b.get(page.linkTo(path)).expect(http.StatusOK, "Sent to", "order-A-1.xml")

	form := hiddenFields(b.get(page.linkTo("/resend")).expect(http.StatusOK, "Resend 1 message?", "second copy"))
	for range 2 {
		b.post("/resend", form).expect(http.StatusOK, "Resent 1 message.")
	}
	s.delivered("eu", 3)

	all := b.get("/messages?state=delivered&port=eu&thorough=true").linkTo("/resend")
	form = hiddenFields(b.get(all+"&thorough=true").expect(http.StatusOK, "Resend 2 messages?"))
	if back := b.post("/resend", form).expect(http.StatusOK, "Resent 2 messages.").request.URL.RequestURI(); back != "/messages?port=eu&state=delivered" {
		t.Errorf("it leads back to %s", back)
	}
	s.delivered("eu", 5)
}

func TestARoutedFailureIsFoundAndCorrected(t *testing.T) {
	t.Parallel()
	s := newSite(t, "  partners:\n", "  partners:\n    route_failed: true\n",
		`Region == "EU"`, `Region == "EU" and Sender == "Northwind"`, "groups:", "  errors: {filter: exists ErrorReport.ErrorType, file: {folder: ./out/errors}}\ngroups:")
	m := s.receive("drop", "one.xml", batch(order("A-1", "EU", "a dozen")))[0]
	s.delivered("errors", 1)
	b := s.signIn(operatorToken)
	for _, path := range []string{"/", "/suspended", "/ports", "/interchanges", "/interchanges/" + m.Interchange.String()} {
		links := regexp.MustCompile(`href="(/messages\?[^"]*state=routed)"`).FindStringSubmatch(b.get(path).body)
		if links == nil {
			t.Fatalf("%s does not count it as routed", path)
		}
		b.get(html.UnescapeString(links[1])+"&thorough=true").expect(http.StatusOK, "invalid-document", "A-1", `formaction="/resume"`)
	}
	b.get("/").expect(http.StatusOK, "1 routed at port")
	page := b.get("/find?q=A-1").expect(http.StatusOK, "routed in its place", "a dozen")
	edit := page.linkTo(messagePath(m.ID) + "/edit")
	b.get(edit).expect(http.StatusOK, "a dozen", "is not taken back")
	b.upload(edit, "base", "0", "text", order("A-1", "EU", "twelve"), "do", "resubmit").expect(http.StatusOK, "Not resubmitted")
	b.upload(edit, "base", "0", "text", order("A-1", "EU", "12"), "do", "resubmit").expect(http.StatusOK, "Resubmitted with")
	s.delivered("eu", 1) // which needs the Sender that it inherited
	b.get(messagePath(m.ID)).expect(http.StatusOK, `<h1><bdi>Order</bdi> <span class="dim">document 1</span> <span class="state good">delivered`)
	if strings.Contains(b.get(messagePath(m.ID)).body, "both ports") {
		t.Error("the page offers to resend the error message with the repaired one")
	}
}

func TestAuditLog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	many := s.receive("drop", "it's here.xml", batch(slices.Repeat([]string{order("A-1", "Mars", "1")}, 14)...))
	b := s.signIn(operatorToken)
	b.get("/").expect(http.StatusOK, "Who are you?")
	b.post("/name", "name=Night+shift")
	ticked := url.Values{}
	for _, m := range many[2:] {
		ticked.Add("id", m.ID.String())
	}
	b.post("/terminate", ticked.Encode())
	b.upload(messagePath(many[0].ID)+"/edit", "text", order("A-1", "EU", "x"), "do", "force")
	b.post("/terminate", "all=true&since=1h&code=no-subscriber&source="+url.QueryEscape("it's here.xml")).expect(http.StatusOK, "Terminated 1 message")
	b.get("/sign-in?token=" + operatorToken + "&name=ann%40desk")
	b.post("/ports/state", "name=eu&verb=stop")

	page := b.get("/audit").expect(http.StatusOK, "Night shift (console", "ann@desk (console", "resubmitted anyway", `href="/ports?name=eu"`)
	for _, id := range ticked["id"] {
		page.expect(http.StatusOK, `href="/messages/`+id+`"`)
	}
	found := b.get(page.linkTo("/messages?")).expect(http.StatusOK, messagePath(many[1].ID))
	if strings.Contains(found.body, messagePath(many[0].ID)) || found.request.URL.Query().Get("since") == "1h" {
		t.Errorf("the link to what was terminated is %s", found.request.URL)
	}
}
