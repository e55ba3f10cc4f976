package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
)

// Message is all that is known of one message, but for its body.
type Message struct {
	Summary
	Context    []Property `json:"context"`
	Deliveries []Delivery `json:"deliveries"`
	// History covers all ports, in order of time.
	History []Event `json:"history"`
	// Routing holds today's filters against the message's context. It is empty
	// where the pipeline failed, since the context is then incomplete. For an
	// interchange it is about the document that Error names.
	Routing []route.Verdict `json:"routing"`
	// Port is the one whose state, failure and body are described.
	Port string `json:"port"`
	// Corrected is set where an operator gave that port a new body. The original is kept.
	Corrected bool `json:"corrected"`
	// Revision counts its corrections. One that names an earlier revision is refused.
	Revision int `json:"revision"`
	// Mapped is set where the body from before a map is kept.
	Mapped bool `json:"mapped"`
	// InboundMap is the map that takes that body today, and OutboundMap the one that Port would run on the message.
	InboundMap  string `json:"inbound_map,omitempty"`
	OutboundMap string `json:"outbound_map,omitempty"`
	// InReplyTo is the message that this one is the reply to.
	InReplyTo message.ID `json:"in_reply_to,omitzero"`
	// Advice says what to do about a suspended or routed message.
	Advice string `json:"advice,omitempty"`
}

// Property is one entry of a message's context.
type Property struct {
	// Name is namespace#Name, and Label the short form.
	Name  string `json:"name"`
	Label string `json:"label"`
	Value string `json:"value"`
	Type  string `json:"type"`
	// Promoted is false for a property that is only written, which no filter sees.
	Promoted  bool `json:"promoted"`
	Inherited bool `json:"inherited"`
}

// Delivery is a message's state at one port.
type Delivery struct {
	Side  string `json:"side"`
	Port  string `json:"port"`
	State string `json:"state"`
	// Attempts counts failed attempts on the present transport.
	Attempts int  `json:"attempts"`
	Backup   bool `json:"backup"`
	// Due is the time of the next attempt.
	Due     time.Time        `json:"due,omitzero"`
	Changed time.Time        `json:"changed,omitzero"`
	Batch   message.ID       `json:"batch,omitzero"`
	Error   *message.Failure `json:"error,omitempty"`
	// Corrected is set where this port has a body of its own.
	Corrected bool `json:"corrected"`
	// ErrorMessage is set where what the port got stood for a failure on the way in.
	ErrorMessage bool `json:"error_message,omitempty"`
	// Destination is the file or URL that it was last delivered to.
	Destination string `json:"destination,omitempty"`
	// Reply is what that last answered: a message, or an interchange if it is not one document.
	Reply message.ID `json:"reply,omitzero"`
}

// Event is one step of a message's history.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is received, delivered, retry, backup, suspended, resumed, corrected,
	// resent, terminated, routed or republished.
	Kind string `json:"kind"`
	Port string `json:"port"`
	// By is the node or the operator.
	By    string           `json:"by,omitempty"`
	Error *message.Failure `json:"error,omitempty"`
	// Link is the batch that it went in, or the interchange that replaced it.
	Link message.ID `json:"link,omitzero"`
	// Destination is the file or URL that it was delivered to, and Reply what that answered.
	Destination string     `json:"destination,omitempty"`
	Reply       message.ID `json:"reply,omitzero"`
}

// Message describes the message with that ID.
func (o *Operator) Message(ctx context.Context, id string) (*Message, error) {
	e, err := o.entry(ctx, id)
	if err != nil {
		return nil, err
	}
	seen, err := atPort(e, o.view.Port)
	if err != nil {
		return nil, err
	}
	m := &Message{
		Summary: o.summarize(seen, box.Query{}), Context: properties(seen.AsFailed().Properties().Fill(seen.Properties())),
		Corrected: seen.Uncorrected() != nil, Revision: e.Revision(), Mapped: seen.Unmapped() != nil,
		Deliveries: []Delivery{}, Routing: []route.Verdict{},
	}
	m.Ports = o.summarize(e, box.Query{}).Ports
	if d := seen.Foremost(); d != nil {
		m.Port = d.Port
	}
	if request, isReply := e.Lookup(message.InReplyTo.Name); isReply {
		m.InReplyTo, _ = message.ParseID(request.Value) // the engine wrote it
	}
	o.describeDeliveries(m, e)
	o.nameMaps(ctx, m, seen)
	if state := seen.State(); m.Error != nil && (state == box.Suspended || state == box.Routed) {
		m.Advice = advice(m.Error.Code)
	}
	return m, o.explainRouting(ctx, m, seen)
}

func (o *Operator) describeDeliveries(m *Message, e *box.Entry) {
	m.History = []Event{{Time: m.Received, Kind: "received", Port: cmp.Or(e.Location, e.ReceivePort)}}
	for _, d := range e.Deliveries {
		delivery := Delivery{
			Side: string(d.Side), Port: d.Port, State: string(d.State), Attempts: d.Attempts, Backup: d.Backup,
			Due: o.local(d.Due), Changed: o.local(d.Changed), Batch: d.Batch, Error: d.Failure, Corrected: d.Corrected,
			ErrorMessage: d.IsErrorMessage(),
		}
		for _, event := range d.History {
			if event.Link == m.Interchange {
				event.Link = message.ID{}
			}
			m.History = append(m.History, Event{o.local(event.Time), event.Kind, d.Port, event.By, event.Failure, event.Link, event.Destination, event.Reply})
			delivery.Reply = cmp.Or(event.Reply, delivery.Reply)
			delivery.Destination = cmp.Or(event.Destination, delivery.Destination)
		}
		m.Deliveries = append(m.Deliveries, delivery)
	}
	slices.SortStableFunc(m.History[1:], func(a, b Event) int { return a.Time.Compare(b.Time) })
	// A store of format 1 dated a resumed message from its second publication.
	m.History[0].Time = slices.MinFunc(m.History, func(a, b Event) int { return a.Time.Compare(b.Time) }).Time
}

func (o *Operator) explainRouting(ctx context.Context, m *Message, e *box.Entry) error {
	routed := &e.AsFailed().Message
	unrouted := m.Error != nil && (m.Error.Code == message.NoSubscriber || m.Error.Code == message.AmbiguousReply)
	if published := len(m.Ports) > 0 && e.Failed == nil; !published && !unrouted {
		return nil
	}
	router, err := o.router(ctx, o.app())
	if err != nil {
		return err
	}
	if m.Routing = router.Explain(routed); m.Advice != "" && unrouted && router.Takes(routed) {
		m.Advice = "A send port would take it now, so resume it."
	}
	return nil
}

func property(p message.Property) Property {
	return Property{p.Name.String(), p.Name.Label(), p.Value, p.Type.String(), p.Promoted, p.Inherited}
}

// properties lists users' own first, since those are what people look for.
func properties(values message.Context) []Property {
	var own, system []Property
	for _, p := range values {
		if isSystem(p.Name) {
			system = append(system, property(p))
		} else {
			own = append(own, property(p))
		}
	}
	slices.SortFunc(system, func(a, b Property) int { return cmp.Compare(a.Label, b.Label) })
	return append(append([]Property{}, own...), system...)
}

// advice says what repairs a failure of that kind.
func advice(code message.Code) string {
	switch code {
	case message.NoSubscriber:
		return "Give a send port a filter that matches, or start the port that should take it; then resume."
	case message.UnknownType, message.AmbiguousType, message.TypeNotAllowed:
		return "Deploy the schema or change the types that the pipeline allows, then resume; or resubmit a corrected body."
	case message.BrokenSchema:
		return "Repair the schema that `postroom check` names, then resume."
	case message.LimitExceeded:
		return "Raise the limit in the configuration, then resume."
	case message.Truncated, message.EmptyInput:
		return "Have it sent again and terminate this copy, or resubmit a complete body."
	case message.SendFailed:
		return "Resume once the destination is back. Ports that have delivered it do not send it again."
	case message.SendRejected:
		return "The destination refused it, and would again. Go by its answer: resubmit a corrected body, or mend the port's address, name or credentials and resume."
	case message.CrashedEngine:
		return "Resuming it may stop the engine again. Report it, with the engine's log; resume it once the engine has more memory or a newer version, or resubmit a corrected body."
	case message.AssemblyFailed:
		return "Change the port's send pipeline or its schemas, then resume; or resubmit a corrected body."
	case message.Duplicate:
		return "Terminate it if it is a repeat. Resuming it publishes its documents, though the first interchange has been published too."
	case message.ControlTotal:
		return "Ask the sender which figure is right. Then resubmit a corrected body, or have it sent again and terminate this copy."
	case message.DecodeFailed:
		return "Have it sent again and terminate this copy; or, if it is sound, change the location's decoders and resume."
	case message.EncodeFailed:
		return "Mend the port's encoders, then resume. Ports that have delivered it do not send it again."
	case message.MapFailed:
		return "Correct the map and resume; or, if the document is at fault, resubmit a corrected body."
	case message.AmbiguousReply:
		return "Change the filters so that only one port with replies takes it; then resume, or terminate it, since its caller has been told."
	case message.NotOneDocument:
		return "Have the pipeline leave it whole and resume; or terminate it, since its caller has been told."
	case message.CallerGone:
		return "The request was carried out, but its caller may not know. A caller who repeats it with its Idempotency-Key gets this reply; otherwise pass the outcome on, and terminate it."
	case message.NoLocation:
		return "Put its location back in the configuration, then resume."
	case message.Damaged:
		return "The store cannot read it. Restore a backup, or have it sent again and terminate this copy."
	}
	return "Resubmit a corrected body; or, if the document is right, change the schema or the pipeline and resume."
}
