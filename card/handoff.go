package card

import "time"

// Outcome is what became of an event.
type Outcome string

// Every event that the service accepts ends as exactly one of these.
const (
	OutcomeOpened    Outcome = "opened"
	OutcomeRevised   Outcome = "revised"
	OutcomeDuplicate Outcome = "duplicate"
	OutcomeWithdrawn Outcome = "withdrawn"
	OutcomeRefused   Outcome = "refused"
	OutcomeReported  Outcome = "reported"
)

// Verdict is the service's reply to an event.
type Verdict struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	// Revision is the revision that the event made or repeated, counting from 1.
	Revision int       `json:"revision"`
	Errors   []Problem `json:"errors"`
	Warnings []Problem `json:"warnings"`
	Repairs  []Problem `json:"repairs"`
}

// State is where a handoff stands.
type State string

// The states of a handoff. A refused event has a state too, so that it can be
// listed and shown, but no card.
const (
	StateOpen      State = "open"
	StateClaimed   State = "claimed"
	StateResolved  State = "resolved"
	StateWithdrawn State = "withdrawn"
	StateExpired   State = "expired"
	StateRefused   State = "refused"
)

// Closed reports whether nothing is left for a person to decide.
func (s State) Closed() bool { return s != StateOpen && s != StateClaimed }

// Handoff is a card as the service holds it: its latest revision, masked, and
// what people have done about it.
type Handoff struct {
	ID       string `json:"id"`
	State    State  `json:"state"`
	Revision int    `json:"revision"`
	Agent    string `json:"agent"`
	// Team is the one that the revision's route names. A card without one is everyone's.
	Team      string    `json:"team,omitzero"`
	OpenedAt  time.Time `json:"opened_at"`
	UpdatedAt time.Time `json:"updated_at"`

	// Card and Snapshot are nil for a refused event and for an erased card.
	Card     *Card     `json:"card"`
	Snapshot *Snapshot `json:"snapshot"`
	Warnings []Problem `json:"warnings,omitempty"`
	Repairs  []Problem `json:"repairs,omitempty"`
	Masked   []Masked  `json:"masked,omitempty"`
	Erased   bool      `json:"erased,omitzero"`
	// RestoredAt is set if the service was restored from a backup in which this revision
	// waited, or had an unused approval. The agent may have acted on an answer that was lost.
	RestoredAt time.Time `json:"restored_at,omitzero"`
	// Previous is the revision before, while a revised card waits.
	Previous *Card `json:"previous,omitzero"`

	// Errors and Excerpt tell why an event was refused and how it began, masked.
	Errors  []Problem `json:"errors,omitempty"`
	Excerpt string    `json:"excerpt,omitzero"`

	// Owner is whoever holds the claim. A Slack user is written "slack:U0123ABCD",
	// followed by a space and their name in brackets where it is known.
	Owner  string  `json:"owner"`
	Answer *Answer `json:"answer"`
	// Earlier holds the answers to earlier revisions, oldest first.
	Earlier []Answer `json:"earlier_answers,omitempty"`

	// ApprovalsNeeded is how many people must approve in all, under the approval rules
	// that apply. While the card waits, Approvals lists those who have, and Awaited
	// those who have yet to.
	ApprovalsNeeded int        `json:"approvals_needed,omitzero"`
	Approvals       []Approval `json:"approvals,omitempty"`
	Awaited         []Awaited  `json:"awaited,omitempty"`

	// ConsumedAt is when one worker of the agent took the answer, to act on it.
	ConsumedAt time.Time `json:"consumed_at,omitzero"`
	Report     *Report   `json:"report,omitzero"`
	// ReportOverdue is set while a consumed answer has had no report for longer than
	// its route allows.
	ReportOverdue bool `json:"report_overdue,omitzero"`
	// EarlierReports holds the reports on earlier revisions, oldest first.
	EarlierReports []Report `json:"earlier_reports,omitempty"`
	// EarlierUnreported lists the earlier revisions whose answers were consumed and have
	// no report, oldest first. Their calls may have been made.
	EarlierUnreported []int `json:"earlier_unreported,omitempty"`

	Destinations []string `json:"destinations,omitempty"`
	// Undelivered names the destinations that should have been told and could not be.
	Undelivered []string `json:"undelivered,omitempty"`
	// Storms are the ids of the storms that this revision was gathered under.
	Storms   []string  `json:"storms,omitempty"`
	Overlaps []Overlap `json:"overlaps,omitempty"`
	// Group lists the agent's other cards whose ask has the same group.
	Group []GroupMember `json:"group,omitempty"`
}

// GroupMember is another card of an ask's group.
type GroupMember struct {
	ID string `json:"id"`
	// Title is the ask's title, or else its tool.
	Title string `json:"title"`
}

// Overlap tells that another card names one of this card's objects, so the
// snapshot may no longer be true.
type Overlap struct {
	Ref string `json:"ref"`
	// ID is the other card's.
	ID string `json:"id"`
	// Open is set while the other card waits for an answer too.
	Open bool `json:"open"`
	// LaterVersion is the different version that the other card saw afterwards.
	LaterVersion string `json:"later_version,omitzero"`
}

// Reply is what an agent gets for an [Inquiry].
type Reply struct {
	// Status is "not_yet" while the event is unknown or its revision unanswered,
	// "answered" with an Answer, "closed" when that revision will never get one
	// (refused, withdrawn, expired or revised since), and "error" with Errors.
	Status  string    `json:"status"`
	Verdict *Verdict  `json:"verdict"`
	State   State     `json:"state,omitzero"`
	Answer  *Answer   `json:"answer"`
	Errors  []Problem `json:"errors,omitempty"`
	// ConsumedAt is set if the inquiry's key has consumed the answer, and Report if
	// the agent has reported on it.
	ConsumedAt time.Time `json:"consumed_at,omitzero"`
	Report     *Report   `json:"report,omitzero"`
}

// The statuses of a [Reply].
const (
	ReplyNotYet   = "not_yet"
	ReplyAnswered = "answered"
	ReplyClosed   = "closed"
	ReplyError    = "error"
)

// Inquiry asks, over NATS, what became of an event that the agent published.
type Inquiry struct {
	Source  string `json:"source"`
	EventID string `json:"event_id"`
	// Wait is how long to hold on, such as "30s". Empty replies at once.
	Wait string `json:"wait,omitzero"`
	// Until is "verdict" to end the wait as soon as the event has one. By default
	// the wait goes on until its revision is answered or closed.
	Until string `json:"until,omitzero"`
	// Consume is a key with which to consume the answer, if that is continue. For any
	// key but the first, the reply is an error.
	Consume string `json:"consume,omitzero"`
}
