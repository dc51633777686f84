package desk

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff-pipeline/handoff/internal/journal"
)

// Undelivered returns the cases to redrive for some ids: each one's own, and
// the undelivered storms that speak for it. With no ids, it returns every case
// that someone should have been told of and could not be.
func (d *Desk) Undelivered(ctx context.Context, ids []string) ([]*journal.Case, error) {
	if err := d.Index.Sync(ctx); err != nil {
		return nil, err
	}
	var named []*journal.Case
	for _, id := range ids {
		c, err := d.Find(ctx, id, "")
		if err != nil {
			return nil, err
		}
		named = append(named, c)
	}
	cases := slices.DeleteFunc(d.Index.Owing(), func(c *journal.Case) bool {
		speaksFor := func(member *journal.Case) bool { return slices.Contains(member.Storms(), c.ID) }
		return len(c.Undelivered()) == 0 || len(ids) > 0 && !slices.ContainsFunc(named, speaksFor)
	})
	cases = append(cases, named...)
	slices.SortFunc(cases, func(a, b *journal.Case) int { return cmp.Compare(a.First, b.First) })
	return slices.CompactFunc(cases, func(a, b *journal.Case) bool { return a.ID == b.ID }), nil
}

// Redrive has delivery tried again at once. Given destinations, it also sends
// the case there, whether or not it was delivered before.
func (d *Desk) Redrive(ctx context.Context, q Request, to []string) (*journal.Case, error) {
	return d.Index.Update(ctx, q.ID, func(c *journal.Case) (*journal.Record, error) {
		switch {
		case c.Erased:
			return nil, conflict("erased", "this card has been erased, so there is nothing to send")
		case len(to) == 0 && len(c.Owed()) == 0:
			return nil, nil
		}
		r := q.record(journal.Redriven, c)
		r.Body.Orders = journal.OrdersTo(to, journal.WhyRouted, nil)
		return r, nil
	})
}
