package index

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// maxSkipped is how many cards of storms one call of OutsideStorms skips.
const maxSkipped = 10_000

const (
	selectWaiting = `SELECT first, EXISTS (SELECT 1 FROM members WHERE storm IN (SELECT value FROM json_each(?1)) AND members.first = cases.first)
		FROM cases INDEXED BY cases_state WHERE kind = 'card' AND first > ?2 AND %[1]s AND state = `
	selectOutsideStorms = selectWaiting + "'open' UNION ALL " + selectWaiting + "'claimed' ORDER BY first"
)

// OutsideStorms returns a page of the waiting cards that are in none of some storms,
// oldest first, and the [Query.After] of the next page, or zero on the last. Its work is
// bounded, so in a huge storm a page may be short or empty and not be the last.
func (x *Index) OutsideStorms(ctx context.Context, scope Scope, storms []string, after uint64, limit int) (page []*state.Case, next uint64, err error) {
	if err := x.Flush(ctx); err != nil {
		return nil, 0, err
	}
	firsts, next, err := x.outsideStorms(ctx, scope, storms, after, limit)
	if err != nil {
		return nil, 0, err
	}
	list, err := json.Marshal(firsts)
	if err == nil {
		page, err = x.cases(ctx, "SELECT fold FROM cases WHERE first IN (SELECT value FROM json_each(?)) ORDER BY first", string(list))
	}
	return page, next, err
}

func (x *Index) outsideStorms(ctx context.Context, scope Scope, storms []string, after uint64, limit int) (firsts []uint64, next uint64, err error) {
	list, err := json.Marshal(storms)
	if err != nil {
		return nil, 0, err
	}
	err = x.db.read(ctx, func(rows *sql.Rows) error {
		for skipped := 0; rows.Next(); {
			var first uint64
			var member bool
			switch err := rows.Scan(&first, &member); {
			case err != nil:
				return err
			case skipped == maxSkipped, !member && len(firsts) == limit:
				next = first - 1
				return nil
			case member:
				skipped++
			default:
				firsts = append(firsts, first)
			}
		}
		return nil
	}, fmt.Sprintf(selectOutsideStorms, scope.sql()), string(list), after)
	return firsts, next, err
}

// CountUndelivered returns how many cases of any kind [Query.Undelivered] keeps,
// counting no further than limit.
func (x *Index) CountUndelivered(ctx context.Context, scope Scope, limit int) (n int, err error) {
	if err := x.Flush(ctx); err != nil {
		return 0, err
	}
	err = x.db.QueryRowContext(ctx, `SELECT count(*) FROM (SELECT DISTINCT first FROM (
		SELECT first FROM cases INDEXED BY cases_pending WHERE pending AND undelivered = 1 AND `+scope.sql()+` UNION ALL
		SELECT members.first FROM cases INDEXED BY cases_pending CROSS JOIN members ON storm = id WHERE pending AND undelivered = 1 AND `+scope.sql()+`
	) LIMIT ?)`, limit).Scan(&n)
	return n, err
}
