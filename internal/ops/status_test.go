package ops_test

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/ops"
)

// alter changes the store behind its back, as time or a bad disk would.
func (s site) alter(statement string, args ...any) {
	s.Helper()
	db, err := sql.Open("sqlite", filepath.Join(s.dir, "data", "postroom.db"))
	s.check(err)
	_, err = db.Exec(statement, args...)
	s.check(errors.Join(err, db.Close()))
}

// queueAtEU leaves one message waiting at a port that is started.
func (s site) queueAtEU() {
	s.run("port", "stop", "eu")
	s.receive("alone", "a.xml", batch(euOrder))
	s.run("port", "start", "eu")
}

func TestDamagedMessagesAreNoticedAndCanBeTerminated(t *testing.T) {
	s := newSite(t)
	s.queueAtEU()
	s.alter("UPDATE piece SET heads = zeroblob(length(heads))")
	s.drain()

	const advised = "postroom terminate --dry-run --state suspended --side send --port eu --code damaged"
	output, _ := s.exits(1, "status", "--check")
	s.says(output, "1 message is suspended at send port eu (damaged)", "Restore a backup", advised)
	_, warning := s.exits(1, "messages")
	s.says(warning, "Some messages are left out")

	// As the console does it: count, and then take what was counted.
	o, action := s.operator(), ops.Action{Query: *s.status().Attention[0].Query, DryRun: true}
	counted, err := o.Terminate(t.Context(), action)
	s.check(err)
	action.DryRun, action.AsOf = false, counted.AsOf
	taken, err := o.Terminate(t.Context(), action)
	s.check(err)
	s.equal("counted, taken and notices left", []int{counted.Count, taken.Count, len(s.status().Attention)}, []int{1, 1, 0})
}

func TestLateBacklogIsNoticed(t *testing.T) {
	now := time.Now().UTC()
	closed := fmt.Sprintf("window: {from: %q, to: %q}", now.Add(2*time.Hour).Format("15:04"), now.Add(3*time.Hour).Format("15:04"))
	for name, c := range map[string]struct {
		age     time.Duration
		setting string
		want    []string
	}{
		"recent":             {time.Minute, "", nil},
		"late":               {20 * time.Minute, "", []string{"1 message is waiting at send port eu; the oldest came 20 minutes ago."}},
		"outside its window": {20 * time.Minute, closed, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.queueAtEU()
			s.alter("UPDATE chunk SET published = published - ?", c.age.Milliseconds())
			s.configure("  eu:\n", "  eu:\n    "+c.setting+"\n")

			// A node that is alive, but sends nothing.
			app, err := config.Load(filepath.Join(s.dir, "postroom.yaml"), builtin.Parts)
			s.check(err)
			store, err := box.Open(t.Context(), app.Store)
			s.check(err)
			defer store.Close()
			node, err := store.Join(t.Context(), box.NodeOptions{Name: "stuck", ConfigHash: app.Fingerprint()})
			s.check(err)
			defer node.Close()

			var texts []string
			for _, notice := range s.status().Attention {
				texts = append(texts, notice.Text)
			}
			s.equal("notices", texts, c.want)
		})
	}
}

func TestHistoryPutsEachChangeInItsStep(t *testing.T) {
	s := newSite(t)
	s.run("port", "stop", "large")
	s.receive("alone", "a.xml", batch(euOrder, largeOrder, usOrder))
	// Each start takes a sample: one before that work, and one after it.
	s.alter("DELETE FROM sample WHERE received > 0")
	s.alter("UPDATE sample SET taken = taken - ?", (20 * time.Minute).Milliseconds())
	s.drain()
	s.alter("UPDATE sample SET taken = taken - ?", (20 * time.Minute).Milliseconds())
	s.receive("alone", "b.xml", batch(euOrder))

	o := s.operator()
	history, err := o.History(t.Context(), time.Hour)
	s.check(err)
	s.equal("steps", []int{history.StepSeconds, len(history.Points)}, []int{30, 120})
	byAge := map[time.Duration]ops.Point{} // the latest work may straddle two steps
	for _, p := range history.Points {
		if p.Received+p.Delivered > 0 {
			age := time.Since(p.Time).Round(20 * time.Minute)
			sum := byAge[age]
			byAge[age] = ops.Point{Received: sum.Received + p.Received, Delivered: sum.Delivered + p.Delivered, Queued: p.Queued, Suspended: p.Suspended}
		}
	}
	s.equal("traffic", byAge, map[time.Duration]ops.Point{
		20 * time.Minute: {Received: 3, Delivered: 2, Queued: 1, Suspended: 1},
		0:                {Received: 1, Delivered: 1, Queued: 1, Suspended: 1},
	})
	s.equal("backlog before and between", []int{history.Points[0].Queued, history.Points[100].Queued}, []int{0, 1})

	_, err = o.History(t.Context(), 8*24*time.Hour)
	s.equal("more than is kept is refused", errors.Is(err, ops.ErrInvalid), true)
}
