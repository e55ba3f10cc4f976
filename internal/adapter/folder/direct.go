package folder

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/spool"
)

// DirectSender writes each message under its final name, and makes no working
// files. It is for servers that act on an upload as soon as it is closed.
type DirectSender struct {
	*Sender
	// Create opens a file unless it exists, and Replace whether or not it does.
	Create, Replace func(name string) (File, error)
	// begun maps a message to the name of a file that may hold a part of it.
	begun sync.Map
}

// Send implements adapter.Sender.
func (s *DirectSender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	return s.send(ctx, batch, ordered, func(deliveries []*delivery) {
		for _, d := range deliveries {
			s.sendOne(ctx, d)
			if ctx.Err() != nil && d.failed() {
				*d.result = adapter.Result{}
			}
			if ctx.Err() != nil || ordered && d.failed() {
				return
			}
		}
	})
}

// sendOne reads the whole body first, so that one that fails uploads nothing.
func (s *DirectSender) sendOne(ctx context.Context, d *delivery) {
	body := spool.New(s.env.TempDir)
	defer body.Close()
	if parts := s.gather(ctx, []*delivery{d}, true, body); len(parts) > 0 {
		s.underName(ctx, d, func(d *delivery) error { return s.upload(ctx, d, parts[0].body) })
	}
}

func (s *DirectSender) upload(ctx context.Context, d *delivery, body io.Reader) error {
	create := s.Create
	if earlier, _ := s.begun.Load(d.ID); d.replaces || earlier == d.name || s.settings.template.Identifies() {
		create = s.Replace
	} else if earlier != nil {
		_ = s.fs.Remove(earlier.(string)) // its name had a time in it
	}
	file, err := create(d.name)
	if err != nil {
		return err
	}
	if _, err = adapter.Copy(stoppable{ctx, file}, body); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		if ignoreMissing(s.fs.Remove(d.name)) != nil {
			s.begun.Store(d.ID, d.name)
			return err
		}
	}
	s.begun.Delete(d.ID)
	return err
}

// Settled implements adapter.Sender. There are no notes to drop.
func (*DirectSender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}
