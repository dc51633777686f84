package dispatch_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify"
)

func TestTransientFailuresAreRetriedAndLoggedOnce(t *testing.T) {
	for name, test := range map[string]struct {
		fault *slacktest.Fault
		class notify.Class
	}{
		"429 without a delay": {slacktest.Status(http.StatusTooManyRequests, ""), notify.Unavailable},
		"request_timeout":     {slacktest.Code("request_timeout"), notify.Unavailable},
		"503":                 {slacktest.Status(http.StatusServiceUnavailable, ""), notify.Doubtful},
		"an unknown code":     {slacktest.Code("something_new"), notify.Doubtful},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, toSlackThenMail, func(t *testing.T, r *rig) {
				r.slack.Before(slacktest.Times(3, postMessage, test.fault))
				id := r.send("A1")
				r.done(id)
				want(t, "messages", len(r.slack.Posts()), 1)
				want(t, "mails", len(r.mail.Mails()), 0)
				failures := r.recorded(id, state.Failed, 1)
				want(t, "failure records", len(failures), 1)
				want(t, "class", failures[0].Body.Delivery.Class, string(test.class))
			})
		})
	}
}

func TestAnUnconfirmedPostIsFoundAndNotRepeated(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		for i, fault := range []*slacktest.Fault{
			slacktest.Code("internal_error"), slacktest.Status(http.StatusBadGateway, ""), slacktest.Reset(), slacktest.Unreadable(), slacktest.Empty(),
		} {
			r.slack.After(slacktest.Times(1, postMessage, fault))
			id := r.send(fmt.Sprint("A", i))
			r.done(id)
			want(t, "messages", len(r.slack.Posts()), i+1)
			want(t, "found", r.recorded(id, state.Delivered, 1)[0].Body.Delivery.Found, true)
		}
	})
}

func TestWithoutTheHistoryScopeAnUnconfirmedPostIsRepeated(t *testing.T) {
	scenario(t, toSlackThenMail, func(t *testing.T, r *rig) {
		r.slack.SetScopes("chat:write")
		r.slack.After(slacktest.Times(1, postMessage, slacktest.Reset()))
		r.done(r.send("A1"))
		want(t, "messages", len(r.slack.Posts()), 2)
		want(t, "mails", len(r.mail.Mails()), 0)
	})
}

func TestAFailingSearchDelaysOnlyTheUnconfirmedPost(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.done(r.send("A0"))
		searches := r.slack.Calls(history)
		r.slack.Before(failing(history, slacktest.RateLimited(time.Second)))
		r.slack.After(slacktest.Times(1, postMessage, slacktest.Reset()))
		id := r.send("A1")
		r.until("a search", func() bool { return r.slack.Calls(history) > searches })
		r.done(r.send("B1"))
		r.slack.Before(nil)
		r.done(id)
		want(t, "messages", len(r.slack.Showing("A1 ")), 1)
	})
}

func TestAnUnconfirmedPostIsFoundAfterARestart(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.slack.After(slacktest.Times(1, postMessage, slacktest.Reset()))
		id := r.send("A1")
		r.shown("A1 ", 1)
		r.Restart()
		r.done(id)
		want(t, "messages", len(r.slack.Posts()), 1)
	})
}

func TestRetryAfterDelaysEveryPost(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		var once sync.Once
		r.slack.Before(func(c slacktest.Call) (fault *slacktest.Fault) {
			if c.Method == postMessage {
				once.Do(func() {
					fault = slacktest.RateLimited(3 * time.Second)
				})
			}
			return fault
		})
		first := r.send("A1")
		since := r.recorded(first, state.Failed, 1)[0].Time
		r.redrive(web.Redrive{}) // It ends our own backoff, but not Slack's.
		r.done(first, r.send("B1"))
		for _, m := range r.slack.Posts() {
			if waited := m.At.Sub(since); waited < 3*time.Second-clockStep {
				t.Errorf("a post came %s after a Retry-After of 3s", waited)
			}
		}
	})
}

func TestPostsAndEditsKeepToSlacksRates(t *testing.T) {
	scenario(t, `
destinations: {oncall: {slack: `+oncall+`}, twin: {slack: `+oncall+`}}
routes: [{to: [oncall, twin]}]
PACED`, func(t *testing.T, r *rig) {
		r.slack.EnforceRates()
		ids := []string{r.send("A1"), r.send("A2"), r.send("A3")}
		r.done(ids...)
		for _, id := range ids {
			r.act(id, "claim", web.Act{})
		}
		r.done(ids...)
		want(t, "cards and replies", len(r.slack.Posts()), 12)
		want(t, "edits", len(r.slack.Updates()), 6)
		want(t, "calls beyond the rates", len(r.slack.Rejected()), 0)
	})
}

func TestARefusedMessageIsSentInItsMinimalForm(t *testing.T) {
	scenario(t, toSlackThenMail, func(t *testing.T, r *rig) {
		r.slack.Before(slacktest.Times(1, postMessage, slacktest.Code("invalid_blocks")))
		r.done(r.send("A1"))
		m := r.shown("A1 ", 1)[0]
		want(t, "blocks", len(m.Blocks), 0)
		want(t, "mails", len(r.mail.Mails()), 0)
	})
}

func TestPermanentFailuresTurnToTheFallbackAtOnce(t *testing.T) {
	webhook := strings.Replace(toSlackThenMail, "slack: "+oncall, "webhook: WEBHOOK", 1)
	for name, test := range map[string]struct {
		config string
		fault  *slacktest.Fault
		class  notify.Class
	}{
		"content":             {toSlackThenMail, slacktest.Code("msg_too_long"), notify.BadContent},
		"destination":         {toSlackThenMail, slacktest.Code("is_archived"), notify.BadDestination},
		"credentials":         {toSlackThenMail, slacktest.Code("token_revoked"), notify.BadCredentials},
		"webhook content":     {webhook, slacktest.Status(http.StatusBadRequest, "invalid_payload"), notify.BadContent},
		"webhook destination": {webhook, slacktest.Status(http.StatusGone, "channel_is_archived"), notify.BadDestination},
		"webhook credentials": {webhook, slacktest.Status(http.StatusNotFound, "no_service"), notify.BadCredentials},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, test.config, func(t *testing.T, r *rig) {
				r.slack.Before(slacktest.Always(test.fault))
				id := r.send("A1")
				r.done(id)
				mails := r.mailed(anna, 1)
				want(t, "mails", len(mails), 1)
				wantText(t, mails[0].Text, "A1 ", "fallback", "oncall")
				failures := r.recorded(id, state.Failed, 1)
				want(t, "failure records", len(failures), 1)
				want(t, "class", failures[0].Body.Delivery.Class, string(test.class))
				r.undelivered(0)
			})
		})
	}
}

func TestOneBadCardDoesNotCountAgainstTheOthers(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.slack.Before(func(c slacktest.Call) *slacktest.Fault {
			if strings.Contains(c.Args.Get("blocks"), "BAD") {
				return slacktest.Code("fatal_error")
			}
			return nil
		})
		r.send("BAD")
		r.until("failures go on", func() bool { return r.slack.Calls(postMessage) >= 3 })
		good := r.send("A1")
		r.done(good)
		want(t, "failure records of the good card", len(r.records(good, state.Failed)), 0)
		r.undelivered(1)
	})
}

func TestAWebhookDeliversAtLeastOnce(t *testing.T) {
	scenario(t, "\ndestinations: {oncall: {webhook: WEBHOOK}}\nroutes: [{to: [oncall]}]", func(t *testing.T, r *rig) {
		r.slack.Before(slacktest.Times(1, slacktest.MethodWebhook, slacktest.RateLimited(time.Second)))
		r.slack.After(slacktest.Times(2, slacktest.MethodWebhook, slacktest.Status(http.StatusInternalServerError, "rollup_error")))
		id := r.send("A1")
		r.done(id)
		copies := len(r.slack.Posts())
		if copies < 2 {
			t.Errorf("an unconfirmed post was not sent again: %d messages", copies)
		}
		r.act(id, "claim", web.Act{})
		r.done(id)
		want(t, "messages", len(r.slack.Posts()), copies+1)
		wantText(t, r.slack.Posts()[copies].Words, "Claimed by", "anna", id)
	})
}
