package audit_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestReplayFollowsAnApprovalToItsEffect(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, `
tokens: [{name: billing, role: agent, token: of-billing}, {name: ops, role: agent, token: of-ops}, {name: vera, role: auditor, token: of-vera}]
people: [{name: alice, teams: [payments], token: of-alice}]
routes: [{agent: billing, team: payments, to: [console]}, {to: [console]}]`)
	ids := map[string]string{}
	run := func(name, agent, tool, result string) {
		ask := fmt.Appendf(nil, `{"goal": %q, "ask": {"tool": %q, "arguments": {"amount": 400}, "fields": {"amount": {"type": "number"}}}}`, name, tool)
		id := apptest.Must[card.Verdict](s, "of-"+agent, http.MethodPost, "/v1/handoffs", ask).ID
		ids[id] = name
		post := func(who, verb, body string) {
			apptest.Must[card.Handoff](s, "of-"+who, http.MethodPost, "/v1/handoffs/"+id+"/"+verb, []byte(body))
		}
		post("alice", "resolve", `{"decision": "continue", "revision": 1, "values": {"amount": 300}}`)
		post(agent, "consume", `{"revision": 1, "key": "k"}`)
		if result != "" {
			post(agent, "report", `{"revision": 1, "result": "`+result+`"}`)
		}
	}
	run("paid", "billing", "refund", "success")
	run("silent", "billing", "refund", "")
	run("broken", "ops", "restart", "failed")
	replay := func(query string, visit audit.Visit) {
		_, stream := s.Call("of-vera", http.MethodGet, "/v1/log?"+query, nil)
		need(t, audit.ReadStream(bytes.NewReader(stream), visit))
	}
	for query, want := range map[string]string{
		"tool=REFUND": "paid silent", "team=payments": "paid silent", "outcome=failed": "broken", "outcome=unreported": "silent",
		"outcome=continue": "paid silent broken", "tool=refund&outcome=success": "paid", "team=infra": "",
	} {
		var got []string
		replay(query, func(r *state.Record) error {
			if r.Type == state.Opened {
				got = append(got, ids[r.Subject])
			}
			return nil
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%s selects %v, want %s", query, got, want)
		}
	}
	if status, _ := s.Call("of-vera", http.MethodGet, "/v1/log?outcome=fine", nil); status != http.StatusBadRequest {
		t.Errorf("an unknown outcome gets %d", status)
	}

	var text bytes.Buffer
	table := succeed(audit.NewCSV(&text, "en", strings.TrimSpace))
	replay("outcome=success", table.Write)
	var got []string
	for _, row := range succeed(csv.NewReader(&text).ReadAll()) {
		if row[2] != "delivered" && row[2] != "noted" {
			got = append(got, row[2]+":"+strings.Join(row[13:], "|"))
		}
	}
	want := []string{
		"type:tool|team|outcome|approvers|shown|values", "opened:refund|payments||||", `resolved:refund|payments|continue|alice|whole|{"amount":300}`,
		"consumed:refund|payments||||", "reported:refund|payments|success|||",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestASearchOfTheLogFindsEveryPlace(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	const text = "pat.cus7781@example.com"
	typed, earlier := s.Submit(apptest.Card("Typed")).ID, s.Submit(revision("Waits for cus7781")).ID
	s.Submit(revision("Waits"))
	s.Submit(apptest.Card("Other"))
	act(t, s, typed, "resolve", web.Act{Decision: card.DecisionContinue, Revision: 1, Note: "Write to " + text})
	reported := s.Submit(apptest.Card("Reported")).ID
	act(t, s, reported, "resolve", web.Act{Decision: card.DecisionContinue, Revision: 1})
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+reported+"/report", []byte(`{"revision": 1, "result": "success", "summary": "Paid CUS7781"}`))
	s.Call("", http.MethodPost, "/v1/handoffs", []byte(`{"goal": "\u0063us7781"}`))

	search := func(text string) (ids []string, masked bool) {
		found := apptest.Must[service.LogSearch](s, "", http.MethodPost, "/v1/log/search", apptest.JSON(t, web.LogSearch{Text: text}))
		for _, m := range found.Matches {
			ids = append(ids, m.ID)
		}
		return ids, found.Masked
	}
	if got, _ := search("cus7781"); !slices.Equal(got, []string{earlier, typed, reported, s.Records(state.Refused)[0].Subject}) {
		t.Errorf("got %v", got)
	}
	if got, masked := search(text); !slices.Equal(got, []string{typed}) || !masked {
		t.Errorf("got %v, masked %t", got, masked)
	}
	if got, _ := search("checkpoint_every"); got != nil {
		t.Errorf("the configuration matches: %v", got)
	}
	search("neverseen")
	if strings.Contains(logText(s)+s.Output.String(), "neverseen") {
		t.Error("the text was recorded")
	}
}
