package service

import (
	"context"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ApplyRestore marks the cards that waited in a restored backup, and reopens the asks
// whose approval could still be consumed. It must return before any request is taken,
// and does nothing once it has been through.
func (s *Service) ApplyRestore(ctx context.Context, p access.Principal) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	restores, err := s.index.Latest(ctx, state.RestoresSubject)
	if err != nil || restores.Restore <= restores.RestoreApplied {
		return err
	}
	s.logger.Warn().Msg("the log was restored from a backup; approvals from before it need a new answer")
	cards := Query{Scope: index.Everything, States: []card.State{card.StateOpen, card.StateClaimed, card.StateResolved}}
	err = s.updateAll(ctx, cards, func(c *state.Case) (*state.Record, error) {
		if !c.Waiting() && !awaitsConsume(c) {
			return nil, nil
		}
		return s.restoreRecord(ctx, c, restores.Restore)
	})
	if err != nil {
		return err
	}
	_, err = s.update(ctx, state.RestoresSubject, func(c *state.Case) (*state.Record, error) {
		if c.Restore <= c.RestoreApplied {
			return nil, nil
		}
		return c.NewRecord(state.RestoreApplied, &state.Body{Records: []uint64{c.Restore}}), nil
	})
	return err
}

// awaitsConsume reports whether an agent is known to have an approval yet to use. An agent
// need not consume the answer to a card without an ask, so most of those are long done with.
func awaitsConsume(c *state.Case) bool {
	a := c.UnusedApproval()
	return a != nil && c.Ask && !a.Erased && (a.ValidUntil.IsZero() || time.Now().Before(a.ValidUntil))
}

// ReopenIfRestored is for an agent that comes for its answer. If that is an unused continue
// from before a restore, the card waits again. It returns the card as it then is.
func (s *Service) ReopenIfRestored(ctx context.Context, p access.Principal, c *state.Case) (*state.Case, error) {
	if c.UnusedApproval() == nil || !isAgentOf(p, c) {
		return c, nil
	}
	restore, err := s.lastRestore(ctx)
	if err != nil || !c.PredatesRestore(restore) {
		return c, err
	}
	return s.update(ctx, c.ID, func(c *state.Case) (*state.Record, error) { return s.restoreRecord(ctx, c, restore) })
}

// checkNotRestored refuses to let the card's agent consume an approval from before a restore.
func (s *Service) checkNotRestored(ctx context.Context, c *state.Case, revision int) error {
	restore, err := s.lastRestore(ctx)
	if err != nil {
		return err
	}
	a := c.AnswerTo(revision)
	if a != nil && a.Decision == card.DecisionContinue && a.Seq < restore {
		return state.ErrRestored
	}
	return nil
}

// lastRestore returns the sequence of the last Restored record, or 0.
func (s *Service) lastRestore(ctx context.Context) (uint64, error) {
	restores, err := s.index.Case(ctx, state.RestoresSubject)
	if err != nil {
		return 0, err
	}
	return restores.Restore, nil
}

func (s *Service) restoreRecord(ctx context.Context, c *state.Case, restore uint64) (*state.Record, error) {
	if !c.PredatesRestore(restore) {
		return nil, nil
	}
	revision, err := s.revision(ctx, c)
	if err != nil {
		return nil, err
	}
	var routing *state.Routing
	if revision != nil {
		routing = revision.Routing
	}
	return c.ApplyRestore(restore, routing, time.Now()), nil
}
