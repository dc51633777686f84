package destination

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// mailConnections is Microsoft 365's limit, the lowest that we know of.
	mailConnections = 3
	// mailSenders is one recipient's share, so that a slow one leaves a connection free.
	mailSenders = mailConnections - 1

	// The back-off doubles from the first of these to the second. It is much longer
	// after a refused login, since many of those can lock the account.
	minOutageDelay, maxOutageDelay   = 500 * time.Millisecond, 4 * time.Second
	minRefusalDelay, maxRefusalDelay = 15 * time.Second, 5 * time.Minute
)

// mailServer puts one connection limit and one circuit breaker on the mail of all
// destinations. Dispatch keeps its own for each recipient, which alone would multiply
// connections and failed logins by the number of recipients.
type mailServer struct {
	sender      notify.Channel
	connections chan struct{}

	mu sync.Mutex
	// failure is set while the circuit is open. Until retryAt, every send gets it
	// without a connection being made.
	failure *notify.Error
	retryAt time.Time
	delay   time.Duration
}

// serverWide is implemented by the mail errors that any other mail would meet too.
type serverWide interface {
	error
	ServerWide()
}

func (s *mailServer) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	select {
	case s.connections <- struct{}{}:
		defer func() { <-s.connections }()
	case <-ctx.Done():
		return notify.Ref{}, &notify.Error{Class: notify.Unavailable, Err: ctx.Err()}
	}

	s.mu.Lock()
	if s.failure != nil {
		defer s.mu.Unlock()
		return s.probe(ctx, n)
	}
	s.mu.Unlock()

	ref, err := s.sender.Send(ctx, n)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil { // Sends that fail together count once.
		s.record(err)
	}
	return ref, err
}

// probe tries the server again if the back-off has passed. It runs under the lock, so
// that other sends wait for its result.
func (s *mailServer) probe(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	if time.Now().Before(s.retryAt) {
		return notify.Ref{}, s.failure
	}
	ref, err := s.sender.Send(ctx, n)
	s.record(err)
	return ref, err
}

// record opens the circuit after a server-wide failure, and closes it after any other result.
func (s *mailServer) record(err error) {
	failure, classified := errors.AsType[*notify.Error](err)
	if _, wide := errors.AsType[serverWide](err); !classified || !wide {
		s.failure, s.delay = nil, 0
		return
	}
	shortest, longest := minOutageDelay, maxOutageDelay
	if failure.Class.Permanent() {
		shortest, longest = minRefusalDelay, maxRefusalDelay
	}
	s.delay = min(max(2*s.delay, shortest), longest)
	s.failure, s.retryAt = failure, time.Now().Add(max(s.delay, failure.RetryAfter))
}
