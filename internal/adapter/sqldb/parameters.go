package sqldb

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Parameter says where one of a statement's values comes from.
type Parameter struct {
	From string `yaml:"from" alone:"true" doc:"A path such as /Order/@id, a property, or / for the whole body."`
	Type string `yaml:"type,omitempty" enum:"string,boolean,integer,decimal,double,date,dateTime,duration,base64Binary" doc:"How the value is spelled, where the database cannot read that as text."`
}

// parameterSet reads the values of a statement from a message.
type parameterSet struct {
	all   []parameter
	index map[string]int
	// tree knows a path by its place in byPath, which gives its place in all.
	tree   *xmldoc.PathTree
	byPath []int
}

type parameter struct {
	Parameter
	name     string
	property *message.Name
}

func newParameterSet(given map[string]Parameter, setup adapter.Setup, problems *adapter.Problems) *parameterSet {
	set := &parameterSet{index: map[string]int{}}
	var paths []catalog.Path
	for i, name := range slices.Sorted(maps.Keys(given)) {
		p := parameter{Parameter: given[name], name: name}
		switch {
		case p.From == "/":
		case strings.HasPrefix(p.From, "/"):
			if path, err := catalog.ParsePath(p.From); err != nil {
				problems.Errorf("parameters."+name, "%v", err)
			} else {
				paths, set.byPath = append(paths, path), append(set.byPath, i)
			}
			if setup.PathFault != nil && setup.PathFault(p.From) != "" {
				problems.Warnf("parameters."+name, "parameter %s would always be NULL: %s", name, setup.PathFault(p.From))
			}
		default:
			property, err := setup.Property(p.From)
			if p.property = &property; err != nil {
				problems.Errorf("parameters."+name, "give a path that starts with /, or a property: %v", err)
			}
		}
		set.all, set.index[name] = append(set.all, p), i
	}
	set.tree = xmldoc.NewPathTree(paths)
	return set
}

// argument is a parameter's value in one message.
type argument struct {
	text string
	// found is set once a node is met, and present unless that is nil.
	found, present bool
	// declared is the type in the settings, and known that of a property.
	declared, known string
}

// bind makes the value for a statement's ith marker. expected describes the markers, where the database can.
func (a argument) bind(expected *object, i int) (any, error) {
	k := kindNamed(cmp.Or(a.declared, a.known))
	if a.declared == "" && expected != nil {
		k = expected.columns[i].kind
	}
	if !a.present {
		return k.null(), nil
	}
	return k.bind(a.text)
}

func (set *parameterSet) read(m *adapter.Outbound) ([]argument, error) {
	arguments := make([]argument, len(set.all))
	for i, p := range set.all {
		a := &arguments[i]
		if a.declared = p.Type; p.property != nil {
			property, found := m.Properties.Lookup(*p.property)
			a.text, a.present, a.known = property.Value, found, property.Type.String()
		} else if p.From == "/" {
			var err error
			if a.text, err = wholeBody(m); err != nil {
				return nil, err
			}
			a.present = true
		}
	}
	if len(set.byPath) == 0 {
		return arguments, nil
	}
	return arguments, scan(m, func(s *xmlscan.Scanner) error {
		var matcher xmldoc.PathMatcher
		steps := matcher.Root(set.tree, s.Name())
		if len(steps) == 0 {
			return refusef("no parameter's path starts at this message's root, %s; check the port's filter and maps", s.Name())
		}
		return set.follow(s, &matcher, steps, arguments)
	})
}

// follow reads the element that the scanner has started, which matches the steps.
func (set *parameterSet) follow(s *xmlscan.Scanner, matcher *xmldoc.PathMatcher, steps []*xmldoc.Node, arguments []argument) error {
	fill := func(step *xmldoc.Node, text []byte, present bool) error {
		for _, path := range step.Ends {
			a, p := &arguments[set.byPath[path]], set.all[set.byPath[path]]
			if a.found {
				return refusef("parameter %s: %s selects several nodes; split the message, or pick one with [1]", p.name, p.From)
			}
			a.text, a.found, a.present = string(text), true, present
		}
		return nil
	}
	for _, step := range steps {
		for _, test := range step.Attributes {
			if attribute := test.AttributeIn(s); attribute != nil {
				if err := fill(test, s.Value(attribute), true); err != nil {
					return err
				}
			}
		}
	}
	wanted := slices.IndexFunc(steps, func(step *xmldoc.Node) bool { return len(step.Ends) > 0 })
	isNil := wanted >= 0 && xmldoc.IsNil(s)
	for s.Next() == xmlscan.Start {
		if wanted >= 0 {
			p := set.all[set.byPath[steps[wanted].Ends[0]]]
			return refusef("parameter %s: %s holds elements, and so has no one value", p.name, p.From)
		}
		if below := matcher.Child(steps, s.Name()); len(below) == 0 {
			s.Skip()
		} else if err := set.follow(s, matcher, below, arguments); err != nil {
			return err
		}
	}
	err := s.Err()
	for i := 0; i < len(steps) && wanted >= 0 && err == nil; i++ {
		err = fill(steps[i], s.Text(), !isNil)
	}
	return err
}

func charsetOf(m *adapter.Outbound) string {
	charset, _ := m.Properties.Lookup(message.TargetCharset.Name)
	return charset.Value
}

// scan has read take the root from its start to its end, and then checks the rest of the body.
func scan(m *adapter.Outbound, read func(*xmlscan.Scanner) error) error {
	body, err := m.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	s := xmlscan.New(body, xmlscan.Options{Charset: charsetOf(m)})
	defer s.Close()
	if s.Next() == xmlscan.Start {
		if err := read(s); err != nil {
			return cmp.Or(s.Err(), err)
		}
		s.Finish()
	}
	return s.Err()
}

// wholeBody drops the XML declaration, whose encoding would no longer be true.
func wholeBody(m *adapter.Outbound) (string, error) {
	body, err := m.Open()
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, xmlscan.DefaultDocumentSize+1))
	if err != nil {
		return "", err
	} else if len(data) > xmlscan.DefaultDocumentSize {
		return "", refusef("a body above %d MiB cannot be a parameter", xmlscan.DefaultDocumentSize>>20)
	}
	charset, name, mark := xmlscan.DetectCharset(data[:min(len(data), 1024)], charsetOf(m))
	if data = data[mark:]; charset != nil && !strings.EqualFold(name, "UTF-8") {
		data, err = charset.NewDecoder().Bytes(data)
	}
	if charset == nil || err != nil || !utf8.Valid(data) {
		return "", refusef("the body cannot be read as text in %s", name)
	}
	return withoutDeclaration(string(data)), nil
}
