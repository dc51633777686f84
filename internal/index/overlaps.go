package index

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	// maxMentions is how many of the latest cards that name an object are looked at.
	maxMentions = 50
	maxOverlaps = 10
)

// mention is another card's mention of an object.
type mention struct {
	id      string
	open    bool
	version string
	seenAt  time.Time
}

// Overlaps returns the other cards that name an object of a case's revision, and
// either wait too or saw another version of it later, as far as mayName allows.
func (x *Index) Overlaps(ctx context.Context, c *state.Case, b *state.Body, mayName func(*state.Case) bool) ([]card.Overlap, error) {
	var overlaps []card.Overlap
	for _, mine := range objects(b) {
		mentions, err := x.mentions(ctx, mine.Ref)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{c.ID: true}
		for _, other := range mentions {
			o := card.Overlap{Ref: mine.Ref, ID: other.id, Open: other.open}
			if mine.Version != "" && other.version != mine.Version && other.seenAt.UnixMilli() >= mine.ObservedAt.UnixMilli() {
				o.LaterVersion = other.version
			}
			if !seen[other.id] && (o.Open || o.LaterVersion != "") && len(overlaps) < maxOverlaps {
				if theirs, err := x.Case(ctx, other.id); err != nil {
					return nil, err
				} else if mayName(theirs) {
					overlaps = append(overlaps, o)
				}
			}
			seen[other.id] = true
		}
	}
	return overlaps, nil
}

// mentions returns the latest mentions of an object. Where a card appears twice, the
// first is the newer.
func (x *Index) mentions(ctx context.Context, ref string) ([]mention, error) {
	var recent []mention
	x.mu.Lock()
	for _, b := range []*batch{x.next, x.writing} {
		cases := b.objects[ref]
		for _, first := range slices.Backward(cases[max(0, len(cases)-maxMentions):]) {
			c := x.live[b.cases[first].ID]
			for _, o := range b.revisions[first].objects {
				if o.Ref == ref && !c.Erased {
					recent = append(recent, mention{c.ID, c.Waiting(), o.Version, o.ObservedAt})
				}
			}
		}
	}
	x.mu.Unlock()
	stored, err := collect(ctx, x.lookups, func(rows *sql.Rows) (r mention, err error) {
		var seenAt int64
		err = rows.Scan(&r.id, &r.open, &r.version, &seenAt)
		r.seenAt = time.UnixMilli(seenAt)
		return r, err
	}, "SELECT id, state IN ('open', 'claimed'), version, seen_at FROM objects JOIN cases USING (first) WHERE ref = ? ORDER BY objects.first DESC LIMIT ?", ref, maxMentions)

	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range stored {
		c := x.live[r.id]
		if c != nil {
			r.open = c.Waiting()
		}
		if c == nil || !c.Erased {
			recent = append(recent, r)
		}
	}
	return recent, err
}
