package web_test

import (
	"net/http"
	"slices"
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

// allowed names the roles that each route lets in, besides admin.
var allowed = map[string]string{
	"POST /v1/handoffs":               "agent",
	"GET /v1/handoffs":                "agent responder auditor",
	"GET /v1/handoffs/{id}":           "agent responder auditor",
	"POST /v1/handoffs/{id}/claim":    "responder",
	"POST /v1/handoffs/{id}/release":  "responder",
	"POST /v1/handoffs/{id}/resolve":  "responder",
	"POST /v1/handoffs/{id}/withdraw": "agent",
	"POST /v1/handoffs/{id}/consume":  "agent",
	"POST /v1/handoffs/{id}/report":   "agent",
	"GET /v1/answers":                 "agent",
	"POST /v1/drafts":                 "agent",
	"POST /v1/redrive":                "responder",
	"GET /v1/storms":                  "responder auditor",
	"GET /v1/storms/{id}":             "responder auditor",
	"POST /v1/storms/{id}/claim":      "responder",
	"POST /v1/storms/{id}/release":    "responder",
	"POST /v1/storms/{id}/continue":   "responder",
	"GET /v1/log":                     "auditor",
	"GET /v1/log/checkpoint":          "auditor",
	"GET /v1/stats":                   "responder auditor",
	"POST /v1/handoffs/{id}/erase":    "",
	"GET /v1/backup":                  "",
}

func TestEveryRoleOnEveryRoute(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, tokens)
	id := apptest.Must[card.Verdict](s, "agent-token", http.MethodPost, "/v1/handoffs", apptest.JSON(t, apptest.Card("A"))).ID
	for _, route := range s.Routes() {
		roles, known := allowed[route.Pattern]
		if !known {
			t.Errorf("say who may use %s", route.Pattern)
		}
		method, path, _ := strings.Cut(strings.Replace(route.Pattern, "{id}", id, 1), " ")
		for _, token := range []string{"", "wrong", "agent-token", "responder-token", "auditor-token", "admin-token"} {
			role, valid := strings.CutSuffix(token, "-token")
			status, reply := s.Call(token, method, path, nil)
			admitted := status != http.StatusUnauthorized && status != http.StatusForbidden
			agentAlone := strings.HasSuffix(path, "/consume") || strings.HasSuffix(path, "/report")
			if want := role == "admin" && !agentAlone || slices.Contains(strings.Fields(roles), role); admitted != want || !valid && status != http.StatusUnauthorized || status >= 500 {
				t.Errorf("%s with token %q: %d %.200s", route.Pattern, token, status, reply)
			}
		}
	}
}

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
