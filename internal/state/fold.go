package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/match"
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
	next.Damaged = c.Damaged || r.Type == Lost || r.Previous > c.Seq
	next.Erasure.noteText(r)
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
	before := *c
	c.Earlier, c.PreviousSeq = c.answers(), 0
	if !c.Erased && (c.Team == "" || c.Team == r.Team) {
		c.PreviousSeq = c.BodySeq
	}
	c.Kind, c.Revision, c.Impact, c.Early = KindCard, r.Revision, r.Impact, nil
	c.Owner, c.ClaimedAt, c.Answer, c.Approvals = Actor{}, time.Time{}, nil, nil
	c.Ask, c.GroupKey, c.RestoredAt = r.Ask, r.GroupKey, time.Time{}
	c.receive(r)
	c.continueWait(&before, r)
	if r.Overtaken {
		c.change(r, card.StateWithdrawn)
	} else {
		c.change(r, card.StateOpen)
	}
	if b := r.Data(); b.Card != nil && b.Snapshot != nil {
		c.Summary = summarize(b.Card, b.Snapshot.Fingerprint+r.Team)
		c.Summary.Labels, c.Summary.CreatedAt = match.Labels(b.Card, b.Snapshot), b.Card.CreatedAt
	}
}

func summarize(c *card.Card, fingerprint string) Summary {
	// Copies, since a card's texts share the memory of its whole event.
	title := func(text string) string { return strings.Clone(truncate.Bytes(text, maxTitle)) }
	s := Summary{Title: title(c.Goal), Code: strings.Clone(c.Reason.Code)}
	if c.Ask != nil {
		s.AskTitle, s.Form = title(cmp.Or(c.Ask.Title, c.Ask.Tool)), len(c.Ask.Fields) > 0
	} else if s.Code != card.CodeApprovalRequired {
		s.Fingerprint = fingerprint
	}
	return s
}

func (c *Case) refused(r *Record) {
	if c.ErasedSeq != 0 {
		return
	}
	c.Kind, c.SeenBy = KindRefusal, Actor{}
	c.receive(r)
	c.change(r, card.StateRefused)
	if causes := r.Data().Errors; len(causes) > 0 {
		c.Summary = Summary{Title: truncate.Bytes(causes[0].Message, maxTitle), Fingerprint: "refused " + strings.TrimSpace(r.Agent+" "+r.Team)}
		c.Summary.Problem = causes[0]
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
	c.Team, c.Readers = r.Team, r.Readers()
	routing := cmp.Or(r.Data().Routing, &Routing{})
	c.Timers = routing.Timers
	c.await(awaitedAfter(routing.Requirements, nil))
	c.notify(r, NotificationsTo(routing.To, notify.Routed, routing.Mention))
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

func (c *Case) escalated(r *Record) {
	c.Escalations++
	c.notify(r, r.Data().Notifications)
}

func (c *Case) reminded(r *Record) {
	c.Reminded = true
	c.notify(r, r.Data().Notifications)
}

// expired also ends an approval that a restore has voided.
func (c *Case) expired(r *Record) {
	c.Answer = nil
	c.change(r, card.StateExpired)
}

// change notes something that people are shown, and that is worth a follow-up.
func (c *Case) change(r *Record, state card.State) {
	c.PriorNotable = c.Notable
	c.State, c.UpdatedAt, c.Version, c.Notable = state, r.Time, r.Seq, r.Seq
	c.Closed = 0
	if c.Kind == KindCard && state.Closed() {
		c.Closed = r.Seq
	}
}

// without returns a copy of a slice less the elements that match, or nil.
func without[T any](s []T, drop func(T) bool) []T {
	if s = slices.DeleteFunc(slices.Clone(s), drop); len(s) > 0 {
		return s
	}
	return nil
}
