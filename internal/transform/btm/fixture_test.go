package btm_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/transform"
)

// sketch is a map and its schemas, in a notation short enough for a table.
//
// A schema is like In(Id Line*(@sku Qty Note?)). After a name, ? is optional, * repeats, ~ is
// nillable and =x is a default. Braces hold a repeating choice, and # stands for xs:any.
//
// links has a line, or a part up to " ; ", for each link, as in Item/N <- 118(Line/Qty '1'), where a number is a kind of
// functoid and a name in scripts is a Scripting one. "$x <- ..." names a functoid for later lines,
// "Node = 'x'" sets a constant, and Node%CopyName gives a link a directive.
type sketch struct {
	source, target, links string
	// scripts holds each one's language, a colon and its text.
	scripts map[string]string
	// grid has a Table Looping functoid's rows, as in "3 4, 5 -": numbers of its inputs.
	grid    string
	options string
}

var token = regexp.MustCompile(`'[^']*'|[(){}]|[^\s(){}]+`)

type tokens []string

func (t *tokens) next() (s string) {
	s, *t = (*t)[0], (*t)[1:]
	return s
}

func (t *tokens) skip(s string) bool {
	found := len(*t) > 0 && (*t)[0] == s
	if found {
		t.next()
	}
	return found
}

func schemaOf(space, notation string) string {
	t := tokens(token.FindAllString(notation, -1))
	return schemaAround(space, t.declaration())
}

func schemaAround(space, content string) string {
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="` + space + `" targetNamespace="` + space + `">` + content + `</xs:schema>`
}

func (t *tokens) declaration() string {
	word, preset, hasPreset := strings.Cut(t.next(), "=")
	switch word {
	case "{":
		elements, _ := t.declarations("}")
		return `<xs:choice maxOccurs="unbounded">` + elements + `</xs:choice>`
	case "#":
		return `<xs:any processContents="skip" maxOccurs="unbounded"/>`
	}
	attributes := ` name="` + strings.Trim(word, "@?*~") + `"`
	for mark, attribute := range map[string]string{"?": ` minOccurs="0"`, "*": ` maxOccurs="unbounded"`, "~": ` nillable="true"`} {
		if strings.Contains(word, mark) {
			attributes += attribute
		}
	}
	if hasPreset {
		attributes += ` default="` + preset + `"`
	}
	if word[0] == '@' {
		return `<xs:attribute` + attributes + `/>`
	}
	if !t.skip("(") {
		return `<xs:element type="xs:string"` + attributes + `/>`
	}
	elements, own := t.declarations(")")
	return `<xs:element` + attributes + `><xs:complexType mixed="true"><xs:sequence>` + elements + `</xs:sequence>` + own + `</xs:complexType></xs:element>`
}

func (t *tokens) declarations(end string) (elements, attributes string) {
	for !t.skip(end) {
		if d := t.declaration(); strings.HasPrefix(d, "<xs:attribute") {
			attributes += d
		} else {
			elements += d
		}
	}
	return elements, attributes
}

// pathOf writes Line/@sku as a .btm does. A path that does not start with a slash is below root.
func pathOf(root, path string) string {
	if path == "." {
		path = "/" + root
	} else if path[0] != '/' {
		path = "/" + root + "/" + path
	}
	var written strings.Builder
	for step := range strings.SplitSeq("<Schema>"+path, "/") {
		name := strings.TrimPrefix(step, "@")
		fmt.Fprintf(&written, "/%s*[local-name()='%s']", strings.TrimSuffix(step, name), html.EscapeString(name))
	}
	return written.String()
}

// drawing turns the lines of a sketch into XML.
type drawing struct {
	sketch
	links, functoids, constants []string
	named                       map[string]string
}

// link adds a link from what the tokens name, and returns its ID.
func (d *drawing) link(t *tokens, to string) int {
	from, directive, _ := strings.Cut(d.end(t), "%")
	d.links = append(d.links, fmt.Sprintf(`<Link LinkID="%d" LinkFrom="%s" LinkTo="%s" Compiler-Copy-Directive="%s"/>`, len(d.links)+1, from, to, directive))
	return len(d.links)
}

func (d *drawing) end(t *tokens) string {
	word := t.next()
	if id, found := d.named[word]; found {
		return id
	}
	if !t.skip("(") {
		path, directive, _ := strings.Cut(word, "%")
		return pathOf("In", path) + "%" + directive
	}
	at := len(d.functoids)
	d.functoids = append(d.functoids, "")
	id, body := fmt.Sprint(at+1), "<Input-Parameters>"
	for n := 1; !t.skip(")"); n++ {
		if (*t)[0][0] == '\'' {
			body += fmt.Sprintf(`<Parameter Type="Constant" Value="%s" Guid="%d"/>`, strings.Trim(t.next(), "'"), n)
		} else {
			body += fmt.Sprintf(`<Parameter Type="link" Value="%d" Guid="%d"/>`, d.link(t, id), n)
		}
	}
	body += "</Input-Parameters>"
	if language, text, found := strings.Cut(d.scripts[word], ":"); found {
		body += fmt.Sprintf(`<ScripterCode><Script Language="%s" Class="Acme.Config" Function="Read">%s</Script></ScripterCode>`, language, html.EscapeString(text))
		word = "260"
	} else if word == "703" {
		rows, gated := strings.CutPrefix(d.grid, "gated ")
		cells := regexp.MustCompile(`[\d-]+`).ReplaceAllString(rows, `<Column Value="$0"/>`)
		body += fmt.Sprintf(`<TableLoopingData Gated="%s"><Row>%s</Row></TableLoopingData>`, map[bool]string{true: "Yes"}[gated], strings.ReplaceAll(cells, ",", "</Row><Row>"))
	}
	d.functoids[at] = fmt.Sprintf(`<Functoid FunctoidID="%s" Functoid-FID="%s" X-Cell="%d" Y-Cell="7">%s</Functoid>`, id, word, 50+at, body)
	return id
}

func (s sketch) btm() string {
	d := drawing{sketch: s, named: map[string]string{}}
	for line := range strings.Lines(s.links) {
		for part := range strings.SplitSeq(line, " ; ") {
			t := tokens(token.FindAllString(part, -1))
			if len(t) == 0 {
				continue
			}
			switch to := t.next(); {
			case t.next() == "=":
				d.constants = append(d.constants, fmt.Sprintf(`<Value Query="%s" value="%s"/>`, pathOf("Out", to), html.EscapeString(strings.Trim(t.next(), "'"))))
			case to[0] == '$':
				d.named[to] = d.end(&t)
			default:
				d.link(&t, pathOf("Out", to))
			}
		}
	}
	return fmt.Sprintf(`<mapsource %s><SrcTree><Reference Location=".\In.xsd"/></SrcTree><TrgTree><Reference Location=".\Out.xsd"/></TrgTree>
		<TreeValues><ConstantValues>%s</ConstantValues></TreeValues>
		<Pages><Page Name="Main"><Links>%s</Links><Functoids>%s</Functoids></Page></Pages></mapsource>`,
		s.options, strings.Join(d.constants, ""), strings.Join(d.links, "\n"), strings.Join(d.functoids, "\n"))
}

func (s sketch) files() map[string]string {
	return map[string]string{"map.btm": s.btm(), "In.xsd": schemaOf("urn:in", cmp.Or(s.source, "In(A B?)")), "Out.xsd": schemaOf("urn:out", cmp.Or(s.target, "Out(X Y)"))}
}

func (s sketch) save(t testing.TB) string { return filepath.Join(save(t, s.files()), "map.btm") }

func save(t testing.TB, files map[string]string) (folder string) {
	t.Helper()
	folder = t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

var (
	received    = time.Date(2026, 3, 1, 9, 5, 7, 0, time.FixedZone("", 3600))
	declaration = regexp.MustCompile(` xmlns:\w+="[^"]*"`)
	emptyTag    = regexp.MustCompile(`<([\w:]+)([^<>]*?) ?/>`)
	endTag      = regexp.MustCompile(`</[\w:]+>`)
)

// runWhole maps a document. Empty elements get end tags, and namespace declarations are left out.
func runWhole(path, document string, options transform.Options) (string, error) {
	m, _, err := transform.Load(path, options)
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	err = m.Run(context.Background(), &out, &transform.Document{Body: []byte(document), Received: received})
	return emptyTag.ReplaceAllString(declaration.ReplaceAllString(strings.TrimSpace(out.String()), ""), "<$1$2></$1>"), err
}

// run is runWhole for the content of the roots, in both of which </> ends an element.
func run(path, content string, options transform.Options) (string, error) {
	var open []string
	content = regexp.MustCompile(`<\w+[^<>]*>|</>`).ReplaceAllStringFunc(content, func(tag string) string {
		if tag == "</>" {
			tag, open = "</"+open[len(open)-1]+">", open[:len(open)-1]
		} else if !strings.HasSuffix(tag, "/>") {
			open = append(open, strings.Fields(strings.Trim(tag, "<>"))[0])
		}
		return tag
	})
	out, err := runWhole(path, `<i:In xmlns:i="urn:in" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">`+content+`</i:In>`, options)
	return endTag.ReplaceAllString(strings.TrimSuffix(strings.TrimPrefix(out, "<ns0:Out>"), "</ns0:Out>"), "</>"), err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, want one with %q", err, part)
		}
	}
}
