package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const (
	// sharingTime is how long a transaction takes in further messages, and so holds its locks for them.
	sharingTime = time.Second
	// conflictTries is how often a message is tried at once after a deadlock, before it uses a retry.
	conflictTries = 3
)

type sender struct {
	*source
	config     *SendConfig
	env        adapter.Env
	db         *sql.DB
	statements []statement
	catalogue  catalogue
}

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	s, err := c.source()
	if err != nil {
		return nil, err
	}
	return &sender{source: s, config: c, env: env, db: s.open(c.Concurrency), statements: s.splitNamed(c.Statement)}, nil
}

// Settled implements adapter.Sender.
func (*sender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}

// Capacity implements adapter.Sender.
func (s *sender) Capacity() adapter.Capacity {
	return adapter.Capacity{Batch: max(s.config.PerTransaction, 256), Calls: s.config.Concurrency}
}

// Close implements adapter.Sender.
func (s *sender) Close() error { return s.db.Close() }

// Send implements adapter.Sender. A failure rolls back its whole transaction, as
// savepoints cost a round trip each and do not survive every error. The messages
// before it are then run again and committed. So a message is only ever judged
// as the first of its transaction, where no other can be the cause.
func (s *sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	results := make([]adapter.Result, len(batch))
	var next, conflicts int
	// A transaction stops short of the suspect, and holds one message before singlyUntil.
	var suspect, singlyUntil int
	for next < len(batch) && ctx.Err() == nil {
		end := min(len(batch), next+s.config.PerTransaction)
		if next < singlyUntil {
			end = next + 1
		} else if next < suspect {
			end = suspect
		}
		n, at, err := s.transact(ctx, batch[next:end], results[next:end])
		fault := s.faultOf(err)
		switch {
		case err == nil:
			next, conflicts = next+n, 0
		case at == connecting:
			return retry(results, next, len(batch), ordered, err)
		case at == committing && fault == outage:
			return retry(results, next, next+n, ordered, fmt.Errorf("the database did not confirm the commit, so a retry may repeat it: %w", err))
		case at == committing && n > 1:
			singlyUntil = next + n
		case at == running && n > 0:
			suspect = next + n
		case fault == conflict && conflicts+1 < conflictTries:
			conflicts++
		default:
			if results[next] = (adapter.Result{Status: adapter.Retry, Err: withDetail(err)}); fault == badData {
				results[next].Status = adapter.Permanent
			}
			if next, conflicts = next+1, 0; ordered || errors.Is(err, errTimeout) {
				return results
			}
		}
	}
	return results
}

func retry(results []adapter.Result, from, to int, ordered bool, err error) []adapter.Result {
	if ordered {
		to = from + 1
	}
	for i := from; i < to; i++ {
		results[i] = adapter.Result{Status: adapter.Retry, Err: err}
	}
	return results
}

func (s *sender) faultOf(err error) fault {
	_, refused := errors.AsType[refusal](err)
	_, malformed := errors.AsType[*xmlscan.Error](err)
	if refused || malformed {
		return badData
	}
	return s.judge(err)
}

// phase is how far a transaction came.
type phase int

const (
	connecting phase = iota
	running
	committing
)

// transact runs the first messages of a batch in one transaction, and returns how
// many ran without an error. It fills in their results only if it has committed.
func (s *sender) transact(ctx context.Context, batch []adapter.Outbound, results []adapter.Result) (n int, at phase, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout+sharingTime, errTimeout)
	defer cancel()
	var replies []*document
	defer func() {
		if err = explain(ctx, err); err != nil {
			for _, reply := range replies {
				reply.body.Close()
			}
		}
	}()
	t, err := s.begin(ctx, s.db, s.isolation)
	if err != nil {
		return 0, connecting, err
	}
	defer t.rollback()
	for began := time.Now(); n < len(batch) && (n == 0 || time.Since(began) < sharingTime); n++ {
		var reply *document
		if s.config.Reply {
			reply = newDocument(s.env.TempDir)
			replies = append(replies, reply)
		}
		if err := s.apply(t, &batch[n], reply); err != nil {
			return n, running, err
		}
	}
	if err := t.tx.Commit(); err != nil {
		return n, committing, err
	}
	for i := range n {
		if results[i] = (adapter.Result{Status: adapter.Done, Where: s.config.address}); s.config.Reply {
			results[i].Reply = &adapter.Reply{Body: replies[i].body, Charset: "UTF-8"}
		}
	}
	return n, committing, nil
}

func (s *sender) apply(t *transaction, m *adapter.Outbound, reply *document) error {
	run := s.runRequest
	if s.config.Statement != "" {
		run = s.runStatements
	}
	if err := run(t, m, reply); err != nil || reply == nil {
		return err
	}
	return reply.finish()
}

// statementNamespace is that of a reply for which WCF-SQL has no message.
const statementNamespace = "urn:postroom:sql"

func (s *sender) runStatements(t *transaction, m *adapter.Outbound, reply *document) error {
	arguments, err := s.config.parameters.read(m)
	if err != nil {
		return err
	}
	sets, end := s.config.newResults(reply, s.dialect, "Response", statementNamespace, typedSets("ResultSet", ""))
	for _, statement := range s.statements {
		expected, err := s.catalogue.statement(t, statement)
		if err != nil {
			return err
		}
		bound := step{text: statement.text}
		for i, name := range statement.names {
			value, err := arguments[s.config.parameters.index[name]].bind(expected, i)
			if err != nil {
				return fmt.Errorf("parameter %s: %w", name, err)
			}
			bound.bind(s.dialect, value)
		}
		if err := t.run(bound, sets); err != nil {
			return err
		}
	}
	reply.write(end)
	return nil
}
