package catalog

import (
	"strconv"
	"strings"
)

// Path selects nodes from the root element downwards. Its first step is the
// root, and only its last can be an attribute.
type Path []Step

// Step selects children or an attribute by name.
type Step struct {
	// Local is the local name, or "" for any.
	Local string
	// Space is the namespace, unless AnySpace is set.
	Space     string
	AnySpace  bool
	Attribute bool
	// Position picks one of the siblings that match the name, counting from 1.
	// Zero picks them all.
	Position int
}

// Matches reports whether a node of that name passes the step's name test.
func (s Step) Matches(space, local string) bool {
	return (s.Local == "" || s.Local == local) && (s.AnySpace || s.Space == space)
}

// String returns the short form that people read, such as /Order/Line[2]/@no.
// It leaves the namespaces out.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteString("/" + step.axis() + step.name())
		if step.Position > 0 {
			text.WriteString("[" + strconv.Itoa(step.Position) + "]")
		}
	}
	return text.String()
}

// XPath returns the form that BizTalk writes in a schema.
func (p Path) XPath() string {
	var text strings.Builder
	for _, step := range p {
		var tests []string
		if step.Local != "" {
			tests = append(tests, "local-name()="+literal(step.Local))
		}
		if !step.AnySpace {
			tests = append(tests, "namespace-uri()="+literal(step.Space))
		}
		text.WriteString("/" + step.axis() + "*")
		if len(tests) > 0 {
			text.WriteString("[" + strings.Join(tests, " and ") + "]")
		}
		if step.Position > 0 {
			text.WriteString("[position()=" + strconv.Itoa(step.Position) + "]")
		}
	}
	return text.String()
}

func (s Step) axis() string {
	if s.Attribute {
		return "@"
	}
	return ""
}

func (s Step) name() string {
	if s.Local == "" {
		return "*"
	}
	return s.Local
}

func literal(text string) string {
	if strings.Contains(text, "'") {
		return `"` + text + `"`
	}
	return "'" + text + "'"
}
