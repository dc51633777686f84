package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ReleaseLeavers releases the claims of those who may no longer answer their cards
// and storms: they have left the directory, or the team.
func (s *Service) ReleaseLeavers(ctx context.Context, p access.Principal) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	directory := s.settings().Directory
	claimed := Query{Scope: index.Everything, Kinds: []state.Kind{state.KindCard, state.KindStorm}, States: []card.State{card.StateClaimed}}
	return s.updateAll(ctx, claimed, func(c *state.Case) (*state.Record, error) {
		holder, known := directory.Lookup(c.Owner)
		stays := known && s.Authorize(holder, access.Answer, c) == nil || directory.MayBeSignedIn(c.Owner)
		if stays || c.State != card.StateClaimed {
			return nil, nil
		}
		return c.Decide(state.Act{Verb: state.Release, Takeover: true})
	})
}
