package journal

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// maxEchoes bounds the records that wait for the follower. It reads any more
	// from the log.
	maxEchoes = 2048
	// echoPatience is how long the follower waits for its next record before it
	// asks the log, where an append whose ack was lost may have put one.
	echoPatience = 500 * time.Millisecond
)

// Alone tells the log that no other process writes to it. [Log.Follow] then takes
// records straight from Append. Reading them back would cost the server a copy
// and a cache of its last ten seconds, and the follower a decoding. Call it
// before any other method.
func (l *Log) Alone() {
	l.echoes = &echoes{records: map[uint64]*Record{}, arrived: make(chan struct{}, 1)}
}

// Follow passes every record from a sequence on to visit, in order, until ctx
// ends. A log has one follower; others use [Log.Scan].
func (l *Log) Follow(ctx context.Context, next uint64, visit func(*Record) error) error {
	if l.echoes == nil {
		return l.Scan(ctx, Range{From: next, Follow: true}, visit)
	}
	step := func(r *Record) error {
		next = r.Seq + 1
		return visit(r)
	}
	for {
		if err := l.Scan(ctx, Range{From: next}, step); err != nil {
			return err
		}
		l.echoes.forgetBefore(next)
		for r := l.echoes.await(ctx, next); r != nil; r = l.echoes.await(ctx, next) {
			if err := step(r); err != nil {
				return err
			}
		}
	}
}

// Begins reports whether the record is known to be its subject's first. Only
// for this process's own is that sure without a look, as the log accepted it so.
func (r *Record) Begins() bool { return r.own && r.Previous == 0 }

// echoes holds what this process has appended and its follower has not yet seen.
type echoes struct {
	mu      sync.Mutex
	records map[uint64]*Record
	arrived chan struct{}
}

func (e *echoes) add(r Record) {
	r.own = true
	e.mu.Lock()
	if len(e.records) < maxEchoes {
		e.records[r.Seq] = &r
	}
	e.mu.Unlock()
	select {
	case e.arrived <- struct{}{}:
	default:
	}
}

// await returns the record at a sequence, or nil if it is not to be had here.
func (e *echoes) await(ctx context.Context, seq uint64) *Record {
	var patience <-chan time.Time
	for ctx.Err() == nil {
		e.mu.Lock()
		r, waiting := e.records[seq], len(e.records)
		delete(e.records, seq)
		e.mu.Unlock()
		if r != nil || waiting >= maxEchoes/2 {
			return r
		}
		if patience == nil {
			patience = time.After(echoPatience)
		}
		select {
		case <-e.arrived:
		case <-ctx.Done():
		case <-patience:
			return nil
		}
	}
	return nil
}

func (e *echoes) forgetBefore(seq uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.records, func(stored uint64, _ *Record) bool { return stored < seq })
}
