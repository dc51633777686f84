package dispatch

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// bucket is a key-value store of one key, in virtual time.
type bucket struct {
	jetstream.KeyValue
	mu sync.Mutex
	stored
	// loseReplies makes writes take effect and fail.
	loseReplies int
}

type stored struct {
	jetstream.KeyValueEntry
	value    []byte
	revision uint64
}

func (e stored) Value() []byte    { return e.value }
func (e stored) Revision() uint64 { return e.revision }

func (b *bucket) Get(context.Context, string) (jetstream.KeyValueEntry, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.revision == 0 {
		return nil, jetstream.ErrKeyNotFound
	}
	return b.stored, nil
}

func (b *bucket) Create(ctx context.Context, key string, value []byte, _ ...jetstream.KVCreateOpt) (uint64, error) {
	return b.Update(ctx, key, value, 0)
}

func (b *bucket) Update(_ context.Context, _ string, value []byte, revision uint64) (uint64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if revision != b.revision {
		return 0, jetstream.ErrKeyRevisionMismatch
	}
	b.value, b.revision = value, b.revision+1
	if b.loseReplies--; b.loseReplies >= 0 {
		return 0, context.DeadlineExceeded
	}
	return b.revision, nil
}

func mustAcquire(t *testing.T, b *bucket, replica string) *lease {
	t.Helper()
	l, err := acquire(t.Context(), b, "oncall", replica, new(lastRenewal))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestALeaseIsTakenOverOnlyAfterItHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, since := &bucket{}, time.Now()
		first := mustAcquire(t, b, "first")
		first.setUnconfirmed(since, false)
		if err := first.renew(t.Context()); err != nil {
			t.Fatal(err)
		}
		second := mustAcquire(t, b, "second")
		if first.valid() || second.previous.Clean || !second.previous.Since.Equal(since) {
			t.Errorf("the first may still send: %t; the second inherits %+v", first.valid(), second.previous)
		}
		if err := first.keepAlive(t.Context()); !errors.Is(err, errLeaseLost) {
			t.Errorf("the first goes on with %v", err)
		}
	})
}

func TestALeaseThatIsOwnOrReleasedIsTakenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := &bucket{}, time.Now()
		mustAcquire(t, b, "first")
		restarted := mustAcquire(t, b, "first")
		restarted.setUnconfirmed(began, true)
		restarted.release(t.Context())
		second := mustAcquire(t, b, "second")
		if restarted.previous.Clean || !second.previous.Clean || time.Since(began) > 0 {
			t.Errorf("after %s, a crash left %+v and a release %+v", time.Since(began), restarted.previous, second.previous)
		}
	})
}

func TestALeaseOutlastsALostReplyAndARival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bucket{}
		held := mustAcquire(t, b, "first")
		b.loseReplies = 1
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		kept := make(chan error)
		go func() { kept <- held.keepAlive(ctx) }()
		_, rival := acquire(ctx, b, "oncall", "second", new(lastRenewal))
		if err := <-kept; err != nil || rival == nil {
			t.Errorf("the holder ends with %v, and the rival with %v", err, rival)
		}
	})
}
