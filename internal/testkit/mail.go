package testkit

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// MailServer is aiosmtpd on loopback. It refuses nobody@ for good, and later@ for now.
type MailServer struct {
	Host string
	Port int
	dir  string
}

// MailOptions configure a MailServer.
type MailOptions struct {
	// Encryption is starttls or tls, with the certificate in Cert and Key, or else none.
	Encryption, Cert, Key string
	// Password, if set, is that of the user ann, who must sign in. Only Method is then offered.
	Password, Method string
	// ASCIIOnly keeps SMTPUTF8 from being offered.
	ASCIIOnly bool
}

// Mail is one that the server has taken, as Python's parser reads it.
type Mail struct {
	Recipients []string
	Headers    map[string]string
	// Parts are the text, and then any attachment.
	Parts []struct {
		Type, Charset, Name string
		Content             []byte
	}
}

const mailServer = `
import base64, email, email.policy, json, os, ssl, sys
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

folder, port, encryption, cert, key, password, method, ascii_only = sys.argv[1:]

class Handler:
    async def handle_MAIL(self, server, session, envelope, address, options):
        if os.path.exists(folder + '/away'): return '421 closed for now'
        if password and not session.authenticated: return '530 sign in first'
        envelope.mail_from = address
        return '250 OK'
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith('nobody@'): return '550 no such user'
        if address.startswith('later@'): return '450 try later'
        envelope.rcpt_tos.append(address)
        return '250 OK'
    async def handle_DATA(self, server, session, envelope):
        m = email.message_from_bytes(envelope.content, policy=email.policy.default)
        parts = [dict(Type=p.get_content_type(), Charset=p.get_content_charset(), Name=p.get_filename(),
                      Content=base64.b64encode(p.get_payload(decode=True)).decode()) for p in m.walk() if not p.is_multipart()]
        with open(folder + '/mail', 'a') as log:
            print(json.dumps(dict(Recipients=envelope.rcpt_tos, Headers={k: str(v) for k, v in m.items()}, Parts=parts)), file=log)
        return '250 OK'

options = dict(authenticator=lambda server, session, envelope, mechanism, given:
                   AuthResult(success=(given.login, given.password) == (b'ann', password.encode()), handled=False),
               auth_exclude_mechanism=[m for m in ('PLAIN', 'LOGIN') if m != method], auth_require_tls=encryption != 'tls')
if encryption != 'none':
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    options['ssl_context' if encryption == 'tls' else 'tls_context'] = context
Controller(Handler(), hostname='127.0.0.1', port=int(port), server_hostname='mail.test', ready_timeout=60,
           enable_SMTPUTF8=ascii_only != 'true', **options).start()
print('ready', flush=True)
sys.stdin.read()
`

// StartMail starts a server that lasts until the test ends.
func StartMail(t testing.TB, o MailOptions) *MailServer {
	t.Helper()
	python := PythonWith(t, "aiosmtpd")
	address := netip.MustParseAddrPort(FreeAddress(t))
	s := &MailServer{Host: address.Addr().String(), Port: int(address.Port()), dir: t.TempDir()}
	var log Log
	cmd := exec.Command(python, "-c", mailServer, s.dir, strconv.Itoa(s.Port), cmp.Or(o.Encryption, "none"), o.Cert, o.Key, o.Password, o.Method, strconv.FormatBool(o.ASCIIOnly))
	cmd.Stderr = &log
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait() // it has served its purpose, however it ends
	})
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatalf("the mail server did not start: %v\n%s", err, &log)
	}
	return s
}

// PythonWith returns a Python that has the module. The system's own may be hidden by another on PATH.
func PythonWith(t testing.TB, module string) string {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import "+module).Run() == nil {
			return python
		}
	}
	Missing(t, "Python's "+module)
	return ""
}

// Away has the server refuse all mail for now, until back is called.
func (s *MailServer) Away(t testing.TB) (back func()) {
	WriteFile(t, s.dir, "away", "")
	return func() { os.Remove(filepath.Join(s.dir, "away")) }
}

// Mails returns all that have arrived, in order.
func (s *MailServer) Mails() (all []Mail) {
	log, _ := os.ReadFile(filepath.Join(s.dir, "mail")) // there is none before the first
	for line := range bytes.Lines(log) {
		var mail Mail
		if json.Unmarshal(line, &mail) == nil { // the last may be half written
			all = append(all, mail)
		}
	}
	return all
}
