package smtp

import (
	"cmp"
	"fmt"
	"io"
	netmail "net/mail"
	"net/textproto"
	"strings"
	"time"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"github.com/wneessen/go-mail"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// longestHeader is in characters. A line of a mail may have 998 bytes, and need not be foldable.
const longestHeader = 200

// compose returns the mail for a message, whose body it reads only as it is written.
// An error is a fault of the message's properties.
func (s *sender) compose(m *adapter.Outbound) (*mail.Msg, error) {
	c, now := s.config, time.Now()
	// Base64 keeps every byte, where the other encodings would change line ends.
	composed := mail.NewMsg(mail.WithNoDefaultUserAgent(), mail.WithEncoding(mail.EncodingB64))
	composed.FromMailAddress(c.from)
	to, toErr := addresses(c.to, m, now)
	cc, err := addresses(c.cc, m, now)
	if err = cmp.Or(toErr, err); err != nil {
		return nil, err
	}
	composed.ToMailAddress(to...)
	if cc != nil {
		composed.CcMailAddress(cc...)
	}
	subject := "Message " + m.ID.Braced()
	if c.subject != nil {
		subject, _ = c.subject.Expand(m, now, asItIs)
	} else if own, found := m.Properties.Lookup(message.Subject.Name); found {
		subject = own.Value
	}
	composed.Subject(oneLine(subject))
	// Mail programs show a repeat once, so two ports and a resend must not look like one.
	_, domain, _ := strings.Cut(c.from.Address, "@")
	composed.SetMessageIDWithValue(fmt.Sprintf("%s.%x.%d@%s", m.ID, xxhash.Sum64String(s.port), m.Resends, domain))
	composed.SetGenHeader("Postroom-Message-Id", m.ID.String())
	composed.SetGenHeader("Auto-Submitted", "auto-generated")

	writeBody := func(w io.Writer) (int64, error) {
		body, err := m.Open()
		if err != nil {
			return 0, err
		}
		defer body.Close()
		return adapter.Copy(w, body)
	}
	if !c.Attach {
		charset, _ := m.Properties.Lookup(message.TargetCharset.Name)
		contentType := mail.TypeTextPlain
		if m.MediaType == "text/html" {
			contentType = mail.TypeTextHTML
		}
		composed.SetBodyWriter(contentType, writeBody, mail.WithPartCharset(mail.Charset(knownCharset(charset.Value))))
		return composed, nil
	}
	text, _ := c.text.Expand(m, now, asItIs)
	name, _ := c.name.Expand(m, now, asItIs)
	composed.SetBodyString(mail.TypeTextPlain, text)
	composed.SetAttachments([]*mail.File{{Name: oneLine(name), ContentType: mail.ContentType(m.MediaType), Header: textproto.MIMEHeader{}, Writer: writeBody}})
	return composed, nil
}

func asItIs(value string) string { return value }

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return wording.Start(strings.Join(words, " "), longestHeader)
}

// knownCharset passes a label on only if it is one, since a sender may have chosen it.
func knownCharset(label string) string {
	if _, err := ianaindex.MIME.Encoding(label); err != nil {
		return "UTF-8"
	}
	return label
}

func addresses(templates []*adapter.Template, m *adapter.Outbound, now time.Time) (all []*netmail.Address, _ error) {
	for _, template := range templates {
		text, complete := template.Expand(m, now, asItIs)
		address, err := netmail.ParseAddress(text)
		if !complete || err != nil {
			return nil, fmt.Errorf("the recipient %s is not one mail address; correct the port's to and cc, or the value that they name", wording.Quote(text))
		}
		all = append(all, address)
	}
	return all, nil
}
