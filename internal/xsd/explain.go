package xsd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// How much of a name, a pattern and a list a message shows.
const (
	shownCharacters = 60
	shownPattern    = 200
	shownChoices    = 10
)

// quotePattern shows a pattern as it was written, without doubling its backslashes.
func quotePattern(text string) string {
	short := wording.Start(text, shownPattern)
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return wording.Quote(text)
	case short != text:
		return `"` + short + `"...`
	default:
		return `"` + text + `"`
	}
}

// alternatives joins choices with "or", and counts those that are too many to show.
func alternatives(choices []string) string { return someAlternatives(choices, len(choices)) }

// someAlternatives is alternatives where only the first of total choices are at hand.
func someAlternatives(choices []string, total int) string {
	if total > shownChoices {
		return fmt.Sprintf("%s or one of %d more", strings.Join(choices[:shownChoices-1], ", "), total-shownChoices+1)
	}
	if total < 2 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:total-1], ", ") + " or " + choices[total-1]
}

func describeNamespace(namespace string) string {
	if namespace == "" {
		return "no namespace"
	}
	return "namespace " + strconv.Quote(wording.Start(namespace, shownPattern))
}

func describeName(name xmlscan.Name) string {
	switch name.Space() {
	case "":
		return wording.Quote(name.Local())
	case Namespace:
		return wording.Quote("xs:" + name.Local())
	default:
		return wording.Quote(name.Local()) + " in " + describeNamespace(name.Space())
	}
}

func describeType(t *Type) string {
	switch {
	case t.Name == xmlscan.Name{}:
		return "an anonymous type"
	case t.Name.Space() == Namespace:
		return "type xs:" + t.Name.Local()
	default:
		return "type " + wording.Quote(t.Name.Local())
	}
}

// suggest proposes the known word that a mistyped one is nearest to, if any is near.
func suggest(word string, known []string) string {
	others := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return other == word })
	if best, found := wording.Nearest(word, others, func(other string) string { return other }); found {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

// hint says what an undeclared name may have been meant as. A nil scope is all documents.
func (x *index) hint(kind kind, name xmlscan.Name, scope documentSet) string {
	var neighbours, elsewhere []string
	consider := func(known xmlscan.Name) {
		if known.Space() == name.Space() {
			neighbours = append(neighbours, known.Local())
		} else if known.Local() == name.Local() {
			elsewhere = append(elsewhere, describeNamespace(known.Space()))
		}
	}
	for known := range x[kind] {
		if scope == nil || x.find(kind, known, scope) != nil {
			consider(known)
		}
	}
	for known := range builtin().definitions {
		if known.kind == kind && kind == typeKind {
			consider(known.name)
		}
	}
	if len(elsewhere) > 0 {
		slices.Sort(elsewhere)
		if name.Space() == "" {
			return "; it is in no namespace, but there is one in " + alternatives(elsewhere)
		}
		return "; there is one in " + alternatives(elsewhere)
	}
	slices.Sort(neighbours)
	return suggest(name.Local(), neighbours)
}

// describe names what kind of value t has.
func (t *SimpleType) describe() string {
	switch {
	case t.item != nil:
		return "a list of " + t.item.describe()
	case t.members != nil:
		return "a union"
	default:
		return "xs:" + t.Builtin.String()
	}
}

// expectation describes the values of t by its most telling facet.
func (t *SimpleType) expectation() string {
	switch {
	case t.enumeration != nil:
		return t.enumeration.String()
	case len(t.patterns) > 0:
		return "a match for " + t.patterns[len(t.patterns)-1].String()
	case t.members != nil:
		var members []string
		for _, member := range t.members {
			members = append(members, member.expectation())
		}
		return strings.Join(members, ", or ")
	case t.limitsLength():
		return t.describe() + " of " + t.lengths()
	case t.lower != nil && t.upper != nil:
		return t.describe() + " " + t.lower.describe("at least", "more than") + " and " + t.upper.describe("at most", "less than")
	case t.lower != nil:
		return t.describe() + " " + t.lower.describe("at least", "more than")
	case t.upper != nil:
		return t.describe() + " " + t.upper.describe("at most", "less than")
	default:
		return t.describe()
	}
}

func (b *bound) describe(inclusive, exclusive string) string {
	if b.inclusive {
		return inclusive + " " + b.text
	}
	return exclusive + " " + b.text
}

func (e *enumeration) String() string {
	var shown []string
	for _, text := range e.texts[:min(len(e.texts), shownChoices)] {
		shown = append(shown, wording.Quote(text))
	}
	return someAlternatives(shown, len(e.texts))
}

func (f patternFacet) String() string {
	var shown []string
	for _, text := range f.texts {
		shown = append(shown, quotePattern(text))
	}
	return alternatives(shown)
}

// lengths describes the lengths that t allows.
func (t *SimpleType) lengths() string {
	switch {
	case t.minLength == t.maxLength:
		return "exactly " + t.measure(t.minLength)
	case t.maxLength == Unbounded:
		return "at least " + t.measure(t.minLength)
	case t.minLength == 0:
		return "at most " + t.measure(t.maxLength)
	default:
		return strconv.Itoa(t.minLength) + " to " + t.measure(t.maxLength)
	}
}

func (t *SimpleType) measure(length int) string {
	switch {
	case t.item != nil:
		return wording.Count(length, "item", "items")
	case t.Builtin == datatype.HexBinary || t.Builtin == datatype.Base64Binary:
		return wording.Count(length, "byte", "bytes")
	default:
		return wording.Count(length, "character", "characters")
	}
}

// explain puts the last refusal into words: the value found, and what was expected.
func (c *checker) explain() string {
	t, number := c.fault.t, c.fault.number
	var why string
	switch c.fault.broken {
	case badForm:
		why = fmt.Sprintf("is not a valid xs:%s; expected %s", t.Builtin, t.Builtin.Form())
	case badPrefix:
		why = "has a prefix that is not declared; expected an xmlns attribute for it"
	case badPattern:
		why = "does not match the pattern " + t.patterns[number].String()
	case badLength:
		why = fmt.Sprintf("has %s; expected %s", t.measure(number), t.lengths())
	case badLower:
		why = "is out of range; expected " + t.lower.describe("at least", "more than")
	case badUpper:
		why = "is out of range; expected " + t.upper.describe("at most", "less than")
	case badTotalDigits:
		why = fmt.Sprintf("has %s; expected at most %d", wording.Count(number, "digit", "digits"), t.totalDigits)
	case badFractionDigits:
		why = fmt.Sprintf("has %s after the point; expected at most %d", wording.Count(number, "digit", "digits"), t.fractionDigits)
	case badEnumeration, badUnion:
		why = "is not allowed; expected " + t.expectation()
	}
	return "value " + wording.Quote(c.fault.text) + " " + why
}
