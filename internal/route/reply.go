package route

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/stage"
)

// CallerContext marks a request whose sender waits at a location until then.
func CallerContext(location *config.Location, deadline time.Time) message.Context {
	return message.Context{message.Caller.With(location.ID()), message.CallerDeadline.With(deadline.UTC().Format(time.RFC3339Nano))}
}

// CallOf returns the call that waits for the reply to m, and when it gives up.
// Neither a reply nor an error message has one, though both carry their request's properties.
func CallOf(m *message.Message) (call box.Call, deadline time.Time, isCalled bool) {
	caller, isCalled := m.Lookup(message.Caller.Name)
	if _, isReply := m.Lookup(message.InReplyTo.Name); !isCalled || isReply || message.IsErrorReport(m) {
		return call, deadline, false
	}
	until, _ := m.Lookup(message.CallerDeadline.Name)
	deadline, _ = time.Parse(time.RFC3339Nano, until.Value) // without one, it has passed
	return box.Call{Location: caller.Value, Request: m.ID()}, deadline, true
}

// callAnsweredBy returns the call that an interchange is the reply to, or nil.
func callAnsweredBy(interchange *message.Interchange) *box.Call {
	caller, isCalled := interchange.Context.Lookup(message.Caller.Name)
	request, isReply := interchange.Context.Lookup(message.InReplyTo.Name)
	if !isCalled || !isReply {
		return nil
	}
	id, _ := message.ParseID(request.Value) // ReceiveReply wrote it
	return &box.Call{Location: caller.Value, Request: id}
}

// ReceiveReply is Receive for what a port's destination has answered to a
// request. A fault that nobody takes is not Given, and nor is an empty reply.
func (r *Receiver) ReceiveReply(ctx context.Context, port *config.SendPort, request *message.Message, reply *adapter.Reply, to Outlet) (Outcome, error) {
	arrival := ReplyArrival(port, request, reply)
	if reply.Fault != "" {
		return r.receiveFault(arrival, port.Name, reply.Fault, to)
	} else if arrival.Source.Size == 0 {
		return Outcome{Completeness: stage.Complete}, nil
	}
	outcome, err := r.Receive(ctx, arrival, to)
	if retryable, ok := errors.AsType[stage.Retryable](err); ok { // asking again would repeat the request
		return r.SetAside(arrival, retryable.Failure, to)
	}
	return outcome, err
}

// ReplyArrival makes an input of a reply.
func ReplyArrival(port *config.SendPort, request *message.Message, reply *adapter.Reply) Arrival {
	arrival := Arrival{Location: port.Replies, Source: stage.SourceOf(nil)}
	if reply.Body != nil {
		arrival.Source = stage.Source{Stored: reply.Body, Size: reply.Body.Size(), Charset: reply.Charset}
	}
	own := append(slices.Clip(reply.Context), message.InReplyTo.With(request.ID().Braced()), message.RepliedBy.With(strings.Join(append(repliedBy(request), port.Name), "\n")))
	if call, _, isCalled := CallOf(request); isCalled {
		own = append(own, message.Caller.With(call.Location))
	}
	// The request's values are only written, so that its subscribers do not take the reply too.
	for _, p := range request.Properties() {
		if _, replaced := own.Lookup(p.Name); !replaced && passesToReply(p.Name) {
			p.Promoted, p.Inherited = false, false
			own = append(own, p)
		}
	}
	arrival.Context = own
	return arrival
}

func passesToReply(name message.Name) bool {
	return !message.IsSystem(name.Namespace()) || name.Namespace() == message.AMQPNamespace && name != message.AMQPContentType.Name ||
		name == message.Operation.Name || name == message.FileReceivedFileName.Name || name == message.SFTPReceivedFileName.Name
}

func repliedBy(m message.Properties) []string {
	ports, _ := m.Lookup(message.RepliedBy.Name)
	return strings.FieldsFunc(ports.Value, func(r rune) bool { return r == '\n' })
}

func (r *Receiver) receiveFault(arrival Arrival, port, reason string, to Outlet) (Outcome, error) {
	arrival.Context = append(arrival.Context, message.FaultFrom.With(port), message.FaultReason.With(reason))
	if charset := arrival.Source.Charset; charset != "" {
		arrival.Context = append(arrival.Context, message.SourceCharset.With(charset))
	}
	d := dispatch{receiver: r, location: arrival.Location, outlet: to, intake: arrival.intake()}
	err := d.publishUnread(arrival.Source, false)
	return d.outcome, err
}

// receiveBodiless takes a request that is all in its properties.
func (r *Receiver) receiveBodiless(arrival Arrival, to Outlet) (Outcome, error) {
	d := dispatch{receiver: r, location: arrival.Location, outlet: to, intake: arrival.intake()}
	d.intake.Interchange.Context = d.intake.Interchange.Context.Fill(arrival.Location.Receive.Context)
	err := d.publishUnread(arrival.Source, !arrival.Refuse)
	return d.outcome, err
}

// publishUnread makes one message of bytes that no pipeline is to read.
func (d *dispatch) publishUnread(source stage.Source, keepsFailure bool) error {
	m := &message.Message{Interchange: d.intake.Interchange, Sequence: 1, Last: true, Stream: source.Section()}
	var queues []string
	queues, m.Failure = d.exchange().route(d.receiver.Router, nil, m)
	d.outcome = Outcome{Completeness: stage.Complete, Failure: m.Failure, Given: m.Failure == nil || keepsFailure}
	if m.Failure != nil {
		d.outcome.Unrouted = kept(m)
		if !keepsFailure {
			return nil
		}
		m, queues = d.errorMessageOr(m)
	} else {
		d.intake.Answers = d.exchange().answers
	}
	d.intake.Found, d.intake.Failure = 1, d.outcome.Failure
	d.outlet.Begin(d.intake)
	return d.add(m, queues)
}

// Takes reports whether a message that failed at routing would pass it now.
func (r *Router) Takes(m *message.Message) bool {
	_, _, isRequest := CallOf(m)
	_, failure := exchange{isRequest: isRequest}.route(r, nil, m)
	return failure == nil
}

// exchange is an input's part in a request and its reply. The zero value has none.
type exchange struct {
	isRequest bool
	answers   *box.Call
}

func (d *dispatch) exchange() exchange {
	return exchange{d.location != nil && d.location.Traits.Replies, callAnsweredBy(d.intake.Interchange)}
}

// needsOneDocument is set where a caller waits, who can be given one reply.
func (e exchange) needsOneDocument() bool { return e != exchange{} }

func (e exchange) checkCount(found int) *message.Failure {
	if found == 1 || !e.needsOneDocument() {
		return nil
	}
	failure := message.Failf(message.NotOneDocument, "a request must be one document, and this holds %d; send each by itself", found)
	if !e.isRequest {
		failure.Message = "a caller can be given one document, and this reply was split; have the port's reply_pipeline leave it whole"
	}
	failure.Stage = message.DisassembleStage
	return failure
}

// route appends a document's queues to dst, or says why it can go to none.
func (e exchange) route(router *Router, dst []string, m *message.Message) ([]string, *message.Failure) {
	queues := router.Route(dst, m)
	if e.answers != nil {
		queues = append(queues, box.CallerPort(e.answers.Location))
	}
	if len(queues) == 0 {
		return queues, noSubscriber(m)
	} else if !e.isRequest {
		return queues, nil
	}
	var failure *message.Failure
	switch answering := router.Answering(queues); len(answering) {
	case 1:
		return queues, nil
	case 0:
		failure = message.Failf(message.NoSubscriber, "none of the send ports that take this request replies; give one of them reply: true")
	default:
		failure = message.Failf(message.AmbiguousReply, "the send ports %s would each answer this request; change their filters so that only one takes it", strings.Join(answering, " and "))
	}
	failure.Sequence, failure.Stage = m.Sequence, message.RouteStage
	return queues[:0], failure
}
