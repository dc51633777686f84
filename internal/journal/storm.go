package journal

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Storm is the part of a case that only a storm has.
type Storm struct {
	To string `json:"to"`
	// Why, Mention and For are those of the orders that it takes over.
	Why     Why      `json:"why,omitzero"`
	Mention []string `json:"mention,omitempty"`
	For     string   `json:"for,omitzero"`
	// Cause is the key that its cards share.
	Cause    string `json:"cause"`
	Refusals bool   `json:"refusals,omitzero"`
	// Sealed is set once a person has acted on the storm. It then takes no more
	// cards, so that a newcomer alerts again.
	Sealed bool `json:"sealed,omitzero"`
	// Acts are those that have not yet reached all its cards, oldest first.
	Acts []StormAct `json:"acts,omitempty"`

	// The rest comes from the members' records, through [Case.Recount].
	Tally Tally `json:"tally"`
	// Grown and GrownAt tell when the last card joined.
	Grown   uint64    `json:"grown,omitzero"`
	GrownAt time.Time `json:"grown_at,omitzero"`
}

// StormAct is a claim, a release or a "continue" for a storm's cards.
type StormAct struct {
	Seq   uint64    `json:"seq"`
	At    time.Time `json:"at"`
	Type  Type      `json:"type"`
	Actor string    `json:"actor"`
	Via   string    `json:"via"`
	From  string    `json:"from,omitzero"`
	// Version bounds it to the cards that had joined by then.
	Version uint64 `json:"version"`
}

// Tally counts a storm's members.
type Tally struct {
	Total       int `json:"total"`
	Unchanged   int `json:"unchanged"`
	Changed     int `json:"changed"`
	Unknown     int `json:"unknown"`
	Waiting     int `json:"waiting"`
	Unclaimed   int `json:"unclaimed"`
	Continuable int `json:"continuable"`
}

func (t *Tally) add(member *Case, n int) {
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
	n, storm := *c, *c.Storm
	was, is := slices.Contains(before.Storms(), c.ID), slices.Contains(after.Storms(), c.ID)
	if was {
		storm.Tally.add(before, -1)
	}
	if is {
		storm.Tally.add(after, 1)
	}
	if is && !was {
		// The first card orders the storm's message. So does one that slips in just
		// after a person has dealt with the storm, as it must alert again.
		unsent := func(o Order) bool { return o.To == storm.To && !o.Done && len(o.Sent) == 0 }
		if (storm.Grown == 0 || storm.Sealed) && !slices.ContainsFunc(c.Orders, unsent) {
			n.order(r, []Order{{To: storm.To, Why: storm.Why, Mention: storm.Mention, For: storm.For}})
		}
		storm.Grown, storm.GrownAt = r.Seq, r.Time
	}
	if was != is || before.Version != after.Version {
		n.Version, n.UpdatedAt = r.Seq, r.Time
	}
	n.Storm = &storm
	n.settleStorm()
	return &n
}

// settleStorm derives a storm's state from its owner and its members.
func (c *Case) settleStorm() {
	switch s := c.Storm; {
	case s.Refusals:
		c.State = card.StateRefused
	case s.Tally.Waiting == 0 && s.Grown != 0:
		c.State = card.StateResolved
	case c.Owner != "":
		c.State = card.StateClaimed
	default:
		c.State = card.StateOpen
	}
}

func (c *Case) beginStorm(r *Record) {
	b := r.body()
	if len(b.Orders) == 0 {
		return
	}
	o := b.Orders[0]
	c.Kind, c.Storm = KindStorm, &Storm{To: o.To, Why: o.Why, Mention: o.Mention, For: o.For, Cause: b.Cause, Refusals: b.Refusals}
	c.OpenedAt, c.RevisedAt, c.UpdatedAt, c.Version = r.Time, r.Time, r.Time, r.Seq
	c.settleStorm()
}

func (c *Case) actOnStorm(r *Record) {
	storm, b := *c.Storm, r.body()
	storm.Sealed = true
	storm.Acts = append(slices.Clip(storm.Acts), StormAct{r.Seq, r.Time, r.Type, r.Actor, r.Via, b.From, b.Version})
	c.Storm = &storm
}

func (c *Case) applied(r *Record) {
	if c.Storm == nil {
		return
	}
	storm := *c.Storm
	storm.Acts = without(storm.Acts, func(a StormAct) bool { return slices.Contains(r.body().Records, a.Seq) })
	c.Storm = &storm
	c.settleStorm()
}
