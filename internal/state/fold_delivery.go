package state

import (
	"cmp"
	"slices"

	"github.com/handoff-pipeline/handoff/notify"
)

// foldDelivery lets fold change the case's notifications and messages in place.
func (c *Case) foldDelivery(r *Record, fold func(*Case, *Record, *Delivery)) {
	b := r.Data()
	if b.Delivery == nil {
		return
	}
	c.Notifications, c.Messages = slices.Clone(c.Notifications), slices.Clone(c.Messages)
	fold(c, r, b.Delivery)
	c.notify(r, b.Notifications)
	c.completeByFallback()
}

func (c *Case) redriven(r *Record) {
	c.Redriven = r.Seq
	c.notify(r, r.Data().Notifications)
}

// notification returns the one that a delivery served, or nil if a revision has ended it.
func (c *Case) notification(d *Delivery) *Notification {
	if i := slices.IndexFunc(c.Notifications, func(n Notification) bool { return n.Seq == d.Notification && n.To == d.To }); i >= 0 {
		return &c.Notifications[i]
	}
	return nil
}

func (d *Delivery) sameRecipient(m Message) bool { return m.To == d.To && m.Recipient == d.Recipient }

func (d *Delivery) sameMessage(m Message) bool { return d.sameRecipient(m) && m.Ref == d.Message }

func (c *Case) delivered(r *Record, d *Delivery) {
	if n := c.notification(d); n != nil {
		n.Sent = appendNew(n.Sent, d.Recipient)
		n.Failures = without(n.Failures, func(f Failure) bool { return f.Recipient == d.Recipient })
		if len(n.Sent) >= d.Recipients {
			n.Done, n.Sent = true, nil
		}
	}
	if d.Root && !d.Editable { // Follow-ups go under the latest such message only.
		c.Messages = without(c.Messages, d.sameRecipient)
	}
	if d.Root {
		m := Message{To: d.To, Recipient: d.Recipient, Ref: d.Message, Editable: d.Editable, Shown: d.Shown, ShownAt: r.Time}
		if i := slices.IndexFunc(c.Messages, d.sameRecipient); i >= 0 {
			m.FollowedUp = c.Messages[i].FollowedUp // Keep the thread's position, so that no follow-up is repeated.
		}
		c.Messages = append(c.Messages, m)
	}
	c.followedUp(r, d)
}

func (c *Case) noted(r *Record, d *Delivery) {
	if !d.Gone {
		c.followedUp(r, d)
	} else if i := slices.IndexFunc(c.Messages, d.sameMessage); i >= 0 {
		c.Messages[i].NoReplies = true
	}
}

func (c *Case) followedUp(r *Record, d *Delivery) {
	for i, m := range c.Messages {
		if d.sameRecipient(m) {
			c.Messages[i].FollowedUp, c.Messages[i].FollowedUpAt = max(m.FollowedUp, d.Shown), r.Time
		}
	}
}

func (c *Case) updated(r *Record, d *Delivery) {
	switch i := slices.IndexFunc(c.Messages, d.sameMessage); {
	case i < 0:
	case d.Gone:
		c.Messages = slices.Delete(c.Messages, i, i+1)
	default:
		c.Messages[i].Shown, c.Messages[i].ShownAt = max(c.Messages[i].Shown, d.Shown), r.Time
	}
}

func (c *Case) failed(r *Record, d *Delivery) {
	n := c.notification(d)
	if n == nil || n.Done {
		return
	}
	n.Failures = appendNew(n.Failures, Failure{d.Recipient, d.Class})
	if n.FailedAt.IsZero() {
		n.FailedAt = r.Time
	}
	if d.Fallback == "" {
		return
	}
	n.FallbackTo = d.Fallback
	if !c.Covers(d.Fallback, *n) {
		c.Notifications = append(c.Notifications, Notification{
			To: d.Fallback, Purpose: notify.Fallback, Mention: n.Mention, For: d.To,
			Seq: r.Seq, At: r.Time, Origin: cmp.Or(n.Origin, n.Seq), Step: n.Step,
		})
	}
}

// completeByFallback ends the notifications whose fallback has been delivered,
// along chains of any length.
func (c *Case) completeByFallback() {
	for again := true; again; {
		again = false
		for i := range c.Notifications {
			n := &c.Notifications[i]
			replaces := func(other Notification) bool { return other.Done && other.To == n.FallbackTo && other.covers(*n) }
			if !n.Done && n.FallbackTo != "" && slices.ContainsFunc(c.Notifications, replaces) {
				n.Done, again = true, true
			}
		}
	}
}

func (c *Case) gathered(r *Record, d *Delivery) {
	n := c.notification(d)
	if n == nil { // The record that asked for it has been erased.
		c.Notifications = append(c.Notifications, Notification{To: d.To, Seq: d.Notification})
		n = &c.Notifications[len(c.Notifications)-1]
	}
	n.Done, n.Storm, n.Joined = true, r.Body.Storm, r.Seq
}

// settled gives up what is pending at a destination. Nobody was reached there, so
// a notification that fell back to it stays pending.
func (c *Case) settled(_ *Record, d *Delivery) {
	for i, n := range c.Notifications {
		c.Notifications[i].Done = n.Done || n.To == d.To
		if !n.Done && n.FallbackTo == d.To {
			c.Notifications[i].FallbackTo = ""
		}
	}
	c.Messages = without(c.Messages, func(m Message) bool { return m.To == d.To && c.Outdated(m) })
	for i, m := range c.Messages {
		if m.To == d.To && c.NeedsFollowUp(m) {
			c.Messages[i].NoReplies = true
		}
	}
}
