package inbox_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func TestEveryVisitorOnEveryRoute(t *testing.T) {
	g := start(t, withStorms()...)
	alone := "/cards/" + g.send(apptest.Card("alone"))
	passOf := func(recipient, path string) string { return strings.TrimPrefix(g.link(recipient, path), path) }
	cardPass := passOf(owner, alone)
	id, stormID := g.join(apptest.Card("member"))
	member, storm := "/cards/"+id, "/storms/"+stormID

	visitors := []struct {
		name string
		*visitor
		pass string
	}{
		{"nobody", g.stranger(), ""},
		{"an agent", g.signedIn("agent"), ""},
		{"an auditor", g.signedIn("auditor"), ""},
		{"a responder", g.signedIn("responder"), ""},
		{"an admin", g.signedIn("admin"), ""},
		{"the card's link", g.stranger(), cardPass},
		{"the storm's link", g.stranger(), passOf(owner, storm)},
		{"a watcher's link", g.stranger(), passOf(watcher, alone)},
		{"an altered link", g.stranger(), cardPass + "0"},
	}
	// Releasing what nobody holds succeeds and changes nothing, so all start alike.
	// A GET that gives 303 leads to the sign-in.
	for _, route := range []struct {
		method, path string
		want         [9]int
	}{
		{"GET", "/", [9]int{303, 303, 200, 200, 200, 303, 303, 303, 303}},
		{"GET", "/stats", [9]int{303, 303, 200, 200, 200, 303, 303, 303, 303}},
		{"GET", alone, [9]int{303, 303, 200, 200, 200, 200, 403, 200, 403}},
		{"GET", member, [9]int{303, 303, 200, 200, 200, 403, 200, 403, 403}},
		{"GET", storm, [9]int{303, 303, 200, 200, 200, 403, 200, 403, 403}},
		{"GET", "/cards/nosuchcard", [9]int{303, 303, 404, 404, 404, 403, 403, 403, 403}},
		{"POST", alone, [9]int{401, 401, 403, 303, 303, 303, 403, 403, 403}},
		{"POST", member, [9]int{401, 401, 403, 303, 303, 403, 303, 403, 403}},
		{"POST", storm, [9]int{401, 401, 403, 303, 303, 403, 303, 403, 403}},
		{"GET", "/sign-in", [9]int{200, 200, 200, 200, 200, 200, 200, 200, 200}},
		{"POST", "/sign-in", [9]int{401, 401, 401, 401, 401, 401, 401, 401, 401}},
		{"GET", "/static/inbox.js", [9]int{200, 200, 200, 200, 200, 200, 200, 200, 200}},
		{"GET", "/static/..%2Ftemplates%2Fcard.html", [9]int{404, 404, 404, 404, 404, 404, 404, 404, 404}},
		{"GET", "/nowhere", [9]int{404, 404, 404, 404, 404, 404, 404, 404, 404}},
		{"POST", "/sign-out", [9]int{303, 303, 303, 303, 303, 303, 303, 303, 303}},
		{"GET", "/", [9]int{303, 303, 303, 303, 303, 303, 303, 303, 303}},
	} {
		for i, v := range visitors {
			v.client.CheckRedirect = stayPut
			var form url.Values
			if route.method == http.MethodPost {
				form = url.Values{"act": {"release"}}
			}
			p := v.do(route.method, g.URL+route.path+v.pass, form)
			if p.StatusCode != route.want[i] {
				t.Errorf("%s %s by %s: status %d, want %d", route.method, route.path, v.name, p.StatusCode, route.want[i])
			}
			if route.want[i] != http.StatusOK && !strings.Contains(textOf(p.root), "you may read") && strings.Contains(textOf(p.root), "certificate") {
				t.Errorf("%s %s by %s gives a card away", route.method, route.path, v.name)
			}
		}
	}
	if status, _ := g.Call(token("admin"), http.MethodGet, "/v1/handoffs", nil); status != http.StatusOK {
		t.Errorf("the API refuses a token: %d", status)
	}
	if p := g.signedIn("admin").get("/v1/handoffs"); p.StatusCode != http.StatusUnauthorized {
		t.Errorf("the API takes a session: %d", p.StatusCode)
	}
}

func TestSigningIn(t *testing.T) {
	g := start(t)
	path := "/cards/" + g.send(apptest.Card("a"))
	v := g.stranger()
	form := v.get(path).is(http.StatusOK, "Your token")
	next := form.Request.URL.Query().Get("next")
	v.post("/sign-in", "token", "wrong").is(http.StatusUnauthorized, "not known")
	v.post("/sign-in", "token", token("agent")).is(http.StatusForbidden, "an agent's token")
	v.post("/sign-in", "token", " "+token("responder")+"\n", "next", next).is(http.StatusOK, "Renew the certificate")

	v.client.CheckRedirect = stayPut
	for _, next := range []string{"//elsewhere.example", "https://elsewhere.example", `\\elsewhere.example`} {
		p := v.post("/sign-in", "token", token("responder"), "next", next)
		if to := p.resolve(p.Header.Get("Location")); !strings.HasPrefix(to, g.URL+"/") {
			t.Errorf("next=%s leads to %s", next, to)
		}
	}
	for scheme, secure := range map[string]bool{"http://": false, "https://": true} {
		g.Configure(g.config("http://", scheme))
		c := v.post("/sign-in", "token", token("responder")).Cookies()[0]
		if !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.MaxAge <= 0 || c.Secure != secure || strings.Contains(c.Value, token("responder")) {
			t.Errorf("with a public URL of %s the cookie is %s", scheme, c)
		}
	}
}

func TestASessionFollowsItsToken(t *testing.T) {
	g := start(t)
	id := g.send(apptest.Card("a"))
	v := g.signedIn("responder")
	g.Restart()
	page := v.get("/cards/"+id).is(http.StatusOK, "the-responder")

	g.Configure(g.config("role: responder", "role: auditor"))
	page.press("continue", "note", "half a thought").is(http.StatusForbidden, "not answer it", "half a thought")
	g.Configure(g.config(token("responder"), token("successor")))
	page.press("continue", "note", "half a thought").is(http.StatusUnauthorized, "not signed in", "half a thought")
	if state := g.handoff(id).State; state != card.StateOpen {
		t.Errorf("the card is %s", state)
	}
}

func TestWithNoTokensANameIsAskedForOnce(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	id := s.Submit(apptest.Card("a")).ID
	page := newVisitor(t, s.URL).get("/cards/" + id)
	for _, unfit := range []string{" ", "two\nlines", strings.Repeat("x", 61)} {
		page.press("claim", "name", unfit, "note", "kept").is(http.StatusUnprocessableEntity, "Give your name").shows("note", "kept")
	}
	if page = page.press("claim", "name", `Анна "; К.`).is(http.StatusOK, "Claimed by Анна"); page.find("name") != nil {
		t.Error("the name is asked for again")
	}
	page.press("done").is(http.StatusOK, "a person finished the job")
	if by := s.Show(id).Answer.By; by != `Анна "; К.` {
		t.Errorf("answered by %q", by)
	}
}

func TestAMailsLinkActsAsItsAddress(t *testing.T) {
	g := start(t)
	id := g.send(apptest.Card("a"))
	if page := g.stranger().get(g.link(watcher, "/cards/"+id)).is(http.StatusOK, "not answer it"); page.find("continue") != nil {
		t.Error("an address that is no responder has buttons")
	}
	page := g.stranger().get(g.link(owner, "/cards/"+id)+"&act=continue&revision=1").is(http.StatusOK, "Renew the certificate")
	if state := g.handoff(id).State; state != card.StateOpen {
		t.Fatalf("opening the link left the card %s", state)
	}

	g.Configure(g.config("responders: ["+owner, "responders: ["+watcher))
	page.press("continue").is(http.StatusForbidden, "not answer it")
	g.Configure(g.config("email: ["+owner+", ", "email: [", ", responders: ["+owner+"]", ""))
	page.press("continue", "note", "kept").is(http.StatusForbidden, "no longer works", "kept")
	g.Configure(g.config(", responders: ["+owner+"]", ""))
	page.press("claim").press("continue", "note", "Go on").is(http.StatusOK, "Continue: the agent may go on").shows("timeline", owner, "mail")
	if a := g.handoff(id).Answer; a.By != owner || a.Note != "Go on" {
		t.Errorf("the answer is %+v", a)
	}
}

func TestALinkThatFailsSaysWhy(t *testing.T) {
	g := start(t, "storage:", "links_last: 1ms\nstorage:")
	link := g.link(owner, "/cards/"+g.send(apptest.Card("a")))
	apptest.Until(t, "the link expires", func() bool { return g.stranger().get(link).StatusCode != http.StatusOK })
	g.stranger().get(link).is(http.StatusForbidden, "This link has expired")
	g.stranger().get(link[:len(link)-5]).is(http.StatusForbidden, "This link has been altered")
}

func TestAConsoleGetsAPlainLink(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "public_url: https://inbox.example.com/")
	want := "https://inbox.example.com/cards/" + s.Submit(apptest.Card("a")).ID + "\n"
	apptest.Until(t, "the console shows "+want, func() bool { return strings.Contains(s.Output.String(), want) })
}

func TestUnderAPathOfAProxy(t *testing.T) {
	g := start(t)
	id := g.send(apptest.Card("a"))
	target, _ := url.Parse(g.URL)
	proxy := httptest.NewServer(http.StripPrefix("/tools/handoff", httputil.NewSingleHostReverseProxy(target)))
	defer proxy.Close()
	v := newVisitor(t, proxy.URL+"/tools/handoff")
	v.get("/cards/"+id).is(http.StatusOK, "Your token")
	v.post("/sign-in", "token", token("responder")).follow("row-"+id).press("done").follow("back").is(http.StatusOK, "No agent is waiting")
}
