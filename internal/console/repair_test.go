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
	found := b.get(html.UnescapeString(regexp.MustCompile(`href="(/messages\?[^"]*)"`).FindStringSubmatch(page.body)[1])).expect(http.StatusOK, messagePath(many[1].ID))
	if strings.Contains(found.body, messagePath(many[0].ID)) || found.request.URL.Query().Get("since") == "1h" {
		t.Errorf("the link to what was terminated is %s", found.request.URL)
	}
}
