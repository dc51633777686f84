package inbox_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestAStormCountsOnlyCardsThatTheVisitorCanAnswer(t *testing.T) {
	g := start(t, withStorms()...)
	g.link(owner, "/cards/"+g.send(apptest.Card("alone")))
	held, storm := g.join(apptest.Card("held"))
	g.join(apptest.Card("free"))
	g.asAdmin(held, "claim", web.Act{})
	g.signedIn("admin").get("/storms/"+storm).shows("continue", "Let 2 continue")
	page := g.signedIn("responder").get("/storms/"+storm).shows("continue", "Let 1 continue").shows("held-by-others", "1")
	after := page.press("continue").is(http.StatusOK).Request.URL.RequestURI()
	apptest.Until(t, "the page gives the result", func() bool {
		return textOf(page.get(after).element("answered")) == "Answered since you pressed the button: 1. Still waiting: 1."
	})
	page.press("continue").is(http.StatusConflict, "others hold all the cards").lacks("continue")
}

func TestAStormAtTwoDestinationsIsShownOnceAndHeldByOne(t *testing.T) {
	const second = "second@example.com"
	g := start(t, append(withStorms(), "routes: [{to: owners}]", "  others: {email: ["+second+"]}\nroutes: [{to: [owners, others]}]")...)
	alone := g.send(apptest.Card("alone"))
	g.link(owner, "/cards/"+alone)
	g.link(second, "/cards/"+alone)
	member := g.send(apptest.Card("member"))
	apptest.Until(t, "the card is in two storms", func() bool { return len(g.handoff(member).Storms) == 2 })
	storms := g.handoff(member).Storms

	responder, admin := g.signedIn("responder"), g.signedIn("admin")
	shown := responder.get("/?tab=storms").rows()
	if len(shown) != 1 || !slices.Contains(storms, shown[0]) {
		t.Fatalf("of the storms %v, the list has %v", storms, shown)
	}
	wantRows(t, responder.get("/"), shown[0], alone)

	stale := admin.get("/storms/" + storms[1])
	responder.get("/storms/" + storms[0]).press("claim").is(http.StatusOK)
	apptest.Until(t, "the claim reaches the card", func() bool { return g.handoff(member).Owner == "the-responder" })
	stale.press("claim").is(http.StatusConflict, "the-responder holds this storm").press("takeover").is(http.StatusOK)
	apptest.Until(t, "the card is taken over", func() bool { return g.handoff(member).Owner == "the-admin" })
	responder.get("/storms/"+storms[0]).shows("takeover", "Take over from the-admin")
}

func TestAStormOfRefusalsIsMarkedAsSeen(t *testing.T) {
	g := start(t, append(withStorms(), "routes: [", "routes: [{refused: true, to: owners}, ")...)
	agent := g.Agent("the-agent", nats.Token(token("agent"))) // Nobody is notified of a refusal over HTTP.
	for _, body := range []string{`{"help": 1}`, `{"help": 2}`, `{"help": 3}`} {
		agent.Send(nil, []byte(body))
	}
	v := g.signedIn("responder")
	var page *page
	apptest.Until(t, "two refusals are in a storm", func() bool {
		storms := v.get("/?tab=storms").rows()
		if len(storms) > 0 {
			page = v.get("/storms/" + storms[0])
		}
		return page != nil && len(page.rows()) == 3
	})
	page.press("seen").is(http.StatusOK).lacks("seen")
	v.get("/").shows("tabs", "Refused 1")
}
