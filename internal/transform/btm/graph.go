package btm

import (
	"fmt"
	"slices"

	"github.com/postroom-io/postroom/internal/wording"
)

// input is what a link or a parameter supplies: a source node, a functoid's result, or else a constant.
type input struct {
	node     *node
	functoid *functoid
	constant string
	link     *Link // nil for a constant
}

// functoid is a Functoid that something in the target depends on.
type functoid struct {
	*Functoid
	kind
	inputs []input
	// sources are the nodes whose values reach it, and needs are those that ask for loops.
	sources []*node
	needs   []need
	// scripted marks one that is, or follows, a script.
	scripted bool
	// scope is a cumulative functoid's, and over is the node whose occurrences it visits.
	scope, over *node
	// zeroScope marks a scope of 0, which is not quite the same as none.
	zeroScope bool
	wired     bool
}

func (in input) is(kind int) bool { return in.functoid != nil && in.functoid.Kind == kind }

func (in input) isCondition() bool { return in.functoid != nil && in.functoid.class == logical }

func (in input) isLoop() bool { return in.is(looping) || in.is(tableLooping) }

func (in input) isXSLT() bool {
	return in.is(scripting) && (in.functoid.Script.Language == inlineXSLT || in.functoid.Script.Language == callTemplate)
}

func (in input) sources() []*node {
	switch {
	case in.node != nil:
		return []*node{in.node}
	case in.functoid != nil:
		return in.functoid.sources
	}
	return nil
}

// graph joins a map's links to its schemas. Functoids that lead nowhere are left out, as they are by BizTalk.
type graph struct {
	source, target *tree
	// into holds what each target node is linked from, in the map's order.
	into      map[*node][]input
	constants map[*node]string
	// iterated are the source nodes that Iteration functoids count.
	iterated []*node

	links     map[string]*Link
	functoids map[string]*functoid
}

func newGraph(file *mapFile, source, target *tree) (*graph, error) {
	g := &graph{
		source: source, target: target, into: map[*node][]input{}, constants: map[*node]string{},
		links: map[string]*Link{}, functoids: map[string]*functoid{},
	}
	const twice = "another has the same ID; the file is damaged, so restore it from source control"
	for f := range file.functoids() {
		if g.functoids[f.ID] != nil {
			return nil, refuse(f, twice)
		}
		g.functoids[f.ID] = &functoid{Functoid: f, kind: kinds[f.Kind]}
	}
	for link := range file.links() {
		if g.links[link.ID] != nil {
			return nil, refuse(link, twice)
		}
		link.number, g.links[link.ID] = len(g.links), link
	}
	for link := range file.links() {
		if link.To.Path == "" {
			continue
		}
		to, err := target.resolve(link.To.steps)
		if err != nil {
			return nil, refuse(link, "%v", err)
		}
		in, err := g.follow(link, 0)
		if err != nil {
			return nil, err
		}
		to.markLinked()
		g.into[to] = append(g.into[to], in)
	}
	for _, constant := range file.constants {
		to, err := target.resolve(constant.node.steps)
		if err != nil {
			return nil, &Error{Place: "the constant for " + constant.node.Path, Message: err.Error()}
		}
		to.markLinked()
		g.constants[to] = constant.value
	}
	return g, nil
}

// follow returns what a link supplies.
func (g *graph) follow(link *Link, depth int) (in input, err error) {
	in.link = link
	if !slices.Contains([]string{"", copyName, copyMixed}, link.copies) || link.matches != "" {
		return in, refuse(link, "its compiler directive %s is not supported; %s", wording.Quote(link.copies+link.matches), useCompiledXSLT)
	}
	if link.From.Path != "" {
		if in.node, err = g.source.resolve(link.From.steps); err != nil {
			return in, refuse(link, "%v", err)
		}
		return in, nil
	}
	switch in.functoid = g.functoids[link.From.Functoid]; {
	case in.functoid == nil:
		return in, refuse(link, "there is no such functoid; remove the link")
	case in.functoid.wired:
		return in, nil
	case depth == deepest:
		return in, refuse(in.functoid, "it is linked in a circle, or in a chain of more than %d functoids; remove a link", deepest)
	}
	return in, g.wire(in.functoid, depth)
}

func (g *graph) wire(f *functoid, depth int) error {
	if err := f.checkKind(); err != nil {
		return err
	}
	for i, p := range f.Parameters {
		in := input{constant: p.Constant}
		if p.Link != "" {
			link := g.links[p.Link]
			if link == nil {
				return refuse(f, "its input %d is a link that is not in the map; draw it again", i+1)
			}
			var err error
			if in, err = g.follow(link, depth+1); err != nil {
				return err
			}
		}
		f.inputs = append(f.inputs, in)
		f.scripted = f.scripted || in.functoid != nil && in.functoid.scripted
		f.sources = appendNew(f.sources, in.sources()...)
	}
	f.scripted = f.scripted || f.Kind == scripting
	f.wired = true
	if err := f.checkInputs(); err != nil {
		return err
	}
	if f.Kind == iteration {
		g.iterated = append(g.iterated, f.inputs[0].node)
	}
	return f.findNeeds()
}

func (f *functoid) checkKind() error {
	switch count := len(f.Parameters); {
	case f.class == database:
		return refuse(f, "database functoids are not supported; replace it with a Scripting functoid that calls an external method, and give that a lookup table")
	case f.Kind >= firstThirdParty:
		return refuse(f, "it is a custom functoid, whose code is not in the map; replace it with a Scripting functoid, or %s", useCompiledXSLT)
	case f.name == "":
		return refuse(f, "this kind of functoid is not supported; %s", useCompiledXSLT)
	case count < f.least || count > f.most:
		wanted := fmt.Sprint(f.least)
		if f.most > f.least {
			wanted += fmt.Sprint(" to ", f.most)
		}
		return refuse(f, "it has %s, and takes %s; correct it in Visual Studio", wording.Count(count, "input", "inputs"), wanted)
	case f.Kind == scripting && f.Script == nil:
		return refuse(f, "it has no script of an enabled type; give it one, or remove it")
	}
	return nil
}

// checkInputs refuses inputs that BizTalk's Mapper does not allow, or whose effect there is not known.
func (f *functoid) checkInputs() error {
	for i, in := range f.inputs {
		var wanted string
		switch {
		case f.Kind == tableExtractor && i == 0:
			if !in.is(tableLooping) {
				wanted = "a Table Looping functoid"
			}
		case in.isLoop() || in.isXSLT() || in.is(massCopy) || in.is(nilValue):
			return refuse(in.functoid, "it is linked to functoid %s, but can be linked only to the target; correct it in Visual Studio", f.ID)
		case in.node == nil && (f.Kind == looping || i == 0 && slices.Contains([]int{recordCount, index, iteration, isNil, massCopy}, f.Kind)):
			wanted = "a link from the source schema"
		}
		if wanted != "" {
			return refuse(f, "its input %d must be %s; correct it in Visual Studio", i+1, wanted)
		}
	}
	return nil
}

func appendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
