package biztalk

import (
	"cmp"
	"net"
	"strings"
)

func (*importer) smtpSend(p *sendPort, s settings, e endpoint) (entry, string) {
	const anonymous, basic, processAccount, asHandler = 0, 1, 2, 3
	awaitSwitch(p.Port)
	// What a port leaves unset comes from its handler, which bindings do not describe.
	orHandlers := func(value expression, variable, purpose string) expression {
		if value == "" {
			return s.shared(p.Port, variable, purpose)
		}
		return value
	}
	server := s.written("SMTPHost")
	host, port := mailHost(server), mailPort(server)
	if host == server && isPlaceholder(server) { // whose values may hold a port
		if host = s.respelled(p.Port, server, "host", mailHost); s.workbook.changes(server, mailHost) {
			port = s.respelled(p.Port, server, "port", mailPort)
		}
	}
	c := sectionOf("host", orHandlers(s.expression(p.Port, host), "SMTP_HOST", "the mail server of BizTalk's SMTP handler"), "port", s.expression(p.Port, port))
	switch user, password := s.value("Username"), s.written("Password"); s.number("SMTPAuthenticate", asHandler) {
	case basic:
		c.set("username", user)
		c.set("password", s.secret(p.Port, password, "password"))
		p.note("its server must offer STARTTLS, as Postroom sends no password unencrypted")
	case processAccount:
		p.lack(security, "it signs in by NTLM")
	case anonymous:
		c.set("encryption", "none")
	default:
		c.set("encryption", "none")
		p.note("it signs in as its handler did, which the bindings do not say; if the server asks, give username and password, and remove encryption")
	}
	recipients := func(written string) (list []expression) {
		for _, address := range recipient().FindAllString(written, -1) {
			if address = strings.TrimSpace(address); address != "" {
				list = append(list, s.expression(p.Port, strings.ReplaceAll(address, "%", "%%")))
			}
		}
		return list
	}
	to := strings.TrimPrefix(e.address, "mailto:")
	c.set("from", orHandlers(s.value("From"), "SMTP_FROM", "the sender of BizTalk's SMTP handler"))
	c.set("to", recipients(to))
	c.set("cc", recipients(s.written("CC")))
	c.set("subject", s.expression(p.Port, nameTemplate(p.Port, s.written("Subject"))))
	text, attaches := s.written("EmailBodyText"), s.number("MessagePartsAttachments", 0) != 0
	if c.set("attach", attaches); attaches {
		c.set("text", s.expression(p.Port, strings.ReplaceAll(text, "%", "%%")))
	} else if text != "" {
		p.lack(adapterFeature, "its mails have a fixed text and not the message; a map that writes that text does the same")
	}
	s.refuse(adapterFeature, "EmailBodyFile", "Attachments")
	s.ignore("To")
	return entry{"smtp", c}, "mailto:" + to
}

// recipient matches one of a list. A name in quotes may hold a comma.
var recipient = pattern(`(?:"[^"]*"|[^;,])+`)

func mailHost(server string) string {
	host, _, _ := net.SplitHostPort(server) // which gives nothing where there is no port
	return cmp.Or(host, server)
}

func mailPort(server string) string {
	_, port, _ := net.SplitHostPort(server)
	return cmp.Or(port, "25")
}
