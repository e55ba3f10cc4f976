// Package catalog knows the deployed schemas: which roots are message types,
// which of those are envelopes, and what each one promotes.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// Catalog is a set of deployed schemas. It is safe for concurrent use.
type Catalog struct {
	files      []*xsd.File
	types      []*Type
	byRoot     map[xmlscan.Name][]*Type
	properties []message.Definition
	problems   []Problem
	// excluded holds the file of each global element that a root_reference leaves out.
	excluded map[xmlscan.Name]string
	// incomplete holds the paths of the files that lack something they import or include.
	incomplete map[string]bool
}

// Load reads XSD files, and folders searched for them. Its error is one of
// I/O; faults in the schemas are kept for Problems and Err.
func Load(paths []string) (*Catalog, error) {
	set, err := xsd.Load(paths)
	if err != nil {
		return nil, err
	}
	return read(set), nil
}

// LoadFS is Load within a file system.
func LoadFS(source fs.FS, paths []string) (*Catalog, error) {
	set, err := xsd.LoadFS(source, paths)
	if err != nil {
		return nil, err
	}
	return read(set), nil
}

// Types lists the message types, by name.
func (c *Catalog) Types() []*Type { return c.types }

// Lookup returns the types with that root. More than one means that the root
// is ambiguous.
func (c *Catalog) Lookup(root xmlscan.Name) []*Type { return c.byRoot[root] }

// ExcludedBy returns the schema, if any, that declares a root but whose
// root_reference names another.
func (c *Catalog) ExcludedBy(root xmlscan.Name) (file string) { return c.excluded[root] }

// Properties lists every property that a schema declares or promotes.
func (c *Catalog) Properties() []message.Definition { return c.properties }

// Promoted lists, once each, the properties and distinguished fields that some
// type ties to a node.
func (c *Catalog) Promoted() (definitions []message.Definition) {
	seen := map[message.Name]bool{}
	for _, t := range c.types {
		for _, p := range t.Promotions {
			if !seen[p.Name] {
				seen[p.Name], definitions = true, append(definitions, p.Definition)
			}
		}
	}
	return definitions
}

// Problems lists what loading found, by file and line. Audit looks further.
func (c *Catalog) Problems() []Problem { return c.problems }

// Err joins the problems that are errors. Work on messages should not start
// with any, since a type or a promotion would be missing.
func (c *Catalog) Err() error {
	const most = 10
	var faults []error
	for _, p := range c.problems {
		if p.Severity == Error {
			faults = append(faults, errors.New(p.String()))
		}
	}
	if len(faults) > most {
		faults = append(faults[:most], fmt.Errorf("and %d more; `postroom check` lists them all", len(faults)-most))
	}
	return errors.Join(faults...)
}

// Audit compiles every schema, and returns Problems together with the faults
// that would show only when a message is validated. Those that may follow from
// an import that was not found are warnings.
func (c *Catalog) Audit() []Problem {
	problems := slices.Clone(c.problems)
	for _, file := range c.files {
		for _, p := range file.Schema().Problems() {
			if !p.Warning && c.incomplete[p.File] {
				p.Warning, p.Message = true, p.Message+" (only validation needs this)"
			}
			problems = append(problems, fromXSD(p))
		}
	}
	return tidy(problems)
}

// Severity says whether a problem stops work.
type Severity string

// The severities.
const (
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Problem is something wrong in a file.
type Problem struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
}

// IsWarning reports whether work can go on all the same.
func (p Problem) IsWarning() bool { return p.Severity == Warning }

// String returns file:line: message, the form that editors can follow.
func (p Problem) String() string {
	where := p.File
	if p.Line > 0 {
		where += fmt.Sprintf(":%d", p.Line)
	}
	if p.IsWarning() {
		return where + ": warning: " + p.Message
	}
	return where + ": " + p.Message
}

func fromXSD(p xsd.Problem) Problem {
	severity := Error
	if p.Warning {
		severity = Warning
	}
	return Problem{Severity: severity, File: p.File, Line: p.Line, Message: p.Message}
}

// tidy sorts problems, and merges those that several schemas found in a file they share.
func tidy(problems []Problem) []Problem {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}
