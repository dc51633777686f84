package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Closed returns up to limit of the agent p's cards whose [state.Case.Closed] is past
// a sequence, in that order. With none, it waits until there is one or until is closed.
func (s *Service) Closed(ctx context.Context, p access.Principal, after uint64, limit int, until <-chan struct{}) ([]*state.Case, error) {
	if _, err := s.admit(p, access.Send); err != nil {
		return nil, err
	}
	closings, stop := s.index.Watch(index.FeedKey(p.Actor.Name))
	defer stop()
	if err := s.index.Sync(ctx); err != nil {
		return nil, err
	}
	for {
		if cases, err := s.closedAfter(ctx, p, after, limit); err != nil || len(cases) > 0 {
			return cases, err
		}
		select {
		case <-closings:
		case <-until:
			return nil, nil
		}
	}
}

// closedAfter reopens the cards whose continue is older than a restore, and leaves them out.
func (s *Service) closedAfter(ctx context.Context, p access.Principal, after uint64, limit int) ([]*state.Case, error) {
	for {
		page, err := s.index.ClosedAfter(ctx, p.Actor.Name, after, limit)
		if err != nil || len(page) == 0 {
			return nil, err
		}
		var closed []*state.Case
		for _, c := range page {
			now, err := s.ReopenIfRestored(ctx, p, c)
			if err != nil {
				return nil, err
			}
			if now.Closed == c.Closed {
				closed = append(closed, c)
			}
		}
		if len(closed) > 0 {
			return closed, nil
		}
	}
}
