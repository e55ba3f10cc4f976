// Package xmldoc is what reading and writing XML have in common: finding a
// document's type, following promotion paths, and wording its faults.
package xmldoc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// TypeList is a list of allowed types, in the order given. Empty allows any.
type TypeList []*catalog.Type

// NewTypeList resolves the names of types or schema files.
func NewTypeList(cat *catalog.Catalog, names []string) (list TypeList, err error) {
	for _, name := range names {
		found, err := cat.Find(name)
		if err != nil {
			return nil, err
		}
		list = append(list, found...)
	}
	return list, nil
}

// NewEnvelopeList is NewTypeList for envelopes. A file stands for its envelopes
// alone, as it may declare their documents too.
func NewEnvelopeList(cat *catalog.Catalog, names []string) (list TypeList, err error) {
	for _, name := range names {
		found, err := cat.Find(name)
		if err != nil {
			return nil, err
		}
		first := found[0]
		if found = EnvelopesAmong(found); len(found) == 0 {
			return nil, fmt.Errorf("%s is not an envelope, as %s gives it no Body XPath; list it under documents", first.Name, first.File)
		}
		list = append(list, found...)
	}
	return list, nil
}

// FindType returns the one type that a name means.
func FindType(cat *catalog.Catalog, name string) (*catalog.Type, error) {
	found, err := cat.Find(name)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%s has several roots; name one of %s", name, TypeList(found))
	}
	return found[0], nil
}

// ExactName finds a type even where other schemas declare the same root.
func ExactName(t *catalog.Type) string { return filepath.ToSlash(t.File) + "+" + t.Root.Local() }

// EnvelopesAmong leaves out the types that have no Body XPath.
func EnvelopesAmong(types []*catalog.Type) TypeList {
	return slices.DeleteFunc(slices.Clone(types), func(t *catalog.Type) bool { return t.Body == nil })
}

// Allows reports whether the list is empty or has the type.
func (l TypeList) Allows(t *catalog.Type) bool { return len(l) == 0 || slices.Contains(l, t) }

// Refuse says that a type is not on the list, which the named setting holds.
func (l TypeList) Refuse(t *catalog.Type, setting string) *message.Failure {
	return message.Failf(message.TypeNotAllowed, "the type %s is not among the pipeline's %s (%s); add it there, or send it elsewhere", t.Name, setting, l)
}

func (l TypeList) String() string {
	names := make([]string, len(l))
	for i, t := range l {
		names[i] = t.Name
	}
	return strings.Join(names, ", ")
}

// ResolveType finds the one type of a root element. Where several schemas
// declare it, being on the list of preferred types decides.
func ResolveType(cat *catalog.Catalog, root xmlscan.Name, preferred TypeList) (*catalog.Type, *message.Failure) {
	found := cat.Lookup(root)
	if len(found) > 1 {
		listed := slices.DeleteFunc(slices.Clone(found), func(t *catalog.Type) bool { return !slices.Contains(preferred, t) })
		if len(listed) > 0 {
			found = listed
		}
	}
	switch len(found) {
	case 0:
		return nil, unknownType(cat, root)
	case 1:
		return found[0], nil
	}
	files := make([]string, len(found))
	for i, t := range found {
		files[i] = t.File
	}
	return nil, message.Failf(message.AmbiguousType, "the type %s is declared by %s; remove all but one, or list one in the pipeline's documents or envelopes",
		root, strings.Join(files, " and "))
}

func unknownType(cat *catalog.Catalog, root xmlscan.Name) *message.Failure {
	if file := cat.ExcludedBy(root); file != "" {
		return message.Failf(message.UnknownType, "%s declares %s, but its root_reference makes another element the only message type; remove the root_reference", file, root)
	}
	for _, t := range cat.Types() {
		if strings.EqualFold(t.Root.Local(), root.Local()) {
			return message.Failf(message.UnknownType, "no schema declares the type %s, though there is %s; correct the element's namespace or spelling, or add its schema", root, t.Name)
		}
	}
	return message.Failf(message.UnknownType, "no schema declares the type %s; add its schema, or allow unrecognized messages", root)
}
