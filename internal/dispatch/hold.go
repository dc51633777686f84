package dispatch

import (
	"context"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// planHold returns a step if the log does not show the hold that one of a recipient's
// notifications should be under: a silence or working hours have begun, or ended.
func (p *planner) planHold(c *state.Case, address string, now time.Time) (step, bool) {
	reaches := func(s state.Silence) bool { return p.silenceReaches(s, c) }
	for _, n := range c.Notifications {
		if !p.unsent(c, n, address) {
			continue
		}
		if hold := c.HoldFor(n, p.silences, reaches, now); !hold.Equal(n.Hold) {
			return step{kind: recordHold, notification: n, hold: hold}, true
		}
	}
	return step{}, false
}

// recordHold writes the start or the end of a hold.
func (a *attempt) recordHold(ctx context.Context) error {
	t := state.Held
	if a.hold.IsZero() {
		t = state.Resumed
	}
	return a.record(ctx, t, &state.Delivery{To: a.dest.Name, Notification: a.notification.Seq, Hold: a.hold})
}

// loadSilences reads them anew, and has every job planned again at the next tick.
func (w *worker) loadSilences(ctx context.Context) error {
	all, err := w.Index.Case(ctx, state.SilencesSubject)
	if err != nil {
		return err
	}
	w.silences = all.Silences
	for _, r := range w.recipients {
		for _, j := range r.jobs {
			r.sleeping[j] = time.Time{}
		}
	}
	return nil
}
