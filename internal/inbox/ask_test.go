package inbox_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

const (
	iban      = "DE89370400440532013000"
	otherIBAN = "GB29NWBK60161331926819"
)

const refund = `{"handoff_id": "refund", "goal": "Settle the complaint on order 1042", "labels": {"environment": "production"}, "actions": [], "ask": {
	"title": "Refund 400 EUR on order 1042", "tool": "refund_order", "requested_by": "carol@example.com",
	"arguments": {"order": "1042", "amount": 400, "currency": "EUR", "iban": "` + iban + `"},
	"fields": {
		"amount": {"type": "number", "minimum": 0, "maximum": 400},
		"iban": {"type": "string"},
		"method": {"type": "string", "title": "Pay back by", "oneOf": [{"const": "card", "title": "Card"}, {"const": "credit", "title": "Store credit"}]}
	}, "required": ["method"]}}`

// sendJSON sends a card with some texts replaced, given in pairs.
func (g *rig) sendJSON(text string, edits ...string) string {
	g.t.Helper()
	return apptest.Must[card.Verdict](g.Service, token("agent"), http.MethodPost, "/v1/handoffs", []byte(strings.NewReplacer(edits...).Replace(text))).ID
}

// wantValues checks what the agent gets.
func (g *rig) wantValues(id string, want card.Values) {
	g.t.Helper()
	a := apptest.Must[card.Handoff](g.Service, token("agent"), http.MethodGet, "/v1/handoffs/"+id, nil).Answer
	if a == nil || a.Decision != card.DecisionContinue || a.Values != want {
		g.t.Errorf("the answer is %+v, want continue with %s", a, want)
	}
}

func (p *page) holds(id, want string) *page {
	p.t.Helper()
	if got := attribute(p.element(id), "value"); got != want {
		p.t.Errorf("#%s holds %q, want %q", id, got, want)
	}
	return p
}

func (p *page) lacks(ids ...string) *page {
	p.t.Helper()
	for _, id := range ids {
		if p.find(id) != nil {
			p.t.Errorf("%s has #%s", p.Request.URL, id)
		}
	}
	return p
}

// withPeople gives the cards to a team, two of whom must approve a refund.
func withPeople() []string {
	people := "approvals: [{tool: \"refund_*\", count: 2, team: payments}]\npeople:\n" +
		"  - {name: alice, email: " + owner + ", slack: U0ALICE, teams: [payments], token: " + token("alice-") + "}\n"
	for name, team := range map[string]string{"boris": "payments", "carol": "payments", "david": "infra"} {
		people += "  - {name: " + name + ", email: " + name + "@example.com, teams: [" + team + "], token: " + token(name+"-") + "}\n"
	}
	return []string{"routes: [{to: owners}]", people + "routes: [{to: owners, team: payments}]"}
}

func TestAnAskIsEditedAndApprovedByAMailsLink(t *testing.T) {
	g := start(t)
	id := g.sendJSON(refund)
	g.signedIn("auditor").get("/").shows("row-"+id, "Refund 400 EUR on order 1042", "Needs approval")
	page := g.stranger().get(g.link(owner, "/cards/"+id)).shows("call", "refund_order", "amount 400", "currency EUR", "iban [masked:iban …3000]").
		shows("continue", "Approve").holds("field-0", "400").holds("field-1", "")

	page = page.press("continue", "value.amount", "4000", "value.iban", otherIBAN, "note", "Less").is(http.StatusUnprocessableEntity).
		shows("field-0-help", "400").shows("field-2-help", "a value is required").holds("field-0", "4000").holds("field-1", otherIBAN).shows("note", "Less")
	page = page.press("continue", "value.amount", "40,5", "value.method", "credit", "value.iban", "Bearer "+access.NewToken()).
		is(http.StatusUnprocessableEntity).shows("field-1-help", "holds a secret")
	page = page.press("claim", "value.iban", otherIBAN).is(http.StatusOK).holds("field-0", "40,5")
	page = page.press("continue").is(http.StatusOK, "Approved with changes", "amount: 400 → 40.5", "Store credit").shows("call", "amount 40.5")
	if strings.Contains(textOf(page.root), otherIBAN) {
		t.Error("the page shows the account that was typed")
	}
	g.wantValues(id, `{"amount":40.5,"iban":"`+otherIBAN+`","method":"credit"}`)

	apptest.Must[card.Handoff](g.Service, token("agent"), http.MethodPost, "/v1/handoffs/"+id+"/consume", []byte(`{"revision": 1, "key": "worker"}`))
	v := g.signedIn("auditor")
	v.get("/cards/"+id).is(http.StatusOK, "The agent took the answer")
	v.get("/stats").shows("outcomes", "Not reported1").follow("unreported-"+id+"-1").shows("call", "refund_order")
	apptest.Must[card.Handoff](g.Service, token("agent"), http.MethodPost, "/v1/handoffs/"+id+"/report", []byte(`{"revision": 1, "result": "failed", "summary": "The bank said no"}`))
	v.get("/cards/"+id).shows("head", "but it failed", "The bank said no")
}

func TestAnUntouchedFormChangesNothing(t *testing.T) {
	g := start(t)
	id := g.sendJSON(`{"goal": "Send", "ask": {"tool": "send", "arguments": {
		"body": "\nTwo\nlines ", "dos": "a\r\nb", "turned": "a\u202eb", "day": "tomorrow", "n": 1.50, "on": true, "tags": ["b", "a"], "size": "huge", "empty": "", "none": null
	}, "fields": {
		"body": {"type": "string"}, "dos": {"type": "string"}, "turned": {"type": "string"}, "day": {"type": "string", "format": "date"}, "n": {"type": "number"},
		"on": {"type": "boolean"}, "tags": {"type": "array", "items": {"enum": ["a", "b", "c"]}}, "size": {"type": "string", "enum": ["1", "2", "3", "4", "5", "6", "7"]},
		"empty": {"type": "string"}, "none": {"type": "string"}, "odd name.": {"type": "boolean"}
	}}}`)
	g.signedIn("responder").get("/cards/"+id).press("continue").is(http.StatusOK, "Approved as asked")
	g.wantValues(id, "")
}

func TestAnEditIsNeverDropped(t *testing.T) {
	g := start(t)
	id := g.sendJSON(refund)
	page := g.signedIn("responder").get("/cards/" + id)
	page.press("continue", "value.amount", "", "value.method", "card").is(http.StatusUnprocessableEntity).shows("field-0-help", "must be a number")
	page.press("continue", "value.amont", "40", "value.method", "card").is(http.StatusUnprocessableEntity, "no such field")

	// The revision is checked before the values, and the news covers both that were missed.
	g.sendJSON(refund, `"amount": 400`, `"amount": 300`)
	g.sendJSON(refund, `"amount": 400`, `"amount": 300`, `"iban": {"type": "string"},`, "")
	page = page.press("continue", "value.iban", otherIBAN).is(http.StatusConflict, "you saw revision 1", "This is revision 3").
		shows("news", "since revision 1", "amount: 400", "amount: 300").shows("head", "amount: 400 → 300").holds("field-0", "300").shows("unplaced", otherIBAN)
	page.press("continue", "value.method", "card").is(http.StatusOK)
	g.wantValues(id, `{"method":"card"}`)
}

func TestAShortChoiceIsOneClick(t *testing.T) {
	g := start(t)
	id := g.sendJSON(`{"goal": "Ship", "ask": {"title": "Which carrier?", "fields": {"carrier": {"type": "string", "enum": ["post", "courier"]}}, "required": ["carrier"]}}`)
	page := g.signedIn("responder").get("/cards/"+id).lacks("continue").shows("choose-1", "courier")
	page.press("choose-1", "act", "choose-2").is(http.StatusUnprocessableEntity, "no such choice")
	page.press("choose-1").is(http.StatusOK)
	g.wantValues(id, `{"carrier":"courier"}`)
}

func TestAMaskedSecretIsAnnounced(t *testing.T) {
	g := start(t)
	g.signedIn("responder").get("/cards/"+g.sendJSON(refund)).press("reject", "note", "Authorization: Bearer "+access.NewToken()).
		is(http.StatusOK, "Rejected", "A secret in the note was masked")
}

func TestTwoApprovers(t *testing.T) {
	g := start(t, withPeople()...)
	id := g.sendJSON(refund)
	path := "/cards/" + id
	g.signedIn("david-").get(path).is(http.StatusNotFound)
	g.signedIn("admin").get(path).shows("why-not", "only the card's team").lacks("continue", "reject", "claim", "field-0", "note")
	g.signedIn("carol-").get(path).shows("why-not", "you asked for this").lacks("continue", "field-0").shows("reject", "Reject")

	// A claim made by mail is the same person's in the inbox.
	g.stranger().get(g.link(owner, path)).press("claim").is(http.StatusOK, "Recorded under the name alice").shows("release", "Release")
	g.signedIn("alice-").get(path).is(http.StatusOK, "Still needed: 2 approvals from team payments").
		press("continue", "value.amount", "40", "value.iban", otherIBAN, "value.method", "card", "note", "Checked").
		is(http.StatusOK, "Approved by 1 of 2: alice", "Still needed: 1 approval").shows("why-not", "approved this already").lacks("continue")

	page := g.signedIn("boris-").get(path).holds("field-0", "40").holds("field-1", "").shows("field-1-help", "…6819", "must be typed again")
	page = page.press("continue").is(http.StatusUnprocessableEntity, "type the value that was approved again")
	page.press("continue", "value.iban", otherIBAN).is(http.StatusOK, "Approved with changes — alice, boris")
	g.wantValues(id, `{"amount":40,"iban":"`+otherIBAN+`","method":"card"}`)
}
