package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/testkit"
)

// Destination is a transport's sending side, with something real behind it.
type Destination struct {
	// Config has not been prepared.
	Config adapter.SendConfig
	// Arrived returns all that has reached the far side, joined in the order of
	// arrival if that is known. It is nil where nothing can be seen.
	Arrived func() string
	// Ordered is set if Arrived shows the order.
	Ordered bool
	// Break takes the far side away until mend is called. It is nil where sending cannot fail.
	Break func() (mend func())
}

// Source is a transport's receiving side, with something real behind it.
type Source struct {
	// Config has not been prepared.
	Config adapter.ReceiveConfig
	// Offer has the far side hold a document until the receiver lets go of it. It does not wait for that.
	Offer func(document string)
	// Waiting counts what the far side still holds.
	Waiting func() int
}

// The suite's documents are known by a mark, which is found whatever a transport wraps them in.
var markPattern = regexp.MustCompile(`mark\d+é`)

func marked(numbers ...int) (documents, marks []string) {
	for _, n := range numbers {
		mark := fmt.Sprintf("mark%04dé", n)
		documents, marks = append(documents, "<d><text>"+mark+"</text></d>"), append(marks, mark)
	}
	return documents, marks
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func expectMarks(t *testing.T, text string, inOrder bool, want []string) {
	t.Helper()
	got := markPattern.FindAllString(text, -1)
	if !inOrder {
		slices.Sort(got)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%.2000s", diff)
	}
}

// SendSuite holds a destination to the contract of adapter.Sender. Each of its tests calls open once.
func SendSuite(t *testing.T, open func(t *testing.T) Destination) {
	run := func(name string, test func(t *testing.T, s sending)) {
		t.Run(name, func(t *testing.T) {
			d := open(t)
			Prepare(t, d.Config)
			sender, err := d.Config.NewSender(Env(t))
			if err != nil {
				t.Fatal(err)
			}
			defer sender.Close()
			test(t, sending{t, d, sender})
		})
	}
	run("describes itself", func(t *testing.T, s sending) {
		if load := s.sender.Capacity(); load.Batch < 1 || load.Calls < 1 || s.Config.Transport() == "" || s.Config.Address() == "" {
			t.Errorf("%+v, %q at %q", load, s.Config.Transport(), s.Config.Address())
		}
	})
	run("delivers each message once, from several calls at a time", func(t *testing.T, s sending) {
		documents, marks := marked(upTo(60)...)
		var calls sync.WaitGroup
		for part := range slices.Chunk(documents, len(documents)/min(s.sender.Capacity().Calls, 3)) {
			calls.Go(func() {
				for _, result := range s.send(messages(part), false) {
					if result.Status != adapter.Done {
						t.Errorf("got %+v", result)
					}
				}
			})
		}
		calls.Wait()
		s.holds(false, marks...)
	})
	run("keeps the order", func(_ *testing.T, s sending) {
		documents, marks := marked(upTo(20)...)
		s.send(messages(documents), true)
		s.holds(s.Ordered, marks...)
	})
	run("takes a large body of unknown size", func(t *testing.T, s sending) {
		documents, marks := marked(1)
		large := Message(strings.Replace(documents[0], "<text>", "<pad>"+strings.Repeat("0123456789\n", 200_000)+"</pad><text>", 1))
		large.Size = -1
		Expect(t, s.send([]adapter.Outbound{large}, false), adapter.Done)
		s.holds(false, marks...)
	})
	run("delivers nothing of a body that cannot be read", func(t *testing.T, s sending) {
		if s.Arrived == nil {
			return // it reads no body
		}
		documents, marks := marked(1, 2, 3)
		batch, fault := messages(documents), errors.New("the store is away")
		batch[1].Open = func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(documents[1][:len(documents[1])-1]), iotest.ErrReader(fault))), nil
		}
		results := s.send(batch, true)
		if results[0].Status != adapter.Done || results[1].Status == adapter.Done || !errors.Is(results[1].Err, fault) || results[2].Status != adapter.Untried {
			t.Fatalf("an ordered call gives %+v", results)
		}
		s.holds(false, marks[0])
		if results = s.send(batch[1:], false); !errors.Is(results[0].Err, fault) || results[1].Status != adapter.Done {
			t.Fatalf("an unordered call gives %+v", results)
		}
		s.holds(false, marks[0], marks[2])
	})
	run("asks for a retry while the far side is away, and then recovers", func(t *testing.T, s sending) {
		if s.Break == nil {
			return
		}
		documents, marks := marked(1, 2)
		batch := messages(documents)
		Expect(t, s.send(batch[:1], false), adapter.Done)
		mend := s.Break()
		results := s.send(batch[1:], false)
		if Expect(t, results, adapter.Retry); results[0].Err == nil {
			t.Error("the failure has no reason")
		}
		mend()
		testkit.Eventually(t, "a retry succeeds", func() bool { return s.send(batch[1:], false)[0].Status == adapter.Done })
		s.holds(false, marks...)
	})
}

type sending struct {
	t *testing.T
	Destination
	sender adapter.Sender
}

func messages(documents []string) (batch []adapter.Outbound) {
	for _, document := range documents {
		batch = append(batch, Message(document))
	}
	return batch
}

// send makes calls of the size that the sender likes, as the engine does.
func (s sending) send(batch []adapter.Outbound, ordered bool) []adapter.Result {
	results := make([]adapter.Result, 0, len(batch))
	for part := range slices.Chunk(batch, s.sender.Capacity().Batch) {
		got := s.sender.Send(s.t.Context(), part, ordered)
		if len(got) != len(part) {
			s.t.Errorf("%d results for %d messages", len(got), len(part))
		}
		s.sender.Settled(s.t.Context(), part, got)
		if results = append(results, got...); ordered && got[len(got)-1].Status != adapter.Done {
			break
		}
	}
	return results[:len(batch)]
}

func (s sending) holds(inOrder bool, marks ...string) {
	s.t.Helper()
	if s.Arrived != nil {
		expectMarks(s.t, s.Arrived(), inOrder, marks)
	}
}

// ReceiveSuite holds a source to the contract of adapter.Receiver. Each of its tests calls open once.
func ReceiveSuite(t *testing.T, open func(t *testing.T) Source) {
	run := func(name string, test func(t *testing.T, r receiving)) {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			Prepare(t, s.Config)
			test(t, receiving{t, s, Env(t), new(Store)})
		})
	}
	run("takes each input once, and lets go of it", func(_ *testing.T, r receiving) {
		documents, marks := marked(upTo(30)...)
		r.start(r.store.Sink)
		r.offer(documents)
		r.awaitTaken(marks)
	})
	run("offers an input again until it is stored", func(t *testing.T, r receiving) {
		documents, marks := marked(1, 2, 3)
		var refusals atomic.Int32
		var mended atomic.Bool
		r.store.BeforeCommit = func(*adapter.Item) error {
			if mended.Load() {
				return nil
			}
			refusals.Add(1)
			return errors.New("the disk is full")
		}
		r.start(r.store.Sink)
		r.offer(documents)
		testkit.Eventually(t, "a second offer", func() bool { return int(refusals.Load()) > len(documents) })
		mended.Store(true)
		r.awaitTaken(marks)
	})
	run("loses nothing that was not stored when it stops", func(t *testing.T, r receiving) {
		documents, marks := marked(1, 2, 3)
		var offered atomic.Bool
		stop := r.start(func(context.Context, *adapter.Item) (adapter.Answer, error) {
			offered.Store(true)
			return adapter.Answer{}, adapter.ErrOverloaded
		})
		r.offer(documents)
		testkit.Eventually(t, "an offer", offered.Load)
		stop()
		r.start(r.store.Sink)
		r.awaitTaken(marks)
	})
	run("runs dry, unless it listens", func(t *testing.T, r receiving) {
		drainer, canRunDry := r.receiver().(adapter.Drainer)
		if canRunDry == r.Config.Traits().Listens {
			t.Fatalf("it is a Drainer: %t; its traits are %+v", canRunDry, r.Config.Traits())
		} else if !canRunDry {
			return
		}
		documents, marks := marked(upTo(10)...)
		r.offer(documents)
		if err := drainer.Drain(t.Context(), r.store.Sink); err != nil {
			t.Fatal(err)
		}
		expectMarks(t, r.stored(), false, marks)
		r.awaitTaken(marks)
	})
}

type receiving struct {
	t *testing.T
	Source
	env   adapter.Env
	store *Store
}

func (r receiving) receiver() adapter.Receiver {
	receiver, err := r.Config.NewReceiver(r.env)
	if err != nil {
		r.t.Fatal(err)
	}
	return receiver
}

func (r receiving) start(sink adapter.Sink) (stop func()) { return Run(r.t, r.receiver(), sink) }

func (r receiving) offer(documents []string) {
	for _, document := range documents {
		r.Offer(document)
	}
}

func (r receiving) stored() string {
	var bodies strings.Builder
	for _, item := range r.store.Received() {
		if bodies.WriteString(item.Body); item.Source == "" {
			r.t.Error("an item does not say where it came from")
		}
	}
	return bodies.String()
}

func (r receiving) awaitTaken(marks []string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the far side holds nothing", func() bool {
		return r.Waiting() == 0 && len(markPattern.FindAllString(r.stored(), -1)) >= len(marks)
	})
	expectMarks(r.t, r.stored(), false, marks)
}

// FolderDestination describes a destination that writes into a folder which the test can see.
func FolderDestination(t *testing.T, config adapter.SendConfig, dir string) Destination {
	return Destination{
		Config: config,
		Arrived: func() (all string) {
			for name, content := range Files(t, dir) {
				if !strings.HasPrefix(name, ".") {
					all += content
				}
			}
			return all
		},
		Break: func() (mend func()) {
			if err := errors.Join(os.Rename(dir, dir+".away"), os.WriteFile(dir, nil, 0o644)); err != nil {
				t.Fatal(err)
			}
			return func() {
				if err := errors.Join(os.Remove(dir), os.Rename(dir+".away", dir)); err != nil {
					t.Fatal(err)
				}
			}
		},
	}
}

// FolderSource describes a source that takes files from a folder which the test can see.
func FolderSource(t *testing.T, config adapter.ReceiveConfig, dir string) Source {
	offered := 0
	return Source{
		Config: config,
		Offer: func(document string) {
			offered++
			Write(t, dir, fmt.Sprint(offered, ".xml"), document)
		},
		Waiting: func() (waiting int) {
			for _, content := range Files(t, dir) {
				if markPattern.MatchString(content) {
					waiting++
				}
			}
			return waiting
		},
	}
}
