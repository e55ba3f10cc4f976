package adapter

import (
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// Reply is a destination's answer to one message. The engine publishes it in
// the commit that settles the delivery.
type Reply struct {
	// Body is made with spool.New(env.TempDir), and the engine closes it. It is
	// nil or empty if the destination had nothing to say.
	Body *spool.Buffer
	// Charset is the character set that the destination named, if any.
	Charset string
	// Context holds the transport's own properties.
	Context message.Context
	// Fault is set where the destination has dealt with the message by refusing
	// it, and the refusal is for whoever asked. It is the reason, in a line. The
	// body of a fault goes through no pipeline or map.
	Fault string
}
