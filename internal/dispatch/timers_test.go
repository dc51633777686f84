package dispatch_test

import (
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// timed is [toSlack] with timers on its route.
func timed(timers string) string {
	return strings.Replace(toSlack, "to: [oncall]", "to: [oncall], "+timers, 1)
}

func TestEscalationsFireOnceEachAcrossRestarts(t *testing.T) {
	r := start(t, timed("escalate: [{after: 1s, to: [oncall], mention: [here]}, {after: 3s, to: [backup], mention: [U0PAGED01]}]"))
	id := r.send("A1")
	r.Restart()
	r.recorded(id, state.Escalated, 1)
	r.Restart()
	r.recorded(id, state.Escalated, 2)
	r.Restart()
	r.settled(id)
	var told []string
	for _, m := range r.slack.Posts() {
		told = append(told, m.Channel+m.ThreadTS+strings.Join(m.Pings, ""))
	}
	want(t, "messages", len(told), 3)
	wantText(t, strings.Join(told, " "), oncall+"!here", backup+"@U0PAGED01")
	want(t, "escalations", len(r.records(id, state.Escalated)), 2)

	r.act(id, "claim", web.Act{})
	r.settled(id)
	want(t, "messages that show the claim", len(r.slack.Showing("Claimed by")), 3)
}

func TestAClaimStopsEscalationAndGetsOneReminder(t *testing.T) {
	r := start(t, timed("escalate: [{after: 4s, to: [backup]}], remind_after: 1s"))
	id := r.send("A1")
	r.settled(id)
	r.act(id, "claim", web.Act{})
	fired := len(r.records(id, state.Escalated)) // None, unless the machine stalled.
	r.recorded(id, state.Reminded, 1)
	r.Restart()
	r.recorded(r.send("later"), state.Escalated, 1)
	r.settled(id)
	want(t, "escalations", len(r.records(id, state.Escalated)), fired)
	want(t, "reminders", len(r.records(id, state.Reminded)), 1)
	replies := r.replies(r.shown("A1 ", 1)[0])
	if len(replies) == 0 {
		t.Fatal("the card's thread is empty")
	}
	wantText(t, replies[len(replies)-1].Words, "Reminder", "anna")

	r.act(id, "release", web.Act{})
	r.recorded(id, state.Escalated, 1)
}

func TestACardThatArrivesAfterItsReminderStandsInForIt(t *testing.T) {
	r := start(t, timed("remind_after: 1s"))
	r.slack.SetChannel(oncall, slacktest.NotJoined)
	id := r.send("A1")
	r.act(id, "claim", web.Act{})
	r.recorded(id, state.Reminded, 1)
	r.undelivered(1)
	r.slack.SetChannel(oncall, slacktest.Joined)
	r.redrive(web.Redrive{})
	r.settled(id)
	want(t, "messages", len(r.slack.Posts()), 1)
	wantText(t, r.shown("A1 ", 1)[0].Words, "Claimed by anna")
}

func TestAnEscalationIsDroppedIfTheCardIsAnsweredFirst(t *testing.T) {
	r := start(t, timed("escalate: [{after: 1s, to: [backup]}]"))
	r.slack.SetChannel(backup, slacktest.NotJoined)
	id := r.send("A1")
	r.undelivered(1)
	r.act(id, "resolve", web.Act{Revision: 1, Decision: card.DecisionDone})
	r.settled(id)
	r.undelivered(0)
}

func TestACardExpiresOnce(t *testing.T) {
	r := start(t, timed("expire_after: 2s"))
	id := r.send("A1")
	r.Restart()
	r.shown("Expired", 1)
	r.Restart()
	r.recorded(r.send("later"), state.Expired, 1)
	want(t, "state", r.Show(id).State, card.StateExpired)
	want(t, "expiries", len(r.records(id, state.Expired)), 1)
}

func TestARevisionStartsTheTimersAgain(t *testing.T) {
	r := start(t, timed("escalate: [{after: 1s, to: [backup]}]"))
	id := r.send("A1")
	r.recorded(id, state.Escalated, 1)
	r.send("A1", stateOf("The new certificate is half installed"))
	want(t, "revision", r.recorded(id, state.Escalated, 2)[1].Revision, 2)
}
