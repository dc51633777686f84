package app

import (
	"cmp"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// metrics carry no text of a card: every label comes from the code or the configuration.
type metrics struct {
	registry *prometheus.Registry
	events   *prometheus.CounterVec
	stages   *prometheus.HistogramVec
	attempts *prometheus.CounterVec
}

func newMetrics(*App) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	return &metrics{
		registry: registry,
		events: with.NewCounterVec(prometheus.CounterOpts{
			Name: "handoff_events_total", Help: "Events that this replica recorded, by outcome.",
		}, []string{"outcome"}),
		stages: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "handoff_stage_seconds", Help: "Time that a stage took for one event.", Buckets: prometheus.ExponentialBuckets(4e-6, 4, 10),
		}, []string{"stage"}),
		attempts: with.NewCounterVec(prometheus.CounterOpts{
			Name: "handoff_delivery_attempts_total", Help: "Attempts to reach a destination, by result: sent, or the class of failure.",
		}, []string{"destination", "result"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) outcome(o card.Outcome) { m.events.WithLabelValues(string(o)).Inc() }

func (m *metrics) stage(name string, took time.Duration) {
	m.stages.WithLabelValues(name).Observe(took.Seconds())
}

func (m *metrics) attempt(destination string, class notify.Class) {
	m.attempts.WithLabelValues(destination, cmp.Or(string(class), "sent")).Inc()
}
