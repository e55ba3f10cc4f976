package xmlpack

import (
	"slices"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
	"github.com/postroom-io/postroom/internal/xsd"
)

// room is how many documents, or inner envelopes, an envelope's schema allows.
type room struct {
	most int
	body *xsd.Particle
	// places are the body's elements and wildcards that take documents. They
	// are listed only if one of them alone takes fewer than most.
	places []*xsd.Particle
}

var unlimitedRoom = room{most: xsd.Unbounded}

func newRoom(body *xsd.Particle, takesDocuments func(leaf *xsd.Particle) bool) room {
	r := room{most: occurrences(body, takesDocuments), body: body}
	if r.most == 0 { // the schema says nothing of the documents
		return unlimitedRoom
	}
	uneven := false
	body.Leaves(func(place *xsd.Particle) {
		if takesDocuments(place) {
			r.places = append(r.places, place)
			uneven = uneven || occurrences(body, func(leaf *xsd.Particle) bool { return leaf == place }) < r.most
		}
	})
	if !uneven {
		r.places = nil
	}
	return r
}

// occurrences is the most children that the chosen leaves of a particle can match.
func occurrences(particle *xsd.Particle, chosen func(leaf *xsd.Particle) bool) (most int) {
	if particle.Kind == 0 && chosen(particle) {
		most = 1
	}
	for _, child := range particle.Children {
		if inner := occurrences(child, chosen); particle.Kind == xsd.Choice {
			most = max(most, inner)
		} else {
			most += min(inner, xsd.Unbounded-most)
		}
	}
	return xsd.Times(most, particle.Max)
}

// roomFor returns how many children of one name the envelope can hold, and the
// place that they count against. That is nil where only the total matters.
func (f *form) roomFor(child xmlscan.Name) (most int, place *xsd.Particle) {
	if f.room.places == nil {
		return f.room.most, nil
	}
	declared := f.envelope.DeclarationFor(child)
	matches := func(leaf *xsd.Particle) bool {
		if leaf.Wildcard != nil {
			return leaf.Wildcard.Allows(child.Space())
		}
		return leaf.Element.Name == child || declared != nil && declared.StandsFor(leaf.Element)
	}
	i := slices.IndexFunc(f.room.places, func(leaf *xsd.Particle) bool { return (leaf.Element != nil) == (declared != nil) && matches(leaf) })
	if i < 0 {
		return f.room.most, nil
	}
	return occurrences(f.room.body, matches), f.room.places[i]
}

// roomAt is how many documents, or else inner envelopes, the envelope at a level can hold.
func (a *Assembler) roomAt(level int) int {
	if level == len(a.forms)-1 {
		return a.forms[level].room.most
	}
	most, _ := a.forms[level].roomFor(a.forms[level+1].envelope.Root)
	return most
}

// capacity is the most documents that one batch can hold, or 0 for any number.
func (a *Assembler) capacity() int {
	most := 1
	for level := range a.forms {
		if most = xsd.Times(most, a.roomAt(level)); most == xsd.Unbounded {
			return 0
		}
	}
	return most
}

// occupancy counts what is directly within an envelope.
type occupancy struct {
	children int
	byPlace  map[*xsd.Particle]int
}

func (f *filling) occupy(child xmlscan.Name) {
	f.children++
	if _, place := f.form.roomFor(child); place != nil {
		if f.byPlace == nil {
			f.byPlace = map[*xsd.Particle]int{}
		}
		f.byPlace[place]++
	}
}

// limitReached returns the limit that one more child would pass, if there is one.
func (f *filling) limitReached(child xmlscan.Name) (most int, reached bool) {
	if f.children >= f.form.room.most {
		return f.form.room.most, true
	}
	most, place := f.form.roomFor(child)
	return most, place != nil && f.byPlace[place] >= most
}

// childAt names what the current document adds to the envelope at a level.
func (b *Batch) childAt(level int) xmlscan.Name {
	if forms := b.assembler.forms; level < len(forms)-1 {
		return forms[level+1].envelope.Root
	}
	return b.document.plan.root
}

// withRoom counts, of the kept envelopes, those that stay open because the
// innermost of them can take one more. The outermost must.
func (b *Batch) withRoom(kept int) (int, error) {
	for ; kept > 0; kept-- {
		f, child := b.open[kept-1], b.childAt(kept-1)
		most, reached := f.limitReached(child)
		if !reached {
			break
		}
		if kept == 1 {
			return 0, message.Failf(message.AssemblyFailed,
				"%s has no room for another %s, as its maxOccurs allows %d; pack fewer at a time, raise that in %s, "+
					"or ignore it with --ignore-max-occurs, or with ignore_max_occurs in a send pipeline",
				f.form.envelope.Name, wording.Quote(child.Local()), most, f.form.envelope.File)
		}
	}
	return kept, nil
}
