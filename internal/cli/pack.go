package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

type packFlags struct {
	schemas, set            []string
	config, out             string
	settings                config.SendPipeline
	format                  writeFormatFlags
	recoverable, allowEmpty bool
	overwrite, json         bool
}

func newPackCommand() *cobra.Command {
	var f packFlags
	f.settings.Lossless = true
	cmd := &cobra.Command{
		Use:   "pack [--schemas PATH]... [INPUT]...",
		Short: "Put documents into an envelope: the inverse of split",
		Long: `Build an envelope from its schema, and put the documents inside. With --flat,
write them as text, between any header and trailer; with --to-json, as JSON.

An INPUT is an XML file, a folder of them, or the lines of split --json, whose
properties fill the header and trailer. With none, or -, it reads standard input.
Nothing is written unless the envelope is whole. The status is 1 if a document
is refused or left out.`,
		Example: `  postroom split --schemas schemas --json batch.xml | postroom pack --schemas schemas --count Count
  postroom pack --schemas schemas --envelope Batch --set BatchId=B-7 --out batch.xml docs
  postroom pack --schemas schemas --flat Order --header Head --out orders.csv docs`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	addSchemasFlag(cmd, &f.schemas)
	addConfigFlag(cmd, &f.config)
	flags.StringArrayVar(&f.settings.Envelopes, "envelope", nil, "the envelope `type` to build, if the schemas have several (repeat to nest, outermost first)")
	flags.StringArrayVar(&f.set, "set", nil, "give a property, or a /path in the envelope, a value: `NAME=VALUE` (repeat for each)")
	flags.StringVar(&f.settings.Count, "count", "", "put the number of documents in the property or /path of this `name`")
	flags.StringVarP(&f.out, "out", "o", "", "write this `file` instead of standard output")
	flags.BoolVar(&f.overwrite, "overwrite", false, "replace the --out file if it exists")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON; needs --out")
	flags.BoolVar(&f.recoverable, "recoverable", false, "leave each bad document out, and pack the rest")
	flags.BoolVar(&f.allowEmpty, "allow-empty", false, "write an empty envelope if the input has no documents")
	flags.BoolVar(&f.settings.IgnoreMaxOccurs, "ignore-max-occurs", false, "put more documents in an envelope than its schema's maxOccurs allows")
	flags.BoolVar(&f.settings.Validate, "validate", false, "check each document against its own schema")
	flags.BoolVar(&f.settings.AllowUnrecognized, "allow-unrecognized", false, "let XML that has no schema pass")
	flags.StringVar(&f.settings.Charset, "charset", "", "write in the character set of this `name` (default UTF-8)")
	flags.BoolVar(&f.settings.ByteOrderMark, "byte-order-mark", false, "start with a byte order mark")
	flags.BoolVar(&f.settings.OmitDeclaration, "omit-declaration", false, "leave the XML declaration out")
	f.format.add(cmd)
	addLimitFlags(cmd, &f.settings.Limits)
	_ = flags.MarkHidden("limits.interchange_size") // the output has no limit
	cmd.MarkFlagsMutuallyExclusive("schemas", "config")
	return cmd
}

// packReport is what --json prints.
type packReport struct {
	// File is empty if nothing was written.
	File      string        `json:"file"`
	Documents int           `json:"documents"`
	LeftOut   int           `json:"left_out"`
	Errors    []packFailure `json:"errors"`
}

type packFailure struct {
	Source string           `json:"source"`
	Error  *message.Failure `json:"error"`
}

// packer adds the inputs of one command to one batch.
type packer struct {
	*packFlags
	cmd     *cobra.Command
	catalog *catalog.Catalog
	batch   stage.Batch
	bar     *progress
	report  packReport
	// input and document are reused from file to file.
	input    *bufio.Reader
	document bytes.Buffer
}

func (f *packFlags) run(cmd *cobra.Command, inputs []string) error {
	if err := f.check(cmd, inputs); err != nil {
		return err
	}
	cat, err := f.loadSchemas(cmd)
	if err != nil {
		return err
	}
	send, err := f.settings.Build(stage.Setup{Catalog: cat})
	if err != nil {
		return err
	}
	sources, err := listPackSources(inputs, f.out)
	if err != nil {
		return err
	}
	out, err := newWholeOutput(f.out, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	defer out.discard()
	p := packer{packFlags: f, cmd: cmd, catalog: cat, batch: send.Assembler.(stage.Batcher).NewBatch(out, ""), report: packReport{Errors: []packFailure{}}}
	defer p.batch.Discard()
	if err = p.pack(sources); err == nil {
		err = out.publish(f.overwrite)
	}
	return p.conclude(err)
}

func (f *packFlags) check(cmd *cobra.Command, inputs []string) (err error) {
	if f.settings.Format, err = f.format.choice(&f.settings.Envelopes); err != nil {
		return err
	}
	f.settings.Set = map[string]string{}
	for _, entry := range f.set {
		name, value, found := strings.Cut(entry, "=")
		if !found {
			return fmt.Errorf("--set %q has no value; write it as --set BatchId=B-7", entry)
		}
		f.settings.Set[name] = value
	}
	if f.out == "-" {
		f.out = ""
	}
	switch _, err := os.Lstat(f.out); {
	case err == nil && !f.overwrite:
		return fmt.Errorf("%s already exists; name another file, or give --overwrite", f.out)
	case f.json && f.out == "":
		return errors.New("--json reports on standard output, so the envelope needs --out FILE; lines of JSON are read without it")
	case len(inputs) == 0 && isTerminal(cmd.InOrStdin()):
		return errors.New("name the files or folders to pack, or pipe in `postroom split --json`; see `postroom pack --help`")
	}
	return nil
}

func (f *packFlags) loadSchemas(cmd *cobra.Command) (*catalog.Catalog, error) {
	if len(f.schemas) > 0 {
		cat, err := catalog.Load(f.schemas)
		if err != nil {
			return nil, err
		}
		return cat, cat.Err()
	}
	if _, err := os.Stat(f.config); err != nil && !cmd.Flags().Changed("config") {
		if f.format.isJSON {
			return catalog.Load(nil)
		}
		return nil, errors.New("say where the envelope's schema is: give --schemas FOLDER, or --config postroom.yaml")
	}
	app, err := config.Load(f.config, builtin.Parts)
	if err != nil {
		return nil, err
	}
	return app.Catalog, nil
}

func (p *packer) pack(sources []string) error {
	p.bar = newProgress(p.cmd.ErrOrStderr(), "packing documents", -1, false)
	defer p.bar.clear()
	for _, source := range sources {
		if err := p.addSource(source); err != nil {
			return err
		}
	}
	if p.batch.Count() == 0 && p.report.LeftOut > 0 {
		return errReported
	}
	// A command that failed further up the pipe leaves an empty input too.
	if p.batch.Count() == 0 && !p.allowEmpty {
		p.note(sources[0], message.Failf(message.EmptyInput, "there are no documents; give --allow-empty if an empty envelope is wanted"))
		return errReported
	}
	if batch, ok := p.batch.(stage.CountChecker); ok {
		for _, name := range batch.Miscounts() {
			say(p.cmd.ErrOrStderr(), "warning: the envelope's %[1]s is not the number of documents packed; give --count %[1]s if it should be", name)
		}
	}
	err := p.batch.Close()
	if failure, ok := errors.AsType[*message.Failure](err); ok {
		p.note("closing the envelope", failure)
		return errReported
	}
	return err
}

// refuse reports a document's failure. It returns any other error as it is,
// and errReported if packing is to stop.
func (p *packer) refuse(source string, err error) error {
	failure, ok := errors.AsType[*message.Failure](err)
	if !ok {
		return err
	}
	p.note(source, failure)
	if !p.recoverable {
		return errReported
	}
	p.report.LeftOut++
	return nil
}

func (p *packer) note(source string, failure *message.Failure) {
	const mostReported = 1000
	switch {
	case !p.json:
		p.bar.clear()
		for _, f := range append([]message.Failure{*failure}, failure.More...) {
			say(p.cmd.ErrOrStderr(), "%s: %v", source, &f)
		}
	case len(p.report.Errors) < mostReported:
		p.report.Errors = append(p.report.Errors, packFailure{source, failure})
	}
}

func (p *packer) conclude(err error) error {
	if err != nil && !errors.Is(err, errReported) {
		return err
	}
	summary := "Nothing was written."
	if err == nil {
		p.report.File, p.report.Documents = p.out, p.batch.Count()
		summary = "Packed " + wording.Count(p.report.Documents, "document", "documents")
		if p.out != "" {
			summary += " into " + p.out
		}
		if p.report.LeftOut > 0 {
			summary, err = summary+"; left out "+wording.Count(p.report.LeftOut, "that was suspended or refused", "that were suspended or refused"), errReported
		}
		summary += "."
	}
	if p.json {
		return cmp.Or(writeJSON(p.cmd.OutOrStdout(), p.report), err)
	}
	say(p.cmd.ErrOrStderr(), "%s", summary)
	return err
}
