package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/crashguard"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// prepare runs the send pipeline on one message of a call.
func (a *attempt) prepare(c *call, d *box.Delivery) (adapter.Outbound, error) {
	ctx, send := a.port.life.abort, a.settings.Send
	properties := &outboundProperties{message: &d.Message, transport: c.transport, attempts: d.Attempts}
	out := adapter.Outbound{ID: d.ID(), Resends: d.Resends, Properties: properties, Size: d.Size}
	if len(send.Encoders) == 0 {
		properties.storedCharset = func() string { return storedCharset(ctx, d) }
	}
	if send.Leaves(&d.Message) {
		out.Open = a.opener(func() io.Reader { return d.Open(ctx) })
		return out, nil
	}
	if c.prepared == nil {
		c.prepared = spool.New(a.port.engine.tempDir)
	}
	start := c.prepared.Size()
	var prepared pipeline.Prepared
	err := a.guarded(keyOfDelivery(a.port.name, d), func() (err error) {
		prepared, err = send.Process(ctx, c.prepared, &d.Message, sourceOf(ctx, d), a.port.engine.tempDir)
		return err
	})
	size := c.prepared.Size() - start
	properties.message, properties.charset, out.Size = prepared.Message, prepared.Content.Charset, size
	out.MediaType = prepared.Content.MediaType
	out.Open = a.opener(func() io.Reader { return io.NewSectionReader(c.prepared, start, size) })
	return out, err
}

func (a *attempt) guarded(key crashguard.Key, work func() error) error {
	return a.port.engine.guarded(a.port.life.abort, key, work)
}

func sourceOf(ctx context.Context, d *box.Delivery) stage.Source {
	return stage.Source{Stream: d.Open(ctx), Size: d.Size}
}

// errWithheld refuses a transport a body. The message goes back to its queue untried.
var errWithheld = errors.New("the port is stopping, has been asked to wait, or has lost its lease")

// opener checks the port and its lease before each message. A transport takes
// many at a time, and a node that was paused must not go on with them.
func (a *attempt) opener(open func() io.Reader) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		if a.port.life.stop.Err() != nil || !a.claim.Held() || a.port.retryAfter() > 0 {
			return nil, errWithheld
		}
		return storedBody{open()}, nil
	}
}

// outboundProperties adds what is known only on the way out to a message's context.
type outboundProperties struct {
	message   *message.Message
	transport *transport
	attempts  int
	// charset is that of the bytes to send, if the pipeline has said. If not, storedCharset may tell.
	charset       string
	storedCharset func() string
}

func (p *outboundProperties) Lookup(name message.Name) (message.Property, bool) {
	switch name {
	case message.OutboundTransportLocation.Name:
		return message.OutboundTransportLocation.With(p.transport.address), true
	case message.OutboundTransportType.Name:
		return message.OutboundTransportType.With(p.transport.config.Transport()), true
	case message.RetryCount.Name:
		return message.RetryCount.With(strconv.Itoa(p.attempts)), true
	case message.TargetCharset.Name:
		charset := p.charset
		if charset == "" && p.storedCharset != nil { // only a transport that asks pays for the read
			charset = p.storedCharset()
		}
		return message.TargetCharset.With(charset), charset != ""
	}
	return p.message.Lookup(name)
}

// storedCharset names the character set of a stored body, or is empty if nothing says.
func storedCharset(ctx context.Context, d *box.Delivery) string {
	label, _ := d.Lookup(message.SourceCharset.Name)
	if d.Corrected {
		label.Value = "" // it was the original's
	} else if d.Type != "" || d.Envelope != nil {
		return "UTF-8" // as the disassembler wrote it
	}
	head, _ := io.ReadAll(io.LimitReader(d.Open(ctx), 1<<10)) // sending the body reports any error
	_, name, markSize := xmlscan.DetectCharset(head, label.Value)
	if name == "UTF-8" && label.Value == "" && markSize == 0 && !bytes.HasPrefix(head, []byte("<?xml")) && d.Type == "" {
		return ""
	}
	return name
}

// storedBody marks the store's errors, to tell them from the destination's.
type storedBody struct{ io.Reader }

func (b storedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = storeError{err}
	}
	return n, err
}

func (storedBody) Close() error { return nil }

type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }
