package state

import (
	"cmp"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// Timers say when to act on a card. Escalate counts from when it began to wait,
// RemindAfter from the claim, and ExpireAfter from the revision. Zero is never.
type Timers struct {
	Escalate    []Escalation `json:"escalate,omitempty"`
	RemindAfter Duration     `json:"remind_after,omitzero"`
	ExpireAfter Duration     `json:"expire_after,omitzero"`
	// ValidFor is how long an approval of the revision can be consumed.
	ValidFor Duration `json:"valid_for,omitzero"`
	// ReportWithin counts from the consume, and is defaultReportWithin if zero.
	ReportWithin Duration     `json:"report_within,omitzero"`
	Hours        WorkingHours `json:"hours,omitempty"`
}

const defaultReportWithin = Duration(15 * time.Minute)

// Escalation is one step of notifying more people.
type Escalation struct {
	After   Duration `json:"after"`
	To      []string `json:"to"`
	Mention []string `json:"mention,omitempty"`
}

// Duration is stored as text, such as "15m0s".
type Duration time.Duration

// String writes the duration as a configuration does: 15m, and not 15m0s.
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// resumeAfter is how long work of several steps is left to the replica that
// began it, before any other finishes it.
const resumeAfter = Duration(5 * time.Second)

// Timer is something that falls due with time.
type Timer int

// The timers of a case.
const (
	NoTimer Timer = iota
	TimerEscalate
	TimerRemind
	TimerExpire
	TimerReport
	TimerApply // an act on a storm was interrupted
)

// NextTimer returns the case's next timer and when it is due.
func (c *Case) NextTimer() (next Timer, due time.Time) {
	consider := func(timer Timer, from time.Time, after Duration) {
		if at := from.Add(time.Duration(after)); next == NoTimer || at.Before(due) {
			next, due = timer, at
		}
	}
	if c.Storm != nil && len(c.Storm.Acts) > 0 {
		consider(TimerApply, c.Storm.Acts[0].At, resumeAfter)
	}
	if revision, at := c.nextReport(); revision != 0 {
		consider(TimerReport, at, 0)
	}
	if !c.Waiting() {
		return next, due
	}
	if c.State == card.StateOpen && c.Escalations < len(c.Timers.Escalate) && !c.silenced() {
		consider(TimerEscalate, c.escalationDue(c.Timers.Escalate[c.Escalations]), 0)
	}
	if c.State == card.StateClaimed && !c.Reminded && c.Timers.RemindAfter > 0 {
		consider(TimerRemind, c.ClaimedAt, c.Timers.RemindAfter)
	}
	if c.Timers.ExpireAfter > 0 {
		consider(TimerExpire, c.RevisedAt, c.Timers.ExpireAfter)
	}
	return next, due
}

// nextReport returns the revision whose report is due first, or zero. A later revision
// does not end the wait: an agent that crashed during its call may well ask again.
func (c *Case) nextReport() (revision int, due time.Time) {
	for _, a := range c.answers() {
		at := a.ConsumedAt.Add(time.Duration(cmp.Or(a.ReportWithin, defaultReportWithin)))
		if a.Unreported() && !a.ReportOverdue && (revision == 0 || at.Before(due)) {
			revision, due = a.Revision, at
		}
	}
	return revision, due
}

// Fire returns the record that a timer adds to the case. It is nil for the timer
// that resumes interrupted work.
func (c *Case) Fire(timer Timer) *Record {
	switch timer {
	case TimerEscalate:
		step := c.Timers.Escalate[c.Escalations]
		return c.NewRecord(Escalated, &Body{Notifications: NotificationsTo(step.To, notify.Escalation, step.Mention)})
	case TimerRemind:
		return c.NewRecord(Reminded, &Body{Notifications: NotificationsTo(c.Reached(), notify.Reminder, nil)})
	case TimerExpire:
		return c.NewRecord(Expired, &Body{})
	case TimerReport:
		r := c.NewRecord(Unreported, &Body{Notifications: c.outcomeAlerts()})
		r.Revision, _ = c.nextReport()
		return r
	}
	return nil
}
