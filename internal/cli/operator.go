package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/wording"
)

// operation is what the operators' commands share: two flags, the application
// and its store, and a way to print.
type operation struct {
	*ops.Operator
	configPath string
	asJSON     bool
	// createsStore is for a command that has something to store before the first run.
	createsStore bool

	cmd *cobra.Command
	app *config.App
	out io.Writer
}

// command completes cmd so that it opens the application and calls run.
func (o *operation) command(cmd *cobra.Command, run func(args []string) error) *cobra.Command {
	addConfigFlag(cmd, &o.configPath)
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.cmd, o.out = cmd, cmd.OutOrStdout()
		store, err := o.open()
		if err != nil {
			return err
		}
		if store != nil {
			defer store.Close()
		}
		o.Operator = ops.New(store, func() *config.App { return o.app })
		return run(args)
	}
	return cmd
}

// open goes on despite errors in the configuration so long as the store is
// known: a broken schema must not keep an operator from stopping a port.
func (o *operation) open() (store *box.Store, err error) {
	if o.app, err = config.Load(o.configPath, builtin.Parts); o.app == nil || o.app.Store == "" {
		return nil, err
	} else if err != nil {
		say(o.cmd.ErrOrStderr(), "warning: %s has errors; see %s", o.configPath, o.hint("`postroom check`"))
	}
	if o.createsStore {
		return box.Open(o.cmd.Context(), o.app.Store)
	}
	store, err = box.OpenExisting(o.cmd.Context(), o.app.Store)
	if errors.Is(err, box.ErrNoStore) {
		say(o.cmd.ErrOrStderr(), "There is no store at %s yet; %s creates it.", box.Redact(o.app.Store), o.hint("`postroom run`"))
		return nil, nil
	}
	return store, err
}

// hint adds this run's --config to a command, or to the quoted commands in a
// sentence, so that they can be pasted as they are.
func (o *operation) hint(text string) string {
	if !o.cmd.Flags().Changed("config") {
		return text
	}
	flag := " -c " + wording.ShellWord(o.configPath)
	if strings.HasPrefix(text, "postroom ") {
		return text + flag
	}
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts); i += 2 {
		if strings.HasPrefix(parts[i], "postroom ") {
			parts[i] += flag
		}
	}
	return strings.Join(parts, "`")
}

func (o *operation) say(format string, args ...any) { say(o.out, format, args...) }

// section writes a table after an empty line and an optional title, unless it has no rows.
func (o *operation) section(title string, t *table) {
	if len(t.rows) == 0 {
		return
	}
	if o.say(""); title != "" {
		o.say("%s", title)
		t.indent = "  "
	}
	t.write(o.out)
}

func (o *operation) notes(notes []string) {
	for _, note := range notes {
		o.say("%s", o.hint(note))
	}
}

// failure writes a failure and the further ones that it carries.
func (o *operation) failure(indent string, f *message.Failure) {
	for _, each := range append([]message.Failure{*f}, f.More...) {
		if where := each.Where(); where != "" {
			o.say("%s%s:", indent, where)
		}
		o.say("%s%s", indent, each.Message)
	}
}

// damaged warns that a listing is incomplete.
func (o *operation) damaged(failures []*message.Failure) error {
	for _, f := range failures {
		say(o.cmd.ErrOrStderr(), "Some messages are left out: %v", f)
	}
	if len(failures) > 0 {
		return errReported
	}
	return nil
}

// actor is who the audit log names. On a server that is mostly someone who
// has become the engine's user with sudo.
func actor() string {
	who := "unknown"
	if current, err := user.Current(); err == nil {
		who = current.Username
	}
	if person := os.Getenv("SUDO_USER"); person != "" {
		who = person + " as " + who
	}
	host, _ := os.Hostname() // the name alone will do
	return who + "@" + host
}

// when prints a time so that --since and --until can read it back.
func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.DateTime + " MST")
}

// queryFlags are the flags that select messages.
type queryFlags struct {
	query ops.Query
	where []string
}

func (q *queryFlags) addTo(cmd *cobra.Command, stateHelp string) {
	flags := cmd.Flags()
	help := map[string]string{
		"state":       stateHelp,
		"port":        "the `name` of a send port, or of the receive port that it came through",
		"side":        "the `side` that it is on: receive or send",
		"code":        "a failure `code`, such as no-subscriber",
		"since":       "received at or after this `time`: 2h, 14:30, yesterday, 2026-03-01, \"2026-03-01 14:30\"",
		"until":       "received up to and including this `time`",
		"source":      "the `name` of the file received; may hold * and ?",
		"destination": "the `name` of the file, or the URL, that it was delivered to; may hold * and ?",
		"interchange": "the `ID` of an interchange, or of any message in it",
	}
	for _, field := range q.query.Fields() {
		if field.Name != "where" {
			flags.Func(field.Name, help[field.Name], func(value string) error {
				if *field.Value != "" { // the last would win, where both were meant
					return errors.New("it can be given only once; run the command for each value")
				}
				*field.Value = value
				return nil
			})
		}
	}
	flags.StringArrayVar(&q.where, "where", nil, "a `condition` on properties: OrderId=123, or any filter (repeat for each)")
	var codes []string
	for _, code := range message.Codes {
		codes = append(codes, string(code))
	}
	for name, values := range map[string][]string{"state": ops.States, "side": {"receive", "send"}, "code": codes} {
		// It fails only for a flag that does not exist.
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
}

// build adds the arguments, each an ID or a condition, to the flags.
func (q *queryFlags) build(cmd *cobra.Command, args []string) (ops.Query, error) {
	query, conditions := q.query, q.where
	for _, arg := range args {
		if strings.ContainsAny(arg, "=<>") || strings.Contains(strings.ToLower(arg), "exists ") {
			conditions = append(conditions, arg)
		} else {
			query.IDs = append(query.IDs, arg)
		}
	}
	query.Where = ops.AllOf(conditions...)
	// A script's unset variable must not widen a selection.
	for _, field := range query.Fields() {
		if cmd.Flags().Changed(field.Name) && strings.TrimSpace(*field.Value) == "" {
			return query, fmt.Errorf("--%s is empty; give it a value, or leave it out", field.Name)
		}
	}
	return query, nil
}
