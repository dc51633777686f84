// Package destination has the table of destination kinds. A kind's row says how it
// is recognised, validated, opened, checked by doctor and previewed, so no other
// package needs to know which kinds exist.
package destination

import (
	"time"

	"github.com/handoff-pipeline/handoff/internal/destination/httpevent"
	"github.com/handoff-pipeline/handoff/internal/destination/pagerduty"
	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/secret"
)

// Config is one entry of the configuration's destinations key. The first group of
// fields selects its [Kind]. A credential must be a [secret.Value].
type Config struct {
	Slack     string            `yaml:"slack,omitempty"`
	Webhook   secret.Value      `yaml:"webhook,omitempty"`
	Email     []string          `yaml:"email,omitempty"`
	Console   bool              `yaml:"console,omitempty"`
	HTTP      *httpevent.Config `yaml:"http,omitempty"`
	PagerDuty *pagerduty.Config `yaml:"pagerduty,omitempty"`

	// Format is a webhook's: slack, the default, or markdown.
	Format   string   `yaml:"format,omitempty"`
	Language string   `yaml:"language,omitempty"`
	Mention  []string `yaml:"mention,omitempty"`
	// Responders are the Slack user ids or the addresses that may answer from
	// here. With none, everyone who gets the message may.
	Responders    []string      `yaml:"responders,omitempty"`
	Fallback      string        `yaml:"fallback,omitempty"`
	FallbackAfter time.Duration `yaml:"fallback_after,omitempty"`
}

// Servers are the top-level keys that all destinations of a kind share.
type Servers struct {
	Slack Slack `yaml:"slack,omitempty"`
	SMTP  *SMTP `yaml:"smtp,omitempty"`
}

// Report takes a problem with a configuration key. The text must not quote the value.
type Report func(key, problem string)

// CheckURL reports a value that is neither empty nor an HTTP address.
func (report Report) CheckURL(key, text string) {
	if text != "" && !outbound.ValidURL(text) {
		report(key, "expected a URL that begins with https:// or http://")
	}
}

// under reports the keys that are nested in a key.
func (report Report) under(parent string) Report {
	return func(key, problem string) { report(parent+"."+key, problem) }
}
