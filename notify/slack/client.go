// Package slack carries notices to Slack, with a bot token or through an incoming
// webhook, and takes people's answers back over signed HTTP or Socket Mode.
//
// Card text travels only in literal rich text or fully escaped, so it pings
// nobody, links nowhere and cannot be styled like our own words.
package slack

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/internal/outbound"
)

// Config holds the credentials of one Slack app.
type Config struct {
	// Token is the bot token, which starts with xoxb-.
	Token string `yaml:"token" json:"token"`
	// SigningSecret lets clicks arrive over HTTP, and AppToken, which starts with
	// xapp-, over Socket Mode. With neither, messages have no buttons.
	SigningSecret string `yaml:"signing_secret" json:"signing_secret"`
	AppToken      string `yaml:"app_token" json:"app_token"`
	// APIURL defaults to https://slack.com/api/.
	APIURL string `yaml:"api_url" json:"api_url"`
	// PostsPerSecond is the rate limit for the caller of Send to apply; the client never waits.
	// It counts per channel. Nil stands for Slack's rate of 1, and 0 for no limit.
	PostsPerSecond *float64 `yaml:"posts_per_second" json:"posts_per_second"`
}

// Client talks to one workspace. It is safe for concurrent use.
type Client struct {
	config Config
	api    *slackgo.Client
	botID  atomic.Pointer[string]
	// sockets counts the open Socket Mode connections.
	sockets atomic.Int32
}

// NewClient returns a client without calling Slack. [Client.Check] does that.
func NewClient(config Config) *Client {
	base := strings.TrimSuffix(cmp.Or(config.APIURL, slackgo.APIURL), "/") + "/"
	return &Client{config: config, api: slackgo.New(config.Token,
		slackgo.OptionAPIURL(base), slackgo.OptionAppLevelToken(config.AppToken), slackgo.OptionHTTPClient(outbound.NewClient()))}
}

// bot returns the id that marks our own messages.
func (c *Client) bot(ctx context.Context) (string, error) {
	if id := c.botID.Load(); id != nil {
		return *id, nil
	}
	identity, err := c.api.AuthTestContext(ctx)
	if err != nil {
		return "", err
	}
	if identity.UserID == "" {
		return "", errNoResult
	}
	c.botID.Store(&identity.BotID)
	return identity.BotID, nil
}
