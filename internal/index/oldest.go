package index

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Waiting is the cards of one team in one state, open or claimed.
type Waiting struct {
	Team  string
	State card.State
	Cards int
	// UnclaimedSince is the earliest [state.Case.UnclaimedSince] among them, or zero.
	UnclaimedSince time.Time
}

// WaitingByTeam counts the cards that have no answer yet, as far as the file knows.
func (x *Index) WaitingByTeam(ctx context.Context) ([]Waiting, error) {
	return collect(ctx, x.db, func(rows *sql.Rows) (w Waiting, err error) {
		var since sql.NullInt64
		err = rows.Scan(&w.Team, &w.State, &w.Cards, &since)
		if since.Valid {
			w.UnclaimedSince = time.UnixMilli(since.Int64)
		}
		return w, err
	}, `SELECT team, state, count(*), min(unclaimed) FROM cases INDEXED BY cases_waiting
		WHERE kind = 'card' AND state IN ('open', 'claimed') GROUP BY team, state`)
}

// Backlog is the notifications that one destination has yet to be sent.
type Backlog struct {
	// Failed counts those of Pending for which an attempt has failed. Held ones are
	// counted apart, and nowhere else.
	Pending, Failed, Held int
	// OldestQueued leaves out those that have failed.
	Oldest, OldestQueued time.Time
}

func (b *Backlog) add(n state.Notification) {
	if !n.Hold.IsZero() {
		b.Held++
		return
	}
	b.Pending++
	if b.Oldest.IsZero() || n.At.Before(b.Oldest) {
		b.Oldest = n.At
	}
	if len(n.Failures) > 0 {
		b.Failed++
	} else if b.OldestQueued.IsZero() || n.At.Before(b.OldestQueued) {
		b.OldestQueued = n.At
	}
}

// Backlogs returns that of each destination that has one.
func (x *Index) Backlogs() map[string]Backlog {
	// In a long outage there are many, so they are looked into outside the lock.
	x.mu.Lock()
	live := slices.AppendSeq(make([]*state.Case, 0, len(x.live)), maps.Values(x.live))
	x.mu.Unlock()
	all := map[string]Backlog{}
	for _, c := range live {
		for _, n := range c.Notifications {
			if c.Pending(n) {
				b := all[n.To]
				b.add(n)
				all[n.To] = b
			}
		}
	}
	return all
}
