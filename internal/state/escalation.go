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
	var unsent []Notification
	for _, n := range before.Notifications {
		if n.Purpose == notify.Escalation && !n.Done && n.Step <= c.Escalations {
			n.FallbackTo = "" // That notification has ended with the revision.
			unsent = append(unsent, n)
		}
	}
	// Dispatch ends these holds if they do not apply to the revision.
	hold, destinations := before.Hold()
	for i, n := range c.Notifications {
		if hold.Silence != "" || slices.Contains(destinations, n.To) {
			c.Notifications[i].Hold = hold
		}
	}
	c.Notifications = append(unsent, c.Notifications...)
}

func (e Escalation) equal(other Escalation) bool {
	return e.After == other.After && slices.Equal(e.To, other.To) && slices.Equal(e.Mention, other.Mention)
}
