package cli

import (
	"cmp"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/wording"
)

func newBackupCommand() *cobra.Command {
	var o operation
	cmd := &cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy the store into a new folder, even while the engine runs",
		Long: `Copy the store, as it is at one moment, into a new folder. The engine may be running.

The folder is itself a SQLite store, whichever database it came from. To restore it,
point "store" at it or use "postroom store copy".`,
		Example: "  postroom backup backups/monday",
		Args:    expect(cobra.ExactArgs(1), "name one folder to write"),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.cmd = cmd
			return o.backUp(args[0])
		},
	}
	addConfigFlag(cmd, &o.configPath)
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return cmd
}

func (o *operation) backUp(folder string) error {
	store, err := o.open()
	if store == nil {
		return cmp.Or(err, errors.New("there is nothing to back up"))
	}
	defer store.Close()
	bar := newProgress(o.cmd.ErrOrStderr(), "copying", -1, true)
	copied, err := store.Backup(o.cmd.Context(), folder, bar.add)
	if bar.clear(); err != nil {
		return err
	}
	// The backup is good even if the store's disk is too full to say so.
	if err := store.Record(o.cmd.Context(), box.Audit{Actor: actor(), Action: "backup", Target: folder}); err != nil {
		say(o.cmd.ErrOrStderr(), "warning: the audit log could not be written: %v", err)
	}
	return writeCopied(o.cmd.OutOrStdout(), o.asJSON, o.app.Store, folder, copied)
}

func writeCopied(w io.Writer, asJSON bool, from, to string, copied box.Copied) error {
	from, to = box.Redact(from), box.Redact(to)
	if asJSON {
		return writeJSON(w, struct {
			From string `json:"from"`
			To   string `json:"to"`
			box.Copied
		}{from, to, copied})
	}
	say(w, "Copied %s to %s, with %s queued and %s suspended.", from, to,
		wording.Count(copied.Queued, "message", "messages"), wording.Count(copied.Suspended, "message", "messages"))
	return nil
}
