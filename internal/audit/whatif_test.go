package audit

import (
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/stages"
)

func TestWhatIfUsesTheOtherConfigurationsLabels(t *testing.T) {
	never := new(time.Duration(0))
	trial := WhatIf{Config: stages.Config{
		Enrich: []stages.Enrichment{{When: stages.Match{Agent: []string{"billing"}}, Labels: map[string]string{"team": "money"}}},
		Routes: []stages.Route{
			{Match: stages.Match{Labels: map[string]string{"team": "money"}}, To: []string{"owners"}, RemindAfter: never},
			{Match: stages.Match{Changed: "unknown"}, To: []string{"oncall"}, RemindAfter: never, ExpireAfter: time.Hour},
			{Refused: true, To: []string{"authors"}},
			{Name: "renamed", To: []string{"oncall"}, RemindAfter: never},
		},
	}}
	unsure := &card.Card{Actions: []card.Action{{Step: 1, Action: "Pay"}}}
	for _, c := range []struct {
		kind  state.Type
		agent string
		card  *card.Card
		want  string
	}{
		{state.Opened, "billing", &card.Card{}, "owners"},
		{state.Opened, "deploy", &card.Card{}, ""},
		{state.Revised, "deploy", unsure, "oncall; expire after 1h"},
		{state.Refused, "deploy", nil, "authors"},
		{state.Duplicate, "billing", &card.Card{}, ""},
	} {
		got := ""
		if change := trial.Try(&state.Record{Head: state.Head{Type: c.kind, Agent: c.agent}, Body: &state.Body{
			Card: c.card, Snapshot: &card.Snapshot{Labels: map[string]string{"team": "money"}},
			Routing: &state.Routing{Routes: []string{"routes[0]"}, To: []string{"oncall"}},
		}}); change != nil {
			got = Effect(change.WouldBe)
		}
		if got != c.want {
			t.Errorf("%s from %s: got %q, want %q", c.kind, c.agent, got, c.want)
		}
	}
	if trial.Tried != 4 || trial.Changed != 3 {
		t.Errorf("%d of %d changed", trial.Changed, trial.Tried)
	}
}
