package postroom

import (
	"context"
	"io"
	"time"

	"github.com/postroom-io/postroom/internal/format/xmlsplit"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform"
)

// MapOptions configures LoadMap.
type MapOptions struct {
	// Schemas are files and folders in which to look for a .btm's schemas, beyond its own project.
	Schemas []string
	// Tables stand in for the methods of external assemblies, by Class.Method. For
	// a stylesheet with no .btm, the key is URI#Method, with the call's namespace.
	Tables map[string]Table
	// Culture is that of the map's C# and sorting. Empty means en-US.
	Culture string
	// Root is the folder below which the map may read files. Empty means its project's, or its own.
	Root string
}

// Table gives the results of an external method that a map calls.
type Table struct {
	// File is CSV, with a column for each argument and the result last.
	File string
	// Separator is the character between columns. Empty means a comma.
	Separator string
	// Default is the result for arguments that no row has. If it is nil, they fail the document.
	Default *string
}

// Map is a BizTalk map or an XSLT 1.0 stylesheet, compiled. It is safe for concurrent use.
type Map struct{ loaded *transform.Map }

// LoadMap compiles a .btm file or a stylesheet. What cannot be run as BizTalk
// would run it is refused here, with its line or functoid.
func LoadMap(path string, options MapOptions) (*Map, error) {
	functions := map[string]transform.Function{}
	for name, table := range options.Tables {
		functions[name] = transform.Function{Table: table.File, Separator: table.Separator, Default: table.Default}
	}
	loaded, _, err := transform.Load(path, transform.Options{Root: options.Root, Schemas: options.Schemas, Functions: functions, Culture: options.Culture})
	if err != nil {
		return nil, err
	}
	return &Map{loaded}, nil
}

// Source is the type of document that the map takes, such as "urn:example:order#Order".
// It is empty for a stylesheet whose templates do not show that.
func (m *Map) Source() string { return m.loaded.SourceType() }

// Apply writes what the map makes of one XML document, in the character set that
// the map asks for. Bad XML, and a map that fails, give a *Failure. After any
// error, discard what was written. The map's clock is the time of the call, in
// the local zone, and its GUIDs are new each time.
func (m *Map) Apply(ctx context.Context, w io.Writer, document []byte) error {
	return published(m.loaded.Run(ctx, w, &transform.Document{Body: document, Received: time.Now(), ID: message.NewID(), OwnCharset: true}))
}

func newMapping(schemas *Schemas, maps []*Map, reading stage.Reading) (*pipeline.Mapping, error) {
	if len(maps) == 0 {
		return nil, nil
	}
	set := &transform.Set{Zone: time.Local, Limits: reading.Limits.Scanner(), XMLOnly: true}
	for _, m := range maps {
		if err := set.Add(m.loaded, m.Source()); err != nil {
			return nil, err
		}
	}
	inspector, err := xmlsplit.NewOutputInspector(schemas.catalog, reading)
	return &pipeline.Mapping{Maps: set, Inspector: inspector}, err
}
