package xpath

// A Turn is shared by runs that may go on at once, and lets one of them at a
// time grow large. So a map that runs away on every document takes the memory
// of one run, and not that of one for each worker.
type Turn chan struct{}

// NewTurn returns a turn that no run has.
func NewTurn() Turn { return make(Turn, 1) }

// A run is large once it has taken this share of its limit on bytes.
const largeShare = 16

// Grow tells that some part of the run now takes that much memory. It may wait
// for the Turn, and returns an error only if the run is cancelled meanwhile.
func (e *Env) Grow(bytes int) error {
	if bytes <= e.small {
		return nil
	}
	if e.Turn != nil && !e.hasTurn {
		select {
		case e.Turn <- struct{}{}:
			e.hasTurn = true
		case <-e.ctx.Done():
			return e.ctx.Err()
		}
	}
	e.small = e.limits.Bytes
	return nil
}

// EndTurn must be called when a run that has a Turn is over.
func (e *Env) EndTurn() {
	if e.hasTurn {
		e.hasTurn = false
		<-e.Turn
	}
}
