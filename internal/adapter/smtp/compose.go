package smtp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/textproto"
	"path"
	"slices"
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
	composed.Subject(encodeLookalike(oneLine(subject)))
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
	composed.SetAttachments([]*mail.File{{Name: attachmentName(name), ContentType: mail.ContentType(m.MediaType), Header: textproto.MIMEHeader{}, Writer: writeBody}})
	return composed, nil
}

func asItIs(value string) string { return value }

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return wording.Start(strings.Join(words, " "), longestHeader)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// encodeLookalike encodes text that mail programs would take to be encoded already. The library encodes only what is not ASCII.
func encodeLookalike(text string) string {
	if !strings.Contains(text, "=?") || !isASCII(text) {
		return text
	}
	const perWord = 36 // leaves room on a line for the header's name
	var words []string
	for piece := range slices.Chunk([]byte(text), perWord) {
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString(piece)+"?=")
	}
	return strings.Join(words, " ")
}

// attachmentName fits a file system, and one line of a mail once it is encoded. A long one keeps its extension.
func attachmentName(name string) string {
	const longestStem, longestExtension = 200, 20 // in bytes
	extension := oneLine(path.Ext(name))
	if name = oneLine(name); len(extension) > longestExtension {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	return strings.ToValidUTF8(stem[:min(len(stem), longestStem)], "") + extension
}

// knownCharset passes a label on only if it is one, since a sender may have chosen it.
func knownCharset(label string) string {
	if _, err := ianaindex.MIME.Encoding(label); err != nil {
		return "UTF-8"
	}
	return label
}
