package index

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// ErasedReason stands for the reason of an erased card, as a code is the agent's text.
const ErasedReason = "(erased)"

// MaxBuckets is the most that a period can be cut into.
const MaxBuckets = 1000

// ErrPeriod means that statistics were asked for a period that has none.
var ErrPeriod = errors.New("no statistics for that period")

// Stats sums up a period, which includes Since and not Until.
type Stats struct {
	Since         time.Time `json:"since"`
	Until         time.Time `json:"until"`
	BucketSeconds int64     `json:"bucket_seconds"`

	Events Events `json:"events"`
	// WithdrawnByCommand counts the withdrawals that came as a call of the API, and so
	// are not among Events.
	WithdrawnByCommand int `json:"withdrawn_by_command,omitzero"`
	// Reasons counts the cards that were opened, by the reason that they first gave.
	Reasons map[string]int `json:"reasons"`
	// Buckets cover the period in order, empty ones too.
	Buckets []Bucket `json:"buckets"`

	// TimeToClaim and TimeToAnswer run from a revision's arrival to its first
	// claim and to its answer. They count in the period in which they end.
	TimeToClaim  Waits `json:"time_to_claim"`
	TimeToAnswer Waits `json:"time_to_answer"`

	// Agents begins with those that write the worst cards.
	Agents []AgentStats `json:"agents"`
	// People begins with those who answered most.
	People   []PersonStats `json:"people"`
	Outcomes Outcomes      `json:"outcomes"`
}

// Events counts events by what became of them. Received is the sum of the rest.
type Events struct {
	Received  int `json:"received"`
	Opened    int `json:"opened"`
	Revised   int `json:"revised"`
	Duplicate int `json:"duplicate"`
	Withdrawn int `json:"withdrawn"`
	Refused   int `json:"refused"`
	Reported  int `json:"reported,omitzero"`
}

// Bucket is a part of a period. Reasons and Agents each add up to Events.Opened.
type Bucket struct {
	// Start is a multiple of the bucket's length, so the first may lie before Since.
	Start   time.Time      `json:"start"`
	Events  Events         `json:"events"`
	Reasons map[string]int `json:"reasons"`
	Agents  map[string]int `json:"agents"`
}

// Waits sums up how long people took. Percentiles go by nearest rank.
type Waits struct {
	Count         int     `json:"count"`
	MedianSeconds float64 `json:"median_seconds"`
	P90Seconds    float64 `json:"p90_seconds"`
}

// AgentStats tells how well an agent writes its cards.
type AgentStats struct {
	Agent  string `json:"agent"`
	Events Events `json:"events"`
	// Repairs and Warnings are summed over its revisions, but for erased ones.
	Repairs  int `json:"repairs"`
	Warnings int `json:"warnings"`
	// FaultsPerCard is repairs, warnings and refusals for each event that was
	// opened, revised or refused.
	FaultsPerCard float64 `json:"faults_per_card"`
}

// Stats sums up the records that have been followed. A zero since is the first
// event's time, a zero until is now, and a zero bucket is chosen by the length of the period.
func (x *Index) Stats(ctx context.Context, scope Scope, since, until time.Time, bucket time.Duration) (*Stats, error) {
	if err := x.Flush(ctx); err != nil {
		return nil, err
	}
	if until.IsZero() {
		until = time.Now().Add(time.Millisecond)
	}
	if since.IsZero() {
		var first int64
		if err := x.db.QueryRowContext(ctx, "SELECT coalesce(min(at), ?1) FROM arrivals WHERE at <= ?1 AND "+scope.sql(), until.UnixMilli()-1).Scan(&first); err != nil {
			return nil, fmt.Errorf("read the index: %w", err)
		}
		since = time.UnixMilli(first)
	}
	s, err := newStats(since.UTC().Truncate(time.Millisecond), until.UTC().Truncate(time.Millisecond), bucket)
	if err != nil {
		return nil, err
	}
	if err := x.countArrivals(ctx, scope, s); err != nil {
		return nil, err
	}
	if s.TimeToClaim, err = x.waits(ctx, scope, s, false); err != nil {
		return nil, err
	}
	if s.People, err = x.people(ctx, scope, s); err != nil {
		return nil, err
	}
	if s.Outcomes, err = x.outcomes(ctx, scope, s); err != nil {
		return nil, err
	}
	s.TimeToAnswer, err = x.waits(ctx, scope, s, true)
	return s, err
}

func newStats(since, until time.Time, bucket time.Duration) (*Stats, error) {
	bucket = cmp.Or(bucket, defaultBucket(until.Sub(since)))
	switch {
	case !until.After(since):
		return nil, fmt.Errorf("%w: until must be later than since", ErrPeriod)
	case bucket < time.Second || bucket%time.Second != 0:
		return nil, fmt.Errorf("%w: a bucket must be a whole number of seconds", ErrPeriod)
	}
	s := &Stats{Since: since, Until: until, BucketSeconds: int64(bucket / time.Second), Reasons: map[string]int{}, Agents: []AgentStats{}}
	for start := since.Truncate(bucket); start.Before(until); start = start.Add(bucket) {
		if len(s.Buckets) == MaxBuckets {
			return nil, fmt.Errorf("%w: it has over %d buckets; make it shorter, or them longer", ErrPeriod, MaxBuckets)
		}
		s.Buckets = append(s.Buckets, Bucket{Start: start, Reasons: map[string]int{}, Agents: map[string]int{}})
	}
	return s, nil
}

// defaultBucket cuts a period into as many parts as a chart has room for.
func defaultBucket(period time.Duration) time.Duration {
	const day, room = 24 * time.Hour, 60
	for _, bucket := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day, 28 * day} {
		if period <= room*bucket {
			return bucket
		}
	}
	return 364 * day
}

func (x *Index) countArrivals(ctx context.Context, scope Scope, s *Stats) error {
	type group struct {
		outcome                   card.Outcome
		agent, code               string
		events, repairs, warnings int
	}
	agents := map[string]*AgentStats{}
	// A query for each bucket sorts few rows at a time, however long the period is.
	for i := range s.Buckets {
		start := s.Buckets[i].Start.UnixMilli()
		groups, err := collect(ctx, x.db, func(rows *sql.Rows) (g group, err error) {
			err = rows.Scan(&g.outcome, &g.agent, &g.code, &g.events, &g.repairs, &g.warnings)
			return g, err
		}, "SELECT outcome, agent, code, count(*), sum(repairs), sum(warnings) FROM arrivals WHERE at >= ? AND at < ? AND "+scope.sql()+" GROUP BY 1, 2, 3",
			max(start, s.Since.UnixMilli()), min(start+1000*s.BucketSeconds, s.Until.UnixMilli()))
		if err != nil {
			return err
		}
		for _, g := range groups {
			if g.outcome == withdrawnByCommand {
				s.WithdrawnByCommand += g.events
				continue
			}
			if agents[g.agent] == nil {
				agents[g.agent] = &AgentStats{Agent: g.agent}
			}
			a, b := agents[g.agent], &s.Buckets[i]
			a.Repairs, a.Warnings = a.Repairs+g.repairs, a.Warnings+g.warnings
			for _, events := range []*Events{&s.Events, &b.Events, &a.Events} {
				events.add(g.outcome, g.events)
			}
			if g.outcome == card.OutcomeOpened {
				reason := cmp.Or(g.code, ErasedReason)
				s.Reasons[reason] += g.events
				b.Reasons[reason] += g.events
				b.Agents[g.agent] += g.events
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		a := agents[name]
		a.FaultsPerCard = float64(a.Repairs+a.Warnings+a.Events.Refused) / float64(max(a.Events.Opened+a.Events.Revised+a.Events.Refused, 1))
		s.Agents = append(s.Agents, *a)
	}
	slices.SortStableFunc(s.Agents, func(a, b AgentStats) int { return cmp.Compare(b.FaultsPerCard, a.FaultsPerCard) })
	return nil
}

func (e *Events) add(outcome card.Outcome, n int) {
	e.Received += n
	switch outcome {
	case card.OutcomeOpened:
		e.Opened += n
	case card.OutcomeRevised:
		e.Revised += n
	case card.OutcomeDuplicate:
		e.Duplicate += n
	case card.OutcomeWithdrawn:
		e.Withdrawn += n
	case card.OutcomeRefused:
		e.Refused += n
	case card.OutcomeReported:
		e.Reported += n
	}
}

func (x *Index) waits(ctx context.Context, scope Scope, s *Stats, answered bool) (Waits, error) {
	millis, err := collect(ctx, x.db, func(rows *sql.Rows) (n int64, err error) {
		err = rows.Scan(&n)
		return n, err
	}, "SELECT millis FROM waits WHERE at >= ? AND at < ? AND +answered = ? AND "+scope.sql(), s.Since.UnixMilli(), s.Until.UnixMilli(), answered)
	if len(millis) == 0 {
		return Waits{}, err
	}
	slices.Sort(millis)
	percentile := func(p int) float64 { return float64(millis[(len(millis)*p+99)/100-1]) / 1000 }
	return Waits{len(millis), percentile(50), percentile(90)}, err
}
