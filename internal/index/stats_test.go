package index_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestStatsReconcileAndOutliveTheIndex(t *testing.T) {
	s := apptest.Start(t, "storage: {sync: 2m}")
	post := func(path, body string) {
		apptest.Must[struct{}](s, "", http.MethodPost, "/v1/handoffs/"+path, []byte(body))
	}
	sloppy := func(mark, code string) []byte {
		c := apptest.Card(mark)
		c.DoneWhen, c.Reason.Code = "", code
		return apptest.JSON(t, c)
	}
	agent := s.Agent("sloppy")
	answered := agent.Verdict(card.TypeRequested, "1", sloppy("A", "quota")).ID
	erased := agent.Verdict(card.TypeRequested, "2", sloppy("B", "private_matter")).ID
	agent.Verdict(card.TypeRequested, "3", sloppy("A", "another"))
	agent.Verdict(card.TypeRequested, "4", []byte(`{}`))
	agent.Verdict(card.TypeWithdrawn, "5", []byte(`{"handoff_id": "task-B"}`))
	s.Submit(apptest.Card("C"))
	post(s.Submit(apptest.Card("C")).ID+"/withdraw", "") // An act is no event.
	for _, verb := range []string{"claim", "release", "claim"} {
		post(answered+"/"+verb, `{"by": "ann"}`)
	}
	post(answered+"/resolve", `{"by": "ann", "decision": "done", "revision": 2}`)

	path := "/v1/stats?bucket=1h&until=" + time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	stats := func() index.Stats { return apptest.Must[index.Stats](s, "", http.MethodGet, path, nil) }
	if before := stats(); before.Reasons["private_matter"] != 1 || before.Agents[0].Warnings != 3 {
		t.Errorf("got %+v", before)
	}
	post(erased+"/erase", `{"reason": "asked to"}`)

	got := stats()
	waited := func(until state.Type) index.Waits {
		seconds := float64(s.Records(until)[0].Time.Sub(s.Records(state.Revised)[0].Time).Milliseconds()) / 1000
		return index.Waits{Count: 1, MedianSeconds: seconds, P90Seconds: seconds}
	}
	want := index.Stats{
		Since: got.Since, Until: got.Until, BucketSeconds: 3600, WithdrawnByCommand: 1, Buckets: got.Buckets,
		Events:      index.Events{Received: 7, Opened: 3, Revised: 1, Duplicate: 1, Withdrawn: 1, Refused: 1},
		Reasons:     map[string]int{"quota": 1, index.ErasedReason: 1, card.CodePermissionDenied: 1},
		TimeToClaim: waited(state.Claimed), TimeToAnswer: waited(state.Resolved),
		People: []index.PersonStats{{Name: "ann", Claims: 2, Answers: 1}}, Outcomes: index.Outcomes{OldestUnreported: []index.Consumption{}},
		Agents: []index.AgentStats{
			{Agent: "sloppy", Events: index.Events{Received: 5, Opened: 2, Revised: 1, Withdrawn: 1, Refused: 1}, Warnings: 2, FaultsPerCard: 0.75},
			{Agent: "anonymous", Events: index.Events{Received: 2, Opened: 1, Duplicate: 1}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	events, cards := 0, 0
	for _, b := range got.Buckets {
		events, cards = events+b.Events.Received, cards+b.Agents["sloppy"]+b.Agents["anonymous"]
	}
	if events != 7 || cards != 3 {
		t.Errorf("the buckets hold %d events and %d cards", events, cards)
	}

	answers := func() string {
		page := apptest.Must[web.Page](s, "", http.MethodGet, "/v1/handoffs?state=open,resolved,withdrawn,refused", nil)
		found := apptest.Must[web.Page](s, "", http.MethodGet, "/v1/handoffs?q=certificate", nil)
		return fmt.Sprintf("%s\n%s\n%s", apptest.JSON(t, stats()), apptest.JSON(t, page), apptest.JSON(t, found))
	}
	before := answers()
	s.Stop()
	if err := os.Remove(filepath.Join(s.Data, "index.db")); err != nil {
		t.Fatal(err)
	}
	s.Resume()
	if diff := cmp.Diff(before, answers()); diff != "" {
		t.Errorf("after a rebuild: %s", diff)
	}
}
