// Package alert tells people and programs of what needs attention, and of its
// end. It changes nothing: a message that it tells of stays where it is.
package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/ops"
)

// Watcher looks at an engine's status, and sends the alerts of its application.
type Watcher struct {
	App func() *config.App
	// Status gives what needs attention, as `postroom status` shows it.
	Status func(context.Context) (*ops.Status, error)
	// Node is this node's name.
	Node string
	Log  *slog.Logger
	// SetTrouble records why an alert cannot be sent, or with nil that it can.
	SetTrouble func(alert string, trouble error)
}

const (
	// The status is read this often, or more often where an alert's after is shorter.
	longestInterval  = 10 * time.Second
	shortestInterval = 100 * time.Millisecond
	statusTimeout    = 30 * time.Second
)

// Run works until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	trackers := map[string]*tracker{}
	for ctx.Err() == nil {
		app, interval := w.App(), longestInterval
		for _, alert := range app.Alerts {
			interval = max(min(interval, alert.After/2), shortestInterval)
		}
		for name := range trackers {
			if !slices.ContainsFunc(app.Alerts, func(a *config.Alert) bool { return a.Name == name }) {
				delete(trackers, name)
				w.SetTrouble(name, nil)
			}
		}
		if len(app.Alerts) > 0 {
			w.look(ctx, app, trackers)
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func (w *Watcher) look(ctx context.Context, app *config.App, trackers map[string]*tracker) {
	reading, cancel := context.WithTimeout(ctx, statusTimeout)
	status, err := w.Status(reading)
	if cancel(); ctx.Err() != nil {
		return
	}
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, alert := range app.Alerts {
		t := trackers[alert.Name]
		if t == nil {
			t = new(tracker)
			trackers[alert.Name] = t
		}
		switch now := time.Now(); {
		case err != nil: // nodes meet only in the store, so each speaks for itself
			t.observeAlso(now, ops.Notice{Level: ops.LevelError, Kind: storeKind, Subject: w.Node, Text: fmt.Sprintf("Node %s cannot reach the store: %v", w.Node, err)})
		case w.speaks(status):
			t.observe(now, slices.DeleteFunc(slices.Clone(status.Attention), func(n ops.Notice) bool { return alert.ErrorsOnly && n.Level != ops.LevelError }))
		default:
			t.leaveToAnother(now)
		}
		if due := t.due(time.Now(), alert); due != nil {
			senders.Go(func() {
				err := w.send(ctx, app, alert, due)
				if t.attempted(time.Now(), due, err == nil); ctx.Err() == nil {
					w.SetTrouble(alert.Name, err)
				}
			})
		}
	}
}

// speaks reports whether this is the node that has run longest, which tells of what all can see.
func (w *Watcher) speaks(status *ops.Status) bool {
	alive := slices.DeleteFunc(slices.Clone(status.Nodes), func(n ops.Node) bool { return !n.Alive })
	return len(alive) == 0 || slices.MinFunc(alive, func(a, b ops.Node) int {
		return cmp.Or(a.Started.Compare(b.Started), strings.Compare(a.Name, b.Name))
	}).Name == w.Node
}

func (w *Watcher) send(ctx context.Context, app *config.App, alert *config.Alert, news *news) error {
	if alert.Unready != nil {
		return alert.Unready
	}
	sender, err := alert.Transport.NewSender(adapter.Env{Name: "alert " + alert.Name, Log: w.Log.With("alert", alert.Name)})
	if err != nil {
		return err
	}
	defer sender.Close()
	batch := []adapter.Outbound{news.outbound(filepath.Base(app.Dir), w.Node, alert.Transport.Traits().ForPeople)}
	results := sender.Send(ctx, batch, false)
	if sender.Settled(ctx, batch, results); results[0].Status != adapter.Done {
		return cmp.Or(results[0].Err, errors.New("it was not sent"))
	}
	return nil
}
