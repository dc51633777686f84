package app_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

func refund(amount int) *card.Card {
	return &card.Card{HandoffID: "refund-1042", Goal: "Refund order 1042", Ask: &card.Ask{
		Tool: "refund_order", Arguments: fmt.Appendf(nil, `{"order":"1042","amount":%d}`, amount),
		Fields: card.Fields{{Name: "amount", Type: "number"}, {Name: "memo", Type: "string"}},
	}}
}

// open presses a button, and returns the modal that it opens.
func (c channel) open(user string, m slacktest.Message, action string) slacktest.Modal {
	c.Helper()
	before := len(c.slack.Modals())
	c.press(user, m, action)
	c.await("the modal", func() bool { return len(c.slack.Modals()) > before })
	return c.slack.Modals()[before]
}

func (c channel) submit(user string, m slacktest.Modal, values map[string]string) map[string]string {
	c.Helper()
	shown, err := c.person(user).Submit(c.ctx, m, values)
	if err != nil {
		c.Fatal(err)
	}
	return shown
}

func TestAnAskIsEditedInSlackAndItsFailureAlerts(t *testing.T) {
	overBothTransports(t, func(c channel) {
		id := c.service.Submit(refund(1500)).ID
		first := c.showing("amount: 1500")
		c.refused("U0GUEST", first, "edit", "not among those who may answer")
		outdated := c.open("U0ANNA", first, "edit")

		c.service.Submit(refund(15000))
		form := c.open("U0ANNA", c.showing("amount: 1500 → 15000"), "edit")
		if shown := c.submit("U0ANNA", outdated, nil); !strings.Contains(shown["note"], "revised") {
			c.Errorf("the form of revision 1 shows %q", shown)
		}
		if shown := c.submit("U0ANNA", form, map[string]string{"values.memo": "token=" + strings.Repeat("k3Y", 8)}); len(shown) != 1 || shown["values.memo"] == "" {
			c.Errorf("with a secret the form shows %q", shown)
		}
		c.submit("U0ANNA", form, map[string]string{"values.amount": "40", "values.memo": "Ask billing@acme.example"})
		if a := c.service.Show(id).Answer; a == nil || a.Revision != 2 || a.Values != `{"amount":40,"memo":"Ask billing@acme.example"}` {
			c.Fatalf("the agent gets %+v", a)
		}
		if words := c.showing("amount: 15000 → 40").Words; strings.Contains(words, "billing@") {
			c.Errorf("the message shows the address:\n%s", words)
		}

		apptest.Must[card.Handoff](c.service, "", http.MethodPost, "/v1/handoffs/"+id+"/report", []byte(`{"revision": 2, "result": "failed", "summary": "No funds"}`))
		isAlert := func(m slacktest.Message) bool { return m.ThreadTS == first.TS && strings.Contains(m.Words, "failed") }
		c.await("the alert", func() bool { return slices.ContainsFunc(c.slack.Posts(), isAlert) })
		posts := c.slack.Posts()
		if alert := posts[slices.IndexFunc(posts, isAlert)]; !alert.Broadcast || !slices.Contains(alert.Pings, "@U0ANNA") || strings.Contains(alert.Words, "No funds") {
			c.Errorf("the alert is %+v", alert)
		}
		if m := c.showing("No funds"); m.TS != first.TS {
			c.Errorf("the summary is in %+v", m)
		}
	})
}

func TestTwoPeopleApproveTheSameEditInSlack(t *testing.T) {
	agent := strings.Repeat("a", 32)
	overBothTransportsWith(t, `
people:
  - {name: anna, slack: U0ANNA, teams: [payments]}
  - {name: boris, slack: U0BORIS, teams: [payments]}
  - {name: igor, slack: U0IGOR, teams: [infra]}
tokens: [{name: billing, role: agent, token: `+agent+`}]
destinations: {oncall: {slack: C0ONCALL}}
routes: [{team: payments, to: [oncall]}]
approvals: [{tool: "refund_*", count: 2, team: payments}]`, func(c channel) {
		id := apptest.Must[card.Verdict](c.service, agent, http.MethodPost, "/v1/handoffs", apptest.JSON(c.T, refund(4800))).ID
		first := c.showing("Still needed: 2 approvals from team payments")
		c.refused("U0IGOR", first, "edit", "no card")
		c.submit("U0ANNA", c.open("U0ANNA", first, "edit"), map[string]string{"values.amount": "4000"})
		c.submit("U0BORIS", c.open("U0BORIS", c.showing("Approved by 1 of 2: anna"), "continue"), nil)
		c.showing("Approved with changes — anna, boris")
		if a := apptest.Must[card.Handoff](c.service, agent, http.MethodGet, "/v1/handoffs/"+id, nil).Answer; a == nil || a.Values != `{"amount":4000}` {
			c.Errorf("the agent gets %+v", a)
		}
		apptest.Must[card.Handoff](c.service, agent, http.MethodPost, "/v1/handoffs/"+id+"/report", []byte(`{"revision": 1, "result": "failed"}`))
		c.awaitPings("@U0ANNA", "@U0BORIS")
	})
}

func (c channel) awaitPings(want ...string) {
	c.Helper()
	c.await(fmt.Sprint("a message that pings ", want), func() bool {
		return slices.ContainsFunc(c.slack.Posts(), func(m slacktest.Message) bool {
			return slices.Equal(slices.Compact(slices.Sorted(slices.Values(m.Pings))), want)
		})
	})
}

func TestAReminderPingsAListedPerson(t *testing.T) {
	agent := strings.Repeat("a", 32)
	c := newChannel(t, "signing_secret", `
people: [{name: anna, slack: U0ANNA}]
tokens: [{name: billing, role: agent, token: `+agent+`}]
destinations: {oncall: {slack: C0ONCALL}}
routes: [{to: [oncall], remind_after: 1s}]`)
	apptest.Must[card.Verdict](c.service, agent, http.MethodPost, "/v1/handoffs", apptest.JSON(t, refund(40)))
	c.press("U0ANNA", c.showing("amount: 40"), "claim")
	c.awaitPings("@U0ANNA")
}

func TestAGuestOfASharedChannelCannotAnswer(t *testing.T) {
	overBothTransportsWith(t, `destinations: {oncall: {slack: C0ONCALL}}`, func(c channel) {
		c.service.Submit(refund(40))
		m, member := c.showing("amount: 40"), c.person
		c.person = func(id string) *slacktest.Person {
			guest := member(id)
			guest.Workspace = "T0THEIRS"
			return guest
		}
		c.refused("U0GUEST", m, "continue", "another Slack workspace")
		c.refused("U0GUEST", m, "edit", "another Slack workspace")
	})
}

func TestAMaskedNoteAndAShortenedMessageAreMadeKnown(t *testing.T) {
	overBothTransports(t, func(c channel) {
		long := apptest.Card("Alpha")
		long.CurrentState = strings.Repeat("and so on ", 700)
		long.Reason.Evidence = long.CurrentState
		c.service.Submit(long)
		c.submit("U0ANNA", c.open("U0ANNA", c.showing("Shortened"), "note"), map[string]string{"decision": "reject", "note": "token=" + strings.Repeat("k3Y", 8)})
		c.await("a word on the secret", func() bool { return len(c.slack.Ephemerals()) > 0 })
		if told := c.slack.Ephemerals()[0]; told.User != "U0ANNA" || !strings.Contains(told.Text, "was masked") {
			c.Errorf("%s was told %q", told.User, told.Text)
		}
		if answers := c.service.Records(state.Resolved); len(answers) != 1 || !answers[0].Shortened {
			c.Errorf("the log has %+v", answers)
		}
	})
}

// gatedWriter holds up its writes while the gate is locked.
type gatedWriter struct {
	io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(p []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.Writer.Write(p)
}

// relay returns the address of a relay to a server, which sends the server nothing while
// the gate is locked.
func relay(t *testing.T, server string, gate *sync.RWMutex) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	pipe := func(to io.Writer, from net.Conn, other net.Conn) {
		_, _ = io.Copy(to, from) // It ends when either side closes.
		other.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := new(net.Dialer).DialContext(t.Context(), "tcp", server)
			if err != nil {
				client.Close()
				return
			}
			go pipe(gatedWriter{upstream, gate}, client, upstream)
			go pipe(client, upstream, client)
		}
	}()
	return listener.Addr().String()
}

func TestAClickThatCannotBeStoredInTimeSaysSo(t *testing.T) {
	var gate sync.RWMutex
	nats := "nats://" + relay(t, brokertest.Start(t, "").Addr().String(), &gate)
	c := newChannel(t, "signing_secret", fmt.Sprintf("nats: {url: %q}\ndestinations: {oncall: {slack: C0ONCALL, language: ru}}", nats))
	c.service.Submit(refund(40))
	m := c.showing("amount: 40")
	gate.Lock()
	defer gate.Unlock()
	_ = c.person("U0ANNA").Press(c.ctx, m, "continue") // On a slow machine the ack may be late too.
	c.await("a word on the click", func() bool { return len(c.slack.Ephemerals()) > 0 })
	if told := c.slack.Ephemerals()[0].Text; !strings.Contains(told, "Не удалось вовремя подтвердить") {
		t.Errorf("Anna was told %q", told)
	}
}
