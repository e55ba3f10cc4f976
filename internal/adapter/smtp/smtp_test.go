package smtp_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/smtp"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func plain(server *testkit.MailServer) *smtp.Config {
	return &smtp.Config{Host: server.Host, Port: server.Port, Encryption: "none", From: "Post Room <room@example.com>", To: []string{"a@example.com"}}
}

func send(t *testing.T, config *smtp.Config, messages ...adapter.Outbound) []adapter.Result {
	t.Helper()
	at.Prepare(t, config)
	sender, err := config.NewSender(at.Env(t))
	if err != nil {
		t.Fatal(err)
	}
	return sender.Send(t.Context(), messages, false)
}

func TestSuite(t *testing.T) {
	at.SendSuite(t, func(t *testing.T) at.Destination {
		server := testkit.StartMail(t, testkit.MailOptions{})
		return at.Destination{Config: plain(server), Ordered: true, Break: func() func() { return server.Away(t) }, Arrived: func() (all string) {
			for _, mail := range server.Mails() {
				all += string(mail.Parts[0].Content)
			}
			return all
		}}
	})
}

func TestEncryptionAndSigningIn(t *testing.T) {
	files := at.CertificateFiles(t)
	for _, c := range []struct {
		name, server, method, password string
		trusted                        bool
		want                           string
	}{
		{"STARTTLS", "starttls", "PLAIN", "pässword", true, ""},
		{"TLS from the start", "tls", "LOGIN", "pässword", true, ""},
		{"a wrong password", "starttls", "LOGIN", "wrong", true, "signing in as ann: 535"},
		{"an unknown certificate", "starttls", "PLAIN", "pässword", false, "unknown authority"},
		{"a server that does not encrypt", "none", "PLAIN", "pässword", true, "it does not offer STARTTLS"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := testkit.StartMail(t, testkit.MailOptions{Encryption: c.server, Cert: files.Cert, Key: files.Key, Password: "pässword", Method: c.method})
			config := plain(server)
			config.Encryption, config.Username, config.Password = strings.TrimPrefix(c.server, "none"), "ann", adapter.NewSecret(c.password)
			if c.trusted {
				config.TLS.CA = files.Cert
			}
			result, arrived := send(t, config, at.Message("<a/>"))[0], len(server.Mails())
			if c.want == "" && (result.Status != adapter.Done || arrived != 1) ||
				c.want != "" && (result.Status != adapter.Retry || arrived != 0 || !strings.Contains(result.Err.Error(), c.want)) {
				t.Errorf("%+v, with %d mails", result, arrived)
			}
		})
	}
}

func TestValuesStayText(t *testing.T) {
	server := testkit.StartMail(t, testkit.MailOptions{})
	const body = "\xe9\n.\r\n.\nQUIT\x00"
	config := plain(server)
	config.Subject, config.Attach, config.Name, config.Text = "Für %Region%", true, "%Region%.xml", "See %Region%"
	const region = "Zürich\"; a=b\r\nBcc: c@example.com"
	m := at.Message(body, at.Region.With(region))
	at.Expect(t, send(t, config, m), adapter.Done)
	at.Expect(t, send(t, plain(server), at.Message(body, message.TargetCharset.With("ISO-8859-1")), at.Message(body, message.TargetCharset.With("x\r\nBcc: c"))), adapter.Done, adapter.Done)
	mails := server.Mails()
	attached, inline := mails[0], mails[1].Parts[0]
	got := []any{attached.Recipients, strings.TrimSpace(attached.Headers["Subject"]), attached.Headers["Bcc"], attached.Headers["Postroom-Message-Id"], string(attached.Parts[0].Content),
		attached.Parts[1].Name, string(attached.Parts[1].Content), string(inline.Content), inline.Charset, mails[2].Parts[0].Charset}
	want := []any{[]string{"a@example.com"}, `Für Zürich"; a=b Bcc: c@example.com`, "", m.ID.String(), "See " + region,
		"Zürich_; a=b Bcc_ c@example.com.xml", body, body, "iso-8859-1", "utf-8"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOrdinaryTextSurvivesInEveryHeader(t *testing.T) {
	server := testkit.StartMail(t, testkit.MailOptions{})
	config := plain(server)
	config.CC, config.Subject, config.Attach, config.Name = []string{"%Region% <b@example.com>"}, "%Region%", true, "%Region%.xml"
	for i, c := range []struct{ value, subject, cc, name string }{
		{"Smith, John", "Smith, John", `"Smith, John" <b@example.com>`, "Smith, John.xml"},
		{"Müller\r\nBcc: c@example.com", "Müller Bcc: c@example.com", `"Müller Bcc: c@example.com" <b@example.com>`, "Müller Bcc_ c@example.com.xml"},
		{`"Bob" <c@example.com>;`, `"Bob" <c@example.com>;`, `"\"Bob\" <c@example.com>;" <b@example.com>`, "_Bob_ _c@example.com_;.xml"},
		{"Is =?utf-8?q?this?= a subject that needs two words?", "Is =?utf-8?q?this?= a subject that needs two words?", "", ""},
		{strings.Repeat("語", 300), strings.Repeat("語", 200), "", strings.Repeat("語", 66) + ".xml"},
	} {
		at.Expect(t, send(t, config, at.Message("<a/>", at.Region.With(c.value))), adapter.Done)
		mail := server.Mails()[i]
		if !slices.Equal(mail.Recipients, []string{"a@example.com", "b@example.com"}) || strings.TrimSpace(mail.Headers["Subject"]) != c.subject ||
			c.cc != "" && mail.Headers["Cc"] != c.cc || c.name != "" && mail.Parts[1].Name != c.name {
			t.Errorf("%q went to %s as %q, with %q", c.value, mail.Recipients, mail.Headers, mail.Parts[1].Name)
		}
	}
}

func TestPort465MeansTLS(t *testing.T) {
	config := plain(&testkit.MailServer{Host: "mail", Port: 465})
	config.Encryption = ""
	if at.Prepare(t, config); config.Encryption != "tls" {
		t.Errorf("the encryption is %s", config.Encryption)
	}
}

func TestAMailGoesToAllItsRecipientsOrToNone(t *testing.T) {
	server := testkit.StartMail(t, testkit.MailOptions{})
	config := plain(server)
	config.CC = []string{"%Region%"}
	to := func(address string) adapter.Outbound { return at.Message("<a/>", at.Region.With(address)) }
	results := send(t, config, to("nobody@example.com"), to("later@example.com"), to("b@example.com, c@example.com"),
		to("b@example.com>\r\nRCPT TO:<c@example.com"), at.Message("<a/>"), to("Bé <b@example.com>"))
	at.Expect(t, results, adapter.Permanent, adapter.Retry, adapter.Permanent, adapter.Permanent, adapter.Permanent, adapter.Done)
	if mails := server.Mails(); len(mails) != 1 || mails[0].Headers["Cc"] != "Bé <b@example.com>" || results[5].Where != "mailto:a@example.com,b@example.com" {
		t.Errorf("%+v went to %s", mails, results[5].Where)
	}
}

func TestAnAddressBeyondASCII(t *testing.T) {
	for _, c := range []struct {
		to, recipient string
		asciiOnly     bool
	}{
		{"jörg@example.com", "jörg@example.com", false},
		{"a@bücher.example", "a@bücher.example", false},
		{"Jörg <a@xn--bcher-kva.example>", "a@xn--bcher-kva.example", true},
		{"jörg@example.com", "", true},
		{"a@bücher.example", "", true},
	} {
		server := testkit.StartMail(t, testkit.MailOptions{ASCIIOnly: c.asciiOnly})
		config := plain(server)
		config.To = []string{c.to}
		result, mails := send(t, config, at.Message("<a/>"))[0], server.Mails()
		if c.recipient != "" && (result.Status != adapter.Done || !slices.Equal(mails[0].Recipients, []string{c.recipient})) ||
			c.recipient == "" && (result.Status != adapter.Permanent || mails != nil || !strings.Contains(result.Err.Error(), "SMTPUTF8")) {
			t.Errorf("%+v gives %+v and %+v", c, result, mails)
		}
	}
}

func TestOneEntryMayListSeveralRecipients(t *testing.T) {
	server := testkit.StartMail(t, testkit.MailOptions{})
	config := plain(server)
	config.To = []string{"a@example.com; Bé <b@example.com>, c@example.com;"}
	at.Expect(t, send(t, config, at.Message("<a/>")), adapter.Done)
	if diff := cmp.Diff([]string{"a@example.com", "b@example.com", "c@example.com"}, server.Mails()[0].Recipients); diff != "" {
		t.Error(diff)
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	config := plain(&testkit.MailServer{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port})
	config.Timeout = quantity.Duration(10 * time.Millisecond)
	at.Expect(t, send(t, config, at.Message("1"), at.Message("2")), adapter.Retry, adapter.Retry)
}

func TestSettingsThatAreRefused(t *testing.T) {
	for key, spoil := range map[string]func(*smtp.Config){
		"host":       func(c *smtp.Config) { c.Host = "mail:25" },
		"from":       func(c *smtp.Config) { c.From = "" },
		"to":         func(c *smtp.Config) { c.To = []string{"a@example.com; b"} },
		"cc":         func(c *smtp.Config) { c.CC = []string{"%Region%; Bob <b@example.com>"} },
		"subject":    func(c *smtp.Config) { c.Subject = "%Missing%" },
		"attach":     func(c *smtp.Config) { c.Text = "hello" },
		"username":   func(c *smtp.Config) { c.Username = "ann" },
		"encryption": func(c *smtp.Config) { c.Username, c.Password = "ann", adapter.NewSecret("x") },
	} {
		config := plain(&testkit.MailServer{Host: "mail"})
		spoil(config)
		if !slices.ContainsFunc(config.Prepare(at.Setup(t.TempDir())), func(p adapter.Problem) bool { return p.Key == key && !p.Warning }) {
			t.Errorf("a bad %s passes", key)
		}
	}
}
