package stage

import (
	"context"
	"io"

	"github.com/postroom-io/postroom/internal/message"
)

// Transformers are the maps of one port.
type Transformers interface {
	// For returns the one that takes a type of message, or nil if that passes unchanged.
	For(messageType string) Transformer
}

// Transformer is a map. For one message it writes the same bytes each time.
type Transformer interface {
	// Transform writes what it makes of the message's Body. If that is final, as
	// no stage is to read it, it is in the character set that the map asks for, and
	// otherwise in UTF-8. After an error, discard the output.
	Transform(ctx context.Context, w io.Writer, m *message.Message, final bool) (Content, error)
	// String names it for people.
	String() string
}
