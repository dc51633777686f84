package index

import (
	"context"
	"database/sql"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// maxUnreported is how many unreported approvals statistics name.
const maxUnreported = 100

// Outcomes tells what came of the approvals that were consumed, or reported without
// that, in a period.
type Outcomes struct {
	Success int `json:"success"`
	Failed  int `json:"failed"`
	Partial int `json:"partial"`
	Unknown int `json:"unknown"`
	// Unreported counts those that were consumed and have no report yet.
	Unreported int `json:"unreported"`
	// OldestUnreported names the first hundred of them.
	OldestUnreported []Consumption `json:"oldest_unreported"`
}

// Consumption is an approval that was consumed.
type Consumption struct {
	ID         string    `json:"id"`
	Revision   int       `json:"revision"`
	Agent      string    `json:"agent"`
	ConsumedAt time.Time `json:"consumed_at"`
}

func (x *Index) outcomes(ctx context.Context, scope Scope, s *Stats) (o Outcomes, err error) {
	from := " FROM outcomes WHERE at >= ? AND at < ? AND " + scope.sql()
	since, until := s.Since.UnixMilli(), s.Until.UnixMilli()
	counters := map[card.Result]*int{
		card.ResultSuccess: &o.Success, card.ResultFailed: &o.Failed, card.ResultPartial: &o.Partial, card.ResultUnknown: &o.Unknown, "": &o.Unreported,
	}
	_, err = collect(ctx, x.db, func(rows *sql.Rows) (n int, err error) {
		var result card.Result
		if err = rows.Scan(&result, &n); counters[result] != nil {
			*counters[result] = n
		}
		return n, err
	}, "SELECT result, count(*)"+from+" GROUP BY result", since, until)
	if err != nil {
		return o, err
	}
	oldest, err := collect(ctx, x.db, func(rows *sql.Rows) (c Consumption, err error) {
		var at int64
		err = rows.Scan(&c.ID, &c.Revision, &c.Agent, &at)
		c.ConsumedAt = time.UnixMilli(at).UTC()
		return c, err
	}, "SELECT id, revision, agent, at"+from+" AND result = '' ORDER BY at LIMIT ?", since, until, maxUnreported)
	o.OldestUnreported = append([]Consumption{}, oldest...)
	return o, err
}

// PersonStats counts what one actor did in a period.
type PersonStats struct {
	Name string `json:"name"`
	// Answers includes approvals that were not the last one needed.
	Claims  int `json:"claims"`
	Answers int `json:"answers"`
}

func (x *Index) people(ctx context.Context, scope Scope, s *Stats) ([]PersonStats, error) {
	return collect(ctx, x.db, func(rows *sql.Rows) (p PersonStats, err error) {
		err = rows.Scan(&p.Name, &p.Claims, &p.Answers)
		return p, err
	}, "SELECT actor, sum(NOT answer), sum(answer) FROM acts WHERE at >= ? AND at < ? AND "+scope.sql()+" GROUP BY actor", s.Since.UnixMilli(), s.Until.UnixMilli())
}
