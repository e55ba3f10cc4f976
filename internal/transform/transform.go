// Package transform loads and runs maps: XSLT 1.0 stylesheets and BizTalk's
// .btm files, with their C# and the tables that stand in for external methods.
package transform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/btproj"
	"github.com/postroom-io/postroom/internal/dotnet"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/transform/btm"
	"github.com/postroom-io/postroom/internal/transform/csharp"
	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/transform/xslt"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Options configures Load.
type Options struct {
	// Root is the folder below which a stylesheet may read other files. The
	// default is the folder of the map's BizTalk project, or else its own.
	Root string
	// Schemas are further files and folders in which to look for a .btm's schemas.
	Schemas []string
	// Functions stand in for the methods of external assemblies, by name.
	Functions map[string]Function
	// Culture is that of C# and of xsl:sort. The default is en-US.
	Culture string
}

// Map is a loaded map. It is safe for concurrent use.
type Map struct {
	// File is as it was given to Load. Name, which starts out the same, is what failures call it.
	File, Name string
	// Source and Target are the root elements of its input and output. Each is zero if it cannot be told.
	Source, Target xmlscan.Name
	// Design is nil unless it is a .btm that runs as it was drawn.
	Design *btm.Design
	// Sheets are its stylesheets as they were when it was loaded, the main one first.
	Sheets []Sheet

	sheet *xslt.Stylesheet
	grid  *btm.Map // nil for a stylesheet
}

// Error is why a map was refused, or failed.
type Error struct {
	File string
	// Line is 0 where Place names a functoid or link instead, or the whole file is meant.
	Line    int
	Place   string
	Message string
	// Design is that of a refused .btm, if its file could be read.
	Design *btm.Design
}

func (e *Error) Error() string {
	switch {
	case e.Place != "":
		return fmt.Sprintf("%s: %s: %s", e.File, e.Place, e.Message)
	case e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	}
	return e.File + ": " + e.Message
}

// IsGrid reports whether a file is a .btm, as opposed to a stylesheet.
func IsGrid(file string) bool { return strings.EqualFold(filepath.Ext(file), ".btm") }

// Load compiles the map in a file. A fault of the map is an *Error. Even then
// it returns the files that it read or looked for, which are those to watch.
func Load(file string, options Options) (_ *Map, read []string, err error) {
	m, read := &Map{File: file, Name: file}, []string{file}
	if _, known := dotnet.FindCulture(cmp.Or(options.Culture, "en-US")); !known {
		return nil, read, fmt.Errorf("the culture %s is not known; there are %s", wording.Quote(options.Culture), dotnet.CultureNames)
	}
	extensions := &extensions{options: options}
	compile := xslt.Options{Root: cmp.Or(options.Root, btproj.Folder(filepath.Dir(file))), Language: options.Culture, Extensions: extensions.start}
	if IsGrid(file) {
		if m.grid, err = btm.Compile(file, btm.Options{Schemas: options.Schemas}); err != nil {
			if refusal, ok := errors.AsType[*btm.Error](err); ok {
				read = distinct(read, refusal.Files)
			}
			return nil, read, m.explain(err)
		}
		read, extensions.classes = append(read, m.grid.Files...), m.grid.Classes
		file, compile.Source = cmp.Or(m.grid.File, file), m.grid.XSLT
		m.Source, m.Target, m.Design = m.grid.Source, m.grid.Target, m.grid.Design
	}
	sheet, sheets, err := xslt.Compile(file, compile)
	if read = distinct(read, sheets, extensions.read); err != nil {
		return nil, read, m.explain(err)
	}
	m.sheet, m.Source, m.Target = sheet, cmp.Or(m.Source, sheet.Source), cmp.Or(m.Target, sheet.Target)
	if m.Sheets, err = readSheets(Sheet{filepath.Clean(file), compile.Source}, sheets); err != nil {
		return nil, read, err
	}
	return m, read, nil
}

// explain gives the errors of the compilers one form, with the place as the map's author knows it.
func (m *Map) explain(err error) error {
	var e Error
	if grid, ok := errors.AsType[*btm.Error](err); ok {
		return &Error{File: grid.File, Place: grid.Place, Message: grid.Message, Design: grid.Design}
	} else if script, ok := errors.AsType[*csharp.Error](err); ok {
		e = Error{File: script.File, Line: script.Line, Message: script.Message}
	} else if sheet, ok := errors.AsType[*xslt.Error](err); ok {
		e = Error{File: sheet.File, Line: sheet.Line, Message: sheet.Err.Error()}
	} else {
		return err
	}
	if m.grid != nil && e.File == filepath.Clean(m.File) {
		e.Line, e.Place = 0, cmp.Or(m.grid.Origin(e.Line), fmt.Sprintf("line %d of its XSLT", e.Line))
		// The expression around the call is ours, and means nothing to the map's author.
		if table, ok := errors.AsType[tableError](err); ok {
			e.Message = table.Error()
		} else if missing, ok := errors.AsType[missingError](err); ok {
			e.Message = missing.Error()
		}
	}
	e.Design = m.Design
	return &e
}

// Method is "xml", "html" or "text". A stylesheet that names none gives "xml".
func (m *Map) Method() string { return cmp.Or(m.sheet.Method(), "xml") }

// Charset names the encoding that the map asks for, in lower case.
func (m *Map) Charset() string { return m.sheet.Charset() }

// Document is the input of a run, and its circumstances.
type Document struct {
	// Body is the XML, unless Reader is set, which then has Size bytes.
	Body   []byte
	Reader io.Reader
	Size   int64
	// File is what document() resolves the document's own references against. The default is the root folder.
	File string
	// Received is the map's clock, and its Location the local zone. GUIDs derive from ID.
	Received time.Time
	ID       message.ID
	Limits   xmlscan.Limits
	// KeepSpace keeps text that is only white space, which BizTalk drops by default.
	KeepSpace bool
	// OwnCharset writes the output in the map's Charset. Otherwise it is UTF-8.
	OwnCharset bool
	// OnMessage is given the text of each xsl:message. It may be nil.
	OnMessage func(string)

	turn xpath.Turn
}

// Run writes the mapped document to w, in one call if it is small. After an error, discard what was written.
//
// Bad input, and a map that fails, give a *message.Failure. The errors of ctx,
// d.Reader and w are returned as they are.
func (m *Map) Run(ctx context.Context, w io.Writer, d *Document) error {
	if limit := cmp.Or(d.Limits.DocumentSize, xmlscan.DefaultDocumentSize); max(d.Size, int64(len(d.Body))) > limit {
		return message.Failf(message.LimitExceeded, "%s", xmlscan.TooLarge(limit))
	}
	err := m.sheet.Transform(ctx, w, &xslt.Input{
		Body: d.Body, Reader: d.Reader, Size: int(d.Size), File: d.File, KeepSpace: d.KeepSpace, UTF8: !d.OwnCharset,
		Now: d.Received, Seed: d.ID, Scanner: d.Limits, OnMessage: d.OnMessage, Turn: d.turn,
	})
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](m.explain(err)); ok {
		return m.failure(e)
	}
	if errors.Is(err, xpath.ErrTooLarge) {
		return message.Failf(message.LimitExceeded, "%v", err)
	}
	return xmldoc.ScanError(err)
}
