package biztalk

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/adapter/httpx"
	"github.com/postroom-io/postroom/internal/testkit"
)

func TestPlainPortsWork(t *testing.T) {
	im := importFerry(t, receive("", ""), send("Ship", ""))
	if len(im.with(Working)) != 2 || !im.Complete() || im.Schemas != 3 {
		t.Errorf("report:\n%v", im.Report)
	}
	im.has(t, "folder: ./folders/In", "folder: ./folders/Out", "ignore_case: true")
}

func TestPortsThatCouldGoWrongAreDisabled(t *testing.T) {
	const aMap = `<Transforms><Transform FullName="Ferry.ToInvoice"/></Transforms>`
	quay, ship := receive("", ""), send("Ship", "")
	shipWith := func(extra string) string { return quay + send("Ship", extra) }
	web := func(properties string) string {
		return shipWith(primary("WCF-WebHttp", "https://erp.example/in", properties))
	}
	for _, c := range []struct {
		port     string
		cause    Cause
		bindings string
	}{
		{"Quay/Drop", transform, receive(aMap, "") + ship},
		{"Quay/Drop", orchestration, orchestrationUsing("ReceivePortRef", "Quay") + quay},
		{"Quay/Drop", twoWay, strings.Replace(quay, `"false"`, `"true"`, 1)},
		{"Quay/Drop", security, receive("<Authentication>2</Authentication>", "")},
		{"Quay/Drop", otherAdapter, receive("", at("MSMQ", "FORMATNAME:DIRECT=OS:x", ""))},
		{"Quay/Drop", placeholder, receive("", at("FILE", `${In}\*.xml`, ""))},
		{"Quay/Drop", schedule, receive("", "<ReceiveLocationEndDateEnabled>true</ReceiveLocationEndDateEnabled>")},
		{"Quay/Drop", flatFile, receive("", `<ReceivePipeline Name="Ferry.Pipes.Flat"/>`)},
		{"Quay/Drop", missingPipeline, receive("", `<ReceivePipeline Name="Other.XMLReceive"/>`)},
		{"Quay/Drop", otherComponent, receive("", overrides("ReceivePipelineData", "Acme.Archive", ""))},
		{"Quay/Drop", missingSchema, receive("", overrides("ReceivePipelineData", disassembler, "<DocumentSpecNames>No.Such</DocumentSpecNames>"))},
		{"Quay/Drop", missingSchema, receive("", `<ReceivePipeline Name="Ferry.Pipes.Unload"/>`) +
			`<ModuleRefCollection><ModuleRef><TrackedSchemas><Schema FullName="Ferry.Other"/></TrackedSchemas></ModuleRef></ModuleRefCollection>`},
		{"Quay/Drop", adapterFeature, receive("", at("SFTP", "sftp://h/", `<RetainAfterDownload vt="11">-1</RetainAfterDownload>`))},
		{"Quay/Drop", badSetting, receive("", at("FILE", `D:\In\*.a;*.b`, ""))},
		{"Ship", transform, shipWith(aMap)},
		{"Ship", transform, shipWith(strings.ReplaceAll(aMap, "Transforms", "OutboundTransforms"))},
		{"Quay/Drop", security, receive("", at("WCF-WebHttp", "/in.svc", "<SecurityMode>Transport</SecurityMode><TransportClientCredentialType>Basic</TransportClientCredentialType>"))},
		{"Ship", orchestration, orchestrationUsing("SendPortRef", "Ship") + quay + ship},
		{"Ship", twoWay, quay + strings.Replace(ship, `"false"`, `"true"`, 1)},
		{"Ship", dynamic, quay + strings.Replace(ship, `"true"`, `"false"`, 1)},
		{"Ship", security, shipWith(`<EncryptionCert ThumbPrint="ab"/>`)},
		{"Ship", security, shipWith(primary("HTTP", "http://h/", "<AuthenticationScheme>Kerberos</AuthenticationScheme>"))},
		{"Ship", otherAdapter, shipWith(transport("SecondaryTransport", "SMTP", "a@example.org", "", ""))},
		{"Ship", adapterFeature, shipWith(primary("FILE", `D:\%DestinationParty%.xml`, ""))},
		{"Ship", adapterFeature, web("<HttpMethodAndUrl>GET</HttpMethodAndUrl>")},
		{"Ship", adapterFeature, web(escaped("HttpMethodAndUrl", `<M><Operation Method="POST" Url="/{id}"/></M>`))},
		{"Ship", adapterFeature, web(escaped("EndpointBehaviorConfiguration", `<behavior><oauth/></behavior>`))},
		{"Ship", unknownProperty, shipWith(filterOf("Other.Harbour 5 Dover"))},
		{"Ship", unknownProperty, shipWith(filterOf("Ferry.Props.Unused 6"))},
		{"Ship", unknownProperty, shipWith(filterOf("BTS.SPName 0 Ask"))},
		{"Ship", unknownProperty, shipWith(filterOf("FILE.ReceivedFileName 0 a.xml"))},
		{"Ship", unknownProperty, shipWith(filterOf(`BTS.InboundTransportLocation 5 D:\Ferry\In\*.xml`))},
		{"Ship", unknownProperty, shipWith(filterOf("Ferry.Props.Tonnes 7 4"))},
		{"Ship", failureCode, shipWith(filterOf("ErrorReport.FailureCode 0 0xC0C01C10"))},
		{"Ship", badSetting, shipWith(filterOf("Ferry.Props.Tonnes 3 heavy"))},
		{"Ship", badSetting, shipWith("<Filter>&lt;Filter</Filter>")},
		{"Ship", badSetting, shipWith(primary("FILE", `d:\ferry\in\%MessageID%.xml`, ""))},
		{"All", orchestration, orchestrationUsing("DistributionListRef", "All") + ship + groupOf("All", "")},
		{"All", badSetting, groupOf("All", "")},
	} {
		im := importFerry(t, c.bindings)
		p := im.port(t, c.port)
		if len(p.Lacks) == 0 || p.Lacks[0].Cause != c.cause || im.Complete() || strings.Count(im.yaml, " disabled: ") != 1 {
			t.Errorf("%s should lack %q:\n%v\n%s", c.port, c.cause, im.Report, im.yaml)
		}
	}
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

func TestLocationWithNoEnabledSubscriberIsNotCalledWorking(t *testing.T) {
	im := importFerry(t, receive("<RouteFailedMessage>true</RouteFailedMessage>", ""), send("Ship", primary("MSMQ", "queue", "")), send("Other", filterOf("BTS.ReceivePortName 0 Pier", "ErrorReport.ErrorType 6")))
	if !im.port(t, "Quay/Drop").awaitsAny(noTaker) || len(im.port(t, "Ship").Notes) != 1 {
		t.Errorf("report:\n%v", im.Report)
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
	if port := im.app.SendPort("Ship"); port.Filter != want || port.Disabled != "" {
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
	im.has(t, "Quay: route_failed: true", "priority: 2 route_failed: true", "mode: overwrite", "retry: count: 7 interval: 1h30m",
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
	if im = importWith(roots+root("More", `body_xpath="/More"`), quay, ship); len(im.with(Disabled)) != 1 || im.port(t, "Ship").Status() != Disabled {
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

func TestRemoteTransportsAndTheirSecrets(t *testing.T) {
	const server = `<ServerAddress>files.example</ServerAddress><Port>2222</Port><UserName>ann</UserName><FolderPath>/edi</FolderPath>`
	im := importFerry(t,
		receive("", `<ReceivePipeline Name="PassThruReceive"/>`+at("SFTP", "sftp://files.example:2222/edi/*.edi", server+`<FileMask>*.edi</FileMask><Password>hunter2</Password>
			<PollingInterval>2</PollingInterval><PollingIntervalUnit>Minutes</PollingIntervalUnit>
			<SSHServerHostKey>ssh-rsa 2048 00:11:22:33:44:55:66:77:88:99:aa:bb:cc:dd:ee:ff</SSHServerHostKey>`)),
		send("Put", primary("SFTP", "sftp://files.example/", server+`<TargetFileName>%SourceFileName%</TargetFileName>
			<ClientAuthenticationMode>PublicKeyAuthentication</ClientAuthenticationMode><PrivateKey>C:\k\ann.ppk</PrivateKey>
			<PrivateKeyPassword>hunter2</PrivateKeyPassword><AccessAnySSHServerHostKey>-1</AccessAnySSHServerHostKey><ProxyPassword>hunter2</ProxyPassword>`)),
		send("Post", primary("HTTP", "https://erp.example/in?v=2&apikey=hunter2", `<AuthenticationScheme>Basic</AuthenticationScheme>
			<Username>bob</Username><Password>hunter2</Password><RequestTimeout>30</RequestTimeout>`)),
		send("post", primary("WCF-WebHttp", "https://cy:hunter2@erp.example/api", escaped("HttpMethodAndUrl", `<M><Operation Method="POST" Url="/orders"/></M>`)+
			"<SendTimeout>00:02:00</SendTimeout><HttpHeaders>Content-Type: text/plain\nAuthorization: Bearer hunter2\nX-Share: 5%</HttpHeaders>")),
		send("Hook", primary("WCF-WebHttp", "https://chat.example/ReceivePurchaseOrders2031/Xk7QpLhunter2mWz9RtBv4NcY?a=1",
			escaped("HttpMethodAndUrl", `<M><Operation Method="POST" Url="/o;id=hunter2?code=hunter2"/></M>`)+"<HttpHeaders>X-Login: Basic hunter2</HttpHeaders>")),
		send("Ftp", "<Description>The password is hunter2</Description>"+primary("FTP", "ftp://ann:hunter2@files.example/a", "<Password>hunter2</Password>")),
		send("Sql", primary("SQL", "Server=db;User=sa;Pwd=hunter2", "")),
		send("Bad", primary("HTTP", "http://h/", "<hunter2")))
	im.has(t, `host: files.example port: 2222 username: ann password: ${QUAY_DROP_PASSWORD}`, "poll: 2m",
		"key: ./keys/ann passphrase: ${PUT_PASSPHRASE} known_hosts: ./known_hosts folder: /edi", "mode: overwrite",
		"url: https://erp.example/in?v=2&apikey=${POST_PARAMETER_APIKEY}", "username: bob password: ${POST_PASSWORD} timeout: 30s",
		"url: https://erp.example/api/orders content_type: text/plain", "Authorization: ${POST_HEADER_AUTHORIZATION} X-Share: 5%%",
		"username: cy password: ${POST_PASSWORD_2} timeout: 2m",
		"url: https://chat.example/ReceivePurchaseOrders2031/${HOOK_KEY_IN_THE_PATH}/${HOOK_KEY_IN_THE_PATH_2}?a=1&code=${HOOK_PARAMETER_CODE}")
	if len(im.with(Waiting)) != 5 || strings.Count(im.yaml, "state: stopped") < 4 {
		t.Errorf("report:\n%v", im.Report)
	}
	err := filepath.WalkDir(im.Dir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), "hunter2") {
			t.Errorf("a password is in %s:\n%s", path, content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestHTTPLocation(t *testing.T) {
	im := importFerry(t, receive("", at("HTTP", "/Ferry/BTSHTTPReceive.dll?crates", "<SuspendFailedRequests>-1</SuspendFailedRequests>")))
	im.has(t, "path: /Ferry/BTSHTTPReceive.dll/crates suspend_failed: true")
	if listen := im.app.Locations[0].Adapter().(*httpx.ReceiveConfig).Listen; listen != "127.0.0.1:8080" {
		t.Errorf("it listens on %s", listen)
	}
}

func TestALocationDoesNotTakeAnothersPosts(t *testing.T) {
	pier := strings.Replace(receive("", at("HTTP", "/Ferry/BTSHTTPReceive.dll?crates", "")), "Quay", "Pier", 1)
	im := importFerry(t, receive("", at("HTTP", "/ferry/BTSHTTPReceive.dll", "")), pier)
	if im.port(t, "Quay/Drop").state() != "stopped" || im.port(t, "Pier/Drop").state() != "" {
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

func TestExportsForSeveralEnvironmentsAreNotMerged(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	write(t, filepath.Join(source, "dev.xml"), export(send("Ship", "")))
	production := write(t, filepath.Join(source, "production.xml"), export(send("Ship", "<Priority>1</Priority>")))
	if _, err := Import([]string{source}, dir); err == nil || !strings.Contains(err.Error(), "choose one") {
		t.Errorf("got %v", err)
	}
	importFrom(t, source, production).has(t, "priority: 1")
}
