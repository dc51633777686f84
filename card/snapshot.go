package card

import "time"

// Snapshot holds the facts that the pipeline established about one revision of
// a card, as opposed to what the agent claims. Age and staleness are not stored:
// they are worked out whenever the card is shown.
type Snapshot struct {
	// TakenAt is when the agent's picture of the world was true.
	TakenAt time.Time `json:"taken_at"`
	// TimeSource says where TakenAt came from: observed_at (the oldest object's),
	// created_at, event_time or received_at.
	TimeSource string    `json:"time_source"`
	ReceivedAt time.Time `json:"received_at"`

	Agent       string `json:"agent"`
	Source      string `json:"source,omitzero"`
	TraceParent string `json:"traceparent,omitzero"`
	TraceState  string `json:"tracestate,omitzero"`

	Objects []Object `json:"objects,omitempty"`
	// ChangedSteps and UnknownSteps are step numbers. A step whose "no change"
	// nothing confirms counts as unknown.
	ChangedSteps []int `json:"changed_steps"`
	UnknownSteps []int `json:"unknown_steps"`

	// Cause is the error with ids, numbers and times taken out. Fingerprint hashes
	// it with the reason code, so cards that stopped on one fault share it.
	Cause       string `json:"cause,omitzero"`
	Fingerprint string `json:"fingerprint"`

	// Labels and Runbook come from the configuration, so they can be trusted.
	Labels        map[string]string `json:"labels,omitempty"`
	Runbook       string            `json:"runbook,omitzero"`
	ConfigVersion string            `json:"config_version,omitzero"`
}

// Impact sums up what an agent did to the world before it stopped.
type Impact string

// The impacts, from the safest.
const (
	ImpactNone    Impact = "none"
	ImpactChanged Impact = "changed"
	ImpactUnknown Impact = "unknown"
)

// Impact is unknown if any step's effect is, whatever the other steps did.
func (s *Snapshot) Impact() Impact {
	switch {
	case len(s.UnknownSteps) > 0:
		return ImpactUnknown
	case len(s.ChangedSteps) > 0:
		return ImpactChanged
	}
	return ImpactNone
}
