package xslt

import (
	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// fragmentSink builds a result tree fragment.
type fragmentSink struct {
	result  result
	builder xpath.Builder
	// around is the size of the unfinished fragments around this one.
	around int
}

// sinkSize is about the memory that an empty fragmentSink takes.
const sinkSize = 1024

// fragment runs a body, and returns what it wrote.
func (r *run) fragment(content body, n xpath.Node) xpath.Value {
	if r.building == len(r.fragments) {
		r.fragments = append(r.fragments, new(fragmentSink))
	}
	f, outer := r.fragments[r.building], r.out
	if f.around = 0; r.building > 0 {
		f.around = r.fragments[r.building-1].size()
	}
	f.builder.Reset(0)
	f.result.reset(&r.Env, f)
	f.checkSize()
	r.out = &f.result
	r.building++
	r.execute(content, n)
	r.building--
	r.out = outer
	return f.builder.Fragment(&r.Env)
}

func (f *fragmentSink) size() int { return f.around + sinkSize + f.builder.Size() }

func (f *fragmentSink) checkSize() { f.result.env.CheckRoom(f.size()) }

func (f *fragmentSink) start(name qname, declarations []xmlscan.Binding, attributes []attribute, empty bool) {
	f.builder.Start(name.Name, name.prefix)
	for _, b := range declarations {
		f.builder.Declare(b)
	}
	for _, a := range attributes {
		f.builder.Attribute(a.Name, a.prefix, a.value)
		f.checkSize()
	}
	if f.checkSize(); empty {
		f.builder.End()
	}
}

func (f *fragmentSink) end(qname) { f.builder.End() }

func (f *fragmentSink) text(text string, raw bool) {
	f.builder.Text(text, raw)
	f.checkSize()
}

func (f *fragmentSink) comment(text string) {
	f.builder.Comment(text)
	f.checkSize()
}

func (f *fragmentSink) instruction(target, data string) {
	f.builder.Instruction(target, data)
	f.checkSize()
}

// nodeSet is msxsl:node-set(). A string, number or boolean is taken as a fragment with that text.
func nodeSet(_ scope, args []*xpath.Expr) *xpath.Expr {
	return xpath.NodesExpr(func(e *xpath.Env, n xpath.Node) []xpath.Node {
		v := args[0].Value(e, n)
		if v.Kind() == xpath.NodeSet || v.Nodes() != nil {
			return v.Nodes()
		}
		b := &runOf(e).textTrees
		b.Reset(0)
		b.Text(v.String(), false)
		return b.Tree(e).Nodes()
	})
}
