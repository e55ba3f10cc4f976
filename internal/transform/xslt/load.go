package xslt

import (
	"os"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxModules stops stylesheets whose imports multiply.
const maxModules = 1000

// declaration is a top-level element.
type declaration struct {
	*element
	level *level
}

// level is a stylesheet with all that it includes.
type level struct {
	precedence int
	// lowest is the least precedence among what it imports.
	lowest int
}

// loader reads a stylesheet with its includes and imports.
type loader struct {
	files *files
	read  []string
	// declarations are in order of precedence, from the lowest, and then of appearance.
	declarations []declaration
	levels       int
	modules      int
}

func (l *loader) noteRead(file string) {
	if file = spelled(file); !slices.Contains(l.read, file) {
		l.read = append(l.read, file)
	}
}

// loadMain returns the stylesheet's root element.
func (l *loader) loadMain() *element {
	var err error
	if f := l.files; f.source == nil {
		l.noteRead(f.main)
		f.source, err = os.ReadFile(f.main)
		new(xpath.Env).Fail(err)
	}
	root, err := l.parse(l.files.main)
	new(xpath.Env).Fail(err)
	l.loadLevel(root, nil)
	return root
}

func (l *loader) parse(file string) (*element, error) {
	doc, err := l.files.parse(file, xpath.ReadOptions{Lines: true})
	if err != nil {
		return nil, err
	}
	n := doc.Root().FirstChild()
	for n.Kind() != xpath.Element {
		n = n.NextSibling()
	}
	return newElement(n, nil, false), nil
}

// loadLevel adds a stylesheet after what it imports. chain lists the files that lead to it.
func (l *loader) loadLevel(root *element, chain []string) {
	own := &level{lowest: l.levels}
	elements := l.topLevel(root, chain)
	own.precedence = l.levels
	l.levels++
	for _, el := range elements {
		l.declarations = append(l.declarations, declaration{el, own})
	}
}

// topLevel loads a stylesheet's imports, and returns its other declarations with includes expanded.
func (l *loader) topLevel(root *element, chain []string) (elements []*element) {
	if !root.isStylesheet() {
		if _, versioned := root.setting("version"); !versioned {
			root.failf("this is not a stylesheet: its root is %s, and not xsl:stylesheet in the namespace %s", root.what(), xslSpace)
		}
		return []*element{root}
	}
	root.checked().required("version")
	chain = append(slices.Clip(chain), root.Document().File)
	imports, rest := root.leading("import")
	for _, el := range imports {
		l.loadLevel(l.follow(el, chain), chain)
	}
	for _, el := range rest {
		if el.xsl == "include" {
			elements = append(elements, l.topLevel(l.follow(el.checked(), chain), chain)...)
		} else if !el.isSpace() {
			elements = append(elements, el)
		}
	}
	return elements
}

// follow reads the stylesheet that an xsl:include or xsl:import names.
func (l *loader) follow(el *element, chain []string) *element {
	file, err := resolve(el.Document().File, el.required("href"))
	el.check(err)
	if slices.Contains(chain, file) {
		el.failf("%s includes or imports itself; remove this %s", file, el.what())
	}
	if l.modules++; l.modules > maxModules {
		el.failf("the map includes and imports more than the limit of %d files", maxModules)
	}
	l.noteRead(file)
	root, err := l.parse(file)
	el.check(err)
	return root
}

var (
	scriptName = xmlscan.NewName(msxslSpace, "script")
	usingName  = xmlscan.NewName(msxslSpace, "using")
)

func (l *loader) scripts() (scripts []Script) {
	for _, d := range l.declarations {
		if d.Name() != scriptName {
			continue
		}
		script := Script{Place: d.place(), Namespace: d.namespaceOf(d.required("implements-prefix")), Language: d.attr("language")}
		for child := d.FirstChild(); child.Exists(); child = child.NextSibling() {
			switch {
			case child.Name() == usingName:
				script.Usings = append(script.Usings, child.Attribute(xmlscan.NewName("", "namespace")).String())
			case child.Kind() == xpath.Comment: // its lines still count
				script.Text += strings.Repeat("\n", strings.Count(child.String(), "\n"))
			case child.Kind() == xpath.Text && xpath.IsSpace(script.Text) && child.Line() > script.Line+strings.Count(script.Text, "\n"):
				script.Line, script.Text = child.Line(), child.String()
			case child.Kind() == xpath.Text:
				script.Text += child.String()
			}
		}
		scripts = append(scripts, script)
	}
	return scripts
}
