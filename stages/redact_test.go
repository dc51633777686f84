package stages

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

func TestAChoiceThatWouldBeMaskedIsRefused(t *testing.T) {
	c := sample()
	c.Ask = &card.Ask{Title: "Who gets it?", Fields: card.Fields{{Name: "to", Type: "string", Choices: []card.Choice{{Value: "ann@example.com"}}}}}
	it := try(t, Config{}, event(t, "e1", c))
	if it.Outcome != card.OutcomeRefused || it.Card != nil || it.Errors[0].Rule != "masked_choice" || strings.Contains(it.Excerpt, "ann@") {
		t.Errorf("outcome %s, errors %v, excerpt %q", it.Outcome, it.Errors, it.Excerpt)
	}
}

func TestAsksThatMaskAlikeAreRevisions(t *testing.T) {
	asking := func(to string) *card.Card {
		c := sample()
		c.Ask = &card.Ask{Tool: "invite", Arguments: json.RawMessage(`{"to":"` + to + `"}`)}
		return c
	}
	first, second := try(t, Config{}, event(t, "e1", asking("ann@example.com"))), try(t, Config{}, event(t, "e2", asking("al@example.com")))
	if a, b := string(first.Card.Ask.Arguments), string(second.Card.Ask.Arguments); a != b {
		t.Fatalf("the test needs asks that look alike, and has %s and %s", a, b)
	}
	second.History.Revision, second.History.Content = 1, first.Keys.Content
	if err := (dedupe{}).Process(t.Context(), second); err != nil || second.Outcome != card.OutcomeRevised {
		t.Errorf("outcome %s, error %v", second.Outcome, err)
	}
}
