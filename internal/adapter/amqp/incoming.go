package amqp

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/Azure/go-amqp"
	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// itemOf turns a broker's message into an input.
func (r *receiver) itemOf(m *amqp.Message) *adapter.Item {
	// Nobody can be told of a failure, and a broker may drop a message that is rejected.
	item := &adapter.Item{SuspendFailed: true}
	fields := m.Properties
	if fields == nil {
		fields = new(amqp.MessageProperties)
	}
	body := readBody(m, item)
	item.Body, item.Size = bytes.NewReader(body), int64(len(body))
	addField(item, message.AMQPMessageID, fields.MessageID)
	addField(item, message.AMQPCorrelationID, fields.CorrelationID)
	addField(item, message.AMQPSubject, pointedAt(fields.Subject))
	addField(item, message.AMQPGroupID, pointedAt(fields.GroupID))
	addField(item, message.AMQPReplyTo, pointedAt(fields.ReplyTo))
	addField(item, message.AMQPContentType, pointedAt(fields.ContentType))
	addField(item, message.AMQPHops, m.ApplicationProperties[hopsKey])
	if fields.ContentType != nil && item.Charset == "" {
		_, parameters, _ := mime.ParseMediaType(*fields.ContentType) // a garbled type names no character set
		item.Charset = parameters["charset"]
	}
	r.promote(m.ApplicationProperties, item)

	// The engine knows an input that has killed it by its source, so each message needs its own.
	if id, found := item.Context.Lookup(message.AMQPMessageID.Name); found {
		item.Source, item.Receipt = r.address+", message "+wording.Start(id.Value, 128), r.receipt(item.Context, body)
	} else {
		item.Source = fmt.Sprintf("%s, message with checksum %016x", r.address, xxhash.Sum64(body))
	}
	return item
}

func pointedAt(text *string) any {
	if text == nil {
		return nil
	}
	return *text
}

// addField keeps one of AMQP's own fields. An ID may be any bytes, which are then shown in hexadecimal.
func addField(item *adapter.Item, d message.Definition, value any) {
	if value == nil {
		return
	}
	text, valid := textOf(value, d.Type)
	if !valid && d.Type == datatype.String {
		text, valid = hex.EncodeToString([]byte(text)), true
	}
	if valid && text != "" {
		item.Context = append(item.Context, d.With(text))
	}
}

// readBody sets the item's Charset if the body is text, and its Failure if it is neither text nor bytes.
func readBody(m *amqp.Message, item *adapter.Item) []byte {
	switch value := m.Value.(type) {
	case string:
		item.Charset = "UTF-8" // whatever its XML declaration says
		return []byte(value)
	case []byte:
		return value
	case nil:
		if len(m.Data) == 1 {
			return m.Data[0]
		} else if m.Sequence == nil {
			return bytes.Join(m.Data, nil)
		}
	}
	item.Failure = message.Failf(message.DecodeFailed,
		"the message's body is an AMQP list, map or number, and is kept here in AMQP's encoding; have it sent as text or bytes")
	encoded, err := (&amqp.Message{Data: m.Data, Value: m.Value, Sequence: m.Sequence}).MarshalBinary()
	if err != nil { // the client reads a few values that it cannot write
		return fmt.Append(nil, m.Value, m.Sequence)
	}
	return encoded
}

// promote adds the application properties that the location trusts. One that
// cannot be promoted fails the message, which would otherwise be routed as if it had none.
func (r *receiver) promote(values map[string]any, item *adapter.Item) {
	if len(values) == 0 {
		return
	}
	for _, p := range r.config.Carried {
		value := values[p.FullName]
		if value == nil {
			value = values[p.Key]
		}
		if value == nil {
			continue
		}
		text, valid := textOf(value, p.Type)
		want := p.Type.Form()
		if utf8.RuneCountInString(text) > message.MaxPromotedLength {
			valid, want = false, fmt.Sprint("at most ", message.MaxPromotedLength, " characters long")
		}
		if valid {
			item.Context = item.Context.Set(p.With(text))
		} else if item.Failure == nil {
			item.Failure = message.Failf(message.BadPromotion,
				"the application property %s must be %s, and %s is not; have it sent again, or resume the message to publish it without that property",
				p.Key, want, wording.Quote(strings.ToValidUTF8(text, "\uFFFD")))
		}
	}
}

// receipt covers more than the message's ID, which a careless sender may use twice.
func (r *receiver) receipt(properties message.Context, body []byte) string {
	head := fmt.Appendf(make([]byte, 0, 512), "%q %q", r.env.Name, r.config.Node)
	for _, p := range properties {
		head = fmt.Appendf(head, " %s %d %s", p.Name, len(p.Value), p.Value)
	}
	digest := sha256.New()
	digest.Write(append(head, '\n'))
	digest.Write(body)
	return "amqp:" + hex.EncodeToString(digest.Sum(nil)[:16])
}
