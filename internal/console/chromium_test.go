package console

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	devtools "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/postroom-io/postroom/internal/testkit"
)

// refusedRequest matches what Chromium logs of a request that the page then explains.
var refusedRequest = regexp.MustCompile(`status of (400|401|409)|ERR_UPLOAD_FILE_CHANGED`)

// browser is Chromium, signed in to a site. A script error or a breach of the
// content policy fails its test.
type browser struct {
	*site
	ctx context.Context
	// address is where it finds the console.
	address string
	// warnings counts the times that it was asked whether to leave a page. It always does.
	warnings *atomic.Int32
}

func (s *site) openBrowser() browser { return s.openBrowserAt(s.url) }

func (s *site) openBrowserAt(address string) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Missing(s, "chromium")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run", "ignore-certificate-errors"} {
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
	b := browser{s, ctx, address, new(atomic.Int32)}
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, devtools.JavascriptDialogOpening)
	listening.Go(func() {
		for _, err := range dialogs {
			if err != nil {
				return
			}
			b.warnings.Add(1)
			_, _ = chromedp.Call(ctx, devtools.HandleJavaScriptDialog, devtools.HandleJavaScriptDialogParams{Accept: true}) // or the test times out
		}
	})
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if !refusedRequest.MatchString(m.Text) {
				s.Errorf("the browser says: %s", m.Text)
			}
		}
	})
	b.do(chromedp.Navigate(SignInLink(address, operatorToken, "ann")))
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
	defer func() {
		if b.Failed() {
			b.Logf("the page shows:\n%s", clip(b.shown("body"), 3000))
		}
	}()
	b.await(fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(b.shown(selector), text) })
}

// shown is empty while one page gives way to another.
func (b browser) shown(selector string) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.readyState === "complete" ? document.querySelector(%q)?.innerText ?? "" : ""`, selector)))
	return text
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

// click presses the first control that matches the selector.
func (b browser) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// open goes to a page of the site.
func (b browser) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate(b.address + path))
}

// retype selects a part of the text box, and types over it.
func (b browser) retype(old, typed string) {
	b.Helper()
	const selectPart = `(e => { const i = e.value.indexOf(%q); e.focus(); e.setSelectionRange(i, i + %d); return i })(document.querySelector("textarea"))`
	if b.evaluate(fmt.Sprintf(selectPart, old, len(old))) == "-1" {
		b.Fatalf("the text box lacks %q: %s", old, b.text())
	}
	b.do(chromedp.KeyEvent(typed))
}

func (b browser) text() string {
	b.Helper()
	return b.evaluate(`document.querySelector("textarea").value`)
}

// choose writes a file, and picks it in the page's chooser.
func (b browser) choose(name, contents string) {
	b.Helper()
	b.write(name, contents)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{filepath.Join(b.dir, name)}))
}

// lacks checks that the first element that matches the selector does not show the text.
func (b browser) lacks(selector, text string) {
	b.Helper()
	if shown := b.shown(selector); strings.Contains(shown, text) {
		b.Fatalf("%s shows %q:\n%s", selector, text, shown)
	}
}

// front is a reverse proxy before consoles, as a load balancer is.
type front struct {
	*httptest.Server
	node atomic.Pointer[site]
	// While a test locks answers, those to forms are held back. Each is announced on answered first.
	answers  sync.RWMutex
	answered chan struct{}
	// cookie is the latest that a browser sent.
	cookie atomic.Value
}

func newFront(s *site, start func(http.Handler) *httptest.Server) *front {
	f := &front{answered: make(chan struct{}, 100)}
	f.node.Store(s)
	f.Server = start(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(f.node.Load().url, "://")
			r.SetXForwarded()
			f.cookie.Store(r.In.Header.Get("Cookie"))
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Method == http.MethodPost {
				f.answered <- struct{}{}
				f.answers.RLock()
				defer f.answers.RUnlock()
			}
			return nil
		},
	})
	s.Cleanup(f.Close)
	return f
}
