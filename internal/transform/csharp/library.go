package csharp

import (
	"slices"
	"strconv"
	"strings"
)

// member is a method of the script, or a method, property, constructor, indexer, operator or constant of the library.
type member struct {
	parameters []parameter
	result     *dataType
	variadic   bool // the last parameter is params
	static     bool
	property   bool
	rehearsed  bool // see rehearse

	function *function // of the script
	constant *value
	native   native
	quick    bool    // it spends its own steps, and fewer than reading its strings would
	template []value // native's arguments, with the defaults of those that this overload leaves out
}

type parameter struct {
	typ      *dataType
	modifier string             // ref, out or nothing
	slot     int                // among the arguments
	check    func(string) error // refuses an argument that is known at load
}

// native runs a member of the library. An instance member's receiver is a[0], and is not null.
type native func(r *Run, a []value) value

// table lists a type's members under signatures much like C#'s:
//
//	"int Length"                                  a property
//	"static int Parse(string, NumberStyles=7)"    a parameter with = may be left out, and then has that value, or null
//	"quick char get[](int)", "void set[](int, T)" an indexer, which is quick
//	"new(string:pattern)"                         a constructor, whose argument passes one of constantChecks
//	"rehearsed string ToString(string)"           a method that is tried at load
//	"static bool ==(Guid, Guid)"                  an operator
//
// T, K and V are the type's arguments, and Self is the type. Where .NET has an overload that C# would prefer to one
// listed here, that must be listed too.
type table map[string]native

var (
	libraryUsings  = append([]string{"System.Globalization", "System.Collections.Generic"}, defaultUsings...)
	constantChecks = map[string]func(string) error{"pattern": checkPattern, "replacement": checkReplacement}
)

func defineLibrary() {
	defineEnums()
	defineObject()
	defineExceptions()
	defineCultures()
	defineNumbers()
	defineMath()
	defineConvert()
	defineChar()
	defineString()
	defineStringSearch()
	defineFormat()
	defineStringBuilder()
	defineDateTime()
	defineTimeSpan()
	defineGUID()
	defineArray()
	defineList(arrayListType, objectType)
	defineTable(hashtableType, objectType, objectType)
	defineRegex()
}

func (t *dataType) define(members table, arguments ...*dataType) {
	for signature, run := range members {
		m := member{native: run}
		signature, m.rehearsed = strings.CutPrefix(signature, "rehearsed ")
		signature, m.quick = strings.CutPrefix(signature, "quick ")
		signature, m.static = strings.CutPrefix(signature, "static ")
		head, parameters, isMethod := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
		result, name, _ := strings.Cut(head, " ")
		if head == "new" {
			result, name, m.static = "Self", "new", true
		}
		m.result, m.property = t.signatureType(result, arguments), !isMethod
		if !m.static {
			m.template = []value{{}}
		}
		t.addOverloads(name, m, strings.FieldsFunc(parameters, func(r rune) bool { return r == ',' }), arguments)
	}
}

// addOverloads adds m with each way of giving the remaining parameters.
func (t *dataType) addOverloads(name string, m member, remaining []string, arguments []*dataType) {
	if len(remaining) == 0 {
		t.members[name] = append(t.members[name], &m)
		return
	}
	text, usual, optional := strings.Cut(strings.TrimSpace(remaining[0]), "=")
	n, _ := strconv.ParseInt(usual, 10, 64)
	p := parameter{slot: len(m.template)}
	if m.template = append(slices.Clip(m.template), value{n: n}); optional {
		t.addOverloads(name, m, remaining[1:], arguments)
	}
	text, check, _ := strings.Cut(text, ":")
	if text, m.variadic = strings.CutPrefix(text, "params "); strings.HasPrefix(text, "out ") {
		p.modifier, text, _ = strings.Cut(text, " ")
	}
	p.typ, p.check = t.signatureType(text, arguments), constantChecks[check]
	m.parameters = append(slices.Clip(m.parameters), p)
	t.addOverloads(name, m, remaining[1:], arguments)
}

func (t *dataType) signatureType(name string, arguments []*dataType) *dataType {
	if element, found := strings.CutSuffix(name, "[]"); found {
		return arrayOf(t.signatureType(element, arguments), 1)
	}
	if i := slices.Index([]string{"T", "K", "V"}, name); i >= 0 {
		return arguments[i]
	}
	if name == "Self" {
		return t
	}
	found := findType(name, libraryUsings)
	if found == nil {
		panic("a signature of " + t.name + " has the unknown type " + name)
	}
	return found
}

func (t *dataType) defineConstant(name string, typ *dataType, v value) {
	t.members[name] = []*member{{result: typ, static: true, property: true, constant: &v}}
}

// lookUp gives the members of that name, inherited ones included.
func (t *dataType) lookUp(name string, static, property bool) (found []*member) {
	for _, m := range t.members[name] {
		if m.static == static && m.property == property {
			found = append(found, m)
		}
	}
	if found == nil && t.base != nil && !static {
		return t.base.lookUp(name, static, property)
	}
	return found
}
