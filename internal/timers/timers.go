// Package timers does what falls due with time: escalations, reminders, expiries,
// retention, and work that a crash interrupted. Every replica runs it with no lease,
// because a timer fires by a compare-and-set on the log, which only one can win.
package timers

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// One poll fires at most batchSize timers, parallelism at a time.
const batchSize, parallelism = 2000, 64

// Runner polls the index for timers that are due.
type Runner struct {
	Index   *index.Index
	Service *service.Service
	Now     func() time.Time
	Logger  zerolog.Logger
	// Retention is how long the text of closed cards is kept. Zero is forever.
	Retention time.Duration
}

// Run returns when ctx ends. What fails is retried at the next poll.
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { r.poll(ctx, 250*time.Millisecond, r.fireDue) })
	running.Go(func() { r.poll(ctx, time.Second, r.withdrawOvertaken) })
	running.Go(func() { r.runErasures(ctx) })
	running.Wait()
}

func (r *Runner) poll(ctx context.Context, every time.Duration, work func(context.Context) error) {
	for ticks, failing := time.Tick(every), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		err := work(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			r.Logger.Warn().Err(err).Msg("timers wait for the log")
		}
		failing = err != nil
	}
}

func (r *Runner) fireDue(ctx context.Context) error {
	ids, err := r.Index.Due(ctx, r.Now(), batchSize)
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, id := range ids {
		group.Go(func() error { return r.fire(ctx, id) })
	}
	return errors.Join(err, group.Wait())
}

// fire checks the timer against the case's latest state, as the index may lag.
func (r *Runner) fire(ctx context.Context, id string) error {
	var timer state.Timer
	c, err := r.Service.Update(ctx, access.System, id, func(c *state.Case) (*state.Record, error) {
		var due time.Time
		timer, due = c.NextTimer()
		if r.Now().Before(due) {
			timer = state.NoTimer
		}
		return c.Fire(timer), nil
	})
	switch {
	case err != nil:
		return err
	case timer == state.TimerApply:
		return r.Service.Apply(ctx, access.System, c)
	}
	return nil
}

// withdrawOvertaken closes the cards that arrived after a withdrawal of their event id.
func (r *Runner) withdrawOvertaken(ctx context.Context) error {
	events, err := r.Index.Overtaken(ctx)
	for _, event := range events {
		_, failure := r.Service.Update(ctx, access.System, event.Card, func(c *state.Case) (*state.Record, error) {
			return c.Decide(state.Act{Verb: state.Withdraw, Revision: event.Revision, Via: state.ViaNATS})
		})
		if _, refused := errors.AsType[*state.Error](failure); !refused {
			err = errors.Join(err, failure)
		}
	}
	return err
}
