package dispatch

import (
	"context"
	"crypto/rand"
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
	pollEvery     = 500 * time.Millisecond
	leaseTimeout  = 2 * time.Second
)

var errLeaseLost = errors.New("the lease on this destination could not be renewed")

// leaseValue is what the bucket stores. Since is the time from which a message may
// have been sent without a receipt, so the next holder knows how far back to search,
// and no message needs a write of its own before it is sent.
type leaseValue struct {
	Holder string `json:"holder"`
	// Term is new each time that the lease is acquired.
	Term  string    `json:"term,omitzero"`
	Since time.Time `json:"since"`
	// Clean means that every attempt has its receipt.
	Clean bool `json:"clean"`
}

// lease is the right to send to one destination.
type lease struct {
	bucket            jetstream.KeyValue
	key, holder, term string
	revision          uint64
	// previous is what the last holder left.
	previous leaseValue

	mu      sync.Mutex
	renewed time.Time
	current leaseValue
}

// tag is a destination's name in keys, where not every character may stand.
func tag(destination string) string {
	sum := sha256.Sum256([]byte(destination))
	return hex.EncodeToString(sum[:6])
}

// lastRenewal is when the lease's latest revision was first seen. It is kept across
// failed reads, or a flaky cluster would keep anyone from taking over.
type lastRenewal struct {
	revision uint64
	at       time.Time
}

// acquire waits until a lease is free, is this replica's own, or has expired.
func acquire(ctx context.Context, bucket jetstream.KeyValue, destination, replica string, seen *lastRenewal) (*lease, error) {
	l := &lease{bucket: bucket, key: "lease." + tag(destination), holder: replica, term: rand.Text()}
	for {
		last, revision, err := l.read(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the lease: %w", err)
		}
		if l.revision = revision; revision != seen.revision {
			*seen = lastRenewal{revision, time.Now()}
		}
		if last.Holder == "" || last.Holder == replica || time.Since(seen.at) > takeoverAfter {
			l.previous, l.current = last, last
			if last.Clean {
				l.current.Since = time.Now()
			}
			if err := l.renew(ctx); err == nil {
				return l, nil
			} else if !conflict(err) {
				return nil, fmt.Errorf("take the lease: %w", err)
			}
		}
		if !sleep(ctx, pollEvery) {
			return nil, ctx.Err()
		}
	}
}

// read returns the lease's value. A missing or damaged one reads as not Clean.
func (l *lease) read(ctx context.Context) (value leaseValue, revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	entry, err := l.bucket.Get(ctx, l.key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return leaseValue{}, 0, nil
	} else if err != nil {
		return leaseValue{}, 0, err
	}
	_ = json.Unmarshal(entry.Value(), &value)
	return value, entry.Revision(), nil
}

// conflict reports whether a write failed because another came first.
func conflict(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
}

// keepAlive renews the lease until ctx ends or the lease is lost.
func (l *lease) keepAlive(ctx context.Context) error {
	for wait := renewEvery; sleep(ctx, wait); {
		// A renewal is never cancelled, or release would not know its revision.
		switch err := l.renew(context.WithoutCancel(ctx)); {
		case err == nil:
			wait = renewEvery
		case conflict(err) || !l.valid():
			return fmt.Errorf("%w: %w", errLeaseLost, err)
		default:
			wait = pollEvery
		}
	}
	return nil
}

func (l *lease) renew(ctx context.Context) error {
	start := time.Now()
	l.mu.Lock()
	value := leaseValue{Holder: l.holder, Term: l.term, Since: l.current.Since}
	l.mu.Unlock()
	err := l.write(ctx, value)
	if conflict(err) { // Perhaps by a renewal of our own, whose reply was lost.
		if last, revision, failure := l.read(ctx); failure == nil && last.Term == l.term {
			l.revision = revision
			err = l.write(ctx, value)
		}
	}
	if err == nil {
		l.mu.Lock()
		l.renewed = start
		l.mu.Unlock()
	}
	return err
}

// release frees the lease. If that fails, it expires.
func (l *lease) release(ctx context.Context) {
	_ = l.write(ctx, leaseValue{Since: l.current.Since, Clean: l.current.Clean})
}

func (l *lease) write(ctx context.Context, value leaseValue) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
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

// setUnconfirmed sets Since and Clean for the next write.
func (l *lease) setUnconfirmed(since time.Time, clean bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = leaseValue{Since: since, Clean: clean}
}
