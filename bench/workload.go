package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/postroom-io/postroom"
)

// shape describes a workload: an envelope of many documents of one type.
type shape struct {
	name  string
	count int
	documentType
	charset     string
	encoding    encoding.Encoding // nil for UTF-8
	trailer     bool              // the envelope promotes a value that follows its body
	perEnvelope int               // documents in each inner envelope; 0 for none
	badEvery    int               // every so many documents has a type with no schema
}

// documentType is a document's schema and its generator. All are in the
// namespace urn:bench:doc, and promote Id and Status.
type documentType struct {
	root, content string   // the global element's name and the inside of its complexType
	id, status    string   // the paths promoted
	promoted      []string // further children, promoted under their own names
	write         func(w io.Writer, random *rand.Rand, number int)
}

// workload is a shape on disk.
type workload struct {
	folder, input, schemas string
	count, bad             int
	megabytes              float64
}

func (w workload) remove() { check(os.RemoveAll(w.folder)) }

func (w workload) envelopeSchema() string { return filepath.Join(w.schemas, "Batch.xsd") }

// documents returns the bodies ready cut, for a peer that opens no envelopes.
func (w workload) documents() (bodies [][]byte) {
	file := must(os.Open(w.input))
	defer file.Close()
	splitter := must(postroom.NewSplitter(must(postroom.LoadSchemas(w.schemas)), postroom.SplitOptions{AllowUnrecognized: true}))
	for document, err := range splitter.Split(context.Background(), file) {
		check(err)
		bodies = append(bodies, bytes.Clone(document.Body))
	}
	return bodies
}

// single returns an envelope that holds one document.
func (s shape) single(number int) []byte {
	var envelope bytes.Buffer
	s.writeEnvelope(&envelope, number, 1)
	return envelope.Bytes()
}

func (s shape) withCount(count int) shape {
	s.count = count
	return s
}

func (b *bench) generate(s shape) workload {
	folder := must(os.MkdirTemp(b.scratch, "input-"))
	w := workload{folder: folder, input: filepath.Join(folder, "input.xml"), schemas: filepath.Join(folder, "schemas"), count: b.scaled(s.count)}
	if s.badEvery > 0 {
		w.bad = (w.count + s.badEvery - 1) / s.badEvery
	}
	check(os.Mkdir(w.schemas, 0o777))
	for name, text := range s.schemas() {
		check(os.WriteFile(filepath.Join(w.schemas, name), []byte(text), 0o666))
	}
	file := must(os.Create(w.input))
	s.writeEnvelope(file, 0, w.count)
	check(file.Sync()) // or writing it back would slow what is timed next
	w.megabytes = float64(must(file.Stat()).Size()) / 1e6
	check(file.Close())
	return w
}

// writeEnvelope numbers its documents from first.
func (s shape) writeEnvelope(to io.Writer, first, count int) {
	charset := "UTF-8"
	if s.encoding != nil {
		encoder := transform.NewWriter(to, s.encoding.NewEncoder())
		defer func() { check(encoder.Close()) }()
		charset, to = s.charset, encoder
	}
	out := bufio.NewWriterSize(to, min(count, 1024)<<10)
	open := func(id int) {
		fmt.Fprintf(out, `<e:Batch xmlns:e="urn:bench:batch" xmlns:o="urn:bench:doc"><e:BatchId>B-%04d</e:BatchId><e:Body>`+"\n", id)
	}
	end := func() {
		if fmt.Fprint(out, "</e:Body>"); s.trailer {
			fmt.Fprint(out, "<e:Result>accepted</e:Result>")
		}
		fmt.Fprint(out, "</e:Batch>\n")
	}
	fmt.Fprintf(out, "<?xml version=\"1.0\" encoding=%q?>\n", charset)
	open(0)
	random := rand.New(rand.NewPCG(1, 1+uint64(first)))
	for n := range count {
		if s.perEnvelope > 0 && n%s.perEnvelope == 0 {
			open(1 + n/s.perEnvelope)
		}
		if s.badEvery > 0 && n%s.badEvery == 0 {
			fmt.Fprint(out, "<o:Memo>")
			s.write(out, random, first+n)
			fmt.Fprint(out, "</o:Memo>")
		} else {
			s.write(out, random, first+n)
		}
		if s.perEnvelope > 0 && ((n+1)%s.perEnvelope == 0 || n+1 == count) {
			end()
		}
	}
	end()
	check(out.Flush())
}

func (s shape) schemas() map[string]string {
	schema := func(namespace, info, body string) string {
		return fmt.Sprintf(`<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003"
 xmlns=%q targetNamespace=%[1]q elementFormDefault="qualified"><xs:annotation><xs:appinfo>%s</xs:appinfo></xs:annotation>
%s</xs:schema>`, namespace, info, body)
	}
	root := func(name, info, content string) string {
		return fmt.Sprintf(`<xs:element name="%s"><xs:annotation><xs:appinfo>%s</xs:appinfo></xs:annotation>
<xs:complexType>%s</xs:complexType></xs:element>`, name, info, content)
	}
	promote := func(namespace, property, path string) string {
		var xpath strings.Builder
		for step := range strings.SplitSeq(path, "/") {
			if attribute, ok := strings.CutPrefix(step, "@"); ok {
				fmt.Fprintf(&xpath, "/@*[local-name()='%s' and namespace-uri()='']", attribute)
			} else {
				fmt.Fprintf(&xpath, "/*[local-name()='%s' and namespace-uri()='%s']", step, namespace)
			}
		}
		return fmt.Sprintf(`<b:property name="p:%s" xpath="%s"/>`, property, &xpath)
	}
	const imports = `<b:imports><b:namespace prefix="p" uri="urn:bench:props" location=".\Properties.xsd"/></b:imports>`
	documentPromotions := []string{promote("urn:bench:doc", "Id", s.root+"/"+s.id), promote("urn:bench:doc", "Status", s.root+"/"+s.status)}
	for _, name := range s.promoted {
		documentPromotions = append(documentPromotions, promote("urn:bench:doc", name, s.root+"/"+name))
	}
	return map[string]string{
		"Properties.xsd": schema("urn:bench:props", `<b:schemaInfo schema_type="property"/>`,
			fields("xs:string", "BatchId", "Result", "Id", "Status")+fields("xs:decimal", "Total")+fields("xs:date", "Due")),
		"Document.xsd": schema("urn:bench:doc", imports, simpleTypes+root(s.root, "<b:properties>"+strings.Join(documentPromotions, "")+"</b:properties>", s.content)),
		"Batch.xsd": schema("urn:bench:batch", `<b:schemaInfo is_envelope="yes"/>`+imports,
			`<xs:import namespace="urn:bench:doc" schemaLocation="Document.xsd"/>`+root("Batch",
				`<b:recordInfo body_xpath="Batch/Body"/><b:properties>`+promote("urn:bench:batch", "BatchId", "Batch/BatchId")+
					promote("urn:bench:batch", "Result", "Batch/Result")+"</b:properties>",
				sequence(fields("xs:string", "BatchId"), record("Body", "", sequence(`<xs:any minOccurs="0" maxOccurs="unbounded"/>`)),
					`<xs:element name="Result" type="xs:string" minOccurs="0"/>`))),
	}
}

func sequence(parts ...string) string {
	return "<xs:sequence>" + strings.Join(parts, "") + "</xs:sequence>"
}

func record(name, occurs, content string) string {
	return fmt.Sprintf(`<xs:element name="%s" %s><xs:complexType>%s</xs:complexType></xs:element>`, name, occurs, content)
}

func fields(xsdType string, names ...string) string { return declare("element", xsdType, names) }

func attributes(xsdType string, names ...string) string { return declare("attribute", xsdType, names) }

func declare(kind, xsdType string, names []string) string {
	var out strings.Builder
	for _, name := range names {
		fmt.Fprintf(&out, `<xs:%s name="%s" type="%s"/>`, kind, name, xsdType)
	}
	return out.String()
}
