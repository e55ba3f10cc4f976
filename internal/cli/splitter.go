package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
)

// splitter runs one pipeline over the inputs of one command. It is the route.Outlet of the current one.
type splitter struct {
	cmd      *cobra.Command
	charset  string
	pipeline *pipeline.Receive
	// receiver and location are set where a receive location is used.
	receiver *route.Receiver
	location *config.Location

	report     splitReport
	files      *documentFiles // nil without --out
	needBodies bool
	toTerminal bool // standard output is one
	failed     bool

	source string
	bar    *progress
}

// splitReport is told what becomes of each input, in order. What fails comes
// with the ports that take its error message, if any do.
type splitReport interface {
	refused(source string, failure *message.Failure, ports []string) error
	document(source string, m *message.Message, ports []string, file string) error
	accepted(source string, found int, types []stage.TypeCount) error
}

// split handles the current input. Its error is one of I/O.
func (s *splitter) split() error {
	reader, size, err := openInput(s.cmd, s.source)
	if err != nil {
		return err
	}
	defer reader.Close()
	s.bar = newProgress(s.cmd.ErrOrStderr(), "reading "+printable(filepath.Base(s.source)), size, true)
	defer func() { s.bar.clear() }()
	source := stage.Source{Stream: io.TeeReader(reader, s.bar), Size: size, Charset: s.charset}
	if file, ok := reader.(io.ReaderAt); ok && size >= 0 && (size >= rereadSize || s.receiver != nil) {
		source.Stream, source.Stored = nil, progressAt{file, s.bar}
	} else if s.receiver != nil {
		copied := spool.New("")
		defer copied.Close()
		if _, err := io.Copy(copied, source.Stream); err != nil {
			return err
		}
		source.Stream, source.Stored, source.Size = nil, copied, copied.Size()
	}
	if s.receiver == nil {
		return s.disassemble(source)
	}
	arrival := route.Arrival{Location: s.location, Source: source, BeginOnce: true}
	if path, err := filepath.Abs(s.source); err == nil && s.source != "-" { // a command may read it
		arrival.Context = message.Context{message.FileReceivedFileName.With(path)}
	}
	outcome, err := s.receiver.Receive(s.cmd.Context(), arrival, s)
	if s.bar.clear(); err != nil || outcome.Failure != nil {
		return err
	}
	return s.report.accepted(s.source, outcome.Published+outcome.Routed+outcome.Suspended, outcome.Types)
}

// disassemble is split with no location, and so with no routing.
func (s *splitter) disassemble(source stage.Source) error {
	in := stage.Input{Source: source, Interchange: &message.Interchange{ID: message.NewID()}, FailuresOnly: !s.needBodies}
	processed, err := s.pipeline.Process(s.cmd.Context(), in, pipeline.Start{})
	if err != nil {
		return err
	}
	defer processed.Close()
	if processed.Failure != nil {
		return s.Add(&message.Message{Failure: processed.Failure}, nil)
	}
	found := processed.Documents.Counts().Found
	s.Begin(box.Intake{Found: found})
	for m, err := range processed.Documents.Messages() {
		if err == nil {
			err = s.Add(m, nil)
		}
		if err != nil {
			return err
		}
	}
	s.bar.clear()
	return s.report.accepted(s.source, found, processed.Documents.Types())
}

// Begin implements route.Outlet.
func (s *splitter) Begin(intake box.Intake) {
	s.bar.clear()
	progressTo := s.cmd.ErrOrStderr()
	if s.files == nil && s.toTerminal {
		progressTo = io.Discard // the lines themselves show progress
	}
	s.bar = newProgress(progressTo, "writing "+printable(filepath.Base(s.source)), int64(intake.Found), false)
	s.files.begin(s.source, intake.Found)
}

// Add implements route.Outlet.
func (s *splitter) Add(m *message.Message, ports []string) (err error) {
	m = cmp.Or(m.Failed, m)
	if s.failed = s.failed || m.Failure != nil; m.Sequence == 0 {
		s.bar.clear()
		return s.report.refused(s.source, m.Failure, ports)
	}
	if m.Stream != nil && s.needBodies {
		if m.Body, err = io.ReadAll(m.Stream); err != nil {
			return err
		}
	}
	var file string
	if m.Failure == nil && s.files != nil {
		if file, err = s.files.write(m); err != nil {
			return err
		}
	}
	s.bar.add(1)
	return s.report.document(s.source, m, ports, file)
}

// progressAt shows how far a file has been read, however often that is done.
type progressAt struct {
	file io.ReaderAt
	bar  *progress
}

func (p progressAt) ReadAt(into []byte, offset int64) (int, error) {
	n, err := p.file.ReadAt(into, offset)
	if further := offset + int64(n) - p.bar.done; further > 0 {
		p.bar.add(further)
	}
	return n, err
}

// openInput opens a file, or standard input for "-". The size is -1 if unknown.
func openInput(cmd *cobra.Command, source string) (_ io.ReadCloser, size int64, _ error) {
	if source == "-" {
		return io.NopCloser(cmd.InOrStdin()), -1, nil
	}
	info, err := os.Stat(source)
	if size = -1; err == nil && info.Mode().IsRegular() {
		size = info.Size()
	} else if err == nil && info.IsDir() {
		return nil, 0, fmt.Errorf("%s is a folder; name the files in it", source)
	}
	file, err := os.Open(source)
	return file, size, err
}

// rereadSize is the size from which a file's bodies are read again, not spooled.
// That saves as much temporary space, but a file that changes meanwhile ends the
// output early, with an error.
const rereadSize = 256 << 20
