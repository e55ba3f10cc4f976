package box

import (
	"cmp"
	"maps"
	"slices"

	"github.com/postroom-io/postroom/internal/message"
)

// counter names a row of the tally table. Counts of finished states only grow.
type counter struct {
	queue queue
	state State
	code  message.Code
}

// A receive location has these two counters.
const (
	interchangesReceived State = "interchanges"
	documentsReceived    State = "documents"
)

// errorMessages is the code under which delivered error messages are counted.
const errorMessages message.Code = "error-messages"

// tally holds changes to counters.
type tally map[counter]int

// add counts the deliveries of a row, or with a sign of -1 takes them away.
func (t tally) add(r *row, sign int) {
	c := counter{r.queue, r.state.counted(), r.code}
	if r.state == Delivered && r.report != 0 {
		c.code = errorMessages
	}
	t[c] += sign * r.members.len()
}

func (t *tx) countReceived(in *Intake) {
	location := locationQueue(in.Location)
	t.tally[counter{queue: location, state: interchangesReceived}]++
	t.tally[counter{queue: location, state: documentsReceived}] += in.Found
}

// saveTally goes in a fixed order, so that two nodes cannot deadlock.
func (t *tx) saveTally() error {
	maps.DeleteFunc(t.tally, func(_ counter, n int) bool { return n == 0 })
	if len(t.tally) == 0 {
		return nil
	}
	counters := slices.SortedFunc(maps.Keys(t.tally), func(a, b counter) int {
		return cmp.Or(cmp.Compare(a.queue, b.queue), cmp.Compare(a.state, b.state), cmp.Compare(a.code, b.code))
	})
	now, err := t.time()
	if err != nil {
		return err
	}
	values := make([]any, 0, 5*len(counters))
	for _, c := range counters {
		values = append(values, string(c.queue), string(c.state), string(c.code), t.tally[c], int64(now))
	}
	return t.insert("INSERT INTO tally (queue, state, code, n, changed)", 5, values,
		`ON CONFLICT (queue, state, code) DO UPDATE SET n = tally.n + excluded.n,
			changed = CASE WHEN excluded.n > 0 THEN excluded.changed ELSE tally.changed END`)
}

// count is a counter's value, and when it last grew.
type count struct {
	counter
	n       int
	changed instant
}

// counts returns the counters that are above zero.
func (r runner) counts() ([]count, error) {
	var c count
	return collect(r.query("SELECT queue, state, code, n, changed FROM tally WHERE n > 0"),
		&c, &c.queue, &c.state, &c.code, &c.n, &c.changed)
}
