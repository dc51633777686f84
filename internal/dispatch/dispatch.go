// Package dispatch gets cards to people. It reconciles: for each destination,
// the replica that holds its lease works off the difference between what the
// log says should be sent and what it says was.
package dispatch

import (
	"context"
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

// Destination is a place where people are told.
type Destination struct {
	Name    string
	Channel notify.Channel
	// Address, if set, is the [notify.Ref.Channel] of its messages. A thread that was
	// begun at an earlier address is not continued.
	Address string
	// Recipients are told one by one. A channel that has none is told once.
	Recipients []string
	Mention    []string
	Language   string

	// Fallback is told instead after a permanent failure, or once this
	// destination has been down for FallbackAfter.
	Fallback      string
	FallbackAfter time.Duration

	// Senders is how many attempts may be in flight for each recipient.
	Senders int
	// Posts and Edits pace the attempts, and may be shared. Nil is no limit.
	Posts, Edits *rate.Limiter
	// NoStorms sends every card on its own, whatever [Config.Storms] says.
	NoStorms bool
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
	Logger  zerolog.Logger
	// Count is told of each attempt to reach a destination. A success has no class.
	Count func(destination string, class notify.Class)

	subscribe sync.Once
	mu        sync.Mutex
	workers   map[string]*worker
}

// Run dispatches until ctx ends, then lets the attempts in flight finish. It
// may be run again with another configuration.
func (d *Dispatcher) Run(ctx context.Context, config Config) {
	d.subscribe.Do(func() {
		d.workers = map[string]*worker{}
		d.Index.Subscribe(d.tell)
	})
	var running sync.WaitGroup
	running.Go(func() { d.keepTime(ctx, config) })
	for _, dest := range config.Destinations {
		running.Go(func() {
			for seen := new(sighting); ctx.Err() == nil; {
				if err := d.lead(ctx, config, dest, seen); err != nil && ctx.Err() == nil {
					d.Logger.Warn().Err(err).Str("destination", dest.Name).Msg("delivery is paused")
					sleep(ctx, time.Second)
				}
			}
		})
	}
	running.Wait()
}

// tell passes a changed case to the workers that it concerns.
func (d *Dispatcher) tell(c *state.Case) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range c.PendingDestinations() {
		if w := d.workers[name]; w != nil {
			w.inbox.put(c.ID)
		}
	}
}

// lead waits for a destination's lease, and works for as long as it holds it.
func (d *Dispatcher) lead(ctx context.Context, config Config, dest Destination, seen *sighting) error {
	held, err := acquire(ctx, d.Leases, dest.Name, d.Replica, seen)
	if err != nil {
		return err
	}
	// Attempts in flight outlive ctx for a while, but never the lease.
	tenure, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, func() { end(nil) }) })()
	var renewing sync.WaitGroup
	renewing.Go(func() { end(held.keep(tenure)) })

	// The last holder's receipts must be in sight before anything is sent.
	if err = d.Index.Sync(tenure); err == nil {
		w := newWorker(d, config, dest, held)
		d.setWorker(dest.Name, w)
		w.run(tenure, ctx.Done())
		d.setWorker(dest.Name, nil)
		err = context.Cause(tenure)
	}
	end(nil)
	renewing.Wait()
	held.release(context.WithoutCancel(ctx))
	return err
}

func (d *Dispatcher) setWorker(name string, w *worker) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.workers[name] = w
}

const drainTime = 5 * time.Second

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
