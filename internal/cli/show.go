package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/ops"
	"github.com/postroom-io/postroom/internal/route"
	"github.com/postroom-io/postroom/internal/wording"
)

// shownMessage is what show --json prints.
type shownMessage struct {
	*ops.Message
	// Body is the whole text, and Excerpt stands in for one that is too large or is not text.
	Body    *string      `json:"body,omitempty"`
	Excerpt *ops.Excerpt `json:"excerpt,omitempty"`
}

func newShowCommand() *cobra.Command {
	var o operation
	var body, original bool
	var savePath string
	var view ops.View
	cmd := o.command(&cobra.Command{
		Use:   "show ID",
		Short: "Show a message: its failure, routing, history, context and body",
		Example: `  postroom show 019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07
  postroom show 019b7f3a-5c1e-7d42-8a6b-3f90c2d41e07 --save order.xml`,
		Args: oneID,
	}, func(args []string) error {
		if o.Operator = o.Viewing(view); savePath != "" {
			return o.saveBody(args[0], original, savePath)
		} else if body || original || view.Unmapped {
			return o.writeBody(args[0], original)
		}
		ctx := o.cmd.Context()
		m, err := o.Message(ctx, args[0])
		if errors.Is(err, ops.ErrNotFound) {
			if split, err := o.Interchange(ctx, args[0], ops.Paging{Limit: 1}); err == nil {
				if strings.Contains(strings.ToLower(args[0]), split.ID.String()) {
					return o.showInterchange(args[0], 50)
				}
			}
		}
		if err != nil {
			return err
		}
		excerpt, bodyErr := o.Excerpt(ctx, args[0], ops.ExcerptOptions{Lines: 24, Width: 400})
		if !o.asJSON {
			o.printMessage(m, excerpt)
			return bodyErr
		}
		shown := shownMessage{Message: m, Excerpt: excerpt}
		if text, err := o.Text(ctx, args[0], 1<<20); err == nil {
			shown.Body, shown.Excerpt = &text, nil
		}
		return cmp.Or(writeJSON(o.out, shown), bodyErr)
	})
	cmd.Flags().BoolVar(&body, "body", false, "write only the body, byte for byte")
	cmd.Flags().BoolVar(&original, "original", false, "write only the body as it was before any correction")
	cmd.Flags().StringVar(&savePath, "save", "", "write the body to this new `file`; Windows PowerShell's > would change its bytes")
	cmd.Flags().BoolVar(&view.Unmapped, "unmapped", false, "write only the body as it was before a map")
	cmd.Flags().StringVar(&view.Port, "port", "", "show the body and failure that it has at the port of this `name`")
	for _, flag := range []string{"body", "original", "unmapped", "save"} {
		cmd.MarkFlagsMutuallyExclusive(flag, "json")
	}
	return cmd
}

func oneID(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one ID; `postroom messages` lists them", cmd.Name())
	}
	return nil
}

// writeBody gives the exact bytes to a file or a pipe. A terminal gets text
// that cannot steer it.
func (o *operation) writeBody(id string, original bool) error {
	if isTerminal(o.out) {
		excerpt, err := o.Excerpt(o.cmd.Context(), id, ops.ExcerptOptions{Original: original, Lines: 2000, Width: 10000})
		if err != nil {
			return err
		}
		for _, line := range excerpt.Lines {
			o.say("%s", lineText(line))
		}
		if !excerpt.Whole {
			say(o.cmd.ErrOrStderr(), "The body is too large for a terminal, or is not text; --save FILE gives every byte.")
		}
		return nil
	}
	body, err := o.Body(o.cmd.Context(), id, original)
	if err == nil {
		_, err = io.Copy(o.out, body)
	}
	return err
}

// saveBody never overwrites, since the file may hold an hour's corrections.
func (o *operation) saveBody(id string, original bool, path string) error {
	body, err := o.Body(o.cmd.Context(), id, original)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; remove it, or give another name", path)
	} else if err != nil {
		return err
	}
	_, err = io.Copy(file, body)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (o *operation) printMessage(m *ops.Message, excerpt *ops.Excerpt) {
	facts := table{}
	facts.add("Message", m.ID)
	facts.add("State", m.State)
	if m.Type != "" {
		facts.add("Type", m.Type)
	}
	facts.add("Received", strings.TrimSuffix(when(m.History[0].Time)+" at "+m.History[0].Port, " at "))
	if m.Source != "" {
		facts.add("Source", m.Source)
	}
	switch {
	case m.Scope == ops.ScopeDocument:
		facts.add("Interchange", fmt.Sprintf("%s, document %d", m.Interchange, m.Sequence))
	case m.State == "empty":
		facts.add("Interchange", "this is an envelope that held no documents; its bytes are not kept")
		excerpt = nil
	case m.State == "republished":
		facts.add("Interchange", o.hint(fmt.Sprintf("this is the whole input; `postroom interchange %s` lists its documents", m.ID)))
	default:
		facts.add("Interchange", "this is the whole input")
	}
	if m.InReplyTo != (message.ID{}) {
		facts.add("In reply to", m.InReplyTo)
	}
	for _, d := range m.Deliveries {
		if d.Reply != (message.ID{}) {
			facts.add("Reply", fmt.Sprintf("%s, through %s", d.Reply, d.Port))
		}
	}
	facts.write(o.out)

	deliveries := table{}
	for _, d := range m.Deliveries {
		if d.State == "republished" {
			continue
		}
		deliveries.add(d.Side+" port "+d.Port, d.State, deliveryDetail(d))
		if d.Error != nil && slices.Contains([]string{"suspended", "retrying", "terminated", "routed"}, d.State) {
			o.say("")
			o.say("%s at %s port %s (%s)", strings.ToUpper(d.State[:1])+d.State[1:], d.Side, d.Port, d.Error.Code)
			o.failure("  ", d.Error)
		}
	}
	if len(m.Ports) > 0 {
		o.section("Deliveries", &deliveries)
	}
	o.printRouting(m.Routing)

	history := table{}
	for _, e := range m.History {
		history.add(when(e.Time), e.Kind, e.Port, e.By, eventDetail(e))
	}
	o.section("History", &history)
	context := table{}
	for _, p := range m.Context {
		context.add(shortened(p.Label, 60), propertyKind(p), shortened(p.Value, 200))
	}
	o.section("Context", &context)
	if excerpt != nil {
		o.printExcerpt(m, excerpt)
	}
	o.printNextSteps(m)
}

func deliveryDetail(d ops.Delivery) string {
	var parts []string
	if d.Attempts > 0 {
		parts = append(parts, wording.Count(d.Attempts, "failed attempt", "failed attempts"))
	}
	if d.Backup {
		parts = append(parts, "on the backup transport")
	}
	if d.State == "retrying" {
		parts = append(parts, "next at "+when(d.Due))
	}
	if d.Corrected {
		parts = append(parts, "with a corrected body")
	}
	if d.Destination != "" {
		parts = append(parts, "sent to "+d.Destination)
	}
	return strings.Join(parts, ", ")
}

func eventDetail(e ops.Event) string {
	switch {
	case e.Link != message.ID{} && e.Kind == "delivered":
		return strings.TrimSuffix("in batch "+e.Link.String()+", to "+e.Destination, ", to ")
	case e.Reply != message.ID{}:
		return strings.TrimPrefix("to "+e.Destination+", answered by "+e.Reply.String(), "to , ")
	case e.Destination != "":
		return "to " + e.Destination
	case e.Link != message.ID{} && (e.Kind == "routed" || e.Kind == "republished"):
		return "as interchange " + e.Link.String()
	case e.Error != nil:
		return failureBrief(e.Error)
	}
	return ""
}

func propertyKind(p ops.Property) string {
	kind := "written"
	if p.Promoted {
		kind = "promoted"
	}
	if p.Inherited {
		kind += ", inherited"
	}
	return kind
}

// printRouting puts first the ports that take the message, and then those that
// came nearest. Of a great many, the rest are left to --json.
func (o *operation) printRouting(verdicts []route.Verdict) {
	const most = 25
	distance := func(v route.Verdict) (n int) {
		if v.Takes {
			return -1
		} else if v.Filter == nil {
			return 1000
		}
		for _, clause := range v.Filter.Clauses {
			if !clause.Matched {
				n++
			}
		}
		return n
	}
	verdicts = slices.Clone(verdicts)
	slices.SortStableFunc(verdicts, func(a, b route.Verdict) int { return distance(a) - distance(b) })
	routing := table{}
	for _, v := range verdicts[:min(len(verdicts), most)] {
		takes := "no"
		if v.Takes {
			takes = "yes"
		}
		routing.add(v.Name, takes, shortened(v.Reason, 400))
	}
	o.section("Routing, by the filters as they are now", &routing)
	if len(verdicts) > most {
		o.say("  and %d more; --json lists them all", len(verdicts)-most)
	}
}

func (o *operation) printExcerpt(m *ops.Message, excerpt *ops.Excerpt) {
	about := []string{humanize.IBytes(uint64(m.Size))}
	switch {
	case excerpt.Binary:
		about = append(about, "not text")
	case excerpt.Charset != "UTF-8":
		about = append(about, excerpt.Charset)
	}
	if m.Corrected {
		about = append(about, "corrected; --original gives the first")
	}
	if m.Mapped {
		about = append(about, "mapped; --unmapped gives the one before")
	}
	if slices.ContainsFunc(m.Deliveries, func(d ops.Delivery) bool { return d.Corrected && d.Side == "send" }) {
		about = append(about, "at port "+m.Port+"; --port gives another's")
	}
	if !excerpt.Whole {
		about = append(about, "--save FILE gives all of it")
	}
	o.say("")
	o.say("Body (%s)", strings.Join(about, ", "))
	for _, line := range excerpt.Lines {
		mark := " "
		if line.Faulty {
			mark = ">"
		}
		digits := len(fmt.Sprint(excerpt.Lines[len(excerpt.Lines)-1].Number))
		o.say("%s %*d | %s", mark, digits, line.Number, lineText(line))
		if line.MarkLength > 0 {
			before, marked, _ := line.Parts()
			indent := uniseg.StringWidth(printable(lineText(ops.Line{Text: before, CutStart: line.CutStart})))
			o.say("  %*s | %*s%s", digits, "", indent, "", strings.Repeat("^", max(1, uniseg.StringWidth(printable(lineText(ops.Line{Text: marked}))))))
		}
	}
}

func lineText(line ops.Line) string {
	text := strings.ReplaceAll(line.Text, "\t", "    ")
	if line.CutStart {
		text = "..." + text
	}
	if line.CutEnd {
		text += "..."
	}
	return text
}

func (o *operation) printNextSteps(m *ops.Message) {
	if m.Advice == "" {
		return
	}
	o.say("")
	o.say("What to do")
	o.say("  %s", o.hint(m.Advice))
	target := m.ID.String()
	if len(m.Ports) > 1 { // what is done here must not reach a port with another failure or body
		target += " --port " + wording.ShellWord(m.Port)
	}
	command := func(format string) string { return o.hint(fmt.Sprintf(format, target)) }
	steps := table{indent: "    "}
	if m.Error.Code == message.Duplicate {
		steps.add("Publish it:", command("postroom resume %s"))
	} else if m.Error.Code != message.CallerGone {
		steps.add("Try again:", command("postroom resume %s"))
	}
	if code := m.Error.Code; code != message.SendFailed && code != message.Damaged && code != message.CallerGone {
		file := "corrected.xml"
		if m.Error.Length > 0 { // only a fault in text has one
			file = "corrected.txt"
		}
		steps.add("Correct it:", command("postroom show %s --save "+file))
		steps.add("", command("postroom resume %s --body "+file+" --revision "+strconv.Itoa(m.Revision)))
	}
	if m.State == "suspended" {
		steps.add("Give up:", command("postroom terminate %s"))
	}
	steps.write(o.out)
}
