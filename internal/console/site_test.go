package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

const (
	operatorToken = "operator-token-for-tests"
	readerToken   = "read-only-token-for-tests"
)

// configuration goes with the schemas that `postroom init` writes.
const configuration = `# Kept by the operations team.
schemas: [./schemas]
receive:
  partners:
    locations:
      drop:
        file: {folder: ./in/drop, patience: 100ms}
        pipeline:
          validate: true  # partners make mistakes
          recoverable: true
      strict:
        file: {folder: ./in/strict, patience: 100ms}
        pipeline:
          validate: true  # all or nothing
      raw:
        file: {folder: ./in/raw, patience: 100ms}
        pipeline: {pass_through: true}
send:
  eu:
    filter: Region == "EU"
    file: {folder: ./out/eu}
  us:
    filter: Region == "US"
    state: stopped
    file: {folder: ./out/us}
groups:
  everyone: {filter: Region == "ALL", members: [eu, us]}
`

func order(id, region, quantity string) string {
	return fmt.Sprintf("<Order xmlns=\"urn:example:order\" id=%q>\n<Region>%s</Region>\n<Item>Bolt</Item>\n<Quantity>%s</Quantity>\n<Total>1</Total>\n</Order>", id, region, quantity)
}

func batch(documents ...string) string {
	return fmt.Sprintf("<Batch xmlns=\"urn:example:batch\">\n<Header><BatchId>B-1</BatchId><Sender>Northwind</Sender></Header>\n"+
		"<Documents>\n%s\n</Documents>\n<Trailer><Count>%d</Count></Trailer>\n</Batch>\n", strings.Join(documents, "\n"), len(documents))
}

// mixedBatch has a document that is delivered, one that is invalid, one that waits and one that nobody takes.
var mixedBatch = batch(order("A-1", "EU", "1"), order("A-2", "EU", "a dozen"), order("A-3", "US", "3"), order("A-4", "Mars", "4"))

// site is the real binary, running an application and its console.
type site struct {
	testing.TB
	dir, url string
	engine   *testkit.Engine
}

func newApplication(t testing.TB) *site {
	s := &site{TB: t, dir: filepath.Join(t.TempDir(), "app")}
	if out, err := exec.Command(testkit.Binary(t), "init", s.dir).CombinedOutput(); err != nil {
		t.Fatalf("init: %v\n%s", err, out)
	}
	s.write("postroom.yaml", configuration)
	return s
}

// newSite runs the configuration, with each pair of changes as an old text and a new one.
func newSite(t testing.TB, changes ...string) *site {
	s := newApplication(t)
	s.write("postroom.yaml", strings.NewReplacer(changes...).Replace(configuration))
	s.start(TokenVariable+"="+operatorToken, ReadTokenVariable+"="+readerToken)
	return s
}

func (s *site) command(env []string, args ...string) *exec.Cmd {
	cmd := testkit.Command(s, s.dir, args...)
	cmd.Env = append(append(os.Environ(), TokenVariable+"=", ReadTokenVariable+"="), env...)
	return cmd
}

// output runs a command that must succeed.
func (s *site) output(args ...string) string {
	s.Helper()
	out, err := s.command(nil, args...).Output()
	s.must(err)
	return strings.TrimSpace(string(out))
}

func (s *site) start(env ...string) {
	s.engine = testkit.StartEngine(s, s.command(env, "run", "--json", "--console", "127.0.0.1:0"))
	s.url = s.engine.AwaitMatch(`"msg":"console listening".*"url":"([^"]+)"`)
	s.await("the engine to be ready", func() bool { return s.call("", "GET", "/readyz", "").status == http.StatusOK })
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) await(what string, happened func() bool) {
	s.Helper()
	testkit.Eventually(s, what, happened)
}

func (s *site) write(name, contents string) { s.Helper(); testkit.WriteFile(s, s.dir, name, contents) }

func (s *site) read(name string) string {
	s.Helper()
	contents, err := os.ReadFile(filepath.Join(s.dir, name))
	s.must(err)
	return string(contents)
}

// receive drops a file at a location, and returns its messages in order.
func (s *site) receive(location, name, contents string) []ops.Summary {
	s.Helper()
	s.write("in/"+location+"/"+name, contents)
	var page ops.Page
	s.await(name+" to be received", func() bool {
		s.getJSON("/api/v1/messages?oldest_first=true&source="+url.QueryEscape(name), &page)
		return len(page.Messages) > 0
	})
	return page.Messages
}

// delivered waits until a send port has written that many files, and returns what they hold.
func (s *site) delivered(port string, count int) (contents []string) {
	s.Helper()
	s.await(fmt.Sprintf("%d deliveries at %s", count, port), func() bool { return s.status().SendPorts[port].Delivered >= count })
	files, err := os.ReadDir(filepath.Join(s.dir, "out", port))
	s.must(err)
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".xml" {
			contents = append(contents, s.read(filepath.Join("out", port, file.Name())))
		}
	}
	if len(contents) != count {
		s.Fatalf("port %s wrote %d files, want %d", port, len(contents), count)
	}
	return contents
}

func (s *site) status() (status ops.Status) {
	s.Helper()
	s.getJSON("/api/v1/status", &status)
	return status
}

func (s *site) getJSON(path string, into any) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.call(readerToken, "GET", path, "").expect(http.StatusOK).body), into))
}

type reply struct {
	testing.TB
	request *http.Request
	status  int
	header  http.Header
	body    string
}

// expect checks the status, and that the body holds each of the texts.
func (r reply) expect(status int, texts ...string) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("%s %s: status %d, want %d\n%s", r.request.Method, r.request.URL.RequestURI(), r.status, status, clip(r.body, 6000))
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.Fatalf("%s %s: the answer lacks %q\n%s", r.request.Method, r.request.URL.RequestURI(), text, clip(r.body, 12000))
		}
	}
	return r
}

func (s *site) request(token, method, path, body string) *http.Request {
	s.Helper()
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	s.must(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request
}

func (s *site) send(client *http.Client, request *http.Request) reply {
	s.Helper()
	response, err := client.Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return reply{s.TB, response.Request, response.StatusCode, response.Header, string(body)}
}

func (s *site) call(token, method, path, body string) reply {
	s.Helper()
	return s.send(http.DefaultClient, s.request(token, method, path, body))
}

// session is a signed-in browser without script.
type session struct {
	*site
	client *http.Client
}

func (s *site) signIn(token string) session {
	s.Helper()
	jar, err := cookiejar.New(nil)
	s.must(err)
	b := session{s, &http.Client{Jar: jar}}
	b.get("/sign-in?token="+token).expect(http.StatusOK, "<h1>Overview</h1>")
	return b
}

func (b session) get(path string) reply {
	b.Helper()
	return b.send(b.client, b.request("", "GET", path, ""))
}

func (b session) post(path, form string) reply {
	b.Helper()
	request := b.request("", "POST", path, form)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return b.send(b.client, request)
}

// upload posts names and values as a multipart form. The one named "file" goes as a file.
func (b session) upload(path string, pairs ...string) reply {
	b.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(pairs); i += 2 {
		create := form.CreateFormField
		if pairs[i] == "file" {
			create = func(name string) (io.Writer, error) { return form.CreateFormFile(name, "upload.xml") }
		}
		part, err := create(pairs[i])
		b.must(err)
		_, err = io.WriteString(part, pairs[i+1])
		b.must(err)
	}
	b.must(form.Close())
	request := b.request("", "POST", path, body.String())
	request.Header.Set("Content-Type", form.FormDataContentType())
	return b.send(b.client, request)
}
