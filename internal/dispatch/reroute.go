package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// reloadGrace is how long a destination that another replica already routes to
// may be unknown here, before it counts as removed.
const reloadGrace = 30 * time.Second

// rerouteRemoved keeps moving what is pending at removed destinations to the default route.
func (d *Dispatcher) rerouteRemoved(ctx context.Context, config Config) {
	for configuredAt := d.Now(); sleep(ctx, time.Second); {
		for _, c := range d.Index.Pending() {
			mayBeNew := c.UpdatedAt.After(configuredAt) && d.Now().Sub(c.UpdatedAt) < reloadGrace
			if mayBeNew || config.reroute(c) == nil {
				continue
			}
			_, err := d.Service.Update(ctx, access.System, c.ID, func(c *state.Case) (*state.Record, error) { return config.reroute(c), nil })
			if err != nil {
				break // The next round retries.
			}
		}
	}
}

// reroute returns the record that gives up on one removed destination, or nil. A
// reminder is not moved: each destination that has the card gets its own.
func (config Config) reroute(c *state.Case) *state.Record {
	for _, from := range c.PendingDestinations() {
		if slices.ContainsFunc(config.Destinations, func(dest Destination) bool { return dest.Name == from }) {
			continue
		}
		body := &state.Body{Delivery: &state.Delivery{To: from, Error: "the destination is no longer configured"}}
		i := slices.IndexFunc(c.Notifications, func(n state.Notification) bool {
			return n.To == from && c.Pending(n) && n.Purpose != notify.Reminder
		})
		for _, to := range config.Default {
			if i >= 0 && !c.Covers(to, c.Notifications[i]) {
				body.Notifications = append(body.Notifications, c.Notifications[i].CopyTo(to))
			}
		}
		return c.NewRecord(state.Settled, body)
	}
	return nil
}
