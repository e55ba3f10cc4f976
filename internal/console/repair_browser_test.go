package console

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestBrowserRefusesAnEnvelopeForOneDocument(t *testing.T) {
	s := newSite(t)
	messages := s.receive("drop", "two.xml", batch(order("A-1", "EU", "1"), order("A-2", "EU", "a dozen")))
	b := s.openBrowser()
	b.open(messagePath(messages[1].ID) + "/edit")
	b.choose("whole.xml", batch(order("A-1", "EU", "1"), order("A-2", "EU", "12")))
	b.click("[value=resubmit]")
	b.see("#result", "envelope")
	b.choose("alone.xml", order("A-2", "EU", "12"))
	b.click("[value=resubmit]")
	b.see("h1", "delivered")
	s.delivered("eu", 2) // and not its sibling again
}

func TestBrowserShowsEachPortsOwnBody(t *testing.T) {
	// Both ports refuse the order, and say what they were sent.
	partner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		http.Error(w, r.URL.Path+" refuses "+regexp.MustCompile(`Bolt|Nut`).FindString(string(body)), http.StatusUnprocessableEntity)
	}))
	defer partner.Close()
	s := newSite(t, "file: {folder: ./out/eu}", "http: {url: "+partner.URL+"/eu}", "state: stopped\n    file: {folder: ./out/us}", "http: {url: "+partner.URL+"/us}")
	path := messagePath(s.receive("drop", "both.xml", batch(order("A-1", "ALL", "1")))[0].ID)
	suspendedAtBoth := func() { s.await("both sends to fail", func() bool { return s.status().Suspended == 2 }) }
	suspendedAtBoth()
	b := s.openBrowser()
	b.open(path)
	b.follow("us")
	b.follow("Edit and resubmit")
	b.retype("Bolt", "Nut")

	// A correction for the other port is no conflict.
	s.call(operatorToken, "POST", apiPrefix+path+"/resubmit?port=eu", order("A-1", "ALL", "2")).expect(http.StatusOK)
	b.click("[value=resubmit]")
	b.see("#summary", "/us refuses Nut")
	b.see("#body", "<Item>Nut</Item>")
	suspendedAtBoth()
	b.open(path + "?port=eu")
	b.see("#summary", "/eu refuses Bolt")
	b.see("#body", "<Quantity>2</Quantity>")
	b.lacks("#body", "Nut")

	b.open("/messages?port=us")
	b.see("#result", "/us refuses Nut")
	b.click("[name=id]")
	b.load(chromedp.Click(chromedp.CSS("[formaction='/terminate']")))
	b.follow("Terminate 1 message")
	b.see("#result", "terminated")
	if ports := s.status().SendPorts; ports["us"].Terminated != 1 || ports["eu"].Suspended != 1 {
		t.Errorf("only the port in the filter should lose it; got %+v", ports)
	}
}

func TestBrowserKeepsATypedCorrection(t *testing.T) {
	s := newSite(t)
	path := messagePath(s.receive("drop", "one.xml", batch(order("A-1", "EU", "a dozen")))[0].ID)
	b := s.openBrowser()
	kept := func(when, typed string) {
		t.Helper()
		if got := b.text(); got != order("A-1", "EU", typed) {
			t.Fatalf("%s, the text is %q", when, got)
		}
	}
	b.open(path + "/edit")
	b.retype("a dozen", "twelve")
	b.click("[value=resubmit]")
	b.see("#result", "Not resubmitted")

	b.follow("Cancel")
	if b.warnings.Load() != 1 {
		t.Error("there was no warning on leaving")
	}
	b.follow("Go on editing it")
	b.see("#result", `"twelve"`)
	kept("after leaving", "twelve")

	b.retype("twelve", "12")
	b.choose("wrong.xml", "<a>")
	b.click("[value=resubmit]")
	b.see("#result", "Not resubmitted: wrong.xml")
	kept("after a refused upload", "12")
	b.click("[data-clear-file]")

	b.evaluate(`fetch("/sign-out", {method: "POST"})`) // as another tab would
	b.await("the session to end", func() bool {
		b.click("[value=validate]")
		return strings.Contains(b.shown("#result"), "You have been signed out")
	})
	b.load(chromedp.Reload())
	b.load(chromedp.SendKeys(chromedp.CSS("[name=token]"), operatorToken+"\r"))
	b.see("#result", "This body passes")
	kept("after signing in again", "12")

	// A colleague's correction fails too, so the message is still there to be overwritten.
	s.call(operatorToken, "POST", apiPrefix+path+"/resubmit?force=true", order("A-1", "EU", "theirs")).expect(http.StatusOK)
	s.await("it to fail again", func() bool { return s.status().Suspended == 1 })
	b.click("[value=resubmit]")
	b.see("#conflict", "<Quantity>theirs</Quantity>")
	kept("after a conflict", "12")
	s.call(readerToken, "GET", apiPrefix+path+"/body", "").expect(http.StatusOK, "theirs")

	b.click("[name=replace]")
	b.click("[value=resubmit]")
	b.see("h1", "delivered")
	b.lacks("main", "Go on editing it")
	if got := s.delivered("eu", 1)[0]; !strings.Contains(got, order("A-1", "EU", "12")) {
		t.Errorf("delivered %q", got)
	}
}

func TestBrowserKeepsACorrectionThatComesTooLate(t *testing.T) {
	s := newSite(t)
	m := s.receive("drop", "one.xml", batch(order("A-1", "EU", "a dozen")))[0]
	b := s.openBrowser()
	b.open(messagePath(m.ID) + "/edit")
	b.retype("a dozen", "12")
	s.call(operatorToken, "POST", apiPrefix+"/terminate", `{"all": true}`).expect(http.StatusOK)
	b.click("[value=resubmit]")
	b.see("#conflict", "This message is now terminated")
	b.load(chromedp.Reload())
	if got := b.text(); got != order("A-1", "EU", "12") {
		t.Errorf("the text is %q", got)
	}
	b.load(chromedp.Click(chromedp.CSS("#restored button")))
	if got := b.text(); got != order("A-1", "EU", "a dozen") {
		t.Errorf("once the draft is discarded, the text is %q", got)
	}
}

// doubleClick presses a button again after its form has taken effect, but before the answer has come.
func (b browser) doubleClick(f *front, selector string) {
	b.Helper()
	var x, y float64
	const middle = `(e => { e.scrollIntoView(); const r = e.getBoundingClientRect(); return r.x + r.width / 2 + " " + (r.y + r.height / 2) })(document.querySelector(%q))`
	_, err := fmt.Sscan(b.evaluate(fmt.Sprintf(middle, selector)), &x, &y)
	b.must(err)
	for len(f.answered) > 0 {
		<-f.answered
	}
	f.answers.Lock()
	defer f.answers.Unlock()
	b.do(chromedp.MouseClickXY(x, y))
	b.await("the form to be acted on", func() bool { return len(f.answered) > 0 })
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

func TestBrowserTellsWhatADoubleClickDid(t *testing.T) {
	s := newSite(t)
	messages := s.receive("drop", "bad.xml", batch(order("A-1", "EU", "a dozen"), order("A-2", "Mars", "1"), order("A-3", "Mars", "1")))
	slow := newFront(s, httptest.NewServer)
	b := s.openBrowserAt(slow.URL)
	failedAgain := func(text string) {
		t.Helper()
		b.see("#flash", text)
		const tone = `getComputedStyle(document.querySelector("#flash")).getPropertyValue(%q)`
		if b.evaluate(fmt.Sprintf(tone, "--tone")) != b.evaluate(fmt.Sprintf(tone, "--bad")) {
			t.Error("a resume that failed is not shown in red")
		}
	}

	b.open(messagePath(messages[1].ID))
	b.doubleClick(slow, "[action='/resume'] button")
	b.see("#flash", "Resumed 1 message.")
	failedAgain("1 message has been suspended since")

	b.open("/resume?all=true&code=no-subscriber")
	b.doubleClick(slow, "main button")
	b.see("#flash", "Resumed 2 messages.")
	failedAgain("2 messages have been suspended since")

	b.open("/terminate?all=true&code=no-subscriber")
	b.doubleClick(slow, "main button")
	b.see("#flash", "Terminated 2 messages.")

	b.open(messagePath(messages[0].ID) + "/edit")
	b.retype("a dozen", "12")
	b.click("[value=validate]")
	b.see("#result", "This body passes")
	b.retype("12", "13")
	b.lacks("#result", "passes")
	b.doubleClick(slow, "[value=resubmit]")
	b.see("#flash", "Resubmitted with the corrected body")
	s.delivered("eu", 1)

	var log auditLog
	if s.getJSON("/api/v1/audit", &log); len(log.Entries) != 4 {
		t.Errorf("want four actions, got %+v", log.Entries)
	}
}
