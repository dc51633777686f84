package inbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestACardIsShownWhole(t *testing.T) {
	g := start(t)
	c, secret := apptest.Card("a"), access.NewToken()
	c.Verification, c.Actions[1].Error = "", "HTTP 403 for Authorization: Bearer "+secret
	c.Labels, c.Extra = map[string]string{"team": "edge"}, map[string]json.RawMessage{"ticket": []byte(`{"queue":"OPS"}`)}
	for i := range 300 {
		c.Actions = append(c.Actions, card.Action{Step: i + 3, Action: fmt.Sprint("Read zone ", i, "."), Result: card.ResultSuccess, ChangedState: new(false)})
	}
	id := g.send(c)
	page := g.signedIn("auditor").get("/cards/"+id[:6]).is(http.StatusOK, "Nothing changed").
		shows("card", "Read zone 0.", "Read zone 150.", "Read zone 299.", "team edge", `ticket {"queue":"OPS"}`).
		shows("masked", "actions[1].error").shows("warnings", "sensitive_data").shows("timeline", "the-agent").shows("source", `"handoff_id": "task-a"`)
	if strings.Contains(textOf(page.root), secret) {
		t.Error("the page shows the secret")
	}
}

func TestACardChangesHands(t *testing.T) {
	g := start(t)
	id := g.send(apptest.Card("a"))
	first, second := g.signedIn("responder").get("/cards/"+id), g.signedIn("admin").get("/cards/"+id)
	first = first.press("claim", "note", "so far").is(http.StatusOK, "Claimed by the-responder").shows("note", "so far")
	second = second.press("claim").is(http.StatusConflict, "the-responder holds this card")
	if second.find("continue") != nil {
		t.Error("a card that another holds can be answered")
	}
	second = second.press("takeover").is(http.StatusOK, "Claimed by the-admin")
	first.press("done").is(http.StatusConflict, "the-admin holds this card").shows("note", "so far")
	second.press("release").is(http.StatusOK, "nobody has claimed it")
	first.press("reject", "note", "One\r\nTwo").is(http.StatusOK, "Rejected").shows("timeline", "the-responder", "inbox")
	if a := g.handoff(id).Answer; a.Decision != card.DecisionReject || a.Note != "One\nTwo" || a.By != "the-responder" {
		t.Errorf("the answer is %+v", a)
	}
	second.press("continue", "note", "too late").is(http.StatusConflict, "already answered").shows("note", "too late")
}

func TestAnAnswerHoldsForTheRevisionShown(t *testing.T) {
	g := start(t)
	c := apptest.Card("a")
	id := g.send(c)
	page := g.signedIn("responder").get("/cards/" + id)
	c.CurrentState, c.DoNotRepeat, c.Labels = "The shop has no certificate", []string{"Do not revoke again"}, map[string]string{"urgency": "high"}
	g.send(c)

	page.press("claim").is(http.StatusConflict, "you saw revision 1")
	page = page.press("continue", "note", "Role granted").is(http.StatusConflict, "you saw revision 1").shows("note", "Role granted").
		shows("news", "Was The old certificate is still in place", "Now The shop has no certificate", "Do not revoke again", "urgency high")
	if strings.Contains(textOf(page.element("news")), "Renew") {
		t.Error("the goal, which stayed, is among the changes")
	}
	page.press("continue").is(http.StatusOK)
	if a := g.handoff(id).Answer; a.Revision != 2 || a.Note != "Role granted" {
		t.Errorf("the answer is %+v", a)
	}
}

func TestARefusedNoteIsKept(t *testing.T) {
	g := start(t)
	c := apptest.Card("a")
	c.Reason.Code = card.CodeRequiredInputMissing
	id := g.send(c)
	page := g.signedIn("responder").get("/cards/"+id).is(http.StatusOK, "needed to continue")
	for _, test := range []struct{ note, english, russian string }{
		{"", "give it in a note", "укажите их в комментарии"},
		{"Authorization: Bearer " + access.NewToken(), "holds a secret", "есть секрет"},
		{strings.Repeat("я", 4001), "4000 characters", "4000 знаков"},
	} {
		for language, want := range map[string]string{"en": test.english, "ru": test.russian} {
			page.language = language
			page.press("continue", "note", test.note).is(http.StatusUnprocessableEntity, want).shows("note", test.note)
		}
	}
	page.language = "ru"
	page.post("/cards/"+id, "act", "done").is(http.StatusUnprocessableEntity, "укажите редакцию")
	page.post("/cards/"+id, "act", "approve", "revision", "1").is(http.StatusUnprocessableEntity, "решением может быть")
	if state := g.handoff(id).State; state != card.StateOpen {
		t.Errorf("the card is %s", state)
	}
}

func TestRedrivingAnUndeliveredCard(t *testing.T) {
	g := start(t)
	g.mail.Fail(mailtest.Refuse(owner, 550))
	id := g.send(apptest.Card("a"))
	apptest.Until(t, "delivery fails", func() bool { return len(g.handoff(id).Undelivered) > 0 })
	page := g.signedIn("responder").get("/").shows("tabs", "Undelivered 1").follow("tab-4").follow("row-"+id).is(http.StatusOK, "Not delivered to owners").
		shows("failures", "Could not tell owners", "550")
	page.press("redrive").is(http.StatusOK)
	apptest.Until(t, "the page says that the retry failed", func() bool {
		return strings.Contains(textOf(page.get("/cards/"+id).element("failures")), "The retry failed too")
	})
	g.mail.Fail(nil)
	page.press("redrive").is(http.StatusOK).shows("timeline", "the-responder")
	g.link(owner, "/cards/"+id)
}

func TestAStormIsAnsweredAsItWasCounted(t *testing.T) {
	g := start(t, withStorms()...)
	alone := g.send(apptest.Card("alone"))
	g.link(owner, "/cards/"+alone)
	risky := apptest.Card("risky")
	risky.Actions[0].ChangedState = new(true)
	changed, storm := g.join(risky)
	counted, _ := g.join(apptest.Card("counted"))

	list := g.signedIn("responder").get("/").is(http.StatusOK, "Storm: 2 cards with one cause", "The DNS API refused", "Changed: 1")
	wantRows(t, list, storm, alone)
	page := list.follow("row-"+storm).shows("continue", "Let 1 continue")
	wantRows(t, page, changed, counted, alone)
	late, _ := g.join(apptest.Card("late"))
	page.press("continue").is(http.StatusOK)
	apptest.Until(t, "the counted card is answered", func() bool { return g.handoff(counted).Answer != nil })

	page = g.stranger().get(g.link(owner, "/storms/"+storm))
	wantRows(t, page, changed, late)
	wantRows(t, page.follow("tab-1"), changed, counted, late)
	page.press("claim").is(http.StatusOK, "claimed by "+owner)
	apptest.Until(t, "the claim spreads", func() bool { return g.handoff(late).Owner == owner })
	page.follow("row-"+changed).press("done").follow("storm-0").is(http.StatusOK, "Storm: 3 cards")
}

// hostileCard has markup, an address and a character that reorders text in every field.
func hostileCard(id string) *card.Card {
	text := `</textarea></title>"'><script>alert(1)</script><a href="https://evil.example/">x</a><img src=x onerror=alert(1)>` +
		"\u202e\x1b[2J\n{{.}} " + strings.Repeat("W", 150)
	return &card.Card{
		HandoffID: id + text, Goal: text, DoneWhen: text, CurrentState: text, Verification: text, Status: text,
		Reason:      card.Reason{Code: text, Summary: text, Evidence: text, Hypothesis: text},
		Actions:     []card.Action{{Step: 1, Action: text, Operation: text, Target: text, Actor: text, Error: text, Result: card.ResultFailed}},
		Constraints: []string{text}, Assumptions: []string{text}, NextSteps: []string{text}, DoNotRepeat: []string{text},
		Artifacts: []card.Artifact{{Type: text, Location: "https://evil.example/"}, {Location: "javascript:alert(1)"}},
		Objects:   []card.Object{{Ref: text, Version: text}}, Labels: map[string]string{text: text, "runbook": "https://evil.example/"},
		Extra: map[string]json.RawMessage{text: fmt.Appendf(nil, "%q", "https://evil.example/")},
	}
}

// hostilePages fills a service with hostile text, and returns the pages that show it.
func (g *rig) hostilePages() []string {
	c := hostileCard("a")
	id := g.send(c)
	g.link(owner, "/cards/"+id)
	member, storm := g.join(hostileCard("b"))
	g.asAdmin(id, "resolve", web.Act{Decision: card.DecisionReject, Revision: 1, Note: c.Goal})
	c.Goal += " again"
	g.send(c)
	ask := g.sendJSON(`{"goal": TEXT, "ask": {"tool": "run", "arguments": {"text": TEXT, TEXT: [TEXT]}, "fields": {
		"text": {"type": "string", "title": TEXT, "description": TEXT}, "pick": {"type": "string", "oneOf": [{"const": "a", "title": TEXT}]}
	}}}`, "TEXT", string(apptest.JSON(g.t, c.Goal)))
	var refusal card.Verdict
	if _, reply := g.Call(token("agent"), http.MethodPost, "/v1/handoffs", []byte(c.Goal)); json.Unmarshal(reply, &refusal) != nil {
		g.t.Fatalf("no verdict: %s", reply)
	}
	return []string{"/", "/?tab=all", "/?tab=storms", "/?q=%22%3E%3Cscript%3E", "/stats", "/cards/" + id, "/cards/" + member, "/cards/" + refusal.ID, "/storms/" + storm, "/cards/" + ask}
}

func TestCardTextStaysText(t *testing.T) {
	g := start(t, withStorms()...)
	v := g.signedIn("responder")
	for _, path := range g.hostilePages() {
		page := v.get(path).is(http.StatusOK)
		if text := textOf(page.root); strings.ContainsAny(text, "\u202e\x1b") || !strings.Contains(path, "?q=") && !strings.Contains(text, "alert") {
			t.Errorf("%s has a control character, or lacks the text: %q", path, text)
		}
		for n := range page.element("main").Descendants() {
			if n.Type == html.ElementNode && slices.Contains([]string{"script", "img", "style", "iframe"}, n.Data) {
				t.Errorf("%s has a %s", path, n.Data)
			}
			for _, a := range n.Attr {
				ours := strings.HasPrefix(a.Val, ".") || a.Val == "#answer" || a.Val == "https://wiki.example.com/runbook"
				if strings.HasPrefix(a.Key, "on") || a.Key == "style" || a.Key == "href" && !ours {
					t.Errorf("%s has %s=%q", path, a.Key, a.Val)
				}
			}
		}
	}
}

func TestAnErasedCardShowsNoText(t *testing.T) {
	g := start(t)
	c := apptest.Card("a")
	id := g.send(c)
	g.asAdmin(id, "resolve", web.Act{Decision: card.DecisionContinue, Revision: 1, Note: "The certificate role is granted"})
	c.Goal += " again"
	g.send(c)
	if status, reply := g.Call(token("admin"), http.MethodPost, "/v1/handoffs/"+id+"/erase", []byte(`{"reason": "asked for"}`)); status != http.StatusOK {
		t.Fatalf("erase: %d %s", status, reply)
	}
	v := g.signedIn("responder")
	page := v.get("/cards/"+id).is(http.StatusOK, "Card erased")
	for _, p := range []*html.Node{page.root, v.get("/?tab=closed").is(http.StatusOK, "Erased").root} {
		if text := textOf(p); strings.Contains(text, "certificate") || page.find("continue") != nil {
			t.Errorf("text or a way to continue is left: %s", text)
		}
	}
	if page.find("reject") != nil {
		t.Error("the card still takes an answer")
	}
}

func TestTakeOverEndsOnlyTheClaimThatWasShown(t *testing.T) {
	g := start(t)
	id := g.send(apptest.Card("a"))
	g.asAdmin(id, "claim", web.Act{})
	stale := g.signedIn("responder").get("/cards/"+id).shows("takeover", "Take over from the-admin")
	g.stranger().get(g.link(owner, "/cards/"+id)).press("takeover").is(http.StatusOK)
	page := stale.press("takeover").is(http.StatusConflict, "the claim of the-admin that you saw has ended")
	page.shows("takeover", owner).press("takeover").is(http.StatusOK, "Claimed by the-responder")

	// Sending the first form again, as a reload does, takes nothing either.
	g.asAdmin(id, "claim", web.Act{Takeover: true})
	stale.press("takeover").is(http.StatusConflict, "Claimed by the-admin")
}

func TestALongHistoryIsReadOnlyOnDemand(t *testing.T) {
	g := start(t)
	c := apptest.Card("a")
	var id string
	for i := range 60 {
		c.CurrentState = fmt.Sprint("Attempt ", i)
		id = g.send(c)
	}
	page := g.signedIn("auditor").get("/cards/"+id).shows("timeline", "Revision 60 received").shows("news", "Attempt 58", "Attempt 59")
	if strings.Contains(textOf(page.element("timeline")), "Revision 2 received") {
		t.Error("the timeline goes back to the start")
	}
	page.follow("earlier").shows("timeline", "Received from", "Revision 2 received").lacks("earlier")
}
