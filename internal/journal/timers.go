package journal

import (
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// resumeAfter is how long work of several steps is left to the replica that
// began it, before any other finishes it.
const resumeAfter = 5 * time.Second

// Alarm is something that falls due with time.
type Alarm int

// The alarms of a case.
const (
	NoAlarm Alarm = iota
	AlarmEscalate
	AlarmRemind
	AlarmExpire
	AlarmScrub // an erasure was cut short
	AlarmApply // an act on a storm was cut short
)

// Due returns the case's next alarm and its time.
func (c *Case) Due() (Alarm, time.Time) {
	alarm, at := NoAlarm, time.Time{}
	consider := func(a Alarm, from time.Time, after Duration) {
		if t := from.Add(time.Duration(after)); alarm == NoAlarm || t.Before(at) {
			alarm, at = a, t
		}
	}
	if len(c.Scrubbing) > 0 {
		consider(AlarmScrub, c.UpdatedAt, Duration(resumeAfter))
	}
	if c.Storm != nil && len(c.Storm.Acts) > 0 {
		consider(AlarmApply, c.Storm.Acts[0].At, Duration(resumeAfter))
	}
	if !c.Waiting() {
		return alarm, at
	}
	if c.State == card.StateOpen && c.Escalations < len(c.Timers.Escalate) {
		consider(AlarmEscalate, c.RevisedAt, c.Timers.Escalate[c.Escalations].After)
	}
	if c.State == card.StateClaimed && !c.Reminded && c.Timers.RemindAfter > 0 {
		consider(AlarmRemind, c.ClaimedAt, c.Timers.RemindAfter)
	}
	if c.Timers.ExpireAfter > 0 {
		consider(AlarmExpire, c.RevisedAt, c.Timers.ExpireAfter)
	}
	return alarm, at
}
