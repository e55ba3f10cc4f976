package engine

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
)

// panicsOnce stands in for a fault that strikes while the pipeline reads.
type panicsOnce struct {
	*strings.Reader
	done bool
}

func (p *panicsOnce) ReadAt(into []byte, offset int64) (int, error) {
	if !p.done {
		p.done = true
		panic("a fault")
	}
	return p.Reader.ReadAt(into, offset)
}

func TestAPanicSuspendsOnlyItsInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "postroom.yaml")
	if err := os.WriteFile(path, []byte("receive: {p: {locations: {l: {file: {folder: in}}}}}"), 0o644); err != nil {
		t.Fatal(err)
	}
	app, err := config.Load(path, builtin.Parts)
	if err != nil {
		t.Fatal(err)
	}
	e, err := Open(t.Context(), app, Options{Node: "test", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	item := &adapter.Item{Body: &panicsOnce{Reader: strings.NewReader("<a/>")}, Size: 4, SuspendFailed: true}
	answer, err := e.receive(t.Context(), e.plan.Load(), app.Locations[0], item)
	if err != nil || !answer.Stored() || answer.Failure.Code != message.Internal {
		t.Errorf("the answer is %+v, %v", answer, err)
	}
}
