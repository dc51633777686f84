package stages

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// Enrichment adds labels and a runbook to the cards that it matches. All that
// match apply, and an earlier one wins over a later.
type Enrichment struct {
	When    Match             `yaml:"when,omitempty"`
	Labels  map[string]string `yaml:"labels,omitempty"`
	Runbook string            `yaml:"runbook,omitempty"`
}

const (
	// clockSkew is how far ahead an agent's clock may run and still be believed.
	clockSkew = 5 * time.Minute
	// maxObjects keeps the snapshot from doubling the size of a record.
	maxObjects = 100
)

// enrich takes the snapshot: what the pipeline itself knows about a card.
type enrich struct {
	rules   []Enrichment
	version string
}

func (enrich) Name() string { return "enrich" }

func (e enrich) Process(_ context.Context, it *pipeline.Item) error {
	if it.Card == nil {
		return nil
	}
	s := &card.Snapshot{
		ReceivedAt: it.Message.ReceivedAt.UTC(), Agent: it.Agent, Source: it.Event.Source,
		TraceParent: it.Event.TraceParent, TraceState: it.Event.TraceState,
		ConfigVersion: e.version,
	}
	s.TakenAt, s.TimeSource = takenAt(it)
	s.ChangedSteps, s.UnknownSteps = it.Card.Changes()
	s.Cause, s.Fingerprint = cause(it.Card)
	// Shortening comes last. Before masking it could cut a secret in half, and
	// before this point it could cut the words that tell what a step did.
	it.Repairs = append(it.Repairs, it.Card.Shorten()...)
	s.Objects = it.Card.Objects[:min(len(it.Card.Objects), maxObjects)]
	it.Snapshot = s

	for _, rule := range e.rules {
		if !rule.When.matches(it) {
			continue
		}
		s.Runbook = cmp.Or(s.Runbook, rule.Runbook)
		if labels := maps.Clone(rule.Labels); labels != nil {
			maps.Copy(labels, s.Labels)
			s.Labels = labels
		}
	}
	return nil
}

// takenAt returns when the agent last saw the world, and the field that says so. A
// time in the future is skipped, as it would keep the card from ever going stale.
func takenAt(it *pipeline.Item) (time.Time, string) {
	var observed time.Time
	for _, o := range it.Card.Objects {
		if !o.ObservedAt.IsZero() && (observed.IsZero() || o.ObservedAt.Before(observed)) {
			observed = o.ObservedAt
		}
	}
	for _, source := range []struct {
		at   time.Time
		name string
	}{{observed, "observed_at"}, {it.Card.CreatedAt, "created_at"}, {it.Event.Time, "event_time"}} {
		if !source.at.IsZero() && source.at.Sub(it.Message.ReceivedAt) < clockSkew {
			return source.at.UTC(), source.name
		}
	}
	return it.Message.ReceivedAt.UTC(), "received_at"
}
