package postroom

import (
	"context"
	"io"
	"io/fs"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Schemas is a set of deployed schemas. It is safe for concurrent use.
type Schemas struct {
	catalog   *catalog.Catalog
	validator *xmldoc.Validator
}

// LoadSchemas reads XSD files, and folders of them at any depth. The error
// gives the file and line of each schema that cannot be used.
func LoadSchemas(paths ...string) (*Schemas, error) { return newSchemas(catalog.Load(paths)) }

// LoadSchemasFS is like [LoadSchemas] within a file system, such as an [embed.FS].
// With no paths it reads every schema there.
func LoadSchemasFS(files fs.FS, paths ...string) (*Schemas, error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	return newSchemas(catalog.LoadFS(files, paths))
}

func newSchemas(cat *catalog.Catalog, err error) (*Schemas, error) {
	if err == nil {
		err = cat.Err()
	}
	if err != nil {
		return nil, err
	}
	validator, err := xmldoc.NewValidator(cat, nil, false, xmlscan.Limits{})
	return &Schemas{cat, validator}, err
}

// Validate checks one XML document, as it streams past, against the schema of
// its root. An envelope is checked as a whole, and not split. The error is a
// *Failure if the document is at fault.
func (s *Schemas) Validate(ctx context.Context, document io.Reader) error {
	return published(s.validator.Check(pipeline.Guard(ctx, document, stage.Limits{}), ""))
}
