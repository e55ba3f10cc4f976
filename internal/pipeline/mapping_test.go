package pipeline_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
)

// mapFunc is a map that takes every document.
type mapFunc func(w io.Writer, m *message.Message) error

func (f mapFunc) For(string) stage.Transformer { return f }

func (mapFunc) String() string { return "m" }

func (f mapFunc) Transform(_ context.Context, w io.Writer, m *message.Message, _ bool) (stage.Content, error) {
	return stage.Content{}, f(w, m)
}

// mapMany passes a hundred small documents, which are one worker's share, through a map.
func mapMany(t *testing.T, recoverable bool, f mapFunc) *pipeline.Processed {
	t.Helper()
	p, _ := load(t, fmt.Sprintf("body: /all, recoverable: %t", recoverable), "")
	inspector, err := xmlsplit.NewOutputInspector(new(catalog.Catalog), stage.Reading{AllowUnrecognized: true})
	if err != nil {
		t.Fatal(err)
	}
	p.Mapping = &pipeline.Mapping{Maps: f, Inspector: inspector}
	processed, err := process(t, p, "<all>"+strings.Repeat("<a/>", 100)+"</all>", pipeline.Start{})
	if err != nil {
		t.Fatal(err)
	}
	return processed
}

func TestMappingStopsOnceTheInterchangeHasFailed(t *testing.T) {
	var runs atomic.Int32
	processed := mapMany(t, false, func(io.Writer, *message.Message) error {
		runs.Add(1)
		return message.Failf(message.MapFailed, "endless")
	})
	if processed.Failure == nil || processed.Failure.Sequence != 1 || runs.Load() != 1 {
		t.Errorf("got %v after %d runs", processed.Failure, runs.Load())
	}
}

func TestLargeOutputsAreNotGatheredInMemory(t *testing.T) {
	output := func(sequence int) string {
		return fmt.Sprintf(`<b n="%d">%s</b>`, sequence, strings.Repeat("x", 200<<10))
	}
	most := 0
	processed := mapMany(t, true, func(w io.Writer, m *message.Message) error {
		most = max(most, w.(*bytes.Buffer).Len())
		if _, err := io.WriteString(w, output(m.Sequence)); err != nil || m.Sequence%30 != 0 {
			return err
		}
		return message.Failf(message.MapFailed, "unlucky")
	})
	sequence := 0
	for m, err := range processed.Documents.Messages() {
		if sequence++; err != nil {
			t.Fatal(err)
		}
		if fails := sequence%30 == 0; (m.Failure != nil) != fails || !fails && string(m.Body) != output(sequence) {
			t.Errorf("document %d is %.20s, with %v", sequence, m.Body, m.Failure)
		}
	}
	if sequence != 100 || most > 4<<20 {
		t.Errorf("got %d documents, and %d bytes were held", sequence, most)
	}
}
