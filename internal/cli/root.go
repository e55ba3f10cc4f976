// Package cli holds the commands of the postroom binary, one to a file.
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version = "0.1.0-dev"

// errReported ends a command with status 1: something was suspended, invalid
// or left out, and the command has already said what. Any other error is
// printed and gives status 2.
var errReported = errors.New("problems were reported")

// Main runs one command line and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.Execute(); {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	default:
		fmt.Fprintln(stderr, "postroom:", err)
		return 2
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "postroom",
		Short:         "Open XML envelopes and route the documents inside",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInitCommand(),
		newCheckCommand(),
		newPackCommand(),
		newConfigSchemaCommand(),
		newSplitCommand(),
		newImportCommand(),
		newRunCommand(),
		newValidateCommand(),
		newStatusCommand(),
		newMessagesCommand(),
		newShowCommand(),
		newInterchangeCommand(),
		newResumeCommand(),
		newTerminateCommand(),
		newPortCommand(),
		newAuditCommand(),
		newTokenCommand(),
		newBackupCommand(),
		newStoreCommand(),
	)
	return root
}

// addConfigFlag gives a command --config.
func addConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "c", "postroom.yaml", "the configuration `file`")
}

// addSchemasFlag gives a command the repeatable --schemas.
func addSchemasFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVar(paths, "schemas", nil, "an XSD file, or a folder searched for them (repeat for each `path`)")
}

// writeJSON writes value as one line.
func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
