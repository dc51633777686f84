// Package broker gives the service its NATS: an embedded server or a connection
// to an existing one, and the streams on either.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Config is the configuration's nats key.
type Config struct {
	// URL names an existing server, or several with commas between. If it is
	// empty, the service runs its own.
	URL string `yaml:"url,omitempty"`
	// Prefix lets several installations share a server. It defaults to "handoff".
	Prefix string `yaml:"prefix,omitempty"`
	// Replicas is how many copies of each stream to ask for. It defaults to 1.
	Replicas int `yaml:"replicas,omitempty"`

	CredentialsFile string `yaml:"credentials_file,omitempty"`
	Token           string `yaml:"token,omitempty"`
	User            string `yaml:"user,omitempty"`
	Password        string `yaml:"password,omitempty"`
	CAFile          string `yaml:"ca_file,omitempty"`
	CertFile        string `yaml:"cert_file,omitempty"`
	KeyFile         string `yaml:"key_file,omitempty"`
}

// Names returns the names that go with the configuration's prefix.
func (c Config) Names() Names { return Names{cmp.Or(c.Prefix, "handoff")} }

// Names are those of an installation's subjects and streams.
type Names struct{ prefix string }

// Durable is the name of the intake's consumer, which all replicas share.
const Durable = "pipeline"

// Events is the subject on which an agent publishes.
func (n Names) Events(agent string) string { return n.prefix + ".events." + agent }

// Answers is the subject on which an agent asks for its answer.
func (n Names) Answers(agent string) string { return n.prefix + ".answers." + agent }

// Records is the subject of the log on which one case's records lie.
func (n Names) Records(id string) string { return n.prefix + ".log." + id }

// Owns reports whether a subject is one of the installation's or of the server's.
func (n Names) Owns(subject string) bool {
	return strings.HasPrefix(subject, n.prefix+".") || strings.HasPrefix(subject, "$")
}

// Intake is the stream of events that wait for the pipeline.
func (n Names) Intake() string { return strings.ToUpper(n.prefix) + "_INTAKE" }

// Log is the stream of records.
func (n Names) Log() string { return strings.ToUpper(n.prefix) + "_LOG" }

// State is the bucket that replicas share for leases and checkpoints.
func (n Names) State() string { return strings.ToUpper(n.prefix) + "_STATE" }

// Broker is a connection on which the streams are known to be sound.
type Broker struct {
	Names
	Conn        *nats.Conn
	JetStream   jetstream.JetStream
	LogStream   jetstream.Stream
	StateBucket jetstream.KeyValue

	config Config
}

// Connect reaches the server that the configuration names, and keeps
// reconnecting for as long as the connection is open.
func Connect(c Config, extra ...nats.Option) (*nats.Conn, error) {
	opts := []nats.Option{
		nats.Name("handoff"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3),
		// A write held back until the server returns would surprise its writer.
		nats.ReconnectBufSize(-1),
	}
	if c.CredentialsFile != "" {
		opts = append(opts, nats.UserCredentials(c.CredentialsFile))
	}
	if c.Token != "" {
		opts = append(opts, nats.Token(c.Token))
	}
	if c.User != "" {
		opts = append(opts, nats.UserInfo(c.User, c.Password))
	}
	if c.CAFile != "" {
		opts = append(opts, nats.RootCAs(c.CAFile))
	}
	if c.CertFile != "" {
		opts = append(opts, nats.ClientCert(c.CertFile, c.KeyFile))
	}
	conn, err := nats.Connect(c.URL, append(opts, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

// Open creates whatever streams are missing. fingerprint is that of the
// installation's secret, which every replica must share.
func Open(ctx context.Context, conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	b := &Broker{Names: c.Names(), Conn: conn, JetStream: js, config: c}
	if b.LogStream, err = b.ensure(ctx, b.logConfig()); err != nil {
		return nil, err
	}
	if b.StateBucket, err = b.ensureState(ctx); err != nil {
		return nil, err
	}
	if err := b.shareSecret(ctx, fingerprint); err != nil {
		return nil, err
	}
	return b, b.EnsureIntake(ctx)
}

const secretKey = "secret"

// shareSecret keeps out a replica whose card ids would differ from the others'.
func (b *Broker) shareSecret(ctx context.Context, fingerprint string) error {
	_, err := b.StateBucket.Create(ctx, secretKey, []byte(fingerprint))
	if !errors.Is(err, jetstream.ErrKeyExists) {
		return err
	}
	entry, err := b.StateBucket.Get(ctx, secretKey)
	if err == nil && string(entry.Value()) != fingerprint {
		err = fmt.Errorf("the log %s was written with secret %s, and this replica has secret %s; give every replica the same one in HANDOFF_SECRET or with --secret-file", b.Log(), entry.Value(), fingerprint)
	}
	return err
}
