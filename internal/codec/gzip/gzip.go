// Package gzip is the stage that decodes and encodes gzip.
package gzip

import (
	"bufio"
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
	input, output := bufio.NewReader(in.Source.Open()), next("")
	var member gzip.Reader
	for startsMember(input) {
		err := member.Reset(input)
		if err == nil {
			member.Multistream(false)
			_, err = io.Copy(output, &member)
		}
		if err != nil {
			return fmt.Errorf("the gzip data is corrupt or cut short (%w); have it sent again", err)
		}
	}
	return skipPadding(input)
}

func startsMember(input *bufio.Reader) bool {
	head, _ := input.Peek(1) // the next read meets any error again
	return string(head) == magic[:1]
}

// skipPadding allows what fills a last block, or a line break that a transfer has added.
func skipPadding(input *bufio.Reader) error {
	for {
		switch b, err := input.ReadByte(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case b != 0 && b != ' ' && b != '\r' && b != '\n':
			return errors.New("other bytes follow the gzip data, and would be lost; have it sent again without them")
		}
	}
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
