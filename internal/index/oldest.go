package index

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Cards are stored in the order of their first revision, so none that follows
// the first unrevised one can have waited longer, and the search ends there.
const selectOldestUnclaimed = `SELECT min(revised_at) FROM cases INDEXED BY cases_state
	WHERE kind = 'card' AND state = 'open' AND first <= coalesce(
		(SELECT first FROM cases INDEXED BY cases_state WHERE kind = 'card' AND state = 'open' AND revision = 1 ORDER BY first LIMIT 1),
		0x7fffffffffffffff)`

// OldestUnclaimed returns when the open card that has waited longest got its
// latest revision, as far as the file knows. With no open card, that is zero.
func (x *Index) OldestUnclaimed(ctx context.Context) (time.Time, error) {
	var at sql.NullInt64
	if err := x.db.QueryRowContext(ctx, selectOldestUnclaimed).Scan(&at); err != nil || !at.Valid {
		return time.Time{}, err
	}
	return time.UnixMilli(at.Int64), nil
}

// Backlog is what one destination has yet to be told of.
type Backlog struct {
	// Failed counts those of Pending for which an attempt has failed.
	Pending, Failed int
	Oldest          time.Time
}

// Backlogs returns that of each destination that has one.
func (x *Index) Backlogs() map[string]Backlog {
	// In a long outage there are many, so they are looked into outside the lock.
	x.mu.Lock()
	live := slices.AppendSeq(make([]*state.Case, 0, len(x.live)), maps.Values(x.live))
	x.mu.Unlock()
	all := map[string]Backlog{}
	for _, c := range live {
		for _, o := range c.Notifications {
			if !c.Pending(o) {
				continue
			}
			b := all[o.To]
			if b.Pending++; len(o.Failures) > 0 {
				b.Failed++
			}
			if b.Pending == 1 || o.At.Before(b.Oldest) {
				b.Oldest = o.At
			}
			all[o.To] = b
		}
	}
	return all
}
