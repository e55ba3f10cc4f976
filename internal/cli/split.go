package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform"
)

type splitFlags struct {
	schemas          []string
	config, location string
	settings         config.ReceivePipeline
	charset, out     string
	json             bool
	format           readFormatFlags
	maps             []string
	mapFlags         mapFlags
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
  postroom split --schemas schemas --flat Order --header Head --json orders.csv
  postroom split --schemas schemas --from-json Order --items /orders batch.json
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
	flags.StringVar(&f.charset, "charset", "", "read with the character set of this `name`, whatever the XML declaration or the schema says")
	flags.StringArrayVar(&f.maps, "map", nil, "run this .btm or XSLT `file` on each document of its source type (repeat for each)")
	f.mapFlags.add(cmd)
	f.format.add(cmd)
	addLimitFlags(cmd, &f.settings.Limits)
	flags.Func("limits.field_size", "the largest `size` of a flat file's field (default 4MiB)", func(text string) error {
		return f.settings.Limits.FieldSize.UnmarshalText([]byte(text))
	})
	cmd.MarkFlagsMutuallyExclusive("schemas", "config")
	cmd.MarkFlagsMutuallyExclusive("schemas", "location")
	return cmd
}

// addLimitFlags names the flags as postroom.yaml and error messages name the limits.
func addLimitFlags(cmd *cobra.Command, limits *stage.Limits) {
	addDocumentLimitFlags(cmd, limits)
	cmd.Flags().Func("limits.interchange_size", "the largest `size` of an input (default 16GiB)", func(text string) error {
		return limits.InterchangeSize.UnmarshalText([]byte(text))
	})
}

func addDocumentLimitFlags(cmd *cobra.Command, limits *stage.Limits) {
	flags := cmd.Flags()
	flags.IntVar(&limits.Depth, "limits.depth", 0, "the most elements open at once (default 512)")
	flags.IntVar(&limits.Attributes, "limits.attributes", 0, "the most attributes on one element (default 10000)")
	flags.Func("limits.document_size", "the largest `size` of a document (default 256MiB)", func(text string) error {
		return limits.DocumentSize.UnmarshalText([]byte(text))
	})
}

func (f *splitFlags) run(cmd *cobra.Command, sources []string) error {
	s, err := f.newSplitter(cmd)
	if err != nil {
		return err
	}
	stdout := bufio.NewWriterSize(cmd.OutOrStdout(), 128<<10)
	if s.report = (&splitSummary{out: stdout, folder: f.out}); f.json {
		s.report = &splitLines{out: stdout, routed: s.receiver != nil}
	}
	var unread []error
	for _, s.source = range sources {
		if err := s.split(); err != nil {
			unread = append(unread, err)
		}
		if s.toTerminal {
			_ = stdout.Flush() // the last Flush reports any error
		}
	}
	if err := cmp.Or(stdout.Flush(), errors.Join(unread...)); err != nil || !s.failed {
		return err
	}
	return errReported
}

func (f *splitFlags) newSplitter(cmd *cobra.Command) (s *splitter, err error) {
	s = &splitter{cmd: cmd, charset: f.charset, needBodies: f.json || f.out != "", toTerminal: isTerminal(cmd.OutOrStdout())}
	if f.out != "" {
		s.files = &documentFiles{folder: f.out, stems: map[string]int{}}
	}
	if f.settings.Format, err = f.format.choice(&f.settings.Envelopes); err != nil {
		return nil, err
	}
	standalone := len(f.schemas) > 0 || f.settings.Body != "" || f.settings.AllowUnrecognized || f.format.json.Root != ""
	if cmd.Flags().Changed("config") || f.location != "" || !standalone {
		if _, err := os.Stat(f.config); err != nil && !cmd.Flags().Changed("config") && f.location == "" {
			return nil, errors.New("say where the documents are: give --schemas FOLDER, --body /Path/To/Container, or --config postroom.yaml")
		}
		return s, f.useLocation(s)
	}
	cat, err := catalog.Load(f.schemas)
	if err == nil {
		err = cmp.Or(cat.Err(), checkValidation(&f.settings, cat))
	}
	if err == nil {
		f.settings.Maps, err = f.loadMaps(time.Local)
	}
	if err == nil {
		s.pipeline, err = f.settings.Build(stage.Setup{Catalog: cat})
	}
	return s, err
}

// loadMaps returns nil without --map. A map that does not show its source type takes every document.
func (f *splitFlags) loadMaps(zone *time.Location) (stage.Transformers, error) {
	if len(f.maps) == 0 {
		return nil, nil
	}
	f.mapFlags.options.Schemas = f.schemas
	set := &transform.Set{Zone: zone, Limits: f.settings.Limits.Scanner(), XMLOnly: true}
	for _, file := range f.maps {
		loaded, err := f.mapFlags.load(file)
		if err == nil {
			err = set.Add(loaded, loaded.SourceType())
		}
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func checkValidation(settings *config.ReceivePipeline, cat *catalog.Catalog) error {
	if (settings.Validate || settings.ValidateEnvelope) && len(cat.Types()) == 0 {
		return errors.New("there are no schemas to validate against; give --schemas")
	}
	return nil
}

// useLocation takes a location's pipeline, with the command's switches added, and its routing.
func (f *splitFlags) useLocation(s *splitter) error {
	app, err := config.Load(f.config, builtin.Parts)
	if err != nil {
		return err
	}
	location, err := app.Location(f.location)
	if err != nil {
		return err
	}
	if location.Disabled != "" {
		return fmt.Errorf("location %q is disabled: %s", location.ID(), location.Disabled)
	}
	settings, given := location.Pipeline, f.settings
	settings.Recoverable = settings.Recoverable || given.Recoverable
	settings.Validate = settings.Validate || given.Validate
	settings.ValidateEnvelope = settings.ValidateEnvelope || given.ValidateEnvelope
	settings.AllowUnrecognized = settings.AllowUnrecognized || given.AllowUnrecognized
	settings.Envelopes, settings.Documents = slices.Concat(settings.Envelopes, given.Envelopes), slices.Concat(settings.Documents, given.Documents)
	settings.Body, settings.Limits = cmp.Or(given.Body, settings.Body), given.Limits.Or(settings.Limits)
	if given.Format != nil {
		settings.Format = given.Format
	}
	if err := checkValidation(&given, app.Catalog); err != nil {
		return err
	}
	if len(f.maps) > 0 { // in place of the port's
		if settings.Maps, err = f.loadMaps(app.Zone); err != nil {
			return err
		}
	}
	s.receiver = &route.Receiver{App: app, Router: route.NewRouter(app, nil)}
	s.location, err = app.WithPipeline(location, settings)
	return err
}
