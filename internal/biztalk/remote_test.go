package biztalk

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/testkit"
)

func TestImportedRemotePortsWaitAndThenDeliver(t *testing.T) {
	var posted sync.Mutex
	var posts []string
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		posted.Lock()
		defer posted.Unlock()
		posts = append(posts, fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Content-Type"), " ", user, ":", password, " ", r.Header.Get("X-Share"), " ", string(body)))
	}))
	defer web.Close()
	sshd := testkit.StartSSH(t)
	server := func(folder string) string {
		return fmt.Sprintf(`<ServerAddress>%s</ServerAddress><Port>%d</Port><UserName>%s</UserName><FolderPath>%s/%s</FolderPath>
			<ClientAuthenticationMode>PublicKeyAuthentication</ClientAuthenticationMode><PrivateKey>C:\keys\ann.ppk</PrivateKey>
			<SSHServerHostKey>ssh-ed25519 256 %s</SSHServerHostKey>`, sshd.Host, sshd.Port, sshd.User, sshd.Folder, folder, ssh.FingerprintLegacyMD5(sshd.HostKeys[0]))
	}
	im := importFerry(t,
		receive("", `<ReceivePipeline Name="PassThruReceive"/>`+at("SFTP", "sftp://partner/outbox/*.xml", server("outbox")+"<FileMask>*.XML</FileMask>")),
		send("Put", primary("SFTP", "sftp://partner/inbox", server("inbox")+"<TargetFileName>got-%SourceFileName%</TargetFileName>")),
		send("Post", primary("HTTP", web.URL+"/a%20b?v=2&apikey=old", "<AuthenticationScheme>Basic</AuthenticationScheme><Username>bob</Username>")),
		send("Rest", primary("WCF-WebHttp", web.URL+"/api/", escaped("HttpMethodAndUrl", `<M><Operation Method="POST" Url="/crates"/></M>`)+
			"<SecurityMode>None</SecurityMode><TransportClientCredentialType>Windows</TransportClientCredentialType><HttpHeaders>X-Share: 5%</HttpHeaders>")))
	key, err := os.ReadFile(sshd.Key)
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(im.Dir, "keys", "ann"), string(key))
	const crate = `<Crate xmlns="urn:ferry"/>`
	write(t, filepath.Join(sshd.Folder, "outbox", "one.xml"), crate)
	postroom := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), testkit.Binary(t), args...)
		cmd.Dir, cmd.Env = im.Dir, append(os.Environ(), "POST_PASSWORD=new", "POST_PARAMETER_APIKEY=k1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, output)
		}
	}

	postroom("run", "--until-idle")
	if _, err := os.Stat(filepath.Join(sshd.Folder, "outbox", "one.xml")); err != nil {
		t.Fatalf("a file was taken before the switch: %v", err)
	}
	write(t, filepath.Join(im.Dir, ConfigFile), strings.ReplaceAll(im.yaml, "state: stopped", "state: started"))
	postroom("run", "--until-idle")

	if got, err := os.ReadFile(filepath.Join(sshd.Folder, "inbox", "got-one.xml")); string(got) != crate {
		t.Errorf("uploaded %q, %v", got, err)
	}
	web.Close()
	slices.Sort(posts)
	want := []string{"POST /a%20b?v=2&apikey=k1 text/xml bob:new  " + crate, "POST /api/crates application/xml : 5% " + crate}
	if diff := cmp.Diff(want, posts); diff != "" {
		t.Error(diff)
	}
}

// PostgreSQL stands in for SQL Server, so the connection is the one setting that is changed.
func TestImportedDatabaseQueueAndMailPortsDeliver(t *testing.T) {
	database, mail, broker := testkit.StartPostgres(t).NewDatabase(t), testkit.StartMail(t, testkit.MailOptions{}), testkit.SharedRabbitMQ(t)
	defer testkit.CloseRabbitMQ()
	in, out := broker.NewQueue(nil), broker.NewQueue(nil)
	defer in.Close()
	defer out.Close()
	testkit.RunSQL(t, database, "create table crates (tonnes int)")
	const passThrough = `<ReceivePipeline Name="PassThruReceive"/>`
	poll := escaped("BindingConfiguration", `<binding inboundOperationType="TypedPolling" pollingStatement="delete from crates returning tonnes" polledDataAvailableStatement="select count(*) from crates"/>`)
	polled := filterOf("BTS.ReceivePortName 0 Pier")
	im := importFerry(t,
		receive("", passThrough+at("MSMQ", `.\private$\In`, "")),
		send("Insert", primary("WCF-SQL", "mssql://db//shop?", "<StaticAction>TableOp/Insert/dbo/Crates</StaticAction>")),
		strings.Replace(receive("", passThrough+at("WCF-SQL", "mssql://db//shop?InboundId=Crates", poll)), "Quay", "Pier", 1),
		send("Bus", polled+primary("MSMQ", `.\private$\Out`, "")),
		send("Mail", polled+primary("SMTP", "a@example.org", fmt.Sprintf("<SMTPHost>%s:%d</SMTPHost><From>room@example.org</From>", mail.Host, mail.Port))))
	write(t, filepath.Join(im.Dir, ConfigFile), strings.NewReplacer("state: stopped", "state: started",
		"sqlserver://db?database=shop", database, "/queues/in", in.Address, "/queues/out", out.Address).Replace(im.yaml))
	write(t, filepath.Join(im.Dir, "local.env"), "AMQP_URL="+broker.URL(broker.Address))
	in.Put(amqp.NewMessage([]byte(`<Insert xmlns="http://schemas.microsoft.com/Sql/2008/05/TableOp/dbo/Crates"><Rows><Crates><Tonnes>7</Tonnes></Crates></Rows></Insert>`)))

	for range 2 { // the first poll may come before the insert
		im.postroom(t, "run", "--until-idle", "--env-file", "local.env")
	}
	const row = "<tonnes>7</tonnes>"
	if queued, mails := out.Take(), mail.Mails(); len(queued) != 1 || len(mails) != 1 ||
		!strings.Contains(string(queued[0].GetData()), row) || !strings.Contains(string(mails[0].Parts[0].Content), row) {
		t.Errorf("queued %+v, mailed %+v\n%s", queued, mails, im.postroom(t, "status"))
	}
}
