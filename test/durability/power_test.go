//go:build linux

package durability

import (
	"flag"
	"path/filepath"
	"testing"
	"time"
)

var powerCuts = flag.Int("power-cuts", 6, "how often TestPowerCuts cuts the power")

// A kill leaves the kernel's cache, so only this test depends on syncing. The
// three volumes keep a sync on one from saving the others.
func TestPowerCuts(t *testing.T) {
	t.Parallel()
	store, in, out := diskVolume(t), diskVolume(t), diskVolume(t)
	s := newSite(t, settings{Store: filepath.Join(store.path, "data"), In: in.path, Out: out.path})
	stopLoad := s.load(10 * time.Millisecond)
	for range *powerCuts {
		n := s.start()
		s.awaitAnswers(4 + s.random.IntN(16))
		time.Sleep(time.Duration(s.random.IntN(10_000)) * time.Microsecond)
		n.kill()
		s.cutPower(store, in, out)
		s.glance()
	}
	n := s.start()
	stopLoad()
	s.drain()

	// All is now said to be delivered, so nothing would be sent again.
	n.kill()
	s.cutPower(store, in, out)
	s.start()
	s.finish()
}

func (s *site) cutPower(volumes ...*volume) {
	s.drops.Lock()
	defer s.drops.Unlock()
	for _, v := range volumes {
		v.cutPower()
	}
}

// This is the control: it fails if a power cut, as these tests make it, is too gentle to notice missing syncs.
func TestAPowerCutLosesWhatWasNotSynced(t *testing.T) {
	t.Parallel()
	store := diskVolume(t)
	s := newSite(t, settings{Store: filepath.Join(store.path, "data"), Stopped: true})
	n := s.start()
	s.postUntilAnswered(s.offer(postStandard, []plan{{"files", 200}}))
	end := n.inject([]string{syncCalls + ":retval=0"})
	s.postUntilAnswered(s.offer(postStandard, []plan{{"files", 200}}))
	n.kill()
	end()
	s.cutPower(store)

	if records := s.listStore(); records["i1-1"] == nil || records["i2-1"] != nil {
		t.Errorf("the store holds %v; want the post that was synced, and not the other", records)
	}
}
