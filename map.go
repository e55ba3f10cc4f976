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
	// Tables stand in for the methods of external assemblies. Each is the path of
	// a CSV file, by Class.Method, with a column for each argument and the result last.
	Tables map[string]string
	// Culture is that of the map's C# and sorting. Empty means en-US.
	Culture string
	// Root is the folder below which the map may read files. Empty means its project's, or its own.
	Root string
}

// Map is a BizTalk map or an XSLT 1.0 stylesheet, compiled. It is safe for concurrent use.
type Map struct{ loaded *transform.Map }

// LoadMap compiles a .btm file or a stylesheet. What cannot be run as BizTalk
// would run it is refused here, with its line or functoid.
func LoadMap(path string, options MapOptions) (*Map, error) {
	functions := map[string]transform.Function{}
	for name, table := range options.Tables {
		functions[name] = transform.Function{Table: table}
	}
	loaded, _, err := transform.Load(path, transform.Options{Root: options.Root, Schemas: options.Schemas, Functions: functions, Culture: options.Culture})
	if err != nil {
		return nil, err
	}
	return &Map{loaded}, nil
}

// Source is the type of document that the map takes, or "" if it does not show.
func (m *Map) Source() string { return m.loaded.SourceType() }

// Apply writes what the map makes of one XML document, in the character set that
// the map asks for. Bad XML, and a map that fails, give a *Failure. After any
// error, discard what was written.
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
