package xsd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Process is a wildcard's processContents.
type Process uint8

// What a wildcard asks of the elements or attributes that it admits.
const (
	Strict Process = iota // they must be declared, and valid
	Lax                   // they must be valid if they are declared
	Skip                  // nothing
)

var processWords = []string{"strict", "lax", "skip"}

func (p Process) String() string { return processWords[p] }

// Wildcard is an xs:any or an xs:anyAttribute.
type Wildcard struct {
	Process Process
	// Source is the element that declares it, in File. Both are nil for the
	// wildcards of xs:anyType.
	Source *xmlscan.Element
	File   *File

	// It admits only the listed namespaces, or else all but those.
	only       bool
	namespaces []string
}

// Allows reports whether the wildcard admits a namespace; "" is no namespace.
func (w *Wildcard) Allows(namespace string) bool {
	return slices.Contains(w.namespaces, namespace) == w.only
}

// String describes the namespaces admitted, in words that can follow "in".
func (w *Wildcard) String() string {
	var names []string
	for _, namespace := range w.namespaces {
		if w.only {
			names = append(names, describeNamespace(namespace))
		} else if namespace != "" {
			names = append(names, strconv.Quote(namespace))
		}
	}
	switch {
	case w.only && len(names) == 0:
		return "an empty list of namespaces"
	case w.only:
		return alternatives(names)
	case len(names) > 0:
		return "a namespace other than " + alternatives(names)
	case len(w.namespaces) > 0:
		return "some namespace"
	default:
		return "any namespace"
	}
}

// combine returns a copy of w that admits a namespace if both does, given what
// w and other say of it. Either wildcard may be nil, and the other is then the result.
func (w *Wildcard) combine(other *Wildcard, both func(a, b bool) bool) *Wildcard {
	if w == nil {
		return other
	}
	if other == nil {
		return w
	}
	result := *w
	result.only, result.namespaces = !both(!w.only, !other.only), nil
	for _, namespace := range slices.Concat(w.namespaces, other.namespaces) {
		if both(w.Allows(namespace), other.Allows(namespace)) != result.Allows(namespace) {
			result.namespaces = append(result.namespaces, namespace)
		}
	}
	return &result
}

func (w *Wildcard) union(other *Wildcard) *Wildcard {
	return w.combine(other, func(a, b bool) bool { return a || b })
}

func (w *Wildcard) intersection(other *Wildcard) *Wildcard {
	return w.combine(other, func(a, b bool) bool { return a && b })
}

func compileWildcard(at source) *Wildcard {
	w := &Wildcard{Process: Process(at.choice("processContents", processWords...)), Source: at.Element, File: at.doc.file} //nolint:gosec // One of three.
	list, given := at.token("namespace")
	switch {
	case !given || list == "##any":
	case list == "##other":
		w.namespaces = []string{at.doc.namespace, ""}
	default:
		w.only = true
		for namespace := range strings.FieldsSeq(list) {
			switch {
			case namespace == "##targetNamespace":
				namespace = at.doc.namespace
			case namespace == "##local":
				namespace = ""
			case strings.HasPrefix(namespace, "##"):
				at.errorf("namespace=%q is not allowed; write ##any, ##other, or a list of URIs, ##targetNamespace and ##local", list)
			}
			w.namespaces = append(w.namespaces, namespace)
		}
	}
	return w
}
