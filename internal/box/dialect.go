package box

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
)

// dialect is all that differs between SQLite and PostgreSQL.
type dialect struct {
	// name is the store's address, safe to show.
	name string
	// shared is set where several nodes write at once, over a network.
	shared bool
	// words expands the {macros} in statements.
	words *strings.Replacer
	// additions[n] follows migrations[n].
	additions map[int]string
	// list gives the argument for {in list}.
	list func(ids []int64) any
	// diagnose classifies the driver's errors.
	diagnose func(error) fault
	// setUp runs migrate while no other process does.
	setUp func(ctx context.Context, migrate func(*tx) error) error
	// admit takes whatever lock an engine needs on the whole store.
	admit func() (release func() error, err error)
	// checkRoom refuses new messages while space is short.
	checkRoom func(*tx) error
	// checkCommit fails if the commit that the connection has just made is not safe to acknowledge.
	checkCommit func(*sql.Conn) error
	// shrink gives free space back.
	shrink func(context.Context) error
	// listen passes on other nodes' notifications until it fails. It is nil unless shared.
	listen func(ctx context.Context, heard func(payload string)) error
}

type fault int

const (
	otherFault fault = iota
	diskFull
	diskFailed
	corrupt
	readOnly
)

const freeSpaceAdvice = "free some disk space, and work will go on"

// translate expands macros and, for PostgreSQL, numbers the placeholders.
func (d *dialect) translate(query string) string {
	query = d.words.Replace(query)
	if !d.shared {
		return query
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// explain names the store in an error, and says what to do where that is known.
func (d *dialect) explain(err error) error {
	if err == nil {
		return nil
	}
	advice := ""
	switch d.diagnose(err) {
	case diskFull:
		advice = "; " + freeSpaceAdvice
	case diskFailed:
		advice = "; check the disk, its free space and any quota or limit on file size, and work will go on once it can be read and written"
	case corrupt:
		advice = "; the database is damaged, so keep a copy of it and restore a backup"
	case readOnly:
		advice = "; the server is a standby or is set to be read-only, and work will go on once the address leads to one that takes writes"
	case otherFault:
	}
	return fmt.Errorf("store %s: %w%s", d.name, err, advice)
}
