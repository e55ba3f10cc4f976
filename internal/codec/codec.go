// Package codec holds what the decoders below it share.
package codec

import (
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// Completeness judges an input in a format that starts with magic and is of no
// use without its end. The failure is the decoder's, or nil.
func Completeness(source stage.Source, magic string, failure *message.Failure) stage.Completeness {
	switch {
	case failure == nil:
		return stage.Complete
	case failure.Code == message.DecodeFailed && source.HasPrefix(magic):
		return stage.EndsEarly
	}
	return stage.Unknown
}
