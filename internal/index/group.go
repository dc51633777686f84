package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// maxGroup is how many of a group's latest cards name one another.
const maxGroup = 20

// Group returns the other cards whose ask is in a case's group, oldest first.
func (x *Index) Group(ctx context.Context, c *state.Case) ([]*state.Case, error) {
	if c.GroupKey == "" {
		return nil, nil
	}
	// The batches are read before the file, as cases move in that direction.
	x.mu.Lock()
	ids := slices.Concat(x.next.groups[c.GroupKey], x.writing.groups[c.GroupKey])
	x.mu.Unlock()
	stored, err := collect(ctx, x.db, scanOne[string], "SELECT id FROM cases WHERE group_key = ? ORDER BY first DESC LIMIT ?", c.GroupKey, maxGroup)
	if err != nil {
		return nil, err
	}
	var members []*state.Case
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(ids[max(0, len(ids)-maxGroup):], stored...)))) {
		other, err := x.Case(ctx, id)
		if err != nil {
			return nil, err
		}
		if other.ID != c.ID && other.GroupKey == c.GroupKey {
			members = append(members, other)
		}
	}
	slices.SortFunc(members, func(a, b *state.Case) int { return cmp.Compare(a.First, b.First) })
	return members[max(0, len(members)-maxGroup):], nil
}

// touchGroup returns the cards whose messages must be edited after a record, because
// they name its card: it has joined their group, or its title is erased.
func (x *Index) touchGroup(ctx context.Context, r *state.Record, c *state.Case) (touched []*state.Case, err error) {
	if c.BodySeq != r.Seq && c.ErasedSeq != r.Seq {
		return nil, nil
	}
	members, err := x.Group(ctx, c)
	for _, other := range members {
		if other.Waiting() {
			touched = append(touched, other.Touched(r))
		}
	}
	return touched, err
}
