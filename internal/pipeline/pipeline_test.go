package pipeline_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// load gives the pipelines of an application with one location and one send port, and no schemas.
func load(t *testing.T, receive, send string) (*pipeline.Receive, *pipeline.Send) {
	t.Helper()
	dir := testkit.Folder(t, map[string]string{"postroom.yaml": fmt.Sprintf(`
receive: {p: {locations: {l: {file: {folder: in}, pipeline: {%s}}}}}
send: {out: {discard: {}, pipeline: {%s}}}`, receive, send)})
	app, err := config.Load(filepath.Join(dir, "postroom.yaml"), builtin.Parts)
	if err != nil {
		t.Fatal(err)
	}
	return app.Locations[0].Receive, app.SendPorts[0].Send
}

func process(t *testing.T, p *pipeline.Receive, input string, start pipeline.Start) (*pipeline.Processed, error) {
	t.Helper()
	in := stage.Input{Source: stage.SourceOf([]byte(input)), Interchange: &message.Interchange{ID: message.NewID()}, TempDir: t.TempDir()}
	processed, err := p.Process(t.Context(), in, start)
	if err == nil {
		t.Cleanup(func() { processed.Close() })
	}
	return processed, err
}

func read(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// received describes each document by its entry, body and failure; or else the failure of the whole.
func received(t *testing.T, settings, input string) string {
	t.Helper()
	p, _ := load(t, settings, "")
	processed, err := process(t, p, input, pipeline.Start{})
	if err != nil {
		return "try again: " + err.Error()
	} else if f := processed.Failure; f != nil {
		return fmt.Sprintf("%s at %s: %s", f.Code, f.Stage, f.Message)
	}
	var all []string
	for m, err := range processed.Documents.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		text := string(m.Body)
		if m.Stream != nil {
			text = read(t, m.Stream)
		}
		if entry, found := m.Lookup(message.EntryName.Name); found {
			text = entry.Value + "=" + text
		}
		if m.Failure != nil {
			text += " " + string(m.Failure.Code)
		}
		if all = append(all, text); m.Sequence != len(all) || m.Last != (m.Sequence == processed.Documents.Counts().Found) {
			t.Errorf("document %d has the sequence %d, and last %t", len(all), m.Sequence, m.Last)
		}
	}
	return strings.Join(all, ", ") + "."
}

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// zipped takes names and contents in turn.
func zipped(files ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for file := range slices.Chunk(files, 2) {
		entry, _ := w.Create(file[0])
		_, _ = io.WriteString(entry, file[1])
	}
	w.Close()
	return out.String()
}

func flipped(text string, at int) string { return text[:at] + string([]byte{^text[at]}) + text[at+1:] }

func expectStart(t *testing.T, got, want string) {
	t.Helper()
	start, middle, _ := strings.Cut(want, "...")
	if !strings.HasPrefix(got, start) || !strings.Contains(got, middle) {
		t.Errorf("got  %.300s\nwant %.300s", got, want)
	}
}

func TestDecoding(t *testing.T) {
	const two = "<r><a/><b/></r>"
	large := "<a>" + strings.Repeat("0123456789", 100_000) + "</a>"
	zeros := strings.Repeat("\x00", 70<<20)
	locked := []byte(zipped("a.xml", two))
	locked[bytes.Index(locked, []byte("PK\x01\x02"))+8] |= 1
	for _, c := range []struct{ name, settings, input, want string }{
		{"gzip", "decode: gzip, body: r", gzipped(two), "<a/>, <b/>."},
		{"gzip in two members", "decode: gzip, body: r", gzipped(two[:7]) + gzipped(two[7:]), "<a/>, <b/>."},
		{"padded gzip", "decode: gzip, body: r", gzipped(two) + "\r\n" + zeros[:9000], "<a/>, <b/>."},
		{"more after gzip", "decode: gzip", gzipped(two) + "\n" + two, "decode-failed at decode: other bytes follow the gzip data"},
		{"a cut second member", "decode: gzip", gzipped(two) + gzipped(two)[:1], "decode-failed at decode: the gzip data is corrupt or cut short"},
		{"above the size that stays in memory", "decode: gzip, body: r", gzipped("<r>" + large + large + "</r>"), large + ", " + large + "."},
		{"not gzip", "decode: gzip", two, "decode-failed at decode: the input is not in gzip format"},
		{"cut gzip", "decode: gzip", gzipped(large)[:500], "decode-failed at decode: the gzip data is corrupt or cut short"},
		{"a wrong checksum", "decode: gzip", flipped(gzipped(two), len(gzipped(two))-6), "decode-failed at decode: the gzip data is corrupt"},
		{"nothing", "decode: gzip", "", "empty-input at decode"},
		{"nothing within", "decode: gzip, pass_through: true", gzipped(""), "empty-input at disassemble"},
		{"a gzip bomb", "decode: gzip", gzipped(zeros), "limit-exceeded at decode: it grows to over 500 times"},
		{"a bomb in two layers", "decode: [gzip, gzip]", gzipped(gzipped(zeros)), "limit-exceeded at decode"},
		{"what comes out is limited", "decode: gzip, limits: {interchange_size: 100KB}", gzipped(large), "limit-exceeded at decode: ...limits.interchange_size"},

		{"zip", "decode: zip, body: r", zipped("z.xml", two, "a/b.xml", "<r><c/></r>"), "z.xml=<a/>, z.xml=<b/>, a/b.xml=<c/>."},
		{"large entries", "decode: zip, body: r", zipped("1", "<r>"+large+"</r>", "2", "<r><b/>"+large+"</r>"), "1=" + large + ", 2=<b/>, 2=" + large + "."},
		{"as people make it", "decode: zip, pass_through: true", zipped("d/", "", `d\x`, "1", "__MACOSX/d/._x", "2", "d/.DS_Store", "3", "gr\x81n", "4"), "d/x=1, grün=4."},
		{"gzip within zip", "decode: [zip, gzip], pass_through: true", zipped("a", gzipped("1"), "b", gzipped("2")), "a=1, b=2."},
		{"a bad entry", "decode: zip, body: r", zipped("a", two, "b", "<r><a/><b></r>"), `malformed-xml at disassemble: in the entry "b": line 1`},
		{"a bad entry alone", "decode: zip, body: r, recoverable: true", zipped("a", two, "b", "<r><a/><b></r>", "c", "", "d", "<r><d/></r>"),
			"a=<a/>, a=<b/>, b=<r><a/><b></r> malformed-xml, c= empty-input, d=<d/>."},
		{"an entry that does not decode", "decode: [zip, gzip]", zipped("a", gzipped("1"), "b", "2"), `decode-failed at decode: in the entry "b": the input is not in gzip`},
		{"not zip", "decode: zip", two, "decode-failed at decode: the input is not a zip archive"},
		{"cut zip", "decode: zip", zipped("a", large)[:500], "decode-failed at decode: the zip archive is corrupt or cut short"},
		{"a corrupt entry", "decode: zip", flipped(zipped("a", large), 200), `decode-failed at decode: the entry "a" is corrupt`},
		{"a password", "decode: zip", string(locked), `decode-failed at decode: the entry "a.xml" has a password`},
		{"no file", "decode: zip", zipped("d/", ""), "empty-input at decode: zip finds no file"},
		{"as many files as allowed", "decode: [{zip: {max_files: 2}}], pass_through: true", zipped("a", "1", "b", "2"), "a=1, b=2."},
		{"one file too many", "decode: [{zip: {max_files: 1}}]", zipped("a", "1", "b", "2"), "decode-failed at decode: the archive has more than 1 file;"},
		{"far too many files", "decode: [{zip: {max_files: 1}}]", zipped(slices.Repeat([]string{"d/", ""}, 11_000)...), "decode-failed at decode: ...raise max_files"},
		{"a zip bomb", "decode: zip", zipped("a", zeros[:40<<20], "b", zeros[:40<<20]), "limit-exceeded at decode"},
	} {
		t.Run(c.name, func(t *testing.T) { expectStart(t, received(t, c.settings, c.input), c.want) })
	}
}

func needShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		testkit.Missing(t, "sh")
	}
}

func TestCommands(t *testing.T) {
	needShell(t)
	large := strings.Repeat("abc", 1<<20)
	for _, c := range []struct{ name, command, input, want string }{
		{"a filter", "[tr, a-z, A-Z]", large, strings.ToUpper(large) + "."},
		{"no shell reads the arguments", `[echo, "$HOME; ` + "`id`" + ` *"]`, "x", "$HOME; `id` *\n."},
		{"properties", `[sh, -c, 'printf %s "$POSTROOM_CHANNEL"']`, large, "a $b."},
		{"a failure", `[sh, -c, 'echo part; seq 100000 >&2; echo no key >&2; exit 3']`, "x", "decode-failed at decode: sh failed (exit status 3); it said: ...100000 no key"},
		{"a failure that may pass", `[sh, -c, 'exit 75']`, "x", "try again: sh asks to be run again later"},
		{"a missing program", `[./no-such-program]`, "x", "try again: ./no-such-program cannot be started"},
		{"no result", `["true"]`, "x", "decode-failed at decode: true wrote nothing"},
		{"a hang", `{run: [sh, -c, 'sleep 600 & sleep 600'], timeout: 50ms}`, large, "decode-failed at decode: sh was stopped after 50ms"},
		{"a flood", `[cat, /dev/zero]`, "x", "limit-exceeded at decode: it grows to over 500 times"},
		{"a flood that ignores a closed pipe", `[sh, -c, 'trap "" PIPE; while :; do cat /dev/zero; done 2>/dev/null']`, "x", "limit-exceeded at decode"},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectStart(t, received(t, "pass_through: true, promote: {Channel: a $b}, decode: [{command: "+c.command+"}]", c.input), c.want)
		})
	}
}

func TestWhatIsSuspendedIsTheInputOfTheStageThatFailed(t *testing.T) {
	p, _ := load(t, "decode: [gzip, zip], allow_unrecognized: true", "")
	several := zipped("a", "<a/>", "b", "<b>")
	for _, c := range []struct{ input, kept, decodedBy string }{
		{"plain", "plain", ""},
		{gzipped("no archive"), "no archive", "gzip"},
		{gzipped(zipped("a", "<a>")), "<a>", "gzip zip"},
		{gzipped(several), several, "gzip"},
	} {
		first, err := process(t, p, c.input, pipeline.Start{})
		if err != nil || first.Failure == nil || read(t, first.Suspendable.Open()) != c.kept || strings.Join(first.DecodedBy, " ") != c.decodedBy {
			t.Fatalf("%q gives %+v, %v", c.kept, first, err)
		}
		again, err := process(t, p, c.kept, pipeline.Start{DecodedBy: first.DecodedBy})
		if err != nil || again.Failure.Error() != first.Failure.Error() || again.Failure.Stage != first.Failure.Stage {
			t.Errorf("%q failed with %v, and from where it stood with %v, %v", c.kept, first.Failure, again.Failure, err)
		}
	}
}

func TestAResumeRunsOnlyTheDecodersAfterThoseThatItHasPassed(t *testing.T) {
	for decoders, kept := range map[string]string{"[zip, gzip]": "<a/>", "[gzip, zip]": zipped("a", "<a/>"), "[]": "<a/>"} {
		p, _ := load(t, "allow_unrecognized: true, decode: "+decoders, "")
		if processed, err := process(t, p, kept, pipeline.Start{DecodedBy: []string{"gzip"}}); err != nil || processed.Failure != nil {
			t.Errorf("%s gives %+v, %v", decoders, processed, err)
		}
	}
}

type unreadable struct{ cause func() error }

func (u unreadable) ReadAt([]byte, int64) (int, error) { return 0, u.cause() }

func TestOnlyTheInputsOwnFaultsSuspendIt(t *testing.T) {
	broken := stage.Source{Stored: unreadable{func() error { return io.ErrClosedPipe }}, Size: 30}
	for _, settings := range []string{"", "pass_through: true", "decode: gzip", "decode: zip"} {
		p, _ := load(t, settings, "")
		if _, err := p.Process(t.Context(), stage.Input{Source: broken, Interchange: new(message.Interchange)}, pipeline.Start{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: a read error gives %v", settings, err)
		}
	}
	for settings, want := range map[string]message.Code{"limits: {interchange_size: 29}": message.LimitExceeded, "": message.Internal} {
		p, _ := load(t, settings, "")
		source := stage.Source{Stored: unreadable{func() error { panic("it is read") }}, Size: 30}
		processed, err := p.Process(t.Context(), stage.Input{Source: source, Interchange: new(message.Interchange)}, pipeline.Start{})
		if err != nil || processed.Failure.Code != want {
			t.Errorf("%s: got %+v, %v", settings, processed, err)
		}
	}
}

func TestCompleteness(t *testing.T) {
	for _, c := range []struct {
		settings, input string
		want            stage.Completeness
	}{
		{"decode: gzip", gzipped("not even XML"), stage.Complete},
		{"decode: gzip", gzipped("<a/>")[:15], stage.EndsEarly},
		{"decode: gzip", "<a/>", stage.Unknown},
		{"decode: zip", zipped("a", "<a/>"), stage.Complete},
		{"decode: zip", zipped("a", "<a/>")[:60], stage.EndsEarly},
		{"pass_through: true", "<a/>", stage.Complete},
		{"pass_through: true", "<a>", stage.EndsEarly},
		{"pass_through: true", "a,b\n", stage.Unknown},
		{"", "", stage.Unknown},
	} {
		p, _ := load(t, c.settings, "")
		processed, err := process(t, p, c.input, pipeline.Start{})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := p.Complete(t.Context(), stage.SourceOf([]byte(c.input)), processed); got != c.want || err != nil {
			t.Errorf("%s, %q: got %v, %v; want %v", c.settings, c.input, got, err, c.want)
		}
	}
}

func TestControl(t *testing.T) {
	const settings = `body: /r/b, recoverable: true, control: {count: N, sum: {V: Sum}},
  promote: {N: {path: /r/n}, Sum: {path: /r/sum}, V: {path: /d/@v}}`
	batch := func(count, sum string, values ...string) string {
		text := "<r><b>"
		for _, v := range values {
			text += `<d v="` + v + `"/>`
		}
		return text + "</b>" + count + "<sum>" + sum + "</sum></r>"
	}
	for _, c := range []struct{ name, input, want string }{
		{"agreement, in exact decimals", batch("<n> 03 </n>", "0.300", "0.1", "+.2", "0"), "<d"},
		{"beyond a float's digits", batch("<n>2</n>", "10000000000000000000.01", "10000000000000000000", "0.02"), "control-total at check: ...comes to 10000000000000000000.02"},
		{"too few documents", batch("<n>9</n>", "3", "1", "2"), "control-total at check: r gives N as 9, but it holds 2 documents"},
		{"none at all", batch("<n>9</n>", "0"), "control-total at check: r gives N as 9, but it holds 0 documents"},
		{"an empty batch", batch("<n>0</n>", "0"), "."},
		{"a value that is no number", batch("<n>2</n>", "3", "1", "1e9999999999"), "control-total at check: r gives Sum as 3, but the V of its documents comes to 1, not counting 1 document"},
		{"a total that is no number", batch("<n>two</n>", "3", "1", "2"), `control-total at check: r gives N as "two", which is not`},
		{"no count", batch("", "3", "1", "2"), "control-total at check: r has no value for N"},
	} {
		t.Run(c.name, func(t *testing.T) { expectStart(t, received(t, settings, c.input), c.want) })
	}
	good, bad := batch("<n>1</n>", "5", "5"), batch("<n>2</n>", "4", "1", "2")
	expectStart(t, received(t, settings+", decode: zip", zipped("a", good, "b", good)), "a=")
	expectStart(t, received(t, settings+", decode: zip", zipped("a", good, "b", bad)), "control-total at check: r after document 1 gives Sum as 4, but the V of its documents comes to 3")
}

func TestIdentity(t *testing.T) {
	const by = "body: r, promote: {From: {path: /r/@from}, No: {path: /r/@no}}, unique: {by: [From, No]}"
	for _, c := range []struct {
		settings, a, b string
		same           bool
	}{
		{by, `<r from="x" no="1"><a/></r>`, `<r no="1" from="x"><b/></r>`, true},
		{by, `<r from="x" no="1"><a/></r>`, `<r from="x" no="2"><a/></r>`, false},
		{by, `<r from="x" no="12"><a/></r>`, `<r from="x1" no="2"><a/></r>`, false},
		{by, `<r from="x"><a/></r>`, `<r from="x"><b/></r>`, false},
		{by, `<r from="x"><a/></r>`, `<r from="x"><a/></r>`, true},
		{"pass_through: true, decode: gzip, unique: {}", gzipped("ab"), gzipped("a") + gzipped("b"), true},
		{"pass_through: true, decode: zip, unique: {}", zipped("1", "ab", "2", "c"), zipped("1", "a", "2", "bc"), false},
	} {
		p, _ := load(t, c.settings, "")
		a, errA := process(t, p, c.a, pipeline.Start{})
		b, errB := process(t, p, c.b, pipeline.Start{})
		if errA != nil || errB != nil || a.Identity.Key == "" || (a.Identity.Key == b.Identity.Key) != c.same {
			t.Errorf("%q and %q: %+v, %+v, %v, %v", c.a, c.b, a.Identity, b.Identity, errA, errB)
		}
	}
}

func TestDecodingUndoesEncoding(t *testing.T) {
	needShell(t)
	body := "<a>" + strings.Repeat("0123456789", 300_000) + "</a>"
	m := &message.Message{Interchange: &message.Interchange{ID: message.NewID()}, Sequence: 1, Context: message.Context{message.FileReceivedFileName.With("..")}}
	for _, c := range []struct{ send, receive, mediaType, want string }{
		{"encode: gzip", "gzip", "application/gzip", body},
		{"encode: zip", "zip", "application/zip", m.ID().Braced() + ".xml=" + body},
		{`encode: [{zip: {name: "%SourceFileName%/x"}}, gzip]`, "[gzip, zip]", "application/gzip", "__/x=" + body},
		{"allow_unrecognized: true, encode: [{command: [gzip, -n]}]", "gzip", "application/octet-stream", `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + body + "\n"},
	} {
		_, send := load(t, "", c.send)
		var first, second strings.Builder
		for _, out := range []*strings.Builder{&first, &second} {
			prepared, err := send.Process(t.Context(), out, m, stage.Source{Stream: strings.NewReader(body), Size: int64(len(body))}, t.TempDir())
			if err != nil || prepared.Content != (stage.Content{MediaType: c.mediaType}) {
				t.Fatalf("%s: %+v, %v", c.send, prepared.Content, err)
			}
		}
		if first.String() != second.String() {
			t.Errorf("%s: a second attempt has other bytes", c.send)
		}
		expectStart(t, received(t, "pass_through: true, decode: "+c.receive, first.String()), c.want+".")
	}
}
