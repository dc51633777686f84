package audit

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

func (q Query) byRevision() bool { return q.Agent != "" || q.Team != "" || q.byCardText() }

func (q Query) byCardText() bool { return q.Reason != "" || q.Object != "" || q.Tool != "" }

// scanRange is the part of the log that has to be read.
func (q Query) scanRange() journal.Range {
	r := journal.Range{From: q.From, To: q.To, Follow: q.Follow, HeadsOnly: true}
	if q.byRevision() { // The revision may lie before the records that are asked for.
		r.From = 0
	}
	return r
}

// bitSet takes a bit for each sequence.
type bitSet map[uint64]uint64

func (s bitSet) add(seq uint64)      { s[seq/64] |= 1 << (seq % 64) }
func (s bitSet) has(seq uint64) bool { return s[seq/64]&(1<<(seq%64)) != 0 }

// filter returns a visitor that passes on the records which the query selects. It
// leaves Outcome to [withOutcomes].
func (q Query) filter(visit Visit) Visit {
	// Each record names the one before it on its card, so a bit for each selected
	// record is all that has to be remembered.
	selected := bitSet{}
	return func(r *state.Record) error {
		if !strings.HasPrefix(r.Subject, q.Card) {
			return nil
		}
		if q.byRevision() {
			inRevision := selected.has(r.Previous)
			if beginsRevision(r) {
				inRevision = q.matchesRevision(r)
			}
			if !inRevision {
				return nil
			}
			selected.add(r.Seq)
		}
		if !q.inRange(r) || q.Person != "" && !q.involves(r) {
			return nil
		}
		return visit(r)
	}
}

func beginsRevision(r *state.Record) bool {
	return r.Previous == 0 || r.Type == state.Opened || r.Type == state.Revised
}

func (q Query) inRange(r *state.Record) bool {
	bySequence := r.Seq >= q.From && (q.To == 0 || r.Seq <= q.To)
	byTime := !r.Time.Before(q.Since) && (q.Until.IsZero() || r.Time.Before(q.Until))
	return bySequence && byTime
}

func (q Query) matchesRevision(r *state.Record) bool {
	if !matchesAny(q.Agent, r.Agent) || !matchesAny(q.Team, append([]string{r.Team}, r.ApprovalTeams...)...) {
		return false
	}
	if !q.byCardText() {
		return true
	}
	c := r.Data().Card
	return c != nil && matchesAny(q.Reason, c.Reason.Code) && matchesAny(q.Tool, toolOf(c)) && matchesAny(q.Object, objectsOf(c)...)
}

// matchesAny reports whether a filter is unset, or is one of some values in any letter case.
func matchesAny(filter string, values ...string) bool {
	return filter == "" || slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, filter) })
}

func toolOf(c *card.Card) string {
	if c == nil || c.Ask == nil {
		return ""
	}
	return c.Ask.Tool
}

func objectsOf(c *card.Card) (refs []string) {
	for _, o := range c.Objects {
		refs = append(refs, o.Ref)
	}
	for _, a := range c.Actions {
		refs = append(refs, a.Target)
	}
	return refs
}

// involves reports whether the query's person acted in a record, or lost a claim by it.
// A Slack user is known by the id and by the name.
func (q Query) involves(r *state.Record) bool {
	isPerson := func(a state.Actor) bool {
		return matchesAny(q.Person, a.String(), a.Name, a.SlackID, state.Actor{SlackID: a.SlackID}.String()) || slices.ContainsFunc(q.Aliases, a.Is)
	}
	return !r.Actor.IsZero() && (isPerson(r.Actor) || isPerson(r.Data().From))
}
