package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
)

// replyPrefix starts the name of the receive port through which a send port's replies come in.
const replyPrefix = "reply:"

// replySource lets a send port's transport stand as that of a location.
type replySource struct{ adapter.SendConfig }

func (replySource) NewReceiver(adapter.Env) (adapter.Receiver, error) {
	return nil, errors.New("replies are received by the port that asked for them")
}

// IsForReplies reports whether the location is one through which a send port's replies come in.
func (l *Location) IsForReplies() bool { return strings.HasPrefix(l.Port, replyPrefix) }

// OwnerOfReplies returns the location or send port to which a name such as
// caller:quotes/api or reply:pricing/http belongs. Any other stays as it is.
func OwnerOfReplies(name string) string {
	if port, isReplies := strings.CutPrefix(name, replyPrefix); isReplies {
		port, _, _ = strings.Cut(port, "/")
		return port
	}
	name, _ = box.CallerLocation(name)
	return name
}

// ReplyLocations lists the locations through which the send ports' replies come in.
func (a *App) ReplyLocations() (locations []*Location) {
	for _, port := range a.SendPorts {
		if port.Replies != nil {
			locations = append(locations, port.Replies)
		}
	}
	return locations
}

// resolveAnswers builds the pipelines through which a receive port's locations answer their callers.
func (l *loader) resolveAnswers(name string, port *ReceivePortSettings) {
	k := key{"receive", name}
	l.checkNotReserved(k, strings.HasPrefix(name, replyPrefix), replyPrefix)
	locations := slices.DeleteFunc(l.enabledLocations(), func(location *Location) bool { return location.Port != name })
	for _, location := range locations {
		at, p := location.key().child("reply_pipeline"), &location.ReplyPipeline
		if !location.Traits.Replies {
			l.refuseUnused(at, *p, location.Adapter(), "this location's callers wait for no reply")
			continue
		}
		p.Limits = p.Limits.Or(l.settings.Limits)
		p.Maps = l.resolveMaps(k.child("reply_maps"), port.ReplyMaps, p.readsXML(), p.Limits)
		var err error
		if location.Answer, err = p.Build(l.app.StageSetup()); err != nil && !l.garbled(at) {
			l.errorf(at, "%v", err)
		}
	}
	if len(locations) > 0 && !slices.ContainsFunc(locations, func(location *Location) bool { return location.Traits.Replies }) {
		l.refuseUnused(k.child("reply_maps"), port.ReplyMaps, locations[0].Adapter(), "no caller of this port waits for a reply")
	}
}

// resolveReplies makes the location through which a send port's replies come in.
func (l *loader) resolveReplies(k key, port *SendPort) {
	name, transport := port.Transports.One()
	if transport == nil {
		return
	}
	replies := transport.Traits().Replies
	if port.Backup != nil && port.Backup.Adapter() != nil && port.Backup.Adapter().Traits().Replies != replies {
		l.errorf(k.child("backup"), "one of the port's two transports publishes replies and the other does not; give both reply: true, or neither")
	}
	if !replies {
		l.refuseUnused(k.child("reply_pipeline"), port.ReplyPipeline, transport, "this port publishes no replies")
		l.refuseUnused(k.child("reply_maps"), port.ReplyMaps, transport, "this port publishes no replies")
		return
	}
	if port.Batch != nil {
		l.errorf(k.child("batch"), "one reply cannot answer a batch of messages; remove batch, or reply")
	}
	location := &Location{
		LocationSettings: LocationSettings{State: Started, Transports: Choice[adapter.ReceiveConfig]{name: replySource{transport}}, Pipeline: port.ReplyPipeline},
		Port:             replyPrefix + port.Name, Name: name, RouteFailed: port.RouteFailed,
		Context: message.Context{message.SendPortName.With(port.Name)},
	}
	location.Pipeline.Maps = l.resolveMaps(k.child("reply_maps"), port.ReplyMaps, true, l.settings.Limits)
	l.resolveReceivePipeline(k.child("reply_pipeline"), location)
	port.Replies = location
}

func (l *loader) checkCallersAreAnswered() {
	for _, location := range l.enabledLocations() {
		if location.Traits.Replies && len(l.app.ReplyLocations()) == 0 {
			l.warnf(location.key(), "its callers wait for a reply, but no send port publishes one; give the transport of the port that takes their requests reply: true")
		}
	}
}

// refuseUnused reports a setting for replies that is given where there are none.
func (l *loader) refuseUnused(k key, setting any, transport adapter.Config, why string) {
	if transport != nil && !reflect.ValueOf(setting).IsZero() && !l.garbled(k[:2]) {
		l.errorf(k, "%s; remove this, or give the transport reply: true if it has that setting", why)
	}
}

// checkSubscriberName keeps a port or group from sharing the queue of a location's callers.
func (l *loader) checkSubscriberName(k key) {
	_, reserved := box.CallerLocation(k[1])
	l.checkNotReserved(k, reserved, box.CallerPort(""))
}

func (l *loader) checkNotReserved(k key, reserved bool, prefix string) {
	if reserved {
		l.errorf(k, "names that start with %q stand for replies; choose another", prefix)
	}
}
