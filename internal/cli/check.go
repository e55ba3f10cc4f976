package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/wording"
)

type checkFlags struct {
	schemas      []string
	config       string
	json, strict bool
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [--schemas PATH]...",
		Short: "List what schemas or a configuration declare, and every problem",
		Long: `Load the schemas that are named, or else the configuration and its schemas.
List the message types, envelopes, wildcard rules and promotions, and every
problem with its file and line. Nothing is created, and nothing connected to.

The status is 2 if there is an error; warnings leave it 0, unless --strict is given.`,
		Example: `  postroom check
  postroom check --schemas schemas --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("say what %s is: give it after --schemas or --config", args[0])
			}
			return nil
		},
		RunE: f.run,
	}
	addSchemasFlag(cmd, &f.schemas)
	addConfigFlag(cmd, &f.config)
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "fail on a warning too, such as a variable or a secret that is not set")
	cmd.MarkFlagsMutuallyExclusive("schemas", "config")
	return cmd
}

// checkReport is what check found.
type checkReport struct {
	Types     []catalog.TypeReport `json:"types"`
	Locations []checkedLocation    `json:"locations,omitempty"`
	SendPorts []checkedPort        `json:"send_ports,omitempty"`
	Groups    []checkedPort        `json:"groups,omitempty"`
	Maps      []checkedMap         `json:"maps,omitempty"`
	Problems  []catalog.Problem    `json:"problems"`

	// unenforced says where the body rules that need a switch do not hold.
	unenforced string
}

type checkedLocation struct {
	Name     string   `json:"name"`
	State    string   `json:"state"`
	Pipeline []string `json:"pipeline"`
}

type checkedMap struct {
	File       string `json:"file"`
	Port       string `json:"port"`
	From       string `json:"from"`
	To         string `json:"to,omitempty"`
	ForReplies bool   `json:"for_replies,omitempty"`
}

type checkedPort struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Filter string `json:"filter"`
}

func (f *checkFlags) run(cmd *cobra.Command, _ []string) error {
	load := f.checkSchemas
	if len(f.schemas) == 0 {
		if _, err := os.Stat(f.config); err != nil && !cmd.Flags().Changed("config") {
			return errors.New("there is no postroom.yaml here; give --schemas FOLDER or --config FILE, or start with `postroom init DIR`")
		}
		load = f.checkConfiguration
	}
	report := checkReport{Types: []catalog.TypeReport{}, Problems: []catalog.Problem{}}
	if err := load(&report); err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	if f.json {
		_ = writeJSON(out, report) // errors stick, so Flush reports them
	} else {
		report.write(out)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if first := slices.IndexFunc(report.Problems, isError); first >= 0 {
		return fmt.Errorf("check failed: %s", printable(report.Problems[first].String()))
	}
	if f.strict && len(report.Problems) > 0 {
		return fmt.Errorf("check --strict failed: %s", printable(report.Problems[0].String()))
	}
	return nil
}

func isError(p catalog.Problem) bool { return p.Severity == catalog.Error }

func (f *checkFlags) checkSchemas(report *checkReport) error {
	cat, err := catalog.Load(f.schemas)
	if err != nil {
		return err
	}
	report.Types, report.Problems = cat.Describe(false), slices.Concat(report.Problems, cat.Audit(), flat.Audit(cat))
	report.unenforced = "not in force without --validate-envelope (validate_envelope in a pipeline)"
	if len(report.Types)+len(report.Problems)+len(cat.Properties()) == 0 {
		report.Problems = append(report.Problems, catalog.Problem{
			Severity: catalog.Warning, File: f.schemas[0], Message: "no message type was found; name the folder that holds the .xsd files",
		})
	}
	return nil
}

func (f *checkFlags) checkConfiguration(report *checkReport) error {
	app, err := config.Load(f.config, builtin.Parts)
	if app == nil {
		return err
	}
	report.Problems = append(report.Problems, app.Problems...)
	var enforcing, lax []string
	for _, l := range app.Locations {
		report.Locations = append(report.Locations, checkedLocation{l.ID(), stateOf(l.State, l.Disabled), pipelineWords(l)})
		switch {
		case l.Disabled != "" || l.Pipeline.PassThrough || len(l.Pipeline.Format) > 0:
		case l.Pipeline.ValidateEnvelope:
			enforcing = append(enforcing, l.ID())
		default:
			lax = append(lax, l.ID())
		}
	}
	for _, p := range app.SendPorts {
		report.SendPorts = append(report.SendPorts, checkedPort{p.Name, stateOf(p.State, p.Disabled), p.Filter})
	}
	for _, m := range app.Maps {
		report.Maps = append(report.Maps, checkedMap{m.File, m.Port, m.From, m.Map.TargetType(), m.ForReplies})
	}
	for _, g := range app.Groups {
		report.Groups = append(report.Groups, checkedPort{g.Name, stateOf(g.State, g.Disabled), g.Filter})
	}
	report.unenforced = "not in force without validate_envelope in the pipeline of " + cmp.Or(strings.Join(lax, ", "), "a location")
	report.Types = app.Catalog.Describe(len(enforcing) > 0 && len(lax) == 0)
	for _, p := range app.Catalog.Audit() {
		if !slices.Contains(app.Catalog.Problems(), p) {
			report.Problems = append(report.Problems, p)
		}
	}
	report.Problems = append(report.Problems, flat.Audit(app.Catalog)...)
	return nil
}

func stateOf(state config.State, disabled string) string {
	if disabled != "" {
		return "disabled"
	}
	return cmp.Or(string(state), "started")
}

// pipelineWords lists the stages, and the switches that are on, as postroom.yaml names them.
func pipelineWords(l *config.Location) []string {
	words := []string{}
	for _, decoder := range l.Pipeline.Decode {
		words = slices.AppendSeq(words, maps.Keys(decoder))
	}
	words = slices.AppendSeq(words, maps.Keys(l.Pipeline.Format))
	for _, option := range []struct {
		word string
		on   bool
	}{
		{"pass_through", l.Pipeline.PassThrough}, {"recoverable", l.Pipeline.Recoverable}, {"validate", l.Pipeline.Validate},
		{"validate_envelope", l.Pipeline.ValidateEnvelope}, {"allow_unrecognized", l.Pipeline.AllowUnrecognized},
	} {
		if option.on {
			words = append(words, option.word)
		}
	}
	return append(words, slices.Sorted(maps.Keys(l.Pipeline.Checks))...)
}

func (r *checkReport) write(w io.Writer) {
	envelopes := r.writeTypes(w, "Envelopes", true)
	documents := r.writeTypes(w, "Documents", false)
	locations := table{indent: "  "}
	for _, l := range r.Locations {
		locations.add(l.Name, l.State, strings.Join(l.Pipeline, ", "))
	}
	writeSection(w, "Receive locations", &locations)
	writeSection(w, "Send ports", portTable(r.SendPorts))
	writeSection(w, "Send port groups", portTable(r.Groups))
	maps := table{indent: "  "}
	for _, m := range r.Maps {
		if m.ForReplies {
			m.Port += ", replies"
		}
		maps.add(m.File, m.Port, m.From+" to "+cmp.Or(m.To, "what it writes"))
	}
	writeSection(w, "Maps", &maps)

	faults := 0
	for _, p := range r.Problems {
		if isError(p) {
			faults++
			p.Message = "error: " + p.Message
		}
		say(w, "%s", p)
	}
	if len(r.Problems) > 0 {
		fmt.Fprintln(w)
	}
	say(w, "%s, %s; %s, %s.", wording.Count(envelopes, "envelope", "envelopes"), wording.Count(documents, "document type", "document types"),
		wording.Count(faults, "error", "errors"), wording.Count(len(r.Problems)-faults, "warning", "warnings"))
}

func portTable(ports []checkedPort) *table {
	rows := &table{indent: "  "}
	for _, p := range ports {
		rows.add(p.Name, p.State, strings.Join(strings.Fields(cmp.Or(p.Filter, "(no filter)")), " "))
	}
	return rows
}

func writeSection(w io.Writer, heading string, rows *table) {
	if len(rows.rows) > 0 {
		fmt.Fprintln(w, heading)
		rows.write(w)
		fmt.Fprintln(w)
	}
}

func (r *checkReport) writeTypes(w io.Writer, heading string, envelopes bool) (count int) {
	for _, t := range r.Types {
		if t.Envelope != envelopes {
			continue
		}
		if count++; count == 1 {
			fmt.Fprintln(w, heading)
		}
		say(w, "  %s  (%s:%d)", t.Type, t.File, t.Line)
		if t.Envelope {
			say(w, "    body      %s", t.Body)
		}
		r.writeRules(w, t.Rules)
		fields := table{indent: "    "}
		for _, field := range t.Fields {
			if field.Property == "" {
				fields.add("field   ", "(distinguished)", "", field.Path)
			} else {
				fields.add("promotes", field.Label, field.Type, field.Path)
			}
		}
		fields.write(w)
	}
	if count > 0 {
		fmt.Fprintln(w)
	}
	return count
}

func (r *checkReport) writeRules(w io.Writer, rules []catalog.BodyRule) {
	var idle []catalog.BodyRule
	for _, rule := range rules {
		if rule.InForce {
			say(w, "    rules     in force: %s (%s)", rule.Rule, rule.Meaning)
		} else {
			idle = append(idle, rule)
		}
	}
	if len(idle) > 0 {
		say(w, "    rules     %s:", r.unenforced)
	}
	for _, rule := range idle {
		say(w, "                %s (%s)", rule.Rule, rule.Meaning)
	}
}
