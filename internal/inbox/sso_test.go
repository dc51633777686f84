package inbox_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// company is the service behind a real OpenID provider on loopback.
type company struct {
	*apptest.Service
	t        *testing.T
	provider *mockoidc.MockOIDC
	// refund is a card of the payments team.
	refund string
}

const alice = "{name: alice, email: alice@example.com, teams: [payments]},"

func startCompany(t *testing.T) *company {
	t.Parallel()
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Shutdown() })
	c := &company{Service: apptest.Start(t, "storage: {sync: 1m}"), t: t, provider: provider}
	c.Configure(c.config())
	c.refund = "/cards/" + apptest.Must[card.Verdict](c.Service, token("agent"), http.MethodPost, "/v1/handoffs", apptest.JSON(t, apptest.Card("A"))).ID
	return c
}

func (c *company) config() string {
	return fmt.Sprintf(`
public_url: %s
storage: {sync: 1m}
tokens: [{name: billing, role: agent, token: %s}]
people: [%s {name: carol, teams: [payments]}]
oidc: {issuer: "%s", client_id: "%s", client_secret: "%s", groups: {sre: {teams: [infra]}, tellers: {teams: [payments]}, books: {role: auditor, teams: [payments]}}}
routes: [{team: payments, to: console}]
`, c.URL, token("agent"), alice, c.provider.Issuer(), c.provider.ClientID, c.provider.ClientSecret)
}

func (c *company) signIn(email string, verified bool, groups ...string) *page {
	c.provider.QueueUser(&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: verified, Groups: groups})
	return newVisitor(c.t, c.URL).get("/sign-in/oidc?next=" + url.QueryEscape(c.refund[1:]))
}

func TestWhomSingleSignOnAdmits(t *testing.T) {
	c := startCompany(t)
	for _, test := range []struct {
		email         string
		verified      bool
		groups        []string
		open, answers int
	}{
		{"Alice@Example.com", true, nil, http.StatusOK, http.StatusOK},
		{"alice@example.com", false, nil, http.StatusForbidden, http.StatusUnauthorized},
		{"carol", true, []string{"tellers"}, http.StatusForbidden, http.StatusUnauthorized},
		{"erin@example.com", true, []string{"chess", "tellers"}, http.StatusOK, http.StatusOK},
		{"erin@example.com", true, []string{"chess"}, http.StatusForbidden, http.StatusUnauthorized},
		{"erin@example.com", true, []string{"sre"}, http.StatusNotFound, http.StatusNotFound},
		{"erin@example.com", true, []string{"books"}, http.StatusOK, http.StatusForbidden},
		{"erin@example.com", true, []string{"books", "sre"}, http.StatusNotFound, http.StatusNotFound},
	} {
		page := c.signIn(test.email, test.verified, test.groups...)
		if answers := page.post(c.refund, "act", "release").StatusCode; page.StatusCode != test.open || answers != test.answers {
			t.Errorf("%+v: the card opens with %d, and an act gets %d", test, page.StatusCode, answers)
		}
	}
	if log := c.Output.String(); !strings.Contains(log, `"by":"alice","method":"oidc"`) || !strings.Contains(log, `"by":"erin@example.com","cause":"neither`) {
		t.Error("a sign-in or a refusal is not logged with who it was")
	}
}

func TestACallbackWorksOnlyWhereItsLoginBegan(t *testing.T) {
	c := startCompany(t)
	c.provider.QueueUser(&mockoidc.MockUser{Subject: "a", Email: "alice@example.com", EmailVerified: true})
	begin := func() (*visitor, *url.URL) {
		v := newVisitor(t, c.URL)
		v.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
			if r.URL.Path == "/sign-in/callback" {
				return http.ErrUseLastResponse
			}
			return nil
		}
		stopped := v.get("/sign-in/oidc")
		if asked := stopped.Request.URL.Query(); asked.Get("code_challenge_method") != "S256" || asked.Get("nonce") == "" {
			t.Errorf("the provider was asked for %v", asked)
		}
		callback, _ := stopped.Location()
		return v, callback
	}
	_, alices := begin()
	other, own := begin()
	other.get(alices.RequestURI()).is(http.StatusBadRequest, "did not begin in this browser")
	// With its own state, the other browser still lacks the verifier of Alice's code.
	other.get("/sign-in/callback?state="+own.Query().Get("state")+"&code="+alices.Query().Get("code")).is(http.StatusBadGateway, "did not confirm")
}

func TestASessionEndsWithItsEntryAndOnSigningOut(t *testing.T) {
	c := startCompany(t)
	laptop, phone := c.signIn("alice@example.com", true, "tellers"), c.signIn("alice@example.com", true, "tellers")
	thief := newVisitor(t, c.URL)
	thief.client.Jar.SetCookies(laptop.Request.URL, laptop.client.Jar.Cookies(laptop.Request.URL))
	signedIn := func(v *visitor) bool { return v.get(c.refund).Request.URL.Path == c.refund }
	if !signedIn(thief) {
		t.Fatal("the copied session does not work to begin with")
	}
	laptop.post("/sign-out")
	c.Restart()
	if signedIn(thief) || !signedIn(phone.visitor) {
		t.Error("signing out must end that session, and no other")
	}
	c.Configure(strings.Replace(c.config(), alice, "", 1))
	if signedIn(phone.visitor) {
		t.Error("a leaver's session outlives their entry")
	}
}

func TestSingleSignOnInABrowser(t *testing.T) {
	path := findChromium(t)
	c := startCompany(t)
	c.provider.QueueUser(&mockoidc.MockUser{Subject: "a", Email: "alice@example.com", EmailVerified: true})
	b := openBrowser(t, path)
	b.do(chromedp.Navigate(c.URL+c.refund), chromedp.Click(chromedp.ID("sso")))
	apptest.Until(t, "the card is shown to alice", func() bool {
		return b.holds(`location.pathname == "` + c.refund + `" && document.querySelector("footer").innerText.includes("alice")`)
	})
}

func TestFailedSignInsAreRateLimited(t *testing.T) {
	g := start(t, "http://inbox.example.com", "http://inbox.example.com/tools/handoff/")
	v := g.stranger()
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for range 20 { // Those that succeed do not count.
		if cookies := v.post("/sign-in", "token", token("responder")).Cookies(); len(cookies) != 1 || cookies[0].Path != "/tools/handoff" {
			t.Fatalf("got the cookies %v", cookies)
		}
	}
	failures := 0
	for failures < 100 && v.post("/sign-in", "token", "a guess").StatusCode == http.StatusUnauthorized {
		failures++
	}
	if failures < 10 || failures == 100 {
		t.Errorf("%d guesses were tried", failures)
	}
}
