package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func request(t *testing.T, s *apptest.Service, method, path string, header map[string]string, body []byte) (*http.Response, []byte) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range header {
		r.Header.Set(name, value)
	}
	r.Host, r.Close = r.Header.Get("Host"), true
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply, text
}

func TestTheThreeModesAndABareCard(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	c, other := apptest.JSON(t, apptest.Card("A")), apptest.Card("A")
	other.Goal = "Another goal"
	event := apptest.Event(card.TypeRequested, "e1", c)
	key := map[string]string{"Idempotency-Key": "k1"}
	for _, tt := range []struct {
		header map[string]string
		body   []byte
		want   string
	}{
		{map[string]string{"Content-Type": "application/cloudevents+json"}, event, "201 opened"},
		{map[string]string{"Ce-Specversion": "1.0", "Ce-Id": "e1", "Ce-Source": apptest.Source, "Ce-Type": card.TypeRequested}, c, "200 duplicate"},
		{map[string]string{"Content-Type": "application/cloudevents-batch+json"}, fmt.Appendf(nil, "[%s,{},%s]", event, apptest.Event("t", "e2", apptest.JSON(t, other))), "200 duplicate refused revised"},
		{map[string]string{"Content-Type": "application/cloudevents-batch+json"}, []byte("[]"), "200"},
		{key, c, "201 opened"},
		{nil, apptest.JSON(t, other), "200 revised"},
		{key, c, "200 duplicate"},
		{nil, nil, "422 refused"},
	} {
		reply, text := request(t, s, http.MethodPost, "/v1/handoffs", tt.header, tt.body)
		if text[0] == '{' {
			text = fmt.Appendf(nil, "[%s]", text)
		}
		var verdicts []card.Verdict
		if err := json.Unmarshal(text, &verdicts); err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(reply.StatusCode)
		for _, v := range verdicts {
			got += " " + string(v.Outcome)
		}
		if got != tt.want {
			t.Errorf("%v: got %s, want %s", tt.header, text, tt.want)
		}
	}
}

func TestOneAgentsFloodHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, tokens+"limits: {events_per_second: 0.001, burst: 2}")
	for i, tt := range []struct {
		token string
		want  int
	}{{"agent-token", 201}, {"agent-token", 201}, {"agent-token", 429}, {"rival-token", 201}} {
		reply, _ := request(t, s, http.MethodPost, "/v1/handoffs", map[string]string{"Authorization": "Bearer " + tt.token}, apptest.JSON(t, apptest.Card(fmt.Sprint(i))))
		if reply.StatusCode != tt.want || (reply.Header.Get("Retry-After") != "") != (tt.want == 429) {
			t.Errorf("request %d: %s, Retry-After %q", i, reply.Status, reply.Header.Get("Retry-After"))
		}
	}
}

func TestAWrongPathOrMethodFailsInJSON(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	for _, tt := range [][3]string{
		{http.MethodPost, "/v1/handoff", "404 no_route "},
		{http.MethodPut, "/v1/handoffs", "405 bad_method POST, GET"},
		{http.MethodGet, "/v1/handoffs/abcd/claim", "405 bad_method POST"},
	} {
		reply, text := request(t, s, tt[0], tt[1], nil, nil)
		var f web.Failure
		if err := json.Unmarshal(text, &f); err != nil || fmt.Sprint(reply.StatusCode, " ", f.Errors[0].Rule, " ", reply.Header.Get("Allow")) != tt[2] {
			t.Errorf("%s %s: %s %s, want %s", tt[0], tt[1], reply.Status, text, tt[2])
		}
	}
}
