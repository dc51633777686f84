package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/index"
)

// gauges reads the service's condition at each scrape. What cannot be read is
// left out, so that nobody takes it for zero.
type gauges struct{ *App }

// Describe says nothing, which lets the set of gauges vary.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	var reading sync.WaitGroup // A stream that is silent holds up no other gauge.
	for _, read := range []func(context.Context, gaugeWriter){g.readiness, g.intake, g.records, g.waiting, g.backlogs, g.slackSocket} {
		reading.Go(func() { read(ctx, out) })
	}
	reading.Wait()
}

type gaugeWriter chan<- prometheus.Metric

func (w gaugeWriter) set(name, help string, labels prometheus.Labels, value float64) {
	w <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

// age is zero for no time.
func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since).Seconds(), 0)
}

func (g gauges) readiness(ctx context.Context, w gaugeWriter) {
	ready := 0.0
	if g.ready(ctx, false) == nil {
		ready = 1
	}
	w.set("handoff_ready", "1 if /readyz would answer 200, else 0.", nil, ready)
}

func (g gauges) slackSocket(_ context.Context, w gaugeWriter) {
	down := 0.0
	if s := g.settings.Load(); !s.Config.Slack.AppToken.IsZero() && !s.slack.SocketConnected() {
		down = 1
	}
	w.set("handoff_slack_socket_down", "1 if slack.app_token is set and this replica has no Socket Mode connection, else 0.", nil, down)
}

func (g gauges) intake(ctx context.Context, w gaugeWriter) {
	queue, err := g.broker.StreamState(ctx, g.broker.Intake())
	if err != nil {
		return
	}
	if queue.Msgs == 0 {
		queue.FirstTime = time.Time{}
	}
	w.set("handoff_intake_events", "Events that wait in the intake stream.", nil, float64(queue.Msgs))
	w.set("handoff_intake_lag_seconds", "Age of the oldest event in the intake stream.", nil, age(queue.FirstTime))
}

func (g gauges) records(ctx context.Context, w gaugeWriter) {
	var lost uint64
	for _, l := range g.index.Losses() {
		lost += l.To - l.From + 1
	}
	w.set("handoff_log_lost_records", "Records that the log has lost, other than by an erasure.", nil, float64(lost))
	log, err := g.broker.StreamState(ctx, g.broker.Log())
	if err != nil {
		return
	}
	w.set("handoff_log_bytes", "Size of the log.", nil, float64(log.Bytes))
	w.set("handoff_index_lag_records", "Records of the log that this replica has yet to follow.", nil, float64(log.LastSeq-min(g.index.Applied(), log.LastSeq)))
}

func (g gauges) waiting(ctx context.Context, w gaugeWriter) {
	groups, err := g.index.WaitingByTeam(ctx)
	if err != nil {
		return
	}
	for _, team := range teams(g.settings.Load()) {
		for _, state := range []card.State{card.StateOpen, card.StateClaimed} {
			if !slices.ContainsFunc(groups, func(group index.Waiting) bool { return group.Team == team && group.State == state }) {
				groups = append(groups, index.Waiting{Team: team, State: state})
			}
		}
	}
	oldest := 0.0
	for _, group := range groups {
		w.set("handoff_backlog_cards", "Cards that have no answer yet.", prometheus.Labels{"team": group.Team, "state": string(group.State)}, float64(group.Cards))
		if group.State == card.StateOpen {
			waited := age(group.UnclaimedSince)
			oldest = max(oldest, waited)
			w.set("handoff_backlog_oldest_seconds", "How long a team's oldest open card has waited.", prometheus.Labels{"team": group.Team}, waited)
		}
	}
	w.set("handoff_oldest_unclaimed_seconds", "How long the oldest open card has waited, since any hold ended.", nil, oldest)
}

func (g gauges) backlogs(_ context.Context, w gaugeWriter) {
	backlogs := g.index.Backlogs()
	for name := range g.settings.Load().Config.Destinations {
		if _, known := backlogs[name]; !known {
			backlogs[name] = index.Backlog{}
		}
	}
	for name, b := range backlogs {
		labels := prometheus.Labels{"destination": name}
		w.set("handoff_pending_cards", "Cards and storms that a destination has yet to be sent, other than held ones.", labels, float64(b.Pending))
		w.set("handoff_undelivered_cards", "Pending cards and storms for which an attempt has failed.", labels, float64(b.Failed))
		w.set("handoff_oldest_undelivered_seconds", "Age of the oldest pending card or storm.", labels, age(b.Oldest))
		w.set("handoff_oldest_queued_seconds", "Age of the oldest pending card or storm for which no attempt has failed.", labels, age(b.OldestQueued))
		w.set("handoff_held_cards", "Cards that a silence or working hours hold back.", labels, float64(b.Held))
	}
}
