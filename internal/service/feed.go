package service

import (
	"cmp"
	"context"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
)

// Answers returns up to limit of the agent p's cards that closed after a cursor, in
// that order, and the cursor to go on from. With none, it waits until there is one
// or until is closed.
func (s *Service) Answers(ctx context.Context, p access.Principal, cursor uint64, limit int, until <-chan struct{}) (cards []*card.Handoff, next uint64, err error) {
	if _, err := s.admit(p, access.Send); err != nil {
		return nil, 0, err
	}
	closings, stop := s.index.Watch(index.FeedKey(p.Actor.Name))
	defer stop()
	if err := s.index.Sync(ctx); err != nil {
		return nil, 0, err
	}
	for {
		cases, err := s.index.ClosedAfter(ctx, p.Actor.Name, cursor, limit)
		for _, c := range cases {
			h, err := s.Handoff(ctx, p, c)
			if err != nil {
				return nil, 0, err
			}
			cards, next = append(cards, h), c.Closed
		}
		if err != nil || len(cards) > 0 {
			return cards, cmp.Or(next, cursor), err
		}
		select {
		case <-closings:
		case <-until:
			return nil, cursor, nil
		}
	}
}
