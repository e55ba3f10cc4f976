package envelope

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxPromotedLength is in characters. BizTalk stops at 256.
const maxPromotedLength = 4096

var xsiNil = xmlscan.NewName("http://www.w3.org/2001/XMLSchema-instance", "nil")

// values gathers what one envelope or document promotes.
type values struct {
	seen   []bool // by promotion; of repeated nodes the first counts
	wanted int    // promotions not yet seen
	// encoded holds, for each value, its promotion's index, its length and its text.
	encoded []byte
}

func (v *values) reset(promotions int) {
	v.seen = v.seen[:0]
	for range promotions { // too few to be worth a call to clear them
		v.seen = append(v.seen, false)
	}
	v.wanted, v.encoded = promotions, v.encoded[:0]
}

// unseen is false for the Body XPath, whose index is past the promotions.
func (v *values) unseen(path int) bool { return path < len(v.seen) && !v.seen[path] }

func (v *values) leaveOut(paths []int) {
	for _, path := range paths {
		v.see(path)
	}
}

// see reports whether this is the first node for the path.
func (v *values) see(path int) bool {
	if !v.unseen(path) {
		return false
	}
	v.seen[path] = true
	v.wanted--
	return true
}

func isNil(s *xmlscan.Scanner) bool {
	attrs := s.Attrs()
	for i := range attrs {
		if attrs[i].Name == xsiNil {
			value := string(datatype.Trim(s.Value(&attrs[i])))
			return value == "true" || value == "1"
		}
	}
	return false
}

// promote gives a node's text to each of the promotions that has no value yet.
func (w *walk) promote(paths []int, nodeText []byte) {
	for _, path := range paths {
		if !w.see(path) {
			continue
		}
		promotion := &w.promotions[path]
		text, found := nodeText, true
		if promotion.Type != datatype.String || len(text) == 0 {
			text, found = promotedText(promotion, text)
		}
		switch definition := &promotion.Definition; {
		case !found:
		case definition.Promoted && len(text) > maxPromotedLength && utf8.RuneCount(text) > maxPromotedLength:
			w.fail(message.BadPromotion, "the value for the property %s has %d characters, and the limit is %d; shorten it, or make the field distinguished instead",
				definition.Name.Label(), utf8.RuneCount(text), maxPromotedLength)
		case definition.Promoted && definition.Type != datatype.String && len(text) > 0 && !definition.Type.Valid(text):
			w.fail(message.BadPromotion, "the value %s cannot be promoted as %s, which must be %s; correct the value, or the property's type",
				quoteStart(text), definition.Name.Label(), definition.Type.Form())
		default:
			w.encoded = binary.AppendUvarint(w.encoded, uint64(path))
			w.encoded = appendBytes(w.encoded, text)
		}
	}
}

func promotedText(promotion *catalog.Promotion, text []byte) (value []byte, found bool) {
	valueType := promotion.Definition.Type
	trim := func(text []byte) []byte {
		if valueType == datatype.String {
			return text
		}
		return datatype.Trim(text)
	}
	if text = trim(text); len(text) == 0 && promotion.Default != nil {
		text = trim([]byte(*promotion.Default))
	}
	return text, len(text) > 0 || valueType.Primitive() == datatype.String
}

// decodeValues appends encoded values to a context. An empty value gives way
// to one that is inherited.
func decodeValues(into message.Context, encoded []byte, promotions []catalog.Promotion, inherited *message.Message) message.Context {
	all := string(encoded) // one allocation for all the values
	for r := (recordReader{encoded}); len(r.rest) > 0; {
		definition := &promotions[r.number()].Definition
		size := len(r.bytes())
		end := len(all) - len(r.rest)
		if size == 0 {
			if _, found := inherited.Lookup(definition.Name); found {
				continue
			}
		}
		if _, repeated := into.Lookup(definition.Name); !repeated {
			into = append(into, definition.With(all[end-size:end]))
		}
	}
	return into
}
