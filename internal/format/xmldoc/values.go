package xmldoc

import (
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Values gathers what one envelope or document promotes. Promotions are known by their index.
type Values struct {
	slots []slot
	round uint64 // counts envelopes and documents, so that slots need no clearing
	// Wanted counts the promotions that have not yet been seen.
	Wanted int
	texts  []byte
}

type slot struct {
	// seenIn and foundIn are the latest rounds that had a node, and a value.
	seenIn, foundIn uint64
	from, to        int // in texts
}

// Reset starts an envelope or document that has so many promotions.
func (v *Values) Reset(promotions int) {
	if promotions > cap(v.slots) {
		v.slots = make([]slot, promotions)
	}
	v.round++
	v.slots, v.Wanted, v.texts = v.slots[:promotions], promotions, v.texts[:0]
}

// Unseen is false for the Body XPath, whose index is past the promotions.
func (v *Values) Unseen(path int) bool { return path < len(v.slots) && v.slots[path].seenIn != v.round }

// See reports whether this is the first node for the path.
func (v *Values) See(path int) bool {
	if !v.Unseen(path) {
		return false
	}
	v.slots[path].seenIn = v.round
	v.Wanted--
	return true
}

// LeaveOut gives those paths no value, unless they have one already.
func (v *Values) LeaveOut(paths []int) {
	for _, path := range paths {
		v.See(path)
	}
}

// Set copies the value of a promotion.
func (v *Values) Set(path int, text []byte) {
	s := &v.slots[path]
	s.foundIn, s.from, s.to = v.round, len(v.texts), len(v.texts)+len(text)
	v.texts = append(v.texts, text...)
}

// Get returns the value of a promotion, until the next Reset.
func (v *Values) Get(path int) (text []byte, found bool) {
	if s := &v.slots[path]; s.foundIn == v.round {
		return v.texts[s.from:s.to], true
	}
	return nil, false
}

var xsiNil = xmlscan.NewName("http://www.w3.org/2001/XMLSchema-instance", "nil")

// IsNil reports whether the current start tag has xsi:nil set.
func IsNil(s *xmlscan.Scanner) bool {
	attrs := s.Attrs()
	for i := range attrs {
		if attrs[i].Name == xsiNil {
			value := string(datatype.Trim(s.Value(&attrs[i])))
			return value == "true" || value == "1"
		}
	}
	return false
}

// PromotedText trims a node's text, and supplies the default.
func PromotedText(promotion *catalog.Promotion, text []byte) []byte {
	trim := func(text []byte) []byte {
		if promotion.Type == datatype.String {
			return text
		}
		return datatype.Trim(text)
	}
	if text = trim(text); len(text) == 0 && promotion.Default != nil {
		text = trim([]byte(*promotion.Default))
	}
	return text
}
