package box

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// IsPostgres reports whether a store's address names PostgreSQL.
func IsPostgres(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// Redact returns a store's address without its user, password or parameters.
func Redact(address string) string {
	if !looksLikeConnectionString(address) {
		return address
	}
	u, ok := parseURL(address)
	if !ok {
		return "postgres://..."
	}
	return u.Scheme + "://" + u.Host + u.Path
}

// parseURL refuses an unescaped password that could be taken for a host or a
// database name, since those appear in errors.
func parseURL(address string) (*url.URL, bool) {
	_, rest, _ := strings.Cut(address, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, false
	}
	u, err := url.Parse(address)
	return u, err == nil && IsPostgres(address)
}

// sessionSettings is run on each new connection. Every query is meant to follow
// an index. A queue goes from empty to huge faster than its statistics do, so
// the planner is given no other choice. Text is never converted, whatever the
// role or the server would have: UTF-8 then passes through any database that
// checkEncoding admits.
const sessionSettings = `SET search_path = postroom; SET default_transaction_isolation = 'read committed'; SET jit = off;
	SET client_min_messages = warning; SELECT set_config('client_encoding', current_setting('server_encoding'), false);
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
	SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`

// writerSettings keeps a node that stalls in a transaction from stalling the others.
// One that is cut off amid statements that it sends together is not idle, so the server probes for it.
const writerSettings = `SET idle_in_transaction_session_timeout = '5s';
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3`

// Pieces are compressed already, and the queue leaves dead rows however large
// the table has grown. Logical replication needs a key on every table.
var postgresAdditions = map[int]string{
	0: `ALTER TABLE piece ALTER terms SET STORAGE EXTERNAL, ALTER heads SET STORAGE EXTERNAL, ALTER bodies SET STORAGE EXTERNAL;
	ALTER TABLE block ALTER terms SET STORAGE EXTERNAL;
	ALTER TABLE delivery SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 5000)`,
	1: "ALTER TABLE head ADD PRIMARY KEY (format)",
}

func (s *Store) openPostgres(address string, why purpose) error {
	config, err := parseConfig(address)
	if err != nil {
		return err
	}
	config.RuntimeParams["application_name"] = applicationName(s.id)
	config.OnNotice = noteUnreplicated
	if why != toInspect && config.ValidateConnect == nil { // an engine must not even read what a standby has
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: 5 * time.Second, Control: limitRetransmission}).DialContext
	running := func(settings string) stdlib.OptionOpenDB {
		return stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, settings)
			return err
		})
	}
	s.readDB = stdlib.OpenDB(*config, running(sessionSettings))
	s.writeDB = stdlib.OpenDB(*config, running(sessionSettings+writerSettings))
	s.writers, s.heartbeats = newWriters(6), newWriters(1)
	s.dialect = &dialect{
		name:   Redact(address),
		shared: true,
		words: strings.NewReplacer(
			"{begin}", "BEGIN",
			"{limit}", "LIMIT ?",
			"{now}", "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
			"{up since}", "extract(epoch FROM pg_postmaster_start_time()) * 1000",
			"{in list}", "= ANY(?)",
			"{for update}", "FOR UPDATE", "{for share}", "FOR SHARE", "{skip locked}", "FOR UPDATE SKIP LOCKED",
			"{has tables}", "EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = 'postroom' AND tablename = 'head')",
			"{int}", "BIGINT", "{bytes}", "BYTEA", "{clustered}", "",
		),
		additions:   postgresAdditions,
		list:        func(ids []int64) any { return ids },
		diagnose:    diagnosePostgres,
		setUp:       s.setUpPostgres,
		admit:       func() (func() error, error) { return func() error { return nil }, nil },
		checkRoom:   func(*tx) error { return nil }, // the server's disk cannot be seen from here
		checkCommit: checkReplicated,
		shrink: func(ctx context.Context) error {
			_, err := s.writeDB.ExecContext(ctx, "VACUUM (SKIP_LOCKED) piece, chunk, delivery")
			return s.dialect.explain(err)
		},
		listen: func(ctx context.Context, heard func(string)) error { return listen(ctx, config, heard) },
	}
	return nil
}

func applicationName(node string) string { return "postroom " + node }

// parseConfig never passes on pgx's own error, which quotes the address.
func parseConfig(address string) (*pgx.ConnConfig, error) {
	if _, ok := parseURL(address); !ok {
		return nil, errors.New("write the address as postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"with any @ / ? # or % in the user or password as %40 %2F %3F %23 or %25")
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, errors.New("the address has a bad port or parameter; check the value of each, and that the certificate files it names can be read")
	}
	return config, nil
}

func (s *Store) setUpPostgres(ctx context.Context, migrate func(*tx) error) error {
	return s.write(ctx, func(t *tx) error {
		if err := t.exclude("setup"); err != nil {
			return err
		}
		if err := t.checkFitToMigrate(); err != nil {
			return err
		}
		// CREATE SCHEMA IF NOT EXISTS would need the right to create one even where it exists.
		var exists bool
		if err := t.query("SELECT EXISTS (SELECT 1 FROM pg_namespace WHERE nspname = 'postroom')").scan(&exists); err != nil {
			return err
		}
		if !exists {
			if err := t.script("CREATE SCHEMA postroom"); err != nil {
				return fmt.Errorf("%w; the user must own the database, or a schema named postroom in it", err)
			}
		}
		return migrate(t)
	})
}

// checkEncoding refuses a database that would reject some text, perhaps only
// months later in an error's message.
func (t *tx) checkEncoding() error {
	var name string
	err := t.query(`SELECT pg_encoding_to_char(encoding) FROM pg_database WHERE datname = current_database()
		AND pg_encoding_to_char(encoding) <> 'UTF8' AND pg_encoding_max_length(encoding) > 1`).scan(&name)
	if err == nil && name != "" {
		err = t.dialect.explain(fmt.Errorf("the database's encoding is %s, which cannot hold all text; create it with ENCODING 'UTF8'", name))
	}
	return err
}

// checkFitToMigrate looks at a database that is empty, or holds an older format.
func (t *tx) checkFitToMigrate() error {
	format, err := readFormat(t.runner)
	if err != nil || format == len(migrations) {
		return err
	}
	if format == 0 {
		return t.checkEncoding()
	}
	now, err := t.now()
	if err != nil {
		return err
	}
	nodes, err := t.nodes(now)
	if err == nil && slices.ContainsFunc(nodes, func(n NodeStatus) bool { return n.Alive }) {
		err = t.dialect.explain(fmt.Errorf("%w; if it crashed, try again in %v", errOlderEngine, defaultTiming.dead))
	}
	return err
}

// A commit whose wait for the synchronous standby is cancelled succeeds, with
// only a warning. Its text may be translated, but not the name of its source.
const unreplicatedWarning = "SyncRepWaitForLSN"

func noteUnreplicated(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == unreplicatedWarning {
		conn.CustomData()[unreplicatedWarning] = true
	}
}

func checkReplicated(conn *sql.Conn) error {
	return conn.Raw(func(driverConn any) error {
		notes := driverConn.(*stdlib.Conn).Conn().PgConn().CustomData()
		if notes[unreplicatedWarning] == nil {
			return nil
		}
		delete(notes, unreplicatedWarning)
		return errors.New("the wait for the synchronous standby was cancelled, so the standby may lack this commit")
	})
}

func listen(ctx context.Context, config *pgx.ConnConfig, heard func(payload string)) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, sessionSettings+"LISTEN postroom"); err != nil {
		return err
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		heard(notification.Payload)
	}
}

func diagnosePostgres(err error) fault {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch e.Code {
		case "53100":
			return diskFull
		case "25006":
			return readOnly
		case "XX001", "XX002":
			return corrupt
		}
	}
	return otherFault
}
