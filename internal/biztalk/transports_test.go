package biztalk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/adapter/httpx"
)

func TestAdaptersHaveCounterparts(t *testing.T) {
	sql := func(attributes string) string {
		return "<BindingType>sqlBinding</BindingType>" + escaped("BindingConfiguration", `<binding name="b" `+attributes+`/>`)
	}
	variables := escaped("VariablePropertyMapping", `<M><Variable Name="t" PropertyName="Tonnes" PropertyNamespace="urn:ferry:props"/></M>`)
	to := func(adapter, address, properties string) string {
		return send("Ship", primary(adapter, address, properties))
	}
	from := func(adapter, address, properties string) string { return receive("", at(adapter, address, properties)) }
	const xmlReplies = `<ReceivePipeline Name="XMLReceive"/>`
	for _, c := range []struct{ bindings, want string }{
		{to("NullAdapter", "null://x", ""), "discard: {}"},
		{to("SMTP", "a@example.org; b@example.org", "<SMTPHost>mail:2525</SMTPHost><Subject>%MessageID% 5%</Subject><MessagePartsAttachments>1</MessagePartsAttachments>"),
			`smtp: host: mail port: "2525" encryption: none from: "${SMTP_FROM}" to: - "a@example.org" - "b@example.org" subject: "%MessageID% 5%%" attach: true`},
		{to("MSMQ", `FORMATNAME:DIRECT=OS:.\PRIVATE$\CRATES`, ""), `amqp: url: "${AMQP_URL}" address: /queues/crates properties: []`},
		{from("MSMQ", `.\private$\crates`, escaped("AdapterConfig", "<Config><serialProcessing>true</serialProcessing></Config>")), "address: /queues/crates properties: [] ordered: true"},
		{to("SMTP", `"Berg, Anna" <a@example.org>;b@example.org`, ""), `to: - '"Berg, Anna" <a@example.org>' - "b@example.org"`},
		{to("MSMQ", `srv\private$\Nya lådor`, ""), `address: "/queues/nya%20l%C3%A5dor"`},
		{to("WCF-NetMsmq", "net.msmq://srv/private/Ferry/Crates.svc", ""), `address: "/queues/ferry%2Fcrates.svc"`},
		{to("SB-Messaging", "sb://ns.example/q", "<SharedAccessKeyName>a b</SharedAccessKeyName>"), `url: "amqps://a%20b:${SHIP_SHARED_ACCESS_KEY}@ns.example"`},
		{to("WCF-SQL", "mssql://tcp:db.example,1433//Shop%20Db?", ""), `connection: "sqlserver://db.example:1433?database=Shop%20Db"`},
		{from("SQL", "SQL://db/shop/", escaped("AdapterConfig", `<R><sqlCommand>exec Take</sqlCommand><documentRootElementName>Rows</documentRootElementName>
			<connectionString>UID=ann;PWD="a;User=b";Database=shop;Server=db\one,1444;Use Encryption for Data=True</connectionString></R>`)),
			`connection: "sqlserver://ann:${QUAY_DROP_PASSWORD}@db:1444/one?database=shop&encrypt=true"`},
		{from("SB-Messaging", "sb://ns.example/topic/Subscriptions/s", "<SharedAccessKeyName>k</SharedAccessKeyName>"),
			`url: "amqps://k:${QUAY_DROP_SHARED_ACCESS_KEY}@ns.example" address: topic/Subscriptions/s`},
		{from("WCF-Custom", "mssql://./SQL1/Shop Db?InboundId=Pending", "<UserName>a@b</UserName>"+sql(`inboundOperationType="TypedPolling" pollingStatement="exec Take" polledDataAvailableStatement="select 1" pollingIntervalInSeconds="90"`)),
			`connection: "sqlserver://a%40b:${QUAY_DROP_PASSWORD}@localhost/SQL1?database=Shop%20Db" name: Pending query: exec Take available: select 1 poll: 1m30s`},
		{from("WCF-SQL", "mssql://db//shop?InboundId=A", sql(`inboundOperationType="TypedPolling" pollingStatement="-- &quot;new&quot;&#13;&#10;&#10;&#9;exec Take '$${x}'"`)),
			`query: |- -- "new" exec Take '$$${x}'`},
		{from("WCF-SQL", "mssql://db//shop", sql(`inboundOperationType="XmlPolling" pollingStatement="exec Take" xmlStoredProcedureRootNodeName="Rows" xmlStoredProcedureRootNodeNamespace="urn:r"`)),
			`xml_root: Rows xml_namespace: "urn:r" query: exec Take`},
		{from("SQL", "SQL://db/shop/", escaped("AdapterConfig", `<R><sqlCommand>exec Take</sqlCommand><connectionString>Initial Catalog=shop;Data Source=db\one</connectionString><documentRootElementName>Rows</documentRootElementName><pollingInterval>5</pollingInterval><pollingUnitOfMeasure>Minutes</pollingUnitOfMeasure></R>`)),
			`connection: "sqlserver://db/one?database=shop" query: exec Take xml_root: Rows poll: 5m`},
		{twoWay(send("Ship", xmlReplies+primary("WCF-SQL", "mssql://db:1433//shop?", "<StaticAction>TypedProcedure/dbo/Add</StaticAction><EnableTransaction>-1</EnableTransaction><IsolationLevel>Serializable</IsolationLevel>"))),
			`connection: "sqlserver://db:1433?database=shop" allow: - dbo.Add per_transaction: 1 isolation: serializable reply: true`},
		{twoWay(send("Ship", xmlReplies+primary("WCF-BasicHttp", "http://h/a.svc", escaped("StaticAction", `<M><Operation Name="A" Action="urn:a"/><Operation Name="B" Action="urn:b"/></M>`)))),
			`url: "http://h/a.svc" reply: true soap: actions: A: "urn:a" B: "urn:b"`},
		{to("WCF-BasicHttp", "https://h/", "<SecurityMode>Transport</SecurityMode><TransportClientCredentialType>Certificate</TransportClientCredentialType><ClientCertificate>ab 12 cd 34 ef</ClientCertificate>"),
			`tls: cert: "${CERTIFICATE_AB12CD34}" key: "${CERTIFICATE_AB12CD34_KEY}"`},
		{to("WCF-WebHttp", "http://h/api", variables+escaped("HttpMethodAndUrl", `<M><Operation Method="PUT" Url="/crates/{t}"/></M>`)), `url: "http://h/api/crates/%Tonnes%" method: PUT`},
		{from("WCF-WebHttp", "/api.svc", variables+escaped("HttpMethodAndUrl", `<M><Operation Name="Find" Method="PUT" Url="/crates/{t}"/><Operation Name="Add" Url="/crates"/></M>`)),
			`path: "/api.svc/crates/{Tonnes}" methods: - PUT pipeline: promote: BTS.Operation: Find`},
	} {
		im := importFerry(t, c.bindings)
		if im.has(t, c.want); im.Ports[0].Status() != Waiting {
			t.Errorf("report:\n%v", im.Report)
		}
	}
}

func TestQueuesThatWereApartStayApart(t *testing.T) {
	im := importFerry(t, receive("", at("MSMQ", `.\private$\crates`, "")),
		send("North", primary("MSMQ", `FORMATNAME:DIRECT=OS:north\PRIVATE$\CRATES`, "")),
		send("South", primary("WCF-NetMsmq", "net.msmq://south/private/crates", "")),
		send("Alone", primary("MSMQ", `south\private$\boxes`, "")),
		send("Both", primary("MSMQ", `FORMATNAME:DIRECT=OS:a\private$\one,DIRECT=OS:b\private$\two`, "")))
	for port, want := range map[string]string{"Quay/Drop": "crates", "North": "north.crates", "South": "south.crates", "Alone": "boxes"} {
		if p := im.port(t, port); p.Now != "amqp /queues/"+want || p.Status() != Waiting {
			t.Errorf("%s is %s, at %s", port, p.Status(), p.Now)
		}
	}
	if status := im.port(t, "Both").Status(); status != Holding {
		t.Errorf("a port with two queues is %s", status)
	}
}

func TestAQueueThatRequiresSessionsIsNotRead(t *testing.T) {
	im := importFerry(t, receive("", at("SB-Messaging", "sb://ns.example/q", "<IsSessionful>-1</IsSessionful>")))
	if im.Ports[0].Status() != Disabled {
		t.Errorf("report:\n%v", im.Report)
	}
}

func TestNoSettingIsDroppedInSilence(t *testing.T) {
	im := importFerry(t,
		receive("", at("FILE", `D:\In\*.xml`, "<BatchSize>20</BatchSize><PollingInterval>500</PollingInterval>")+overrides("ReceivePipelineData", "Acme.Archive", "")),
		send("Ship", primary("SFTP", "sftp://h/", "<ServerAddress>h</ServerAddress><UserName>u</UserName><TemporaryFolderPath>/tmp</TemporaryFolderPath><EncryptionCipher>DES</EncryptionCipher><KexPolicy>rsa</KexPolicy><ConnectionLimit>5</ConnectionLimit>")),
		send("Post", primary("HTTP", "http://h/", "<MaxRedirects>0</MaxRedirects>")),
		strings.Replace(receive("", at("SQL", "SQL://db/shop/", `<sqlCommand>exec Take</sqlCommand><documentRootElementName>Rows</documentRootElementName>
			<connectionString>Provider=SQLOLEDB.1;Server=db;Database=shop;Failover Partner=db2</connectionString>`)), "Quay", "Pier", 1))
	im.has(t, "temp_folder: /tmp")
	for _, want := range []string{"FILE settings not carried over: PollingInterval\n", "SFTP settings not carried over: EncryptionCipher, KexPolicy\n", "over: MaxRedirects\n", "over: Failover Partner\n", "settings for Acme.Archive, left over"} {
		if !strings.Contains(im.String(), want) || len(im.with(Waiting)) != 4 {
			t.Errorf("no %q in\n%v", want, im.Report)
		}
	}
}

func TestTheDocumentsOfAnEnvelopeDoNotOverwriteEachOther(t *testing.T) {
	im := importFerry(t, receive("", ""), send("Ship", primary("FILE", `D:\Ferry\Out\latest.xml`, "<CopyMode>2</CopyMode>")),
		send("Put", primary("SFTP", "sftp://h/", "<ServerAddress>h</ServerAddress><UserName>u</UserName><TargetFileName>%SourceFileName%</TargetFileName>")))
	im.has(t, `name: "%BTS.InterchangeSequenceNumber%-%SourceFileName%"`)
	write(t, filepath.Join(im.Dir, "folders/In/a.xml"), `<Manifest xmlns="urn:ferry"><Crate tonnes="1"/><Crate tonnes="2"/></Manifest>`)
	im.postroom(t, "run", "--until-idle")
	if _, err := os.Stat(filepath.Join(im.Dir, "folders/Out/latest-2.xml")); err != nil || len(im.sent(t, "Out")) != 2 || im.port(t, "Put").Status() != Waiting || im.port(t, "Ship").Notes == nil {
		t.Errorf("sent %q; %v\n%v", im.sent(t, "Out"), err, im.Report)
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
		send("Db", primary("WCF-SQL", "mssql://sa:hunter2@db//shop?Pwd=hunter2", "<UserName>sa</UserName><Password>hunter2</Password>")),
		send("Mail", primary("SMTP", "a@example.org", "<SMTPAuthenticate>1</SMTPAuthenticate><Username>u</Username><Password>hunter2</Password>")),
		send("Bus", primary("SB-Messaging", "sb://ns.example/q", "<SharedAccessKeyName>k</SharedAccessKeyName><SharedAccessKey>hunter2</SharedAccessKey>")),
		send("Bad", primary("HTTP", "http://h/", "<hunter2")))
	im.has(t, `host: files.example port: 2222 username: ann password: "${QUAY_DROP_PASSWORD}"`, "poll: 2m",
		`key: ./keys/ann passphrase: "${PUT_PASSPHRASE}" known_hosts: ./known_hosts folder: /edi`, "mode: overwrite",
		`url: "https://erp.example/in?v=2&apikey=${POST_PARAMETER_APIKEY}"`, `username: bob password: "${POST_PASSWORD}" timeout: 30s`,
		`url: "https://erp.example/api/orders" auth: username: cy password: "${POST_PASSWORD_2}" timeout: 2m content_type: text/plain`,
		`Authorization: "${POST_HEADER_AUTHORIZATION}" X-Share: "5%%"`,
		`url: "https://chat.example/ReceivePurchaseOrders2031/${HOOK_KEY_IN_THE_PATH}/${HOOK_KEY_IN_THE_PATH_2}?a=1&code=${HOOK_PARAMETER_CODE}"`)
	if len(im.with(Waiting)) != 8 || strings.Count(im.yaml, "state: stopped") < 4 {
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
