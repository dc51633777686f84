package dispatch_test

import (
	"slices"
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
	scenario(t, timed("escalate: [{after: 1s, to: [oncall], mention: [here]}, {after: 3s, to: [backup], mention: [U0PAGED01]}]"), func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.Restart()
		r.recorded(id, state.Escalated, 1)
		r.Restart()
		r.recorded(id, state.Escalated, 2)
		r.Restart()
		r.done(id)
		var sent []string
		for _, m := range r.slack.Posts() {
			sent = append(sent, m.Channel+m.ThreadTS+strings.Join(m.Pings, ""))
		}
		want(t, "messages", len(sent), 3)
		wantText(t, strings.Join(sent, " "), oncall+"!here", backup+"@U0PAGED01")
		want(t, "escalations", len(r.records(id, state.Escalated)), 2)

		r.act(id, "claim", web.Act{})
		r.done(id)
		want(t, "messages that show the claim", len(r.slack.Showing("Claimed by")), 3)
	})
}

func TestACardThatArrivesAfterItsReminderStandsInForIt(t *testing.T) {
	scenario(t, timed("remind_after: 1s"), func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.NotJoined)
		id := r.send("A1")
		r.act(id, "claim", web.Act{})
		r.recorded(id, state.Reminded, 1)
		r.undelivered(1)
		r.slack.SetChannel(oncall, slacktest.Joined)
		r.redrive(web.Redrive{})
		r.done(id)
		want(t, "messages", len(r.slack.Posts()), 1)
		wantText(t, r.shown("A1 ", 1)[0].Words, "Claimed by anna")
	})
}

func TestAnEscalationIsDroppedIfTheCardIsAnsweredFirst(t *testing.T) {
	scenario(t, timed("escalate: [{after: 1s, to: [backup]}]"), func(_ *testing.T, r *rig) {
		r.slack.SetChannel(backup, slacktest.NotJoined)
		id := r.send("A1")
		r.undelivered(1)
		r.act(id, "resolve", web.Act{Revision: 1, Decision: card.DecisionDone})
		r.done(id)
		r.undelivered(0)
	})
}

func TestAReminderIsAReplyInTheCardsThread(t *testing.T) {
	scenario(t, timed("remind_after: 5s"), func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		r.act(id, "claim", web.Act{})
		r.recorded(id, state.Reminded, 1)
		r.done(id)
		replies := r.replies(r.shown("A1 ", 1)[0])
		if len(replies) != 2 {
			t.Fatalf("the thread has %d replies, want the claim and the reminder", len(replies))
		}
		wantText(t, replies[1].Words, "Reminder", "anna")
	})
}

func TestTheReminderOfARemovedDestinationIsNotMoved(t *testing.T) {
	scenario(t, strings.Replace(timed("remind_after: 5s"), "[oncall]", "[oncall, backup]", 1), func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.act(id, "claim", web.Act{})
		r.done(id)
		r.Configure(r.config("\ndestinations: {oncall: {slack: " + oncall + "}}\nroutes: [{to: [oncall]}]"))
		r.recorded(id, state.Settled, 1)
		r.done(id)
		want(t, "reminders", len(slices.DeleteFunc(slices.Clone(r.slack.Posts()), func(m slacktest.Message) bool { return !strings.Contains(m.Words, "Reminder") })), 1)
	})
}
