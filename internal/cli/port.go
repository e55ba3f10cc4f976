package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/ops"
)

func newPortCommand() *cobra.Command {
	port := &cobra.Command{
		Use:   "port",
		Short: "Start, stop or unenlist a send port or group; enable or disable a location",
		Long: `Change the state of a send port, a group or a receive location. The state is
kept in the store, reaches every node, and holds until the state in the
configuration file is next edited. ` + "`postroom status`" + ` lists the states.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	port.AddCommand(
		newSwitchCommand("start", "Have a send port or group subscribe and send"),
		newSwitchCommand("stop", "Have a send port or group subscribe, but hold its messages"),
		newSwitchCommand("unenlist", "Have a send port or group subscribe to nothing"),
		newSwitchCommand("enable", "Have a location, or all those of a receive port, take messages"),
		newSwitchCommand("disable", "Have a location, or all those of a receive port, take nothing"),
	)
	return port
}

func newSwitchCommand(verb, short string) *cobra.Command {
	o := operation{createsStore: true}
	return o.command(&cobra.Command{
		Use:   verb + " NAME",
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("port %s takes one name; `postroom status` lists them", verb)
			}
			return nil
		},
	}, func(args []string) error {
		result, err := o.Switch(o.cmd.Context(), "", args[0], verb, actor())
		if err != nil {
			return err
		}
		if result.Running && slices.ContainsFunc(result.Changes, func(c ops.Change) bool { return c.From != c.To }) {
			time.Sleep(time.Second) // so that a script's next line finds the engines in the new state
		}
		if o.asJSON {
			return writeJSON(o.out, result)
		}
		for _, change := range result.Changes {
			kind := map[string]string{"send": "Send port", "group": "Group", "location": "Location"}[change.Kind]
			if change.From == change.To {
				o.say("%s %s was already %s.", kind, change.Name, change.To)
			} else {
				o.say("%s %s is now %s; it was %s.", kind, change.Name, change.To, change.From)
			}
		}
		o.notes(result.Notes)
		return nil
	})
}
