package flat

import (
	"bytes"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

func TestWriting(t *testing.T) {
	sparse := func(settings string) string {
		return line("", commas+"tag_name=Rec "+settings, fields("A B C D E", ""))
	}
	const third = "<L><A/><C>Val</C></L>"
	for _, c := range []struct{ schema, content, want string }{
		{sparse(""), third, "Rec,,,Val,,\r\n"},
		{sparse("suppress_trailing_delimiters=true"), third, "Rec,,,Val\r\n"},
		{sparse("preserve_delimiter_for_empty_data=false suppress_trailing_delimiters=true"), third, "Rec,Val\r\n"},
		{sparse("preserve_delimiter_for_empty_data=false"), third, "Rec,Val,,\r\n"},
		{table, `<L><Id>1</Id><Name>a,"b"</Name></L>`, `"1","a,""b""",` + "\r\n"},
		{line("", commas+`escape_char=\`, fields("A B", "")), `<L><A>a,\</A><B>b,c</B></L>`, `a\,\\,b,c` + "\r\n"},
		{line("case=upper", commas, fields("A", "min_length_with_pad=4 pad_char=* justification=right"), fields("B", "default=x")), "<L><A>é</A></L>", "***É,X\r\n"},
		{line("", commas+"child_order=postfix repeating_delimiter=~", fields("A", many), fields("B", "")), "<L><A>1</A><A>2</A><B>3</B></L>", "1~2,3,\r\n"},
		{line("", commas, fields("A", "type=xs:dateTime datetime_format=dd/MM/yy_HHzzz")), "<L><A>2031-02-01T09:00:00.5-05:00</A></L>", "01/02/31_09-05:00\r\n"},
		{line("", positional+"tag_name=K tag_offset=2", fields("A", "pos_length=2"), fields("B", "pos_offset=2 pos_length=2")), "<L><B>b</B></L>", "  K b \r\n"},
		{line("codepage=932 count_positions_by_byte=true", positional, fields("A", "pos_length=3")), "<L><A>日</A></L>", "\x93\xfa \r\n"},
		{line("", "", fields("A B", "")), "<L><A>1</A><B>2</B></L>", "12\r\n"},
	} {
		if got, err := write(newWriter(t, stage.Writing{}, c.schema), document{body: "<R>" + c.content + "</R>"}); err != nil || got != c.want {
			t.Errorf("%s gives %q, %v; want %q", c.content, got, err, c.want)
		}
	}
}

func TestNothingIsCutOrDropped(t *testing.T) {
	plain := line("codepage=1252", commas, fields("A B", ""))
	for _, c := range []struct{ schema, content, want string }{
		{fixedWidth, "<L><A>abcde</A></L>", `/R/L/A: the field A of the record L takes 4 characters, and "abcde" has 5`},
		{fixedWidth, "<L><A>a\nb</A></L>", "holds the delimiter, a line break"},
		{plain, "<L><A>a,b</A></L>", `holds the delimiter, ","`},
		{plain, "<L><B>a\nb</B></L>", "holds the delimiter, a line break"},
		{line("", "child_delimiter=||", fields("A B", "")), "<L><A>a|</A></L>", `holds the delimiter, "||"`},
		{plain, "<L><A>日</A></L>", "which windows-1252 lacks"},
		{plain, "<L><Z>1</Z></L>", "no place for the element Z"},
		{plain, "<L><B>1</B><A>1</A></L>", "the schema's order"},
		{plain, `<L z="1"/>`, "no place for the attribute z"},
		{plain, "<L>text</L>", "text outside its fields"},
		{plain, "<L><A><X/></A></L>", "takes only text"},
		{line("", positional+"tag_name=K", fields("A", "pos_length=2")), "<L><A>x</A></L>", `where its tag "K" belongs`},
		{line("", commas, fields("A", "type=xs:date datetime_format=yyyyMMdd")), "<L><A>soon</A></L>", "cannot be written as yyyyMMdd"},
	} {
		if got, err := write(newWriter(t, stage.Writing{}, c.schema), document{body: "<R>" + c.content + "</R>"}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %q, %v; want %q", c.content, got, err, c.want)
		}
	}
}

func from(sender, id string) document {
	return document{body: "<R><L><Id>" + id + "</Id></L></R>", properties: message.Context{{Name: message.NewName("urn:p", "Sender"), Value: sender}}}
}

func TestHeadersAndTrailers(t *testing.T) {
	const two = "\"1\",,\r\n\"2\",,\r\n"
	counted := schema("", record("Head", commas, fields("Kind", "default=K"), fields("Lines", "")))
	for _, c := range []struct {
		schemas []string
		writing stage.Writing
		want    string
	}{
		{[]string{head, foot}, stage.Writing{}, "H,Acme\r\n" + two + "T,2\r\n"},
		{[]string{head, bareFoot}, stage.Writing{Set: map[string]string{"Sender": "Us"}, ByteOrderMark: true}, "\uFEFFH,Us\r\n" + two + "2"},
		{[]string{counted}, stage.Writing{Count: "/Head/Lines"}, "K,2\r\n" + two},
	} {
		if got, err := write(newWriter(t, c.writing, append(c.schemas, table)...), from("Acme", "1"), from("Acme", "2")); err != nil || got != c.want {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
	if got, err := write(newWriter(t, stage.Writing{}, table, head, foot)); got != "H,\r\nT,0\r\n" {
		t.Errorf("no documents give %q, %v", got, err)
	}
}

func TestValidationCoversTheHeader(t *testing.T) {
	numbered := schema("", record("Head", lines+" promote=Sender:/Head/H/Sender", record("H", commas+"tag_name=H", fields("Sender", "type=xs:int"))))
	for sender, want := range map[string]string{
		"7":    "H,7\r\n\"1\",,\r\nT,1\r\n",
		"Acme": `/Head/H/Sender cannot hold the value: value "Acme" is not a valid xs:int`,
		"":     "nothing gives /Head/H/Sender a value",
	} {
		got, err := write(newWriter(t, stage.Writing{Validate: true}, table, numbered, foot), document{
			body: "<R><L><Id>1</Id><Name/><City/></L></R>", properties: from(sender, "").properties,
		})
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", sender, got, want)
		}
	}
}

func TestARefusedDocumentLeavesNoTrace(t *testing.T) {
	var out bytes.Buffer
	b := newWriter(t, stage.Writing{}, table, head, foot).NewBatch(&out, "")
	for i, d := range []document{from("Zenith", "<X/>"), from("Acme", "1"), from("Zenith", "2"), from("Acme", "3")} {
		if err := b.Add(d.properties, []byte(d.body)); (err == nil) != (i%2 == 1) {
			t.Errorf("document %d: %v", i, err)
		}
	}
	if err := b.Close(); err != nil || out.String() != "H,Acme\r\n\"1\",,\r\n\"3\",,\r\nT,2\r\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestAPreservedHeaderIsWrittenAgain(t *testing.T) {
	const input = "any,thing\r\n\"1\",\"a\",\"b\"\r\n"
	s := setup(t, table, schema("", record("Head", commas, fields("A B", ""))))
	d, err := (&ReadSettings{Document: "R", Header: "Head", PreserveHeader: true}).NewDisassembler(s, stage.Reading{})
	if err != nil {
		t.Fatal(err)
	}
	a, err := (&WriteSettings{Header: "Head"}).NewAssembler(s, stage.Writing{})
	if err != nil {
		t.Fatal(err)
	}
	documents, _ := read(t, d, text(input))
	if got, err := write(a.(*assembler), documents...); got != input {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCharacterSetsAndDemotion(t *testing.T) {
	promoting := func(settings string) string {
		return schema(settings, record("R", commas+"promote=Sender:/R/A", fields("A", "")))
	}
	for _, c := range []struct{ schema, setting, target, source, want string }{
		{promoting(""), "", "", "", "é"},
		{promoting(""), "", "", "ISO-8859-1", "\xE9"},
		{promoting("codepage=850"), "", "", "ISO-8859-1", "\x82"},
		{promoting("codepage=850"), "IBM037", "", "", "\x51"},
		{promoting("codepage=850"), "IBM037", "UTF-16", "", "\xE9\x00"},
	} {
		var out bytes.Buffer
		properties := from("é", "").properties.Set(message.TargetCharset.With(c.target)).Set(message.SourceCharset.With(c.source))
		if _, err := newWriter(t, stage.Writing{Charset: c.setting}, c.schema).Assemble(&out, properties, []byte("<R><A/></R>")); err != nil || out.String() != c.want {
			t.Errorf("got %q, %v; want %q", &out, err, c.want)
		}
	}
}
