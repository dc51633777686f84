package state

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

// escalationDue returns when a step fires. Under working hours it counts from their
// start, and one that falls after their end waits for the next.
func (c *Case) escalationDue(step Escalation) time.Time {
	from := c.Timers.Hours.Next(c.EscalateFrom, step.To...)
	return c.Timers.Hours.Next(from.Add(time.Duration(step.After)), step.To...)
}

// restartEscalation counts the steps that remain as if the last one had fired at a time.
func (c *Case) restartEscalation(at time.Time) {
	c.EscalateFrom = at
	if fired := min(c.Escalations, len(c.Timers.Escalate)); fired > 0 {
		c.EscalateFrom = at.Add(-time.Duration(c.Timers.Escalate[fired-1].After))
	}
}

// continueWait follows [Case.receive] for a revision. If the card was waiting before,
// its escalation and its holds go on, or an agent could revise its way past them.
func (c *Case) continueWait(before *Case, r *Record) {
	if !before.Waiting() {
		c.WaitingSince, c.EscalateFrom = r.Time, r.Time
	}
	c.Timers.Escalate = slices.SortedStableFunc(slices.Values(c.Timers.Escalate), func(a, b Escalation) int {
		return c.escalationDue(a).Compare(c.escalationDue(b))
	})
	if !before.Waiting() {
		return
	}
	// The revision may have taken another route. A step that both have fires only once.
	fired := before.Timers.Escalate[:min(before.Escalations, len(before.Timers.Escalate), len(c.Timers.Escalate))]
	for c.Escalations < len(fired) && fired[c.Escalations].equal(c.Timers.Escalate[c.Escalations]) {
		c.Escalations++
	}
	// Dispatch ends these holds if they do not apply to the revision.
	hold, destinations := before.Hold()
	for i, n := range c.Notifications {
		if hold.Silence != "" || slices.Contains(destinations, n.To) {
			c.Notifications[i].Hold = hold
		}
	}
	c.Notifications = append(before.escalationsUpTo(c.Escalations), c.Notifications...)
}

// escalationsUpTo returns the notifications of the first steps, with their fallbacks, for
// a revision to keep. The steps do not fire again, so the card must stay with those whom
// they reached.
func (c *Case) escalationsUpTo(step int) (kept []Notification) {
	for _, n := range c.Notifications {
		isOrigin := func(other Notification) bool { return other.Seq == n.Origin }
		escalates := n.Purpose == notify.Escalation || slices.ContainsFunc(kept, isOrigin)
		if !escalates || n.Step > step {
			continue
		}
		if n.Storm != "" { // A revised card leaves its storms, so it is sent again.
			n.Done, n.Storm, n.Joined = false, "", 0
		}
		kept = append(kept, n)
	}
	return kept
}

func (e Escalation) equal(other Escalation) bool {
	return e.After == other.After && slices.Equal(e.To, other.To) && slices.Equal(e.Mention, other.Mention)
}
