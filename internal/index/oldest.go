package index

import (
	"context"
	"database/sql"
	"time"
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
