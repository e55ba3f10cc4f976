package engine

import (
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
)

// tidyInterval is the time between two clearings of a port's destination.
const tidyInterval = 10 * time.Minute

// tidy has the port's transports clear away what a crash left, now and then,
// at a moment when no message remains for which they might need it.
func (p *sendPort) tidy(last bool) {
	if !last && (p.life.finish != nil || time.Now().Before(p.nextTidy)) {
		return
	}
	p.nextTidy = time.Now().Add(tidyInterval)
	var tidiers []adapter.Tidier
	for _, t := range []*transport{p.primary, p.backup} {
		if t == nil {
			continue
		}
		if tidier, ok := t.sender.(adapter.Tidier); ok {
			tidiers = append(tidiers, tidier)
		}
	}
	if tidiers == nil {
		return
	}
	p.inFlight.Wait()
	if status, err := p.engine.store.Status(p.life.stop); err != nil || status.SendPorts[p.name].Queued > 0 {
		p.nextTidy = time.Now().Add(tick)
		return
	}
	for _, tidier := range tidiers {
		tidier.Tidy(p.life.stop)
	}
}
