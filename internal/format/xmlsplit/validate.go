package xmlsplit

import (
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xsd"
)

func (w *walk) validateAgainstOwnSchema() {
	if w.deployed == nil || w.failure != nil {
		return
	}
	if w.root == nil { // once for each pass
		var failure *message.Failure
		if w.schema, failure = xmldoc.SchemaOf(w.deployed); failure != nil {
			w.fail(failure.Code, "%s", failure.Message)
			return
		}
		w.root = w.schema.Element(w.deployed.Root)
	}
	w.validate(w.schema, w.root)
}

// validate adds a validator. A document has two where it must satisfy both its
// own schema and another declaration that its envelope's schema imports.
func (w *walk) validate(schema *xsd.Schema, declared *xsd.Element) {
	n := len(w.validators)
	if w.failure != nil || n > 0 && declared.Source == w.root.Source {
		return
	}
	w.validators = append(w.validators, &w.validatorStore[n])
	w.validators[n].Reset(schema, declared)
}

// matchBody counts the current element against the content model of its
// envelope's container, and finds the declaration that it must satisfy, if any.
func (w *walk) matchBody(outer *walk) {
	if !outer.lastAdmitted {
		outer.validators[0].Stray(w.scanner)
		return
	}
	declared, wildcard := outer.validators[0].Child(w.scanner)
	if w.importedBy, w.imported = outer.schema, declared; declared == nil && wildcard != nil {
		w.applyWildcard(outer.deployed, wildcard)
	}
}

// matchAlone is matchBody for a document whose envelope is gone.
func (w *walk) matchAlone(envelope *catalog.Type) {
	var failure *message.Failure
	if w.importedBy, failure = xmldoc.SchemaOf(envelope); failure != nil {
		w.fail(failure.Code, "%s", failure.Message)
	} else if declared := envelope.DeclarationFor(w.scanner.Name()); declared != nil {
		w.imported = declared
	} else if wildcard := envelope.WildcardFor(w.scanner.Name()); wildcard != nil {
		w.applyWildcard(envelope, wildcard)
	} else {
		w.imported = w.importedBy.Element(w.scanner.Name())
	}
}

func (w *walk) applyWildcard(envelope *catalog.Type, wildcard *xsd.Wildcard) {
	if wildcard.Process == xsd.Skip {
		return
	}
	if w.imported = w.importedBy.Element(w.scanner.Name()); w.imported == nil && wildcard.Process == xsd.Strict {
		w.fail(message.InvalidDocument, `the xs:any in %s is strict, and that schema does not import a declaration of %s; import it, or set processContents="lax"`,
			envelope.File, w.Type)
	}
}

// collectViolations lets what the validators found stand as the failure. It
// says more than a failed promotion of the same value does.
func (w *walk) collectViolations(code message.Code) {
	for _, v := range w.validators {
		if failure := xmldoc.Violations(code, v.Errors()); failure != nil {
			w.failure = failure
			return
		}
	}
}
