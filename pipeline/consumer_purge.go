package pipeline

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// purgeEvery is how long finished events are gathered while the queue is busy.
	purgeEvery = 100 * time.Millisecond
	// maxUnacked is how long a finished event may wait for those before it.
	maxUnacked = 3 * purgeEvery
	// minPurge is the fewest events that are worth a purge, which syncs several times.
	minPurge = 8
)

// finishedEvent is in the log, and still in the queue.
type finishedEvent struct {
	seq uint64
	ack *nats.Msg
	at  time.Time
}

// purgeFinished takes finished events out of the queue until their channel is closed.
// An ack costs the server an fsync, and so does a purge of any number of events.
func (r *consumerRun) purgeFinished(ctx context.Context) {
	held := map[uint64]finishedEvent{}
	remove := func(ackAfter time.Duration) {
		r.purgeHead(ctx, held)
		for seq, e := range held {
			if time.Since(e.at) >= ackAfter {
				_ = e.ack.Ack()
				delete(held, seq)
			}
		}
	}
	for tick := time.Tick(purgeEvery); ; {
		select {
		case e, open := <-r.finished:
			if !open {
				remove(0)
				return
			}
			if held[e.seq] = e; len(r.finished) == 0 && r.backlog.empty() {
				remove(0)
			}
		case <-tick:
			remove(maxUnacked)
		}
	}
}

// purgeHead purges the held events with which the queue begins. It names only sequences
// that are held, so it cannot remove an event that is unfinished or was never delivered.
func (r *consumerRun) purgeHead(ctx context.Context, held map[uint64]finishedEvent) {
	if len(held) <= minPurge {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := r.js.Stream(ctx, r.Stream)
	if err != nil || !stream.CachedInfo().Created.Equal(r.stream.CachedInfo().Created) { // A new stream reuses sequences.
		return
	}
	first := stream.CachedInfo().State.FirstSeq
	end := first
	// The last one stays, as to purge a stream empty the server replaces its folder.
	for held[end].ack != nil && held[end+1].ack != nil {
		end++
	}
	if end-first < minPurge || stream.Purge(ctx, jetstream.WithPurgeSequence(end)) != nil {
		return
	}
	for seq := first; seq < end; seq++ {
		delete(held, seq)
	}
}
