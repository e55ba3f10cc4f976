package sqldb

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"
)

// sys.objects leaves out the system's own tables and procedures. A CLR type has
// no system type of its own name. Type 189 is rowversion.
const (
	sqlServerColumns = `
SELECT s.name, o.name, CAST(c.object_id AS nvarchar(12)), 0, c.name, COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)),
	CASE WHEN c.is_identity = 1 THEN 'identity' WHEN c.is_computed = 1 OR c.system_type_id = 189 THEN 'computed' ELSE '' END, ''`

	sqlServerTable = sqlServerColumns + `
FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id JOIN sys.columns c ON c.object_id = o.object_id
WHERE o.type IN ('U', 'V') AND s.name = @p1 AND o.name = @p2
ORDER BY c.column_id`

	sqlServerTableType = sqlServerColumns + `
FROM sys.table_types o JOIN sys.schemas s ON s.schema_id = o.schema_id JOIN sys.columns c ON c.object_id = o.type_table_object_id
WHERE o.user_type_id = CAST(@p1 AS int)
ORDER BY c.column_id`

	sqlServerRoutine = `
SELECT s.name, o.name, CAST(o.object_id AS nvarchar(12)), 0, SUBSTRING(p.name, 2, 128), COALESCE(TYPE_NAME(p.system_type_id), TYPE_NAME(p.user_type_id)),
	CASE WHEN t.is_table_type = 1 THEN 'table' WHEN p.is_output = 1 THEN 'inout' ELSE '' END,
	CASE WHEN t.is_table_type = 1 THEN CAST(p.user_type_id AS varchar(12))
		ELSE 'decimal(' + CAST(p.precision AS varchar(3)) + ',' + CAST(p.scale AS varchar(3)) + ')' END
FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id
	LEFT JOIN sys.parameters p ON p.object_id = o.object_id AND p.parameter_id > 0
	LEFT JOIN sys.types t ON t.user_type_id = p.user_type_id
WHERE o.type IN ('P', 'PC') AND s.name = @p1 AND o.name = @p2
ORDER BY p.parameter_id`
)

func sqlServer() *dialect {
	d := &dialect{
		connect: connectSQLServer, judge: judgeSQLServer, kindOf: sqlServerKind,
		syntax:        syntax{nameQuotes: "[]", nestedComments: true, batches: true},
		marker:        func(n int) string { return "@p" + strconv.Itoa(n) },
		pollIsolation: sql.LevelSerializable, hasSnapshot: true,
		readyToCommit: "IF XACT_STATE() <> 1 RAISERROR('the query ended its transaction', 16, 1)",
		describeTable: sqlServerTable, describeRoutine: sqlServerRoutine, describeTableType: sqlServerTableType,
		insert: sqlServerInsert, compareAs: sqlServerCompareAs,
		countRows: "; SELECT @@ROWCOUNT", // the driver's count takes in what triggers do, and is lost to NOCOUNT
	}
	d.call = func(routine *object, given map[*column]any) []step { return sqlServerCall(d, routine, given) }
	return d
}

func connectSQLServer(address *url.URL) (driver.Connector, error) {
	if option(address, "database") == "" {
		return nil, errors.New("name the database, as in sqlserver://host/instance?database=name; the path is the instance")
	}
	config, err := msdsn.Parse(address.String())
	if err != nil {
		return nil, err
	}
	config.Encoding = msdsn.EncodeParameters{Timezone: time.UTC}
	return mssql.NewConnectorConfig(config), nil
}

func judgeSQLServer(err error) fault {
	refusal, fromServer := errors.AsType[mssql.Error](err)
	if !fromServer {
		return outage
	}
	// The last of several errors is often only a consequence of the first.
	for _, e := range append(refusal.All, refusal) {
		switch e.Number {
		case 1205, 3960, 41302, 41305, 41325: // a deadlock, or a conflict between versions of a row
			return conflict
		case 0, // the driver's word that the transaction is gone
			229, 230, 262, 297, 916, 4060, 18456, // rights
			596, 601, 922, 927, 942, 976, 978, 983, 1222, 3906, 4221, 6005, // a lock, or a database that is away or read-only
			10928, 10929, 10936, 40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920: // Azure's limits and failovers
			return outage
		}
		if e.Class > 16 && e.Number < 50000 { // faults of the server; numbers from 50000 are a procedure's own
			return outage
		}
	}
	return badData
}

func sqlServerKind(typeName string) kind {
	switch typeName {
	case "BIT":
		return kindBoolean
	case "TINYINT", "SMALLINT", "INT", "BIGINT":
		return kindInteger
	case "DECIMAL", "NUMERIC", "MONEY", "SMALLMONEY":
		return kindDecimal
	case "REAL":
		return kindFloat
	case "FLOAT":
		return kindDouble
	case "DATE":
		return kindDate
	case "DATETIME", "DATETIME2", "SMALLDATETIME":
		return kindDateTime
	case "DATETIMEOFFSET":
		return kindZonedTime
	case "TIME":
		return kindDuration
	case "BINARY", "VARBINARY", "IMAGE", "TIMESTAMP":
		return kindBinary
	case "UNIQUEIDENTIFIER":
		return kindGUID
	case "GEOGRAPHY", "GEOMETRY", "HIERARCHYID":
		return kindCLR
	}
	return kindText
}

// guidText reads the sixteen bytes of a uniqueidentifier, whose first three groups are little-endian.
func guidText(raw []byte) (string, error) {
	var id mssql.UniqueIdentifier
	err := id.Scan(raw)
	return strings.ToLower(id.String()), err
}

// sqlServerInsert has no OUTPUT clause, which a table with a trigger refuses. A
// statement with values runs in a scope of its own, with which a SET ends.
func sqlServerInsert(row insertion) (text string, returnsRow bool) {
	if text = row.text(""); row.setsIdentity {
		text = "SET IDENTITY_INSERT " + row.table + " ON; " + text
	}
	if row.identity != "" {
		text += "; SELECT CAST(SCOPE_IDENTITY() AS bigint)"
	}
	return text, true
}

func sqlServerCompareAs(c *column, marker string) string {
	switch c.typeName {
	case "IMAGE", "XML", "TEXT", "NTEXT", "GEOGRAPHY", "GEOMETRY":
		return ""
	case "DATETIME", "SMALLDATETIME": // widened to the value's type, .003 would be .0033333
		return "CAST(" + marker + " AS " + c.typeName + ")"
	}
	return marker
}

// sqlServerCall returns one batch, whose last result is the return value and the
// outputs. Inputs that are not given are left out, so that their defaults apply.
func sqlServerCall(d *dialect, routine *object, given map[*column]any) []step {
	var call step
	var arguments []string
	variables, outputs := []string{"@r int"}, []string{"@r AS " + d.quote(returnColumn)}
	for i, c := range routine.columns {
		// A parameter's name cannot be quoted. It comes from the catalogue, and is a regular identifier.
		switch value, isGiven := given[c]; {
		case c.isOutput():
			variable := "@o" + strconv.Itoa(i)
			declaration := variable + " " + sqlServerVariableType(d, c)
			if isGiven {
				declaration += " = " + call.bind(d, value)
			}
			variables, outputs = append(variables, declaration), append(outputs, variable)
			arguments = append(arguments, " @"+c.name+" = "+variable+" OUTPUT")
		case isGiven && c.role == roleTable:
			arguments = append(arguments, " @"+c.name+" = "+call.bind(d, tableValue(value.(tableArgument))))
		case isGiven:
			arguments = append(arguments, " @"+c.name+" = "+call.bind(d, value))
		}
	}
	call.text = fmt.Sprintf("DECLARE %s; EXEC @r = %s%s; SELECT %s",
		strings.Join(variables, ", "), routine.quoted, strings.Join(arguments, ","), strings.Join(outputs, ", "))
	return []step{call}
}

func sqlServerVariableType(d *dialect, c *column) string {
	switch {
	case c.typeName == "DECIMAL" || c.typeName == "NUMERIC":
		return c.detail
	case c.kind == kindBinary:
		return "varbinary(max)"
	case strings.HasSuffix(c.typeName, "CHAR"):
		return "nvarchar(max)"
	}
	return d.quote(strings.ToLower(c.typeName))
}

// tableValue makes what the driver takes for a table: a slice of structs, with a field for each column.
func tableValue(table tableArgument) mssql.TVP {
	fields := make([]reflect.StructField, len(table.of.columns))
	for i, c := range table.of.columns {
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: reflect.PointerTo(c.kind.boundType())}
		if c.role != "" { // the server fills it in
			fields[i].Tag = `tvp:"@identity"`
		}
	}
	rows := reflect.MakeSlice(reflect.SliceOf(reflect.StructOf(fields)), len(table.rows), len(table.rows))
	for r, row := range table.rows {
		for _, f := range row {
			if !f.isNull {
				held := reflect.New(f.kind.boundType())
				held.Elem().Set(reflect.ValueOf(f.value))
				rows.Index(r).Field(f.place).Set(held)
			}
		}
	}
	return mssql.TVP{TypeName: table.of.schema + "." + table.of.name, Value: rows.Interface()}
}
