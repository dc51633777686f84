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
	watchEvery    = 500 * time.Millisecond
	leaseTimeout  = 2 * time.Second
)

var errLeaseLost = errors.New("the lease on this destination could not be renewed")

// intent is the value of a lease. It is written before any attempt and says:
// whatever is still owed here may have been sent since this time. So one write
// every second or two stands for the intents of all the messages in between.
type intent struct {
	Holder string `json:"holder"`
	// Term tells one holding of the lease from the next.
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

// sighting is when a revision of a lease was first seen. It outlasts failed reads,
// or a cluster that answers only now and then would keep anyone from taking over.
type sighting struct {
	revision uint64
	at       time.Time
}

// acquire waits until a lease is free, is this replica's own, or has gone quiet.
func acquire(ctx context.Context, bucket jetstream.KeyValue, destination, replica string, seen *sighting) (*lease, error) {
	l := &lease{bucket: bucket, key: "lease." + tag(destination), holder: replica, term: rand.Text()}
	for {
		last, revision, err := l.read(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the lease: %w", err)
		}
		if l.revision = revision; revision != seen.revision {
			*seen = sighting{revision, time.Now()}
		}
		if last.Holder == "" || last.Holder == replica || time.Since(seen.at) > takeoverAfter {
			l.inherited, l.current = last, last
			if last.Clean {
				l.current.Since = time.Now()
			}
			if err := l.renew(ctx); err == nil {
				return l, nil
			} else if !taken(err) {
				return nil, fmt.Errorf("take the lease: %w", err)
			}
		}
		if !sleep(ctx, watchEvery) {
			return nil, ctx.Err()
		}
	}
}

// read returns the lease's value. With none, or none that can be read, everything is in doubt.
func (l *lease) read(ctx context.Context) (value intent, revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	entry, err := l.bucket.Get(ctx, l.key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return intent{}, 0, nil
	} else if err != nil {
		return intent{}, 0, err
	}
	_ = json.Unmarshal(entry.Value(), &value)
	return value, entry.Revision(), nil
}

// taken reports whether a write failed because another came first.
func taken(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
}

// keep renews the lease until ctx ends or the lease is lost.
func (l *lease) keep(ctx context.Context) error {
	for wait := renewEvery; sleep(ctx, wait); {
		// A renewal is seen through, or release would not know its revision.
		switch err := l.renew(context.WithoutCancel(ctx)); {
		case err == nil:
			wait = renewEvery
		case taken(err) || !l.valid():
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
	value := intent{Holder: l.holder, Term: l.term, Since: l.current.Since}
	l.mu.Unlock()
	err := l.write(ctx, value)
	if taken(err) { // Perhaps by a renewal of our own, whose reply was lost.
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

// release frees the lease. If that fails, it merely runs out.
func (l *lease) release(ctx context.Context) {
	_ = l.write(ctx, intent{Since: l.current.Since, Clean: l.current.Clean})
}

func (l *lease) write(ctx context.Context, value intent) error {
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

// advance notes, for the next write, since when an attempt may lack its receipt.
func (l *lease) advance(since time.Time, clean bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = intent{Since: since, Clean: clean}
}
