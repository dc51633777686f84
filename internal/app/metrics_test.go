package app_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// scrape is each series with its value.
type scrape map[string]float64

func (m scrape) is(series string, want float64) bool {
	got, ok := m[series]
	return ok && got == want
}

func readMetrics(s *apptest.Service) scrape {
	_, text := s.Call("", http.MethodGet, "/metrics", nil)
	m := scrape{}
	for line := range strings.SplitSeq(string(text), "\n") {
		series, number, _ := strings.Cut(line, " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			m[series] = value
		}
	}
	return m
}

func awaitMetrics(t *testing.T, s *apptest.Service, holds func(scrape) bool) {
	t.Helper()
	apptest.Until(t, "the metrics agree", func() bool { return holds(readMetrics(s)) })
}

func TestMetricsFollowACard(t *testing.T) {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	s := apptest.Start(t, fmt.Sprintf("slack: {token: %q, api_url: %q}\ndestinations: {oncall: {slack: C1}}", slack.Token, slack.APIURL()))
	const (
		opened      = `handoff_events_total{outcome="opened"}`
		sent        = `handoff_delivery_attempts_total{destination="oncall",result="sent"}`
		refused     = `handoff_delivery_attempts_total{destination="oncall",result="bad_destination"}`
		staged      = `handoff_stage_seconds_count{stage="redact"}`
		pending     = `handoff_pending_cards{destination="oncall"}`
		undelivered = `handoff_undelivered_cards{destination="oncall"}`
		oldest      = `handoff_oldest_undelivered_seconds{destination="oncall"}`
	)
	start := readMetrics(s)
	for _, series := range []string{opened, sent, refused, staged, pending, undelivered, oldest, "handoff_oldest_unclaimed_seconds", "handoff_intake_lag_seconds"} {
		if !start.is(series, 0) {
			t.Errorf("%s does not start at zero", series)
		}
	}

	slack.SetChannel("C1", slacktest.Archived)
	s.Submit(apptest.Card("stuck"))
	awaitMetrics(t, s, func(m scrape) bool {
		return m.is(opened, 1) && m.is(staged, 1) && m[refused] > 0 && m.is(pending, 1) && m.is(undelivered, 1) && m[oldest] > 0
	})
	slack.SetChannel("C1", slacktest.Joined)
	s.Call("", http.MethodPost, "/v1/redrive", nil)
	awaitMetrics(t, s, func(m scrape) bool {
		return m.is(sent, 1) && m.is(pending, 0) && m.is(undelivered, 0) && m.is(oldest, 0)
	})
}

func TestTheOldestUnclaimedCardCountsFromItsRevision(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	waitedSince := func(after, before time.Time) {
		t.Helper()
		apptest.Until(t, "the age is within its bounds", func() bool {
			least := time.Since(before).Seconds()
			age := readMetrics(s)["handoff_oldest_unclaimed_seconds"]
			return age >= least && age <= time.Since(after).Seconds()+0.001
		})
	}
	revised := apptest.Card("first")
	first := s.Submit(revised)
	awaitMetrics(t, s, func(m scrape) bool { return m["handoff_oldest_unclaimed_seconds"] > 0.2 })
	secondSent, second, secondKept := time.Now(), s.Submit(apptest.Card("second")), time.Now()
	awaitMetrics(t, s, func(m scrape) bool { return m["handoff_oldest_unclaimed_seconds"] > 1 })
	revised.CurrentState = "The certificate has run out"
	revisionSent, _, revisionKept := time.Now(), s.Submit(revised), time.Now()
	waitedSince(secondSent, secondKept)

	s.Call("", http.MethodPost, "/v1/handoffs/"+second.ID+"/claim", nil)
	waitedSince(revisionSent, revisionKept)
	s.Call("", http.MethodPost, "/v1/handoffs/"+first.ID+"/claim", nil)
	awaitMetrics(t, s, func(m scrape) bool { return m.is("handoff_oldest_unclaimed_seconds", 0) })
}
