package xmlpack

import (
	"fmt"

	"github.com/postroom-io/postroom/internal/xsd"
)

// room is how many documents, or inner envelopes, an envelope's schema allows.
type room struct {
	most int
	// stated is set where a maxOccurs was chosen. One that is left at 1 is nearly
	// always an oversight, which BizTalk ignores, and so it earns only a warning.
	stated bool
}

func (r room) refusesAfter(children int) bool { return r.stated && children >= r.most }

func (b *formBuilder) roomIn(particle *xsd.Particle) (r room) {
	if particle.Kind == 0 && b.isForDocuments(particle) {
		r.most = 1
	}
	for _, child := range particle.Children {
		inner := b.roomIn(child)
		if r.stated = r.stated || inner.stated; particle.Kind == xsd.Choice {
			r.most = max(r.most, inner.most)
		} else {
			r.most += min(inner.most, xsd.Unbounded-r.most)
		}
	}
	return room{xsd.Times(r.most, particle.Max), r.stated || r.most > 0 && particle.Max > 1}
}

// Capacity is the most documents that one batch can hold, or 0 for any number.
func (a *Assembler) Capacity() int {
	most := 1
	for _, f := range a.forms {
		if most = xsd.Times(most, f.room.most); !f.room.stated || most == xsd.Unbounded {
			return 0
		}
	}
	return most
}

// RoomWarning says, if it is so, that a batch of several documents will not validate.
func (a *Assembler) RoomWarning() string {
	if f := a.forms[len(a.forms)-1]; !f.room.stated {
		return f.roomWarning()
	}
	return ""
}

// RoomWarning says, if it is so, that the documents written so far will not validate.
func (b *Batch) RoomWarning() string {
	if b.crowded != nil {
		return b.crowded.roomWarning()
	}
	return ""
}

func (f *form) roomWarning() string {
	return fmt.Sprintf(`%s leaves maxOccurs at 1 in its body, so an envelope of several documents does not validate; BizTalk accepts it, and for other readers set maxOccurs="unbounded" in %s`,
		f.envelope.Name, f.envelope.File)
}

// withRoom counts, of the kept envelopes, those that stay open because the
// innermost of them can take one more.
func (b *Batch) withRoom(kept int) int {
	for kept > 0 && b.open[kept-1].form.room.refusesAfter(b.open[kept-1].children) {
		kept--
	}
	return kept
}
