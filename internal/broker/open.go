package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Broker is a connection whose log stream and state bucket have been checked.
// The intake may be unavailable, since HTTP works without it.
type Broker struct {
	Names
	Conn        *nats.Conn
	JetStream   jetstream.JetStream
	LogStream   jetstream.Stream
	StateBucket jetstream.KeyValue
	// Warnings are the findings of [Open] that do not stop the service.
	Warnings []Finding

	config      Config
	fingerprint string
	// retired are the fingerprints of the secrets that this one has replaced.
	retired []string
	account jetstream.Tier
	sizes   sizes
	intake  atomic.Pointer[jetstream.Stream]
	// intakeHead is the oldest event of the intake, as WatchIntake last saw it.
	intakeHead intakeHead
}

const (
	// electionTimeout is how long a cluster gets to choose its leaders.
	electionTimeout = 2 * time.Minute
	// attemptTimeout bounds one attempt, as a cluster with no leader may never reply.
	attemptTimeout = 5 * time.Second
	retryDelay     = 250 * time.Millisecond
)

// JetStream's error codes that nats.go does not name.
const (
	codeNoPeers        jetstream.ErrorCode = 10005
	codeNotAvailable   jetstream.ErrorCode = 10008
	codeNoStorage      jetstream.ErrorCode = 10047
	codeTooManyPending jetstream.ErrorCode = 10121
	codeNotClustered   jetstream.ErrorCode = 10074
	codeStreamOffline  jetstream.ErrorCode = 10118
)

var errNoLeader = errors.New("it has no leader")

func newBroker(conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	js, err := c.JetStream(conn)
	return &Broker{Names: c.Names(), Conn: conn, JetStream: js, config: c, fingerprint: fingerprint}, err
}

// Open creates whatever streams are missing, and changes none that exist. It
// refuses, with every reason at once, a server or a stream that would lose data.
// fingerprint identifies the installation's secret, which every replica must share.
func Open(ctx context.Context, conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	b, err := newBroker(conn, c, fingerprint)
	if err != nil {
		return nil, err
	}
	if err := b.retry(ctx, b.open); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if err := b.EnsureIntake(ctx); err != nil {
		b.Warnings = append(b.Warnings, Finding{Problem: err.Error(), Fix: "until that passes, events can come only over HTTP"})
	}
	return b, nil
}

// Attach opens an installation for reading. It creates nothing, and checks only
// the secret and that no restore is unfinished.
func Attach(ctx context.Context, conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	b, err := newBroker(conn, c, fingerprint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if b.LogStream, err = b.stream(ctx, b.Log()); err != nil {
		return nil, b.explain(err)
	}
	if b.StateBucket, err = b.JetStream.KeyValue(ctx, b.State()); err != nil {
		return nil, fmt.Errorf("open the bucket %s: %w", b.State(), b.explain(err))
	}
	if err := b.checkReplacement(ctx, b.LogStream); err != nil {
		return nil, err
	}
	findings, err := b.checkOwner(ctx)
	return b, cmp.Or(b.explain(err), fatalError(findings))
}

// Fingerprint identifies the installation's secret.
func (b *Broker) Fingerprint() string { return b.fingerprint }

func (b *Broker) open(ctx context.Context) error {
	findings, err := b.check(ctx)
	if err != nil {
		return err
	}
	if err := fatalError(findings); err != nil {
		return err
	}
	b.Warnings = findings
	// Replicas agree on the secret first, since the log is labelled with its fingerprint.
	if b.StateBucket, err = b.ensureState(ctx); err != nil {
		return err
	}
	b.LogStream, err = b.ensure(ctx, b.logConfig())
	return err
}

// retry repeats a step while it fails with a transient error, as during a leader election.
func (b *Broker) retry(ctx context.Context, step func(context.Context) error) error {
	for deadline := time.Now().Add(electionTimeout); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := b.explain(step(attempt))
		cancel()
		if !transient(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w; JetStream did not come up in %v, so check that enough servers of the cluster run", err, electionTimeout)
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(retryDelay):
		}
	}
}

// explain adds the cause and its fix to an error that does not show them.
func (b *Broker) explain(err error) error {
	switch last := b.Conn.LastError(); {
	case errors.Is(err, context.DeadlineExceeded) && errors.Is(last, nats.ErrPermissionViolation):
		return fmt.Errorf("%w; allow that to handoff's NATS user, as deploy/nats/accounts.conf does", last)
	case code(err) == codeNoStorage:
		return fmt.Errorf("%w; give JetStream more room, or lower nats.max_bytes", err)
	case code(err) == codeNotClustered:
		return fmt.Errorf("%w; set nats.replicas to 1, or use a cluster", err)
	}
	return err
}

func transient(err error) bool {
	return slices.Contains([]jetstream.ErrorCode{codeNoPeers, codeNotAvailable, codeStreamOffline}, code(err)) ||
		slices.ContainsFunc([]error{
			context.DeadlineExceeded, errNoLeader, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected, nats.ErrReconnectBufExceeded,
			jetstream.ErrNoStreamResponse, jetstream.ErrJetStreamNotEnabled,
			// Another replica is making the same thing at this moment.
			jetstream.ErrStreamNameAlreadyInUse, jetstream.ErrBucketNotFound, jetstream.ErrStreamNotFound, jetstream.ErrKeyNotFound,
		}, func(target error) bool { return errors.Is(err, target) })
}

func code(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}
