package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	// maxHeads keeps an Erased record small, so that it can win a compare-and-set
	// against an agent that resends in a loop.
	maxHeads = 100
	// maxPointed is how many Erased records one Erasing record points at.
	maxPointed = 1000
)

// Eraser removes text from the log, in the steps that [state.Erasure] describes. Each
// step is safe to repeat, and to run on several replicas.
type Eraser struct {
	Log *Log
	// Latest returns the fold of all a subject's records.
	Latest func(ctx context.Context, subject string) (*state.Case, error)
}

// Begin appends the intent that decide returns, and reports whether there was one.
func (e Eraser) Begin(ctx context.Context, subject string, decide func(*state.Case) *state.Record) (bool, error) {
	_, appended, err := e.appendHeads(ctx, subject, decide)
	return appended, err
}

// Finish completes the erasures that have begun on some subjects, and returns how
// many records it deleted.
func (e Eraser) Finish(ctx context.Context, subjects ...string) (deleted int, err error) {
	var cases []*state.Case
	for _, subject := range subjects {
		c, err := e.listAll(ctx, subject)
		if err != nil {
			return 0, err
		}
		if len(c.Erasure.Scrubbing) > 0 {
			cases = append(cases, c)
		}
	}
	originals, err := e.Log.publishPointers(ctx, cases)
	if err != nil {
		return 0, err
	}
	for _, c := range cases {
		for _, seq := range originals[c.ID] {
			existed, err := e.Log.delete(ctx, seq, c.ID)
			if err != nil {
				return deleted, err
			}
			if existed {
				deleted++
			}
		}
		scrubbed := c.NewRecord(state.Scrubbed, &state.Body{Records: c.Erasure.Scrubbing})
		scrubbed.Subject = c.ID
		if err := e.Log.AppendNext(ctx, scrubbed); err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

// listAll appends Erased records until they list all that a subject's intent covers.
func (e Eraser) listAll(ctx context.Context, subject string) (*state.Case, error) {
	for {
		c, appended, err := e.appendHeads(ctx, subject, (*state.Case).ContinueErasure)
		if err != nil || !appended {
			return c, err
		}
	}
}

// appendHeads appends the Erased record that decide returns, with the next heads. It
// returns the case that decide last saw. A conflict does not read the heads again,
// unless another replica has listed them.
func (e Eraser) appendHeads(ctx context.Context, subject string, decide func(*state.Case) *state.Record) (_ *state.Case, appended bool, _ error) {
	var page *headPage
	for {
		c, err := e.Latest(ctx, subject)
		if err != nil {
			return nil, false, err
		}
		r := decide(c)
		if r == nil {
			return c, false, nil
		}
		if page == nil || page.after != c.Erasure.Listed {
			through := c.Erasure.Through
			if r.BeginsErasure() {
				through = c.Erasure.LastText
			}
			if page, err = e.Log.readHeads(ctx, c, through); err != nil {
				return nil, false, err
			}
		}
		r.Subject, r.Previous, r.Body.Heads, r.Body.Listed = subject, c.Seq, page.heads, page.through
		if err := e.Log.Append(ctx, r); !errors.Is(err, ErrConflict) {
			return c, err == nil, err
		}
	}
}

// headPage has the heads of all a subject's records with text in a range of sequences.
type headPage struct {
	after, through uint64
	heads          []state.KeptHead
}

// readHeads reads on from the last head that a case has listed, up to a sequence at most.
func (l *Log) readHeads(ctx context.Context, c *state.Case, through uint64) (*headPage, error) {
	page := &headPage{after: c.Erasure.Listed, through: through}
	for next := max(page.after+1, c.First); next <= through; {
		r, err := l.get(ctx, next, jetstream.WithGetMsgSubject(l.prefix+c.ID))
		if errors.Is(err, ErrNoRecord) {
			break
		} else if err != nil {
			return nil, err
		}
		if r.Seq <= through && r.HasText() {
			page.heads = append(page.heads, r.Kept())
		}
		if len(page.heads) == maxHeads {
			page.through = r.Seq
			break
		}
		next = r.Seq + 1
	}
	return page, nil
}

// publishPointers appends the Erasing records through which readers find the heads of
// some cases. It returns the sequences of the originals, by subject.
func (l *Log) publishPointers(ctx context.Context, cases []*state.Case) (map[string][]uint64, error) {
	originals := map[string][]uint64{}
	var pointers []pointer
	for _, c := range cases {
		for _, seq := range c.Erasure.Scrubbing {
			erased, err := l.Get(ctx, seq)
			if errors.Is(err, ErrNoRecord) {
				continue // Verification reports the loss.
			} else if err != nil {
				return nil, err
			}
			heads := erased.Data().Heads
			for _, kept := range heads {
				originals[c.ID] = append(originals[c.ID], kept.Seq)
			}
			if len(heads) > 0 {
				pointers = append(pointers, pointer{record: seq, first: heads[0].Seq, last: heads[len(heads)-1].Seq})
			}
		}
	}
	for chunk := range slices.Chunk(pointers, maxPointed) {
		r := &state.Record{Head: state.Head{Type: state.Erasing, Subject: state.ErasuresSubject}, Body: &state.Body{}}
		for _, p := range chunk {
			r.Body.Records, r.Body.Spans = append(r.Body.Records, p.record), append(r.Body.Spans, [2]uint64{p.first, p.last})
		}
		if err := l.AppendNext(ctx, r); err != nil {
			return nil, err
		}
	}
	return originals, nil
}

// delete overwrites and deletes one of a subject's records, if it is still stored.
func (l *Log) delete(ctx context.Context, seq uint64, subject string) (existed bool, err error) {
	r, err := l.Get(ctx, seq)
	switch {
	case errors.Is(err, ErrNoRecord):
		return false, nil
	case err != nil:
		return false, err
	case r.Subject != subject:
		return false, nil // An erasure reaches no other card's records, whatever it lists.
	}
	limited, cancel := context.WithTimeout(ctx, singleOpenTimeout)
	defer cancel()
	if err := l.stream.SecureDeleteMsg(limited, seq); err != nil {
		if _, gone := l.Get(ctx, seq); !errors.Is(gone, ErrNoRecord) {
			return false, fmt.Errorf("delete record %d: %w", seq, err)
		}
	}
	return true, nil
}
