package audit_test

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

var newFixture = flag.String("fixture", "", "write a data folder and a bundle of this version to testdata/NAME, which must be new")

const (
	fixtureSecret = "this secret is made up, and guards only test data"
	fixtureConfig = "destinations: {desk: {console: true}}\nroutes: [{name: all, to: [desk]}]"
)

func need(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Each folder in testdata is what a release wrote. None may ever be changed.
func TestEveryEarlierFormatOpens(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata", *newFixture))
	}
	bundles, err := filepath.Glob("testdata/*/bundle")
	if err != nil || len(bundles) == 0 {
		t.Fatal("there are no fixtures", err)
	}
	for _, bundle := range bundles {
		t.Run(bundle, func(t *testing.T) {
			exported, err := audit.Bundle{Dir: bundle}.Verify(t.Context(), audit.Trust{})
			if err != nil || !exported.OK || exported.Erased != 1 {
				t.Fatalf("the bundle: %v, %+v", err, exported)
			}
			data := t.TempDir()
			need(t, os.CopyFS(data, os.DirFS(filepath.Join(bundle, "..", "data"))))
			s := apptest.StartIn(t, data, fixtureConfig)

			records, err := os.ReadFile(filepath.Join(bundle, "records.jsonl"))
			if _, log := s.Call("", http.MethodGet, "/v1/log", nil); err != nil || !bytes.HasPrefix(log, records) {
				t.Errorf("the log does not begin with the bundle's records: %v", err)
			}
			var cards []string
			for _, r := range s.Records(state.Opened) {
				h := s.Show(r.Subject)
				cards = append(cards, fmt.Sprint(h.State, h.Revision, h.Erased, h.Answer != nil && h.Answer.Note == "Go on"))
			}
			if got, want := strings.Join(cards, "; "), "resolved2 false true; expired1 true false; withdrawn1 false false; open1 false false"; got != want {
				t.Errorf("the cards are %q, want %q", got, want)
			}
			// Ids and content keys are worked out as they were, and the tree grows on.
			for _, mark := range []string{"Waiting", "Erased"} {
				if verdict := s.Submit(apptest.Card(mark)); verdict.Outcome != card.OutcomeDuplicate {
					t.Errorf("%s, sent again, was %s", mark, verdict.Outcome)
				}
			}
			if live := verifies(t, s, audit.Trust{Key: exported.Key, Checkpoints: []string{bundle}}); live.Signed <= exported.Signed {
				t.Errorf("got %+v", live)
			}
		})
	}
}

func writeFixture(t *testing.T, dir string) {
	data := filepath.Join(dir, "data")
	need(t, os.Mkdir(dir, 0o755))
	need(t, os.Mkdir(data, 0o755))
	need(t, os.WriteFile(filepath.Join(data, "secret"), []byte(fixtureSecret+"\n"), 0o600))
	s := apptest.StartIn(t, data, fixtureConfig+"\nstorms: {enabled: false}")
	agent := s.Agent("renewer")
	delivered := func(n int) {
		apptest.Until(t, "the card is delivered", func() bool { return len(s.Records(state.Delivered)) >= n })
	}

	c := apptest.Card("Answered")
	id := agent.Verdict(card.TypeRequested, "first", apptest.JSON(t, c)).ID
	delivered(1)
	c.CurrentState = "The owner, at owner@example.com, has been asked"
	agent.Verdict(card.TypeRequested, "second", apptest.JSON(t, c))
	delivered(2)
	act(t, s, id, "claim", web.Act{By: "ann"})
	act(t, s, id, "resolve", web.Act{By: "ann", Decision: card.DecisionContinue, Revision: 2, Note: "Go on"})
	erased, withdrawn := s.Submit(apptest.Card("Erased")).ID, s.Submit(apptest.Card("Withdrawn")).ID
	s.Submit(apptest.Card("Waiting"))
	s.Submit(apptest.Card("Waiting"))
	s.Call("", http.MethodPost, "/v1/handoffs", []byte(`{"goal": "Nothing else"}`))
	delivered(5)
	erase(t, s, erased)
	act(t, s, withdrawn, "withdraw", web.Act{By: "ann"})

	_, err := audit.Export(t.Context(), liveLog(s), filepath.Join(dir, "bundle"))
	need(t, err)
	s.Stop()
	need(t, os.Remove(filepath.Join(data, "index.db"))) // It is no part of the format.
}
