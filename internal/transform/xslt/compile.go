package xslt

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// compiler turns declarations into a Stylesheet. Its faults are panics; see element.check.
type compiler struct {
	loader
	options Options
	sheet   *Stylesheet
	bind    Binder

	templates     map[xmlscan.Name]*template
	globals       map[xmlscan.Name]*global
	keys          map[xmlscan.Name]*key
	attributeSets map[xmlscan.Name]*attributeSet
	formats       map[xmlscan.Name]*decimalFormat
	aliases       map[string]xmlscan.Binding
	groups        map[string]*[]xmlscan.Binding

	// locals are the variables in scope, by slot, and frameSize is the most there have been.
	locals    []local
	frameSize int
	// guarded is set where a test such as function-available() may keep what we lack from running.
	guarded bool

	// effects are those of the part that is being compiled, and predicates those of its predicates alone.
	effects, predicates *effects
	loops               []loop
}

type local struct {
	name xmlscan.Name
	kind xpath.Kind
	// predicates is set for a node-set, which .NET may not select until it is used.
	predicates *effects
}

func newCompiler(options Options) *compiler {
	return &compiler{
		options:       options,
		sheet:         &Stylesheet{modes: map[xmlscan.Name]*mode{}, documents: map[string]*xpath.Document{}},
		templates:     map[xmlscan.Name]*template{},
		globals:       map[xmlscan.Name]*global{},
		keys:          map[xmlscan.Name]*key{},
		attributeSets: map[xmlscan.Name]*attributeSet{},
		formats:       map[xmlscan.Name]*decimalFormat{},
		aliases:       map[string]xmlscan.Binding{},
		groups:        map[string]*[]xmlscan.Binding{},
		effects:       new(effects),
		predicates:    new(effects),
		bind: func(name xmlscan.Name, _ int) (Extension, error) {
			return Extension{}, fmt.Errorf("there is no function %s() in the namespace %s", name.Local(), name.Space())
		},
	}
}

func (c *compiler) compile(file string) {
	c.files = &files{root: cmp.Or(c.options.Root, filepath.Dir(file)), main: filepath.Clean(file), source: c.options.Source}
	c.sheet.files, c.sheet.start = c.files, c.mode(xmlscan.Name{})
	root := c.loadMain()
	c.placeOf(root)
	if c.options.Extensions != nil {
		var err error
		c.bind, err = c.options.Extensions(c.scripts())
		root.check(err)
	}
	// All names are declared before anything that may use them is compiled.
	var definitions []func()
	for _, d := range c.declarations {
		if define := c.declare(d); define != nil {
			definitions = append(definitions, define)
		}
	}
	sortSpaceRules(c.sheet.spaces)
	for _, define := range definitions {
		c.locals, c.frameSize = nil, 0
		define()
	}
	for _, m := range c.sheet.modes {
		m.index()
	}
	for _, l := range c.loops {
		l.check()
	}
	c.sheet.acting = c.actingGlobals()
	c.tellTypes()
}

// declare notes what a declaration names, and returns what remains to be compiled, or nil.
func (c *compiler) declare(d declaration) (define func()) {
	if d.xsl != "" {
		d.checked()
	}
	switch {
	case d.parent == nil || d.xsl == "template":
		return c.declareTemplate(d)
	case d.xsl == "variable" || d.xsl == "param":
		return c.declareGlobal(d)
	case d.xsl == "key":
		return c.declareKey(d.element)
	case d.xsl == "attribute-set":
		return c.declareAttributeSet(d.element)
	case d.xsl == "strip-space" || d.xsl == "preserve-space":
		c.declareSpace(d)
	case d.xsl == "output":
		c.sheet.output.declare(d.element)
	case d.xsl == "decimal-format":
		c.declareFormat(d.element)
	case d.xsl == "namespace-alias":
		prefix := d.required("result-prefix")
		alias := xmlscan.Binding{URI: d.namespaceOf(prefix)}
		if prefix != "#default" {
			alias.Prefix = prefix
		}
		c.aliases[d.namespaceOf(d.required("stylesheet-prefix"))] = alias
	case d.Name().Space() == "" || d.xsl != "" && !d.lenient:
		d.misplaced()
	}
	return nil
}

// placeOf returns an index into Stylesheet.places.
func (c *compiler) placeOf(el *element) int {
	c.sheet.places = append(c.sheet.places, el.place())
	return len(c.sheet.places) - 1
}

// spaceRule is a name test of xsl:strip-space or xsl:preserve-space.
type spaceRule struct {
	test       *xpath.Pattern
	precedence int
	strip      bool
}

func (c *compiler) declareSpace(d declaration) {
	for _, test := range xpath.Fields(d.required("elements")) {
		patterns, err := xpath.CompilePattern(test, scope{c, d.element})
		d.check(err)
		c.sheet.spaces = append(c.sheet.spaces, spaceRule{patterns[0], d.level.precedence, d.xsl == "strip-space"})
	}
}

// sortSpaceRules puts the rule that wins last.
func sortSpaceRules(rules []spaceRule) {
	slices.SortStableFunc(rules, func(a, b spaceRule) int {
		return cmp.Or(a.precedence-b.precedence, cmp.Compare(a.test.Priority(), b.test.Priority()))
	})
}

// readOptions applies xsl:strip-space to a document that is being read.
func (s *Stylesheet) readOptions() (options xpath.ReadOptions) {
	if len(s.spaces) > 0 {
		options.Strip = s.strips
	}
	return options
}

func (s *Stylesheet) strips(name xmlscan.Name) bool {
	for _, rule := range slices.Backward(s.spaces) {
		if rule.test.MatchesName(name) {
			return rule.strip
		}
	}
	return false
}
