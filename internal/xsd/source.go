package xsd

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// source is an element of a schema document. Its methods read attributes, and
// report a bad one and carry on with the default.
type source struct {
	*xmlscan.Element
	doc *document
}

func (s source) tag() string { return s.Name.Local() }

func (s source) place() string { return fmt.Sprintf("%s:%d", s.doc.file.Path, s.Line) }

func (s source) errorf(format string, args ...any) {
	s.doc.problems = append(s.doc.problems, Problem{File: s.doc.file.Path, Line: s.Line, Message: fmt.Sprintf(format, args...)})
}

func (s source) warnf(format string, args ...any) {
	s.errorf(format, args...)
	s.doc.problems[len(s.doc.problems)-1].Warning = true
}

// children yields the XSD elements in s, other than annotations.
func (s source) children() iter.Seq[source] {
	return func(yield func(source) bool) {
		for _, child := range s.Children {
			if child.Name.Space() == Namespace && child.Name.Local() != "annotation" && !yield(source{child, s.doc}) {
				return
			}
		}
	}
}

// child returns the first child that has one of the tags.
func (s source) child(tags ...string) (source, bool) {
	for child := range s.children() {
		if slices.Contains(tags, child.tag()) {
			return child, true
		}
	}
	return source{}, false
}

func (s source) token(attribute string) (value string, given bool) {
	return token(s.Element, attribute)
}

func (s source) has(attribute string) bool {
	_, given := s.LookupAttr(attribute)
	return given
}

// declaredName returns the name attribute, which must be there.
func (s source) declaredName() string {
	name, given := s.token("name")
	if !given {
		s.errorf("xs:%s needs a name attribute here", s.tag())
	} else if !datatype.NCName.ValidString(name) {
		s.errorf("name=%q is not allowed; expected %s", name, datatype.NCName.Form())
	}
	return name
}

// choice returns the index of an attribute's value among words, or 0 if it is absent.
func (s source) choice(attribute string, words ...string) int {
	value, given := s.token(attribute)
	i := slices.Index(words, value)
	if given && i < 0 {
		s.errorf("%s=%q is not allowed; expected %s", attribute, value, alternatives(words))
	}
	return max(i, 0)
}

func (s source) flag(attribute string) bool {
	return s.choice(attribute, "false", "true", "0", "1")%2 == 1
}

func (s source) qualified(attribute string, otherwise bool) bool {
	if !s.has(attribute) {
		return otherwise
	}
	return s.choice(attribute, "unqualified", "qualified") == 1
}

// localName is the name of a local element or attribute.
func (s source) localName(qualifiedByDefault bool) xmlscan.Name {
	if s.qualified("form", qualifiedByDefault) {
		return xmlscan.NewName(s.doc.namespace, s.declaredName())
	}
	return xmlscan.NewName("", s.declaredName())
}

// count reads a whole number. One too large for an int is as good as unbounded.
func (s source) count(attribute string, otherwise int) int {
	value, given := s.token(attribute)
	if !given {
		return otherwise
	}
	if !datatype.NonNegativeInteger.ValidString(value) {
		s.errorf("%s=%q is not allowed on xs:%s; expected a whole number, 0 or more", attribute, value, s.tag())
		return otherwise
	}
	n, err := strconv.Atoi(value)
	if err != nil {
		return math.MaxInt
	}
	return n
}

func (s source) occurs() (least, most int) {
	least, most = s.count("minOccurs", 1), Unbounded
	if value, _ := s.token("maxOccurs"); value != "unbounded" {
		most = s.count("maxOccurs", 1)
	}
	// .NET reads a lone maxOccurs="0" as "never", and BizTalk's editor writes it.
	if least > most && s.has("minOccurs") {
		s.errorf("minOccurs (%d) is greater than maxOccurs (%d)", least, most)
	}
	return min(least, most), most
}

func (s source) derivations(attribute string, allowed, otherwise derivations) derivations {
	value, given := s.token(attribute)
	if !given {
		return otherwise & allowed
	}
	if value == "#all" {
		return allowed
	}
	var set derivations
	for word := range strings.FieldsSeq(value) {
		i := slices.Index([]string{"extension", "restriction", "substitution", "list", "union"}, word)
		if i < 0 || allowed&(1<<i) == 0 {
			s.errorf("%q is not allowed in the %s attribute of xs:%s", word, attribute, s.tag())
			continue
		}
		set |= 1 << i
	}
	return set
}

// constant returns the default or fixed value, or nil.
func (s source) constant() *Constant {
	if text, given := s.LookupAttr("fixed"); given {
		if s.has("default") {
			s.errorf("xs:%s cannot have both a default and a fixed value", s.tag())
		}
		return &Constant{Text: text, Fixed: true, source: s.Element}
	}
	if text, given := s.LookupAttr("default"); given {
		return &Constant{Text: text, source: s.Element}
	}
	return nil
}

// resolveName expands a reference to a component.
func (s source) resolveName(qualified string) (name xmlscan.Name, ok bool) {
	if !datatype.QName.ValidString(qualified) {
		s.errorf("%q is not a name that xs:%s can refer to", qualified, s.tag())
		return name, false
	}
	prefix, local := cutPrefix(qualified)
	namespace, ok := s.namespaceOf(prefix)
	if namespace == "" && s.doc.file.TargetNamespace == "" {
		namespace = s.doc.namespace // a chameleon's references change with its definitions
	}
	return xmlscan.NewName(namespace, local), ok
}

func (s source) namespaceOf(prefix string) (namespace string, ok bool) {
	if namespace, ok = s.LookupPrefix(prefix); !ok && prefix != "" {
		s.errorf("the prefix %q is not declared; add xmlns:%s to xs:schema", prefix, prefix)
		return "", false
	}
	return namespace, true
}

func cutPrefix[Text string | []byte](qualified Text) (prefix, local Text) {
	for i := range len(qualified) {
		if qualified[i] == ':' {
			return qualified[:i], qualified[i+1:]
		}
	}
	return qualified[:0], qualified
}
