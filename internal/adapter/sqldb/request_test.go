package sqldb

import (
	"strings"
	"testing"

	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func tableOp(operation, table, rows string) string {
	return "<t:" + operation + ` xmlns:t="V/TableOp/dbo/` + table + `" xmlns="V/Types/Tables/dbo"><t:Rows>` + rows + "</t:Rows></t:" + operation + ">"
}

func tableResponse(operation, table, result string) string {
	return wcf("<" + operation + `Response xmlns="V/TableOp/dbo/` + table + `"><` + operation + "Result>" + result + "</" + operation + "Result></" + operation + "Response>")
}

func identities(ids ...string) (text string) {
	for _, id := range ids {
		text += `<long xmlns="http://schemas.microsoft.com/2003/10/Serialization/Arrays">` + id + "</long>"
	}
	return text
}

func createOrders(db database) {
	db.exec("create table orders (id int " + db.either("generated always as identity", "auto_increment") + ` primary key,
		note varchar(5) default 'none', qty int, twice int generated always as (qty * 2) stored)`)
}

func TestTableOperations(t *testing.T) {
	onEach(t, func(db database) {
		createOrders(db)
		p := db.port(SendConfig{Reply: true, IdentityInsert: true})
		null := nilAttribute + "/>"
		for _, c := range []struct{ operation, rows, result, table string }{
			{"Insert", "<Orders><Id/><Qty>1</Qty><Twice>7</Twice></Orders> <Orders><Id" + null + "<Note" + null + "</Orders><Orders/>",
				identities("1", "2", "3"), "1|none|1|2 2|NULL|NULL|NULL 3|none|NULL|NULL"},
			{"Update", "<RowPair><After><Qty>1</Qty></After><Before><Id" + null + "<Note>none</Note></Before></RowPair><RowPair><After/><Before/></RowPair>",
				"2", "1|none|1|2 2|NULL|NULL|NULL 3|none|1|2"},
			{"Delete", "<Orders/><Orders><Note" + null + "</Orders><Orders><Id>3</Id><Qty>1</Qty></Orders>", "2", "1|none|1|2"},
			{"Insert", "<Orders><Id>50</Id><Note/></Orders>", identities("50"), "1|none|1|2 50||NULL|NULL"},
		} {
			same(db.T, p.deliver(tableOp(c.operation, "Orders", c.rows)), tableResponse(c.operation, "Orders", c.result))
			db.holds("select * from orders order by id", c.table)
		}
	})
}

func TestBadRequestsChangeNothing(t *testing.T) {
	onEach(t, func(db database) {
		createOrders(db)
		db.exec("insert into orders (qty) values (1)")
		p := db.port(SendConfig{})
		const good = "<o><qty>5</qty></o>"
		for body, reason := range map[string]string{
			tableOp("Insert", "orders", good+"<o><qtty>1</qtty></o>"):                          `has no "qtty"; did you mean "qty"?`,
			tableOp("Insert", "orders", good+"<o><qty/></o>"):                                  "o[2]/qty[1]: an empty value",
			tableOp("Insert", "orders", good+"<o><qty>1.5</qty></o>"):                          `"1.5" is not a valid integer`,
			tableOp("Insert", "orders", good+"<o><qty>1</qty><QTY>2</QTY></o>"):                "given twice",
			tableOp("Insert", "orders", good+"<o><note><b/></note></o>"):                       "with any XML in it escaped",
			tableOp("Insert", "orders", good+"<o><note>too long</note></o>"):                   "too long",
			tableOp("Insert", "orders", "<qty>5</qty>"):                                        "text stands where only elements may",
			tableOp("Insert", "orders", good) + "<":                                            "",
			tableOp("Update", "orders", "<RowPair><After><qty>9</qty></After></RowPair>"):      "every row would be changed",
			tableOp("Insert", "orders; drop table orders", good):                               "has no table or view",
			tableOp("Select", "orders", ""):                                                    "SQL in a message is never run",
			`<Insert xmlns="V/TableOp/dbo/orders">` + good + "</Insert>":                       "expected Rows",
			`<Delete xmlns="V/TableOp/` + db.either("pg_catalog/pg_class", "mysql/db") + `"/>`: "has no table or view",
			`<pg_reload_conf xmlns="V/Procedures/dbo"/>`:                                       "has no procedure",
			`<Order id="1"/>`:  "is not a WCF-SQL request",
			`<Order>1</Order>`: "is not a WCF-SQL request",
			"<All>" + tableOp("Delete", "orders", "<o><qty>1</qty></o>") + "<Other/>" + "</All>": "is not a WCF-SQL request",
		} {
			p.refuses(body, reason)
		}
		db.port(SendConfig{Allow: []string{"dbo.other"}}).refuses(tableOp("Insert", "orders", good), "not on the port's allow list")
		db.port(SendConfig{Allow: []string{"dbo.Orders"}}).deliver(tableOp("Insert", "orders", ""))
		db.holds("select id, qty from orders", "1|1")
	})
}

func TestNamesAreQuoted(t *testing.T) {
	onEach(t, func(db database) {
		table := db.either(`"a""b; --"`, "`a\"b; --`")
		db.exec("create table " + table + " (" + db.either("\"x`\"\" y\" int, \"select\" int", "`x``\" y` int, `select` int") + ")")
		reply := db.port(SendConfig{Reply: true, Allow: []string{"dbo." + encodeName(`a"b; --`)}}).deliver(tableOp("Insert", encodeName(`a"b; --`), "<r><x_x0060__x0022__x0020_y>1</x_x0060__x0022__x0020_y><select>2</select></r>"))
		if db.holds("select * from "+table, "1|2"); !strings.Contains(reply, `xsi:nil="true"></InsertResult>`) {
			db.Errorf("a table with no identity gives %s", reply)
		}
	})
}

func TestACompositeIsOneTransaction(t *testing.T) {
	onEach(t, func(db database) {
		createOrders(db)
		p := db.port(SendConfig{Reply: true})
		composite := func(operations ...string) string {
			return `<c:All xmlns:c="urn:c">` + strings.Join(operations, "\n") + "</c:All>"
		}
		insert, remove := tableOp("Insert", "orders", "<o><qty>1</qty></o><o><qty>2</qty></o>"), tableOp("Delete", "orders", "<o><qty>1</qty></o>")
		same(db.T, p.deliver(composite(insert, remove)),
			`<AllResponse xmlns="urn:c">`+tableResponse("Insert", "orders", identities("1", "2"))+tableResponse("Delete", "orders", "1")+"</AllResponse>")
		at.Expect(db, p.send(false, composite(insert, tableOp("Insert", "orders", "<o><qty>x</qty></o>")), composite()), rejected, done)
		db.holds("select qty from orders", "2")
	})
}

func TestProcedures(t *testing.T) {
	onEach(t, func(db database) {
		db.exec("create table log (n int)", db.either(`
			create procedure bump(step int, inout total numeric, out seen timestamptz, out nothing text, why text default null) language plpgsql as $$ begin
				if step < 0 then raise 'no going back'; end if;
				insert into log values (step); total := total + step; seen := '2024-01-02 03:04:05Z';
			end $$`, `
			create procedure bump(step int, inout total decimal(9,2), out seen datetime, out nothing text, why text) begin
				if step < 0 then signal sqlstate '45000' set message_text = 'no going back'; end if;
				insert into log values (step); set total = total + step, seen = '2024-01-02 03:04:05';
			end`), db.either(
			`create function steps(lowest int) returns table (n int) language sql as 'select n from log where n >= $1 order by n'`,
			`create procedure steps(lowest int) select n from log where n >= lowest order by n`))
		p := db.port(SendConfig{Reply: true})
		same(db.T, p.deliver(`<Bump xmlns="V/TypedProcedures/dbo"><Total>1.50</Total><Step>2</Step><Seen/></Bump>`),
			wcf(`<BumpResponse xmlns="V/TypedProcedures/dbo"><ReturnValue>0</ReturnValue><total>3.50</total><seen>2024-01-02T03:04:05Z</seen><nothing`+nilAttribute+`/></BumpResponse>`))
		db.port(SendConfig{}).deliver(`<bump xmlns="V/Procedures/dbo"><step>3</step></bump>`)
		p.refuses(`<bump xmlns="V/Procedures/dbo"><step>-1</step></bump>`, "no going back")

		row := `<StoredProcedureResultSet0 xmlns="V/ProceduresResultSets/dbo/Steps"><n>`
		same(db.T, p.deliver(`<Steps xmlns="V/TypedProcedures/dbo"><lowest>0</lowest></Steps>`),
			wcf(`<StepsResponse xmlns="V/TypedProcedures/dbo"><StoredProcedureResultSet0>`+row+`2</n></StoredProcedureResultSet0>`+row+
				`3</n></StoredProcedureResultSet0></StoredProcedureResultSet0><ReturnValue>0</ReturnValue></StepsResponse>`))
		same(db.T, p.deliver(`<Steps xmlns="V/Procedures/dbo"><lowest>3</lowest></Steps>`), wcf(`<StepsResponse xmlns="V/Procedures/dbo"><StepsResult>`+
			`<DataSet xmlns="http://schemas.datacontract.org/2004/07/System.Data">`+
			`<xs:schema id="NewDataSet" xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:msdata="urn:schemas-microsoft-com:xml-msdata">`+
			`<xs:element msdata:IsDataSet="true" name="NewDataSet"><xs:complexType><xs:sequence>`+
			`<xs:element minOccurs="0" maxOccurs="unbounded" name="NewTable"><xs:complexType><xs:sequence><xs:element minOccurs="0" name="n" type="xs:integer"/>`+
			`</xs:sequence></xs:complexType></xs:element></xs:sequence></xs:complexType></xs:element></xs:schema>`+
			`<diffgr:diffgram xmlns:diffgr="urn:schemas-microsoft-com:xml-diffgram-v1"><NewDataSet xmlns=""><NewTable><n>3</n></NewTable></NewDataSet></diffgr:diffgram>`+
			`</DataSet></StepsResult><ReturnValue>0</ReturnValue></StepsResponse>`))
	})
}

func TestPostgresFunctions(t *testing.T) {
	db := newDatabase(t, onPostgres)
	db.exec("create schema sales", "create function sales.nothing() returns void language sql as ''",
		"create function twin(a int) returns int return 1", "create function twin(a text) returns int return 2")
	p := db.port(SendConfig{Reply: true})
	same(t, p.deliver(`<Nothing xmlns="V/TypedProcedures/Sales"/>`), wcf(`<NothingResponse xmlns="V/TypedProcedures/Sales"><ReturnValue>0</ReturnValue></NothingResponse>`))
	p.refuses(`<Nothing xmlns="V/TypedProcedures/dbo"/>`, "has no procedure")
	p.refuses(`<twin xmlns="V/TypedProcedures/dbo"/>`, "several objects")
}
