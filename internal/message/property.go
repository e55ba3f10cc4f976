// Package message holds what travels through the engine: messages, their
// context properties, their IDs and the reasons why they fail.
package message

import (
	"strconv"
	"unique"

	"github.com/postroom-io/postroom/internal/datatype"
)

// Name identifies a property. It is one word, so == and map look-ups are cheap.
type Name struct{ handle unique.Handle[nameParts] }

type nameParts struct{ namespace, local, full string }

// NewName interns a name. Call it at load time, not once per message.
func NewName(namespace, local string) Name {
	return Name{unique.Make(nameParts{namespace, local, Qualify(namespace, local)})}
}

// Qualify spells a message type or property as BizTalk does: namespace#local,
// or the bare local name where there is no namespace.
func Qualify(namespace, local string) string {
	if namespace == "" {
		return local
	}
	return namespace + "#" + local
}

// Namespace is the target namespace of the property's schema.
func (n Name) Namespace() string { return n.handle.Value().namespace }

// Local is the name without its namespace.
func (n Name) Local() string { return n.handle.Value().local }

// String returns namespace#local.
func (n Name) String() string { return n.handle.Value().full }

// MaxPromotedLength is the most characters in a promoted value. BizTalk stops at 256.
const MaxPromotedLength = 4096

// Definition declares a property and its type.
type Definition struct {
	Name Name
	Type datatype.Type
	// Promoted is false for a property that is only ever written, which no
	// filter can see.
	Promoted bool
}

// With returns the property with the given text as its value.
func (d Definition) With(value string) Property {
	return Property{Name: d.Name, Type: d.Type, Promoted: d.Promoted, Value: value}
}

// Property is one entry of a context.
type Property struct {
	Name Name
	// Value is the text as found, trimmed unless Type is a string.
	Value string
	Type  datatype.Type
	// Promoted properties can be routed on; the others are merely written.
	Promoted bool
	// Inherited is set where the value comes from an envelope.
	Inherited bool
}

// AppendKey appends bytes that are the same for equal values however they are spelled, such as 1 and 1.0.
func (p Property) AppendKey(key []byte) []byte {
	if value, valid := p.Type.ParseString(p.Value); valid {
		return value.AppendKey(append(key, '='))
	}
	return strconv.AppendQuote(key, p.Value)
}

// Condition is a test of one property's text, which a message without the property fails.
type Condition struct {
	Name Name
	// Accepts must be safe for concurrent use, and must not keep the text.
	Accepts func(text string) bool
	// Only, if set, is the one text that it accepts.
	Only string
}

// Context is a list of properties with distinct names. Contexts are short, so
// a slice beats a map.
type Context []Property

// Lookup finds a property by name.
func (c Context) Lookup(name Name) (Property, bool) {
	for i := range c {
		if c[i].Name == name {
			return c[i], true
		}
	}
	return Property{}, false
}

// Set replaces the property of p's name in place, or appends p.
func (c Context) Set(p Property) Context {
	for i := range c {
		if c[i].Name == p.Name {
			c[i] = p
			return c
		}
	}
	return append(c, p)
}

// Fill appends those properties of outer whose names c lacks.
func (c Context) Fill(outer Context) Context {
	own := c
	for _, p := range outer {
		if _, found := own.Lookup(p.Name); !found {
			c = append(c, p)
		}
	}
	return c
}

// Properties is what a filter or a file name reads: a Context or a *Message.
type Properties interface {
	Lookup(name Name) (Property, bool)
}
