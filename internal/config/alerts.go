package config

import (
	"cmp"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
)

// AlertSettings is one entry of the alerts section.
type AlertSettings struct {
	Transports Choice[adapter.SendConfig] `yaml:",inline,omitempty"`
	Level      string                     `yaml:"level,omitempty" enum:"error,warning" doc:"The least that is told: only errors, or warnings too. Default warning."`
	After      *quantity.Duration         `yaml:"after,omitempty" doc:"How long something must last before it is told, and be over before its end is. Default 1m."`
	Every      *quantity.Duration         `yaml:"every,omitempty" doc:"The least time between two alerts. Default 15m."`
}

// Alert is a destination that is told of what needs attention.
type Alert struct {
	Name string
	// Unready names a variable that the transport needs and that is not set.
	Unready      error
	Transport    adapter.SendConfig
	ErrorsOnly   bool
	After, Every time.Duration
}

func (l *loader) resolveAlert(name string, settings *AlertSettings) {
	alert := &Alert{
		Name: name, ErrorsOnly: settings.Level == "error",
		After: time.Duration(*cmp.Or(settings.After, new(quantity.Duration(time.Minute)))),
		Every: time.Duration(*cmp.Or(settings.Every, new(quantity.Duration(15*time.Minute)))),
	}
	if k := (key{"alerts", name}); prepare(l, k, settings.Transports) {
		if _, alert.Transport = settings.Transports.One(); alert.Transport.Traits().Replies {
			l.errorf(k, "nothing would take the reply to an alert; remove reply")
		}
	}
	l.app.Alerts = append(l.app.Alerts, alert)
}
