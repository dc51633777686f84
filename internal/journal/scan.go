package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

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

// Scan passes records to visit in order, in constant memory but for 24 bytes for
// each erasure. An erased record appears in its place, without a body. A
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
	erased := erasedHeads{log: l, heads: map[uint64]*state.Record{}}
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
		keepHeads(records, r, 0)
	}
	return slices.SortedFunc(maps.Values(records), bySeq), nil
}

func bySeq(a, b *state.Record) int { return cmp.Compare(a.Seq, b.Seq) }
