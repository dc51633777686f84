package dispatch

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

// recipient has its own queues and circuit breakers, so that its failures delay no other.
type recipient struct {
	address string
	jobs    map[string]*job
	queues  [kinds]fairQueue
	// posting holds the jobs that have a post or a follow-up in flight.
	posting map[*job]bool
	// sleeping says when to plan a job again. During an outage all are, from replannedAt.
	sleeping                          map[*job]time.Time
	replannedAt                       time.Time
	posts, edits, searches, logWrites breaker
}

func (r *recipient) breaker(k kind) *breaker {
	switch k {
	case post, followUp:
		return &r.posts
	case edit:
		return &r.edits
	case reconcile:
		return &r.searches
	}
	return &r.logWrites
}

// queue returns where a kind of step waits. Steps under one rate limit share a queue.
func (r *recipient) queue(k kind) *fairQueue {
	if k == followUp {
		k = post
	}
	return &r.queues[k]
}

func (r *recipient) job(id string) *job {
	if r.jobs[id] == nil {
		r.jobs[id] = &job{id: id, to: r, retries: map[kind]retryState{}}
	}
	return r.jobs[id]
}

// allCases is the id of the job that reconciles the messages of every case.
const allCases = ""

// job is the work on one case for one recipient. It takes one step at a time, each
// planned from the case's latest state, so updates merge and never go backwards.
type job struct {
	id      string
	to      *recipient
	queued  *entry    // nil unless it waits in a queue
	started time.Time // of the step in flight, or zero
	// recordingTimeout is set while the timeout of that step is being written to the log.
	recordingTimeout bool

	// retries are kept by kind, so that a failing edit does not delay a post.
	retries     map[kind]retryState
	unconfirmed unconfirmedSend
	redriven    uint64
	// retryAsked is set from a redrive until a post fails. Then retryFailed is set
	// until that failure is recorded, for the person who asked.
	retryAsked, retryFailed bool
	// notification is the Seq of the one being sent, which was first planned at plannedAt.
	notification uint64
	plannedAt    time.Time
	storm        stormRef
}

// retryState is a run of failures of one kind of step.
type retryState struct {
	failures  int
	err       *notify.Error
	classes   []notify.Class
	notBefore time.Time
}

const (
	firstBackoff = 500 * time.Millisecond
	// The limits are low, as a person waits and only one probe is made at a time.
	maxBackoff, maxPermanentBackoff = 10 * time.Second, time.Minute
	// maxEditBackoff keeps messages that can never be edited from using up the rate limit.
	maxEditBackoff = 10 * time.Minute
)

// backoff is the delay before a retry: exponential, with jitter.
func backoff(failures int, limit time.Duration) time.Duration {
	delay := min(firstBackoff<<min(failures-1, 16), limit)
	return delay/2 + rand.N(delay/2)
}

func backoffLimit(class notify.Class) time.Duration {
	if class.Permanent() {
		return maxPermanentBackoff
	}
	return maxBackoff
}

// scheduleRetry backs off after a failed step.
func (j *job) scheduleRetry(k kind, now time.Time, err *notify.Error) {
	retry, limit := j.retries[k], backoffLimit(err.Class)
	if k == edit && messageAtFault(k, err) {
		limit = maxEditBackoff
	}
	retry.failures, retry.err = retry.failures+1, err
	retry.notBefore = now.Add(backoff(retry.failures, limit))
	if !slices.Contains(retry.classes, err.Class) {
		retry.classes = append(retry.classes, err.Class)
	}
	j.retries[k] = retry
}

// messageAtFault reports whether a failure is about one message and not the
// destination. An old message may be in a channel that the destination has left.
func messageAtFault(k kind, err *notify.Error) bool {
	return err.Class == notify.BadContent || k == edit && err.Class == notify.BadDestination
}

// readyAt is when the job may next try a kind of step.
func (j *job) readyAt(k kind) time.Time {
	if k == post || k == followUp || k == reconcile {
		return later(j.retries[k].notBefore, j.unconfirmed.visibleAt)
	}
	return j.retries[k].notBefore
}

// backingOff reports whether a kind of step has to wait because of a failure.
func (j *job) backingOff(k kind, now time.Time) bool {
	return now.Before(later(j.readyAt(k), j.to.breaker(k).blockedUntil()))
}

// redrive cancels our own backoff, but not a destination's Retry-After.
func (j *job) redrive(seq uint64) {
	j.retryAsked = true
	j.redriven, j.to.posts.backoffUntil, j.to.edits.backoffUntil = seq, time.Time{}, time.Time{}
	for k, retry := range j.retries {
		retry.notBefore = time.Time{}
		j.retries[k] = retry
	}
}

// changedCases passes ids from the index to a worker, and never blocks the index.
type changedCases struct {
	mu    sync.Mutex
	ids   []string
	ready chan struct{}
}

func (c *changedCases) add(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ids = append(c.ids, id)
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

func (c *changedCases) take() (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids, c.ids = c.ids, nil
	return ids
}
