package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/pull"
)

const (
	pullMessages = 4096
	pullBytes    = 4 << 20
	// maxAttempts is how many consumers in a row may fail before a cursor gives up.
	maxAttempts = 8
	// A replicated log's consumer is given up quickly, as another may land on a
	// node that works. A lone server that is slow is busy, and is waited for.
	replicatedOpenTimeout = time.Second
	singleOpenTimeout     = 4 * requestTimeout
	deleteTimeout         = 250 * time.Millisecond
)

// errStop ends a cursor's reading without an error.
var errStop = errors.New("stop reading")

// cursor reads the log in order, through a consumer that it replaces whenever
// that falls silent, falls behind or skips a message.
//
// The client's ordered consumer does the same, but asks for one name again and
// again. A cluster may have placed that name on a node that has just died, and
// the reader then waits until the node is back.
type cursor struct {
	log *Log
	// from is the sequence to go on from.
	from  uint64
	visit func(*nats.Msg, *nats.MsgMetadata) error

	// visitErr is the error with which visit ended the reading.
	visitErr error
	failures int
}

// run calls visit until that returns an error, or ctx ends.
func (c *cursor) run(ctx context.Context) error {
	for {
		err := c.consume(ctx)
		c.failures++
		switch {
		case errors.Is(c.visitErr, errStop):
			return nil
		case c.visitErr != nil:
			return c.visitErr
		case ctx.Err() != nil:
			return ctx.Err()
		case c.failures == maxAttempts:
			return fmt.Errorf("read the log: %w", err)
		}
	}
}

// consume reads through one consumer until something fails.
func (c *cursor) consume(ctx context.Context) error {
	consumer, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() {
		// The server would otherwise wake the consumer for every append until it expires.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
		defer cancel()
		_ = c.log.stream.DeleteConsumer(ctx, consumer.Name)
	}()
	puller, err := pull.New(c.log.js, consumer, pullMessages, pullBytes)
	if err != nil {
		return err
	}
	defer puller.Close()
	var taken uint64
	take := func(msg *nats.Msg, meta *nats.MsgMetadata) error {
		if taken++; meta.Sequence.Consumer != taken {
			return errors.New("a message was lost on its way")
		}
		c.from, c.failures = meta.Sequence.Stream+1, 0
		c.visitErr = c.visit(msg, meta)
		return c.visitErr
	}
	// A cluster may place the consumer on a node that is catching up after a
	// partition. That node answers every pull, and has nothing for half a minute.
	for tail := uint64(0); ; {
		before := taken
		if err := puller.Pull(ctx, take); err != nil {
			return err
		}
		c.failures = 0
		if taken > before || !c.log.replicated() {
			continue
		}
		if tail >= c.from {
			return errors.New("the consumer's node is behind the leader")
		}
		tail, _ = c.log.tailFrom(ctx, c.from) // With no leader, there is nothing to be behind.
	}
}

func (c *cursor) open(ctx context.Context) (*jetstream.ConsumerInfo, error) {
	timeout := singleOpenTimeout
	if c.log.replicated() {
		timeout = replicatedOpenTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A request that went out on a connection that then broke will get no reply.
	conn := c.log.js.Conn()
	reconnected := conn.StatusChanged(nats.CONNECTED)
	defer conn.RemoveStatusListener(reconnected) // This closes the channel.
	go func() {
		<-reconnected
		cancel()
	}()
	consumer, err := c.log.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Name: rand.Text(), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: c.from,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: time.Minute, Replicas: 1, MemoryStorage: true,
	})
	if err != nil {
		return nil, err
	}
	return consumer.CachedInfo(), nil
}
