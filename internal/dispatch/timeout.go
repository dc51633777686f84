package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

// errNoReply is the failure of an attempt that has been in flight for longer than the
// destination's fallback_after. The attempt is not cancelled: a server that is only
// slow would then never get the message.
var errNoReply = &notify.Error{Class: notify.Doubtful, Err: errors.New("the destination has not replied in time")}

// timedOut reports whether a job's attempt has been in flight for too long.
func (p *planner) timedOut(j *job, now time.Time) bool {
	return j != nil && !j.started.IsZero() && now.Sub(j.started) >= max(p.dest.FallbackAfter, outageAfter)
}

// checkTimeouts keeps a destination that hangs from delaying the fallback, both for
// the attempts in flight and for the jobs that wait behind them.
func (w *worker) checkTimeouts(ctx context.Context, r *recipient, now time.Time) {
	r.posts.hungSince = time.Time{}
	for j := range r.posting {
		if !w.timedOut(j, now) {
			continue
		}
		if r.posts.full() && r.posts.lastSuccess.Before(j.started) {
			r.posts.hungSince = j.started
		}
		c, err := w.Index.Case(ctx, j.id)
		if err != nil || j.recordingTimeout {
			continue
		}
		if n := w.nextUnsent(c, r.address); n != nil {
			if s, ok := w.planFailure(j, c, *n, now); ok {
				j.recordingTimeout = true
				w.start(ctx, &attempt{job: j, c: c, step: s, forTimeout: true})
			}
		}
	}
}
