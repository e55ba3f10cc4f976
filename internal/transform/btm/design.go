package btm

import (
	"cmp"
	"fmt"
	"strconv"
)

// Design is a map as its author drew it.
type Design struct {
	// Source and Target hold the linked nodes, their ancestors and the siblings
	// of both, each before its children.
	Source, Target []Node
	Pages          []Page
	// Stylesheet is the custom XSLT that replaces the pages, as the map names it, or "".
	Stylesheet string
}

// Node is a record or field of a schema.
type Node struct {
	// Path is like /Order/Line/@sku.
	Path string
	// Name is the last step of Path, and Depth is 0 for the root.
	Name              string
	Depth             int
	Optional, Repeats bool
	// Constant is the value that the map sets, if any.
	Constant *string
}

// Page is one of the map's grids. Pages only arrange the drawing.
type Page struct {
	Name      string
	Links     []*Link
	Functoids []*Functoid
}

// Link carries a value from the source or a functoid, to the target or a functoid.
type Link struct {
	ID, Label string
	From, To  End

	page string
	// number is its place among all links.
	number int
	// copies and matches are the directives of its source and target.
	copies, matches string
}

// End is one end of a link: a functoid's ID, or else a node's Path.
type End struct {
	Functoid, Path string

	steps []step
}

// Functoid is a box on a page.
type Functoid struct {
	ID string
	// Kind is BizTalk's number for what it does, and Name says that in words.
	Kind        int
	Name, Label string
	// X and Y count cells of the grid.
	X, Y       int
	Parameters []Parameter
	// Script is nil unless it is a Scripting functoid with something to run.
	Script *Script
	// Rows is a Table Looping functoid's grid. A cell is an index in Parameters, or -1.
	Rows [][]int
	// Gated makes the first column of Rows a condition.
	Gated bool

	page string
}

// Parameter is an input of a functoid: a link's ID, or else a constant.
type Parameter struct{ Link, Constant string }

// Script is what a Scripting functoid runs.
type Script struct {
	// Language is CSharp, VbNet, JScript, Xslt, XsltCallTemplate or ExternalAssembly.
	Language string
	Text     string
	// Class and Method name the code of an external assembly.
	Class, Method string
}

func (f *Functoid) place() string {
	name := f.Name
	if f.Label != "" {
		name += " " + strconv.Quote(f.Label)
	}
	return fmt.Sprintf("functoid %s (%s) on page %q", f.ID, name, f.page)
}

func (l *Link) place() string {
	return fmt.Sprintf("the link from %s to %s on page %q", l.From.describe(), l.To.describe(), l.page)
}

func (e End) describe() string { return cmp.Or(e.Path, "functoid "+e.Functoid) }

// Read returns the design of the map at path, even one that Compile refuses.
// Where a schema or a node cannot be found, the links say what it held.
func Read(path string, options Options) (*Design, error) {
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var from, to []*End
	for link := range file.links() {
		from, to = append(from, &link.From), append(to, &link.To)
	}
	values := map[*End]*string{}
	for _, constant := range file.constants {
		to, values[&constant.node] = append(to, &constant.node), &constant.value
	}
	schemas := newLibrary(path, options)
	return &Design{
		Source:     outline(schemas, file.source, from, nil),
		Target:     outline(schemas, file.target, to, values),
		Pages:      file.pages,
		Stylesheet: file.stylesheet,
	}, nil
}

// outline lists the nodes around the ends, and gives each end its node's path.
func outline(schemas *library, from treeSource, ends []*End, values map[*End]*string) []Node {
	top := &node{expanded: true}
	tree, err := schemas.open(from)
	if err == nil {
		top.children = []*node{tree.root}
	}
	constants := map[*node]*string{}
	for _, end := range ends {
		if end.Path == "" {
			continue
		}
		var found *node
		if tree != nil {
			found, _ = tree.resolve(end.steps)
		}
		if found == nil {
			found = top.invent(end.steps)
		}
		found.markLinked()
		end.Path, constants[found] = found.path(), cmp.Or(values[end], constants[found])
	}
	var nodes []Node
	var list func(*node)
	list = func(parent *node) {
		for _, n := range parent.expand() {
			nodes = append(nodes, Node{n.path(), n.step(), n.depth, n.optional, n.repeats, constants[n]})
			if n.linked {
				list(n)
			}
		}
	}
	list(top)
	return nodes
}
