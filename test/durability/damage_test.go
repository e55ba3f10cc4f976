//go:build linux

package durability

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFlippedBitsSuspendOnlyWhatTheyTouch(t *testing.T) {
	t.Parallel()
	s := newSite(t, settings{Stopped: true})
	n := s.start()
	post := func(plans []plan) (*interchange, []byte) {
		ic, body := s.offer(postStandard, plans)
		s.postUntilAnswered(ic, body) // one at a time, so that they share no chunk
		return ic, body
	}
	post(eachRoute())
	small, smallBody := post(eachRoute())
	post(eachRoute())
	large, largeBody := post([]plan{{"ordered", 200}, {"ordered", 3 << 20}, {"ordered", 200}})
	post(eachRoute())
	n.stop()

	// A chunk's small bodies go together. A large body goes alone, though its start is sound.
	s.flipBit(smallBody[100:])
	s.flipBit(largeBody[5<<19:])
	for _, e := range slices.Concat(small.entries, large.entries[1:2]) {
		e.damaged = true
	}

	s.Stopped = false
	s.configure()
	n = s.start()
	post(eachRoute())
	s.finish()

	causes := s.status().Causes
	for _, p := range ports {
		if !slices.ContainsFunc(causes, func(c cause) bool {
			return c.Port == p.name && c.Code == "damaged" && strings.Contains(c.Reason, "checksum")
		}) {
			t.Errorf("the status does not explain the damage at port %s: %+v", p.name, causes)
		}
	}
	if !n.logged("damaged", "checksum") {
		t.Error("the log does not mention the damage")
	}
}

// flipBit finds the start of a text in the database file, which works because
// random text does not compress. A page may end inside it, so two places are tried.
func (s *site) flipBit(text []byte) {
	path := filepath.Join(s.Store, "postroom.db")
	data, err := os.ReadFile(path)
	s.must(err)
	for _, sought := range [][]byte{text[:24], text[24:48]} {
		if at := bytes.LastIndex(data, sought); at >= 0 {
			data[at] ^= 1 << s.random.IntN(8)
			s.must(os.WriteFile(path, data, 0o600))
			return
		}
	}
	s.Fatalf("%q is not in the database", text[:48])
}
