package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// MarkSeen marks the refusals that a query selects, that had come by a sequence and
// that the principal may answer.
func (s *Service) MarkSeen(ctx context.Context, p access.Principal, q Query, upTo uint64) error {
	p, err := s.admit(p, access.Answer)
	if err != nil {
		return err
	}
	q.Scope, q.Kinds, q.Unseen = scope(p), []state.Kind{state.KindRefusal}, true
	return s.updateAll(ctx, q, func(c *state.Case) (*state.Record, error) {
		if mayAnswer := s.Authorize(p, access.Answer, c) == nil; !mayAnswer || c.BodySeq > upTo {
			return nil, nil
		}
		return s.decide(ctx, p, c, state.Act{Verb: state.MarkSeen})
	})
}
