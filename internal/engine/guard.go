package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/crashguard"
	"github.com/postroom-io/postroom/internal/message"
)

// openGuard never keeps the engine from starting, as on a full disk it must still send.
func (e *Engine) openGuard() {
	var err error
	if e.guard, err = crashguard.Open(e.stateDir, ".postroom-running-"); err != nil && !e.alone {
		// A node's configuration may lie in a folder that it cannot write.
		e.guard, err = crashguard.Open(os.TempDir(), ".postroom-running-"+e.node.StoreID()+"-")
	}
	if err != nil {
		e.log.Warn("input that kills the engine will not be set aside", "error", err)
	}
}

// guarded runs a pipeline on one input. If that input has killed the engine
// before, it returns a *message.Failure instead.
func (e *Engine) guarded(ctx context.Context, key crashguard.Key, work func() error) error {
	err := e.guard.Run(key, func() error {
		err := work()
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w: %w", crashguard.ErrUnfinished, err)
		}
		return err
	})
	if convicted, ok := errors.AsType[*crashguard.Convicted](err); ok {
		return message.Failf(message.CrashedEngine, "the engine died while working on it, and again with nothing else in progress, so it has been set aside: %s", convicted.Cause)
	}
	return err
}

// keyOfMessage stands for a message or a batch at one port.
func keyOfMessage(port string, id message.ID) crashguard.Key {
	return crashguard.Key(xxhash.Sum64String(port) ^ xxhash.Sum64(id[:]))
}

// keyOfDelivery changes with each resume, so that an operator can have it tried again.
func keyOfDelivery(port string, d *box.Delivery) crashguard.Key {
	return keyOfMessage(port, d.ID()) + crashguard.Key(d.Changed.UnixMilli())
}

// keyOfItem goes by a file's name and size. Posts share a name, so their start counts too.
func keyOfItem(l *config.Location, item *adapter.Item) crashguard.Key {
	sample := make([]byte, 8, 8+1024)
	binary.LittleEndian.PutUint64(sample, uint64(item.Size))
	if l.Traits.Listens {
		n, _ := item.Body.ReadAt(sample[8:cap(sample)], 0) // the pipeline reports any error
		sample = sample[:8+n]
	}
	return crashguard.Key(xxhash.Sum64String(item.Source) ^ xxhash.Sum64(sample))
}
