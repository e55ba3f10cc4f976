package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
)

const (
	// tick is how often the engine looks at switches, windows and files, and
	// how long a worker rests after an error.
	tick = time.Second
	// grace is how long work in progress may take once the engine is told to stop.
	// With the time to record it, that is within the ten seconds that Docker allows.
	grace = 7 * time.Second
)

// job is something that should be running.
type job struct {
	// settings stand for what the job was started with. If they change, it is restarted.
	settings any
	run      func(lifetime) error
	// listens is set on a location with that trait.
	listens bool
	// priority is a send port's, and otherwise 0.
	priority int
}

// jobs lists what the plan wants running at that time.
func (e *Engine) jobs(p *plan, now time.Time) map[subject]job {
	now = now.In(p.app.Zone)
	jobs := map[subject]job{{KindStore, "resumed messages"}: {run: e.resumeAll}}
	for id, l := range p.locations {
		if l.Disabled == "" && p.states.Locations[id] == config.Started && l.Window.Open(now) {
			// A new pipeline takes effect without a restart, and so without refusing a connection.
			jobs[subject{KindLocation, id}] = job{settings: l.Signature, listens: l.Traits.Listens, run: func(life lifetime) error { return e.receiveAll(life, l) }}
		}
	}
	for _, port := range p.app.SendPorts {
		if port.Disabled == "" && p.states.Subscribers[port.Name] == config.Started && port.Window.Open(now) {
			jobs[subject{KindSend, port.Name}] = job{
				settings: port.Signature, priority: port.Priority, run: func(life lifetime) error { return e.sendAll(life, port) },
			}
		}
	}
	for _, group := range p.app.Groups {
		if members := p.receiver.Router.Queues(group.Name); members != nil && p.states.Subscribers[group.Name] == config.Started {
			jobs[subject{KindGroup, group.Name}] = job{settings: strings.Join(members, "\n"), run: func(life lifetime) error { return e.forwardAll(life, group.Name, members) }}
		}
	}
	return jobs
}

// worker is a running job.
type worker struct {
	settings any
	stop     context.CancelFunc
	// A worker that has been told to stop is paused, or else superseded by one with other settings.
	paused, superseded bool
	done               chan struct{}
}

// Run works until ctx ends, and then lets the work in progress finish. It also
// receives the named inputs. Trouble with a port, a location or the store does not end
// it: that is reported, and tried again.
func (e *Engine) Run(ctx context.Context, named NamedInputs) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	life, release := newLifetime(ctx)
	defer release()
	e.logWarnings(e.App())

	var background sync.WaitGroup
	var namedErr error
	background.Go(func() {
		if namedErr = e.receiveNamed(life, named); namedErr != nil {
			stop()
		}
	})
	background.Go(func() { e.watchFiles(ctx) })
	background.Go(func() { e.watchSwitches(ctx) })
	background.Go(func() { e.keepHouse(ctx) })

	workers := map[subject]*worker{}
	e.reconcile(life, workers, &background)
	e.running.Store(true)
	e.log.Info("engine started", "store", box.Redact(e.App().Store), "locations", len(e.App().Locations), "send_ports", len(e.App().SendPorts))
	for ctx.Err() == nil {
		select {
		case <-time.After(tick):
		case <-e.changed:
		case <-ctx.Done():
			continue
		}
		e.reconcile(life, workers, &background)
	}
	e.running.Store(false)
	e.log.Info("stopping once the work in progress is done")
	background.Wait()
	e.log.Info("engine stopped")
	return namedErr
}

// reconcile stops and starts workers to match the plan. It waits for none of
// them, so that one which is slow to stop delays only its own successor.
func (e *Engine) reconcile(life lifetime, workers map[subject]*worker, all *sync.WaitGroup) {
	jobs := e.jobs(e.plan.Load(), time.Now())
	for name, w := range workers {
		switch j, wanted := jobs[name]; {
		case w.paused || w.superseded || wanted && j.settings == w.settings:
		case j.listens:
			time.AfterFunc(tick/4, w.stop)
			delete(workers, name)
		case wanted:
			w.stop()
			w.superseded = true
		default:
			w.stop()
			w.paused = true
			e.log.Info("stopped by its state, its window or the configuration", name.attr())
		}
	}
	for name, j := range jobs {
		if j.priority > 0 && workers[name] == nil {
			e.priorities.join(name.name, j.priority)
		}
	}
	for name, j := range jobs {
		previous := workers[name]
		if previous != nil && previous.paused {
			e.log.Info("started again", name.attr())
		} else if previous != nil && !previous.superseded {
			continue
		}
		own, w := life, &worker{settings: j.settings, done: make(chan struct{})}
		own.stop, w.stop = context.WithCancel(life.stop)
		workers[name] = w
		if j.listens && !e.running.Load() {
			e.opening.Store(name, nil)
		}
		all.Go(func() {
			defer close(w.done)
			if previous != nil {
				<-previous.done
			}
			e.persist(own, name, j.run)
		})
	}
}

// persist runs a job again and again until its lifetime stops.
func (e *Engine) persist(life lifetime, name subject, run func(lifetime) error) {
	err := run(life)
	for life.stop.Err() == nil {
		e.setTrouble(name, err)
		if !pause(life.stop, tick) {
			break
		}
		// Only time shows that a job which runs for ever has got over its error.
		text := fmt.Sprint(err)
		recovered := time.AfterFunc(2*tick, func() {
			if current, _ := e.troubles.Load(name); current == text {
				e.setTrouble(name, nil)
			}
		})
		err = run(life)
		recovered.Stop()
	}
	e.dropTrouble(name)
}

func (e *Engine) watchSwitches(ctx context.Context) {
	for pause(ctx, tick/2) {
		if err := e.Refresh(ctx); ctx.Err() == nil {
			e.setTrouble(subject{KindStore, "port states"}, err)
		}
	}
}

// keepHouse purges often enough that nothing outstays the retention by much.
func (e *Engine) keepHouse(ctx context.Context) {
	var last time.Time
	for pause(ctx, tick) {
		if time.Since(last) >= min(e.App().Retention/4, time.Minute) {
			if err := e.purge(ctx); ctx.Err() == nil {
				e.setTrouble(subject{KindStore, "retention"}, err)
			}
			last = time.Now()
		}
	}
}

func (e *Engine) purge(ctx context.Context) error {
	chunks, err := e.store.Purge(ctx, e.App().Retention)
	if chunks > 0 {
		e.log.Debug("purged", "chunks", chunks)
	}
	return err
}

// forwardAll passes what a group queued while it was stopped to its members.
func (e *Engine) forwardAll(life lifetime, group string, members []string) error {
	for ; life.stop.Err() == nil; life.await(e.node.Ready(group)) {
		last := life.finishing()
		if _, err := e.node.Forward(life.abort, group, members); err != nil || last {
			return err
		}
	}
	return nil
}
