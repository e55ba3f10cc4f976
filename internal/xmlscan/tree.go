package xmlscan

import "io"

// Element is a node of a small document that is read whole, such as a schema.
// Messages are never read this way.
type Element struct {
	Name   Name
	Prefix string
	Attrs  []Attribute
	// Declarations are the namespaces declared on this element itself.
	Declarations []Binding
	// Text joins the element's own character data. It is empty where there is
	// only white space between children.
	Text         string
	Parent       *Element
	Children     []*Element
	Line, Column int
}

// Attribute is an attribute of an Element.
type Attribute struct {
	Name  Name
	Value string
}

// ReadTree reads a whole document and returns its root.
func ReadTree(r io.Reader) (*Element, error) { return ReadTreeWith(r, Options{}) }

// ReadTreeWith is ReadTree with a character set or limits.
func ReadTreeWith(r io.Reader, options Options) (*Element, error) {
	s := New(r, options)
	defer s.Close()
	var root *Element
	for s.Next() == Start {
		root = readElement(s, nil)
	}
	if s.Err() != nil {
		return nil, s.Err()
	}
	return root, nil
}

func readElement(s *Scanner, parent *Element) *Element {
	e := &Element{Name: s.Name(), Prefix: s.Prefix(), Declarations: s.Declarations(), Parent: parent}
	e.Line, e.Column = s.Position()
	if attrs := s.Attrs(); len(attrs) > 0 {
		e.Attrs = make([]Attribute, len(attrs))
		for i := range attrs {
			e.Attrs[i] = Attribute{attrs[i].Name, string(s.Value(&attrs[i]))}
		}
	}
	var text []byte
	blank := true
	for kind := s.Next(); kind != Done; kind = s.Next() {
		text = append(text, s.Text()...)
		blank = blank && s.TextIsSpace()
		if kind == End {
			break
		}
		e.Children = append(e.Children, readElement(s, e))
	}
	if !blank || len(e.Children) == 0 {
		e.Text = string(text)
	}
	return e
}

// Attr returns the value of the unprefixed attribute, or "".
func (e *Element) Attr(local string) string {
	value, _ := e.LookupAttr(local)
	return value
}

// LookupAttr is Attr, and also tells an absent attribute from an empty one.
func (e *Element) LookupAttr(local string) (string, bool) {
	if e != nil {
		for _, a := range e.Attrs {
			if a.Name.Local() == local && a.Name.Space() == "" {
				return a.Value, true
			}
		}
	}
	return "", false
}

// Child returns the first child with that local name, in any namespace, or
// nil. Like Attr and ChildrenNamed it accepts a nil element, so calls chain.
func (e *Element) Child(local string) *Element {
	if e != nil {
		for _, child := range e.Children {
			if child.Name.Local() == local {
				return child
			}
		}
	}
	return nil
}

// ChildrenNamed returns the children with that local name, in any namespace.
func (e *Element) ChildrenNamed(local string) (named []*Element) {
	if e != nil {
		for _, child := range e.Children {
			if child.Name.Local() == local {
				named = append(named, child)
			}
		}
	}
	return named
}

// Descendants lists the elements below e, in document order.
func (e *Element) Descendants() (all []*Element) {
	for _, child := range e.Children {
		all = append(append(all, child), child.Descendants()...)
	}
	return all
}

// LookupPrefix resolves a prefix as the element sees it. The empty prefix
// gives the default namespace, or "".
func (e *Element) LookupPrefix(prefix string) (uri string, bound bool) {
	for ; e != nil; e = e.Parent {
		for _, b := range e.Declarations {
			if b.Prefix == prefix {
				return b.URI, true
			}
		}
	}
	if prefix == "xml" {
		return XMLNamespace, true
	}
	return "", prefix == ""
}
