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
}

// Node is a record or field of a schema.
type Node struct {
	// Path is like /Order/Line/@sku.
	Path string
	// Name is the last step of Path.
	Name string
	// Parent is an index in the same list, or -1 for the root.
	Parent            int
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

// End is one end of a link: a functoid's ID, or else a node's path as the map gives it.
type End struct {
	Functoid, Path string
	// Node is the index, in the design's Source or Target, of what Path leads to.
	Node int

	steps []step
}

// Functoid is a box on a page.
type Functoid struct {
	ID string
	// Kind is BizTalk's number for what it does, and Name says that in words.
	Kind        int
	Name, Label string
	Parameters  []Parameter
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

// Called names the method that the functoid calls, or returns "" for XSLT.
func (s *Script) Called() string {
	if s.Language == inlineCSharp {
		name, _ := firstMethod(s.Text)
		return name
	}
	return s.Method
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

// Copies says what a link takes from its source node in place of its first text, or returns "".
func (l *Link) Copies() string {
	return map[string]string{copyName: "its name", copyMixed: "all its text"}[l.copies]
}

// refusedDesign does without a schema that cannot be read: the links say what it held.
func refusedDesign(file *mapFile, files *library) *Design {
	if file.stylesheet != "" {
		return nil
	}
	source, _ := files.open(file.source)
	target, _ := files.open(file.target)
	return newDesign(file, source, target)
}

// newDesign comes after compiling, as it adds to the trees the nodes that unused links name and the schemas lack.
func newDesign(file *mapFile, source, target *tree) *Design {
	var from, to []*End
	for link := range file.links() {
		from, to = append(from, &link.From), append(to, &link.To)
	}
	for _, constant := range file.constants {
		to = append(to, &constant.node)
	}
	design := &Design{Source: source.outline(from), Target: target.outline(to), Pages: file.pages}
	for _, constant := range file.constants {
		if constant.node.Path != "" {
			design.Target[constant.node.Node].Constant = &constant.value
		}
	}
	return design
}

// outline lists the nodes around the ends, and gives each end its node's index. The tree may be nil.
func (t *tree) outline(ends []*End) []Node {
	top, endsAt := &node{expanded: true}, map[*node][]*End{}
	if t != nil {
		top.children = []*node{t.root}
	}
	for _, end := range ends {
		if end.Path == "" {
			continue
		}
		var found *node
		if t != nil {
			found, _ = t.resolve(end.steps)
		}
		if found == nil {
			found = top.invent(end.steps)
		}
		found.markLinked()
		endsAt[found] = append(endsAt[found], end)
	}
	var nodes []Node
	var list func(parent *node, at int)
	list = func(parent *node, at int) {
		for _, n := range parent.expand() {
			for _, end := range endsAt[n] {
				end.Node = len(nodes)
			}
			if nodes = append(nodes, Node{Path: n.path(), Name: n.step(), Parent: at, Optional: n.optional, Repeats: n.repeats}); n.linked {
				list(n, len(nodes)-1)
			}
		}
	}
	list(top, -1)
	return nodes
}
