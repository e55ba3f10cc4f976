package catalog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// Find returns the types that a person means by namespace#Root, by Root alone,
// or by the end of a schema's path with an optional +Root. Only a file's name
// may stand for several types, its roots.
func (c *Catalog) Find(name string) ([]*Type, error) {
	found := c.typesWhere(func(t *Type) bool { return t.Name == name })
	if len(found) == 0 {
		found = c.typesWhere(func(t *Type) bool { return t.Root.Local() == name })
	}
	if len(found) == 0 {
		found = c.typesWhere(func(t *Type) bool { return t.isInFile(name) })
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("no schema declares the type %q%s", name, c.suggest(name))
	case slices.ContainsFunc(found, func(t *Type) bool { return t.File != found[0].File }):
		choices := make([]string, len(found))
		for i, t := range found {
			choices[i] = filepath.ToSlash(t.File) + "+" + t.Root.Local()
		}
		return nil, fmt.Errorf("%q names types in several schemas; write %s", name, strings.Join(choices, " or "))
	}
	return found, nil
}

func (c *Catalog) typesWhere(test func(*Type) bool) (found []*Type) {
	for _, t := range c.types {
		if test(t) {
			found = append(found, t)
		}
	}
	return found
}

// isInFile ignores letter case and the kind of slash, as Windows does.
func (t *Type) isInFile(name string) bool {
	fold := func(path string) string {
		return "/" + strings.TrimLeft(strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(path, `\`, "/")), "./"), "/")
	}
	return strings.HasSuffix(fold(t.File), fold(strings.TrimSuffix(name, "+"+t.Root.Local())))
}

func (c *Catalog) suggest(name string) string {
	typed := name[strings.LastIndexAny(name, "#+")+1:]
	if t, ok := wording.Nearest(typed, c.types, func(t *Type) string { return t.Root.Local() }); ok {
		return "; did you mean " + t.Name + "?"
	}
	return "; `postroom check` lists the types"
}

// FindProperty returns the property that a person means by its short name, by
// BTS.Name and the like, or by namespace#Name.
func (c *Catalog) FindProperty(name string) (message.Definition, error) {
	var found []message.Definition
	for _, d := range c.properties {
		if d.Name.String() == name || d.Name.Label() == name {
			found = append(found, d)
		}
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		if d, ok := wording.Nearest(name, c.properties, func(d message.Definition) string { return d.Name.Label() }); ok {
			return message.Definition{}, fmt.Errorf("no schema declares the property %q; did you mean %s?", name, d.Name.Label())
		}
		return message.Definition{}, fmt.Errorf("no schema declares the property %q; a path starts with a slash, as in /Batch/Trailer/Count", name)
	default:
		return message.Definition{}, fmt.Errorf("several schemas declare a property %s; write it in full, as %s", name, found[0].Name)
	}
}
