package box

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
)

// Every chunk repeats its envelopes' values, and every envelope those of the
// ones around it. A long value that comes again is therefore put in segments
// of a part of its own, which lasts as long as any chunk of the publication.
const (
	sharedValueSize = 1 << 10
	sharedPart      = -1
	// longValuesKept allows for envelopes within envelopes that set one property.
	longValuesKept = 8
)

type longValue struct {
	text string
	// place is zero while it has come only once.
	place extent
}

// share returns where a long value is stored, or nothing the first time that it
// comes: a lone post with long headers should not have to be staged.
func (p *Publication) share(property *message.Property) extent {
	known := p.longValues[property.Name]
	if i := slices.IndexFunc(known, func(v longValue) bool { return v.text == property.Value }); i >= 0 {
		if known[i].place.Segment == 0 && p.startStaging() == nil {
			known[i].place, p.err = p.staging.addSegments(sharedPart, strings.NewReader(property.Value))
		}
		return known[i].place
	}
	if len(known) == longValuesKept { // forget the one that costs least to repeat
		slices.SortFunc(known, func(a, b longValue) int { return cmp.Compare(len(b.text), len(a.text)) })
		known = known[:len(known)-1]
	}
	if p.longValues == nil {
		p.longValues = map[message.Name][]longValue{}
	}
	p.longValues[property.Name] = append(known, longValue{text: property.Value})
	return extent{}
}

// reference is a decoded property whose value has yet to be read.
type reference struct {
	property *message.Property
	place    extent
}

// resolve reads a chunk's shared values. Damage to one is damage to the chunk.
func (c *chunk) resolve(r runner) error {
	for _, ref := range c.references {
		id := valueID{c.owner, ref.place.Segment}
		text, cached := c.store.values.get(id)
		if !cached {
			var value strings.Builder
			place := &home{store: c.store, chunk: c.chunk, owner: c.owner, part: sharedPart}
			_, err := io.Copy(&value, &bodyReader{runner: r, home: place, segment: ref.place.Segment, left: ref.place.Size})
			if damage, isDamage := errors.AsType[*message.Failure](err); isDamage {
				c.damage, c.messages = damage, nil
				return nil
			} else if err != nil {
				return err
			}
			text = value.String()
			c.store.values.put(id, text)
		}
		ref.property.Value = text
	}
	c.references = nil
	return nil
}

type valueID struct {
	owner   key
	segment int64
}

// valueCache lets a publication's chunks share their long values in memory too.
type valueCache struct {
	mu     sync.Mutex
	values map[valueID]string
	// size leaves out the longest, so that no one value is too long to keep.
	size, longest int
}

func (cache *valueCache) get(id valueID) (text string, found bool) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	text, found = cache.values[id]
	return text, found
}

func (cache *valueCache) put(id valueID, text string) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.values == nil || cache.size > 4*cacheBytes {
		cache.values, cache.size, cache.longest = map[valueID]string{}, 0, 0
	}
	cache.values[id] = text
	cache.size, cache.longest = cache.size+min(len(text), cache.longest), max(len(text), cache.longest)
}
