package pipeline

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

const (
	// lanes is how many appends are in flight. One card's events share a lane,
	// and so keep their order.
	lanes     = 64
	laneDepth = 4
	// prefetch is small enough to be worked off well within an ack wait.
	prefetch   = 256
	heartbeat  = time.Second
	retryDelay = time.Second
	// drainTimeout is how long fetched messages may still take once ctx has ended.
	drainTimeout = 5 * time.Second
)

// Consumer feeds a pipeline from a JetStream work queue. It acknowledges a
// message only when the log has, and never gives one up.
type Consumer struct {
	// Stream and Durable name the queue and its pull consumer, which must exist.
	// The last token of a message's subject is its agent.
	Stream, Durable string
	// Pipeline returns the one in force. It is asked for each message.
	Pipeline func() *Pipeline
	Logger   zerolog.Logger
}

type job struct {
	msg      jetstream.Msg
	item     *Item
	pipeline *Pipeline
}

// Run consumes until ctx ends, then finishes the messages in hand and returns
// nil. It returns an error when the queue stops answering; run it again then.
func (c *Consumer) Run(ctx context.Context, js jetstream.JetStream) error {
	stream, err := js.Stream(ctx, c.Stream)
	if err != nil {
		return fmt.Errorf("open the intake: %w", err)
	}
	consumer, err := stream.Consumer(ctx, c.Durable)
	if err != nil {
		return fmt.Errorf("open the intake: %w", err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(prefetch), jetstream.PullHeartbeat(heartbeat), jetstream.PullExpiry(10*heartbeat))
	if err != nil {
		return fmt.Errorf("open the intake: %w", err)
	}
	defer messages.Stop()

	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() {
		messages.Drain()
		time.AfterFunc(drainTimeout, func() { abandon(); messages.Stop() })
	})()

	var running, inLanes sync.WaitGroup
	defer running.Wait()
	var queues [lanes]chan job
	for i := range queues {
		queue := make(chan job, laneDepth)
		queues[i] = queue
		defer close(queue)
		running.Go(func() {
			for j := range queue {
				c.acknowledge(j.msg, j.pipeline.commit(work, j.item))
				inLanes.Done()
			}
		})
	}

	seed, created := maphash.MakeSeed(), stream.CachedInfo().Created
	for {
		msg, err := messages.Next()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("read the intake: %w", err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			c.acknowledge(msg, err)
			continue
		}
		if meta.NumDelivered > 1 && alreadyAcked(work, stream, meta.Sequence.Stream) {
			continue // With no ack, so that being wrong costs only another delivery.
		}
		j := job{msg: msg, pipeline: c.Pipeline()}
		switch j.item, err = j.pipeline.Try(work, message(msg, meta, created)); {
		case err != nil:
			c.acknowledge(msg, err)
		case j.item.Keys.Target != "":
			// Only the log can tell which card a withdrawal by event id is about, so it
			// has no lane. It keeps its order by going alone.
			inLanes.Wait()
			c.acknowledge(msg, j.pipeline.commit(work, j.item))
		default:
			inLanes.Add(1)
			queues[maphash.String(seed, j.item.ID)%lanes] <- j
		}
	}
}

// alreadyAcked reports whether a message has been acknowledged since this copy of it was
// sent. When heavy events outlast their ack wait, copies pile up, and working
// through each would keep new events waiting.
func alreadyAcked(ctx context.Context, queue jetstream.Stream, seq uint64) bool {
	ctx, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	_, err := queue.GetMsg(ctx, seq)
	return errors.Is(err, jetstream.ErrMsgNotFound)
}

func message(msg jetstream.Msg, meta *jetstream.MsgMetadata, streamCreated time.Time) Message {
	subject := msg.Subject()
	return Message{
		Header: msg.Headers(), Body: msg.Data(), ReceivedAt: meta.Timestamp,
		Agent:    subject[strings.LastIndexByte(subject, '.')+1:],
		Position: fmt.Sprintf("%013d-%012d", streamCreated.UnixMilli(), meta.Sequence.Stream),
	}
}

// acknowledge acks a message, or after a failure naks it. If that fails too, the
// message comes again after its ack wait, and its position tells what was done.
func (c *Consumer) acknowledge(msg jetstream.Msg, failure error) {
	if failure == nil {
		_ = msg.Ack()
		return
	}
	c.Logger.Warn().Err(failure).Msg("an event stays in the intake for another try")
	_ = msg.NakWithDelay(retryDelay)
}
