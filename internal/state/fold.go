package state

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/notify"
)

const maxTitle = 200

// Fold returns the case after one more of its records. A subject's fold starts
// from the zero Case.
//
// An erased record folds by its head alone, and the Erased record that follows
// clears whatever bodies added. So a fold ends the same whether it saw them or not.
func (c *Case) Fold(r *Record) *Case {
	next := *c
	next.ID, next.Seq = r.Subject, r.Seq
	if next.First == 0 {
		next.First = r.Seq
	}
	if r.IsForeign(c) {
		return &next
	}
	if r.Position != "" {
		next.Position = max(next.LatestIn(r.Position), r.Position)
	}
	r.Type.row().fold(&next, r)
	return &next
}

// IsForeign reports whether someone other than handoff put the record on a case's
// subject: it is not a record at all, or it is a copy of an earlier one.
func (r *Record) IsForeign(c *Case) bool { return r.Type == Foreign || r.Previous < c.Seq }

func (c *Case) revised(r *Record) {
	if c.Answer != nil {
		c.Earlier = append(slices.Clip(c.Earlier), *c.Answer)
	}
	c.Kind, c.Revision, c.Impact, c.Early = KindCard, r.Revision, r.Impact, nil
	c.Owner, c.ClaimedAt, c.Answer = Actor{}, time.Time{}, nil
	c.receive(r)
	c.change(r, card.StateOpen)
	if r.Overtaken {
		c.State = card.StateWithdrawn
	}
	if b := r.Data(); b.Card != nil && b.Snapshot != nil {
		// Copies, since a card's texts share the memory of its whole event.
		c.Summary = Summary{
			Title: strings.Clone(truncate.Bytes(b.Card.Goal, maxTitle)), Code: strings.Clone(b.Card.Reason.Code), Fingerprint: b.Snapshot.Fingerprint,
		}
	}
}

func (c *Case) refused(r *Record) {
	if c.ErasedSeq != 0 {
		return
	}
	c.Kind = KindRefusal
	c.receive(r)
	c.change(r, card.StateRefused)
	if causes := r.Data().Errors; len(causes) > 0 {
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
	c.Notifications, c.Timers, c.Escalations, c.Reminded = nil, Timers{}, 0, false
	if routing := r.Data().Routing; routing != nil {
		c.Timers = routing.Timers
		c.notify(r, NotificationsTo(routing.To, notify.Routed, routing.Mention))
	}
}

func (c *Case) withdrawn(r *Record) {
	if c.Kind == KindCard {
		c.change(r, card.StateWithdrawn)
		return
	}
	c.Agent, c.Early = r.Agent, &EarlyWithdrawal{ReceivedAt: r.Time, Target: r.Target}
	if event := r.Data().Event; event != nil {
		c.Early.EventTime = event.Time
	}
}

func (c *Case) claimed(r *Record) {
	c.queueStormAct(r)
	c.Owner, c.ClaimedAt, c.Reminded = r.Actor, r.Time, false
	c.change(r, card.StateClaimed)
}

func (c *Case) released(r *Record) {
	c.queueStormAct(r)
	c.Owner, c.ClaimedAt = Actor{}, time.Time{}
	c.change(r, card.StateOpen)
}

func (c *Case) resolved(r *Record) {
	if c.Kind == KindStorm { // It stays open for as long as any of its cards waits.
		c.queueStormAct(r)
		c.change(r, c.State)
		return
	}
	c.Answer = &card.Answer{Decision: r.Decision, Note: r.Data().Note, By: r.Actor.String(), At: r.Time, Revision: r.Revision}
	c.change(r, card.StateResolved)
}

func (c *Case) escalated(r *Record) {
	c.Escalations++
	c.notify(r, r.Data().Notifications)
}

func (c *Case) reminded(r *Record) {
	c.Reminded = true
	c.notify(r, r.Data().Notifications)
}

func (c *Case) expired(r *Record) { c.change(r, card.StateExpired) }

// change notes something that people are shown, and that is worth a follow-up.
func (c *Case) change(r *Record, state card.State) {
	c.State, c.UpdatedAt, c.Version, c.Notable = state, r.Time, r.Seq, r.Seq
}

func (c *Case) erased(r *Record) {
	c.Erased, c.ErasedSeq, c.Scrubbing = true, r.Seq, append(slices.Clip(c.Scrubbing), r.Seq)
	c.Version, c.UpdatedAt = r.Seq, r.Time
	c.Body, c.Summary, c.Timers = nil, Summary{}, Timers{}
	// The card stays in its storms, whose messages may have quoted it.
	c.Notifications = without(c.Notifications, func(n Notification) bool { return n.Storm == "" })
	for i, n := range c.Notifications {
		c.Notifications[i] = Notification{To: n.To, Seq: n.Seq, Storm: n.Storm, Joined: n.Joined, Done: true}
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

func (c *Case) scrubbed(r *Record) {
	c.Scrubbing = without(c.Scrubbing, func(seq uint64) bool { return slices.Contains(r.Data().Records, seq) })
}

// without returns a copy of a slice less the elements that match, or nil.
func without[T any](s []T, drop func(T) bool) []T {
	if s = slices.DeleteFunc(slices.Clone(s), drop); len(s) > 0 {
		return s
	}
	return nil
}
