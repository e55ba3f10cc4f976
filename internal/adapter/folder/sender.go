package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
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
	appetite adapter.Appetite
	// prefix starts the names of this port's working files.
	prefix string

	names     sharedSync
	appending sync.Mutex
	sweeper   sweeper
}

// NewSender returns a sender for settings that have been checked.
func NewSender(folder FS, settings SendSettings, env adapter.Env, appetite adapter.Appetite) *Sender {
	prefix := fmt.Sprintf("%s%08x-", ownPrefix, uint32(xxhash.Sum64String(env.Name)))
	return &Sender{fs: folder, settings: settings, env: env, appetite: appetite, prefix: prefix}
}

// delivery is one message on its way into the folder.
type delivery struct {
	*adapter.Outbound
	result *adapter.Result
	name   string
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
	*d.result = adapter.Result{Status: adapter.Done, Where: s.fs.Path(name)}
}

// Send implements adapter.Sender.
func (s *Sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	s.sweep(ctx, false)
	results := make([]adapter.Result, len(batch))
	var deliveries []*delivery
	for i := range batch {
		name, _ := s.settings.template.Expand(&batch[i], time.Now(), escapeValue)
		if err := checkName(name); err == nil {
			deliveries = append(deliveries, &delivery{Outbound: &batch[i], result: &results[i], name: name})
		} else if results[i] = (adapter.Result{Status: adapter.Permanent, Err: err}); ordered {
			break
		}
	}
	if s.settings.Mode == Append {
		s.appendAll(ctx, deliveries, ordered)
	} else {
		s.writeAll(ctx, deliveries, ordered, func(d *delivery, sync bool) error { return s.stage(ctx, d, sync) })
		if s.keepsNotes() {
			s.noteAll(ctx, s.sift(deliveries, ordered), ordered)
		}
		s.placeAll(deliveries, ordered)
	}
	s.syncNames(slices.DeleteFunc(deliveries, func(d *delivery) bool { return d.result.Status != adapter.Done }))
	if first := slices.IndexFunc(results, func(r adapter.Result) bool { return r.Status != adapter.Done }); ordered && first >= 0 {
		clear(results[first+1:])
	}
	return results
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
		s.remove(name)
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

// placeAll gives the staged files their names, in order.
func (s *Sender) placeAll(deliveries []*delivery, ordered bool) {
	stopped := false
	for _, d := range deliveries {
		if d.ready() && !stopped {
			if err := s.place(d); err != nil {
				s.failToPlace(d, err)
			}
		}
		if d.temp != "" {
			s.abandon(d.temp)
		}
		stopped = ordered && d.result.Status != adapter.Done
	}
}

func (s *Sender) failToPlace(d *delivery, err error) {
	if errors.Is(err, fs.ErrExist) {
		d.fail(fmt.Errorf("%s already exists and is not this message; move it away, or put %%MessageID%% in the port's name, or set its mode", s.fs.Path(d.name)))
	} else {
		d.fail(fmt.Errorf("cannot write %s: %w", s.fs.Path(d.name), err))
	}
}

func (s *Sender) place(d *delivery) error {
	rename := s.fs.RenameNew
	if s.settings.Mode == Overwrite {
		rename = s.fs.Rename
	}
	switch err := rename(d.temp, d.name); {
	case err == nil:
		d.temp = ""
	case errors.Is(err, fs.ErrExist) && !s.keepsNotes():
		if same, readErr := s.holds(d, note{Name: d.name}); !same {
			return cmp.Or(readErr, err)
		}
	default:
		return err
	}
	s.done(d, d.name)
	return nil
}

// Appetite implements adapter.Sender.
func (s *Sender) Appetite() adapter.Appetite { return s.appetite }

// Close implements adapter.Sender.
func (s *Sender) Close() error { return s.fs.Close() }
