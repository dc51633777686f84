package slack_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

// desk records acts, or refuses them all.
type desk struct {
	mu      sync.Mutex
	handoff *card.Handoff
	refusal error
	acts    []slack.Act
}

func (d *desk) Act(_ context.Context, act slack.Act) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.refusal == nil {
		d.acts = append(d.acts, act)
	}
	return d.refusal
}

func (d *desk) Handoff(context.Context, string) (*card.Handoff, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.handoff, nil
}

func (d *desk) set(h *card.Handoff, refusal error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handoff, d.refusal = h, refusal
}

// expect wants the acts since it was last called.
func (d *desk) expect(t *testing.T, want ...slack.Act) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range want {
		want[i].UserID, want[i].UserName, want[i].Channel = "U0ANNA", "u0anna", oncall
	}
	if !slices.Equal(d.acts, want) {
		t.Errorf("stored %+v, want %+v", d.acts, want)
	}
	d.acts = nil
}

// fixture is Anna in a workspace whose app is listening.
type fixture struct {
	*testing.T
	slack   *slacktest.Server
	channel notify.Editor
	desk    *desk
	anna    *slacktest.Person
}

func newFixture(t *testing.T, socket bool) fixture {
	s, config := workspace(t)
	client := slack.NewClient(config)
	sc := fixture{T: t, slack: s, channel: client.Channel(oncall), desk: &desk{}}
	if !socket {
		app := httptest.NewServer(client.Interactions(sc.desk, zerolog.Nop()))
		t.Cleanup(app.Close)
		sc.anna = s.OverHTTP("U0ANNA", app.URL)
		return sc
	}
	ended := make(chan error)
	go func() { ended <- client.RunSocket(t.Context(), sc.desk, zerolog.Nop()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Errorf("RunSocket: %v", err)
		}
	})
	sc.anna = s.OverSocket("U0ANNA")
	return sc
}

func eachTransport(t *testing.T, test func(fixture)) {
	t.Run("HTTP", func(t *testing.T) { test(newFixture(t, false)) })
	t.Run("Socket Mode", func(t *testing.T) { test(newFixture(t, true)) })
}

func last[T any](list []T) T { return list[len(list)-1] }

func (s fixture) post(n notify.Notice) slacktest.Message {
	s.desk.set(n.Handoff, nil)
	send(s.T, s.channel, n)
	return last(s.slack.Posts())
}

func (s fixture) wait(holds func() bool) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 30*time.Second)
	defer cancel()
	if err := s.slack.Wait(ctx, holds); err != nil {
		s.Fatal(err)
	}
}

func (s fixture) press(m slacktest.Message, action slack.ActKind) {
	s.Helper()
	if err := s.anna.Press(s.Context(), m, string(action)); err != nil {
		s.Fatal(err)
	}
}

// submit returns the error that the latest modal then shows.
func (s fixture) submit(decision, note string) string {
	s.Helper()
	values := map[string]string{"note": note}
	if decision != "" {
		values["decision"] = decision
	}
	shown := s.fill(values)
	return shown["decision"] + shown["note"]
}

// fill submits the latest modal, and returns the errors that it then shows.
func (s fixture) fill(values map[string]string) map[string]string {
	s.Helper()
	shown, err := s.anna.Submit(s.Context(), last(s.slack.Modals()), values)
	if err != nil {
		s.Fatal(err)
	}
	return shown
}

func (s fixture) told(text string) {
	s.Helper()
	s.wait(func() bool {
		return slices.ContainsFunc(s.slack.Ephemerals(), func(m slacktest.Message) bool {
			return m.User == "U0ANNA" && strings.Contains(m.Text, text) && len(m.Pings) == 0
		})
	})
}

func TestAClickIsStoredBeforeItsAck(t *testing.T) {
	eachTransport(t, func(s fixture) {
		n := viewtest.Examples()["revised"]
		m := s.post(n)
		for _, kind := range []slack.ActKind{slack.ActClaim, slack.ActTakeover, slack.ActRelease, slack.ActContinue, slack.ActDone, slack.ActReject} {
			s.press(m, kind)
			s.desk.expect(s.T, slack.Act{Kind: kind, ID: n.Handoff.ID, Revision: 2})
		}
		m = s.post(viewtest.Storm())
		for _, kind := range []slack.ActKind{slack.ActStormClaim, slack.ActStormContinue} {
			s.press(m, kind)
			s.desk.expect(s.T, slack.Act{Kind: kind, ID: "s4hd82", Version: 512})
		}
	})
}

func TestARefusalIsShownToWhoeverClicked(t *testing.T) {
	eachTransport(t, func(s fixture) {
		m := s.post(viewtest.Refund())
		s.desk.set(nil, errors.New("claimed by <!channel>"))
		s.press(m, slack.ActClaim)
		s.told("Claimed by &lt;!channel&gt;")
	})
}

func TestAnswerWithANote(t *testing.T) {
	eachTransport(t, func(s fixture) {
		n := viewtest.Refund()
		m := s.post(n)
		s.press(m, "note")
		if modal := last(s.slack.Modals()); !strings.Contains(modal.Words, n.Handoff.Card.Goal) {
			s.Errorf("the modal reads %q", modal.Words)
		}
		if s.submit("", "Hm") == "" {
			s.Error("a decision is chosen by default")
		}
		s.desk.set(n.Handoff, errors.New("the note holds a secret"))
		if shown := s.submit("continue", "hunter2"); shown != "The note holds a secret" {
			s.Errorf("the modal shows %q", shown)
		}
		s.desk.set(n.Handoff, nil)
		if shown := s.submit("reject", " Too late\n"); shown != "" {
			s.Errorf("the modal shows %q", shown)
		}
		s.desk.expect(s.T, slack.Act{Kind: slack.ActReject, ID: n.Handoff.ID, Revision: 1, Note: "Too late"})

		s.desk.set(viewtest.Examples()["revised"].Handoff, nil)
		s.press(m, "note")
		s.told("has revised this card")
		s.desk.set(viewtest.Resolved().Handoff, nil)
		s.press(m, "note")
		s.told("no longer waits")
		s.desk.set(n.Handoff, nil)
		s.slack.Before(slacktest.Times(1, "views.open", slacktest.Code("expired_trigger_id")))
		s.press(m, "note")
		s.told("Press the button again")
	})
}

func TestMissingInputContinuesOnlyWithANote(t *testing.T) {
	eachTransport(t, func(s fixture) {
		n := viewtest.Russian()
		s.press(s.post(n), slack.ActContinue)
		if shown := s.submit("", "  "); !strings.Contains(shown, "не сможет продолжить") {
			s.Errorf("the modal shows %q", shown)
		}
		s.desk.expect(s.T)
		s.submit("", "101000")
		s.desk.expect(s.T, slack.Act{Kind: slack.ActContinue, ID: n.Handoff.ID, Revision: 1, Note: "101000"})
	})
}

func TestSocketModeReconnects(t *testing.T) {
	s := newFixture(t, true)
	n := viewtest.Refund()
	m := s.post(n)
	for _, interrupt := range []func(){s.slack.Reconnect, s.slack.DropSockets} {
		s.wait(func() bool { return s.slack.Sockets() == 2 })
		s.slack.Before(slacktest.Times(1, "apps.connections.open", slacktest.Status(503, "")))
		interrupt()
		s.press(m, slack.ActClaim)
		s.desk.expect(t, slack.Act{Kind: slack.ActClaim, ID: n.Handoff.ID, Revision: 1})
	}
}

func TestSocketModeSurvivesAMessageThatTheLibraryCannotRead(t *testing.T) {
	s := newFixture(t, true)
	n := viewtest.Refund()
	m := s.post(n)
	m.Blocks = []byte(`[{"type":"section","text":7}]`)
	s.press(m, slack.ActDone)
	s.desk.expect(t, slack.Act{Kind: slack.ActDone, ID: n.Handoff.ID, Revision: 1})
}

func TestSocketModeGivesUpOnABadToken(t *testing.T) {
	_, config := workspace(t)
	for _, config.AppToken = range []string{"", "wrong", config.Token} {
		if err := slack.NewClient(config).RunSocket(t.Context(), &desk{}, zerolog.Nop()); classOf(err) != notify.BadCredentials {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlySignedAndRecentRequestsCount(t *testing.T) {
	click := url.Values{"payload": {`{"type":"block_actions","user":{"id":"U1"},"actions":[{"action_id":"done","value":"id 1 en -"}]}`}}.Encode()
	huge, now := click+"&pad="+strings.Repeat("x", 1<<20), time.Now()
	for name, tt := range map[string]struct {
		secret string
		header http.Header
		body   string
		status int
	}{
		"sound":        {"secret", slacktest.Sign("secret", now, click), click, 200},
		"unsigned":     {"secret", http.Header{}, click, 401},
		"wrong secret": {"secret", slacktest.Sign("other", now, click), click, 401},
		"no secret":    {"", slacktest.Sign("", now, click), click, 401},
		"altered":      {"secret", slacktest.Sign("secret", now, click), click + "&", 401},
		"replayed":     {"secret", slacktest.Sign("secret", now.Add(-6*time.Minute), click), click, 401},
		"postdated":    {"secret", slacktest.Sign("secret", now.Add(10*time.Minute), click), click, 401},
		"huge":         {"secret", slacktest.Sign("secret", now, huge), huge, 413},
		"no payload":   {"secret", slacktest.Sign("secret", now, "payload=%7B"), "payload=%7B", 400},
	} {
		d, response := &desk{}, httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(tt.body))
		request.Header = tt.header
		slack.NewClient(slack.Config{SigningSecret: tt.secret}).Interactions(d, zerolog.Nop()).ServeHTTP(response, request)
		if response.Code != tt.status || (len(d.acts) == 1) != (tt.status == 200) {
			t.Errorf("%s: status %d with %d acts, want %d", name, response.Code, len(d.acts), tt.status)
		}
	}
}
