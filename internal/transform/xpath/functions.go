package xpath

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// function is one of XPath's own. If it takes 0 or 1 arguments, the context node is the default.
type function struct {
	least, most int
	takesNodes  bool
	compile     func(args []*Expr) *Expr
}

// IsFunction reports whether XPath defines a function of that name.
func IsFunction(name string) bool { return functions[name].compile != nil }

// CheckArguments refuses a call with the wrong number of arguments.
func CheckArguments(name string, count, least, most int) error {
	switch {
	case count < least:
		return fmt.Errorf("%s() needs %s", name, wording.Count(least, "argument", "arguments"))
	case count > most:
		return fmt.Errorf("%s() takes at most %s", name, wording.Count(most, "argument", "arguments"))
	}
	return nil
}

func (p *parser) call(name string, f function, args []*Expr) *Expr {
	if err := CheckArguments(name, len(args), f.least, f.most); err != nil {
		panic(fault{err})
	}
	if len(args) == 0 && f.most == 1 {
		args = []*Expr{contextExpr}
	}
	if f.takesNodes {
		p.nodeSet(args[0])
	}
	return f.compile(args).from(args...)
}

var functions = map[string]function{
	"last": {0, 0, false, func([]*Expr) *Expr {
		return NumberExpr(func(e *Env, _ Node) float64 { return float64(e.Size) }).using(usesSize)
	}},
	"position": {0, 0, false, func([]*Expr) *Expr {
		x := NumberExpr(func(e *Env, _ Node) float64 { return float64(e.Position) })
		x.isPosition = true
		return x.using(usesPosition)
	}},
	"count":         ofNodes(func(_ *Env, nodes []Node) float64 { return float64(len(nodes)) }),
	"sum":           ofNodes(sum),
	"id":            {1, 1, false, id},
	"local-name":    ofNode(func(n Node) string { return n.Name().Local() }),
	"namespace-uri": ofNode(func(n Node) string { return n.Name().Space() }),
	"name":          ofNode(Node.QualifiedName),

	"string":           {0, 1, false, func(a []*Expr) *Expr { return StringExpr(a[0].String) }},
	"concat":           {2, math.MaxInt, false, Concat},
	"starts-with":      ofStrings(BooleanExpr, func(_ *Env, s, t string) bool { return strings.HasPrefix(s, t) }),
	"contains":         ofStrings(BooleanExpr, func(e *Env, s, t string) bool { return e.index(s, t) >= 0 }),
	"substring-before": ofStrings(StringExpr, func(e *Env, s, t string) string { return s[:max(e.index(s, t), 0)] }),
	"substring-after":  ofStrings(StringExpr, substringAfter),
	"substring":        {2, 3, false, substring},
	"normalize-space":  {0, 1, false, normalizeSpace},
	"translate":        {3, 3, false, translate},
	"string-length": {0, 1, false, func(a []*Expr) *Expr {
		return NumberExpr(func(e *Env, n Node) float64 { return float64(e.length(a[0].String(e, n))) })
	}},

	"boolean": {1, 1, false, func(a []*Expr) *Expr { return BooleanExpr(a[0].Boolean) }},
	"true":    {0, 0, false, func([]*Expr) *Expr { return Literal(BooleanValue(true)) }},
	"false":   {0, 0, false, func([]*Expr) *Expr { return Literal(BooleanValue(false)) }},
	"lang":    {1, 1, false, lang},
	"not": {1, 1, false, func(a []*Expr) *Expr {
		return BooleanExpr(func(e *Env, n Node) bool { return !a[0].Boolean(e, n) })
	}},

	"number":  {0, 1, false, func(a []*Expr) *Expr { return NumberExpr(a[0].Number) }},
	"floor":   ofNumber(math.Floor),
	"ceiling": ofNumber(math.Ceil),
	"round":   ofNumber(Round),
}

func ofNodes(f func(*Env, []Node) float64) function {
	return function{1, 1, true, func(a []*Expr) *Expr {
		return NumberExpr(func(e *Env, n Node) float64 {
			mark := e.Mark()
			result := f(e, a[0].Nodes(e, n))
			e.Release(mark)
			return result
		})
	}}
}

func ofNode(f func(Node) string) function {
	return function{0, 1, true, func(a []*Expr) *Expr {
		return StringExpr(func(e *Env, n Node) string {
			if n = a[0].First(e, n); !n.Exists() {
				return ""
			}
			return f(n)
		})
	}}
}

func ofStrings[T any](expr func(func(*Env, Node) T) *Expr, f func(e *Env, s, t string) T) function {
	return function{2, 2, false, func(a []*Expr) *Expr {
		return expr(func(e *Env, n Node) T { return f(e, a[0].String(e, n), a[1].String(e, n)) })
	}}
}

func ofNumber(f func(float64) float64) function {
	return function{1, 1, false, func(a []*Expr) *Expr {
		return NumberExpr(func(e *Env, n Node) float64 { return f(a[0].Number(e, n)) })
	}}
}

func sum(e *Env, nodes []Node) (total float64) {
	e.Step(len(nodes))
	for _, n := range nodes {
		total += e.number(n.String())
	}
	return total
}

// Fields splits s at XML's white space.
func Fields(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r < utf8.RuneSelf && isSpace(byte(r)) })
}

// Strings returns the string value of each node of a node-set, or else the one string that v converts to.
func (v Value) Strings() []string {
	if v.kind != NodeSet {
		return []string{v.String()}
	}
	texts := make([]string, len(v.nodes))
	for i, n := range v.nodes {
		texts[i] = n.String()
	}
	return texts
}

func id(a []*Expr) *Expr {
	return NodesExpr(func(e *Env, n Node) []Node {
		lists := a[0].Value(e, n).Strings()
		return e.Union(func(add func(...Node)) {
			for _, list := range lists {
				for _, name := range Fields(e.read(list)) {
					if at, found := n.doc.ids[name]; found {
						add(Node{doc: n.doc, at: at})
					}
				}
			}
		})
	}).using(usesNode)
}

var xmlLang = xmlscan.NewName(xmlscan.XMLNamespace, "lang")

func lang(a []*Expr) *Expr {
	return BooleanExpr(func(e *Env, n Node) bool {
		wanted := strings.ToLower(a[0].String(e, n)) + "-"
		for ; n.Exists(); n = n.Parent() {
			if attribute := n.Attribute(xmlLang); n.Kind() == Element && attribute.Exists() {
				return strings.HasPrefix(strings.ToLower(attribute.String())+"-", wanted)
			}
		}
		return false
	}).using(usesNode)
}
