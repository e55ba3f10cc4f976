package envelope

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// maxPromotedLength is in characters. BizTalk stops at 256.
const maxPromotedLength = 4096

var xsiNil = xmlscan.NewName("http://www.w3.org/2001/XMLSchema-instance", "nil")

// values gathers what one envelope or document promotes.
type values struct {
	slots  []slot // by promotion
	round  uint64 // counts envelopes and documents, so that slots need no clearing
	wanted int    // promotions not yet seen
	texts  []byte
}

type slot struct {
	// seenIn and foundIn are the latest rounds that had a node, and a value.
	seenIn, foundIn uint64
	from, to        int // in texts
}

func (v *values) reset(promotions int) {
	if promotions > cap(v.slots) {
		v.slots = make([]slot, promotions)
	}
	v.round++
	v.slots, v.wanted, v.texts = v.slots[:promotions], promotions, v.texts[:0]
}

// unseen is false for the Body XPath, whose index is past the promotions.
func (v *values) unseen(path int) bool { return path < len(v.slots) && v.slots[path].seenIn != v.round }

// appendTo appends, for each value, its promotion's index, its length and its text.
func (v *values) appendTo(dst []byte) []byte {
	for path := range v.slots {
		if s := &v.slots[path]; s.foundIn == v.round {
			dst = appendBytes(binary.AppendUvarint(dst, uint64(path+1)), v.texts[s.from:s.to])
		}
	}
	return append(dst, 0)
}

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
	v.slots[path].seenIn = v.round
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

func (w *walk) promoteAttributes(steps []*step) {
	for _, wanted := range steps {
		if a := wanted.attribute(w.scanner); a != nil {
			for _, path := range wanted.ends {
				w.promote(path, w.scanner.Value(a))
			}
		}
	}
}

// promote gives a node's text to a promotion. Of repeated nodes the first counts.
func (w *walk) promote(path int, text []byte) {
	if !w.see(path) {
		return
	}
	if promotion := &w.promotions[path]; promotion.Type != datatype.String || len(text) == 0 || len(text) > maxPromotedLength {
		var found bool
		if text, found = w.checked(promotion, text); !found {
			return
		}
	}
	if w.run.failuresOnly {
		return
	}
	s := &w.slots[path]
	s.foundIn, s.from, s.to = w.round, len(w.texts), len(w.texts)+len(text)
	w.texts = append(w.texts, text...)
}

// promotedText trims a node's text, and supplies the default.
func promotedText(promotion *catalog.Promotion, text []byte) []byte {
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

// checked returns the value that a node gives a promotion, if it gives one.
func (w *walk) checked(promotion *catalog.Promotion, nodeText []byte) (value []byte, found bool) {
	text := promotedText(promotion, nodeText)
	switch {
	case len(text) == 0:
		return nil, promotion.Type.Primitive() == datatype.String
	case !promotion.Promoted:
	case len(text) > maxPromotedLength && utf8.RuneCount(text) > maxPromotedLength:
		w.failPromotion(promotion, "the value for the property %s has %d characters, and the limit is %d; shorten it, or make the field distinguished instead",
			promotion.Name.Label(), utf8.RuneCount(text), maxPromotedLength)
		return nil, false
	case !promotion.Type.Valid(text):
		w.failPromotion(promotion, "the value %s cannot be promoted as %s, which must be %s; correct the value, or the property's type",
			wording.Quote(text), promotion.Name.Label(), promotion.Type.Form())
		return nil, false
	}
	return text, true
}

func (w *walk) failPromotion(promotion *catalog.Promotion, format string, args ...any) {
	if w.failure != nil {
		return
	}
	w.fail(message.BadPromotion, format, args...)
	if last := promotion.Path[len(promotion.Path)-1:]; last[0].Attribute {
		w.failure.Path += last.String()
	}
}

// decodeValues reads what appendTo wrote into a context. An empty value gives
// way to one that is inherited.
func decodeValues(into message.Context, r *recordReader, promotions []catalog.Promotion, inherited *message.Message) message.Context {
	all := string(r.rest) // one allocation for all the values
	for number := r.number(); number > 0; number = r.number() {
		definition := &promotions[number-1].Definition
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
