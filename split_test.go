package postroom_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/postroom-io/postroom"
)

// ruleSchemas has the envelopes Out and In, and the documents Doc and Other.
func ruleSchemas(t *testing.T) *postroom.Schemas {
	t.Helper()
	schema := func(info, elements string) string {
		return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003">
		<xs:annotation><xs:appinfo>` + info + `<b:imports><b:namespace prefix="p" uri="urn:p" location="P.xsd"/></b:imports>
		</xs:appinfo></xs:annotation>` + elements + `</xs:schema>`
	}
	envelope := func(name string) string {
		return fmt.Sprintf(`<xs:element name="%[1]s"><xs:annotation><xs:appinfo><b:recordInfo body_xpath="/%[1]s/Body"/>
		<b:properties><b:property name="p:Text" xpath="/%[1]s/Text"/><b:property name="p:Count" xpath="/%[1]s/Body/@count"/></b:properties>
		</xs:appinfo></xs:annotation></xs:element>`, name)
	}
	folder := t.TempDir()
	for name, text := range map[string]string{
		"P.xsd": `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" targetNamespace="urn:p">
		<xs:annotation><xs:appinfo><b:schemaInfo schema_type="property"/></xs:appinfo></xs:annotation>
		<xs:element name="Text" type="xs:string"/><xs:element name="Count" type="xs:long"/><xs:element name="Unit" type="xs:string"/>
		<xs:element name="Second" type="xs:string"/></xs:schema>`,
		"Envelopes.xsd": schema(`<b:schemaInfo is_envelope="yes"/>`, envelope("Out")+envelope("In")),
		"Documents.xsd": schema("", `<xs:element name="Other"/><xs:element name="Doc"><xs:annotation><xs:appinfo><b:properties>
		<b:property name="p:Text" xpath="/Doc/Text"/><b:property name="p:Count" xpath="/Doc/Count"/><b:property name="p:Unit" xpath="/Doc/Unit"/>
		<b:property name="p:Second" xpath="/Doc/List/Item[position()=2]"/><b:property distinguished="true" xpath="/Doc/Text/Part"/>
		</b:properties></xs:appinfo></xs:annotation><xs:complexType><xs:choice minOccurs="0" maxOccurs="unbounded">
		<xs:element name="Text"/><xs:element name="Count" type="xs:long"/><xs:element name="Unit" type="xs:string" default="kg"/><xs:element name="List"/>
		</xs:choice></xs:complexType></xs:element>`),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	schemas, err := postroom.LoadSchemas(folder)
	if err != nil {
		t.Fatal(err)
	}
	return schemas
}

// describe gives a line for each thing that Split yields. "^" marks an inherited value.
func describe(t *testing.T, schemas *postroom.Schemas, options postroom.SplitOptions, input io.Reader) (lines []string) {
	t.Helper()
	splitter, err := postroom.NewSplitter(schemas, options)
	if err != nil {
		t.Fatal(err)
	}
	for d, err := range splitter.Split(t.Context(), input) {
		words := []string{cmp.Or(d.Type, "interchange")}
		for _, p := range d.Properties {
			words = append(words, p.Name+map[bool]string{true: "^", false: "="}[p.Inherited]+p.Value)
		}
		if failure, ok := errors.AsType[*postroom.Failure](err); ok {
			words = append(words, fmt.Sprintf("%s #%d %s", failure.Code, failure.Sequence, failure.Path))
		} else if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, strings.TrimSpace(strings.Join(words, " ")))
	}
	return lines
}

func TestSplitRules(t *testing.T) {
	type options = postroom.SplitOptions
	const xsi = `xmlns:i="http://www.w3.org/2001/XMLSchema-instance"`
	nested := `<Out><Body><In><Body><Doc/></Body></In></Body></Out>`
	schemas := ruleSchemas(t)
	for _, c := range []struct {
		name    string
		options options
		input   string
		want    []string
	}{
		{"only strings keep their spaces", options{}, `<Doc><Text> a </Text><Count> 9007199254740993 </Count></Doc>`, []string{"Doc Text= a  Count=9007199254740993"}},
		{"the first of repeated nodes counts", options{}, `<Doc><Count>1</Count><Count>x</Count></Doc>`, []string{"Doc Count=1"}},
		{"nil promotes nothing", options{}, `<Doc ` + xsi + `><Unit i:nil="true"/><Text i:nil="false">a</Text></Doc>`, []string{"Doc Text=a"}},
		{"empty nodes", options{}, `<Doc><Text/><Count></Count><Unit><![CDATA[]]></Unit></Doc>`, []string{"Doc Text= Unit=kg"}},
		{"an empty node yields to a trailer", options{}, `<Out><Body><Doc><Text/></Doc></Body><Text>t</Text></Out>`, []string{"Doc Text^t"}},
		{"an empty envelope node yields too", options{}, `<Out><Body><In><Text/><Body><Doc/></Body></In></Body><Text>t</Text></Out>`, []string{"Doc Text^t"}},
		{"the container's attribute", options{}, `<Out><Body count="2"><Doc/><Doc><Count>5</Count></Doc></Body></Out>`, []string{"Doc Count^2", "Doc Count=5"}},
		{"mixed content gives all its text", options{}, `<Doc><Text>a<Part>b<!--x-->&amp;</Part><i>c</i>d</Text></Doc>`, []string{"Doc Text=ab&cd /Doc/Text/Part=b&"}},
		{"positions count under each parent", options{}, `<Doc><List><Item>a</Item></List><List><Item>b</Item><x/><Item>c</Item></List></Doc>`, []string{"Doc Second=c"}},
		{"4,096 characters", options{}, `<Doc><Text>` + strings.Repeat("é", 4096) + `</Text></Doc>`, []string{"Doc Text=" + strings.Repeat("é", 4096)}},
		{"4,097 characters", options{}, `<Doc><Text>` + strings.Repeat("e", 4097) + `</Text></Doc>`, []string{"interchange bad-promotion #0 /Doc/Text[1]"}},
		{"a bad value fails the interchange", options{}, `<Out><Body><Doc/><Doc><Count>1,5</Count></Doc></Body></Out>`,
			[]string{"interchange bad-promotion #2 /Out/Body/Doc[2]/Count[1]"}},
		{"or its document, which keeps what it inherits", options{Recoverable: true}, `<Out><Body><Doc><Count>x</Count></Doc><Doc/></Body><Text>t</Text></Out>`,
			[]string{"Doc Text^t bad-promotion #1 /Out/Body/Doc/Count[1]", "Doc Text^t"}},
		{"a bad envelope value is never recoverable", options{Recoverable: true}, `<Out><Body><Doc/><In><Body count="x"><Doc/></Body></In></Body></Out>`,
			[]string{"interchange bad-promotion #0 /Out/Body/In/Body[1]/@count"}},
		{"an inner envelope with no body", options{Recoverable: true}, `<Out><Body><Doc/><In><Text/></In></Body></Out>`, []string{"interchange no-body #0 /Out/Body/In[1]"}},
		{"an empty root", options{}, `<Out></Out>`, nil},
		{"text in place of the container", options{}, `<Out>&lt;Body/></Out>`, []string{"interchange no-body #0 /Out"}},
		{"text after the last document", options{}, `<Out><Body><Doc/>x</Body></Out>`, []string{"interchange text-in-body #0 /Out/Body[1]"}},
		{"listed documents", options{Recoverable: true, Documents: []string{"Doc"}}, `<Out><Body><Other/><Doc/></Body></Out>`,
			[]string{"Other type-not-allowed #1 /Out/Body/Other[1]", "Doc"}},
		{"unlisted is not unrecognized", options{AllowUnrecognized: true, Documents: []string{"Doc"}}, `<Other/>`, []string{"interchange type-not-allowed #0 /Other"}},
		{"listed envelopes", options{Envelopes: []string{"Out", "In"}}, nested, []string{"Doc"}},
		{"envelopes out of order", options{Envelopes: []string{"In", "Out"}}, nested, []string{"interchange type-not-allowed #0 /Out/Body/In[1]"}},
		{"an unlisted envelope", options{Recoverable: true, Envelopes: []string{"Out"}}, nested, []string{"interchange type-not-allowed #0 /Out/Body/In[1]"}},
		{"Body replaces the schema's path", options{Body: "Out/Rows"}, `<Out><Text>t</Text><Rows><Doc/></Rows></Out>`, []string{"Doc Text^t"}},
		{"Body under another root", options{Body: "/Feed/Rows"}, `<Wrong/>`, []string{"interchange no-body #0 /Wrong"}},
		{"validation leaves promotion alone", options{Validate: true}, `<Doc><Unit/></Doc>`, []string{"Doc Unit=kg"}},
		{"a document at the size limit", options{Limits: postroom.Limits{DocumentSize: 6}}, `<Out><Body><Doc/></Body></Out>`, []string{"Doc"}},
		{"a document above it", options{Limits: postroom.Limits{DocumentSize: 5}}, `<Out><Body><Doc/></Body></Out>`, []string{"interchange limit-exceeded #0 /Out/Body/Doc[1]"}},
		{"an input at the size limit", options{Limits: postroom.Limits{InterchangeSize: 7}}, "<Doc/>\n", []string{"Doc"}},
		{"an input above it", options{Limits: postroom.Limits{InterchangeSize: 6}}, "<Doc/>\n", []string{"interchange limit-exceeded #0"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if diff := gocmp.Diff(c.want, describe(t, schemas, c.options, strings.NewReader(c.input))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestACutInputYieldsNoDocument(t *testing.T) {
	const input = `<Out><Body><Doc><Text>é</Text></Doc><Memo/><In><Body><Doc/></Body></In></Body><Text>t</Text></Out>`
	schemas := ruleSchemas(t)
	for size := 1; size < len(input); size++ {
		got := describe(t, schemas, postroom.SplitOptions{Recoverable: true}, strings.NewReader(input[:size]))
		if len(got) != 1 || !strings.HasPrefix(got[0], "interchange truncated-xml") {
			t.Errorf("%q gave %q", input[:size], got)
		}
	}
}

// The result passes through a temporary file, and each trailer comes after its documents.
func TestTrailersOfALargeInput(t *testing.T) {
	var input strings.Builder
	var want []string
	input.WriteString("<Out><Body>")
	for inner := range 300 {
		input.WriteString("<In><Body>")
		for range 1 + inner%3*50 {
			input.WriteString("<Doc><List>" + strings.Repeat("x", 200+inner/299*(2<<10)) + "</List></Doc>")
			want = append(want, fmt.Sprint("Doc Text^", inner))
		}
		fmt.Fprintf(&input, "</Body><Text>%d</Text></In><Doc><List>%s</List></Doc>", inner, strings.Repeat("y", inner/299*(3<<20)))
		want = append(want, "Doc Text^last")
	}
	input.WriteString("</Body><Text>last</Text></Out>")
	schemas, options := ruleSchemas(t), postroom.SplitOptions{TempDir: t.TempDir()}
	if diff := gocmp.Diff(want, describe(t, schemas, options, strings.NewReader(input.String()))); diff != "" {
		t.Error(diff)
	}
	if left, _ := os.ReadDir(options.TempDir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestEveryUnknownTypeKeepsItsName(t *testing.T) {
	var input strings.Builder
	var want []string
	for i := range 5000 {
		fmt.Fprintf(&input, "<t%d/>", i)
		want = append(want, fmt.Sprint("t", i))
	}
	got := describe(t, nil, postroom.SplitOptions{Body: "r"}, strings.NewReader("<r>"+input.String()+"</r>"))
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOneSplitterServesManyGoroutines(t *testing.T) {
	splitter, err := postroom.NewSplitter(ruleSchemas(t), postroom.SplitOptions{Validate: true})
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			var kept []postroom.Document
			for i := range 200 {
				for d, err := range splitter.Split(t.Context(), strings.NewReader(fmt.Sprintf("<Out><Body><Doc><Count>%d%03d</Count></Doc></Body></Out>", worker, i))) {
					if kept = append(kept, d); err != nil {
						t.Error(err)
					}
				}
			}
			for i, d := range kept {
				want := fmt.Sprintf("%d%03d", worker, i)
				if got, _ := d.Property("urn:p#Count"); got != want || string(d.Body) != "<Doc><Count>"+want+"</Count></Doc>" {
					t.Errorf("got %s in %s, want %s", got, d.Body, want)
				}
			}
		})
	}
	group.Wait()
}

func TestCancellingStopsTheSplit(t *testing.T) {
	splitter, err := postroom.NewSplitter(nil, postroom.SplitOptions{Body: "r"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range splitter.Split(ctx, strings.NewReader("<r><a/><a/><a/></r>")) {
		errs = append(errs, err)
		cancel()
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("got %v", errs)
	}
}
