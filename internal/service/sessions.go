package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// A session that has ended is a subject with one record, so every replica learns of it.
func (s *Service) sessionSubject(session string) string {
	return state.SessionPrefix + s.secret.Digest("session", session)
}

// EndSession makes the principal's session useless, whoever has a copy of it.
func (s *Service) EndSession(ctx context.Context, p access.Principal, session string) error {
	if err := p.Check(access.Oversee); err != nil {
		return err
	}
	_, err := s.update(ctx, s.sessionSubject(session), func(c *state.Case) (*state.Record, error) {
		if c.Seq != 0 {
			return nil, nil
		}
		return &state.Record{Head: state.Head{Type: state.SignedOut, Actor: p.Actor, Via: p.Via}}, nil
	})
	return err
}

// SessionEnded reports whether the principal has signed out of a session.
func (s *Service) SessionEnded(ctx context.Context, p access.Principal, session string) (bool, error) {
	if err := p.Check(access.Oversee); err != nil {
		return false, err
	}
	c, err := s.index.Case(ctx, s.sessionSubject(session))
	return err == nil && c.Seq != 0, err
}
