package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// The types in which lists and statistics are asked for and given.
type (
	// Query selects cases.
	Query = index.Query
	// Stats sums up a period.
	Stats = index.Stats
	// AgentStats tells how well an agent writes its cards.
	AgentStats = index.AgentStats
	// Bucket is a part of a period.
	Bucket = index.Bucket
	// Waits sums up how long people took.
	Waits = index.Waits
	// PersonStats counts what one person did.
	PersonStats = index.PersonStats
)

// ErrPeriod means that statistics were asked for a period that has none.
var ErrPeriod = index.ErrPeriod

// minPrefix is the shortest beginning of an id that names a card.
const minPrefix = 4

func wellFormed(id string) bool {
	return len(id) >= minPrefix && len(id) <= 64 && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// Find returns the card, refusal or storm with an id, or with the only id that
// begins so, as the log has it now.
func (s *Service) Find(ctx context.Context, p access.Principal, id string) (*state.Case, error) {
	p, err := s.admit(p, access.Read)
	if err != nil {
		return nil, err
	}
	if id = strings.ToLower(id); !wellFormed(id) {
		return nil, state.ErrNotFound
	}
	c, err := s.index.Latest(ctx, id)
	if err != nil {
		return nil, err
	}
	if c.Kind != "" && c.Kind != state.KindStorm && visible(p, c) {
		return c, nil
	}
	if c.Kind != "" && !visible(p, c) {
		s.logRefusal(p, id, "find", state.ErrNotFound)
		return nil, state.ErrNotFound
	}
	// A storm is read this way too, since its counts come from its cards' records.
	switch found, err := s.WithPrefix(ctx, p, id, Query{Limit: 2}); {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, state.ErrNotFound
	case len(found) > 1:
		return nil, state.Errorf(state.Invalid, "ambiguous_id", "both %s and %s begin with %s; give more of the id",
			"и %s, и %s начинаются с %s; укажите больше знаков", found[0].ID, found[1].ID, id).At("id")
	default:
		return found[0], nil
	}
}

// WithPrefix returns the cases of any kind whose id begins with prefix. Of the
// query, it obeys the agent and the limit.
func (s *Service) WithPrefix(ctx context.Context, p access.Principal, prefix string, q Query) ([]*state.Case, error) {
	p, err := s.admit(p, access.Read)
	if err != nil {
		return nil, err
	}
	prefix = strings.ToLower(prefix)
	if !wellFormed(prefix) || !confine(p, &q) {
		return nil, nil
	}
	if err := s.index.Sync(ctx); err != nil {
		return nil, err
	}
	found, err := s.index.WithPrefix(ctx, prefix, q)
	return keepVisible(p, found), err
}

// List returns a page of the cases that a principal may read.
func (s *Service) List(ctx context.Context, p access.Principal, q Query) ([]*state.Case, error) {
	p, err := s.admit(p, access.Read)
	if err != nil || !confine(p, &q) {
		return nil, err
	}
	if err := s.index.Sync(ctx); err != nil {
		return nil, err
	}
	cases, err := s.index.List(ctx, q)
	return keepVisible(p, cases), err
}

// confine narrows a query to a principal's reach, and reports whether anything can match.
func confine(p access.Principal, q *Query) bool {
	q.Scope = scope(p)
	if p.Role != access.Agent {
		return true
	}
	asked := q.Agent
	q.Agent = p.Actor.Name
	return asked == "" || asked == q.Agent
}

func keepVisible(p access.Principal, cases []*state.Case) []*state.Case {
	return slices.DeleteFunc(cases, func(c *state.Case) bool { return !visible(p, c) })
}

// OutsideStorms returns a page of the waiting cards that are in none of some storms, as
// [index.Index.OutsideStorms] does.
func (s *Service) OutsideStorms(ctx context.Context, p access.Principal, storms []string, after uint64, limit int) (page []*state.Case, next uint64, err error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return nil, 0, err
	}
	return s.index.OutsideStorms(ctx, scope(p), storms, after, limit)
}

// Count returns how many cases a query selects, counting no further than its limit.
func (s *Service) Count(ctx context.Context, p access.Principal, q Query) (int, error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return 0, err
	}
	q.Scope = scope(p)
	return s.index.Count(ctx, q)
}

// CountUndelivered is a quicker [Service.Count] of the undelivered cases of any kind.
func (s *Service) CountUndelivered(ctx context.Context, p access.Principal, limit int) (int, error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return 0, err
	}
	return s.index.CountUndelivered(ctx, scope(p), limit)
}

// Senders returns the agents and the teams of the cases that a principal may read.
func (s *Service) Senders(ctx context.Context, p access.Principal) (agents, teams []string, err error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return nil, nil, err
	}
	return s.index.Senders(ctx, scope(p))
}

// Stats sums up a period, as [index.Index.Stats] does.
func (s *Service) Stats(ctx context.Context, p access.Principal, since, until time.Time, bucket time.Duration) (*Stats, error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return nil, err
	}
	if err := s.index.Sync(ctx); err != nil {
		return nil, err
	}
	stats, err := s.index.Stats(ctx, scope(p), since, until, bucket)
	if err == nil {
		stats.People = s.mergeIdentities(stats.People)
	}
	return stats, err
}

// mergeIdentities counts what was done under a person's Slack id or address as theirs.
func (s *Service) mergeIdentities(actors []index.PersonStats) []index.PersonStats {
	directory, merged := s.settings().Directory, []index.PersonStats{}
	for _, counts := range actors {
		actor := state.ParseActor(counts.Name)
		if person := directory.Person(actor); person != nil {
			actor = state.Actor{Name: person.Name}
		}
		i := slices.IndexFunc(merged, func(other index.PersonStats) bool { return actor.Is(state.ParseActor(other.Name)) })
		if i < 0 {
			i, merged = len(merged), append(merged, index.PersonStats{Name: actor.String()})
		}
		merged[i].Claims += counts.Claims
		merged[i].Answers += counts.Answers
	}
	slices.SortStableFunc(merged, func(a, b index.PersonStats) int { return cmp.Compare(b.Answers, a.Answers) })
	return merged
}
