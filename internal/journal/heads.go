package journal

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// pointer names an Erased record, and the first and last sequence that it lists.
type pointer struct{ record, first, last uint64 }

// erasedHeads gives a scan the heads of erased records. It finds them through the
// pointers that are appended to ErasuresSubject before any original is deleted, and
// reads an Erased record only when the scan reaches its first head.
type erasedHeads struct {
	log *Log
	// lastRead is the last Erasing record that has been read.
	lastRead uint64
	// ahead are the pointers that have not been followed, by their first head.
	ahead []pointer
	heads map[uint64]*state.Record
}

// between returns the erased records from one sequence up to but not including another.
func (e *erasedHeads) between(ctx context.Context, from, to uint64) ([]*state.Record, error) {
	var found []*state.Record
	refreshed := false
	for seq := from; seq < to; seq++ {
		if err := e.follow(ctx, seq); err != nil {
			return nil, err
		}
		if e.heads[seq] == nil && !refreshed {
			refreshed = true
			if err := errors.Join(e.readPointers(ctx, seq), e.follow(ctx, seq)); err != nil {
				return nil, err
			}
		}
		if r := e.heads[seq]; r != nil {
			found = append(found, r)
			delete(e.heads, seq)
		}
	}
	return found, nil
}

// readPointers takes in the new pointers to heads at or after a sequence.
func (e *erasedHeads) readPointers(ctx context.Context, from uint64) error {
	for {
		r, err := e.log.get(ctx, e.lastRead+1, jetstream.WithGetMsgSubject(e.log.prefix+state.ErasuresSubject))
		if errors.Is(err, ErrNoRecord) {
			slices.SortFunc(e.ahead, func(a, b pointer) int { return cmp.Compare(a.first, b.first) })
			return nil
		} else if err != nil {
			return err
		}
		b := r.Data()
		for i, seq := range b.Records {
			p := pointer{record: seq, last: math.MaxUint64} // Without a span, it may list anything.
			if i < len(b.Spans) {
				p.first, p.last = b.Spans[i][0], b.Spans[i][1]
			}
			if p.last >= from {
				e.ahead = append(e.ahead, p)
			}
		}
		e.lastRead = r.Seq
	}
}

// follow reads the Erased records whose heads begin at or before a sequence.
func (e *erasedHeads) follow(ctx context.Context, seq uint64) error {
	for ; len(e.ahead) > 0 && e.ahead[0].first <= seq; e.ahead = e.ahead[1:] {
		erased, err := e.log.Get(ctx, e.ahead[0].record)
		if errors.Is(err, ErrNoRecord) {
			continue
		} else if err != nil {
			return err
		}
		keepHeads(e.heads, erased, seq)
	}
	return nil
}

// keepHeads adds the records from a sequence on that r erased, if it is an Erased record.
func keepHeads(records map[uint64]*state.Record, r *state.Record, from uint64) {
	if r.Type != state.Erased {
		return
	}
	for _, kept := range r.Data().Heads {
		original, err := kept.Record()
		if err == nil && original.Subject == r.Subject && original.Seq >= from {
			records[original.Seq] = original
		}
	}
}
