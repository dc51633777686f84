package audit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func logText(s *apptest.Service) string {
	_, log := s.Call("", http.MethodGet, "/v1/log", nil)
	return string(log)
}

func revision(state string) *card.Card {
	c := apptest.Card("Loop")
	c.CurrentState = state
	return c
}

func TestAnErasureEndsBesideAnAgentThatResends(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "storage: {sync: 2m}")
	const revisions = 250
	var id string
	for n := range revisions {
		id = s.Submit(revision(fmt.Sprint("PLANTED ", n))).ID
	}
	erased := make(chan struct{})
	var agent sync.WaitGroup
	agent.Go(func() {
		for {
			select {
			case <-erased:
				return
			default:
				s.Submit(revision(fmt.Sprint("PLANTED ", revisions-1)))
			}
		}
	})
	got := erase(t, s, id)
	close(erased)
	agent.Wait()
	if got.Records < revisions || strings.Contains(logText(s), "PLANTED") {
		t.Errorf("got %+v, and text is left", got)
	}
	if v := s.Submit(revision("PLANTED 7")); v.Outcome != card.OutcomeDuplicate || strings.Contains(logText(s), "PLANTED") {
		t.Errorf("an erased revision, sent again, was %s", v.Outcome)
	}
	if v := s.Submit(revision("Something new")); v.Outcome != card.OutcomeRevised || s.Show(id).Erased {
		t.Errorf("new text was %s", v.Outcome)
	}
	verifies(t, s, audit.Trust{})
}

func TestErasingAWaitingCardTellsItsAgent(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	id := s.Submit(apptest.Card("A")).ID
	var agent sync.WaitGroup
	agent.Go(func() {
		if h := apptest.Must[card.Handoff](s, "", http.MethodGet, "/v1/handoffs/"+id+"?wait=true", nil); h.State != card.StateExpired || !h.Erased {
			t.Errorf("the agent got %+v", h)
		}
	})
	erase(t, s, id)
	agent.Wait()
	if _, feed := s.Call("", http.MethodGet, "/v1/answers", nil); !bytes.Contains(feed, []byte(id)) {
		t.Errorf("the feed has %s", feed)
	}
}

func TestASecretIsNoName(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	id := s.Submit(apptest.Card("A")).ID
	secret := "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF2hJ4"
	for _, by := range []string{secret, "ann " + secret, strings.Repeat("n", 201)} {
		for path, rest := range map[string]string{
			"/v1/handoffs/" + id + "/claim": "", "/v1/handoffs/" + id + "/withdraw": "", "/v1/handoffs/" + id + "/erase": `, "reason": "x"`,
			"/v1/handoffs/" + id + "/resolve": `, "decision": "done", "revision": 1`, "/v1/redrive": "", "/v1/silences": `, "match": {"agent": "a"}, "for": "1h"`,
		} {
			status, reply := s.Call("", http.MethodPost, path, fmt.Appendf(nil, `{"by": %q%s}`, by, rest))
			if status != http.StatusBadRequest || !bytes.Contains(reply, []byte(`"by`)) {
				t.Errorf("%s: got %d %s", path, status, reply)
			}
		}
		if status, _ := s.Call("", http.MethodDelete, "/v1/silences/none?by="+url.QueryEscape(by), nil); status != http.StatusBadRequest {
			t.Errorf("ending a silence: got %d", status)
		}
	}
	for name, accepted := range map[string]bool{"ann": true, secret: false} {
		page := succeed(http.PostForm(s.URL+"/sign-in", url.Values{"name": {name}}))
		need(t, page.Body.Close())
		if (page.StatusCode == http.StatusOK) != accepted {
			t.Errorf("the inbox answers %d to the name %s", page.StatusCode, name)
		}
	}
	act(t, s, id, "claim", web.Act{By: "ann@example.com"})
	if strings.Contains(logText(s)+s.Output.String(), secret) {
		t.Error("the secret was recorded")
	}
}

func TestRetentionErasesWhatHasClosedAndEditsNoMessage(t *testing.T) {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	yaml := plain + fmt.Sprintf(`
slack: {token: %s, signing_secret: %s, api_url: %q, posts_per_second: 0}
destinations: {oncall: {slack: C0ONCALL1}}
routes: [{to: [oncall]}]
storms: {enabled: false}
`, slack.Token, slack.SigningSecret, slack.APIURL())
	s := apptest.Start(t, yaml)
	closed := s.Submit(cardFullOf("closedmarmot")).ID
	s.Submit(cardFullOf("waitingbadger"))
	s.Call("", http.MethodPost, "/v1/handoffs", []byte(`{"goal": "refusedwalrus"}`))
	apptest.Until(t, "both cards are delivered", func() bool { return len(s.Records(state.Delivered)) >= 2 })
	act(t, s, closed, "resolve", web.Act{By: "ann", Decision: card.DecisionReject, Revision: 1, Note: "Saw closedmarmot"})
	apptest.Until(t, "Slack shows the answer", func() bool { return len(s.Records(state.Updated)) > 0 })
	before := s.Show(closed)

	s.Configure(yaml + "retention: 1ms")
	apptest.Until(t, "the text is gone", func() bool {
		return filesWith(t, s.Data, "closedmarmot") == nil && filesWith(t, s.Data, "refusedwalrus") == nil
	})
	h := s.Show(closed)
	if !h.Erased || h.State != card.StateResolved || h.Answer.By != "ann" || h.Answer.Decision != card.DecisionReject || !h.Answer.At.Equal(before.Answer.At) {
		t.Errorf("the closed card is %+v", h)
	}
	s.Submit(apptest.Card("Later"))
	apptest.Until(t, "a later card is delivered", func() bool { return len(slack.Showing("Later Renew")) > 0 })
	if len(slack.Showing("Saw closedmarmot")) == 0 || !strings.Contains(logText(s), "waitingbadger") {
		t.Error("a message was edited, or the waiting card lost its text")
	}

	// A request to erase it still reaches its messages.
	erase(t, s, closed)
	apptest.Until(t, "Slack is edited", func() bool { return len(slack.Showing("closedmarmot")) == 0 })
	s.Restart()
	verifies(t, s, audit.Trust{})
}

func TestACardThatRetentionErasedCanBeSentAgain(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "retention: 1ms")
	id := s.Submit(apptest.Card("Nightly")).ID
	act(t, s, id, "withdraw", web.Act{})
	apptest.Until(t, "it is erased", func() bool { return s.Show(id).Erased })
	if v := s.Submit(apptest.Card("Nightly")); v.Outcome != card.OutcomeRevised || s.Show(id).State != card.StateOpen {
		t.Errorf("got %+v", v)
	}
}

func TestARestartDropsTheCiphertextOfErasedRecords(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "storage: {sync: 1h}")
	large := apptest.Card("Large")
	for n := range 60 {
		large.NextSteps = append(large.NextSteps, fmt.Sprint("Check ", n, strings.Repeat(" one more thing", 100)))
	}
	id, kept := s.Submit(large).ID, s.Submit(apptest.Card("Kept")).ID
	erase(t, s, id)
	before := logBytes(t, s.Data)
	for range 2 {
		s.Restart()
		verifies(t, s, audit.Trust{})
	}
	text, _ := json.Marshal(large)
	if after := logBytes(t, s.Data); before-after < int64(len(text))*9/10 || s.Show(kept).Card == nil {
		t.Errorf("the log's blocks went from %d to %d bytes, for a card of %d", before, after, len(text))
	}
}

func TestRetentionWaitsForAnExport(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	opened := s.appendRevision("card1", 1, 0)
	s.append(&state.Record{Head: state.Head{Type: state.Resolved, Subject: "card1", Previous: opened, Revision: 1, Agent: "bot", Decision: card.DecisionDone}})
	s.sync()
	retain := func() (int, error) {
		return s.service.ApplyRetention(t.Context(), access.System, time.Nanosecond, time.Now().Add(time.Second))
	}
	source, _, err := s.service.ReadLog(t.Context(), access.Principal{Role: access.Auditor})
	if err != nil {
		t.Fatal(err)
	}
	err = source(t.Context(), audit.Query{From: opened, To: opened}, func(*state.Record) error {
		_, err := retain()
		return err
	})
	if !errors.Is(err, service.ErrRetentionPaused) {
		t.Errorf("during the export: %v", err)
	}
	if erased, err := retain(); erased != 1 || err != nil {
		t.Errorf("afterwards it erased %d: %v", erased, err)
	}
}
