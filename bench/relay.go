//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/broker"
)

// relayReady is the file by which the relay says that it takes events.
const relayReady = "ready"

// relay is the floor: it posts each event from the work queue as it is, and acks.
func relay(ctx context.Context, folder, listen, slackURL string) error {
	names := broker.Config{}.Names()
	server, err := broker.Start(broker.Embedded{
		Names: names, Store: folder, Listen: listen, Sync: 2 * time.Minute, Agents: broker.Agents{Anyone: true}, Logger: zerolog.Nop(),
	})
	if err != nil {
		return err
	}
	defer server.Close()
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: names.Intake(), Subjects: []string{names.Events(">")}, Retention: jetstream.WorkQueuePolicy})
	if err != nil {
		return err
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: broker.Durable})
	if err != nil {
		return err
	}
	events := make(chan jetstream.Msg)
	for range 64 {
		go func() {
			for event := range events {
				if _, err := call(slackURL, event.Data()); err == nil {
					_ = event.Ack()
				}
			}
		}()
	}
	if _, err := consumer.Consume(func(event jetstream.Msg) { events <- event }); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, relayReady), nil, 0o600); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
