package service

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// History returns up to limit of a case's last records, oldest first, less those of
// revisions that were for other teams. It reports whether there are earlier ones.
func (s *Service) History(ctx context.Context, p access.Principal, c *state.Case, limit int) (records []*state.Record, more bool, err error) {
	if err := s.Authorize(p, access.Read, c); err != nil {
		return nil, false, err
	}
	if records, err = s.lastRecords(ctx, c, limit); err != nil {
		return nil, false, err
	}
	more = len(records) == 0 || records[0].Seq > c.First
	p = s.settings().Directory.Identify(p)
	readable := map[int]bool{0: true, c.Revision: true}
	for _, r := range records {
		if isRevision(r) && mayReadRevision(p, c, r) {
			readable[r.Revision] = true
		}
	}
	return slices.DeleteFunc(records, func(r *state.Record) bool { return !readable[r.Revision] }), more, nil
}

// lastRecords follows each record's link to the one before it, and stops at one that
// is missing. An erased record is known from the Erased record that keeps its head.
func (s *Service) lastRecords(ctx context.Context, c *state.Case, limit int) (records []*state.Record, err error) {
	erased := map[uint64]state.KeptHead{}
	for seq := c.Seq; seq != 0 && len(records) < limit; {
		var r *state.Record
		if kept, isErased := erased[seq]; isErased {
			r, err = kept.Record()
		} else {
			r, err = s.log.Get(ctx, seq)
		}
		if errors.Is(err, journal.ErrNoRecord) || err == nil && r.Subject != c.ID {
			break
		} else if err != nil {
			return nil, err
		}
		if r.Type == state.Erased {
			for _, kept := range r.Data().Heads {
				erased[kept.Seq] = kept
			}
		}
		if r.Seq <= c.Erasure.Through && r.HasText() { // Its original may not have been deleted yet.
			r = &state.Record{Head: r.Head, Seq: r.Seq}
		}
		records, seq = append(records, r), r.Previous
	}
	slices.Reverse(records)
	return records, nil
}

// EarlierRevision returns the record at a sequence if that is an earlier revision of
// the card, which has not been erased and which the principal may read, and else nil.
func (s *Service) EarlierRevision(ctx context.Context, p access.Principal, c *state.Case, seq uint64) (*state.Record, error) {
	if err := s.Authorize(p, access.Read, c); err != nil || seq <= c.Erasure.Intent || seq >= c.BodySeq {
		return nil, err
	}
	r, err := s.log.Get(ctx, seq)
	if errors.Is(err, journal.ErrNoRecord) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	hasCard := r.Subject == c.ID && isRevision(r) && r.Data().Card != nil
	if !hasCard || !mayReadRevision(s.settings().Directory.Identify(p), c, r) {
		return nil, nil
	}
	return r, nil
}

// mayReadRevision reports whether a reader of a case may read an earlier revision of it.
func mayReadRevision(p access.Principal, c *state.Case, r *state.Record) bool {
	return r.Team == c.Team || mayRead(p, r.Readers())
}

func isRevision(r *state.Record) bool { return r.Type == state.Opened || r.Type == state.Revised }
