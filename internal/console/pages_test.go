package console

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

// crawl follows all links, and returns their addresses.
func crawl(b session) map[string]bool {
	seen := map[string]bool{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		page := b.get(queue[0]).expect(http.StatusOK)
		if page.header.Get("Content-Disposition") != "" {
			continue
		}
		if strings.Contains(page.body, "ZgotmplZ") {
			b.Errorf("%s has a value that the template refused", queue[0])
		}
		if strings.Contains(page.body, "<span>Read-only</span>") && regexp.MustCompile(`action="/(resume|terminate|ports/state)"[^>]* method="post"`).MatchString(page.body) {
			b.Errorf("%s offers a read-only user an action", queue[0])
		}
		for _, match := range regexp.MustCompile(`(?:href|src)="([^"#]+)`).FindAllStringSubmatch(page.body, -1) {
			target, err := page.request.URL.Parse(html.UnescapeString(match[1]))
			b.must(err)
			if target.Host != page.request.URL.Host {
				b.Fatalf("%s refers to another site: %s", queue[0], target)
			}
			if !seen[target.RequestURI()] {
				seen[target.RequestURI()], queue = true, append(queue, target.RequestURI())
			}
		}
	}
	return seen
}

// TestEveryLinkWorks follows all links, for both roles, in an empty application and a busy one.
func TestEveryLinkWorks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	crawl(s.signIn(operatorToken))
	messages := s.receive("drop", "mixed.xml", mixedBatch)
	s.receive("strict", "whole.xml", mixedBatch)
	s.receive("strict", "unrouted.xml", batch(order("A-5", "Mars", "1")))
	s.receive("drop", "none.xml", batch())
	s.receive("drop", "broken.xml", "<a></b>")
	s.receive("raw", "binary.xml", "\x00\x01")
	s.delivered("eu", 1)
	edit := messagePath(messages[1].ID) + "/edit"
	if !crawl(s.signIn(operatorToken))[edit] || crawl(s.signIn(readerToken))[edit] {
		t.Error("the operator, and nobody else, should be led to the editor")
	}
}

func TestMessagePage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	messages, b := s.receive("drop", "mixed.xml", mixedBatch), s.signIn(readerToken)
	invalid := b.get(messagePath(messages[1].ID)).expect(http.StatusOK, "invalid-document", "inherited", "written", "Northwind")
	if line := regexp.MustCompile(`class="faulty".*?</div>`).FindString(invalid.body); !strings.Contains(line, "a dozen") {
		t.Errorf("the line marked is %q", line)
	}
	b.get(messagePath(messages[3].ID)).expect(http.StatusOK, "no-subscriber", html.EscapeString(`Region is "Mars"`))

	// Of XML that came as one line, only the element at fault is marked.
	oneLine := strings.ReplaceAll(batch(slices.Repeat([]string{order("A-1", "EU", "1")}, 2000)...), "\n", "")
	oneLine = strings.Replace(oneLine, "</Documents>", strings.ReplaceAll(order("A-2", "EU", "a dozen"), "\n", "")+"</Documents>", 1)
	s.write("in/drop/alone.xml", strings.ReplaceAll(mixedBatch, "\n", ""))
	s.write("in/strict/small.xml", strings.ReplaceAll(mixedBatch, "\n", ""))
	s.write("in/strict/large.xml", oneLine)
	var flat ops.Page
	s.await("three more to fail", func() bool {
		s.getJSON("/api/v1/messages?code=invalid-document", &flat)
		return len(flat.Messages) == 4
	})
	for _, m := range flat.Messages {
		marked := regexp.MustCompile(`class="faulty".*?</div>`).FindAllString(b.get(messagePath(m.ID)).body, -1)
		if len(marked) != 1 || !strings.Contains(marked[0], "a dozen") || strings.Contains(marked[0], "Item") {
			t.Errorf("in %s, what is marked is %q", m.Source, marked)
		}
	}
	b.get("/messages/nonsense").expect(http.StatusBadRequest)
	b.get(messagePath(messages[3].ID.Message(50))).expect(http.StatusNotFound)
}

func TestListsNameOnlyThePortsThatFailed(t *testing.T) {
	t.Parallel()
	s := newApplication(t)
	s.write("out/us", "")
	s.write("postroom.yaml", strings.Replace(configuration, "state: stopped", "retry: {count: 0}", 1))
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	m := s.receive("drop", "both.xml", batch(order("A-1", "ALL", "1")))[0]
	s.delivered("eu", 1)
	s.await("the other send to fail", func() bool { return s.status().Suspended == 1 })
	b := s.signIn(operatorToken)
	for _, path := range []string{"/messages", "/interchanges/" + m.Interchange.String()} {
		b.get(path).expect(http.StatusOK, `suspended</span> <span class="destination" title="us">us</span>`)
	}
	b.get("/messages?port=eu").expect(http.StatusOK, `delivered</span> <span class="destination" title="eu">eu</span>`)
	b.get(messagePath(m.ID)).expect(http.StatusOK, "at send port <b>us</b>", `<button class="primary">Resume`)
}

func TestFind(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	messages, b := s.receive("drop", "mixed.xml", mixedBatch), s.signIn(readerToken)
	s.receive("drop", "second.xml", batch(order("Mars", "EU", "1")))
	for text, want := range map[string]string{
		"A-3":                            messagePath(messages[2].ID),
		"DocumentId=A-3":                 "/messages?where=DocumentId%3DA-3",
		messages[1].ID.Braced():          messagePath(messages[1].ID),
		messages[1].Interchange.String(): "/interchanges/" + messages[1].Interchange.String(),
		"mix*":                           "/messages?source=mix%2A",
		"Mars":                           "/find?q=+Mars",
	} {
		if got := b.get("/find?q=+" + url.QueryEscape(text)).expect(http.StatusOK).request.URL.RequestURI(); got != want {
			t.Errorf("%q leads to %s, want %s", text, got, want)
		}
	}
	s.receive("drop", "third.xml", batch(order("this or that", "EU", "1")))
	either := url.QueryEscape(`DocumentId == "A-1" or DocumentId == "A-3"`)
	for path, want := range map[string]string{
		"/find?q=A-1+or+A-3":                          "/messages?where=" + either,
		"/find?q=DocumentId%3DA-1+or+A-3":             "/messages?where=" + either,
		"/find?q=" + messages[1].ID.String() + ".xml": messagePath(messages[1].ID),
		"/messages?where=A-3":                         messagePath(messages[2].ID),
		"/messages?where=Mars&state=suspended":        messagePath(messages[3].ID),
		"/messages?where=DocumentId%3DA-1+or+A-3":     "/messages?where=" + either,
		"/messages?where=DocumentId%3Dthis+or+that":   "/messages?where=" + url.QueryEscape(`DocumentId == "this or that"`),
		"/interchanges?where=A-3":                     "/interchanges?where=" + url.QueryEscape(`DocumentId == "A-3"`),
	} {
		if got := b.get(path).expect(http.StatusOK).request.URL.RequestURI(); got != want {
			t.Errorf("%s leads to %s, want %s", path, got, want)
		}
	}
	b.get("/messages?where=A-3&state=suspended").expect(http.StatusOK, "No message has it", "--state suspended")
	b.get("/find?q=Mars").expect(http.StatusOK, "As Region", "As DocumentId")
	b.get("/find?q=absent").expect(http.StatusOK, "No message has it")
	b.get("/find?q=Regoin%3DEU").expect(http.StatusBadRequest, "Region")
	b.get("/messages?since=whenever").expect(http.StatusBadRequest, "is not a time", `value="whenever"`)
}

func hiddenFields(page reply) string {
	form := url.Values{}
	_, main, _ := strings.Cut(page.body, "<main")
	for _, match := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(main, -1) {
		form.Add(match[1], html.UnescapeString(match[2]))
	}
	return form.Encode()
}

func TestBulkActionsTakeOnlyWhatWasCounted(t *testing.T) {
	t.Parallel()
	for action, past := range map[string]string{"/terminate?all=true": "Terminated", "/terminate?all=true&until=now": "Terminated", "/resume?all=true": "Resumed"} {
		s := newSite(t)
		s.write("out/us", "") // so that what waits at this stopped port will fail
		s.write("postroom.yaml", strings.Replace(configuration, "state: stopped", "state: stopped\n    retry: {count: 0}", 1))
		s.call(operatorToken, "PATCH", "/api/v1/locations/partners/drop/pipeline", "{}").expect(http.StatusOK) // which reloads
		first := s.receive("drop", "first.xml", mixedBatch)
		b := s.signIn(operatorToken)
		b.get("/terminate?state=suspended&port=partners").expect(http.StatusBadRequest, "tick at least one")
		form := hiddenFields(b.get(action).expect(http.StatusOK, " 2 messages?"))

		// Meanwhile someone deals with one, an old message is suspended, and a new one too.
		b.post("/terminate", "id="+first[1].ID.String()).expect(http.StatusOK, "Terminated 1 message.")
		b.post("/ports/state", "name=us&verb=start").expect(http.StatusOK)
		s.receive("drop", "later.xml", batch(order("B-1", "Mars", "1")))
		s.await("the send to fail", func() bool { return s.status().SendPorts["us"].Suspended == 1 })

		path, _, _ := strings.Cut(action, "?")
		b.post(path, form).expect(http.StatusOK, past+" 1 message.", "1 message is left alone")
		s.call(readerToken, "GET", apiPrefix+messagePath(first[3].ID), "").expect(http.StatusOK, `"kind":"`+strings.ToLower(past))
	}
}

func TestResumeByCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.receive("drop", "mixed.xml", mixedBatch)
	s.write("postroom.yaml", strings.Replace(configuration, `Region == "EU"`, `Region != "US"`, 1))
	b := s.signIn(operatorToken)
	form := hiddenFields(b.get("/resume?all=true&code=no-subscriber").expect(http.StatusOK, "Resume 1 message?"))
	b.post("/resume", form).expect(http.StatusOK, "Resumed 1 message.")
	s.delivered("eu", 2)
}

// TestEditingKeepsTheBytes sends the text back as a browser does: UTF-8, with CR LF.
func TestEditingKeepsTheBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.signIn(operatorToken)
	broken := strings.Replace(order("Café", "EU", "?"), "Bolt", "&lt;/textarea&gt;\t&#13; ", 1)
	fixed := strings.Replace(broken, "?", "7", 1)
	declared := func(charset, text string) string { return `<?xml version="1.0" encoding="` + charset + `"?>` + text }
	windows := func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") }
	latin, err := charmap.ISO8859_1.NewEncoder().String(declared("ISO-8859-1", broken))
	s.must(err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16", broken))
	s.must(err)

	for name, c := range map[string]struct{ stored, warning, want string }{
		"unix.xml":    {"\n" + broken + "\n", "", "\n" + fixed + "\n"},
		"windows.xml": {windows(broken), "", windows(fixed)},
		"dotnet.xml":  {declared("utf-16", broken), "", declared("utf-16", fixed)}, // UTF-8, whatever it says
		"mixed.xml":   {broken + "\r\n", "mixes kinds of line end", fixed + "\n"},
		"latin.xml":   {latin, "resubmitted as UTF-8", declared("utf-8", fixed)},
		"wide.xml":    {wide, "resubmitted as UTF-8", declared("utf-8", fixed)},
	} {
		path := messagePath(s.receive("strict", name, c.stored)[0].ID)
		page := b.get(path+"/edit").expect(http.StatusOK, c.warning)
		text := html.UnescapeString(regexp.MustCompile(`(?s)<textarea[^>]*>\n(.*?)</textarea>`).FindStringSubmatch(page.body)[1])
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
		b.upload(path+"/edit", "text", text, "do", "resubmit").expect(http.StatusOK, "Not resubmitted")
		text = strings.Replace(text, ">?<", ">7<", 1)
		if name == "unix.xml" {
			b.upload(path+"/edit", "text", declared("ISO-8859-1", text), "do", "force").expect(http.StatusBadRequest, "would be misread", "Café")
		}
		b.upload(path+"/edit", "text", text, "do", "validate").expect(http.StatusOK, "This body</bdi> passes")
		b.upload(path+"/edit", "text", text, "do", "resubmit").expect(http.StatusOK, "Resubmitted with")
		if got := b.get(path + "/body").expect(http.StatusOK).body; got != c.want {
			t.Errorf("%s became %q, want %q", name, got, c.want)
		}
		if got := b.get(path + "/body?original=true").expect(http.StatusOK).body; got != c.stored {
			t.Errorf("the original of %s became %q", name, got)
		}
	}
	for _, file := range s.delivered("eu", 6) {
		if !strings.Contains(file, `id="Café"`) {
			t.Errorf("delivered %q", file)
		}
	}
}

func TestBodiesThatCannotBeEditedAreUploaded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.signIn(operatorToken)
	good := order("A-1", "EU", "1")
	for name, contents := range map[string]string{
		"large.xml":       "<a>" + strings.Repeat("<b>text</b>\n", 400_000) + "</c>",
		"undecodable.xml": "<a>\xe9</a>",
		"nul.xml":         "<a>" + strings.Repeat(" ", 2000) + "\x00</a>",
	} {
		path := messagePath(s.receive("strict", name, contents)[0].ID)
		if page := b.get(path).expect(http.StatusOK, `class="faulty"`); len(page.body) > 200_000 {
			t.Errorf("the page for %s has %d bytes", name, len(page.body))
		}
		if page := b.get(path+"/edit").expect(http.StatusOK, `type="file"`); strings.Contains(page.body, "<textarea") {
			t.Errorf("%s is offered for editing", name)
		}
		b.upload(path+"/edit", "file", good, "do", "resubmit").expect(http.StatusOK, "Resubmitted with")
	}
	s.delivered("eu", 3)
}

func TestTryStoresNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.signIn(readerToken)
	b.upload("/try", "location", "partners/drop", "text", mixedBatch).expect(http.StatusOK, "4 documents: 2 would be published and 2 suspended", "Northwind", "to eu")
	b.upload("/try", "location", "partners/strict", "file", mixedBatch).expect(http.StatusOK, "would be suspended whole", "a dozen")
	b.upload("/try", "location", "partners/strict", "file", mixedBatch, "override", "on", "recoverable", "on").expect(http.StatusOK, "3 would be published")
	b.upload("/try", "text", "\r\n"+`<?xml version="1.0" encoding="ISO-8859-1"?>`+order("Café", "EU", "1")).expect(http.StatusOK, "<bdi>Café</bdi>")
	b.upload("/try", "text", " ").expect(http.StatusOK, "Paste an envelope")
	if status := s.status(); status.Received+status.Suspended != 0 {
		t.Errorf("the store has %d received and %d suspended", status.Received, status.Suspended)
	}
}

func TestPortsTakeEffect(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.receive("drop", "mixed.xml", mixedBatch)
	b := s.signIn(operatorToken)
	b.post("/ports/state", "kind=send&name=us&verb=start&back=%2Fports").expect(http.StatusOK, "us is started", "the file says stopped")
	s.delivered("us", 1)
	b.post("/ports/state", "kind=location&name=partners/strict&verb=disable").expect(http.StatusOK, "partners/strict is disabled")

	// A form from before someone edited the file changes only what was changed on it.
	edited := strings.Replace(configuration, "validate: true  # all", "validate: false  # all", 1)
	s.write("postroom.yaml", edited)
	b.post("/ports/pipeline", "location=partners/strict&was=validate&validate=on&allow_unrecognized=on").expect(http.StatusOK, "now in force")
	if got, want := s.status().Locations["partners/strict"].Pipeline, (ops.Switches{AllowUnrecognized: true}); got != want {
		t.Errorf("the pipeline is %+v, want %+v", got, want)
	}

	s.write("postroom.yaml", edited+"nonsense: 1\n")
	b.post("/ports/pipeline", "location=partners/strict&recoverable=on").expect(http.StatusConflict, "Nothing was changed", "nonsense")
	for _, path := range []string{"/ports", "/schemas", "/maps", "/try"} {
		s.await(path+" to tell of the refusal", func() bool { return strings.Contains(b.get(path).body, "This page shows what is still in force") })
	}
	if s.read("postroom.yaml") != edited+"nonsense: 1\n" {
		t.Error("a file that does not load was written to")
	}
}

func TestNodesFlagAnotherConfiguration(t *testing.T) {
	t.Parallel()
	store := "store: " + testkit.StartPostgres(t).NewDatabase(t) + "\n"
	var nodes []*site
	for _, text := range []string{configuration, strings.Replace(configuration, `"US"`, `"CA"`, 1)} {
		s := newApplication(t)
		s.write("postroom.yaml", store+text)
		s.start()
		nodes = append(nodes, s)
	}
	b := nodes[0].signIn(nodes[0].output("token"))
	if page := b.get("/nodes").expect(http.StatusOK, "as here"); strings.Count(page.body, "differs from this console") != 1 {
		t.Errorf("one node of two should be flagged:\n%s", page.body)
	}
	b.get("/").expect(http.StatusOK, "Needs attention", "differ from those here")
}

func TestThoroughSearchesPageOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.receive("drop", "many.xml", batch(slices.Repeat([]string{order("A-1", "Mars", "1")}, 60)...))
	b := s.signIn(operatorToken)
	first := b.get("/messages?where=Total>0&thorough=true").expect(http.StatusOK, "document 60<", "document 11<")
	next := html.UnescapeString(regexp.MustCompile(`href="([^"]*)" rel="next"`).FindStringSubmatch(first.body)[1])
	if last := b.get(next+"&thorough=true").expect(http.StatusOK, "document 10<", "document 1<", "First page"); strings.Contains(last.body, "document 11<") || strings.Contains(last.body, "Next page") {
		t.Errorf("the last page is:\n%s", last.body)
	}
	b.get("/resume?all=true&where=Total>0&thorough=true").expect(http.StatusOK, "Resume 60 messages?")
}
