package state

import (
	"errors"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/notify"
)

// outcome is the type of the record that an act adds, its error's rule, or "nothing".
func outcome(t *testing.T, c *Case, a Act) string {
	t.Helper()
	r, err := c.Decide(a)
	if refusal, ok := errors.AsType[*Error](err); ok {
		if ru := i18n.Russian.Explain(err); ru == err.Error() || strings.Contains(ru+err.Error(), "%!") {
			t.Errorf("%s reads %q and %q", refusal.Rule, err, ru)
		}
		return refusal.Rule
	} else if r == nil {
		return "nothing"
	}
	return r.Type.Name()
}

func TestTheRulesForActs(t *testing.T) {
	needsInput := revisionRecord(Opened, 1)
	needsInput.Body.Card.Reason.Code = card.CodeRequiredInputMissing
	storm := func(continuable int) *Case {
		return &Case{Kind: KindStorm, State: card.StateOpen, First: 5, Version: 9, Storm: &Storm{Tally: notify.Tally{Continuable: continuable}}}
	}
	cases := map[string]*Case{
		"unknown":     {},
		"open":        foldAll(revisionRecord(Opened, 1)),
		"revised":     foldAll(revisionRecord(Opened, 1), revisionRecord(Revised, 2)),
		"needs input": foldAll(needsInput),
		"anna's":      foldAll(revisionRecord(Opened, 1), actRecord(Claimed, 1)),
		"answered":    foldAll(revisionRecord(Opened, 1), actRecord(Resolved, 1)),
		"withdrawn":   foldAll(revisionRecord(Opened, 1), actRecord(Withdrawn, 1)),
		"expired":     foldAll(revisionRecord(Opened, 1), actRecord(Expired, 1)),
		"refused":     foldAll(actRecord(Refused, 0)),
		"erased":      foldAll(revisionRecord(Opened, 1), actRecord(Erased, 0)),
		"storm":       storm(2),
		"risky storm": storm(0),
	}
	for _, tc := range []struct {
		on, who, button string
		act             Act
		want            string
	}{
		{"unknown", "bob", "claim", Act{}, "not_found"},
		{"open", "bob", "claim", Act{}, "claimed"},
		{"open", "bob", "release", Act{}, "nothing"},
		{"anna's", "anna", "claim", Act{}, "nothing"},
		{"anna's", "anna", "release", Act{}, "released"},
		{"anna's", "bob", "claim", Act{}, "held"},
		{"anna's", "bob", "release", Act{}, "held"},
		{"anna's", "bob", "takeover", Act{}, "claimed"},
		{"anna's", "bob", "done", Act{Revision: 1}, "held"},
		{"anna's", "anna", "done", Act{Revision: 1}, "resolved"},
		{"anna's", "bob", "", Act{Verb: Withdraw}, "withdrawn"},
		{"open", "bob", "continue", Act{Revision: 1}, "resolved"},
		{"open", "bob", "continue", Act{}, "revision_required"},
		{"open", "bob", "maybe", Act{Revision: 1}, "bad_decision"},
		{"open", "bob", "reject", Act{Revision: 1, Note: strings.Repeat("ё", MaxNote+1)}, "note_too_long"},
		{"revised", "bob", "continue", Act{Revision: 1}, "outdated"},
		{"revised", "bob", "claim", Act{Revision: 1}, "outdated"},
		{"revised", "bob", "", Act{Verb: Withdraw, Revision: 1}, "outdated"},
		{"needs input", "bob", "continue", Act{Revision: 1}, "note_required"},
		{"needs input", "bob", "continue", Act{Revision: 1, Note: "7"}, "resolved"},
		{"needs input", "bob", "reject", Act{Revision: 1}, "resolved"},
		{"answered", "anna", "reject", Act{Revision: 1}, "closed"},
		{"answered", "bob", "", Act{Verb: Withdraw}, "closed"},
		{"withdrawn", "bob", "", Act{Verb: Withdraw}, "nothing"},
		{"expired", "bob", "continue", Act{Revision: 1}, "closed"},
		{"refused", "bob", "claim", Act{}, "closed"},
		{"erased", "bob", "redrive", Act{}, "erased"},
		{"open", "bob", "redrive", Act{}, "redriven"},
		{"refused", "bob", "redrive", Act{}, "nothing"},
		{"refused", "bob", "redrive", Act{To: []string{"a"}}, "redriven"},
		{"erased", "bob", "continue", Act{Revision: 1}, "erased"},
		{"storm", "bob", "storm_claim", Act{}, "claimed"},
		{"storm", "bob", "storm_continue", Act{Version: 7}, "resolved"},
		{"storm", "bob", "storm_continue", Act{Version: 10}, "version_required"},
		{"storm", "bob", "reject", Act{Version: 7}, "storm"},
		{"storm", "bob", "", Act{Verb: Withdraw}, "storm"},
		{"risky storm", "bob", "storm_continue", Act{Version: 7}, "nothing_to_continue"},
	} {
		act := tc.act
		act.Actor = ParseActor(tc.who)
		if tc.button != "" {
			pressed := ParseButton(tc.button)
			act.Verb, act.Decision, act.Takeover = pressed.Verb, pressed.Decision, pressed.Takeover
		}
		if got := outcome(t, cases[tc.on], act); got != tc.want {
			t.Errorf("%s card, %s, %s %s: got %s, want %s", tc.on, tc.who, act.Verb, act.Decision, got, tc.want)
		}
	}
}
