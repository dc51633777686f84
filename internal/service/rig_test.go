package service_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// In these tests, everyone's token is their name and "-token".
const dave = `  - {name: dave, email: dave@example.com, slack: U0DAVE, teams: payments, token: dave-token}` + "\n"

const company = `
storage: {sync: 1m, encrypt: false}
people:
  - {name: alice, email: alice@example.com, slack: U0ALICE, teams: payments, token: alice-token}
  - {name: carol, email: carol@example.com, slack: U0CAROL, teams: payments, token: carol-token}
` + dave + `  - {name: fred, email: fred@example.com, slack: U0FRED, teams: finance, token: fred-token}
  - {name: bob, email: bob@example.com, slack: U0BOB, teams: infra, token: bob-token}
  - {name: vera, email: vera@example.com, slack: U0VERA, role: auditor, token: vera-token}
  - {name: ivan, email: ivan@example.com, slack: U0IVAN, role: auditor, teams: payments, token: ivan-token}
  - {name: root, email: root@example.com, slack: U0ROOT, role: admin, token: root-token}
  - {name: boss, email: boss@example.com, slack: U0BOSS, role: admin, teams: payments, token: boss-token}
tokens:
  - {name: billing, role: agent, token: billing-token}
  - {name: ops, role: agent, token: ops-token}
  - {name: script, role: responder, token: script-token}
approvals:
  - {tool: "refund*", arguments: {amount: "> 1000"}, count: 2, team: payments}
  - {tool: "refund*", arguments: {amount: "> 10000"}, count: 1, team: finance}
`

const routes = `routes: [{labels: {team: none}, to: console}, {agent: billing, team: payments, to: console}, {to: console}]` + "\n"

type rig struct {
	*apptest.Service
	t *testing.T
}

func start(t *testing.T, yaml string) rig {
	t.Parallel()
	return rig{apptest.Start(t, yaml), t}
}

func refund(id string, amount int, more string) []byte {
	return fmt.Appendf(nil, `{"handoff_id":%q,"goal":"Refund an order","ask":{"tool":"refund_order","arguments":{"amount":%d},
		"fields":{"amount":{"type":"number","minimum":0},"to":{"type":"string"}}%s}}`, id, amount, more)
}

// send returns the card's path.
func (g rig) send(agent string, body []byte) string {
	g.t.Helper()
	return "/v1/handoffs/" + apptest.Must[card.Verdict](g.Service, agent+"-token", http.MethodPost, "/v1/handoffs", body).ID
}

func (g rig) show(who, path string) card.Handoff {
	g.t.Helper()
	return apptest.Must[card.Handoff](g.Service, who+"-token", http.MethodGet, path, nil)
}

// post returns the card, and the status with the rule and the field of each error.
func (g rig) post(who, path, body string) (h card.Handoff, result string) {
	g.t.Helper()
	status, text := g.Call(who+"-token", http.MethodPost, path, []byte(body))
	var failure web.Failure
	_, _ = json.Unmarshal(text, &h), json.Unmarshal(text, &failure)
	result = fmt.Sprint(status)
	for _, p := range failure.Errors {
		result = strings.TrimSpace(result + " " + p.Rule + " " + p.Path)
	}
	return h, result
}

func (g rig) want(want, who, path, body string) card.Handoff {
	g.t.Helper()
	h, got := g.post(who, path, body)
	if got != want {
		g.t.Errorf("%s posts %s to %s: got %s, want %s", who, body, path, got, want)
	}
	return h
}

// approve answers continue to revision 1, with more members of the body.
func (g rig) approve(want, who, path, more string) card.Handoff {
	g.t.Helper()
	return g.want(want, who, path+"/resolve", `{"decision":"continue","revision":1`+more+`}`)
}
