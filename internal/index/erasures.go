package index

import (
	"context"
	"database/sql"
	"time"
)

// UnfinishedErasures returns up to limit subjects whose erasure has made no progress
// since a time, as far as the file knows.
func (x *Index) UnfinishedErasures(ctx context.Context, since time.Time, limit int) ([]string, error) {
	return collect(ctx, x.lookups, scanOne[string], "SELECT id FROM cases WHERE erasing <= ? ORDER BY erasing LIMIT ?", since.UnixMilli(), limit)
}

// RetainedBefore returns up to limit subjects whose retention began before a time, oldest first.
func (x *Index) RetainedBefore(ctx context.Context, before time.Time, limit int) ([]string, error) {
	if err := x.Flush(ctx); err != nil {
		return nil, err
	}
	return collect(ctx, x.lookups, scanOne[string], "SELECT id FROM cases WHERE retained < ? ORDER BY retained LIMIT ?", before.UnixMilli(), limit)
}

// nullMillis is NULL for the zero time.
func nullMillis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}
