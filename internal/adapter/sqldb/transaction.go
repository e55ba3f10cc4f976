package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// transaction runs steps, and prepares each text once.
type transaction struct {
	*dialect
	ctx      context.Context
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
}

// mostPrepared bounds what rows with ever different columns can leave on the server.
const mostPrepared = 64

// begin starts a transaction that is rolled back when ctx ends.
func (s *source) begin(ctx context.Context, db *sql.DB, isolation sql.IsolationLevel) (*transaction, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: isolation})
	return &transaction{s.dialect, ctx, tx, map[string]*sql.Stmt{}}, err
}

// rollback does nothing after a commit. If it fails the connection is dropped, which also rolls back.
func (t *transaction) rollback() { _ = t.tx.Rollback() }

func (t *transaction) prepare(text string) (*sql.Stmt, error) {
	if known := t.prepared[text]; known != nil {
		return known, nil
	}
	if len(t.prepared) == mostPrepared {
		for _, old := range t.prepared {
			old.Close()
		}
		clear(t.prepared)
	}
	prepared, err := t.tx.PrepareContext(t.ctx, text)
	if err == nil {
		t.prepared[text] = prepared
	}
	return prepared, err
}

func (t *transaction) exec(s step) (sql.Result, error) {
	prepared, err := t.prepare(s.text)
	if err != nil {
		return nil, err
	}
	return prepared.ExecContext(t.ctx, s.values...)
}

// query visits each result set that has columns. It reads to the very end, since
// an error may follow the rows, and closing early would cancel what is still to run.
func (t *transaction) query(s step, visit func(*sql.Rows, []*sql.ColumnType) error) error {
	prepared, err := t.prepare(s.text)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(t.ctx, s.values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		columns, err := rows.ColumnTypes()
		if err == nil && len(columns) > 0 {
			err = visit(rows, columns)
		}
		if err != nil {
			return err
		}
		for rows.Next() {
			continue
		}
		if err := rows.Err(); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), rows.Close())
}

// run writes a step's results, if they are wanted.
func (t *transaction) run(s step, into *results) error {
	if into.document == nil {
		_, err := t.exec(s)
		return err
	}
	return t.query(s, into.add)
}

// number runs a step that returns a number as a row, or else has the driver tell it.
func (t *transaction) number(s step, returnsRow bool, tell func(sql.Result) (int64, error)) (n sql.NullInt64, err error) {
	if returnsRow {
		// The last result counts, since those of a trigger come before it.
		err = t.query(s, func(rows *sql.Rows, columns []*sql.ColumnType) error {
			if len(columns) > 1 || !rows.Next() || rows.Scan(&n) != nil {
				n = sql.NullInt64{}
			}
			return nil
		})
		return n, err
	}
	result, err := t.exec(s)
	if err == nil {
		n.Int64, err = tell(result)
	}
	n.Valid = err == nil
	return n, err
}

// refusal is a fault of a message that was found without the database.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// scanValues copies the current row.
func scanValues(rows *sql.Rows, columns int) ([]any, error) {
	values, targets := make([]any, columns), make([]any, columns)
	for i := range values {
		targets[i] = &values[i]
	}
	return values, rows.Scan(targets...)
}
