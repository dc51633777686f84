package service

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	// applyTimeout is how long a person is kept waiting while an act reaches a
	// storm's cards. Slack wants its reply within three seconds.
	applyTimeout = 1500 * time.Millisecond
	applyWorkers = 32
)

// startApplying gives a stored act some time to reach the storm's cards. A timer does the rest.
func (s *Service) startApplying(ctx context.Context, storm *state.Case) (*state.Case, error) {
	limited, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	_ = s.Apply(limited, access.System, storm) // The act is stored, so it has not failed.
	return s.index.Case(ctx, storm.ID)
}

// Apply carries a storm's pending acts to its cards. It is safe to repeat.
func (s *Service) Apply(ctx context.Context, p access.Principal, storm *state.Case) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	for _, act := range storm.Storm.Acts {
		pending := func(storm *state.Case) bool {
			return slices.ContainsFunc(storm.Storm.Acts, func(a state.StormAct) bool { return a.Seq == act.Seq })
		}
		members := Query{Scope: index.Everything, Storm: storm.ID, States: []card.State{card.StateOpen, card.StateClaimed}}
		err := s.updateAll(ctx, members, func(c *state.Case) (*state.Record, error) {
			// Another replica may have finished this act, and carried out a later one.
			if now, err := s.index.Case(ctx, storm.ID); err != nil || !pending(now) {
				return nil, err
			}
			r := c.Follow(storm.ID, act)
			if r == nil || r.Type != state.Resolved {
				return r, nil
			}
			// A rule may have come into force since the card did.
			b, err := s.revision(ctx, c)
			if b == nil || len(s.settings().Approvals.Matching(c.Agent, b.Card, b.Snapshot, "")) > 0 {
				return nil, err
			}
			return r, nil
		})
		if err != nil {
			return err
		}
		_, err = s.update(ctx, storm.ID, func(c *state.Case) (*state.Record, error) {
			if !pending(c) {
				return nil, nil
			}
			return c.NewRecord(state.Applied, &state.Body{Records: []uint64{act.Seq}}), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// updateAll updates each case that a query selects.
func (s *Service) updateAll(ctx context.Context, q Query, decide Decide) error {
	for q.OldestFirst, q.Limit = true, 1000; ; {
		members, err := s.index.List(ctx, q)
		if len(members) == 0 {
			return err
		}
		var group errgroup.Group
		group.SetLimit(applyWorkers)
		for _, member := range members {
			group.Go(func() error {
				_, err := s.update(ctx, member.ID, decide)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		q.After = members[len(members)-1].First
	}
}
