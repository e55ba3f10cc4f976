//go:build linux

package durability

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// load starts senders of every kind. Each rests for up to rest between two
// interchanges. Once stop returns, all but the careless one know every outcome.
func (s *site) load(rest time.Duration) (stop func()) {
	var stopping atomic.Bool
	var running atomic.Int64
	var senders sync.WaitGroup
	for _, sender := range []struct {
		at   location
		send func(*interchange, []byte)
	}{
		{dropStandard, s.dropAndWait}, {dropStandard, s.dropAndWait}, {dropRecoverable, s.dropAndWait},
		{postStandard, s.postUntilAnswered}, {postRecoverable, s.postTwice}, {postStandard, s.postCarelessly},
	} {
		random := rand.New(rand.NewPCG(*seed, s.random.Uint64()))
		running.Add(1)
		senders.Go(func() {
			defer running.Add(-1)
			for !stopping.Load() && s.pause(time.Duration(random.Int64N(int64(rest)))) {
				sender.send(s.offer(sender.at, randomPlans(random)))
			}
		})
	}
	s.Cleanup(senders.Wait)
	return func() {
		s.Helper()
		stopping.Store(true)
		s.await("the senders have their answers", func() bool { return running.Load() == 0 })
	}
}

// pause reports false if the test has failed or ended.
func (s *site) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return !s.Failed()
	case <-s.Context().Done():
		return false
	}
}

// drop puts a whole, synced file into the interchange's folder.
func (s *site) drop(ic *interchange, body []byte) {
	s.drops.RLock()
	defer s.drops.RUnlock()
	path := filepath.Join(s.folder(ic.location), ic.name)
	file, err := os.Create(path)
	if err == nil {
		_, err = file.Write(body)
		err = errors.Join(err, file.Sync(), file.Close(), os.Rename(path, path+".xml"), syncFolder(filepath.Dir(path)))
	}
	if err != nil {
		s.Error(err)
	}
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// taken reports whether the file has left its folder, under any name. That is
// a folder's acknowledgement.
func (s *site) taken(ic *interchange) bool {
	s.drops.RLock()
	defer s.drops.RUnlock()
	for range 2 { // one listing can miss a file that is being renamed
		files, err := os.ReadDir(s.folder(ic.location))
		if err != nil {
			s.Error(err)
			return false
		}
		for _, file := range files {
			if strings.HasPrefix(file.Name(), ic.name+".") {
				return false
			}
		}
	}
	s.acknowledge(ic)
	return true
}

func (s *site) dropAndWait(ic *interchange, body []byte) {
	s.drop(ic, body)
	began := time.Now()
	for wait := time.Millisecond; time.Since(began) < patience; wait = min(2*wait, 50*time.Millisecond) {
		if s.taken(ic) || !s.pause(wait) {
			return
		}
	}
	s.Errorf("no node would take %s", ic.name)
}

// postUntilAnswered is a careful client: it tries any node, again and again,
// with one Idempotency-Key.
func (s *site) postUntilAnswered(ic *interchange, body []byte) {
	began := time.Now()
	for timeout := 2 * time.Second; time.Since(began) < patience; timeout += time.Second {
		ctx, cancel := context.WithTimeout(s.Context(), timeout)
		status := s.post(ctx, ic, body, ic.name)
		cancel()
		if status == http.StatusAccepted || status == http.StatusUnprocessableEntity || !s.pause(50*time.Millisecond) {
			return
		}
	}
	s.Errorf("no node would answer for %s", ic.name)
}

// postTwice acts as if the first answer had been lost, which a fault seldom brings about by chance.
func (s *site) postTwice(ic *interchange, body []byte) {
	s.postUntilAnswered(ic, body)
	s.pause(20 * time.Millisecond)
	s.postUntilAnswered(ic, body)
}

// postCarelessly never tries again, so whatever a fault leaves of the interchange stays to be seen.
func (s *site) postCarelessly(ic *interchange, body []byte) {
	if s.post(s.Context(), ic, body, "") != http.StatusAccepted {
		s.pause(50 * time.Millisecond)
	}
}

// post makes one request, and records the answer. It returns 0 if there is none.
func (s *site) post(ctx context.Context, ic *interchange, body []byte, key string) (status int) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.anyURL(ctx, ic.location), bytes.NewReader(body))
	if err != nil {
		s.Error(err)
		return 0
	}
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusAccepted:
		s.acknowledge(ic)
	case http.StatusUnprocessableEntity:
		s.refuse(ic)
	}
	return response.StatusCode
}

// anyURL waits for a node that listens, as a load balancer would.
func (s *site) anyURL(ctx context.Context, at location) string {
	for ctx.Err() == nil {
		nodes := s.living()
		for _, i := range rand.Perm(len(nodes)) {
			if url := nodes[i].url(at); url != "" {
				return url
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
	return ""
}
