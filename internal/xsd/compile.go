package xsd

import (
	"fmt"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd/pattern"
)

// compiler turns documents into components, each once.
//
// A set has one shared compiler, in which a document sees only what it includes
// and imports, so that its components are the same for every file that uses it.
// A file for which that does not hold gets a compiler of its own, in which
// every document sees all the others.
type compiler struct {
	shared    bool
	documents []*document
	byFile    map[documentKey]*document
	index     index

	mu          sync.Mutex // held while compiling
	constraints map[xmlscan.Name][]*constraint
	patterns    map[string]*pattern.Pattern
	// A chameleon that compiled cleanly and on its own in one namespace will do so
	// in any, so its other copies are compiled only as far as they are used.
	soundChameleons map[*File]bool
	// current is the definition being compiled, which in an xs:redefine means its
	// forerunner by its own name.
	current *definition
	// user is the definition that holds the source being compiled, even where that was put off.
	user *definition
	// A type may contain elements of that same type, so elements get their types
	// after the definition that holds them, and checks that need types come last.
	untyped, checks []func()
}

func newCompiler(files []*File, shared bool) *compiler {
	c := &compiler{
		shared:          shared,
		byFile:          map[documentKey]*document{},
		constraints:     map[xmlscan.Name][]*constraint{},
		soundChameleons: map[*File]bool{},
		patterns:        map[string]*pattern.Pattern{},
	}
	for kind := range c.index {
		c.index[kind] = map[xmlscan.Name][]*definition{}
	}
	for _, f := range files {
		if f.Tree != nil {
			c.link(f, f.TargetNamespace, f)
		}
	}
	return c
}

func (c *compiler) compile(documents []*document) {
	var chameleons []*document
	for _, doc := range documents {
		if doc.compiled {
			continue
		}
		doc.compiled = true
		if c.shared && doc.namespace != doc.file.TargetNamespace {
			if doc.onDemand = c.soundChameleons[doc.file]; doc.onDemand {
				continue
			}
			chameleons = append(chameleons, doc)
		}
		checkGrammar(source{doc.file.Tree, doc}, "schema")
		for _, d := range doc.definitions {
			c.define(d)
		}
	}
	c.finish()
	for _, doc := range chameleons {
		c.soundChameleons[doc.file] = len(doc.problems) == 0 && len(doc.guesses) == 0 && !doc.constrains
	}
}

// demand compiles a definition of a document that was left for later.
func (c *compiler) demand(d *definition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.define(d)
	c.finish()
	d.ready.Store(true)
}

// finish does the work that definitions have put off.
func (c *compiler) finish() {
	for ; len(c.untyped) > 0; c.untyped = c.untyped[1:] { // each may add more
		c.untyped[0]()
	}
	for _, check := range c.checks {
		check()
	}
	c.untyped, c.checks = nil, nil
}

// define compiles a definition, unless that is done or under way.
func (c *compiler) define(d *definition) {
	if d.started {
		return
	}
	outer, outerUser := c.current, c.user
	d.started, c.current, c.user = true, d, d
	switch d.kind {
	case elementKind:
		d.element = c.globalElement(d)
	case attributeKind:
		d.attribute = c.attributeDeclaration(d.source, d.name)
	case typeKind:
		d.typ = c.typeDefinition(d.source)
		d.typ.Name = d.name
	case groupKind:
		d.group = c.groupDefinition(d.source)
	case attributeGroupKind:
		d.attributes = c.attributeUses(d.source)
		// Only a type's own xs:attribute can prohibit one.
		d.attributes.uses = slices.DeleteFunc(d.attributes.uses, func(a *Attribute) bool { return a.prohibited })
	default:
	}
	d.finished, c.current, c.user = true, outer, outerUser
	if d.lacks != nil && d.element != nil {
		d.element.lacks = d.lacks
	}
}

// spoil notes that d, and all that use it, need a name that is not declared.
func (d *definition) spoil(lacks error) {
	if d.lacks != nil || lacks == nil {
		return
	}
	if d.lacks = lacks; d.element != nil {
		d.element.lacks = lacks
	}
	for _, user := range d.users {
		user.spoil(lacks)
	}
}

// resolve returns the compiled definition that a qualified name refers to. If
// there is none it reports that, and returns nil.
func (c *compiler) resolve(at source, kind kind, qualified string) *definition {
	name, ok := at.resolveName(qualified)
	if !ok {
		return nil
	}
	d := c.lookup(at.doc, symbol{kind, name})
	if d == nil {
		if d = builtinDefinition(kind, name); d == nil {
			c.reportUndeclared(at, symbol{kind, name})
		}
		return d
	}
	if c.current != nil && c.current.redefined != nil && c.current.symbol == d.symbol {
		d = c.current.redefined
	}
	if c.define(d); !d.finished {
		at.errorf("%s %q is defined in terms of itself", kind, name.Local())
		return nil
	}
	d.users = append(d.users, c.user)
	c.user.spoil(d.lacks)
	return d
}

func (c *compiler) lookup(from *document, s symbol) *definition {
	if s.kind == typeKind && builtinType(s.name) != nil {
		return nil
	}
	if d := c.index.find(s.kind, s.name, c.scope(from)); d != nil || !c.shared {
		return d
	}
	// An included file may use names from its includer. Each schema checks the guess.
	var guess *definition
	if all := c.index[s.kind][s.name]; len(all) == 1 {
		guess = all[0]
	}
	if from.guesses == nil {
		from.guesses = map[symbol]*definition{}
	}
	from.guesses[s] = guess
	return guess
}

// scope returns the documents in which a name used in from is looked up.
func (c *compiler) scope(from *document) documentSet {
	if !c.shared {
		from = c.documents[0]
	}
	return c.reach(from)
}

func (c *compiler) reportUndeclared(at source, s symbol) {
	var hint string
	for _, r := range at.doc.file.references {
		namespace := at.doc.namespace
		if r.imports() {
			namespace, _ = token(r.source, "namespace")
		}
		if len(r.files) == 0 && namespace == s.name.Space() {
			hint = fmt.Sprintf("; add the schema that the xs:%s at line %d asks for, which was not found", r.source.Name.Local(), r.source.Line)
		}
	}
	// A hint takes a search of every name, which a hopeless file is not worth.
	if hint == "" && len(at.doc.problems) < 50 {
		hint = c.index.hint(s.kind, s.name, c.scope(at.doc))
	}
	at.errorf("%s %s is not declared%s", s.kind, describeName(s.name), hint)
	problem := &at.doc.problems[len(at.doc.problems)-1]
	problem.missing = true
	c.user.spoil(*problem)
}
