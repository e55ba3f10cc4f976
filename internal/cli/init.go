package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/scaffold"
	"github.com/postroom-io/postroom/internal/wording"
)

type initOptions struct {
	sample, items    string
	bodies, promotes []string
	run              bool
	// format is that of the sample, once it has been read.
	format scaffold.Format
}

func newInitCommand() *cobra.Command {
	var options initOptions
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a working application: an example, or one made from your sample",
		Long: `Write a working application into DIR: postroom.yaml and its schemas.

Alone it writes an example with an envelope to try. With --from it infers the
schemas from a sample of your own, of any size. No file is ever overwritten.`,
		Example: `  postroom init demo --run
  postroom init orders --from sample.xml --body /Batch/Orders --promote Region=/Order/Region
  postroom init orders --from sample.csv --promote Region
  postroom init orders --from sample.json --items /orders --promote Region=/Item/region`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one folder to write, as in `postroom init demo`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return options.write(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.sample, "from", "", "infer the schemas from this `file`: XML, JSON, or CSV with a heading row")
	flags.StringVar(&options.items, "items", "", "the `path` of the JSON array that holds the documents, such as /orders")
	flags.StringArrayVar(&options.bodies, "body", nil, "the `path` of the element that holds the documents (repeat for nested envelopes)")
	flags.StringArrayVar(&options.promotes, "promote", nil, "a property to route on, as `NAME=PATH` from the root of a document or envelope, or a column of a CSV file (repeat for each)")
	flags.BoolVar(&options.run, "run", false, "then run the application on its example or sample")
	return cmd
}

func (o *initOptions) write(cmd *cobra.Command, dir string) error {
	app, err := o.application(cmd)
	if err != nil {
		return err
	}
	// The engine deletes what it takes from its drop folder.
	drop := filepath.Join(dir, scaffold.DropFolder)
	if waiting, _ := os.ReadDir(drop); o.run && len(waiting) > 0 {
		return fmt.Errorf("%s holds files that --run would take; choose another folder", drop)
	}
	app = append(app, scaffold.ForGit(dir, "data", "in", "out")...)
	if err := app.Write(dir); err != nil {
		return err
	}
	input := o.sample
	if input == "" {
		input = filepath.Join(dir, scaffold.ExampleInput)
	}
	config := filepath.Join(dir, scaffold.ConfigFile)
	test, err := writeFirstTest(cmd.Context(), config, input)
	if err != nil {
		return err
	} else if test != "" {
		app = append(app, scaffold.File{Name: test})
	}
	o.describe(cmd.OutOrStdout(), dir, app, fmt.Sprintf("postroom run -c %s --until-idle %s", wording.ShellWord(config), wording.ShellWord(input)))
	if !o.run {
		return nil
	}
	run := newRootCommand()
	run.SetArgs([]string{"run", "--config", config, "--until-idle", "--", input})
	run.SetOut(cmd.OutOrStdout())
	run.SetErr(cmd.ErrOrStderr())
	return run.ExecuteContext(cmd.Context())
}

func (o *initOptions) application(cmd *cobra.Command) (scaffold.App, error) {
	if o.sample == "" {
		if len(o.bodies)+len(o.promotes)+len(o.items) > 0 {
			return nil, errors.New("--body, --items and --promote describe a sample; name it with --from")
		}
		return scaffold.Example()
	}
	if o.sample == "-" {
		return nil, errors.New("--from needs a file, since the sample is read again when it is run")
	}
	sample, size, err := openInput(cmd, o.sample)
	if err != nil {
		return nil, err
	}
	defer sample.Close()
	bar := newProgress(cmd.ErrOrStderr(), "reading "+printable(o.sample), size, true)
	defer bar.clear()
	buffered := bufio.NewReader(io.TeeReader(sample, bar))
	head, _ := buffered.Peek(buffered.Size()) // reading on meets any error again
	var app scaffold.App
	if o.format = scaffold.FormatOf(head, filepath.Ext(o.sample)); o.items != "" && o.format != scaffold.JSON {
		return nil, fmt.Errorf("%s is not JSON; leave --items out", o.sample)
	}
	switch o.format {
	case scaffold.JSON:
		if len(o.bodies) > 0 {
			return nil, fmt.Errorf("%s is JSON; name the array that holds its documents with --items, and leave --body out", o.sample)
		}
		app, err = scaffold.InferJSON(buffered, filepath.Ext(o.sample), o.items, o.promotes)
	case scaffold.Flat:
		if len(o.bodies) > 0 {
			return nil, fmt.Errorf("%s is not XML, and each of its rows is a document; leave --body out", o.sample)
		}
		app, err = scaffold.InferFlat(buffered, filepath.Ext(o.sample), o.promotes)
	default:
		var wishes scaffold.Wishes
		if wishes, err = o.wishes(); err != nil {
			return nil, err
		}
		app, err = scaffold.Infer(buffered, wishes)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.sample, err)
	}
	return app, nil
}

func (o *initOptions) wishes() (wishes scaffold.Wishes, err error) {
	for _, text := range o.bodies {
		path, err := catalog.ParseBodyPath(text)
		if err != nil {
			return wishes, fmt.Errorf("--body: %w", err)
		}
		wishes.Bodies = append(wishes.Bodies, path)
	}
	for _, text := range o.promotes {
		promote, err := scaffold.ParsePromote(text)
		if err != nil {
			return wishes, fmt.Errorf("--promote: %w", err)
		}
		wishes.Promotes = append(wishes.Promotes, promote)
	}
	return wishes, nil
}

func (o *initOptions) describe(out io.Writer, dir string, app scaffold.App, runCommand string) {
	fmt.Fprintln(out, "Wrote an application:")
	for _, file := range app {
		say(out, "  %s", filepath.Join(dir, file.Name))
	}
	switch {
	case o.sample == "":
		fmt.Fprintf(out, "\n%s is an envelope of orders and an invoice. One order is invalid on purpose.\n", scaffold.ExampleInput)
	case o.format == scaffold.Flat:
		fmt.Fprintln(out, "\nEach row is a document, and every field is text. To have numbers and dates checked, give them types in Row.xsd.")
	case o.format == scaffold.JSON && o.items != "":
		fmt.Fprintln(out, "\nEach item of the array is a document of the type Item, and what stands around it is an Envelope.")
	case o.format == scaffold.JSON:
		fmt.Fprintln(out, "\nEach object at the top is a document of the type Item. To split an array within an object, give its path to --items.")
	case len(o.bodies) == 0:
		fmt.Fprintln(out, "\nThe sample is taken as one document. To split it, give --body the element that holds the documents.")
	}
	if o.run {
		fmt.Fprintf(out, "\n$ %s\n", printable(runCommand))
	} else {
		fmt.Fprintf(out, "\nRun it:\n  %s\n", printable(runCommand))
	}
}
