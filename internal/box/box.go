// Package box is the MessageBox: the durable store between receiving and sending.
//
// Messages lie in immutable, checksummed chunks of up to 256. Chunks are
// numbered in commit order. A delivery is one message's state at one port. The
// messages of a chunk that are in the same state at a port share one row, which
// is divided when some of them move on. schema.go describes the tables.
//
// A [Store] serves operators. An engine joins it as a [Node], which publishes,
// claims and settles. The same code runs on SQLite and PostgreSQL, and all that
// differs is in a [dialect].
package box

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
)

// The errors that callers tell apart.
var (
	ErrNoStore        = errors.New("there is no store here yet; `postroom run` creates it")
	ErrNewerFormat    = errors.New("it was written by a newer Postroom and has been left untouched; upgrade this one")
	ErrEngineRunning  = errors.New("an engine is already running on it")
	ErrLeaseLost      = errors.New("this node was silent for too long, and its work has been handed to another")
	ErrNotFound       = errors.New("no such message; retention may have removed it")
	ErrNotSuspended   = errors.New("the message is not suspended")
	ErrStale          = errors.New("someone else has corrected it meanwhile")
	ErrBadPage        = errors.New("it does not mark a page; start again from the first")
	ErrCommitsLost    = errors.New("work that was acknowledged is missing from it")
	ErrOutcomeUnknown = errors.New("it is not known whether the commit happened")
)

// Store is an open MessageBox. It is safe for concurrent use.
type Store struct {
	dialect *dialect
	// id names this process to the database and to other nodes.
	id              string
	readDB, writeDB *sql.DB
	reads           *statements
	// writers holds the idle write connections. On PostgreSQL heartbeats have
	// one to themselves, so that a busy node never looks dead.
	writers, heartbeats chan *writer
	// openTx passes a transaction to a caller that waits to share it.
	openTx  chan *sharedTx
	signals signals
	cache   chunkCache
	values  valueCache
	// reading holds a token for each claim that is reading chunks.
	reading chan struct{}
	// stagingTurns holds a token for each large publication that is writing, or is
	// next to. So few are ever ahead of a small one.
	stagingTurns chan struct{}
	// acknowledged is nil on PostgreSQL.
	acknowledged *acknowledgements
}

// Open opens the store at address, which is a folder for SQLite or a
// postgres:// URL. It creates the store, or migrates an older format.
func Open(ctx context.Context, address string) (*Store, error) {
	return open(ctx, address, toRun)
}

// OpenExisting is like [Open], but returns [ErrNoStore] where there is none.
func OpenExisting(ctx context.Context, address string) (*Store, error) {
	return open(ctx, address, toInspect)
}

// purpose decides what opening does about a store that is missing or half copied.
type purpose int

const (
	toInspect purpose = iota
	toRun
	toCopyInto
	toRecover
)

func open(ctx context.Context, address string, why purpose) (*Store, error) {
	s := &Store{id: message.NewID().String(), openTx: make(chan *sharedTx), reading: make(chan struct{}, runtime.GOMAXPROCS(0))}
	var err error
	switch {
	case strings.TrimSpace(address) == "":
		return nil, errors.New("the store's address is empty; give a folder, or a URL that starts with postgres://")
	case IsPostgres(address):
		if err = s.openPostgres(address, why); err != nil {
			err = fmt.Errorf("store %s: %w", Redact(address), err)
		}
	case looksLikeConnectionString(address):
		return nil, errors.New("the store must be a folder, or a URL that starts with postgres://")
	default:
		err = s.openSQLite(ctx, address, why)
	}
	if err != nil {
		return nil, err
	}
	s.stagingTurns = make(chan struct{}, (cap(s.writers)+1)/2)
	s.readDB.SetMaxOpenConns(maxReaders)
	s.readDB.SetMaxIdleConns(maxReaders)
	s.writeDB.SetMaxIdleConns(0) // writers keep their own connections
	s.reads = &statements{on: s.readDB, dialect: s.dialect}
	if err := s.migrate(ctx, why); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

const maxReaders = 6

func looksLikeConnectionString(address string) bool {
	return strings.Contains(address, "://") || strings.Contains(strings.ToLower(address), "password=")
}

// Close closes the store once the writes in progress have ended.
func (s *Store) Close() error {
	err := errors.Join(s.readDB.Close(), s.writeDB.Close())
	hangUp(s.writers)
	hangUp(s.heartbeats)
	return errors.Join(err, s.acknowledged.close())
}

func (s *Store) read(ctx context.Context) runner { return runner{ctx, s.reads} }
