package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/postroom-io/postroom/internal/testkit"
)

// browser is Chromium, signed in to a site. A script error or a breach of the
// content policy fails its test.
type browser struct {
	*site
	ctx context.Context
}

func (s *site) openBrowser() browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Missing(s, "chromium")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, closeAllocator := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	s.Cleanup(func() {
		closeBrowser()
		closeAllocator()
		cancel()
		listening.Wait()
	})
	b := browser{s, ctx}
	b.do(chromedp.Navigate(SignInLink(s.url, operatorToken)))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			s.Errorf("the browser says: %s", m.Text)
		}
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// load runs steps that lead to another page, and waits for it.
func (b browser) load(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, steps...)
	b.must(err)
}

func (b browser) evaluate(script string) string {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	b.must(err)
	return result
}

// see waits until the first element that matches the selector shows the text.
func (b browser) see(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("%q in %s", text, selector), func() bool {
		return strings.Contains(b.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText", selector)), text)
	})
}

// tabTo presses Tab until the focus is on a control with that label.
func (b browser) tabTo(label string) {
	b.Helper()
	const focused = `(e => e === document.body || e.tagName === "MAIN" ? "" : (e.labels?.[0] ?? e).innerText)(document.activeElement)`
	for range 100 {
		if b.do(chromedp.KeyEvent(kb.Tab)); strings.HasPrefix(b.evaluate(focused), label) {
			return
		}
	}
	b.Fatalf("the keyboard does not reach %q on %s", label, b.evaluate("location.href"))
}

// follow reaches a link or button by keyboard, and presses it.
func (b browser) follow(label string) {
	b.Helper()
	b.tabTo(label)
	b.load(chromedp.KeyEvent(kb.Enter))
}

func TestBrowserCorrectsADocumentByKeyboard(t *testing.T) {
	s := newSite(t)
	b := s.openBrowser()
	s.receive("drop", "orders.xml", batch(order("A-1", "EU", "1"), order("A-2", "EU", "1x")))
	b.see("#attention", "1 message is suspended") // with no reload

	b.do(chromedp.KeyEvent("/" + kb.Backspace + "A-1")) // chromedp types a character even where its key press is cancelled
	b.load(chromedp.KeyEvent(kb.Enter))
	b.see("h1", "Order #1")

	b.follow("Suspended")
	b.follow("invalid-document")
	b.follow("Order #2")
	b.see(".faulty", "<Quantity>1x</Quantity>")
	b.follow("Edit and resubmit")

	b.tabTo("Go to the fault") // which selects <Quantity>
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight+kb.Delete+"2"))
	b.tabTo("Validate")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("#result", "This body passes")
	b.follow("Resubmit")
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
