package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/wording"
)

// Loss is acknowledged work that a SQLite store no longer holds.
type Loss struct {
	// What is gone was published after Since, and up to Until. Since is zero
	// where the store has nothing from before.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Locations counts the input that is gone.
	Locations map[string]Received `json:"locations"`
	// Deliveries were made, and their record is gone.
	Deliveries int `json:"deliveries"`
	// Actions counts operators' actions that have been undone.
	Actions int `json:"actions"`
	// Log is where the damaged log was put aside, if there was one.
	Log string `json:"log,omitempty"`
}

// lossBetween returns nil if the store has come as far as was acknowledged.
func lossBetween(stored, acknowledged progress) *Loss {
	l := &Loss{
		Locations:  map[string]Received{},
		Deliveries: max(acknowledged.Delivered-stored.Delivered, 0), Actions: int(max(acknowledged.Audit-stored.Audit, 0)),
	}
	if acknowledged.Chunk > stored.Chunk {
		l.Since, l.Until = stored.Time.time(), acknowledged.Time.time()
	} else if l.Deliveries+l.Actions == 0 {
		return nil
	}
	for name, all := range acknowledged.Received {
		if kept := stored.Received[name]; all.Interchanges > kept.Interchanges {
			l.Locations[name] = Received{all.Interchanges - kept.Interchanges, all.Documents - kept.Documents}
		}
	}
	return l
}

// Sentences says what is gone.
func (l *Loss) Sentences() (all []string) {
	const layout = "2006-01-02 15:04:05.000 MST"
	switch {
	case !l.Since.IsZero():
		all = append(all, fmt.Sprintf("What was published after %s, up to %s, is gone.", l.Since.Format(layout), l.Until.Format(layout)))
	case !l.Until.IsZero():
		all = append(all, fmt.Sprintf("What was published last, up to %s, is gone.", l.Until.Format(layout)))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Locations)) {
		gone := l.Locations[name]
		all = append(all, fmt.Sprintf("Location %s lost its last %s, with %s; have them sent again.", name,
			wording.Count(gone.Interchanges, "interchange", "interchanges"), wording.Count(gone.Documents, "document", "documents")))
	}
	if l.Deliveries > 0 {
		all = append(all, fmt.Sprintf("The record of %s is gone; messages that remain are sent again, under the same IDs.", wording.Count(l.Deliveries, "delivery", "deliveries")))
	}
	if l.Actions > 0 {
		all = append(all, fmt.Sprintf("The last %s of operators, such as resuming or stopping a port, must be done again.", wording.Count(l.Actions, "action", "actions")))
	}
	return all
}

// findLoss only reads. Closing a connection that can write would fold the
// log's good part into the database, and delete the rest.
func (f *sqliteFolder) findLoss(ctx context.Context) (*Loss, error) {
	acknowledged, err := f.store.acknowledged.read() // first, since an engine may be moving on
	if err != nil || acknowledged.Chunk+acknowledged.Audit == 0 {
		return nil, err
	}
	db, err := f.pool("mode=ro&_busy_timeout=15000")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	stored, err := runner{ctx, &statements{on: db, dialect: f.store.dialect}}.progress()
	return lossBetween(stored, acknowledged), err
}

func (f *sqliteFolder) refuseLoss(ctx context.Context) error {
	loss, err := f.findLoss(ctx)
	if err != nil || loss == nil {
		return err
	}
	return f.store.dialect.explain(fmt.Errorf("%w, because %s or its %s file was damaged, deleted or replaced.\n%s\n"+
		"Nothing has been changed. Put the files back if you can, or run `postroom store recover` to go on without that work",
		ErrCommitsLost, databaseFile, logSuffix, strings.Join(loss.Sentences(), "\n")))
}

// Recover accepts the loss for which a SQLite store is refused with
// [ErrCommitsLost], and records it in the audit log. It returns nil, and
// changes nothing, if there is none.
func Recover(ctx context.Context, folder, actor string) (_ *Loss, err error) {
	if looksLikeConnectionString(folder) {
		return nil, errors.New("only a SQLite store is recovered in this way; PostgreSQL looks after its own log")
	}
	s := new(Store)
	f, err := s.findFolder(folder, toRecover)
	if err != nil {
		return nil, err
	}
	loss, err := f.findLoss(ctx)
	if err != nil || loss == nil {
		return nil, err
	}
	release, err := f.lockEngines()
	if err != nil {
		return nil, err
	}
	loss.Log, err = f.keepLog()
	if err := errors.Join(err, release()); err != nil {
		return nil, s.dialect.explain(err)
	}
	if s, err = open(ctx, folder, toRecover); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return loss, s.accept(ctx, loss, actor)
}

// keepLog copies the log aside, as its later frames may still be of use to an expert.
func (f *sqliteFolder) keepLog() (path string, err error) {
	log, err := os.Open(f.database + logSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer log.Close()
	if info, err := log.Stat(); err != nil || info.Size() == 0 {
		return "", err
	}
	kept, err := os.CreateTemp(f.path, "damaged-log-*")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(kept, log)
	return kept.Name(), errors.Join(err, kept.Sync(), kept.Close())
}

func (s *Store) accept(ctx context.Context, loss *Loss, actor string) error {
	// Where part of the log had been folded in, the database mixes two moments.
	var verdict string
	if err := s.read(ctx).query("SELECT integrity_check FROM pragma_integrity_check LIMIT 1").scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return s.dialect.explain(fmt.Errorf("the database itself is damaged (%s); keep a copy of the folder, and restore a backup", verdict))
	}
	if err := s.Record(ctx, Audit{Actor: actor, Action: "recover", Target: strings.Join(loss.Sentences(), " ")}); err != nil {
		return err
	}
	return s.beginAcknowledging(ctx)
}
