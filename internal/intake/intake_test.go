package intake_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// world is a service whose approvals go by mail, and all else to Slack.
type world struct {
	*apptest.Service
	slack *slacktest.Server
	mail  *mailtest.Server
}

func newWorld(t *testing.T, more string) world {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	mail, err := mailtest.New(mailtest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mail.Close)
	return world{apptest.Start(t, fmt.Sprintf(`
slack: {token: %q, api_url: %q, posts_per_second: 0}
smtp: {host: %s, port: %d, tls: none, from: handoff@example.com}
destinations: {oncall: {slack: C0ONCALL}, owners: {email: owners@example.com}}
routes: [{reason: "approval_*", to: owners}, {to: oncall}]
storms: {enabled: false}
%s`, slack.Token, slack.APIURL(), mail.Host, mail.Port, more)), slack, mail}
}

func (w world) awaitDelivered(t *testing.T, n int) {
	t.Helper()
	apptest.Until(t, "all is delivered", func() bool { return len(w.Records(state.Delivered)) >= n })
}

func TestEventsFromJetStreamReachPeopleOnce(t *testing.T) {
	w := newWorld(t, "")
	agent := w.Agent("shop")
	first, approval := apptest.JSON(t, apptest.Card("Alpha")), apptest.Card("Beta")
	approval.Reason.Code = card.CodeApprovalRequired

	agent.Send(nil, []byte("\x00\xff not an event"))
	agent.Send(nil, apptest.Event(card.TypeRequested, "e1", first))
	agent.Send(nil, apptest.Event(card.TypeRequested, "e1", first))
	agent.Send(nil, apptest.Event(card.TypeRequested, "e2", first))
	agent.Send(nil, apptest.Event("com.example.other", "e3", apptest.JSON(t, approval)))
	agent.Send(nats.Header{"ce-specversion": {"1.0"}, "ce-id": {"e4"}, "ce-source": {"/s"}, "ce-type": {card.TypeRequested}}, apptest.JSON(t, apptest.Card("Gamma")))
	agent.Send(nil, apptest.JSON(t, apptest.Card("Delta")))
	w.awaitDelivered(t, 5)
	w.Restart()
	w.Submit(apptest.Card("Omega")) // Whatever the restart sent again is in by the time that this is.
	w.awaitDelivered(t, 6)

	got := map[string]int{"mails": len(w.mail.Showing("Beta")), "posts": len(w.slack.Posts()), "rejected": len(w.slack.Rejected())}
	for _, mark := range []string{"Alpha", "Gamma", "Delta", "refused"} {
		got[mark] = len(w.slack.Showing(mark))
	}
	for _, r := range w.Records("") {
		if outcome := r.Outcome(); outcome != "" {
			got["log "+string(outcome)]++
		}
	}
	want := map[string]int{
		"mails": 1, "posts": 5, "rejected": 0, "Alpha": 1, "Gamma": 1, "Delta": 1, "refused": 5,
		"log opened": 5, "log duplicate": 2, "log refused": 1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDuplicatesAreKnownAfterTheIndexIsDeleted(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	c := apptest.Card("A")
	send := func(id string) string {
		v := apptest.Must[card.Verdict](s, "", http.MethodPost, "/v1/handoffs", apptest.Event(card.TypeRequested, id, apptest.JSON(t, c)))
		return fmt.Sprint(v.Outcome, " ", v.Revision)
	}
	got, original := []string{send("e1")}, c.Goal
	c.Goal = "Another goal"
	got = append(got, send("e2"))
	before := apptest.Must[map[string]any](s, "", http.MethodGet, "/v1/handoffs?q=another", nil)

	s.Stop()
	if err := os.WriteFile(filepath.Join(s.Data, "index.db"), []byte("damaged beyond repair"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Resume()
	if diff := cmp.Diff(before, apptest.Must[map[string]any](s, "", http.MethodGet, "/v1/handoffs?q=another", nil)); diff != "" || len(before["handoffs"].([]any)) != 1 {
		t.Errorf("the rebuilt index answers otherwise: %s", diff)
	}
	got = append(got, send("e3"))
	c.Goal = original
	got = append(got, send("e1"), send("e4"))
	if diff := cmp.Diff([]string{"opened 1", "revised 2", "duplicate 2", "duplicate 1", "revised 3"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachEventOfALoopKeepsItsRevision(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	c := apptest.Card("A")
	send := func(id string) string {
		v := apptest.Must[card.Verdict](s, "", http.MethodPost, "/v1/handoffs", apptest.Event(card.TypeRequested, id, apptest.JSON(t, c)))
		return fmt.Sprint(v.Outcome, " ", v.Revision)
	}
	got := []string{send("e1"), send("e2")}
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+s.Records(state.Opened)[0].Subject+"/withdraw", nil)
	got = append(got, send("e3"), send("e2"), send("e4"))
	s.Restart() // Now the sightings are read from the file.
	got = append(got, send("e1"), send("e2"), send("e3"), send("e5"))
	want := []string{"opened 1", "duplicate 1", "revised 2", "duplicate 1", "duplicate 2", "duplicate 1", "duplicate 1", "duplicate 2", "duplicate 2"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRacingCopiesOpenOneCard(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	var senders sync.WaitGroup
	for range 16 {
		senders.Go(func() { s.Call("", http.MethodPost, "/v1/handoffs", apptest.JSON(t, apptest.Card("A"))) })
	}
	senders.Wait()
	if opened, duplicates := len(s.Records(state.Opened)), len(s.Records(state.Duplicate)); opened != 1 || duplicates != 15 {
		t.Errorf("%d opened and %d duplicates", opened, duplicates)
	}
}

func TestWithdrawals(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	agent := s.Agent("shop")
	for i, tt := range []struct {
		field     string
		overtakes bool
	}{{"handoff_id", false}, {"event_id", false}, {"handoff_id", true}, {"event_id", true}} {
		c := apptest.Card(fmt.Sprint(i))
		withdraw := func() {
			v := agent.Verdict(card.TypeWithdrawn, "w-"+c.HandoffID, apptest.JSON(t, map[string]string{tt.field: c.HandoffID}))
			if v.Outcome != card.OutcomeWithdrawn {
				t.Errorf("%+v: %+v", tt, v)
			}
		}
		if tt.overtakes {
			withdraw()
		}
		id := agent.Verdict(card.TypeRequested, c.HandoffID, apptest.JSON(t, c)).ID
		if !tt.overtakes {
			withdraw()
		}
		if h := apptest.Must[card.Handoff](s, "", http.MethodGet, "/v1/handoffs/"+id+"?wait=1m", nil); h.State != card.StateWithdrawn {
			t.Errorf("%+v: the card is %s", tt, h.State)
		}
	}

	c := apptest.Card("theirs")
	id := agent.Verdict(card.TypeRequested, "e", apptest.JSON(t, c)).ID
	s.Agent("rival").Verdict(card.TypeWithdrawn, "w", apptest.JSON(t, map[string]string{"handoff_id": c.HandoffID}))
	if state := s.Show(id).State; state != card.StateOpen {
		t.Errorf("another agent's withdrawal left the card %s", state)
	}
}

func TestAPleaAfterAWithdrawalReopensItsCard(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	const cards = 30
	agent := s.Agent("shop")
	for i := range cards {
		id, c := fmt.Sprint("e", i), apptest.JSON(t, apptest.Card(fmt.Sprint(i)))
		for _, event := range [][]byte{
			apptest.Event(card.TypeRequested, id, c),
			apptest.Event(card.TypeWithdrawn, id+"-off", apptest.JSON(t, map[string]string{"event_id": id})),
			apptest.Event(card.TypeRequested, id+"-again", c),
		} {
			// With no wait for acks, the three reach the pipeline together.
			if err := agent.PublishRequest("handoff.events.shop", nats.NewInbox(), event); err != nil {
				t.Fatal(err)
			}
		}
	}
	for i := range cards {
		reply := agent.Ask(card.Inquiry{EventID: fmt.Sprint("e", i, "-again"), Wait: "1m", Until: "verdict"})
		if reply.Verdict == nil || reply.Verdict.Outcome != card.OutcomeRevised || reply.State != card.StateOpen {
			t.Errorf("card %d is %s after the verdict %+v", i, reply.State, reply.Verdict)
		}
	}
}

func TestTheLargestEventsFitTheLog(t *testing.T) {
	w := newWorld(t, "")
	long, many, escaped := apptest.Card("Long"), apptest.Card("Many"), apptest.Card("Masks")
	long.CurrentState = strings.Repeat("state ", card.MaxEventSize/6-500)
	escaped.Assumptions = strings.Fields(strings.Repeat("a@b.co ", 100_000))
	for i := range 4998 {
		many.Actions = append(many.Actions, card.Action{Step: i + 3, Action: strings.Repeat("write ", 20), Result: card.ResultSuccess, ChangedState: new(true)})
	}
	for _, c := range []*card.Card{long, many, escaped} {
		if v := w.Submit(c); v.Outcome != card.OutcomeOpened {
			t.Errorf("%.10s: %+v", c.Goal, v.Errors)
		}
	}
	w.awaitDelivered(t, 3)
	if rejected := w.slack.Rejected(); len(rejected) > 0 {
		t.Errorf("Slack rejected %+v", rejected)
	}
	long.CurrentState += strings.Repeat("state ", 1000)
	if status, _ := w.Call("", http.MethodPost, "/v1/handoffs", apptest.JSON(t, long)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("an event over the limit got %d", status)
	}
}
