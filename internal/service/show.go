package service

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// Handoff returns a card or a refusal whole, with what other cases say of it now.
func (s *Service) Handoff(ctx context.Context, p access.Principal, c *state.Case) (*card.Handoff, error) {
	if err := s.Authorize(p, access.Read, c); err != nil {
		return nil, err
	}
	h := &card.Handoff{
		ID: c.ID, State: c.State, Revision: c.Revision, Agent: c.Agent, OpenedAt: c.OpenedAt, UpdatedAt: c.UpdatedAt,
		Owner: c.Owner.String(), Answer: c.Answer, Earlier: c.Earlier,
		Destinations: c.Destinations(), Undelivered: c.Undelivered(), Storms: c.Storms(),
	}
	for _, id := range h.Storms {
		storm, err := s.index.Case(ctx, id)
		if err != nil {
			return nil, err
		}
		h.Undelivered = append(h.Undelivered, storm.Undelivered()...)
	}
	b, err := s.revision(ctx, c)
	if b == nil {
		h.Erased = true
		return h, err
	}
	h.Card, h.Snapshot, h.Warnings, h.Repairs, h.Masked = b.Card, b.Snapshot, b.Warnings, b.Repairs, b.Masked
	h.Errors, h.Excerpt = b.Errors, b.Excerpt
	if p.Role != access.Agent { // An agent learns nothing of other agents' cards.
		h.Overlaps, err = s.index.Overlaps(ctx, c, b)
	}
	return h, err
}

// revision returns the body of a case's latest revision, or nil if that has been erased.
func (s *Service) revision(ctx context.Context, c *state.Case) (*state.Body, error) {
	if c.Erased || c.Body != nil {
		return c.Body, nil
	}
	return s.body(ctx, c.BodySeq)
}

// body returns that of the record at a sequence, or nil if it has been erased.
func (s *Service) body(ctx context.Context, seq uint64) (*state.Body, error) {
	r, err := s.log.Get(ctx, seq)
	if errors.Is(err, journal.ErrNoRecord) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r.Body, nil
}

// Storm returns a storm as people are shown it. Its words are one member's, as
// no record copies another card's text.
func (s *Service) Storm(ctx context.Context, p access.Principal, c *state.Case) (*notify.Storm, error) {
	if err := s.Authorize(p, access.Read, c); err != nil {
		return nil, err
	}
	storm := &notify.Storm{
		ID: c.ID, Destination: c.Storm.To, Since: c.OpenedAt, Version: c.Version,
		Refusals: c.Storm.Refusals, Owner: c.Owner.String(), Tally: c.Storm.Tally,
	}
	sample, err := s.sample(ctx, p, c.ID)
	switch storm.Sample = sample; {
	case sample == nil:
	case sample.Card != nil:
		storm.Code, storm.Cause = sample.Card.Reason.Code, sample.Snapshot.Cause
	case len(sample.Errors) > 0:
		storm.Code, storm.Cause = sample.Errors[0].Rule, sample.Errors[0].Message
	}
	return storm, err
}

// sample returns a storm's first member that has not been erased, or nil.
func (s *Service) sample(ctx context.Context, p access.Principal, storm string) (*card.Handoff, error) {
	for q := (Query{Kinds: []state.Kind{state.KindCard, state.KindRefusal}, Storm: storm, OldestFirst: true, Limit: 10}); ; {
		members, err := s.index.List(ctx, q)
		if len(members) == 0 {
			return nil, err
		}
		if i := slices.IndexFunc(members, func(c *state.Case) bool { return !c.Erased }); i >= 0 {
			return s.Handoff(ctx, p, members[i])
		}
		q.After = members[len(members)-1].First
	}
}

// History returns the records that were folded into a case.
func (s *Service) History(ctx context.Context, p access.Principal, c *state.Case) ([]*state.Record, error) {
	if err := s.Authorize(p, access.Read, c); err != nil {
		return nil, err
	}
	history, err := s.log.History(ctx, c.ID)
	return slices.DeleteFunc(history, func(r *state.Record) bool { return r.Seq > c.Seq }), err
}
