package xsd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/postroom-io/postroom/internal/xmlscan"
)

// versioningNamespace holds the attributes by which one schema can serve both
// XSD 1.0 and XSD 1.1, by marking the parts that a processor is to leave out.
const versioningNamespace = "http://www.w3.org/2007/XMLSchema-versioning"

// dropOtherVersions removes the descendants of e that are marked as not for
// XSD 1.0. The root always stays: editors mark it by default, whatever it holds.
func dropOtherVersions(e *xmlscan.Element) {
	e.Children = slices.DeleteFunc(e.Children, func(child *xmlscan.Element) bool {
		dropOtherVersions(child)
		return slices.ContainsFunc(child.Attrs, func(a xmlscan.Attribute) bool {
			return a.Name.Space() == versioningNamespace && excludes(child, a.Name.Local(), a.Value)
		})
	})
}

func excludes(e *xmlscan.Element, condition, value string) bool {
	version, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	lacksAny := func(known func(local string) bool) bool {
		return slices.ContainsFunc(strings.Fields(value), func(name string) bool {
			prefix, local := cutPrefix(name)
			namespace, _ := e.LookupPrefix(prefix)
			return namespace != Namespace || !known(local)
		})
	}
	isType := func(local string) bool { return builtinType(xmlscan.NewName(Namespace, local)) != nil }
	switch condition {
	case "minVersion":
		return err == nil && version > 1
	case "maxVersion":
		return err == nil && version <= 1
	case "typeAvailable":
		return lacksAny(isType)
	case "typeUnavailable":
		return !lacksAny(isType)
	case "facetAvailable":
		return lacksAny(isFacet)
	case "facetUnavailable":
		return !lacksAny(isFacet)
	default:
		return false
	}
}
