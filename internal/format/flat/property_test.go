package flat

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// inventor makes up schemas, each with a way to make up its documents.
type inventor struct {
	*rand.Rand
	names int
}

func (v *inventor) oneOf(choices ...string) string { return choices[v.IntN(len(choices))] }

func (v *inventor) name(prefix string) string {
	v.names++
	return fmt.Sprintf("%s%02d", prefix, v.names)
}

func (v *inventor) field(settings string, alphabet []string, longest int) (string, func() string) {
	name := v.name("F")
	return fields(name, settings), func() string {
		var value string
		for range v.IntN(longest + 1) {
			value += v.oneOf(alphabet...)
		}
		if value = strings.Trim(value, " "); value == "" { // padding is not kept
			return "<" + name + "/>"
		}
		return "<" + name + ">" + string(xmlscan.AppendText(nil, value)) + "</" + name + ">"
	}
}

// record is tagged, so that it may be optional or repeat. It takes its delimiter from those that are left.
func (v *inventor) record(delimiters []string, mayVary bool) (string, func() string) {
	name, least, most := v.name("T"), 1, 1
	if mayVary {
		least, most = v.IntN(2), 1+v.IntN(3)
	}
	settings := fmt.Sprintf("tag_name=%s minOccurs=%d maxOccurs=%d ", name, least, most)
	plain := []string{"a", "é", "日", " ", "&", "<", "7"}
	awkward := append([]string{",", "|", ";", `"`, `\`, "\r\n", "\n", "#"}, plain...)
	var declared []string
	var makers []func() string
	add := func(declaration string, maker func() string) {
		declared, makers = append(declared, declaration), append(makers, maker)
	}
	switch escapes := v.IntN(3) == 0; {
	case len(delimiters) == 0 || v.IntN(4) == 0:
		settings += positional
		for i := range 1 + v.IntN(4) {
			add(v.field(fmt.Sprintf("pos_length=12 pos_offset=%d justification=%s", v.IntN(2)+len(name)*max(0, 1-i), v.oneOf("left", "right")), plain, 4))
		}
	default:
		settings += "child_delimiter=" + delimiters[0] + " child_order=" + v.oneOf("infix", "prefix", "postfix")
		if escapes {
			settings += ` escape_char=\`
		}
		for range 1 + v.IntN(4) {
			switch kind := v.IntN(4); {
			case kind == 0:
				add(v.record(delimiters[1:], false))
			case kind == 1:
				add(v.field("wrap_char="+v.oneOf(`"`, "#"), awkward, 12))
			case escapes:
				add(v.field("", awkward, 12))
			default:
				add(v.field("", plain, 12))
			}
		}
	}
	return record(name, settings, declared...), func() (xml string) {
		for range least + v.IntN(most-least+1) {
			xml += "<" + name + ">"
			for _, maker := range makers {
				xml += maker()
			}
			xml += "</" + name + ">"
		}
		return xml
	}
}

func TestReadingUndoesWriting(t *testing.T) {
	for seed := range uint64(300) {
		v := inventor{Rand: rand.New(rand.NewPCG(seed, 0))}
		var declared []string
		var makers []func() string
		for i := range 1 + v.IntN(4) {
			declaration, maker := v.record([]string{v.oneOf(",", "||"), ";"}, i > 0)
			declared, makers = append(declared, declaration), append(makers, maker)
		}
		xsd := schema(v.oneOf("", "codepage=1200", "codepage=54936 count_positions_by_byte=true", "count_positions_by_byte=true"),
			record("R", "child_delimiter="+v.oneOf("0x0A", "0x0D0x0A")+" child_order="+v.oneOf("infix", "postfix"), declared...))
		documents := make([]document, 1+v.IntN(4))
		for i := range documents {
			for _, maker := range makers {
				documents[i].body += maker()
			}
			documents[i].body = "<R>" + documents[i].body + "</R>"
		}
		written, err := write(newWriter(t, stage.Writing{}, xsd), documents...)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		d := newReader(t, stage.Reading{}, xsd)
		d.windowSize, d.document.hasReturns = 1+v.IntN(100), true // so small a window cannot show how lines end
		got, failure := read(t, d, text(written))
		if len(got) != len(documents) {
			t.Fatalf("seed %d: %q gives %d documents, want %d: %v", seed, written, len(got), len(documents), failure)
		}
		for i := range got {
			if got[i].body != documents[i].body {
				t.Fatalf("seed %d: %q gives\n%q, want\n%q", seed, written, got[i].body, documents[i].body)
			}
		}
	}
}

// FuzzParser reads each input twice: the usual way, and with a tiny window and no quick ways.
func FuzzParser(f *testing.F) {
	var usual, slow []*disassembler
	add := func(input string, schemas ...string) {
		f.Add(uint8(len(usual)), strings.Repeat(input+"\r\n", 12))
		reading := stage.Reading{Recoverable: true}
		usual, slow = append(usual, newReader(f, reading, schemas...)), append(slow, newReader(f, reading, schemas...))
		d := slow[len(slow)-1]
		d.windowSize, d.largestDraft = 1, 0
		for _, each := range []*disassembler{d, usual[len(usual)-1]} { // these judge a file by its first window
			each.row, each.document.hasReturns = nil, true
		}
		for _, n := range d.document.root.fields() {
			n.isOrdinary, n.isCopied = false, false
		}
	}
	for _, c := range readings {
		add(c.input, c.schema)
	}
	add("H,x\nHDR,1\na long item,2\nT,1", orders, head, foot)
	add("1,a long name,\"b\"\n1", table, bareFoot)
	f.Fuzz(func(t *testing.T, which uint8, input string) {
		spell := func(d *disassembler) (spelled string) {
			documents, failure := read(t, d, text(input))
			if failure != nil {
				return "refused"
			}
			for _, d := range documents {
				if spelled += fmt.Sprintf("%q\n", d.body); d.failure != nil {
					spelled += fmt.Sprintln(d.failure.Line, d.failure.Column)
				} else if err := xmldoc.Scan(stage.SourceOf([]byte(d.body)), xmlscan.Limits{}); err != nil {
					t.Errorf("%q is not XML: %v", d.body, err)
				}
			}
			return spelled
		}
		if got, want := spell(usual[int(which)%len(usual)]), spell(slow[int(which)%len(slow)]); got != want {
			t.Errorf("usually\n%s\nand slowly\n%s", got, want)
		}
	})
}

// FuzzWriter checks that a value is either refused, or read back as it was.
func FuzzWriter(f *testing.F) {
	xsd := rows(
		record("Q", "child_delimiter=||", fields("A", quoted+"pad_char_type=none"), fields("B C", "pad_char_type=none")),
		record("E", commas+`escape_char=\`, fields("A B", "pad_char_type=none")),
	)
	a, d := newWriter(f, stage.Writing{}, xsd), newReader(f, stage.Reading{}, xsd)
	f.Add(`a"|`, "b", "c,\\\n")
	f.Fuzz(func(t *testing.T, wrapped, bare, escaped string) {
		element := func(name, value string) string {
			if value == "" {
				return "<" + name + "/>"
			}
			return "<" + name + ">" + string(xmlscan.AppendText(nil, value)) + "</" + name + ">"
		}
		body := "<R><Q>" + element("A", wrapped) + element("B", bare) + element("C", bare) + "</Q><E>" + element("A", escaped) + element("B", escaped) + "</E></R>"
		if written, err := write(a, document{body: body}); err == nil {
			if got, failure := read(t, d, text(written)); failure == nil && (len(got) != 1 || got[0].body != body) || failure != nil && !strings.Contains(bare+escaped, `"`) {
				t.Errorf("%q gives %v, %v; want %q", written, got, failure, body)
			}
		}
	})
}
