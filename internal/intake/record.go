package intake

import (
	"cmp"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/hours"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// record is what the log keeps of an item.
func (l *Log) record(it *pipeline.Item) *state.Record {
	r := &state.Record{
		Head: state.Head{
			Type: state.TypeOf(it.Outcome), Subject: it.ID, Previous: it.History.Last,
			Revision: it.Revision, Agent: it.Agent, Via: via(it), Position: it.Message.Position,
			EventKey: it.Keys.Event, ContentKey: it.Keys.Content, Target: it.Keys.Target, Overtaken: it.Overtaken,
		},
		Body: &state.Body{Superseded: it.Superseded},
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
	b.Card, b.Snapshot, b.Routing = it.Card, it.Snapshot, Routing(it, l.Approvals)
	b.Warnings, b.Repairs, b.Masked = it.Warnings, it.Repairs, it.Masked
	b.Errors, b.Excerpt = it.Errors, it.Excerpt
	if it.Snapshot != nil {
		r.Impact = it.Snapshot.Impact()
	}
	if b.Routing != nil {
		r.Team, r.ApprovalTeams = b.Routing.Team, state.TeamsOf(b.Routing.Requirements)
	}
	if it.Card != nil && it.Card.Ask != nil && !it.Superseded {
		r.Ask, b.Requester = true, approval.RequesterKeys(l.Secret, it.Names.RequestedBy)
		if group := it.Card.Ask.Group; group != "" {
			r.GroupKey = l.Secret.Digest("group", it.Agent, group)
		}
	}
	return r
}

func via(it *pipeline.Item) string {
	if it.Message.Position != "" {
		return state.ViaNATS
	}
	return state.ViaHTTP
}

// Routing returns an item's routing as the log keeps it, with what its ask and the
// approval rules add. It is nil if the item has none.
func Routing(it *pipeline.Item, approvals approval.Rules) *state.Routing {
	r := it.Routing
	if r == nil {
		return nil
	}
	timers := state.Timers{RemindAfter: state.Duration(r.RemindAfter), ExpireAfter: state.Duration(r.ExpireAfter), ReportWithin: state.Duration(r.ReportWithin)}
	for _, step := range r.Escalate {
		timers.Escalate = append(timers.Escalate, state.Escalation{After: state.Duration(step.After), To: step.To, Mention: step.Mention})
	}
	if len(r.Hours) > 0 {
		timers.Hours = state.WorkingHours{}
	}
	for to, weeks := range r.Hours {
		for _, week := range weeks {
			timers.Hours[to] = append(timers.Hours[to], hours.Week(week))
		}
	}
	if it.Card != nil && it.Card.Ask.Expiry() > 0 {
		asked := state.Duration(it.Card.Ask.Expiry())
		timers.ExpireAfter = min(asked, cmp.Or(timers.ExpireAfter, asked))
		timers.ValidFor = timers.ExpireAfter
	}
	rules := approvals.Matching(it.Agent, it.Card, it.Snapshot, "")
	return &state.Routing{
		Routes: r.Routes, Version: r.Version, To: slices.Concat(r.To, rules.Destinations(r.To)), Mention: r.Mention,
		Timers: timers, Team: r.Team, Requirements: rules.Requirements(),
	}
}
