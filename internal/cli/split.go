package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/pipeline"
	"github.com/postroom-io/postroom/internal/spool"
)

// rereadSize is the size from which a file's bodies are read again, not spooled.
// That saves as much temporary space, but a file that changes meanwhile ends the
// output early, with an error. Tests lower it.
var rereadSize int64 = 256 << 20

type splitFlags struct {
	schemas          []string
	config, location string
	settings         pipeline.ReceiveSettings
	charset, out     string
	json             bool
}

func newSplitCommand() *cobra.Command {
	var f splitFlags
	cmd := &cobra.Command{
		Use:   "split [--schemas PATH]... FILE...",
		Short: "Cut envelopes into documents",
		Long: `Run the receive pipeline over each FILE; - is standard input.

Alone it is a dry run that prints a summary. --out writes a file for each
document, and --json a line. Nothing is written for an input until all of it
is accepted. The status is 1 if anything would be suspended.`,
		Example: `  postroom split --schemas schemas batch.xml
  postroom split --schemas schemas --validate --recoverable --out docs batch.xml
  postroom split --body /Batch/Orders --json batch.xml
  postroom split --config postroom.yaml --location drop batch.xml`,
		Args: expect(cobra.MinimumNArgs(1), "name the files to split, or - for standard input"),
		RunE: f.run,
	}
	flags := cmd.Flags()
	addSchemasFlag(cmd, &f.schemas)
	addConfigFlag(cmd, &f.config)
	flags.StringVar(&f.location, "location", "", "use the pipeline of the receive location of this `name`, and show the routing")
	flags.StringVar(&f.settings.Body, "body", "", "the `path` of the element that holds the documents, such as /Batch/Orders; needs no schema")
	flags.StringVarP(&f.out, "out", "o", "", "write a file for each document in this `folder`")
	flags.BoolVar(&f.json, "json", false, "write a line of JSON for each document")
	flags.BoolVar(&f.settings.Recoverable, "recoverable", false, "suspend each bad document alone, and publish the rest")
	flags.BoolVar(&f.settings.Validate, "validate", false, "check each document against its own schema")
	flags.BoolVar(&f.settings.ValidateEnvelope, "validate-envelope", false, "check each envelope, and enforce its xs:any rules")
	flags.BoolVar(&f.settings.AllowUnrecognized, "allow-unrecognized", false, "let XML that has no schema pass")
	flags.StringArrayVar(&f.settings.Envelopes, "envelope", nil, "allow only this envelope `type` (repeat, outermost first)")
	flags.StringArrayVar(&f.settings.Documents, "document", nil, "allow only this document `type` (repeat for each)")
	flags.StringVar(&f.charset, "charset", "", "read with the character set of this `name`, whatever the XML declaration says")
	addLimitFlags(cmd, &f.settings.Limits)
	cmd.MarkFlagsMutuallyExclusive("schemas", "config")
	cmd.MarkFlagsMutuallyExclusive("schemas", "location")
	return cmd
}

// addLimitFlags names the flags as postroom.yaml and error messages name the limits.
func addLimitFlags(cmd *cobra.Command, limits *pipeline.Limits) {
	addDocumentLimitFlags(cmd, limits)
	cmd.Flags().Func("limits.interchange_size", "the largest `size` of an input (default 16GiB)", func(text string) error {
		return limits.InterchangeSize.UnmarshalText([]byte(text))
	})
}

func addDocumentLimitFlags(cmd *cobra.Command, limits *pipeline.Limits) {
	flags := cmd.Flags()
	flags.IntVar(&limits.Depth, "limits.depth", 0, "the most elements open at once (default 512)")
	flags.IntVar(&limits.Attributes, "limits.attributes", 0, "the most attributes on one element (default 10000)")
	flags.Func("limits.document_size", "the largest `size` of a document (default 256MiB)", func(text string) error {
		return limits.DocumentSize.UnmarshalText([]byte(text))
	})
}

// splitter runs one pipeline over the inputs of one command.
type splitter struct {
	cmd      *cobra.Command
	charset  string
	settings pipeline.ReceiveSettings
	pipeline *pipeline.Receive
	// router and context are set where a receive location is used.
	router  *config.Router
	context message.Context

	report     splitReport
	files      *documentFiles // nil without --out
	needBodies bool
	toTerminal bool // standard output is one
	suspended  bool
}

// splitReport is told what becomes of each input, in order.
type splitReport interface {
	refused(source string, failure *message.Failure) error
	document(source string, m *message.Message, ports []string, file string) error
	accepted(source string, result *pipeline.Result) error
}

func (f *splitFlags) run(cmd *cobra.Command, sources []string) error {
	s, err := f.newSplitter(cmd)
	if err != nil {
		return err
	}
	stdout := bufio.NewWriterSize(cmd.OutOrStdout(), 128<<10)
	if s.report = (&splitSummary{out: stdout, folder: f.out}); f.json {
		s.report = &splitLines{out: stdout, routed: s.router != nil}
	}
	var unread []error
	for _, source := range sources {
		if err := s.split(source); err != nil {
			unread = append(unread, err)
		}
		if s.toTerminal {
			_ = stdout.Flush() // the last Flush reports any error
		}
	}
	if err := cmp.Or(stdout.Flush(), errors.Join(unread...)); err != nil || !s.suspended {
		return err
	}
	return errReported
}

func (f *splitFlags) newSplitter(cmd *cobra.Command) (s *splitter, err error) {
	s = &splitter{cmd: cmd, charset: f.charset, settings: f.settings, needBodies: f.json || f.out != "", toTerminal: isTerminal(cmd.OutOrStdout())}
	standalone := len(f.schemas) > 0 || f.settings.Body != "" || f.settings.AllowUnrecognized
	var cat *catalog.Catalog
	if cmd.Flags().Changed("config") || f.location != "" || !standalone {
		if _, err := os.Stat(f.config); err != nil && !cmd.Flags().Changed("config") && f.location == "" {
			return nil, errors.New("say where the documents are: give --schemas FOLDER, --body /Path/To/Container, or --config postroom.yaml")
		}
		cat, err = s.useLocation(f.config, f.location)
	} else if cat, err = catalog.Load(f.schemas); err == nil {
		err = cat.Err()
	}
	if err != nil {
		return nil, err
	}
	if (s.settings.Validate || s.settings.ValidateEnvelope) && len(cat.Types()) == 0 {
		return nil, errors.New("there are no schemas to validate against; give --schemas")
	}
	if s.pipeline, err = pipeline.NewReceive(cat, s.settings); err != nil {
		return nil, err
	}
	if f.out != "" {
		s.files = &documentFiles{folder: f.out, stems: map[string]int{}}
	}
	return s, nil
}

// useLocation takes a location's pipeline, with the command's switches added, and its routing.
func (s *splitter) useLocation(path, name string) (*catalog.Catalog, error) {
	app, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	location, err := app.Location(name)
	if err != nil {
		return nil, err
	}
	given, base := &s.settings, location.Pipeline
	given.PassThrough = base.PassThrough
	given.Recoverable = given.Recoverable || base.Recoverable
	given.Validate = given.Validate || base.Validate
	given.ValidateEnvelope = given.ValidateEnvelope || base.ValidateEnvelope
	given.AllowUnrecognized = given.AllowUnrecognized || base.AllowUnrecognized
	given.Envelopes, given.Documents = slices.Concat(base.Envelopes, given.Envelopes), slices.Concat(base.Documents, given.Documents)
	given.Body, given.Limits = cmp.Or(given.Body, base.Body), given.Limits.Or(base.Limits)
	s.router, s.context = app.Router(nil), location.Context
	return app.Catalog, nil
}

// split handles one input. Its error is one of I/O.
func (s *splitter) split(source string) error {
	reader, size, err := openInput(s.cmd, source)
	if err != nil {
		return err
	}
	defer reader.Close()
	bar := newProgress(s.cmd.ErrOrStderr(), "reading "+printable(filepath.Base(source)), size, true)
	in := pipeline.Input{
		Reader: io.TeeReader(reader, bar), Size: size, Charset: s.charset,
		Interchange:  &message.Interchange{ID: message.NewID(), Context: slices.Clone(s.context)},
		FailuresOnly: !s.needBodies && s.router == nil,
	}
	if file, ok := reader.(io.ReaderAt); ok && size >= rereadSize {
		in.Again = file
	}
	var whole *spool.Buffer
	if s.settings.PassThrough {
		whole = spool.New("")
		defer whole.Close()
		if _, err := io.Copy(whole, in.Reader); err != nil {
			return err
		}
		in.Reader, in.Size = whole.Reader(), whole.Size()
	}
	result, err := s.pipeline.Process(s.cmd.Context(), in)
	bar.clear()
	if err == nil {
		defer result.Close()
		err = s.publish(source, result, whole)
	}
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		s.suspended = true
		return s.report.refused(source, failure)
	}
	return err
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

func (s *splitter) publish(source string, result *pipeline.Result, whole *spool.Buffer) error {
	var ports []string
	if s.router != nil && (!s.settings.Recoverable || result.Whole) {
		for m, err := range result.Messages() {
			if err != nil {
				return err
			}
			if ports = s.router.Route(ports[:0], m); len(ports) == 0 {
				return config.NoSubscriber(m)
			}
		}
	}
	total := int64(result.Found)
	bar := newProgress(s.cmd.ErrOrStderr(), "writing "+printable(filepath.Base(source)), total, false)
	if s.files == nil && s.toTerminal {
		bar = newProgress(io.Discard, "", total, false) // the lines themselves show progress
	}
	defer bar.clear()
	s.files.begin(source, result.Found)
	for m, err := range result.Messages() {
		if err == nil && whole != nil && s.needBodies {
			m.Body, err = io.ReadAll(whole.Reader())
		}
		if err != nil {
			return err
		}
		if ports = ports[:0]; s.router != nil && m.Failure == nil {
			if ports = s.router.Route(ports, m); len(ports) == 0 {
				m.Failure = config.NoSubscriber(m)
			}
		}
		var file string
		if m.Failure != nil {
			s.suspended = true
		} else if s.files != nil {
			if file, err = s.files.write(m); err != nil {
				return err
			}
		}
		if err := s.report.document(source, m, ports, file); err != nil {
			return err
		}
		bar.add(1)
	}
	bar.clear()
	return s.report.accepted(source, result)
}
