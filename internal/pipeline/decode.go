package pipeline

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// Decoder is a decoder, under the name that it has in the configuration.
type Decoder struct {
	Name string
	stage.Decoder
}

func namesOf(decoders []Decoder) (names []string) {
	for _, d := range decoders {
		names = append(names, d.Name)
	}
	return names
}

// decodersAfter leaves out those that an input has passed, and any put before them since.
func (p *Receive) decodersAfter(passed []string) []Decoder {
	left := p.Decoders
	for _, name := range passed {
		left = left[1+slices.IndexFunc(left, func(d Decoder) bool { return d.Name == name }):]
	}
	return left
}

// decode replaces the sources by what the decoder makes of them. They share one
// spool, so that an archive of many entries takes no more memory than one of a few.
func (r *reading) decode(ctx context.Context, decoder Decoder, limits stage.Limits) error {
	buffer := spool.New(r.in.TempDir)
	r.out.spools = append(r.out.spools, buffer)
	output := newBoundedWriter(buffer, r.in.Source.Size, limits)
	var decoded []stage.Source
	var starts []int64
	for _, source := range r.out.Sources {
		in := r.in
		var input *guarded
		in.Source, input = guard(ctx, source, limits)
		err := decoder.Decode(ctx, in, func(entry string) io.Writer {
			decoded = append(decoded, stage.Source{Charset: source.Charset, Entry: path.Join(source.Entry, entry)})
			starts = append(starts, buffer.Size())
			return output
		})
		err = blame(ctx, err, input, output, message.DecodeFailed)
		if failure, failed := errors.AsType[*message.Failure](err); failed && len(r.out.Sources) > 1 {
			return inEntry(source, failure)
		} else if err != nil {
			return err
		}
	}
	if len(decoded) == 0 {
		return message.Failf(message.EmptyInput, "%s finds no file in the input; have it sent again", decoder.Name)
	}
	starts = append(starts, buffer.Size())
	for i := range decoded {
		decoded[i].Size = starts[i+1] - starts[i]
		decoded[i].Stored = io.NewSectionReader(buffer, starts[i], decoded[i].Size)
	}
	if len(r.out.Sources) == 1 && len(decoded) == 1 {
		r.out.Suspendable, r.out.DecodedBy = decoded[0], append(slices.Clone(r.out.DecodedBy), decoder.Name)
	}
	r.out.Sources = decoded
	return nil
}
