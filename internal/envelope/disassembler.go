package envelope

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// DisassemblerOptions are the settings of BizTalk's XML Disassembler, and ours.
type DisassemblerOptions struct {
	Recoverable       bool
	Validate          bool
	ValidateEnvelope  bool
	AllowUnrecognized bool
	// Envelopes and Documents list the types allowed; empty allows any.
	Envelopes, Documents []string
	// Body makes every root an envelope with this Body XPath.
	Body   string
	Limits xmlscan.Limits
}

// Disassembler cuts interchanges into documents. It is safe for concurrent use.
type Disassembler struct {
	options              DisassemblerOptions
	catalog              *catalog.Catalog
	envelopes, documents TypeList
	body                 catalog.Path
	plans                sync.Map // of planKey to *plan, made on first use
	runs                 sync.Pool
}

// NewDisassembler checks the options against the catalog.
func NewDisassembler(cat *catalog.Catalog, options DisassemblerOptions) (d *Disassembler, err error) {
	options.Limits.DocumentSize = cmp.Or(options.Limits.DocumentSize, xmlscan.DefaultDocumentSize)
	d = &Disassembler{options: options, catalog: cat}
	if d.envelopes, err = newEnvelopeList(cat, options.Envelopes); err != nil {
		return nil, fmt.Errorf("envelopes: %w", err)
	}
	if d.documents, err = NewTypeList(cat, options.Documents); err != nil {
		return nil, fmt.Errorf("documents: %w", err)
	}
	if options.Body != "" {
		if d.body, err = catalog.ParseBodyPath(options.Body); err != nil {
			return nil, fmt.Errorf("body: %w", err)
		}
		if len(cat.Types()) == 0 {
			d.options.AllowUnrecognized = true
		}
	}
	return d, nil
}

// Input is one interchange to disassemble.
type Input struct {
	Reader io.Reader
	// Again, if set, gives the same bytes until the result is closed, so that
	// the bodies need no temporary file.
	Again io.ReaderAt
	// Charset is the character set that the transport named, if any.
	Charset string
	// Interchange is shared by the messages. Its context gains the source's character set.
	Interchange *message.Interchange
	// Alone is set where the input is the body of that message, a document that
	// was suspended alone. It inherits as it did, and keeps its place.
	Alone *message.Message
	// TempDir is where a large result waits; empty means the system's folder.
	TempDir string
	// FailuresOnly makes every check but keeps no bodies or values, and
	// merely counts the good documents.
	FailuresOnly bool
}

// Disassemble reads all of the input. If the interchange is refused, the error
// is a *message.Failure. Close the result.
func (d *Disassembler) Disassemble(in Input) (*Result, error) {
	r, ok := d.runs.Get().(*run)
	if !ok {
		r = &run{Disassembler: d, kinds: map[xmlscan.Name]*kind{}}
	}
	defer d.runs.Put(r)
	return r.disassemble(in)
}

// TypeList is a list of allowed types, in the order given. Empty allows any.
type TypeList []*catalog.Type

// NewTypeList resolves the names of types or schema files.
func NewTypeList(cat *catalog.Catalog, names []string) (list TypeList, err error) {
	for _, name := range names {
		found, err := cat.Find(name)
		if err != nil {
			return nil, err
		}
		list = append(list, found...)
	}
	return list, nil
}

// newEnvelopeList is NewTypeList for envelopes. A file stands for its envelopes
// alone, as it may declare their documents too.
func newEnvelopeList(cat *catalog.Catalog, names []string) (list TypeList, err error) {
	for _, name := range names {
		found, err := cat.Find(name)
		if err != nil {
			return nil, err
		}
		first := found[0]
		if found = envelopesAmong(found); len(found) == 0 {
			return nil, fmt.Errorf("%s is not an envelope, as %s gives it no Body XPath; list it under documents", first.Name, first.File)
		}
		list = append(list, found...)
	}
	return list, nil
}

func envelopesAmong(types []*catalog.Type) TypeList {
	return slices.DeleteFunc(slices.Clone(types), func(t *catalog.Type) bool { return t.Body == nil })
}

// Allows reports whether the list is empty or has the type.
func (l TypeList) Allows(t *catalog.Type) bool { return len(l) == 0 || slices.Contains(l, t) }

// Refuse says that a type is not on the list, which the named setting holds.
func (l TypeList) Refuse(t *catalog.Type, setting string) *message.Failure {
	return message.Failf(message.TypeNotAllowed, "the type %s is not among the pipeline's %s (%s); add it there, or send it elsewhere", t.Name, setting, l)
}

func (l TypeList) String() string {
	names := make([]string, len(l))
	for i, t := range l {
		names[i] = t.Name
	}
	return strings.Join(names, ", ")
}

// ResolveType finds the one type of a root element. Where several schemas
// declare it, being on the list of preferred types decides.
func ResolveType(cat *catalog.Catalog, root xmlscan.Name, preferred TypeList) (*catalog.Type, *message.Failure) {
	found := cat.Lookup(root)
	if len(found) > 1 {
		listed := slices.DeleteFunc(slices.Clone(found), func(t *catalog.Type) bool { return !slices.Contains(preferred, t) })
		if len(listed) > 0 {
			found = listed
		}
	}
	switch len(found) {
	case 0:
		return nil, unknownType(cat, root)
	case 1:
		return found[0], nil
	}
	files := make([]string, len(found))
	for i, t := range found {
		files[i] = t.File
	}
	return nil, message.Failf(message.AmbiguousType, "the type %s is declared by %s; remove all but one, or list one in the pipeline's documents or envelopes",
		root, strings.Join(files, " and "))
}

func unknownType(cat *catalog.Catalog, root xmlscan.Name) *message.Failure {
	if file := cat.ExcludedBy(root); file != "" {
		return message.Failf(message.UnknownType, "%s declares %s, but its root_reference makes another element the only message type; remove the root_reference", file, root)
	}
	for _, t := range cat.Types() {
		if strings.EqualFold(t.Root.Local(), root.Local()) {
			return message.Failf(message.UnknownType, "no schema declares the type %s, though there is %s; correct the element's namespace or spelling, or add its schema", root, t.Name)
		}
	}
	return message.Failf(message.UnknownType, "no schema declares the type %s; add its schema, or allow unrecognized messages", root)
}
