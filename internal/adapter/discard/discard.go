// Package discard is the transport that sends nowhere. Its messages count as
// delivered, and stay searchable until retention removes them.
package discard

import (
	"context"
	"slices"

	"github.com/postroom-io/postroom/internal/adapter"
)

// Config has no settings.
type Config struct{}

// Prepare implements adapter.Config.
func (*Config) Prepare(adapter.Setup) []adapter.Problem { return nil }

// Transport implements adapter.Config.
func (*Config) Transport() string { return "NULL" }

// Address implements adapter.Config.
func (*Config) Address() string { return "discard" }

// Traits implements adapter.Config.
func (*Config) Traits() adapter.Traits { return adapter.Traits{Local: true} }

// NewSender implements adapter.SendConfig.
func (*Config) NewSender(adapter.Env) (adapter.Sender, error) { return sender{}, nil }

type sender struct{}

func (sender) Send(_ context.Context, batch []adapter.Outbound, _ bool) []adapter.Result {
	return slices.Repeat([]adapter.Result{{Status: adapter.Done}}, len(batch))
}

func (sender) Settled(context.Context, []adapter.Outbound, []adapter.Result) {}

func (sender) Capacity() adapter.Capacity { return adapter.Capacity{Batch: 1024, Calls: 2} }

func (sender) Close() error { return nil }
