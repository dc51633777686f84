package index

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

// Handoff returns a card or a refusal whole, with what other cases say of it now.
func (x *Index) Handoff(ctx context.Context, c *journal.Case) (*card.Handoff, error) {
	h := &card.Handoff{
		ID: c.ID, State: c.State, Revision: c.Revision, Agent: c.Agent, OpenedAt: c.OpenedAt, UpdatedAt: c.UpdatedAt,
		Owner: c.Owner, Answer: c.Answer, Earlier: c.Earlier,
		Destinations: c.Destinations(), Undelivered: c.Undelivered(), Storms: c.Storms(),
	}
	for _, id := range h.Storms {
		storm, err := x.Case(ctx, id)
		if err != nil {
			return nil, err
		}
		h.Undelivered = append(h.Undelivered, storm.Undelivered()...)
	}
	b, err := x.body(ctx, c)
	if h.Erased = b == nil; h.Erased {
		return h, err
	}
	h.Card, h.Snapshot, h.Warnings, h.Repairs, h.Masked = b.Card, b.Snapshot, b.Warnings, b.Repairs, b.Masked
	h.Errors, h.Excerpt = b.Errors, b.Excerpt
	h.Overlaps, err = x.overlaps(ctx, c, b)
	return h, err
}

// body returns a case's latest revision, or nil if that has been erased.
func (x *Index) body(ctx context.Context, c *journal.Case) (*journal.Body, error) {
	if c.Erased || c.Body != nil {
		return c.Body, nil
	}
	r, err := x.log.Get(ctx, c.BodySeq)
	if errors.Is(err, journal.ErrNoRecord) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r.Body, nil
}

// Sample returns one of a storm's members that has not been erased, or nil.
func (x *Index) Sample(ctx context.Context, storm string) (*card.Handoff, error) {
	for q := (Query{Kinds: []journal.Kind{journal.KindCard, journal.KindRefusal}, Storm: storm, OldestFirst: true, Limit: 10}); ; {
		members, err := x.List(ctx, q)
		if len(members) == 0 {
			return nil, err
		}
		if i := slices.IndexFunc(members, func(c *journal.Case) bool { return !c.Erased }); i >= 0 {
			return x.Handoff(ctx, members[i])
		}
		q.After = members[len(members)-1].First
	}
}

const (
	// maxRivals is how many of the latest cards that name an object are looked at.
	maxRivals   = 50
	maxOverlaps = 10
)

// rival is another card's sight of an object.
type rival struct {
	id      string
	open    bool
	version string
	seenAt  time.Time
}

func (x *Index) overlaps(ctx context.Context, c *journal.Case, b *journal.Body) ([]card.Overlap, error) {
	var overlaps []card.Overlap
	for _, mine := range objects(b) {
		rivals, err := x.rivals(ctx, mine.Ref)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{c.ID: true}
		for _, other := range rivals {
			o := card.Overlap{Ref: mine.Ref, ID: other.id, Open: other.open}
			if mine.Version != "" && other.version != mine.Version && other.seenAt.UnixMilli() >= mine.ObservedAt.UnixMilli() {
				o.LaterVersion = other.version
			}
			if !seen[other.id] && (o.Open || o.LaterVersion != "") && len(overlaps) < maxOverlaps {
				overlaps = append(overlaps, o)
			}
			seen[other.id] = true
		}
	}
	return overlaps, nil
}

// rivals returns the latest sights of an object. Where a card appears twice, the
// first is the newer.
func (x *Index) rivals(ctx context.Context, ref string) ([]rival, error) {
	var recent []rival
	x.mu.Lock()
	for _, b := range []*batch{x.next, x.writing} {
		cases := b.objects[ref]
		for _, first := range slices.Backward(cases[max(0, len(cases)-maxRivals):]) {
			c := x.live[b.cases[first].ID]
			for _, o := range b.revisions[first].objects {
				if o.Ref == ref && !c.Erased {
					recent = append(recent, rival{c.ID, c.Waiting(), o.Version, o.ObservedAt})
				}
			}
		}
	}
	x.mu.Unlock()
	stored, err := collect(ctx, x.db, func(rows *sql.Rows) (r rival, err error) {
		var seenAt int64
		err = rows.Scan(&r.id, &r.open, &r.version, &seenAt)
		r.seenAt = time.UnixMilli(seenAt)
		return r, err
	}, "SELECT id, state IN ('open', 'claimed'), version, seen_at FROM objects JOIN cases USING (first) WHERE ref = ? ORDER BY objects.first DESC LIMIT ?", ref, maxRivals)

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
