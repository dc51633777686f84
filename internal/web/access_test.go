package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const tokens = `
tokens:
  - {name: shop, role: agent, token: agent-token}
  - {name: rival, role: agent, token: rival-token}
  - {name: anna, role: responder, token: responder-token}
  - {name: ivan, role: auditor, token: auditor-token}
  - {name: root, role: admin, token: admin-token}
`

func TestAnAgentReachesOnlyItsOwnCards(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, tokens)
	c := apptest.Card("A")
	c.Objects = []card.Object{{Ref: "cert/1"}}
	mine := apptest.Must[card.Verdict](s, "agent-token", http.MethodPost, "/v1/handoffs", apptest.JSON(t, c)).ID
	theirs := apptest.Must[card.Verdict](s, "rival-token", http.MethodPost, "/v1/handoffs", apptest.JSON(t, c)).ID
	for _, call := range [][2]string{{"GET", theirs}, {"GET", theirs[:8]}, {"POST", theirs + "/withdraw"}} {
		if status, _ := s.Call("agent-token", call[0], "/v1/handoffs/"+call[1], nil); status != http.StatusNotFound {
			t.Errorf("%v: status %d", call, status)
		}
	}
	for _, path := range []string{"", "?agent=rival", "?q=certificate", "/" + mine} {
		if _, reply := s.Call("agent-token", http.MethodGet, "/v1/handoffs"+path, nil); strings.Contains(string(reply), theirs) {
			t.Errorf("%s shows another agent's card", path)
		}
	}
	if page := apptest.Must[web.Page](s, "auditor-token", http.MethodGet, "/v1/handoffs", nil); len(page.Handoffs) != 2 || len(page.Handoffs[0].Overlaps) != 1 {
		t.Errorf("the auditor sees %+v", page)
	}
	if h := apptest.Must[card.Handoff](s, "responder-token", http.MethodPost, "/v1/handoffs/"+mine+"/claim", []byte(`{"by":"someone else"}`)); h.Owner != "anna" {
		t.Errorf("the claim is %s's", h.Owner)
	}
}

func TestWithNoTokensOtherSitesAreKeptOut(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "public_url: https://handoff.example.com")
	for _, tt := range []struct {
		method, name, value string
		want                int
	}{
		{"GET", "Host", "rebound.example.net", 403},
		{"GET", "Host", "localhost.example.net:80", 403},
		{"GET", "Host", "localhost:8080", 200},
		{"GET", "Host", "[::1]:8080", 200},
		{"GET", "Host", "handoff.example.com", 200},
		{"POST", "Origin", "https://elsewhere.example.net", 403},
		{"POST", "Sec-Fetch-Site", "cross-site", 403},
		{"POST", "Sec-Fetch-Site", "same-origin", 422},
	} {
		reply, _ := request(t, s, tt.method, "/v1/handoffs", map[string]string{tt.name: tt.value}, nil)
		if reply.StatusCode != tt.want || !strings.Contains(reply.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: %s", tt, reply.Status)
		}
	}
}
