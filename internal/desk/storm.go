package desk

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// spreadTime is how long a person is kept waiting while an act reaches a
	// storm's cards. Slack wants its reply within three seconds.
	spreadTime = 1500 * time.Millisecond
	spreaders  = 32
)

// Storm returns a storm as people are shown it. Its words are one member's, as
// no record copies another card's text.
func (d *Desk) Storm(ctx context.Context, c *journal.Case) (*notify.Storm, error) {
	s := &notify.Storm{
		ID: c.ID, Destination: c.Storm.To, Since: c.OpenedAt, Version: c.Version,
		Refusals: c.Storm.Refusals, Owner: c.Owner, Tally: notify.Tally(c.Storm.Tally),
	}
	var err error
	switch s.Sample, err = d.Index.Sample(ctx, c.ID); {
	case s.Sample == nil:
	case s.Sample.Card != nil:
		s.Code, s.Cause = s.Sample.Card.Reason.Code, s.Sample.Snapshot.Cause
	case len(s.Sample.Errors) > 0:
		s.Code, s.Cause = s.Sample.Errors[0].Rule, s.Sample.Errors[0].Message
	}
	return s, err
}

// ContinueStorm lets those cards of a storm continue that changed nothing and
// had joined by the version that the person saw.
func (d *Desk) ContinueStorm(ctx context.Context, q Request) (*journal.Case, error) {
	return d.act(ctx, q, func(c *journal.Case) (*journal.Record, error) {
		switch {
		case c.Storm == nil:
			return nil, conflict("not_a_storm", "this is a card and not a storm")
		case q.Version < c.First || q.Version > c.Version:
			return nil, invalid("version_required", "version", "name the version of the storm whose counts you read")
		case q.heldByAnother(c):
			return nil, held(c)
		case c.Storm.Tally.Continuable == 0:
			return nil, conflict("nothing_to_continue", "no card of this storm can continue without a look of its own")
		}
		r := q.record(journal.Resolved, c)
		r.Decision, r.Body.Version = card.DecisionContinue, q.Version
		return r, nil
	})
}

// spread gives a stored act some time to reach the storm's cards. The rest is
// done when the storm's alarm falls due.
func (d *Desk) spread(ctx context.Context, storm *journal.Case) (*journal.Case, error) {
	limited, cancel := context.WithTimeout(ctx, spreadTime)
	defer cancel()
	_ = d.Apply(limited, storm) // The act is stored, so it has not failed.
	return d.Index.Case(ctx, storm.ID)
}

// Apply carries a storm's pending acts to its cards. It is safe to repeat.
func (d *Desk) Apply(ctx context.Context, storm *journal.Case) error {
	for _, act := range storm.Storm.Acts {
		pending := func(storm *journal.Case) bool {
			return slices.ContainsFunc(storm.Storm.Acts, func(a journal.StormAct) bool { return a.Seq == act.Seq })
		}
		err := d.eachMember(ctx, storm.ID, func(c *journal.Case) (*journal.Record, error) {
			// Someone else may have finished this act, and carried out a later one.
			if now, err := d.Index.Case(ctx, storm.ID); err != nil || !pending(now) {
				return nil, err
			}
			return follow(storm.ID, act, c), nil
		})
		if err != nil {
			return err
		}
		_, err = d.Index.Update(ctx, storm.ID, func(c *journal.Case) (*journal.Record, error) {
			if !pending(c) {
				return nil, nil
			}
			return &journal.Record{Head: journal.Head{Type: journal.Applied}, Body: &journal.Body{Records: []uint64{act.Seq}}}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Desk) eachMember(ctx context.Context, storm string, decide func(*journal.Case) (*journal.Record, error)) error {
	for q := (index.Query{Storm: storm, States: []card.State{card.StateOpen, card.StateClaimed}, OldestFirst: true, Limit: 1000}); ; {
		members, err := d.Index.List(ctx, q)
		if len(members) == 0 {
			return err
		}
		var group errgroup.Group
		group.SetLimit(spreaders)
		for _, member := range members {
			group.Go(func() error {
				_, err := d.Index.Update(ctx, member.ID, decide)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		q.After = members[len(members)-1].First
	}
}

// follow returns what an act on a storm means for one card, or nil.
func follow(storm string, act journal.StormAct, c *journal.Case) *journal.Record {
	// A revision leaves the storm, so whoever joined in time is still what was counted.
	seen := act.Seq
	if act.Type == journal.Resolved {
		seen = act.Version
	}
	if !c.Waiting() || !slices.ContainsFunc(c.Orders, func(o journal.Order) bool { return o.Storm == storm && o.Joined <= seen }) {
		return nil
	}
	q := Request{Actor: Actor{act.Actor, act.Via}}
	r := q.record(act.Type, c)
	r.Body.Storm = storm
	if q.heldByAnother(c) {
		if identity(c.Owner) != identity(act.From) {
			return nil
		}
		r.Body.From = c.Owner
	}
	switch {
	case act.Type == journal.Resolved && c.Continuable():
		r.Decision = card.DecisionContinue
	case act.Type == journal.Claimed && !q.Actor.Is(c.Owner) && c.Notable < act.Seq:
	case act.Type == journal.Released && c.Owner != "":
	default:
		return nil
	}
	return r
}
