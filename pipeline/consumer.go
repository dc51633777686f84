package pipeline

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
)

const (
	// maxPreparers bounds the events that go through the stages at once.
	maxPreparers = 8
	// lanes is how many appends are in flight. One card's events share a lane,
	// and so keep their order.
	lanes     = 64
	laneDepth = 4
	// maxLaneBytes bounds the prepared events that wait for the log.
	maxLaneBytes = 8 << 20

	requestTimeout = 4 * time.Second
	retryDelay     = time.Second
	// drainTimeout is how long started events may still take once ctx has ended.
	drainTimeout = 5 * time.Second
)

// Consumer feeds a pipeline from a JetStream work queue. It acknowledges a
// message only when the log has, and never gives one up.
//
// Events are prepared in parallel. Agents share that work equally by bytes, and
// each card's events reach the log in the order of the queue.
type Consumer struct {
	// Stream and Durable name the queue and its pull consumer, which must exist.
	// The last token of a message's subject is its agent.
	Stream, Durable string
	// Pipeline returns the one in force. It is asked for each message.
	Pipeline func() *Pipeline
	Logger   zerolog.Logger
	// Purge has finished events purged from a busy queue together, in place of an
	// ack for each. That pays off on a server that syncs every write.
	Purge bool
}

// Run consumes until ctx ends, then finishes the events that it has started,
// hands back the rest and returns nil. It returns an error when the queue stops
// answering; run it again then.
func (c *Consumer) Run(ctx context.Context, js jetstream.JetStream) error {
	stream, err := js.Stream(ctx, c.Stream)
	if err != nil {
		return fmt.Errorf("open the intake: %w", err)
	}
	consumer, err := stream.Consumer(ctx, c.Durable)
	if err != nil {
		return fmt.Errorf("open the intake: %w", err)
	}
	r := &consumerRun{
		Consumer: c, js: js, stream: stream, backlog: newBacklog(),
		seed: maphash.MakeSeed(), laneBytes: semaphore.NewWeighted(maxLaneBytes),
	}
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var preparers, committers, purger sync.WaitGroup
	if c.Purge {
		r.finished = make(chan finishedEvent, pullMessages)
		purger.Go(func() { r.purgeFinished(work) })
		defer purger.Wait()
		defer close(r.finished)
	}
	for i := range r.lanes {
		r.lanes[i] = make(chan *event, laneDepth)
		committers.Go(func() {
			for e := range r.lanes[i] {
				r.commit(work, e)
			}
		})
	}
	for range min(max(runtime.GOMAXPROCS(0), 2), maxPreparers) {
		preparers.Go(func() {
			for e := r.backlog.next(); e != nil; e = r.backlog.next() {
				r.process(work, e)
			}
		})
	}

	err = r.backlog.fill(ctx, js, consumer.CachedInfo(), checkEvery)

	defer time.AfterFunc(drainTimeout, abandon).Stop()
	for _, e := range r.backlog.close() {
		_ = e.msg.Nak() // Otherwise it comes again after its ack wait.
	}
	preparers.Wait()
	for _, lane := range r.lanes {
		close(lane)
	}
	committers.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("read the intake: %w", err)
}

// consumerRun is the state of one call of [Consumer.Run].
type consumerRun struct {
	*Consumer
	js        jetstream.JetStream
	stream    jetstream.Stream
	backlog   *backlog
	lanes     [lanes]chan *event
	seed      maphash.Seed
	laneBytes *semaphore.Weighted
	finished  chan finishedEvent // nil without Purge
}

// process prepares an event, and puts it in its card's lane once the agent's
// earlier events are in theirs.
func (r *consumerRun) process(ctx context.Context, e *event) {
	defer close(e.ordered)
	err := r.prepare(ctx, e)
	<-e.turn
	if err == nil {
		err = r.laneBytes.Acquire(ctx, e.laneWeight())
	}
	switch {
	case err != nil:
		r.finish(e, err)
	case e.item.Keys.Target != "":
		// Only the log can tell which card a withdrawal by event id is about, so it
		// has no lane. It waits for all of the agent's appends instead.
		e.agent.committing.Wait()
		e.agent.committing.Add(1)
		r.commit(ctx, e)
	default:
		e.agent.committing.Add(1)
		r.lanes[maphash.String(r.seed, e.item.ID)%lanes] <- e
	}
}

// errAlreadyAcked means that an event has left the queue since this copy of it was sent.
var errAlreadyAcked = errors.New("the event has been acknowledged")

func (r *consumerRun) prepare(ctx context.Context, e *event) (err error) {
	m := Message{
		Header: e.msg.Header, Body: e.msg.Data, Agent: e.agent.name, ReceivedAt: e.meta.Timestamp,
		Position: fmt.Sprintf("%013d-%012d", r.stream.CachedInfo().Created.UnixMilli(), e.meta.Sequence.Stream),
	}
	if e.evicted || e.meta.NumDelivered > 1 {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		switch stored, err := r.stream.GetMsg(ctx, e.meta.Sequence.Stream); {
		case errors.Is(err, jetstream.ErrMsgNotFound):
			return errAlreadyAcked
		case e.evicted && err != nil:
			return fmt.Errorf("read the intake: %w", err)
		case e.evicted:
			m.Header, m.Body = stored.Header, stored.Data
		}
	}
	e.pipeline = r.Pipeline()
	e.item, err = e.pipeline.Try(ctx, m)
	return err
}

func (r *consumerRun) commit(ctx context.Context, e *event) {
	r.finish(e, e.pipeline.commit(ctx, e.item))
	r.laneBytes.Release(e.laneWeight())
	e.agent.committing.Done()
}

// finish acks a message, or after a failure naks it. If that fails too, the
// message comes again after its ack wait, and its position tells what was done.
func (r *consumerRun) finish(e *event, failure error) {
	r.backlog.remove(e)
	switch {
	case failure == nil && r.Purge:
		r.finished <- finishedEvent{e.meta.Sequence.Stream, &nats.Msg{Reply: e.msg.Reply, Sub: e.msg.Sub}, time.Now()}
	case failure == nil:
		_ = e.msg.Ack()
	case errors.Is(failure, errAlreadyAcked): // No ack, so that being wrong costs only another delivery.
	default:
		r.Logger.Warn().Err(failure).Msg("an event stays in the intake for another try")
		_ = e.msg.NakWithDelay(retryDelay)
	}
}
