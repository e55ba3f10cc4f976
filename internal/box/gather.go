package box

import (
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// gather spares the rest of a transaction most of its round trips to
// PostgreSQL. What is given to run or insert then waits, in order, and goes with
// the commit or before the next statement whose answer is read. That is where
// its error shows, and its arguments must stay unchanged until then.
func (t *tx) gather() {
	if !t.dialect.shared || t.gathered != nil {
		return
	}
	if t.gathered = new(pgx.Batch); t.translated == nil {
		t.translated = map[string]string{}
	}
}

func (r runner) runGathered(query string, args []any) error {
	if query == "ROLLBACK" {
		r.gathered = nil
		return r.run(query)
	}
	if r.translated[query] == "" {
		r.translated[query] = r.dialect.translate(query)
	}
	if r.gathered.Queue(r.translated[query], args...); query != "COMMIT" {
		return nil
	}
	defer func() { r.gathered = nil }()
	return r.sendGathered()
}

func (r runner) sendGathered() error {
	batch := r.gathered
	if batch == nil || batch.Len() == 0 {
		return nil
	}
	r.gathered = new(pgx.Batch)
	return r.dialect.explain(r.on.(*sql.Conn).Raw(func(driverConn any) error {
		return driverConn.(*stdlib.Conn).Conn().SendBatch(r.ctx, batch).Close()
	}))
}
