package json

import (
	"strings"

	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// undeclaredMembers makes the members that no schema describes. They are in no namespace.
type undeclaredMembers struct {
	asBizTalk bool
	// prefixes are those that the input declares. Only BizTalk's conventions have any.
	prefixes map[string]bool
	known    [memberVariants]map[string]*member
}

// A name gives one member as an attribute, one as an element, and one as an element that must leave a default namespace.
const (
	asAttribute = iota
	asElement
	asElementLeavingSpace
	memberVariants
)

func (u *undeclaredMembers) undeclared(in *content, name []byte, isScalar bool) *member {
	variant := asElement
	if isScalar && len(name) > 1 && name[0] == '@' {
		variant = asAttribute
	} else if in.space != "" {
		variant = asElementLeavingSpace
	}
	if m := u.known[variant][string(name)]; m != nil {
		return m
	}
	m := u.newUndeclared(string(name), variant == asAttribute, in.space)
	if u.known[variant] == nil {
		u.known[variant] = map[string]*member{}
	}
	if stage.WorthKeeping(len(u.known[variant]), m.name) {
		u.known[variant][m.name] = m
	}
	return m
}

func (u *undeclaredMembers) newUndeclared(name string, isAttribute bool, outerSpace string) (m *member) {
	if isAttribute {
		tag, _ := AttributeName(name)
		if u.asBizTalk {
			tag = u.tag(name[1:])
		}
		m = newMember(name, tag).asAttribute(tag)
	} else {
		tag := u.tag(name)
		m = newMember(name, tag).asElement(tag, declare(outerSpace, "")...)
		m.rank, m.content = undeclaredRank, untyped
	}
	m.isUndeclared = true
	return m
}

// tag keeps a prefix that has been declared. BizTalk drops any other.
func (u *undeclaredMembers) tag(name string) string {
	prefix, local, found := strings.Cut(name, ":")
	switch {
	case !found || !u.asBizTalk || !xmlscan.IsNCName(prefix) || local == "":
		return XMLName(name)
	case u.prefixes[prefix] || prefix == "xml" || prefix == "xmlns":
		return prefix + ":" + XMLName(local)
	}
	return XMLName(local)
}
