package xsd

import (
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// idTable holds a document's IDs, and the IDREFs that came before theirs.
type idTable struct {
	lines   map[string]int
	forward []forwardReference
}

// forwardReference is an IDREF or a keyref whose target had not been seen when it was.
type forwardReference struct {
	key, shown string
	where      place
}

func (t *idTable) reset() { t.lines, t.forward = emptied(t.lines), t.forward[:0] }

// emptied returns an empty table, or nil. Clearing costs a table's capacity, so
// one large document must not leave that to each small one after it.
func emptied(table map[string]int) map[string]int {
	if len(table) > 256 {
		return nil
	}
	if len(table) > 0 {
		clear(table)
	}
	return table
}

// takeIDs records the identifiers in the text or attribute just checked.
func (v *Validator) takeIDs(s *xmlscan.Scanner, attribute *xmlscan.Attr) {
	for _, id := range v.identifiers {
		switch line, known := v.ids.lines[id.text]; {
		case id.reference && !known:
			v.ids.forward = append(v.ids.forward, forwardReference{key: id.text, where: placeOf(s, attribute)})
		case id.reference || v.full():
		case known:
			v.reportAttribute(s, attribute, "ID %s is already used at line %d; expected each to be unique", wording.Quote(id.text), line)
		default:
			if v.ids.lines == nil {
				v.ids.lines = map[string]int{}
			}
			v.ids.lines[id.text], _ = s.Position()
		}
	}
	v.identifiers = v.identifiers[:0]
}

func (v *Validator) endIDs() {
	for _, reference := range v.ids.forward {
		if _, known := v.ids.lines[reference.key]; !known && !v.partial && !v.full() {
			v.reportAt(reference.where.location(), "IDREF %s refers to nothing; expected an ID with that value in the document", wording.Quote(reference.key))
		}
	}
}
