package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/spool"
)

// Named is files that were named on the command line. They are left in place.
type Named struct {
	// Paths may hold "-", for Stdin.
	Paths []string
	Stdin io.Reader
}

// NewDrainer returns what offers the files to a sink, in order.
func (n Named) NewDrainer(env adapter.Env) adapter.Drainer { return namedDrainer{n, env.TempDir} }

type namedDrainer struct {
	named   Named
	tempDir string
}

func (d namedDrainer) Drain(ctx context.Context, sink adapter.Sink) error {
	for i, path := range d.named.Paths {
		var err error
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("stopped before %s was received; the %d named before it were", path, i)
		case path == "-":
			err = d.submitStdin(ctx, sink)
		default:
			_, err = Submit(ctx, path, d.tempDir, sink)
		}
		if err != nil {
			return fmt.Errorf("%s was not received: %w", path, err)
		}
	}
	return nil
}

func (d namedDrainer) submitStdin(ctx context.Context, sink adapter.Sink) error {
	copied := spool.New(d.tempDir)
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(copied, d.named.Stdin)
		done <- err
	}()
	select {
	case <-ctx.Done(): // a read of a terminal cannot be interrupted
		return errors.New("stopped before its end")
	case err := <-done:
		defer copied.Close()
		if err == nil {
			_, err = sink(ctx, &adapter.Item{Source: "standard input", Body: copied, Size: copied.Size(), SuspendFailed: true})
		}
		return err
	}
}
