package dispatch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// maxLogWrites is how many steps that only write to the log may be in flight.
	maxLogWrites = 64
	tickEvery    = 250 * time.Millisecond
)

// worker serves one destination for the length of one lease. One goroutine owns
// its state and plans; each attempt that it starts runs on a goroutine of its own.
type worker struct {
	*Dispatcher
	planner
	config  Config
	keyTag  string // follows the case's id in the key of a notice
	lease   *lease
	history *history

	changed  changedCases
	finished chan *attempt
	inFlight int
}

func newWorker(d *Dispatcher, config Config, dest Destination, lease *lease) *worker {
	w := &worker{Dispatcher: d, planner: newPlanner(dest), config: config, keyTag: "." + tag(dest.Name) + ".", lease: lease}
	w.changed.ready, w.finished = make(chan struct{}, 1), make(chan *attempt, maxLogWrites)
	w.silenceReaches = d.Service.SilenceReaches
	w.history = &history{editor: w.editor, now: d.Now, searches: map[notify.Ref]search{}}
	return w
}

func newPlanner(dest Destination) planner {
	p := planner{dest: dest}
	p.editor, _ = dest.Channel.(notify.Editor)
	addresses := dest.Recipients
	if len(addresses) == 0 {
		addresses = []string{""}
	}
	for _, address := range addresses {
		p.recipients = append(p.recipients, &recipient{
			address: address, jobs: map[string]*job{}, posting: map[*job]bool{}, sleeping: map[*job]time.Time{},
			posts:    breaker{rateLimit: dest.Posts, maxInFlight: dest.Senders},
			edits:    breaker{rateLimit: dest.Edits, maxInFlight: dest.Senders},
			searches: breaker{maxInFlight: 1}, logWrites: breaker{maxInFlight: maxLogWrites},
		})
	}
	return p
}

// run works until stop is closed or ctx ends, and the attempts in flight have returned.
func (w *worker) run(ctx context.Context, stop <-chan struct{}) error {
	w.storms = newStormDetector(ctx, w.Index, w.dest, w.config.Storms)
	err := w.loadPending(ctx)
	ticks, retry := time.Tick(tickEvery), time.NewTimer(0)
	for working := true; working && err == nil; {
		select {
		case <-w.changed.ready:
			err = w.scheduleChanged(ctx)
		case a := <-w.finished:
			w.finish(ctx, a)
		case <-ticks:
			w.tick(ctx)
		case <-retry.C:
		case <-stop:
			working = false
		case <-ctx.Done():
			working = false
		}
		if working && err == nil {
			retry.Reset(w.startQueued(ctx).Sub(w.Now()))
		}
	}
	for w.inFlight > 0 {
		w.finish(ctx, <-w.finished)
	}
	w.lease.setUnconfirmed(w.oldestUnconfirmed())
	return cmp.Or(err, context.Cause(ctx))
}

// scheduleChanged plans the cases that have new records, under the latest silences.
func (w *worker) scheduleChanged(ctx context.Context) error {
	ids := w.changed.take()
	if slices.Contains(ids, state.SilencesSubject) {
		if err := w.loadSilences(ctx); err != nil {
			return err
		}
	}
	for _, id := range ids {
		for _, r := range w.recipients {
			w.schedule(ctx, r.job(id))
		}
	}
	return nil
}

// loadPending schedules what was pending before the lease, oldest first. Unless the
// previous holder stopped cleanly, any of it may have been sent without a receipt.
func (w *worker) loadPending(ctx context.Context) error {
	previous, visibleAt := w.lease.previous, w.Now().Add(visibilityDelay)
	mustSearch := !previous.Clean && w.editor != nil
	pending := w.Index.Pending()
	// Second, so that no case is planned without a silence that began before it.
	if err := w.loadSilences(ctx); err != nil {
		return err
	}
	slices.SortFunc(pending, func(a, b *state.Case) int { return cmp.Compare(a.First, b.First) })
	for _, c := range pending {
		for _, r := range w.recipients {
			if mustSearch {
				r.job(c.ID).unconfirmed = unconfirmedSend{later(previous.Since, c.OpenedAt), visibleAt}
			}
			w.schedule(ctx, r.job(c.ID))
		}
	}
	// A message may also have gone out for a case that is no longer pending.
	if mustSearch && !previous.Since.IsZero() {
		j := w.recipients[0].job(allCases)
		j.unconfirmed = unconfirmedSend{previous.Since, visibleAt}
		w.schedule(ctx, j)
	}
	return nil
}

// schedule plans a job's next step, and then queues the job, puts it to sleep or drops it.
func (w *worker) schedule(ctx context.Context, j *job) (*state.Case, step) {
	r, now := j.to, w.Now()
	if !j.started.IsZero() {
		return nil, step{}
	}
	delete(r.sleeping, j)
	c, err := w.Index.Case(ctx, j.id)
	if err != nil {
		j.queued, r.sleeping[j] = nil, now.Add(time.Second)
		return nil, step{}
	}
	if c.Redriven > j.redriven {
		j.redrive(c.Redriven)
	}
	s, ok := w.plan(j, c, now)
	place := entry{j, s.kind, priorityOf(c, s)}
	switch readyAt := later(s.notBefore, j.readyAt(s.kind)); {
	case !ok:
		j.queued = nil
		delete(r.jobs, j.id)
	case now.Before(readyAt):
		j.queued, r.sleeping[j] = nil, readyAt
	case j.queued == nil || *j.queued != place:
		j.queued = &place
		r.queue(s.kind).push(c.Agent, j.queued)
	}
	if s.replan {
		r.sleeping[j] = now.Add(tickEvery)
	}
	return c, s
}

// startQueued starts every step that its circuit breaker admits, and returns when to try again.
func (w *worker) startQueued(ctx context.Context) time.Time {
	next := w.Now().Add(tickEvery)
	for _, r := range w.recipients {
		for k := range kinds {
			if retryAt := w.startQueue(ctx, &r.queues[k]); !retryAt.IsZero() {
				next = earlier(next, retryAt)
			}
		}
	}
	return next
}

func (w *worker) startQueue(ctx context.Context, q *fairQueue) (retryAt time.Time) {
	for e := q.peek(); e != nil && w.lease.valid(); e = q.peek() {
		j, r := e.job, e.job.to
		c, s := w.schedule(ctx, j) // The case may have changed while the job waited.
		if j.queued != e {
			continue
		}
		if ok, retryAt := r.breaker(s.kind).acquire(w.Now()); !ok {
			return retryAt
		}
		q.pop(e)
		j.started = w.Now()
		if r.breaker(s.kind) == &r.posts {
			r.posting[j] = true
		}
		w.start(ctx, &attempt{job: j, c: c, step: s, unconfirmed: j.unconfirmed, recorded: j.retries[s.kind].classes})
	}
	return time.Time{}
}

func (w *worker) start(ctx context.Context, a *attempt) {
	a.worker, a.address = w, a.job.to.address
	w.inFlight++
	go func() {
		a.err = a.run(ctx)
		w.finished <- a
	}()
}

// finish updates the circuit breaker and the job's retries, and schedules its next step.
func (w *worker) finish(ctx context.Context, a *attempt) {
	j, now := a.job, w.Now()
	w.inFlight--
	if a.forTimeout {
		j.recordingTimeout = false
		return
	}
	b, started := j.to.breaker(a.kind), j.started
	b.release()
	delete(j.to.posting, j)
	j.started, j.unconfirmed = time.Time{}, a.unconfirmed

	switch failure, fromChannel := errors.AsType[*notify.Error](a.err); {
	case a.err == nil:
		delete(j.retries, a.kind)
		j.retryFailed = false
		if a.accepted {
			b.succeeded(now)
		}
	case fromChannel:
		// The job backs off too, so that one which always fails lets others be the probe.
		j.scheduleRetry(a.kind, now, failure)
		if a.kind == post && j.retryAsked {
			j.retryAsked, j.retryFailed = false, true
		}
		if a.called && !messageAtFault(a.kind, failure) {
			b.failed(j.id, started, now, failure)
		}
	case ctx.Err() == nil:
		w.Logger.Warn().Err(a.err).Str("id", j.id).Str("destination", w.dest.Name).Msg("a delivery waits for the log")
		j.to.sleeping[j] = now.Add(time.Second)
		return
	}
	w.schedule(ctx, j)
}

// tick wakes the jobs whose time has come, and updates the lease's value.
func (w *worker) tick(ctx context.Context) {
	now := w.Now()
	for _, r := range w.recipients {
		w.checkTimeouts(ctx, r, now)
		var due []*job
		for j, at := range r.sleeping {
			if !now.Before(at) {
				due = append(due, j)
			}
		}
		// In an outage, queued jobs too come due for a failure record or the fallback.
		if !r.posts.failingSince().IsZero() && now.Sub(r.replannedAt) >= time.Second {
			r.replannedAt, due = now, slices.Collect(maps.Values(r.jobs))
		}
		slices.SortFunc(due, func(a, b *job) int { return cmp.Compare(a.notification, b.notification) })
		for _, j := range due {
			if r.jobs[j.id] == j {
				w.schedule(ctx, j)
			}
		}
	}
	w.storms.prune(now)
	since, _ := w.oldestUnconfirmed()
	w.lease.setUnconfirmed(since, false)
}

// oldestUnconfirmed returns since when a message may have gone out with no receipt.
func (w *worker) oldestUnconfirmed() (since time.Time, none bool) {
	since, none = w.Now(), true
	for _, r := range w.recipients {
		for _, j := range r.jobs {
			if t := cmp.Or(j.unconfirmed.since, j.started); !t.IsZero() {
				since, none = earlier(since, t), false
			}
		}
	}
	return since, none
}
