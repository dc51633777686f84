package answers_test

import (
	"net/http"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func resolve(s *apptest.Service, id string) {
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+id+"/resolve", []byte(`{"by":"anna","decision":"continue","revision":1}`))
}

func TestAnAgentThatWasDownGetsItsAnswer(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	v := s.Agent("shop").Verdict(card.TypeRequested, "e1", apptest.JSON(t, apptest.Card("A")))
	if reply := s.Agent("shop").Ask(card.Inquiry{EventID: "e1"}); reply.Status != card.ReplyNotYet || reply.State != card.StateOpen {
		t.Errorf("before the answer: %+v", reply)
	}
	resolve(s, v.ID)
	s.Restart()
	if reply := s.Agent("shop").Ask(card.Inquiry{EventID: "e1"}); reply.Status != card.ReplyAnswered || reply.Answer.By != "anna" || reply.Verdict.ID != v.ID {
		t.Errorf("after it: %+v", reply)
	}
	if reply := s.Agent("rival").Ask(card.Inquiry{EventID: "e1"}); reply.Status != card.ReplyNotYet || reply.Verdict != nil {
		t.Errorf("to another agent: %+v", reply)
	}
}

func TestAWaitEndsWithTheAnswer(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	agent, replies := s.Agent("shop"), make(chan card.Reply)
	go func() {
		defer close(replies)
		replies <- agent.Ask(card.Inquiry{EventID: "e1", Wait: "1m"}) // Even before the event.
	}()
	resolve(s, agent.Verdict(card.TypeRequested, "e1", apptest.JSON(t, apptest.Card("A"))).ID)
	if reply := <-replies; reply.Status != card.ReplyAnswered {
		t.Errorf("got %+v", reply)
	}
}

func TestARevisionNeverGetsTheAnswerBefore(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "storage: {sync: 1m}")
	agent, c := s.Agent("shop"), apptest.Card("A")
	resolve(s, agent.Verdict(card.TypeRequested, "e1", apptest.JSON(t, c)).ID)
	for range 200 { // The revision queues behind these, and reuses its event id.
		agent.Send(nil, apptest.JSON(t, apptest.Card("filler")))
	}
	c.Goal = "Something riskier"
	agent.Send(nil, apptest.Event(card.TypeRequested, "e1", apptest.JSON(t, c)))
	if reply := agent.Ask(card.Inquiry{EventID: "e1"}); reply.Status != card.ReplyNotYet {
		t.Errorf("got %+v", reply)
	}
}

func TestEventsThatWillNeverBeAnswered(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	agent, c := s.Agent("shop"), apptest.Card("A")
	agent.Verdict(card.TypeRequested, "outdated", apptest.JSON(t, c))
	c.Goal = "A new goal"
	agent.Verdict(card.TypeRequested, "latest", apptest.JSON(t, c))
	agent.Verdict(card.TypeRequested, "refused", []byte(`{"goal":"g"}`))
	for _, id := range []string{"outdated", "refused"} {
		if reply := agent.Ask(card.Inquiry{EventID: id, Wait: "1m"}); reply.Status != card.ReplyClosed || (id == "refused") != (len(reply.Verdict.Errors) > 0) {
			t.Errorf("%s: %+v", id, reply)
		}
	}
	for path, q := range map[string]card.Inquiry{"event_id": {}, "wait": {EventID: "e", Wait: "soon"}, "until": {EventID: "e", Until: "noon"}} {
		if reply := agent.Ask(q); reply.Status != card.ReplyError || reply.Errors[0].Path != path {
			t.Errorf("%s: %+v", path, reply)
		}
	}
}
