package amqp

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"
	"github.com/google/uuid"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
)

// maxHops ends a loop that no configuration shows, as one through an exchange or another application.
const maxHops = 32

// refusal marks an error that would recur.
type refusal struct{ error }

// messageOf builds the broker's message in body, which it empties first. A message over the limit is refused.
func (s *sender) messageOf(m *adapter.Outbound, body *bytes.Buffer, limit int64) (*amqp.Message, error) {
	earlier, _ := m.Properties.Lookup(message.AMQPHops.Name)
	hops, _ := strconv.ParseInt(earlier.Value, 10, 64) // absent on the first
	if hops >= maxHops {
		return nil, refusal{fmt.Errorf("the message has been through queues %d times, so it is probably going round in a loop; change the filter or binding that brings it back", hops)}
	}
	if err := readOutbound(m, body, limit); err != nil {
		return nil, err
	}
	out := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: true, Priority: 4}, // AMQP's default priority is not the zero value
		Properties: &amqp.MessageProperties{
			MessageID: s.messageID(m, body.Bytes()), Subject: expand(s.config.subject, m), GroupID: expand(s.config.groupID, m),
		},
		ApplicationProperties: map[string]any{},
	}
	if id := expand(s.config.correlationID, m); id != nil {
		out.Properties.CorrelationID = *id
	}
	for _, c := range s.config.Carried {
		if p, found := m.Properties.Lookup(c.Name); found && (m.Varies == nil || !m.Varies(c.Name)) {
			out.ApplicationProperties[c.Key] = valueOf(p)
		}
	}
	out.ApplicationProperties[messageIDKey], out.ApplicationProperties[hopsKey] = m.ID.String(), hops+1
	if s.config.Section == "value" { // the standard allows a content type only with data sections
		if !utf8.Valid(body.Bytes()) {
			return nil, refusal{errors.New("the body is not UTF-8 text, which a value section must be; use section: data")}
		}
		out.Value = strings.TrimPrefix(body.String(), "\uFEFF")
	} else {
		out.Data, out.Properties.ContentType = [][]byte{body.Bytes()}, s.contentType(m)
	}
	return out, nil
}

func readOutbound(m *adapter.Outbound, body *bytes.Buffer, limit int64) error {
	if body.Reset(); m.Size <= limit {
		from, err := m.Open()
		if err != nil {
			return err
		}
		defer from.Close()
		body.Grow(int(m.Size) + bytes.MinRead)
		if _, err := body.ReadFrom(io.LimitReader(from, limit+1)); err != nil {
			return err
		}
	}
	if max(m.Size, int64(body.Len())) > limit {
		return refusal{tooLarge(limit)}
	}
	return nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the message is over the %s that this broker can be sent; split it, send smaller batches, or raise the broker's limit", quantity.Size(limit))
}

// messageID is the same on every attempt. Our own ID would not do: a broker that detects
// duplicates would drop a corrected body, a resend, or a second port's copy. It must not change between releases.
func (s *sender) messageID(m *adapter.Outbound, body []byte) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %d\n", s.port, m.Resends)
	digest.Write(body)
	return uuid.NewSHA1(uuid.UUID(m.ID), digest.Sum(nil)).String()
}

// contentType is nil where nothing is known of the body.
func (s *sender) contentType(m *adapter.Outbound) *string {
	contentType := cmp.Or(s.config.ContentType, m.MediaType)
	if charset, known := m.Properties.Lookup(message.TargetCharset.Name); known {
		if mediaType, parameters, err := mime.ParseMediaType(cmp.Or(contentType, "text/xml")); err == nil {
			parameters["charset"] = charset.Value
			contentType = mime.FormatMediaType(mediaType, parameters)
		}
	}
	if contentType == "" {
		return nil
	}
	return &contentType
}

// expand returns nil for a field that is not set, or that names a property which the message lacks.
func expand(template *adapter.Template, m *adapter.Outbound) *string {
	text, complete := template.Expand(m, time.Now(), func(value string) string { return value })
	if !complete || text == "" {
		return nil
	}
	return &text
}
