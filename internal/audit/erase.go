package audit

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

// Erase removes a card's text, and returns once it is gone from the log and from
// this replica's index. It tells how many records lost theirs. A second call
// finishes whatever the first did not, as the service would by itself.
func Erase(ctx context.Context, log *journal.Log, x *index.Index, id, actor, via, reason string) (records int, err error) {
	if records, err = log.Erase(ctx, id, actor, via, reason); err != nil {
		return records, err
	}
	c, err := x.Fresh(ctx, id)
	if err != nil {
		return records, err
	}
	if err := log.Scrub(ctx, c); err != nil {
		return records, err
	}
	if _, err := x.Fresh(ctx, id); err != nil {
		return records, err
	}
	return records, x.Flush(ctx)
}
