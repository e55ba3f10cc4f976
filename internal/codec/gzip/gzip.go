// Package gzip is the stage that decodes and encodes gzip.
package gzip

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/postroom-io/postroom/internal/codec"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

const magic = "\x1f\x8b"

// Codec has no settings.
type Codec struct{}

// NewDecoder implements stage.DecoderSettings.
func (c *Codec) NewDecoder(stage.Setup) (stage.Decoder, error) { return c, nil }

// NewEncoder implements stage.EncoderSettings.
func (c *Codec) NewEncoder(stage.Setup) (stage.Encoder, error) { return c, nil }

// Decode implements stage.Decoder.
func (*Codec) Decode(_ context.Context, in stage.Input, next func(string) io.Writer) error {
	if !in.Source.HasPrefix(magic) {
		return errors.New("the input is not in gzip format; have it sent compressed, or to a location that does not decode")
	}
	reader, err := gzip.NewReader(in.Source.Open())
	if err == nil {
		_, err = io.Copy(next(""), reader)
	}
	if err != nil {
		return fmt.Errorf("the gzip data is corrupt or cut short (%w); have it sent again", err)
	}
	return nil
}

// Complete implements stage.Completer. A checksum ends the data, so what decodes is whole.
func (*Codec) Complete(_ context.Context, source stage.Source, failure *message.Failure) (stage.Completeness, error) {
	return codec.Completeness(source, magic, failure), nil
}

// A writer has large tables, and most messages are small.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Encode implements stage.Encoder.
func (*Codec) Encode(_ context.Context, w io.Writer, out stage.Output) (stage.Content, error) {
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(w)
	_, err := io.Copy(writer, out.Source.Open())
	return stage.Content{MediaType: "application/gzip"}, errors.Join(err, writer.Close())
}
