package box

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math/bits"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/postroom-io/postroom/internal/message"
)

// statements prepares each query once on a pool or a connection.
type statements struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	}
	dialect  *dialect
	prepared sync.Map // query to *sql.Stmt
	// gathered is nil unless a transaction has called [tx.gather].
	gathered *pgx.Batch
	// translated holds the text of each query that has been gathered.
	translated map[string]string
}

// runner runs queries, in a transaction or outside one.
type runner struct {
	ctx context.Context
	*statements
}

// prepare also returns the context to run the statement with. SQLite's
// statements are short, and watching a context would cost two goroutines each.
func (r runner) prepare(query string) (context.Context, *sql.Stmt, error) {
	ctx := r.ctx
	if err := cmp.Or(ctx.Err(), r.sendGathered()); err != nil {
		return nil, nil, err
	}
	if !r.dialect.shared {
		ctx = context.Background()
	}
	if known, found := r.prepared.Load(query); found {
		return ctx, known.(*sql.Stmt), nil
	}
	statement, err := r.on.PrepareContext(ctx, r.dialect.translate(query))
	if err != nil {
		return nil, nil, r.dialect.explain(err)
	}
	if known, raced := r.prepared.LoadOrStore(query, statement); raced {
		return ctx, known.(*sql.Stmt), statement.Close()
	}
	return ctx, statement, nil
}

// exec returns the number of rows changed.
func (r runner) exec(query string, args ...any) (int64, error) {
	ctx, statement, err := r.prepare(query)
	if err != nil {
		return 0, err
	}
	outcome, err := statement.ExecContext(ctx, args...)
	if err != nil {
		return 0, r.dialect.explain(err)
	}
	return outcome.RowsAffected()
}

// run is exec for callers that need no count.
func (r runner) run(query string, args ...any) error {
	if r.gathered != nil {
		return r.runGathered(query, args)
	}
	_, err := r.exec(query, args...)
	return err
}

// script runs statements that have no arguments and are not worth keeping.
func (r runner) script(text string) error {
	if err := r.sendGathered(); err != nil {
		return err
	}
	_, err := r.on.ExecContext(r.ctx, r.dialect.translate(text))
	return r.dialect.explain(err)
}

// insert runs "into VALUES (...), (...) tail" for values, which has width to a row.
func (r runner) insert(into string, width int, values []any, tail string) error {
	return inBatches(values, width, func(rows int, args []any) error {
		return r.run(into+valuesClause(rows, width)+tail, args...)
	})
}

// inBatches keeps to row counts that are powers of two, so that there are few
// statements to prepare.
func inBatches(values []any, width int, run func(rows int, args []any) error) error {
	for len(values) > 0 {
		rows := min(1<<(bits.Len(uint(len(values)/width))-1), 64)
		if err := run(rows, values[:rows*width]); err != nil {
			return err
		}
		values = values[rows*width:]
	}
	return nil
}

func placeholders(n int) string { return "(?" + strings.Repeat(",?", n-1) + ")" }

func valuesClause(rows, width int) string {
	row := placeholders(width)
	return " VALUES " + row + strings.Repeat(","+row, rows-1) + " "
}

// result is a query's rows, which must be read by one call to a method.
type result struct {
	dialect *dialect
	rows    *sql.Rows
	err     error
}

func (r runner) query(query string, args ...any) result {
	ctx, statement, err := r.prepare(query)
	if err != nil {
		return result{err: err}
	}
	rows, err := statement.QueryContext(ctx, args...) //nolint:rowserrcheck // each checks it
	return result{r.dialect, rows, r.dialect.explain(err)}
}

// each scans every row into dest and calls visit, which must not run a query.
func (r result) each(visit func(), dest ...any) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	for r.rows.Next() {
		if err := r.rows.Scan(dest...); err != nil {
			return r.dialect.explain(err)
		}
		visit()
	}
	return r.dialect.explain(r.rows.Err())
}

// scan reads a result of at most one row. With none, dest is left alone.
func (r result) scan(dest ...any) error { return r.each(func() {}, dest...) }

// collect returns a copy of *item for each row; fields point into it.
func collect[T any](r result, item *T, fields ...any) ([]T, error) {
	var items []T
	err := r.each(func() { items = append(items, *item) }, fields...)
	return items, err
}

// column returns a result's only column.
func column[T any](r result) ([]T, error) {
	var value T
	return collect(r, &value, &value)
}

// key is an ID as a column. The zero ID is NULL.
type key message.ID

func newKey() key { return key(message.NewID()) }

// digestOf makes a key of text that may be long or not be UTF-8.
func digestOf(text string) key {
	sum := sha256.Sum256([]byte(text))
	return key(sum[:16])
}

// Value implements driver.Valuer.
func (k key) Value() (driver.Value, error) {
	if k == (key{}) {
		return nil, nil // NULL
	}
	return k[:], nil
}

// Scan implements sql.Scanner.
func (k *key) Scan(value any) error {
	data, _ := value.([]byte)
	*k = key{}
	if value != nil && copy(k[:], data) != len(k) {
		return fmt.Errorf("%x is not an ID", value)
	}
	return nil
}

// instant is a time as a column: Unix milliseconds, or 0 for none.
type instant int64

func (i instant) add(d time.Duration) instant { return i + instant(d.Milliseconds()) }

func (i instant) sub(earlier instant) time.Duration {
	return time.Duration(i-earlier) * time.Millisecond
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(i)).UTC()
}

// now reads the database's clock, the only one that nodes share.
func (r runner) now() (now instant, err error) {
	err = r.query("SELECT {now}").scan(&now)
	return now, err
}

// plainText makes text fit for a TEXT column.
func plainText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
