package service_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// approvalModel is what must be true of one revision.
type approvalModel struct {
	sentAt   time.Time
	approved bool
	values   card.Values
	erased   bool
	key      string
}

func TestAnApprovalIsConsumedOnceWithItsValuesInAnyOrder(t *testing.T) {
	const expiry = 3 * time.Second
	apptest.InVirtualTime(t, "storage: {sync: 1m}", func(t *testing.T, s *apptest.Service) {
		g, consumed := rig{s, t}, 0
		for seed := range uint64(24) {
			random := rand.New(rand.NewPCG(seed, 0))
			var path string
			revisions := []*approvalModel{nil}
			for step := range 40 {
				at := max(1, len(revisions)-1-random.IntN(5)/3)
				switch op := random.IntN(40); {
				case step == 0 || op < 7:
					path = g.send("", refund(fmt.Sprint(seed), step, `,"expires_after":"3s"`))
					revisions = append(revisions, &approvalModel{sentAt: time.Now()})
				case op < 18:
					values, decision := card.Values(fmt.Sprintf(`{"to":"user%d@example.com"}`, step)), []string{"continue", "continue", "reject"}[random.IntN(3)]
					if _, result := g.post("", path+"/resolve", fmt.Sprintf(`{"decision":%q,"revision":%d,"values":%s}`, decision, at, values)); result == "200" {
						revisions[at].approved, revisions[at].values = decision == "continue", values
					}
				case op < 35:
					consumed += g.race(path, at, revisions[at], time.Since(revisions[at].sentAt) < expiry, random.IntN(3))
				case op < 38:
					time.Sleep(expiry * 2 / 3)
				case op < 39:
					g.want("200", "", path+"/erase", `{"reason":"asked to"}`)
					for _, r := range revisions[1:] {
						r.erased = true
					}
				default:
					g.Stop()
					if random.IntN(2) == 0 {
						files, _ := filepath.Glob(filepath.Join(g.Data, "index*"))
						for _, file := range files {
							_ = os.RemoveAll(file)
						}
					}
					g.Resume()
				}
			}
		}
		if consumed < 20 {
			t.Errorf("only %d approvals were consumed, which shows little", consumed)
		}
	})
}

// race has two workers consume a revision at once, and returns how many did so for the first time.
func (g rig) race(path string, revision int, m *approvalModel, inTime bool, firstWorker int) (fresh int) {
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
	)
	for worker := firstWorker; worker < firstWorker+2; worker++ {
		workers.Go(func() {
			key := fmt.Sprint("worker", worker)
			h, result := g.post("", path+"/consume", fmt.Sprintf(`{"revision":%d,"key":%q}`, revision, key))
			mu.Lock()
			defer mu.Unlock()
			switch usable := m.approved && !m.erased && inTime; {
			case result != "200" && (!strings.HasPrefix(result, "409") || usable && m.key == key):
				g.t.Errorf("%s got %s for %+v", key, result, m)
			case result != "200":
			case !usable || m.key != "" && m.key != key || h.Answer.Values != m.values || h.Answer.Revision != revision:
				g.t.Errorf("%s consumed %+v, and got %+v", key, m, h.Answer)
			case m.key == "":
				m.key, fresh = key, 1
			}
		})
	}
	if workers.Wait(); m.approved && !m.erased && inTime && m.key == "" {
		g.t.Errorf("nobody could consume %+v", m)
	}
	return fresh
}

func TestAFailureOrSilenceAlertsAndASuccessDoesNot(t *testing.T) {
	apptest.InVirtualTime(t, "storage: {sync: 1m}\nroutes: [{to: console, report_within: 10s}]", func(t *testing.T, s *apptest.Service) {
		g, paths := rig{s, t}, map[string]string{}
		for _, result := range []string{"success", "failed", "silence"} {
			path := g.send("", refund(result, 1, ""))
			g.want("409 not_approved", "", path+"/report", `{"revision":1,"result":"failed"}`)
			g.approve("200", "", path, ``)
			g.want("422 key_required key", "", path+"/consume", `{"revision":1}`)
			g.want("200", "", path+"/consume", `{"revision":1,"key":"k"}`)
			g.want("422 bad_result result", "", path+"/report", `{"revision":1,"result":"fine"}`)
			if paths[result] = path; result != "silence" {
				report := fmt.Sprintf(`{"revision":1,"result":%q,"summary":"The bank said %[1]s"}`, result)
				g.want("200", "", path+"/report", report)
				g.want("200", "", path+"/report", report)
				g.want("409 reported", "", path+"/report", `{"revision":1,"result":"unknown"}`)
			}
		}
		time.Sleep(9 * time.Second)
		if out := g.Output.String(); !strings.Contains(out, "The bank said failed") || g.show("", paths["silence"]).ReportOverdue {
			t.Error("before the time is up, only the failure must have alerted")
		}
		time.Sleep(2 * time.Second)
		alerts := map[string]int{}
		for _, r := range g.Records("") {
			alerts["/v1/handoffs/"+r.Subject] += len(r.Data().Notifications)
		}
		if alerts[paths["success"]] != 0 || alerts[paths["failed"]] != 1 || alerts[paths["silence"]] != 1 || !g.show("", paths["silence"]).ReportOverdue {
			t.Errorf("the alerts are %v, for %v", alerts, paths)
		}
		o := apptest.Must[service.Stats](s, "", http.MethodGet, "/v1/stats", nil).Outcomes
		if o.Success != 1 || o.Failed != 1 || o.Unreported != 1 || !strings.HasSuffix(paths["silence"], o.OldestUnreported[0].ID) {
			t.Errorf("got %+v", o)
		}
	})
}

func TestConsumeAndReportOverNATS(t *testing.T) {
	g := start(t, company+routes)
	agent := g.Agent("billing", nats.Token("billing-token"))
	path := "/v1/handoffs/" + agent.Verdict(card.TypeRequested, "e1", refund("a", 1, "")).ID
	if early := agent.Ask(card.Inquiry{EventID: "e1", Consume: "early"}); early.Status != card.ReplyNotYet {
		t.Errorf("got %+v", early)
	}
	g.approve("200", "alice", path, `,"values":{"to":"a@example.com"}`)
	first, second := agent.Ask(card.Inquiry{EventID: "e1", Consume: "one"}), agent.Ask(card.Inquiry{EventID: "e1", Consume: "two"})
	if first.Answer.Values != `{"to":"a@example.com"}` || first.ConsumedAt.IsZero() || second.Answer != nil || second.Errors[0].Rule != "consumed" {
		t.Errorf("got %+v and %+v", first, second)
	}
	for i, test := range []struct{ data, want string }{
		{`{"event_id":"e1"}`, "refused required"},
		{`{"handoff_id":"a","result":"failed"}`, "refused required"},
		{`{"event_id":"unknown","result":"failed"}`, "refused not_found"},
		{`{"event_id":"e1","result":"Failed","summary":"Write to a@example.com"}`, "reported"},
		{`{"handoff_id":"a","revision":1,"result":"failed","summary":"Write to a@example.com"}`, "duplicate"},
		{`{"event_id":"e1","result":"success"}`, "refused reported"},
	} {
		v := agent.Verdict(card.TypeReported, fmt.Sprint("r", i), []byte(test.data))
		got := string(v.Outcome)
		for _, p := range v.Errors {
			got += " " + p.Rule
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.data, got, test.want)
		}
	}
	if r := g.show("alice", path).Report; r.Result != card.ResultFailed || r.Summary != "Write to [masked:email]" {
		t.Errorf("got %+v", r)
	}
}

func TestTheFeedGivesAnAgentsCardsAsTheyClose(t *testing.T) {
	g := start(t, company+routes)
	feed := func(query string) (names, next string) {
		page := apptest.Must[web.Feed](g.Service, "billing-token", http.MethodGet, "/v1/answers?"+query, nil)
		for _, h := range page.Answers {
			names += h.Card.HandoffID
		}
		return names, page.Next
	}
	a, b, c := g.send("billing", refund("a", 1, "")), g.send("billing", refund("b", 1, "")), g.send("billing", refund("c", 1, ""))
	g.approve("200", "bob", g.send("ops", refund("x", 1, "")), ``)
	g.approve("200", "alice", c, ``)
	g.want("200", "billing", a+"/withdraw", ``)
	first, cursor := feed("")
	g.want("200", "billing", c+"/consume", `{"revision":1,"key":"k"}`)
	g.Restart()
	nothing, same := feed("cursor=" + cursor)
	waited := make(chan string)
	go func() {
		names, _ := feed("wait=1m&cursor=" + cursor)
		waited <- names
	}()
	g.approve("200", "alice", b, ``)
	if last := <-waited; first != "ca" || nothing != "" || same != cursor || last != "b" {
		t.Errorf("got %q, %q and %q", first, nothing, last)
	}
}

func TestARevisionDoesNotHideThatAnApprovalWasConsumed(t *testing.T) {
	apptest.InVirtualTime(t, "storage: {sync: 1m}\nroutes: [{to: console, report_within: 10s}]", func(t *testing.T, s *apptest.Service) {
		g := rig{s, t}
		warnings := func() int { return strings.Count(g.Output.String(), "No report on revision 1.") }
		path := g.send("", refund("a", 1, ""))
		g.approve("200", "", path, ``)
		g.want("200", "", path+"/consume", `{"revision":1,"key":"k"}`)
		g.send("", refund("a", 1, ""))
		time.Sleep(9 * time.Second)
		if warnings() != 1 {
			t.Errorf("the second request does not warn of the first:\n%s", g.Output.String())
		}
		time.Sleep(30 * time.Second)
		if overdue := g.Records(state.Unreported); len(overdue) != 1 || overdue[0].Revision != 1 || warnings() != 2 {
			t.Errorf("got %+v and:\n%s", overdue, g.Output.String())
		}
		g.want("200", "", path+"/report", `{"revision":1,"result":"success"}`)
		if h := g.show("", path); len(h.EarlierUnreported) > 0 {
			t.Errorf("after the report: %+v", h)
		}
	})
}

func TestAnErasedApprovalIsNotGivenWithoutItsEdits(t *testing.T) {
	g := start(t, company+routes)
	v := g.Agent("billing", nats.Token("billing-token")).Verdict(card.TypeRequested, "e1", refund("a", 400, ""))
	g.approve("200", "alice", "/v1/handoffs/"+v.ID, `,"values":{"amount":40}`)
	g.want("200", "root", "/v1/handoffs/"+v.ID+"/erase", `{"reason":"asked to"}`)
	for _, server := range []string{g.URL, g.NATSURL} {
		c, err := client.New(client.Config{Server: server, Token: "billing-token", Agent: "billing"})
		if err != nil {
			t.Fatal(err)
		}
		if answer, err := c.Wait(t.Context(), client.Ticket{Source: apptest.Source, EventID: "e1", Verdict: &v}); !errors.Is(err, client.ErrClosed) {
			t.Errorf("%s: got %+v and %v", server, answer, err)
		}
		c.Close()
	}
}
