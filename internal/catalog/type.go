package catalog

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// Type is a message type: a root element of one schema.
type Type struct {
	// Name is namespace#root, or the bare root where there is no namespace.
	Name string
	Root xmlscan.Name
	// File and Line locate the root's declaration.
	File string
	Line int
	// StrongName is the schema's file name, with +Root if it has several roots.
	StrongName string
	// Body selects the element that holds the documents. It is nil unless the
	// type is an envelope.
	Body Path
	// Wildcards are the xs:any directly under the body.
	Wildcards  []Wildcard
	Promotions []Promotion

	// container is the type of the body, if the schema gives it one.
	container *xsd.Type
	// declared holds the elements that stand beside the wildcards.
	declared []*xsd.Element
	schema   *xsd.File
}

// Promotion ties a node to a property. A distinguished field is one whose
// property is not Promoted.
type Promotion struct {
	message.Definition
	Path Path
	// Default is the schema's default or fixed value for the node, if it has one.
	Default *string
	// NodeType is the type that the schema gives the node, if it is known.
	NodeType *xsd.SimpleType
}

// Wildcard is an xs:any under an envelope's body.
type Wildcard struct {
	*xsd.Wildcard
	// Min and Max count in the occurrences of the groups around it.
	Min, Max int
}

// Schema returns the compiled schema, or the fault that keeps it from validating.
func (t *Type) Schema() (*xsd.Schema, error) {
	schema := t.schema.Schema()
	return schema, schema.ErrFor(t.Root)
}

// Declaration returns the root's declaration, as far as it could be compiled,
// or nil.
func (t *Type) Declaration() *xsd.Element { return t.schema.Schema().Element(t.Root) }

// SchemaInfo returns BizTalk's annotations on the type's schema as a whole.
func (t *Type) SchemaInfo() []*xmlscan.Element { return Annotations(t.schema.Tree, "schemaInfo") }

// IsFlat reports whether the type's schema describes a flat file.
func (t *Type) IsFlat() bool {
	standard, _ := setting(t.schema.Tree, "schemaInfo", "standard")
	return standard == flatFileStandard
}

// Admits applies the namespace rule of an envelope's wildcards to a document.
// Elements declared beside them are exempt, and with no wildcard there is no rule.
func (t *Type) Admits(document xmlscan.Name) bool {
	return len(t.Wildcards) == 0 || t.WildcardFor(document) != nil || t.DeclarationFor(document) != nil
}

// DeclarationFor returns the element under an envelope's body that a document
// is, or may be substituted for, or nil. No wildcard governs such a document.
func (t *Type) DeclarationFor(document xmlscan.Name) *xsd.Element {
	for _, e := range t.declared {
		if e.Name == document {
			return e
		}
	}
	if global := t.schema.Schema().Element(document); global != nil && slices.ContainsFunc(t.declared, global.StandsFor) {
		return global
	}
	return nil
}

// WildcardFor returns the first wildcard that allows a document's namespace, or nil.
func (t *Type) WildcardFor(document xmlscan.Name) *xsd.Wildcard {
	for _, w := range t.Wildcards {
		if w.Allows(document.Space()) {
			return w.Wildcard
		}
	}
	return nil
}

// Admitted describes the namespaces that Admits accepts.
func (t *Type) Admitted() string {
	rules := make([]string, len(t.Wildcards))
	for i, w := range t.Wildcards {
		rules[i] = w.String()
	}
	return strings.Join(rules, " or ")
}
