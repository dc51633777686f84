package slack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/testing/hooktest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

func TestAWebhookSucceedsOnAny2xxThatNamesNoError(t *testing.T) {
	for _, tt := range []struct {
		status int
		reply  string
		fails  bool
	}{
		{200, "ok", false}, {204, "", false}, {200, "1", false}, {202, "Accepted", false}, {200, "{}", false},
		{200, `{"success":true}`, false}, {200, `{"ok":true,"error":""}`, false}, {200, `{"error":false}`, false},
		{200, `{"event":"message","message":"` + strings.Repeat("x", 9000) + `"}`, false},
		{200, `{"ok":false}`, true}, {200, `{"success":false}`, true}, {200, `{"error":"No such room"}`, true}, {200, "no_service", true},
	} {
		server := hooktest.Start(t, hooktest.Always(tt.status, tt.reply))
		if _, err := slack.Webhook(server.URL).Send(t.Context(), viewtest.Refund()); (err != nil) != tt.fails {
			t.Errorf("%d %.40s: %v", tt.status, tt.reply, err)
		}
	}
}

func TestAWebhooksTextHasNoBareMention(t *testing.T) {
	s, _ := workspace(t)
	n := viewtest.Refund()
	n.Handoff.Card.Goal, n.Mention = "Tell @channel and <@all", []string{"U0ANNA"}
	send(t, slack.Webhook(s.WebhookURL(oncall)), n)
	if text := s.Posts()[0].Text; strings.Contains(text, "@channel") || strings.Contains(text, "@all") || !strings.Contains(text, "<@U0ANNA>") {
		t.Errorf("the text is %q", text)
	}
}

func TestTheUnsignedSSLCheckPassesAndDoesNothing(t *testing.T) {
	const click = `&payload={"type":"block_actions","user":{"id":"U1"},"actions":[{"action_id":"done","value":"id 1 en -"}]}`
	for _, body := range []string{"ssl_check=1&token=x", "ssl_check=1" + click} {
		d, response := &desk{}, httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		slack.NewClient(slack.Config{SigningSecret: "secret"}).Interactions(d, zerolog.Nop()).ServeHTTP(response, request)
		if response.Code != http.StatusOK || len(d.acts) > 0 {
			t.Errorf("%s: status %d with %d acts", body, response.Code, len(d.acts))
		}
	}
}

func TestDirectMessages(t *testing.T) {
	for _, user := range []string{"U0ANNA", "W0ANNA"} {
		s, config := workspace(t)
		n, began := viewtest.Refund(), time.Now()
		ref := send(t, slack.NewClient(config).Channel(user), n)

		restarted := slack.NewClient(config)
		found, err := restarted.Channel(user).Find(t.Context(), notify.Ref{}, began)
		if err != nil || found[n.Key] != ref || ref.Channel != slacktest.Direct(user) {
			t.Errorf("posted %v, and found %v, %v", ref, found, err)
		}
		if err := restarted.Channel(user).Edit(t.Context(), ref, viewtest.Resolved()); err != nil {
			t.Error(err)
		}
		n.Thread, n.Purpose = ref, notify.FollowUp
		send(t, restarted.Channel(user), n)
		if _, err := restarted.Channel("U0BORIS").Send(t.Context(), n); classOf(err) != notify.Gone {
			t.Errorf("a message for Boris went to Anna's thread: %v", err)
		}

		if faults := restarted.Check(t.Context(), []string{user, ref.Channel}); len(faults) > 0 {
			t.Errorf("got %v", faults)
		}
		s.SetScopes("chat:write")
		if faults := fmt.Sprint(restarted.Check(t.Context(), []string{user})); !strings.Contains(faults, "im:write") || !strings.Contains(faults, "im:history") {
			t.Errorf("got %s", faults)
		}
		send(t, restarted.Channel(user), n) // Posting needs neither.
	}
}
