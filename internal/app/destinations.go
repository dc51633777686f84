package app

import (
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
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
		})
	}
	return all, nil
}
