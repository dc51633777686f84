package service

import (
	"context"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Act carries out an act on the card or storm with a whole id, as the principal,
// and returns it as it then is. Repeating a claim, a release or a withdrawal is harmless.
func (s *Service) Act(ctx context.Context, p access.Principal, id string, a state.Act) (*state.Case, error) {
	right := access.Answer
	if a.Verb == state.Withdraw {
		right = access.Withdraw
	}
	a.Actor, a.Via = p.Actor, p.Via
	a.Note = strings.TrimSpace(strings.ToValidUTF8(a.Note, "\uFFFD"))
	c, err := s.update(ctx, id, func(c *state.Case) (*state.Record, error) {
		if err := s.Authorize(p, right, c); err != nil {
			return nil, err
		}
		r, err := c.Decide(a)
		if r == nil || r.Body.Note == "" {
			return r, err
		}
		return r, s.maskNote(r)
	})
	if err != nil || c.Storm == nil {
		return c, err
	}
	return s.startApplying(ctx, c)
}

// maskNote masks the note of an answer. A "continue" is refused instead, since
// the agent would act on a note that lacks something.
func (s *Service) maskNote(r *state.Record) error {
	masked, findings := s.settings().Redactor.Text(r.Body.Note)
	if masked == r.Body.Note || r.Decision != card.DecisionContinue {
		r.Body.Note = masked
		return nil
	}
	kind := "secret"
	if len(findings) > 0 {
		kind = findings[0].Kind
	}
	return state.Errorf(state.Invalid, "note_sensitive",
		"the note holds a value that would be masked (%s), so the agent would not get it; say where the value can be found instead",
		"в комментарии есть значение, которое будет скрыто (%s), и агент его не получит; напишите, где его найти", kind).At("note")
}
