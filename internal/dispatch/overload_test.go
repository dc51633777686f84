package dispatch_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

func urgency(level string) func(*card.Card) {
	return func(c *card.Card) { c.Labels = map[string]string{"urgency": level} }
}

func TestAnAgentsUrgentFloodDelaysNoOtherAgentForLong(t *testing.T) {
	const tokens = "\ntokens: [{name: noisy, role: agent, token: noisy-token-0123456789}, {name: quiet, role: agent, token: quiet-token-0123456789}]"
	scenario(t, toSlack+tokens+"\nPACED", func(t *testing.T, r *rig) {
		send := func(agent, mark, level string) {
			c := apptest.Card(mark)
			urgency(level)(c)
			apptest.Must[card.Verdict](r.Service, agent+"-token-0123456789", http.MethodPost, "/v1/handoffs", apptest.JSON(t, c))
		}
		for i := range 40 {
			send("noisy", fmt.Sprint("N", i), "high")
		}
		send("quiet", "Quiet", "")
		r.advance(4 * time.Second)
		want(t, "messages of the quiet agent", len(r.slack.Showing("Quiet ")), 1)
		_, metrics := r.Call("", http.MethodGet, "/metrics", nil)
		wantText(t, string(metrics), `handoff_oldest_queued_seconds{destination="oncall"} 4`)
	})
}

func TestUrgentCardsAndEscalationsPassTheQueue(t *testing.T) {
	routes := "routes: [{labels: {urgency: low}, to: [backup], escalate: [{after: 3s, to: [oncall]}]}, {to: [oncall]}]"
	scenario(t, strings.Replace(toSlack, "routes: [{to: [oncall]}]", routes, 1)+"\nPACED", func(t *testing.T, r *rig) {
		r.flood("A", 40)
		r.send("Urgent", urgency("High"))
		r.send("Escalated", urgency("low"))
		r.advance(6 * time.Second)
		want(t, "messages of the urgent card", len(r.slack.Showing("Urgent ")), 1)
		want(t, "messages of the escalated card", len(r.slack.Showing("Escalated Renew")), 2)
	})
}

func TestRevisionsDoNotLoseAnEscalationThatWaits(t *testing.T) {
	scenario(t, timed("escalate: [{after: 2s, to: [backup]}]"), func(t *testing.T, r *rig) {
		r.slack.SetChannel(backup, slacktest.NotJoined)
		id := r.send("A1")
		r.recorded(id, state.Escalated, 1)
		r.send("A1", stateOf("The new certificate is half installed"))
		r.slack.SetChannel(backup, slacktest.Joined)
		r.done(id)
		want(t, "the escalation arrived", slices.ContainsFunc(r.slack.Posts(), func(m slacktest.Message) bool { return m.Channel == backup }), true)
		want(t, "escalations", len(r.records(id, state.Escalated)), 1)
	})
}

// A socket that hangs would stop virtual time.
func TestAMailServerThatHangsDoesNotDelayTheFallback(t *testing.T) {
	r := startWithSockets(t, `
destinations: {owners: {email: [`+anna+`, `+boris+`], fallback: oncall, fallback_after: 2s}, oncall: {slack: `+oncall+`}}
routes: [{to: [owners]}]`)
	hang := make(chan struct{})
	defer close(hang)
	r.mail.Fail(func(mailtest.Stage, string) mailtest.Fault {
		<-hang
		return mailtest.None
	})
	for _, id := range r.flood("A", 5) {
		wantText(t, r.recorded(id, state.Failed, 1)[0].Body.Delivery.Error, "has not replied in time")
	}
	r.shown("Renew the certificate", 5)
}
