package biztalk

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestBrokenSchemaIsSetAside(t *testing.T) {
	extra := t.TempDir()
	write(t, filepath.Join(extra, "Broken.xsd"), "<schema")
	write(t, filepath.Join(extra, "obj", "Copy.xsd"), "<schema")
	im := importFrom(t, "testdata/ferry", extra, write(t, filepath.Join(t.TempDir(), "b.xml"), export(receive("", ""))))
	if len(im.LeftOut) != 1 || im.Schemas != 3 || im.Complete() {
		t.Fatalf("report:\n%v", im.Report)
	}
	if _, err := os.Stat(filepath.Join(im.Dir, im.LeftOut[0].Name)); err != nil {
		t.Error(err)
	}
}

func schemaOf(root, extra string) string {
	return `<schema xmlns="http://www.w3.org/2001/XMLSchema">` + extra + `<element name="` + root + `"/></schema>`
}

func projectOf(name string, files ...string) string {
	return "<Project><RootNamespace>" + name + "</RootNamespace><AssemblyName>" + name + `</AssemblyName><Schema Include="` + strings.Join(files, `"/><Schema Include="`) + `"/></Project>`
}

func TestSeveralApplicationsAreListed(t *testing.T) {
	stub := export(strings.Replace(send("WcfSendPort_A", ""), "<Filter>", "<Filter/><Filter>", 1))
	source := testkit.Folder(t, map[string]string{
		"ferry/dev.xml": export(send("Ship", "<ApplicationName>Ferry</ApplicationName>")), "ferry/for real.xml": export(receive("", ""), send("Ship", "<Priority>1</Priority>")),
		"tram/tram.xml": export(send("Rail", "")), "a/stub.xml": stub, "b/stub.xml": stub + " ",
	})
	_, err := Import([]string{source}, "out")
	for _, want := range []string{"found 2 applications", "\nFerry\n     1 port  postroom import ", "2 ports  postroom import ", "for real.xml' --out " + filepath.Join("out", "Ferry"), "\ntram\n"} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "stub") {
			t.Errorf("no %q in %v", want, err)
		}
	}
	importFrom(t, source, filepath.Join(source, "ferry/for real.xml")).has(t, "priority: 1")
	if err := os.RemoveAll(filepath.Join(source, "ferry")); err != nil {
		t.Fatal(err)
	}
	if im := importFrom(t, source); len(im.Ports) != 1 || !strings.Contains(im.String(), "passed over 2 binding files") {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestOnlyTheSchemasInUseAreCopied(t *testing.T) {
	const tracked = `<ModuleRefCollection><ModuleRef><TrackedSchemas><Schema FullName="A.Order"/></TrackedSchemas></ModuleRef></ModuleRefCollection>`
	for name, listing := range map[string]string{"exported": tracked, "written by hand": ""} {
		source := testkit.Folder(t, map[string]string{
			"a/b.xml":    export(listing, receive("", ""), send("Ship", filterOf("BTS.MessageType 0 Order", "BTS.MessageType 0 Common"))),
			"a/A.btproj": projectOf("A", "Order.xsd"), "a/Order.xsd": schemaOf("Order", `<import namespace="urn:t" schemaLocation="Types.xsd"/>`),
			"a/Types.xsd": `<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:t"/>`, "a/Copy of Order.xsd": schemaOf("Order", ""),
			"old/A.btproj": projectOf("A", "Order.xsd"), "old/Order.xsd": schemaOf("Order", " "),
			"shared/S.btproj": projectOf("S", "Common.xsd"), "shared/Common.xsd": schemaOf("Common", ""),
			"other/b.xml": export(send("Rail", "")), "other/O.btproj": projectOf("O", "Ticket.xsd"), "other/Ticket.xsd": schemaOf("Ticket", ""),
		})
		im := importFrom(t, source, filepath.Join(source, "a/b.xml"))
		copied, _ := filepath.Glob(filepath.Join(im.Dir, "schemas/*/*"))
		if got := strings.ReplaceAll(filepath.ToSlash(strings.Join(copied, " ")), filepath.ToSlash(im.Dir)+"/schemas/", ""); got != "a/Order.xsd a/Types.xsd shared/Common.xsd" || len(im.with(Working)) != 2 {
			t.Errorf("%s: copied %s\n%v", name, got, im.Report)
		}
	}
}

func TestAnAmbiguousTypeIsNotCalledWorking(t *testing.T) {
	for filter, want := range map[string]Status{"BTS.MessageType 0 Order": Waiting, "BTS.MessageType 0 Note": Working} {
		im := importFrom(t, testkit.Folder(t, map[string]string{
			"b.xml": export(receive("", ""), send("Ship", filterOf(filter))), "A.btproj": projectOf("A", "Order.xsd", "Order2.xsd", "Note.xsd"),
			"Order.xsd": schemaOf("Order", ""), "Order2.xsd": schemaOf("Order", ""), "Note.xsd": schemaOf("Note", ""),
		}))
		if len(im.with(want)) != 2 {
			t.Errorf("with %s, both should be %s:\n%v", filter, want, im.Report)
		}
	}
}

func row(cells ...string) string {
	return "<Row><Cell><Data>" + strings.Join(cells, "</Data></Cell><Cell><Data>") + "</Data></Cell></Row>"
}

func workbookOf(rows ...string) string {
	return "<Workbook><Worksheet><Table>" + row("Environment Name:", "Default Values", "Shared Test", "Production") + row("Settings:") +
		strings.Join(rows, "") + "</Table></Worksheet></Workbook>"
}

func TestAWorkbooksValuesAreSpelledAsPostroomNeedsThem(t *testing.T) {
	im := importFrom(t, "testdata/ferry", testkit.Folder(t, map[string]string{
		"SettingsFileGenerator.xml": workbookOf(row("Db", "", `.\EXPRESS`, "db,1433"), row("Name", "shop"), row("Relay", "mail", "mail:2525"),
			row("Queue", `.\private$\Crates`), row("Team", "a@example.org; b@example.org")),
		"PortBindingsMaster.xml": export(receive("", ""),
			send("Db", primary("WCF-SQL", "mssql://${Db}//${Name}", "")), send("Bus", primary("MSMQ", "${Queue}", "")),
			send("Mail", primary("SMTP", "${Team}", "<SMTPHost>${Relay}</SMTPHost><From>room@example.org</From>"))),
	}))
	im.has(t, `connection: "sqlserver://${DB_SERVER}?database=${Name}"`, `address: "/queues/${BUS_QUEUE}"`, `host: "${MAIL_HOST}" port: "${MAIL_PORT}"`)
	write(t, filepath.Join(im.Dir, "more.env"), "AMQP_URL=amqps://bus")
	for file, want := range map[string][]string{
		"environments/shared-test.env": {`DB_SERVER="localhost/EXPRESS"`, `BUS_QUEUE="crates"`, `MAIL_HOST="mail"`, `MAIL_PORT="2525"`},
		"environments/production.env":  {`DB_SERVER="db:1433"`, `MAIL_PORT="25"`},
	} {
		im.postroom(t, "check", "--strict", "--env-file", file, "--env-file", "more.env")
		for _, line := range want {
			if settings, err := os.ReadFile(filepath.Join(im.Dir, file)); !strings.Contains(string(settings), line) {
				t.Errorf("no %s in %s:\n%s%v", line, file, settings, err)
			}
		}
	}
}

func TestPlaceholdersBecomeVariables(t *testing.T) {
	im := importFrom(t, "testdata/ferry", testkit.Folder(t, map[string]string{
		"SettingsFileGenerator.xml": workbookOf(row("In.Dir", "", "test/in", `D:\In`), row("Least", "5", "7"), row("WebPassword", "hunter2")),
		"PortBindingsMaster.xml": export(
			receive("", `<!-- ifdef ${_xml_preprocess} --><!-- <Address>${In.Dir}\*.xml</Address> --><!-- else --><Address>C:\Mine\*.xml</Address><!-- endif -->`),
			send("Ship", filterOf("Ferry.Props.Tonnes 3 ${Least}")+transport("PrimaryTransport", "FILE", `D:\Ferry\${Stage}\%MessageID%.xml`, "", "<RetryInterval>${Wait}</RetryInterval>")),
			send("Post", primary("HTTP", "${Erp}/in", "<AuthenticationScheme>Basic</AuthenticationScheme><Username>u</Username><Password>${WebPassword}</Password>"))),
	}))
	im.has(t, `folder: "${In_Dir}"`, `filter: Tonnes > "${Least:-5}"`, `interval: "${Wait:-5}m"`, `url: "${Erp}/in"`, `password: "${WebPassword}"`)
	settings, err := os.ReadFile(filepath.Join(im.Dir, "environments/shared-test.env"))
	if err != nil || len(im.with(Waiting)) != 3 || !strings.Contains(string(settings), "#WebPassword=\n") {
		t.Fatalf("%s%v\n%v", settings, err, im.Report)
	}
	write(t, filepath.Join(im.Dir, "more.env"), "Stage=Out")
	write(t, filepath.Join(im.Dir, ConfigFile), strings.Replace(im.yaml, "state: stopped", "", 1))
	write(t, filepath.Join(im.Dir, "test/in/a.xml"), `<Manifest xmlns="urn:ferry"><Crate tonnes="6"/><Crate tonnes="8"/></Manifest>`)
	im.postroom(t, "run", "--until-idle", "--env-file", "environments/shared-test.env", "--env-file", "more.env")
	if sent := im.sent(t, "Out"); len(sent) != 1 || !strings.Contains(sent[0], `"8"`) {
		t.Errorf("sent %q", sent)
	}
}

func TestALenientPipelineGetsEveryEnvelope(t *testing.T) {
	const tracked = `<ModuleRefCollection><ModuleRef><TrackedSchemas><Schema FullName="Dock.Row"/></TrackedSchemas></ModuleRef></ModuleRefCollection>`
	for allow, want := range map[string]int{"0": 1, "-1": 4} {
		im := importDock(t, tracked, receive("", overrides("ReceivePipelineData", disassembler, "<AllowUnrecognizedMessage>"+allow+"</AllowUnrecognizedMessage>")))
		if im.Schemas != want {
			t.Errorf("with %s, there should be %d schemas:\n%v", allow, want, im.Report)
		}
	}
}

func TestAPipelineNamedAsIn2004(t *testing.T) {
	im := importDock(t, receive("", `<ReceivePipeline Name="Rows" FullyQualifiedName="Dock:1.0.0.0:Dock.Rows"/>`),
		send("Ship", `<TransmitPipeline Name="XMLTransmit" FullyQualifiedName="Microsoft.BizTalk.DefaultPipelines:3.0.1.0:Microsoft.BizTalk.DefaultPipelines.XMLTransmit"/>`))
	if im.has(t, "flat:", "assemble: true"); len(im.with(Working)) != 2 {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestAnUpgradesBackupIsPassedOver(t *testing.T) {
	im := importFrom(t, testkit.Folder(t, map[string]string{
		"b.xml":             export(`<ModuleRefCollection><ModuleRef Name="S"/></ModuleRefCollection>`, receive("", ""), send("Ship", "")),
		"Backup/S/S.btproj": projectOf("S", "Order.xsd"), "S/S.btproj": projectOf("S", "Order.xsd"), "S/Order.xsd": schemaOf("Order", ""),
	}))
	if !im.Complete() || im.Schemas != 1 {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestAMapThatNoMessageCanReachIsNoted(t *testing.T) {
	for allowed, isNoted := range map[string]bool{"Dock.Row": true, "Ferry.Schemas.All+Crate": false, "": false} {
		im := importDock(t, receive("", overrides("ReceivePipelineData", disassembler, "<DocumentSpecNames>"+allowed+"</DocumentSpecNames>")),
			send("Ship", mapsOf("Transforms", "Dock.ToRow")))
		if strings.Contains(im.String(), "its map ToRow.btm never runs: it takes urn:ferry#Crate") != isNoted || len(im.with(Working)) != 2 {
			t.Errorf("with %q:\n%v", allowed, im.Report)
		}
	}
}
