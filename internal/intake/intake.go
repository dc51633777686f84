// Package intake joins the pipeline to the log: it writes items as records, and
// tells the stages what the log knows.
package intake

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// Log is the [pipeline.Log] of the service.
type Log struct {
	Journal   *journal.Log
	Index     *index.Index
	Logger    zerolog.Logger
	Secret    keys.Secret
	Approvals approval.Rules
	// Report stores an event that reports on an answer.
	Report func(context.Context, access.Principal, *pipeline.Item) error
	// Count is told of each outcome that this replica records.
	Count func(card.Outcome)
}

// Append implements [pipeline.Log].
func (l *Log) Append(ctx context.Context, it *pipeline.Item) error {
	switch err := l.store(ctx, it); {
	case errors.Is(err, journal.ErrConflict):
		return pipeline.ErrConflict
	case errors.Is(err, journal.ErrTooLarge):
		return pipeline.ErrTooLarge
	case err != nil:
		return err
	}
	l.Count(it.Outcome)
	line := l.Logger.Debug()
	if it.Refused() {
		line = l.Logger.Warn().Str("rule", it.Errors[0].Rule)
	}
	line.Str("id", it.ID).Str("agent", it.Agent).Int("revision", it.Revision).Msg("event " + string(it.Outcome))
	return nil
}

func (l *Log) store(ctx context.Context, it *pipeline.Item) error {
	if it.Report == nil {
		return l.Journal.Append(ctx, l.record(it))
	}
	agent := access.NATSAgent(it.Agent)
	agent.Via = via(it)
	return l.Report(ctx, agent, it)
}

// Recall implements [pipeline.Log].
func (l *Log) Recall(ctx context.Context, it *pipeline.Item) (pipeline.History, error) {
	h, err := l.recall(ctx, it, it.ID)
	if err != nil || h.Recorded || it.Keys.Target == "" {
		return h, err
	}
	if err := l.Index.Sync(ctx); err != nil {
		return h, err
	}
	target, err := l.Index.Event(ctx, it.Keys.Target)
	if err != nil || target == nil || target.Outcome == card.OutcomeRefused {
		return h, err
	}
	h, err = l.recall(ctx, it, target.Card)
	h.TargetRevision = target.Revision
	return h, err
}

func (l *Log) recall(ctx context.Context, it *pipeline.Item, id string) (pipeline.History, error) {
	c, err := l.Index.Latest(ctx, id)
	if err != nil {
		return pipeline.History{}, err
	}
	h := pipeline.History{ID: id, Last: c.Seq, Revision: c.Revision, Closed: c.State.Closed(), Content: c.ContentKey, Position: c.LatestIn(it.Message.Position)}
	h.CreatedAt = c.Summary.CreatedAt
	if c.Early != nil {
		h.WithdrawnAt, h.WithdrawalTime = c.Early.ReceivedAt, c.Early.EventTime
	}
	content, position := it.Keys.Content, it.Message.Position
	if newest := h.Position != "" && position > h.Position; position != "" && !newest {
		s, err := l.Index.Last(ctx, c, index.Like{ContentKey: content, Position: position})
		if h.Recorded = s != nil; h.Recorded || err != nil {
			return h, err
		}
	}
	if c.ErasedSeq != 0 && it.Withdrawal == nil {
		s, err := l.Index.Last(ctx, c, index.Like{ContentKey: content, Before: c.ErasedSeq})
		if err != nil {
			return h, err
		} else if s != nil {
			h.Erased, h.SeenRevision = true, s.Revision
		}
	}
	if it.Keys.Event != "" {
		same := index.Like{ContentKey: content, EventKey: it.Keys.Event}
		if it.Card != nil && it.Event.IdempotencyKey != "" {
			same.EventKey = "" // The key is part of the content, and stands in for the event id.
		}
		s, err := l.Index.Last(ctx, c, same)
		if err != nil {
			return h, err
		} else if s != nil {
			h.Seen, h.SeenRevision = true, s.Revision
		}
	}
	return h, nil
}
