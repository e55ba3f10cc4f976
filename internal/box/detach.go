package box

import (
	"bytes"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
)

// detach copies what m shares with its chunk, so that a few messages do not keep a megabyte alive.
func (m *Stored) detach() {
	m.ReceivePort, m.Location, m.Source = strings.Clone(m.ReceivePort), strings.Clone(m.Location), strings.Clone(m.Source)
	m.Interchange = &message.Interchange{ID: m.Interchange.ID, Context: detachedContext(m.Interchange.Context)}
	m.Envelope, m.Type, m.Context, m.Body = detachedEnvelope(m.Envelope), strings.Clone(m.Type), detachedContext(m.Context), bytes.Clone(m.Body)
	if m.Failed != nil {
		failed := *m.Failed
		failed.Interchange, failed.Envelope = m.Interchange, m.Envelope
		failed.Type, failed.Context = strings.Clone(failed.Type), detachedContext(failed.Context)
		m.Failed = &failed
	}
}

func detachedEnvelope(e *message.Envelope) *message.Envelope {
	if e == nil {
		return nil
	}
	return &message.Envelope{Number: e.Number, Type: strings.Clone(e.Type), Parent: detachedEnvelope(e.Parent), Context: detachedContext(e.Context)}
}

// detachedContext leaves long values shared, since all of an envelope's messages may have them.
func detachedContext(c message.Context) message.Context {
	c = slices.Clip(slices.Clone(c))
	for i := range c {
		if len(c[i].Value) < longValueSize {
			c[i].Value = strings.Clone(c[i].Value)
		}
	}
	return c
}
