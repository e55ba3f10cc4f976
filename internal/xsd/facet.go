package xsd

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xsd/pattern"
)

// patternFacet holds the patterns of one restriction, of which one must match.
type patternFacet struct {
	texts    []string
	patterns []*pattern.Pattern
}

// bound is a lower or upper limit.
type bound struct {
	text      string
	value     datatype.Value
	inclusive bool
}

// admits reports whether value is on the given side of the bound, or on it where that is allowed.
func (b *bound) admits(value *datatype.Value, side datatype.Order) bool {
	order := datatype.Compare(value, &b.value)
	return order == side || order == datatype.Equal && b.inclusive
}

// enumeration is a set of values, by key: the normalised text for the method
// checkString, and else the checker's key.
type enumeration struct {
	texts []string
	few   []string
	many  map[string]bool
}

func (e *enumeration) index(keys []string) {
	if len(keys) <= 8 { // comparing is quicker than hashing
		e.few = keys
		return
	}
	e.many = make(map[string]bool, len(keys))
	for _, key := range keys {
		e.many[key] = true
	}
}

func (e *enumeration) has(key []byte) bool {
	for _, known := range e.few { //nolint:modernize // slices.Contains would need the key copied into a string.
		if known == string(key) {
			return true
		}
	}
	return e.many[string(key)]
}

// restriction gathers the facets of one xs:restriction.
type restriction struct {
	*SimpleType
	base       *SimpleType
	seen       []string // the facets that may appear only once
	ownPattern patternFacet
	texts      []string // of the enumeration
	keys       []string
}

// restrict returns base with the facets that are children of at.
func (c *compiler) restrict(at source, base *SimpleType) *SimpleType {
	t := *base
	r := restriction{SimpleType: &t, base: base}
	for facet := range at.children() {
		text, given := facet.LookupAttr("value")
		switch tag := facet.tag(); {
		case !isFacet(tag):
		case !base.takes(tag):
			facet.errorf("xs:%s does not apply to %s", tag, base.describe())
		case !given:
			facet.errorf("xs:%s needs a value attribute", tag)
		case tag == "pattern":
			r.addPattern(facet, text, c.patterns)
		case tag == "enumeration":
			r.addValue(facet, text)
		case slices.Contains(r.seen, tag):
			facet.errorf("xs:%s is given twice", tag)
		default:
			r.seen = append(r.seen, tag)
			r.setLimit(facet, text)
		}
	}
	if len(r.ownPattern.patterns) > 0 {
		t.patterns = append(slices.Clip(t.patterns), r.ownPattern)
	}
	if len(r.texts) > 0 {
		t.enumeration = &enumeration{texts: r.texts}
		t.enumeration.index(r.keys)
	}
	r.checkRanges(at)
	t.plan()
	return &t
}

const facetTags = "minExclusive|minInclusive|maxExclusive|maxInclusive|totalDigits|fractionDigits|length|minLength|maxLength|enumeration|whiteSpace|pattern"

var facets = strings.Split(facetTags, "|")

func isFacet(tag string) bool { return slices.Contains(facets, tag) }

// takes reports whether a facet can restrict t.
func (t *SimpleType) takes(facet string) bool {
	primitive := t.Builtin.Primitive()
	switch facet {
	case "pattern":
		return true
	case "enumeration":
		return primitive != datatype.Boolean
	case "whiteSpace":
		return t.members == nil
	case "length", "minLength", "maxLength":
		return t.members == nil && !primitive.Ordered() && primitive != datatype.Boolean
	case "totalDigits", "fractionDigits":
		return primitive == datatype.Decimal
	default:
		return primitive.Ordered()
	}
}

func (r *restriction) addPattern(at source, text string, compiled map[string]*pattern.Pattern) {
	p := compiled[text]
	if p == nil {
		var err error
		if p, err = pattern.Compile(text); err != nil {
			at.errorf("the pattern %s cannot be used: %v", quotePattern(text), err)
			return
		}
		compiled[text] = p
	}
	r.ownPattern.texts = append(r.ownPattern.texts, text)
	r.ownPattern.patterns = append(r.ownPattern.patterns, p)
}

func (r *restriction) addValue(at source, text string) {
	var c checker
	isString := r.base.method == checkNothing || r.base.method == checkString
	if !c.checkConstant(r.base, &Constant{Text: text, source: at.Element}, !isString) {
		at.errorf("the enumeration %s", c.explain())
		return
	}
	if isString {
		c.key = r.base.space.Normalize([]byte(text), &c.scratch)
	}
	r.texts, r.keys = append(r.texts, text), append(r.keys, string(c.key))
}

// setLimit applies a facet that has one value, which may only narrow the base.
func (r *restriction) setLimit(at source, text string) {
	base := r.base
	var widens bool
	switch at.tag() {
	case "whiteSpace":
		r.space = datatype.WhiteSpace(at.choice("value", "preserve", "replace", "collapse")) //nolint:gosec // One of three.
		widens = r.space < base.space
	case "length":
		n := at.count("value", base.minLength)
		widens = n < base.minLength || n > base.maxLength
		r.minLength, r.maxLength = max(n, r.minLength), min(n, r.maxLength)
	case "minLength":
		n := at.count("value", base.minLength)
		widens, r.minLength = n < base.minLength, max(n, r.minLength)
	case "maxLength":
		n := at.count("value", base.maxLength)
		widens, r.maxLength = n > base.maxLength, min(n, r.maxLength)
	case "totalDigits":
		if r.totalDigits = at.count("value", base.totalDigits); r.totalDigits == 0 {
			at.errorf("xs:totalDigits must be at least 1")
		}
		widens = r.totalDigits > base.totalDigits
	case "fractionDigits":
		r.fractionDigits = at.count("value", 0)
		widens = r.fractionDigits > base.fractionDigits || r.fractionDigits > 0 && base.Builtin != datatype.Decimal
	case "minInclusive", "minExclusive":
		widens = r.setBound(at, text, &r.lower, base.lower, datatype.Less)
	default:
		widens = r.setBound(at, text, &r.upper, base.upper, datatype.Greater)
	}
	if widens {
		at.errorf("xs:%s %s allows more than the base type does; a restriction can only narrow it", at.tag(), wording.Quote(text))
	}
}

func (r *restriction) setBound(at source, text string, own **bound, inherited *bound, outward datatype.Order) (widens bool) {
	value, ok := r.Builtin.ParseString(text)
	if !ok {
		at.errorf("xs:%s %s is not a valid xs:%s; expected %s", at.tag(), wording.Quote(text), r.Builtin, r.Builtin.Form())
		return false
	}
	if *own != inherited {
		at.errorf("xs:%sInclusive and xs:%[1]sExclusive cannot both be given", at.tag()[:3])
	}
	b := &bound{text: datatype.Trim(text), value: value, inclusive: at.tag()[3:] == "Inclusive"}
	*own = b
	if inherited == nil {
		return false
	}
	order := value.Compare(inherited.value)
	return order == outward || order == datatype.Equal && b.inclusive && !inherited.inclusive
}

// checkRanges reports facets that leave no value between them.
func (r *restriction) checkRanges(at source) {
	switch {
	case len(r.seen) == 0:
	case r.minLength > r.maxLength:
		at.errorf("the least length (%d) is greater than the greatest (%d)", r.minLength, r.maxLength)
	case r.fractionDigits != Unbounded && r.fractionDigits > r.totalDigits:
		at.errorf("xs:fractionDigits (%d) is greater than xs:totalDigits (%d)", r.fractionDigits, r.totalDigits)
	case r.lower != nil && r.upper != nil:
		order := r.lower.value.Compare(r.upper.value)
		if order == datatype.Greater || order == datatype.Equal && r.lower.inclusive != r.upper.inclusive {
			at.errorf("no value lies between the minimum (%s) and the maximum (%s)", r.lower.text, r.upper.text)
		}
	}
}
