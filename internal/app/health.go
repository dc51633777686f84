package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	restartDelay = 500 * time.Millisecond
	// stableAfter is how long a part must run before its last failure is forgotten.
	stableAfter  = 2 * time.Second
	probeTimeout = 3 * time.Second
	// intakePart and progressPart are the parts that HTTP can do without.
	intakePart   = "intake"
	progressPart = "intake progress"
)

// health remembers which of the service's parts are failing.
type health struct {
	mu       sync.Mutex
	failures map[string]error
}

// set reports whether the part's condition has changed.
func (h *health) set(part string, err error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures == nil {
		h.failures = map[string]error{}
	}
	changed := (h.failures[part] == nil) != (err == nil)
	h.failures[part] = err
	return changed
}

// err reports the failures of all parts but those named.
func (h *health) err(except ...string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var errs []error
	for _, part := range slices.Sorted(maps.Keys(h.failures)) {
		if err := h.failures[part]; err != nil && !slices.Contains(except, part) {
			errs = append(errs, fmt.Errorf("%s: %w", part, err))
		}
	}
	return errors.Join(errs...)
}

// supervise restarts a part whenever it returns, and fails readiness meanwhile. It
// returns the function that stops it.
func (a *App) supervise(part string, run func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			stable := time.AfterFunc(stableAfter, func() {
				if a.health.set(part, nil) {
					a.logger.Info().Str("part", part).Msg("working again")
				}
			})
			err := run(ctx)
			stable.Stop()
			if ctx.Err() == nil && a.health.set(part, err) {
				a.logger.Error().Err(err).Str("part", part).Msg("stopped, and will be tried again")
			}
			select {
			case <-ctx.Done():
			case <-time.After(restartDelay):
			}
		}
	})
	return func() error {
		cancel()
		running.Wait()
		return nil
	}
}

// ready reports why a card would not be accepted now, or would not move on once
// it is. httpOnly leaves out what only cards that come over NATS need.
func (a *App) ready(ctx context.Context, httpOnly bool) error {
	switch {
	case a.closing.Err() != nil:
		return errors.New("the service is stopping")
	case !a.broker.Conn.IsConnected():
		return errors.Join(errors.New("NATS is out of reach"), a.health.err())
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := errors.Join(a.health.err(intakePart, progressPart), a.log.Err(), a.index.Err(), a.index.Sync(ctx), a.broker.ProbeLog(ctx)); err != nil || httpOnly {
		return err
	}
	return cmp.Or(a.broker.ProbeIntake(ctx), a.health.err())
}

func (a *App) serveReady(w http.ResponseWriter, r *http.Request) {
	if err := a.ready(r.Context(), r.URL.Query().Get("for") == "http"); err != nil {
		cause, _ := a.redactor().Text(err.Error())
		w.Header().Set("Retry-After", "2")
		http.Error(w, "not ready: "+cause, http.StatusServiceUnavailable)
		return
	}
	serveAlive(w, r)
}

func serveAlive(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
