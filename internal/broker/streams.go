package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const ackWait = 10 * time.Second

// The log denies purges but not deletes, which erasure needs.
func (b *Broker) logConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.Log(), Description: "Every record of handoff, a subject for each card",
		Subjects: []string{b.Records(">")}, Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		Discard: jetstream.DiscardNew, DenyPurge: true,
	}
}

func (b *Broker) intakeConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.Intake(), Description: "Events that wait for handoff's pipeline",
		Subjects: []string{b.Events(">")}, Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		Discard: jetstream.DiscardNew, Retention: jetstream.WorkQueuePolicy,
	}
}

// ensure creates a stream if it is missing, and never rewrites one that exists.
func (b *Broker) ensure(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.JetStream.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = b.JetStream.CreateStream(ctx, want)
	}
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", want.Name, err)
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
			Durable: Durable, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxDeliver: -1, MaxAckPending: 10_000,
		})
	}
	if err != nil {
		return fmt.Errorf("open the consumer %s of %s: %w", Durable, b.Intake(), err)
	}
	return nil
}

func (b *Broker) ensureState(ctx context.Context) (jetstream.KeyValue, error) {
	bucket, err := b.JetStream.KeyValue(ctx, b.State())
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = b.JetStream.CreateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket: b.State(), Description: "Leases and checkpoints of handoff", Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open the bucket %s: %w", b.State(), err)
	}
	return bucket, nil
}
