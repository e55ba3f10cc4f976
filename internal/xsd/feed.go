package xsd

import "github.com/postroom-io/postroom/internal/xmlscan"

// Feed takes the scanner's tokens from its current Start to the matching End.
// It reports false if the scanner stopped first.
func (v *Validator) Feed(s *xmlscan.Scanner) bool {
	v.Start(s)
	return v.FeedRest(s)
}

// FeedRest takes the tokens after the current one, up to the End of the element that is open.
func (v *Validator) FeedRest(s *xmlscan.Scanner) bool {
	depth := 1
	for token := s.Next(); token != xmlscan.Done; token = s.Next() {
		switch {
		case token == xmlscan.End:
			v.End(s)
			if depth--; depth == 0 {
				return true
			}
		case v.skipping > 0:
			depth++
			v.Start(s)
		default:
			if decl, wildcard := v.match(s); decl != nil && v.isField(s, decl) {
				depth += v.feedField(s, decl)
			} else {
				depth++
				v.enterChild(s, decl, wildcard)
			}
		}
	}
	return false
}

// isField reports whether the element just started has only its text to be
// checked. Most are so, and need no frame.
func (v *Validator) isField(s *xmlscan.Scanner, decl *Element) bool {
	t := decl.Type
	return decl.lacks == nil && t.Simple != nil && len(s.Attrs())|len(t.Attributes)|len(decl.constraints)|len(v.keys.scopes)|v.skipping == 0 &&
		decl.Default == nil && !decl.Abstract && !t.Abstract
}

// feedField takes the token after a field's Start, and returns how many elements that leaves open.
func (v *Validator) feedField(s *xmlscan.Scanner, decl *Element) (opened int) {
	t := decl.Type.Simple
	switch token := s.Next(); {
	case token == xmlscan.Start: // a child is an error, which the general path reports
		v.open = append(v.open, frame{name: decl.Name, decl: decl, typ: decl.Type, holds: holdsText})
		v.Start(s)
		return 2
	case token == xmlscan.Done || t.method == checkNothing:
	case !v.check(t, s.Text(), false):
		v.reportValue(s, t, v.explain())
	case len(v.identifiers) > 0:
		v.takeIDs(s, nil)
	}
	return 0
}
