package pipeline

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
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

// queue is a work queue on the subjects "events.<agent>", and a log for what leaves it.
type queue struct {
	Log
	t      *testing.T
	js     jetstream.JetStream
	stream jetstream.Stream
	purge  bool

	mu     sync.Mutex
	logged []string // the start of each body
}

func newQueue(t *testing.T, ackWait time.Duration) *queue {
	t.Helper()
	s := must(server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(timeout) {
		t.Fatal("the server did not start")
	}
	conn := must(nats.Connect("", nats.InProcessServer(s)))
	t.Cleanup(conn.Close)
	q := &queue{t: t, js: must(jetstream.New(conn))}
	q.stream = must(q.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "queue", Subjects: []string{"events.>"}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage,
	}))
	must(q.stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "pipeline", AckWait: ackWait}))
	return q
}

func (q *queue) publish(agent, body string) {
	must(q.js.Publish(q.t.Context(), "events."+agent, []byte(body)))
}

func (q *queue) Append(_ context.Context, it *Item) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.logged = append(q.logged, label(it))
	return nil
}

func label(it *Item) string {
	first, _, _ := bytes.Cut(it.Message.Body, []byte(" "))
	return string(first)
}

// await polls the server, which is the only one to know of deliveries and acks.
func (q *queue) await(condition func(*jetstream.ConsumerInfo) bool) {
	for deadline := time.Now().Add(timeout); !condition(must(q.stream.Consumer(q.t.Context(), "pipeline")).CachedInfo()); <-time.After(time.Millisecond) {
		if time.Now().After(deadline) {
			q.t.Error("the consumer did not get there")
			return
		}
	}
}

func allDelivered(c *jetstream.ConsumerInfo) bool { return c.NumPending == 0 }

// drain consumes until the queue is empty, and returns what was logged.
func (q *queue) drain(stage stageFunc) []string {
	ctx, stop := context.WithCancel(q.t.Context())
	go func() {
		defer stop()
		q.await(func(c *jetstream.ConsumerInfo) bool { return c.NumPending == 0 && c.NumAckPending == 0 })
	}()
	p := &Pipeline{Prepare: []Stage{stage}, Log: q}
	consumer := Consumer{Stream: "queue", Durable: "pipeline", Pipeline: func() *Pipeline { return p }, Logger: zerolog.Nop(), Purge: q.purge}
	if err := consumer.Run(ctx, q.js); err != nil {
		q.t.Error(err)
	}
	return q.logged
}

func TestCopiesOfAnEventInHandAreNotWorkedOn(t *testing.T) {
	q := newQueue(t, 10*time.Millisecond)
	q.publish("ann", "heavy")
	var prepared atomic.Int32
	q.drain(func(*Item) {
		if prepared.Add(1) == 1 {
			q.await(func(c *jetstream.ConsumerInfo) bool { return c.Delivered.Consumer >= 5 })
			if err := q.stream.DeleteMsg(t.Context(), 1); err != nil { // As its ack does, but at a known moment.
				t.Error(err)
			}
		}
	})
	if n := prepared.Load(); n != 1 {
		t.Errorf("the event was prepared %d times", n)
	}
}

func TestAnEmptyEventWithAStatusIsConsumed(t *testing.T) {
	q, statuses := newQueue(t, timeout), []string{"100", "400", "404", "408", "409", "423", "503", "any"}
	for _, status := range statuses {
		must(q.js.PublishMsg(t.Context(), &nats.Msg{Subject: "events.ann", Header: nats.Header{"Status": {status}, "Description": {"Consumer Deleted"}}}))
	}
	if logged := q.drain(func(*Item) {}); len(logged) != len(statuses) {
		t.Errorf("%d of %d events were consumed", len(logged), len(statuses))
	}
}

// The busy agent's events exceed what the backlog holds, so some are read again.
func TestAQuietAgentOvertakesABusyOne(t *testing.T) {
	const events, size = 2 * maxHeldBytes / (pullBytes / 16), pullBytes / 16
	q := newQueue(t, timeout)
	var want []string
	for n := range events {
		want = append(want, strconv.Itoa(n))
		q.publish("busy", want[n]+strings.Repeat(" ", size))
	}
	q.publish("quiet", "quiet")
	// Once a whole pull after it has been delivered, that event is in the backlog.
	for range pullMessages {
		q.publish("filler", "filler")
	}
	q.publish("last", "filler")
	var prepared []string
	var mu sync.Mutex
	logged := q.drain(func(it *Item) {
		q.await(allDelivered)
		if it.ID = it.Message.Agent; it.ID == "busy" && len(it.Message.Body) < size {
			t.Errorf("event %s has lost its body", label(it))
		}
		mu.Lock()
		defer mu.Unlock()
		prepared = append(prepared, label(it))
	})
	if ahead := slices.Index(prepared, "quiet"); ahead < 0 || ahead > 3*maxPreparers {
		t.Errorf("the quiet agent waited for %d events", ahead)
	}
	if got := slices.DeleteFunc(logged, func(s string) bool { return s == "quiet" || s == "filler" }); !slices.Equal(got, want) {
		t.Errorf("the busy agent's card got its events as %v", got)
	}
}

func TestACardKeepsItsOrderWhenALaterEventIsPreparedFirst(t *testing.T) {
	q, secondPrepared := newQueue(t, timeout), make(chan struct{})
	q.publish("ann", "first")
	q.publish("ann", "second")
	logged := q.drain(func(it *Item) {
		if label(it) == "second" {
			close(secondPrepared)
			return
		}
		select {
		case <-secondPrepared:
		case <-time.After(timeout):
			t.Error("the events were not prepared in parallel")
		}
	})
	if !slices.Equal(logged, []string{"first", "second"}) {
		t.Errorf("logged %v", logged)
	}
}

func TestTheBacklogHoldsABoundedNumberOfBytes(t *testing.T) {
	b, body := newBacklog(), make([]byte, 1<<20)
	for seq := range uint64(100) {
		b.add(&nats.Msg{Subject: "events.ann", Data: body}, &nats.MsgMetadata{Sequence: nats.SequencePair{Stream: seq}})
	}
	held := 0
	for _, e := range b.close() {
		held += len(e.msg.Data)
	}
	if held == 0 || held > maxHeldBytes {
		t.Errorf("it holds %d bytes", held)
	}
}

func TestAFullBacklogReadsOnToAQuietAgentWithoutPausing(t *testing.T) {
	q, b := newQueue(t, timeout), newBacklog()
	for range 3*pullMessages - 1 {
		q.publish("busy", "event")
	}
	q.publish("quiet", "event")
	consumer := must(q.stream.Consumer(t.Context(), "pipeline")).CachedInfo()
	var filling sync.WaitGroup
	t.Cleanup(filling.Wait)
	filling.Go(func() { _ = b.fill(t.Context(), q.js, consumer, time.Hour) })
	q.await(allDelivered)
}

func TestALoneAgentsBacklogStaysInTheQueue(t *testing.T) {
	const events = 4 * pullMessages
	q := newQueue(t, timeout)
	for range events {
		q.publish("ann", "event")
	}
	asked := must(q.js.Conn().SubscribeSync("$JS.API.STREAM.INFO.queue"))
	wait := sync.OnceFunc(func() {
		for range 8 { // Several times, the consumer has considered reading ahead.
			must(asked.NextMsg(timeout))
		}
		if c := must(q.stream.Consumer(t.Context(), "pipeline")).CachedInfo(); c.NumPending < events/2 {
			t.Errorf("only %d events are left in the queue", c.NumPending)
		}
	})
	if logged := q.drain(func(*Item) { wait() }); len(logged) != events {
		t.Errorf("%d of %d events were consumed", len(logged), events)
	}
}

func TestAPurgeTakesOnlyFinishedEventsAtTheHead(t *testing.T) {
	const events, unfinished = 40, 21
	q, held := newQueue(t, timeout), map[uint64]finishedEvent{}
	for seq := uint64(1); seq <= events; seq++ {
		q.publish("ann", "event")
		held[seq] = finishedEvent{seq: seq, ack: &nats.Msg{}}
	}
	r := &consumerRun{Consumer: &Consumer{Stream: "queue"}, js: q.js, stream: must(q.js.Stream(t.Context(), "queue"))}
	expect := func(first uint64, stillHeld int) {
		t.Helper()
		r.purgeHead(t.Context(), held)
		if got := must(q.stream.Info(t.Context())).State.FirstSeq; got != first || len(held) != stillHeld {
			t.Errorf("the queue begins at %d with %d events held, want %d and %d", got, len(held), first, stillHeld)
		}
	}
	delete(held, unfinished)
	expect(unfinished-1, events-unfinished+1)
	expect(unfinished-1, events-unfinished+1)
	held[unfinished] = finishedEvent{seq: unfinished, ack: &nats.Msg{}}
	expect(events, 1)

	config := q.stream.CachedInfo().Config
	if err := q.js.DeleteStream(t.Context(), "queue"); err != nil {
		t.Fatal(err)
	}
	must(q.js.CreateStream(t.Context(), config))
	for seq := uint64(1); seq < events; seq++ {
		q.publish("ann", "an event of another stream")
		held[seq] = finishedEvent{seq: seq, ack: &nats.Msg{}}
	}
	expect(1, events)
}

func TestWithPurgingEveryEventIsLoggedOnceAndLeavesTheQueue(t *testing.T) {
	const events = 1000
	q := newQueue(t, timeout)
	q.purge = true
	var want []string
	for n := range events {
		want = append(want, strconv.Itoa(n))
		q.publish("agent"+strconv.Itoa(n%3), want[n])
	}
	logged := q.drain(func(it *Item) { it.ID = label(it) })
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(logged)), want) {
		t.Errorf("%d events were logged", len(logged))
	}
	q.await(func(*jetstream.ConsumerInfo) bool { return must(q.stream.Info(t.Context())).State.Msgs == 0 })
}
