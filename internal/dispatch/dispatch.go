// Package dispatch sends notifications. For each destination, the replica that
// holds its lease compares what the log says should be sent with what it says was.
//
// A worker plans a case's next step (plan.go) and queues it (queue.go). Once the
// circuit breaker and the rate limit allow (breaker.go), [attempt.deliver] sends it and
// writes the receipt. A failure is retried with backoff (job.go).
package dispatch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/redact"
)

// drainTimeout is how long attempts in flight may go on after a stop.
const drainTimeout = 5 * time.Second

// Destination is a place where people are notified.
type Destination struct {
	Name    string
	Channel notify.Channel
	// Address, if set, is the [notify.Ref.Channel] of its messages. A thread that was
	// begun at an earlier address is not continued.
	Address string
	// Recipients each get a message of their own. With none, one message is sent.
	Recipients []string
	Mention    []string
	Language   string

	// Fallback is notified instead after a permanent failure, or once this
	// destination has been failing for FallbackAfter.
	Fallback      string
	FallbackAfter time.Duration

	// Senders is how many attempts may be in flight for each recipient.
	Senders int
	// Posts and Edits are rate limits, which destinations may share. Nil is no limit.
	Posts, Edits *rate.Limiter
	// NoStorms sends every card on its own, whatever [Config.Storms] says.
	NoStorms bool
	Merging  Merging
}

// Config is the part of the configuration that dispatch obeys.
type Config struct {
	Destinations []Destination
	// Default takes over from a destination that is no longer configured.
	Default    []string
	Storms     Storms
	StaleAfter time.Duration
	// Link returns the address of a case's page for one recipient, or nothing.
	Link func(c *state.Case, destination, recipient string) string
	// Redactor masks the errors of channels.
	Redactor *redact.Redactor
}

// Dispatcher is one replica's share of dispatch.
type Dispatcher struct {
	Index   *index.Index
	Service *service.Service
	Leases  jetstream.KeyValue
	// Replica is the same after a restart, which then need not wait out its own leases.
	Replica string
	// Now is the clock for all but leases, which measure elapsed time themselves.
	Now    func() time.Time
	Logger zerolog.Logger
	// Count is called after each attempt to reach a destination. A success has no class.
	Count func(destination string, class notify.Class)

	subscribe sync.Once
	workers   sync.Map // of *worker, by destination
}

// Run dispatches until ctx ends, then lets the attempts in flight finish. It
// may be run again with another configuration.
func (d *Dispatcher) Run(ctx context.Context, config Config) {
	d.subscribe.Do(func() { d.Index.Subscribe(d.caseChanged) })
	var running sync.WaitGroup
	running.Go(func() { d.rerouteRemoved(ctx, config) })
	for _, dest := range config.Destinations {
		running.Go(func() {
			for seen := new(lastRenewal); ctx.Err() == nil; {
				if err := d.lead(ctx, config, dest, seen); err != nil && ctx.Err() == nil {
					d.Logger.Warn().Err(err).Str("destination", dest.Name).Msg("delivery is paused")
					sleep(ctx, time.Second)
				}
			}
		})
	}
	running.Wait()
}

// caseChanged wakes the workers that have something to do for a case.
func (d *Dispatcher) caseChanged(c *state.Case) {
	if c.ID == state.SilencesSubject {
		for _, w := range d.workers.Range {
			w.(*worker).changed.add(c.ID)
		}
	}
	for _, name := range c.PendingDestinations() {
		if w, leading := d.workers.Load(name); leading {
			w.(*worker).changed.add(c.ID)
		}
	}
}

// lead waits for a destination's lease, and runs a worker for as long as it has it.
func (d *Dispatcher) lead(ctx context.Context, config Config, dest Destination, seen *lastRenewal) error {
	lease, err := acquire(ctx, d.Leases, dest.Name, d.Replica, seen)
	if err != nil {
		return err
	}
	// leaseCtx ends when the lease is lost, or drainTimeout after ctx.
	leaseCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTimeout, func() { cancel(nil) }) })()
	var renewing sync.WaitGroup
	renewing.Go(func() { cancel(lease.keepAlive(leaseCtx)) })

	// The index must have the previous holder's receipts before anything is sent.
	if err = d.Index.Sync(leaseCtx); err == nil {
		w := newWorker(d, config, dest, lease)
		d.workers.Store(dest.Name, w)
		err = w.run(leaseCtx, ctx.Done())
		d.workers.Delete(dest.Name)
	}
	cancel(nil)
	renewing.Wait()
	lease.release(context.WithoutCancel(ctx))
	return err
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func later(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earlier(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
