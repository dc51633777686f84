package web

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/pipeline"
)

const (
	maxBatchSize   = 16 << 20
	maxBatchEvents = 1000
)

func (a *API) submit(w http.ResponseWriter, r *Request) error {
	body, err := readBody(r, maxBatchSize)
	if err != nil {
		return err
	}
	events, isBatch, err := card.SplitBatch(r.Header, body)
	switch {
	case isBatch && (len(body) > maxBatchSize || len(events) > maxBatchEvents):
		return failure(http.StatusRequestEntityTooLarge, "too_large", "", fmt.Sprintf("a batch may have %d events and %d MiB at most", maxBatchEvents, maxBatchSize>>20))
	case err != nil:
		return badRequest("", err.Error())
	}
	agent, err := r.actingAs("")
	if err != nil {
		return err
	}
	if wait := a.limits.take(r.Principal.Actor.Name, max(len(events), 1), r.Settings.Config.Limits); wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		return failure(http.StatusTooManyRequests, "rate_limited", "", "this agent sends too many events; send the same request again later")
	}
	if !isBatch {
		verdict, err := a.Service.Submit(r.Context(), agent, r.Header, body)
		if err != nil {
			return err
		}
		return reply(w, verdictStatus(verdict, len(body)), verdict)
	}
	verdicts := make([]card.Verdict, len(events))
	for i, event := range events {
		if verdicts[i], err = a.Service.Submit(r.Context(), agent, http.Header{"Content-Type": {"application/cloudevents+json"}}, event); err != nil {
			return err
		}
	}
	return reply(w, http.StatusOK, verdicts)
}

func verdictStatus(v card.Verdict, size int) int {
	switch {
	case v.Outcome == card.OutcomeOpened:
		return http.StatusCreated
	case v.Outcome != card.OutcomeRefused:
		return http.StatusOK
	case size > card.MaxEventSize || v.Errors[0].Rule == pipeline.RuleTooLarge:
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusUnprocessableEntity
}

// limits holds the rate limiter of each agent. Agents are named by tokens, so they are few.
type limits struct {
	mu      sync.Mutex
	config  config.Limits
	byAgent map[string]*rate.Limiter
}

// take returns how long the agent must wait before it may send n events.
func (l *limits) take(agent string, n int, c config.Limits) time.Duration {
	if c.EventsPerSecond == 0 || agent == "" { // With no tokens, one agent's flood would shut out all.
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.config != c {
		l.config, l.byAgent = c, map[string]*rate.Limiter{}
	}
	if l.byAgent[agent] == nil {
		l.byAgent[agent] = rate.NewLimiter(rate.Limit(c.EventsPerSecond), c.Burst)
	}
	now := time.Now()
	turn := l.byAgent[agent].ReserveN(now, min(n, c.Burst))
	wait := turn.DelayFrom(now)
	if wait > 0 {
		turn.CancelAt(now)
	}
	return wait
}
