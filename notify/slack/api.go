// Package slack carries notices to Slack.
package slack

import (
	"context"
	"errors"
	"net/http"

	"github.com/handoff-pipeline/handoff/notify"
	"github.com/rs/zerolog"
)

type Config struct {
	Token          string   `yaml:"token" json:"token"`
	SigningSecret  string   `yaml:"signing_secret" json:"signing_secret"`
	AppToken       string   `yaml:"app_token" json:"app_token"`
	APIURL         string   `yaml:"api_url" json:"api_url"`
	PostsPerSecond *float64 `yaml:"posts_per_second" json:"posts_per_second"`
}
type Client struct{}

func NewClient(Config) *Client                                          { return &Client{} }
func (c *Client) Channel(id string) notify.Editor                       { return nil }
func Webhook(url string) notify.Channel                                 { return nil }
func Preview(n notify.Notice) ([]byte, error)                           { return nil, errors.ErrUnsupported }
func (c *Client) Check(context.Context, []string) []error               { return []error{errors.ErrUnsupported} }
func (c *Client) Interactions(Desk, zerolog.Logger) http.Handler        { return http.NotFoundHandler() }
func (c *Client) RunSocket(context.Context, Desk, zerolog.Logger) error { return errors.ErrUnsupported }
