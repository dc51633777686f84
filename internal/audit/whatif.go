package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/intake"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/stages"
)

// WhatIf tries a configuration on recorded cards, and counts what it finds.
type WhatIf struct {
	Config stages.Config
	// Tried counts the revisions and refusals that were routed again, and Changed
	// those that would go differently. Erased ones cannot be tried.
	Tried, Changed, Erased int
}

// Change is a revision, or a refusal, that would be routed differently.
type Change struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	Card     string    `json:"card"`
	// Revision is zero for a refused event, which has no Reason or Goal either.
	Revision int            `json:"revision"`
	Agent    string         `json:"agent"`
	Reason   string         `json:"reason"`
	Goal     string         `json:"goal"`
	Was      *state.Routing `json:"was"`
	WouldBe  *state.Routing `json:"would_be"`
}

// Try returns how a record's routing would change, or nil. Who is notified and when
// counts, and the names of routes do not.
func (w *WhatIf) Try(r *state.Record) *Change {
	if r.Type != state.Opened && r.Type != state.Revised && r.Type != state.Refused {
		return nil
	}
	if !r.HasBody() {
		w.Erased++
	}
	b := r.Data()
	if b.Routing == nil {
		return nil
	}
	w.Tried++
	chosen := stages.WhatIf(w.Config, r.Agent, b.Card)
	chosen.Version = w.Config.Version
	would := intake.StoredRouting(chosen)
	if Effect(b.Routing) == Effect(would) {
		return nil
	}
	w.Changed++
	change := &Change{Sequence: r.Seq, Time: r.Time, Card: r.Subject, Revision: r.Revision, Agent: r.Agent, Was: b.Routing, WouldBe: would}
	if b.Card != nil {
		change.Reason, change.Goal = b.Card.Reason.Code, b.Card.Goal
	}
	return change
}

// Effect says who is notified under a routing, and when. Routings with the same effect
// get the same words.
func Effect(r *state.Routing) string {
	whom := func(to, mention []string) string {
		text := strings.Join(slices.Sorted(slices.Values(to)), ", ")
		if len(mention) > 0 {
			text += " (mention " + strings.Join(slices.Sorted(slices.Values(mention)), ", ") + ")"
		}
		return text
	}
	parts := []string{whom(r.To, r.Mention)}
	for _, step := range r.Timers.Escalate {
		parts = append(parts, "after "+step.After.String()+" "+whom(step.To, step.Mention))
	}
	if r.Timers.RemindAfter > 0 {
		parts = append(parts, "remind after "+r.Timers.RemindAfter.String())
	}
	if r.Timers.ExpireAfter > 0 {
		parts = append(parts, "expire after "+r.Timers.ExpireAfter.String())
	}
	return strings.Join(parts, "; ")
}
