package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// Notification says that a destination must be sent the case's latest revision.
// A record gives its first four fields, and the fold keeps the rest.
type Notification struct {
	To      string         `json:"to"`
	Purpose notify.Purpose `json:"why,omitzero"`
	Mention []string       `json:"mention,omitempty"`
	// For is the destination that a fallback stands in for.
	For string `json:"for,omitzero"`

	// Seq and At are those of the record that asked for it. A hold moves At to its end.
	Seq uint64    `json:"seq,omitzero"`
	At  time.Time `json:"at,omitzero"`
	// Origin is the Seq of the notification with which a chain of fallbacks began.
	Origin uint64 `json:"origin,omitzero"`
	// Step is how many escalations had fired by then.
	Step int `json:"step,omitzero"`
	// Sent lists the recipients that have it, until it is Done.
	Sent       []string  `json:"sent,omitempty"`
	Done       bool      `json:"done,omitzero"`
	Failures   []Failure `json:"failures,omitempty"`
	FailedAt   time.Time `json:"failed_at,omitzero"` // of the first
	FallbackTo string    `json:"fell_to,omitzero"`
	Hold       Hold      `json:"hold,omitzero"`
	// Storm is the one whose message stands for it, since the record at Joined.
	Storm  string `json:"storm,omitzero"`
	Joined uint64 `json:"joined,omitzero"`
}

// Failure is one way in which sending to a recipient has failed.
type Failure struct {
	Recipient string `json:"recipient,omitzero"`
	Class     string `json:"class"`
}

// Message is a message that shows the case and is kept up to date.
type Message struct {
	To        string     `json:"to"`
	Recipient string     `json:"recipient,omitzero"`
	Ref       notify.Ref `json:"ref,omitzero"`
	Editable  bool       `json:"editable,omitzero"`
	// NoReplies marks one whose thread is closed.
	NoReplies bool `json:"mute,omitzero"`
	// Shown is the Version that it shows, and FollowedUp the one that its thread has reached.
	Shown        uint64    `json:"shown"`
	ShownAt      time.Time `json:"shown_at"`
	FollowedUp   uint64    `json:"told"`
	FollowedUpAt time.Time `json:"told_at"`
}

// NotificationsTo returns a notification for each destination.
func NotificationsTo(destinations []string, purpose notify.Purpose, mention []string) []Notification {
	all := make([]Notification, len(destinations))
	for i, to := range destinations {
		all[i] = Notification{To: to, Purpose: purpose, Mention: mention}
	}
	return all
}

// CopyTo returns the request for the same notification at a destination.
func (n Notification) CopyTo(destination string) Notification {
	return Notification{To: destination, Purpose: n.Purpose, Mention: n.Mention, For: n.For}
}

// Outdated reports whether a message has to be edited.
func (c *Case) Outdated(m Message) bool { return m.Editable && m.Shown < c.Version }

// NeedsFollowUp reports whether a change has yet to be posted in a message's thread.
// Where a storm's message cannot be edited, a new card counts as a change.
func (c *Case) NeedsFollowUp(m Message) bool {
	if m.NoReplies {
		return false
	}
	grown := c.Storm != nil && !m.Editable && m.FollowedUp < c.Storm.Grown
	return grown || m.FollowedUp < c.Notable
}

// Pending reports whether a notification has yet to be sent. An escalation or a
// reminder is not pending while what it would say is untrue, nor is a held one once
// its card has closed.
func (c *Case) Pending(n Notification) bool {
	switch {
	case n.Done, !n.Hold.IsZero() && c.Kind == KindCard && !c.Waiting():
		return false
	case n.Purpose == notify.Outcome: // A success that comes late ends the alert about its silence.
		return c.Answer == nil || c.Answer.Report == nil || c.Answer.Report.Result != card.ResultSuccess
	case n.Purpose == notify.Escalation && c.Storm != nil:
		return c.Storm.Tally.Unclaimed > 0
	case n.Purpose == notify.Escalation:
		return c.State == card.StateOpen
	case n.Purpose == notify.Reminder && c.Storm != nil:
		return c.Storm.Tally.Waiting > c.Storm.Tally.Unclaimed
	case n.Purpose == notify.Reminder:
		return c.State == card.StateClaimed
	}
	return true
}

// Covers reports whether a destination already has a notification at least as
// recent as n. A chain of fallbacks counts from its start, so that a
// cycle of them ends.
func (c *Case) Covers(to string, n Notification) bool {
	return slices.ContainsFunc(c.Notifications, func(other Notification) bool { return other.To == to && other.covers(n) })
}

func (n Notification) covers(other Notification) bool {
	return n.Purpose != notify.Reminder && cmp.Or(n.Origin, n.Seq) >= cmp.Or(other.Origin, other.Seq)
}

// Has reports whether the case already knows the message that a delivery names.
func (c *Case) Has(d *Delivery) bool {
	return d.Root && d.Message != notify.Ref{} && slices.ContainsFunc(c.Messages, d.sameMessage)
}

// PendingDestinations lists where a message remains to be sent or edited.
func (c *Case) PendingDestinations() []string {
	var pending []string
	for _, n := range c.Notifications {
		if c.Pending(n) {
			pending = appendNew(pending, n.To)
		}
	}
	for _, m := range c.Messages {
		if c.Outdated(m) || c.NeedsFollowUp(m) {
			pending = appendNew(pending, m.To)
		}
	}
	return pending
}

// Destinations lists where the latest revision is to go or has gone.
func (c *Case) Destinations() []string {
	return c.collect(func(n Notification) string { return n.To })
}

// Reached lists the destinations that have got the latest revision.
func (c *Case) Reached() []string {
	return c.collect(func(n Notification) string {
		if len(n.Sent) > 0 || n.Done && len(n.Failures) == 0 {
			return n.To
		}
		return ""
	})
}

// Undelivered lists the destinations that should have got it and could not.
func (c *Case) Undelivered() []string {
	return c.collect(func(n Notification) string {
		if len(n.Failures) > 0 && c.Pending(n) {
			return n.To
		}
		return ""
	})
}

// Storms lists the storms that the latest revision was gathered under.
func (c *Case) Storms() []string { return c.collect(func(n Notification) string { return n.Storm }) }

// collect returns the distinct names that pick finds in the notifications.
func (c *Case) collect(pick func(Notification) string) []string {
	var names []string
	for _, n := range c.Notifications {
		if name := pick(n); name != "" {
			names = appendNew(names, name)
		}
	}
	return names
}

func appendNew[T comparable](s []T, v T) []T {
	if slices.Contains(s, v) {
		return s
	}
	return append(slices.Clip(s), v)
}

// notify adds the notifications that a record asks for.
func (c *Case) notify(r *Record, wanted []Notification) {
	c.Notifications = slices.Clip(c.Notifications)
	for _, n := range wanted {
		n = n.CopyTo(n.To)
		n.Seq, n.At, n.Step = r.Seq, r.Time, c.Escalations
		c.Notifications = append(c.Notifications, n)
	}
}
