package journal

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// Fold returns the case after one more of its records. A subject's fold starts
// from the zero Case.
//
// An erased record folds by its head alone, and the Erased record that follows
// clears whatever bodies added. So a fold ends the same whether it saw them or not.
func (c *Case) Fold(r *Record) *Case {
	n := *c
	n.ID, n.Seq = r.Subject, r.Seq
	if n.First == 0 {
		n.First = r.Seq
	}
	if r.Stray(c) {
		return &n
	}
	if r.Position != "" {
		n.Position = max(n.LatestIn(r.Position), r.Position)
	}
	switch r.Type {
	case Opened, Revised:
		n.revise(r)
	case Refused:
		n.refuse(r)
	case Withdrawn:
		n.withdraw(r)
	case Claimed, Released, Resolved:
		n.act(r)
	case Expired:
		n.change(r, card.StateExpired)
	case Escalated:
		n.Escalations++
		n.order(r, r.body().Orders)
	case Reminded:
		n.Reminded = true
		n.order(r, r.body().Orders)
	case Stormed:
		n.beginStorm(r)
	case Applied:
		n.applied(r)
	case Erased:
		n.erase(r)
	case Scrubbed:
		n.Scrubbing = without(n.Scrubbing, func(seq uint64) bool { return slices.Contains(r.body().Records, seq) })
	default:
		n.track(r)
	}
	return &n
}

// Stray reports whether the record was put on a case's subject by someone else:
// a foreign message, or a copy of an earlier record.
func (r *Record) Stray(c *Case) bool { return r.Type == Foreign || r.Previous < c.Seq }

// body is the record's Body, or an empty one if it has been erased.
func (r *Record) body() *Body {
	if r.Body == nil {
		return &Body{}
	}
	return r.Body
}

func (c *Case) revise(r *Record) {
	if c.Answer != nil {
		c.Earlier = append(slices.Clip(c.Earlier), *c.Answer)
	}
	c.Kind, c.Revision, c.Impact, c.Early = KindCard, r.Revision, r.Impact, nil
	c.Owner, c.ClaimedAt, c.Answer = "", time.Time{}, nil
	c.receive(r)
	c.change(r, card.StateOpen)
	if r.Overtaken {
		c.State = card.StateWithdrawn
	}
	if b := r.body(); b.Card != nil && b.Snapshot != nil {
		// Copies, since a card's texts share the memory of its whole event.
		c.Summary = Summary{strings.Clone(truncate.Bytes(b.Card.Goal, maxTitle)), strings.Clone(b.Card.Reason.Code), b.Snapshot.Fingerprint}
	}
}

func (c *Case) refuse(r *Record) {
	if c.ErasedSeq != 0 {
		return
	}
	c.Kind = KindRefusal
	c.receive(r)
	c.change(r, card.StateRefused)
	if causes := r.body().Errors; len(causes) > 0 {
		c.Summary = Summary{Title: truncate.Bytes(causes[0].Message, maxTitle), Fingerprint: "refused " + r.Agent}
	}
}

// receive makes r the record that the case shows, and sends it where it was routed.
func (c *Case) receive(r *Record) {
	if c.OpenedAt.IsZero() {
		c.OpenedAt = r.Time
	}
	c.Agent, c.RevisedAt, c.ContentKey = r.Agent, r.Time, r.ContentKey
	c.BodySeq, c.Body, c.Erased, c.Summary = r.Seq, r.Body, r.Body == nil, Summary{}
	c.Orders, c.Timers, c.Escalations, c.Reminded = nil, Timers{}, 0, false
	if routing := r.body().Routing; routing != nil {
		c.Timers = routing.Timers
		c.order(r, OrdersTo(routing.To, WhyRouted, routing.Mention))
	}
}

func (c *Case) withdraw(r *Record) {
	if c.Kind == KindCard {
		c.change(r, card.StateWithdrawn)
		return
	}
	c.Agent, c.Early = r.Agent, &EarlyWithdrawal{ReceivedAt: r.Time, Target: r.Target}
	if event := r.body().Event; event != nil {
		c.Early.EventTime = event.Time
	}
}

func (c *Case) act(r *Record) {
	if c.Kind == KindStorm {
		c.actOnStorm(r)
	}
	switch {
	case r.Type == Claimed:
		c.Owner, c.ClaimedAt, c.Reminded = r.Actor, r.Time, false
		c.change(r, card.StateClaimed)
	case r.Type == Released:
		c.Owner, c.ClaimedAt = "", time.Time{}
		c.change(r, card.StateOpen)
	case c.Kind == KindStorm: // It lasts as long as any of its cards waits.
		c.change(r, c.State)
	default:
		c.Answer = &card.Answer{Decision: r.Decision, Note: r.body().Note, By: r.Actor, At: r.Time, Revision: r.Revision}
		c.change(r, card.StateResolved)
	}
}

func (c *Case) change(r *Record, state card.State) {
	c.State, c.UpdatedAt, c.Version, c.Notable = state, r.Time, r.Seq, r.Seq
}

func (c *Case) erase(r *Record) {
	c.Erased, c.ErasedSeq, c.Scrubbing = true, r.Seq, append(slices.Clip(c.Scrubbing), r.Seq)
	c.Version, c.UpdatedAt = r.Seq, r.Time
	c.Body, c.Summary, c.Timers = nil, Summary{}, Timers{}
	// The card stays in its storms, whose messages may have quoted it.
	c.Orders = without(c.Orders, func(o Order) bool { return o.Storm == "" })
	for i, o := range c.Orders {
		c.Orders[i] = Order{To: o.To, Seq: o.Seq, Storm: o.Storm, Joined: o.Joined, Done: true}
	}
	c.Earlier = slices.Clone(c.Earlier)
	for i := range c.Earlier {
		c.Earlier[i].Note = ""
	}
	if c.Answer != nil {
		answer := *c.Answer
		answer.Note, c.Answer = "", &answer
	}
}

const maxTitle = 200

// without returns a copy of a slice less the elements that match, or nil.
func without[T any](s []T, drop func(T) bool) []T {
	if s = slices.DeleteFunc(slices.Clone(s), drop); len(s) > 0 {
		return s
	}
	return nil
}
