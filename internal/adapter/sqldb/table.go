package sqldb

import (
	"database/sql"
	"slices"
	"strconv"
	"strings"
)

// changeTable runs an Insert, an Update or a Delete. Each row is a statement of
// its own, as in WCF-SQL, since triggers are often written for one row.
func (r *request) changeTable(schema, name string) error {
	operation, namespace := r.in.Name().Local(), r.in.Name().Space()
	table, err := r.find("table or view", r.describeTable, schema, name)
	if err != nil {
		return err
	}
	identity := slices.IndexFunc(table.columns, func(c *column) bool { return c.role == roleIdentity })
	r.reply.write(startTag(operation+"Response", namespace), "<", operation, "Result")
	if operation == "Insert" && identity < 0 {
		r.reply.write(nilAttribute)
	}
	r.reply.write(">")
	var affected int64
	err = r.children(func() error {
		if r.in.Name().Local() != "Rows" {
			return r.unexpected("Rows")
		}
		return r.children(func() error {
			if operation == "Insert" {
				return r.insertRow(table, identity)
			}
			n, err := r.changeRows(table, operation == "Update")
			affected += n
			return err
		})
	})
	if operation != "Insert" {
		r.reply.write(strconv.FormatInt(affected, 10))
	}
	r.reply.write(endTag(operation+"Result"), endTag(operation+"Response"))
	return err
}

// writable leaves out what the database fills in.
func writable(fields []field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.role == roleComputed || f.role == roleIdentity && f.isNull })
}

// insertStep gives back the identity column, unless that is nil.
func (d *dialect) insertStep(table *object, fields []field, identity *column, maySetIdentity bool) (s step, returnsRow bool) {
	row := insertion{table: table.quoted}
	for _, f := range writable(fields) {
		row.columns, row.markers = append(row.columns, d.quote(f.name)), append(row.markers, s.bind(d, f.value))
		row.setsIdentity = row.setsIdentity || f.role == roleIdentity && maySetIdentity
	}
	if identity != nil {
		row.identity = d.quote(identity.name)
	}
	s.text, returnsRow = d.insert(row)
	return s, returnsRow
}

func (r *request) insertRow(table *object, identityAt int) error {
	fields, err := r.fields(table)
	if err != nil {
		return err
	}
	var identity *column
	if r.reply != nil && identityAt >= 0 {
		identity = table.columns[identityAt]
	}
	s, returnsRow := r.insertStep(table, fields, identity, r.config.IdentityInsert)
	if identity == nil {
		_, err = r.t.exec(s)
		return r.placed(err)
	}
	id, err := r.t.number(s, returnsRow, sql.Result.LastInsertId)
	if id.Valid {
		r.reply.write(startTag("long", arraysNamespace), strconv.FormatInt(id.Int64, 10), endTag("long"))
	}
	return r.placed(err)
}

// changeRows runs one RowPair of an Update, or one row of a Delete.
func (r *request) changeRows(table *object, isUpdate bool) (affected int64, err error) {
	var s step
	if isUpdate {
		s, err = r.readUpdate(table)
	} else {
		var fields []field
		fields, err = r.fields(table)
		s = r.deleteStep(table, fields)
	}
	if err != nil || s.text == "" {
		return 0, err
	}
	returnsRow := r.reply != nil && r.countRows != ""
	if returnsRow {
		s.text += r.countRows
	}
	n, err := r.t.number(s, returnsRow, sql.Result.RowsAffected)
	return n.Int64, r.placed(err)
}

func (r *request) readUpdate(table *object) (step, error) {
	var after, before []field
	err := r.children(func() (err error) {
		switch name := r.in.Name().Local(); {
		case name == "After" && after == nil:
			after, err = r.fields(table)
		case name == "Before" && before == nil:
			before, err = r.fields(table)
		default:
			err = r.unexpected("one After and one Before")
		}
		return err
	})
	if err != nil {
		return step{}, err
	}
	s, err := r.updateStep(table, after, before)
	return s, r.placed(err)
}

// updateStep has no text if there is nothing to set.
func (d *dialect) updateStep(table *object, after, before []field) (s step, err error) {
	var assignments []string
	for _, f := range writable(after) {
		assignments = append(assignments, d.quote(f.name)+" = "+s.bind(d, f.value))
	}
	if len(assignments) == 0 {
		return step{}, nil
	}
	condition := d.condition(&s, before)
	if condition == "" {
		return step{}, refusef("Before has no column that can be compared, so every row would be changed")
	}
	s.text = "UPDATE " + table.quoted + " SET " + strings.Join(assignments, ", ") + " WHERE " + condition
	return s, nil
}

// deleteStep has no text if nothing says which rows.
func (d *dialect) deleteStep(table *object, fields []field) (s step) {
	if condition := d.condition(&s, fields); condition != "" {
		s.text = "DELETE FROM " + table.quoted + " WHERE " + condition
	}
	return s
}

// condition leaves out what WCF-SQL does: a nil identity or rowversion, and values that cannot be compared.
func (d *dialect) condition(s *step, fields []field) string {
	var tests []string
	for _, f := range fields {
		switch {
		case f.isNull && (f.role == roleIdentity || f.role == roleComputed && f.kind == kindBinary):
		case f.isNull:
			tests = append(tests, d.quote(f.name)+" IS NULL")
		case d.compareAs(f.column, "?") != "":
			tests = append(tests, d.quote(f.name)+" = "+d.compareAs(f.column, s.bind(d, f.value)))
		}
	}
	return strings.Join(tests, " AND ")
}
