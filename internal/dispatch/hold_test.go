package dispatch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// silence begins one for the cards that [apptest.Card] makes, and returns its id.
func (r *rig) silence(token, length string) string {
	r.t.Helper()
	body := fmt.Appendf(nil, `{"match": {"reason": "permission_*"}, "for": %q}`, length)
	return apptest.Must[state.Silence](r.Service, token, http.MethodPost, "/v1/silences", body).ID
}

// timeline lists the messages as the second of virtual time and the channel of each.
func (r *rig) timeline() string {
	var all []string
	for _, m := range r.slack.Posts() {
		all = append(all, fmt.Sprint(int(m.At.Sub(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).Seconds())/10*10, "s ", m.Channel))
	}
	return strings.Join(all, ", ")
}

func TestASilenceHoldsACardAndItsEscalation(t *testing.T) {
	scenario(t, timed("escalate: [{after: 20s, to: [backup]}]"), func(t *testing.T, r *rig) {
		r.silence("", "30s")
		r.silence("", "1m")
		id := r.send("A1")
		r.act(r.send("closed"), "withdraw", web.Act{})
		r.act(r.send("other", reason(card.CodeRetryExhausted)), "claim", web.Act{})
		r.advance(25 * time.Second)
		r.send("A1", stateOf("The new certificate is half installed"))
		r.Restart()
		before := r.timeline()
		want(t, "messages of the held card", len(r.slack.Showing("A1 ")), 0)
		want(t, "messages of another card", len(r.slack.Showing("other ")), 1)
		r.advance(70 * time.Second)
		want(t, "messages", r.timeline(), before+", 60s "+oncall+", 80s "+backup)
		want(t, "holds", len(r.records(id, state.Held)), 1)
		want(t, "messages of the card that closed", len(r.slack.Showing("closed ")), 0)
	})
}

func TestEndingASilenceSendsWhatItHeld(t *testing.T) {
	scenario(t, timed("escalate: [{after: 10s, to: [backup]}, {after: 30s, to: [oncall]}]"), func(t *testing.T, r *rig) {
		r.done(r.send("A1"))
		id := r.silence("", "7d")
		r.advance(time.Minute)
		apptest.Must[state.Silence](r.Service, "", http.MethodDelete, "/v1/silences/"+id, nil)
		r.advance(time.Minute)
		want(t, "messages", r.timeline(), "0s "+oncall+", 60s "+backup+", 80s "+oncall)
	})
}

func TestHeldCardsGatherWhenTheyAreSent(t *testing.T) {
	scenario(t, toTwoMailboxes+storms, func(t *testing.T, r *rig) {
		r.silence("", "10s")
		ids := r.flood("A", 12)
		r.advance(30 * time.Second)
		want(t, "mails", len(r.mail.To(anna)), 3)
		want(t, "holds and their ends", len(r.records(ids[0], state.Held, state.Resumed)), 2)
	})
}

func TestARedriveGetsPastAHold(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.silence("", "1h")
		r.redrive(web.Redrive{IDs: []string{r.send("A1")}, To: []string{"backup"}})
		r.advance(5 * time.Second)
		want(t, "messages", r.timeline(), "0s "+backup)
	})
}

func TestASilenceReachesOnlyWhatItsAuthorMayAnswer(t *testing.T) {
	const (
		people = `
tokens: [{name: billing, role: agent, token: billing-token-0123456789}, {name: ops, role: agent, token: ops-token-0123456789abc}]
people:
  - {name: boris, teams: [infra], token: boris-token-0123456789}
`
		withAnna = people + "  - {name: anna, teams: [payments], token: anna-token-0123456789ab}\n"
		routes   = `destinations: {oncall: {slack: ` + oncall + `}}
routes: [{agent: billing, team: payments, to: [oncall]}, {team: infra, to: [oncall]}]`
	)
	scenario(t, withAnna+routes, func(t *testing.T, r *rig) {
		id := r.silence("anna-token-0123456789ab", "1h")
		for mark, token := range map[string]string{"payments": "billing-token-0123456789", "infra": "ops-token-0123456789abc"} {
			apptest.Must[card.Verdict](r.Service, token, http.MethodPost, "/v1/handoffs", apptest.JSON(t, apptest.Card(mark)))
		}
		r.advance(5 * time.Second)
		want(t, "messages of another team's card", len(r.slack.Showing("infra Renew")), 1)
		want(t, "messages of her team's card", len(r.slack.Showing("payments Renew")), 0)
		status, _ := r.Call("boris-token-0123456789", http.MethodDelete, "/v1/silences/"+id, nil)
		want(t, "status when another team ends it", status, http.StatusForbidden)

		r.Configure(r.config(strings.Replace(people, "[infra]", "[infra, payments]", 1) + routes))
		r.shown("payments Renew", 1)
	})
}

func TestWorkingHoursHoldOnlyTheirOwnRoute(t *testing.T) {
	// Virtual time begins on a Saturday, at 01:00 in Berlin.
	scenario(t, `
destinations: {oncall: {slack: `+oncall+`}, backup: {slack: `+backup+`}, lead: {slack: C0LEAD001}}
routes:
  - {reason: "*", to: [oncall], continue: true, escalate: [{after: 20s, to: [lead]}], hours: {days: [sat], from: "01:01", to: "18:00", zone: Europe/Berlin}}
  - {to: [backup], escalate: [{after: 30s, to: [backup]}]}`, func(t *testing.T, r *rig) {
		r.send("A1")
		r.advance(100 * time.Second)
		want(t, "messages", r.timeline(), "0s "+backup+", 30s "+backup+", 60s "+oncall+", 80s C0LEAD001")
	})
}

func TestAnEscalationAfterHoursWaitsUntilTheyBeginAgain(t *testing.T) {
	scenario(t, timed(`escalate: [{after: 70s, to: [backup]}], hours: {from: "00:02", to: "00:01"}`), func(t *testing.T, r *rig) {
		r.send("A1")
		r.advance(130 * time.Second)
		want(t, "messages", r.timeline(), "0s "+oncall+", 120s "+backup)
	})
}

func TestErasingSilencesEndsThem(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		const why = "Anna is in hospital"
		apptest.Must[state.Silence](r.Service, "", http.MethodPost, "/v1/silences", []byte(`{"match": {"agent": "*"}, "for": "7d", "reason": "`+why+`"}`))
		r.recorded(r.send("A1"), state.Held, 1)
		found := apptest.Must[service.LogSearch](r.Service, "", http.MethodPost, "/v1/log/search", apptest.JSON(t, web.LogSearch{Text: "in hospital"}))
		want(t, "matches", len(found.Matches), 1)
		apptest.Must[struct{}](r.Service, "", http.MethodPost, "/v1/handoffs/"+found.Matches[0].ID+"/erase", apptest.JSON(t, web.Erasure{By: "anna", Reason: "A request"}))
		r.shown("A1 ", 1)
		if _, log := r.Call("", http.MethodGet, "/v1/log", nil); strings.Contains(string(log), why) {
			t.Error("the log still has the reason")
		}

		r.silence("", "1h")
		r.Restart()
		want(t, "silences", len(apptest.Must[web.Silences](r.Service, "", http.MethodGet, "/v1/silences", nil).Silences), 1)
		r.recorded(r.send("A2"), state.Held, 1)
	})
}
