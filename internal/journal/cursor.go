package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	scanMessages  = 4096
	scanBuffer    = 4 << 20
	scanHeartbeat = time.Second
	// openTries is how often a cursor asks for a consumer before it gives up.
	openTries = 8
)

// cursor reads the log in order, through a consumer that it replaces whenever
// that falls silent or skips a message.
//
// The client's ordered consumer does the same, but asks for one name again and
// again. A cluster may have placed that name on a node that has just died, and
// the reader then waits until the node is back.
type cursor struct {
	log *Log
	// from is the sequence to go on from, and taken counts the consumer's messages.
	from, taken uint64
	messages    jetstream.MessagesContext
	stop        func()
}

func (c *cursor) next(ctx context.Context) (jetstream.Msg, *jetstream.MsgMetadata, error) {
	var failure error
	for range openTries {
		if c.messages == nil {
			failure = c.open(ctx)
		}
		if c.messages != nil {
			msg, meta, err := c.take()
			if err == nil {
				return msg, meta, nil
			}
			failure = err
			c.close()
		}
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
	}
	return nil, nil, fmt.Errorf("read the log: %w", failure)
}

func (c *cursor) take() (jetstream.Msg, *jetstream.MsgMetadata, error) {
	msg, err := c.messages.Next()
	if err != nil {
		return nil, nil, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return nil, nil, err
	}
	if c.taken++; meta.Sequence.Consumer != c.taken {
		return nil, nil, errors.New("a message was lost on its way")
	}
	c.from = meta.Sequence.Stream + 1
	return msg, meta, nil
}

func (c *cursor) open(ctx context.Context) error {
	// A lone server that is slow to answer is busy, and asking again would not help.
	timeout := 4 * requestTimeout
	if c.log.replicated {
		timeout = scanHeartbeat
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	name := rand.Text()
	consumer, err := c.log.stream.CreateConsumer(limited, jetstream.ConsumerConfig{
		Name: name, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: c.from,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: time.Minute, Replicas: 1, MemoryStorage: true,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(min(scanMessages, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, scanMessages)), scanBuffer),
		jetstream.PullHeartbeat(scanHeartbeat), jetstream.PullExpiry(10*scanHeartbeat), jetstream.WithMessagesErrOnMissingHeartbeat(true))
	if err != nil {
		return err
	}
	detach := context.AfterFunc(ctx, messages.Stop)
	c.messages, c.taken, c.stop = messages, 0, func() {
		detach()
		messages.Stop()
		// The server would otherwise wake the consumer for every append until it expires.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), scanHeartbeat/4)
		defer cancel()
		_ = c.log.stream.DeleteConsumer(ctx, name)
	}
	return nil
}

func (c *cursor) close() {
	if c.messages != nil {
		c.stop()
		c.messages = nil
	}
}
