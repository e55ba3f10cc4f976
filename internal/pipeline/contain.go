package pipeline

import (
	"runtime/debug"

	"github.com/postroom-io/postroom/internal/message"
)

// contain is deferred around the stages, and turns a panic into the failure of
// that one input. The input is durable, so a crash would come again at every
// start and take all the other ports down with it.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = message.Failf(message.Internal, "this input met a fault in Postroom itself; please report it: %v\n%s", cause, debug.Stack())
	}
}
