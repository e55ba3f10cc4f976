package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/spool"
)

// Files are inputs named on the command line. They are left in place.
type Files struct {
	// Location is the ID of the location whose pipeline they go through.
	Location string
	// Paths may hold "-", for Stdin.
	Paths []string
	Stdin io.Reader
}

// NewFiles checks the names before anything is received, so that a slip in the
// last one does not leave the user to work out which of the others were taken.
func NewFiles(app *config.App, location string, paths []string, stdin io.Reader) (Files, error) {
	if len(paths) == 0 && location == "" {
		return Files{}, nil
	}
	l, err := app.Location(location)
	if err != nil {
		return Files{}, err
	}
	if l.Disabled != "" {
		return Files{}, fmt.Errorf("location %q is disabled: %s", l.ID(), l.Disabled)
	}
	for _, path := range paths {
		if path == "-" {
			continue
		}
		if info, err := os.Stat(path); err != nil {
			return Files{}, err
		} else if info.IsDir() {
			return Files{}, fmt.Errorf("%s is a folder; name the files in it", path)
		}
		if watcher := app.Watcher(path); watcher != nil {
			return Files{}, fmt.Errorf("%s is in the drop folder of location %q, so naming it would receive it twice; leave the name out, or move the file", path, watcher.ID())
		}
	}
	return Files{Location: l.ID(), Paths: paths, Stdin: stdin}, nil
}

func (e *Engine) receiveFiles(s shift, files Files) error {
	p := e.plan.Load()
	for i, path := range files.Paths {
		if s.stop.Err() != nil {
			return fmt.Errorf("stopped before %s was received; the %d named before it were", path, i)
		}
		if err := e.receiveFile(s, p, files, path); err != nil {
			return fmt.Errorf("%s was not received: %w", path, err)
		}
	}
	return nil
}

func (e *Engine) receiveFile(s shift, p *plan, files Files, path string) error {
	sink := func(ctx context.Context, item *adapter.Item) (adapter.Answer, error) {
		return e.receive(ctx, p, p.locations[files.Location], item)
	}
	if path != "-" {
		_, err := file.Submit(s.abort, path, e.tempDir, sink)
		return err
	}
	copied := spool.New(e.tempDir)
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(copied, files.Stdin)
		done <- err
	}()
	select {
	case <-s.stop.Done(): // a read of a terminal cannot be interrupted
		return errors.New("stopped before its end")
	case err := <-done:
		defer copied.Close()
		if err == nil {
			_, err = sink(s.abort, &adapter.Item{Source: "standard input", Body: copied, Size: copied.Size(), SuspendFailed: true})
		}
		return err
	}
}
