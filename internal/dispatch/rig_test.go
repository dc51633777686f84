package dispatch_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	postMessage = "chat.postMessage"
	update      = "chat.update"
	history     = "conversations.history"

	oncall = "C0ONCALL1"
	backup = "C0BACKUP1"
	anna   = "anna@example.com"
	boris  = "boris@example.com"
)

// Configurations that many scenarios share.
const (
	toSlack = `
destinations: {oncall: {slack: ` + oncall + `}, backup: {slack: ` + backup + `}}
routes: [{to: [oncall]}]`
	toSlackThenMail = `
destinations: {oncall: {slack: ` + oncall + `, fallback: owners, fallback_after: 1h}, owners: {email: [` + anna + `]}}
routes: [{to: [oncall]}]`
	toMail = `
destinations: {owners: {email: [` + anna + `]}}
routes: [{to: [owners]}]`
	storms = "\nstorms: {enabled: true, after: 2, digest_every: 1s}"
)

// rig is the service between stand-ins for Slack and a mail server.
type rig struct {
	*apptest.Service
	t     *testing.T
	slack *slacktest.Server
	mail  *mailtest.Server
}

func newRig(t *testing.T) *rig {
	t.Helper()
	mail, err := mailtest.New(mailtest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, slack: slacktest.New(), mail: mail}
	t.Cleanup(mail.Close)
	t.Cleanup(r.slack.Close)
	return r
}

// clockStep is how far the clock of the Slack stand-in may lag behind virtual time.
const clockStep = 10 * time.Millisecond

// scenario runs a test in virtual time. The stand-ins are outside of it, on real sockets.
func scenario(t *testing.T, yaml string, test func(*testing.T, *rig)) {
	t.Helper()
	r := newRig(t)
	var now atomic.Int64
	r.slack.UseClock(func() time.Time { return time.Unix(0, now.Load()) })
	apptest.InVirtualTime(t, r.config(yaml), func(t *testing.T, s *apptest.Service) {
		r.t, r.Service = t, s
		now.Store(time.Now().UnixNano())
		go func() {
			for ticks := time.Tick(clockStep); ; {
				select {
				case tick := <-ticks:
					now.Store(tick.UnixNano())
				case <-t.Context().Done():
					return
				}
			}
		}()
		test(t, r)
	})
}

// startWithSockets is for the tests that connect to the service or to its NATS
// server from outside, and so run in real time.
func startWithSockets(t *testing.T, yaml string) *rig {
	t.Helper()
	t.Parallel()
	r := newRig(t)
	r.Service = apptest.Start(t, r.config(yaml))
	return r
}

// advance moves virtual time on.
func (r *rig) advance(d time.Duration) { <-time.After(d) }

// config completes a configuration, in which PACED asks for Slack's own rates and
// WEBHOOK stands for an address that posts to the on-call channel.
func (r *rig) config(yaml string) string {
	yaml, paced := strings.CutSuffix(yaml, "\nPACED")
	pace := 0
	if paced {
		pace = 1
	}
	for _, line := range []string{
		fmt.Sprintf("slack: {token: %s, signing_secret: %s, api_url: %q, posts_per_second: %d}", r.slack.Token, r.slack.SigningSecret, r.slack.APIURL(), pace),
		fmt.Sprintf("smtp: {host: %s, port: %d, tls: none, from: handoff@example.com}", r.mail.Host, r.mail.Port),
		"storms: {enabled: false}",
		"storage: {sync: 2m}",
	} {
		if key, _, _ := strings.Cut(line, " "); !strings.Contains(yaml, "\n"+key) {
			yaml += "\n" + line
		}
	}
	return strings.ReplaceAll(yaml, "WEBHOOK", fmt.Sprintf("%q", r.slack.WebhookURL(oncall)))
}

// send submits a card and returns its id.
func (r *rig) send(mark string, changes ...func(*card.Card)) string {
	r.t.Helper()
	c := apptest.Card(mark)
	for _, change := range changes {
		change(c)
	}
	return r.Submit(c).ID
}

func stateOf(text string) func(*card.Card) { return func(c *card.Card) { c.CurrentState = text } }

func reason(code string) func(*card.Card) { return func(c *card.Card) { c.Reason.Code = code } }

// act does something to a card, as anna unless the act names another.
func (r *rig) act(id, verb string, act web.Act) {
	r.t.Helper()
	if act.By == "" {
		act.By = "anna"
	}
	apptest.Must[card.Handoff](r.Service, "", http.MethodPost, "/v1/handoffs/"+id+"/"+verb, apptest.JSON(r.t, act))
}

func (r *rig) redrive(body web.Redrive) []string {
	r.t.Helper()
	return apptest.Must[web.Redriven](r.Service, "", http.MethodPost, "/v1/redrive", apptest.JSON(r.t, body)).IDs
}

func (r *rig) list(query string) []*card.Handoff {
	r.t.Helper()
	return apptest.Must[web.Page](r.Service, "", http.MethodGet, "/v1/handoffs?limit=1000&"+query, nil).Handoffs
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for began := time.Now(); !holds(); r.advance(200 * time.Millisecond) {
		if time.Since(began) > apptest.Patience {
			r.t.Fatalf("gave up waiting until %s; Slack has rejected %v", what, r.slack.Rejected())
		}
	}
}

// shown waits until n top-level messages show a text, and returns them.
func (r *rig) shown(text string, n int) []slacktest.Message {
	r.t.Helper()
	r.until(fmt.Sprintf("%d messages show %q", n, text), func() bool { return len(r.slack.Showing(text)) >= n })
	return r.slack.Showing(text)
}

// replies returns the thread under a message.
func (r *rig) replies(root slacktest.Message) []slacktest.Message {
	return slices.DeleteFunc(slices.Clone(r.slack.Posts()), func(m slacktest.Message) bool { return m.ThreadTS != root.TS })
}

// mailed waits until an address has n mails, and returns them.
func (r *rig) mailed(address string, n int) []mailtest.Mail {
	r.t.Helper()
	r.until(fmt.Sprintf("%s has %d mails", address, n), func() bool { return len(r.mail.To(address)) >= n })
	return r.mail.To(address)
}

// records returns a case's records: those of some types, or else all.
func (r *rig) records(id string, types ...state.Type) []*state.Record {
	r.t.Helper()
	_, log := r.Call("", http.MethodGet, "/v1/log", nil)
	var records []*state.Record
	err := audit.ReadStream(bytes.NewReader(log), func(record *state.Record) error {
		if record.Subject != id || len(types) > 0 && !slices.Contains(types, record.Type) {
			return nil
		}
		own, err := state.ParseLine(record.AppendLine(nil))
		if err != nil {
			return err
		}
		records = append(records, own)
		return own.DecodeBody()
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return records
}

// recorded waits until a case has n records of a type, and returns them.
func (r *rig) recorded(id string, t state.Type, n int) (records []*state.Record) {
	r.t.Helper()
	r.until(fmt.Sprintf("%d records say %s", n, t.Name()), func() bool {
		records = r.records(id, t)
		return len(records) >= n
	})
	return records
}

// done waits until the log says that nothing is pending for some cards.
func (r *rig) done(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		r.until("nothing is pending for "+id, func() bool {
			c := &state.Case{}
			for _, record := range r.records(id) {
				c = c.Fold(record)
			}
			return len(c.PendingDestinations()) == 0
		})
	}
}

func (r *rig) undelivered(n int) {
	r.t.Helper()
	r.until(fmt.Sprintf("%d cards are listed as undelivered", n), func() bool { return len(r.list("state=undelivered")) == n })
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// failing is a hook that fails every call of one method.
func failing(method string, fault *slacktest.Fault) slacktest.Hook {
	return func(c slacktest.Call) *slacktest.Fault {
		if c.Method == method {
			return fault
		}
		return nil
	}
}
