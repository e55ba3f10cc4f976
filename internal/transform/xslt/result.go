package xslt

import (
	"slices"
	"strconv"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// qname is a name with the prefix that it is to be written with.
type qname struct {
	xmlscan.Name
	prefix string
}

type attribute struct {
	qname
	value string
}

// sink takes a result tree whose namespaces are in order.
type sink interface {
	// start begins an element. If it is empty, end is not called.
	start(name qname, declarations []xmlscan.Binding, attributes []attribute, empty bool)
	end(name qname)
	text(text string, raw bool)
	comment(text string)
	instruction(target, data string)
}

// result is a result tree under construction. It holds back each start tag
// until its attributes are complete, and declares the namespaces that it needs.
type result struct {
	env  *xpath.Env
	sink sink

	open     []openElement
	bindings []xmlscan.Binding // in scope, with the innermost last
	// pending says that the sink has not yet seen the innermost open element.
	pending    bool
	attributes []attribute
	// emptyText says that the pending element has been given an empty string,
	// for which .NET writes an end tag.
	emptyText  bool
	namespaces []xpath.Node
}

type openElement struct {
	name     qname
	bindings int // how many are in scope around it
	// The element is known to have all the namespaces of this group, and of the node that it copies.
	group  *[]xmlscan.Binding
	copies xpath.Node
}

func (o *result) reset(env *xpath.Env, to sink) {
	o.env, o.sink, o.pending = env, to, false
	o.open = append(o.open[:0], openElement{})
	o.bindings = append(o.bindings[:0], xmlscan.Binding{Prefix: "xml", URI: xmlscan.XMLNamespace}, xmlscan.Binding{})
}

func (o *result) innermost() *openElement { return &o.open[len(o.open)-1] }

// find returns the index of the binding in force for a prefix, or -1.
func (o *result) find(prefix string) int {
	at := len(o.bindings) - 1
	for at >= 0 && o.bindings[at].Prefix != prefix {
		at--
	}
	o.env.Step((len(o.bindings) - at) / 4)
	return at
}

func (o *result) isBound(prefix, uri string) bool {
	at := o.find(prefix)
	return at >= 0 && o.bindings[at].URI == uri
}

func (o *result) start(name qname) {
	o.flush()
	o.open = append(o.open, openElement{})
	el := o.innermost()
	el.name, el.bindings = name, len(o.bindings)
	o.pending, o.emptyText, o.attributes = true, false, o.attributes[:0]
	if !o.isBound(name.prefix, name.Space()) {
		o.bindings = append(o.bindings, xmlscan.Binding{Prefix: name.prefix, URI: name.Space()})
	}
}

// declare adds a namespace node, unless its prefix is taken on this element.
func (o *result) declare(b xmlscan.Binding) (inScope bool) {
	switch el, at := o.innermost(), o.find(b.Prefix); {
	case at >= 0 && o.bindings[at].URI == b.URI:
	case at >= el.bindings || b.Prefix == el.name.prefix:
		return false
	default:
		o.bindings = append(o.bindings, b)
	}
	return true
}

// declareGroup adds the namespace nodes of a literal element.
func (o *result) declareGroup(group *[]xmlscan.Binding) {
	if group == nil {
		return
	}
	el, complete := o.innermost(), true
	if o.open[len(o.open)-2].group != group || el.bindings < len(o.bindings) {
		for _, b := range *group {
			complete = o.declare(b) && complete
		}
	}
	if complete {
		el.group = group
	}
}

// startCopy starts an element with the name and namespaces of n.
func (o *result) startCopy(n xpath.Node) {
	inherits := len(o.open) > 1 && o.innermost().copies == n.Parent()
	o.start(qname{n.Name(), n.Prefix()})
	o.namespaces = n.AppendNamespaces(o.namespaces[:0], inherits)
	for _, namespace := range o.namespaces {
		o.declare(namespace.Binding())
	}
	o.innermost().copies = n
}

// checkPending refuses an attribute or a namespace that has no start tag to go in.
func (o *result) checkPending(what, name string) {
	switch {
	case len(o.open) == 1:
		o.env.Failf("the %s %s is added outside any element; move it into one", what, name)
	case !o.pending:
		o.env.Failf("the %s %s is added after the content of <%s>; move it before the content", what, name, o.innermost().name.Local())
	}
}

func (o *result) namespace(b xmlscan.Binding) {
	o.checkPending("namespace", b.URI)
	o.declare(b)
	el := o.innermost()
	el.group, el.copies = nil, xpath.Node{}
}

func (o *result) attribute(name qname, value string) {
	if !o.pending {
		o.checkPending("attribute", name.Local())
	}
	o.env.Step(len(o.attributes)/4 + len(value)/8)
	for i := range o.attributes {
		if o.attributes[i].Name == name.Name {
			o.attributes = slices.Delete(o.attributes, i, i+1)
			break
		}
	}
	o.attributes = append(o.attributes, attribute{name, value})
}

// prefixFor finds a prefix for an attribute in a namespace, and declares it if need be.
func (o *result) prefixFor(name qname) string {
	uri := name.Space()
	if name.prefix != "" && o.isBound(name.prefix, uri) {
		return name.prefix
	}
	if name.prefix == "" || o.find(name.prefix) >= 0 {
		for _, b := range slices.Backward(o.bindings) {
			if b.URI == uri && b.Prefix != "" && o.isBound(b.Prefix, uri) {
				return b.Prefix
			}
		}
		for i := 0; name.prefix == "" || o.find(name.prefix) >= 0; i++ {
			name.prefix = "xp_" + strconv.Itoa(i)
		}
	}
	o.bindings = append(o.bindings, xmlscan.Binding{Prefix: name.prefix, URI: uri})
	return name.prefix
}

func (o *result) flush() {
	if o.pending {
		o.writeStart(false)
	}
}

func (o *result) writeStart(empty bool) {
	for i := range o.attributes {
		if a := &o.attributes[i]; a.Space() != "" {
			a.prefix = o.prefixFor(a.qname)
		}
	}
	el := o.innermost()
	o.pending = false
	o.sink.start(el.name, o.bindings[el.bindings:], o.attributes, empty)
}

func (o *result) end() {
	el := o.innermost()
	if o.pending && !o.emptyText {
		o.writeStart(true)
	} else {
		o.flush()
		o.sink.end(el.name)
	}
	o.open, o.bindings = o.open[:len(o.open)-1], o.bindings[:el.bindings]
}

func (o *result) text(text string, raw bool) {
	if text == "" {
		o.emptyText = true
		return
	}
	o.flush()
	o.sink.text(text, raw)
}

func (o *result) comment(text string) {
	o.flush()
	o.sink.comment(text)
}

func (o *result) instruction(target, data string) {
	o.flush()
	o.sink.instruction(target, data)
}
