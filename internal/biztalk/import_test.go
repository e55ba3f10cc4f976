package biztalk

import (
	"html"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/adapter/smtp"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestPlainPortsWork(t *testing.T) {
	im := importFerry(t, receive("", ""), send("Ship", ""))
	if len(im.with(Working)) != 2 || !im.Complete() || im.Schemas != 3 {
		t.Errorf("report:\n%v", im.Report)
	}
	im.has(t, "folder: ./folders/In", "folder: ./folders/Out", "ignore_case: true")
}

func TestIdlePortsAreNotCalledWorking(t *testing.T) {
	ship := send("Ship", "")
	for _, c := range []struct {
		cause    Cause
		stopped  bool
		bindings string
	}{
		{noSource, false, receive(`<Transforms><Transform FullName="M"/></Transforms>`, "") + ship},
		{noSource, true, receive("", "<Enable>false</Enable>") + ship},
		{noSource, false, receive("", "") + send("Ship", "<Filter/>") + groupOf("All", filterOf("BTS.Operation 6"))},
		{noSource, false, receive("", "") + send("Ship", filterOf("BTS.MessageType 0 urn:ferry#Manifest"))},
		{noSource, false, receive("", "") + send("Ship", filterOf("BTS.MessageType 0 urn:ferry#Barrel, Ferry.Props.Tonnes 6"))},
		{noSource, false, receive("", "") + send("Ship", filterOf("BTS.ReceivePortName 5 quay"))},
		{noSource, false, receive("", `<ReceivePipeline Name="PassThruReceive"/>`) + send("Ship", filterOf("Ferry.Props.Harbour 6")) + send("Raw", "")},
		{noSource, false, receive("", "") + send("Ship", filterOf("ErrorReport.ErrorType 6")) + send("Raw", "")},
		{noFilter, false, receive("", "") + send("Ship", "<Filter/>")},
		{remoteAddress, true, receive("", "") + send("Ship", primary("FILE", `\\nas\out\%MessageID%.xml`, ""))},
		{remoteAddress, true, receive("", "") + send("Ship", transport("SecondaryTransport", "HTTP", "http://localhost/", "", ""))},
	} {
		im := importFerry(t, c.bindings)
		if p := im.port(t, "Ship"); p.Status() != Waiting || !p.awaitsAny(c.cause) || strings.Contains(im.yaml, "state: stopped") != c.stopped {
			t.Errorf("Ship should await %q:\n%v\n%s", c.cause, im.Report, im.yaml)
		}
	}
}

func TestBindingsAloneNeedSchemas(t *testing.T) {
	allow := overrides("ReceivePipelineData", disassembler, `<AllowUnrecognizedMessage vt="11">-1</AllowUnrecognizedMessage>`)
	for extra, want := range map[string]Status{"": Waiting, allow: Disabled, `<ReceivePipeline Name="PassThruReceive"/>`: Working} {
		im := importFrom(t, write(t, filepath.Join(t.TempDir(), "b.xml"), export(receive("", extra), send("Ship", ""))))
		if got := im.Ports[0].Status(); got != want {
			t.Errorf("%s is %s, want %s", extra, got, want)
		}
	}
}

func TestFilters(t *testing.T) {
	im := importFerry(t, send("Ship", filterOf(
		`Ferry.Props.Harbour 5 "Le" #1: Havre\, Ferry.Props.Tonnes 4 40, Ferry.Props.Tonnes 1 90`,
		"Ferry.Props.Tonnes 2 1, Ferry.Props.Tonnes 3 0", "Ferry.Props.Harbour 6",
		"BTS.LastInterchangeMessage 0 True", "ErrorReport.FailureCode 0 0xC0C01658", "Ferry.Props.Due 3 2031-03-09")))
	want := `(Harbour != """Le"" #1: Havre\" and Tonnes >= 40 and Tonnes < 90) or (Tonnes <= 1 and Tonnes > 0) or exists Harbour` +
		` or BTS.LastInterchangeMessage == true or ErrorReport.FailureCode == "0xC0C01658" or Due > 2031-03-09T00:00:00`
	if port := im.app.SendPort("Ship"); port.Filter != want || !port.IgnoreTrailingSpaces || port.Disabled != "" {
		t.Errorf("got %s; disabled: %s", port.Filter, port.Disabled)
	}
}

func TestSendPortSettings(t *testing.T) {
	im := importFerry(t, receive("<RouteFailedMessage>true</RouteFailedMessage>", ""),
		send("Ship", `<Priority>2</Priority><RouteFailedMessage>true</RouteFailedMessage>`+
			transport("PrimaryTransport", "FILE", `D:\Ferry\Out\%Harbour%_%messageid%.xml`, `<CopyMode>2</CopyMode><Novel>x</Novel>`,
				`<RetryCount>7</RetryCount><RetryInterval>90</RetryInterval><ServiceWindowEnabled>true</ServiceWindowEnabled>
				<FromTime>2000-01-01T23:00:00.0000000+01:00</FromTime><ToTime>2000-01-02T05:30:00</ToTime>`)+
			transport("SecondaryTransport", "FILE", `D:\Ferry\Spare\all.xml`, `<CopyMode>0</CopyMode>`, `<RetryCount>0</RetryCount>`)),
		send("Line", `<OrderedDelivery>true</OrderedDelivery><StopSendingOnFailure>true</StopSendingOnFailure>`),
		groupOf("Line", filterOf("Ferry.Props.Tonnes 3 5")))
	im.has(t, "Quay: route_failed: true", "priority: 2", `"05:30" route_failed: true`, "mode: overwrite", "retry: count: 7 interval: 1h30m",
		`window: from: "22:00" to: "05:30"`, "backup: file: folder: ./folders/Spare name: all.xml mode: append retry: count: 0",
		"ordered: true stop_on_failure: true", "Line group: filter: Tonnes > 5 members: - Ship", "not carried over: Novel")
	if name := im.app.SendPort("Ship").Adapter().(*file.SendConfig).Name; name != "%%Harbour%%_%messageid%.xml" {
		t.Errorf("the name is %s", name)
	}
}

func TestFileAddresses(t *testing.T) {
	for _, c := range []struct{ address, properties, want string }{
		{`Out\50%_%SourceFileName%`, "", "Out/50%%_%SourceFileName%"},
		{`Out\%My Name%_%time%%DATETIME.TZ%`, "", "Out/%%My Name%%_%time%%DATETIME.TZ%"},
		{`Out`, "<FileName>%MessageID%.txt</FileName>", "Out/%MessageID%.txt"},
		{`Out\`, "<FileName>a.txt</FileName>", "Out/a.txt"},
		{`Out\log`, "<FileName>LOG</FileName>", "Out/log"},
		{`Out\log`, `<FileName>..\..\..\x</FileName>`, "Out/log"},
		{`Out\a.xml`, "<FileName>b.xml</FileName>", "Out/a.xml"},
	} {
		im := importFerry(t, receive("", ""), send("Ship", primary("FILE", `D:\Ferry\`+c.address, c.properties)))
		if p := im.port(t, "Ship"); !strings.HasSuffix(p.Now, "/"+c.want) || p.Status() != Working {
			t.Errorf("%s should become %s:\n%v", c.address, c.want, im.Report)
		}
	}
}

// The SQL adapter's wizard puts an envelope and its rows in one schema file.
func TestPipelinesNameASchemaOfSeveralRoots(t *testing.T) {
	root := func(name, annotation string) string {
		return `<element name="` + name + `"><annotation><appinfo><b:recordInfo ` + annotation + `/></appinfo></annotation></element>`
	}
	importWith := func(roots string, parts ...string) imported {
		return importFrom(t, testkit.Folder(t, map[string]string{
			"b.xml":      export(parts...),
			"Sql.btproj": `<Project><RootNamespace>Sql</RootNamespace><Schema Include="Poll.xsd"/></Project>`,
			"Poll.xsd": `<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003">
				<annotation><appinfo><b:schemaInfo is_envelope="yes"/></appinfo></annotation>` + roots + `</schema>`,
		}))
	}
	roots := root("Rows", `body_xpath="/Rows"`) + root("a-row", `rootTypeName="a_row"`)
	quay := receive("", overrides("ReceivePipelineData", disassembler, "<EnvelopeSpecNames>Sql.Poll</EnvelopeSpecNames><DocumentSpecNames>Sql.Poll+a_row</DocumentSpecNames>"))
	ship := send("Ship", `<TransmitPipeline Name="XMLTransmit"/>`+
		overrides("SendPipelineData", assembler, "<EnvelopeDocSpecNames>Sql.Poll</EnvelopeDocSpecNames><TargetCharset>(None)</TargetCharset>"))
	im := importWith(roots, quay, ship)
	im.has(t, "documents: - a-row envelopes: - Rows", "assemble: true envelopes: - Rows count: none byte_order_mark: true")
	if len(im.with(Working)) != 2 {
		t.Errorf("report:\n%v", im.Report)
	}
	// To build both would nest one in the other.
	if im = importWith(roots+root("More", `body_xpath="/More"`), quay, ship); im.port(t, "Ship").Status() != Holding {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestWhatNoPortNeedsIsStillReported(t *testing.T) {
	im := importFerry(t, receive("", `<ReceivePipeline Name="Ferry.Pipes.Unload"/>`), send("Ship", "<Tracking>8</Tracking>"))
	if report := im.String(); !strings.Contains(report, "not carried over: Flat.btp\n") || !strings.Contains(report, "tracking options") || !im.Complete() {
		t.Errorf("report:\n%s", report)
	}
}

func TestPipelines(t *testing.T) {
	im := importFerry(t,
		receive("", `<ReceivePipeline Name="Ferry.Pipes.Unload"/>`+overrides("ReceivePipelineData", disassembler,
			`<RecoverableInterchangeProcessing vt="11">-1</RecoverableInterchangeProcessing><AllowUnrecognizedMessage vt="11">0</AllowUnrecognizedMessage>`)),
		send("Ship", `<TransmitPipeline Name="XMLTransmit"/>`+overrides("SendPipelineData", assembler,
			`<EnvelopeDocSpecNames>Ferry.Schemas.Manifest</EnvelopeDocSpecNames><AddXmlDeclaration>0</AddXmlDeclaration>
			<TargetCharset>Western-European (1252)</TargetCharset><TargetCodePage>1252</TargetCodePage>`)))
	im.has(t,
		`recoverable: true validate: true documents: - "urn:ferry#Crate" envelopes: - "urn:ferry#Manifest"`,
		`assemble: true envelopes: - "urn:ferry#Manifest" count: none charset: windows-1252 byte_order_mark: true omit_declaration: true`)
	if len(im.with(Working)) != 2 {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestAwkwardNamesStayNames(t *testing.T) {
	names := []string{"null", "1.50", "a: b #c", "- x", "*star", `it's "so"`, "two\nlines: x", " spaced ", "中文", "{a}", "? q", "<<", `a\n`, "~"}
	parts := []string{receive("", "")}
	for _, name := range names {
		parts = append(parts, send(name, "<Description>one\nsend: two</Description>"))
	}
	bindings := strings.ReplaceAll(export(parts...), "two\nlines", "two&#10;lines")
	im := importFrom(t, "testdata/ferry", write(t, filepath.Join(t.TempDir(), "b.xml"), bindings))
	var got []string
	for _, port := range im.app.SendPorts {
		got = append(got, port.Name)
	}
	names[slices.Index(names, "two\nlines: x")] = "two lines: x"
	names[slices.Index(names, " spaced ")] = "spaced"
	if diff := cmp.Diff(names, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyTextGivesYAMLThatLoadsAsWritten(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "$", "${", "$${x}", "${a b}", "}", "#", ":", `"`, "'", `\`, "%", "-", "&", "*", "!", "[", ",", "|", ">", "@", "`", "é", "\u00a0", "😀", "null", "1"})
	text := rapid.Map(rapid.SliceOfN(pieces, 1, 6), func(parts []string) string { return strings.Join(parts, "") })
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		written := text.Draw(r, "text")
		if hasPlaceholder(written) || strings.TrimSpace(written) == "" {
			r.Skip()
		}
		inXML := html.EscapeString(written)
		im := importFrom(t, write(t, filepath.Join(dir, "b.xml"), export(
			send(written, "<Description>"+inXML+"</Description>"+filterOf("BTS.MessageType 0 "+strings.ReplaceAll(written, ", ", ","))+
				primary("SMTP", "a@example.org", "<SMTPHost>h</SMTPHost><From>b@example.org</From><Subject>"+inXML+"</Subject>")),
			send("Held", primary(written, written, "")), receive("", strings.Replace(at("X", written, ""), `"X"`, `"`+inXML+`"`, 1)))))
		port := im.app.SendPorts[0]
		if got := port.Subscription.Values(message.MessageType.Name); port.Name != strings.TrimSpace(written) || got[0] != strings.ReplaceAll(written, ", ", ",") {
			r.Fatalf("the port %q tests for %q in\n%s", port.Name, got, im.yaml)
		}
		if mail, _ := port.Adapter().(*smtp.Config); mail == nil || mail.Subject != strings.ReplaceAll(strings.TrimSpace(written), "%", "%%") {
			r.Fatalf("the mail is %+v in\n%s", mail, im.yaml)
		}
	})
}

func TestFoldersKeepTheirIdentity(t *testing.T) {
	addresses := map[string]string{
		`C:\A\In\*.xml`: "C/A/In", `c:/a/IN./x\..\*.xml`: "C/A/In", `D:\A\In\*.xml`: "D/A/In",
		`\\C\A\In\*.xml`: "shares/C/A/In", `..\..\up\*.xml`: "up", `file://C:\A\In\*.xml`: "C/A/In",
	}
	f := newFolders([]string{`C:\A\In\*.xml`, `D:\A\In\*.xml`})
	f.place(`C:\A\In\*.xml`)
	for address, want := range addresses {
		if folder, mask := f.place(address); folder != "./folders/"+want || mask != "*.xml" {
			t.Errorf("%s is %s and %s, want %s", address, folder, mask, want)
		}
	}
}

func TestNoFolderLeavesTheApplication(t *testing.T) {
	address := rapid.StringMatching(`(\\|/|\.|\.\.|C:| |a|A|İ|file:|FILE:|\?){1,12}`)
	rapid.Check(t, func(t *rapid.T) {
		addresses := rapid.SliceOfN(address, 1, 3).Draw(t, "addresses")
		f := newFolders(addresses)
		for _, address := range addresses {
			if folder, _ := f.place(address); !strings.HasPrefix(filepath.ToSlash(filepath.Clean(folder))+"/", "folders/") {
				t.Errorf("%s is placed in %s", address, folder)
			}
		}
	})
}
