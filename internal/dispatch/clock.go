package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	tickEvery = 250 * time.Millisecond
	// slowTicks is how many ticks pass between looks for rarer kinds of work.
	slowTicks = 4
	// reloadGrace is how long a destination that another replica already routes to
	// may be unknown here, before it counts as removed.
	reloadGrace = 30 * time.Second
)

// keepTime does what falls due. Every replica runs it with no lease: each result
// is an append, so the log lets it happen once.
func (d *Dispatcher) keepTime(ctx context.Context, config Config) {
	configuredAt, failing := time.Now(), false
	for tick := 0; sleep(ctx, tickEvery); tick++ {
		err := d.ringAlarms(ctx)
		if tick%slowTicks == 0 {
			err = errors.Join(err, d.withdrawOvertaken(ctx), d.reroute(ctx, config, configuredAt))
		}
		if err != nil && !failing && ctx.Err() == nil {
			d.Logger.Warn().Err(err).Msg("timers wait for the log")
		}
		failing = err != nil
	}
}

func (d *Dispatcher) ringAlarms(ctx context.Context) error {
	ids, err := d.Index.Due(ctx, time.Now(), 2000)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(writers)
	for _, id := range ids {
		group.Go(func() error { return d.ring(ctx, id) })
	}
	return group.Wait()
}

func (d *Dispatcher) ring(ctx context.Context, id string) error {
	var alarm state.Timer
	c, err := d.Service.Update(ctx, access.System, id, func(c *state.Case) (*state.Record, error) {
		var at time.Time
		if alarm, at = c.NextTimer(); time.Now().Before(at) {
			alarm = state.NoTimer
		}
		return c.Fire(alarm), nil
	})
	switch {
	case err != nil:
		return err
	case alarm == state.TimerScrub:
		return d.Service.Scrub(ctx, access.System, id)
	case alarm == state.TimerApply:
		return d.Service.Apply(ctx, access.System, c)
	}
	return nil
}

// withdrawOvertaken closes the cards whose withdrawal by event id came first.
func (d *Dispatcher) withdrawOvertaken(ctx context.Context) error {
	sightings, err := d.Index.Overtaken(ctx)
	for _, s := range sightings {
		_, failure := d.Service.Update(ctx, access.System, s.Card, func(c *state.Case) (*state.Record, error) {
			return c.Decide(state.Act{Verb: state.Withdraw, Revision: s.Revision, Via: state.ViaNATS})
		})
		if _, refused := errors.AsType[*state.Error](failure); !refused {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// reroute hands the work of destinations that are no longer configured to the default.
func (d *Dispatcher) reroute(ctx context.Context, config Config, configuredAt time.Time) error {
	removed := func(name string) bool {
		return !slices.ContainsFunc(config.Destinations, func(dest Destination) bool { return dest.Name == name })
	}
	for _, c := range d.Index.Pending() {
		if !slices.ContainsFunc(c.PendingDestinations(), removed) || c.UpdatedAt.After(configuredAt) && time.Since(c.UpdatedAt) < reloadGrace {
			continue
		}
		_, err := d.Service.Update(ctx, access.System, c.ID, func(c *state.Case) (*state.Record, error) {
			owed := c.PendingDestinations()
			if i := slices.IndexFunc(owed, removed); i >= 0 {
				return rerouteRecord(c, owed[i], config.Default), nil
			}
			return nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func rerouteRecord(c *state.Case, from string, defaults []string) *state.Record {
	body := &state.Body{Delivery: &state.Delivery{To: from, Error: "the destination is no longer configured"}}
	if i := slices.IndexFunc(c.Notifications, func(o state.Notification) bool { return o.To == from && c.Pending(o) }); i >= 0 {
		lost := c.Notifications[i]
		for _, to := range defaults {
			if !c.Covers(to, lost) {
				body.Notifications = append(body.Notifications, state.Notification{To: to, Purpose: lost.Purpose, Mention: lost.Mention, For: lost.For})
			}
		}
	}
	return &state.Record{Head: state.Head{Type: state.Settled, Revision: c.Revision, Agent: c.Agent}, Body: body}
}
