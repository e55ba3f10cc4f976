package sqldb

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A request that names dbo, where there is no such schema, means one on the search path.
const (
	postgresTable = `
SELECT n.nspname, c.relname, c.oid::text, 0, a.attname, coalesce(b.typname, t.typname),
	CASE WHEN a.attgenerated <> '' THEN 'computed'
		WHEN a.attidentity <> '' OR pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%' THEN 'identity' ELSE '' END, ''
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
	JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type b ON b.oid = t.typbasetype
	LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
WHERE c.relkind IN ('r', 'p', 'v', 'f') AND lower(c.relname) = lower($2) AND n.nspname !~ '^(pg_|information_schema$)'
	AND (lower(n.nspname) = lower($1) OR $1 = 'dbo' AND to_regnamespace('dbo') IS NULL AND pg_table_is_visible(c.oid))
ORDER BY c.oid, a.attnum`

	postgresRoutine = `
SELECT n.nspname, p.proname, p.oid::text, (p.prokind = 'f')::int, a.name, coalesce(b.typname, t.typname),
	CASE a.mode WHEN 'o' THEN 'out' WHEN 'b' THEN 'inout' ELSE '' END, ''
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
	LEFT JOIN LATERAL unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes)
		WITH ORDINALITY a(type, name, mode, place) ON a.mode IS DISTINCT FROM 't'
	LEFT JOIN pg_type t ON t.oid = a.type LEFT JOIN pg_type b ON b.oid = t.typbasetype
WHERE p.prokind IN ('f', 'p') AND lower(p.proname) = lower($2) AND n.nspname !~ '^(pg_|information_schema$)'
	AND (lower(n.nspname) = lower($1) OR $1 = 'dbo' AND to_regnamespace('dbo') IS NULL AND pg_function_is_visible(p.oid))
ORDER BY p.oid, a.place`

	postgresStatement = `
SELECT '', '', '', 0, a.place::text, coalesce(b.typname, t.typname), '', ''
FROM (SELECT parameter_types FROM pg_prepared_statements WHERE statement = $1 LIMIT 1) s,
	unnest(s.parameter_types) WITH ORDINALITY a(type, place)
	JOIN pg_type t ON t.oid = a.type LEFT JOIN pg_type b ON b.oid = t.typbasetype
ORDER BY a.place`
)

func postgres() *dialect {
	d := &dialect{
		connect: connectPostgres, judge: judgePostgres, kindOf: postgresKind,
		syntax:        syntax{nameQuotes: `""`, dollarQuotes: true, nestedComments: true},
		marker:        func(n int) string { return "$" + strconv.Itoa(n) },
		pollIsolation: sql.LevelRepeatableRead, readyToCommit: "SET CONSTRAINTS ALL IMMEDIATE",
		describeTable: postgresTable, describeRoutine: postgresRoutine, describeStatement: postgresStatement,
		insert: postgresInsert, integersAsText: true,
		compareAs: func(c *column, marker string) string {
			if c.typeName == "JSON" || c.typeName == "XML" {
				return ""
			}
			return marker
		},
	}
	d.call = func(routine *object, given map[*column]any) []step { return postgresCall(d, routine, given) }
	return d
}

func connectPostgres(address *url.URL) (driver.Connector, error) {
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["timezone"] = "UTC"
	return stdlib.GetConnector(*config), nil
}

func judgePostgres(err error) fault {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer || len(refusal.Code) != 5 {
		return outage
	}
	switch refusal.Code {
	case "40001", "40P01":
		return conflict
	case "42501", "0A000": // a missing right; a plan that a change to a table has outdated
		return outage
	}
	switch refusal.Code[:2] {
	case "08", "25", "26", "28", "3D", "40", "53", "55", "57", "58", "72", "F0", "HV", "XX":
		return outage
	}
	return badData
}

func postgresKind(typeName string) kind {
	switch typeName {
	case "BOOL":
		return kindBoolean
	case "INT2", "INT4", "INT8":
		return kindInteger
	case "NUMERIC":
		return kindDecimal
	case "FLOAT4":
		return kindFloat
	case "FLOAT8":
		return kindDouble
	case "DATE":
		return kindDate
	case "TIMESTAMP", "TIMESTAMPTZ":
		return kindDateTime
	case "TIME":
		return kindDuration
	case "BYTEA":
		return kindBinary
	case "VOID", "2278": // the driver knows the type only by its number
		return kindVoid
	}
	return kindText
}

func postgresInsert(row insertion) (text string, returnsRow bool) {
	if text = row.text(""); row.setsIdentity {
		text = row.text("OVERRIDING SYSTEM VALUE ")
	}
	if row.identity != "" {
		text += " RETURNING " + row.identity
	}
	return text, true
}

// postgresCall leaves out the inputs that are not given, so that their defaults
// apply. A function's outputs are its rows, as a procedure can return none.
func postgresCall(d *dialect, routine *object, given map[*column]any) []step {
	call := step{givesOutputs: !routine.isFunction}
	var arguments []string
	for _, c := range routine.columns {
		switch value, isGiven := given[c]; {
		case isGiven && c.role != roleOut:
			arguments = append(arguments, d.quote(c.name)+" => "+call.bind(d, value))
		case c.isOutput() && !routine.isFunction:
			arguments = append(arguments, d.quote(c.name)+" => NULL")
		}
	}
	if call.text = "CALL "; routine.isFunction {
		call.text = "SELECT * FROM "
	}
	call.text += routine.quoted + "(" + strings.Join(arguments, ", ") + ")"
	return []step{call}
}

// withDetail adds what PostgreSQL says apart, such as which key is taken.
func withDetail(err error) error {
	if refusal, is := errors.AsType[*pgconn.PgError](err); is && refusal.Detail != "" {
		return fmt.Errorf("%w: %s", err, refusal.Detail)
	}
	return err
}
