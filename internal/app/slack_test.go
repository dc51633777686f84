package app_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// channel is a service that posts to Slack.
type channel struct {
	*testing.T
	ctx     context.Context
	service *apptest.Service
	slack   *slacktest.Server
	person  func(id string) *slacktest.Person
}

// newChannel starts a service that takes clicks by the credential named transport.
func newChannel(t *testing.T, transport, config string) channel {
	ctx, cancel := context.WithTimeout(t.Context(), apptest.Patience)
	t.Cleanup(cancel)
	c := channel{T: t, ctx: ctx, slack: slacktest.New()}
	t.Cleanup(c.slack.Close)
	credential := c.slack.AppToken
	c.person = c.slack.OverSocket
	if transport == "signing_secret" {
		credential = c.slack.SigningSecret
		c.person = func(id string) *slacktest.Person { return c.slack.OverHTTP(id, c.service.URL+"/slack/interactions") }
	}
	c.service = apptest.Start(t, fmt.Sprintf("slack: {token: %q, %s: %q, api_url: %q, posts_per_second: 0}\n%s",
		c.slack.Token, transport, credential, c.slack.APIURL(), config))
	return c
}

// overBothTransports runs a test in a channel where Anna and Boris may answer.
func overBothTransports(t *testing.T, test func(channel)) {
	overBothTransportsWith(t, `destinations: {oncall: {slack: C0ONCALL, responders: [U0ANNA, U0BORIS]}}`, test)
}

func overBothTransportsWith(t *testing.T, config string, test func(channel)) {
	for _, transport := range []string{"signing_secret", "app_token"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			test(newChannel(t, transport, config))
		})
	}
}

func (c channel) await(what string, holds func() bool) {
	c.Helper()
	if c.slack.Wait(c.ctx, holds) != nil {
		c.Fatalf("gave up waiting for %s", what)
	}
}

// showing waits until a message shows a text, and returns it as it then reads.
func (c channel) showing(text string) slacktest.Message {
	c.Helper()
	c.await("a message with "+text, func() bool { return len(c.slack.Showing(text)) > 0 })
	return c.slack.Latest(c.slack.Showing(text)[0])
}

func (c channel) press(user string, m slacktest.Message, action string) {
	c.Helper()
	if err := c.person(user).Press(c.ctx, m, action); err != nil {
		c.Fatal(err)
	}
}

func (c channel) refused(user string, m slacktest.Message, action, why string) {
	c.Helper()
	before := len(c.slack.Ephemerals())
	c.press(user, m, action)
	c.await("a refusal", func() bool { return len(c.slack.Ephemerals()) > before })
	if told := c.slack.Ephemerals()[before]; told.User != user || !strings.Contains(told.Text+told.Words, why) {
		c.Errorf("%s was told %q, want %q", told.User, told.Text, why)
	}
}

func TestClicksInSlack(t *testing.T) {
	overBothTransports(t, func(c channel) {
		request := apptest.Card("Alpha")
		id, first := c.service.Submit(request).ID, c.showing("Alpha")
		c.refused("U0GUEST", first, "continue", "not among those who may answer")
		c.press("U0ANNA", first, "claim")
		if owner := c.service.Show(id).Owner; owner != "slack:U0ANNA (u0anna)" { // It was stored before the ack.
			c.Errorf("the owner is %q", owner)
		}
		c.refused("U0BORIS", first, "claim", "U0ANNA")
		c.await("the button to take over", func() bool { _, ok := c.slack.Latest(first).Button("takeover"); return ok })
		c.press("U0BORIS", c.slack.Latest(first), "takeover")

		request.CurrentState = "Half of it is renewed"
		c.service.Submit(request)
		c.refused("U0BORIS", first, "continue", "revision 2")
		c.press("U0ANNA", c.showing("Half of it"), "continue")
		if a := c.service.Show(id).Answer; a == nil || a.Revision != 2 || a.Decision != card.DecisionContinue || !strings.Contains(a.By, "U0ANNA") {
			c.Errorf("the answer is %+v", a)
		}
		c.await("the buttons to go", func() bool { return len(c.slack.Latest(first).Buttons) == 0 })
	})
}

func TestMissingInputIsGivenInAModal(t *testing.T) {
	overBothTransports(t, func(c channel) {
		request := apptest.Card("Alpha")
		request.Reason.Code = card.CodeRequiredInputMissing
		id := c.service.Submit(request).ID
		c.press("U0ANNA", c.showing("Alpha"), "continue")
		c.await("the modal", func() bool { return len(c.slack.Modals()) > 0 })
		for _, note := range []string{"token=" + strings.Repeat("k3Y", 8), "Use the zone shop.example.com"} {
			problems, err := c.person("U0ANNA").Submit(c.ctx, c.slack.Modals()[0], map[string]string{"note": note})
			answer := c.service.Show(id).Answer
			if secret := strings.HasPrefix(note, "token"); err != nil || secret != (len(problems) > 0) || secret != (answer == nil) || !secret && answer.Note != note {
				c.Errorf("note %q: problems %v, answer %+v, error %v", note, problems, answer, err)
			}
		}
	})
}
