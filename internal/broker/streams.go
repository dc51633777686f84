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
)

// The log denies purges but not deletes, which erasure needs.
func (b *Broker) logConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.Log(), Description: "Every record of handoff, a subject for each card",
		Subjects: []string{b.Records(">")}, Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		Discard: jetstream.DiscardNew, DenyPurge: true, Metadata: map[string]string{secretLabel: b.fingerprint},
	}
}

func (b *Broker) intakeConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.Intake(), Description: "Events that wait for handoff's pipeline",
		Subjects: []string{b.Events(">")}, Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		Discard: jetstream.DiscardNew, Retention: jetstream.WorkQueuePolicy,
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

// EnsureIntake creates the intake stream and its consumer if they are missing.
func (b *Broker) EnsureIntake(ctx context.Context) error {
	stream, err := b.ensure(ctx, b.intakeConfig())
	if err != nil {
		return err
	}
	if _, err = stream.Consumer(ctx, Durable); errors.Is(err, jetstream.ErrConsumerNotFound) {
		_, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: Durable, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxDeliver: -1, MaxAckPending: maxAckPending,
		})
	}
	if err != nil {
		return fmt.Errorf("open the consumer %s of %s: %w", Durable, b.Intake(), err)
	}
	return nil
}

// rewindIntake removes the consumer of an embedded server if a crash left events
// unacknowledged. Nobody else can be working on them, and a new consumer gets them
// at once and in order. If this fails, they come again after the ack wait.
func (b *Broker) rewindIntake(ctx context.Context) {
	consumer, err := b.JetStream.Consumer(ctx, b.Intake(), Durable)
	if err == nil && consumer.CachedInfo().NumAckPending > 0 {
		_ = b.JetStream.DeleteConsumer(ctx, b.Intake(), Durable)
	}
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
	findings, err := b.checkLog(ctx)
	return cmp.Or(err, fatalError(findings))
}

// ProbeIntake reports why an event published now would not reach the pipeline.
func (b *Broker) ProbeIntake(ctx context.Context) error {
	findings, err := b.checkIntake(ctx)
	return cmp.Or(err, fatalError(findings))
}
