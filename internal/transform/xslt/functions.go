package xslt

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// function is one that XSLT adds to XPath, or an extension that is built in.
type function struct {
	least, most int
	compile     func(scope, []*xpath.Expr) *xpath.Expr
}

// builtInFunction returns a function whose compile is nil if there is none of that name.
func builtInFunction(name xmlscan.Name) function {
	switch name.String() {
	case "current":
		return function{0, 0, current}
	case "document":
		return function{1, 2, document}
	case "element-available":
		return function{1, 1, elementAvailable}
	case "format-number":
		return function{2, 3, formatNumber}
	case "function-available":
		return function{1, 1, functionAvailable}
	case "generate-id":
		return function{0, 1, generateID}
	case "key":
		return function{2, 2, callKey}
	case "system-property":
		return function{1, 1, systemProperty}
	case "unparsed-entity-uri":
		return function{1, 1, unparsedEntityURI}
	case msxslSpace + "#node-set", exslSpace + "#node-set":
		return function{1, 1, nodeSet}
	}
	return function{}
}

func (s scope) Function(name xmlscan.Name, args []*xpath.Expr, inPredicate bool) (*xpath.Expr, error) {
	if f := builtInFunction(name); f.compile != nil {
		if err := xpath.CheckArguments(name.Local(), len(args), f.least, f.most); err != nil {
			return nil, err
		}
		return f.compile(s, args), nil
	}
	var bound Extension
	err := fmt.Errorf("there is no function %s() in XSLT 1.0", name.Local())
	if name.Space() != "" {
		bound, err = s.bind(name, len(args))
	}
	if err != nil && name.Space() == msxslSpace {
		err = fmt.Errorf("of the msxsl functions there is only node-set(); write %s() in C#, in an msxsl:script", name.Local())
	}
	switch {
	case err == nil:
		call := &effects{acts: true, uses: bound.Uses, changes: bound.Changes}
		if s.effects.reach(call); inPredicate {
			s.predicates.reach(call)
		}
		return xpath.CallExpr(bound.Call, args), nil
	case s.guarded && !s.isAvailable(name):
		return failing(err), nil
	}
	return nil, err
}

func (s scope) isAvailable(name xmlscan.Name) bool {
	if builtInFunction(name).compile != nil {
		return true
	}
	if name.Space() == "" {
		return xpath.IsFunction(name.Local())
	}
	_, err := s.bind(name, AnyArguments)
	return err == nil
}

// named compiles an argument that is a qualified name, and what is derived from it.
func named[T any](s scope, arg *xpath.Expr, ofElement bool, derive func(xmlscan.Name) (T, error)) func(*xpath.Env, xpath.Node) T {
	return derived(s.element, arg, func(text string) (none T, err error) {
		name, err := s.resolve(text, ofElement)
		if err != nil {
			return none, err
		}
		return derive(name.Name)
	})
}

func functionAvailable(s scope, args []*xpath.Expr) *xpath.Expr {
	return xpath.BooleanExpr(named(s, args[0], false, func(name xmlscan.Name) (bool, error) { return s.isAvailable(name), nil }))
}

func elementAvailable(s scope, args []*xpath.Expr) *xpath.Expr {
	return xpath.BooleanExpr(named(s, args[0], true, func(name xmlscan.Name) (bool, error) {
		return name.Space() == xslSpace && instructionCompiler(name.Local()) != nil, nil
	}))
}

func systemProperty(s scope, args []*xpath.Expr) *xpath.Expr {
	return xpath.ValueExpr(xpath.Any, named(s, args[0], false, func(name xmlscan.Name) (value xpath.Value, _ error) {
		switch name.String() {
		case xslSpace + "#version":
			value = xpath.NumberValue(1)
		case xslSpace + "#vendor":
			value = xpath.StringValue("Postroom")
		case xslSpace + "#vendor-url":
			value = xpath.StringValue("https://github.com/postroom-io/postroom")
		}
		return value, nil
	}))
}

func current(scope, []*xpath.Expr) *xpath.Expr {
	return xpath.NodeExpr(func(e *xpath.Env, _ xpath.Node) xpath.Node { return runOf(e).current })
}

func generateID(_ scope, args []*xpath.Expr) *xpath.Expr {
	return xpath.StringExpr(func(e *xpath.Env, n xpath.Node) string {
		if len(args) > 0 {
			n = args[0].First(e, n)
		}
		if !n.Exists() {
			return ""
		}
		return e.Keep(n.AppendID(make([]byte, 0, 48)))
	})
}

func unparsedEntityURI(_ scope, args []*xpath.Expr) *xpath.Expr {
	return xpath.StringExpr(func(e *xpath.Env, n xpath.Node) string { return n.Document().UnparsedEntity(args[0].String(e, n)) })
}

func document(s scope, args []*xpath.Expr) *xpath.Expr {
	sheetFile := s.Document().File
	if href, constant := args[0].Constant(); constant && len(args) == 1 {
		s.preload(sheetFile, href.String())
	}
	return xpath.NodesExpr(func(e *xpath.Env, n xpath.Node) []xpath.Node {
		hrefs, base := args[0].Value(e, n), sheetFile
		if len(args) == 2 {
			first := args[1].First(e, n)
			if !first.Exists() {
				e.Fail(errors.New("the second argument of document() has no node, so there is no folder to look in"))
			}
			base = first.Document().File
		}
		return e.Union(func(add func(...xpath.Node)) {
			for i, href := range hrefs.Strings() {
				from := base
				if hrefs.Kind() == xpath.NodeSet && len(args) == 1 {
					from = hrefs.Nodes()[i].Document().File
				}
				add(runOf(e).document(cmp.Or(from, sheetFile), href).Root())
			}
		})
	})
}

// preload reads a document once for all runs. If it cannot, the run that needs it will say why.
func (c *compiler) preload(base, href string) {
	file, err := resolve(base, href)
	if err != nil || c.sheet.documents[file] != nil {
		return
	}
	if file != c.files.main {
		c.noteRead(file)
	}
	if doc, err := c.files.parse(file, c.sheet.readOptions()); err == nil {
		doc.Order, c.sheet.documents[file] = -1-len(c.sheet.documents), doc
	}
}

// readSteps is the cost of opening a file.
const readSteps = 10_000

func (r *run) document(base, href string) *xpath.Document {
	file, err := resolve(base, href)
	r.Fail(err)
	switch source := r.root.Document(); {
	case r.sheet.documents[file] != nil:
		return r.sheet.documents[file]
	case file == source.File:
		return source
	case r.documents == nil:
		r.documents = map[string]*xpath.Document{}
	}
	if r.documents[file] == nil {
		r.Step(readSteps)
		doc, err := r.sheet.files.parse(file, r.sheet.readOptions())
		r.Fail(err)
		doc.Order, r.documents[file] = r.NextOrder(), doc
	}
	return r.documents[file]
}
