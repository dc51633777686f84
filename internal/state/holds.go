package state

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/hours"
	"github.com/handoff-pipeline/handoff/notify"
)

// Hold keeps a notification from being sent until a time. The zero Hold is none.
type Hold struct {
	// Silence is the id of the one that holds it. With none, it waits for working hours.
	Silence string    `json:"silence,omitzero"`
	Until   time.Time `json:"until"`
}

// IsZero reports whether there is no hold.
func (h Hold) IsZero() bool { return h.Until.IsZero() }

// Equal reports whether two holds are the same.
func (h Hold) Equal(other Hold) bool { return h.Silence == other.Silence && h.Until.Equal(other.Until) }

// WorkingHours gives those of each destination. One with no entry is always open, and
// one with several is open during any of them.
type WorkingHours map[string][]hours.Week

// Next returns t, or else the first time after it, at which one of some destinations is open.
func (w WorkingHours) Next(t time.Time, destinations ...string) time.Time {
	var openings []time.Time
	for _, to := range destinations {
		if len(w[to]) == 0 {
			return t
		}
		for _, week := range w[to] {
			openings = append(openings, week.Next(t))
		}
	}
	if len(openings) == 0 {
		return t
	}
	return slices.MinFunc(openings, time.Time.Compare)
}

// HoldFor returns the hold that a notification should be under at a time. reaches
// reports whether a silence's author may answer the card.
func (c *Case) HoldFor(n Notification, silences []Silence, reaches func(Silence) bool, now time.Time) (hold Hold) {
	// Neither an approved call that went wrong nor a person's own redrive can wait.
	if n.Purpose == notify.Outcome || n.Seq == c.Redriven {
		return hold
	}
	for _, s := range silences {
		if s.Until.After(now) && s.Until.After(hold.Until) && s.matches(c) && reaches(s) {
			hold = Hold{s.ID, s.Until}
		}
	}
	if opens := c.Timers.Hours.Next(now, n.To); hold.IsZero() && opens.After(now) {
		hold.Until = opens
	}
	return hold
}

// Hold returns why the case is held, and from which destinations. If their holds
// differ, it returns the first to end.
func (c *Case) Hold() (first Hold, destinations []string) {
	for _, n := range c.Notifications {
		if n.Hold.IsZero() || !c.Pending(n) {
			continue
		}
		destinations = appendNew(destinations, n.To)
		if first.IsZero() || n.Hold.Until.Before(first.Until) {
			first = n.Hold
		}
	}
	return first, destinations
}

// silenced reports whether a silence holds one of the card's notifications.
func (c *Case) silenced() bool {
	return slices.ContainsFunc(c.Notifications, func(n Notification) bool { return n.Hold.Silence != "" && c.Pending(n) })
}

// held folds both the start of a hold and its end, whose delivery has none.
func (c *Case) held(r *Record, d *Delivery) {
	n := c.notification(d)
	if n == nil {
		return
	}
	if n.Hold.Silence != "" && n.Purpose != notify.Reminder {
		c.restartEscalation(r.Time)
	}
	n.Hold, n.At = d.Hold, r.Time
}

// UnclaimedSince returns since when people have been expected to claim an open card,
// which may be yet to come. It is zero under a silence, and for any other case.
func (c *Case) UnclaimedSince() time.Time {
	if c.Kind != KindCard || c.State != card.StateOpen || c.silenced() {
		return time.Time{}
	}
	return c.Timers.Hours.Next(c.EscalateFrom, c.Destinations()...)
}
