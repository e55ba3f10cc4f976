package cli

import (
	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
)

func newConfigSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "config-schema",
		Short:   "Print a JSON Schema for postroom.yaml, for editors",
		Example: "  postroom config-schema > postroom.schema.json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := builtin.Parts.JSONSchema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}
