// Package retry repeats a client's requests to the service, with backoff.
package retry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 3 * time.Second
)

// ErrNotYet asks for another attempt although nothing went wrong, as after a long poll.
var ErrNotYet = errors.New("no answer yet")

// TemporaryError is a failure that is worth a retry.
type TemporaryError struct {
	Err error
	// After is the least delay that the service asked for.
	After time.Duration
}

func (e TemporaryError) Error() string { return e.Err.Error() }

// Do repeats attempt until it succeeds, fails permanently, or ctx ends. In the
// last case the error wraps the context's, and the last failure if there was one.
func Do(ctx context.Context, attempt func() error) error {
	var last error
	for backoff := minBackoff; ; {
		started := time.Now()
		err := attempt()
		failure, isTemporary := errors.AsType[TemporaryError](err)
		switch {
		case errors.Is(err, ErrNotYet):
			last, backoff = nil, minBackoff
		case !isTemporary:
			return err
		case ctx.Err() == nil:
			last, backoff = failure.Err, min(2*backoff, maxBackoff)
		case time.Since(started) > maxBackoff:
			// The attempt was a healthy long poll until ctx cut it short.
			last = nil
		}
		select {
		case <-time.After(max(failure.After, backoff/2+rand.N(backoff/2))):
		case <-ctx.Done():
		}
		if ctx.Err() != nil && last != nil {
			return fmt.Errorf("%w; last failure: %w", ctx.Err(), last)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
