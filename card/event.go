package card

import "time"

// MaxEventSize is the most bytes that an event may take, envelope included.
const MaxEventSize = 1 << 20

// The types of event that an agent sends. An event of any other type is taken
// as a request if its data is a card.
const (
	TypeRequested = "handoff.requested.v1"
	TypeWithdrawn = "handoff.withdrawn.v1"
	TypeReported  = "handoff.reported.v1"
)

// Event is the CloudEvents envelope that a card came in. It is zero for a bare
// card, but for an ID that an Idempotency-Key header gave.
type Event struct {
	ID      string    `json:"id,omitzero"`
	Source  string    `json:"source,omitzero"`
	Type    string    `json:"type,omitzero"`
	Subject string    `json:"subject,omitzero"`
	Time    time.Time `json:"time,omitzero"`

	TraceParent string `json:"traceparent,omitzero"`
	TraceState  string `json:"tracestate,omitzero"`
	// SendKey tells apart cards that their sender masked into the same text. It
	// counts as content, and a sender reuses it only on a retry.
	SendKey string `json:"sendkey,omitzero"`
	// IdempotencyKey names the agent's step. A card that repeats it with the same goal
	// and ask is a duplicate whatever its event id, even once the card is closed. It
	// is never stored.
	IdempotencyKey string `json:"-"`
	// Extensions holds every other attribute, by its name in lower case.
	Extensions map[string]string `json:"extensions,omitempty"`
}

// Withdrawal names the card that an agent no longer needs an answer to, by its
// HandoffID or by the id of the event that carried it.
type Withdrawal struct {
	HandoffID string `json:"handoff_id,omitzero"`
	EventID   string `json:"event_id,omitzero"`
}

// ReportEvent is the data of a [TypeReported] event. It names the answered revision
// by the id of the event that carried it, or by HandoffID and Revision.
type ReportEvent struct {
	HandoffID string `json:"handoff_id,omitzero"`
	Revision  int    `json:"revision,omitzero"`
	EventID   string `json:"event_id,omitzero"`
	Result    Result `json:"result"`
	Summary   string `json:"summary,omitzero"`
}
