package box

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
)

// Every chunk repeats its envelopes' values, every envelope those of the ones
// around it, and every resumed message or error message all that it inherited.
// A long value is therefore stored apart, once, under its digest.
const (
	// longValueSize is the least that is stored apart once it comes again.
	longValueSize = 1 << 10
	// borrowedValueSize is the least that is worth staging a lone message for,
	// where it took the value over from another.
	borrowedValueSize = 16 << 10
	// longValuesKept allows for envelopes within envelopes that set one property.
	longValuesKept = 8
)

type longValue struct {
	text string
	// digest is zero unless it has been staged.
	digest key
}

// storeApart returns the digest of a long value, or zero if it is to be written
// in place. A lone post with long headers should not have to be staged.
func (p *Publication) storeApart(property *message.Property) key {
	known := p.longValues[property.Name]
	i := slices.IndexFunc(known, func(v longValue) bool { return v.text == property.Value })
	wanted := i >= 0 || len(property.Value) >= borrowedValueSize && (p.intake.Replaces != nil || p.intake.ErrorMessages)
	if i < 0 {
		if len(known) == longValuesKept { // forget the one that costs least to repeat
			slices.SortFunc(known, func(a, b longValue) int { return cmp.Compare(len(b.text), len(a.text)) })
			known = known[:len(known)-1]
		}
		if p.longValues == nil {
			p.longValues = map[message.Name][]longValue{}
		}
		i, known = len(known), append(known, longValue{text: property.Value})
		p.longValues[property.Name] = known
	}
	if v := &known[i]; wanted && v.digest == (key{}) && p.startStaging() == nil {
		v.digest = digestOf(v.text)
		p.err = p.staging.add(stagedPiece{value: *v}, len(v.text))
	}
	return known[i].digest
}

// keepValues has the values last as long as any piece of their user.
func (t *tx) keepValues(user key, values []longValue) error {
	if len(values) == 0 {
		return nil
	}
	if err := t.exclude("long values"); err != nil {
		return err
	}
	for _, v := range values {
		var stored bool
		err := t.query("SELECT EXISTS (SELECT 1 FROM long_value WHERE digest = ?)", v.digest).scan(&stored)
		if err == nil && !stored {
			err = t.run("INSERT INTO long_value (digest, frame) VALUES (?, ?)", v.digest, compressedFrame([]byte(v.text)))
		}
		if err == nil {
			err = t.run("INSERT INTO long_value_use (owner, digest) VALUES (?, ?) ON CONFLICT DO NOTHING", user, v.digest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// releaseValues does nothing while the user has a piece left.
func (t *tx) releaseValues(user key) error {
	digests, err := column[key](t.query(
		"DELETE FROM long_value_use WHERE owner = ? AND NOT EXISTS (SELECT 1 FROM piece WHERE owner = ?) RETURNING digest", user, user))
	if err != nil || len(digests) == 0 {
		return err
	}
	if err := t.exclude("long values"); err != nil {
		return err
	}
	for _, digest := range digests {
		if err := t.run("DELETE FROM long_value WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM long_value_use WHERE digest = ?)", digest, digest); err != nil {
			return err
		}
	}
	return nil
}

// reference is a decoded property whose value has yet to be read.
type reference struct {
	property *message.Property
	digest   key
}

// resolve reads a chunk's long values. Damage to one is damage to the chunk.
func (c *chunk) resolve(r runner) error {
	for _, ref := range c.references {
		text, cached := c.store.values.get(ref.digest)
		if !cached {
			var frame []byte
			err := r.query("SELECT frame FROM long_value WHERE digest = ?", ref.digest).scan(&frame)
			if err != nil && r.dialect.diagnose(err) != corrupt {
				return err
			}
			data, damage := openFrame(frame)
			if damage != nil {
				c.damage, c.messages = damaged(c.chunk, cmp.Or(errors.Unwrap(err), damage)), nil
				return nil
			}
			text = string(data)
			c.store.values.put(ref.digest, text)
		}
		ref.property.Value = text
	}
	c.references = nil
	return nil
}

// valueCache lets chunks share their long values in memory too.
type valueCache struct {
	mu     sync.Mutex
	values map[key]string
	// size leaves out the longest, so that no one value is too long to keep.
	size, longest int
}

func (cache *valueCache) get(digest key) (text string, found bool) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	text, found = cache.values[digest]
	return text, found
}

func (cache *valueCache) put(digest key, text string) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.values == nil || cache.size > 4*cacheBytes {
		cache.values, cache.size, cache.longest = map[key]string{}, 0, 0
	}
	cache.values[digest] = text
	cache.size, cache.longest = cache.size+min(len(text), cache.longest), max(len(text), cache.longest)
}
