// Package zip is the stage that opens and writes zip archives.
package zip

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"
	"golang.org/x/text/encoding/charmap"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/codec"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

const (
	magic           = "PK"
	directoryRecord = "PK\x01\x02"
	// encrypted is a bit of an entry's flags.
	encrypted = 1
)

// Decoder opens archives.
type Decoder struct {
	MaxFiles int `yaml:"max_files,omitempty" doc:"The most files and folders in one archive. Default: 100000."`
}

// NewDecoder implements stage.DecoderSettings.
func (d *Decoder) NewDecoder(stage.Setup) (stage.Decoder, error) { return d, nil }

// HoldsSeveralFiles implements stage.Archive.
func (*Decoder) HoldsSeveralFiles() {}

// Decode implements stage.Decoder. It gives the files in the archive's order.
func (d *Decoder) Decode(_ context.Context, in stage.Input, next func(string) io.Writer) error {
	most := cmp.Or(d.MaxFiles, 100_000)
	directory := &directoryReader{ReaderAt: in.Source.Stored, left: 2*most + 10_000} // the search for its start reads some twice
	archive, err := zip.NewReader(directory, in.Source.Size)
	directory.done = true
	switch {
	case directory.left < 0 || archive != nil && len(archive.File) > most:
		return fmt.Errorf("the archive has more than %s; have it sent in parts, or raise max_files", wording.Count(most, "file", "files"))
	case err == nil || errors.Is(err, zip.ErrInsecurePath): // a name is only ever a property here
	case !in.Source.HasPrefix(magic):
		return errors.New("the input is not a zip archive; have it sent as one, or to a location that does not decode")
	default:
		return fmt.Errorf("the zip archive is corrupt or cut short (%w); have it sent again", err)
	}
	for _, file := range archive.File {
		name := nameOf(file)
		if strings.HasSuffix(name, "/") || isLitter(name) {
			continue
		}
		if file.Flags&encrypted != 0 {
			return fmt.Errorf("the entry %s has a password; have it sent without one, or open the archive with a command", wording.Quote(name))
		}
		switch err := extract(file, next(name)); {
		case errors.Is(err, zip.ErrAlgorithm):
			return fmt.Errorf("the entry %s is compressed by method %d; have it sent with Deflate, or open the archive with a command", wording.Quote(name), file.Method)
		case err != nil:
			return fmt.Errorf("the entry %s is corrupt (%w); have the archive sent again", wording.Quote(name), err)
		}
	}
	return nil
}

// directoryReader stops the reading of a directory that is far too long. The
// library keeps all of it in memory, at many times its size.
type directoryReader struct {
	io.ReaderAt
	// left counts the records that may yet be read.
	left int
	done bool
}

func (r *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if !r.done {
		if r.left -= bytes.Count(p[:n], []byte(directoryRecord)); r.left < 0 {
			return 0, errors.New("too many files")
		}
	}
	return n, err
}

func extract(file *zip.File, to io.Writer) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = adapter.Copy(to, content)
	return err
}

// nameOf reads a name that is not UTF-8 in the format's original code page.
// Some Windows programs separate folders with a backslash.
func nameOf(file *zip.File) string {
	name := file.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte has a character
	}
	return strings.ReplaceAll(name, `\`, "/")
}

// isLitter reports what macOS and Windows add to an archive unasked.
func isLitter(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.HasPrefix(name, "__MACOSX/") || base == ".ds_store" || base == "thumbs.db" || base == "desktop.ini"
}

// Complete implements stage.Completer. An archive's directory comes last, so what opens is whole.
func (*Decoder) Complete(_ context.Context, source stage.Source, failure *message.Failure) (stage.Completeness, error) {
	return codec.Completeness(source, magic, failure), nil
}

// Encoder puts each message, or each batch, in an archive of its own.
type Encoder struct {
	Name string `yaml:"name,omitempty" doc:"The name of the one entry, with %Macro% and %Property% references. Default: %MessageID%.xml."`

	template *adapter.Template
}

// NewEncoder implements stage.EncoderSettings.
func (e *Encoder) NewEncoder(setup stage.Setup) (stage.Encoder, error) {
	template, err := adapter.ParseTemplate(cmp.Or(e.Name, "%MessageID%.xml"), adapter.Setup{Dir: setup.Dir, Property: setup.Property})
	return &Encoder{template: template}, err
}

// Encode implements stage.Encoder.
func (e *Encoder) Encode(_ context.Context, w io.Writer, out stage.Output) (stage.Content, error) {
	received := out.ID.Time()
	name, _ := e.template.Expand(&adapter.Outbound{ID: out.ID, Properties: out.Properties}, received, withinOneName)
	archive := zip.NewWriter(w)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: received})
	if err == nil {
		_, err = adapter.Copy(entry, out.Source.Open())
	}
	return stage.Content{MediaType: "application/zip"}, errors.Join(err, archive.Close())
}

// withinOneName keeps a property's value from leading out of the folder in which the archive is opened.
func withinOneName(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || strings.ContainsRune(`/\:`, r) {
			return '_'
		}
		return r
	}, strings.ReplaceAll(value, "..", "__"))
}
