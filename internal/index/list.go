package index

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"
	"time"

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
	// Label is written name=value, in any letter case.
	Label string
	// Text finds the cases that have, for each of its words, one that begins so.
	Text string
	// Owners keeps the cases that one of them holds. The zero actor stands for nobody.
	Owners []state.Actor
	// Continuable and Unseen keep the cases for which those methods of [state.Case] hold.
	Continuable, Unseen bool
	// ClosedAfter keeps the cards that a record after this sequence closed.
	ClosedAfter uint64
	// Storm keeps the members of that storm.
	Storm string
	// Undelivered keeps the cases that someone should have been told of and could not be.
	Undelivered bool

	OldestFirst bool
	// After is the First of the last case of the page before.
	After uint64
	Limit int
}

// List returns a page of cases.
func (x *Index) List(ctx context.Context, q Query) (page []*state.Case, err error) {
	err = x.runQuery(ctx, q, "fold", func(ctx context.Context, query string, args []any) error {
		cases, err := x.cases(ctx, inOneStep(query), args...)
		page = append(page, cases...)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(page, func(a, b *state.Case) int { return cmp.Compare(a.First, b.First) })
	if !q.OldestFirst {
		slices.Reverse(page)
	}
	return page[:min(len(page), q.Limit)], nil
}

// Count returns how many cases a query selects, counting no further than its limit.
func (x *Index) Count(ctx context.Context, q Query) (total int, err error) {
	err = x.runQuery(ctx, q, "1", func(ctx context.Context, query string, args []any) error {
		counts, err := collect(ctx, x.db, scanOne[int], "SELECT count(*) FROM ("+query+")", args...)
		for _, n := range counts {
			total += n
		}
		return err
	})
	return min(total, q.Limit), err
}

// runQuery calls run with a statement for each kind and state. Each walks an index in
// order and stops at the limit, where a single one would sort every match.
func (x *Index) runQuery(ctx context.Context, q Query, column string, run func(ctx context.Context, query string, args []any) error) error {
	if err := x.Flush(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, searchTimeout, errSlowSearch)
	defer cancel()
	match, err := x.fullTextQuery(ctx, q.Text)
	if err != nil {
		return err
	}
	if len(q.Kinds) == 0 {
		q.Kinds = []state.Kind{state.KindCard}
	}
	for _, kind := range q.Kinds {
		for _, status := range q.states() {
			few, err := x.hasFew(ctx, kind, status)
			if err != nil {
				return err
			}
			query, args := q.sql(kind, status, match, few)
			if err := run(ctx, "SELECT "+column+query, args); err != nil {
				return err
			}
		}
	}
	return nil
}

// states returns those to ask for one by one. The empty state is any.
func (q Query) states() []card.State {
	switch {
	case len(q.States) > 0:
		return q.States
	case q.Agent+q.Code != "" && q.Text == "": // Their indexes are in order within one state only.
		return []card.State{card.StateOpen, card.StateClaimed, card.StateResolved, card.StateWithdrawn, card.StateExpired, card.StateRefused}
	}
	return []card.State{""}
}

// inOneStep makes a query do all its work before its first row, since the driver
// cannot interrupt it after that.
func inOneStep(query string) string {
	return "WITH found AS MATERIALIZED (" + query + ") SELECT * FROM found"
}

// hasFew reports whether a kind and state have so few cases that trying each is
// quicker than walking all that have a common word, or all of a storm.
func (x *Index) hasFew(ctx context.Context, kind state.Kind, status card.State) (bool, error) {
	const most = 500
	query, args := "SELECT 1 FROM cases INDEXED BY cases_state WHERE kind = ?", []any{string(kind)}
	if status != "" {
		query, args = query+" AND state = ?", append(args, string(status))
	}
	beyond, err := collect(ctx, x.db, scanOne[int], query+" LIMIT 1 OFFSET ?", append(args, most)...)
	return len(beyond) == 0, err
}

const selectUndelivered = `SELECT first FROM cases INDEXED BY cases_pending WHERE pending AND undelivered = 1
	UNION SELECT members.first FROM cases INDEXED BY cases_pending JOIN members ON storm = id WHERE pending AND undelivered = 1`

// source returns the narrowest table or index that gives a query's rows in order,
// and the column that orders them.
func (q Query) source(kind state.Kind, status card.State, few bool) (from, key string) {
	switch {
	case q.Undelivered:
		return "(" + selectUndelivered + ") CROSS JOIN cases USING (first)", "first"
	case q.Unseen:
		return "cases INDEXED BY cases_unseen", "first"
	case few:
		return "cases INDEXED BY cases_state", "first"
	case q.Storm != "":
		return "members CROSS JOIN cases USING (first)", "first"
	case strings.TrimSpace(q.Text) != "":
		return "words CROSS JOIN cases ON first = words.rowid", "words.rowid"
	case q.Label != "":
		return "labels CROSS JOIN cases USING (first)", "first"
	case q.Code != "":
		return "cases INDEXED BY cases_code", "first"
	case q.Agent != "":
		return "cases INDEXED BY cases_agent", "first"
	case status != "" || kind != state.KindCard:
		return "cases INDEXED BY cases_state", "first"
	}
	return "cases NOT INDEXED", "first"
}

// conditions is a WHERE clause with its arguments.
type conditions struct {
	terms []string
	args  []any
}

// filter adds a condition on a value, unless that is empty.
func (c *conditions) filter(term, value string) {
	if value != "" {
		c.terms, c.args = append(c.terms, term), append(c.args, value)
	}
}

// sql returns the statement for one kind and state, from its FROM on.
func (q Query) sql(kind state.Kind, status card.State, match string, few bool) (string, []any) {
	from, key := q.source(kind, status, few)
	byTable := func(table, joined, otherwise string) string {
		if strings.HasPrefix(from, table) {
			return joined
		}
		return otherwise
	}
	where := conditions{terms: []string{q.Scope.sql()}}
	where.filter("kind = ?", string(kind))
	where.filter("state = ?", string(status))
	where.filter("agent = ?", q.Agent)
	where.filter("code = ?", q.Code)
	where.filter("team = ?", q.Team)
	where.filter(byTable("members", "storm = ?", "EXISTS (SELECT 1 FROM members WHERE storm = ? AND members.first = cases.first)"), q.Storm)
	hasWords := "EXISTS (SELECT 1 FROM words WHERE words MATCH ? AND words.rowid = cases.first)"
	if strings.Contains(match, "*") { // A prefix is too slow to look up again for each row.
		hasWords = "+first IN (SELECT rowid FROM words WHERE words MATCH ?)"
	}
	where.filter(byTable("words", "words MATCH ?", hasWords), match)
	if q.Label != "" {
		name, value, _ := strings.Cut(q.Label, "=")
		where.filter(byTable("labels", "label = ?", "EXISTS (SELECT 1 FROM labels WHERE label = ? AND labels.first = cases.first)"), labelKey(name, value))
	}
	if len(q.Owners) > 0 {
		where.terms = append(where.terms, "owner IN (?"+strings.Repeat(", ?", len(q.Owners)-1)+")")
		for _, owner := range q.Owners {
			where.args = append(where.args, ownerKey(owner))
		}
	}
	if q.Continuable {
		where.terms = append(where.terms, "continuable")
	}
	if q.Unseen {
		where.terms = append(where.terms, "unseen")
	}
	if q.ClosedAfter != 0 {
		where.terms, where.args = append(where.terms, "closed > ?"), append(where.args, q.ClosedAfter)
	}
	order, after := " < ? ORDER BY "+key+" DESC", cmp.Or(q.After, math.MaxInt64)
	if q.OldestFirst {
		order, after = " > ? ORDER BY "+key, q.After
	}
	return " FROM " + from + " WHERE " + strings.Join(where.terms, " AND ") + " AND " + key + order + " LIMIT ?", append(where.args, after, q.Limit)
}

func labelKey(name, value string) string {
	return strings.ToLower(strings.TrimSpace(name) + "=" + strings.TrimSpace(value))
}

// ownerKey is equal for two actors if [state.Actor.Is] holds for them.
func ownerKey(a state.Actor) string {
	switch {
	case a.SlackID != "":
		a.Name = ""
	case strings.Contains(a.Name, "@"):
		a.Name = strings.ToLower(a.Name)
	}
	return a.String()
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

// Due returns the ids of up to limit cases whose timer is due at a time, as
// far as the file knows.
func (x *Index) Due(ctx context.Context, now time.Time, limit int) ([]string, error) {
	return collect(ctx, x.lookups, scanOne[string], "SELECT id FROM cases WHERE due <= ? ORDER BY due LIMIT ?", now.UnixMilli(), limit)
}

// maxSenders is how many agents and teams [Index.Senders] returns.
const maxSenders = 1000

// Senders returns the agents and the teams that have cases in a scope, sorted.
func (x *Index) Senders(ctx context.Context, scope Scope) (agents, teams []string, err error) {
	distinct := func(column string) ([]string, error) {
		return collect(ctx, x.db, scanOne[string], "SELECT DISTINCT "+column+" FROM senders WHERE "+column+" != '' AND "+scope.sql()+" ORDER BY 1 LIMIT ?", maxSenders)
	}
	if err := x.Flush(ctx); err != nil {
		return nil, nil, err
	}
	if agents, err = distinct("agent"); err != nil {
		return nil, nil, err
	}
	teams, err = distinct("team")
	return agents, teams, err
}
