package engine

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/postroom-io/postroom/internal/config"
)

const (
	// smallInput is the size below which an input never waits.
	smallInput = 16 << 10
	// largeInput is the size from which an input takes a core to itself.
	largeInput = 4 << 20
	// usualExpansion stands in for the size of an input that has yet to be decoded.
	usualExpansion = 10
)

// inputLimits bounds the inputs in progress, and so the memory. Each kind has
// its own limit, so that a post never waits for a large file.
type inputLimits struct{ mediumBytes, largePosts, largeFiles *semaphore.Weighted }

func newInputLimits() inputLimits {
	cores := int64(runtime.GOMAXPROCS(0))
	return inputLimits{semaphore.NewWeighted(2 * largeInput), semaphore.NewWeighted(cores), semaphore.NewWeighted(cores)}
}

// acquire waits until an input of that size may be opened.
func (l inputLimits) acquire(ctx context.Context, location *config.Location, size int64) (release func(), err error) {
	if len(location.Receive.Decoders) > 0 {
		size *= usualExpansion
	}
	limit, weight := l.largeFiles, int64(1)
	switch {
	case size < smallInput:
		return func() {}, nil
	case size < largeInput:
		limit, weight = l.mediumBytes, size
	case location.Traits.Listens:
		limit = l.largePosts
	}
	return func() { limit.Release(weight) }, limit.Acquire(ctx, weight)
}
