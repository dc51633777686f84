package dispatch_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify"
)

// flood sends n cards of one cause, whose errors differ in their numbers.
func (r *rig) flood(prefix string, n int, changes ...func(*card.Card)) (ids []string) {
	for i := range n {
		ids = append(ids, r.send(fmt.Sprint(prefix, i), append(changes, func(c *card.Card) {
			c.Reason.Evidence = fmt.Sprintf("POST /records returned HTTP 403 for request %d at 03:%02d:11", 7000+i, i%60)
		})...))
	}
	return ids
}

func changed(state *bool) func(*card.Card) {
	return func(c *card.Card) { c.Actions[0].Action, c.Actions[0].ChangedState = "Replace the old record", state }
}

// storm waits for the message of a storm of n cards.
func (r *rig) storm(n int) slacktest.Message {
	r.t.Helper()
	return r.shown(fmt.Sprint(n, " cards with one cause"), 1)[0]
}

func (r *rig) storms() []*notify.Storm {
	r.t.Helper()
	return apptest.Must[web.StormPage](r.Service, "", http.MethodGet, "/v1/storms", nil).Storms
}

func (r *rig) actOnStorm(id, verb string, version uint64) int {
	r.t.Helper()
	status, _ := r.Call("", http.MethodPost, "/v1/storms/"+id+"/"+verb, apptest.JSON(r.t, web.Act{By: "anna", Version: version}))
	return status
}

func (r *rig) inState(state card.State, n int) {
	r.t.Helper()
	r.until(fmt.Sprintf("%d cards are %s", n, state), func() bool { return len(r.list("state="+string(state))) == n })
}

func TestAStormIsOneMessageAndBuriesNothing(t *testing.T) {
	scenario(t, toSlack+storms+"\nPACED", func(t *testing.T, r *rig) {
		r.slack.EnforceRates()
		r.flood("A", 42)
		r.flood("B", 5, changed(new(true)))
		r.flood("C", 3, changed(nil))
		r.send("unrelated", reason(card.CodeRetryExhausted))
		r.shown("unrelated", 1)
		wantText(t, r.storm(48).Words, "Changed nothing: 40", "Changed something: 5", "May have changed something: 3", "403")
		r.shown("A0 ", 1)
		r.shown("A1 ", 1)
		want(t, "messages", len(r.slack.Posts()), 4)
		want(t, "calls beyond the rates", len(r.slack.Rejected()), 0)
		want(t, "open cards", len(r.list("state=open")), 51)
	})
}

func TestAStormGoesOnAcrossARestart(t *testing.T) {
	scenario(t, toSlack+storms, func(t *testing.T, r *rig) {
		r.done(r.flood("A", 6)...)
		r.Restart()
		r.flood("B", 3)
		r.storm(7)
		r.Restart()
		r.flood("C", 2)
		r.storm(9)
		want(t, "messages", len(r.slack.Posts()), 3)
	})
}

func TestClaimAllThenANewcomerAlertsAgain(t *testing.T) {
	r := startWithSockets(t, toSlack+storms)
	ids := r.flood("A", 8)
	message := r.storm(6)
	r.act(ids[7], "claim", web.Act{By: "boris"})
	// The act is stored even if a busy machine acknowledges it late.
	_ = r.slack.OverHTTP("U0ANNA001", r.URL+"/slack/interactions").Press(t.Context(), message, "storm_claim")
	r.inState(card.StateClaimed, 6)
	wantText(t, r.Show(ids[2]).Owner, "U0ANNA001")
	want(t, "owner of the card that was held", r.Show(ids[7]).Owner, "boris")
	r.Restart()
	r.send("newcomer")
	r.shown("newcomer", 1)
}

func TestAStormClaimedCardByCardAlertsAgain(t *testing.T) {
	scenario(t, toSlack+storms, func(_ *testing.T, r *rig) {
		ids := r.flood("A", 4)
		r.storm(2)
		r.recorded(r.storms()[0].ID, state.Delivered, 1)
		r.act(ids[2], "claim", web.Act{})
		r.act(ids[3], "claim", web.Act{})
		r.send("newcomer")
		r.shown("newcomer", 1)
	})
}

func TestContinueReachesOnlyUnchangedCardsThatWereCounted(t *testing.T) {
	scenario(t, toSlack+storms, func(t *testing.T, r *rig) {
		counted := r.flood("A", 6)[2:]
		r.done(slices.Concat(counted, r.flood("B", 1, changed(new(true))), r.flood("C", 1, changed(nil)))...)
		seen := r.storms()[0]
		want(t, "continuable", seen.Tally.Continuable, 4)

		r.done(r.send("late"), r.send("A5", stateOf("The agent has gone on meanwhile")))
		want(t, "status without a version", r.actOnStorm(seen.ID, "continue", 0), http.StatusUnprocessableEntity)
		want(t, "status", r.actOnStorm(seen.ID, "continue", seen.Version), http.StatusOK)
		r.recorded(seen.ID, state.Applied, 1)
		var resolved []string
		for _, h := range r.list("state=resolved") {
			want(t, "decision", h.Answer.Decision, card.DecisionContinue)
			resolved = append(resolved, h.ID)
		}
		slices.Reverse(resolved)
		want(t, "resolved", strings.Join(resolved, " "), strings.Join(counted[:3], " "))
	})
}

func TestApprovalsAreNeverGathered(t *testing.T) {
	scenario(t, toSlack+storms, func(t *testing.T, r *rig) {
		r.done(r.flood("A", 5, reason(card.CodeApprovalRequired))...)
		want(t, "messages", len(r.slack.Posts()), 5)
		want(t, "storms", len(r.storms()), 0)
	})
}

func TestMissingInputIsNeverAnsweredInBulk(t *testing.T) {
	scenario(t, toSlack+storms, func(t *testing.T, r *rig) {
		r.flood("A", 5, reason(card.CodeRequiredInputMissing))
		_, offered := r.storm(3).Button("storm_continue")
		want(t, "the button is offered", offered, false)
		storm := r.storms()[0]
		want(t, "status", r.actOnStorm(storm.ID, "continue", storm.Version), http.StatusConflict)
		r.inState(card.StateOpen, 5)
	})
}

func TestRefusalsGather(t *testing.T) {
	r := startWithSockets(t, toSlack+storms)
	conn, err := nats.Connect(r.NATSURL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for i := range 12 {
		if _, err := conn.Request("handoff.events.bot", fmt.Appendf(nil, `{"goal": "Task %d"}`, i), apptest.Patience); err != nil {
			t.Fatal(err)
		}
	}
	r.shown("10 events refused", 1)
	r.until("the first refusals", func() bool { return len(r.slack.Posts()) >= 3 })
	want(t, "messages", len(r.slack.Posts()), 3)
}

func TestMailGetsDigests(t *testing.T) {
	scenario(t, toMail+storms, func(t *testing.T, r *rig) {
		r.flood("A", 7)
		r.until("the storm is mailed", func() bool { return len(r.mail.Showing("5 cards with one cause")) > 0 })
		r.flood("B", 20)
		r.until("a digest has the count", func() bool { return len(r.mail.Showing("25 cards with one cause")) > 0 })
		digest := r.mail.Showing("25 cards with one cause")[0]
		if n := len(r.mail.Mails()); n >= 20 || digest.Header.Get("In-Reply-To") == "" {
			t.Errorf("27 cards made %d mails, and the last replies to %q", n, digest.Header.Get("In-Reply-To"))
		}
	})
}

func TestAStormEscalatesAsOneNewMessage(t *testing.T) {
	scenario(t, timed("escalate: [{after: 2s, to: [backup], mention: [here]}]")+storms, func(t *testing.T, r *rig) {
		r.flood("A", 12)
		messages := r.shown("10 cards with one cause", 2)
		escalated := messages[slices.IndexFunc(messages, func(m slacktest.Message) bool { return m.Channel == backup })]
		wantText(t, escalated.Words, "Escalated")
		r.until("the first escalations", func() bool { return len(r.slack.Posts()) >= 6 })
		want(t, "messages", len(r.slack.Posts()), 6)
		for _, m := range r.slack.Posts() {
			want(t, "pings", slices.Contains(m.Pings, "!here"), m.Channel == backup)
		}
	})
}

func TestAStormsRemindersGather(t *testing.T) {
	scenario(t, timed("remind_after: 1s")+storms, func(_ *testing.T, r *rig) {
		r.done(r.flood("A", 12)...)
		r.actOnStorm(r.storms()[0].ID, "claim", 0)
		r.until("two reminders alone and one for the rest", func() bool {
			return len(slices.DeleteFunc(slices.Clone(r.slack.Posts()), func(m slacktest.Message) bool { return !strings.Contains(m.Words, "Reminder") })) == 3
		})
		r.until("all have gathered", func() bool { return r.storms()[0].Tally.Total == 8 })
	})
}

func TestAnUndeliveredStormListsItsCardsAndFallsBackAsOne(t *testing.T) {
	scenario(t, toSlackThenMail+storms, func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.Archived)
		r.mail.Fail(mailtest.Refuse(anna, 451))
		r.flood("A", 9)
		r.undelivered(9)
		r.mail.Fail(nil)
		r.redrive(web.Redrive{})
		r.undelivered(0)
		want(t, "mails", len(r.mail.Mails()), 3)
		want(t, "mails for the storm", len(r.mail.Showing("7 cards with one cause")), 1)
	})
}

func TestADeadMailboxHidesNoStormFromTheOthers(t *testing.T) {
	scenario(t, strings.Replace(toTwoMailboxes, "to: [owners]", "to: [owners], escalate: [{after: 2s, to: [owners]}]", 1)+storms, func(_ *testing.T, r *rig) {
		r.mail.Fail(mailtest.Refuse(anna, 550))
		r.flood("A", 5)
		r.until("boris hears of the storm and of its escalation", func() bool {
			return len(slices.DeleteFunc(r.mail.Showing("3 cards with one cause"), func(m mailtest.Mail) bool { return m.To[0] != boris })) >= 2
		})
	})
}
