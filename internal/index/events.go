package index

import (
	"context"
	"database/sql"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

// Sighting is an event that came, and what became of it.
type Sighting struct {
	Card                           string
	Seq                            uint64
	EventKey, ContentKey, Position string
	Outcome                        card.Outcome
	Revision                       int
}

const selectSightings = `SELECT id, seq, coalesce(event_key, ''), content_key, position, outcome, events.revision FROM events JOIN cases USING (first) `

func scanSighting(rows *sql.Rows) (s Sighting, err error) {
	err = rows.Scan(&s.Card, &s.Seq, &s.EventKey, &s.ContentKey, &s.Position, &s.Outcome, &s.Revision)
	return s, err
}

// Sightings returns the events of a case that had one content, oldest first.
// One may appear twice.
func (x *Index) Sightings(ctx context.Context, c *journal.Case, contentKey string) ([]Sighting, error) {
	// The batches are read before the file, as sightings move in that direction.
	var recent []Sighting
	x.mu.Lock()
	for _, b := range []*batch{x.writing, x.next} {
		for _, s := range b.sightings[c.First] {
			if s.ContentKey == contentKey {
				recent = append(recent, s)
			}
		}
	}
	x.mu.Unlock()
	stored, err := collect(ctx, x.db, scanSighting, selectSightings+"WHERE first = ? AND content_key = ? ORDER BY seq", c.First, contentKey)
	return append(stored, recent...), err
}

// Event returns the last sighting of an event key, or nil.
func (x *Index) Event(ctx context.Context, key string) (*Sighting, error) {
	x.mu.Lock()
	s, ok := x.next.events[key]
	if !ok {
		s, ok = x.writing.events[key]
	}
	x.mu.Unlock()
	if ok {
		return &s, nil
	}
	stored, err := collect(ctx, x.db, scanSighting, selectSightings+"WHERE event_key = ? ORDER BY seq DESC LIMIT 1", key)
	if len(stored) == 0 {
		return nil, err
	}
	return &stored[0], err
}

// Overtaken returns the sightings of waiting cards whose withdrawal, by event
// id, came before they did. A card that another event has asked for since is
// left out, as that may be a new plea.
func (x *Index) Overtaken(ctx context.Context) ([]Sighting, error) {
	return collect(ctx, x.db, scanSighting, selectSightings+`
		WHERE event_key IN (SELECT target FROM cases WHERE target IS NOT NULL)
		AND +state IN ('open', 'claimed') AND events.revision = cases.revision
		AND NOT EXISTS (SELECT 1 FROM events AS later WHERE later.first = events.first
			AND later.content_key = events.content_key AND later.seq > events.seq AND later.event_key IS NOT events.event_key)`)
}
