package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/journal"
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
	var alarm journal.Alarm
	c, err := d.Index.Update(ctx, id, func(c *journal.Case) (*journal.Record, error) {
		var at time.Time
		if alarm, at = c.Due(); time.Now().Before(at) {
			alarm = journal.NoAlarm
		}
		return alarmRecord(c, alarm), nil
	})
	switch {
	case err != nil:
		return err
	case alarm == journal.AlarmScrub:
		return errors.Join(d.Log.Scrub(ctx, c), d.Index.Sync(ctx))
	case alarm == journal.AlarmApply:
		return d.Desk.Apply(ctx, c)
	}
	return nil
}

// alarmRecord returns the record that an alarm writes, or nil.
func alarmRecord(c *journal.Case, alarm journal.Alarm) *journal.Record {
	r := &journal.Record{Head: journal.Head{Revision: c.Revision, Agent: c.Agent}, Body: &journal.Body{}}
	switch alarm {
	case journal.AlarmEscalate:
		step := c.Timers.Escalate[c.Escalations]
		r.Type, r.Body.Orders = journal.Escalated, journal.OrdersTo(step.To, journal.WhyEscalation, step.Mention)
	case journal.AlarmRemind:
		r.Type, r.Body.Orders = journal.Reminded, journal.OrdersTo(c.Reached(), journal.WhyReminder, nil)
	case journal.AlarmExpire:
		r.Type = journal.Expired
	default:
		return nil
	}
	return r
}

// withdrawOvertaken closes the cards whose withdrawal by event id came first.
func (d *Dispatcher) withdrawOvertaken(ctx context.Context) error {
	sightings, err := d.Index.Overtaken(ctx)
	for _, s := range sightings {
		_, failure := d.Desk.Withdraw(ctx, desk.Request{ID: s.Card, Revision: s.Revision, Actor: desk.Actor{Via: journal.ViaNATS}})
		if _, refused := errors.AsType[*desk.Refusal](failure); !refused {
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
	for _, c := range d.Index.Owing() {
		if !slices.ContainsFunc(c.Owed(), removed) || c.UpdatedAt.After(configuredAt) && time.Since(c.UpdatedAt) < reloadGrace {
			continue
		}
		_, err := d.Index.Update(ctx, c.ID, func(c *journal.Case) (*journal.Record, error) {
			owed := c.Owed()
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

func rerouteRecord(c *journal.Case, from string, defaults []string) *journal.Record {
	body := &journal.Body{Delivery: &journal.Delivery{To: from, Error: "the destination is no longer configured"}}
	if i := slices.IndexFunc(c.Orders, func(o journal.Order) bool { return o.To == from && c.Pending(o) }); i >= 0 {
		lost := c.Orders[i]
		for _, to := range defaults {
			if !c.Covers(to, lost) {
				body.Orders = append(body.Orders, journal.Order{To: to, Why: lost.Why, Mention: lost.Mention, For: lost.For})
			}
		}
	}
	return &journal.Record{Head: journal.Head{Type: journal.Settled, Revision: c.Revision, Agent: c.Agent}, Body: body}
}
