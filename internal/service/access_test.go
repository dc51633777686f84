package service_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/inbox"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// Each role is tried in and out of the payments team, on a card and a storm of that team.
const (
	team      = "alice boss "            // its responder and its admin
	readers   = team + "ivan vera root " // with its auditor, another auditor and another admin
	overseers = readers + "bob script "  // with another team's responder, and a responder's token
	answerers = team + "root bob script "
	senders   = "billing ops root boss "
	everyone  = overseers + "billing ops nobody "
	admins    = "root boss "
	auditors  = admins + "ivan vera "
)

// allowed names whom each route, page, Slack action and NATS subject lets in.
var allowed = map[string]string{
	"POST /v1/handoffs":               senders,
	"POST /v1/drafts":                 senders,
	"GET /v1/answers":                 senders,
	"GET /v1/handoffs":                overseers + "billing ops",
	"GET /v1/handoffs/{id}":           readers + "billing",
	"POST /v1/handoffs/{id}/claim":    team,
	"POST /v1/handoffs/{id}/release":  team,
	"POST /v1/handoffs/{id}/resolve":  team,
	"POST /v1/handoffs/{id}/withdraw": admins + "billing",
	"POST /v1/handoffs/{id}/consume":  "billing",
	"POST /v1/handoffs/{id}/report":   "billing",
	"POST /v1/handoffs/{id}/erase":    admins,
	"POST /v1/redrive":                team + "root",
	"GET /v1/storms":                  overseers,
	"GET /v1/storms/{id}":             readers,
	"POST /v1/storms/{id}/claim":      team,
	"POST /v1/storms/{id}/release":    team,
	"POST /v1/storms/{id}/continue":   team,
	"GET /v1/silences":                overseers,
	"POST /v1/silences":               answerers,
	"DELETE /v1/silences/{id}":        team + "root",
	"GET /v1/stats":                   overseers,
	"GET /v1/log":                     auditors,
	"GET /v1/log/checkpoint":          auditors,
	"POST /v1/log/search":             admins,
	"GET /v1/backup":                  admins,

	"GET /{$}":              overseers,
	"POST /{$}":             team + "root bob script",
	"GET /stats":            overseers,
	"GET /silences":         overseers,
	"POST /silences":        answerers,
	"GET /cards/{id}":       readers,
	"GET /storms/{id}":      readers,
	"POST /cards/{id}":      team,
	"POST /storms/{id}":     team,
	"GET /sign-in":          everyone,
	"POST /sign-in":         overseers,
	"POST /sign-out":        everyone,
	"GET /static/{file}":    everyone,
	"GET /sign-in/oidc":     "", // These three are not found here, by anyone.
	"GET /sign-in/callback": "",
	"GET /":                 "",

	"slack claim":          team,
	"slack takeover":       team,
	"slack release":        team,
	"slack continue":       team,
	"slack done":           team,
	"slack reject":         team,
	"slack storm_claim":    team,
	"slack storm_continue": team,

	"nats Events":  "billing",
	"nats Answers": "billing",
	"nats Records": "",
}

// workplace is the company with Slack, and with a card and a storm of the payments team.
type workplace struct {
	rig
	slack       *slacktest.Server
	card, storm string
}

func startWorkplace(t *testing.T) workplace {
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	w := workplace{slack: slack, rig: start(t, company+fmt.Sprintf(`
slack: {token: %q, signing_secret: %q, api_url: %q, posts_per_second: 0}
storms: {after: 1}
destinations: {payments: {slack: C0PAYMENTS}, all: {slack: C0ALL}}
routes: [{labels: {team: none}, to: all}, {agent: billing, team: payments, to: payments}, {to: all}]`, slack.Token, slack.SigningSecret, slack.APIURL()))}
	w.card = strings.TrimPrefix(w.send("billing", apptest.JSON(t, apptest.Card("Alone"))), "/v1/handoffs/")
	apptest.Until(t, "the card is posted", func() bool { return len(slack.Showing("Alone")) > 0 })
	member := w.send("billing", apptest.JSON(t, apptest.Card("Member")))
	apptest.Until(t, "a storm is posted", func() bool { return len(slack.Posts()) > 1 })
	w.storm = w.show("alice", member).Storms[0]
	return w
}

// browse signs in with someone's token, and makes a request as a browser would.
func (g rig) browse(who, method, path string, form url.Values) (status int, page string) {
	g.t.Helper()
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	do := func(method, path string, form url.Values) {
		r, _ := http.NewRequestWithContext(g.t.Context(), method, g.URL+path, strings.NewReader(form.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		reply, err := client.Do(r)
		if err != nil {
			g.t.Fatal(err)
		}
		defer reply.Body.Close()
		text, _ := io.ReadAll(reply.Body)
		if status, page = reply.StatusCode, string(text); strings.Contains(reply.Header.Get("Location"), "sign-in") {
			status = http.StatusUnauthorized
		}
	}
	// The others cannot sign in, and their tries would reach the rate limit.
	if slices.Contains(strings.Fields(overseers), who) || method+path == "POST/sign-in" {
		do(http.MethodPost, "/sign-in", url.Values{"token": {who + "-token"}})
	}
	if method+path != "POST/sign-in" {
		do(method, path, form)
	}
	return status, page
}

func admits(status int) bool {
	return !slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, status) && status < 500
}

// click reports whether the service let a Slack user through to the rules of an act.
func (w workplace) click(who, action string) bool {
	message, button := w.slack.Posts()[0], "claim"
	if strings.HasPrefix(action, "storm") {
		message, button = w.slack.Posts()[1], "storm_claim"
	}
	value := regexp.MustCompile(`"action_id":"` + button + `"[^}]*?"value":("[^"]*")`).FindSubmatch(message.Blocks)[1]
	body := url.Values{"payload": {fmt.Sprintf(`{"type":"block_actions","user":{"id":"U0%s"},"channel":{"id":%q},"actions":[{"action_id":%q,"value":%s}]}`,
		strings.ToUpper(who), message.Channel, action, value)}}.Encode()
	r, _ := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.URL+"/slack/interactions", strings.NewReader(body))
	now, mac := fmt.Sprint(time.Now().Unix()), hmac.New(sha256.New, []byte(w.slack.SigningSecret))
	fmt.Fprintf(mac, "v0:%s:%s", now, body)
	r.Header = http.Header{"X-Slack-Request-Timestamp": {now}, "X-Slack-Signature": {fmt.Sprintf("v0=%x", mac.Sum(nil))}}
	before := len(w.Output.String())
	reply, err := http.DefaultClient.Do(r)
	if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
		w.t.Fatal(err, reply)
	}
	return !regexp.MustCompile(`"rule":"(forbidden|not_found)"`).MatchString(w.Output.String()[before:])
}

// request reports whether anything answers on one of the billing agent's subjects.
func (w workplace) request(who, kind string) bool {
	refused := make(chan struct{}, 1)
	conn, err := nats.Connect(w.NATSURL, nats.Token(who+"-token"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) { refused <- struct{}{} }))
	if err != nil {
		return false
	}
	defer conn.Close()
	answered := make(chan error, 1)
	go func() {
		_, err := conn.Request(map[string]string{"Events": "handoff.events.billing", "Answers": "handoff.answers.billing", "Records": "handoff.log." + w.card}[kind], []byte("{}"), apptest.Patience)
		answered <- err
	}()
	select {
	case <-refused:
		return false
	case err := <-answered:
		return err == nil
	}
}

// declared finds names in a source file, so that a new one needs its row here.
func declared(t *testing.T, file, pattern string) (names []string) {
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
		names = append(names, string(m[1]))
	}
	return names
}

func TestEveryRoleInAndOutOfTheTeamOnEverySurface(t *testing.T) {
	w := startWorkplace(t)
	target := func(pattern string) (method, path string) {
		id := w.card
		if strings.Contains(pattern, "/storms/") {
			id = w.storm
		}
		method, path, _ = strings.Cut(strings.NewReplacer("{id}", id, "{$}", "", "{file}", "icon.svg").Replace(pattern), " ")
		return method, path
	}
	var tried []string
	try := func(name string, admitted func(who string) bool) {
		tried = append(tried, name)
		want, hasRow := allowed[name]
		if !hasRow {
			t.Errorf("say who may use %s", name)
		}
		for who := range strings.FieldsSeq(everyone) {
			if got := admitted(who); hasRow && got != slices.Contains(strings.Fields(want), who) {
				t.Errorf("%s: %s is admitted: %t", name, who, got)
			}
		}
	}
	for _, action := range declared(t, "../../notify/slack/desk.go", `ActKind = "(\w+)"`) {
		try("slack "+action, func(who string) bool { return w.click(who, action) })
	}
	for _, kind := range declared(t, "../broker/broker.go", `func \(\w+ Names\) (\w+)\(\w+ string\) string`) {
		try("nats "+kind, func(who string) bool { return w.request(who, kind) })
	}
	for _, pattern := range inbox.Routes() {
		try(pattern, func(who string) bool {
			method, path := target(pattern)
			if pattern == "GET /" {
				path = "/nowhere"
			}
			status, _ := w.browse(who, method, path, url.Values{"act": {"claim"}})
			return admits(status)
		})
	}
	for _, route := range w.Routes() {
		try(route.Pattern, func(who string) bool {
			method, path := target(route.Pattern)
			if strings.Contains(route.Pattern, "/silences/") {
				silence := apptest.Must[state.Silence](w.Service, "alice-token", http.MethodPost, "/v1/silences", []byte(`{"match":{"agent":"x"},"for":"1h"}`))
				path = "/v1/silences/" + silence.ID
			}
			status, _ := w.Call(who+"-token", method, path, fmt.Appendf(nil, `{"ids":[%q],"reason":"a test"}`, w.card))
			return admits(status)
		})
	}
	for name := range allowed {
		if !slices.Contains(tried, name) {
			t.Errorf("%s has a row, and does not exist", name)
		}
	}
}

func TestAFormerChannelCannotAnswer(t *testing.T) {
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	g := start(t, fmt.Sprintf(`
slack: {token: %q, signing_secret: %q, api_url: %q, posts_per_second: 0}
destinations: {cfo: {slack: C0CFO}, all: {slack: C0ALL}}
routes: [{labels: {tier: big}, to: cfo}, {to: all}]`, slack.Token, slack.SigningSecret, slack.APIURL()))
	c := apptest.Card("A")
	path := g.send("", apptest.JSON(t, c))
	apptest.Until(t, "the card is posted", func() bool { return len(slack.Posts()) == 1 })
	c.Labels = map[string]string{"tier": "big"}
	g.send("", apptest.JSON(t, c))
	apptest.Until(t, "the revision is posted", func() bool { return len(slack.Showing("tier=big")) > 0 })
	i := slices.IndexFunc(slack.Posts(), func(m slacktest.Message) bool { return m.Channel == "C0CFO" })
	inTheOldChannel := slack.Posts()[i]
	inTheOldChannel.Channel = "C0ALL"
	_ = slack.OverHTTP("U0ANNA", g.URL+"/slack/interactions").Press(t.Context(), inTheOldChannel, "continue")
	if h := g.show("", path); h.State != card.StateOpen || !strings.Contains(g.Output.String(), `"rule":"forbidden"`) {
		t.Errorf("a click in the former channel was not refused: %s", h.State)
	}
}

func TestAnExpiredTokenOpensNothing(t *testing.T) {
	g := start(t, "tokens: [{name: old, role: agent, token: old-token, expires: 2020-01-01}, {name: new, role: agent, token: new-token, expires: 2200-01-01}]")
	for who, want := range map[string]bool{"old": false, "new": true} {
		status, _ := g.Call(who+"-token", http.MethodGet, "/v1/handoffs", nil)
		conn, err := nats.Connect(g.NATSURL, nats.Token(who+"-token"))
		conn.Close()
		if admits(status) != want || (err == nil) != want {
			t.Errorf("%s: HTTP gives %d, and NATS %v", who, status, err)
		}
	}
}
