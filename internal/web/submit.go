package web

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/pipeline"
)

const (
	maxBatchSize   = 16 << 20
	maxBatchEvents = 1000
)

func (a *API) submit(w http.ResponseWriter, r *Request) error {
	body, events, isBatch, err := readEvents(r)
	if err != nil {
		return err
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

// readEvents reads no more of a body than could be accepted, and splits it if it is a batch.
func readEvents(r *Request) (body []byte, events [][]byte, isBatch bool, err error) {
	if _, isBatch, _ = card.SplitBatch(r.Header, nil); !isBatch {
		body, err = readBody(r, card.MaxEventSize)
		return body, nil, false, err
	}
	if body, err = readBody(r, maxBatchSize); err != nil {
		return nil, nil, true, err
	}
	tooLarge := failure(http.StatusRequestEntityTooLarge, "too_large", "", fmt.Sprintf("a batch may have %d events and %d MiB at most", maxBatchEvents, maxBatchSize>>20))
	if len(body) > maxBatchSize || hasTooManyEvents(body) {
		return nil, nil, true, tooLarge
	}
	switch events, _, err = card.SplitBatch(r.Header, body); {
	case err != nil:
		return nil, nil, true, badRequest("", err.Error())
	case len(events) > maxBatchEvents:
		return nil, nil, true, tooLarge
	}
	return body, events, true, nil
}

// hasTooManyEvents counts without keeping anything, as millions of tiny events would
// take far more memory than their text.
func hasTooManyEvents(batch []byte) bool {
	text, _, err := charset.Decode(batch)
	if err != nil {
		text = batch
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err = decoder.ReadToken()
	for n := 0; err == nil && n <= maxBatchEvents; n++ {
		err = decoder.SkipValue()
	}
	return err == nil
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
