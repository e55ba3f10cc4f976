package flat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/testkit"
)

var (
	schema = testkit.FlatSchema
	record = testkit.FlatRecord
	fields = testkit.FlatFields
)

const (
	lines      = testkit.FlatLines
	commas     = " child_delimiter=, "
	positional = " structure=positional "
	quoted     = ` wrap_char=" `
	many       = " maxOccurs=unbounded "
	optional   = " minOccurs=0 "
)

// rows is a root R whose children are lines.
func rows(children ...string) string { return schema("", record("R", lines, children...)) }

func choice(occurs string, branches ...string) string {
	return "<xs:choice " + occurs + ">" + strings.Join(branches, "") + "</xs:choice>"
}

var (
	table  = rows(record("L", commas, fields("Id Name City", quoted)))
	orders = rows(
		record("H", commas+"tag_name=HDR", fields("Id", "")),
		record("I", commas+many, fields("Sku Qty", "")),
	)
	fixedWidth = rows(record("L", positional, fields("A", "pos_length=4"), fields("B", "pos_length=3 justification=right pad_char=0")))
	head       = schema("", record("Head", lines+" promote=Sender:/Head/H/Sender", record("H", commas+"tag_name=H", fields("Sender", ""))))
	foot       = schema("", record("Foot", lines+" promote=Count:/Foot/T/Count", record("T", commas+"tag_name=T", fields("Count", "type=xs:int"))))
	bareFoot   = schema("", record("Foot", "promote=Count:/Foot/Count", fields("Count", "")))
)

func setup(t testing.TB, schemas ...string) stage.Setup {
	t.Helper()
	files := map[string]string{}
	for i, text := range schemas {
		files[fmt.Sprint(i, ".xsd")] = text
	}
	cat, err := catalog.Load([]string{testkit.Folder(t, files)})
	if err == nil {
		err = cat.Err()
	}
	if err != nil {
		t.Fatal(err)
	}
	return stage.Setup{Catalog: cat}
}

// part returns the name of a root if one of the schemas declares it.
func part(s stage.Setup, root string) string {
	if _, err := s.Catalog.Find(root); err != nil {
		return ""
	}
	return root
}

// newReader reads the root R, with Head and Foot if the schemas have them.
func newReader(t testing.TB, reading stage.Reading, schemas ...string) *disassembler {
	t.Helper()
	s := setup(t, schemas...)
	made, err := (&ReadSettings{Document: "R", Header: part(s, "Head"), Trailer: part(s, "Foot")}).NewDisassembler(s, reading)
	if err != nil {
		t.Fatal(err)
	}
	if c, ok := made.(completer); ok {
		return c.disassembler
	}
	return made.(*disassembler)
}

func newWriter(t testing.TB, writing stage.Writing, schemas ...string) *assembler {
	t.Helper()
	s := setup(t, schemas...)
	made, err := (&WriteSettings{Document: "R", Header: part(s, "Head"), Trailer: part(s, "Foot")}).NewAssembler(s, writing)
	if err != nil {
		t.Fatal(err)
	}
	return made.(*assembler)
}

type document struct {
	body       string
	properties message.Context
	failure    *message.Failure
}

func read(t testing.TB, d stage.Disassembler, in stage.Input) (documents []document, _ *message.Failure) {
	t.Helper()
	in.Interchange = new(message.Interchange)
	spool := stage.NewSpool(in)
	defer spool.Close()
	err := spool.Fill(in.Source, func() error { return d.Disassemble(t.Context(), in, spool) })
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		return nil, failure
	} else if err != nil {
		t.Fatal(err)
	}
	for m, err := range spool.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, document{string(m.Body), m.Properties(), m.Failure})
	}
	return documents, nil
}

func text(input string) stage.Input { return stage.Input{Source: stage.SourceOf([]byte(input))} }

func stream(r io.Reader) stage.Input { return stage.Input{Source: stage.Source{Stream: r, Size: -1}} }

var (
	fieldElement = regexp.MustCompile(`<(\w+)>([^<]*)</\w+>|<(\w+)/>`)
	startTag     = regexp.MustCompile(`<(\w[^>]*)>`)
	endTag       = regexp.MustCompile(`</\w+>`)
)

// brief spells <R><A>1</A><B/></R> as R(A=1;B=;).
func brief(xml string) string {
	return endTag.ReplaceAllString(startTag.ReplaceAllString(fieldElement.ReplaceAllString(xml, "$1$3=$2;"), "$1("), ")")
}

// outcome spells the documents that an input gives, or its failure. What is suspended alone is in brackets.
func outcome(t testing.TB, d *disassembler, input string) string {
	t.Helper()
	documents, failure := read(t, d, text(input))
	if failure != nil {
		return fmt.Sprintf("%s at %d:%d+%d %s: %s", failure.Code, failure.Line, failure.Column, failure.Length, failure.Path, failure.Message)
	}
	var all []string
	for _, d := range documents {
		if f := d.failure; f != nil {
			all = append(all, fmt.Sprintf("[%q %d:%d+%d]", d.body, f.BodyLine, f.BodyColumn, f.Length))
		} else {
			all = append(all, brief(d.body))
		}
	}
	return strings.Join(all, " ")
}

// write returns the text of a batch, or its first failure.
func write(a *assembler, documents ...document) (string, error) {
	var out bytes.Buffer
	b := a.NewBatch(&out, "")
	defer b.Discard()
	for _, d := range documents {
		if err := b.Add(d.properties, []byte(d.body)); err != nil {
			return "", err
		}
	}
	err := b.Close()
	return out.String(), err
}
