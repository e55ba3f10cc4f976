package xmldoc

import (
	"fmt"
	"io"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// Validator is BizTalk's XML Validator: it checks a whole message against
// the schema of its root. It is safe for concurrent use.
type Validator struct {
	catalog           *catalog.Catalog
	allowed           TypeList
	allowUnrecognized bool
	limits            xmlscan.Limits
	validators        sync.Pool
}

// NewValidator takes the types allowed; none means any.
func NewValidator(cat *catalog.Catalog, documents []string, allowUnrecognized bool, limits xmlscan.Limits) (*Validator, error) {
	allowed, err := NewTypeList(cat, documents)
	if err != nil {
		return nil, fmt.Errorf("documents: %w", err)
	}
	return &Validator{catalog: cat, allowed: allowed, allowUnrecognized: allowUnrecognized, limits: limits}, nil
}

// Check returns a *message.Failure if the message is at fault.
func (v *Validator) Check(r io.Reader, charset string) error {
	s := xmlscan.New(r, xmlscan.Options{Charset: charset, Limits: v.limits})
	defer s.Close()
	var invalid *message.Failure
	for invalid == nil && s.Next() == xmlscan.Start {
		invalid = v.root(s)
	}
	if invalid != nil && invalid.Line == 0 { // a fault of the type, found at the root's start tag
		at := s.Where()
		invalid.Line, invalid.Column, invalid.Path = at.Line, at.Column, at.Path
	}
	if s.Err() != nil || invalid == nil {
		return ScanError(s.Err())
	}
	return invalid
}

func (v *Validator) root(s *xmlscan.Scanner) *message.Failure {
	t, failure := ResolveType(v.catalog, s.Name(), v.allowed)
	switch {
	case failure != nil && failure.Code == message.UnknownType && v.allowUnrecognized:
		s.Skip()
		return nil
	case failure != nil:
		return failure
	case !v.allowed.Allows(t):
		return v.allowed.Refuse(t, "documents")
	}
	schema, failure := SchemaOf(t)
	if failure != nil {
		return failure
	}
	validator, ok := v.validators.Get().(*xsd.Validator)
	if !ok {
		validator = new(xsd.Validator)
	}
	defer v.validators.Put(validator)
	return Violations(message.InvalidDocument, validator.Validate(s, schema))
}
