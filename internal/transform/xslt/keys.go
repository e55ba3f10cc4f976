package xslt

import (
	"cmp"
	"fmt"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// key holds the xsl:key elements of one name.
type key struct{ definitions []keyDefinition }

type keyDefinition struct {
	match pattern
	use   *xpath.Expr
	place int
}

type indexKey struct {
	key *key
	doc *xpath.Document
}

// index holds the nodes of one document by their values of one key, in document order.
type index struct {
	nodes    map[string][]xpath.Node
	complete bool
}

// entrySize is about the memory that a node takes in an index.
const entrySize = 32

func (c *compiler) declareKey(el *element) func() {
	name := el.name(el.required("name"))
	k := cmp.Or(c.keys[name], new(key))
	c.keys[name] = k
	return func() {
		k.definitions = append(k.definitions, keyDefinition{c.pattern(el, el.required("match")), c.expr(el, el.required("use")), c.placeOf(el)})
	}
}

func callKey(s scope, args []*xpath.Expr) *xpath.Expr {
	keyOf := named(s, args[0], false, func(name xmlscan.Name) (*key, error) {
		if s.keys[name] == nil {
			return nil, fmt.Errorf("there is no xsl:key named %s", name.Local())
		}
		return s.keys[name], nil
	})
	return xpath.NodesExpr(func(e *xpath.Env, n xpath.Node) []xpath.Node {
		nodes, sought := runOf(e).index(keyOf(e, n), n.Document()), args[1].Value(e, n)
		if e.Step(4); sought.Kind() != xpath.NodeSet || len(sought.Nodes()) == 1 {
			return nodes[sought.String()]
		}
		return e.Union(func(add func(...xpath.Node)) {
			seen := make(map[string]bool, 8)
			for _, n := range sought.Nodes() {
				if text := n.String(); !seen[text] {
					seen[text] = true
					add(nodes[text]...)
				}
			}
		})
	})
}

// index builds an index when it is first used.
func (r *run) index(k *key, doc *xpath.Document) map[string][]xpath.Node {
	if made := r.indexes[indexKey{k, doc}]; made != nil {
		if !made.complete {
			r.Failf("an xsl:key depends on itself")
		}
		return made.nodes
	}
	if r.indexes == nil {
		r.indexes = map[indexKey]*index{}
	}
	made, outer, place := &index{nodes: map[string][]xpath.Node{}}, r.focus(), r.place
	r.indexes[indexKey{k, doc}] = made
	entries := 0
	for n := doc.Root(); n.Exists(); n = n.Next() {
		r.current, r.Position, r.Size = n, 1, 1
		for _, d := range k.definitions {
			if r.place = d.place; d.match.matches(r, n) {
				mark := r.Mark()
				values := d.use.Value(&r.Env, n).Strings()
				made.add(n, values)
				r.Release(mark)
				r.Step(len(values))
				entries += len(values)
				r.CheckRoom(entries * entrySize)
			}
		}
	}
	r.setFocus(outer)
	r.place, made.complete = place, true
	return made.nodes
}

func (x *index) add(n xpath.Node, values []string) {
	for _, text := range values {
		if nodes := x.nodes[text]; len(nodes) == 0 || nodes[len(nodes)-1] != n {
			x.nodes[text] = append(nodes, n)
		}
	}
}
