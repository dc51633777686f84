package index

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// EventRef is an event that came, and what became of it.
type EventRef struct {
	Card                           string
	Seq                            uint64
	EventKey, ContentKey, Position string
	Outcome                        card.Outcome
	Revision                       int
}

const selectEvents = `SELECT id, seq, coalesce(event_key, ''), content_key, position, outcome, events.revision FROM events JOIN cases USING (first) `

func scanEvent(rows *sql.Rows) (s EventRef, err error) {
	err = rows.Scan(&s.Card, &s.Seq, &s.EventKey, &s.ContentKey, &s.Position, &s.Outcome, &s.Revision)
	return s, err
}

// Like selects among the events of one content. Its other fields count if set.
type Like struct {
	ContentKey, EventKey, Position string
	// Before keeps those with a lower sequence.
	Before uint64
}

func (l Like) matches(s EventRef) bool {
	return s.ContentKey == l.ContentKey && cmp.Or(l.EventKey, s.EventKey) == s.EventKey &&
		cmp.Or(l.Position, s.Position) == s.Position && (l.Before == 0 || s.Seq < l.Before)
}

// Last returns a case's last event of a kind, or nil. It does not read the
// others, which an agent in a loop makes by the thousand.
func (x *Index) Last(ctx context.Context, c *state.Case, like Like) (*EventRef, error) {
	// The batches are read before the file, as events move in that direction.
	x.mu.Lock()
	for _, b := range []*batch{x.next, x.writing} {
		for _, s := range slices.Backward(b.caseEvents[c.First]) {
			if like.matches(s) {
				x.mu.Unlock()
				return &s, nil
			}
		}
	}
	x.mu.Unlock()
	where := "WHERE first = ?1 AND content_key = ?2"
	if like.EventKey != "" {
		where = "WHERE +first = ?1 AND +content_key = ?2 AND event_key = ?3"
	}
	return x.lastStored(ctx, where+" AND ?4 IN ('', position) AND seq < ?5", c.First, like.ContentKey, like.EventKey, like.Position, cmp.Or(like.Before, math.MaxInt64))
}

func (x *Index) lastStored(ctx context.Context, where string, args ...any) (*EventRef, error) {
	stored, err := collect(ctx, x.lookups, scanEvent, selectEvents+where+" ORDER BY seq DESC LIMIT 1", args...)
	if len(stored) == 0 {
		return nil, err
	}
	return &stored[0], err
}

// Event returns the last event of an event key, or nil.
func (x *Index) Event(ctx context.Context, key string) (*EventRef, error) {
	x.mu.Lock()
	s, ok := x.next.events[key]
	if !ok {
		s, ok = x.writing.events[key]
	}
	x.mu.Unlock()
	if ok {
		return &s, nil
	}
	return x.lastStored(ctx, "WHERE event_key = ?", key)
}

// Overtaken returns the events of waiting cards whose withdrawal, by event
// id, came before they did. A card that another event has asked for since is
// left out, as that may be a new request.
func (x *Index) Overtaken(ctx context.Context) ([]EventRef, error) {
	const query = selectEvents + `
		WHERE event_key IN (SELECT target FROM cases WHERE target IS NOT NULL)
		AND +state IN ('open', 'claimed') AND events.revision = cases.revision
		AND NOT EXISTS (SELECT 1 FROM events AS later WHERE later.first = events.first
			AND later.content_key = events.content_key AND later.seq > events.seq AND later.event_key IS NOT events.event_key)`
	// Mostly there are none, and the batch can be left to grow.
	if found, err := collect(ctx, x.lookups, scanEvent, query); len(found) == 0 {
		return nil, err
	}
	if err := x.Flush(ctx); err != nil {
		return nil, err
	}
	return collect(ctx, x.lookups, scanEvent, query)
}
