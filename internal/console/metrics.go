package console

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/ops"
)

// metrics fails the scrape when the store does not answer, so that "up" goes to 0.
func (c *Console) metrics(v *visit) error {
	status, err := c.status(v)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { metricSink(out).collect(status, c.Version) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(v.w, v.Request)
	return nil
}

type metricSink chan<- prometheus.Metric

func (out metricSink) put(kind prometheus.ValueType, name, help string, labels prometheus.Labels, value float64) {
	names := slices.Sorted(maps.Keys(labels))
	values := make([]string, len(names))
	for i, label := range names {
		values[i] = labels[label]
	}
	description := prometheus.NewDesc("postroom_"+name, help, names, nil)
	metric, err := prometheus.NewConstMetric(description, kind, value, values...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	out <- metric
}

func (out metricSink) counter(name, help string, labels prometheus.Labels, n int) {
	out.put(prometheus.CounterValue, name, help, labels, float64(n))
}

func (out metricSink) gauge(name, help string, labels prometheus.Labels, n int) {
	out.put(prometheus.GaugeValue, name, help, labels, float64(n))
}

func (out metricSink) age(name, help string, labels prometheus.Labels, since, now time.Time) {
	seconds := 0.0
	if !since.IsZero() {
		seconds = max(now.Sub(since).Seconds(), 0)
	}
	out.put(prometheus.GaugeValue, name, help, labels, seconds)
}

func (out metricSink) collect(s *ops.Status, version string) {
	out.gauge("build_info", "Always 1; the label is the version.", prometheus.Labels{"version": version}, 1)

	// A location that never received has been silent for as long as it has been listening.
	started := s.Time
	var alive, differing int
	for _, node := range s.Nodes {
		if node.Alive && node.Started.Before(started) {
			started = node.Started
		}
		alive, differing = alive+flagValue(node.Alive), differing+flagValue(node.Differs)
	}
	out.gauge("nodes", "Engines that are alive.", nil, alive)
	out.gauge("nodes_lost", "Engines that did not stop cleanly, and in whose place none has started.", nil, len(s.Nodes)-alive)
	out.gauge("config_refused", "1 if an engine refused the last edit of its configuration.", nil, flagValue(s.ConfigRefused != ""))
	out.gauge("nodes_config_differs", "Live engines whose configuration differs from this one's.", nil, differing)

	for _, l := range s.Locations {
		labels := prometheus.Labels{"port": l.Port, "location": l.Name}
		out.counter("received_interchanges_total", "Interchanges received.", labels, l.Interchanges)
		out.counter("received_documents_total", "Documents received.", labels, l.Documents)
		out.gauge("location_enabled", "1 if the location is enabled.", labels, flagValue(l.State == "started"))
		out.gauge("location_trouble", "1 if the location is unable to receive.", labels, flagValue(l.Trouble != ""))
		out.gauge("location_waiting_files", "Files in the folder of a location that is not taking them, up to 1,000.", labels, l.Waiting)
		if l.LastReceived.IsZero() {
			l.LastReceived = started
		}
		out.age("location_silent_seconds", "Time since the location last received, or since the engine started if it never has.", labels, l.LastReceived, s.Time)
	}

	const suspendedHelp, queuedHelp = "Messages that are suspended.", "Messages that wait to be sent."
	const routedHelp = "Failures that were published as error messages."
	for name, p := range s.ReceivePorts {
		out.counter("routed_messages_total", routedHelp, prometheus.Labels{"side": "receive", "port": name}, p.Routed)
		out.gauge("suspended_messages", suspendedHelp, prometheus.Labels{"side": "receive", "port": name}, p.Suspended)
	}
	for id, l := range s.Locations {
		if port := box.CallerPort(id); l.Replies != nil {
			out.gauge("suspended_messages", suspendedHelp, prometheus.Labels{"side": "send", "port": port}, l.Replies.Suspended)
			out.counter("delivered_messages_total", "Messages delivered.", prometheus.Labels{"port": port}, l.Replies.Delivered)
		}
	}
	for name, p := range s.SendPorts {
		labels := prometheus.Labels{"port": name}
		out.gauge("suspended_messages", suspendedHelp, prometheus.Labels{"side": "send", "port": name}, p.Suspended)
		out.counter("routed_messages_total", routedHelp, prometheus.Labels{"side": "send", "port": name}, p.Routed)
		out.gauge("send_port_window_closed", "1 while the send port is outside its service window.", labels, flagValue(p.WindowClosed))
		out.counter("delivered_messages_total", "Messages delivered.", labels, p.Delivered)
		out.counter("terminated_messages_total", "Messages that an operator terminated at a send port.", labels, p.Terminated)
		out.gauge("queued_messages", queuedHelp, labels, p.Queued)
		out.gauge("retrying_messages", "Queued messages that have failed at least once.", labels, p.Retrying)
		out.age("backlog_age_seconds", "Age of the oldest queued message; 0 if there is none.", labels, p.Oldest, s.Time)
		out.gauge("send_port_started", "1 if the send port is started.", labels, flagValue(p.State == "started"))
		out.gauge("send_port_trouble", "1 if the send port cannot start, or is retrying.", labels, flagValue(p.Trouble != ""))
	}
	for name, g := range s.Groups {
		out.gauge("queued_messages", queuedHelp, prometheus.Labels{"port": name}, g.Queued)
	}
	for _, cause := range s.Causes {
		labels := prometheus.Labels{"side": cause.Side, "port": cause.Port, "code": string(cause.Code)}
		out.gauge("suspended_by_cause", "Messages that are suspended, by failure code.", labels, cause.Count)
	}
}
