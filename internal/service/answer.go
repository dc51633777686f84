package service

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// completeAnswer holds an answer to its card's fields and to the approval rules,
// and then masks and seals what the person typed.
func (s *Service) completeAnswer(ctx context.Context, p access.Principal, c *state.Case, r *state.Record) error {
	revision, err := s.revision(ctx, c)
	if err != nil {
		return err
	}
	if revision == nil || revision.Card == nil {
		if r.Decision == card.DecisionContinue {
			return state.ErrErased
		}
		revision = &state.Body{Card: &card.Card{}}
	}
	if err := checkValues(revision.Card.Ask, r); err != nil {
		return err
	}
	if r.Decision == card.DecisionContinue {
		if err := s.countApproval(ctx, p, c, revision, r); err != nil {
			return err
		}
	}
	return s.seal(ctx, c, revision.Card.Ask, r)
}

// checkValues refuses an answer whose values break the ask's fields, with an error for each.
func checkValues(ask *card.Ask, r *state.Record) error {
	if ask == nil || len(ask.Fields) == 0 {
		if r.Body.Values == "" {
			return nil
		}
		return state.Errorf(state.Invalid, "no_fields", "this card has no fields, so it takes no values", "в этой карточке нет полей, поэтому значения не принимаются").At("values")
	}
	if r.Decision != card.DecisionContinue {
		ask = new(*ask)
		ask.Required = nil
	}
	return ValueError(form.Check(ask, r.Body.Values.Map()))
}

// ValueError returns the faults of a form as one error, or nil.
func ValueError(faults []form.Error) error {
	var all []*state.Error
	for _, fault := range faults {
		all = append(all, &state.Error{Code: state.Invalid, Rule: "bad_value", Field: "values." + fault.Field, Message: fault.Message})
	}
	if len(all) == 0 {
		return nil
	}
	all[0].More = all[1:]
	return all[0]
}

// countApproval applies the rules in force to the call as the person edited it.
func (s *Service) countApproval(ctx context.Context, p access.Principal, c *state.Case, revision *state.Body, r *state.Record) error {
	rules := s.settings().Approvals.Matching(c.Agent, revision.Card, revision.Snapshot, r.Body.Values)
	if len(rules) == 0 {
		return nil
	}
	earlier, err := state.Vote{
		Requirements: rules.Requirements(), Standing: s.standing(c),
		Person: p.Person != nil, Requester: approval.IsRequester(s.secret, revision.Requester, p.Aliases()),
		Approval: state.Approval{Teams: p.Teams(), CallKey: s.secret.Digest("call", c.ID, form.Canonical(revision.Card.Ask, r.Body.Values.Map()))},
	}.Count(r)
	if err != nil {
		return err
	}
	if r.Type == state.Approved { // An edit may have brought in a rule whose people have not got the card.
		r.Body.Notifications = state.NotificationsTo(rules.Destinations(c.Destinations()), notify.Routed, nil)
		return nil
	}
	// The agent gets every approver's note.
	var notes []string
	for _, a := range earlier {
		typed, err := s.unseal(ctx, c.ID, a.Seq)
		if err != nil {
			return err
		}
		notes = append(notes, typed.Note)
	}
	r.Body.Note = strings.Join(slices.DeleteFunc(append(notes, r.Body.Note), func(note string) bool { return note == "" }), "\n\n")
	return nil
}

// CheckApprover returns the error that the approval rules would give the principal
// for approving a waiting card as it stands, or nil.
func (s *Service) CheckApprover(ctx context.Context, p access.Principal, c *state.Case) error {
	if err := s.Authorize(p, access.Answer, c); err != nil {
		return err
	}
	revision, err := s.revision(ctx, c)
	if revision == nil || revision.Card == nil {
		return err
	}
	var pending typed
	if len(c.Approvals) > 0 {
		if pending, err = s.unseal(ctx, c.ID, c.Approvals[0].Seq); err != nil {
			return err
		}
	}
	p = s.settings().Directory.Identify(p)
	trial := c.NewRecord(state.Resolved, &state.Body{Values: pending.Values})
	trial.Actor = p.Actor
	return s.countApproval(ctx, p, c, revision, trial)
}

// standing returns the approvals of those who may still answer the case, with their teams of today.
func (s *Service) standing(c *state.Case) (approvals []state.Approval) {
	directory := s.settings().Directory
	for _, a := range c.Approvals {
		by := state.ParseActor(a.By)
		if person := directory.Person(by); person != nil && s.Authorize(person.Principal(), access.Answer, c) == nil {
			a.By, a.Teams = person.Name, person.Teams
		} else if !directory.MayBeSignedIn(by) {
			continue
		}
		approvals = append(approvals, a)
	}
	return approvals
}
