package biztalk

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// flow is an orchestration, as the designer's part of its .odx file describes it.
type flow struct {
	name, path      string
	receives, sends []step
	maps, calls     []string
	// isInvokable is set if another orchestration starts it.
	isInvokable bool
}

// step is a Receive or a Send shape.
type step struct {
	port, operation string
	// messageType is the .NET type of the message, or of its body part.
	messageType string
	// isMultipart is set if the sources disagree on the type of that part.
	isMultipart bool
	// direct is MessageBox, PartnerPort or SelfCorrelating for a port that is bound in the design.
	direct string
	// isReply is set for the second half of a two-way operation.
	isReply bool
	filter  [][]statement
}

func (st step) namesSchema() bool {
	return st.messageType != "" && !st.isMultipart && !strings.HasPrefix(st.messageType, "System.") && !strings.HasPrefix(st.messageType, "Microsoft.")
}

// shape is an element of the designer's model, all of which have one name and a Type.
type shape struct{ *xmlscan.Element }

func (s shape) property(name string) string {
	if i := slices.IndexFunc(s.Children, hasAttr("Name", name)); i >= 0 {
		return s.Children[i].Attr("Value")
	}
	return ""
}

// within lists the shapes of those types at any depth, in order.
func (s shape) within(types ...string) (found []shape) {
	for _, e := range s.Descendants() {
		if e.Name.Local() == "Element" && slices.Contains(types, e.Attr("Type")) {
			found = append(found, shape{e})
		}
	}
	return found
}

// named returns the shape of that type and name, or else an empty one.
func (s shape) named(shapeType, name string) shape {
	for _, found := range s.within(shapeType) {
		if found.property("Name") == name {
			return found
		}
	}
	return shape{new(xmlscan.Element)}
}

// readModules returns nothing for a file that has no designer's part, or one that cannot be read.
func readModules(path string) []shape {
	text, _ := readText(path)
	start, end := strings.Index(text, "<om:MetaModel"), strings.Index(text, "</om:MetaModel>")
	if start < 0 || end < start {
		return nil
	}
	root, err := readTreeOf(text[start:end] + "</om:MetaModel>")
	if err != nil {
		return nil
	}
	return shape{root}.within("Module")
}

// findFlows reads the orchestrations that the bindings list.
func (d *deployment) findFlows() map[string]*flow {
	if d.source.bindings.services == nil {
		return nil
	}
	modules, files, bodyTypes := map[string][]shape{}, map[string][]string{}, map[string][]string{}
	for _, path := range d.source.byExtension[".odx"] {
		modules[path] = readModules(path)
		for _, module := range modules[path] {
			for _, service := range module.within("ServiceDeclaration") {
				files[fullName(module, service)] = append(files[fullName(module, service)], path)
			}
			for _, multipart := range module.within("MultipartMessageType") {
				for _, part := range multipart.within("PartDeclaration") {
					if name := fullName(module, multipart); isTrue(part.property("IsBodyPart")) {
						bodyTypes[name] = appendNew(bodyTypes[name], part.property("ClassName"))
					}
				}
			}
		}
	}
	flows := map[string]*flow{}
	for _, e := range d.source.bindings.services {
		path, _ := d.choose(files[e.Attr("Name")])
		for _, module := range modules[path] {
			for _, service := range module.within("ServiceDeclaration") {
				if name := fullName(module, service); name == e.Attr("Name") {
					flows[name], d.designs = readFlow(name, path, service, bodyTypes), append(d.designs, path)
				}
			}
		}
	}
	return flows
}

func fullName(module, member shape) string {
	return module.property("Name") + "." + member.property("Name")
}

// readFlow is given the types that the body of each multi-part message has in the sources.
func readFlow(name, path string, service shape, bodyTypes map[string][]string) *flow {
	f := &flow{name: name, path: path, isInvokable: isTrue(service.property("IsInvokable"))}
	if slices.ContainsFunc(service.within("Receive"), func(s shape) bool { return isTrue(s.property("Activate")) }) {
		f.isInvokable = false // older designers set it on every orchestration
	}
	for _, s := range service.within("Receive", "Send") {
		st := step{
			port: cmp.Or(s.property("PortName"), s.property("ServiceLinkName")), operation: s.property("OperationName"),
			messageType: service.named("MessageDeclaration", s.property("MessageName")).property("Type"),
			filter:      readPredicates(s),
		}
		if body := bodyTypes[st.messageType]; len(body) == 1 {
			st.messageType = body[0]
		} else {
			st.isMultipart = body != nil
		}
		port := service.named("PortDeclaration", st.port)
		st.isReply = port.property("PortModifier") == map[string]string{"Receive": "Uses", "Send": "Implements"}[s.Attr("Type")] || s.property("OperationMessageName") == "Response"
		for _, binding := range port.within("DirectBindingAttribute") {
			st.direct = cmp.Or(binding.property("DirectBindingType"), messageBox)
		}
		if s.Attr("Type") == "Receive" {
			f.receives = append(f.receives, st)
		} else {
			f.sends = append(f.sends, st)
		}
	}
	for _, s := range service.within("Transform") {
		f.maps = appendNew(f.maps, cmp.Or(s.property("ClassName"), s.property("Name")))
	}
	for _, s := range service.within("Call", "Exec") {
		f.calls = appendNew(f.calls, s.property("Invokee"))
	}
	for _, s := range service.within("CallRules") {
		f.calls = appendNew(f.calls, "the rules "+s.property("PolicyName"))
	}
	notClasses := []string{"System"} // of the user's own
	for _, s := range service.within("VariableDeclaration", "MessageDeclaration", "Catch") {
		notClasses = append(notClasses, cmp.Or(s.property("ExceptionName"), s.property("Name")))
	}
	for _, s := range service.within("VariableAssignment", "MessageAssignment", "DecisionBranch", "While") {
		for _, call := range staticCall().FindAllStringSubmatch(commentOrText().ReplaceAllString(s.property("Expression"), ""), -1) {
			first, _, _ := strings.Cut(call[1], ".")
			if !slices.Contains(notClasses, first) {
				f.calls = appendNew(f.calls, call[1])
			}
		}
	}
	return f
}

const messageBox = "MessageBox"

var (
	staticCall    = pattern(`([\pL_]\w*(?:\.\w+){2,})\s*\(`)
	commentOrText = pattern(`//.*|(?s:/\*.*?\*/)|"(?:[^"\\]|\\.)*"`)
)

// readPredicates reads a Receive shape's filter. Each row's Grouping joins it to the next.
func readPredicates(receive shape) (alternatives [][]statement) {
	codes := map[string]string{"Equals": "0", "LessThan": "1", "LessThanEqualTo": "2", "GreaterThan": "3", "GreaterThanEqualTo": "4", "NotEquals": "5", "Exists": "6"}
	continues := false
	for _, row := range receive.within("DNFPredicate") {
		s := statement{property: row.property("LHS"), operator: cmp.Or(codes[row.property("Operator")], row.property("Operator")), value: strings.TrimSpace(row.property("RHS"))}
		if text, err := strconv.Unquote(s.value); err == nil {
			s.value = text
		} else if _, err := strconv.ParseFloat(s.value, 64); err != nil && s.value != "true" && s.value != "false" {
			s.isCode = s.operator != codes["Exists"]
		}
		if !continues {
			alternatives = append(alternatives, nil)
		}
		alternatives[len(alternatives)-1] = append(alternatives[len(alternatives)-1], s)
		continues = row.property("Grouping") != "OR"
	}
	return alternatives
}
