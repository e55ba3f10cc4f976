package adapter

import (
	"context"
	"io"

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
	// body of a fault goes through no pipeline or map. A fault that no caller and
	// no port takes counts as a Permanent failure, or with MayPass as one to Retry.
	Fault   string
	MayPass bool
}

// Awaiter waits until ctx ends for the reply to a request that was accepted,
// and gives it to respond. If that fails, the reply is suspended: with the
// error if it is a *message.Failure, and otherwise as one whose caller has gone.
//
// If it returns a *message.Failure without having called respond, that says why
// there is no reply in words fit for the caller. Its More holds the cause, which
// may name what lies behind the engine. ErrOverloaded says that the engine is stopping.
type Awaiter func(ctx context.Context, respond func(*Response) error) error

// Response is a reply on its way to a caller, as the location's reply pipeline has left it.
type Response struct {
	// Body is nil if the destination had nothing to say. The rest is then unset.
	Body io.Reader
	Size int64
	// MediaType and Charset are empty where they are not known.
	MediaType, Charset string
	Properties         message.Properties
	// Fault is that of the Reply.
	Fault string
}

// Promoter is a ReceiveConfig that sets properties of the user's naming.
type Promoter interface {
	// Promotes is called before Prepare. A name that no schema declares becomes a text property.
	Promotes() []string
}
