// Package card defines the handoff card: what an agent writes when it cannot go
// on, how that is read and reviewed, and what the service reports about it
// afterwards.
//
// Everything in a [Card] is the agent's claim and is untrusted text. What the
// service worked out for itself is kept apart, in a [Snapshot].
package card

import (
	"encoding/json"
	"time"
)

// Card is an agent's account of a task that it hands to a person.
type Card struct {
	// HandoffID names the task. Another card with the same HandoffID, from the
	// same agent and source, is a revision of this one.
	HandoffID string    `json:"handoff_id,omitzero"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	Status    string    `json:"status,omitzero"`

	Goal         string   `json:"goal"`
	DoneWhen     string   `json:"done_when,omitzero"`
	Constraints  []string `json:"constraints,omitempty"`
	CurrentState string   `json:"current_state"`
	Reason       Reason   `json:"reason"`
	// Actions is empty if nothing was done. Nil is read as one step of unknown effect.
	Actions      []Action   `json:"actions"`
	Artifacts    []Artifact `json:"artifacts,omitempty"`
	Assumptions  []string   `json:"assumptions,omitempty"`
	NextSteps    []string   `json:"next_steps"`
	Verification string     `json:"verification,omitzero"`
	DoNotRepeat  []string   `json:"do_not_repeat,omitempty"`

	// Ask, if not nil, is the call to approve or the input to give. A card that has
	// one needs nothing else but a Goal.
	Ask *Ask `json:"ask,omitzero"`

	Objects []Object          `json:"objects,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Extra holds every field that the card format does not know.
	Extra map[string]json.RawMessage `json:"extra,omitempty"`
}

// StatusNeedsHuman is the status of a card that gives none.
const StatusNeedsHuman = "needs_human"

// Reason says why the agent stopped, with facts kept apart from guesses.
type Reason struct {
	Code       string `json:"code,omitzero"`
	Summary    string `json:"summary,omitzero"`
	Evidence   string `json:"evidence,omitzero"`
	Hypothesis string `json:"hypothesis,omitzero"`
	// Confidence rates the hypothesis: low, medium or high.
	Confidence string `json:"confidence,omitzero"`
}

// Reason codes are an open set. The first four are the method's stop conditions.
const (
	CodePermissionDenied     = "permission_denied"
	CodeApprovalRequired     = "approval_required"
	CodeRequiredInputMissing = "required_input_missing"
	CodeRetryExhausted       = "retry_exhausted"
	CodeUnspecified          = "unspecified"
)

// Action is one thing that was done or tried.
type Action struct {
	Step      int    `json:"step"`
	Action    string `json:"action,omitzero"`
	Operation string `json:"operation,omitzero"`
	Target    string `json:"target,omitzero"`
	Actor     string `json:"actor,omitzero"`
	Result    Result `json:"result,omitzero"`
	// ChangedState is nil when nobody knows, which is a risk and never a "no".
	ChangedState *bool  `json:"changed_state"`
	Error        string `json:"error,omitzero"`
	ErrorClass   string `json:"error_class,omitzero"`
	// Summarized marks a step that CurrentState already sums up, such as one of many
	// edits. A message counts it with the others, and only the whole card lists it.
	Summarized bool `json:"summarized,omitzero"`
}

// Result is how an action ended.
type Result string

// The results of an action.
const (
	ResultSuccess Result = "success"
	ResultFailed  Result = "failed"
	ResultPartial Result = "partial"
	ResultUnknown Result = "unknown"
)

// Artifact points at something that the agent produced. Its location is shown
// as text and never fetched.
type Artifact struct {
	Type     string `json:"type,omitzero"`
	Location string `json:"location"`
}

// Object is what the agent saw of a thing that it worked on.
type Object struct {
	Ref        string    `json:"ref"`
	Version    string    `json:"version,omitzero"`
	ObservedAt time.Time `json:"observed_at,omitzero"`
}

// Problem is an error, a warning or a repair. Rule is a stable name, Path says
// where in the card (such as actions[2].changed_state, counting from zero), and
// Message never quotes unmasked text.
type Problem struct {
	Rule    string `json:"rule"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Masked counts the values of one kind that were masked at one path.
type Masked struct {
	Path  string `json:"path"`
	Kind  string `json:"kind"`
	Count int    `json:"count"`
}
