package journal

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	// maxCached bounds the records that wait for the follower. It reads any more
	// from the log.
	maxCached = 2048
	// cacheTimeout is how long the follower waits for its next record before it
	// asks the log, where an append whose ack was lost may have put one.
	cacheTimeout = 500 * time.Millisecond
)

// SetSingleWriter tells the log that no other process writes to it. [Log.Follow] then takes
// records straight from Append. Reading them back would cost the server a copy
// and a cache of its last ten seconds, and the follower a decoding. Call it
// before any other method.
func (l *Log) SetSingleWriter() {
	l.cache = &appendCache{records: map[uint64]*state.Record{}, arrived: make(chan struct{}, 1)}
}

// SingleWriter reports whether [Log.SetSingleWriter] has been called.
func (l *Log) SingleWriter() bool { return l.cache != nil }

// Follow passes every record from a sequence on to visit, in order, until ctx
// ends. A log has one follower; others use [Log.Scan].
func (l *Log) Follow(ctx context.Context, next uint64, visit func(*state.Record) error) error {
	if l.cache == nil {
		return l.Scan(ctx, Range{From: next, Follow: true}, visit)
	}
	step := func(r *state.Record) error {
		next = r.Seq + 1
		return visit(r)
	}
	for {
		if err := l.Scan(ctx, Range{From: next}, step); err != nil {
			return err
		}
		l.cache.forgetBefore(next)
		for r := l.cache.await(ctx, next); r != nil; r = l.cache.await(ctx, next) {
			if err := step(r); err != nil {
				return err
			}
		}
	}
}

// appendCache holds what this process has appended and its follower has not yet seen.
type appendCache struct {
	mu      sync.Mutex
	records map[uint64]*state.Record
	arrived chan struct{}
}

func (e *appendCache) add(r state.Record) {
	r.KnownFirst = r.Previous == 0 // The log has just accepted it as such.
	e.mu.Lock()
	if len(e.records) < maxCached {
		e.records[r.Seq] = &r
	}
	e.mu.Unlock()
	select {
	case e.arrived <- struct{}{}:
	default:
	}
}

// await returns the record at a sequence, or nil if it has to be read from the log.
func (e *appendCache) await(ctx context.Context, seq uint64) *state.Record {
	var timeout <-chan time.Time
	for ctx.Err() == nil {
		e.mu.Lock()
		r, waiting := e.records[seq], len(e.records)
		delete(e.records, seq)
		e.mu.Unlock()
		if r != nil || waiting >= maxCached/2 {
			return r
		}
		if timeout == nil {
			timeout = time.After(cacheTimeout)
		}
		select {
		case <-e.arrived:
		case <-ctx.Done():
		case <-timeout:
			return nil
		}
	}
	return nil
}

func (e *appendCache) forgetBefore(seq uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.records, func(stored uint64, _ *state.Record) bool { return stored < seq })
}
