package scaffold

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Wishes says how a sample is to be opened.
type Wishes struct {
	// Bodies has a Body XPath for each envelope. With none, the sample is one document.
	Bodies   []catalog.Path
	Promotes []Promote
}

// Promote asks for the node at a path to be promoted under a name.
type Promote struct {
	Name string
	Path catalog.Path
}

// ParsePromote reads NAME=PATH.
func ParsePromote(text string) (Promote, error) {
	name, rest, found := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if !found || !datatype.NCName.Valid([]byte(name)) {
		return Promote{}, fmt.Errorf("%q is not a name and a path, such as Region=/Order/Region", text)
	}
	path, err := catalog.ParsePath(rest)
	return Promote{Name: name, Path: path}, err
}

// messageType is a root of the sample with its annotations.
type messageType struct {
	root *shape
	// stem names its schema file, its send port and that port's folder.
	stem     string
	body     catalog.Path
	promotes []Promote
}

type property struct {
	name   string
	values values
}

// design is an application inferred from a sample.
type design struct {
	types      []*messageType
	properties []*property
	typeFiles  []*typeFile
	stems      map[string]bool
	// head is the configuration up to its send ports.
	head string
}

// typeFile defines the types of one namespace that xsi:type names.
type typeFile struct {
	stem, space string
	names       []string
}

// Infer reads a sample of any size, and returns an application that routes it
// with schemas that it is valid against.
func Infer(sample io.Reader, wishes Wishes) (App, error) {
	found, err := takeSurvey(sample, wishes.Bodies)
	if err != nil {
		return nil, err
	}
	return found.infer(wishes, configurationHead)
}

// infer makes the application for what has been seen.
func (s *survey) infer(wishes Wishes, head string) (App, error) {
	d := &design{head: head, stems: map[string]bool{strings.ToLower(propertiesStem): true}}
	for _, root := range s.roots.list {
		d.types = append(d.types, &messageType{root: root, stem: d.newStem(root.name.Local())})
	}
	for _, name := range s.namedTypes {
		d.defineType(name)
	}
	for _, body := range wishes.Bodies {
		if err := d.markBody(body); err != nil {
			return nil, fmt.Errorf("body %s: %w", body, err)
		}
	}
	if len(d.documents()) == 0 {
		return nil, errors.New("the body holds no documents to learn from; name the element that holds them, in a sample that has some")
	}
	for _, promote := range wishes.Promotes {
		if err := d.promote(promote); err != nil {
			return nil, fmt.Errorf("property %s: %w", promote.Name, err)
		}
	}
	return d.files(), nil
}

// newStem returns a file name that is safe and unused, even where case is ignored.
func (d *design) newStem(name string) string {
	base := fmt.Sprintf("%.60s", strings.ReplaceAll(name, ".", "_"))
	stem := base
	for n := 2; d.stems[strings.ToLower(stem)] || !filepath.IsLocal(stem); n++ {
		stem = base + "-" + strconv.Itoa(n)
	}
	d.stems[strings.ToLower(stem)] = true
	return stem
}

func (d *design) defineType(name xmlscan.Name) {
	i := slices.IndexFunc(d.typeFiles, func(file *typeFile) bool { return file.space == name.Space() })
	if i < 0 {
		i = len(d.typeFiles)
		d.typeFiles = append(d.typeFiles, &typeFile{stem: d.newStem("Types"), space: name.Space()})
	}
	d.typeFiles[i].names = append(d.typeFiles[i].names, name.Local())
}

func (d *design) documents() []*messageType {
	return slices.DeleteFunc(slices.Clone(d.types), func(t *messageType) bool { return t.body != nil })
}

func (d *design) markBody(path catalog.Path) error {
	matches, err := d.find(path)
	for _, m := range matches {
		if m.in.body != nil {
			return fmt.Errorf("%s already has the body %s, and an envelope has only one", m.in.root.name.Local(), m.in.body)
		}
		m.in.body = m.path
	}
	return err
}

func (d *design) promote(wish Promote) error {
	matches, err := d.find(d.withinDocument(wish.Path))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(d.properties, func(p *property) bool { return p.name == wish.Name })
	if i < 0 {
		i = len(d.properties)
		d.properties = append(d.properties, &property{name: wish.Name})
	}
	for _, m := range matches {
		if slices.ContainsFunc(m.in.promotes, func(p Promote) bool { return p.Name == wish.Name }) {
			return fmt.Errorf("it is promoted twice from %s; give each path its own name", m.in.root.name.Local())
		}
		for _, node := range m.nodes {
			if node.container || (len(node.slots) > 0 && !node.text.filled) {
				return fmt.Errorf("%s holds elements and no value; name an attribute, or an element that holds text", m.path)
			}
			d.properties[i].values.merge(node.text)
		}
		m.in.promotes = append(m.in.promotes, Promote{Name: wish.Name, Path: m.path})
	}
	return nil
}

// withinDocument shortens a path that leads from an envelope into its
// documents, such as /Batch/Orders/Order/Region, to start at the document.
func (d *design) withinDocument(path catalog.Path) catalog.Path {
	for _, t := range d.types {
		n := len(t.body)
		leadsThrough := n > 0 && len(path) > n && !path[n].Attribute &&
			slices.EqualFunc(path[:n], t.body, func(step, body catalog.Step) bool { return step.Local == body.Local })
		if leadsThrough {
			return d.withinDocument(path[n:])
		}
	}
	return path
}

// match is where a path leads in one message type.
type match struct {
	in *messageType
	// path has the namespaces filled in wherever the sample leaves no doubt.
	path  catalog.Path
	nodes []*shape
}

func (d *design) find(path catalog.Path) ([]match, error) {
	var matches []match
	var roots []*shape
	var deadEnd error
	for _, t := range d.types {
		roots = append(roots, t.root)
		if !path[0].Matches(t.root.name.Space(), t.root.name.Local()) {
			continue
		}
		if m, err := follow(t, path); err != nil {
			deadEnd = err
		} else {
			matches = append(matches, m)
		}
	}
	switch {
	case len(matches) > 0:
		return matches, nil
	case deadEnd != nil:
		return nil, deadEnd
	default:
		return nil, fmt.Errorf("the sample has no root %s; start the path at %s", path[:1], listNames(roots))
	}
}

func follow(t *messageType, path catalog.Path) (match, error) {
	m := match{in: t, path: slices.Clone(path)}
	for i, step := range path {
		candidates := []*shape{t.root}
		if i > 0 {
			candidates = below(m.nodes, step.Attribute)
		}
		m.nodes = slices.DeleteFunc(slices.Clone(candidates), func(s *shape) bool { return !step.Matches(s.name.Space(), s.name.Local()) })
		switch len(m.nodes) {
		case 0:
			return m, fmt.Errorf("the sample has no %s; there it has %s", path[:i+1], listNames(candidates))
		case 1:
			m.path[i].Space, m.path[i].AnySpace = m.nodes[0].name.Space(), false
		}
	}
	return m, nil
}

func below(parents []*shape, attributes bool) []*shape {
	var all []*shape
	for _, parent := range parents {
		if attributes {
			all = append(all, parent.attributes.list...)
		} else {
			all = append(all, parent.children.list...)
		}
	}
	return all
}

func listNames(list []*shape) string {
	const most = 12
	var names []string
	for _, s := range list[:min(len(list), most)] {
		names = append(names, s.name.Local())
	}
	switch {
	case len(list) == 0:
		return "none of that kind"
	case len(list) > most:
		names = append(names, "others")
	}
	return strings.Join(names, " or ")
}
