package service_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestValuesAreHeldToTheirFields(t *testing.T) {
	g := start(t, company+routes)
	path, plain := g.send("billing", refund("a", 400, `,"required":["to"]`)), g.send("billing", apptest.JSON(t, apptest.Card("A")))
	g.approve("422 bad_value values.to", "alice", path, ``)
	g.approve("422 bad_value values.amount bad_value values.to", "alice", path, `,"values":{"amount":-1,"to":7}`)
	g.approve("422 unknown_key args", "alice", path, `,"args":{"amount":40},"values":{"to":"x"}`)
	g.approve("422 value_sensitive values.to", "alice", path, `,"values":{"to":"password=Tr0ub4dor-and-3"}`)
	g.approve("422 no_fields values", "alice", plain, `,"values":{"amount":40}`)
	g.approve("200", "alice", plain, `,"args":1`)
	h := g.approve("200", "alice", path, `,"values":{"amount":12345678901234567890.10e-18,"to":"x"}`)
	if a := h.Answer; a.Values != `{"amount":12345678901234567890.10e-18,"to":"x"}` || a.Approvers != `["alice"]` {
		t.Errorf("got %+v", a)
	}
}

func TestWhatIsTypedReachesOnlyTheAgent(t *testing.T) {
	const address, password = "billing.desk@acme.example", "Tr0ub4dor-and-3"
	g := start(t, company+routes)
	ask, plain := g.send("billing", refund("a", 400, "")), g.send("billing", apptest.JSON(t, apptest.Card("A")))
	g.approve("200", "alice", ask, `,"values":{"to":"`+address+`"}`)
	g.approve("422 note_sensitive note", "alice", plain, `,"note":"password=`+password+`"`)
	g.want("200", "alice", plain+"/resolve", `{"decision":"reject","revision":1,"note":"Ask `+address+`, password=`+password+`"}`)
	g.Restart()

	if a := g.show("billing", ask).Answer; a.Values != `{"to":"`+address+`"}` || a.SecretMasked {
		t.Errorf("the agent gets %+v", a)
	}
	if a := g.show("billing", plain).Answer; a.Note != "Ask "+address+", password=[masked:password]" || !a.SecretMasked {
		t.Errorf("the agent gets %+v", a)
	}
	readable := map[string][]byte{"the process log": []byte(g.Output.String())}
	for _, path := range []string{ask, plain, "/v1/handoffs", "/v1/log", "/v1/answers"} {
		_, readable[path] = g.Call("root-token", http.MethodGet, path, nil)
	}
	g.Stop()
	_ = filepath.WalkDir(g.Data, func(path string, _ fs.DirEntry, _ error) error {
		readable[path], _ = os.ReadFile(path)
		return nil
	})
	for place, text := range readable {
		if bytes.Contains(text, []byte(address)) || bytes.Contains(text, []byte(password)) {
			t.Errorf("what was typed is readable in %s", place)
		}
	}
	g.Resume()
	g.want("200", "root", ask+"/erase", `{"reason":"asked to"}`)
	if a := g.show("billing", ask).Answer; a.Values != "" || a.By != "alice" {
		t.Errorf("after an erasure, the agent gets %+v", a)
	}
}

func TestTwoPeopleApproveTheSameValues(t *testing.T) {
	g := start(t, company+routes)
	path := g.send("billing", refund("a", 4800, `,"requested_by":"Alice <alice@example.com>"`))
	g.approve("403 requester", "alice", path, ``)
	g.approve("404 not_found", "fred", path, ``)
	g.approve("403 forbidden", "root", path, ``)

	g.want("200", "carol", path+"/claim", ``)
	h := g.approve("200", "carol", path, `,"note":"Checked the receipt"`)
	if h.State != card.StateOpen || h.Answer != nil || h.ApprovalsNeeded != 2 || len(h.Approvals) != 1 || !slices.Equal(h.Awaited, []card.Awaited{{Team: "payments", Count: 1}}) {
		t.Errorf("after one approval: %+v", h)
	}
	g.approve("409 already_approved", "carol", path, `,"values":{"amount":4800}`)
	g.want("409 not_approved", "billing", path+"/consume", `{"revision":1,"key":"k"}`)

	h = g.approve("200", "dave", path, `,"values":{"amount":4000},"note":"Less the fee"`)
	if h.Answer != nil || len(h.Approvals) != 1 || h.Approvals[0].By != "dave" {
		t.Errorf("other values must start the count again: %+v", h)
	}
	g.Restart()
	a := g.approve("200", "carol", path, `,"values":{"amount":4000},"note":"Agreed"`).Answer
	if a == nil || a.Approvers != `["dave","carol"]` || a.Values != `{"amount":4000}` || a.Note != "Less the fee\n\nAgreed" {
		t.Errorf("got %+v", a)
	}
}

func TestEveryRuleThatMatchesTheEditedCallApplies(t *testing.T) {
	g := start(t, company+routes)
	waits := func(h card.Handoff) bool { return h.State == card.StateOpen }

	raised, edit := g.send("billing", refund("raised", 40, "")), `,"values":{"amount":20000}`
	g.approve("404 not_found", "fred", raised, edit)
	if !waits(g.approve("200", "alice", raised, edit)) || !waits(g.approve("200", "carol", raised, edit)) || waits(g.approve("200", "fred", raised, edit)) {
		t.Error("an edit past both bounds needs two of payments and one of finance")
	}
	if waits(g.approve("200", "alice", g.send("billing", refund("lowered", 4800, "")), `,"values":{"amount":40}`)) {
		t.Error("no rule applies to the edited call")
	}

	revised := g.send("billing", refund("revised", 4800, ""))
	g.approve("200", "alice", revised, ``)
	g.send("billing", refund("revised", 4900, ""))
	if !waits(g.want("200", "carol", revised+"/resolve", `{"decision":"continue","revision":2}`)) {
		t.Error("an approval outlived its revision")
	}
	if waits(g.want("200", "dave", revised+"/resolve", `{"decision":"reject","revision":2}`)) {
		t.Error("one reject must close the card")
	}

	everyones := g.send("ops", refund("teamless", 4800, ""))
	g.approve("403 not_a_person", "script", everyones, ``)
	g.approve("403 not_an_approver", "bob", everyones, ``)
}

func TestALeaverLosesTheirClaimAndTheirApproval(t *testing.T) {
	g := start(t, company+routes)
	path, other := g.send("billing", refund("a", 4800, "")), g.send("billing", refund("b", 1, ""))
	g.approve("200", "dave", path, ``)
	g.want("200", "dave", path+"/claim", ``)
	g.want("200", "alice", other+"/claim", ``)
	g.Configure(strings.Replace(company, dave, "", 1) + routes)
	g.want("401 unauthorized", "dave", path+"/release", ``)
	apptest.Until(t, "the claim is released", func() bool { return g.show("alice", path).Owner == "" })
	if h := g.approve("200", "carol", path, ``); h.Answer != nil || g.show("alice", other).Owner != "alice" {
		t.Errorf("a leaver's approval counted, or another's claim was released: %+v", h)
	}
}

func TestEarlierActsAreFoundUnderThePersonsName(t *testing.T) {
	g := start(t, "storage: {sync: 1m, encrypt: false}")
	claimed, answered := g.send("", apptest.JSON(t, apptest.Card("A"))), g.send("", refund("b", 1, ""))
	g.want("200", "", claimed+"/claim", `{"by":"slack:U0ALICE (al)"}`)
	g.approve("200", "", answered, `,"by":"Alice@example.com"`)
	g.Configure(company + routes)
	g.approve("200", "alice", claimed, ``)
	if _, log := g.Call("vera-token", http.MethodGet, "/v1/log?person=alice", nil); bytes.Count(log, []byte(`"actor"`)) != 3 {
		t.Errorf("her three acts are not all in %s", log)
	}
	if _, stats := g.Call("vera-token", http.MethodGet, "/v1/stats", nil); !bytes.Contains(stats, []byte(`"people":[{"name":"alice","claims":1,"answers":2}]`)) {
		t.Errorf("got %s", stats)
	}
}

func TestBulkContinueNeverReachesACardUnderARule(t *testing.T) {
	const config = "storms: {after: 1}\n" + routes + company
	rule := func(label string) string { return "  - {labels: {n: " + label + "}, count: 2}\n" }
	g := start(t, config+rule("before"))
	paths := map[string]string{}
	for _, label := range []string{"alone", "free", "before", "after"} {
		c := apptest.Card(label)
		c.Labels = map[string]string{"n": label}
		paths[label] = g.send("billing", apptest.JSON(t, c))
		apptest.Until(t, "the card has gone out", func() bool {
			return len(g.show("alice", paths[label]).Storms) > 0 || label == "alone" && strings.Contains(g.Output.String(), "alone Renew")
		})
	}
	g.Configure(config + rule("before") + rule("after"))
	storm := apptest.Must[web.StormPage](g.Service, "alice-token", http.MethodGet, "/v1/storms", nil).Storms[0]
	g.want("200", "alice", "/v1/storms/"+storm.ID+"/continue", `{"version":`+string(apptest.JSON(t, storm.Version))+`}`)
	apptest.Until(t, "the act has reached all the cards", func() bool {
		_, log := g.Call("vera-token", http.MethodGet, "/v1/log?card="+storm.ID, nil)
		return bytes.Contains(log, []byte("handoff.applied.v1"))
	})
	for label, path := range paths {
		if answered := g.show("alice", path).Answer != nil; answered != (label == "free") {
			t.Errorf("%s: answered is %t", label, answered)
		}
	}
}

func TestAsksOfOneGroupNameOneAnother(t *testing.T) {
	g := start(t, company+routes)
	first := g.send("billing", refund("a", 1, `,"group":"turn-7","title":"First"`))
	g.send("ops", refund("b", 1, `,"group":"turn-7","title":"Another agent's"`))
	second := g.send("billing", refund("c", 2, `,"group":"turn-7","title":"Second"`))
	for path, want := range map[string]string{first: "Second", second: "First"} {
		if group := g.show("alice", path).Group; len(group) != 1 || group[0].Title != want {
			t.Errorf("got %+v, want %s", group, want)
		}
	}
}

func TestARevisionThatBringsInARuleStillShowsWhatChanged(t *testing.T) {
	g := start(t, company+routes)
	path := g.send("billing", refund("a", 150, ""))
	g.approve("200", "alice", path, ``)
	g.send("billing", refund("a", 15000, ""))
	for _, who := range []string{"alice", "fred"} {
		if h := g.show(who, path); h.Previous == nil || len(h.Earlier) != 1 {
			t.Errorf("%s is shown %+v", who, h)
		}
	}
	apptest.Until(t, "the message shows the change", func() bool { return strings.Contains(g.Output.String(), "amount: 150 → 15000") })
}
