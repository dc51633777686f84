package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// plain turns encryption off, so that the files can be searched.
const plain = "storage: {encrypt: false, sync: 2m}\n"

// liveLog reads a service's log over HTTP.
func liveLog(s *apptest.Service) audit.Live {
	return audit.Live{
		Records: func(_ context.Context, q audit.Query, visit audit.Visit) error {
			_, stream := s.Call("", http.MethodGet, "/v1/log?"+q.Values().Encode(), nil)
			return audit.ReadStream(bytes.NewReader(stream), visit)
		},
		Seal: func(context.Context) (audit.Seal, error) {
			return apptest.Must[audit.Seal](s, "", http.MethodGet, "/v1/log/checkpoint", nil), nil
		},
	}
}

func verifies(t *testing.T, s *apptest.Service, trust audit.Trust) *audit.Report {
	t.Helper()
	report, err := audit.VerifyLive(t.Context(), liveLog(s), trust)
	if err != nil || !report.OK {
		t.Fatalf("the log does not verify: %v, %+v", err, report)
	}
	return report
}

func act(t *testing.T, s *apptest.Service, id, verb string, a web.Act) {
	t.Helper()
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+id+"/"+verb, apptest.JSON(t, a))
}

func erase(t *testing.T, s *apptest.Service, id string) service.Erasure {
	t.Helper()
	body := apptest.JSON(t, web.Erasure{By: "dana", Reason: "Asked by pat@example.com"})
	return apptest.Must[service.Erasure](s, "", http.MethodPost, "/v1/handoffs/"+id+"/erase", body)
}

// filesWith lists the files under a folder that hold a word. The index keeps words
// in lower case, and less the start that they share with their neighbours.
func filesWith(t *testing.T, dir, word string) (names []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		// A folder, or a file that has just gone, holds nothing.
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(word[3:])) {
			names = append(names, strings.TrimPrefix(path, dir))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// cardFullOf returns a card with a word in every place where a card's text is kept.
func cardFullOf(word string) *card.Card {
	c := apptest.Card(word)
	c.CurrentState, c.Reason.Code, c.Reason.Evidence, c.Actions[1].Error = word, word, word, word
	c.Objects, c.Labels = []card.Object{{Ref: word, Version: word}}, map[string]string{word: word}
	return c
}

func TestErasedTextIsGoneFromEveryFileAndFromSlack(t *testing.T) {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	s := apptest.Start(t, plain+fmt.Sprintf(`
slack: {token: %s, signing_secret: %s, api_url: %q, posts_per_second: 0}
destinations: {oncall: {slack: C0ONCALL1}}
routes: [{to: [oncall]}]
storms: {enabled: false}`, slack.Token, slack.SigningSecret, slack.APIURL()))
	agent := s.Agent("bot")
	inSlack := func(word string) (n int) {
		for _, post := range slack.Posts() {
			n += bytes.Count(apptest.JSON(t, slack.Latest(post)), []byte(word))
		}
		return n
	}
	s.Submit(cardFullOf("neighbourly"))
	apptest.Until(t, "Slack shows the neighbour", func() bool { return inSlack("neighbourly") > 0 })
	for _, c := range []struct {
		word string
		send func(word string) string
	}{
		{"overhttpmarmot", func(word string) string { return s.Submit(cardFullOf(word)).ID }},
		{"overnatsbadger", func(word string) string {
			return agent.Verdict(card.TypeRequested, "event-"+word, apptest.JSON(t, cardFullOf(word))).ID
		}},
		{"refusedwalrus", func(word string) string {
			_, reply := s.Call("", http.MethodPost, "/v1/handoffs", []byte(`{"goal": "`+word+`"}`))
			return strings.Split(string(reply), `"`)[3]
		}},
	} {
		id := c.send(c.word)
		if s.Show(id).State != card.StateRefused {
			apptest.Until(t, "Slack shows the card", func() bool { return inSlack(c.word) > 0 })
			act(t, s, id, "resolve", web.Act{By: "ann", Decision: card.DecisionDone, Revision: 1, Note: "Saw " + c.word})
			apptest.Until(t, "Slack shows the answer", func() bool { return inSlack("Saw "+c.word) > 0 })
		}
		s.Call("", http.MethodGet, "/v1/handoffs?q="+c.word, nil) // A search writes the index out.
		// The intake's file is emptied a moment after its last event is taken.
		apptest.Until(t, "the intake is empty", func() bool { return !strings.Contains(fmt.Sprint(filesWith(t, s.Data, c.word)), "INTAKE") })
		if before := fmt.Sprint(filesWith(t, s.Data, c.word)); !strings.Contains(before, "HANDOFF_LOG") || !strings.Contains(before, "index.db") {
			t.Fatalf("%s: the search would prove nothing, as it is only in %s", c.word, before)
		}

		if erased := erase(t, s, id); erased.Records == 0 {
			t.Errorf("%s: got %+v", c.word, erased)
		}
		if left := filesWith(t, s.Data, c.word); left != nil {
			t.Errorf("%s is still in %v", c.word, left)
		}
		apptest.Until(t, c.word+" is gone from Slack", func() bool { return inSlack(c.word) == 0 })

		events := len(s.Records(state.Duplicate)) + len(s.Records(state.Refused))
		if again := c.send(c.word); again != id || !s.Show(id).Erased {
			t.Errorf("%s: a resend gave %+v", c.word, s.Show(again))
		}
		apptest.Until(t, "the resend is recorded", func() bool { return len(s.Records(state.Duplicate))+len(s.Records(state.Refused)) > events })
		apptest.Until(t, "the resend has left no text", func() bool { return filesWith(t, s.Data, c.word) == nil })
	}
	if filesWith(t, s.Data, "neighbourly") == nil {
		t.Error("the neighbour is in no file")
	}
	if inSlack("neighbourly") == 0 {
		t.Error("the neighbour is not in Slack")
	}
	if left := filesWith(t, s.Data, "pat@example.com"); left != nil {
		t.Errorf("the reason is unmasked in %v", left)
	}
	s.Restart()
	if report := verifies(t, s, audit.Trust{}); report.Erased != 5 {
		t.Errorf("got %+v", report)
	}
	if r := s.Records(state.Erased)[0]; r.Actor.Name != "dana" || !strings.HasPrefix(r.Body.Reason, "Asked by") {
		t.Errorf("the erasure is recorded as: %s", r.Describe("en"))
	}
}

func TestAnErasureReachesEveryReplicasIndex(t *testing.T) {
	store := t.TempDir()
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: store, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	nats.ReadyForConnections(apptest.Patience)
	replica := func() *apptest.Service {
		data := t.TempDir()
		if err := os.WriteFile(filepath.Join(data, "secret"), []byte(strings.Repeat("made up ", 8)), 0o600); err != nil {
			t.Fatal(err)
		}
		return apptest.StartIn(t, data, fmt.Sprintf("nats: {url: %q}", nats.ClientURL()))
	}
	const word = "replicatedotter"
	first, running, stopped := replica(), replica(), replica()
	id := first.Submit(cardFullOf(word)).ID
	for _, s := range []*apptest.Service{running, stopped} {
		apptest.Until(t, "the replica has indexed the card", func() bool { return filesWith(t, s.Data, word) != nil })
	}
	stopped.Stop()
	erase(t, first, id)
	stopped.Resume()
	for _, dir := range []string{store, first.Data, running.Data, stopped.Data} {
		apptest.Until(t, "the text is gone from "+dir, func() bool { return filesWith(t, dir, word) == nil })
	}
	if a, b := verifies(t, running, audit.Trust{}), verifies(t, stopped, audit.Trust{}); a.Key != b.Key {
		t.Errorf("the replicas sign with %s and %s", a.Key, b.Key)
	}
}

func TestAWithdrawalWithNoCardCanBeErased(t *testing.T) {
	s := apptest.Start(t, plain)
	const word = "lonelyheron"
	id := s.Agent("bot").Verdict(card.TypeWithdrawn, word, []byte(`{"handoff_id": "never-sent"}`)).ID
	erase(t, s, id)
	apptest.Until(t, "its envelope is gone", func() bool { return filesWith(t, s.Data, word) == nil })
}

func TestWhoMayAuditAndWhatIsRefused(t *testing.T) {
	token := func(role string) string { return strings.Repeat(role+"-", 6) }
	yaml := "tokens:"
	for _, role := range []string{"agent", "responder", "auditor", "admin"} {
		yaml += fmt.Sprintf("\n- {name: the-%s, role: %[1]s, token: %s}", role, token(role))
	}
	s := apptest.Start(t, yaml)
	id := apptest.Must[card.Verdict](s, token("agent"), http.MethodPost, "/v1/handoffs", apptest.JSON(t, apptest.Card("A"))).ID
	erase := "POST /v1/handoffs/" + id + "/erase"
	for _, c := range []struct {
		role, request, body string
		status              int
		reply               string
	}{
		{"agent", "GET /v1/log", "", 403, ""},
		{"responder", "GET /v1/log", "", 403, ""},
		{"responder", "GET /v1/log/checkpoint", "", 403, ""},
		{"agent", "GET /v1/stats", "", 403, ""},
		{"auditor", erase, `{"reason": "x"}`, 403, ""},
		{"responder", "GET /v1/stats", "", 200, `"received":1`},
		{"auditor", "GET /v1/stats?bucket=1s&since=7d", "", 400, "buckets"},
		{"auditor", "GET /v1/log?since=soon", "", 400, "since must be"},
		{"admin", erase, `{"reason": " "}`, 422, "reason_required"},
		{"admin", "POST /v1/handoffs/_config/erase", `{"reason": "x"}`, 404, ""},
		{"admin", erase, `{"reason": "x", "by": "someone else"}`, 200, `"records":1`},
		{"admin", erase, `{"reason": "x"}`, 200, `"records":0`},
		{"auditor", "GET /v1/log?person=the-admin", "", 200, "handoff.erased.v1"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if status, reply := s.Call(token(c.role), method, path, []byte(c.body)); status != c.status || !strings.Contains(string(reply), c.reply) {
			t.Errorf("%s, %s: got %d %s", c.role, c.request, status, reply)
		}
	}
	if _, log := s.Call(token("auditor"), http.MethodGet, "/v1/log", nil); !bytes.Contains(log, []byte("the-auditor")) || bytes.Contains(log, []byte(token("auditor"))) {
		t.Error("the log should hold the configuration, without its secrets")
	}
}

func TestAServiceThatCannotSignSaysSoAndTakesCards(t *testing.T) {
	copies, data, older := t.TempDir(), t.TempDir(), t.TempDir()
	yaml := fmt.Sprintf("audit: {checkpoint_every: 20ms, checkpoint_dir: %q}", copies)
	s := apptest.StartIn(t, data, yaml)
	s.Stop()
	if err := os.CopyFS(older, os.DirFS(data)); err != nil {
		t.Fatal(err)
	}
	s.Resume()
	s.Submit(apptest.Card("Lost"))
	s.Stop() // It signs as it stops.

	setBack := apptest.StartIn(t, older, yaml)
	apptest.Until(t, "it complains", func() bool {
		_, metrics := setBack.Call("", http.MethodGet, "/metrics", nil)
		return strings.Contains(setBack.Output.String(), "REFUSING TO SIGN") && bytes.Contains(metrics, []byte("handoff_checkpoint_failing 1"))
	})
	setBack.Submit(apptest.Card("Taken"))
	if status, _ := setBack.Call("", http.MethodGet, "/readyz", nil); status != http.StatusOK {
		t.Errorf("readiness is %d", status)
	}
	if report, err := audit.VerifyLive(t.Context(), liveLog(setBack), audit.Trust{}); err != nil || report.OK {
		t.Errorf("got %v, %+v", err, report)
	}
}
