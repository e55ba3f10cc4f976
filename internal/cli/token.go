package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/console"
)

func newTokenCommand() *cobra.Command {
	var path string
	var readOnly, asJSON bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print the token that opens the console and the API",
		Long: `Print the token that opens the console and the API. While the engine runs,
a terminal also gets a sign-in link.

The token is POSTROOM_TOKEN if that is set, and else the one that the engine
generated at its first start. Run this as the engine's user, with its environment.`,
		Example: `  postroom token --read-only
  curl -H "Authorization: Bearer $(postroom token)" http://127.0.0.1:8420/api/v1/status`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			app, err := config.Load(path, builtin.Parts)
			if app == nil || app.Store == "" { // any other fault is no reason to lock an operator out
				return err
			}
			tokens, err := console.ReadTokens(app)
			if errors.Is(err, console.ErrNoToken) {
				return fmt.Errorf("%w; `postroom run` generates one when it first serves the console, unless it is given %s", err, console.TokenVariable)
			} else if err != nil {
				return err
			}
			result := struct {
				Token string `json:"token"`
				Link  string `json:"link,omitempty"`
			}{Token: tokens.Operator}
			if readOnly {
				result.Token = tokens.ReadOnly
			}
			if running := console.Announced(app); running != "" {
				result.Link = console.SignInLink(running, result.Token, actor())
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), result)
			}
			fmt.Fprintln(cmd.OutOrStdout(), result.Token)
			if result.Link != "" && isTerminal(cmd.OutOrStdout()) {
				fmt.Fprintln(cmd.OutOrStdout(), "Sign in:", result.Link)
			}
			return nil
		},
	}
	addConfigFlag(cmd, &path)
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "print the token that can change nothing")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the token and the sign-in link as JSON")
	return cmd
}
