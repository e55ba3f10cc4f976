package xmlpack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// fieldValue is what one envelope holds in a field.
type fieldValue struct {
	text  string
	found bool
	// provisional marks a value that is a document's own, or an inner envelope's.
	// It stands only until a document comes that will inherit from this field.
	provisional bool
	// disputed marks a provisional value that is not true of all the documents, and so is never written.
	disputed bool
	// spare marks a value that is written only where the schema requires the node.
	spare bool
	// counts marks the number of documents, whose text is known only at the end.
	counts bool
}

// renderer fills in a form. Every element is written in the default namespace,
// so that documents inherit no prefix that they did not have.
type renderer struct {
	values []fieldValue
	out    []byte
	// documentsAt is where in out the documents go.
	documentsAt int
	failure     *message.Failure
}

// render returns the markup before and after an envelope's documents.
func (f *form) render(values []fieldValue) (head, tail []byte, err error) {
	r := renderer{values: values}
	r.element(f.root, f.outside)
	if r.failure != nil {
		return nil, nil, r.failure
	}
	return r.out[:r.documentsAt:r.documentsAt], r.out[r.documentsAt:], nil
}

func (r *renderer) fail(format string, args ...any) {
	if r.failure == nil {
		r.failure = message.Failf(message.AssemblyFailed, format, args...)
	}
}

func (r *renderer) value(p *part) fieldValue {
	for _, i := range p.fields {
		if r.values[i].found || r.values[i].disputed {
			return r.values[i]
		}
	}
	return fieldValue{}
}

// wanted reports whether a part has something to hold.
func (r *renderer) wanted(p *part) bool {
	hasValue := slices.ContainsFunc(p.fields, func(i int) bool { return r.values[i].found && !r.values[i].spare })
	return hasValue || p.kind == documentsPart || slices.ContainsFunc(p.children, r.wanted)
}

func holdsDocuments(p *part) bool {
	return p.kind == documentsPart || slices.ContainsFunc(p.children, holdsDocuments)
}

func (r *renderer) content(p *part, in surroundings) {
	if !p.required && !r.wanted(p) {
		return
	}
	switch p.kind {
	case elementPart:
		r.out = appendNewLine(r.out, in.depth)
		r.element(p, in)
	case sequencePart:
		for _, child := range p.children {
			r.content(child, in)
		}
	case choicePart:
		for _, branch := range r.branches(p) {
			r.content(branch, in)
		}
	case documentsPart:
		r.documentsAt = len(r.out)
	case unknownPart:
		r.fail("%s", missingValue(p).Message)
	case attributePart: // written with the start tag
	}
}

func (r *renderer) branches(choice *part) []*part {
	wanted := slices.DeleteFunc(slices.Clone(choice.children), func(p *part) bool { return !r.wanted(p) })
	switch {
	case len(wanted) == 0:
		return choice.children[:min(1, len(choice.children))]
	case choice.repeats:
		return wanted
	default:
		i := max(0, slices.IndexFunc(wanted, holdsDocuments))
		return wanted[i : i+1]
	}
}

func (r *renderer) element(e *part, in surroundings) {
	r.out = append(r.out, "<"+e.name.Local()...)
	if e.name.Space() != in.defaultSpace {
		r.out = xmlscan.AppendDeclaration(r.out, xmlscan.Binding{URI: e.name.Space()})
	}
	for i, child := range e.children {
		if child.kind == attributePart && (child.required || r.wanted(child)) {
			r.attribute(child, i)
		}
	}
	if e.nillable && !r.wanted(e) && (e.constant == nil || !e.constant.Fixed) {
		r.out = append(r.out, ` xmlns:xsi="`+xsd.InstanceNamespace+`" xsi:nil="true"/>`...)
		return
	}
	r.out = append(r.out, '>')
	start, isEnvelope := len(r.out), holdsDocuments(e)
	if !isEnvelope {
		r.out = xmlscan.AppendText(r.out, r.text(e))
	}
	afterText := len(r.out)
	for _, child := range e.children {
		r.content(child, surroundings{e.name.Space(), in.depth + 1})
	}
	switch {
	case isEnvelope || len(r.out) > afterText:
		r.out = appendNewLine(r.out, in.depth)
	case len(r.out) == start:
		r.out = append(r.out[:start-1], "/>"...)
		return
	}
	r.out = append(r.out, "</"+e.name.Local()+">"...)
}

func (r *renderer) attribute(a *part, number int) {
	name := a.name.Local()
	switch space := a.name.Space(); space {
	case "":
	case xmlscan.XMLNamespace:
		name = "xml:" + name
	default:
		prefix := fmt.Sprintf("ns%d", number)
		r.out, name = xmlscan.AppendDeclaration(r.out, xmlscan.Binding{Prefix: prefix, URI: space}), prefix+":"+name
	}
	r.out = append(xmlscan.AppendAttrValue(append(r.out, " "+name+`="`...), r.text(a)), '"')
}

// text returns a node's value, and fails rather than write an invalid envelope.
func (r *renderer) text(node *part) string {
	value := r.value(node)
	text := value.text
	if value.disputed && (node.constant == nil || !node.constant.Fixed) {
		r.fail("the envelope's %[1]s is required, and the documents have different values for it; pack them apart, or give it one with --set %[1]s=VALUE", node.path)
	}
	if node.constant != nil && (text == "" || node.constant.Fixed) {
		return node.constant.Text
	}
	if failure := xmldoc.CheckCharacters(node.path, text); failure != nil {
		r.fail("%s", failure.Message)
	}
	if node.simple == nil {
		return text
	}
	text = xmldoc.InNodeType(text, node.simple)
	switch err := node.simple.Check(text); {
	case err == nil:
	case value.found:
		r.fail("the envelope's %s cannot hold the value: %v", node.path, err)
	default:
		r.fail("%s", missingValue(node).Message)
	}
	return text
}

func missingValue(p *part) *message.Failure {
	if p.kind == unknownPart {
		return message.Failf(message.AssemblyFailed,
			`the envelope's %s requires an element that only an xs:any describes, so it cannot be made; give that xs:any minOccurs="0"`, p.path)
	}
	example := "VALUE"
	if p.simple.Builtin.Calendar() {
		example = xmldoc.TimeMacro
	}
	return message.Failf(message.AssemblyFailed,
		"the envelope's %[1]s is required and has no value; give it one with --set %[1]s=%[2]s, or with set in a send pipeline", p.path, example)
}

// unfillable reports a part of an envelope that would fail every message,
// because the schema requires it and nothing can give it a value.
func (a *Assembler) unfillable() error {
	for _, f := range a.forms {
		if p := unfillable(f.root); p != nil {
			return missingValue(p)
		}
	}
	return nil
}

func unfillable(p *part) *part {
	switch {
	case !p.required || p.nillable && !holdsDocuments(p):
		return nil
	case p.kind == unknownPart, p.simple != nil && len(p.fields) == 0 && p.constant == nil && p.simple.Check("") != nil:
		return p
	case p.kind == choicePart && slices.ContainsFunc(p.children, func(branch *part) bool { return unfillable(branch) == nil }):
		return nil
	}
	for _, child := range p.children {
		if found := unfillable(child); found != nil {
			return found
		}
	}
	return nil
}

func appendNewLine(out []byte, depth int) []byte {
	return append(append(out, '\n'), strings.Repeat("  ", depth)...)
}
