package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

var waitingStates = []card.State{card.StateOpen, card.StateClaimed}

// Continuable returns how many of a storm's cards the principal can let continue at
// once. It leaves out those that others hold.
func (s *Service) Continuable(ctx context.Context, p access.Principal, storm *state.Case) (int, error) {
	if err := s.Authorize(p, access.Read, storm); err != nil {
		return 0, err
	}
	t := storm.Storm.Tally
	if t.Continuable == 0 || t.Unclaimed == t.Waiting {
		return t.Continuable, nil
	}
	return s.index.Count(ctx, Query{
		Scope: index.Everything, Storm: storm.ID, States: waitingStates, Continuable: true,
		Owners: []state.Actor{{}, s.settings().Directory.Identify(p).Actor}, Limit: t.Continuable,
	})
}

// checkContinuable refuses a storm's continue that would answer no card.
func (s *Service) checkContinuable(ctx context.Context, p access.Principal, storm *state.Case) error {
	if n, err := s.Continuable(ctx, p, storm); n > 0 || err != nil {
		return err
	}
	return state.Errorf(state.Conflict, "nothing_to_continue", "others hold all the cards of this storm that could continue",
		"все карточки этого шторма, которым можно продолжить, в работе у других")
}

// AnsweredAfter returns how many of a storm's cards were answered after a sequence.
func (s *Service) AnsweredAfter(ctx context.Context, p access.Principal, storm *state.Case, seq uint64) (int, error) {
	if err := s.Authorize(p, access.Read, storm); err != nil {
		return 0, err
	}
	return s.index.Count(ctx, Query{
		Scope: index.Everything, Storm: storm.ID, States: []card.State{card.StateResolved}, ClosedAfter: seq, Limit: storm.Storm.Tally.Total,
	})
}

// RepeatsEarlierStorm reports whether a storm's latest card is in an earlier storm too,
// as happens with each further destination and with an escalation.
func (s *Service) RepeatsEarlierStorm(ctx context.Context, p access.Principal, storm *state.Case) (bool, error) {
	if err := s.Authorize(p, access.Read, storm); err != nil {
		return false, err
	}
	q := Query{Scope: index.Everything, Kinds: []state.Kind{state.KindCard}, Storm: storm.ID, Limit: 1}
	if storm.Storm.Refusals {
		q.Kinds[0] = state.KindRefusal
	} else if storm.Storm.Tally.Waiting > 0 {
		q.States = waitingStates
	}
	latest, err := s.index.List(ctx, q)
	if len(latest) == 0 {
		return false, err
	}
	for _, id := range latest[0].Storms() {
		other, err := s.index.Case(ctx, id)
		if err != nil {
			return false, err
		}
		if other.First < storm.First {
			return true, nil
		}
	}
	return false, nil
}
