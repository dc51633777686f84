package destination

import (
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/internal/destination/httpevent"
	"github.com/handoff-pipeline/handoff/internal/destination/pagerduty"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/console"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

// Kind is a row of the table. Every function must be set.
type Kind struct {
	// Key is the configuration key that selects the kind, and Is tests for it.
	Key string
	Is  func(Config) bool
	// Validate reports mistakes without using the network. Keys are relative to the destination.
	Validate func(Config, Servers, Report)
	// Secrets lists texts to mask in cards and errors, besides each whole secret.Value.
	Secrets func(Config) []string
	// Open builds the sender. It makes no connection.
	Open func(*Clients, Config) (Sender, error)
	// Check is doctor's check of all destinations of the kind. It sends no message.
	Check func(context.Context, *Clients, []Config) Diagnosis
	// Preview renders a notice offline, for `handoff preview --format` with Format.
	Format  string
	Preview func(notify.Notice) (string, error)
	// NeedsLink is set if people can answer only through the link to public_url.
	NeedsLink bool
}

// Kinds returns the table.
func Kinds() []Kind {
	return []Kind{slackKind(), webhookKind(), markdownKind(), emailKind(), consoleKind(), httpKind(), pagerDutyKind()}
}

// Kind returns the kind of a destination that has been validated.
func (c Config) Kind() Kind {
	kinds := Kinds()
	return kinds[slices.IndexFunc(kinds, func(k Kind) bool { return k.Is(c) })]
}

// Sender is a destination's channel and its limits. The fields mean what those of
// dispatch.Destination do.
type Sender struct {
	Channel      notify.Channel
	Address      string
	Recipients   []string
	Senders      int
	Posts, Edits *rate.Limiter
	NoStorms     bool
	Merging      dispatch.Merging
}

// Diagnosis is the result of doctor's check. It is zero if there was nothing to check.
type Diagnosis struct {
	// Part names what was checked, and OK is the message to show if Err is nil.
	Part, OK string
	// Err has one line for each fault. It and Warnings say how to fix the problem.
	Err      error
	Warnings []string
}

// Clients are the connections and rate limits that the destinations of one
// configuration share.
type Clients struct {
	Slack *slack.Client

	servers Servers
	mail    func() (*mailServer, error)
	console notify.Channel
	posts   map[string]*rate.Limiter // by Slack channel, webhook or routing key
	edits   *rate.Limiter
}

// NewClients makes no connection. Console destinations print to out.
func NewClients(s Servers, out io.Writer) *Clients {
	return &Clients{
		Slack: s.Slack.client(), servers: s, mail: sync.OnceValues(s.SMTP.open), console: console.New(out),
		posts: map[string]*rate.Limiter{}, edits: rate.NewLimiter(rate.Every(slackEditEvery), slackEditBurst),
	}
}

// limiter returns the rate limiter that all destinations with one target share.
func (c *Clients) limiter(target string, perSecond float64, burst int) *rate.Limiter {
	if c.posts[target] == nil {
		c.posts[target] = rate.NewLimiter(rate.Limit(perSecond), burst)
	}
	return c.posts[target]
}

func consoleKind() Kind {
	return Kind{
		Key: "console", Is: func(d Config) bool { return d.Console },
		Validate: func(Config, Servers, Report) {}, Secrets: noSecrets, Check: noCheck,
		Open:   func(c *Clients, _ Config) (Sender, error) { return Sender{Channel: c.console, Senders: 1}, nil },
		Format: "text", Preview: func(n notify.Notice) (string, error) { return view.Text(n), nil },
	}
}

func httpKind() Kind {
	return Kind{
		Key: "http", Is: func(d Config) bool { return d.HTTP != nil },
		Validate: func(d Config, _ Servers, report Report) { d.HTTP.Validate(report.under("http")) },
		Secrets:  func(d Config) []string { return d.HTTP.Secrets() },
		Open: func(_ *Clients, d Config) (Sender, error) {
			channel, err := httpevent.New(d.HTTP)
			// A program needs an event for every card, and a storm does not overwhelm it.
			return Sender{Channel: channel, Senders: 16, NoStorms: true, Merging: dispatch.MergeNone}, err
		},
		Check: noCheck, Format: "http", Preview: httpevent.Preview,
	}
}

func pagerDutyKind() Kind {
	return Kind{
		Key: "pagerduty", Is: func(d Config) bool { return d.PagerDuty != nil },
		Validate: func(d Config, _ Servers, report Report) { d.PagerDuty.Validate(report.under("pagerduty")) },
		Open: func(c *Clients, d Config) (Sender, error) {
			// PagerDuty takes about 120 events a minute for one routing key.
			posts := c.limiter(d.PagerDuty.RoutingKey.Reveal(), 2, 10)
			return Sender{Channel: pagerduty.New(d.PagerDuty), Senders: limitedSenders, Posts: posts, Edits: posts, Merging: dispatch.MergeUntilClosed}, nil
		},
		Secrets: noSecrets, Check: noCheck, Format: "pagerduty", Preview: pagerduty.Preview, NeedsLink: true,
	}
}

func noSecrets(Config) []string { return nil }

// noCheck is for kinds that only a message can test, as `doctor --send-test` does.
func noCheck(context.Context, *Clients, []Config) Diagnosis { return Diagnosis{} }
