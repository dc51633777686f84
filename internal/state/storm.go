package state

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// Storm is the part of a case that only a storm has.
type Storm struct {
	To string `json:"to"`
	// Purpose, Mention and For are those of the notifications that it takes over.
	Purpose notify.Purpose `json:"why,omitzero"`
	Mention []string       `json:"mention,omitempty"`
	For     string         `json:"for,omitzero"`
	// Cause is the key that its cards share.
	Cause    string `json:"cause"`
	Refusals bool   `json:"refusals,omitzero"`
	// SentAlone are the cards of its cause that went out before it began.
	SentAlone []string `json:"sent_alone,omitempty"`
	// Sealed is set once a person has acted on the storm. It then takes no more
	// cards, so that a new one alerts again.
	Sealed bool `json:"sealed,omitzero"`
	// Acts are those that have not yet reached all its cards, oldest first.
	Acts []StormAct `json:"acts,omitempty"`

	// The rest comes from the members' records, through [Case.Recount].
	Tally notify.Tally `json:"tally"`
	// Grown and GrownAt tell when the last card joined.
	Grown   uint64    `json:"grown,omitzero"`
	GrownAt time.Time `json:"grown_at,omitzero"`
}

// StormAct is a claim, a release or a "continue" for a storm's cards.
type StormAct struct {
	Seq   uint64    `json:"seq"`
	At    time.Time `json:"at"`
	Type  Type      `json:"type"`
	Actor Actor     `json:"actor"`
	Via   string    `json:"via"`
	From  Actor     `json:"from,omitzero"`
	// Version bounds it to the cards that had joined by then.
	Version uint64 `json:"version"`
}

// count adds a member to the tally, or with n of -1 takes it out.
func (s *Storm) count(member *Case, n int) {
	t := &s.Tally
	t.Total += n
	switch member.Impact {
	case card.ImpactNone:
		t.Unchanged += n
	case card.ImpactChanged:
		t.Changed += n
	default:
		t.Unknown += n
	}
	if member.Waiting() {
		t.Waiting += n
	}
	if member.State == card.StateOpen {
		t.Unclaimed += n
	}
	if member.Continuable() {
		t.Continuable += n
	}
}

// Recount returns the storm after a record took a card that is or was its
// member from one state to the next.
func (c *Case) Recount(r *Record, before, after *Case) *Case {
	next, storm := *c, *c.Storm
	was, is := slices.Contains(before.Storms(), c.ID), slices.Contains(after.Storms(), c.ID)
	if was {
		storm.count(before, -1)
	}
	if is {
		storm.count(after, 1)
	}
	if is && !was {
		// The first card asks for the storm's message. So does one that joins just
		// after a person has dealt with the storm, as it must alert again.
		unsent := func(n Notification) bool { return n.To == storm.To && !n.Done && len(n.Sent) == 0 }
		if (storm.Grown == 0 || storm.Sealed) && !slices.ContainsFunc(c.Notifications, unsent) {
			next.notify(r, []Notification{{To: storm.To, Purpose: storm.Purpose, Mention: storm.Mention, For: storm.For}})
		}
		storm.Grown, storm.GrownAt = r.Seq, r.Time
		next.Team = after.Team // All its cards have the same.
		next.admit([]string{after.Team})
	}
	if is && c.sharesOwnerOf(r) {
		next.Owner, next.ClaimedAt = after.Owner, after.ClaimedAt
	}
	if was != is || before.Version != after.Version {
		next.Version, next.UpdatedAt = r.Seq, r.Time
	}
	next.Storm = &storm
	next.State = next.stormState()
	return &next
}

// sharesOwnerOf reports whether a storm takes its owner from a member's record. The
// same cards form a storm at each destination, and whoever claims one storm holds
// them all. A storm's own later act is not overruled by an earlier one.
func (c *Case) sharesOwnerOf(r *Record) bool {
	if r.Type != Claimed && r.Type != Released {
		return false
	}
	through := r.Data().Storm
	return through != "" && (through != c.ID || len(c.Storm.Acts) == 1)
}

// stormState derives a storm's state from its owner and its members.
func (c *Case) stormState() card.State {
	switch s := c.Storm; {
	case s.Refusals:
		return card.StateRefused
	case s.Tally.Waiting == 0 && s.Grown != 0:
		return card.StateResolved
	case !c.Owner.IsZero():
		return card.StateClaimed
	}
	return card.StateOpen
}

func (c *Case) stormed(r *Record) {
	b := r.Data()
	if len(b.Notifications) == 0 {
		return
	}
	n := b.Notifications[0]
	c.Kind, c.Storm = KindStorm, &Storm{To: n.To, Purpose: n.Purpose, Mention: n.Mention, For: n.For, Cause: b.Cause, Refusals: b.Refusals, SentAlone: b.SentAlone}
	c.OpenedAt, c.RevisedAt, c.UpdatedAt, c.Version = r.Time, r.Time, r.Time, r.Seq
	c.State = c.stormState()
}

// queueStormAct notes, if the case is a storm, that an act has yet to reach its cards.
func (c *Case) queueStormAct(r *Record) {
	if c.Storm == nil {
		return
	}
	storm, b := *c.Storm, r.Data()
	storm.Sealed = true
	storm.Acts = append(slices.Clip(storm.Acts), StormAct{r.Seq, r.Time, r.Type, r.Actor, r.Via, b.From, b.Version})
	c.Storm = &storm
}

func (c *Case) applied(r *Record) {
	if c.Storm == nil {
		return
	}
	storm := *c.Storm
	storm.Acts = without(storm.Acts, func(a StormAct) bool { return slices.Contains(r.Data().Records, a.Seq) })
	c.Storm = &storm
	c.State = c.stormState()
}

// Follow returns the record that an act on a storm adds to one of its cards, or nil.
func (c *Case) Follow(storm string, act StormAct) *Record {
	// A revision leaves the storm, so whichever card joined in time is still the one
	// that the person counted.
	seen := act.Seq
	if act.Type == Resolved {
		seen = act.Version
	}
	joinedInTime := func(n Notification) bool { return n.Storm == storm && n.Joined <= seen }
	if !c.Waiting() || !slices.ContainsFunc(c.Notifications, joinedInTime) {
		return nil
	}
	a := Act{Actor: act.Actor, Via: act.Via}
	r := a.record(c, act.Type, &Body{Storm: storm})
	if a.heldByAnother(c) {
		if !c.Owner.Is(act.From) {
			return nil
		}
		r.Body.From = c.Owner
	}
	switch {
	case act.Type == Resolved && c.Continuable():
		r.Decision = card.DecisionContinue
	case act.Type == Claimed && !act.Actor.Is(c.Owner) && c.Notable < act.Seq:
	case act.Type == Released && !c.Owner.IsZero():
	default:
		return nil
	}
	return r
}
