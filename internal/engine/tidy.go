package engine

import (
	"context"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
)

// followsCrash reports whether a lone engine's predecessor never left the
// store. Ask before joining.
func (e *Engine) followsCrash(ctx context.Context) bool {
	if !e.alone {
		return false
	}
	status, err := e.store.Status(ctx)
	return err == nil && len(status.Nodes) > 0
}

// tidy has the port's transports clear away what a crash left, the first time
// that no message remains for which they might need it.
func (p *port) tidy(last bool) {
	if !p.afterCrash || p.tidied || !last && time.Since(p.tidyTried) < tick {
		return
	}
	var tidiers []adapter.Tidier
	for _, t := range []*transport{p.primary, p.backup} {
		if t == nil {
			continue
		}
		if tidier, ok := t.sender.(adapter.Tidier); ok {
			tidiers = append(tidiers, tidier)
		}
	}
	if p.tidied = tidiers == nil; p.tidied {
		return
	}
	p.inFlight.Wait()
	status, err := p.store.Status(p.stop)
	if err != nil || status.SendPorts[p.Name].Queued > 0 {
		p.tidyTried = time.Now()
		return
	}
	for _, tidier := range tidiers {
		tidier.Tidy(p.stop)
	}
	p.tidied = true
}
