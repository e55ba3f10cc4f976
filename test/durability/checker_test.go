package durability

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"
)

// story is a ledger with the evidence of a faultless engine, for a test to spoil.
type story struct {
	ledger
	evidence
	bodies map[string][]byte
}

// newStory tells of two good interchanges, one with a bad entry in each mode,
// one that was refused, and one that never arrived.
func newStory() *story {
	s := &story{evidence: evidence{arrivals: map[string][]arrival{}, records: map[string][]record{}}, bodies: map[string][]byte{}}
	s.deliver(dropStandard, append(eachRoute(), eachRoute()...)) // i1-4 and i1-8 are for the ordered port
	s.deliver(postStandard, eachRoute())
	s.deliver(dropRecoverable, []plan{{"posts", 40}, {invalid, 40}})
	s.deliver(dropStandard, []plan{{"posts", 40}, {nowhere, 40}})
	refused, _ := s.offer(postStandard, []plan{{"posts", 40}, {invalid, 40}})
	s.refuse(refused)
	s.offer(postStandard, eachRoute())
	return s
}

func (s *story) deliver(at location, plans []plan) {
	ic, body := s.offer(at, plans)
	s.acknowledge(ic)
	if ic.failsWhole() {
		s.records[ic.name] = []record{{ic.name, true, ic.digest}}
		return
	}
	texts := bytes.SplitAfter(bytes.TrimPrefix(body, []byte("<Batch><Entries>")), []byte("</Entry>"))
	for i, e := range ic.entries {
		s.bodies[e.key] = texts[i]
		s.records[e.key] = []record{{e.key, e.bad(), e.digest}}
		for _, p := range ports {
			if p.takes(e) && p.batched {
				s.write(p.name, e.key, batchOf(1, texts[i]))
			} else if p.takes(e) {
				s.write(p.name, e.key, texts[i])
			}
		}
	}
}

func batchOf(count int, texts ...[]byte) []byte {
	return fmt.Appendf(nil, "<Batch><Entries>%s</Entries><Count>%d</Count></Batch>", bytes.Join(texts, nil), count)
}

func (s *story) write(name, id string, body []byte) {
	s.arrivals[name] = append(s.arrivals[name], portNamed(name).read(id, body)...)
}

func (s *story) unwrite(name, key string) {
	s.arrivals[name] = slices.DeleteFunc(s.arrivals[name], func(a arrival) bool { return a.key == key })
}

func (s *story) rewrite(name, key string, body []byte) {
	s.unwrite(name, key)
	s.write(name, key, body)
}

func (s *story) erase(keys ...string) {
	for _, key := range keys {
		delete(s.records, key)
		for _, p := range ports {
			s.unwrite(p.name, key)
		}
	}
}

// reorder gives the ordered port these entries, in this order.
func (s *story) reorder(keys ...string) {
	s.arrivals["ordered"] = nil
	for _, key := range keys {
		s.write("ordered", key, s.bodies[key])
	}
}

func TestTheCheckerCatchesEachHarm(t *testing.T) {
	unanswered := func(s *story) { s.interchanges[0].acknowledged, s.interchanges[1].acknowledged = 0, 0 }
	for _, c := range []struct {
		name  string
		spoil func(s *story)
		want  []harm
	}{
		{"nothing wrong", func(*story) {}, nil},
		{"a repeat with its ID", func(s *story) { s.write("posts", "i1-3", s.bodies["i1-3"]) }, nil},
		{"an ordered port that goes back after a crash", func(s *story) { s.reorder("i1-4", "i1-8", "i1-4", "i1-8", "i2-4") }, nil},
		{"either order of concurrent senders", func(s *story) { unanswered(s); s.reorder("i2-4", "i1-4", "i1-8") }, nil},
		{"an unanswered post that vanishes", func(s *story) { unanswered(s); s.erase("i2-1", "i2-2", "i2-3", "i2-4") }, nil},

		{"an acknowledged post that vanishes", func(s *story) { s.erase("i2-1", "i2-2", "i2-3", "i2-4") }, []harm{lost}},
		{"a missing file", func(s *story) { s.unwrite("files", "i1-1") }, []harm{lost}},
		{"a document missing from the batches", func(s *story) { s.unwrite("batches", "i1-3") }, []harm{lost}},
		{"a missing suspended interchange", func(s *story) { s.erase("i4") }, []harm{lost}},
		{"a missing suspended document", func(s *story) { s.erase("i3-2") }, []harm{lost, partial}},
		{"a good post refused", func(s *story) { s.interchanges[5].refused = true }, []harm{lost}},
		{"damage that is passed over in silence", func(s *story) { s.interchanges[0].entries[0].damaged = true; s.unwrite("files", "i1-1") }, []harm{lost}},

		{"a second publication", func(s *story) { s.records["i1-1"] = append(s.records["i1-1"], record{id: "again"}) }, []harm{doubled}},
		{"a second suspension", func(s *story) { s.records["i4"] = slices.Repeat(s.records["i4"], 2) }, []harm{doubled}},
		{"a second append", func(s *story) { s.write("journal", "i1-1", s.bodies["i1-1"]) }, []harm{doubled}},
		{"a repeat with a new ID", func(s *story) { s.write("posts", "new", s.bodies["i1-3"]) }, []harm{doubled}},
		{"a batch repeated with other members", func(s *story) { s.write("parcels", "i1-1", batchOf(2, s.bodies["i1-1"], s.bodies["i1-2"])) }, []harm{doubled}},

		{"a file cut short", func(s *story) { s.rewrite("files", "i1-1", s.bodies["i1-1"][:100]) }, []harm{partial}},
		{"an empty file", func(s *story) { s.write("files", "empty", nil) }, []harm{partial}},
		{"a changed byte", func(s *story) { s.bodies["i1-1"][100] ^= 1; s.rewrite("files", "i1-1", s.bodies["i1-1"]) }, []harm{partial}},
		{"a batch cut short", func(s *story) { s.write("batches", "cut", batchOf(1, s.bodies["i1-1"])[:100]) }, []harm{partial}},
		{"a batch with the wrong count", func(s *story) { s.rewrite("batches", "i1-1", batchOf(2, s.bodies["i1-1"])) }, []harm{partial}},
		{"a suspended body that changed", func(s *story) { s.records["i4"][0].digest[0]++ }, []harm{partial}},
		{"half of an unanswered post", func(s *story) { unanswered(s); s.erase("i2-3", "i2-4") }, []harm{lost, partial}},
		{"a document of a failed interchange", func(s *story) { s.records["i4-1"] = []record{{id: "x"}} }, []harm{partial}},

		{"documents swapped", func(s *story) { s.reorder("i1-8", "i1-4", "i2-4") }, []harm{reordered}},
		{"interchanges swapped", func(s *story) { s.reorder("i2-4", "i1-4", "i1-8") }, []harm{reordered}},
		{"interchanges interleaved", func(s *story) { unanswered(s); s.reorder("i1-4", "i2-4", "i1-8") }, []harm{reordered}},

		{"the wrong port", func(s *story) { s.write("posts", "i1-1", s.bodies["i1-1"]) }, []harm{stray}},
		{"a refused post that is stored", func(s *story) { s.records["i5-1"] = []record{{id: "x"}} }, []harm{stray}},
		{"a good interchange suspended", func(s *story) { s.records["i6"] = []record{{id: "x", suspended: true}} }, []harm{stray}},
		{"an invented message", func(s *story) { s.records["i9-1"] = []record{{id: "x"}} }, []harm{stray}},
		{"an ID that the store does not know", func(s *story) { s.records["i1-3"][0].id = "other" }, []harm{stray}},
	} {
		s := newStory()
		c.spoil(s)
		if found := s.check(s.evidence); !slices.Equal(slices.Sorted(maps.Keys(found)), c.want) {
			t.Errorf("%s: found %v, want %v", c.name, found, c.want)
		}
	}
}
