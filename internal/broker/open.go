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

// Broker is a connection on which the log and the state are known to be sound.
// The intake may be out of order, since HTTP works without it.
type Broker struct {
	Names
	Conn        *nats.Conn
	JetStream   jetstream.JetStream
	LogStream   jetstream.Stream
	StateBucket jetstream.KeyValue
	// Warnings are what [Open] found wrong and can work with.
	Warnings []Finding

	config      Config
	fingerprint string
	intake      atomic.Pointer[jetstream.Stream]
}

const (
	// electionTime is how long a cluster gets to choose its leaders.
	electionTime = 2 * time.Minute
	// attemptTime bounds one try, as a cluster with no leader may say nothing at all.
	attemptTime = 5 * time.Second
	retryPause  = 250 * time.Millisecond
)

// JetStream's error codes that nats.go does not name.
const (
	codeNoPeers       jetstream.ErrorCode = 10005
	codeNotAvailable  jetstream.ErrorCode = 10008
	codeNotClustered  jetstream.ErrorCode = 10074
	codeStreamOffline jetstream.ErrorCode = 10118
)

var errNoLeader = errors.New("it has no leader")

func newBroker(conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	js, err := jetstream.New(conn)
	return &Broker{Names: c.Names(), Conn: conn, JetStream: js, config: c, fingerprint: fingerprint}, err
}

// Open creates whatever streams are missing, and changes none that exist. It
// refuses, with every reason at once, a server or a stream that would lose data.
// fingerprint is that of the installation's secret, which every replica must share.
func Open(ctx context.Context, conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	b, err := newBroker(conn, c, fingerprint)
	if err != nil {
		return nil, err
	}
	if err := b.persist(ctx, b.open); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	if c.URL == "" {
		b.rewindIntake(ctx)
	}
	if err := b.EnsureIntake(ctx); err != nil {
		b.Warnings = append(b.Warnings, Finding{Problem: err.Error(), Mend: "until that passes, events can come only over HTTP"})
	}
	return b, nil
}

// Attach is for reading an installation as it is: it creates nothing, and minds
// nothing but the secret.
func Attach(ctx context.Context, conn *nats.Conn, c Config, fingerprint string) (*Broker, error) {
	b, err := newBroker(conn, c, fingerprint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	if b.LogStream, err = b.stream(ctx, b.Log()); err != nil {
		return nil, b.explain(err)
	}
	if b.StateBucket, err = b.JetStream.KeyValue(ctx, b.State()); err != nil {
		return nil, fmt.Errorf("open the bucket %s: %w", b.State(), b.explain(err))
	}
	findings, err := b.surveyOwner(ctx)
	return b, cmp.Or(b.explain(err), refuse(findings))
}

// Fingerprint is that of the installation's secret.
func (b *Broker) Fingerprint() string { return b.fingerprint }

func (b *Broker) open(ctx context.Context) error {
	findings, err := b.survey(ctx)
	if err != nil {
		return err
	}
	if err := refuse(findings); err != nil {
		return err
	}
	b.Warnings = findings
	// The secret is settled first, since the log bears its fingerprint.
	if b.StateBucket, err = b.ensureState(ctx); err != nil {
		return err
	}
	b.LogStream, err = b.ensure(ctx, b.logConfig())
	return err
}

// persist repeats a step for as long as it fails the way a cluster does while it elects.
func (b *Broker) persist(ctx context.Context, step func(context.Context) error) error {
	for deadline := time.Now().Add(electionTime); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTime)
		err := b.explain(step(attempt))
		cancel()
		if !passing(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w; JetStream did not come up in %v, so check that enough servers of the cluster run", err, electionTime)
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(retryPause):
		}
	}
}

// explain names the cause of a failure that the server reports obscurely or apart.
func (b *Broker) explain(err error) error {
	switch last := b.Conn.LastError(); {
	case errors.Is(err, context.DeadlineExceeded) && errors.Is(last, nats.ErrPermissionViolation):
		return fmt.Errorf("%w; allow that to handoff's NATS user, as deploy/nats/accounts.conf does", last)
	case code(err) == codeNotClustered:
		return fmt.Errorf("%w; set nats.replicas to 1, or use a cluster", err)
	}
	return err
}

func passing(err error) bool {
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
