package sqldb

import (
	"database/sql"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/wording"
)

// object is a table, a view or a routine, as the database describes it. Every
// name in a statement comes from here, and none from a message.
type object struct {
	schema, name, quoted string
	isFunction           bool
	// columns are a routine's parameters.
	columns []*column
}

type column struct {
	name, typeName string
	place          int
	kind           kind
	role           role
	// detail is the declaration of a decimal, or the key of a table's type.
	detail string
}

type role string

const (
	roleIdentity role = "identity"
	roleComputed role = "computed"
	roleOut      role = "out"
	roleInOut    role = "inout"
	roleTable    role = "table"
)

func (c *column) isOutput() bool { return c.role == roleOut || c.role == roleInOut }

// column takes a name in any letter case, unless that is what tells two apart.
func (o *object) column(name string) (*column, error) {
	at := slices.IndexFunc(o.columns, func(c *column) bool { return c.name == name })
	if at < 0 {
		at = slices.IndexFunc(o.columns, func(c *column) bool { return strings.EqualFold(c.name, name) })
	}
	if at >= 0 {
		return o.columns[at], nil
	}
	names := make([]string, len(o.columns))
	for i, c := range o.columns {
		names[i] = c.name
	}
	return nil, refusef("%s.%s has no %s; %s", o.schema, o.name, wording.Quote(name), wording.Suggest(name, names))
}

// catalogue remembers descriptions for so short a time that a change to a table needs no restart.
type catalogue struct {
	mu      sync.Mutex
	objects map[[3]string]*object
	since   time.Time
}

const catalogueMemory = 2 * time.Second

// describe returns nil if there is no such object.
func (c *catalogue) describe(t *transaction, query string, names ...string) (*object, error) {
	key := [3]string{query}
	copy(key[1:], names)
	c.mu.Lock()
	if time.Since(c.since) > catalogueMemory {
		c.objects, c.since = map[[3]string]*object{}, time.Now()
	}
	known := c.objects[key]
	c.mu.Unlock()
	if known != nil {
		return known, nil
	}
	found, err := readObject(t, query, names)
	if found != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.objects[key] = found
	}
	return found, err
}

// statement describes a statement's markers, or returns nil if the database cannot.
func (c *catalogue) statement(t *transaction, s statement) (*object, error) {
	if t.describeStatement == "" || len(s.names) == 0 {
		return nil, nil
	}
	if _, err := t.prepare(s.text); err != nil {
		return nil, err
	}
	described, err := c.describe(t, t.describeStatement, s.text)
	if described != nil && len(described.columns) != len(s.names) {
		return nil, refusef("write each of the statement's parameters as :name")
	}
	return described, err
}

// readObject runs a query that gives a row for each column: the object's schema,
// name and key, whether it is a function, and the column's name, type, role and detail.
func readObject(t *transaction, query string, names []string) (*object, error) {
	describe := step{text: query}
	for _, name := range names {
		describe.bind(t.dialect, name)
	}
	var objects []*object
	err := t.query(describe, func(rows *sql.Rows, _ []*sql.ColumnType) error {
		for last := ""; rows.Next(); {
			var o object
			var key string
			var name, typeName, itsRole, detail sql.NullString
			if err := rows.Scan(&o.schema, &o.name, &key, &o.isFunction, &name, &typeName, &itsRole, &detail); err != nil {
				return err
			}
			if len(objects) == 0 || key != last {
				o.quoted = t.quote(o.schema) + "." + t.quote(o.name)
				objects, last = append(objects, &o), key
			}
			if of, upper := objects[len(objects)-1], strings.ToUpper(typeName.String); name.Valid {
				of.columns = append(of.columns, &column{name.String, upper, len(of.columns), t.kindOf(upper), role(itsRole.String), detail.String})
			}
		}
		return nil
	})
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	if name := names[len(names)-1]; len(objects) > 1 {
		if objects = slices.DeleteFunc(objects, func(o *object) bool { return o.name != name }); len(objects) != 1 {
			return nil, refusef("the database has several objects named %s; give the port a statement that says which", wording.Quote(name))
		}
	}
	return objects[0], nil
}
