package sqldb

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

// No SQL Server takes part in these tests. They hold the statements, and the
// handling of the values that its driver gives, to Microsoft's documentation.

// sqlServerObject takes columns as "name TYPE role".
func sqlServerObject(name string, columns ...string) *object {
	d := sqlServer()
	o := &object{schema: "dbo", name: name, quoted: d.quote("dbo") + "." + d.quote(name)}
	for i, c := range columns {
		words := append(strings.Fields(c), "")
		o.columns = append(o.columns, &column{words[0], words[1], i, d.kindOf(words[1]), role(words[2]), "decimal(18,4)"})
	}
	return o
}

// row takes a text for each column: "-" to leave it out, and "nil" for NULL.
func row(o *object, texts ...string) (fields []field) {
	for i, text := range texts {
		if c := o.columns[i]; text == "nil" {
			fields = append(fields, field{c, c.kind.null(), true})
		} else if text != "-" {
			fields = append(fields, field{c, must(c.kind.bind(text)), false})
		}
	}
	return fields
}

func TestSQLServerTableStatements(t *testing.T) {
	d := sqlServer()
	table := sqlServerObject("a]b", "Id INT identity", "x]; NVARCHAR", "Seen DATETIME", "Version TIMESTAMP computed", "Doc XML", "Photo VARBINARY")
	insert := func(identity *column, maySet bool, texts ...string) step {
		s, _ := d.insertStep(table, row(table, texts...), identity, maySet)
		return s
	}
	for _, c := range []struct {
		got    step
		want   string
		values []any
	}{
		{
			insert(nil, true, "nil", "'", "2008-12-31T23:59:59+05:30", "AA==", "-", "nil"),
			"INSERT INTO [dbo].[a]]b] ([x]];], [Seen], [Photo]) VALUES (@p1, @p2, @p3)",
			[]any{"'", time.Date(2008, 12, 31, 18, 29, 59, 0, time.UTC), []byte(nil)},
		},
		{insert(table.columns[0], false), "INSERT INTO [dbo].[a]]b] DEFAULT VALUES; SELECT CAST(SCOPE_IDENTITY() AS bigint)", nil},
		{insert(nil, false, "7"), "INSERT INTO [dbo].[a]]b] ([Id]) VALUES (@p1)", []any{int64(7)}},
		{insert(nil, true, "7"), "SET IDENTITY_INSERT [dbo].[a]]b] ON; INSERT INTO [dbo].[a]]b] ([Id]) VALUES (@p1)", []any{int64(7)}},
		{
			must(d.updateStep(table, row(table, "nil", "new", "-", "AA==", "-", ""), row(table, "nil", "nil", "2008-12-31T23:59:59.003", "AQ==", "<a/>"))),
			"UPDATE [dbo].[a]]b] SET [x]];] = @p1, [Photo] = @p2 WHERE [x]];] IS NULL AND [Seen] = CAST(@p3 AS DATETIME) AND [Version] = @p4",
			[]any{"new", []byte{}, time.Date(2008, 12, 31, 23, 59, 59, 3e6, time.UTC), []byte{1}},
		},
		{d.deleteStep(table, row(table, "7", "-", "-", "nil", "nil")), "DELETE FROM [dbo].[a]]b] WHERE [Id] = @p1 AND [Doc] IS NULL", []any{int64(7)}},
		{d.deleteStep(table, row(table, "nil", "-", "-", "nil", "<a/>")), "", nil},
	} {
		if same(t, c.got.text, c.want); !reflect.DeepEqual(c.got.values, c.values) {
			t.Errorf("%s has %#v, want %#v", c.want, c.got.values, c.values)
		}
	}
}

func TestSQLServerCall(t *testing.T) {
	routine := sqlServerObject("Add.Order", "Id INT", "Unsaid INT", "Total DECIMAL inout", "Note VARCHAR inout", "Fee MONEY inout", "Lines LINES table")
	lines := sqlServerObject("Lines", "No INT identity", "Sku NVARCHAR", "Qty INT", "Photo VARBINARY")
	given := map[*column]any{routine.columns[5]: tableArgument{lines, [][]field{row(lines, "-", "a", "nil", "AQ=="), row(lines, "-", "-", "2")}}}
	for _, f := range row(routine, "1", "-", "1.5") {
		given[f.column] = f.value
	}
	call := sqlServer().call(routine, given)[0]
	same(t, call.text, "DECLARE @r int, @o2 decimal(18,4) = @p2, @o3 nvarchar(max), @o4 [money]; "+
		"EXEC @r = [dbo].[Add.Order] @Id = @p1, @Total = @o2 OUTPUT, @Note = @o3 OUTPUT, @Fee = @o4 OUTPUT, @Lines = @p3; "+
		"SELECT @r AS [postroom return value], @o2, @o3, @o4")
	type line = struct {
		F0 *int64 `tvp:"@identity"`
		F1 *string
		F2 *int64
		F3 *[]byte
	}
	want := []any{int64(1), "1.5", mssql.TVP{TypeName: "dbo.Lines", Value: []line{{F1: new("a"), F3: &[]byte{1}}, {F2: new(int64(2))}}}}
	if !reflect.DeepEqual(call.values, want) {
		t.Errorf("got %+v", call.values)
	}
}

func TestSQLServerValues(t *testing.T) {
	india := time.FixedZone("", 5*3600+1800)
	for _, c := range []struct {
		typeName string
		value    any
		want     string
	}{
		{"BIT", true, "true"},
		{"MONEY", []byte("12.5000"), "12.5000"},
		{"REAL", float64(float32(0.1)), "0.1"},
		{"REAL", float64(1e7), "1E+07"},
		{"FLOAT", 1e14, "100000000000000"},
		{"FLOAT", 0.0001, "0.0001"},
		{"FLOAT", 0.00001, "1E-05"},
		{"DATE", time.Date(1983, 12, 31, 0, 0, 0, 0, time.UTC), "1983-12-31T00:00:00Z"},
		{"DATETIME2", time.Date(2024, 1, 2, 3, 4, 5, 123456700, time.UTC), "2024-01-02T03:04:05.1234567Z"},
		{"DATETIMEOFFSET", time.Date(2024, 1, 2, 3, 4, 5, 0, india), "2024-01-02T03:04:05+05:30"},
		{"TIME", time.Date(1, 1, 1, 10, 0, 10, 100, time.UTC), "PT10H10.0000001S"},
		{"BINARY", []byte{0, 0, 7, 209}, "AAAH0Q=="},
		{"UNIQUEIDENTIFIER", []byte{0xFF, 0x19, 0x96, 0x6F, 0x86, 0x8B, 0x11, 0xD0, 0xB4, 0x2D, 0, 0xC0, 0x4F, 0xC9, 0x64, 0xFF}, "6f9619ff-8b86-d011-b42d-00c04fc964ff"},
		{"XML", "<a/>", "&lt;a/&gt;"},
	} {
		got, fits, err := sqlServerKind(c.typeName).spell(nil, c.value)
		if string(got) != c.want || !fits || err != nil {
			t.Errorf("%s gives %s, %t and %v, want %s", c.typeName, got, fits, err, c.want)
		}
	}
	for _, c := range []struct{ typeName, text, want string }{
		{"DATETIMEOFFSET", "2024-01-02T03:04:05+05:30", "2024-01-02 03:04:05 +0530"},
		{"DATE", "2024-01-02T00:00:00+05:30", "2024-01-02 00:00:00 +0000"},
		{"DATE", "2024-01-02-08:00", "2024-01-02 00:00:00 +0000"},
		{"TIME", "PT10H10.0000001S", "10:00:10.0000001"},
	} {
		if got := fmt.Sprint(must(sqlServerKind(c.typeName).bind(c.text))); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s is bound as %s", c.text, got)
		}
	}
}

func TestSQLServerErrors(t *testing.T) {
	for _, c := range []struct {
		err  error
		want fault
	}{
		{mssql.Error{Number: 2627, Class: 14}, badData},
		{mssql.Error{Number: 50000, Class: 18}, badData},
		{mssql.Error{Number: 1205, Class: 13}, conflict},
		{mssql.Error{Number: 266, Class: 16, All: []mssql.Error{{Number: 1205}, {Number: 266}}}, conflict},
		{mssql.Error{Number: 9002, Class: 17}, outage},
		{mssql.Error{Number: 229, Class: 14}, outage},
		{io.EOF, outage},
	} {
		if got := judgeSQLServer(fmt.Errorf("row 1: %w", c.err)); got != c.want {
			t.Errorf("%#v is judged %d, want %d", c.err, got, c.want)
		}
	}
}
