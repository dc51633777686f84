package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// minBatch is the fewest appends that are worth a batch, for which the server
	// syncs about eleven times.
	minBatch = 16
	maxBatch = 256
	// maxBatchedSize keeps a batch small, and clear of the limits on one message.
	maxBatchedSize = 64 << 10
	// maxLinger bounds the wait for a larger batch during a burst.
	maxLinger = 20 * time.Millisecond
)

// BatchAppends lets appends that wait at the same time share their fsyncs, as one
// of JetStream's atomic batches. That pays off only on a single server that syncs
// every write. Call it before any append.
func (l *Log) BatchAppends() { l.batcher = &batcher{log: l} }

// batcher writes in rounds: the appends that come during one make up the next.
// Only in a burst, just after a batch, do they wait for others to come.
type batcher struct {
	log *Log

	mu      sync.Mutex
	queue   []*queuedAppend
	writing bool
}

type queuedAppend struct {
	ctx      context.Context
	msg      *nats.Msg
	previous uint64
	result   chan appendResult
}

type appendResult struct {
	seq uint64
	err error
}

func (b *batcher) publish(ctx context.Context, msg *nats.Msg, previous uint64) (uint64, error) {
	a := &queuedAppend{ctx, msg, previous, make(chan appendResult, 1)}
	b.mu.Lock()
	b.queue = append(b.queue, a)
	if !b.writing {
		b.writing = true
		go b.writeRounds()
	}
	b.mu.Unlock()
	select {
	case result := <-a.result:
		return result.seq, result.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (b *batcher) writeRounds() {
	for round := b.nextRound(); len(round) > 0; round = b.nextRound() {
		var singles sync.WaitGroup
		rest := b.writeBatch(round)
		for _, a := range rest {
			singles.Go(func() {
				seq, err := b.log.publishOne(a.ctx, a.msg)
				a.result <- appendResult{seq, err}
			})
		}
		singles.Wait()
		if len(rest) < len(round) {
			b.linger()
		}
	}
}

// linger waits while appends keep coming. A batch costs as many syncs whatever its size.
func (b *batcher) linger() {
	for seen, start := 0, time.Now(); time.Since(start) < maxLinger; time.Sleep(time.Millisecond) {
		b.mu.Lock()
		queued := len(b.queue)
		b.mu.Unlock()
		if queued == seen || queued >= maxBatch {
			return
		}
		seen = queued
	}
}

func (b *batcher) nextRound() []*queuedAppend {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(b.queue), maxBatch)
	round := slices.Clone(b.queue[:n])
	b.queue, b.writing = slices.Delete(b.queue, 0, n), n > 0
	return round
}

// writeBatch writes what it can of a round as one batch, and returns the rest.
// The server takes all of a batch or nothing. After a conflict, the batch is sent
// again without the appends that caused it. After any other refusal, each append
// is left to get its own answer.
func (b *batcher) writeBatch(round []*queuedAppend) (rest []*queuedAppend) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), requestTimeout, errNoReply)
	defer cancel()
	subjects := map[string]bool{}
	batch, rest := partition(round, func(a *queuedAppend) bool {
		repeated := subjects[a.msg.Subject]
		subjects[a.msg.Subject] = true
		return !repeated && len(a.msg.Data) <= maxBatchedSize && a.ctx.Err() == nil
	})
	err := b.commit(ctx, batch)
	if errorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		var stale []*queuedAppend
		batch, stale = partition(batch, func(a *queuedAppend) bool {
			last, err := b.log.Last(ctx, strings.TrimPrefix(a.msg.Subject, b.log.prefix))
			return err == nil && last == a.previous
		})
		rest, err = append(stale, rest...), b.commit(ctx, batch)
	}
	if errors.Is(err, errSmallBatch) || errorCode(err) != 0 {
		return append(batch, rest...)
	} else if err != nil {
		for _, a := range batch {
			a.result <- appendResult{err: err}
		}
	}
	return rest
}

var errSmallBatch = errors.New("too few appends for a batch")

// commit sends a batch. If that is stored, it gives each append its sequence.
func (b *batcher) commit(ctx context.Context, batch []*queuedAppend) error {
	if len(batch) < minBatch {
		return errSmallBatch
	}
	id := rand.Text()[:12] // It is stored with each record.
	var last uint64
	for i, a := range batch {
		msg := &nats.Msg{Subject: a.msg.Subject, Header: maps.Clone(a.msg.Header), Data: a.msg.Data}
		msg.Header.Set("Nats-Batch-Id", id)
		msg.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		var err error
		if i < len(batch)-1 {
			err = b.log.js.Conn().PublishMsg(msg)
		} else {
			msg.Header.Set("Nats-Batch-Commit", "1")
			last, err = b.log.publishOne(ctx, msg)
		}
		if err != nil {
			return err
		}
	}
	for _, a := range slices.Backward(batch) {
		a.result <- appendResult{seq: last}
		last--
	}
	return nil
}

func partition[T any](all []T, keep func(T) bool) (kept, others []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		} else {
			others = append(others, one)
		}
	}
	return kept, others
}
