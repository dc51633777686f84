package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// breakerDelay is how long appends may go unanswered before the breaker opens.
	breakerDelay = 150 * time.Millisecond
	// breakerPoll is the time between questions to the leader while it is open.
	breakerPoll = 100 * time.Millisecond
)

var errNoQuorum = errors.New("its leader has not heard from a majority")

// breaker holds appends back from a replicated log whose leader has stopped
// answering them, until a leader has heard from a majority again.
//
// A leader that a partition has cut off goes on taking writes that it cannot
// commit. Once the partition heals, NATS undoes them one at a time, about two
// seconds for each, and until then that node has no current copy of the log.
type breaker struct {
	// cluster returns the state of the log's servers.
	cluster func(context.Context) (*jetstream.ClusterInfo, error)
	// asking is held by the one append that polls the leader.
	asking chan struct{}

	mu sync.Mutex
	// unansweredSince is when the first append since the last ack was sent.
	unansweredSince time.Time
}

func newBreaker(cluster func(context.Context) (*jetstream.ClusterInfo, error)) *breaker {
	return &breaker{cluster: cluster, asking: make(chan struct{}, 1)}
}

// silence returns how long appends have gone unanswered.
func (b *breaker) silence() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unansweredSince.IsZero() {
		return 0
	}
	return time.Since(b.unansweredSince)
}

// reset closes the breaker. Call it for every append that is acknowledged.
func (b *breaker) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unansweredSince = time.Time{}
}

// admit waits until an append may be sent, and counts it as unanswered.
func (b *breaker) admit(ctx context.Context) error {
	if b.silence() > breakerDelay {
		if err := b.awaitQuorum(ctx); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unansweredSince.IsZero() {
		b.unansweredSince = time.Now()
	}
	return nil
}

func (b *breaker) awaitQuorum(ctx context.Context) error {
	select {
	case b.asking <- struct{}{}:
		defer func() { <-b.asking }()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", errNoQuorum, ctx.Err())
	}
	for silence := b.silence(); silence > breakerDelay; silence = b.silence() {
		if cluster, err := b.cluster(ctx); err == nil && hasQuorum(cluster, silence) {
			b.reset()
			break
		}
		select {
		case <-time.After(breakerPoll):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", errNoQuorum, ctx.Err())
		}
	}
	return nil
}

// hasQuorum reports whether a leader has heard from a majority within some time.
func hasQuorum(cluster *jetstream.ClusterInfo, within time.Duration) bool {
	if cluster == nil { // The stream has been moved to a single server.
		return true
	}
	heard := 1
	for _, peer := range cluster.Replicas {
		if !peer.Offline && peer.Active > 0 && peer.Active < within { // Zero is never.
			heard++
		}
	}
	return cluster.Leader != "" && 2*heard > len(cluster.Replicas)+1
}
