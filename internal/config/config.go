// Package config loads and checks the configuration file.
package config

import (
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/redact"
	"github.com/handoff-pipeline/handoff/stages"
)

// Config is a configuration that has been validated, with its defaults filled in.
// A credential must be a secret.Value, which is hidden in Public and masked by Redactor.
type Config struct {
	destination.Servers `yaml:",inline"`
	PublicURL           string `yaml:"public_url,omitempty"`

	Destinations map[string]Destination `yaml:"destinations"`
	Routes       []stages.Route         `yaml:"routes"`
	Enrich       []stages.Enrichment    `yaml:"enrich,omitempty"`
	Storms       dispatch.Storms        `yaml:"storms"`
	// StaleAfter is the age at which a snapshot is called stale.
	StaleAfter time.Duration `yaml:"stale_after"`
	// LinksLast is how long the link in a mail is valid.
	LinksLast time.Duration `yaml:"links_last"`
	Redact    redact.Config `yaml:"redact,omitempty"`

	Tokens    []access.Token  `yaml:"tokens,omitempty"`
	People    []access.Person `yaml:"people,omitempty"`
	OIDC      *access.OIDC    `yaml:"oidc,omitempty"`
	Approvals approval.Rules  `yaml:"approvals,omitempty"`
	TLS       TLS             `yaml:"tls,omitempty"`
	Limits    Limits          `yaml:"limits"`

	Storage Storage       `yaml:"storage"`
	NATS    broker.Config `yaml:"nats,omitempty"`
	Audit   Audit         `yaml:"audit"`
	// Retention is how long the text of closed cards is kept. Zero is forever.
	Retention time.Duration `yaml:"retention,omitempty"`

	// Redactor masks what the redact key says, and every credential above.
	Redactor *redact.Redactor `yaml:"-"`
	// SecretRedactor is like Redactor, but leaves personal data as it is.
	SecretRedactor *redact.Redactor `yaml:"-"`
	// Public is the configuration as YAML without its secrets, and Version its hash.
	Public  string `yaml:"-"`
	Version string `yaml:"-"`
}

// Destination is a place where people are notified.
type Destination = destination.Config

// TLS names the certificate for HTTP and for the embedded NATS.
type TLS struct {
	CertFile string `yaml:"cert_file,omitempty"`
	KeyFile  string `yaml:"key_file,omitempty"`
}

// Limits is the rate limit on events that one token's holder sends over HTTP. A zero rate is no limit.
type Limits struct {
	EventsPerSecond float64 `yaml:"events_per_second"`
	Burst           int     `yaml:"burst"`
}

// Storage says how the embedded NATS keeps its files.
type Storage struct {
	// Sync is "always", or the time between fsyncs.
	Sync    string `yaml:"sync"`
	Encrypt bool   `yaml:"encrypt"`
	// MaxMiB limits the size of the streams. With zero, only the free disk space does.
	MaxMiB int `yaml:"max_mib,omitempty"`
}

// SyncEvery is the time between fsyncs, or zero for one on every write.
func (s Storage) SyncEvery() time.Duration {
	every, _ := ParseDuration(s.Sync)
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
