package dispatch_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/hooktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// receiver stands in for a program or a pager, and keeps a word for each event that it took.
type receiver struct {
	*hooktest.Server
	mu    sync.Mutex
	down  bool
	taken []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.Server = hooktest.Start(t, func(request hooktest.Request) (int, string) {
		var e struct {
			Type   string
			Action string `json:"event_action"`
			Data   struct{ Revision int }
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.down || json.Unmarshal(request.Body, &e) != nil {
			return http.StatusServiceUnavailable, ""
		}
		if e.Type != "" {
			e.Action = fmt.Sprint(strings.Split(e.Type, ".")[2], e.Data.Revision)
		}
		r.taken = append(r.taken, e.Action)
		return http.StatusAccepted, "{}"
	})
	return r
}

func (r *receiver) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

func (r *receiver) events() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.taken, " ")
}

func (r *receiver) asProgram() string {
	return fmt.Sprintf("\ndestinations: {out: {http: {url: %q, secret: bWFkZS11cC1rZXktMDEyMzQ1Njc4OWFiY2RlZg==}}}\n", r.URL)
}

func (r *receiver) asPager() string {
	return fmt.Sprintf("\ndestinations: {out: {pagerduty: {api_url: %q, routing_key: made-up-0123456789abcdef}}, oncall: {slack: %s}}\n", r.URL, oncall)
}

var rejectFirst = web.Act{Decision: card.DecisionReject, Revision: 1, Note: "Not today"}

func TestAProgramGetsEveryChangeInOrder(t *testing.T) {
	program := newReceiver(t)
	scenario(t, program.asProgram()+"routes: [{to: [out], remind_after: 10s}]", func(t *testing.T, r *rig) {
		program.setDown(true)
		id := r.send("A1")
		r.advance(time.Second)
		r.act(id, "claim", web.Act{})
		r.act(id, "release", web.Act{})
		r.act(id, "resolve", rejectFirst)
		r.send("A1", stateOf("The new certificate is half installed"))
		r.Restart()
		program.setDown(false)
		r.done(id)
		want(t, "events", program.events(), "opened1 claimed1 updated1 resolved1 revised2")

		ids := map[string]bool{}
		for _, request := range program.Requests() {
			ids[request.Header.Get("Webhook-Id")] = true
		}
		want(t, "ids, with those of retries", len(ids), 5)

		program.setDown(true)
		r.act(id, "claim", web.Act{})
		r.advance(15 * time.Second)
		program.setDown(false)
		r.done(id)
		want(t, "events", program.events(), "opened1 claimed1 updated1 resolved1 revised2 claimed2 reminded2")
	})
}

func TestAProgramGetsNoStateFromBeforeAnErasure(t *testing.T) {
	program := newReceiver(t)
	scenario(t, program.asProgram()+"routes: [{to: [out]}]", func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		program.setDown(true)
		r.act(id, "claim", web.Act{})
		r.act(id, "resolve", rejectFirst)
		apptest.Must[struct{}](r.Service, "", http.MethodPost, "/v1/handoffs/"+id+"/erase", apptest.JSON(t, web.Erasure{By: "anna", Reason: "A request"}))
		r.advance(time.Second)
		program.setDown(false)
		r.done(id)
		want(t, "events", program.events(), "opened1 resolved1")
		if all := program.Requests(); strings.Contains(string(all[len(all)-1].Body), rejectFirst.Note) {
			t.Error("an erased note was sent")
		}
	})
}

func TestACardThatClosedAndWasRevisedPagesAgain(t *testing.T) {
	for _, outage := range []time.Duration{time.Second, time.Minute} {
		t.Run(outage.String(), func(t *testing.T) {
			pager := newReceiver(t)
			scenario(t, pager.asPager()+"routes: [{to: [out]}]", func(t *testing.T, r *rig) {
				id := r.send("A1")
				r.done(id)
				r.act(id, "claim", web.Act{})
				r.done(id)
				pager.setDown(true)
				r.act(id, "resolve", rejectFirst)
				r.send("A1", stateOf("The new certificate is half installed"))
				r.advance(outage)
				pager.setDown(false)
				r.done(id)
				want(t, "events", pager.events(), "trigger acknowledge resolve trigger")
			})
		})
	}
}

func TestARevisionDoesNotResolveAnEscalation(t *testing.T) {
	pager := newReceiver(t)
	scenario(t, pager.asPager()+"routes: [{to: [oncall], escalate: [{after: 5s, to: [out]}]}]", func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.until("the pager is called", func() bool { return pager.events() != "" })
		r.done(id)
		r.send("A1", stateOf("The new certificate is half installed"))
		r.done(id)
		r.act(id, "claim", web.Act{})
		r.done(id)
		want(t, "events", pager.events(), "trigger trigger acknowledge")
	})
}
