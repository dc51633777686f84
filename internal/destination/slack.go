package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/internal/destination/markdown"
	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

// Slack is the configuration's slack key: a [slack.Config] with its credentials hidden.
type Slack struct {
	Token          secret.Value `yaml:"token"`
	SigningSecret  secret.Value `yaml:"signing_secret"`
	AppToken       secret.Value `yaml:"app_token"`
	APIURL         string       `yaml:"api_url"`
	PostsPerSecond *float64     `yaml:"posts_per_second"`
}

func (s Slack) client() *slack.Client {
	return slack.NewClient(slack.Config{Token: s.Token.Reveal(), SigningSecret: s.SigningSecret.Reveal(), AppToken: s.AppToken.Reveal(), APIURL: s.APIURL})
}

const (
	// These are how many requests may be in flight, without a rate limit and with one.
	unlimitedSenders, limitedSenders = 64, 4
	// Slack allows a workspace some 50 edits a minute.
	slackEditEvery, slackEditBurst = time.Minute / 45, 5
)

var slackID = regexp.MustCompile(`^[CGDUW][A-Z0-9]+$`)

func slackKind() Kind {
	return Kind{
		Key: "slack", Is: func(d Config) bool { return d.Slack != "" },
		Validate: func(d Config, s Servers, report Report) {
			if s.Slack.Token.IsZero() {
				report("slack", "posting to a channel needs slack.token; with only an incoming webhook, use the key webhook")
			} else if !slackID.MatchString(d.Slack) {
				report("slack", "expected the channel's id, such as C0123ABCD, which Slack shows at the foot of the channel's details")
			}
		},
		Open: func(c *Clients, d Config) (Sender, error) {
			s := c.rateLimited(c.Slack.Channel(d.Slack), d.Slack)
			if d.Slack[0] != 'U' && d.Slack[0] != 'W' { // Direct messages are stored under another id than the user's.
				s.Address = d.Slack
			}
			return s, nil
		},
		Secrets: noSecrets, Check: checkSlack, Format: "slack", Preview: previewSlack,
	}
}

func webhookKind() Kind {
	return Kind{
		Key: "webhook", Is: func(d Config) bool { return !d.Webhook.IsZero() && d.Format != "markdown" },
		Open: func(c *Clients, d Config) (Sender, error) {
			return c.rateLimited(slack.Webhook(d.Webhook.Reveal()), d.Webhook.Reveal()), nil
		},
		Validate: validateWebhook, Secrets: webhookPath, Check: noCheck, Format: "slack", Preview: previewSlack, NeedsLink: true,
	}
}

func markdownKind() Kind {
	return Kind{
		Key: "webhook", Is: func(d Config) bool { return !d.Webhook.IsZero() && d.Format == "markdown" },
		Open: func(c *Clients, d Config) (Sender, error) {
			return c.rateLimited(markdown.New(d.Webhook.Reveal()), d.Webhook.Reveal()), nil
		},
		Validate: validateWebhook, Secrets: webhookPath, Check: noCheck, NeedsLink: true,
		Format: "markdown", Preview: func(n notify.Notice) (string, error) { return markdown.Render(n), nil },
	}
}

func validateWebhook(d Config, _ Servers, report Report) {
	report.CheckURL("webhook", d.Webhook.Reveal())
}

// webhookPath returns the secret part of the URL, which an error may show alone.
func webhookPath(d Config) []string {
	if u, err := url.Parse(d.Webhook.Reveal()); err == nil && len(u.Path) > len("/services/") {
		return []string{u.Path}
	}
	return nil
}

// rateLimited applies slack.posts_per_second. Destinations with one target share a limiter.
func (c *Clients) rateLimited(channel notify.Channel, target string) Sender {
	perSecond := 1.0
	if configured := c.servers.Slack.PostsPerSecond; configured != nil {
		perSecond = *configured
	}
	if perSecond == 0 {
		return Sender{Channel: channel, Senders: unlimitedSenders}
	}
	return Sender{Channel: channel, Senders: limitedSenders, Posts: c.limiter(target, perSecond, 1), Edits: c.edits}
}

func checkSlack(ctx context.Context, c *Clients, destinations []Config) Diagnosis {
	s := c.servers.Slack
	if s.Token.IsZero() && s.AppToken.IsZero() {
		return Diagnosis{}
	}
	var channels []string
	for _, d := range destinations {
		if !slices.Contains(channels, d.Slack) {
			channels = append(channels, d.Slack)
		}
	}
	result := Diagnosis{Part: "slack", Err: errors.Join(c.Slack.Check(ctx, channels)...)}
	result.OK = fmt.Sprintf("the token and its scopes are in order, and the bot is in every channel (%d)", len(channels))
	if !s.AppToken.IsZero() {
		result.OK += "; Socket Mode connects"
	}
	if s.SigningSecret.IsZero() && s.AppToken.IsZero() {
		result.Warnings = append(result.Warnings, "messages have no buttons; set slack.app_token, or slack.signing_secret")
	}
	for _, id := range s.sharedChannels(ctx, channels) {
		result.Warnings = append(result.Warnings, "channel "+id+" is shared with another organisation, whose people can read its cards; they can answer only if listed under people or responders")
	}
	return result
}

// sharedChannels returns those that Slack Connect shares, or is about to. A channel
// that cannot be looked up is a fault, which [slack.Client.Check] reports.
func (s Slack) sharedChannels(ctx context.Context, channels []string) (shared []string) {
	base := strings.TrimSuffix(cmp.Or(s.APIURL, slackgo.APIURL), "/") + "/"
	api := slackgo.New(s.Token.Reveal(), slackgo.OptionAPIURL(base), slackgo.OptionHTTPClient(outbound.NewClient()))
	for _, id := range channels {
		info, err := api.GetConversationInfoContext(ctx, &slackgo.GetConversationInfoInput{ChannelID: id})
		if err == nil && (info.IsExtShared || info.IsPendingExtShared) {
			shared = append(shared, id)
		}
	}
	return shared
}

func previewSlack(n notify.Notice) (string, error) {
	message, err := slack.Preview(n)
	return string(message), err
}
