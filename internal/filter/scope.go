package filter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
)

// Scope holds the properties that filters may name.
type Scope struct {
	definitions map[message.Name]message.Definition
	// short holds users' properties by local name.
	short map[string][]message.Name
	zone  *time.Location
}

// NewScope returns a scope of the system properties and the user's own. Times
// that have no zone are read in zone, or in UTC if it is nil.
func NewScope(user []message.Definition, zone *time.Location) *Scope {
	s := &Scope{
		definitions: map[message.Name]message.Definition{},
		short:       map[string][]message.Name{},
		zone:        cmp.Or(zone, time.UTC),
	}
	for _, d := range slices.Concat(message.SystemProperties, user) {
		earlier, repeated := s.definitions[d.Name]
		// A schema may promote into a system property that is otherwise written.
		d.Promoted = d.Promoted || earlier.Promoted
		s.definitions[d.Name] = d
		if !repeated && !message.IsSystem(d.Name.Namespace()) {
			s.short[d.Name.Local()] = append(s.short[d.Name.Local()], d.Name)
		}
	}
	return s
}

// Resolve finds the property that a person means by a short name, by
// BTS.Name and the like, or by namespace#Name. One of BizTalk's that Postroom
// does not list is taken for a promoted string, with a warning.
func (s *Scope) Resolve(spelling string) (d message.Definition, warning string, err error) {
	var name message.Name
	prefix, local, _ := strings.Cut(spelling, ".")
	switch hash, candidates := strings.LastIndexByte(spelling, '#'), s.short[spelling]; {
	case hash >= 0:
		name = message.NewName(spelling[:hash], spelling[hash+1:])
	case message.Prefixes[prefix] != "" && local != "":
		name = message.NewName(message.Prefixes[prefix], local)
	case len(candidates) == 1:
		name = candidates[0]
	case len(candidates) > 1:
		spellings := make([]string, len(candidates))
		for i, candidate := range candidates {
			spellings[i] = s.Spell(candidate)
		}
		return d, "", fmt.Errorf("several schemas declare a property %s; write %s", spelling, strings.Join(spellings, " or "))
	default:
		return d, "", s.unknown(spelling)
	}
	if d, found := s.definitions[name]; found {
		return d, "", nil
	}
	if !message.IsBizTalks(name.Namespace()) || !datatype.NCName.ValidString(name.Local()) {
		return d, "", s.unknown(spelling)
	}
	warning = fmt.Sprintf("Postroom does not set %s, so only a schema that promotes it can give it a value%s", spelling, s.suggest(spelling))
	return message.Definition{Name: name, Type: datatype.String, Promoted: true}, warning, nil
}

// Declared lists the user's own properties, by name.
func (s *Scope) Declared() (own []message.Definition) {
	for name, d := range s.definitions {
		if !message.IsSystem(name.Namespace()) {
			own = append(own, d)
		}
	}
	slices.SortFunc(own, func(a, b message.Definition) int { return strings.Compare(a.Name.String(), b.Name.String()) })
	return own
}

// Declares reports whether any schema has a property of that short name.
func (s *Scope) Declares(short string) bool { return len(s.short[short]) > 0 }

func (s *Scope) unknown(spelling string) error {
	advice := s.suggest(spelling)
	if advice == "" {
		advice = "; a property must be declared in a property schema that is listed under schemas"
	}
	return fmt.Errorf("unknown property %q%s", spelling, advice)
}

// suggest offers the property whose name is nearest, if one is near.
func (s *Scope) suggest(spelling string) string {
	typed := wording.LocalName(spelling)
	names := slices.SortedFunc(maps.Keys(s.definitions), func(a, b message.Name) int {
		return strings.Compare(a.Label()+a.Namespace(), b.Label()+b.Namespace())
	})
	// The part after a dot finds Region in the .NET name Acme.Schemas.Region.
	best, found := wording.Nearest(typed[strings.LastIndexByte(typed, '.')+1:], names, message.Name.Local)
	if i := slices.IndexFunc(names, func(name message.Name) bool { return strings.EqualFold(typed, name.Label()) }); i >= 0 {
		best, found = names[i], true
	}
	if !found {
		return ""
	}
	return "; did you mean " + s.Spell(best) + "?"
}

// Spell returns the shortest way to write a property's name in a filter.
func (s *Scope) Spell(name message.Name) string {
	label := name.Label()
	prefix, _, dotted := strings.Cut(label, ".")
	looksPrefixed := dotted && message.Prefixes[prefix] != ""
	if label != name.Local() || slices.Equal(s.short[label], []message.Name{name}) && !looksPrefixed && keyword(label) == "" {
		return label
	}
	full := name.Namespace() + "#" + name.Local()
	if strings.IndexFunc(full, endsWord) >= 0 {
		return Quote(full)
	}
	return full
}
