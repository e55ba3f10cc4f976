// Package cli holds the commands of the postroom binary, one to a file.
package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/variable"
)

// version is set by the linker in release builds.
var version string

// buildVersion falls back on the tag or commit that the go command recorded.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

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
		Example:       "  postroom init demo --run",
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addEnvFileFlag(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	addGroup(root, "Set up an application:", newInitCommand(), newImportCommand(), newCheckCommand(), newTestCommand(), newConfigSchemaCommand())
	addGroup(root, "Work on files, with no store:",
		withWildcards(newSplitCommand()), withWildcards(newMapCommand()), withWildcards(newPackCommand()), withWildcards(newValidateCommand()))
	addGroup(root, "Run the engine:", withWildcards(newRunCommand(nil)), newServiceCommand(), newStatusCommand(), newPortCommand(), newTokenCommand())
	addGroup(root, "Find and repair messages:",
		newMessagesCommand(), newShowCommand(), newInterchangeCommand(), newResumeCommand(), newResendCommand(), newTerminateCommand(), newAuditCommand())
	addGroup(root, "Look after the store:", newBackupCommand(), newStoreCommand())
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	addCompletions(root)
	return root
}

func addEnvFileFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Var(new(envFiles), "env-file", "set environment variables from this `file` of NAME=value lines (repeat for each)")
}

// envFiles is the value of --env-file: the absolute paths of the files that have been read.
type envFiles []string

func (e *envFiles) Set(path string) error {
	absolute, err := filepath.Abs(path)
	*e = append(*e, absolute)
	return cmp.Or(err, variable.SetFromFile(path))
}

func (e *envFiles) String() string { return strings.Join(*e, ", ") }

func (*envFiles) Type() string { return "file" }

// addGroup lists commands under a title in the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// expect is check with advice in place of cobra's count of the arguments.
func expect(check cobra.PositionalArgs, advice string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("%s; see `%s --help`", advice, cmd.CommandPath())
		}
		return nil
	}
}

// noArguments is for a command that has only flags.
func noArguments(cmd *cobra.Command, args []string) error {
	return expect(cobra.NoArgs, cmd.Name()+" takes no arguments")(cmd, args)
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
