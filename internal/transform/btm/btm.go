// Package btm compiles BizTalk's .btm maps to XSLT 1.0, by the rules of BizTalk's
// own compiler, and supplies the functoids that the result calls.
//
// A map is read (read.go), its schemas are found (library.go) and unfolded (tree.go),
// and its links are joined to them (graph.go). The target is then walked in schema
// order (target.go), with loops (loops.go) and values (values.go) for each node.
package btm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

const bizTalkNamespace = "http://schemas.microsoft.com/BizTalk/2003/"

// Namespace is that of the functoids' functions, and of a map's own C#.
const Namespace = bizTalkNamespace + "userCSharp"

// Options are those of Compile.
type Options struct {
	// Schemas are files and folders in which to look for what the map's own folder and projects lack.
	Schemas []string
}

// Map is a compiled map.
type Map struct {
	// XSLT is the stylesheet, unless the map has a custom one, which is at File.
	XSLT []byte
	File string
	// Source and Target are the roots of its messages. With a custom stylesheet,
	// either is the zero Name if its schema cannot be loaded.
	Source, Target xmlscan.Name
	// Files are all that were read.
	Files []string
	// Classes holds the class in an external assembly that each namespace stands for.
	Classes map[string]string
	// Design is nil with a custom stylesheet, which replaces the pages.
	Design *Design

	origins []origin
}

// Origin names the functoid or link that a line of XSLT came from, or returns "".
func (m *Map) Origin(line int) string {
	if line < 1 || line > len(m.origins) || m.origins[line-1].from == nil {
		return ""
	}
	o := m.origins[line-1]
	if o.line > 0 {
		return fmt.Sprintf("line %d of %s", o.line, o.from.place())
	}
	return o.from.place()
}

// Error is why a map is refused.
type Error struct {
	File string
	// Place is the functoid, link or node at fault, if there is one.
	Place string
	// Message says what is wrong and what to do.
	Message string
	// Files are those that had been read, a change to which may mend it.
	Files []string
	// Design shows what is to be mended or replaced. It is nil with a custom stylesheet.
	Design *Design
}

func (e *Error) Error() string {
	if e.Place == "" {
		return e.File + ": " + e.Message
	}
	return e.File + ": " + e.Place + ": " + e.Message
}

func refuse(at part, format string, args ...any) error {
	return &Error{Place: at.place(), Message: fmt.Sprintf(format, args...)}
}

// useCompiledXSLT is the way round anything that is not compiled here.
const useCompiledXSLT = "run the XSLT that Validate Map writes in Visual Studio instead"

// Compile reads and compiles the map at path. Its error is an *Error, unless that file cannot be opened.
func Compile(path string, options Options) (*Map, error) {
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	files := newLibrary(path, options)
	m, err := compile(file, files)
	if err != nil {
		refusal, ok := errors.AsType[*Error](err)
		if !ok {
			refusal = &Error{Message: err.Error()}
		}
		refusal.File, refusal.Files = path, files.read
		refusal.Design = refusedDesign(file, files)
		return nil, refusal
	}
	m.Files = files.read
	return m, nil
}

func compile(file *mapFile, files *library) (*Map, error) {
	m := &Map{Classes: map[string]string{}}
	source, sourceErr := files.open(file.source)
	if sourceErr == nil {
		m.Source = source.root.name
	}
	target, targetErr := files.open(file.target)
	if targetErr == nil {
		m.Target = target.root.name
	}
	if err := readExtensions(file.extensions, files, m.Classes); err != nil {
		return nil, err
	}
	if file.stylesheet != "" {
		var found bool
		if m.File, found = files.beside(file.stylesheet); !found {
			return nil, fmt.Errorf("its custom XSLT %q was not found; put it at that path from the map", file.stylesheet)
		}
		files.note(m.File)
		return m, nil
	}
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return nil, err
	}
	g, err := newGraph(file, source, target)
	if err != nil {
		return nil, err
	}
	c := &compiler{graph: g, file: file, classes: m.Classes, presetsIn: map[*xsd.Type]bool{}}
	stylesheet := c.stylesheet()
	if c.err != nil {
		return nil, c.err
	}
	var p printer
	p.print(stylesheet, 0, nil)
	m.XSLT, m.origins, m.Design = p.text, p.origins, newDesign(file, source, target)
	return m, nil
}

// readExtensions adds the classes that a map's extension XML binds to namespaces.
func readExtensions(written string, files *library, classes map[string]string) error {
	if written == "" {
		return nil
	}
	path, _ := files.beside(written)
	input, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("its extension XML %q cannot be read; put it at that path from the map: %w", written, err)
	}
	defer input.Close()
	files.note(path)
	root, err := xmlscan.ReadTree(input)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, e := range root.ChildrenNamed("ExtensionObject") {
		classes[e.Attr("Namespace")] = strings.TrimSpace(e.Attr("ClassName"))
	}
	return nil
}

// compiler writes the stylesheet of one map.
type compiler struct {
	*graph
	file     *mapFile
	prefixes prefixes
	classes  map[string]string
	// presetsIn remembers which types have a default or fixed value somewhere within them.
	presetsIn map[*xsd.Type]bool
	// assigned counts variables, slots cumulative results, and steps nodes and values.
	assigned, slots, steps int
	err                    error
}

// fail keeps the first refusal. The walk then ends soon, as spend is false.
func (c *compiler) fail(err error) { c.err = cmp.Or(c.err, err) }

// mostSteps stops defaults, tables and functoids that multiply one another.
const mostSteps = 500_000

func (c *compiler) spend() bool {
	if c.steps++; c.steps > mostSteps && c.err == nil {
		c.err = fmt.Errorf(`it unfolds to more than %s nodes and values; if the target schema has many defaults, set GenerateDefaultFixedNodes="No"`, wording.Number(mostSteps))
	}
	return c.err == nil
}

func (c *compiler) stylesheet() *block {
	c.bindPrefixes()
	sheet := &block{close: "</xsl:stylesheet>"}
	sheet.element(nil, "xsl:output", c.outputAttributes()...)
	top := &scope{compiler: c, out: sheet.element(nil, "xsl:template", "match", "/")}
	root := top.pathFromTop(c.source.root)
	// BizTalk would write nothing at all.
	top.when(nil, "not("+root+")").out.element(nil, "xsl:message", "terminate", "yes").
		text("the document is not a " + c.source.root.name.String() + ", which is the map's source")
	if c.file.option("CopyPIs", "Yes") {
		top.out.element(nil, "xsl:copy-of", "select", "processing-instruction()")
	}
	if !top.forEach(nil, root, c.source.root).write(c.target.root) {
		c.fail(errors.New("nothing is linked to its target, so it would write no document; draw its links in Visual Studio"))
	}
	c.addScripts(sheet)
	sheet.open = tag("xsl:stylesheet", c.prefixes.attributes()...) + ">"
	return sheet
}

func (c *compiler) outputAttributes() []string {
	attributes := []string{"method", cmp.Or(c.file.root.Attr("method"), "xml"), "omit-xml-declaration", "yes"}
	if c.file.option("OmitXmlDeclaration", "No") {
		attributes[3] = "no"
	}
	if c.file.option("indent", "Yes") {
		attributes = append(attributes, "indent", "yes")
	}
	for _, names := range [][2]string{
		{"XsltEncoding", "encoding"}, {"cdata-section-elements", "cdata-section-elements"}, {"standalone", "standalone"},
		{"doctype-public", "doctype-public"}, {"doctype-system", "doctype-system"}, {"media-type", "media-type"},
	} {
		if value := c.file.root.Attr(names[0]); value != "" {
			attributes = append(attributes, names[1], value)
		}
	}
	return attributes
}
