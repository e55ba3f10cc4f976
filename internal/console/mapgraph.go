package console

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/transform/btm"
)

// mapGraph is a .btm's nodes and functoids, joined by its links.
type mapGraph struct {
	source, target, functoids []*vertex
	edges                     []*edge
	byKey                     map[string]*vertex
}

// vertex is a node of either schema, or a functoid.
type vertex struct {
	// Key stands for it in an address.
	Key      string
	Node     *btm.Node
	Functoid *btm.Functoid
	// Page is a functoid's, from 1. Idle marks one whose result does not reach the target.
	Page int
	Idle bool
	// Inputs are a functoid's parameters in their order, or the links to a target node.
	Inputs []argument
	// Outputs are the links that leave it.
	Outputs []*edge

	parent *vertex
	depth  int
}

// argument is a link, or else a constant. Lost marks a link that the map does not have.
type argument struct {
	*edge
	Constant string
	Lost     bool
}

type edge struct {
	From, To *vertex
	Label    string
	// Copies is what it takes from a source node, where that is not the usual.
	Copies string
	page   int
}

// Linked is for templates, which cannot see the embedded edge.
func (in argument) Linked() bool { return in.edge != nil }

func functoidKey(id string) string { return "f" + id }

func newMapGraph(design *btm.Design) *mapGraph {
	g := &mapGraph{byKey: map[string]*vertex{}}
	g.source, g.target = g.addTree("s", design.Source), g.addTree("t", design.Target)
	for i, page := range design.Pages {
		for _, f := range page.Functoids {
			v := &vertex{Key: functoidKey(f.ID), Functoid: f, Page: i + 1, Idle: true}
			g.functoids, g.byKey[v.Key] = append(g.functoids, v), v
		}
	}
	links := g.addLinks(design.Pages)
	for _, v := range g.functoids {
		for _, p := range v.Functoid.Parameters {
			v.Inputs = append(v.Inputs, argument{links[p.Link], withoutPassword(p.Constant), p.Link != "" && links[p.Link] == nil})
		}
	}
	for v := range reach(g.target, upstream) {
		v.Idle = false
	}
	return g
}

func (g *mapGraph) addTree(prefix string, nodes []btm.Node) (tree []*vertex) {
	for i, n := range nodes {
		v := &vertex{Key: prefix + strconv.Itoa(i), Node: &nodes[i]}
		if n.Parent >= 0 {
			v.parent, v.depth = tree[n.Parent], tree[n.Parent].depth+1
		}
		tree, g.byKey[v.Key] = append(tree, v), v
	}
	return tree
}

// addLinks returns the edges by their links' IDs. It leaves out those whose functoid is gone.
func (g *mapGraph) addLinks(pages []btm.Page) map[string]*edge {
	at := func(end btm.End, tree []*vertex) *vertex {
		if end.Path != "" {
			return tree[end.Node]
		}
		return g.byKey[functoidKey(end.Functoid)]
	}
	links := map[string]*edge{}
	for i, page := range pages {
		for _, link := range page.Links {
			e := &edge{at(link.From, g.source), at(link.To, g.target), link.Label, link.Copies(), i + 1}
			if e.From == nil || e.To == nil {
				continue
			}
			if g.edges, e.From.Outputs = append(g.edges, e), append(e.From.Outputs, e); e.To.Node != nil {
				e.To.Inputs = append(e.To.Inputs, argument{edge: e})
			} else {
				links[cmp.Or(link.ID, "?")] = e
			}
		}
	}
	return links
}

func upstream(v *vertex) (before []*vertex) {
	for _, in := range v.Inputs {
		if in.Linked() {
			before = append(before, in.From)
		}
	}
	return before
}

func downstream(v *vertex) (after []*vertex) {
	for _, e := range v.Outputs {
		after = append(after, e.To)
	}
	return after
}

// reach returns the vertices, and all that next leads to from them.
func reach(from []*vertex, next func(*vertex) []*vertex) map[*vertex]bool {
	reached := map[*vertex]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !reached[v] {
			reached[v], queue = true, append(queue, next(v)...)
		}
	}
	return reached
}

// onPage returns the part that is drawn on one page or, with 0, on any. Constants belong to no page.
func (g *mapGraph) onPage(page int, unlinked bool) *mapGraph {
	return g.part(func(e *edge) bool { return page == 0 || e.page == page }, func(v *vertex) bool {
		if v.Functoid != nil {
			return page == 0 || v.Page == page
		}
		return unlinked || v.parent == nil || page == 0 && v.Node.Constant != nil
	})
}

// through returns all that leads to a vertex, and all that it leads to, on any page.
func (g *mapGraph) through(focus *vertex) *mapGraph {
	before, after := reach([]*vertex{focus}, upstream), reach([]*vertex{focus}, downstream)
	return g.part(func(e *edge) bool { return before[e.To] || after[e.From] }, func(v *vertex) bool { return v == focus })
}

// part keeps the chosen edges and vertices, the ends of those edges, and the ancestors of all.
func (g *mapGraph) part(hasEdge func(*edge) bool, hasVertex func(*vertex) bool) *mapGraph {
	part := &mapGraph{edges: filtered(g.edges, hasEdge)}
	chosen := filtered(slices.Concat(g.source, g.target, g.functoids), hasVertex)
	for _, e := range part.edges {
		chosen = append(chosen, e.From, e.To)
	}
	kept := reach(chosen, func(v *vertex) []*vertex { return []*vertex{cmp.Or(v.parent, v)} })
	isKept := func(v *vertex) bool { return kept[v] }
	part.source, part.target, part.functoids = filtered(g.source, isKept), filtered(g.target, isKept), filtered(g.functoids, isKept)
	return part
}

func filtered[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

// Name is a node's path, or a functoid's kind and ID.
func (v *vertex) Name() string {
	if v.Node != nil {
		return v.Node.Path
	}
	return v.Functoid.Name + " " + v.Functoid.ID
}

// note tells a functoid from others of its kind, or gives a node's constant.
func (v *vertex) note() string {
	f := v.Functoid
	switch {
	case f == nil && v.Node.Constant != nil:
		return "= " + quoted(*v.Node.Constant)
	case f == nil:
		return ""
	case f.Label != "":
		return f.Label
	case f.Script != nil:
		return cmp.Or(f.Script.Called(), v.Language())
	}
	var constants []string
	for _, p := range f.Parameters {
		if p.Link == "" {
			constants = append(constants, quoted(withoutPassword(p.Constant)))
		}
	}
	return strings.Join(constants, " ")
}

var passwordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b((?:password|pwd)\s*=)(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^;])+`)
})

// withoutPassword is for the connection string that a Database Lookup takes as a constant.
func withoutPassword(constant string) string {
	return passwordPattern().ReplaceAllString(constant, "$1***")
}

// quoted shows where a constant starts and ends, as spaces there matter.
func quoted(constant string) string { return `"` + constant + `"` }

// Language names that of a Scripting functoid as Visual Studio does.
func (v *vertex) Language() string {
	return map[string]string{
		"CSharp": "C#", "VbNet": "VB.NET", "JScript": "JScript", "Xslt": "XSLT", "XsltCallTemplate": "XSLT template", "ExternalAssembly": "Assembly",
	}[v.Functoid.Script.Language]
}
