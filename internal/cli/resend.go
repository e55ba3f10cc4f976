package cli

import "github.com/spf13/cobra"

func newResendCommand() *cobra.Command {
	var r repair
	cmd := r.command(&cobra.Command{
		Use:   "resend [ID | CONDITION]...",
		Short: "Send delivered messages again",
		Long: `Send delivered messages again, through the ports that delivered them or the one
that --port names. A file gets ".resent-1" before its extension, and a request a new
Idempotency-Key. On a terminal, it asks first unless the messages are named by ID.`,
		Example: `  postroom resend 019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07 --port erp
  postroom resend --port erp --since "yesterday 17:00" --dry-run`,
	}, func(args []string) error {
		if err := r.prepare(args); err != nil {
			return err
		}
		outcome, err := r.confirmed(r.Resend, "Their receivers will get them a second time.", "nothing was sent again")
		if err != nil {
			return err
		}
		return r.report(outcome, "Resending")
	})
	r.addFlags(cmd, "delivered", "the `state`, which can only be delivered")
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask first")
	return cmd
}
