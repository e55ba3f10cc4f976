package xmlsplit

import (
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/format/xmldoc"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

func (w *walk) appendTo(values stage.Values) stage.Values {
	for path := range w.promotions {
		if text, found := w.values.Get(path); found {
			values = values.Append(path, text)
		}
	}
	return values
}

func (w *walk) promoteAttributes(steps []*xmldoc.Node) {
	for _, wanted := range steps {
		if a := wanted.AttributeIn(w.scanner); a != nil {
			for _, path := range wanted.Ends {
				w.promote(path, w.scanner.Value(a))
			}
		}
	}
}

// promote gives a node's text to a promotion. Of repeated nodes the first counts.
func (w *walk) promote(path int, text []byte) {
	if !w.values.See(path) {
		return
	}
	if promotion := &w.promotions[path]; promotion.Type != datatype.String || len(text) == 0 || len(text) > message.MaxPromotedLength {
		var found bool
		if text, found = w.checked(promotion, text); !found {
			return
		}
	}
	if w.pass.failuresOnly {
		return
	}
	w.values.Set(path, text)
}

// checked returns the value that a node gives a promotion, if it gives one.
func (w *walk) checked(promotion *catalog.Promotion, nodeText []byte) (value []byte, found bool) {
	text := xmldoc.PromotedText(promotion, nodeText)
	switch {
	case len(text) == 0:
		return nil, promotion.Type.Primitive() == datatype.String
	case !promotion.Promoted:
	case len(text) > message.MaxPromotedLength && utf8.RuneCount(text) > message.MaxPromotedLength:
		w.failPromotion(promotion, "the value for the property %s has %d characters, and the limit is %d; shorten it, or make the field distinguished instead",
			promotion.Name.Label(), utf8.RuneCount(text), message.MaxPromotedLength)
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
