package flat

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

// line is a root whose one line has those settings and children.
func line(schemaSettings, settings string, children ...string) string {
	return schema(schemaSettings, record("R", lines, record("L", settings, children...)))
}

var readings = []struct{ name, schema, input, want string }{
	{"quotes", table, "1,\"a,\"\"b\"\"\",\"x\r\ny\" \r\n", "R(L(Id=1;Name=a,\"b\";City=x&#13;\ny;))"},
	{"Excel for the Macintosh", table, "1,a,b\r2,\"c\nd\",e\r3,f,g", "R(L(Id=1;Name=a;City=b;)) R(L(Id=2;Name=c\nd;City=e;)) R(L(Id=3;Name=f;City=g;))"},
	{"XML's characters", table, "1,a&b,<é>\n", "R(L(Id=1;Name=a&amp;b;City=&lt;é&gt;;))"},
	{"spare delimiters", table, "1,a,b,c\n", "R(L(Id=1;Name=a;City=b,c;))"},
	{"quotes with no wrap_char", line("", commas, fields("A B", "")), "\"a\",5\" nail\n", `R(L(A="a";B=5" nail;))`},
	{"a repeated record", rows(record("L", commas+many, fields("A B", ""))), "1,2\n3,\n", "R(L(A=1;B=2;)L(A=3;B=;))"},
	{"prefix for a tag", line("", commas+"tag_name=T", fields("A B", "")), "T,1,2", "R(L(A=1;B=2;))"},
	{"postfix", line("", commas+"child_order=postfix", fields("A B", "")), "1,2,\n", "R(L(A=1;B=2;))"},
	{"a long delimiter", line("", "child_delimiter=||", fields("A B", "")), "a|b||c\n", "R(L(A=a|b;B=c;))"},
	{"a delimiter with a line break", schema("", record("R", "child_delimiter=0x7E0x0D0x0A child_order=postfix", fields("A", ""))), "a~\nb~\r\nc~", "R(A=a;) R(A=b;) R(A=c;)"},
	{"escapes", line("", commas+`escape_char=\`, fields("A B", "")), `a\,\\,\b`, `R(L(A=a,\;B=b;))`},
	{"a repeating delimiter", line("", commas+"repeating_delimiter=~", fields("A", many), fields("B", "")), "1~2,3", "R(L(A=1;A=2;B=3;))"},
	{"attributes", line("", commas, fields("A", "sequence_number=2"), fields("@x", "sequence_number=3"), fields("@y", "sequence_number=1")), `1,2,a"b`, `R(L y="1" x="a&quot;b"(A=2;))`},
	{"optional fields", line("", commas, fields("A", ""), fields("B C", optional)), "1,\n2", "R(L(A=1;B=;)) R(L(A=2;))"},
	{"the complexity mode", line("parser_optimization=complexity", commas, fields("A", ""), fields("B", optional), fields("C", "")), "1,3", "R(L(A=1;C=3;))"},
	{"suppressed nodes", schema("suppress_empty_nodes=true", record("R", lines, record("L", commas+many, fields("A B", "")))), ",\n,2", "R(L(B=2;))"},
	{"a spreadsheet's empty rows", table, ",,\r\n1,,\r\n,,\r\n\r\n,,,\r\n,,c\r\n,,\r\n,,", "R(L(Id=1;Name=;City=;)) R(L(Id=;Name=;City=c;))"},
	{"those at the end of one document", rows(record("L", commas+many, fields("A B", ""))), "1,\n,\n\n,\n", "R(L(A=1;B=;))"},
	{"one within quotes", table, "1,a,\"\n,,\n\"\n,,\n", "R(L(Id=1;Name=a;City=\n,,\n;))"},
	{"an empty record that is no row of a table", orders, "HDR,1\n,\n", "R(H(Id=1;)I(Sku=;Qty=;))"},
	{"suppressed delimiters", line("", commas+"suppress_trailing_delimiters=true", fields("A B C", "")), "1\n", "R(L(A=1;B=;C=;))"},
	{"a footer with no tag", rows(record("L", commas+many, fields("A B", "")), record("F", commas, fields("C D", ""))), "1,2\n3,4\n", "R(L(A=1;B=2;)F(C=3;D=4;))"},
	{"a tag ends a run with none", orders, "HDR,1\na,2\nHDRX,3\nHDR,2\nb,4", "R(H(Id=1;)I(Sku=a;Qty=2;)I(Sku=HDRX;Qty=3;)) R(H(Id=2;)I(Sku=b;Qty=4;))"},
	{"the longer tag", rows(choice("", record("N", "tag_name=N", fields("A", "")), record("NX", "tag_name=NX", fields("A", "")))), "NX1\nN2", "R(NX(A=1;)) R(N(A=2;))"},
	{"a grouping with nothing in it", schema("", record("R", "child_delimiter=0x0A", record("G", "child_delimiter=0x0A", record("X", optional+"tag_name=X", fields("A", ""))),
		record("Y", "tag_name=Y", fields("B", "")))), "Y1\nX2\nY3", "R(G=;Y(B=1;)) R(G(X(A=2;))Y(B=3;))"},
	{"positions", fixedWidth, "é&  012\n    000\n", "R(L(A=é&amp;;B=12;)) R(L(A=;B=;))"},
	{"a number that is zero", line("", positional, fields("A", "pos_length=3 pos_offset=1 justification=right pad_char=0 type=xs:int")), "x000", "R(L(A=0;))"},
	{"a tag at an offset", line("", positional+"tag_name=K tag_offset=1", fields("A B", "pos_length=2")), "éKab", "R(L(A=éK;B=ab;))"},
	{"early termination", line("allow_early_termination=true early_terminate_optional_fields=true", positional, fields("A B", "pos_length=2"), fields("C", optional+"pos_length=2")), "a\nabcde", "R(L(A=a;B=;)) R(L(A=ab;B=cd;C=e;))"},
	{"a character that straddles two fields", line("codepage=932 count_positions_by_byte=true", positional, fields("A B", "pos_length=3")), "ab\x93\xfacd\n", "R(L(A=ab;B=日cd;))"},
	{"EBCDIC with its own line ends", schema("codepage=37", record("R", "child_delimiter=0x85 child_order=postfix", fields("A", ""))), "\xc1\x15\xf1\x15", "R(A=A;) R(A=1;)"},
	{"EBCDIC with no lines", schema("codepage=37", record("R", positional, fields("A", "pos_length=2"))), "\xc1\x40\xf1\xf2", "R(A=A;) R(A=12;)"},
	{"the longest alternative", schema("", record("R", "", choice("", record("S", positional, fields("A", "pos_length=1")), record("W", positional, fields("A", "pos_length=2"))))), "abc", "R(W(A=ab;)) R(S(A=c;))"},
	{"dates", line("", commas, fields("A", "type=xs:date datetime_format=ddMMyyyy"), fields("B", "type=xs:dateTime datetime_format=yyyyMMddHHmmzzz"), fields("C", "type=xs:time datetime_format=HHmm")),
		"01022031,203102010130+02:00,0905", "R(L(A=2031-02-01;B=2031-01-31T23:30:00Z;C=09:05:00;))"},
}

func TestReading(t *testing.T) {
	for _, c := range readings {
		t.Run(c.name, func(t *testing.T) {
			if got := outcome(t, newReader(t, stage.Reading{}, c.schema), c.input); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "H,Åke\r\n1,a,b\r\n2,c,d\r\nT,2\r\n"
	d := newReader(t, stage.Reading{}, table, head, foot)
	var utf16 []byte
	for _, r := range "\uFEFF" + clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, input := range []string{
		clean, strings.ReplaceAll(clean, "\r\n", "\n"), strings.ReplaceAll(clean, "\r\n", "\r"), strings.TrimSpace(clean), "\uFEFF" + clean, string(utf16),
		clean + "\r\n\n  \n", clean + "\x1A", clean + ",,\r\n,,\r\n", strings.Replace(clean, "\n2", "\n \t\n2", 1), "\n" + strings.ReplaceAll(clean, "\n", "\n\n"), strings.ReplaceAll(clean, ",a,", `,"a",`),
	} {
		documents, failure := read(t, d, text(input))
		if failure != nil || len(documents) != 2 || brief(documents[0].body) != "R(L(Id=1;Name=a;City=b;))" || brief(documents[1].body) != "R(L(Id=2;Name=c;City=d;))" {
			t.Errorf("%q gives %v, %v", input, documents, failure)
			continue
		}
		sender, _ := documents[0].properties.Lookup(message.NewName("urn:p", "Sender"))
		count, _ := documents[0].properties.Lookup(message.NewName("urn:p", "Count"))
		if sender.Value != "Åke" || count.Value != "2" || !count.Inherited {
			t.Errorf("%q gives the first document %v and %v", input, sender, count)
		}
	}
}

func TestRefusals(t *testing.T) {
	heading := schema("", record("Head", lines, record("L", commas, fields("A", "fixed=Id"), fields("B", "fixed=Name"), fields("C", "fixed=City"))))
	typed := line("", commas, fields("A", ""), fields("B", "type=xs:int"))
	for _, c := range []struct {
		schemas     []string
		input, want string
	}{
		{[]string{table}, "1,a,b\n2,c\n", "at 2:1+3 /R/L/City: the record L ends before City, which is number 3 of its 3 fields"},
		{[]string{table}, "1;a;b\n", `the separator here is ";", but the record L has ","`},
		{[]string{table}, "\"1\"\t\"a\"\t\"b\"\n", "the separator here is a tab"},
		{[]string{line("", commas, fields("A B C", optional))}, "1;2;3\n", `the separator here is ";"`},
		{[]string{table}, "ID,\"Name\",Town\n1,a,b\n", "at 1:1+14 /R/L: this is a heading row"},
		{[]string{typed}, "Item,Quantity\nx,1\n", "this is a heading row"},
		{[]string{table}, "1,\"a,b\n2,c,d\n", "at 1:3+4 /R/L/Name: the field Name of the record L has an unclosed quote"},
		{[]string{table}, "1,\"a,b\n2,\"c\",d\n", "at 1:3+4 /R/L/Name: the field Name of the record L has an unclosed quote: the next \" is on line 2"},
		{[]string{table}, "1,a,\"b\",c\n", "at 1:8+2 /R/L: the record L has more than its 3 fields"},
		{[]string{line("extra_delimiters=refuse", commas, fields("A B", ""))}, "1,2,3", "the record L has more than its 2 fields"},
		{[]string{typed}, "\"a,b\",1\n", "at 1:1+5 /R/L/A: the field A of the record L is in quotes and holds a delimiter"},
		{[]string{table}, "1,\xE5ke,b\n", "bad-encoding at 1:3+3 /R/L/Name: the field Name of the record L holds the byte 0xE5"},
		{[]string{table}, "1,a\x02,b\n", "holds the character U+0002"},
		{[]string{table}, "1\x00,\x00a\x00,\x00b\x00\n\x00", "UTF-16"},
		{[]string{table}, "\r\n \r\n", "empty-input"},
		{[]string{line("codepage=932", commas, fields("A B", ""))}, "1,2\n3,\x81\x20\n", "bad-encoding at 2:3"},
		{[]string{line("codepage=37", commas, fields("A B", ""))}, "\xF1\x6B\xF2\x15\xF3\x6B\xF4\x15", "at 1:4+1 /R: the lines end in EBCDIC's NL"},
		{[]string{line("codepage=1252", positional, fields("A", "pos_length=1"))}, "a\x80\x80\x80\x80", `is followed by "€€€€"`},
		{[]string{fixedWidth}, "abcd12\n", "at 1:5+2 /R/L/B: the field B of the record L takes 3 characters, but the record ends after 2"},
		{[]string{fixedWidth}, "abcd123xy\n", `at 1:8+2 /R/L: the record L takes 7 characters, and is followed by "xy"`},
		{[]string{orders}, "HD,1\na,2\n", `at 1:1+3 /R/H: expected the tag "HDR" for H`},
		{[]string{orders}, "HDR,1\n", "the input ends before the field Qty of the record I"},
		{[]string{rows(fields("A B C", ""))}, "1\n2\n", "the input ends before the field C"},
		{[]string{rows(record("L", commas+many, fields("A B", "")))}, "1,2\n\n3,4\n", "at 2:1+1 /R/L/B: the line is empty"},
		{[]string{line("", commas, fields("A", "type=xs:date datetime_format=yyyyMMdd"))}, "20310230", "no date in the form yyyyMMdd"},
		{[]string{table, head}, "1,a,b\n", `in the header, expected the tag "H"`},
		{[]string{table, strings.ReplaceAll(table, `"R"`, `"Head"`)}, "sep=,\r\n\r\nId,Name,City\r\n1,a,b\r\n", "at 1:1+5 /Head/L: a title or other text stands above the heading row, which is line 3"},
		{[]string{table, strings.ReplaceAll(table, `"R"`, `"Head"`)}, "Id,Name\n1,a,b\n", "in the header, the record L ends before City"},
		{[]string{table, heading}, "Name,Id,City\n1,a,b\n", `at 1:1+4 /Head/L/A[1]: the heading row should be "Id,Name,City", but is "Name,Id,City"`},
		{[]string{table, heading}, "1,a,b\n", `the heading row should be "Id,Name,City", but is "1,a,b"`},
		{[]string{table, heading}, "Id,Name\n1,a\n", `the heading row should be "Id,Name,City", but is "Id,Name"`},
		{[]string{table, heading}, "Id;Name;City\n1;a;b\n", `the separator here is ";"`},
		{[]string{table, foot}, "1,a,b\n", "truncated-flat-file at 2:1"},
		{[]string{table, bareFoot}, "1,a,b\n2,c,d\n", "truncated-flat-file"},
		{[]string{table, foot}, "1,a,b\nT,1\n2,c,d\n", "at 3:1+5 /Foot: text follows the trailer"},
		{[]string{table, foot}, "1,a,b\nT,one\n", "invalid-envelope at 2:3+3 /Foot/T/Count"},
		{[]string{typed}, "a,1\nb,1x\n", "invalid-document at 2:3+2 /R/L/B"},
	} {
		if got := outcome(t, newReader(t, stage.Reading{Validate: true}, c.schemas...), c.input); !strings.Contains(got, c.want) {
			t.Errorf("%q gives\n%s, want\n%s", c.input, got, c.want)
		}
	}
}

func TestRecovery(t *testing.T) {
	const one, three = "R(L(Id=1;Name=a;City=b;))", "R(L(Id=3;Name=e;City=f;))"
	for _, c := range []struct {
		schemas     []string
		input, want string
	}{
		{[]string{table}, "1,a,b\r\n2,c\r\n3,e,f", one + ` ["2,c\r\n" 1:1+3] ` + three},
		{[]string{table}, "1,a,b\n2,\"c\nd\"\n3,e,f", one + ` ["2,\"c\nd\"\n" 1:1+4] ` + three},
		{[]string{table}, "1,a,b\n2,\"c,d\n3,\"e\",f", one + ` ["2,\"c,d\n" 1:3+4] ` + three},
		{[]string{table}, "Id,Name,City\n1,a,b\n2", `["Id,Name,City\n" 1:1+12] ` + one + ` ["2" 1:1+1]`},
		{[]string{table, head, bareFoot}, "H,x\n1,a,b\n2\n2\n", one + ` ["2\n" 1:1+1]`},
		// An order is never published without the items that follow a bad one.
		{[]string{orders}, "HDR,1\na,1\nb\nc,3\nHDR,2\nd,4\n", `["HDR,1\na,1\nb\nc,3\n" 3:1+1] R(H(Id=2;)I(Sku=d;Qty=4;))`},
		{[]string{orders, foot}, "HDR,1\nHDR,2\nb\nT,2\n", `["HDR,1\n" 2:1+5] ["HDR,2\nb\n" 2:1+1]`},
		{[]string{rows(record("L", commas+many, fields("A B", "")))}, "1,2\n3\n5,6\n", "malformed-flat-file at 2:1"},
		{[]string{schema("", record("R", positional, fields("A", "pos_length=1"), fields("B", "pos_length=2 type=xs:int")))}, "a12b3xc45", `R(A=a;B=12;) ["b3x" 1:2+2] R(A=c;B=45;)`},
	} {
		if got := outcome(t, newReader(t, stage.Reading{Recoverable: true, Validate: true}, c.schemas...), c.input); !strings.HasPrefix(got, c.want) || c.want[0] != 'm' && got != c.want {
			t.Errorf("%q gives\n%s, want\n%s", c.input, got, c.want)
		}
	}
}

func TestADocumentAloneIsUTF8WithItsOldWidths(t *testing.T) {
	d := newReader(t, stage.Reading{Recoverable: true}, line("codepage=932 count_positions_by_byte=true", positional, fields("A B", "pos_length=2")), head, foot)
	in := text("日ab\r\n")
	in.Alone = &message.Message{Interchange: new(message.Interchange)}
	if documents, failure := read(t, d, in); failure != nil || len(documents) != 1 || brief(documents[0].body) != "R(L(A=日;B=ab;))" {
		t.Errorf("got %v, %v", documents, failure)
	}
	in.Source = stage.SourceOf([]byte("\x93\xFAab\r\n"))
	if _, failure := read(t, d, in); failure == nil || !strings.Contains(failure.Message, "whatever the schema's codepage") {
		t.Errorf("a correction in Shift-JIS gives %v", failure)
	}
}

func TestHeadings(t *testing.T) {
	for heading, want := range map[string]int{"skip": 1, "keep": 2} {
		d := newReader(t, stage.Reading{}, table)
		d.Heading = heading
		if documents, failure := read(t, d, text("Id,Name,City\n1,a,b\n")); len(documents) != want {
			t.Errorf("%s gives %v, %v", heading, documents, failure)
		}
	}
}

func TestOnlyAWholeTaggedTrailerShowsTheEnd(t *testing.T) {
	const whole = "1,a,b\r\nT,12\r\n"
	s := setup(t, table, foot)
	d, _ := (&ReadSettings{Document: "R", Trailer: "Foot"}).NewDisassembler(s, stage.Reading{})
	for size := 1; size <= len(whole); size++ {
		in := text(whole[:size])
		_, failure := read(t, d, in)
		if got, err := d.(stage.Completer).Complete(t.Context(), in.Source, failure); err != nil || (got == stage.Complete) != (size == len(whole)) {
			t.Errorf("%q: %v, %v", whole[:size], got, err)
		}
	}
	for _, trailer := range []string{"", "Foot"} {
		d, _ := (&ReadSettings{Document: "R", Trailer: trailer}).NewDisassembler(setup(t, table, bareFoot), stage.Reading{})
		if _, claims := d.(stage.Completer); claims || d == nil {
			t.Errorf("with the trailer %q, %T claims to see the end", trailer, d)
		}
	}
}

// endless repeats a text, and counts what is taken.
type endless struct {
	text  string
	taken int
}

func (e *endless) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = e.text[(e.taken+i)%len(e.text)]
	}
	e.taken += len(into)
	return len(into), nil
}

func TestEndlessInputIsRefusedByName(t *testing.T) {
	limits := stage.Limits{FieldSize: 1 << 20, DocumentSize: 2 << 20}
	for _, c := range []struct{ schema, start, rest, want string }{
		{table, `1,"`, "no quote", "unclosed quote"},
		{table, "1,", "no delimiter ", `so the delimiter, ",", is missing`},
		{fixedWidth, "", "no line break", "is followed by"},
		{table, "1,a,b", "\n", "limits.document_size"},
		{rows(record("L", commas+many, fields("A B", ""))), "", "1,2\n", `give it maxOccurs="1"`},
	} {
		for _, recoverable := range []bool{false, true} {
			rest := &endless{text: c.rest}
			_, failure := read(t, newReader(t, stage.Reading{Limits: limits, Recoverable: recoverable}, c.schema), stream(io.MultiReader(strings.NewReader(c.start), rest)))
			if failure == nil || !strings.Contains(failure.Message, c.want) || rest.taken > 8<<20 {
				t.Errorf("%q then %q: %v, after %d bytes", c.start, c.rest, failure, rest.taken)
			}
		}
	}
}

func TestMemoryDoesNotFollowTheInput(t *testing.T) {
	d := newReader(t, stage.Reading{}, table, bareFoot)
	in := stream(io.MultiReader(io.LimitReader(&endless{text: "1,\"a,b\",c&d\r\n"}, 13*500_000), strings.NewReader("9")))
	in.FailuresOnly = true
	var failure *message.Failure
	if allocated := testkit.Allocated(func() { _, failure = read(t, d, in) }); failure != nil || allocated > 2<<20 {
		t.Errorf("allocated %d bytes, and failed with %v", allocated, failure)
	}
}

func TestAReadErrorIsNotTheInputsFault(t *testing.T) {
	in := stream(io.MultiReader(strings.NewReader("1,a,b\n2,c"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	spool := stage.NewSpool(in)
	defer spool.Close()
	if err := newReader(t, stage.Reading{}, table).Disassemble(t.Context(), in, spool); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestAudit(t *testing.T) {
	for _, c := range []struct {
		schema string
		want   catalog.Problem
	}{
		{line("", positional, fields("A", "")), catalog.Problem{Severity: catalog.Error, Line: 4, Message: "has no pos_length"}},
		{line("", "child_delimiter=0xZZ", fields("A B", "")), catalog.Problem{Severity: catalog.Error, Line: 3, Message: "not hexadecimal"}},
		{line("", commas+"child_order=between", fields("A B", "")), catalog.Problem{Severity: catalog.Error, Line: 3, Message: "write one of infix"}},
		{line("", positional, record("D", commas, fields("A", "pos_length=1"))), catalog.Problem{Severity: catalog.Error, Line: 4, Message: "stands in the positional record L"}},
		{line("", commas, fields("A", "type=xs:date datetime_format='")), catalog.Problem{Severity: catalog.Error, Line: 4, Message: "no .NET pattern"}},
		{line("", commas, "<xs:any/>"), catalog.Problem{Severity: catalog.Error, Line: 4, Message: "xs:any"}},
		{line("", commas, `<xs:element ref="R" minOccurs="0"/>`), catalog.Problem{Severity: catalog.Error, Line: 2, Message: "contains itself"}},
		{line("codepage=99", commas, fields("A", "")), catalog.Problem{Severity: catalog.Error, Line: 1, Message: "code page 99"}},
		{line("", "", fields("A B", "")), catalog.Problem{Severity: catalog.Warning, Line: 3, Message: "written but not read"}},
	} {
		s := setup(t, c.schema)
		got := Audit(s.Catalog)
		if len(got) != 1 || got[0].Severity != c.want.Severity || got[0].Line != c.want.Line || !strings.Contains(got[0].Message, c.want.Message) {
			t.Errorf("got %v, want %v", got, c.want)
		}
		if _, err := (&ReadSettings{Document: "R"}).NewDisassembler(s, stage.Reading{}); err == nil || !strings.Contains(err.Error(), c.want.Message) {
			t.Errorf("a pipeline gets %v, want %q", err, c.want.Message)
		}
	}
}
