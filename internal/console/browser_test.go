package console

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestBrowserCorrectsADocumentByKeyboard(t *testing.T) {
	s := newSite(t)
	b := s.openBrowser()
	s.receive("drop", "orders.xml", batch(order("A-1", "EU", "1"), order("A-2", "EU", "1x")))
	b.see("#attention", "1 message is suspended") // with no reload

	b.do(chromedp.KeyEvent("/" + kb.Backspace + "A-1")) // chromedp types a character even where its key press is cancelled
	b.load(chromedp.KeyEvent(kb.Enter))
	b.see("h1", "Order document 1")

	b.follow("Suspended")
	b.follow("invalid-document")
	b.follow("Order document 2")
	b.see(".faulty", "<Quantity>1x</Quantity>")
	b.follow("Edit and resubmit")

	b.tabTo("Go to the fault") // which selects <Quantity>
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight+kb.Delete+"2"))
	b.tabTo("Validate")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("#result", "This body passes")
	b.tabTo("Resubmit")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("h1", "delivered")

	if want := order("A-2", "EU", "12"); !slices.ContainsFunc(s.delivered("eu", 2), func(file string) bool { return strings.Contains(file, want) }) {
		t.Errorf("no file holds %q: %q", want, s.delivered("eu", 2))
	}
}

func TestBrowserMakesALocationRecoverable(t *testing.T) {
	s := newSite(t)
	oneBad := batch(order("A-1", "EU", "1"), order("A-2", "EU", "a dozen"))
	if got := s.receive("strict", "before.xml", oneBad); len(got) != 1 || got[0].Scope != "interchange" {
		t.Fatalf("before the change, got %+v", got)
	}
	b := s.openBrowser()
	b.follow("partners/strict")
	b.tabTo("Recoverable interchange")
	b.do(chromedp.KeyEvent(" "))
	b.follow("Save to postroom.yaml")
	b.see("[role=status]", "now in force at partners/strict")

	const line = "          validate: true  # all or nothing\n"
	if got, want := s.read("postroom.yaml"), strings.Replace(configuration, line, line+"          recoverable: true\n", 1); got != want {
		t.Errorf("the file is now:\n%s", got)
	}
	if got := s.receive("strict", "after.xml", oneBad); len(got) != 2 || got[1].State != "suspended" {
		t.Fatalf("after the change, got %+v", got)
	}
	s.delivered("eu", 1)

	// The interchange from before gains by it too.
	b.load(chromedp.Navigate(s.url + "/messages?source=before.xml"))
	b.load(chromedp.Click(chromedp.CSS("[name=id]")), chromedp.Click(chromedp.CSS("[formaction='/resume']")))
	b.follow("Resume 1 message")
	s.delivered("eu", 2)
}

func TestBrowserShowsMarkupAsText(t *testing.T) {
	const markup = `"'></textarea></title><img src=x onerror=document.title='ran'><script>document.title='ran'</script>`
	name := `<img src=x onerror=document.title=1>.xml`
	if runtime.GOOS == "windows" {
		name = "&lt;img.xml"
	}
	s := newSite(t)
	document := order("A-1", "<![CDATA["+markup+"]]>", "1")
	m := s.receive("drop", name, batch(document))[0]
	b := s.openBrowser()
	check := func(shown string) {
		t.Helper()
		if text := b.evaluate(`document.body.innerText + document.querySelector("textarea")?.value`); !strings.Contains(text, shown) {
			t.Errorf("%s does not show %q:\n%s", b.evaluate("location.href"), shown, text)
		}
		if n := b.evaluate(`document.querySelectorAll("main img, body script, [onerror]").length`); n != "0" || !strings.HasSuffix(b.evaluate("document.title"), "Postroom") {
			t.Errorf("%s has turned text into %s elements", b.evaluate("location.href"), n)
		}
	}
	for path, shown := range map[string]string{
		messagePath(m.ID):                         markup,
		messagePath(m.ID) + "/edit":               markup,
		"/messages":                               name,
		"/interchanges":                           name,
		"/interchanges/" + m.Interchange.String(): markup[:40],
		search("/messages", "source", markup):     "No message matches",
		search("/ports", "name", markup):          markup,
	} {
		b.do(chromedp.Navigate(s.url + path))
		check(shown)
	}
	b.do(chromedp.Navigate(s.url+"/try"), chromedp.SetValue(chromedp.CSS("textarea"), document), chromedp.Click(chromedp.CSS("[data-in-place]")))
	b.see("#result", markup)
	check(markup)
}

func TestBrowserKeepsATreeInStepWithItsTotals(t *testing.T) {
	s := newSite(t)
	m := s.receive("drop", "one.xml", batch(order("A-1", "US", "1")))[0]
	b := s.openBrowser()
	b.open("/interchanges/" + m.Interchange.String())
	b.see("#tree", "queued")
	s.call(operatorToken, "POST", apiPrefix+"/ports/state", `{"name": "us", "verb": "start"}`).expect(http.StatusOK)
	b.see("#tree", "delivered")
}

func TestBrowserTriesFiles(t *testing.T) {
	s := newSite(t)
	b := s.openBrowser()
	b.open("/try?location=partners/strict")
	ticked := func(want string) {
		t.Helper()
		if got := b.evaluate(`[...document.querySelectorAll(".pipeline :checked")].map(e => e.name)`); got != want {
			t.Errorf("the other settings start as %q, want %q", got, want)
		}
	}
	ticked("validate")
	b.choose("sample.xml", batch(order("A-1", "EU", "1"), order("A-2", "Mars", "1")))
	b.click("[data-in-place]")
	b.see("#result", "would be suspended whole")
	b.lacks("#result", "to eu")

	b.do(chromedp.SendKeys(chromedp.CSS("select"), kb.ArrowUp))
	ticked("recoverable,validate")
	b.see("#result", "before your last change")

	many := batch(append(slices.Repeat([]string{order("A-1", "EU", "1")}, 119), order("A-last", "EU", "1"))...)
	s.write("sample.xml", many)
	later := time.Now().Add(time.Minute)
	s.must(os.Chtimes(filepath.Join(s.dir, "sample.xml"), later, later))
	b.click("[data-in-place]")
	b.see("#result", "sample.xml could not be sent. If it has been changed")
	b.click("[data-clear-file]")
	b.click("[data-in-place]")
	b.see("#result", "Paste an envelope")

	b.choose("sample.xml", many)
	b.click("[data-in-place]")
	b.see("#result", "holds 120 documents")
	b.click("[name=page]")
	b.see("#result", "document 100")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=from]"), "120\r"))
	b.see("#result", "A-last")
}

func TestBrowserSignsOutOfBothNodes(t *testing.T) {
	store := "store: " + testkit.StartPostgres(t).NewDatabase(t) + "\n"
	first, second := newApplication(t), newApplication(t)
	for _, node := range []*site{first, second} {
		node.write("postroom.yaml", store+configuration)
		node.start(TokenVariable + "=" + operatorToken)
	}
	balancer := newFront(first, httptest.NewServer)
	b := first.openBrowserAt(balancer.URL)
	balancer.node.Store(second)
	b.follow("Ports")
	b.see("h1", "Ports")
	cookie := balancer.cookie.Load().(string)
	visitWithCopy := func(node *site) reply {
		request := node.request("", "GET", "/ports", "")
		request.Host = balancer.Listener.Addr().String() // which the cookie's name depends on
		request.Header.Set("Cookie", cookie)
		return node.send(http.DefaultClient, request)
	}
	visitWithCopy(first).expect(http.StatusOK)

	b.follow("Sign out")
	b.see("h1", "Sign in")
	balancer.node.Store(first)
	b.open("/ports")
	b.see("h1", "Sign in")
	visitWithCopy(first).expect(http.StatusUnauthorized)
	visitWithCopy(second).expect(http.StatusUnauthorized)
}

func TestBrowserBehindATLSProxy(t *testing.T) {
	const host = "postroom.localhost" // which browsers take to be loopback
	s := newApplication(t)
	s.write("postroom.yaml", configuration+"console_hosts: ["+host+"]\n")
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	address := strings.Replace(newFront(s, httptest.NewTLSServer).URL, "127.0.0.1", host, 1)
	b := s.openBrowserAt(address)
	m := s.receive("drop", "one.xml", batch(order("A-1", "EU", "1x")))[0]
	b.see("#attention", "1 message is suspended")

	b.open(messagePath(m.ID) + "/edit")
	b.retype("1x", "7")
	b.click("[value=resubmit]")
	b.see("h1", "delivered")
	b.open("/ports?name=us")
	b.follow("Start")
	b.see("#flash", "us is started")
	if got := b.evaluate("location.origin"); got != address {
		t.Errorf("the browser was led to %s", got)
	}
	stored, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	s.must(err)
	if len(stored.Cookies) != 1 || !stored.Cookies[0].Secure {
		t.Errorf("want one cookie, for TLS only; got %+v", stored.Cookies)
	}
}
