package sqldb

import (
	"database/sql"
	"fmt"
	"reflect"
	"slices"
)

// returnColumn starts the result set in which SQL Server gives a procedure's return value and outputs.
const returnColumn = "postroom return value"

// callRoutine runs a Procedure or a TypedProcedure, which differ only in their responses.
func (r *request) callRoutine(schema string, typed bool) error {
	name, namespace := r.in.Name().Local(), r.in.Name().Space()
	routine, err := r.find("procedure", r.describeRoutine, schema, name)
	if err != nil {
		return err
	}
	fields, err := r.fields(routine)
	if err != nil {
		return err
	}
	given := map[*column]any{}
	for _, f := range fields {
		given[f.column] = f.value
	}
	layout := dataSets
	if typed {
		layout = typedSets("StoredProcedureResultSet", resultSetsNamespace+schema+"/"+name)
	}
	sets, end := r.config.newResults(r.reply, r.dialect, name+"Response", namespace, layout)
	wrapsSets := !typed && sets.layout != nil
	if wrapsSets {
		r.reply.write("<", name, "Result>")
	}
	var returned outputs
	for _, s := range r.call(routine, given) {
		if err := r.runCall(s, sets, &returned); err != nil {
			return r.placed(err)
		}
	}
	if wrapsSets {
		r.reply.write(endTag(name + "Result"))
	}
	if r.reply != nil && sets.layout != nil {
		err = returned.write(r.reply, routine)
	}
	r.reply.write(end)
	return err
}

// outputs is what a routine returns besides rows.
type outputs struct {
	// returnValue is nil on the databases that have none.
	returnValue any
	values      []any
}

func (r *request) runCall(s step, sets *results, returned *outputs) error {
	if r.reply == nil {
		return r.t.run(s, sets)
	}
	return r.t.query(s, func(rows *sql.Rows, columns []*sql.ColumnType) (err error) {
		hasReturnValue := columns[0].Name() == returnColumn
		if !s.givesOutputs && !hasReturnValue {
			return sets.add(rows, columns)
		}
		if rows.Next() {
			if returned.values, err = scanValues(rows, len(columns)); hasReturnValue {
				returned.returnValue, returned.values = returned.values[0], returned.values[1:]
			}
		}
		return err
	})
}

func (o outputs) write(into *document, routine *object) error {
	if o.returnValue == nil {
		o.returnValue = 0
	}
	into.write("<ReturnValue>", fmt.Sprint(o.returnValue), "</ReturnValue>")
	parameters := slices.DeleteFunc(slices.Clone(routine.columns), func(c *column) bool { return !c.isOutput() })
	for i := range min(len(parameters), len(o.values)) {
		name := encodeName(parameters[i].name)
		if o.values[i] == nil {
			into.write("<", name, nilAttribute, "/>")
		} else if err := into.newCell(name, parameters[i].kind).Scan(o.values[i]); err != nil {
			return fmt.Errorf("parameter %s: %w", name, err)
		}
	}
	return nil
}

// tableArgument is the value of a table-valued parameter. Each value has the boundType of its column.
type tableArgument struct {
	of   *object
	rows [][]field
}

func (r *request) tableArgument(c *column) (table tableArgument, err error) {
	if table.of, err = r.catalogue.describe(r.t, r.describeTableType, c.detail); err != nil {
		return table, err
	} else if table.of == nil {
		return table, refusef("the port's user may not see the type of %s; grant EXECUTE on that type", c.name)
	}
	err = r.children(func() error {
		row, err := r.fields(table.of)
		for _, f := range row {
			if err == nil && !f.isNull && reflect.TypeOf(f.value) != f.kind.boundType() {
				err = r.placed(refusef("%v is out of range for %s", f.value, f.name))
			}
		}
		table.rows = append(table.rows, row)
		return err
	})
	return table, err
}
