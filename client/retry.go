package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// patience bounds a Send or Withdraw whose context has no deadline.
	patience = 30 * time.Second
	// replyTimeout is how long a reply may take, beyond any wait that was asked for.
	replyTimeout = 10 * time.Second

	firstPause   = 100 * time.Millisecond
	longestPause = 3 * time.Second
)

// errNotYet asks for another attempt although nothing went wrong.
var errNotYet = errors.New("no answer yet")

// transient is a failure that another attempt may get past.
type transient struct {
	error
	// after is the least pause that the service asked for.
	after time.Duration
}

// retry repeats attempt until it succeeds, fails for good, or ctx ends.
func retry(ctx context.Context, attempt func() error) error {
	var last error
	for backoff := firstPause; ; {
		started := time.Now()
		err := attempt()
		failure, mayPass := errors.AsType[transient](err)
		switch {
		case errors.Is(err, errNotYet):
			last, backoff = nil, firstPause
		case !mayPass:
			return err
		case ctx.Err() == nil:
			last, backoff = failure.error, min(2*backoff, longestPause)
		case time.Since(started) > longestPause:
			// The attempt was a healthy long poll until ctx cut it short.
			last = nil
		}
		select {
		case <-time.After(max(failure.after, backoff/2+rand.N(backoff/2))):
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

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, patience)
}
