package index

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// FeedKey is the key to [Index.Watch] for an agent's cards that close.
func FeedKey(agent string) string { return "feed " + agent }

// ClosedAfter returns up to limit of an agent's closed cards, in the order in which
// they closed, beginning after a sequence.
func (x *Index) ClosedAfter(ctx context.Context, agent string, after uint64, limit int) ([]*state.Case, error) {
	if err := x.Flush(ctx); err != nil {
		return nil, err
	}
	return x.cases(ctx, "SELECT fold FROM cases INDEXED BY cases_closed WHERE agent = ? AND closed > ? ORDER BY closed LIMIT ?", agent, after, limit)
}
