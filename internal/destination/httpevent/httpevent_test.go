package httpevent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/destination/httpevent"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/hooktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
)

const key = "whsec_bWFkZS11cC1rZXktZm9yLXRoZS10ZXN0cy0wMTIzNDU="

// verified reads a request as a receiver would, with the two libraries.
func verified(t *testing.T, r hooktest.Request) (e event.Event, h card.Handoff) {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(key)
	if err != nil {
		t.Fatal(err)
	}
	if err := verifier.Verify(r.Body, r.Header); err != nil {
		t.Fatal(err)
	}
	if verifier.Verify(append(r.Body, ' '), r.Header) == nil {
		t.Fatal("an altered body passes too")
	}
	if err := json.Unmarshal(r.Body, &e); err != nil || e.Validate() != nil || e.DataAs(&h) != nil {
		t.Fatalf("not a valid event: %s", r.Body)
	}
	if r.Header.Get("Content-Type") != event.ApplicationCloudEventsJSON || r.Header.Get("Webhook-Id") != e.ID() || e.Subject() != h.ID {
		t.Errorf("%s came with %v", r.Body, r.Header)
	}
	return e, h
}

func start(t *testing.T, receiver *hooktest.Server) *apptest.Service {
	return apptest.Start(t, fmt.Sprintf(`
public_url: https://handoff.example.com
destinations:
  hook: {http: {url: %q, secret: %s, headers: {authorization: Bearer made-up-4711, X-Env: shop}}}`, receiver.URL, key))
}

func TestACardsLifeIsPostedAsSignedEvents(t *testing.T) {
	t.Parallel()
	status := http.StatusServiceUnavailable
	receiver := hooktest.Start(t, func(hooktest.Request) (int, string) {
		defer func() { status = http.StatusAccepted }()
		return status, "{}"
	})
	s, c := start(t, receiver), apptest.Card("H1")
	await := func(n int) {
		t.Helper()
		apptest.Until(t, fmt.Sprint("request ", n), func() bool { return len(receiver.Requests()) >= n })
	}
	c.CurrentState = "The log shows made-up-4711 and anna@example.com"
	id := s.Submit(c).ID
	await(2)
	c.CurrentState = "Still blocked"
	s.Submit(c)
	await(3)
	for i, act := range []string{"claim", "release"} {
		apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+id+"/"+act, []byte(`{"by":"anna"}`))
		await(4 + i)
	}
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+id+"/resolve", []byte(`{"by":"anna","decision":"continue","revision":2}`))
	await(6)

	var changes, ids []string
	for _, r := range receiver.Requests() {
		e, h := verified(t, r)
		changes, ids = append(changes, strings.Split(e.Type(), ".")[2]), append(ids, e.ID())
		if r.Header.Get("Authorization") != "Bearer made-up-4711" || r.Header.Get("X-Env") != "shop" || e.Extensions()["link"] != "https://handoff.example.com/cards/"+id {
			t.Errorf("%s came with %v", r.Body, r.Header)
		}
		if body := string(r.Body); strings.Contains(body, "made-up-4711") || strings.Contains(body, "anna@") || !strings.HasSuffix(h.Card.Goal, "the shop") {
			t.Errorf("too little or too much is masked in %s", body)
		}
	}
	if got := strings.Join(changes, " "); got != "opened opened revised claimed updated resolved" {
		t.Errorf("the events are %s", got)
	}
	if ids[0] != ids[1] || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 5 {
		t.Errorf("only the retry should repeat an id: %v", ids)
	}
}

func TestCardsOfOneCauseAreNotGathered(t *testing.T) {
	t.Parallel()
	receiver := hooktest.Start(t, hooktest.Always(http.StatusNoContent, ""))
	s := start(t, receiver)
	for i := range 8 {
		s.Submit(apptest.Card(fmt.Sprint("S", i)))
	}
	apptest.Until(t, "each card has its event", func() bool { return len(receiver.Requests()) == 8 })
	for _, r := range receiver.Requests() {
		if e, _ := verified(t, r); e.Type() != "handoff.card.opened.v1" {
			t.Errorf("got %s", e.Type())
		}
	}
}

// The first attempt may have been processed, and the receiver must not drop the answer as its repeat.
func TestARetryThatShowsANewStateHasANewID(t *testing.T) {
	receiver := hooktest.Start(t, hooktest.Always(http.StatusOK, ""))
	channel, err := httpevent.New(&httpevent.Config{URL: secret.New(receiver.URL), Secret: secret.New(strings.TrimPrefix(key, "whsec_"))})
	if err != nil {
		t.Fatal(err)
	}
	n := viewtest.Refund()
	var ids []string
	for i, h := range []*card.Handoff{n.Handoff, viewtest.Resolved().Handoff} {
		n.Handoff = h
		if _, err := channel.Send(t.Context(), n); err != nil {
			t.Fatal(err)
		}
		e, _ := verified(t, receiver.Requests()[i])
		ids = append(ids, e.ID())
	}
	if ids[0] == ids[1] {
		t.Errorf("both have the id %s", ids[0])
	}
}

func TestEventTypes(t *testing.T) {
	notices, moved := viewtest.Examples(), viewtest.Refund()
	moved.Moved = true
	notices["moved"] = moved
	for name, want := range map[string]string{"alert": "card.unconfirmed", "moved": "card.moved", "refusal": "card.refused", "storm": "storm.updated"} {
		if text, err := httpevent.Preview(notices[name]); err != nil || !strings.Contains(text, `"type":"handoff.`+want+`.v1"`) {
			t.Errorf("%s gives %.200s, %v", name, text, err)
		}
	}
}
