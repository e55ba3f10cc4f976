package pattern

import (
	"cmp"
	"slices"
)

// thread is one way of having matched the text so far.
type thread struct {
	at     int32
	counts counters
}

// covers reports whether t can match whatever other can, given that the two
// differ only in counters that have reached their minimums. Dropping covered
// threads keeps (\w+ ?){1,5000} to a few threads in place of thousands.
func (t *thread) covers(other *thread) bool {
	for i, count := range t.counts {
		if count > other.counts[i] {
			return false
		}
	}
	return true
}

// machine runs a program on all its threads at once. It is exact and never
// backtracks, but it is slow, so Pattern keeps its results in a table.
type machine struct {
	program []instruction
	pending []thread
	visited []visit
	// rivals finds, by its position from 1, the last visit of the threads that may cover each other.
	rivals map[thread]int
}

type visit struct {
	thread
	// rival is the position from 1 of the previous visit with the same key in rivals.
	rival   int
	covered bool
}

func newMachine(program []instruction) *machine {
	return &machine{program: program, rivals: map[thread]int{}}
}

// step appends to dst the threads that follow from reading r. dst may be threads[:0].
func (m *machine) step(dst, threads []thread, r rune) []thread {
	for _, t := range slices.Backward(threads) {
		if in := &m.program[t.at]; in.set.contains(r) {
			m.pending = append(m.pending, thread{in.next, t.counts})
		}
	}
	return m.settle(dst)
}

// settle runs the pending threads until each accepts or wants a character, and
// appends them to dst in a fixed order, those that accept first.
func (m *machine) settle(dst []thread) []thread {
	clear(m.rivals)
	m.visited = m.visited[:0]
	for len(m.pending) > 0 {
		t := m.pending[len(m.pending)-1]
		m.pending = m.pending[:len(m.pending)-1]
		if m.visit(t) {
			m.follow(t)
		}
	}
	for _, v := range m.visited {
		if op := m.program[v.at].op; !v.covered && (op == accept || op == consume) {
			dst = append(dst, v.thread)
		}
	}
	slices.SortFunc(dst, func(a, b thread) int {
		return cmp.Or(cmp.Compare(a.at, b.at), slices.Compare(a.counts[:], b.counts[:]))
	})
	return dst
}

// visit records t, unless a thread that was visited earlier covers it.
func (m *machine) visit(t thread) (isNew bool) {
	key := t
	for i, minimum := range &m.program[t.at].minimums {
		key.counts[i] = min(key.counts[i], minimum)
	}
	last := m.rivals[key]
	for i := last; i > 0; i = m.visited[i-1].rival {
		rival := &m.visited[i-1]
		if rival.covers(&t) {
			return false
		}
		rival.covered = rival.covered || t.covers(&rival.thread)
	}
	m.visited = append(m.visited, visit{thread: t, rival: last})
	m.rivals[key] = len(m.visited)
	return true
}

func (m *machine) follow(t thread) {
	in := &m.program[t.at]
	count := &t.counts[in.counter]
	switch in.op {
	case fork:
		m.pending = append(m.pending, thread{in.other, t.counts}, thread{in.next, t.counts})
	case loop:
		if *count < in.max {
			m.pending = append(m.pending, thread{in.next, t.counts})
		}
		if *count >= in.minimums[in.counter] {
			*count = 0
			m.pending = append(m.pending, thread{in.other, t.counts})
		}
	case turn:
		*count = min(*count+1, in.max)
		m.pending = append(m.pending, thread{in.next, t.counts})
	case accept, consume:
	}
}

// finish reads the rest of a text with no table.
func (m *machine) finish(threads []thread, text []byte) bool {
	threads = slices.Clone(threads)
	for _, r := range string(text) {
		if threads = m.step(threads[:0], threads, r); len(threads) == 0 {
			break
		}
	}
	return accepts(threads)
}

func accepts(threads []thread) bool { return len(threads) > 0 && threads[0].at == 0 }
