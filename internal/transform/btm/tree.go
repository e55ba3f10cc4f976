package btm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// tree is one side of a map: a schema, unfolded from its root as far as it is needed.
type tree struct {
	side  string
	root  *node
	files []*xsd.File // the named schema first
}

// open loads one side's schema.
func (l *library) open(from treeSource) (*tree, error) {
	t := &tree{side: from.side}
	var err error
	switch {
	case from.parts != nil:
		err = t.openParts(l, from.parts)
	case from.location == "":
		err = errors.New("the map names none; choose one in Visual Studio")
	default:
		if t.files, err = l.load(from.location); err == nil {
			t.root, err = globalNode(t.files[0], cmp.Or(from.root, defaultRoot(t.files[0])), nil)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the %s schema: %w", from.side, err)
	}
	return t, nil
}

// defaultRoot is the root of a map that names none.
func defaultRoot(file *xsd.File) string {
	for _, annotation := range file.Tree.ChildrenNamed("annotation") {
		for _, e := range annotation.Descendants() {
			if root := e.Attr("root_reference"); root != "" {
				return root
			}
		}
	}
	return file.Tree.Child("element").Attr("name")
}

var errNoRoot = errors.New("has no root")

func globalNode(file *xsd.File, local string, parent *node) (*node, error) {
	name, schema := xmlscan.NewName(file.TargetNamespace, local), file.Schema()
	element := schema.Element(name)
	if element == nil && schema.Err() == nil {
		return nil, fmt.Errorf("%s %w %q; use the version that the map was drawn with", file.Path, errNoRoot, local)
	}
	if err := schema.ErrFor(name); err != nil {
		return nil, err
	}
	n := elementNode(element, parent)
	n.schema = schema
	return n, nil
}

// openParts builds the wrapper that a multi-part map embeds: a root with one
// record for each part, which refers to a root of an imported schema.
func (t *tree) openParts(l *library, schema *xmlscan.Element) error {
	var imported []*xsd.File
	for _, e := range schema.ChildrenNamed("import") {
		files, err := l.load(e.Attr("schemaLocation"))
		if err != nil {
			return err
		}
		imported, t.files = append(imported, files[0]), append(t.files, files...)
	}
	notParts := errors.New("it is embedded in the map, but is no list of message parts; save it as a file, and choose that in Visual Studio")
	root := schema.Child("element")
	parts := root.Child("complexType").Child("sequence").ChildrenNamed("element")
	if len(parts) == 0 || !xmlscan.IsNCName(root.Attr("name")) {
		return notParts
	}
	t.root = &node{name: xmlscan.NewName(schema.Attr("targetNamespace"), root.Attr("name")), record: true, expanded: true}
	for _, e := range parts {
		reference := e.Child("complexType").Child("sequence").Child("element")
		if reference.Attr("ref") == "" || !xmlscan.IsNCName(e.Attr("name")) {
			return notParts
		}
		prefix, local, found := strings.Cut(reference.Attr("ref"), ":")
		if !found {
			prefix, local = "", prefix
		}
		space, _ := reference.LookupPrefix(prefix)
		part := t.root.add(&node{name: xmlscan.NewName("", e.Attr("name")), record: true, expanded: true})
		err := fmt.Errorf("no schema that it imports has the root %s", xmlscan.NewName(space, local))
		for _, file := range imported {
			if file.TargetNamespace == space && part.children == nil {
				var message *node
				if message, err = globalNode(file, local, part); err == nil {
					part.children = []*node{message}
				}
			}
		}
		if err != nil {
			return err
		}
		t.root.children = append(t.root.children, part)
	}
	return nil
}

// resolve finds the node at a link's path. Paths outlive changes of schema, so
// like BizTalk it passes over leading steps that are no longer there.
func (t *tree) resolve(steps []step) (found *node, err error) {
	for i, s := range steps {
		if s.name != t.root.name.Local() {
			continue
		}
		n, problem := t.descend(steps[i+1:])
		if problem == nil {
			return n, nil
		}
		err = cmp.Or(err, problem)
	}
	return nil, cmp.Or(err, fmt.Errorf("the root of the %s schema is %s; use the schema that the map was drawn with", t.side, t.root.name.Local()))
}

func (t *tree) descend(steps []step) (n *node, err error) {
	n = t.root
	for i, s := range steps {
		switch {
		case i > 0 && steps[i-1].name == "<Equivalent>":
			err = n.derive(strings.Trim(s.name, "<>"))
		case s.isGroup() && i == len(steps)-1:
			err = fmt.Errorf("it ends at the group %s, which is no node of a message; link to a record or field, or use inline XSLT", s.name)
		case !s.isGroup():
			n, err = t.child(n, s)
		}
		if err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (t *tree) child(parent *node, s step) (*node, error) {
	var found []*node
	// A field that has changed between element and attribute keeps its links.
	for _, attribute := range []bool{s.attribute, !s.attribute} {
		for _, n := range parent.expand() {
			if n.name.Local() == s.name && n.attribute == attribute && (s.space == nil || *s.space == n.name.Space()) {
				found = append(found, n)
			}
		}
		if found != nil {
			break
		}
	}
	switch {
	case len(found) == 0:
		advice := "use the schema that the map was drawn with, or remove the link"
		if near, ok := wording.Nearest(s.name, parent.expand(), func(n *node) string { return n.name.Local() }); ok {
			advice = "it has " + near.step() + "; " + advice
		}
		return nil, fmt.Errorf("%s in the %s schema has no %s; %s", parent.path(), t.side, s.name, advice)
	case len(found) == 1:
		return found[0], nil
	case t.side == "target" && 0 < s.position && s.position <= len(found) && !slices.ContainsFunc(found, func(n *node) bool { return n.group != found[0].group }):
		return found[s.position-1], nil
	}
	return nil, fmt.Errorf("%s in the %s schema has several nodes named %s; %s", parent.path(), t.side, s.name, useCompiledXSLT)
}
