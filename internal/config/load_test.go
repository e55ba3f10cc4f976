package config_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/adapter/httpx"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/testkit"
)

const properties = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" targetNamespace="urn:p">
  <xs:annotation><xs:appinfo><b:schemaInfo schema_type="property"/></xs:appinfo></xs:annotation>
  <xs:element name="Region" type="xs:string"/>
  <xs:element name="Total" type="xs:decimal"/>
</xs:schema>`

// save writes postroom.yaml in a new folder, beside schemas/p.xsd.
func save(t testing.TB, text string) string {
	t.Helper()
	return filepath.Join(testkit.Folder(t, map[string]string{"schemas/p.xsd": properties, "postroom.yaml": text}), "postroom.yaml")
}

func load(t *testing.T, text string) *config.App {
	t.Helper()
	app, err := config.Load(save(t, text), builtin.Parts)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func folderOf(port *config.SendPort) string { return port.Adapter().(*file.SendConfig).Folder }

// expectProblems checks that the problems, as "line: text", start with those wanted.
func expectProblems(t *testing.T, text string, want ...string) {
	t.Helper()
	path := save(t, text)
	app, err := config.Load(path, builtin.Parts)
	var got []string
	onlyWarnings := true
	for i, p := range app.Problems {
		line := strings.TrimPrefix(p.String(), path+":")
		if i < len(want) {
			start, end, _ := strings.Cut(want[i], "...")
			if strings.HasPrefix(line, start) && strings.Contains(line, end) {
				line = want[i]
			}
		}
		got, onlyWarnings = append(got, line), onlyWarnings && p.IsWarning()
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
	if (err == nil) != onlyWarnings {
		t.Errorf("Load returned %v", err)
	}
}

const application = `# Zürich
store: data
schemas: [schemas]
receive:
  web:
    locations:
      posts:
        http: {listen: "127.0.0.1:0"}
  orders:
    locations:
      drop:
        file: {folder: in}
send:
  erp:
    filter: Region == "Zürich"
    file:
      folder: out
`

func TestDefaultsAndOrder(t *testing.T) {
	app := load(t, application)
	dir := filepath.Dir(app.Path)
	first, err := app.Location("")
	if err != nil {
		t.Fatal(err)
	}
	erp := app.SendPort("erp")
	got := []any{app.Store, app.Console, app.Retention, app.Zone.String(), first.ID(), erp.State, erp.Priority, folderOf(erp), len(app.Problems)}
	want := []any{filepath.Join(dir, "data"), "127.0.0.1:8420", 7 * 24 * time.Hour, "UTC", "web/posts", config.Started, 5, filepath.Join(dir, "out"), 0}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, name := range []string{"orders/drop", "drop", "orders"} {
		if l, err := app.Location(name); err != nil || l.ID() != "orders/drop" {
			t.Errorf("Location(%q) = %v, %v", name, l, err)
		}
	}
	if _, err := app.Location("orders/dorp"); err == nil || !strings.Contains(err.Error(), `did you mean "orders/drop"?`) {
		t.Errorf("a misspelled location gave %v", err)
	}
}

func TestVariables(t *testing.T) {
	const password = "p@ss/w#rd +${X}"
	t.Setenv("POSTROOM_TEST_PASSWORD", password)
	t.Setenv("POSTROOM_TEST_NAME", "blue")
	app := load(t, `store: postgres://me:${POSTROOM_TEST_PASSWORD}@${POSTROOM_TEST_NAME}/db
send:
  a: {file: {folder: "out/${POSTROOM_TEST_NAME}"}}
  b: {http: {url: "http://127.0.0.1/${POSTROOM_TEST_NAME}", headers: {key: "${POSTROOM_TEST_NAME}"}}}`)
	store := must(url.Parse(app.Store))
	read, _ := store.User.Password()
	web := app.SendPort("b").Adapter().(*httpx.SendConfig)
	got := []string{read, store.Host, filepath.Base(folderOf(app.SendPort("a"))), web.Address(), web.Headers["key"]}
	want := []string{password, "blue", "blue", "http://127.0.0.1/${POSTROOM_TEST_NAME}", "${POSTROOM_TEST_NAME}"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestVariablesInEveryValue(t *testing.T) {
	t.Setenv("POSTROOM_TEST_REGION", `EU" or Region != 'x`)
	t.Setenv("POSTROOM_TEST_LIMIT", "7")
	app := load(t, `schemas: schemas
retention: ${POSTROOM_TEST_LIMIT}h
send:
  a:
    filter: Region == "${POSTROOM_TEST_REGION}" or Region == 'it''s ${POSTROOM_TEST_REGION}' and Total > ${POSTROOM_TEST_LIMIT}
    state: ${POSTROOM_TEST_UNSET:-stopped}
    ordered: ${POSTROOM_TEST_UNSET:-}
    retry: {count: "${POSTROOM_TEST_LIMIT}"}
    pipeline: {set: {Region: "$${POSTROOM_TEST_LIMIT} ${POSTROOM_TEST_UNSET:-none}"}}
    discard: {}
  b: {disabled: "it holds a ${...} placeholder", filter: "${POSTROOM_TEST_UNSET}"}`)
	a := app.SendPort("a")
	got := []any{app.Retention, a.Filter, a.State, a.Ordered, *a.Retry.Count, a.Pipeline.Set["Region"]}
	want := []any{7 * time.Hour, `Region == "EU"" or Region != 'x" or Region == 'it''s EU" or Region != ''x' and Total > 7`, config.Stopped, false, 7, "${POSTROOM_TEST_LIMIT} none"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	expectProblems(t, `send:
  a: {filter: 'Region == "${POSTROOM_TEST_UNSET}"', discard: {}}
  b: {filter: exists BTS.MessageType, file: {folder: b, name: "${POSTROOM_TEST_UNSET}"}}
  c: {filter: exists BTS.MessageType, file: {folder: "${POSTROOM_TEST_LIMIT:b}"}}`,
		`2: send port "a": filter: the environment variable POSTROOM_TEST_UNSET is not set; set it`,
		`3: warning: send port "b": file.name: the environment variable POSTROOM_TEST_UNSET is not set`,
		`4: send port "c": file.folder: write a variable as`)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	windows := strings.ReplaceAll(application, "\n", "\r\n")
	for name, text := range map[string]string{
		"byte order mark":   "\ufeff" + application,
		"CRLF":              windows,
		"CR":                strings.ReplaceAll(application, "\n", "\r"),
		"UTF-16LE":          utf16(windows, unicode.LittleEndian),
		"UTF-16BE":          utf16(application, unicode.BigEndian),
		"no final line end": strings.TrimSpace(application),
		"trailing blanks":   strings.ReplaceAll(application, "\n", " \t\n"),
		"tab after a colon": strings.Replace(application, "store: ", "store:\t", 1),
		"document markers":  "%YAML 1.2\n---\n" + application + "...\n",
		"backslashes":       strings.NewReplacer("store: data", `store: .\data`, "[schemas]", `.\schemas`).Replace(application),
		"folded filter":     strings.Replace(application, `Region == "Zürich"`, ">\n      Region ==\n      \"Zürich\"", 1),
		"merged anchor":     strings.Replace(application, "    file:\n      folder: out\n", "    <<: &out {file: {folder: out}, filter: Total > 1}\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			app := load(t, text)
			erp := app.SendPort("erp")
			if erp.Filter != `Region == "Zürich"` || filepath.Base(folderOf(erp)) != "out" || filepath.Base(app.Store) != "data" {
				t.Errorf("read filter %q, folder %q and store %q", erp.Filter, folderOf(erp), app.Store)
			}
		})
	}
}

func TestProblems(t *testing.T) {
	port := func(lines ...string) string {
		return "schemas: [schemas]\nsend:\n  erp:\n    filter: exists Region\n    " + strings.Join(lines, "\n    ") + "\n"
	}
	const out = "file: {folder: out}"
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"empty":          {"# nothing\n", []string{"1: the file has no settings"}},
		"not settings":   {"<Batch/>\n", []string{"1: expected settings"}},
		"Windows-1252":   {"store: data\n# Z\xfcrich\n", []string{"2: this line is not UTF-8"}},
		"tab":            {"send:\n\terp:\n\t\tstate: stopped\n", []string{"2: this line is indented with a tab"}},
		"tab and spaces": {"send:\n  erp:\n  \tstate: stopped\n", []string{"3: this line is indented with a tab"}},
		"no-break space": {"store:\u00a0data\n", []string{"1: this line has a no-break or other special space (U+00A0)"}},
		"code fence":     {"```yaml\nstore: data\n```\n", []string{"1: this line is a Markdown code fence"}},
		"two documents":  {"store: a\n---\nstore: b\n", []string{"3: a second YAML document"}},
		"repeated key":   {"store: a\nstore: b\n", []string{`2: "store" is already set on line 1`}},
		"alias of self":  {"store: &a\n  *a\n", []string{"2: store: this alias refers to itself"}},
		"bad escape":     {`store: "C:\data"`, []string{"1: not valid YAML...a backslash starts an escape"}},
		"quiet escape":   {`store: ".\new"`, []string{"1: store: ...a backslash starts an escape"}},
		"store address":  {"store: mysql://u:hunter2@h/db", []string{"1: store: give a folder, or an address"}},
		"store variable": {"store: ${POSTROOM_TEST_UNSET}", []string{"1: store: the environment variable POSTROOM_TEST_UNSET is not set"}},
		"every fault at once": {"timezone: Berlin\nretention: 7\nconsole: 8420\nshemas: []\nschemas: [gone]\n", []string{
			`1: timezone: "Berlin" is not a time zone`, `2: retention: "7" is not a length of time`, "3: console: expected a host and port",
			`4: unknown key "shemas"; did you mean "schemas"?`, "5: schemas: cannot read gone"}},
		"unknown key":      {port(out, "retrys: {count: 1}"), []string{`6: send port "erp": unknown key "retrys"; did you mean "retry"?`}},
		"other spelling":   {port(out, "stopOnFailure: true"), []string{`6: ...did you mean "stop_on_failure"?`}},
		"one slip, once":   {port("file: {fodler: out}"), []string{`5: send port "erp": file: unknown key "fodler"; did you mean "folder"?`}},
		"bare mask":        {"receive:\n  a:\n    locations:\n      b:\n        file:\n          folder: in\n          mask: *.xml\n", []string{"7: ...must be in quotes"}},
		"curly quotes":     {port("file:", "  folder: “out”"), []string{"6: ...typographic quotes"}},
		"bad state":        {port(out, "state: paused"), []string{`6: send port "erp": state: "paused" is not one of started, stopped, unenlisted`}},
		"bad switch":       {port(out, "ordered: maybe"), []string{"6: ...expected true or false"}},
		"negative count":   {port(out, "retry: {count: -1}"), []string{`6: send port "erp": retry.count: expected a whole number`}},
		"shrinking waits":  {port(out, "retry: {backoff: 0.5}"), []string{"6: ...must be 1 or more"}},
		"priority":         {port(out, "priority: 11"), []string{"6: ...from 1, the most urgent, to 10"}},
		"no transport":     {port("state: started"), []string{`3: send port "erp": it has no transport`}},
		"empty transport":  {port("file:"), []string{"5: ...folder is missing"}},
		"two transports":   {port(out, "http: {url: 'http://127.0.0.1/'}"), []string{"6: ...already a file transport"}},
		"empty backup":     {port(out, "backup: {retry: {count: 1}}"), []string{`6: send port "erp": backup: it has no transport`}},
		"stop, unordered":  {port(out, "stop_on_failure: true"), []string{"6: ...add ordered: true"}},
		"half a window":    {port(out, "window: {from: '08:00'}"), []string{"6: ...give two different times"}},
		"window, no zone":  {port(out, "window: {from: 8:00, to: 5:30 pm}"), []string{"6: warning: ...these times are in UTC"}},
		"batch, unwrapped": {port(out, "batch: {count: 5}"), []string{"6: ...a batch needs an envelope"}},
		"missing secret":   {port("http:", "  url: http://127.0.0.1/", "  auth:", "    token: ${POSTROOM_TEST_UNSET}"), []string{"8: warning: ...is not set"}},
		"missing variable": {port("file:", "  folder: ${POSTROOM_TEST_UNSET}"), []string{"6: warning: ...is not set"}},
		"missing host":     {port("sftp:", "  host: ${POSTROOM_TEST_UNSET}", "  port: ${POSTROOM_TEST_UNSET}"), []string{"6: warning: ...is not set", "7: warning: ...is not set"}},
		"missing zone":     {"timezone: ${POSTROOM_TEST_UNSET}", []string{"1: timezone: ...is not set"}},
		"unknown property": {strings.Replace(port(out), "Region", "Regoin", 1), []string{`4: send port "erp": filter: ...Region`}},
		"no filter":        {"send:\n  erp: {file: {folder: out}}\n", []string{"2: warning: ...it has no filter and is in no group"}},
		"disabled":         {"send:\n  erp: {disabled: needs a map, filter: Nonsense >, file: {folder: '${POSTROOM_TEST_UNSET}'}}\n", nil},
		"not disabled":     {port("disabled: false"), []string{"3: ...it has no transport"}},
		"unknown member":   {port(out) + "groups:\n  all: {filter: exists Total, members: [epr]}\n", []string{`7: group "all": members: there is no send port "epr"; did you mean "erp"?`}},
		"name clash":       {port(out) + "groups:\n  erp: {filter: exists Total, members: erp}\n", []string{"7: ...a send port has the same name"}},
	} {
		t.Run(name, func(t *testing.T) { expectProblems(t, c.text, c.want...) })
	}
	if runtime.GOOS != "windows" {
		expectProblems(t, `store: C:\data`, `1: store: C:\data is a Windows path`)
	}
}

func TestHazards(t *testing.T) {
	// Locations a/x and b/y are on lines 3 and 4, and the send ports follow line 5.
	app := func(x, y string, ports ...string) string {
		return fmt.Sprintf("schemas: [schemas]\nreceive:\n  a: {locations: {x: {%s}}}\n  b: {locations: {y: {%s}}}\nsend:\n  %s\n", x, y, strings.Join(ports, "\n  "))
	}
	const in, next, web = "file: {folder: in}", "file: {folder: next}", "http: {listen: '127.0.0.1:8080', path: /in}"
	const loop = `6: send port "p": what it sends is received again by location "a/x"`
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"own folder":       {app(in, next, "p: {filter: exists Region, file: {folder: ./in/}}"), []string{loop}},
		"backup folder":    {app(in, next, "p: {filter: exists Region, file: {folder: out}, backup: {file: {folder: in}}}"), []string{loop}},
		"source name":      {app(in, next, "p: {filter: exists Region, file: {folder: in, name: '%SourceFileName%'}}"), []string{loop}},
		"own URL":          {app(web, next, "p: {filter: exists Region, http: {url: 'http://localhost:8080/in'}}"), []string{loop}},
		"through a group":  {app(in, next, "p: {file: {folder: in}}") + "groups: {g: {filter: exists Region, members: [p]}}", []string{loop}},
		"another mask":     {app(in, next, "p: {filter: exists Region, file: {folder: in, name: '%MessageID%.done'}}"), nil},
		"a chain":          {app(in, next, `p: {filter: 'BTS.ReceivePortName == "a" and exists Region', `+next+"}"), nil},
		"a chain, with or": {app(in, next, `p: {filter: 'BTS.ReceivePortName == "a" or BTS.ReceivePortName == "c"', `+next+"}"), nil},
		"no properties":    {app(in, next+", pipeline: {pass_through: true}", "p: {filter: exists Region, "+next+"}"), nil},
		"a circle of two": {app(in, next, `p: {filter: 'BTS.ReceivePortName == "a"', `+next+"}", `q: {filter: 'BTS.ReceivePortName == "b"', `+in+"}"),
			[]string{loop, `7: send port "q": what it sends is received again by location "b/y"`}},
		"one mask":        {app(in, "file: {folder: in, mask: '*.XML'}"), []string{`4: location "b/y": location "a/x" watches the same folder`}},
		"a mask within":   {app(in, "file: {folder: in, mask: 'order?.xml'}"), []string{`4: location "b/y": location "a/x" watches`}},
		"masks may cross": {app("file: {folder: in, mask: 'a*'}", "file: {folder: in, mask: '*b'}"), []string{"4: warning: ...watches"}},
		"one is stopped":  {app(in, in+", state: stopped"), []string{"4: warning: ...watches"}},
		"masks apart":     {app(in, "file: {folder: in, mask: '*.txt'}"), nil},
		"one path":        {app(web, web), []string{"4: ...another location already receives at"}},
		"own files":       {app("file: {folder: ., mask: '*'}", next), []string{"3: ...take and delete the configuration file"}},
		"the schemas":     {app("file: {folder: schemas, mask: '*.*'}", next), []string{"3: ...take and delete the schemas"}},
		"the store":       {app("file: {folder: data}", next), []string{"3: ...take and delete the store's files"}},
	} {
		t.Run(name, func(t *testing.T) { expectProblems(t, c.text, c.want...) })
	}
}

func TestRetryWaits(t *testing.T) {
	for settings, want := range map[string]string{
		"{}":                       "[5m0s 5m0s 5m0s]",
		"{count: 0}":               "[]",
		"{count: 2, interval: 0}":  "[0s 0s]",
		"{count: 1, interval: 2h}": "[2h0m0s]",
		"{count: 5, interval: 1s, backoff: 2, max_interval: 10s}": "[1s 2s 4s 8s 10s]",
		"{count: 3, interval: 1s, backoff: 1e300}":                "[1s 1h0m0s 1h0m0s]",
	} {
		retry := load(t, "send: {p: {file: {folder: out}, retry: "+settings+"}}").SendPort("p").Retry
		var waits []time.Duration
		for wait, again := retry.Wait(1); again; wait, again = retry.Wait(len(waits) + 1) {
			waits = append(waits, wait)
		}
		if got := fmt.Sprint(waits); got != want {
			t.Errorf("%s waits %s, want %s", settings, got, want)
		}
	}
}

func TestWindows(t *testing.T) {
	for settings, want := range map[string]string{
		"{from: '08:00', to: '11:00'}": "[8 9 10]",
		"{from: '22:00', to: 2:00 AM}": "[0 1 22 23]",
		"{from: '21:30', to: '24:00'}": "[22 23]",
	} {
		window := load(t, "send: {p: {file: {folder: out}, window: "+settings+"}}").SendPort("p").Window
		var open []int
		for hour := range 24 {
			if window.Open(time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC)) {
				open = append(open, hour)
			}
		}
		if got := fmt.Sprint(open); got != want {
			t.Errorf("%s is open at %s, want %s", settings, got, want)
		}
	}
}

func TestFingerprint(t *testing.T) {
	app, elsewhere := load(t, application), load(t, strings.ReplaceAll(application, "\n", "\r\n"))
	if app.Fingerprint() != elsewhere.Fingerprint() {
		t.Error("one application has two fingerprints")
	}
	stamp := app.Stamp()
	if err := os.WriteFile(filepath.Join(filepath.Dir(app.Path), "schemas", "p.xsd"), []byte(properties+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if app.Fingerprint() == elsewhere.Fingerprint() || app.Stamp() == stamp {
		t.Error("a changed schema went unnoticed")
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{application, "send: {a: &a {<<: *a}}", "? [a]\n: b", "send:\n  - a\n", "groups: {g: }\nreceive: {r: {locations: {l: }}}", "store: !!str", "schemas: [~]"} {
		f.Add(seed)
	}
	path := save(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "schemas") && strings.ContainsAny(text, `/\`) || strings.Contains(text, "..") {
			t.Skip("it might search the whole disk for schemas")
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if app, err := config.Load(path, builtin.Parts); err == nil {
			route.NewRouter(app, nil)
		} else if app == nil || len(app.Problems) == 0 {
			t.Errorf("%v is not among the problems", err)
		}
	})
}
