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

// subscription is a BizTalk filter in our language.
type subscription struct {
	// filter has a line for each alternative.
	filter string
	// comparesText asks for ignore_case. SQL Server compares for BizTalk, and
	// its usual collations ignore letter case.
	comparesText bool
	// demands has an entry for each alternative of the filter.
	demands []demand
}

// demand is what an alternative of a filter needs of a message's origin.
type demand struct {
	// receivePort is empty if any will do.
	receivePort string
	// opened asks for properties that only a disassembler gives, and failed for an error report.
	opened, failed bool
}

func (d *demand) add(statement *xmlscan.Element) {
	switch property := statement.Attr("Property"); {
	case !isSystem(statement) || property == "BTS.MessageType":
		d.opened = true
	case strings.HasSuffix(property, ".ReceivePortName") && statement.Attr("Operator") == "0":
		d.receivePort = tidyName(statement.Attr("Value"))
	}
	d.failed = d.failed || strings.HasPrefix(statement.Attr("Property"), "ErrorReport.")
}

const midnight = "T00:00:00"

// operators is indexed by BizTalk's operator codes. The code after them is Exists.
var operators = [...]string{"==", "<", "<=", ">", ">=", "!="}

func (im *importer) subscription(p *Port, port *xmlscan.Element) (s subscription) {
	root := embedded(p, port.Child("Filter"))
	if root != nil && root.Name.Local() == "Group" {
		root = root.Parent // a hand-written file with no inner Filter
	}
	var alternatives [][]string
	for _, group := range root.ChildrenNamed("Group") {
		var clauses []string
		var needs demand
		for _, statement := range group.ChildrenNamed("Statement") {
			clauses = append(clauses, im.clause(p, &s, statement))
			needs.add(statement)
		}
		if clauses != nil {
			alternatives, s.demands = append(alternatives, clauses), append(s.demands, needs)
		}
	}
	texts := make([]string, len(alternatives))
	for i, clauses := range alternatives {
		if texts[i] = strings.Join(clauses, " and "); len(clauses) > 1 && len(alternatives) > 1 {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	s.filter = strings.Join(texts, "\nor ")
	return s
}

func isSystem(statement *xmlscan.Element) bool {
	prefix, local, _ := strings.Cut(statement.Attr("Property"), ".")
	return message.Prefixes[prefix] != "" && !strings.Contains(local, ".")
}

// clause translates one statement. Where it cannot, it disables p and returns
// text that will not load as it stands, or that a person must look at.
func (im *importer) clause(p *Port, s *subscription, statement *xmlscan.Element) string {
	written, value := tidyName(statement.Attr("Property")), statement.Attr("Value")
	p.refusePlaceholder("filter", written+value)
	if value != oneLine(value) {
		p.lack(badSetting, "its filter compares %s with text that has control characters", written)
	}
	name, d := written, message.Definition{}
	if value = oneLine(value); isSystem(statement) {
		if strings.HasSuffix(written, "PortName") {
			value = tidyName(value)
		}
		d = im.systemProperty(p, written, value)
	} else if found := im.userProperties(written); len(found) == 0 {
		p.lack(unknownProperty, "its filter names %s, which is in no property schema of the projects given", written)
	} else if len(found) > 1 {
		p.lack(unknownProperty, "its filter names %s, which could be %v or %v", written, found[0], found[1])
	} else {
		name = im.scope.Spell(found[0])
		d, _, _ = im.scope.Resolve(name)
		if !im.isPromoted(d.Name) {
			p.lack(unknownProperty, "its filter names %s, which no schema promotes; an orchestration or a component must have set it", written)
		}
	}

	if d.Type == datatype.DateTime && datatype.DateTime.ValidString(value+midnight) {
		value += midnight // as .NET reads a date alone
	}
	switch code, err := strconv.Atoi(statement.Attr("Operator")); {
	case err == nil && code == len(operators):
		return "exists " + name
	case err != nil || code < 0 || code > len(operators):
		p.lack(unknownProperty, "its filter tests %s with the operator %q, which Postroom lacks", written, statement.Attr("Operator"))
		return fmt.Sprintf("%s ? %s", name, filter.Quote(value))
	case d.Type == datatype.Boolean && d.Type.ValidString(strings.ToLower(value)):
		return name + " " + operators[code] + " " + strings.ToLower(value)
	case d.Type.Ordered() && d.Type.Primitive().ValidString(value):
		if d.Type.Calendar() {
			p.note("BizTalk reads a time with no zone as the server's; set timezone if that is not UTC")
		}
		return name + " " + operators[code] + " " + strings.TrimSpace(value)
	default:
		s.comparesText = true
		return name + " " + operators[code] + " " + filter.Quote(value)
	}
}

// systemProperty disables p if the property will not have the value that it had in BizTalk.
func (im *importer) systemProperty(p *Port, written, value string) message.Definition {
	d, unlisted, err := im.scope.Resolve(written)
	builtIn := slices.ContainsFunc(message.SystemProperties, func(s message.Definition) bool { return s.Name == d.Name && s.Promoted })
	// Only two-way ports, SOAP and REST give these, and none of those is imported.
	builtIn = builtIn && d != message.SendPortName && d != message.Operation && d != message.SOAPAction && d != message.HTTPStatus && d != message.HTTPMethod
	switch local := written[strings.IndexByte(written, '.')+1:]; {
	case err != nil || unlisted != "" || !builtIn && !im.isPromoted(d.Name):
		p.lack(unknownProperty, "its filter names %s, which Postroom never promotes", written)
	case strings.HasSuffix(local, "TransportLocation") || local == "ReceivePortID" || local == "OutboundTransportType":
		p.lack(unknownProperty, "its filter tests %s, which has other values here; compare it with the new one", written)
	case local == "InboundTransportType" && !strings.EqualFold(value, fileAdapter) && !strings.EqualFold(value, sftpAdapter) &&
		slices.ContainsFunc(im.source.bindings.locationEndpoints(), func(e endpoint) bool { return e.is(webHTTPAdapter) }):
		p.lack(unknownProperty, "its filter tests %s, which is HTTP here for WCF-WebHttp locations too", written)
	case d.Name == message.ErrorFailureCode.Name && value != "" && !slices.Contains(message.BizTalkCodes(), strings.ToLower(value)):
		p.lack(failureCode, "its filter tests for the failure code %s; Postroom gives only %s", value, strings.Join(message.BizTalkCodes(), ", "))
	}
	return d
}
