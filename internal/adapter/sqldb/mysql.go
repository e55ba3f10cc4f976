package sqldb

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// A schema is a database here. A request that names dbo means the one in the address.
const (
	mySQLTable = `
SELECT table_schema, table_name, concat(table_schema, '.', table_name), 0, column_name, data_type,
	CASE WHEN extra LIKE '%auto_increment%' THEN 'identity' WHEN generation_expression <> '' THEN 'computed' ELSE '' END,
	concat('DECIMAL(', numeric_precision, ',', numeric_scale, ')')
FROM information_schema.columns
WHERE table_schema = coalesce(nullif(?, 'dbo'), database()) AND lower(table_name) = lower(?)
	AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
ORDER BY CAST(table_name AS BINARY), ordinal_position`

	mySQLRoutine = `
SELECT r.routine_schema, r.routine_name, r.specific_name, 0, p.parameter_name, p.data_type,
	CASE p.parameter_mode WHEN 'OUT' THEN 'out' WHEN 'INOUT' THEN 'inout' ELSE '' END, ''
FROM information_schema.routines r LEFT JOIN information_schema.parameters p
	ON p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name AND p.routine_type = r.routine_type
WHERE r.routine_schema = coalesce(nullif(?, 'dbo'), database()) AND r.routine_name = ? AND r.routine_type = 'PROCEDURE'
	AND r.routine_schema NOT IN ('mysql', 'sys')
ORDER BY p.ordinal_position`
)

func mySQL() *dialect {
	d := &dialect{
		connect: connectMySQL, judge: judgeMySQL, kindOf: mySQLKind,
		syntax: syntax{nameQuotes: "``", backslashes: true, hashComments: true},
		marker: func(int) string { return "?" },
		// At REPEATABLE READ a SELECT reads a snapshot, but an UPDATE sees newer rows.
		pollIsolation: sql.LevelSerializable, readyToCommit: "DO 0",
		describeTable: mySQLTable, describeRoutine: mySQLRoutine,
		insert: func(row insertion) (string, bool) {
			if len(row.columns) == 0 {
				return "INSERT INTO " + row.table + " () VALUES ()", false
			}
			return row.text(""), false
		},
		compareAs: func(c *column, marker string) string {
			switch {
			case c.typeName == "JSON":
				return ""
			case c.kind == kindDecimal: // text would be compared as a double
				return "CAST(" + marker + " AS " + c.detail + ")"
			}
			return marker
		},
	}
	d.call = func(routine *object, given map[*column]any) []step { return mySQLCall(d, routine, given) }
	return d
}

func connectMySQL(address *url.URL) (driver.Connector, error) {
	options := address.Query()
	if !options.Has("tls") {
		options.Set("tls", "preferred")
	}
	// Values are bound, times are UTC, a value that does not fit is refused, and an
	// update counts the rows that it matches, all as on the other databases.
	for name, value := range map[string]string{
		"interpolateParams": "false", "parseTime": "false", "loc": "UTC", "time_zone": "'+00:00'",
		"sql_mode": "CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')", "clientFoundRows": "true",
	} {
		options.Set(name, value)
	}
	config, err := mysql.ParseDSN("tcp(" + address.Host + ")/?" + options.Encode())
	if err != nil {
		return nil, err
	}
	config.User, config.DBName = address.User.Username(), strings.TrimPrefix(address.Path, "/")
	config.Passwd, _ = address.User.Password()
	config.Timeout = cmp.Or(config.Timeout, 15*time.Second)
	config.Logger = new(mysql.NopLogger) // its errors are returned too
	return mysql.NewConnector(config)
}

func judgeMySQL(err error) fault {
	refusal, fromServer := errors.AsType[*mysql.MySQLError](err)
	switch {
	case errors.Is(err, mysql.ErrPktTooLarge):
		return badData
	case !fromServer:
		return outage
	}
	switch refusal.Number {
	case 1020, 1213, 1615: // a row has changed; a deadlock; a table has changed
		return conflict
	case 1044, 1049, 1142, 1143, 1203, 1226, 1227, 1370: // rights and quotas, whose state is that of bad syntax
		return outage
	case 1364, 1366, 1467, 3819: // no default; a bad value; no identity left; a check
		return badData
	}
	// HY is the state of most trouble with the server itself: disks, locks, a read-only replica.
	switch string(refusal.SQLState[:2]) {
	case "HY", "08", "25", "28", "3D", "70", "XA", "\x00\x00":
		return outage
	}
	return badData
}

func mySQLKind(typeName string) kind {
	switch strings.TrimPrefix(typeName, "UNSIGNED ") {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR":
		return kindInteger
	case "BIT":
		return kindBits
	case "DECIMAL":
		return kindDecimal
	case "FLOAT":
		return kindFloat
	case "DOUBLE":
		return kindDouble
	case "DATE":
		return kindDate
	case "DATETIME", "TIMESTAMP":
		return kindDateTime
	case "TIME":
		return kindDuration
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return kindBinary
	}
	return kindText
}

// mySQLCall passes NULL for what is not given, as parameters have no defaults.
// Outputs go through the session's variables.
func mySQLCall(d *dialect, routine *object, given map[*column]any) []step {
	var steps []step
	var call step
	var arguments, outputs []string
	for i, c := range routine.columns {
		if !c.isOutput() {
			arguments = append(arguments, call.bind(d, given[c]))
			continue
		}
		variable := "@postroom" + strconv.Itoa(i)
		steps = append(steps, step{text: "SET " + variable + " = ?", values: []any{given[c]}})
		arguments, outputs = append(arguments, variable), append(outputs, variable)
	}
	call.text = "CALL " + routine.quoted + "(" + strings.Join(arguments, ", ") + ")"
	if steps = append(steps, call); len(outputs) > 0 {
		steps = append(steps, step{text: "SELECT " + strings.Join(outputs, ", "), givesOutputs: true})
	}
	return steps
}
