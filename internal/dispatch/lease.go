package dispatch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A holder starts nothing later than validFor after its last renewal began, and
// another takes over only when it has seen no renewal for takeoverAfter. Each
// measures on its own clock, so clocks need not agree.
const (
	renewEvery    = 1500 * time.Millisecond
	validFor      = 5 * time.Second
	takeoverAfter = 7 * time.Second
	watchEvery    = 500 * time.Millisecond
)

var errLeaseLost = errors.New("the lease on this destination could not be renewed")

// intent is the value of a lease. It is written before any attempt and says:
// whatever is still owed here may have been sent since this time. So one write
// every second or two stands for the intents of all the messages in between.
type intent struct {
	Holder string    `json:"holder"`
	Since  time.Time `json:"since"`
	// Clean means that every attempt has its receipt.
	Clean bool `json:"clean"`
}

// lease is the right to send to one destination.
type lease struct {
	bucket      jetstream.KeyValue
	key, holder string
	revision    uint64
	// inherited is what the last holder left.
	inherited intent

	mu      sync.Mutex
	renewed time.Time
	current intent
}

// tag is a destination's name in keys, where not every character may stand.
func tag(destination string) string {
	sum := sha256.Sum256([]byte(destination))
	return hex.EncodeToString(sum[:6])
}

// acquire waits until a lease is free, is this replica's own, or has gone quiet.
func acquire(ctx context.Context, bucket jetstream.KeyValue, destination, replica string) (*lease, error) {
	l := &lease{bucket: bucket, key: "lease." + tag(destination), holder: replica}
	for seenAt := time.Now(); ; {
		// With no value, or none that can be read, everything is in doubt.
		last, revision := intent{}, uint64(0)
		switch entry, err := bucket.Get(ctx, l.key); {
		case err == nil:
			revision = entry.Revision()
			_ = json.Unmarshal(entry.Value(), &last)
		case !errors.Is(err, jetstream.ErrKeyNotFound):
			return nil, fmt.Errorf("read the lease: %w", err)
		}
		if revision != l.revision {
			l.revision, seenAt = revision, time.Now()
		}
		if last.Holder == "" || last.Holder == replica || time.Since(seenAt) > takeoverAfter {
			l.inherited, l.current = last, last
			if last.Clean {
				l.current.Since = time.Now()
			}
			if err := l.renew(ctx); err == nil {
				return l, nil
			} else if !errors.Is(err, jetstream.ErrKeyExists) {
				return nil, fmt.Errorf("take the lease: %w", err)
			}
		}
		if !sleep(ctx, watchEvery) {
			return nil, ctx.Err()
		}
	}
}

// keep renews the lease until ctx ends or the lease is lost.
func (l *lease) keep(ctx context.Context) error {
	for wait := renewEvery; sleep(ctx, wait); {
		// A renewal is seen through, or release would not know its revision.
		switch err := l.renew(context.WithoutCancel(ctx)); {
		case err == nil:
			wait = renewEvery
		case errors.Is(err, jetstream.ErrKeyExists) || !l.valid():
			return fmt.Errorf("%w: %w", errLeaseLost, err)
		default:
			wait = watchEvery
		}
	}
	return nil
}

func (l *lease) renew(ctx context.Context) error {
	start := time.Now()
	l.mu.Lock()
	value := intent{Holder: l.holder, Since: l.current.Since}
	l.mu.Unlock()
	err := l.write(ctx, value)
	if err == nil {
		l.mu.Lock()
		l.renewed = start
		l.mu.Unlock()
	}
	return err
}

// release frees the lease. If that fails, it merely runs out.
func (l *lease) release(ctx context.Context) {
	_ = l.write(ctx, intent{Since: l.current.Since, Clean: l.current.Clean})
}

func (l *lease) write(ctx context.Context, value intent) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var revision uint64
	if l.revision == 0 {
		revision, err = l.bucket.Create(ctx, l.key, data)
	} else {
		revision, err = l.bucket.Update(ctx, l.key, data, l.revision)
	}
	if err == nil {
		l.revision = revision
	}
	return err
}

// valid reports whether an attempt may start now.
func (l *lease) valid() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewed) < validFor
}

// advance notes, for the next write, since when an attempt may lack its receipt.
func (l *lease) advance(since time.Time, clean bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = intent{Since: since, Clean: clean}
}
