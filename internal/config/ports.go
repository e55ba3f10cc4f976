package config

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/filter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/stage"
	"github.com/postroom-io/postroom/internal/wording"
)

func (l *loader) resolveReceivePort(name string, port *ReceivePortSettings) {
	k := key{"receive", name}
	disabled := l.reason(k, port.Disabled)
	if len(port.Locations) == 0 && disabled == "" && !l.garbled(k) {
		l.warnf(k, "it has no locations, so it receives nothing")
	}
	var portMaps stage.Transformers
	if disabled == "" {
		portMaps = l.resolveMaps(k.child("maps"), port.Maps, true, l.settings.Limits)
	}
	for _, locationName := range inOrder(l, k.child("locations"), port.Locations) {
		location := &Location{LocationSettings: *port.Locations[locationName], Port: name, Name: locationName, RouteFailed: port.RouteFailed}
		location.Disabled = cmp.Or(l.reason(location.key(), location.Disabled), disabled)
		location.State = cmp.Or(location.State, Started)
		l.app.Locations = append(l.app.Locations, location)
		if location.Pipeline.Maps = portMaps; location.Disabled == "" {
			l.resolveLocation(location)
		}
	}
	l.resolveAnswers(name, port)
}

func (l *loader) resolveLocation(location *Location) {
	k := location.key()
	l.checkWindow(k, location.Window)
	l.resolveReceivePipeline(k.child("pipeline"), location)
	if !prepare(l, k, location.Transports) {
		return
	}
	transport := location.Adapter()
	location.Traits, location.Signature = transport.Traits(), signature(location.Transports, transport)
	location.Context = message.Context{
		message.ReceivePortName.With(location.Port),
		message.ReceivePortID.With(message.ID(uuid.NewSHA1(uuid.Nil, []byte(location.Port))).Braced()),
		message.ReceiveLocationName.With(location.Name),
		message.InboundTransportType.With(transport.Transport()),
		message.InboundTransportLocation.With(transport.Address()),
	}
}

func (l *loader) resolveReceivePipeline(k key, location *Location) {
	location.Pipeline.Limits = location.Pipeline.Limits.Or(l.settings.Limits)
	if location.Pipeline.Maps != nil && location.Pipeline.PassThrough {
		l.warnf(k, "pass_through gives messages no type, so the port's maps do not apply here")
	}
	l.resolvePromote(k.child("promote"), &location.Pipeline)
	var err error
	if location.Receive, err = location.Pipeline.Build(l.app.StageSetup()); err != nil && !l.garbled(k) {
		l.errorf(k, "%v", err)
	}
}

func (l *loader) resolveSendPort(name string, settings *SendPortSettings) {
	k := key{"send", name}
	port := &SendPort{SendPortSettings: *settings, Name: name}
	l.app.SendPorts = append(l.app.SendPorts, port)
	port.Priority = cmp.Or(port.Priority, 5)
	if port.Subscription = l.subscribe(k, &port.Subscriber); port.Disabled != "" {
		return
	}
	if port.Filter == "" && port.State != Unenlisted && !l.isMember(name) && !l.garbled(k) {
		l.warnf(k, "it has no filter and is in no group, so it gets nothing; for every message, write filter: exists BTS.ReceivePortName")
	}
	if port.Priority > 10 {
		l.errorf(k.child("priority"), "must be from 1, the most urgent, to 10")
	}
	if port.StopOnFailure && !port.Ordered {
		l.errorf(k.child("stop_on_failure"), "only an ordered port can stop behind a failed message; add ordered: true")
	}
	if port.StopOnFailure && port.RouteFailed {
		l.warnf(k.child("route_failed"), "stop_on_failure suspends a failed message to hold those behind it, so none is routed")
	}
	l.checkWindow(k, port.Window)
	l.resolveTransports(k, port)
	l.resolveReplies(k, port)
	port.Pipeline.Limits = port.Pipeline.Limits.Or(l.settings.Limits)
	port.Pipeline.Maps = l.resolveMaps(k.child("maps"), port.Maps, port.Pipeline.readsXML(), port.Pipeline.Limits)
	var err error
	if port.Send, err = port.Pipeline.Build(l.app.StageSetup()); err != nil && !l.garbled(k.child("pipeline")) {
		l.errorf(k.child("pipeline"), "%v", err)
	} else if err == nil && port.Batch != nil {
		l.resolveBatch(k.child("batch"), port)
	}
}

func (l *loader) isMember(port string) bool {
	for _, group := range l.settings.Groups {
		if slices.Contains(group.Members, port) {
			return true
		}
	}
	return false
}

func (l *loader) resolveTransports(k key, port *SendPort) {
	if len(port.Transports) == 0 && port.Backup == nil && port.State == Stopped {
		port.Unready = fmt.Errorf("it has no transport, and only holds its messages; give it one in %s", l.app.Path)
		return
	}
	var prepared []adapter.Config
	for at, t := range port.transports() {
		if prepare(l, k.child(at...), t.Transports) {
			prepared = append(prepared, t.Adapter())
		}
		if t.Retry.Backoff != 0 && t.Retry.Backoff < 1 {
			l.errorf(k.child(at...).child("retry", "backoff"), "must be 1 or more; 2 doubles each wait")
		}
	}
	port.Signature = signature([]any{port.Transport, port.Backup, port.Ordered, port.Priority}, prepared...)
}

// transports yields the first and the backup, each with its key within the port.
func (p *SendPort) transports() iter.Seq2[key, *Transport] {
	return func(yield func(key, *Transport) bool) {
		if yield(nil, &p.Transport) && p.Backup != nil {
			yield(key{"backup"}, p.Backup)
		}
	}
}

func (l *loader) resolveBatch(k key, port *SendPort) {
	batching, err := stage.Batching{}, errors.New("a batch needs an envelope to go in; add pipeline: {envelopes: [NAME]}")
	if batcher, ok := port.Send.Assembler.(stage.Batcher); ok {
		batching, err = batcher.Batching()
	}
	if err != nil && !l.garbled(k[:2]) {
		l.errorf(k, "%v", err)
	}
	if most := batching.Capacity; most > 0 && port.Batch.Count > most {
		l.errorf(k.child("count"), "the envelope's maxOccurs allows only %d documents; lower this, leave it out, or give the pipeline ignore_max_occurs: true", most)
	} else {
		port.Batch.Count = cmp.Or(port.Batch.Count, most)
	}
	if !port.Batch.ByInterchange {
		// Without an age, the last few documents would wait for ever.
		port.Batch.Age = cmp.Or(port.Batch.Age, quantity.Duration(time.Minute))
	}
	for _, spelling := range port.Batch.By {
		name, err := l.app.property(spelling)
		if err != nil {
			l.errorf(k.child("by"), "%v", err)
			continue
		}
		port.BatchBy = append(port.BatchBy, name)
	}
	for _, name := range batching.Shared { // or else a document would go under another's header
		if !slices.Contains(port.BatchBy, name) {
			port.BatchBy = append(port.BatchBy, name)
		}
	}
	for _, warning := range batching.Warnings {
		l.warnf(k, "%s", warning)
	}
}

func (l *loader) resolveGroup(name string, settings *GroupSettings) {
	k := key{"groups", name}
	group := &Group{GroupSettings: *settings, Name: name}
	l.app.Groups = append(l.app.Groups, group)
	if l.app.SendPort(name) != nil {
		l.errorf(k, "a send port has the same name; rename one")
	}
	if group.Subscription = l.subscribe(k, &group.Subscriber); group.Disabled != "" {
		return
	}
	if (group.Filter == "" || len(group.Members) == 0) && !l.garbled(k) {
		l.warnf(k, "a group needs a filter and members; this one gets nothing")
	}
	for _, member := range group.Members {
		if port := l.app.SendPort(member); port == nil {
			l.errorf(k.child("members"), "there is no send port %q; %s", member, wording.Suggest(member, slices.Sorted(maps.Keys(l.settings.Send))))
		} else if !slices.Contains(group.Ports, port) {
			group.Ports = append(group.Ports, port)
		}
	}
}

// subscribe fills in a subscriber's defaults, and returns its filter if it has one in use.
func (l *loader) subscribe(k key, s *Subscriber) *filter.Filter {
	l.checkSubscriberName(k)
	s.State = cmp.Or(s.State, Started)
	s.Disabled = l.reason(k, s.Disabled)
	if s.Filter = strings.TrimSpace(s.Filter); s.Filter == "" || s.Disabled != "" {
		return nil
	}
	parsed, warnings, err := filter.Parse(s.Filter, l.app.Scope, s.textRules())
	if err != nil {
		l.errorf(k.child("filter"), "%v", err)
	}
	for _, warning := range warnings {
		l.warnf(k.child("filter"), "%s", warning)
	}
	return parsed
}

// reason reads a disabled setting, where people also write true and false.
func (l *loader) reason(k key, text string) string {
	switch strings.ToLower(text) {
	case "false", "no", "off":
		return ""
	case "true", "yes", "on":
		return Problem{File: l.file, Line: l.line(k.child("disabled")), Message: "no reason is given"}.String()
	}
	return text
}

// prepare checks that the section at k has one transport, and checks its settings.
func prepare[T adapter.Config](l *loader, k key, given Choice[T]) bool {
	offered := namesOf(l.app.parts.fieldsOf(reflect.TypeOf(given)))
	switch names := slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return l.lines[k.child(name).id()] == 0 }); {
	case len(names) > 1:
		l.errorf(k.child(names[1]), "there is already a %s transport here; keep one", names[0])
	case len(names) == 1:
		l.addAll(k.child(names[0]), given[names[0]].Prepare(l.setup))
		return true
	case !l.garbled(k):
		l.errorf(k, "it has no transport; add one of %s", strings.Join(offered, ", "))
	}
	return false
}

// addAll reports the problems of the transport whose section is at k.
func (l *loader) addAll(k key, problems []adapter.Problem) {
	for _, p := range problems {
		at := k.child(strings.Split(p.Key, ".")...)
		// After an unknown key, a missing one is likely to be the same slip.
		if !l.garbled(k) || l.lines[at.id()] != 0 && !l.garbled(at) {
			l.add(l.line(at), k, p.Warning, p.Message)
		}
	}
}

func (l *loader) checkWindow(k key, w *Window) {
	k = k.child("window")
	switch {
	case w == nil || l.garbled(k):
	case l.lines[k.child("from").id()] == 0 || l.lines[k.child("to").id()] == 0 || w.From == w.To:
		l.errorf(k, `give two different times, as in {from: "08:00", to: "18:00"}`)
	case l.settings.Timezone == "":
		l.warnf(k, "these times are in UTC; set timezone to say so, or to name another zone")
	}
}
