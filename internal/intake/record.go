package intake

import (
	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// record is what the log keeps of an item.
func record(it *pipeline.Item) *state.Record {
	r := &state.Record{
		Head: state.Head{
			Type: state.TypeOf(it.Outcome), Subject: it.ID, Previous: it.History.Last,
			Revision: it.Revision, Agent: it.Agent, Via: state.ViaHTTP, Position: it.Message.Position,
			EventKey: it.Keys.Event, ContentKey: it.Keys.Content, Target: it.Keys.Target, Overtaken: it.Overtaken,
		},
		Body: &state.Body{Superseded: it.Superseded},
	}
	if r.Position != "" {
		r.Via = state.ViaNATS
	}
	if it.History.Erased { // A resend brings back nothing, not even its envelope.
		return r
	}
	b := r.Body
	if it.Event.ID != "" || it.Event.Source != "" {
		b.Event = new(it.Event) // A copy, so that the record keeps no unmasked message alive.
	}
	if it.Outcome == card.OutcomeDuplicate && !it.Superseded {
		return r
	}
	b.Card, b.Snapshot, b.Routing = it.Card, it.Snapshot, StoredRouting(it.Routing)
	b.Warnings, b.Repairs, b.Masked = it.Warnings, it.Repairs, it.Masked
	b.Errors, b.Excerpt = it.Errors, it.Excerpt
	if it.Snapshot != nil {
		r.Impact = it.Snapshot.Impact()
	}
	return r
}

// StoredRouting returns a routing in the form that the log keeps.
func StoredRouting(r *pipeline.Routing) *state.Routing {
	if r == nil {
		return nil
	}
	timers := state.Timers{RemindAfter: state.Duration(r.RemindAfter), ExpireAfter: state.Duration(r.ExpireAfter)}
	for _, step := range r.Escalate {
		timers.Escalate = append(timers.Escalate, state.Escalation{After: state.Duration(step.After), To: step.To, Mention: step.Mention})
	}
	return &state.Routing{Routes: r.Routes, Version: r.Version, To: r.To, Mention: r.Mention, Timers: timers}
}
