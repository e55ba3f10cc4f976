package biztalk

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
)

// document is postroom.yaml, put together port by port so that each can have comments.
type document struct {
	lines []string
	// owners finds the port that a line belongs to. Lines count from 1.
	owners map[int]*Port
	err    error
}

func (d *document) String() string { return strings.Join(d.lines, "\n") + "\n" }

func (d *document) add(depth int, owner *Port, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			line = strings.Repeat("  ", depth) + line
		}
		d.lines = append(d.lines, line)
		d.owners[len(d.lines)] = owner
	}
}

func (d *document) comment(depth int, label, text string) {
	if text != "" {
		d.add(depth, nil, "# "+strings.ReplaceAll(wrap(label+text), "\n", "\n#   "))
	}
}

// wrap breaks prose into lines that fit an editor's window.
func wrap(text string) string {
	const width = 90
	var out strings.Builder
	column := 0
	for word := range strings.FieldsSeq(oneLine(text)) {
		if column > 0 && column+len(word) >= width {
			out.WriteByte('\n')
			column = 0
		} else if column > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(word)
		column += 1 + len(word)
	}
	return out.String()
}

// text writes a setting with no quotes or escapes. Where YAML would misread it,
// or it has several lines, it is a block whose lines are joined by spaces.
func (d *document) text(depth int, owner *Port, key, lines string) {
	switch {
	case lines == "":
	case regexp.MustCompile(`^\PL|\n|:( |$)| #`).MatchString(lines):
		d.add(depth, owner, key+": >-")
		d.add(depth+1, owner, lines)
	default:
		d.add(depth, owner, key+": "+lines)
	}
}

func (d *document) key(depth int, owner *Port, name string) {
	if first, _ := utf8.DecodeRuneInString(name); unicode.IsLetter(first) {
		d.add(depth, owner, d.marshal(name)+":")
	} else {
		d.add(depth, owner, strconv.Quote(name)+":")
	}
}

func (d *document) marshal(value any) string {
	text, err := yaml.MarshalWithOptions(value, yaml.IndentSequence(true))
	d.err = errors.Join(d.err, err)
	return strings.TrimSuffix(string(text), "\n")
}

// gap leaves an empty line between entries, though not after the key that holds them.
func (d *document) gap() {
	if !strings.HasSuffix(d.lines[len(d.lines)-1], ":") {
		d.add(0, nil, "")
	}
}

func (d *document) port(depth int, p *Port, name, filter string, settings any) {
	d.gap()
	d.comment(depth, "", p.description)
	d.comment(depth, "In BizTalk: ", p.Was)
	if p.Status() == Waiting {
		for _, reason := range p.Awaits {
			d.comment(depth, "Waiting: ", reason.Text)
		}
	}
	for _, note := range p.Notes {
		d.comment(depth, "Note: ", note)
	}
	d.key(depth, p, name)
	var reasons []string
	for _, reason := range p.Lacks {
		reasons = append(reasons, reason.Text)
	}
	d.text(depth+1, p, "disabled", wrap(strings.Join(reasons, "; ")))
	d.text(depth+1, p, "filter", filter)
	if rest := d.marshal(settings); rest != "{}" {
		d.add(depth+1, p, rest)
	}
}

const header = `# Imported from BizTalk. ` + ReportFile + ` says what became of each port.
#
# A port with "disabled" needs something that Postroom lacks, and could send the
# wrong thing without it. Remove that line only once the need is met.
# Filters have ignore_case because BizTalk's usually ignore letter case.

store: ./data
schemas: [./` + schemasFolder + `]`

func (im *importer) document() *document {
	d := &document{owners: map[int]*Port{}}
	d.add(0, nil, header)
	section := "\nreceive:"
	for _, port := range im.receivePorts {
		if port.locations == nil {
			continue
		}
		if section != "" {
			d.add(0, nil, section)
		}
		section = ""
		d.gap()
		d.comment(1, "", port.description)
		d.key(1, nil, port.name)
		if port.routeFailed {
			d.add(2, nil, "route_failed: true")
		}
		d.add(2, nil, "locations:")
		for _, l := range port.locations {
			d.port(3, l.Port, l.name, "", l.settings)
		}
	}
	for i, p := range im.sendPorts {
		if i == 0 {
			d.add(0, nil, "\nsend:")
		}
		d.port(1, p.Port, p.Name, p.filter, p.settings)
	}
	for i, g := range im.groups {
		if i == 0 {
			d.add(0, nil, "\ngroups:")
		}
		d.port(1, g.Port, g.Name, g.filter, g.settings)
	}
	return d
}
