package audit

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/state"
)

const unreported = "unreported"

// outcomes are the values of [Query.Outcome].
var outcomes = []string{"success", "failed", "partial", "unknown", unreported, "continue", "done", "reject", "withdrawn", "expired", "refused"}

// outcomeOf returns what a record says came of its revision, if anything.
func outcomeOf(r *state.Record) string {
	switch r.Type {
	case state.Reported:
		return string(r.Result)
	case state.Resolved:
		return string(r.Decision)
	case state.Unreported, state.Withdrawn, state.Expired, state.Refused:
		return r.Type.Name()
	}
	return ""
}

// revisionKey names a revision of a card. That of a refusal is zero.
type revisionKey struct {
	card     string
	revision int
}

func keyOf(r *state.Record) revisionKey { return revisionKey{r.Subject, r.Revision} }

// withOutcomes adds [Query.Outcome] to a source. A revision's outcome comes after it, so
// the source is read twice.
func withOutcomes(source Source) Source {
	return func(ctx context.Context, q Query, visit Visit) error {
		if q.Outcome == "" {
			return source(ctx, q, visit)
		}
		selected := map[revisionKey]bool{}
		err := source(ctx, Query{Card: q.Card}, func(r *state.Record) error {
			switch {
			case outcomeOf(r) == q.Outcome, q.Outcome == unreported && r.Type == state.Consumed:
				selected[keyOf(r)] = true
			case q.Outcome == unreported && r.Type == state.Reported:
				delete(selected, keyOf(r))
			}
			return nil
		})
		if err != nil {
			return err
		}
		return source(ctx, q, func(r *state.Record) error {
			if !selected[keyOf(r)] {
				return nil
			}
			return visit(r)
		})
	}
}
