package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// maxRefolded bounds the records that are read to find a card's earlier states.
const maxRefolded = 1000

// EarlierStates returns a card as it was after each opening, revision and change of
// state since a sequence, oldest first and without the latest. It returns none from
// before an erasure, and none if the card's history is too long or has a hole.
func (s *Service) EarlierStates(ctx context.Context, p access.Principal, c *state.Case, after uint64) (states []*state.Case, err error) {
	after = max(after, c.Erasure.Intent)
	if err := p.Check(access.Maintain); err != nil || c.Kind != state.KindCard || c.PriorNotable <= after {
		return nil, err
	}
	records, err := s.lastRecords(ctx, c, maxRefolded)
	if len(records) == 0 || records[0].Seq > c.First {
		return nil, err
	}
	earlier := &state.Case{}
	for _, r := range records {
		earlier = earlier.Fold(r)
		if earlier.Notable == r.Seq && after < r.Seq && r.Seq < c.Notable {
			states = append(states, earlier)
		}
	}
	return states, nil
}
