package biztalk

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestPortsThatCouldGoWrongDoNotRun(t *testing.T) {
	quay, ship := receive("", ""), send("Ship", "")
	shipWith := func(extra string) string { return quay + send("Ship", extra) }
	web := func(properties string) string {
		return shipWith(primary("WCF-WebHttp", "https://erp.example/in", properties))
	}
	soap := func(properties string) string { return shipWith(primary("WCF-BasicHttp", "http://h/", properties)) }
	type row struct {
		port     string
		cause    Cause
		bindings string
	}
	for want, rows := range map[Status][]row{
		Disabled: {
			{"Quay/Drop", transformation, receive(mapsOf("Transforms", "No.Such"), "") + ship},
			{"Quay/Drop", transformation, receive(mapsOf("Transforms", "Dock.Lookup")+"<RouteFailedMessage>true</RouteFailedMessage>", "") + ship},
			{"Quay/Drop", transformation, receive(mapsOf("Transforms", "Dock.Lookup"), `<ReceivePipeline Name="Ferry.Pipes.Unload"/>`) + ship},
			{"Quay/Drop", adapterFeature, twoWay(quay)},
			{"Quay/Drop", security, receive("<Authentication>2</Authentication>", "")},
			{"Quay/Drop", security, receive("", at("WCF-WebHttp", "/in.svc", "<SecurityMode>Transport</SecurityMode><TransportClientCredentialType>Windows</TransportClientCredentialType>"))},
			{"Quay/Drop", security, receive("", at("WCF-WSHttp", "/in.svc", ""))},
			{"Quay/Drop", otherAdapter, receive("", at("POP3", "POP3://h#u", ""))},
			{"Quay/Drop", adapterFeature, receive("", at("WCF-SQL", "mssql://db//shop", ""))},
			{"Quay/Drop", placeholder, receive("<RouteFailedMessage>${Route}</RouteFailedMessage>", "")},
			{"Quay/Drop", schedule, receive("", "<ReceiveLocationEndDateEnabled>true</ReceiveLocationEndDateEnabled>")},
			{"Quay/Drop", badSetting, receive("", `<ReceivePipeline Name="Ferry.Pipes.Flat"/>`)},
			{"Quay/Drop", missingPipeline, receive("", `<ReceivePipeline Name="Other.XMLReceive"/>`)},
			{"Quay/Drop", otherComponent, receive("", `<ReceivePipeline Name="Dock.Archive"/>`)},
			{"Quay/Drop", otherComponent, receive("", `<ReceivePipeline Name="Dock.Styled"/>`)},
			{"Quay/Drop", missingSchema, receive("", overrides("ReceivePipelineData", disassembler, "<DocumentSpecNames>No.Such</DocumentSpecNames>"))},
			{"Quay/Drop", missingSchema, receive("", `<ReceivePipeline Name="Ferry.Pipes.Unload"/>`) +
				`<ModuleRefCollection><ModuleRef><TrackedSchemas><Schema FullName="Ferry.Other"/></TrackedSchemas></ModuleRef></ModuleRefCollection>`},
			{"Quay/Drop", adapterFeature, receive("", at("SFTP", "sftp://h/", `<RetainAfterDownload vt="11">-1</RetainAfterDownload>`))},
			{"Quay/Drop", badSetting, receive("", at("FILE", `D:\In\*.a;*.b`, ""))},
			{"Ship", unknownProperty, shipWith(filterOf("Other.Harbour 5 Dover"))},
			{"Ship", unknownProperty, shipWith(filterOf("FILE.ReceivedFileName 0 a.xml"))},
			{"Ship", unknownProperty, shipWith(filterOf(`BTS.InboundTransportLocation 5 D:\Ferry\In\*.xml`))},
			{"Ship", unknownProperty, shipWith(filterOf("Ferry.Props.Tonnes 7 4"))},
			{"Ship", placeholder, shipWith(filterOf("Ferry.Props.Harbour 0 ${Home}"))},
			{"Ship", badSetting, shipWith(filterOf("Ferry.Props.Tonnes 3 heavy"))},
			{"Ship", badSetting, shipWith("<Filter>&lt;Filter</Filter>")},
			{"All", unknownProperty, quay + ship + groupOf("All", filterOf("Other.Harbour 6"))},
		},
		Holding: {
			{"Ship", transformation, shipWith(mapsOf("Transforms", "No.Such"))},
			{"Ship", transformation, shipWith(mapsOf("Transforms", "Dock.Lookup"))},
			{"Ship", transformation, shipWith(mapsOf("Transforms", "Dock.ToRow") + `<TransmitPipeline Name="Dock.Styled"/>`)},
			{"Ship", transformation, receive("", `<ReceivePipeline Name="PassThruReceive"/>`) + send("Ship", `<TransmitPipeline Name="Dock.Styled"/>`)},
			{"Ship", otherComponent, shipWith(`<TransmitPipeline Name="Dock.Archive"/>`)},
			{"Ship", dynamic, quay + strings.Replace(ship, `"true"`, `"false"`, 1)},
			{"Ship", security, shipWith(`<EncryptionCert ThumbPrint="ab"/>`)},
			{"Ship", security, shipWith(primary("HTTP", "http://h/", "<AuthenticationScheme>Kerberos</AuthenticationScheme>"))},
			{"Ship", security, soap("<SecurityMode>TransportWithMessageCredential</SecurityMode>")},
			{"Ship", otherAdapter, shipWith(transport("SecondaryTransport", "FTP", "ftp://h/a", "", ""))},
			{"Ship", otherAdapter, shipWith(primary("WCF-WSHttp", "http://h/", ""))},
			{"Ship", adapterFeature, shipWith(primary("FILE", `D:\%DestinationParty%.xml`, ""))},
			{"Ship", adapterFeature, shipWith(primary("WCF-SQL", "mssql://db//shop", "<StaticAction>TableOp/Select/dbo/T</StaticAction>"))},
			{"Ship", adapterFeature, shipWith(primary("SMTP", "a@example.org", "<EmailBodyText>Hello</EmailBodyText>"))},
			{"Ship", adapterFeature, soap("<MessageEncoding>Mtom</MessageEncoding>")},
			{"Ship", adapterFeature, soap("<OutboundBodyLocation>UseTemplate</OutboundBodyLocation>" + escaped("OutboundXmlTemplate", "<a><bts-msg-body/></a>"))},
			{"Ship", adapterFeature, web(escaped("HttpMethodAndUrl", `<M><Operation Method="POST" Url="/{id}"/></M>`))},
			{"Ship", adapterFeature, web(escaped("EndpointBehaviorConfiguration", `<behavior><oauth/></behavior>`))},
			{"Ship", unknownProperty, shipWith(filterOf("Ferry.Props.Unused 6"))},
			{"Ship", failureCode, shipWith(filterOf("ErrorReport.FailureCode 0 0xC0C01C10"))},
			{"Ship", badSetting, shipWith(primary("FILE", `d:\ferry\in\%MessageID%.xml`, ""))},
			{"Ship", noAddress, groupOf("All", "")},
		},
	} {
		for _, c := range rows {
			im := importDock(t, c.bindings)
			switch p := im.port(t, c.port); {
			case p.Status() != want || p.Lacks[0].Cause != c.cause || im.Complete() || (strings.Count(im.yaml, " disabled: ") == 1) != (want == Disabled):
				t.Errorf("%s should be %s for %q:\n%v\n%s", c.port, want, c.cause, im.Report, im.yaml)
			case want == Holding && im.app.SendPort(c.port).Adapter() != nil:
				t.Errorf("a holding port could be started:\n%s", im.yaml)
			case want == Disabled && c.port != "Quay/Drop" && im.app.Locations[0].State != "stopped":
				t.Errorf("the location could bypass %s:\n%s", c.port, im.yaml)
			}
		}
	}
}

func TestAHoldingPortKeepsWhatAnotherSends(t *testing.T) {
	im := importDock(t, receive("", ""), send("Ship", ""), send("Erp", primary("SAP", "sap://erp", "")), send("Mapped", mapsOf("Transforms", "Dock.Lookup")),
		send("Grouped", "<Filter/>"+primary("SAP", "sap://erp", "")), strings.Replace(groupOf("All", filterOf("Ferry.Props.Tonnes 6")), "Ship", "Grouped", 1))
	write(t, filepath.Join(im.Dir, "folders/In/a.xml"), `<Crate xmlns="urn:ferry" tonnes="1"/>`)
	im.postroom(t, "run", "--until-idle")
	for _, port := range []string{"Erp", "Mapped", "Grouped"} {
		if queued := im.queued(t, port); queued != 1 || len(im.sent(t, "Out")) != 1 {
			t.Errorf("%s has %d, and Ship sent %q", port, queued, im.sent(t, "Out"))
		}
	}
}

func TestARefusedMapHoldsOnlyItsOwnType(t *testing.T) {
	im := importDock(t, receive(`<Transforms><Transform FullName="Dock.Lookup"/><Transform FullName="Dock.ToCrate"/></Transforms>`, ""), send("Ship", ""),
		send("Idle", "<Filter/>"+mapsOf("Transforms", "Dock.ToRow")))
	write(t, filepath.Join(im.Dir, "folders/In/a.xml"), `<Crate xmlns="urn:ferry" tonnes="1"/>`)
	write(t, filepath.Join(im.Dir, "folders/In/b.xml"), `<d:Row xmlns:d="urn:dock"><Weight>2</Weight></d:Row>`)
	im.postroom(t, "run", "--until-idle")
	if sent := im.sent(t, "Out"); im.Ports[0].Status() != Holding || len(sent) != 1 || !strings.Contains(sent[0], `tonnes="2"`) {
		t.Fatalf("sent %q\n%v", sent, im.Report)
	}
	mended := strings.NewReplacer("- ./schemas/dock/ToCrate.btm", "- ./schemas/dock/ToCrate.btm\n      - ./schemas/dock/ToRow.btm", "documents:\n", "documents:\n            - Crate\n").Replace(im.yaml)
	write(t, filepath.Join(im.Dir, ConfigFile), mended)
	im.postroom(t, "resume", "--all")
	im.postroom(t, "run", "--until-idle")
	if sent := im.sent(t, "Out"); len(sent) != 2 || !strings.Contains(strings.Join(sent, ""), "<Weight>1</Weight>") {
		t.Errorf("sent %q", sent)
	}
}

func TestAnUnknownFilterStopsOnlyWhatMayFeedIt(t *testing.T) {
	pier := strings.NewReplacer("Quay", "Pier", `\In\`, `\Pier\`).Replace(receive("", ""))
	im := importFerry(t, receive("", ""), pier, send("Ship", filterOf("BTS.MessageType 6")), send("Odd", filterOf("BTS.ReceivePortName 0 Pier, Other.Harbour 6")))
	if im.port(t, "Quay/Drop").Status() != Working || im.port(t, "Pier/Drop").state() != "stopped" {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestALocationWhoseMessagesGoNowhereIsNotCalledWorking(t *testing.T) {
	lenient := overrides("ReceivePipelineData", disassembler, "<AllowUnrecognizedMessage>true</AllowUnrecognizedMessage>")
	faults := send("Faults", filterOf("BTS.MessageType 0 http://schemas.xmlsoap.org/soap/envelope/#Fault"))
	for _, c := range []struct {
		cause    Cause
		bindings string
	}{
		{noTaker, receive("", "") + faults},
		{noTaker, receive("", lenient) + faults},
		{noTaker, receive("<RouteFailedMessage>true</RouteFailedMessage>", "") + send("Errors", filterOf("ErrorReport.ErrorType 6"))},
		{noTaker, receive(mapsOf("Transforms", "Dock.ToRow"), "") + send("Ship", filterOf("BTS.MessageType 0 urn:ferry#Crate"))},
		{idleTaker, receive("", "") + send("Ship", primary("SAP", "sap://erp", ""))},
		{noReplier, twoWay(receive("", at("HTTP", "/in", "")+`<SendPipeline Name="PassThruTransmit"/>`)) + send("Ship", "")},
	} {
		if im := importDock(t, c.bindings); im.Ports[0].Status() != Waiting || !im.Ports[0].awaitsAny(c.cause) {
			t.Errorf("the location should await %q:\n%v", c.cause, im.Report)
		}
	}
}
