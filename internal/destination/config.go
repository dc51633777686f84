// Package destination has the table of destination kinds. A kind's row says how it
// is recognised, validated, opened, checked by doctor and previewed, so no other
// package needs to know which kinds exist.
package destination

import (
	"net/url"
	"time"

	"github.com/handoff-pipeline/handoff/internal/secret"
)

// Config is one entry of the configuration's destinations key. The first group of
// fields selects its [Kind]. A credential must be a [secret.Value].
type Config struct {
	Slack   string       `yaml:"slack,omitempty"`
	Webhook secret.Value `yaml:"webhook,omitempty"`
	Email   []string     `yaml:"email,omitempty"`
	Console bool         `yaml:"console,omitempty"`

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
	u, err := url.Parse(text)
	valid := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	if text != "" && !valid {
		report(key, "expected a URL that begins with https:// or http://")
	}
}
