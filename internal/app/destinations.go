package app

import (
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/notify/console"
	"github.com/handoff-pipeline/handoff/notify/email"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

const (
	unpacedSenders = 64
	pacedSenders   = 4
	// Mail servers limit the connections of one client, and each recipient has its own.
	mailSenders = 2
	// Slack allows a workspace some 50 edits a minute.
	editsEvery = time.Minute / 45
	editBurst  = 5
)

// Destinations returns a channel for each configured destination, with its pace.
func Destinations(c *config.Config, client *slack.Client, out io.Writer) ([]dispatch.Destination, error) {
	var mail *email.Sender
	if c.SMTP != nil {
		var err error
		if mail, err = email.New(*c.SMTP); err != nil {
			return nil, fmt.Errorf("smtp: %w", err)
		}
	}
	pace, screen := newSlackPace(c.Slack), console.New(out)
	var all []dispatch.Destination
	for _, name := range c.DestinationNames() {
		d := c.Destinations[name]
		dest := dispatch.Destination{Name: name, Mention: d.Mention, Language: d.Language, Fallback: d.Fallback, FallbackAfter: d.FallbackAfter}
		switch {
		case d.Slack != "":
			dest.Channel = client.Channel(d.Slack)
			pace.apply(&dest, d.Slack)
			if !strings.HasPrefix(d.Slack, "U") && !strings.HasPrefix(d.Slack, "W") { // A person's messages lie under another id.
				dest.Address = d.Slack
			}
		case d.Webhook != "":
			dest.Channel = slack.Webhook(d.Webhook)
			pace.apply(&dest, d.Webhook)
		case d.Console:
			dest.Channel, dest.Senders = screen, 1
		default:
			dest.Channel, dest.Recipients, dest.Senders = mail, d.Email, mailSenders
		}
		all = append(all, dest)
	}
	return all, nil
}

// slackPace shares Slack's limits among the destinations that they bind together.
type slackPace struct {
	perSecond float64
	posts     map[string]*rate.Limiter
	edits     *rate.Limiter
}

func newSlackPace(c slack.Config) slackPace {
	p := slackPace{1, map[string]*rate.Limiter{}, rate.NewLimiter(rate.Every(editsEvery), editBurst)}
	if c.PostsPerSecond != nil {
		p.perSecond = *c.PostsPerSecond
	}
	return p
}

func (p slackPace) apply(dest *dispatch.Destination, channel string) {
	if dest.Senders = unpacedSenders; p.perSecond == 0 {
		return
	}
	if p.posts[channel] == nil {
		p.posts[channel] = rate.NewLimiter(rate.Limit(p.perSecond), 1)
	}
	dest.Senders, dest.Posts, dest.Edits = pacedSenders, p.posts[channel], p.edits
}
