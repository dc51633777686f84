package app

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// sent is the result of an attempt that did not fail.
const sent notify.Class = "sent"

// metrics carry no text of a card: every label comes from the code or the configuration.
type metrics struct {
	settings      func() *settings
	registry      *prometheus.Registry
	events        *prometheus.CounterVec
	stages        *prometheus.HistogramVec
	attempts      *prometheus.CounterVec
	reloadFailing prometheus.Gauge
	answers       *prometheus.HistogramVec
}

func newMetrics(a *App) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(gauges{a}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	return &metrics{
		settings: a.settings.Load, registry: registry,
		reloadFailing: with.NewGauge(prometheus.GaugeOpts{
			Name: "handoff_config_reload_failing", Help: "1 if the last reload failed, so that an older configuration is in force, else 0.",
		}),
		events: with.NewCounterVec(prometheus.CounterOpts{
			Name: "handoff_events_total", Help: "Events that this replica recorded, by outcome.",
		}, []string{"outcome"}),
		stages: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "handoff_stage_seconds", Help: "Time that a stage took for one event.", Buckets: prometheus.ExponentialBuckets(4e-6, 4, 10),
		}, []string{"stage"}),
		attempts: with.NewCounterVec(prometheus.CounterOpts{
			Name: "handoff_delivery_attempts_total", Help: "Attempts to reach a destination, by result: sent, or the class of failure.",
		}, []string{"destination", "result"}),
		answers: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "handoff_answer_seconds", Help: "Time from when a card began to wait until its answer. Every replica counts every answer.",
			Buckets: []float64{10, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 24 * 3600, 72 * 3600},
		}, []string{"team"}),
	}
}

func (m *metrics) handler() http.Handler {
	gather := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.declare(m.settings())
		gather.ServeHTTP(w, r)
	})
}

// declare shows each series at zero before its first count, which an alert on
// its increase would otherwise miss.
func (m *metrics) declare(s *settings) {
	for _, o := range []card.Outcome{card.OutcomeOpened, card.OutcomeRevised, card.OutcomeDuplicate, card.OutcomeWithdrawn, card.OutcomeRefused, card.OutcomeReported} {
		m.events.WithLabelValues(string(o))
	}
	for _, stage := range slices.Concat(s.service.Pipeline.Prepare, s.service.Pipeline.Decide) {
		m.stages.WithLabelValues(stage.Name())
	}
	for _, team := range teams(s) {
		m.answers.WithLabelValues(team)
	}
	for name := range s.Config.Destinations {
		for _, result := range []notify.Class{sent, notify.Unavailable, notify.Doubtful, notify.BadContent, notify.BadDestination, notify.BadCredentials, notify.Gone} {
			m.attempts.WithLabelValues(name, string(result))
		}
	}
}

// teams lists those that routes name, and "" for the cards that are everyone's.
func teams(s *settings) []string {
	all := []string{""}
	for _, r := range s.Config.Routes {
		all = append(all, r.Team)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// caseChanged observes the time to answer, if the answer is what changed the case.
func (m *metrics) caseChanged(c *state.Case) {
	if c.Answer != nil && c.Closed == c.Progress() {
		m.answers.WithLabelValues(c.Team).Observe(max(c.Answer.At.Sub(c.WaitingSince).Seconds(), 0))
	}
}

func (m *metrics) outcome(o card.Outcome) { m.events.WithLabelValues(string(o)).Inc() }

func (m *metrics) stage(name string, took time.Duration) {
	m.stages.WithLabelValues(name).Observe(took.Seconds())
}

func (m *metrics) attempt(destination string, class notify.Class) {
	m.attempts.WithLabelValues(destination, string(cmp.Or(class, sent))).Inc()
}
