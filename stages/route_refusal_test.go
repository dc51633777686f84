package stages

import (
	"fmt"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
)

func TestARefusedEventStaysWithItsAgentsTeam(t *testing.T) {
	routes := []Route{
		{Match: Match{Labels: map[string]string{"area": "legal"}}, Team: "legal", To: []string{"legal"}},
		{Match: Match{Agent: []string{"billing-*"}}, Team: "payments", To: []string{"payments"}},
		{Match: Match{Agent: []string{"billing-new"}}, Refused: true, To: []string{"authors"}},
		{To: []string{"oncall"}},
	}
	for agent, want := range map[string]string{"billing-bot": "payments [payments]", "billing-new": "payments [authors]", "other": "legal [oncall]"} {
		r := choose(routes, &pipeline.Item{Agent: agent, Reading: card.Reading{Errors: []card.Problem{{Rule: "required"}}}})
		if got := fmt.Sprint(r.Team, " ", r.To); got != want {
			t.Errorf("%s: got %s, want %s", agent, got, want)
		}
	}
}
