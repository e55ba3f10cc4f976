package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/transform"
	"github.com/postroom-io/postroom/internal/transform/btm"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

func newMapCommand() *cobra.Command {
	var (
		m        mapper
		flags    mapFlags
		showXSLT bool
	)
	cmd := &cobra.Command{
		Use:   "map [--out DIR] MAP INPUT...",
		Short: "Run a BizTalk map or an XSLT 1.0 stylesheet on files",
		Long: `Run MAP, a .btm or a stylesheet, on each INPUT, and write the results to standard
output or to --out. An INPUT of - is standard input. Nothing is written for an
input that fails. With no INPUT, only check that the map loads.

The status is 0 if all were mapped, 1 if any failed, and 2 if the map was refused
or a file could not be read or written.`,
		Example: "  postroom map OrderToErp.btm order.xml\n  postroom map --out mapped orders.xslt in/*.xml\n  postroom map --xslt OrderToErp.btm",
		Args:    expect(cobra.MinimumNArgs(1), "name the map, and then the files to run it on"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if showXSLT {
				return printXSLT(cmd, args, flags.options.Schemas)
			}
			if err := m.limits.Check(); err != nil {
				return err
			}
			if m.loaded, err = flags.load(args[0]); err != nil {
				return err
			}
			if m.cmd = cmd; len(args) == 1 {
				say(cmd.ErrOrStderr(), "%s: the map loads; name the files to run it on", args[0])
			}
			return m.mapAll(args[1:])
		},
	}
	addSchemasFlag(cmd, &flags.options.Schemas)
	flags.add(cmd)
	cmd.Flags().StringVarP(&m.out, "out", "o", "", "write each result to this `folder`, under its input's name")
	cmd.Flags().BoolVar(&m.overwrite, "overwrite", false, "replace files in --out")
	cmd.Flags().BoolVar(&showXSLT, "xslt", false, "print the stylesheet that a .btm compiles to")
	cmd.Flags().BoolVar(&m.keepSpace, "keep-space", false, "keep input text that is only white space")
	cmd.Flags().TimeVar(&m.now, "now", time.Time{}, []string{time.RFC3339}, "the map's clock and zone, such as 2026-03-01T09:30:00+01:00")
	cmd.Flags().Func("id", "the message `ID` from which the map's GUIDs derive (default a new one)", func(text string) error {
		return m.id.UnmarshalText([]byte(text))
	})
	addDocumentLimitFlags(cmd, &m.limits)
	return cmd
}

func printXSLT(cmd *cobra.Command, args, schemas []string) error {
	if len(args) > 1 || !transform.IsGrid(args[0]) {
		return errors.New("--xslt takes one .btm file, and no input")
	}
	grid, err := btm.Compile(args[0], btm.Options{Schemas: schemas})
	if err != nil {
		return err
	}
	stylesheet := grid.XSLT
	if grid.File != "" {
		if stylesheet, err = os.ReadFile(grid.File); err != nil {
			return err
		}
	}
	_, err = cmd.OutOrStdout().Write(stylesheet)
	return err
}

// mapper is one run of the map command.
type mapper struct {
	cmd                  *cobra.Command
	loaded               *transform.Map
	out                  string
	overwrite, keepSpace bool
	now                  time.Time
	id                   message.ID
	limits               stage.Limits
}

func (m *mapper) mapAll(sources []string) error {
	if err := m.checkResults(sources); err != nil {
		return err
	}
	var outcome error
	unread := 0
	for _, source := range sources {
		err := m.mapFile(source)
		if failure, failed := errors.AsType[*message.Failure](err); failed {
			say(m.cmd.ErrOrStderr(), "%s: %s: %v", source, failure.Code, failure)
			outcome = errReported
		} else if err != nil && len(sources) == 1 {
			return err
		} else if err != nil {
			say(m.cmd.ErrOrStderr(), "%s: %v", source, err)
			unread++
		}
	}
	if unread > 0 {
		return fmt.Errorf("%s could not be read or written", wording.Count(unread, "file", "files"))
	}
	return outcome
}

// checkResults refuses results that would replace each other, an input, or any file unasked.
func (m *mapper) checkResults(sources []string) error {
	if m.out == "" {
		return nil
	}
	taken := map[string]string{}
	for _, source := range sources {
		path := m.resultPath(source)
		key := strings.ToLower(path) // as some file systems see it
		if other := taken[key]; other != "" {
			return fmt.Errorf("the results of %s and %s would both be %s; map them to separate folders", other, source, path)
		}
		taken[key] = source
		input, _ := os.Stat(source)
		if output, err := os.Stat(path); err == nil && os.SameFile(input, output) {
			return fmt.Errorf("the result of %s would replace it; choose another --out", source)
		} else if err == nil && !m.overwrite {
			return fmt.Errorf("%s is already there; move it, or add --overwrite", path)
		}
	}
	return nil
}

// resultPath is "" for standard output.
func (m *mapper) resultPath(source string) string {
	if m.out == "" {
		return ""
	}
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	if source == "-" {
		stem = "stdin"
	}
	return filepath.Join(m.out, stem+map[string]string{"xml": ".xml", "html": ".html", "text": ".txt"}[m.loaded.Method()])
}

func (m *mapper) mapFile(source string) error {
	input, size, err := openInput(m.cmd, source)
	if err != nil {
		return err
	}
	defer input.Close()
	document := transform.Document{
		Reader: input, Size: size, Received: m.now, ID: m.id,
		Limits: m.limits.Scanner(), KeepSpace: m.keepSpace, OwnCharset: true,
		OnMessage: func(text string) { say(m.cmd.ErrOrStderr(), "%s: %s", source, text) },
	}
	if m.now.IsZero() {
		document.Received = time.Now()
	}
	if m.id == (message.ID{}) {
		document.ID = message.NewID()
	}
	if size >= 0 {
		document.File = filepath.Clean(source)
	} else { // the limits depend on the size, which a pipe does not tell
		copied := spool.New("")
		defer copied.Close()
		if _, err := io.Copy(copied, io.LimitReader(input, cmp.Or(document.Limits.DocumentSize, xmlscan.DefaultDocumentSize)+1)); err != nil {
			return err
		}
		document.Reader, document.Size = copied.Reader(), copied.Size()
	}
	output, err := newWholeOutput(m.resultPath(source), m.cmd.OutOrStdout())
	if err != nil {
		return err
	}
	defer output.discard()
	if err := m.loaded.Run(m.cmd.Context(), output, &document); err != nil {
		return err
	}
	if m.out == "" && m.loaded.Method() != "text" && m.loaded.Charset() == "utf-8" {
		if _, err := io.WriteString(output, "\n"); err != nil {
			return err
		}
	}
	return output.publish(m.overwrite)
}
