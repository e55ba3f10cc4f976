package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
)

// Router decides which queues take a message, and says why. Each send port has
// a queue of its own name. So has a group, which uses it while it is stopped.
// A Router is safe for concurrent use.
type Router struct {
	subscriptions []subscription
	index         *filter.Router
	// answering holds, by queue, the ports that would publish a reply to a message in it.
	answering map[string][]string
}

type subscription struct {
	name   string
	group  bool
	filter *filter.Filter
	state  config.State
	// queues take what the filter matches. If there are none, idle says why.
	queues []string
	idle   string
	// negative is set where the filter does not ask for error messages, yet
	// would match them for want of properties, as not exists Region does.
	negative bool
	// asksForFaults is set where the filter speaks of them. Others that match one would swallow a failure.
	asksForFaults bool
}

func isNegative(f *filter.Filter) bool {
	if f == nil || !f.Match(message.Context{}) {
		return false
	}
	return !slices.ContainsFunc(f.Explain(message.Context{}).Clauses, func(clause filter.Finding) bool {
		return strings.HasPrefix(clause.Property, message.ErrorReportNamespace)
	})
}

// asksForFaults also goes by a type such as BizTalk's http://schemas.xmlsoap.org/soap/envelope/#Fault.
func asksForFaults(f *filter.Filter) bool {
	return f != nil && slices.ContainsFunc(f.Explain(message.Context{}).Clauses, func(clause filter.Finding) bool {
		return clause.Property == message.FaultFrom.Name.String() || clause.Property == message.MessageType.Name.String() && strings.Contains(clause.Clause, "#Fault")
	})
}

// NewRouter returns the routing of the application when the named send ports and
// groups are in those states, and the others are as configured.
func NewRouter(a *config.App, states map[string]config.State) *Router {
	subscribe := func(name string, s config.Subscriber, f *filter.Filter) subscription {
		sub := subscription{name: name, filter: f, state: cmp.Or(states[name], s.State), negative: isNegative(f), asksForFaults: asksForFaults(f)}
		switch {
		case s.Disabled != "":
			sub.idle = "it is disabled: " + s.Disabled
		case sub.state == config.Unenlisted:
			sub.idle = "it is unenlisted"
		default:
			sub.queues = []string{name}
		}
		return sub
	}
	r := &Router{answering: map[string][]string{}}
	for _, p := range a.SendPorts {
		if p.Replies != nil {
			r.answering[p.Name] = []string{p.Name}
		}
		r.subscriptions = append(r.subscriptions, subscribe(p.Name, p.Subscriber, p.Subscription))
	}
	for _, g := range a.Groups {
		sub := subscribe(g.Name, g.Subscriber, g.Subscription)
		sub.group = true
		var members []string
		for _, p := range g.Ports {
			members = append(members, subscribe(p.Name, p.Subscriber, nil).queues...)
		}
		if answering := r.Answering(members); answering != nil {
			r.answering[g.Name] = answering
		}
		switch {
		case sub.idle != "":
		case members == nil:
			sub.queues, sub.idle = nil, "none of its members is enlisted"
		case sub.state == config.Started:
			sub.queues = members
		}
		r.subscriptions = append(r.subscriptions, sub)
	}
	filters := make([]*filter.Filter, len(r.subscriptions))
	for i, sub := range r.subscriptions {
		if sub.queues != nil {
			filters[i] = sub.filter
		}
	}
	r.index = filter.NewRouter(filters)
	return r
}

// Route appends to dst the queues that take the message, each once.
func (r *Router) Route(dst []string, properties message.Properties) []string {
	var room [16]int
	start := len(dst)
	for _, i := range r.index.Match(room[:0], properties) {
		sub := &r.subscriptions[i]
		if sub.negative && message.IsErrorReport(properties) || len(r.answering) > 0 && !sub.asksForFaults && isFault(properties) {
			continue
		}
		for _, queue := range sub.queues {
			if (!sub.group || !slices.Contains(dst[start:], queue)) && !r.hasReplied(queue, properties) {
				dst = append(dst, queue)
			}
		}
	}
	return dst
}

// isFault is false for the error message of a fault, in which nothing of that is promoted.
func isFault(properties message.Properties) bool {
	from, _ := properties.Lookup(message.FaultFrom.Name)
	return from.Promoted
}

// hasReplied reports a port whose own reply led to the message. Taking it would start a loop.
func (r *Router) hasReplied(port string, properties message.Properties) bool {
	return len(r.answering) > 0 && r.answering[port] != nil && slices.Contains(repliedBy(properties), port)
}

// Answering returns the ports that would publish a reply to a message in those queues.
func (r *Router) Answering(queues []string) (ports []string) {
	for _, queue := range queues {
		ports = append(ports, r.answering[queue]...)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Queues returns the queues that take what the named port or group matches.
func (r *Router) Queues(name string) []string {
	if i := slices.IndexFunc(r.subscriptions, func(sub subscription) bool { return sub.name == name }); i >= 0 {
		return r.subscriptions[i].queues
	}
	return nil
}

// Verdict says whether one send port or group takes a message.
type Verdict struct {
	Name  string `json:"name"`
	Group bool   `json:"group,omitempty"`
	Takes bool   `json:"takes"`
	// Reason completes "it takes the message, because" or its opposite.
	Reason string `json:"reason"`
	// Filter is nil if there is no filter to apply.
	Filter *filter.Explanation `json:"filter,omitempty"`
}

// Explain returns the verdict of every send port, and then of every group.
func (r *Router) Explain(properties message.Properties) []Verdict {
	verdicts := make([]Verdict, len(r.subscriptions))
	for i, sub := range r.subscriptions {
		verdicts[i] = sub.explain(properties)
	}
	for i, sub := range r.subscriptions {
		if !sub.group || !verdicts[i].Takes {
			continue
		}
		for j, member := range verdicts {
			if !member.Takes && slices.Contains(sub.queues, member.Name) {
				verdicts[j].Takes, verdicts[j].Reason = true, fmt.Sprintf("the filter of its group %q matches", sub.name)
			}
		}
	}
	for i, v := range verdicts {
		if v.Takes && r.hasReplied(v.Name, properties) {
			verdicts[i].Takes, verdicts[i].Reason = false, "the message stems from its own reply, and would go round for ever"
		}
	}
	return verdicts
}

func (sub subscription) explain(properties message.Properties) Verdict {
	v := Verdict{Name: sub.name, Group: sub.group}
	if sub.filter == nil {
		v.Reason = cmp.Or(sub.idle, "it has no filter")
		return v
	}
	if !sub.asksForFaults && isFault(properties) {
		v.Reason = "this is a fault, and its filter names neither Postroom.FaultFrom nor a fault's type"
		return v
	}
	if sub.negative && message.IsErrorReport(properties) {
		v.Reason = "this is an error message, and its filter names no ErrorReport property"
		return v
	}
	v.Filter = new(sub.filter.Explain(properties))
	v.Takes = v.Filter.Matched && sub.idle == ""
	switch {
	case v.Takes && sub.state == config.Stopped:
		v.Reason = "its filter matches; it is stopped, so the message waits"
	case v.Takes:
		v.Reason = "its filter matches"
	case v.Filter.Matched:
		v.Reason = "its filter matches, but " + sub.idle
	default:
		var failed []string
		for _, clause := range v.Filter.Clauses {
			if !clause.Matched {
				failed = append(failed, clause.Clause+" fails: "+clause.Reason)
			}
		}
		v.Reason = strings.Join(failed, "; ")
	}
	return v
}

// noSubscriber is the failure of a message that no queue takes.
func noSubscriber(m *message.Message) *message.Failure {
	f := message.Failf(message.NoSubscriber, "no send port subscribes to this %s; add or enlist a port whose filter matches it", cmp.Or(m.Type, "message"))
	f.Sequence, f.Stage = m.Sequence, message.RouteStage
	return f
}
