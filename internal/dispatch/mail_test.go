package dispatch_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify"
)

const toTwoMailboxes = `
destinations: {owners: {email: [` + anna + `, ` + boris + `]}}
routes: [{to: [owners]}]`

func TestEachRecipientIsRetriedAlone(t *testing.T) {
	scenario(t, toTwoMailboxes, func(t *testing.T, r *rig) {
		r.mail.Fail(mailtest.Refuse(anna, 451))
		id := r.send("A1")
		r.mailed(boris, 1)
		r.until("anna is tried again", func() bool { return r.mail.Tries(anna) >= 3 })
		r.undelivered(1)
		r.Restart()
		r.mail.Fail(nil)
		r.done(id)
		want(t, "mails to anna", len(r.mail.To(anna)), 1)
		want(t, "mails to boris", len(r.mail.To(boris)), 1)
		want(t, "failure records", len(r.records(id, state.Failed)), 1)
		r.undelivered(0)
	})
}

func TestAnUnconfirmedMailIsSentAgainUnderTheSameID(t *testing.T) {
	scenario(t, toMail, func(t *testing.T, r *rig) {
		r.mail.Fail(mailtest.At(mailtest.AtTaken, mailtest.Drop))
		id := r.send("A1")
		r.mailed(anna, 2)
		r.Stop()
		r.mail.Fail(nil)
		r.Resume()
		r.done(id)
		mails := r.mailed(anna, 3)
		for _, m := range mails {
			want(t, "Message-ID", m.Header.Get("Message-ID"), mails[0].Header.Get("Message-ID"))
		}
	})
}

func TestMailFailuresAreClassed(t *testing.T) {
	for name, test := range map[string]struct {
		stage mailtest.Stage
		fault mailtest.Fault
		class notify.Class
	}{
		"closing":     {mailtest.AtHello, 421, notify.Unavailable},
		"dropped":     {mailtest.AtSender, mailtest.Drop, notify.Unavailable},
		"no login":    {mailtest.AtSender, 530, notify.BadCredentials},
		"no mailbox":  {mailtest.AtRecipient, 550, notify.BadDestination},
		"not welcome": {mailtest.AtData, 554, notify.BadContent},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, `
destinations: {owners: {email: [`+anna+`], fallback: oncall, fallback_after: 1h}, oncall: {slack: `+oncall+`}}
routes: [{to: [owners]}]`, func(t *testing.T, r *rig) {
				var mended atomic.Bool
				r.mail.Fail(func(stage mailtest.Stage, _ string) mailtest.Fault {
					if stage == test.stage && !mended.Load() {
						return test.fault
					}
					return mailtest.None
				})
				id := r.send("A1")
				want(t, "class", r.recorded(id, state.Failed, 1)[0].Body.Delivery.Class, string(test.class))
				mended.Store(!test.class.Permanent())
				r.done(id)
				want(t, "notified by the fallback", len(r.slack.Posts()) == 1, test.class.Permanent())
				want(t, "notified by mail", len(r.mail.Mails()) == 1, !test.class.Permanent())
			})
		})
	}
}

func TestRevisionsAndAnswersContinueTheMailThread(t *testing.T) {
	scenario(t, toMail, func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		r.send("A1", stateOf("The new certificate is half installed"))
		r.done(id)
		r.act(id, "resolve", web.Act{Revision: 2, Decision: card.DecisionDone})
		r.done(id)
		mails := r.mailed(anna, 3)
		want(t, "mails", len(mails), 3)
		wantText(t, mails[1].Text, "Revision 2", "half installed")
		wantText(t, mails[2].Text, "Done", "anna")
		for _, reply := range mails[1:] {
			want(t, "In-Reply-To", reply.Header.Get("In-Reply-To"), mails[0].Header.Get("Message-ID"))
		}
	})
}

func TestARemovedRecipientIsNoLongerWaitedFor(t *testing.T) {
	scenario(t, toTwoMailboxes, func(t *testing.T, r *rig) {
		r.mail.Fail(mailtest.Refuse(boris, 550))
		id := r.send("A1")
		r.recorded(id, state.Delivered, 1)
		r.undelivered(1)
		r.Configure(r.config(toMail))
		r.done(id)
		r.undelivered(0)
		want(t, "mails", len(r.mail.Mails()), 1)
	})
}

func TestARecipientWhoWasReplacedStandsInForNobody(t *testing.T) {
	const clara = "clara@example.com"
	scenario(t, toTwoMailboxes, func(t *testing.T, r *rig) {
		r.mail.Fail(mailtest.Refuse(boris, 451))
		id := r.send("A1")
		r.recorded(id, state.Delivered, 1)
		r.Configure(r.config(strings.Replace(toTwoMailboxes, anna, clara, 1)))
		r.recorded(id, state.Delivered, 2)
		r.mail.Fail(nil)
		r.done(id)
		want(t, "mails to boris", len(r.mail.To(boris)), 1)
	})
}
