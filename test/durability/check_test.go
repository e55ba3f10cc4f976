package durability

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"slices"
)

// evidence is everything that came out.
type evidence struct {
	// arrivals holds what each port delivered, in order where it has one.
	arrivals map[string][]arrival
	// records holds what the store lists, by an entry's key or an interchange's name.
	records map[string][]record
}

// arrival is one entry at a destination. Its key is empty if it could not be read.
type arrival struct {
	key    string
	digest digest
	// id is that of the message or batch, where the port shows one, and
	// envelope is the digest of the batch.
	id       string
	envelope digest
}

// record is a message in the store. Only a suspended one has a digest.
type record struct {
	id        string
	suspended bool
	digest    digest
}

// read takes apart one file or request that the port wrote.
func (p port) read(id string, body []byte) []arrival {
	common := arrival{id: id}
	count := -1
	if p.batched {
		var batch struct {
			Entries struct {
				Text []byte `xml:",innerxml"`
			}
			Count int
		}
		if xml.Unmarshal(body, &batch) != nil {
			return []arrival{common}
		}
		common.envelope = sha256.Sum256(body)
		body, count = batch.Entries.Text, batch.Count
	}
	var arrivals []arrival
	for text := range bytes.SplitAfterSeq(body, []byte("</Entry>")) {
		if text = bytes.TrimSpace(text); len(text) > 0 {
			a := common
			a.key, a.digest = keyOf(text), sha256.Sum256(text)
			arrivals = append(arrivals, a)
		}
	}
	if len(arrivals) == 0 || p.batched && len(arrivals) != count {
		return append(arrivals, common)
	}
	return arrivals
}

func keyOf(text []byte) string {
	_, rest, _ := bytes.Cut(text, []byte(`<Entry key="`))
	key, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(key)
}

// harm is a kind of broken promise.
type harm string

const (
	lost      harm = "lost"
	doubled   harm = "doubled"
	partial   harm = "partial"
	reordered harm = "reordered"
	stray     harm = "stray"
)

// findings describes each instance of each harm.
type findings map[harm][]string

func (f findings) add(h harm, format string, args ...any) {
	f[h] = append(f[h], fmt.Sprintf(format, args...))
}

// checker compares a ledger with the evidence.
type checker struct {
	evidence
	findings
	entries map[string]*entry
	// copies holds the arrivals of each key, by port.
	copies map[string]map[string][]arrival
}

// check may be called once the senders have stopped and the queues are empty.
func (l *ledger) check(ev evidence) findings {
	c := checker{ev, findings{}, map[string]*entry{}, map[string]map[string][]arrival{}}
	for _, ic := range l.interchanges {
		for _, e := range ic.entries {
			c.entries[e.key] = e
		}
	}
	for _, p := range ports {
		c.sortOut(p)
	}
	for _, ic := range l.interchanges {
		c.account(ic)
	}
	for name := range c.records {
		if c.entries[name] == nil && !slices.ContainsFunc(l.interchanges, func(ic *interchange) bool { return ic.name == name }) {
			c.add(stray, "the store lists %q, which nobody sent", name)
		}
	}
	return c.findings
}

// sortOut checks each of a port's arrivals, and the order of the first copies.
func (c *checker) sortOut(p port) {
	var order sequence
	for _, a := range c.arrivals[p.name] {
		e := c.entries[a.key]
		switch {
		case e == nil || a.digest != e.digest:
			c.add(partial, "%s wrote %q (ID %s), which is not what was sent", p.name, a.key, a.id)
		case !p.takes(e):
			c.add(stray, "%s wrote %s, which is not for it", p.name, e.key)
		}
		if e == nil {
			continue
		}
		if c.copies[e.key] == nil {
			c.copies[e.key] = map[string][]arrival{}
		}
		if p.ordered && c.copies[e.key][p.name] == nil {
			if ahead := order.add(e); ahead != "" {
				c.add(reordered, "%s wrote %s after %s", p.name, e.key, ahead)
			}
		}
		c.copies[e.key][p.name] = append(c.copies[e.key][p.name], a)
	}
}

// sequence holds a port to the order that senders can know: an interchange's
// entries come together and in order, and before any interchange that was
// offered after it had been acknowledged.
type sequence struct {
	last   *entry
	newest *interchange
	begun  map[*interchange]bool
}

// add returns what should not have come ahead of e, if anything did.
func (s *sequence) add(e *entry) (ahead string) {
	switch {
	case s.last == nil:
		s.newest, s.begun = e.of, map[*interchange]bool{}
	case e.of == s.last.of && e.position < s.last.position, e.of != s.last.of && s.begun[e.of]:
		ahead = s.last.key
	case e.of.acknowledged != 0 && e.of.acknowledged < s.newest.offered:
		ahead = s.newest.name
	}
	if e.of.offered > s.newest.offered {
		s.newest = e.of
	}
	s.last, s.begun[e.of] = e, true
	return ahead
}

func (c *checker) visible(e *entry) bool { return c.records[e.key] != nil || c.copies[e.key] != nil }

// account demands all of an interchange if it was acknowledged or any of it can be seen.
func (c *checker) account(ic *interchange) {
	split, whole := slices.ContainsFunc(ic.entries, c.visible), c.records[ic.name] != nil
	switch {
	case ic.refused && (split || whole):
		c.add(stray, "%s was refused, yet stored", ic.name)
	case ic.refused && !ic.failsWhole():
		c.add(lost, "%s was refused for no reason", ic.name)
	case ic.failsWhole() && split:
		c.add(partial, "%s failed as a whole, yet some of it is visible", ic.name)
	case ic.failsWhole() && (whole || ic.acknowledged != 0):
		c.suspendedOnce(ic.name, ic.digest)
	case whole:
		c.add(stray, "%s is suspended for no reason", ic.name)
	case split || ic.acknowledged != 0:
		if split && slices.ContainsFunc(ic.entries, func(e *entry) bool { return !c.visible(e) }) {
			c.add(partial, "only some of %s is visible", ic.name)
		}
		for _, e := range ic.entries {
			c.follow(e)
		}
	}
}

// storedOnce returns the one record of that name.
func (c *checker) storedOnce(name string) (r record, ok bool) {
	switch records := c.records[name]; len(records) {
	case 0:
		c.add(lost, "the store does not list %s", name)
	case 1:
		return records[0], true
	default:
		c.add(doubled, "%s was published %d times", name, len(records))
	}
	return record{}, false
}

func (c *checker) suspendedOnce(name string, want digest) {
	if r, ok := c.storedOnce(name); ok && (!r.suspended || r.digest != want) {
		c.add(partial, "%s is not suspended with the bytes that were sent", name)
	}
}

// follow checks that an entry was published once, and reached each of its ports.
func (c *checker) follow(e *entry) {
	if e.bad() {
		c.suspendedOnce(e.key, e.digest)
		return
	}
	r, stored := c.storedOnce(e.key)
	if stored && e.damaged && r.suspended {
		return
	}
	for _, p := range ports {
		copies := c.copies[e.key][p.name]
		switch {
		case !p.takes(e):
		case copies == nil:
			c.add(lost, "%s never wrote %s", p.name, e.key)
		case len(copies) > 1 && !p.http:
			c.add(doubled, "%s left %d copies of %s", p.name, len(copies), e.key)
		case slices.ContainsFunc(copies, func(a arrival) bool { return a.id != copies[0].id || a.envelope != copies[0].envelope }):
			c.add(doubled, "%s repeated %s under another ID, or in a changed batch", p.name, e.key)
		case stored && !p.batched && copies[0].id != "" && copies[0].id != r.id:
			c.add(stray, "%s wrote %s as %s, but its ID is %s", p.name, e.key, copies[0].id, r.id)
		}
	}
}
