// Package broker gives the service its NATS: an embedded server or a connection
// to an existing one, and the streams on either.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/secret"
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
	// MonitorURL names the servers' monitoring ports, with commas between. A
	// server reports its fsync setting only there.
	MonitorURL string `yaml:"monitor_url,omitempty"`
	// Domain names the JetStream domain, which is needed behind a leaf node.
	Domain string `yaml:"domain,omitempty"`
	// MaxBytes is shared among the streams that handoff makes, as their size limits.
	MaxBytes int64 `yaml:"max_bytes,omitempty"`

	CredentialsFile string       `yaml:"credentials_file,omitempty"`
	Token           secret.Value `yaml:"token,omitempty"`
	User            string       `yaml:"user,omitempty"`
	Password        secret.Value `yaml:"password,omitempty"`
	CAFile          string       `yaml:"ca_file,omitempty"`
	CertFile        string       `yaml:"cert_file,omitempty"`
	KeyFile         string       `yaml:"key_file,omitempty"`
}

// Names returns the names that go with the configuration's prefix.
func (c Config) Names() Names { return Names{cmp.Or(c.Prefix, "handoff")} }

// Names are those of an installation's subjects and streams.
type Names struct{ prefix string }

// Durable is the name of the intake's consumer, which all replicas share.
const Durable = "pipeline"

// Prefix is the first token of every subject.
func (n Names) Prefix() string { return n.prefix }

// Events is the subject on which an agent publishes.
func (n Names) Events(agent string) string { return n.prefix + ".events." + agent }

// Answers is the subject on which an agent asks for its answer.
func (n Names) Answers(agent string) string { return n.prefix + ".answers." + agent }

// Records is the subject of the log that holds one case's records.
func (n Names) Records(id string) string { return n.prefix + ".log." + id }

// Owns reports whether a subject is one of the installation's or of the server's.
func (n Names) Owns(subject string) bool {
	return strings.HasPrefix(subject, n.prefix+".") || strings.HasPrefix(subject, "$")
}

// Intake is the stream of events that wait for the pipeline.
func (n Names) Intake() string { return strings.ToUpper(n.prefix) + "_INTAKE" }

// stateStream is the stream behind the State bucket.
func (n Names) stateStream() string { return "KV_" + n.State() }

// Log is the stream of records.
func (n Names) Log() string { return strings.ToUpper(n.prefix) + "_LOG" }

// State is the bucket that replicas share for leases and checkpoints.
func (n Names) State() string { return strings.ToUpper(n.prefix) + "_STATE" }

// Connect reaches the server that the configuration names, and keeps
// reconnecting for as long as the connection is open.
func Connect(c Config, extra ...nats.Option) (*nats.Conn, error) {
	opts := []nats.Option{
		nats.Name("handoff"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3),
		// Fail writes while disconnected: a buffered one could land after its caller gave up.
		nats.ReconnectBufSize(-1),
	}
	if c.CredentialsFile != "" {
		opts = append(opts, nats.UserCredentials(c.CredentialsFile))
	}
	if !c.Token.IsZero() {
		opts = append(opts, nats.Token(c.Token.Reveal()))
	}
	if c.User != "" {
		opts = append(opts, nats.UserInfo(c.User, c.Password.Reveal()))
	}
	if c.CAFile != "" {
		opts = append(opts, nats.RootCAs(c.CAFile))
	}
	if c.CertFile != "" {
		opts = append(opts, nats.ClientCert(c.CertFile, c.KeyFile))
	}
	conn, err := nats.Connect(c.URL, append(opts, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w; %s", err, connectAdvice(err))
	}
	return conn, nil
}

// JetStream returns the JetStream of the configuration's domain.
func (c Config) JetStream(conn *nats.Conn) (jetstream.JetStream, error) {
	if c.Domain != "" {
		return jetstream.NewWithDomain(conn, c.Domain)
	}
	return jetstream.New(conn)
}

func connectAdvice(err error) string {
	switch text := err.Error(); {
	case errors.Is(err, nats.ErrAuthorization), strings.Contains(strings.ToLower(text), "authorization"):
		return "check nats.user and nats.password, nats.token, or nats.credentials_file"
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return "check the paths under the key nats"
	case errors.Is(err, nats.ErrSecureConnWanted):
		return "turn TLS on at the server"
	case strings.Contains(text, "tls"), strings.Contains(text, "x509"):
		return "check nats.ca_file, and nats.cert_file if the server asks for a certificate"
	}
	return "check nats.url, and that the server runs"
}
