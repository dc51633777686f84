package service

import (
	"context"
	"errors"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ErrRetentionPaused tells that a backup or an export is under way.
var ErrRetentionPaused = errors.New("retention is paused")

// ApplyRetention erases the text of one batch of the cases that have been closed for
// longer than retention. It returns how many it erased, which is zero once none is left.
func (s *Service) ApplyRetention(ctx context.Context, p access.Principal, retention time.Duration, now time.Time) (int, error) {
	if err := p.Check(access.Maintain); err != nil {
		return 0, err
	}
	if !s.retaining.TryLock() {
		return 0, ErrRetentionPaused
	}
	defer s.retaining.Unlock()
	due, err := s.index.RetainedBefore(ctx, now.Add(-retention), erasureBatch)
	if err != nil {
		return 0, err
	}
	var begun []string // Another replica finishes those that it began.
	for _, id := range due {
		ours, err := s.eraser().Begin(ctx, id, func(c *state.Case) *state.Record { return c.EraseIfOlder(retention, now) })
		if err != nil {
			s.logger.Warn().Err(err).Str("id", id).Msg("retention passed over a card")
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if ours {
			begun = append(begun, id)
		}
	}
	_, err = s.finishErasures(ctx, begun...)
	return len(begun), err
}

// PauseRetention waits for this replica's current batch, and starts no other until
// resume is called. A backup fails if records are deleted while it is taken.
func (s *Service) PauseRetention(p access.Principal) (resume func(), err error) {
	if err := p.Check(access.Backup); err != nil {
		return nil, err
	}
	s.retaining.RLock()
	return s.retaining.RUnlock, nil
}
