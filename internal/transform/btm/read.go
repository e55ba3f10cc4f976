package btm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// mapFile is what a .btm holds.
type mapFile struct {
	root           *xmlscan.Element // its attributes are the options
	source, target treeSource
	pages          []Page
	constants      []*constant
	// stylesheet and extensions are the paths of custom XSLT and of its extension objects.
	stylesheet, extensions string
}

// treeSource says where one side's schema is: at a location or, for several parts, in the map.
type treeSource struct {
	side, location, root string
	parts                *xmlscan.Element
}

// constant is a value that is set on a target node.
type constant struct {
	node  End
	value string
}

// step is one name in the path of a link.
type step struct {
	name      string
	attribute bool
	// space is given only where the map tells namesakes apart by it, and position likewise, from 1.
	space    *string
	position int
}

// isGroup tells the steps such as <Sequence>, which stand for no node of a message.
func (s step) isGroup() bool { return strings.HasPrefix(s.name, "<") }

func readFile(path string) (*mapFile, error) {
	input, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	file, err := parse(input)
	if err != nil {
		return nil, &Error{File: path, Message: err.Error()}
	}
	return file, nil
}

func parse(input io.Reader) (*mapFile, error) {
	root, err := xmlscan.ReadTree(input)
	if bad, ok := errors.AsType[*xmlscan.Error](err); ok {
		bad.Message = bad.OfOwnFile()
	}
	if err != nil {
		return nil, err
	}
	if root.Name.Local() != "mapsource" {
		return nil, fmt.Errorf("this is not a BizTalk map: its root is %s, not mapsource", wording.Quote(root.Name.Local()))
	}
	if root.Child("SrcTree") == nil || root.Child("TrgTree") == nil {
		return nil, errors.New("it lacks SrcTree or TrgTree; if it is from before BizTalk 2004, migrate it in Visual Studio first")
	}
	file := &mapFile{
		root:       root,
		source:     readTreeSource("source", root.Child("SrcTree")),
		target:     readTreeSource("target", root.Child("TrgTree")),
		stylesheet: root.Child("CustomXSLT").Attr("XsltPath"),
		extensions: root.Child("CustomXSLT").Attr("ExtObjXmlPath"),
	}
	for _, e := range root.Child("TreeValues").Child("ConstantValues").ChildrenNamed("Value") {
		node, err := readEnd(e, "Query")
		if err != nil {
			return nil, err
		}
		// An empty value is one that was cleared.
		if value := e.Attr("value"); value == "<empty>" {
			file.constants = append(file.constants, &constant{node, ""})
		} else if value != "" {
			file.constants = append(file.constants, &constant{node, value})
		}
	}
	for _, e := range root.Child("Pages").ChildrenNamed("Page") {
		page, err := readPage(e, scriptPrecedence(root))
		if err != nil {
			return nil, err
		}
		file.pages = append(file.pages, page)
	}
	return file, nil
}

func (m *mapFile) option(name, value string) bool { return strings.EqualFold(m.root.Attr(name), value) }

func (m *mapFile) links() iter.Seq[*Link] {
	return acrossPages(m.pages, func(p Page) []*Link { return p.Links })
}

func (m *mapFile) functoids() iter.Seq[*Functoid] {
	return acrossPages(m.pages, func(p Page) []*Functoid { return p.Functoids })
}

func acrossPages[T any](pages []Page, of func(Page) []T) iter.Seq[T] {
	var all []T
	for _, page := range pages {
		all = append(all, of(page)...)
	}
	return slices.Values(all)
}

func readTreeSource(side string, e *xmlscan.Element) treeSource {
	return treeSource{side, e.Child("Reference").Attr("Location"), strings.TrimSpace(e.Attr("RootNode_Name")), e.Child("schema")}
}

// scriptPrecedence lists the enabled languages. A functoid may hold a script in each, and the first counts.
func scriptPrecedence(root *xmlscan.Element) (languages []string) {
	listed := root.Child("ScriptTypePrecedence")
	if listed == nil {
		return []string{inlineCSharp, externalAssembly, inlineVB, inlineJScript, callTemplate, inlineXSLT}
	}
	for _, e := range listed.Children {
		if !strings.EqualFold(e.Attr("Enabled"), "No") {
			languages = append(languages, e.Name.Local())
		}
	}
	return languages
}

func readPage(e *xmlscan.Element, languages []string) (Page, error) {
	page := Page{Name: e.Attr("Name")}
	for _, e := range e.Child("Links").ChildrenNamed("Link") {
		from, fromErr := readEnd(e, "LinkFrom")
		to, toErr := readEnd(e, "LinkTo")
		if err := cmp.Or(fromErr, toErr); err != nil {
			return page, err
		}
		page.Links = append(page.Links, &Link{
			ID: e.Attr("LinkID"), Label: e.Attr("Label"), From: from, To: to,
			page: page.Name, copies: e.Attr("Compiler-Copy-Directive"), matches: e.Attr("Compiler-Directive"),
		})
	}
	for _, e := range e.Child("Functoids").ChildrenNamed("Functoid") {
		f := readFunctoid(e, languages)
		f.page = page.Name
		page.Functoids = append(page.Functoids, f)
	}
	return page, nil
}

func readFunctoid(e *xmlscan.Element, languages []string) *Functoid {
	kind, _ := strconv.Atoi(e.Attr("Functoid-FID")) // 0 is refused as unknown
	f := &Functoid{ID: e.Attr("FunctoidID"), Kind: kind, Label: e.Attr("Label")}
	f.Name = cmp.Or(kinds[f.Kind].name, e.Attr("Functoid-Name"), "kind "+e.Attr("Functoid-FID"))
	indexes := map[string]int{}
	for i, p := range e.Child("Input-Parameters").ChildrenNamed("Parameter") {
		indexes[strings.ToLower(p.Attr("Guid"))] = i + 1
		if strings.EqualFold(p.Attr("Type"), "link") {
			f.Parameters = append(f.Parameters, Parameter{Link: cmp.Or(p.Attr("Value"), "?")})
		} else {
			f.Parameters = append(f.Parameters, Parameter{Constant: p.Attr("Value")})
		}
	}
	delete(indexes, "")
	table := e.Child("TableLoopingData")
	f.Gated = strings.EqualFold(table.Attr("Gated"), "Yes")
	for _, row := range table.ChildrenNamed("Row") {
		var cells []int
		for _, cell := range row.ChildrenNamed("Column") {
			cells = append(cells, indexes[strings.ToLower(cell.Attr("Value"))]-1)
		}
		f.Rows = append(f.Rows, cells)
	}
	for _, language := range languages {
		for _, s := range e.Child("ScripterCode").ChildrenNamed("Script") {
			if f.Script == nil && s.Attr("Language") == language {
				f.Script = &Script{language, s.Text, s.Attr("Class"), s.Attr("Function")}
			}
		}
	}
	return f
}

// pattern compiles an expression at its first use, so that commands that load no map start sooner.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var stepPattern = pattern(`^/(@?)\*\[local-name\(\)='([^']+)'( and namespace-uri\(\)='([^']*)')?(?: and position\(\)='(\d{1,9})')?\]`)

// deepest bounds a path, and a chain of functoids.
const deepest = 200

func readEnd(e *xmlscan.Element, attribute string) (End, error) {
	written := e.Attr(attribute)
	if written != "" && written[0] != '/' {
		return End{Functoid: written}, nil
	}
	var end End
	for rest := written; rest != "" || end.Path == ""; {
		match := stepPattern().FindStringSubmatch(rest)
		if match == nil || len(end.steps) == deepest {
			return end, fmt.Errorf("line %d: %s is not a path to a node, at %s; draw the link again in Visual Studio", e.Line, attribute, wording.Quote(rest))
		}
		s := step{name: match[2], attribute: match[1] != ""}
		if match[3] != "" {
			s.space = &match[4]
		}
		s.position, _ = strconv.Atoi(match[5])
		if !s.isGroup() {
			end.Path += "/" + match[1] + s.name
		}
		end.steps, rest = append(end.steps, s), rest[len(match[0]):]
	}
	return end, nil
}
