package dispatch

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// outageAfter is how long failures must last to count as an outage, which is then
	// recorded on the cases that wait in the queue too.
	outageAfter = 2 * time.Second
	// resetAfter is how long without an attempt makes earlier failures irrelevant.
	resetAfter = 5 * time.Minute
)

// breaker is the circuit breaker for one recipient and one kind of call. While calls
// succeed, it applies only the rate limit and the limit on concurrency. After a
// failure it lets one probe through at a time, with backoff, until one succeeds.
type breaker struct {
	rateLimit             *rate.Limiter
	inFlight, maxInFlight int
	probing               bool

	// Nothing passes until the destination's Retry-After and our own backoff have ended.
	retryAfter, backoffUntil time.Time
	// These describe the current run of failures.
	failures                  int
	err                       *notify.Error
	firstFailure, lastFailure time.Time
	// onlyCase is set while all those failures were one case's. The fault may then be
	// in that case, so the others do not back off.
	onlyCase string
	// hungSince is set while attempts that have timed out leave room for no other.
	hungSince, lastSuccess time.Time
}

func (b *breaker) blockedUntil() time.Time { return later(b.retryAfter, b.backoffUntil) }

func (b *breaker) full() bool { return b.inFlight >= b.maxInFlight || b.probing }

// acquire admits an attempt, or says when to ask again: zero for when another has ended.
func (b *breaker) acquire(now time.Time) (ok bool, retryAt time.Time) {
	switch {
	case b.full():
		return false, time.Time{}
	case now.Before(b.blockedUntil()):
		return false, b.blockedUntil()
	case b.rateLimit != nil && !b.rateLimit.AllowN(now, 1):
		seconds := (1 - b.rateLimit.TokensAt(now)) / float64(b.rateLimit.Limit())
		return false, now.Add(time.Duration(seconds * float64(time.Second)))
	}
	b.inFlight, b.probing = b.inFlight+1, b.failures > 0
	return true, time.Time{}
}

// release ends an attempt, whatever came of it.
func (b *breaker) release() { b.inFlight, b.probing = b.inFlight-1, false }

func (b *breaker) succeeded(now time.Time) {
	b.failures, b.err, b.lastSuccess = 0, nil, now
	b.backoffUntil, b.hungSince = time.Time{}, time.Time{}
}

// failingSince is when the current failures or the hang began, or zero.
func (b *breaker) failingSince() time.Time {
	if b.err == nil || !b.hungSince.IsZero() {
		return b.hungSince
	}
	return b.firstFailure
}

// failed counts the failure of a case's attempt. Attempts that overlapped count as one.
func (b *breaker) failed(id string, started, now time.Time, err *notify.Error) {
	idle := started.Sub(later(b.lastFailure, b.blockedUntil()))
	if b.failures == 0 || idle > resetAfter {
		b.failures, b.firstFailure, b.onlyCase = 1, now, id
	} else if id != b.onlyCase {
		if b.onlyCase == "" && started.After(b.lastFailure) {
			b.failures++
		}
		b.onlyCase, b.backoffUntil = "", now.Add(backoff(b.failures, backoffLimit(err.Class)))
	}
	b.err, b.lastFailure, b.retryAfter = err, now, later(b.retryAfter, now.Add(err.RetryAfter))
}

// outage returns the failure that keeps a notification from being tried, or nil. One
// from before it was queued does not count, as the destination may have recovered.
func (b *breaker) outage(queuedAt, now time.Time) *notify.Error {
	if !b.hungSince.IsZero() {
		return errNoReply
	} else if b.err == nil {
		return nil
	}
	lasting := b.err.Class.Permanent() || now.Sub(b.firstFailure) >= outageAfter
	ongoing := now.Before(b.blockedUntil()) || b.onlyCase == "" && b.lastFailure.After(queuedAt)
	if lasting && ongoing {
		return b.err
	}
	return nil
}
