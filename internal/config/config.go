// Package config loads and checks the configuration file.
package config

import (
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/notify/email"
	"github.com/handoff-pipeline/handoff/notify/slack"
	"github.com/handoff-pipeline/handoff/redact"
	"github.com/handoff-pipeline/handoff/stages"
)

// Config is a configuration that has been checked, with its defaults filled in.
type Config struct {
	Slack     slack.Config  `yaml:"slack,omitempty"`
	SMTP      *email.Config `yaml:"smtp,omitempty"`
	PublicURL string        `yaml:"public_url,omitempty"`

	Destinations map[string]Destination `yaml:"destinations"`
	Routes       []stages.Route         `yaml:"routes"`
	Enrich       []stages.Enrichment    `yaml:"enrich,omitempty"`
	Storms       dispatch.Storms        `yaml:"storms"`
	// StaleAfter is the age at which a snapshot is called stale.
	StaleAfter time.Duration `yaml:"stale_after"`
	// LinksLast is how long the link in a mail lets its recipient in.
	LinksLast time.Duration `yaml:"links_last"`
	Redact    redact.Config `yaml:"redact,omitempty"`

	Tokens []access.Token `yaml:"tokens,omitempty"`
	TLS    TLS            `yaml:"tls,omitempty"`
	Limits Limits         `yaml:"limits"`

	Storage Storage       `yaml:"storage"`
	NATS    broker.Config `yaml:"nats,omitempty"`
	Audit   Audit         `yaml:"audit"`

	// Redactor masks by the Redact key, and hides every credential above.
	Redactor *redact.Redactor `yaml:"-"`
	// Public is the configuration as YAML without its secrets, and Version its hash.
	Public  string `yaml:"-"`
	Version string `yaml:"-"`
}

// Destination is a place where people are told. It has one of its first four keys.
type Destination struct {
	Slack   string   `yaml:"slack,omitempty"`
	Webhook string   `yaml:"webhook,omitempty"`
	Email   []string `yaml:"email,omitempty"`
	Console bool     `yaml:"console,omitempty"`

	Language string   `yaml:"language,omitempty"`
	Mention  []string `yaml:"mention,omitempty"`
	// Responders are the Slack user ids or the addresses that may answer from
	// here. With none, everyone who is reached may.
	Responders    []string      `yaml:"responders,omitempty"`
	Fallback      string        `yaml:"fallback,omitempty"`
	FallbackAfter time.Duration `yaml:"fallback_after,omitempty"`
}

// TLS names the certificate for HTTP and for the embedded NATS.
type TLS struct {
	CertFile string `yaml:"cert_file,omitempty"`
	KeyFile  string `yaml:"key_file,omitempty"`
}

// Limits bound what one token's holder may send over HTTP. A zero rate is no limit.
type Limits struct {
	EventsPerSecond float64 `yaml:"events_per_second"`
	Burst           int     `yaml:"burst"`
}

// Storage says how the embedded NATS keeps its files.
type Storage struct {
	// Sync is "always", or the time between fsyncs.
	Sync    string `yaml:"sync"`
	Encrypt bool   `yaml:"encrypt"`
	// MaxMiB bounds the streams. Zero leaves that to the free space.
	MaxMiB int `yaml:"max_mib,omitempty"`
}

// SyncEvery is the time between fsyncs, or zero for one on every write.
func (s Storage) SyncEvery() time.Duration {
	every, _ := parseDuration(s.Sync)
	return every
}

// Audit says how checkpoints of the log are made.
type Audit struct {
	CheckpointEvery time.Duration `yaml:"checkpoint_every"`
	// CheckpointDir gets a copy of each, to be kept out of the service's reach.
	CheckpointDir string `yaml:"checkpoint_dir,omitempty"`
}

// DefaultStaleAfter is the default of [Config.StaleAfter].
const DefaultStaleAfter = 30 * time.Minute

const (
	// consoleName is the destination of a configuration that names none.
	consoleName          = "console"
	defaultFallbackAfter = time.Minute
)

func defaults() *Config {
	return &Config{
		Storms:     dispatch.Storms{Enabled: true, After: 3, Window: 5 * time.Minute, DigestEvery: 5 * time.Minute},
		StaleAfter: DefaultStaleAfter,
		LinksLast:  72 * time.Hour,
		Limits:     Limits{EventsPerSecond: 1000, Burst: 20_000},
		Storage:    Storage{Sync: "always", Encrypt: true},
		Audit:      Audit{CheckpointEvery: 3 * time.Second},
	}
}

// Stages returns what the pipeline needs, given the key for identities.
func (c *Config) Stages(key []byte) stages.Config {
	return stages.Config{Redactor: c.Redactor, Key: key, Enrich: c.Enrich, Routes: c.Routes, Version: c.Version}
}

// DefaultRoute is the route that takes whatever no other does.
func (c *Config) DefaultRoute() stages.Route { return c.Routes[len(c.Routes)-1] }
