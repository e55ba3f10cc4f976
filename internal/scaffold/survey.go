package scaffold

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// maxShapes stops a sample that uses data as element names from giving a
// schema as large as itself.
const maxShapes = 20_000

// survey is what one pass over a sample learns.
type survey struct {
	scanner *xmlscan.Scanner
	bodies  []catalog.Path
	// roots holds the outermost element first, then each kind of document.
	roots shapes
	// namedTypes are the values of xsi:type that a schema has to define.
	namedTypes []xmlscan.Name
	shapeCount int
	// open is the elements being read, and top the index of the innermost root.
	open []xmlscan.Name
	top  int
}

func takeSurvey(sample io.Reader, bodies []catalog.Path) (*survey, error) {
	s := &survey{scanner: xmlscan.New(sample, xmlscan.Options{}), bodies: bodies}
	defer s.scanner.Close()
	for s.scanner.Next() == xmlscan.Start {
		if err := s.root(); err != nil {
			return nil, err
		}
	}
	return s, s.scanner.Err()
}

func (s *survey) root() error {
	outer := s.top
	s.top = len(s.open)
	root, _ := s.shapeIn(&s.roots, s.scanner.Name())
	err := s.element(root)
	s.top = outer
	return err
}

func (s *survey) shapeIn(set *shapes, name xmlscan.Name) (found *shape, isNew bool) {
	if found = set.byName[name]; found != nil {
		return found, false
	}
	s.shapeCount++
	return set.add(name), true
}

// element reads from a start tag to its end tag.
func (s *survey) element(e *shape) error {
	s.open = append(s.open, e.name)
	if e.count++; e.count == 1 {
		e.container = slices.ContainsFunc(s.bodies, s.selectsOpenElement)
	}
	isNil := s.attributes(e)
	if s.shapeCount+len(s.namedTypes) > maxShapes {
		return fmt.Errorf("the sample has more than %d differently named nodes; give a smaller sample", maxShapes)
	}
	var previous *slot
	for {
		kind := s.scanner.Next()
		if kind == xmlscan.Done {
			return s.scanner.Err()
		}
		if e.container && !s.scanner.TextIsSpace() {
			return fmt.Errorf("line %d: <%s> holds text, so it cannot be the body; name the element that holds only documents",
				s.scanner.Where().Line, e.name.Local())
		}
		if !isNil {
			e.text.add(s.scanner.Text())
		}
		if kind == xmlscan.End {
			s.open = s.open[:len(s.open)-1]
			return nil
		}
		var err error
		if e.container {
			err = s.root()
		} else {
			previous, err = s.child(e, previous)
		}
		if err != nil {
			return err
		}
	}
}

func (s *survey) child(parent *shape, previous *slot) (*slot, error) {
	child, isNew := s.shapeIn(&parent.children, s.scanner.Name())
	if isNew {
		child.slot = parent.slotFor(child, s.open[s.top].Space())
	}
	child.slot.occurAfter(previous)
	return child.slot, s.element(child)
}

func (s *survey) selectsOpenElement(path catalog.Path) bool {
	return slices.EqualFunc(path, s.open[s.top:], func(step catalog.Step, name xmlscan.Name) bool {
		return step.Matches(name.Space(), name.Local())
	})
}

func (s *survey) attributes(e *shape) (isNil bool) {
	attrs := s.scanner.Attrs()
	for i := range attrs {
		name, value := attrs[i].Name, s.scanner.Value(&attrs[i])
		switch {
		case name.Space() != xsd.InstanceNamespace:
			attribute, _ := s.shapeIn(&e.attributes, name)
			attribute.count++
			attribute.text.add(value)
		case name.Local() == "nil":
			text := string(bytes.TrimSpace(value))
			isNil, e.nillable = text == "true" || text == "1", true
		case name.Local() == "type":
			e.retyped = true
			s.noteType(bytes.TrimSpace(value))
		}
	}
	if isNil {
		e.nils++
	}
	return isNil
}

func (s *survey) noteType(qualified []byte) {
	prefix, local, found := bytes.Cut(qualified, []byte(":"))
	if !found {
		prefix, local = nil, qualified
	}
	space, _ := s.scanner.LookupPrefix(prefix)
	if name := xmlscan.NewName(space, string(local)); space != xsd.Namespace && !slices.Contains(s.namedTypes, name) {
		s.namedTypes = append(s.namedTypes, name)
	}
}
