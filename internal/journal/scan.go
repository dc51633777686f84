package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Range selects a stretch of the log.
type Range struct {
	// From and To are sequences, both included. Zero From is the start, and zero
	// To is the tail at the time of the call.
	From, To uint64
	// Follow goes on with new records until the context ends. To is then unused.
	Follow bool
	// HeadsOnly leaves bodies to [state.Record.DecodeBody], which makes a scan faster.
	HeadsOnly bool
}

// Scan passes records to visit in order, in constant memory but for the heads
// of erased records. Each of those appears in its place, without a body. A
// record that is unreadable, or deleted by any other means, leaves a gap in the sequences.
func (l *Log) Scan(ctx context.Context, span Range, visit func(*state.Record) error) error {
	next := max(span.From, 1)
	if !span.Follow {
		tail, err := l.tailFrom(ctx, next)
		if err != nil {
			return err
		}
		span.To = min(cmp.Or(span.To, tail), tail)
		if next > span.To {
			return nil
		}
	}
	erased := erasures{log: l}
	reader := cursor{log: l, from: next, visit: func(msg *nats.Msg, meta *nats.MsgMetadata) error {
		r, err := l.read(msg, meta, span)
		if err != nil || r.Seq < next {
			return err
		}
		records, err := erased.between(ctx, next, r.Seq)
		if err != nil {
			return err
		}
		for _, r := range append(records, r) {
			if !span.Follow && r.Seq > span.To {
				return errStop
			}
			if err := visit(r); err != nil {
				return err
			}
		}
		next = r.Seq + 1
		if !span.Follow && next > span.To {
			return errStop
		}
		return nil
	}}
	return reader.run(ctx)
}

func (l *Log) read(msg *nats.Msg, meta *nats.MsgMetadata, span Range) (*state.Record, error) {
	r, err := state.Decode(meta.Sequence.Stream, strings.TrimPrefix(msg.Subject, l.prefix), meta.Timestamp, msg.Data)
	if err == nil && !span.HeadsOnly {
		_ = r.DecodeBody() // A damaged body reads as none; verification reports it.
	}
	return r, err
}

// History returns all the records of one subject, as [Log.Scan] would.
func (l *Log) History(ctx context.Context, subject string) ([]*state.Record, error) {
	stored, err := l.stored(ctx, subject)
	if err != nil {
		return nil, err
	}
	records := make(map[uint64]*state.Record, len(stored))
	for _, r := range stored {
		records[r.Seq] = r
		keepHeads(records, r)
	}
	return slices.SortedFunc(maps.Values(records), bySeq), nil
}

// keepHeads adds the records that r erased, if it is an Erased record.
func keepHeads(records map[uint64]*state.Record, r *state.Record) {
	if r.Type != state.Erased || r.Body == nil {
		return
	}
	for _, kept := range r.Body.Heads {
		if original, err := kept.Record(); err == nil && original.Subject == r.Subject {
			records[original.Seq] = original
		}
	}
}

func bySeq(a, b *state.Record) int { return cmp.Compare(a.Seq, b.Seq) }

// erasures finds the heads of erased records, through the pointers that are
// appended to ErasuresSubject before any original is deleted.
type erasures struct {
	log     *Log
	pointer uint64 // the last one read
	records map[uint64]*state.Record
}

// between returns the erased records from one sequence up to but not including another.
func (e *erasures) between(ctx context.Context, from, to uint64) ([]*state.Record, error) {
	var found []*state.Record
	loaded := false
	for seq := from; seq < to; seq++ {
		if e.records[seq] == nil && !loaded {
			if err := e.load(ctx); err != nil {
				return nil, err
			}
			loaded = true
		}
		if r := e.records[seq]; r != nil {
			found = append(found, r)
			delete(e.records, seq)
		}
	}
	return found, nil
}

func (e *erasures) load(ctx context.Context) error {
	if e.records == nil {
		e.records = make(map[uint64]*state.Record)
	}
	for {
		pointer, err := e.log.get(ctx, e.pointer+1, jetstream.WithGetMsgSubject(e.log.prefix+state.ErasuresSubject))
		if errors.Is(err, ErrNoRecord) {
			return nil
		} else if err != nil {
			return err
		}
		for _, seq := range pointer.Data().Records {
			switch r, err := e.log.Get(ctx, seq); {
			case err == nil:
				keepHeads(e.records, r)
			case !errors.Is(err, ErrNoRecord):
				return err
			}
		}
		e.pointer = pointer.Seq
	}
}
