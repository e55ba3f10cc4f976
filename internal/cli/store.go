package cli

import (
	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/box"
)

func newStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Move a store between SQLite and PostgreSQL",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newStoreCopyCommand())
	return cmd
}

func newStoreCopyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a stopped store into a new one",
		Long: `Copy a stopped store, with its queued and suspended messages, into a new one.
Each of FROM and TO is a folder or a postgres:// address. FROM is left as it is.

Other users can see a command line, so give a password in PGPASSWORD or ~/.pgpass.`,
		Example: "  postroom store copy ./data postgres://postroom@db/postroom",
		Args:    expect(cobra.ExactArgs(2), "name the store to copy, and then the new one"),
		RunE: func(cmd *cobra.Command, args []string) error {
			bar := newProgress(cmd.ErrOrStderr(), "copying", -1, true)
			copied, err := box.Copy(cmd.Context(), args[0], args[1], bar.add)
			if bar.clear(); err != nil {
				return err
			}
			err = writeCopied(cmd.OutOrStdout(), asJSON, args[0], args[1], copied)
			say(cmd.ErrOrStderr(), `Now set "store" in postroom.yaml to the new one. Never run both: each would send what is queued.`)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
