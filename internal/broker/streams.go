package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	ackWait       = 10 * time.Second
	maxAckPending = 10_000
	// duplicateWindow is the shortest that NATS allows. Within it, JetStream drops
	// an event whose Nats-Msg-Id any agent has used.
	duplicateWindow = 100 * time.Millisecond
	// stallTimeout is how long the intake's oldest event may stay its oldest. It
	// outlasts the redelivery of an event that a dead replica held.
	stallTimeout = 2 * ackWait
)

// The log denies purges but not deletes, which erasure needs.
func (b *Broker) logConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.Log(), Description: "Every record of handoff, a subject for each card",
		Subjects: []string{b.Records(">")}, Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		Discard: jetstream.DiscardNew, MaxBytes: b.sizes.log, DenyPurge: true, Metadata: map[string]string{secretLabel: b.fingerprint},
	}
}

func (b *Broker) intakeConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.Intake(), Description: "Events that wait for handoff's pipeline",
		Subjects: []string{b.Events(">")}, Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		Discard: jetstream.DiscardNew, Retention: jetstream.WorkQueuePolicy, MaxBytes: b.sizes.intake, Duplicates: duplicateWindow,
	}
}

// stream looks a stream up, and returns an error unless it can take writes.
func (b *Broker) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := b.JetStream.Stream(ctx, name)
	if err == nil && leaderless(stream.CachedInfo().Cluster) {
		err = errNoLeader
	}
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", name, err)
	}
	return stream, nil
}

func leaderless(c *jetstream.ClusterInfo) bool { return c != nil && c.Leader == "" }

// ensure creates a stream if it is missing, and never rewrites one that exists.
func (b *Broker) ensure(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.stream(ctx, want.Name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	if stream, err = b.JetStream.CreateStream(ctx, want); err != nil {
		return nil, fmt.Errorf("create the stream %s: %w", want.Name, err)
	}
	return stream, nil
}

// AllowBatches lets the log take atomic batches. It is for the embedded server alone,
// since an operator's streams are never rewritten.
func (b *Broker) AllowBatches(ctx context.Context) error {
	config := b.LogStream.CachedInfo().Config
	if config.AllowAtomicPublish {
		return nil
	}
	config.AllowAtomicPublish = true
	_, err := b.JetStream.UpdateStream(ctx, config)
	return err
}

// EnsureIntake creates the intake stream and its consumer if they are missing.
// The server's own limits are not in the account's, and show only as refusals.
func (b *Broker) EnsureIntake(ctx context.Context) error {
	config := b.intakeConfig()
	stream, err := b.ensure(ctx, config)
	for code(err) == codeNoStorage && b.config.MaxBytes == 0 && config.MaxBytes > minIntakeBytes {
		config.MaxBytes /= 4
		stream, err = b.ensure(ctx, config)
	}
	if err != nil {
		return b.explain(err)
	}
	if _, err = stream.Consumer(ctx, Durable); errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer := jetstream.ConsumerConfig{Durable: Durable, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxDeliver: -1, MaxAckPending: maxAckPending}
		if _, err = stream.CreateConsumer(ctx, consumer); code(err) == codeTooManyPending {
			consumer.MaxAckPending = 0 // The server's default is within its limits.
			_, err = stream.CreateConsumer(ctx, consumer)
		}
	}
	if err != nil {
		return fmt.Errorf("open the consumer %s of %s: %w", Durable, b.Intake(), err)
	}
	return nil
}

// IntakeStream returns a handle by which to read the intake's messages.
func (b *Broker) IntakeStream(ctx context.Context) (jetstream.Stream, error) {
	if known := b.intake.Load(); known != nil {
		return *known, nil
	}
	stream, err := b.stream(ctx, b.Intake())
	if err == nil {
		b.intake.Store(&stream)
	}
	return stream, err
}

// StreamState returns how much a stream holds now.
func (b *Broker) StreamState(ctx context.Context, name string) (jetstream.StreamState, error) {
	stream, err := b.stream(ctx, name)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return stream.CachedInfo().State, nil
}

// ProbeLog reports why the log would not keep a record now.
func (b *Broker) ProbeLog(ctx context.Context) error {
	stream, err := b.stream(ctx, b.Log())
	if err != nil {
		return err
	}
	c, state := stream.CachedInfo().Config, stream.CachedInfo().State
	r := checklist{subject: "the stream " + b.Log(), findings: b.logRules(c)}
	r.refuse(c.MaxBytes > 0 && state.Bytes+minRoom > uint64(c.MaxBytes), "is full", "raise its max_bytes")
	r.refuse(c.MaxMsgs > 0 && state.Msgs >= uint64(c.MaxMsgs), "is full", "raise its max_msgs")
	return fatalError(r.findings)
}

// ProbeIntake reports why an event published now would not reach the log.
func (b *Broker) ProbeIntake(ctx context.Context) error {
	findings, err := b.checkIntake(ctx)
	return cmp.Or(err, fatalError(findings))
}

// WatchIntake runs until ctx ends, or returns an error once the intake's oldest
// event is not consumed, whatever the cause.
func (b *Broker) WatchIntake(ctx context.Context) error {
	for tick := time.Tick(watchInterval); ; {
		if err := b.checkProgress(ctx, time.Now()); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

type intakeHead struct {
	seq   uint64
	since time.Time
}

// checkProgress compares the intake's oldest event with that of earlier calls.
func (b *Broker) checkProgress(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	state, err := b.StreamState(ctx, b.Intake())
	switch head := b.intakeHead; {
	case err != nil || state.Msgs == 0: // ProbeIntake reports an intake that does not answer.
		b.intakeHead = intakeHead{}
	case head.seq != state.FirstSeq:
		b.intakeHead = intakeHead{state.FirstSeq, now}
	case now.Sub(head.since) > stallTimeout:
		return fmt.Errorf("event %d of %s has not moved on for %v, and %d wait", head.seq, b.Intake(), now.Sub(head.since).Round(time.Second), state.Msgs)
	}
	return nil
}
