// Package stage holds the contracts between a pipeline and its stages, and the
// spool in which every format leaves its documents.
//
// A stage returns a *message.Failure if the data is at fault, so that trying
// again would not help. Any other error leaves the input where it is, to be
// offered again. Stages are safe for concurrent use.
package stage

import (
	"github.com/postroom-io/postroom/internal/catalog"
	"github.com/postroom-io/postroom/internal/message"
)

// Setup is what a stage's settings are read against.
type Setup struct {
	// Dir is the absolute path of the application's folder.
	Dir     string
	Catalog *catalog.Catalog
	// Property resolves a name as a filter would, written properties included.
	Property func(name string) (message.Name, error)
}

// Retryable is a failure that may pass by itself. An input stays at its source,
// and a send uses one of its port's retries.
type Retryable struct{ Failure *message.Failure }

func (r Retryable) Error() string { return r.Failure.Error() }
