package pipeline

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

const timeout = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// queue returns a work queue, on the subject "events", whose messages come again
// almost at once.
func queue(t *testing.T) (jetstream.JetStream, jetstream.Stream) {
	t.Helper()
	s := must(server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(timeout) {
		t.Fatal("the server did not start")
	}
	conn := must(nats.Connect("", nats.InProcessServer(s)))
	t.Cleanup(conn.Close)
	js := must(jetstream.New(conn))
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "queue", Subjects: []string{"events"}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage,
	}))
	must(stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "pipeline", AckWait: 10 * time.Millisecond}))
	return js, stream
}

// sink is a log that takes everything.
type sink struct{ Log }

func (sink) Append(context.Context, *Item) error { return nil }

func TestCopiesOfAnAcknowledgedEventAreNotWorkedOn(t *testing.T) {
	js, stream := queue(t)
	ctx, stop := context.WithTimeout(t.Context(), timeout)
	defer stop()
	var worked []string
	stage := stageFunc(func(it *Item) {
		if worked = append(worked, string(it.Message.Body)); len(worked) > 1 {
			stop()
			return
		}
		for ctx.Err() == nil && must(stream.Consumer(t.Context(), "pipeline")).CachedInfo().Delivered.Consumer < 5 {
			continue // The event outlasts several ack waits.
		}
		if err := stream.DeleteMsg(ctx, 1); err != nil { // As its ack does, but at a known moment.
			t.Error(err)
		}
		must(js.Publish(ctx, "events", []byte("next")))
	})
	must(js.Publish(ctx, "events", []byte("heavy")))
	p := &Pipeline{Prepare: []Stage{stage}, Log: sink{}}
	consumer := Consumer{Stream: "queue", Durable: "pipeline", Pipeline: func() *Pipeline { return p }, Logger: zerolog.Nop()}
	if err := consumer.Run(ctx, js); err != nil || !slices.Equal(slices.Compact(worked[1:]), []string{"next"}) {
		t.Errorf("error %v after working on %q", err, worked)
	}
}
