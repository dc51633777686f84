package app_test

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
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

func TestMetricsOfWaitingAndAnswering(t *testing.T) {
	apptest.InVirtualTime(t, `
tokens: [{name: bot, role: agent, token: bot-token-0123456789abc}]
people: [{name: anna, teams: [shop], token: anna-token-0123456789ab}]
destinations: {out: {console: true}}
routes:
  - {labels: {urgency: low}, to: [out], hours: {from: "09:00"}}
  - {team: shop, to: [out]}`, func(t *testing.T, s *apptest.Service) {
		submit := func(c *card.Card) string {
			return apptest.Must[card.Verdict](s, "bot-token-0123456789abc", http.MethodPost, "/v1/handoffs", apptest.JSON(t, c)).ID
		}
		after := func(d time.Duration, want scrape) {
			t.Helper()
			<-time.After(d)
			got := readMetrics(s)
			for series, value := range want {
				if actual, ok := got[series]; !ok || math.Round(actual) != value {
					t.Errorf("%s is %v, want %v", series, actual, value)
				}
			}
		}
		held, revised := apptest.Card("held"), apptest.Card("revised")
		held.Labels = map[string]string{"urgency": "low"}
		submit(held)
		after(10*time.Second, scrape{
			`handoff_held_cards{destination="out"}`: 1, `handoff_oldest_undelivered_seconds{destination="out"}`: 0,
			`handoff_oldest_queued_seconds{destination="out"}`: 0, `handoff_oldest_unclaimed_seconds`: 0,
			`handoff_backlog_cards{state="open",team=""}`: 1, `handoff_backlog_cards{state="open",team="shop"}`: 0,
		})
		id := submit(revised)
		after(15*time.Second, scrape{`handoff_answer_seconds_count{team="shop"}`: 0})
		revised.CurrentState = "The certificate has run out"
		submit(revised)
		after(5*time.Second, scrape{
			`handoff_oldest_unclaimed_seconds`: 20, `handoff_backlog_oldest_seconds{team="shop"}`: 20, `handoff_backlog_cards{state="open",team="shop"}`: 1,
		})
		apptest.Must[card.Handoff](s, "anna-token-0123456789ab", http.MethodPost, "/v1/handoffs/"+id+"/resolve", []byte(`{"decision":"done","revision":2}`))
		after(5*time.Second, scrape{
			`handoff_answer_seconds_count{team="shop"}`: 1, `handoff_answer_seconds_sum{team="shop"}`: 20, `handoff_backlog_cards{state="open",team="shop"}`: 0,
		})
	})
}
