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
	// maxEditPause keeps messages that can never be edited from using up the rate.
	maxEditPause = 10 * time.Minute
	// downAfter is how long failures last before they count against the cases
	// that wait behind them too.
	downAfter = 2 * time.Second
	// forgetAfter is how long nothing must be tried for old failures to mean nothing.
	forgetAfter = 5 * time.Minute
)

// backoff is the jittered pause after a number of failures in a row.
func backoff(failures int, limit time.Duration) time.Duration {
	pause := min(firstPause<<min(failures-1, 16), limit)
	return pause/2 + rand.N(pause/2)
}

func pauseLimit(class notify.Class) time.Duration {
	if class.Permanent() {
		return maxPermanentPause
	}
	return maxPause
}

// gate lets one kind of attempt through to one recipient: at the allowed pace
// while all is well, and one at a time, ever more rarely, while it is not.
type gate struct {
	limiter *rate.Limiter
	senders int
	running int
	// probing is set while an attempt tests whether the failures are over.
	probing bool

	// held is the end of a Retry-After, and paused that of our own back-off.
	held, paused time.Time
	failures     int
	err          *notify.Error
	// since and failedAt are the first and the last of the failures in a row.
	since, failedAt time.Time
	// suspect is the case that has had all those failures, if one has. The fault may
	// then be its own, and is not held against the others.
	suspect string
}

// opens is when the gate next lets anything through.
func (g *gate) opens() time.Time { return later(g.held, g.paused) }

// admit takes a turn, or tells when to ask again. That time is zero if a turn
// comes only when an attempt ends.
func (g *gate) admit(now time.Time) (ok bool, retry time.Time) {
	if g.running >= g.senders || g.probing {
		return false, time.Time{}
	}
	if until := g.opens(); now.Before(until) {
		return false, until
	}
	if g.limiter != nil && !g.limiter.AllowN(now, 1) {
		return false, now.Add(time.Duration((1 - g.limiter.TokensAt(now)) / float64(g.limiter.Limit()) * float64(time.Second)))
	}
	g.running, g.probing = g.running+1, g.failures > 0
	return true, time.Time{}
}

// leave ends a turn, whatever came of it.
func (g *gate) leave() { g.running, g.probing = g.running-1, false }

func (g *gate) succeeded() { g.failures, g.err, g.paused = 0, nil, time.Time{} }

// failed notes that an attempt for a case, which began at start, has failed.
// Attempts that were in flight together count as one.
func (g *gate) failed(id string, start, now time.Time, err *notify.Error) {
	switch {
	case g.failures == 0 || start.Sub(later(g.failedAt, g.opens())) > forgetAfter:
		g.failures, g.since, g.suspect = 1, now, id
	case id != g.suspect:
		if g.suspect == "" && start.After(g.failedAt) {
			g.failures++
		}
		g.suspect, g.paused = "", now.Add(backoff(g.failures, pauseLimit(err.Class)))
	}
	g.err, g.failedAt, g.held = err, now, later(g.held, now.Add(err.RetryAfter))
}

// down returns why something that was ordered at a time does not get through,
// once that is more than a hiccup. Failures that are over by then do not count:
// the destination may be back, and only an attempt can tell.
func (g *gate) down(ordered, now time.Time) *notify.Error {
	if g.err == nil || !g.err.Class.Permanent() && now.Sub(g.since) < downAfter {
		return nil
	}
	if now.Before(g.opens()) || g.suspect == "" && g.failedAt.After(ordered) {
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
