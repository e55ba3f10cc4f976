package engine_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/testkit"
)

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// zipped makes an archive whose entries are named 1, 2 and so on.
func zipped(contents ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i, content := range contents {
		entry, _ := w.Create(fmt.Sprint(i + 1))
		_, _ = io.WriteString(entry, content)
	}
	w.Close()
	return out.String()
}

// receive runs one pass on inputs that are named to it, and so are known to be whole.
func (a *app) receive(inputs ...string) (summary engine.Summary) {
	a.Helper()
	args := []string{"run", "--until-idle", "--json"}
	for i, input := range inputs {
		args = append(args, fmt.Sprint("input", i))
		a.write(args[len(args)-1], input)
	}
	a.check(json.Unmarshal([]byte(a.postroom(args...)), &summary))
	return summary
}

func (a *app) needShell() {
	if _, err := exec.LookPath("sh"); err != nil {
		testkit.Missing(a, "sh")
	}
}

func (a *app) runs() int {
	log, _ := os.ReadFile(a.path("runs")) // there is none before the first
	return strings.Count(string(log), "\n")
}

func TestAResumeDoesNotDecodeAgain(t *testing.T) {
	const location = `receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {validate: true, decode: [{command: [sh, -c, 'echo >>runs; %s']}, zip]}}}}}` + "\n"
	a := newApp(t, location+euPort, "exit 1")
	a.needShell()
	orders := numbered(6000) // above the size that is stored in one piece
	bad := batch(append(slices.Clone(orders), "x:EU:x")...)
	failure := a.receive(gzipped(zipped(bad))).Failures[0]
	a.equal([]any{message.DecodeFailed, message.DecodeStage}, []any{failure.Error.Code, failure.Error.Stage})
	a.equal(gzipped(zipped(bad)), a.postroom("show", failure.ID.String(), "--body"))

	a.configure(location+euPort, "gzip -d")
	a.postroom("resume", "--all")
	failure = a.receive().Failures[0]
	a.equal([]any{message.InvalidDocument, message.DisassembleStage}, []any{failure.Error.Code, failure.Error.Stage})
	a.equal(bad, a.postroom("show", failure.ID.String(), "--body"))

	a.write("fixed.xml", batch(orders...))
	a.postroom("resume", failure.ID.String(), "--body", "fixed.xml")
	a.equal(len(orders), a.receive().Resumed)
	a.equal(2, a.runs())
}

func TestADecoderThatIsAddedRunsOnResume(t *testing.T) {
	a := newApp(t, dropFolder+euPort)
	a.equal(1, a.receive(gzipped(batch("1"))).Suspended)
	a.configure("receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {decode: gzip}}}}}\n" + euPort)
	a.postroom("resume", "--all")
	a.receive()
	a.equal("1", a.orders("eu"))
}

func TestTheFilesOfAnArchiveAreRepairedAlone(t *testing.T) {
	a := newApp(t, `receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {decode: zip, recoverable: true, validate: true}}}}}
send: {eu: {filter: Region == "EU", file: {folder: eu, name: "%%Postroom.EntryName%%-%%Id%%%s"}}}`, ".xml")
	failures := a.pass(zipped(batch("1", "2:EU:x"), "<Batch>", order("5"), "<Order>")).Failures
	a.equal(3, len(failures))
	for i, corrected := range []string{order("2"), batch("3", "4"), order("6")} {
		a.write("fixed.xml", corrected)
		a.postroom("resume", failures[i].ID.String(), "--body", "fixed.xml")
	}
	a.pass()
	a.equal([]string{"1-1.xml", "1-2.xml", "2-3.xml", "2-4.xml", "3-5.xml", "4-6.xml"}, slices.Sorted(maps.Keys(a.files("eu"))))
}

func TestAnEncoderThatMayPassUsesARetry(t *testing.T) {
	for name, batching := range map[string]string{"singly": "", "in order": ", ordered: true", "in a batch": ", batch: {count: 2}"} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, dropFolder+`send:
  eu:
    {filter: exists Region, file: {folder: eu}, retry: {count: 2, interval: 1ms}%s,
     pipeline: {envelopes: [Batch], encode: [{command: [sh, -c, 'echo >>runs; test -e up || exit 75; tr E e']}]}}`, batching)
			a.needShell()
			a.start()
			a.write("in/a.xml", batch("1", "2"))
			a.eventually("both are suspended", func() bool { return a.status().Suspended == 2 })
			a.equal(map[bool]int{true: 3, false: 6}[name == "in a batch"], a.runs())
			a.contains(a.postroom("messages", "--code", "encode-failed"), "asks to be run again")
			a.write("up", "")
			a.postroom("resume", "--all")
			a.awaitOrders("eu", "1 2")
			for _, body := range a.files("eu") {
				a.contains(body, "<Region>eU</Region>")
			}
		})
	}
}

func TestADuplicateIsSuspendedUntilItIsResumed(t *testing.T) {
	a := newApp(t, "retention: 1ms\nreceive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {validate: true, unique: {by: Sender}}}}}}\n"+euPort)
	a.equal(message.InvalidDocument, a.receive(batch("1:EU:x")).Failures[0].Error.Code)
	a.postroom("terminate", "--all", "--yes")
	a.equal(1, a.receive(batch("1")).Published)
	failure := a.receive(batch("2"), strings.Replace(batch("3"), "Northwind", "Zenith", 1)).Failures[0]
	a.contains(failure.Error.Message, `an interchange with Sender "Northwind" was published at`)
	a.equal("1 3", a.orders("eu"))
	a.contains(a.postroom("show", failure.ID.String()), "Publish it:")
	a.postroom("resume", failure.ID.String())
	a.receive()
	a.equal("1 2 3", a.orders("eu"))
}

func TestOfManyTwinsAtOnceOneIsPublished(t *testing.T) {
	a := newApp(t, `receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {unique: {}}}, web: {http: {listen: "127.0.0.1:0"}, pipeline: {unique: {}}}}}}`+"\n"+euPort)
	a.equal(19, a.pass(slices.Repeat([]string{batch("1")}, 20)...).Suspended)
	address, statuses := listensAt(a.start()), make([]int, 20)
	var clients sync.WaitGroup
	for i := range statuses {
		clients.Go(func() { statuses[i] = post(address, batch("2")) })
	}
	clients.Wait()
	a.equal(append([]int{http.StatusAccepted}, slices.Repeat([]int{http.StatusUnprocessableEntity}, 19)...), slices.Sorted(slices.Values(statuses)))
	a.awaitOrders("eu", "1 2")
}

func TestPortsThatSendNowhere(t *testing.T) {
	const ports = dropFolder + `send: {drop: {filter: Region == "US", discard: {}}, eu: {filter: Region == "EU", %s}}`
	a := newApp(t, ports, "state: stopped")
	summary := a.pass(batch("1", "2:US"))
	a.equal([]any{1, 1, "held until the port is given a transport"}, []any{summary.SendPorts["drop"].Delivered, summary.SendPorts["eu"].Queued, summary.SendPorts["eu"].Waiting})
	refusal, _ := a.command("port", "start", "eu").CombinedOutput()
	a.contains(string(refusal), "has no transport")
	a.contains(a.postroom("status"), "1 message is held at send port eu, until it is given a transport")
	a.configure(ports, "file: {folder: eu}")
	a.pass()
	a.equal("1", a.orders("eu"))
}

func TestAPromotionThatIsAddedOrMendedRoutesWhatIsResumed(t *testing.T) {
	const settings = `receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {recoverable: true, promote: {%s}}}, other: {file: {folder: other}, pipeline: {promote: {Channel: web}}}}}}
send: {eu: {filter: Channel == "edi" and Sender == "Northwind", file: {folder: eu}}}`
	for before, after := range map[string]string{
		"":                            "Channel: edi",
		"Channel: edl":                "Channel: edi, Sender: other",
		"Channel: {path: /Order/Idd}": "Channel: {path: /Order/Id}",
	} {
		t.Run(before, func(t *testing.T) {
			a := newApp(t, settings, before)
			a.equal(1, a.pass(batch("edi")).Suspended)
			a.configure(settings, after)
			a.postroom("resume", "--all")
			a.pass()
			a.equal("edi", a.orders("eu"))
		})
	}
}

func TestACommandSeesTheFilesNameInSplitAsInRun(t *testing.T) {
	a := newApp(t, `receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {decode: [{command: [sh, -c, %q]}]}}}}}`+"\n"+euPort,
		`echo "`+order(`$(basename "$POSTROOM_FILE_RECEIVEDFILENAME")`)+`"`)
	a.needShell()
	a.receive("x")
	a.equal("input0", a.orders("eu"))
	a.contains(a.postroom("split", "--config", "postroom.yaml", "--json", "input0"), order("input0"))
}

func TestPromoteCannotSetWhatAResumeGoesBy(t *testing.T) {
	a := newApp(t, `receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {promote: {Postroom.DecodedBy: zip}}}}}}`)
	refusal, _ := a.command("check").CombinedOutput()
	a.contains(string(refusal), "Postroom sets this property itself")
}

func TestTheFilesOfAnArchiveMayNotOverwriteEachOther(t *testing.T) {
	a := newApp(t, "")
	for _, c := range []struct {
		pipeline, name string
		refused        bool
	}{
		{"decode: gzip, pass_through: true", "%SourceFileName%", false},
		{"decode: zip, pass_through: true", "%SourceFileName%", true},
		{"decode: zip, pass_through: true", "%Postroom.EntryName%", false},
		{"decode: zip", "%Postroom.EntryName%", true},
	} {
		a.configure(`receive: {orders: {locations: {drop: {file: {folder: in}, pipeline: {%s}}}}}
send: {out: {filter: exists BTS.ReceivePortName, file: {folder: out, name: %q, mode: overwrite}}}`, c.pipeline, c.name)
		output, err := a.command("check").CombinedOutput()
		if (err != nil) != c.refused || strings.Contains(string(output), "only the last would be left") != c.refused {
			t.Errorf("%s with %s gives %s", c.pipeline, c.name, output)
		}
	}
}

func TestACorrectionThatWouldBecomeErrorMessagesIsRefused(t *testing.T) {
	const settings = `receive: {orders: {route_failed: %t, locations: {drop: {file: {folder: in}, pipeline: {recoverable: true}}}}}
send: {errors: {filter: exists ErrorReport.ErrorType, discard: {}}}`
	a := newApp(t, settings, false)
	id := a.receive("<Batch>").Failures[0].ID.String()
	a.configure(settings, true)
	a.write("fixed.xml", batch("1"))
	refusal, _ := a.command("resume", id, "--body", "fixed.xml").CombinedOutput()
	a.contains(string(refusal), "1 document of 1 would be suspended or become error messages")
}

// fate is what becomes of an input, as each interface can tell it.
type fate struct {
	// Ports counts what each is sent, error messages included.
	Ports map[string]int
	// Suspended holds the code of each suspension, behind the document's number unless the interchange is suspended whole.
	Suspended []string
}

func (f *fate) add(sequence int, failure *message.Failure, ports []string) {
	if f.Ports == nil {
		f.Ports = map[string]int{}
	}
	for _, port := range ports {
		f.Ports[port]++
	}
	if failure != nil && len(ports) == 0 {
		f.Suspended = append(f.Suspended, strings.TrimPrefix(fmt.Sprint(sequence, " ", failure.Code), "0 "))
	}
}

func (a *app) fateBySplit(input string) (f fate) {
	a.write("sample", input)
	output, _ := a.command("split", "--config", "postroom.yaml", "--json", "sample").Output() // the status is 1 if anything fails
	for text := range bytes.Lines(output) {
		var line struct {
			Scope    string
			Sequence int
			Error    *message.Failure
			Ports    []string
		}
		if a.check(json.Unmarshal(text, &line)); line.Scope == "interchange" {
			line.Sequence = 0
		}
		f.add(line.Sequence, line.Error, line.Ports)
	}
	return f
}

func (a *app) operator() *ops.Operator {
	loaded, err := config.Load(a.path("postroom.yaml"), builtin.Parts)
	a.check(err)
	store, err := box.Open(a.Context(), loaded.Store)
	a.check(err)
	a.Cleanup(func() { store.Close() })
	return ops.New(store, func() *config.App { return loaded })
}

func (a *app) fateByTrying(input string) (f fate) {
	trial, err := a.operator().Try(a.Context(), ops.Sample{Body: strings.NewReader(input)})
	a.check(err)
	if !trial.Accepted {
		f.add(0, trial.Error, slices.Collect(maps.Keys(trial.SendPorts)))
		return f
	}
	for _, d := range trial.Documents {
		f.add(d.Sequence, d.Error, d.Ports)
	}
	return f
}

func fateOf(summary engine.Summary) (f fate) {
	for name, port := range summary.SendPorts {
		f.add(0, nil, slices.Repeat([]string{name}, port.Delivered))
	}
	for _, s := range summary.Failures {
		if s.Scope == "interchange" {
			s.Error.Sequence = 0
		}
		f.add(s.Error.Sequence, s.Error, nil)
	}
	slices.Sort(f.Suspended)
	return f
}

func TestEveryWayInAgrees(t *testing.T) {
	const settings = `receive: {orders: {route_failed: %t, locations: {drop: {file: {folder: in}, pipeline: {%s}}}}}
send:
  eu:     {filter: Region == "EU", discard: {}}
  raw:    {filter: Kind == "raw", discard: {}}
  errors: {filter: exists ErrorReport.ErrorType, discard: {}}
`
	const raw, counted = "pass_through: true, promote: {Kind: raw}", "recoverable: true, promote: {Kind: xml, N: {path: /Batch/Trailer}}, control: {count: N}"
	mixed := batch("1", "2:US", "3:EU:x", "4")
	type ports = map[string]int
	for _, c := range []struct {
		name, pipeline string
		routeFailed    bool
		input          string
		want           fate
	}{
		{"a good envelope", "validate: true", false, batch("1", "2"), fate{Ports: ports{"eu": 2}}},
		{"a bad document", "validate: true", false, mixed, fate{Suspended: []string{"invalid-document"}}},
		{"no subscriber", "validate: false", false, mixed, fate{Suspended: []string{"no-subscriber"}}},
		{"recoverable", "validate: true, recoverable: true", false, mixed, fate{ports{"eu": 2}, []string{"2 no-subscriber", "3 invalid-document"}}},
		{"documents routed as failed", "validate: true, recoverable: true", true, mixed, fate{Ports: ports{"eu": 2, "errors": 2}}},
		{"an interchange routed as failed", "validate: false", true, mixed, fate{Ports: ports{"errors": 1}}},
		{"malformed, and routed", "recoverable: true", true, "<Batch></Order>", fate{Ports: ports{"errors": 1}}},
		{"pass-through", raw, false, "a,b", fate{Ports: ports{"raw": 1}}},
		{"pass-through with no subscriber", "pass_through: true, recoverable: true", false, "a,b", fate{Suspended: []string{"no-subscriber"}}},
		{"pass-through of nothing", raw, false, "", fate{Suspended: []string{"empty-input"}}},
		{"pass-through of too much", raw + ", limits: {interchange_size: 10}", false, "0123456789a", fate{Suspended: []string{"limit-exceeded"}}},
		{"pass-through of cut XML", raw, false, "<Batch><Body>", fate{Suspended: []string{"truncated-xml"}}},
		{"an archive", "decode: zip, recoverable: true", false, zipped(batch("1", "2"), "<a", order("3")), fate{ports{"eu": 3}, []string{"3 truncated-xml"}}},
		{"a corrupt archive", "decode: zip", false, zipped(batch("1"))[:50], fate{Suspended: []string{"decode-failed"}}},
		{"a right count", counted, false, strings.Replace(batch("1", "2:US"), "Final", "2", 1), fate{ports{"eu": 1}, []string{"2 no-subscriber"}}},
		{"a wrong count", counted, false, strings.Replace(batch("1"), "Final", "9", 1), fate{Suspended: []string{"control-total"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newApp(t, "")
			configure := func(routeFailed bool, pipeline string) {
				a.configure(strings.Replace(settings, "drop: {", "kinds: {disabled: it only defines Kind, pipeline: {promote: {Kind: x}}}, drop: {", 1), routeFailed, pipeline)
			}
			agrees := func(way string, got fate) {
				t.Helper()
				if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); diff != "" {
					t.Errorf("%s (-want +got):\n%s", way, diff)
				}
			}
			configure(c.routeFailed, c.pipeline)
			agrees("split", a.fateBySplit(c.input))
			agrees("Try it", a.fateByTrying(c.input))
			agrees("run", fateOf(a.receive(c.input)))

			a.postroom("terminate", "--all", "--yes")
			configure(false, "limits: {interchange_size: 1}")
			a.equal(1, a.receive(c.input).Suspended)
			configure(c.routeFailed, c.pipeline)
			a.postroom("resume", "--all")
			if resumed := fateOf(a.receive()); c.want.Ports["errors"] > 0 && len(c.want.Ports) == 1 {
				a.equal(1, len(resumed.Suspended)) // whoever resumes an interchange finds it where it was
			} else {
				agrees("resume", resumed)
			}
		})
	}
}
