package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// writers is how many steps that only write to the log may be in flight.
	writers    = 64
	sweepEvery = 250 * time.Millisecond
)

// worker serves one destination for the length of one lease. One goroutine owns
// its state and decides; each step that it starts runs on a goroutine of its own.
type worker struct {
	*Dispatcher
	config Config
	dest   Destination
	editor notify.Editor // nil if the channel is not one
	keyTag string        // follows the case's id in the key of a notice
	lease  *lease
	finder *finder
	storms *stormWatch

	inbox    inbox
	lanes    []*lane
	crew     crew
	results  chan result
	inFlight int
}

func newWorker(d *Dispatcher, config Config, dest Destination, held *lease) *worker {
	w := &worker{Dispatcher: d, config: config, dest: dest, lease: held, results: make(chan result, writers)}
	w.inbox.ready = make(chan struct{}, 1)
	w.editor, _ = dest.Channel.(notify.Editor)
	w.finder = &finder{editor: w.editor, lookups: map[notify.Ref]lookup{}}
	w.keyTag = "." + tag(dest.Name) + "."
	recipients := dest.Recipients
	if len(recipients) == 0 {
		recipients = []string{""}
	}
	for _, recipient := range recipients {
		w.lanes = append(w.lanes, &lane{
			recipient: recipient, jobs: map[string]*job{}, sleeping: map[*job]time.Time{},
			posts: gate{limiter: dest.Posts, senders: dest.Senders},
			edits: gate{limiter: dest.Edits, senders: dest.Senders},
			looks: gate{senders: 1},
			books: gate{senders: writers},
		})
	}
	return w
}

// run works until stop is closed or ctx ends, and the steps in flight have returned.
func (w *worker) run(ctx context.Context, stop <-chan struct{}) {
	w.crew = make(crew)
	defer close(w.crew)
	storms := w.config.Storms
	storms.Enabled = storms.Enabled && !w.dest.NoStorms
	w.storms = watchStorms(ctx, w.Index, w.dest.Name, storms)
	w.inherit(ctx)
	sweep, turn := time.NewTicker(sweepEvery), time.NewTimer(0)
	defer sweep.Stop()
	defer turn.Stop()
	for working := true; working; {
		select {
		case <-w.inbox.ready:
			for _, id := range w.inbox.take() {
				for _, l := range w.lanes {
					w.review(ctx, l.job(id))
				}
			}
		case r := <-w.results:
			w.finish(ctx, r)
		case <-sweep.C:
			w.sweep(ctx)
		case <-turn.C:
		case <-stop:
			working = false
		case <-ctx.Done():
			working = false
		}
		if working {
			turn.Reset(time.Until(w.start(ctx)))
		}
	}
	for w.inFlight > 0 {
		w.finish(ctx, <-w.results)
	}
	w.lease.advance(w.unreceipted())
}

// inherit takes over the work that was owed before the lease, oldest first.
func (w *worker) inherit(ctx context.Context) {
	last, settled := w.lease.inherited, time.Now().Add(settleTime)
	doubtful := !last.Clean && w.editor != nil
	owing := w.Index.Pending()
	slices.SortFunc(owing, func(a, b *state.Case) int { return cmp.Compare(a.First, b.First) })
	for _, c := range owing {
		for _, l := range w.lanes {
			j := l.job(c.ID)
			if doubtful {
				j.doubt = doubt{later(last.Since, c.OpenedAt), settled}
			}
			w.review(ctx, j)
		}
	}
	// A message may also have gone out for a case that has since stopped owing one.
	if doubtful && !last.Since.IsZero() {
		j := w.lanes[0].job(anyCase)
		j.doubt = doubt{last.Since, settled}
		w.review(ctx, j)
	}
}

// review puts a job where its next step belongs: in a queue, asleep, or away.
// It returns the step if the job is in a queue.
func (w *worker) review(ctx context.Context, j *job) (*state.Case, step) {
	l, now := j.lane, time.Now()
	if !j.started.IsZero() {
		return nil, step{}
	}
	delete(l.sleeping, j)
	c, err := w.Index.Case(ctx, j.id)
	if err != nil {
		j.queued, l.sleeping[j] = kinds, now.Add(time.Second)
		return nil, step{}
	}
	if c.Redriven > j.redriven {
		j.redrive(c.Redriven)
	}
	s, ok := w.next(j, c, now)
	s.notBefore = later(s.notBefore, j.readyAt(s.kind))
	switch {
	case !ok:
		j.queued = kinds
		delete(l.jobs, j.id)
	case now.Before(s.notBefore):
		j.queued, l.sleeping[j] = kinds, s.notBefore
	case j.queued != s.kind:
		j.queued, l.queues[s.kind] = s.kind, append(l.queues[s.kind], j)
	}
	if s.rivalled {
		l.sleeping[j] = now.Add(sweepEvery)
	}
	return c, s
}

// start begins every step that its gate lets through, and returns when to look again.
func (w *worker) start(ctx context.Context) time.Time {
	again := time.Now().Add(sweepEvery)
	for _, l := range w.lanes {
		for k := range kinds {
			if retry := w.startQueue(ctx, l, k); !retry.IsZero() {
				again = earlier(again, retry)
			}
		}
	}
	return again
}

func (w *worker) startQueue(ctx context.Context, l *lane, k kind) (retry time.Time) {
	for ; len(l.queues[k]) > 0 && w.lease.valid(); l.queues[k] = l.queues[k][1:] {
		j := l.queues[k][0]
		if j.queued != k { // It has moved on, and left its place behind.
			continue
		}
		c, s := w.review(ctx, j)
		if j.queued != k {
			continue
		}
		now := time.Now()
		if ok, retry := l.gate(k).admit(now); !ok {
			return retry
		}
		j.queued, j.started = kinds, now
		w.inFlight++
		a := &attempt{worker: w, c: c, step: s, recipient: l.recipient, doubt: j.doubt, reported: j.setbacks[k].classes}
		w.crew.run(func() { w.results <- result{j, a, a.run(ctx)} })
	}
	return time.Time{}
}

// result is how a step ended.
type result struct {
	job     *job
	attempt *attempt
	err     error
}

func (w *worker) finish(ctx context.Context, r result) {
	j, a, now := r.job, r.attempt, time.Now()
	g, started := j.lane.gate(a.kind), j.started
	w.inFlight--
	g.leave()
	j.started, j.doubt = time.Time{}, a.doubt

	switch failure, fromChannel := errors.AsType[*notify.Error](r.err); {
	case r.err == nil:
		delete(j.setbacks, a.kind)
		if a.reached {
			g.succeeded()
		}
	case fromChannel:
		// The job pauses too, so that one which always fails lets others probe.
		j.failed(a.kind, now, failure)
		if a.called && !ownFault(a.kind, failure) {
			g.failed(j.id, started, now, failure)
		}
	case ctx.Err() == nil:
		w.Logger.Warn().Err(r.err).Str("id", j.id).Str("destination", w.dest.Name).Msg("a delivery waits for the log")
		j.queued, j.lane.sleeping[j] = kinds, now.Add(time.Second)
		return
	}
	w.review(ctx, j)
}

// sweep wakes the jobs whose time has come, and moves the lease's intent on.
func (w *worker) sweep(ctx context.Context) {
	now := time.Now()
	for _, l := range w.lanes {
		var due []*job
		for j, at := range l.sleeping {
			if !now.Before(at) {
				due = append(due, j)
			}
		}
		if l.posts.err != nil && now.Sub(l.sweptAt) >= time.Second { // Reports and fallbacks come with time.
			l.sweptAt = now
			for _, j := range l.jobs {
				due = append(due, j)
			}
		}
		slices.SortFunc(due, func(a, b *job) int { return cmp.Compare(a.order, b.order) })
		for _, j := range due {
			if l.jobs[j.id] == j {
				w.review(ctx, j)
			}
		}
	}
	w.storms.forget(now)
	since, _ := w.unreceipted()
	w.lease.advance(since, false)
}

// unreceipted returns since when a message may have gone out with no receipt.
func (w *worker) unreceipted() (since time.Time, none bool) {
	since, none = time.Now(), true
	for _, l := range w.lanes {
		for _, j := range l.jobs {
			for _, t := range []time.Time{j.started, j.doubt.since} {
				if !t.IsZero() {
					since, none = earlier(since, t), false
				}
			}
		}
	}
	return since, none
}
