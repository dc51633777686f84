package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// maxHeads keeps an Erased record within a default server's message size.
const maxHeads = 500

// Erase appends the heads of a card's text-bearing records in Erased records,
// and returns how many it covered. The originals stay until [Log.Scrub].
func (l *Log) Erase(ctx context.Context, id string, actor state.Actor, via, reason string) (int, error) {
	for covered := 0; ; {
		history, err := l.History(ctx, id)
		if err != nil {
			return covered, err
		}
		var heads []state.KeptHead
		for _, r := range history {
			if r.Type.Erasable() && r.HasBody() && len(heads) < maxHeads {
				heads = append(heads, r.Kept())
			}
		}
		if len(heads) == 0 {
			return covered, nil
		}
		err = l.Append(ctx, &state.Record{
			Head: state.Head{Type: state.Erased, Subject: id, Previous: history[len(history)-1].Seq, Actor: actor, Via: via},
			Body: &state.Body{Reason: reason, Heads: heads},
		})
		if err == nil {
			covered += len(heads)
		} else if !errors.Is(err, ErrConflict) {
			return covered, err
		}
	}
}

// Scrub overwrites and deletes the originals of a case's pending Erased records,
// then notes that it has. It is safe to repeat, and to run on several replicas.
func (l *Log) Scrub(ctx context.Context, c *state.Case) error {
	if len(c.Scrubbing) == 0 {
		return nil
	}
	err := l.AppendNext(ctx, &state.Record{Head: state.Head{Type: state.Erasing, Subject: state.ErasuresSubject}, Body: &state.Body{Records: c.Scrubbing}})
	if err != nil {
		return err
	}
	for _, seq := range c.Scrubbing {
		erased, err := l.Get(ctx, seq)
		if err != nil {
			return err
		}
		for _, kept := range erased.Data().Heads {
			if err := l.delete(ctx, kept.Seq, c.ID); err != nil {
				return err
			}
		}
	}
	return l.AppendNext(ctx, &state.Record{Head: state.Head{Type: state.Scrubbed, Subject: c.ID}, Body: &state.Body{Records: c.Scrubbing}})
}

func (l *Log) delete(ctx context.Context, seq uint64, subject string) error {
	r, err := l.Get(ctx, seq)
	switch {
	case errors.Is(err, ErrNoRecord):
		return nil
	case err != nil:
		return err
	case r.Subject != subject:
		return nil // An erasure reaches no other card's records, whatever it lists.
	}
	if err := l.stream.SecureDeleteMsg(ctx, seq); err != nil {
		if _, gone := l.Get(ctx, seq); !errors.Is(gone, ErrNoRecord) {
			return fmt.Errorf("delete record %d: %w", seq, err)
		}
	}
	return nil
}
