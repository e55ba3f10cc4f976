package biztalk

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/testkit"
)

func sendTo(name, extra string) string {
	return send(name, extra+primary("FILE", `D:\Ferry\`+name+`\%MessageID%`, ""))
}

func TestMapsAndFormatsRun(t *testing.T) {
	toRow := mapsOf("Transforms", "Dock.ToRow")
	json := strings.NewReplacer("Drop", "Web", `*.xml`, `*.json`).Replace(receive("", `<ReceivePipeline Name="Dock.FromJSON"/>`))
	json = json[strings.Index(json, "<ReceiveLocation "):strings.Index(json, "</ReceiveLocations>")]
	quay := receive(mapsOf("Transforms", "Dock.ToCrate"), `<ReceivePipeline Name="Dock.Rows"/>`)
	im := importDock(t, strings.Replace(quay, "</ReceiveLocations>", json+"</ReceiveLocations>", 1),
		sendTo("Flat", toRow+`<TransmitPipeline Name="Dock.WriteRows"/>`+filterOf("Ferry.Props.Tonnes 3 1, BTS.MessageType 0 URN:ferry#Crate ")),
		sendTo("JSON", toRow+`<TransmitPipeline Name="Dock.ToJSON"/>`),
		sendTo("Text", `<TransmitPipeline Name="Dock.Styled"/>`),
		sendTo("Kilos", `<TransmitPipeline Name="Dock.Styled"/>`+overrides("SendPipelineData", "Acme.XslStep", "<Path/><MapName>Dock.Label, Dock</MapName><Parameters>unit=000 kg|</Parameters>")))
	if len(im.with(Working)) != 6 || !im.Complete() {
		t.Fatalf("report:\n%v", im.Report)
	}
	write(t, filepath.Join(im.Dir, ConfigFile), strings.ReplaceAll(im.yaml, "mask:", "settle: 1ms\n          mask:"))
	write(t, filepath.Join(im.Dir, "folders/In/a.xml"), "1;2;")
	write(t, filepath.Join(im.Dir, "folders/In/b.json"), `{"Weight": "3"}`)
	im.postroom(t, "run", "--until-idle")
	for folder, want := range map[string][]string{
		"Flat": {"2;", "3;"}, "JSON": {`{"Weight":"1"}`, `{"Weight":"2"}`, `{"Weight":"3"}`}, "Text": {"1t", "2t", "3t"}, "Kilos": {"1000 kg", "2000 kg", "3000 kg"},
	} {
		if diff := cmp.Diff(want, im.sent(t, folder)); diff != "" {
			t.Errorf("%s: %s", folder, diff)
		}
	}
}

func TestASOAPFacadeAnswers(t *testing.T) {
	inEnvelope := func(body string) string {
		return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>` + body + `</s:Body></s:Envelope>`
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Soapaction") != `"urn:weigh"` || !strings.Contains(string(body), "<Weight>4</Weight>") {
			t.Errorf("the service got %v and %s", r.Header, body)
		}
		_, _ = io.WriteString(w, inEnvelope(`<d:Row xmlns:d="urn:dock"><Weight>9</Weight></d:Row>`))
	}))
	defer service.Close()
	im := importDock(t,
		twoWay(receive(mapsOf("OutboundTransforms", "Dock.ToRow"), at("WCF-BasicHttp", "/Weigh.svc", "")+`<SendPipeline Name="PassThruTransmit"/>`)),
		twoWay(send("Ship", mapsOf("Transforms", "Dock.ToRow")+mapsOf("InboundTransforms", "Dock.ToCrate")+`<ReceivePipeline Name="XMLReceive"/>`+
			primary("WCF-BasicHttp", service.URL, "<StaticAction>urn:weigh</StaticAction>"))))
	address := testkit.FreeAddress(t)
	write(t, filepath.Join(im.Dir, ConfigFile), strings.NewReplacer("state: stopped", "", listenAddress, address).Replace(im.yaml)+"console: off\n")
	defer testkit.StartEngine(t, testkit.Command(t, im.Dir, "run")).Stop()
	var answer []byte
	testkit.Eventually(t, "an answer", func() bool {
		response, err := http.Post("http://"+address+"/Weigh.svc", "text/xml", strings.NewReader(inEnvelope(`<Crate xmlns="urn:ferry" tonnes="4"/>`)))
		if err == nil {
			answer, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		return err == nil
	})
	if !strings.Contains(string(answer), "<Weight>9</Weight>") || !strings.Contains(string(answer), "Envelope") {
		t.Errorf("the caller got %s", answer)
	}
}

func TestAServiceCanTakeAnOrchestrationsPlace(t *testing.T) {
	const book = `<ModuleRefCollection><ModuleRef Name="Dock"><Services><Service Name="Dock.Book"><Ports>
		<Port Name="Departures"><SendPortRef Name="Ship"/><ReceivePortRef/></Port></Ports></Service></Services></ModuleRef></ModuleRefCollection>`
	im := importDock(t, book, receive("", ""), sendTo("Ship", "<Filter/>"+mapsOf("Transforms", "Dock.ToCrate")), sendTo("Archive", ""))
	want := []*Orchestration{{
		Name: "Dock.Book", File: "dock/Book.odx", Receives: []string{"urn:ferry#Crate from the MessageBox, with a filter"},
		Maps: []string{"./schemas/dock/ToRow.btm"}, Calls: []string{"Dock.Bill", "Acme.Audit.Log"}, Sends: []string{"urn:dock#Row to Ship"},
		HeldAt: "Dock.Book", FedFrom: []string{"Dock.Book.Departures/Give"},
		Notes: []string{"it holds more than the orchestration took, since a test of Ferry.Props.Tonnes is not carried over"},
	}}
	if diff := cmp.Diff(want, im.Orchestrations); diff != "" || len(im.Ports) != 3 || !im.port(t, "Ship").awaitsAny(orchestration) || im.Complete() {
		t.Errorf("%s\n%v", diff, im.Report)
	}
	write(t, filepath.Join(im.Dir, "crate.xml"), `<Crate xmlns="urn:ferry" tonnes="6"/>`)
	if mapped := im.postroom(t, "map", "--schemas", "schemas", want[0].Maps[0], "crate.xml"); !strings.Contains(mapped, "<Weight>6<") {
		t.Errorf("the orchestration's map gives %s", mapped)
	}
	im.has(t, `(BTS.MessageType == "urn:ferry#Crate" and Tonnes > 5) or (BTS.MessageType == "urn:ferry#Crate" and Harbour == "Dover")`)
	write(t, filepath.Join(im.Dir, "folders/In/a.xml"), `<Manifest xmlns="urn:ferry"><Crate tonnes="1"/><Crate tonnes="6"/></Manifest>`)
	write(t, filepath.Join(im.Dir, "services/Dock.Book/Departures/Give/b.xml"), `<d:Row xmlns:d="urn:dock"><Weight>6</Weight></d:Row>`)
	im.postroom(t, "run", "--until-idle")
	if queued := im.queued(t, "Dock.Book"); queued != 1 || im.sent(t, "Ship") != nil || len(im.sent(t, "Archive")) != 2 {
		t.Errorf("%d are held, and Ship sent %q", queued, im.sent(t, "Ship"))
	}
	write(t, filepath.Join(im.Dir, ConfigFile), strings.Replace(im.yaml, "state: stopped", "", 1))
	im.postroom(t, "run", "--until-idle")
	if sent := im.sent(t, "Ship"); len(sent) != 1 || !strings.Contains(sent[0], `tonnes="6"`) {
		t.Errorf("Ship sent %q", sent)
	}
}

func TestTheReportNamesAnOrchestrationsRefusedMap(t *testing.T) {
	source := t.TempDir()
	if err := os.CopyFS(source, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(source, "dock/ToRow.btm"), "<mapsource>")
	const book = `<ModuleRefCollection><ModuleRef Name="Dock"><Services><Service Name="Dock.Book"/></Services></ModuleRef></ModuleRefCollection>`
	im := importFrom(t, source, write(t, filepath.Join(t.TempDir(), "b.xml"), export(book, receive("", ""))))
	if notes := strings.Join(im.Orchestrations[0].Notes, "\n"); !strings.Contains(notes, "its map Dock.ToRow is refused: ") || strings.Contains(notes, im.Dir) {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestAnOrchestrationWithNoSource(t *testing.T) {
	im := importFerry(t, orchestrationUsing("ReceivePortRef", "Quay"), receive("", ""))
	if im.has(t, `Ferry.Book: filter: BTS.ReceivePortName == "Quay"`); !im.Ports[0].awaitsAny(orchestration) || im.Ports[0].state() != "" {
		t.Errorf("report:\n%v", im.Report)
	}
	// It must take its messages straight from the MessageBox, and nothing says which.
	im = importFerry(t, orchestrationUsing("DistributionListRef", "All"), receive("", ""), send("Ship", ""), groupOf("All", ""))
	if im.has(t, `All: filter: BTS.ReceivePortName == "Ferry.Book.P"`); im.Ports[0].state() != "stopped" {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestAStylesheetBehindAPassThroughLocation(t *testing.T) {
	raw, styled := receive("", `<ReceivePipeline Name="PassThruReceive"/>`), sendTo("Text", `<TransmitPipeline Name="Dock.Styled"/>`)
	importWith := func(parts ...string) imported {
		return importFrom(t, "testdata/dock", write(t, filepath.Join(t.TempDir(), "b.xml"), export(parts...)))
	}
	im := importWith(raw, styled)
	write(t, filepath.Join(im.Dir, "folders/In/a.xml"), `<Row xmlns="urn:dock" tonnes="3"/>`)
	if im.postroom(t, "run", "--until-idle"); len(im.with(Working)) != 2 || !cmp.Equal(im.sent(t, "Text"), []string{"3t"}) {
		t.Errorf("sent %q\n%v", im.sent(t, "Text"), im.Report)
	}
	// Another port needs the bytes as they came.
	if im = importWith(raw, styled, sendTo("Archive", "")); im.port(t, "Text").Status() != Holding || !im.app.Locations[0].Pipeline.PassThrough {
		t.Errorf("report:\n%v", im.Report)
	}
}
