package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

func TestSocketModeOutagesShowAndPass(t *testing.T) {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	slack.Before(slacktest.Times(2, "apps.connections.open", slacktest.Status(http.StatusNotFound, "")))
	s := apptest.Start(t, fmt.Sprintf("slack: {token: %q, app_token: %q, api_url: %q}", slack.Token, slack.AppToken, slack.APIURL()))
	gauge := func(want string) {
		t.Helper()
		apptest.Until(t, "the gauge is "+want, func() bool {
			_, metrics := s.Call("", http.MethodGet, "/metrics", nil)
			return strings.Contains(string(metrics), "\nhandoff_slack_socket_down "+want+"\n")
		})
	}
	gauge("0")
	slack.SetSocketMode(false)
	gauge("1")
	apptest.Until(t, "the log has the cause", func() bool { return strings.Contains(s.Output.String(), "link_disabled: turn on Socket Mode") })
	slack.SetSocketMode(true)
	gauge("0")
}

func TestADirectMessageWithAnUnknownOutcomeIsNotSentTwice(t *testing.T) {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	slack.After(slacktest.Times(1, "chat.postMessage", slacktest.Reset()))
	s := apptest.Start(t, fmt.Sprintf("slack: {token: %q, api_url: %q}\ndestinations: {anna: {slack: W0ANNA}}", slack.Token, slack.APIURL()))
	id := s.Submit(apptest.Card("D1")).ID
	apptest.Until(t, "the card is posted", func() bool { return len(slack.Posts()) > 0 })
	s.Call("", http.MethodPost, "/v1/handoffs/"+id+"/claim", []byte(`{"by":"anna"}`))
	apptest.Until(t, "its message is edited", func() bool { return len(slack.Updates()) > 0 })
	if copies := len(slack.Showing("D1 Renew")); copies != 1 {
		t.Errorf("%d copies", copies)
	}
}
