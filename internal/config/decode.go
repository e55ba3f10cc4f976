package config

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/wording"
)

// decoder fills the settings structs from a YAML tree. The YAML library's own
// decoder stops at the first fault and forgets where each value came from; this
// one reports them all, and notes every line for the checks that follow.
type decoder struct {
	*report
	parts   Parts
	anchors map[string]ast.Node
	merged  map[*ast.MappingNode][]*ast.MappingValueNode
	// inTransport is set within the section of one.
	inTransport bool
	// outer holds the fields of the struct around the one that is being filled.
	outer []field
}

func newDecoder(r *report, parts Parts, root ast.Node) *decoder {
	d := &decoder{report: r, parts: parts, anchors: map[string]ast.Node{}, merged: map[*ast.MappingNode][]*ast.MappingValueNode{}}
	for _, node := range ast.Filter(ast.AnchorType, root) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		if d.anchors[name] != nil {
			r.add(lineOf(anchor), nil, false, fmt.Sprintf("the anchor &%s is set twice; rename one", name))
		}
		d.anchors[name] = anchor.Value
	}
	return d
}

func (d *decoder) faultf(node ast.Node, k key, format string, args ...any) {
	d.undecoded = append(d.undecoded, k)
	d.add(lineOf(node), k, false, fmt.Sprintf(format, args...))
}

// follow looks through anchors, aliases and tags. It returns nil for an empty value.
func (d *decoder) follow(node ast.Node, k key) ast.Node {
	for range len(d.anchors) + 4 { // an alias may name itself
		switch n := node.(type) {
		case *ast.NullNode, nil:
			return nil
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			node = n.Value
		case *ast.AliasNode:
			name := n.Value.GetToken().Value
			if node = d.anchors[name]; node == nil {
				d.faultf(n, k, "*%s is read as an alias, and there is no such anchor; %s", name, quoteAdvice)
			}
		default:
			return node
		}
	}
	d.faultf(node, k, "this alias refers to itself")
	return nil
}

func (d *decoder) decode(node ast.Node, into reflect.Value, k key, f field) {
	node = d.follow(node, k)
	if into.Kind() == reflect.Pointer {
		// "file:" with nothing below it is still a file transport, and the
		// checks can then say what it lacks.
		if node == nil && into.Type().Elem().Kind() != reflect.Struct {
			return
		}
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch {
	case node == nil:
	case isScalar(into.Type()):
		d.decodeScalar(node, into, k, f)
	case into.Kind() == reflect.Slice:
		items := []ast.Node{node}
		if list, ok := node.(*ast.SequenceNode); ok {
			items = list.Values
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			d.lines[k.child(strconv.Itoa(i)).id()] = lineOf(item)
			d.decode(item, into.Index(i), k, f)
		}
	case into.Kind() == reflect.Map && !isChoice(into.Type()):
		into.Set(reflect.MakeMap(into.Type()))
		for _, entry := range d.entries(node, k) {
			name := nameOf(entry)
			d.lines[k.child(name).id()] = lineOf(entry.Key)
			value := reflect.New(into.Type().Elem()).Elem()
			d.decode(entry.Value, value, k.child(name), f)
			into.SetMapIndex(reflect.ValueOf(name), value)
		}
	default:
		d.decodeStruct(node, into, k)
	}
}

// decodeStruct also fills a Choice that stands by itself, as in a list of decoders.
func (d *decoder) decodeStruct(node ast.Node, into reflect.Value, k key) {
	fields, outer := d.parts.fieldsOf(into.Type()), d.outer
	d.outer = fields
	defer func() { d.outer = outer }()
	set := func(name string, at, value ast.Node) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if i < 0 {
			d.faultf(at, k, "unknown key %q; %s", name, d.adviceOnKey(name, node, fields, outer))
			return
		}
		d.lines[k.child(name).id()] = lineOf(at)
		d.decodeField(value, into, fields[i], k.child(name))
	}
	_, isMapping := node.(*ast.MappingNode)
	_, isWord := node.(*ast.StringNode)
	switch alone := slices.IndexFunc(fields, func(f field) bool { return f.alone }); {
	case isWord && isChoice(into.Type()): // a part with its default settings
		set(node.GetToken().Value, node, nil)
	case !isMapping && alone >= 0:
		d.decodeField(node, into, fields[alone], k)
	default:
		for _, entry := range d.entries(node, k) {
			set(nameOf(entry), entry.Key, entry.Value)
		}
	}
}

// adviceOnKey knows a key that has strayed into a transport's section, or out of it, from one that is misspelled.
func (d *decoder) adviceOnKey(name string, node ast.Node, fields, outer []field) string {
	if d.inTransport && slices.Contains(namesOf(outer), name) {
		return "it belongs one level further out"
	}
	mapping, _ := node.(*ast.MappingNode)
	for _, f := range fields {
		given := slices.ContainsFunc(d.merged[mapping], func(entry *ast.MappingValueNode) bool { return nameOf(entry) == f.name })
		if given && f.typ.Implements(reflect.TypeFor[adapter.Config]()) && slices.Contains(namesOf(d.parts.fieldsOf(f.typ.Elem())), name) {
			return "it belongs under " + f.name
		}
	}
	return wording.Suggest(name, namesOf(fields))
}

func (d *decoder) decodeField(node ast.Node, into reflect.Value, f field, k key) {
	if len(f.index) > 0 {
		into = into.FieldByIndex(f.index)
	}
	if !f.ofPart {
		d.decode(node, into, k, f)
		return
	}
	settings := reflect.New(f.typ).Elem()
	if f.typ.Implements(reflect.TypeFor[adapter.Config]()) {
		d.inTransport = true
		defer func() { d.inTransport = false }()
	}
	if d.decode(node, settings, k, f); into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	into.SetMapIndex(reflect.ValueOf(f.name), settings)
}

// entries lists a mapping's entries, followed by those that it merges in with <<.
func (d *decoder) entries(node ast.Node, k key) []*ast.MappingValueNode {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		d.faultf(node, k, "expected settings (key: value, with a space after the colon), found %s", describe(node))
		return nil
	}
	if entries, seen := d.merged[mapping]; seen {
		return entries
	}
	d.merged[mapping] = nil // ends a mapping that merges itself
	var entries, inherited []*ast.MappingValueNode
	first := map[string]int{}
	for _, entry := range mapping.Values {
		if entry.Key.IsMergeKey() {
			parents := []ast.Node{entry.Value}
			if list, ok := entry.Value.(*ast.SequenceNode); ok {
				parents = list.Values
			}
			for _, parent := range parents {
				if parent = d.follow(parent, k); parent != nil {
					inherited = append(inherited, d.entries(parent, k)...)
				}
			}
		} else if line, repeated := first[nameOf(entry)]; repeated {
			d.faultf(entry.Key, k, "%q is already set on line %d; keep one", nameOf(entry), line)
		} else {
			first[nameOf(entry)] = lineOf(entry.Key)
			entries = append(entries, entry)
		}
	}
	for _, entry := range inherited {
		if _, overridden := first[nameOf(entry)]; !overridden {
			first[nameOf(entry)] = lineOf(entry.Key)
			entries = append(entries, entry)
		}
	}
	d.merged[mapping] = entries
	return entries
}

func (d *decoder) decodeScalar(node ast.Node, into reflect.Value, k key, f field) {
	if literal, ok := node.(*ast.LiteralNode); ok {
		node = literal.Value
	} else if _, ok := node.(ast.ScalarNode); !ok {
		d.faultf(node, k, "expected a single value, found %s; %s", describe(node), quoteAdvice)
		return
	}
	written := node.GetToken()
	text := written.Value
	switch {
	case written.Type == token.DoubleQuoteType && strings.Contains(written.Origin, `\`) && strings.ContainsFunc(text, isEscaped):
		d.faultf(node, k, "the value holds a control character: %s", backslashAdvice)
		return
	case written.Type == token.StringType && strings.IndexAny(text, "“”„‘’") == 0:
		d.faultf(node, k, `the value is in typographic quotes; use plain ones (")`)
		return
	}
	text, known := d.expand(node, text, into, k, f)
	if !known || text == "" && written.Value != "" { // an empty default stands for no setting
		return
	}
	if f.choices != nil {
		i := slices.IndexFunc(f.choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			d.faultf(node, k, "%q is not one of %s", text, strings.Join(f.choices, ", "))
			return
		}
		text = f.choices[i]
	}
	if err := setScalar(into, text); err != nil {
		d.faultf(node, k, "%v", err)
	}
}

// isEscaped reports the characters that "C:\new", "C:\Pickup" and "C:\_in" turn into.
func isEscaped(r rune) bool { return unicode.IsControl(r) || r != ' ' && unicode.IsSpace(r) }

func setScalar(into reflect.Value, text string) error {
	switch target, parses := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr()); {
	case parses:
		return target.UnmarshalText([]byte(text))
	case into.Kind() == reflect.String:
		into.SetString(text)
	case into.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			into.SetBool(true)
		case "false", "no", "off":
		default:
			return fmt.Errorf("expected true or false, found %q", text)
		}
	case into.CanFloat():
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !(n >= 0) {
			return fmt.Errorf("expected a number such as 1.5, found %q", text)
		}
		into.SetFloat(n)
	default:
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, into.Type().Bits())
		if err != nil || n < 0 {
			return fmt.Errorf("expected a whole number, 0 or more, found %q", text)
		}
		into.Set(reflect.ValueOf(n).Convert(into.Type()))
	}
	return nil
}

func isScalar(t reflect.Type) bool {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return true
	}
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Map && t.Kind() != reflect.Slice
}

func nameOf(entry *ast.MappingValueNode) string { return entry.Key.GetToken().Value }

// describe names the kind of a node, but not its text, which may be a secret.
func describe(node ast.Node) string {
	switch node.(type) {
	case *ast.MappingNode:
		return "settings"
	case *ast.SequenceNode:
		return "a list"
	}
	return "a single value"
}
