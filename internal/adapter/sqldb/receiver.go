package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/wording"
)

// longestRetry keeps a location that polls seldom from waiting as long after a failure.
const longestRetry = 30 * time.Second

type receiver struct {
	*source
	config           *ReceiveConfig
	env              adapter.Env
	available, query []statement
}

// NewReceiver implements adapter.ReceiveConfig.
func (c *ReceiveConfig) NewReceiver(env adapter.Env) (adapter.Receiver, error) {
	s, err := c.source()
	if err != nil {
		return nil, err
	}
	return &receiver{s, c, env, s.split(c.Available), s.split(c.Query)}, nil
}

// Receive implements adapter.Receiver.
func (r *receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	db := r.open(1)
	defer db.Close()
	for reported := fmt.Sprint(nil); ; {
		found, err := r.poll(ctx, db, sink)
		if ctx.Err() != nil {
			return nil
		}
		if text := fmt.Sprint(err); text != reported && !errors.Is(err, adapter.ErrOverloaded) {
			if reported = text; err != nil {
				r.env.Log.Error("cannot receive; will keep trying", "error", err)
			}
			if r.env.Health != nil {
				r.env.Health(err)
			}
		}
		wait := time.Duration(r.config.Poll)
		if err != nil {
			wait = min(wait, longestRetry)
		} else if found && r.config.WhileFound {
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// Drain implements adapter.Drainer. Without while_found it polls once, as a query may well return rows every time.
func (r *receiver) Drain(ctx context.Context, sink adapter.Sink) error {
	db := r.open(1)
	defer db.Close()
	for {
		if found, err := r.poll(ctx, db, sink); err != nil || !found || !r.config.WhileFound {
			return err
		}
	}
}

// poll commits to the database only what the store has committed. So a failure
// between the two commits repeats rows, and none loses any.
func (r *receiver) poll(ctx context.Context, db *sql.DB, sink adapter.Sink) (found bool, err error) {
	// A stop ends the query, but not the commit of rows that are stored.
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	inTime := func(work func() error) error {
		defer time.AfterFunc(r.timeout, func() { end(errTimeout) }).Stop()
		return explain(life, work())
	}
	rows := newDocument(r.env.TempDir)
	defer rows.body.Close()

	var t *transaction
	outlastStop := context.AfterFunc(ctx, func() { end(nil) })
	err = inTime(func() (err error) {
		t, err = r.read(life, db, rows)
		return err
	})
	if outlastStop(); t == nil {
		return false, err
	}
	defer t.rollback()
	if found = rows.rows > 0; found {
		// Rows are not stored once it is known that they would be repeated.
		confirm := func() error {
			return inTime(func() error {
				if _, err := t.tx.ExecContext(life, r.readyToCommit); err != nil {
					return fmt.Errorf("the poll's transaction cannot be committed, so its rows are left for the next: %w", err)
				}
				return nil
			})
		}
		if err := r.store(ctx, sink, rows, confirm); err != nil {
			return false, err
		}
	}
	if err = inTime(t.tx.Commit); err != nil && found {
		r.env.Log.Warn("rows were stored, but the database did not confirm that they are taken, so they may be received again", "rows", rows.rows, "error", err)
	}
	return found, err
}

// read returns the open transaction in which it ran the query, or nil if it failed or had no cause to.
func (r *receiver) read(ctx context.Context, db *sql.DB, into *document) (*transaction, error) {
	if waiting, err := r.anyWaiting(ctx, db); err != nil || !waiting {
		return nil, err
	}
	t, err := r.begin(ctx, db, cmp.Or(r.isolation, r.pollIsolation))
	if err != nil {
		return nil, err
	}
	sets, end := r.config.newResults(into, r.dialect, "TypedPolling", pollingNamespace+r.config.Name, typedSets("TypedPollingResultSet", ""))
	for i := 0; i < len(r.query) && err == nil; i++ {
		err = t.run(step{text: r.query[i].text}, sets)
	}
	into.write(end)
	if err = cmp.Or(err, into.finish()); err != nil {
		t.rollback()
		return nil, fmt.Errorf("query: %w", err)
	}
	return t, nil
}

// anyWaiting has a transaction of its own, so that the poll does not hold the locks that a count takes.
func (r *receiver) anyWaiting(ctx context.Context, db *sql.DB) (bool, error) {
	if len(r.available) == 0 {
		return true, nil
	}
	t, err := r.begin(ctx, db, r.isolation)
	if err != nil {
		return false, err
	}
	defer t.rollback()
	var first *sql.NullString
	for i := 0; i < len(r.available) && err == nil; i++ {
		err = t.query(step{text: r.available[i].text}, func(rows *sql.Rows, columns []*sql.ColumnType) (err error) {
			if first == nil {
				first, err = firstCell(rows, r.kindOf(columns[0].DatabaseTypeName()), len(columns))
			}
			return err
		})
	}
	if err == nil {
		err = t.tx.Commit()
	}
	switch {
	case err != nil:
		return false, fmt.Errorf("available: %w", err)
	case first == nil:
		return false, errors.New("available returned no result; it must return a count, as SELECT COUNT(*) does")
	case !first.Valid:
		return false, nil
	}
	n, err := strconv.ParseFloat(strings.NewReplacer("true", "1", "false", "0").Replace(first.String), 64)
	if err != nil {
		return false, fmt.Errorf("available returned %s; it must return a count, as SELECT COUNT(*) does", wording.Quote(first.String))
	}
	return n > 0, nil
}

// firstCell is NULL where there is no row.
func firstCell(rows *sql.Rows, k kind, columns int) (*sql.NullString, error) {
	if !rows.Next() {
		return new(sql.NullString), nil
	}
	values, err := scanValues(rows, columns)
	if err != nil || values[0] == nil {
		return new(sql.NullString), err
	}
	text, _, err := k.spell(nil, values[0])
	return &sql.NullString{String: string(text), Valid: true}, err
}

func (r *receiver) store(ctx context.Context, sink adapter.Sink, rows *document, confirm func() error) error {
	answer, err := sink(ctx, &adapter.Item{
		Source: r.config.address, Body: rows.body, Size: rows.body.Size(), Charset: "UTF-8", SuspendFailed: true, Confirm: confirm,
	})
	switch {
	case err != nil:
		return err
	case !answer.Stored():
		return fmt.Errorf("the rows were refused, and are left in the database: %w", answer.Failure)
	case rows.unfit != "":
		r.env.Log.Warn("a value holds a character that XML does not allow; correct the message, and have the query replace such characters",
			"where", rows.unfit, "interchange", answer.Interchange)
	}
	return nil
}
