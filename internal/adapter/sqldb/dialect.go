package sqldb

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/url"
	"strings"
)

// dialect is all that differs between the databases.
type dialect struct {
	// connect checks an address, and opens no connection.
	connect func(address *url.URL) (driver.Connector, error)
	// judge says what an error means, if it came from the server.
	judge func(err error) fault
	// kindOf takes the name of a type, in upper case.
	kindOf func(typeName string) kind
	syntax syntax
	// marker stands for the nth bound value, from 1.
	marker func(n int) string
	// integersAsText leaves it to the server to refuse one that is too large. The driver's own refusal would look like an outage.
	integersAsText bool

	// pollIsolation is the lowest level at which an UPDATE cannot mark a row that the SELECT before it did not see.
	pollIsolation sql.IsolationLevel
	hasSnapshot   bool
	// readyToCommit fails if the connection is lost, or the commit is known to fail.
	readyToCommit string

	// These query the catalogue; see readObject. The last two may be empty.
	describeTable, describeRoutine, describeTableType, describeStatement string

	// insert completes the statement that adds a row. If it is to give back an
	// identity, it returns that as a row, or else as the last insert ID.
	insert func(row insertion) (text string, returnsRow bool)
	// countRows, if set, follows a statement and returns the number of rows that it affected.
	countRows string
	// compareAs wraps a marker so that its value equals that of the column. It is "" where none can.
	compareAs func(c *column, marker string) string
	// call returns the statements that run a routine. given has a value for each parameter that the request names.
	call func(routine *object, given map[*column]any) []step
}

func dialectOf(scheme string) *dialect {
	switch scheme {
	case "postgres", "postgresql":
		return postgres()
	case "mysql":
		return mySQL()
	case "sqlserver":
		return sqlServer()
	}
	return nil
}

// fault is what an error says of the next attempt.
type fault int

const (
	// outage is any trouble that may pass. After it, a commit may or may not have happened.
	outage fault = iota
	// conflict is a transaction that lost to another, and was rolled back.
	conflict
	// badData would be refused again.
	badData
)

// quote makes any text a name.
func (d *dialect) quote(name string) string {
	opening, closing := d.syntax.nameQuotes[:1], d.syntax.nameQuotes[1:]
	return opening + strings.ReplaceAll(name, closing, closing+closing) + closing
}

// step is one statement with its values.
type step struct {
	text   string
	values []any
	// givesOutputs is set where the statement's only result is the row of a routine's output parameters.
	givesOutputs bool
}

// bind adds a value, and returns its marker.
func (s *step) bind(d *dialect, value any) string {
	switch value.(type) {
	case int64, uint64:
		if d.integersAsText {
			value = fmt.Sprint(value)
		}
	}
	s.values = append(s.values, value)
	return d.marker(len(s.values))
}

// insertion is a row to add. Its names are quoted.
type insertion struct {
	table            string
	columns, markers []string
	// setsIdentity is set where the row may, and does, give an identity column its value.
	setsIdentity bool
	// identity is the column to give back, or "".
	identity string
}

// text puts a clause before the values.
func (row insertion) text(clause string) string {
	if len(row.columns) == 0 {
		return "INSERT INTO " + row.table + " DEFAULT VALUES"
	}
	return "INSERT INTO " + row.table + " (" + strings.Join(row.columns, ", ") + ") " + clause + "VALUES (" + strings.Join(row.markers, ", ") + ")"
}
