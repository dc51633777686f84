package pagerduty_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/destination/pagerduty"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/hooktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
)

const routingKey = "madeup0123456789madeup0123456789"

// pager is a stand-in for the Events API v2, with its documented limits and states.
type pager struct {
	*hooktest.Server
	mu     sync.Mutex
	states map[string]string // by dedup_key
	pages  int
}

func newPager(t *testing.T) *pager {
	p := &pager{states: map[string]string{}}
	p.Server = hooktest.Start(t, p.enqueue)
	return p
}

func (p *pager) enqueue(r hooktest.Request) (int, string) {
	var e struct {
		RoutingKey string `json:"routing_key"`
		Action     string `json:"event_action"`
		DedupKey   string `json:"dedup_key"`
		Payload    struct{ Summary, Source, Severity string }
	}
	wellFormed := json.Unmarshal(r.Body, &e) == nil && len(r.Body) <= 512<<10 && e.DedupKey != "" && len(e.DedupKey) <= 255
	described := e.Payload.Summary != "" && len(e.Payload.Summary) <= 1024 && e.Payload.Source != "" &&
		slices.Contains([]string{"critical", "error", "warning", "info"}, e.Payload.Severity)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch open := p.states[e.DedupKey] == "triggered" || p.states[e.DedupKey] == "acknowledged"; {
	case r.Path != "/v2/enqueue":
		return http.StatusNotFound, ""
	case !wellFormed || e.Action == "trigger" && !described:
		return http.StatusBadRequest, `{"status":"invalid event","message":"Event object is invalid"}`
	case e.RoutingKey != routingKey:
		return http.StatusBadRequest, "Invalid routing key"
	case e.Action == "trigger" && !open:
		p.states[e.DedupKey] = "triggered"
		p.pages++
	case e.Action == "acknowledge" && open:
		p.states[e.DedupKey] = "acknowledged"
	case e.Action == "resolve" && open:
		p.states[e.DedupKey] = "resolved"
	}
	return http.StatusAccepted, `{"status":"success","message":"Event processed"}`
}

func (p *pager) alerts() (states map[string]string, pages int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.states), p.pages
}

func (p *pager) await(t *testing.T, state string, count int) {
	t.Helper()
	apptest.Until(t, fmt.Sprint(count, " alerts are ", state), func() bool {
		states, _ := p.alerts()
		maps.DeleteFunc(states, func(_, other string) bool { return other != state })
		return len(states) == count
	})
}

func (p *pager) service(t *testing.T, more string) *apptest.Service {
	return apptest.Start(t, fmt.Sprintf("public_url: https://handoff.example.com\n"+
		"destinations: {pager: {pagerduty: {routing_key: %s, api_url: %q, severity: Critical}}}\n%s", routingKey, p.URL, more))
}

func (p *pager) channel(key string) notify.Editor {
	return pagerduty.New(&pagerduty.Config{RoutingKey: secret.New(key), APIURL: p.URL + "/v2/enqueue"})
}

func act(s *apptest.Service, id, verb, body string) {
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+id+"/"+verb, []byte(body))
}

const done = `{"by":"anna","decision":"done","revision":1}`

func TestTheAlertFollowsTheCard(t *testing.T) {
	t.Parallel()
	p := newPager(t)
	s := p.service(t, "routes: [{to: pager, escalate: [{after: 1ms, to: pager}]}]")
	id := s.Submit(apptest.Card("P1")).ID
	apptest.Until(t, "the escalation is sent too", func() bool { return len(p.Requests()) >= 2 })
	act(s, id, "claim", `{"by":"anna"}`)
	p.await(t, "acknowledged", 1)
	act(s, id, "resolve", done)
	p.await(t, "resolved", 1)

	if states, pages := p.alerts(); states[id] != "resolved" || pages != 1 {
		t.Errorf("%d pages, and the alerts are %v", pages, states)
	}
	for _, want := range []string{"P1 Renew the certificate", `"severity":"critical"`, "https://handoff.example.com/cards/" + id, "records.write"} {
		if trigger := string(p.Requests()[0].Body); !strings.Contains(trigger, want) {
			t.Errorf("%s is not in %s", want, trigger)
		}
	}
}

func TestAStormPagesOnceAndEndsWithItsLastCard(t *testing.T) {
	t.Parallel()
	p := newPager(t)
	s := p.service(t, "storms: {after: 1}")
	var ids []string
	for i := range 5 {
		ids = append(ids, s.Submit(apptest.Card(fmt.Sprint("S", i))).ID)
	}
	p.await(t, "triggered", 2)
	for _, id := range ids {
		act(s, id, "resolve", done)
	}
	p.await(t, "resolved", 2)
	if states, pages := p.alerts(); pages != 2 {
		t.Errorf("%d pages, and the alerts are %v", pages, states)
	}
}

func TestTheFirstEventGoesByTheStateOfTheCard(t *testing.T) {
	claimed := viewtest.Refund()
	claimed.Handoff.State = card.StateClaimed
	for want, n := range map[string]notify.Notice{"acknowledged": claimed, "": viewtest.Resolved(), "triggered": viewtest.Refusal()} {
		p := newPager(t)
		_, err := p.channel(routingKey).Send(t.Context(), n)
		if states, _ := p.alerts(); err != nil || states[n.Handoff.ID] != want {
			t.Errorf("a card that is %s gives %v, %v", n.Handoff.State, states, err)
		}
	}
}

func TestAMovedCardAndTheOutcomeOfACall(t *testing.T) {
	p := newPager(t)
	channel, n := p.channel(routingKey), viewtest.Refund()
	id := n.Handoff.ID
	expect := func(err error, cardsAlert, outcomesAlert string) {
		t.Helper()
		if states, _ := p.alerts(); err != nil || states[id] != cardsAlert || states[id+"-outcome"] != outcomesAlert {
			t.Fatalf("the alerts are %v, %v", states, err)
		}
	}
	ref, err := channel.Send(t.Context(), n)
	expect(err, "triggered", "")
	n.Moved = true
	expect(channel.Edit(t.Context(), ref, n), "resolved", "")

	_, err = channel.Send(t.Context(), viewtest.Examples()["alert"])
	expect(err, "resolved", "triggered")
	n = viewtest.Failed()
	expect(channel.Edit(t.Context(), ref, n), "resolved", "triggered")
	n.Handoff.Report.Result = card.ResultSuccess
	expect(channel.Edit(t.Context(), ref, n), "resolved", "resolved")
}

func TestAnyNoticeIsAccepted(t *testing.T) {
	channel := newPager(t).channel(routingKey)
	for seed := range uint64(60) {
		if _, err := channel.Send(t.Context(), viewtest.Hostile(seed)); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestAWrongKeyIsNamed(t *testing.T) {
	_, err := newPager(t).channel("wrong-key").Send(t.Context(), viewtest.Refund())
	if failure, ok := errors.AsType[*notify.Error](err); !ok || failure.Class != notify.BadCredentials || !strings.Contains(err.Error(), "routing_key") {
		t.Errorf("got %v", err)
	}
}
