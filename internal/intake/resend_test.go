package intake_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func TestANewCreatedAtIsADuplicateWhileTheCardWaits(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	noon := time.Date(2026, 1, 5, 12, 0, 0, 500, time.FixedZone("", 3*60*60))
	for name, first := range map[string]time.Time{`dated","created_at":"`: noon, "undated": {}} {
		c := apptest.Card(name)
		send := func(at time.Time, want card.Outcome) string {
			t.Helper()
			c.CreatedAt = at
			verdict := s.Submit(c)
			if verdict.Outcome != want {
				t.Errorf("%s, then %s: got %s, want %s", name, at, verdict.Outcome, want)
			}
			return verdict.ID
		}
		id := send(first, card.OutcomeOpened)
		s.Call("", http.MethodPost, "/v1/handoffs/"+id+"/claim", nil)
		send(noon.Add(time.Minute), card.OutcomeDuplicate)
		send(time.Time{}, card.OutcomeDuplicate)
		if h := s.Show(id); h.State != card.StateClaimed {
			t.Errorf("%s: the card is %s", name, h.State)
		}
		c.CurrentState = "The certificate has run out"
		send(noon, card.OutcomeRevised)
		s.Call("", http.MethodPost, "/v1/handoffs/"+id+"/withdraw", nil)
		send(noon.Add(time.Hour), card.OutcomeRevised)
	}
}
