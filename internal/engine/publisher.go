package engine

import (
	"cmp"
	"context"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
)

// publisher is the route.Outlet that leads to the store.
type publisher struct {
	ctx  context.Context
	node *box.Node
	// item is nil for a resumed message, and for a reply. The latter has a source.
	item        *adapter.Item
	source      string
	intake      box.Intake
	publication *box.Publication
}

func (p *publisher) Begin(intake box.Intake) {
	p.discard()
	if item := p.item; item != nil {
		intake.Source, intake.Receipt, intake.Digest, intake.Pinned = item.Source, item.Receipt, item.Digest, item.Pin
	}
	p.intake, intake.Source = intake, cmp.Or(intake.Source, p.source)
	p.publication = p.node.Begin(p.ctx, intake)
}

func (p *publisher) Add(m *message.Message, queues []string) error {
	if m.Stream != nil {
		return p.publication.AddStream(m, m.Stream, queues)
	}
	return p.publication.Add(m, queues)
}

func (p *publisher) discard() {
	if p.publication != nil {
		p.publication.Discard()
	}
}
