package engine_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
)

// stylesheet writes that element for an Order, and fails one whose Id is "bad".
func stylesheet(output, element string) string {
	return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">` + output + `
<xsl:template match="/Order">
<xsl:if test="Id = 'bad'"><xsl:message terminate="yes">no such order</xsl:message></xsl:if>` + element + `
</xsl:template></xsl:stylesheet>`
}

const (
	// marking shows how often an order has been mapped.
	marking = `<Order><Id><xsl:value-of select="Id"/>m</Id><xsl:copy-of select="Region|Total"/></Order>`
	summary = `<Summary no="{Id}"/>`

	mappedDrop = "receive: {orders: {maps: [in.xslt], locations: {drop: {file: {folder: in}, pipeline: {recoverable: %t, validate: %t}}}}}\n"
)

func TestMappedDocumentsKeepTheirOrderAndWhatTheyHad(t *testing.T) {
	a := newApp(t, mappedDrop+`send:
  out: {filter: BTS.MessageType == "Summary" and Region == "EU" and Trailer == "Final", ordered: true, file: {folder: out, name: all.xml, mode: append}}
  other: {filter: BTS.MessageType == "Batch", discard: {}}`, false, false)
	a.write("in.xslt", stylesheet("", summary))
	orders := numbered(3000)
	a.pass(batch(orders...))
	a.equal(`<Summary no="`+strings.Join(orders, `" /><Summary no="`)+`" />`, a.files("out")["all.xml"])
}

func TestAMapThatFails(t *testing.T) {
	a := newApp(t, mappedDrop+euPort, false, true)
	a.write("in.xslt", stylesheet("", marking))
	input := batch("1", "bad", "3:US", "4:EU:x")
	whole := a.pass(batch("1", "bad")).Failures[0]
	a.equal([]any{"interchange", message.MapFailed, message.MapStage, 2}, []any{whole.Scope, whole.Error.Code, whole.Error.Stage, whole.Error.Sequence})
	a.contains(whole.Error.Message, "the map in.xslt failed at line 3")
	a.postroom("terminate", "--all", "--yes")

	a.configure(mappedDrop+euPort, true, true)
	failures := a.pass(input).Failures
	a.equal("1m", a.orders("eu"))
	for i, want := range []struct {
		stage           message.Stage
		kept, corrected string
	}{
		{message.MapStage, order("bad"), order("2")},
		{message.RouteStage, order("3m:US"), order("3m")},
		{message.DisassembleStage, order("4:EU:x"), order("4")},
	} {
		id := failures[i].ID.String()
		a.equal([]any{want.stage, want.kept}, []any{failures[i].Error.Stage, a.postroom("show", id, "--body")})
		a.postroom("resume", id)
		a.equal(want.stage, a.pass().Failures[0].Error.Stage)
		a.write("fixed.xml", want.corrected)
		a.postroom("resume", id, "--body", "fixed.xml")
	}
	a.pass()
	a.equal("1m 2m 3m 4m", a.orders("eu"))
}

func TestAMapsOutputIsValidated(t *testing.T) {
	a := newApp(t, mappedDrop+euPort, true, true)
	for element, want := range map[string]string{
		`<Order><Id/></Order>`: "in the output of the map in.xslt, at /Order",
		summary:                "in the output of the map in.xslt, at /Summary: no schema declares",
		`<a/><b/>`:             "does not write one XML document",
		``:                     "writes nothing for this document",
	} {
		a.write("in.xslt", stylesheet("", element))
		failure := a.pass(batch("1")).Failures[0]
		a.contains(failure.Error.Message, want)
		a.equal([]any{message.MapStage, 0}, []any{failure.Error.Stage, failure.Error.Line})
	}
	a.write("in.xslt", stylesheet("", marking))
	a.postroom("resume", "--all")
	a.pass()
	a.equal("1m 1m 1m 1m", a.orders("eu"))
}

func TestAMapThatIsAddedRunsOnResume(t *testing.T) {
	const port = `send: {out: {filter: BTS.MessageType == "Summary", file: {folder: out}}}`
	a := newApp(t, recoverable+port)
	a.equal(1, a.pass(batch("1")).Suspended)
	a.write("in.xslt", stylesheet("", summary))
	a.configure(mappedDrop+port, true, false)
	a.postroom("resume", "--all")
	a.equal(1, a.pass().SendPorts["out"].Delivered)
}

func TestARoutedFailureIsNotMappedAgain(t *testing.T) {
	const settings = `receive: {orders: {maps: [in.xslt], route_failed: true, locations: {drop: {file: {folder: in}, pipeline: {recoverable: true}}}}}
send: {errors: {filter: exists ErrorReport.ErrorType, file: {folder: errors}}, out: {filter: Region == %q, file: {folder: out}}}`
	a := newApp(t, settings, "US")
	a.write("in.xslt", stylesheet("", marking))
	a.pass(batch("1"))
	a.configure(settings, "EU")
	a.postroom("resume", "--state", "routed", "--all")
	a.pass()
	a.equal([]string{"1m", "1m"}, []string{a.orders("errors"), a.orders("out")})
}

func TestAResumedDocumentHasGUIDsOfItsOwn(t *testing.T) {
	const script = `<m:script xmlns:m="urn:schemas-microsoft-com:xslt" xmlns:cs="urn:cs" language="C#" implements-prefix="cs">
public string Made() { return DateTime.UtcNow.Ticks + "/" + Guid.NewGuid().ToString(); }</m:script>`
	a := newApp(t, "receive: {orders: {maps: [in.xslt], locations: {drop: {file: {folder: in}, pipeline: {decode: zip, recoverable: true}}}}}\n"+euPort)
	a.write("in.xslt", stylesheet(script, `<Order><Id><xsl:value-of xmlns:cs="urn:cs" select="cs:Made()"/></Id><Region>EU</Region></Order>`))
	failures := a.receive(zipped(batch("1", "2", "bad"), "<Batch>")).Failures
	for i, corrected := range []string{order("3"), batch("4", "5")} {
		a.write("fixed.xml", corrected)
		a.postroom("resume", failures[i].ID.String(), "--body", "fixed.xml")
	}
	a.pass()
	times, guids := map[string]bool{}, map[string]bool{}
	for made := range strings.FieldsSeq(a.orders("eu")) {
		received, guid, _ := strings.Cut(made, "/")
		times[received], guids[guid] = true, true
	}
	a.equal([]int{1, 5}, []int{len(times), len(guids)})
}

func TestAControlTotalIsOfTheValuesThatWereSent(t *testing.T) {
	const settings = `receive: {orders: {maps: [in.xslt], locations: {drop: {file: {folder: in},
  pipeline: {promote: {Amount: {path: %s}}, control: {sum: {Amount: Trailer}}}}}}}` + "\n" + euPort
	a := newApp(t, "")
	a.write("in.xslt", stylesheet("", `<Order><Region>EU</Region><Total><xsl:value-of select="Total * 100"/></Total><Cents><xsl:value-of select="Total * 100"/></Cents></Order>`))
	for path, total := range map[string]string{"/Order/Total": "3.5", "/Order/Cents": "350"} {
		a.configure(settings, path)
		a.equal(2, a.pass(strings.Replace(batch("1:EU:1.5", "2:EU:2"), "Final", total, 1)).Published)
	}
}

func TestMapsOnSendPorts(t *testing.T) {
	a := newApp(t, dropFolder+`send:
  marked:  {filter: exists Region, maps: mark.xslt, file: {folder: marked, name: "%%Id%%%s"}}
  batched: {filter: exists Region, maps: mark.xslt, file: {folder: batched}, pipeline: {envelopes: Batch}, batch: {count: 9}}
  text:    {filter: exists Region, maps: [{file: text.xslt, from: Order}], file: {folder: text, name: "%%Id%%.xml"}}
  other:   {filter: exists Region, maps: [{file: mark.xslt, from: Batch}], file: {folder: other}}`, ".xml")
	a.write("mark.xslt", stylesheet("", marking))
	a.write("text.xslt", stylesheet(`<xsl:output method="text" encoding="ISO-8859-1"/>`, `é<xsl:value-of select="Id"/>`))
	summary := a.pass(batch("1", "bad", "2"))
	a.equal([]string{"1m.xml", "2m.xml"}, slices.Sorted(maps.Keys(a.files("marked"))))
	a.equal([]any{1, "1m 2m"}, []any{len(a.files("batched")), a.orders("batched")})
	a.equal(map[string]string{"1.xml": "\xe91", "2.xml": "\xe92"}, a.files("text"))
	a.equal("1 2 bad", a.orders("other"))
	a.equal([]any{3, message.MapFailed}, []any{summary.Suspended, summary.Failures[0].Error.Code})
	_, history, _ := strings.Cut(a.postroom("show", summary.Failures[0].ID.String()), "History")
	a.equal(3, strings.Count(history, "map-failed: the map"))
}

func TestAMapIsReloadedWhenItIsSaved(t *testing.T) {
	a := newApp(t, mappedDrop+euPort, false, false)
	a.write("in.xslt", stylesheet("", marking))
	n := a.start()
	a.write("in.xslt", stylesheet("", `<xsl:frobnicate/>`))
	n.AwaitLog("in.xslt:3", 1)
	a.write("in/a.xml", batch("1"))
	a.awaitOrders("eu", "1m")
	a.write("in.xslt", stylesheet("", strings.Replace(marking, "m<", "-new<", 1)))
	n.AwaitLog("configuration reloaded", 1)
	a.write("in/b.xml", batch("2"))
	a.awaitOrders("eu", "1m 2-new")
}

func TestMapsThatAPortCannotUseAreRefused(t *testing.T) {
	a := newApp(t, "")
	a.write("in.xslt", stylesheet("", marking))
	a.write("text.xslt", stylesheet(`<xsl:output method="text"/>`, "a"))
	a.write("any.xslt", strings.Replace(stylesheet("", marking), "/Order", "*", 1))
	for maps, want := range map[string]string{
		"[in.xslt, in.xslt]":              "in.xslt and in.xslt both take Order",
		"text.xslt":                       "text.xslt writes text, where XML is needed",
		"any.xslt":                        "write {file: any.xslt, from: TYPE}",
		"[{file: any.xslt, from: Odrer}]": "did you mean Order?",
		"missing.btm":                     "missing.btm",
	} {
		a.configure("receive: {orders: {maps: %s, locations: {drop: {file: {folder: in}}}}}", maps)
		output, err := a.command("check").CombinedOutput()
		if a.contains(string(output), want); err == nil {
			t.Errorf("%s passes", maps)
		}
	}
}
