package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	flushEvery = 500 * time.Millisecond
	// maxBatch is how many cases may wait to be written before following pauses.
	maxBatch = 10_000
	// maxBodies is how many live cases keep their card at hand. In a long outage
	// the rest are read back from the log as they are sent.
	maxBodies = 20_000
	// waitTimeout bounds the wait for a record that the log is known to have.
	waitTimeout = 8 * time.Second
)

// ErrBehind means that the index has not been able to keep up with the log.
var ErrBehind = errors.New("this replica is behind the log")

// Run follows the log from where it left off, until ctx ends or something fails.
// If it finds the file damaged, it fails, and the next call rebuilds the file.
func (x *Index) Run(ctx context.Context) error {
	if x.file.damaged() != nil {
		if err := x.Rebuild(ctx); err != nil {
			return err
		}
		x.logger.Info().Msg("the index has been built again")
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		end, err := x.log.End(ctx)
		if err == nil {
			err = x.catchUp(ctx, end) // Follow would not notice records lost from the end.
		}
		if err != nil {
			return err
		}
		return x.log.Follow(ctx, x.Applied()+1, func(r *state.Record) error { return x.apply(ctx, r) })
	})
	group.Go(func() error {
		for tick := time.Tick(flushEvery); ; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-tick:
				if err := cmp.Or(x.file.damaged(), x.Flush(ctx)); err != nil {
					return err
				}
			}
		}
	})
	return group.Wait()
}

// apply folds a record into its case, and into the storms and the group that the case is in.
func (x *Index) apply(ctx context.Context, r *state.Record) error {
	if x.backlog() >= maxBatch {
		if err := x.Flush(ctx); err != nil {
			return err
		}
	}
	before := &state.Case{ID: r.Subject}
	if !r.KnownFirst {
		var err error
		if before, err = x.load(ctx, r.Subject); err != nil {
			return err
		}
	}
	after := before.Fold(r)
	touched, err := x.touchGroup(ctx, r, after)
	if err != nil {
		return err
	}
	changed := append([]*state.Case{after}, touched...)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(before.Storms(), after.Storms()...)))) {
		storm, err := x.load(ctx, id)
		if err != nil {
			return err
		}
		if storm.Storm != nil {
			changed = append(changed, storm.Recount(r, before, after))
		}
	}
	if r.IsForeign(before) && r.Type != state.Lost {
		x.logger.Warn().Uint64("sequence", r.Seq).Msg("stepped over a message in the log that handoff did not write there")
	}
	x.publish(r, before, changed)
	return nil
}

func (x *Index) backlog() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.next.cases)
}

// publish makes a record's effects visible, and wakes whoever waits for them.
func (x *Index) publish(r *state.Record, before *state.Case, changed []*state.Case) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.noteLosses(r, before)
	x.next.add(r, before, changed)
	if c := changed[0]; len(x.live) > maxBodies || c.Body != nil && len(c.PendingDestinations()) == 0 {
		c.Body = nil
	}
	for _, c := range changed {
		x.live[c.ID] = c
		x.wake(c.ID)
		for _, notify := range x.subscribers {
			notify(c)
		}
	}
	for _, see := range x.observers {
		see(r)
	}
	if r.EventKey != "" {
		x.wake(r.EventKey)
	}
	if c := changed[0]; c.Closed == r.Seq {
		x.wake(FeedKey(c.Agent))
	}
	x.wake("")
	x.advance(r.Seq)
}

// advance wakes whoever waits for a record up to a sequence. x.mu must be held.
func (x *Index) advance(seq uint64) {
	for x.applied < seq {
		x.applied++
		for _, reached := range x.waiters[x.applied] {
			close(reached)
		}
		delete(x.waiters, x.applied)
	}
}

func (x *Index) wake(key string) {
	for _, watcher := range x.watchers[key] {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

// Subscribe has notify called with each case that changes, in the log's order. It
// must return at once and not call the index.
func (x *Index) Subscribe(notify func(*state.Case)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.subscribers = append(x.subscribers, notify)
}

// Observe is like [Index.Subscribe], for each record that is followed.
func (x *Index) Observe(see func(*state.Record)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.observers = append(x.observers, see)
}

// Watch returns a channel that is signalled after each record of a case, each
// event with an event key, or, for an empty key, every record. Call stop to end it.
func (x *Index) Watch(key string) (changes <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.watchers[key] = append(x.watchers[key], watcher)
	return watcher, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.watchers[key] = slices.DeleteFunc(x.watchers[key], func(w chan struct{}) bool { return w == watcher }); len(x.watchers[key]) == 0 {
			delete(x.watchers, key)
		}
	}
}

// Applied is the sequence of the last record that has been followed.
func (x *Index) Applied() uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.applied
}

// WaitFor waits until the record at a sequence has been followed.
func (x *Index) WaitFor(ctx context.Context, seq uint64) error {
	x.mu.Lock()
	if x.applied >= seq {
		x.mu.Unlock()
		return nil
	}
	reached := make(chan struct{})
	x.waiters[seq] = append(x.waiters[seq], reached)
	x.mu.Unlock()
	select {
	case <-reached:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(waitTimeout):
		return fmt.Errorf("%w: at record %d of %d", ErrBehind, x.Applied(), seq)
	}
}

// Err reports a damaged file, until it has been rebuilt.
func (x *Index) Err() error { return x.file.damaged() }

// Sync waits until everything now in the log has been followed.
func (x *Index) Sync(ctx context.Context) error {
	end, err := x.log.End(ctx)
	if err != nil {
		return err
	}
	return x.WaitFor(ctx, end)
}
