package engine_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

const euPort = "send:\n  eu: {filter: Region == \"EU\", file: {folder: eu}}\n"

func TestATrailerRoutesALargeEnvelope(t *testing.T) {
	a := newApp(t, dropFolder+`send:
  final: {filter: Trailer == "Final" and Sender == "Northwind", state: stopped, file: {folder: out}}
  last:  {filter: BTS.LastInterchangeMessage == true, file: {folder: last}}`)
	summary := a.pass(batch(numbered(20_000)...))
	a.equal([]int{20_000, 20_000, 0}, []int{summary.Published, summary.SendPorts["final"].Queued, len(a.files("in"))})
	a.equal("20000", a.orders("last"))
}

func TestStandardModePublishesAllOrNothing(t *testing.T) {
	a := newApp(t, dropFolder+euPort)
	input := batch(append(numbered(5000), "last:US")...)
	summary := a.pass(input)
	failure := summary.Failures[0]
	a.equal([]any{0, 1, "interchange", message.NoSubscriber, 5001}, []any{summary.Published, summary.Suspended, failure.Scope, failure.Error.Code, failure.Error.Sequence})
	a.equal("", a.orders("eu"))
	a.equal(input, a.postroom("show", "--body", failure.ID.String()))
	a.contains(a.postroom("show", failure.ID.String()), `Region is "US"`)

	a.configure(dropFolder + "send: {all: {filter: exists Region, state: stopped, file: {folder: out}}}")
	a.postroom("resume", "--all")
	a.equal(5001, a.pass().SendPorts["all"].Queued)
	a.equal(0, a.status().Suspended)
}

func TestResumeStartsAtTheFailedStage(t *testing.T) {
	a := newApp(t, recoverable+euPort)
	summary := a.pass(batch("1", "2:US", "3:EU:lots", "4"))
	a.equal("1 4", a.orders("eu"))
	unrouted, invalid := summary.Failures[0], summary.Failures[1]
	a.equal([]message.Code{message.NoSubscriber, message.InvalidDocument}, []message.Code{unrouted.Error.Code, invalid.Error.Code})

	a.postroom("resume", "--all")
	a.equal(2, a.pass().Suspended)

	// Both keep their IDs, their positions and what they inherited.
	a.configure(recoverable + euPort + `  rest: {filter: Trailer == "Final", file: {folder: rest, name: "%BTS.InterchangeSequenceNumber%-%MessageID%.xml"}}`)
	a.write("fixed.xml", order("3:EU:9"))
	a.postroom("resume", unrouted.ID.String())
	a.postroom("resume", invalid.ID.String(), "--body", "fixed.xml")
	summary = a.pass()
	a.equal([]int{2, 0, 0}, []int{summary.Resumed, summary.Suspended, summary.SuspendedBefore})
	a.equal(map[string]string{"2-" + unrouted.ID.Braced() + ".xml": order("2:US"), "3-" + invalid.ID.Braced() + ".xml": order("3:EU:9")}, a.files("rest"))
	a.equal("1 3 4", a.orders("eu"))
}

func TestResumeWithoutItsLocation(t *testing.T) {
	a := newApp(t, dropFolder)
	a.pass(batch("1"))
	a.configure(strings.Replace(dropFolder, "orders", "other", 1) + euPort)
	a.postroom("resume", "--all")
	a.equal(message.NoLocation, a.pass().Failures[0].Error.Code)

	a.configure(strings.Replace(dropFolder, "drop", "renamed", 1) + euPort)
	a.postroom("resume", "--all")
	a.pass()
	a.equal("1", a.orders("eu"))
}

func TestResumeKeepsTheTransportsCharset(t *testing.T) {
	const web = "receive: {orders: {locations: {web: {http: {listen: '127.0.0.1:0', suspend_failed: true}}}}}\n"
	a := newApp(t, web)
	n := a.start()
	response, err := http.Post("http://"+listensAt(n), "text/xml; charset=ISO-8859-1", strings.NewReader(order("Z\xfcrich")))
	a.check(err)
	a.check(response.Body.Close())
	a.postroom("resume", "--all")
	n.AwaitLog("msg=resumed published=0 suspended=1", 1)
	// No pause here: the engine must notice the new port before it resumes.
	a.configure(web + euPort)
	a.postroom("resume", "--all")
	a.awaitOrders("eu", "Zürich")
}

func TestAMessageThatFailsLaterKeepsWhatItGained(t *testing.T) {
	const twoLocations = "receive: {orders: {locations: {other: {file: {folder: x}}, drop: {file: {folder: in}, pipeline: {recoverable: %v}}}}}\n"
	for _, alone := range []bool{true, false} {
		t.Run(fmt.Sprint("alone=", alone), func(t *testing.T) {
			a := newApp(t, twoLocations+euPort, alone)
			a.check(os.Rename(a.path("schemas/Order.xsd"), a.path("Order.xsd")))
			id := a.pass(batch("1:US")).Failures[0].ID.String()
			a.check(os.Rename(a.path("Order.xsd"), a.path("schemas/Order.xsd")))
			a.postroom("resume", id)
			a.equal(message.NoSubscriber, a.pass().Failures[0].Error.Code)
			a.contains(a.postroom("show", id), `Region is "US"`)

			a.configure(twoLocations+strings.Replace(euPort, "EU", "US", 1), alone)
			a.postroom("resume", id)
			a.pass()
			status := a.status()
			a.equal([]any{"1", 0, 1}, []any{a.orders("eu"), status.Suspended, status.Locations["orders/drop"].Interchanges})
		})
	}
}

func TestAResumedEnvelopeWithAnUnroutableDocumentIsStillOpened(t *testing.T) {
	a := newApp(t, recoverable+euPort)
	nested := "<Batch><Body>" + strings.ReplaceAll(batch("1", "2:US"), "Batch", "Crate") + "</Body></Batch>"
	a.equal(message.UnknownType, a.pass(nested).Failures[0].Error.Code)
	schema, err := os.ReadFile(a.path("schemas/Batch.xsd"))
	a.check(err)
	a.write("schemas/Crate.xsd", strings.ReplaceAll(string(schema), "Batch", "Crate"))
	a.configure(dropFolder + euPort)
	a.postroom("resume", "--all")
	a.equal(message.NoSubscriber, a.pass().Failures[0].Error.Code)

	a.configure(dropFolder + "send: {all: {filter: exists BTS.ReceivePortName, file: {folder: out}}}")
	a.postroom("resume", "--all")
	a.pass()
	a.equal([]string{"1", "2"}, a.envelopes("out"))
}

func TestFailuresOnTheWayInAreRouted(t *testing.T) {
	a := newApp(t, strings.Replace(recoverable, "{locations", "{route_failed: true, locations", 1)+euPort+`
  others:  {filter: not exists Region, file: {folder: others}}
  rejects:
    filter: ErrorReport.ReceivePortName == "orders" and ErrorReport.ErrorType == "FailedMessage"
    file: {folder: rejects, name: "%ErrorReport.FailureCode% %Sender%.xml"}`)
	const malformed = "<Batch><Body></Batch>"
	summary := a.pass(batch("1", "2:US", "3:EU:lots"), malformed)
	a.equal(map[string]string{
		"0xc0c01680 Northwind.xml": order("2:US"),
		"0xc0c01657 Northwind.xml": order("3:EU:lots"),
		"0xc0c01657 %Sender%.xml":  malformed,
	}, a.files("rejects"))
	a.equal([]any{"1", 0, 0}, []any{a.orders("eu"), len(a.files("others")), summary.Suspended})
}

func TestAnErrorMessageThatNobodyWantsIsSuspended(t *testing.T) {
	a := newApp(t, strings.Replace(recoverable, "{locations", "{route_failed: true, locations", 1)+euPort)
	a.equal(message.InvalidDocument, a.pass(batch("1:EU:lots")).Failures[0].Error.Code)
}

func TestAMissingVariableStopsOnlyItsOwnPort(t *testing.T) {
	a := newApp(t, `receive:
  orders:
    locations:
      drop: {file: {folder: in}}
      lost: {file: {folder: "${POSTROOM_TEST_UNSET}/in"}}
      web:  {http: {listen: "${POSTROOM_TEST_UNSET}"}}
`+euPort+`  lost: {filter: exists Region, file: {folder: "${POSTROOM_TEST_UNSET}/out"}}`)
	a.postroom("check")
	a.write("in/a.xml", order("1"))
	n := a.start()
	n.AwaitLog("cannot work", 3)
	a.awaitOrders("eu", "1")
	a.equal(1, a.status().SendPorts["lost"].Queued)
	if _, err := os.Stat(a.path("${POSTROOM_TEST_UNSET}")); err == nil {
		t.Error("a folder was named after the variable")
	}
}

func TestPassThroughKeepsEveryByte(t *testing.T) {
	a := newApp(t, `receive: {raw: {locations: {drop: {file: {folder: in, settle: 1ms}, pipeline: {pass_through: true}}}}}
send: {copy: {filter: BTS.ReceivePortName == "raw", file: {folder: out, name: "%SourceFileName%"}}}`)
	large := strings.Repeat("\x00\xff not XML\r\n", 300_000)
	a.pass(large, batch("1"))
	a.equal(map[string]string{"0.xml": large, "1.xml": batch("1")}, a.files("out"))

	a.write("empty.xml", "")
	a.contains(a.postroom("run", "--until-idle", "empty.xml"), "empty-input")
}

func TestOnePassFollowsAChainOfFolders(t *testing.T) {
	a := newApp(t, `receive:
  first:  {locations: {drop: {file: {folder: in}}}}
  second: {locations: {drop: {file: {folder: next}}}}
send:
  onward: {filter: BTS.ReceivePortName == "first", file: {folder: next}}
  final:  {filter: BTS.ReceivePortName == "second", file: {folder: out}}`)
	a.pass(batch("1", "2"))
	a.equal("1 2", a.orders("out"))
}
