package slack_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

const oncall = "C0ONCALL"

func workspace(t *testing.T) (*slacktest.Server, slack.Config) {
	t.Helper()
	s := slacktest.New()
	t.Cleanup(s.Close)
	return s, slack.Config{Token: s.Token, SigningSecret: s.SigningSecret, AppToken: s.AppToken, APIURL: s.APIURL()}
}

func send(t *testing.T, channel notify.Channel, n notify.Notice) notify.Ref {
	t.Helper()
	ref, err := channel.Send(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func classOf(err error) notify.Class {
	if failure, ok := errors.AsType[*notify.Error](err); ok {
		return failure.Class
	}
	return notify.Class(fmt.Sprint("unclassified: ", err))
}

func TestLifeOfAMessage(t *testing.T) {
	s, config := workspace(t)
	channel := slack.NewClient(config).Channel(oncall)
	ref := send(t, channel, viewtest.Refund())
	post := s.Posts()[0]
	if ref != (notify.Ref{Channel: oncall, ID: post.TS}) || post.Unfurls || len(post.Buttons) != 5 {
		t.Fatalf("got %+v for %+v", ref, post)
	}

	revision, followUp := viewtest.Refund(), viewtest.Resolved()
	revision.Thread, revision.Handoff.Revision = ref, 2
	followUp.Thread, followUp.Purpose = ref, notify.FollowUp
	send(t, channel, revision)
	send(t, channel, followUp)
	for i, reply := range s.Posts()[1:] {
		if all := reply.Text + reply.Words; reply.ThreadTS != post.TS || reply.Broadcast != (i == 0) || len(reply.Buttons) > 0 ||
			strings.Contains(all, "48213") || strings.Contains(all, "go ahead") {
			t.Errorf("reply %d is %+v", i, reply)
		}
	}

	if err := channel.Edit(t.Context(), ref, followUp); err != nil {
		t.Fatal(err)
	}
	if m := s.Latest(post); !strings.Contains(m.Words, "go ahead") || !strings.Contains(m.Words, "Do not request") || len(m.Buttons) > 0 || m.Metadata == nil {
		t.Errorf("the answered card is %+v", m)
	}
	if err := channel.Edit(t.Context(), ref, viewtest.Examples()["erased"]); err != nil {
		t.Fatal(err)
	}
	if len(s.Showing("48213"))+len(s.Showing("go ahead")) > 0 {
		t.Error("erased text is still shown")
	}
	s.Delete(post)
	if err := channel.Edit(t.Context(), ref, viewtest.Refund()); classOf(err) != notify.Gone {
		t.Errorf("editing a deleted message: %v", err)
	}
}

func TestNoButtonsWhereClicksCannotArrive(t *testing.T) {
	s, _ := workspace(t)
	send(t, slack.NewClient(slack.Config{Token: s.Token, APIURL: strings.TrimSuffix(s.APIURL(), "/")}).Channel(oncall), viewtest.Refund())
	followUp := viewtest.Examples()["follow-up"]
	followUp.Thread = notify.Ref{ID: "1.2"}
	for _, n := range []notify.Notice{viewtest.Refund(), followUp} {
		if ref := send(t, slack.Webhook(s.WebhookURL(oncall)), n); ref != (notify.Ref{}) {
			t.Errorf("a webhook gave %+v", ref)
		}
	}
	for _, m := range s.Posts() {
		if len(m.Buttons) > 0 || m.Unfurls || !strings.Contains(m.Words, "Refund order 48213") {
			t.Errorf("posted %+v", m)
		}
	}
}

func TestFailureClasses(t *testing.T) {
	s, config := workspace(t)
	bot, hook := slack.NewClient(config).Channel(oncall), slack.Webhook(s.WebhookURL(oncall))
	hookKey := s.WebhookURL(oncall)[strings.LastIndex(s.WebhookURL(oncall), "/"):]
	both, onlyBot, onlyHook := []notify.Channel{bot, hook}, []notify.Channel{bot}, []notify.Channel{hook}
	for _, tt := range []struct {
		channels []notify.Channel
		fault    *slacktest.Fault
		want     notify.Class
		wait     time.Duration
	}{
		{both, slacktest.RateLimited(30 * time.Second), notify.Unavailable, 30 * time.Second},
		{both, slacktest.Status(429, ""), notify.Unavailable, 0},
		{both, &slacktest.Fault{Status: 429, RetryAfter: "soon"}, notify.Unavailable, 0},
		{both, slacktest.Status(503, "<html>"), notify.Doubtful, 0},
		{both, slacktest.Status(307, ""), notify.BadDestination, 0},
		{both, slacktest.Reset(), notify.Doubtful, 0},
		{onlyBot, slacktest.Unreadable(), notify.Doubtful, 0},
		{onlyBot, slacktest.Empty(), notify.Doubtful, 0},
		{both, slacktest.Code("no such token " + s.Token), notify.Doubtful, 0},
		{onlyBot, slacktest.Code("request_timeout"), notify.Unavailable, 0},
		{onlyBot, slacktest.Code("internal_error"), notify.Doubtful, 0},
		{onlyBot, slacktest.Code("never_heard_of"), notify.Doubtful, 0},
		{onlyBot, slacktest.Code("invalid_blocks"), notify.BadContent, 0},
		{onlyBot, slacktest.Code("not_in_channel"), notify.BadDestination, 0},
		{onlyBot, slacktest.Code("restricted_action_read_only_channel"), notify.BadDestination, 0},
		{onlyBot, slacktest.Code("token_revoked"), notify.BadCredentials, 0},
		{onlyBot, slacktest.Code("cannot_reply_to_message"), notify.Gone, 0},
		{onlyHook, slacktest.Status(400, "invalid_payload"), notify.BadContent, 0},
		{onlyHook, slacktest.Status(400, "user_not_found"), notify.BadDestination, 0},
		{onlyHook, slacktest.Status(410, "channel_is_archived"), notify.BadDestination, 0},
		{onlyHook, slacktest.Status(404, "no_service"), notify.BadCredentials, 0},
		{onlyHook, slacktest.Status(500, "rollup_error"), notify.Doubtful, 0},
	} {
		s.Before(slacktest.Always(tt.fault))
		for _, channel := range tt.channels {
			_, err := channel.Send(t.Context(), viewtest.Refund())
			failure, ok := errors.AsType[*notify.Error](err)
			if !ok || failure.Class != tt.want || failure.RetryAfter != tt.wait {
				t.Errorf("%T on %+v: got %#v, want %s", channel, tt.fault, err, tt.want)
			} else if text := err.Error(); strings.Contains(text, s.Token) || strings.Contains(text, hookKey) {
				t.Errorf("the error holds a secret: %s", text)
			}
		}
	}

	for _, channel := range both {
		ctx, giveUp := context.WithCancel(t.Context())
		s.Before(func(slacktest.Call) *slacktest.Fault {
			giveUp()
			return slacktest.Hang()
		})
		if _, err := channel.Send(ctx, viewtest.Refund()); classOf(err) != notify.Doubtful || !errors.Is(err, context.Canceled) {
			t.Errorf("%T, giving up on a reply: %s: %v", channel, classOf(err), err)
		}
	}
	s.Close()
	for _, channel := range both {
		if _, err := channel.Send(t.Context(), viewtest.Refund()); classOf(err) != notify.Unavailable || strings.Contains(err.Error(), hookKey) {
			t.Errorf("%T, with no server: %s: %v", channel, classOf(err), err)
		}
	}
	if _, err := slack.Webhook("::"+hookKey).Send(t.Context(), viewtest.Refund()); classOf(err) != notify.BadDestination || strings.Contains(err.Error(), hookKey) {
		t.Errorf("with a broken address: %v", err)
	}
}

func TestRejectedMessageGoesAgainAsBareText(t *testing.T) {
	s, config := workspace(t)
	s.Before(func(c slacktest.Call) *slacktest.Fault {
		if len(c.Args.Get("blocks")) > len("[]") {
			return slacktest.Code("invalid_blocks")
		}
		return nil
	})
	channel := slack.NewClient(config).Channel(oncall)
	if err := channel.Edit(t.Context(), send(t, channel, viewtest.Refund()), viewtest.Resolved()); err != nil {
		t.Fatal(err)
	}
	send(t, slack.Webhook(s.WebhookURL(oncall)), viewtest.Refund())
	for _, m := range append(s.Posts(), s.Updates()...) {
		if !strings.Contains(m.Text, "Do not request the refund again") || !strings.Contains(m.Text, "May have changed") || (m.Metadata == nil) != m.Webhook {
			t.Errorf("the minimal form is %+v", m)
		}
	}

	s.Before(slacktest.Times(1, "chat.postMessage", slacktest.Code("metadata_too_large")))
	send(t, channel, viewtest.Refund())
	if m := s.Posts()[2]; m.Metadata != nil {
		t.Errorf("refused metadata was sent again: %s", m.Metadata)
	}
}

func TestFind(t *testing.T) {
	s, config := workspace(t)
	channel, start := slack.NewClient(config).Channel(oncall), time.Now()
	post := func(key string, thread notify.Ref) notify.Ref {
		n := viewtest.Examples()["erased"]
		n.Key, n.Thread, n.Purpose = key, thread, notify.FollowUp
		return send(t, channel, n)
	}
	parent := post("parent", notify.Ref{})
	inChannel, inThread := map[string]notify.Ref{"parent": parent}, map[string]notify.Ref{"parent": parent}
	for i := range 250 { // More than a page.
		key := fmt.Sprint("key.", i)
		inChannel[key], inThread["re."+key] = post(key, notify.Ref{}), post("re."+key, parent)
	}
	post("key.0", notify.Ref{}) // Of two copies, the first counts.

	s.After(slacktest.Times(1, "chat.postMessage", slacktest.Reset()))
	doubted := viewtest.Refund()
	if _, err := channel.Send(t.Context(), doubted); classOf(err) != notify.Doubtful {
		t.Fatalf("got %v", err)
	}
	inChannel[doubted.Key] = notify.Ref{Channel: oncall, ID: s.Showing("48213")[0].TS}

	for thread, want := range map[notify.Ref]map[string]notify.Ref{{}: inChannel, parent: inThread} {
		if got, err := channel.Find(t.Context(), thread, start); err != nil || !maps.Equal(got, want) {
			t.Errorf("in %+v: found %d of %d, error %v", thread, len(got), len(want), err)
		}
		if got, err := channel.Find(t.Context(), thread, start.Add(time.Hour)); err != nil || len(got) > 0 {
			t.Errorf("in %+v, in the future: found %d, error %v", thread, len(got), err)
		}
		s.Before(slacktest.Always(slacktest.Empty()))
		if _, err := channel.Find(t.Context(), thread, start); classOf(err) != notify.Unavailable {
			t.Errorf("in %+v, an empty reply passes for an empty history: %v", thread, err)
		}
		s.Before(nil)
	}

	s.Before(slacktest.Always(slacktest.Status(200,
		`{"ok":true,"messages":[{"ts":"1.1","bot_id":"B0OTHER","metadata":{"event_type":"handoff_notice","event_payload":{"key":"k"}}}]}`)))
	if got, err := channel.Find(t.Context(), notify.Ref{}, time.Time{}); err != nil || len(got) > 0 {
		t.Errorf("another app's message counts as ours: %v, %v", got, err)
	}
}

func TestCheck(t *testing.T) {
	for name, tt := range map[string]struct {
		breaks func(*slacktest.Server, *slack.Config)
		want   string
	}{
		"sound":      {func(*slacktest.Server, *slack.Config) {}, ""},
		"no token":   {func(_ *slacktest.Server, c *slack.Config) { c.Token = "" }, "copy the bot token"},
		"bad token":  {func(_ *slacktest.Server, c *slack.Config) { c.Token += "x" }, "copy a current token"},
		"app token":  {func(_ *slacktest.Server, c *slack.Config) { c.AppToken = c.Token }, "connections:write"},
		"no hello":   {func(s *slacktest.Server, _ *slack.Config) { s.SetSocketMode(false) }, "turn on Socket Mode"},
		"not joined": {func(s *slacktest.Server, _ *slack.Config) { s.SetChannel(oncall, slacktest.NotJoined) }, "/invite"},
		"archived":   {func(s *slacktest.Server, _ *slack.Config) { s.SetChannel(oncall, slacktest.Archived) }, "unarchive"},
		"missing":    {func(s *slacktest.Server, _ *slack.Config) { s.SetChannel(oncall, slacktest.Missing) }, "channel's id"},
		"no history": {func(s *slacktest.Server, _ *slack.Config) { s.SetScopes("chat:write", "channels:read") }, "channels:history"},
		"no posting": {func(s *slacktest.Server, _ *slack.Config) { s.SetScopes("channels:history", "channels:read") }, "chat:write"},
		"down":       {func(s *slacktest.Server, c *slack.Config) { s.Close(); c.AppToken = "" }, "check api_url"},
	} {
		t.Run(name, func(t *testing.T) {
			s, config := workspace(t)
			tt.breaks(s, &config)
			faults := slack.NewClient(config).Check(t.Context(), []string{oncall, "C0OTHER"})
			if len(faults) != min(len(tt.want), 1) || !strings.Contains(fmt.Sprint(faults), tt.want) || len(s.Posts()) > 0 {
				t.Errorf("got %q, want one fault with %q", faults, tt.want)
			}
		})
	}
}

// BenchmarkSend includes the server's reading of the request, in the same process.
func BenchmarkSend(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"ok":true,"channel":"C0ONCALL","ts":"1.000001"}`)
	}))
	defer server.Close()
	channel := slack.NewClient(slack.Config{SigningSecret: "s", APIURL: server.URL}).Channel(oncall)
	huge := viewtest.Refund()
	for step := 4; step <= 5000; step++ {
		huge.Handoff.Card.Actions = append(huge.Handoff.Card.Actions,
			card.Action{Step: step, Action: "Tagged a row", Result: card.ResultSuccess, ChangedState: new(step%2 == 0)})
	}
	for name, n := range map[string]notify.Notice{"typical": viewtest.Refund(), "5000 actions": huge} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := channel.Send(b.Context(), n); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
