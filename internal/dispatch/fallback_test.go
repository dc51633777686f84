package dispatch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestADestinationThatStaysDownTurnsToItsFallback(t *testing.T) {
	scenario(t, strings.Replace(toSlackThenMail, "1h", "2s", 1), func(t *testing.T, r *rig) {
		r.slack.Before(slacktest.Always(slacktest.Status(http.StatusServiceUnavailable, "")))
		var ids []string
		for i := range 10 {
			ids = append(ids, r.send(fmt.Sprint("A", i)))
		}
		r.done(ids...)
		want(t, "mails", len(r.mail.Mails()), 10)
		r.undelivered(0)
	})
}

func TestAnOldOutageDoesNotCountAgainstANewCard(t *testing.T) {
	scenario(t, toSlackThenMail, func(_ *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.NotJoined)
		r.done(r.send("A1"), r.send("A2"))
		r.slack.SetChannel(oncall, slacktest.Joined)
		// Cards fall back while the backoff lasts. The first one after it is only posted.
		n := 0
		r.until("a card goes to Slack alone", func() bool {
			n++
			id := r.send(fmt.Sprint("B", n))
			r.done(id)
			posted := len(r.slack.Showing(fmt.Sprint("B", n, " "))) == 1
			return posted && len(r.records(id, state.Failed)) == 0
		})
	})
}

func TestFallbacksChain(t *testing.T) {
	scenario(t, `
destinations:
  oncall: {slack: `+oncall+`, fallback: owners}
  owners: {email: [`+anna+`], fallback: backup}
  backup: {slack: `+backup+`}
routes: [{to: [oncall], mention: [U0PAGED01]}]`, func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.Archived)
		r.mail.Fail(mailtest.Refuse(anna, 550))
		r.done(r.send("A1"))
		m := r.shown("A1 ", 1)[0]
		want(t, "channel", m.Channel, backup)
		wantText(t, strings.Join(m.Pings, " "), "@U0PAGED01")
		want(t, "messages", len(r.slack.Posts()), 1)
		r.undelivered(0)
	})
}

func TestACycleOfFallbacksEndsAndRecovers(t *testing.T) {
	scenario(t, `
destinations: {oncall: {slack: `+oncall+`, fallback: backup}, backup: {slack: `+backup+`, fallback: oncall}}
routes: [{to: [oncall]}]`, func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.Archived)
		r.slack.SetChannel(backup, slacktest.Archived)
		id := r.send("A1")
		r.until("both are tried again", func() bool { return r.slack.Calls(postMessage) >= 6 })
		r.undelivered(1)
		want(t, "undelivered", strings.Join(r.Show(id).Undelivered, " "), "oncall backup")
		r.slack.SetChannel(oncall, slacktest.Joined)
		r.done(id)
		want(t, "messages", len(r.slack.Posts()), 1)
		want(t, "failure records", len(r.records(id, state.Failed)), 2)
		r.undelivered(0)
	})
}

func TestUndeliveredCardsGoOutWhenTheDestinationRecovers(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.slack.Before(slacktest.Always(slacktest.Code("ratelimited")))
		var ids []string
		for i := range 20 {
			ids = append(ids, r.send(fmt.Sprint("A", i)))
		}
		r.undelivered(20)
		r.Restart()
		r.undelivered(20)
		r.slack.Before(nil)
		r.done(ids...)
		want(t, "messages", len(r.slack.Posts()), 20)
		for _, id := range ids {
			want(t, "failure records", len(r.records(id, state.Failed)), 1)
		}
		r.undelivered(0)
	})
}

func TestRedriveSendsElsewhereToo(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.NotJoined)
		id := r.send("A1")
		r.undelivered(1)
		want(t, "redriven", strings.Join(r.redrive(web.Redrive{To: []string{"backup"}}), " "), id)
		want(t, "channel", r.shown("A1 ", 1)[0].Channel, backup)

		r.slack.SetChannel(oncall, slacktest.Joined)
		r.redrive(web.Redrive{IDs: []string{id}})
		r.done(id)
		want(t, "messages", len(r.slack.Posts()), 2)
		want(t, "redriven with nothing pending", len(r.redrive(web.Redrive{})), 0)
	})
}

func TestARemovedDestinationFallsToTheDefault(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.Missing)
		id := r.send("A1")
		r.undelivered(1)
		r.Configure(r.config(toMail))
		r.done(id)
		wantText(t, r.mailed(anna, 1)[0].Text, "A1 ")
		r.undelivered(0)
	})
}

func TestARemovedFallbackCompletesNothing(t *testing.T) {
	scenario(t, strings.Replace(toSlackThenMail, "to: [oncall]", "to: [oncall, owners]", 1), func(t *testing.T, r *rig) {
		r.slack.SetChannel(oncall, slacktest.Archived)
		r.mail.Fail(mailtest.Refuse(anna, 550))
		id := r.send("A1")
		r.recorded(id, state.Failed, 2)
		r.Configure(r.config(toSlack))
		r.recorded(id, state.Settled, 1)
		want(t, "undelivered", strings.Join(r.Show(id).Undelivered, " "), "oncall")
		r.slack.SetChannel(oncall, slacktest.Joined)
		r.redrive(web.Redrive{})
		r.shown("A1 ", 1)
	})
}

func TestAChannelThatWasLeftDelaysNothing(t *testing.T) {
	scenario(t, toSlackThenMail, func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		r.slack.SetChannel(oncall, slacktest.Archived)
		r.Configure(r.config(strings.Replace(toSlackThenMail, oncall, backup, 1)))
		r.send("A1", stateOf("The new certificate is half installed"))
		want(t, "channel", r.shown("half installed", 1)[0].Channel, backup)
		r.done(r.send("B1"))
		want(t, "mails", len(r.mail.Mails()), 0)
	})
}
