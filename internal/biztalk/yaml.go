package biztalk

import (
	"slices"
	"strings"
)

// document is postroom.yaml, put together port by port so that each can have comments.
type document struct {
	lines []string
	// owners finds the ports that a line belongs to. Lines count from 1.
	owners map[int][]*Port
}

func (d *document) String() string { return strings.Join(d.lines, "\n") + "\n" }

func (d *document) add(depth int, owners []*Port, lines ...string) {
	for _, line := range lines {
		if line != "" {
			line = strings.Repeat("  ", depth) + line
		}
		d.lines = append(d.lines, line)
		d.owners[len(d.lines)] = owners
	}
}

func (d *document) comment(depth int, label, text string) {
	if text == "" {
		return
	}
	for i, line := range wrap(label + text) {
		d.add(depth, nil, "# "+strings.Repeat("  ", min(i, 1))+line)
	}
}

// wrap breaks prose into lines that fit an editor's window.
func wrap(text string) (lines []string) {
	const width = 90
	for word := range strings.FieldsSeq(oneLine(text)) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

var misreadByYAML = pattern(`^\PL|:( |$)| #|\pZ$`)

// text writes a setting with no quotes or escapes. Where YAML would misread it,
// or it has several lines, it is a block whose lines are joined by spaces.
func (d *document) text(depth int, owners []*Port, key string, lines []string) {
	if len(lines) == 1 && !misreadByYAML().MatchString(lines[0]) {
		d.add(depth, owners, key+": "+lines[0])
	} else if len(lines) > 0 {
		d.add(depth, owners, key+": >-")
		d.add(depth+1, owners, lines...)
	}
}

// gap leaves an empty line between entries, though not after the key that holds them.
func (d *document) gap() {
	if last := d.lines[len(d.lines)-1]; !strings.HasSuffix(last, ":") || strings.Contains(last, "# ") {
		d.add(0, nil, "")
	}
}

func (d *document) disabled(depth int, owners []*Port, reasons []Reason) {
	var texts []string
	for _, reason := range reasons {
		texts = append(texts, reason.Text)
	}
	d.text(depth, owners, "disabled", wrap(string(literal(strings.Join(texts, "; ")))))
}

// heading writes the comments on a port, and its key.
func (d *document) heading(depth int, p *Port, name string) {
	d.gap()
	d.comment(depth, "", p.description)
	d.comment(depth, "In BizTalk: ", p.Was)
	if label := map[Status]string{Waiting: "Waiting: ", Holding: "Holding: "}[p.Status()]; label != "" {
		for _, reason := range p.explanations() {
			d.comment(depth, label, reason.Text)
		}
	}
	for _, note := range p.Notes {
		d.comment(depth, "Note: ", note)
	}
	d.add(depth, []*Port{p}, quoted(name)+":")
}

func (d *document) subscriber(s *subscriber, settings section) {
	owners := []*Port{s.Port}
	d.heading(1, s.Port, s.Name)
	if s.Status() == Disabled {
		d.disabled(2, owners, s.Lacks)
	}
	d.text(2, owners, "filter", s.filterLines())
	d.add(2, owners, sectionOf("ignore_case", s.comparesText(), "ignore_trailing_spaces", s.comparesText(), "state", s.state()).lines()...)
	d.settings(2, s.Port, settings)
}

func (d *document) settings(depth int, p *Port, settings section) {
	for _, line := range settings.lines() {
		// With its transport, one command could start a holding port, which would send the wrong thing.
		if p.onlyQueues() || p.isUnreadable {
			line = "# " + line
		}
		d.add(depth, []*Port{p}, line)
	}
}

func (d *document) receivePort(port *receivePort) {
	var owners []*Port
	for _, l := range port.locations {
		owners = append(owners, l.Port)
	}
	d.gap()
	d.comment(1, "", port.description)
	d.add(1, owners, quoted(port.name)+":")
	// The port's maps are loaded unless the port itself is disabled.
	isOfPort := func(r Reason) bool { return r.Cause == transformation }
	var refusals []Reason
	for _, l := range port.locations {
		for _, reason := range l.Lacks {
			if isOfPort(reason) && !l.suspendsUnmapped {
				refusals = appendNew(refusals, reason)
			}
		}
	}
	d.disabled(2, owners, refusals)
	d.add(2, owners, sectionOf("route_failed", port.routeFailed, "maps", mapEntries(port.maps), "reply_maps", mapEntries(port.replyMaps)).lines()...)
	d.add(2, owners, "locations:")
	for _, l := range port.locations {
		for _, in := range l.inlets {
			d.heading(3, l.Port, l.name+in.suffix)
			d.disabled(4, []*Port{l.Port}, slices.DeleteFunc(slices.Clone(l.Lacks), isOfPort))
			d.settings(4, l.Port, l.settings(in))
		}
	}
}

const header = `# Imported from BizTalk. ` + ReportFile + ` says what became of each port.
#
# A port that is holding or disabled needs something that Postroom lacks, and could send
# the wrong thing without it. Once the need is met, uncomment its settings or remove
# its "disabled". Filters ignore letter case and trailing spaces, as SQL Server does.

store: ./data`

func (im *importer) document() *document {
	d := &document{owners: map[int][]*Port{}}
	d.add(0, nil, strings.Split(header, "\n")...)
	d.add(0, nil, sectionOf("schemas", im.schemaList()).lines()...)
	for i, port := range im.receivePorts {
		if i == 0 {
			d.add(0, nil, "", "receive:")
		}
		d.receivePort(port)
	}
	for i, p := range im.sendPorts {
		if i == 0 {
			d.add(0, nil, "", "send:")
		}
		d.subscriber(&p.subscriber, p.settings())
	}
	for i, g := range im.groups {
		if i == 0 {
			d.add(0, nil, "", "groups:")
		}
		d.subscriber(&g.subscriber, sectionOf("members", g.members))
	}
	return d
}
