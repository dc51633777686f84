package apptest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Patience bounds every wait of a test. It is long, as it ends only tests that fail.
const Patience = time.Minute

// Card returns a card that draws no warning, with mark in its id and at the
// start of its goal. It changed nothing, and stopped on permission_denied.
func Card(mark string) *card.Card {
	return &card.Card{
		HandoffID: "task-" + mark, Goal: mark + " Renew the certificate of the shop",
		DoneWhen: "The shop serves a certificate that is valid for 90 days", CurrentState: "The old certificate is still in place",
		Reason: card.Reason{Code: card.CodePermissionDenied, Summary: "The DNS API refused the challenge record", Evidence: "POST /records returned HTTP 403"},
		Actions: []card.Action{
			{Step: 1, Action: "Read the certificate's dates", Result: card.ResultSuccess, ChangedState: new(false)},
			{Step: 2, Action: "Create the challenge record", Result: card.ResultFailed, ChangedState: new(false), Error: "HTTP 403"},
		},
		NextSteps:    []string{"Check that the renewal role may write DNS records; it should list records.write"},
		Verification: "Open the shop and read the certificate's end date",
	}
}

// JSON encodes a value.
func JSON[T any](t testing.TB, value T) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Call makes a request, with a token unless that is empty, and returns the
// reply's status and body.
func (s *Service) Call(token, method, path string, body []byte) (int, []byte) {
	s.t.Helper()
	status, text, err := s.Try(token, method, path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return status, text
}

// Try is like [Service.Call] for a reply that may break off.
func (s *Service) Try(token, method, path string, body []byte) (int, []byte, error) {
	r, err := http.NewRequest(method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	r.Close = true // A kept connection would not survive a restart.
	reply, err := s.client.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	return reply.StatusCode, text, err
}

// Must makes a request that has to succeed, and decodes the reply.
func Must[T any](s *Service, token, method, path string, body []byte) (reply T) {
	s.t.Helper()
	status, text := s.Call(token, method, path, body)
	if err := json.Unmarshal(text, &reply); err != nil || status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: status %d: %s", method, path, status, text)
	}
	return reply
}

// Submit sends a card to a service that has no tokens.
func (s *Service) Submit(c *card.Card) card.Verdict {
	s.t.Helper()
	return Must[card.Verdict](s, "", http.MethodPost, "/v1/handoffs", JSON(s.t, c))
}

// Show fetches a card from a service that has no tokens.
func (s *Service) Show(id string) card.Handoff {
	s.t.Helper()
	return Must[card.Handoff](s, "", http.MethodGet, "/v1/handoffs/"+id, nil)
}

// Until returns once a condition holds, for those that give no signal to wait on.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(Patience)
	for tick := time.Tick(20 * time.Millisecond); !holds(); {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		case <-tick:
		}
	}
}
