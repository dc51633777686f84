package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Redrive retries the delivery of some cases at once, or with no ids of all that
// are undelivered. Given destinations, it also sends them there. It returns the
// ids of those for which there was something to do.
func (s *Service) Redrive(ctx context.Context, p access.Principal, ids, to []string) ([]string, error) {
	p, err := s.admit(p, access.Answer)
	if err != nil {
		return nil, err
	}
	known := slices.Sorted(maps.Keys(s.settings().Audiences))
	for i, name := range to {
		if !slices.Contains(known, name) {
			return nil, state.Errorf(state.Invalid, "unknown_destination", "the destinations are %s", "есть только такие адресаты: %s",
				strings.Join(known, ", ")).At(fmt.Sprintf("to[%d]", i))
		}
	}
	cases, err := s.undelivered(ctx, p, ids)
	if err != nil {
		return nil, err
	}
	act := state.Act{Verb: state.Redrive, Actor: p.Actor, Via: p.Via, To: slices.Compact(slices.Sorted(slices.Values(to)))}
	redriven := []string{}
	for _, c := range cases {
		after, err := s.update(ctx, c.ID, func(c *state.Case) (*state.Record, error) { return c.Decide(act) })
		if err != nil {
			return nil, err
		}
		if after.Redriven > c.Redriven {
			redriven = append(redriven, c.ID)
		}
	}
	return redriven, nil
}

// checkRedrive also lets an admin retry the cards of teams that they are not in.
func (s *Service) checkRedrive(p access.Principal, c *state.Case) error {
	if p.Role == access.Admin {
		return nil
	}
	return s.Authorize(p, access.Answer, c)
}

// undelivered returns the cases with some ids, and the undelivered storms that
// they are in. With no ids, it returns every undelivered case that p may answer.
func (s *Service) undelivered(ctx context.Context, p access.Principal, ids []string) ([]*state.Case, error) {
	if err := s.index.Sync(ctx); err != nil {
		return nil, err
	}
	var cases []*state.Case
	storms := map[string]bool{}
	for _, id := range ids {
		c, err := s.Find(ctx, p, id)
		if err == nil {
			err = s.checkRedrive(p, c)
		}
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
		for _, storm := range c.Storms() {
			storms[storm] = true
		}
	}
	for _, c := range s.index.Pending() {
		wanted := storms[c.ID] || len(ids) == 0 && s.checkRedrive(p, c) == nil
		if wanted && len(c.Undelivered()) > 0 {
			cases = append(cases, c)
		}
	}
	slices.SortFunc(cases, func(a, b *state.Case) int { return cmp.Compare(a.First, b.First) })
	return slices.CompactFunc(cases, func(a, b *state.Case) bool { return a.ID == b.ID }), nil
}
