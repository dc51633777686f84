package index

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Query selects cases. With only a Scope and a Limit, it is all cards, newest first.
type Query struct {
	Scope Scope
	// Kinds defaults to cards alone.
	Kinds  []state.Kind
	States []card.State
	Agent  string
	Code   string
	Team   string
	// Text finds the cases that have all its words, or else their beginnings.
	Text string
	// Storm keeps the members of that storm.
	Storm string
	// Undelivered keeps the cases that someone should have been told of and could not be.
	Undelivered bool

	OldestFirst bool
	// After is the First of the last case of the page before.
	After uint64
	Limit int
}

// The limits of a [Query.Text].
const (
	maxSearchBytes = 1000
	maxSearchWords = 32
)

var errLongSearch = state.Errorf(state.Invalid, "search_too_long", "a search may have %d different words and %d bytes at most",
	"в запросе может быть не больше %d разных слов и %d байт", maxSearchWords, maxSearchBytes).At("q")

// List returns a page of cases.
func (x *Index) List(ctx context.Context, q Query) ([]*state.Case, error) {
	if err := x.Flush(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, searchTimeout, errSlowSearch)
	defer cancel()
	match, err := x.match(ctx, q.Text)
	if err != nil {
		return nil, err
	}
	if len(q.Kinds) == 0 {
		q.Kinds = []state.Kind{state.KindCard}
	}
	// One query for each kind and state walks an index in order and stops at the
	// limit, where a single one would sort every match.
	states := q.States
	if len(states) == 0 {
		states = []card.State{""}
		if q.Agent != "" || q.Code != "" {
			states = []card.State{card.StateOpen, card.StateClaimed, card.StateResolved, card.StateWithdrawn, card.StateExpired, card.StateRefused}
		}
	}
	var page []*state.Case
	for _, kind := range q.Kinds {
		for _, status := range states {
			scarce, err := x.scarce(ctx, kind, status)
			if err != nil {
				return nil, err
			}
			query, args := q.sql(kind, status, match, scarce)
			cases, err := x.cases(ctx, inOneStep(query), args...)
			if err != nil {
				return nil, err
			}
			page = append(page, cases...)
		}
	}
	slices.SortFunc(page, func(a, b *state.Case) int { return cmp.Compare(a.First, b.First) })
	if !q.OldestFirst {
		slices.Reverse(page)
	}
	return page[:min(len(page), q.Limit)], nil
}

// inOneStep makes a query do all its work before its first row, since the driver
// cannot interrupt it after that.
func inOneStep(query string) string {
	return "WITH found AS MATERIALIZED (" + query + ") SELECT * FROM found"
}

// scarce reports whether a kind and state have so few cases that trying each is
// quicker than walking all that have a common word, or all of a storm.
func (x *Index) scarce(ctx context.Context, kind state.Kind, status card.State) (bool, error) {
	const most = 500
	query, args := "SELECT 1 FROM cases INDEXED BY cases_state WHERE kind = ?", []any{string(kind)}
	if status != "" {
		query, args = query+" AND state = ?", append(args, string(status))
	}
	beyond, err := collect(ctx, x.db, scanOne[int], query+" LIMIT 1 OFFSET ?", append(args, most)...)
	return len(beyond) == 0, err
}

const selectUndelivered = `SELECT first FROM cases INDEXED BY cases_owed WHERE owed AND undelivered = 1
	UNION SELECT members.first FROM cases INDEXED BY cases_owed JOIN members ON storm = id WHERE owed AND undelivered = 1`

func (q Query) sql(kind state.Kind, status card.State, match string, scarce bool) (string, []any) {
	var (
		where = []string{q.Scope.sql()}
		args  []any
	)
	and := func(condition, value string) {
		if value != "" {
			where, args = append(where, condition), append(args, value)
		}
	}
	// The narrowest source that gives rows in order drives the query.
	from, key := "cases NOT INDEXED", "first"
	switch {
	case q.Undelivered:
		from = "(" + selectUndelivered + ") CROSS JOIN cases USING (first)"
	case scarce:
		from = "cases INDEXED BY cases_state"
	case q.Storm != "":
		from = "members CROSS JOIN cases USING (first)"
	case match != "":
		from, key = "words CROSS JOIN cases ON first = words.rowid", "words.rowid"
	case q.Code != "":
		from = "cases INDEXED BY cases_code"
	case q.Agent != "":
		from = "cases INDEXED BY cases_agent"
	case status != "" || kind != state.KindCard:
		from = "cases INDEXED BY cases_state"
	}
	and("kind = ?", string(kind))
	and("state = ?", string(status))
	and("agent = ?", q.Agent)
	and("code = ?", q.Code)
	and("team = ?", q.Team)
	if strings.HasPrefix(from, "members") {
		and("storm = ?", q.Storm)
	} else {
		and("EXISTS (SELECT 1 FROM members WHERE storm = ? AND members.first = cases.first)", q.Storm)
	}
	if key == "first" && strings.HasSuffix(match, "*") { // Beginnings are too slow to look up again for each row.
		and("+first IN (SELECT rowid FROM words WHERE words MATCH ?)", match)
	} else if key == "first" {
		and("EXISTS (SELECT 1 FROM words WHERE words MATCH ? AND rowid = first)", match)
	} else {
		and("words MATCH ?", match)
	}
	order, after := " < ? ORDER BY "+key+" DESC", cmp.Or(q.After, math.MaxInt64)
	if q.OldestFirst {
		order, after = " > ? ORDER BY "+key, q.After
	}
	return "SELECT fold FROM " + from + " WHERE " + strings.Join(where, " AND ") + " AND " + key + order + " LIMIT ?", append(args, after, q.Limit)
}

// match turns what a person typed into a full-text query. Beginnings of words
// are slow to look up, so they are tried only when whole words find nothing.
func (x *Index) match(ctx context.Context, text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	terms := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	terms = slices.Compact(slices.Sorted(slices.Values(terms)))
	if len(text) > maxSearchBytes || len(terms) > maxSearchWords {
		return "", errLongSearch
	}
	whole := `"` + strings.Join(terms, `" "`) + `"`
	found, err := collect(ctx, x.db, scanOne[int64], "SELECT rowid FROM words WHERE words MATCH ? LIMIT 1", whole)
	if len(found) > 0 || len(terms) == 0 {
		return whole, err
	}
	return `"` + strings.Join(terms, `"* "`) + `"*`, err
}

func scanOne[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// WithPrefix returns the cases of any kind whose id begins with prefix. Of the
// query, it obeys the scope, the agent and the limit.
func (x *Index) WithPrefix(ctx context.Context, prefix string, q Query) ([]*state.Case, error) {
	if err := x.Flush(ctx); err != nil {
		return nil, err
	}
	return collect(ctx, x.lookups, scanCase, "SELECT fold FROM cases WHERE id >= ?1 AND id < ?1 || '~' AND +kind != '' AND ?2 IN ('', agent) AND "+q.Scope.sql()+" ORDER BY id LIMIT ?3",
		prefix, q.Agent, q.Limit)
}

// Due returns the ids of up to limit cases whose alarm had come by a time, as
// far as the file knows.
func (x *Index) Due(ctx context.Context, now time.Time, limit int) ([]string, error) {
	return collect(ctx, x.lookups, scanOne[string], "SELECT id FROM cases WHERE due <= ? ORDER BY due LIMIT ?", now.UnixMilli(), limit)
}

// Count returns how many cases of a kind are in a state, counting no further than limit.
func (x *Index) Count(ctx context.Context, scope Scope, kind state.Kind, status card.State, limit int) (int, error) {
	if err := x.Flush(ctx); err != nil {
		return 0, err
	}
	var n int
	err := x.db.QueryRowContext(ctx, "SELECT count(*) FROM (SELECT 1 FROM cases WHERE kind = ? AND state = ? AND "+scope.sql()+" LIMIT ?)", string(kind), string(status), limit).Scan(&n)
	return n, err
}
