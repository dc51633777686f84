package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const maxKey = 200

var rightFor = map[state.Verb]access.Right{
	state.Claim: access.Answer, state.Release: access.Answer, state.Resolve: access.Answer, state.Redrive: access.Answer, state.MarkSeen: access.Answer,
	state.Withdraw: access.Withdraw, state.Consume: access.Send, state.Report: access.Send,
}

// Act carries out an act on the card or storm with a whole id, as the principal,
// and returns it as it then is. Repeating any act but an answer is harmless.
func (s *Service) Act(ctx context.Context, p access.Principal, id string, a state.Act) (*state.Case, error) {
	p = s.settings().Directory.Identify(p)
	c, err := s.update(ctx, id, func(c *state.Case) (*state.Record, error) { return s.decide(ctx, p, c, a) })
	s.logRefusal(p, id, string(a.Verb), err)
	if errors.Is(err, state.ErrRestored) { // A person must be able to answer again.
		if _, err := s.ReopenIfRestored(ctx, p, c); err != nil {
			return nil, err
		}
	}
	if err != nil || c.Storm == nil {
		return c, err
	}
	return s.startApplying(ctx, c)
}

// logRefusal logs who was refused what, if err is a refusal.
func (s *Service) logRefusal(p access.Principal, id, act string, err error) {
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		s.logger.Info().Str("id", id).Str("act", act).Stringer("by", p.Actor).Str("via", p.Via).Str("rule", refusal.Rule).Msg("refused an act")
	}
}

// decide returns the record of an act, if the principal may carry it out on the case.
func (s *Service) decide(ctx context.Context, p access.Principal, c *state.Case, a state.Act) (*state.Record, error) {
	if err := s.Authorize(p, rightFor[a.Verb], c); err != nil {
		return nil, err
	}
	a.Actor, a.Aliases, a.Via, a.Workspace, a.Now = p.Actor, p.Aliases(), p.Via, p.Click.Workspace, time.Now()
	a.Note = tidy(a.Note)
	a.Summary, _ = s.settings().Redactor.Text(tidy(a.Summary))
	if a.Verb == state.Consume {
		if strings.TrimSpace(a.Key) == "" || len(a.Key) > maxKey {
			return nil, state.Errorf(state.Invalid, "key_required", "give a key of up to %d bytes that only this worker's attempt has, such as a UUID",
				"укажите ключ не длиннее %d байт, который есть только у этой попытки, например UUID", maxKey).At("key")
		}
		if err := s.checkNotRestored(ctx, c, a.Revision); err != nil {
			return nil, err
		}
		a.Key = s.secret.Digest("consume", c.ID, a.Key)
	}
	r, err := c.Decide(a)
	if r == nil || r.Type != state.Resolved {
		return r, err
	}
	if c.Storm != nil {
		return r, s.checkContinuable(ctx, p, c)
	}
	return r, s.completeAnswer(ctx, p, c, r)
}

func tidy(text string) string { return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD")) }
