package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// Handoff returns a card or a refusal whole, with what other cases say of it now.
func (s *Service) Handoff(ctx context.Context, p access.Principal, c *state.Case) (*card.Handoff, error) {
	return s.HandoffAt(ctx, p, c, 0)
}

// HandoffAt is like [Service.Handoff], but gives the answer to one revision, with
// what came of it, and no others. Revision zero gives them all.
func (s *Service) HandoffAt(ctx context.Context, p access.Principal, c *state.Case, revision int) (*card.Handoff, error) {
	if err := s.Authorize(p, access.Read, c); err != nil {
		return nil, err
	}
	p = s.settings().Directory.Identify(p)
	h := &card.Handoff{
		ID: c.ID, State: c.State, Revision: c.Revision, Agent: c.Agent, Team: c.Team, OpenedAt: c.OpenedAt, UpdatedAt: c.UpdatedAt,
		Owner: c.Owner.String(), ApprovalsNeeded: c.Needed, Destinations: c.Destinations(), Undelivered: c.Undelivered(), Storms: c.Storms(),
	}
	h.RestoredAt = c.RestoredAt
	for _, id := range h.Storms {
		storm, err := s.index.Case(ctx, id)
		if err != nil {
			return nil, err
		}
		h.Undelivered = append(h.Undelivered, storm.Undelivered()...)
	}
	if err := s.addAnswers(ctx, p, c, revision, h); err != nil {
		return nil, err
	}
	b, err := s.revision(ctx, c)
	if b == nil {
		h.Erased = true
		return h, err
	}
	h.Card, h.Snapshot, h.Warnings, h.Repairs, h.Masked = b.Card, b.Snapshot, b.Warnings, b.Repairs, b.Masked
	h.Errors, h.Excerpt = b.Errors, b.Excerpt
	if p.Role != access.Agent { // An agent learns nothing of other agents' cards.
		if h.Overlaps, err = s.index.Overlaps(ctx, c, b, func(other *state.Case) bool { return mayShow(p, c, other.Readers) }); err != nil {
			return nil, err
		}
	}
	if c.Waiting() {
		err = s.addPending(ctx, p, c, h)
	}
	return h, err
}

func (s *Service) addAnswers(ctx context.Context, p access.Principal, c *state.Case, revision int, h *card.Handoff) (err error) {
	// While a card stays with one team, whoever may read it may read its past.
	shown := func(a *state.Answer) bool { return a.Team == c.Team || mayShow(p, c, a.Readers) }
	if a := c.AnswerTo(cmp.Or(revision, c.Revision)); a != nil && shown(a) {
		h.ConsumedAt, h.Report, h.ReportOverdue = a.ConsumedAt, a.Report, a.ReportOverdue
		h.Erased = a.Erased // Whoever waits on an erased revision must learn of that, even if a later one has text.
		if h.Answer, err = s.answer(ctx, p, c, a); err != nil {
			return err
		}
	}
	for _, a := range c.Earlier {
		if revision != 0 || !shown(&a) {
			continue
		}
		answer, err := s.answer(ctx, p, c, &a)
		if err != nil {
			return err
		}
		h.Earlier = append(h.Earlier, *answer)
		if a.Report != nil {
			h.EarlierReports = append(h.EarlierReports, *a.Report)
		} else if a.Unreported() {
			h.EarlierUnreported = append(h.EarlierUnreported, a.Revision)
		}
	}
	return nil
}

// answer returns an answer as it was typed for the card's agent, and masked for anyone else.
func (s *Service) answer(ctx context.Context, p access.Principal, c *state.Case, a *state.Answer) (*card.Answer, error) {
	answer := a.Answer
	if !a.Sealed || !isAgentOf(p, c) {
		return &answer, nil
	}
	typed, err := s.unseal(ctx, c.ID, a.Seq)
	answer.Note, answer.Values = typed.Note, typed.Values
	return &answer, err
}

// addPending adds what helps a person to answer a waiting card.
func (s *Service) addPending(ctx context.Context, p access.Principal, c *state.Case, h *card.Handoff) error {
	h.Awaited = c.Awaited
	for _, a := range c.Approvals {
		h.Approvals = append(h.Approvals, a.Approval)
	}
	if c.PreviousSeq != 0 {
		previous, err := s.body(ctx, c.PreviousSeq)
		if err != nil {
			return err
		}
		h.Previous = cmp.Or(previous, &state.Body{}).Card
	}
	group, err := s.index.Group(ctx, c)
	for _, other := range group {
		if !other.Erased && mayShow(p, c, other.Readers) {
			h.Group = append(h.Group, card.GroupMember{ID: other.ID, Title: other.Summary.AskTitle})
		}
	}
	return err
}

// Notice returns a notice that shows a case as one recipient of a destination may see it.
func (s *Service) Notice(ctx context.Context, p access.Principal, c *state.Case, purpose notify.Purpose, destination, recipient string) (n notify.Notice, err error) {
	if err := p.Check(access.Maintain); err != nil {
		return n, err
	}
	audience := s.settings().Audiences[destination]
	n.Purpose, n.Moved = purpose, movedFrom(c, destination)
	n.ReadOnly = n.Moved
	if audience.Channel != "" {
		n.Mention = s.involved(c, purpose)
	}
	if containsFold(audience.Addresses, recipient) {
		n.ReadOnly = s.Authorize(access.LinkHolder(access.Link{Case: c.ID, Destination: destination, Recipient: recipient}), access.Answer, c) != nil
		n.Moved = n.Moved && n.ReadOnly
	}
	switch {
	case c.Storm != nil:
		n.Storm, err = s.Storm(ctx, p, c)
	case n.Moved && c.Team != "":
		n.Handoff = &card.Handoff{ID: c.ID, State: c.State, Revision: c.Revision, OpenedAt: c.OpenedAt, UpdatedAt: c.UpdatedAt}
	default:
		n.Handoff, err = s.Handoff(ctx, p, c)
	}
	return n, err
}

// involved returns the Slack ids of the listed people whom a notice concerns: for a
// reminder whoever holds the claim, and for an outcome those who approved.
func (s *Service) involved(c *state.Case, purpose notify.Purpose) (ids []string) {
	var actors []string
	switch failure := c.LatestFailure(); {
	case purpose == notify.Reminder:
		actors = []string{c.Owner.String()}
	case purpose == notify.Outcome && failure != nil:
		actors = append(failure.Approvers.Names(), failure.By)
	}
	for _, actor := range actors {
		if person := s.settings().Directory.Person(state.ParseActor(actor)); person != nil && person.Slack != "" {
			ids = append(ids, person.Slack)
		}
	}
	return ids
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
	for q := (Query{Scope: index.Everything, Kinds: []state.Kind{state.KindCard, state.KindRefusal}, Storm: storm, OldestFirst: true, Limit: 10}); ; {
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
