package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

func newValidateCommand() *cobra.Command {
	var (
		schemas []string
		asJSON  bool
		limits  stage.Limits
	)
	cmd := &cobra.Command{
		Use:   "validate [--schemas PATH]... FILE...",
		Short: "Check files against XSD 1.0 schemas, or only that they are well formed",
		Long: `Check each file against the schema that declares its root element. This is plain
XSD: BizTalk's annotations play no part. With no --schemas, only check that each
file is well-formed XML. A FILE of - is standard input.

The status is 0 if all are valid, 1 if any is not, and 2 if a file cannot be read
or a schema that it needs is broken.`,
		Example: "  postroom validate --schemas Order.xsd order.xml\n  postroom validate --json --schemas ./schemas in/*.xml",
		Args:    expect(cobra.MinimumNArgs(1), "name the files to validate, or - for standard input"),
		RunE: func(cmd *cobra.Command, sources []string) error {
			if err := limits.Check(); err != nil {
				return err
			}
			run := validation{cmd: cmd, asJSON: asJSON, limits: limits.Scanner()}
			if err := run.load(schemas); err != nil {
				return err
			}
			return run.checkAll(sources)
		},
	}
	addSchemasFlag(cmd, &schemas)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each file")
	addDocumentLimitFlags(cmd, &limits)
	return cmd
}

// validation is one run of the validate command.
type validation struct {
	cmd       *cobra.Command
	asJSON    bool
	limits    xmlscan.Limits
	schemas   *xsd.Set // nil to check well-formedness alone
	validator xsd.Validator
}

type verdict struct {
	Source string            `json:"source"`
	Valid  bool              `json:"valid"`
	Errors []message.Failure `json:"errors"`
}

// load reads the schemas and prints their faults. A broken one among several
// stops only the files that need it.
func (v *validation) load(paths []string) (err error) {
	if len(paths) == 0 {
		return nil
	}
	if v.schemas, err = xsd.Load(paths); err != nil {
		return err
	}
	files := v.schemas.Files()
	if len(files) == 0 {
		return fmt.Errorf("there is no .xsd file in %s", strings.Join(paths, " or "))
	}
	shown := map[xsd.Problem]bool{}
	show := func(problems []xsd.Problem) {
		for _, p := range problems {
			if !shown[p] {
				shown[p] = true
				severity := "error"
				if p.Warning {
					severity = "warning"
				}
				say(v.cmd.ErrOrStderr(), "%s:%d: %s: %s", p.File, p.Line, severity, p.Message)
			}
		}
	}
	show(v.schemas.Problems())
	usable := false
	for _, f := range files {
		show(f.Schema().Problems())
		usable = usable || f.Schema().Usable()
	}
	if !usable {
		return errors.New("nothing was validated; correct the schema errors above")
	}
	return nil
}

func (v *validation) checkAll(sources []string) error {
	var outcome error
	unchecked := 0
	for _, source := range sources {
		failures, err := v.checkFile(source)
		if err != nil {
			say(v.cmd.ErrOrStderr(), "%s: %v", source, err)
			unchecked++
			continue
		}
		if len(failures) > 0 {
			outcome = errReported
		}
		if err := v.print(verdict{source, len(failures) == 0, failures}); err != nil {
			return err
		}
	}
	if unchecked > 0 {
		return fmt.Errorf("%s could not be checked", wording.Count(unchecked, "file", "files"))
	}
	return outcome
}

func (v *validation) checkFile(source string) ([]message.Failure, error) {
	input, size, err := openInput(v.cmd, source)
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err // the caller names the file
	}
	if err != nil {
		return nil, err
	}
	defer input.Close()
	bar := newProgress(v.cmd.ErrOrStderr(), "validating", size, true)
	defer bar.clear()
	s := xmlscan.New(io.TeeReader(input, bar), xmlscan.Options{Limits: v.limits})
	defer s.Close()
	failures := []message.Failure{}
	if s.Next() == xmlscan.Start {
		found, err := v.checkRoot(s)
		if err != nil {
			return nil, err
		}
		failures = append(failures, found...)
		s.Next() // checks what follows the root
	}
	if malformed, ok := errors.AsType[*message.Failure](xmldoc.ScanError(s.Err())); ok {
		// It comes first, since nothing else matters until it is mended.
		return append([]message.Failure{*malformed}, failures[:min(len(failures), xsd.MaxViolations-1)]...), nil
	}
	return failures, s.Err()
}

// checkRoot reads from the root's Start to its End.
func (v *validation) checkRoot(s *xmlscan.Scanner) ([]message.Failure, error) {
	if v.schemas == nil {
		s.Skip()
		return nil, nil
	}
	var failures []message.Failure
	add := func(code message.Code, at xmlscan.Location, text string) {
		failures = append(failures, message.Failure{Code: code, Message: text, Line: at.Line, Column: at.Column, Path: at.Path})
	}
	switch schema, err := v.schemas.SchemaFor(s.Name()); {
	case errors.Is(err, xsd.ErrUndeclared):
		add(message.UnknownType, s.Where(), err.Error())
		s.Skip()
	case errors.Is(err, xsd.ErrAmbiguous):
		add(message.AmbiguousType, s.Where(), err.Error())
		s.Skip()
	case err != nil:
		return nil, fmt.Errorf("its schema is broken: %w", err)
	default:
		for _, violation := range v.validator.Validate(s, schema) {
			add(message.InvalidDocument, violation.Location, violation.Message)
		}
	}
	return failures, nil
}

func (v *validation) print(result verdict) error {
	out := v.cmd.OutOrStdout()
	if v.asJSON {
		return writeJSON(out, result)
	}
	for _, f := range result.Errors {
		place := fmt.Sprintf("%s:%d:%d", result.Source, f.Line, f.Column)
		if f.Path != "" {
			place += ": " + f.Path
		}
		say(out, "%s: %s", place, f.Message)
	}
	switch n := len(result.Errors); {
	case n == xsd.MaxViolations:
		say(out, "%s: not valid (the first %d errors are shown)", result.Source, n)
	case n > 0:
		say(out, "%s: not valid (%s)", result.Source, wording.Count(n, "error", "errors"))
	case v.schemas == nil:
		say(out, "%s: well formed", result.Source)
	default:
		say(out, "%s: valid", result.Source)
	}
	return nil
}
