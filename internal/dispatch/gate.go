package dispatch

import (
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	firstPause = 500 * time.Millisecond
	// Pauses are capped low, as only one attempt at a time probes a destination
	// that is down, and a person waits for it to come back.
	maxPause          = 10 * time.Second
	maxPermanentPause = time.Minute
	// downAfter is how long failures last before they count against the cases
	// that wait behind them too.
	downAfter = 2 * time.Second
)

// backoff is the jittered pause after a number of failures in a row.
func backoff(failures int, class notify.Class) time.Duration {
	limit := maxPause
	if class.Permanent() {
		limit = maxPermanentPause
	}
	pause := min(firstPause<<min(failures-1, 16), limit)
	return pause/2 + rand.N(pause/2)
}

// gate lets one kind of attempt through to one recipient: at the allowed pace
// while all is well, and one at a time, ever more rarely, while it is not.
type gate struct {
	limiter *rate.Limiter
	senders int
	running int

	// held is the end of a Retry-After, and paused that of our own back-off.
	held, paused time.Time
	failures     int
	err          *notify.Error
	// since and failedAt are the first and the last of the failures in a row.
	since, failedAt time.Time
}

// admit takes a turn, or tells when to ask again. That time is zero if a turn
// comes only when an attempt ends.
func (g *gate) admit(now time.Time) (ok bool, retry time.Time) {
	if g.running >= g.senders || g.failures > 0 && g.running > 0 {
		return false, time.Time{}
	}
	if until := later(g.held, g.paused); now.Before(until) {
		return false, until
	}
	if g.limiter != nil && !g.limiter.AllowN(now, 1) {
		return false, now.Add(time.Duration((1 - g.limiter.TokensAt(now)) / float64(g.limiter.Limit()) * float64(time.Second)))
	}
	g.running++
	return true, time.Time{}
}

func (g *gate) succeeded() { g.failures, g.err, g.paused = 0, nil, time.Time{} }

// failed notes that an attempt which began at start has failed. Attempts that
// were in flight together count as one.
func (g *gate) failed(start, now time.Time, err *notify.Error) {
	if g.failures == 0 {
		g.since = now
	}
	if g.failures == 0 || start.After(g.failedAt) {
		g.failures++
		g.paused = now.Add(backoff(g.failures, err.Class))
	}
	g.err, g.failedAt, g.held = err, now, later(g.held, now.Add(err.RetryAfter))
}

// down returns why nothing gets through, once that is more than a hiccup.
func (g *gate) down(now time.Time) *notify.Error {
	if g.err != nil && (g.err.Class.Permanent() || now.Sub(g.since) >= downAfter) {
		return g.err
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
