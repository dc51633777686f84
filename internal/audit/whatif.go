package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/intake"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/stages"
)

// WhatIf tries a configuration on recorded cards, and counts what it finds.
type WhatIf struct {
	Config    stages.Config
	Approvals approval.Rules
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
	if b.Routing == nil || len(b.Routing.To) == 0 {
		return nil
	}
	w.Tried++
	would := w.route(r.Agent, b.Card)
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

// route takes a stored card, or with nil a refusal, through the stages that depend
// on the configuration. The labels that count are then those that it adds.
func (w *WhatIf) route(agent string, c *card.Card) *state.Routing {
	it := &pipeline.Item{Agent: agent, Outcome: card.OutcomeOpened}
	it.Card = c
	if c == nil {
		it.Errors = []card.Problem{{}}
	}
	p := stages.New(w.Config, nil)
	for _, stage := range slices.Concat(p.Prepare, p.Decide) {
		if name := stage.Name(); name == "enrich" || name == "route" {
			_ = stage.Process(context.Background(), it) // Neither can fail.
		}
	}
	return intake.Routing(it, w.Approvals)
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
	if r.Team != "" {
		parts = append(parts, "team "+r.Team)
	}
	for _, req := range r.Requirements {
		parts = append(parts, fmt.Sprintf("approval by %d of %s", req.Count, cmp.Or(req.Team, "any team")))
	}
	for _, step := range r.Timers.Escalate {
		parts = append(parts, "after "+step.After.String()+" "+whom(step.To, step.Mention))
	}
	for _, to := range slices.Sorted(maps.Keys(r.Timers.Hours)) {
		for _, week := range r.Timers.Hours[to] {
			parts = append(parts, to+" on "+week.String())
		}
	}
	if r.Timers.RemindAfter > 0 {
		parts = append(parts, "remind after "+r.Timers.RemindAfter.String())
	}
	if r.Timers.ExpireAfter > 0 {
		parts = append(parts, "expire after "+r.Timers.ExpireAfter.String())
	}
	if r.Timers.ReportWithin > 0 {
		parts = append(parts, "report within "+r.Timers.ReportWithin.String())
	}
	return strings.Join(parts, "; ")
}
