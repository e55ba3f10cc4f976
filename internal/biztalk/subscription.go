package biztalk

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// asSQLServer is how BizTalk compares text, since SQL Server does that for it.
var asSQLServer = filter.TextRules{IgnoreCase: true, IgnoreTrailingSpaces: true}

// statement is one test of a BizTalk filter.
type statement struct {
	property, operator, value string
	// isCode is set where an orchestration computes the value.
	isCode bool
}

func equals(property, value string) statement {
	return statement{property: property, operator: "0", value: value}
}

func (s statement) isSystem() bool {
	prefix, local, _ := strings.Cut(s.property, ".")
	return message.Prefixes[prefix] != "" && !strings.Contains(local, ".")
}

func readFilter(port *xmlscan.Element) (alternatives [][]statement, err error) {
	root, err := embedded(port.Child("Filter"))
	if root != nil && root.Name.Local() == "Group" {
		root = root.Parent // a hand-written file with no inner Filter
	}
	for _, group := range root.ChildrenNamed("Group") {
		var statements []statement
		for _, e := range group.ChildrenNamed("Statement") {
			statements = append(statements, statement{property: tidyName(e.Attr("Property")), operator: e.Attr("Operator"), value: e.Attr("Value")})
		}
		if statements != nil {
			alternatives = append(alternatives, statements)
		}
	}
	return alternatives, err
}

// subscriber is a send port or a group, with its filter in our language.
type subscriber struct {
	*Port
	alternatives []alternative
}

// alternative has clauses that must all hold.
type alternative []clause

// unknownAlternative may match any message.
var unknownAlternative = alternative{{text: "exists BTS.ReceivePortName"}}

type clause struct {
	// text is as postroom.yaml has it, and tested the same with its variables
	// filled in. The latter is empty if the clause does not mean what it did in BizTalk.
	text         expression
	tested       string
	comparesText bool
}

// loseFilter records why the port cannot even hold its messages.
func (p *Port) loseFilter(cause Cause, format string, args ...any) {
	p.canHold = false
	p.lack(cause, format, args...)
}

func (im *importer) subscribe(p *Port, port *xmlscan.Element) subscriber {
	s := subscriber{Port: p}
	statements, err := readFilter(port)
	if err != nil {
		p.loseFilter(badSetting, "%v", err)
		s.alternatives = []alternative{unknownAlternative}
	}
	for _, group := range statements {
		var a alternative
		for _, statement := range group {
			a = append(a, im.clause(p, statement))
		}
		s.alternatives = append(s.alternatives, a)
	}
	return s
}

func (s *subscriber) comparesText() bool {
	return slices.ContainsFunc(slices.Concat(s.alternatives...), func(c clause) bool { return c.comparesText })
}

// filterLines has a line for each alternative.
func (s *subscriber) filterLines() (lines []string) {
	for i, a := range s.alternatives {
		texts := make([]string, len(a))
		for j, c := range a {
			texts[j] = string(c.text)
		}
		line := strings.Join(texts, " and ")
		if len(a) > 1 && len(s.alternatives) > 1 {
			line = "(" + line + ")"
		}
		if i > 0 {
			line = "or " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// operators is indexed by BizTalk's operator codes. The code after them is Exists.
var operators = [...]string{"==", "<", "<=", ">", ">=", "!="}

// clause translates one statement. Where it cannot, p loses its filter, and
// the text is one that will not load as it stands or that a person must look at.
func (im *importer) clause(p *Port, s statement) clause {
	name, d, unknown := im.filterProperty(p, s)
	written, value, complete := oneLine(s.value), oneLine(s.value), true
	isName := s.isSystem() && (strings.HasSuffix(s.property, "PortName") || s.property == "BTS.SPName")
	if isName {
		value = tidyName(value)
	} else {
		value, complete = im.fill(value)
	}
	spelled := asLiteral(d.Type, value)
	c := clause{comparesText: spelled == ""}
	if c.comparesText {
		spelled = filter.Quote(value)
	} else if d.Type.Calendar() {
		p.note("BizTalk reads a time with no zone as the server's; set timezone if that is not UTC")
	}
	if c.text = literal(spelled); hasPlaceholder(written) && !isName {
		c.text = im.withDefault(p, filter.Quote(written), "")
	}
	switch code, err := strconv.Atoi(s.operator); {
	case err == nil && code == len(operators):
		c = clause{text: literal("exists " + name), tested: "exists " + name}
	case err != nil || code < 0 || code > len(operators):
		c.text, unknown = literal(name+" ? ")+c.text, Reason{unknownProperty, fmt.Sprintf("its filter tests %s with the operator %q, which Postroom lacks", s.property, s.operator)}
	default:
		test := name + " " + operators[code] + " "
		c.text, c.tested = literal(test)+c.text, test+spelled
	}
	switch _, _, err := filter.Parse(c.tested, im.scope, asSQLServer); {
	case unknown.Cause != "":
	case s.isCode:
		unknown = Reason{unknownProperty, "its filter compares " + s.property + " with the result of code"}
	case written != s.value:
		unknown = Reason{badSetting, "its filter compares " + s.property + " with text that has control characters"}
	case !complete:
		unknown = Reason{placeholder, "its filter has a variable with no default; set that, or give it one"}
	case err != nil:
		unknown = Reason{badSetting, fmt.Sprintf("in its filter's %s: %v", c.tested, err)}
	default:
		return c
	}
	p.loseFilter(unknown.Cause, "%s", unknown.Text)
	c.tested = ""
	return c
}

// asLiteral spells a value that needs no quotes, or returns "".
func asLiteral(t datatype.Type, value string) string {
	const midnight = "T00:00:00"
	switch {
	case t == datatype.DateTime && t.ValidString(value+midnight):
		return strings.TrimSpace(value) + midnight // as .NET reads a date alone
	case t == datatype.Boolean && t.ValidString(strings.ToLower(value)):
		return strings.TrimSpace(strings.ToLower(value))
	case t.Ordered() && t.Primitive().ValidString(value):
		return strings.TrimSpace(value)
	}
	return ""
}

// filterProperty spells a statement's property, and says why if it will not have the value that it had in BizTalk.
func (im *importer) filterProperty(p *Port, s statement) (name string, d message.Definition, unknown Reason) {
	because := func(format string, args ...any) Reason {
		return Reason{unknownProperty, "its filter names " + s.property + ", which " + fmt.Sprintf(format, args...)}
	}
	if !s.isSystem() {
		switch found := im.userProperties(s.property); len(found) {
		case 0:
			return s.property, d, because("is in no property schema of the projects given")
		case 1:
			name = im.scope.Spell(found[0])
			if d, _, _ = im.scope.Resolve(name); !im.isPromoted(d.Name) {
				p.lack(unknownProperty, "%s", because("no schema promotes; an orchestration or a component set it, and a location's promote can").Text)
			}
			return name, d, unknown
		default:
			return s.property, d, because("could be %v or %v", found[0], found[1])
		}
	}
	d, unlisted, err := im.scope.Resolve(s.property)
	builtIn := slices.ContainsFunc(message.SystemProperties, func(s message.Definition) bool { return s.Name == d.Name && s.Promoted })
	isFolder := func(adapter string) bool {
		return asSQLServer.Compare(adapter, fileAdapter) == 0 || asSQLServer.Compare(adapter, sftpAdapter) == 0
	}
	switch _, local, _ := strings.Cut(s.property, "."); {
	case err != nil || unlisted != "" || !builtIn && !im.isPromoted(d.Name):
		unknown = because("Postroom never promotes")
	case strings.HasSuffix(local, "TransportLocation") || local == "ReceivePortID" || local == "OutboundTransportType":
		unknown = because("has other values here; compare it with the new one")
	case local == "InboundTransportType" && !isFolder(s.value) &&
		slices.ContainsFunc(im.source.bindings.locationEndpoints(), func(e endpoint) bool { return !isFolder(e.adapter) && !e.is(httpAdapter) }):
		unknown = because("has other values here for all but FILE, SFTP and HTTP; compare it with the new one")
	case d.Name == message.ErrorFailureCode.Name && s.value != "" && !slices.Contains(message.BizTalkCodes(), strings.ToLower(strings.TrimSpace(s.value))):
		p.lack(failureCode, "its filter tests for the failure code %s; Postroom gives only %s", s.value, strings.Join(message.BizTalkCodes(), ", "))
	}
	return s.property, d, unknown
}
