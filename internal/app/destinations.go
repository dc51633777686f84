package app

import (
	"context"
	"time"

	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

// Destinations opens each configured destination.
func Destinations(c *config.Config, clients *destination.Clients) ([]dispatch.Destination, error) {
	var all []dispatch.Destination
	for _, name := range c.DestinationNames() {
		d := c.Destinations[name]
		s, err := d.Kind().Open(clients, d)
		if err != nil {
			return nil, err
		}
		all = append(all, dispatch.Destination{
			Name: name, Mention: d.Mention, Language: d.Language, Fallback: d.Fallback, FallbackAfter: d.FallbackAfter,
			Channel: s.Channel, Address: s.Address, Recipients: s.Recipients, Senders: s.Senders, Posts: s.Posts, Edits: s.Edits,
			NoStorms: s.NoStorms, Merging: s.Merging,
		})
	}
	return all, nil
}

// runSocket takes clicks over Socket Mode until ctx ends. A refused token is tried
// again each minute, as an admin may reinstall the app or restore its access.
func (a *App) runSocket(ctx context.Context, client *slack.Client) {
	for ctx.Err() == nil {
		if err := client.RunSocket(ctx, slackClicks{a}, a.logger); err != nil {
			a.logger.Error().Err(err).Msg("Socket Mode has stopped, so buttons in Slack do nothing")
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
	}
}
