// Package crashguard finds the input that kills the process, so that it is not
// tried again at every start.
//
// Work is noted in a mapped file while it runs, which costs no system call.
// Whatever was running when the process died is a suspect, and is next run
// alone. If the process then dies of a fault or after its memory has swollen,
// that work is the cause. A kill from outside looks like neither.
package crashguard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// swelling is the growth in memory that explains a kill. Ordinary work streams, and needs less.
	swelling = 128 << 20
	// mostUnexplained is how many deaths with no sign of a cause convict work that ran alone each time.
	mostUnexplained = 8
)

// Key identifies a piece of work from one run of the process to the next.
type Key uint64

// Convicted is the error for work that was not run, since it has killed the process.
type Convicted struct {
	// Cause says how the process died.
	Cause string
}

func (c *Convicted) Error() string { return "the process died while working on it: " + c.Cause }

// Guard is safe for concurrent use. A nil one runs all work unguarded.
type Guard struct {
	table *table
	free  chan int
	// running is held exclusively for a suspect.
	running sync.RWMutex

	mu sync.Mutex
	// marked gives the slots of suspects and convicts. The count spares most work the lock.
	marked map[Key]int
	marks  atomic.Int32
	// causes says how the last process died, if that convicted anything.
	causes map[Key]string
}

// Open takes the first file in the folder, of those whose names start with
// prefix, that no other process has. It reads what the last owner left.
func Open(folder, prefix string) (*Guard, error) {
	t, fault, err := openTable(folder, prefix)
	if err != nil {
		return nil, err
	}
	g := &Guard{table: t, free: make(chan int, slots), marked: map[Key]int{}, causes: map[Key]string{}}
	for slot := range slots {
		e := g.judge(t.get(slot), fault)
		if _, twin := g.marked[e.key]; e.state == vacant || twin || len(g.marked) == slots/2 {
			g.free <- slot
			e = entry{}
		} else {
			g.marked[e.key] = slot
		}
		t.set(slot, e)
	}
	g.marks.Store(int32(len(g.marked)))
	return g, nil
}

// judge says what an entry that was left behind now is. fault is what the runtime wrote as it died.
func (g *Guard) judge(e entry, fault string) entry {
	switch e.state {
	case running:
		e.state, e.day = suspect, today()
	case alone, swollen:
		e.unexplained++
		cause := fault
		if cause == "" && e.state == swollen {
			cause = "it was killed as its memory grew, most likely for using too much"
		} else if cause == "" && e.unexplained >= mostUnexplained {
			cause = fmt.Sprintf("it was killed %d times with nothing else in progress", e.unexplained)
		}
		if e.state, e.day = suspect, today(); cause != "" {
			e.state, g.causes[e.key] = convict, cause
		}
	case suspect, convict:
		if age := int(today()) - int(e.day); age < 0 || age > 7 { // the input never came again
			return entry{}
		}
	default:
		return entry{}
	}
	return e
}

func today() uint16 { return uint16(time.Now().Unix() / (24 * 60 * 60)) }

// Close gives up the file, and pardons the convicts: whoever stops the process
// may have mended it. No work may be running.
func (g *Guard) Close() error {
	if g == nil {
		return nil
	}
	maps.DeleteFunc(g.marked, func(_ Key, slot int) bool {
		if g.table.get(slot).state == convict {
			g.table.set(slot, entry{})
		}
		return g.table.get(slot).state == vacant
	})
	return g.table.close(len(g.marked) == 0)
}

// ErrUnfinished is for work to wrap or return when it has stopped early, and so
// has not shown itself to be harmless.
var ErrUnfinished = errors.New("the work was not finished")

// Run runs work, unless it returns a *Convicted. To try such work again on
// purpose, give it another key. Work must not call Run.
func (g *Guard) Run(key Key, work func() error) error {
	if g == nil {
		return work()
	}
	if g.IsConvicted(key) {
		return &Convicted{cmp.Or(g.causes[key], "the log of that time says how")}
	}
	if slot, marked := g.takeMark(key); marked {
		return g.runSuspect(slot, work)
	}
	g.running.RLock()
	defer g.running.RUnlock()
	slot := <-g.free
	defer g.vacate(slot)
	g.table.set(slot, entry{key: key, state: running})
	return work()
}

func (g *Guard) vacate(slot int) {
	g.table.set(slot, entry{})
	g.free <- slot
}

// IsConvicted reports whether Run would refuse the work.
func (g *Guard) IsConvicted(key Key) bool {
	if g == nil || g.marks.Load() == 0 {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	slot, marked := g.marked[key]
	return marked && g.table.get(slot).state == convict
}

func (g *Guard) takeMark(key Key) (slot int, marked bool) {
	if g.marks.Load() == 0 {
		return 0, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if slot, marked = g.marked[key]; marked {
		delete(g.marked, key)
		g.marks.Add(-1)
	}
	return slot, marked
}

func (g *Guard) runSuspect(slot int, work func() error) error {
	mark := g.table.get(slot)
	err := g.runAlone(slot, mark, work)
	if !errors.Is(err, ErrUnfinished) {
		g.vacate(slot)
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.marked[mark.key] = slot
	g.marks.Add(1)
	return err
}

// runAlone gathers the evidence that a death would leave.
func (g *Guard) runAlone(slot int, mark entry, work func() error) error {
	g.running.Lock()
	defer g.running.Unlock()
	// Without this a fault only counts as an unexplained death.
	_ = debug.SetCrashOutput(g.table.file, debug.CrashOptions{})
	defer debug.SetCrashOutput(nil, debug.CrashOptions{}) //nolint:errcheck // it has no file to fail on
	defer g.table.set(slot, mark)
	g.table.set(slot, mark.in(alone))

	ended := make(chan struct{})
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer close(ended)
	before := memoryInUse()
	watcher.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); memoryInUse() < before+swelling; {
			select {
			case <-tick:
			case <-ended:
				return
			}
		}
		g.table.set(slot, mark.in(swollen))
	})
	return work()
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
