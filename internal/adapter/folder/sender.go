package folder

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/postroom-io/postroom/internal/adapter"
)

const (
	// bulkBatch is the size from which one flush beats a sync for each file.
	bulkBatch = 16
	// writersAtOnce hides the wait for each file's sync, or for the network.
	writersAtOnce = 16
)

// Sender writes messages to a folder. It implements adapter.Sender.
type Sender struct {
	fs       FS
	settings SendSettings
	env      adapter.Env
	capacity adapter.Capacity
	// prefix starts the names of this port's working files.
	prefix string

	names     sharedSync
	appending sync.Mutex
	litter    litter
	// placing lets one message at a time look whether a name is free and take it.
	placing [64]sync.Mutex
	placed  placements
	// cannotDelete is set once the folder has refused to let a note be deleted.
	cannotDelete atomic.Bool
}

// NewSender returns a sender for settings that have been checked.
func NewSender(folder FS, settings SendSettings, env adapter.Env, capacity adapter.Capacity) *Sender {
	prefix := ownPrefix + shortHash(env.Name) + "-"
	return &Sender{fs: folder, settings: settings, env: env, capacity: capacity, prefix: prefix}
}

// delivery is one message on its way into the folder.
type delivery struct {
	*adapter.Outbound
	result *adapter.Result
	name   string
	// replaces is set if a file of that name is to be overwritten.
	replaces bool
	// unnoted is set if a note would be of no use, since it could not be read.
	unnoted bool
	// offset is where an appended message starts.
	offset int64
	// temp holds the whole body, until it is renamed or removed.
	temp string
	// written is set if the last writeAll made this delivery's file.
	written bool
}

func (d *delivery) fail(err error) { *d.result = adapter.Result{Status: adapter.Retry, Err: err} }

// ready reports whether the delivery can go on to its next step.
func (d *delivery) ready() bool { return d.written && d.result.Status == adapter.Untried }

func (d *delivery) failed() bool { return d.result.Err != nil }

func (s *Sender) done(d *delivery, name string) {
	if interchange, guarded := s.guardedInterchange(d); guarded {
		s.placed.add(interchange, s.fs.Path(name), d.ID)
	}
	*d.result = adapter.Result{Status: adapter.Done, Where: s.fs.Path(name)}
}

// Send implements adapter.Sender.
func (s *Sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	return s.send(ctx, batch, ordered, func(deliveries []*delivery) {
		if s.settings.Mode == Append {
			s.appendAll(ctx, deliveries, ordered)
			return
		}
		s.writeAll(ctx, deliveries, ordered, func(d *delivery, sync bool) error { return s.stage(ctx, d, sync) })
		if s.keepsNotes() {
			s.noteAll(ctx, s.sift(deliveries, ordered), ordered)
		}
		s.placeAll(ctx, deliveries, ordered)
	})
}

// send names the messages, has write deliver them, and makes that durable.
func (s *Sender) send(ctx context.Context, batch []adapter.Outbound, ordered bool, write func([]*delivery)) []adapter.Result {
	results := make([]adapter.Result, len(batch))
	var deliveries []*delivery
	for i := range batch {
		name, complete, err := s.settings.fileName(&batch[i], time.Now())
		if err == nil {
			// Where a name has a time in it, or lacks a value, a second use is an accident.
			replaces := s.settings.Mode == Overwrite && complete && !s.settings.template.HasClock()
			deliveries = append(deliveries, &delivery{Outbound: &batch[i], result: &results[i], name: name, replaces: replaces})
		} else if results[i] = (adapter.Result{Status: adapter.Permanent, Err: err}); ordered {
			break
		}
	}
	if s.reach(deliveries) {
		s.retryRemovals(ctx)
		write(deliveries)
		done := slices.DeleteFunc(deliveries, func(d *delivery) bool { return d.result.Status != adapter.Done })
		s.syncNames(done)
		s.reach(done) // the share may have gone meanwhile, and left the files beneath its mount point
	}
	if first := slices.IndexFunc(results, func(r adapter.Result) bool { return r.Status != adapter.Done }); ordered && first >= 0 {
		clear(results[first+1:])
	}
	return results
}

// reach fails the deliveries unless the folder is the one that is meant.
func (s *Sender) reach(deliveries []*delivery) bool {
	err := s.fs.Reach()
	if err != nil {
		for _, d := range deliveries {
			d.fail(err)
		}
	}
	return err == nil
}

// syncNames syncs the folder, and fails the deliveries if it cannot.
func (s *Sender) syncNames(deliveries []*delivery) {
	if len(deliveries) == 0 {
		return
	}
	if err := s.names.wait(s.fs); err != nil {
		for _, d := range deliveries {
			d.fail(fmt.Errorf("cannot sync %s: %w", s.fs.Path(""), err))
		}
	}
}

// writeAll makes one file for each delivery, and has them all synced. It marks
// the deliveries for which that worked as written.
func (s *Sender) writeAll(ctx context.Context, deliveries []*delivery, ordered bool, write func(d *delivery, sync bool) error) {
	for _, d := range deliveries {
		d.written = false
	}
	var finishBulk func() error
	if len(deliveries) >= bulkBatch {
		finishBulk = s.fs.BeginBulk()
	}
	var writers errgroup.Group
	var broken atomic.Bool
	writers.SetLimit(writersAtOnce)
	for _, d := range deliveries {
		if ctx.Err() != nil || ordered && broken.Load() {
			break
		}
		one := func() error {
			err := write(d, finishBulk == nil)
			if d.written = err == nil; err != nil && ctx.Err() == nil {
				d.fail(fmt.Errorf("cannot write %s: %w", s.fs.Path(d.name), err))
				broken.Store(true)
			}
			return nil
		}
		if finishBulk != nil {
			_ = one() // nothing here waits, and threads would only fight over the folder
		} else {
			writers.Go(one)
		}
	}
	_ = writers.Wait()
	if finishBulk == nil {
		return
	}
	if err := finishBulk(); err != nil {
		for _, d := range deliveries {
			d.fail(fmt.Errorf("cannot sync %s: %w", s.fs.Path(d.name), err))
		}
	}
}

// stage writes the body under a temporary name.
func (s *Sender) stage(ctx context.Context, d *delivery, sync bool) error {
	// The random part keeps a node that lost its lease from renaming the
	// half-written file of the node that took over.
	temp := s.prefix + d.ID.String() + "." + randomText(8) + tempSuffix
	err := s.writeFile(temp, sync, func(w io.Writer) error { return copyBody(ctx, w, d.Outbound) })
	if err == nil {
		d.temp = temp
	}
	return err
}

// writeFile leaves either a whole new file or none.
func (s *Sender) writeFile(name string, sync bool, write func(io.Writer) error) error {
	file, err := s.fs.Create(name)
	if err != nil {
		return err
	}
	if err = write(file); err == nil && sync {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = s.remove(name)
	}
	return err
}

func copyBody(ctx context.Context, to io.Writer, m *adapter.Outbound) error {
	body, err := m.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	copied, err := adapter.Copy(stoppable{ctx, to}, body)
	if err == nil && m.Size >= 0 && copied != m.Size {
		return fmt.Errorf("the body has %d bytes where %d were expected", copied, m.Size)
	}
	return err
}

// stoppable lets a shutdown interrupt a long transfer.
type stoppable struct {
	ctx context.Context
	io.Writer
}

func (w stoppable) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

// Capacity implements adapter.Sender.
func (s *Sender) Capacity() adapter.Capacity { return s.capacity }

// Close implements adapter.Sender.
func (s *Sender) Close() error { return s.fs.Close() }
