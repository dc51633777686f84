package pipeline

import (
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Message is an event as it arrived. It is unmasked and is never stored.
type Message struct {
	Header map[string][]string
	Body   []byte
	// Agent is the sender's name as the transport knows it.
	Agent      string
	ReceivedAt time.Time
	// Position is the message's place in the intake stream, and sorts as text.
	// It is empty for a message whose sender waits for the verdict.
	Position string
}

// Item is one event on its way through the stages. Each group of fields is
// filled by the stage that its comment names.
type Item struct {
	Message Message

	// Validate. The redact stage then masks Reading in place.
	card.Reading
	Names Names

	// Redact.
	Agent    string
	Masked   []card.Masked
	Warnings []card.Problem
	// Excerpt is the start of a refused event.
	Excerpt string

	// Enrich.
	Snapshot *card.Snapshot

	// Dedupe.
	ID       string
	Keys     Keys
	Outcome  card.Outcome
	Revision int
	// Superseded marks a duplicate that is older than its card's latest event.
	Superseded bool
	// Overtaken marks a card whose withdrawal came first.
	Overtaken bool

	// Route. It stays nil when nobody is to be notified and there is no team.
	Routing *Routing

	// History is what the log knows of the card. It is zero until an append
	// conflicts, so the stages at first take every card as new.
	History History
}

// Names are an event's identifiers before masking. They may hold secrets, and
// serve only to be hashed.
type Names struct {
	Source, EventID, HandoffID string
	// TargetID is the event that a withdrawal or a report names.
	TargetID string
	// RequestedBy is the person that an ask names.
	RequestedBy string
}

// Keys are the keyed hashes by which events are compared.
type Keys struct {
	// Event is empty for an event with no id.
	Event   string
	Content string
	// Target is the Event key that a withdrawal names.
	Target string
}

// History is what the log knows of an item's card and of events like the item.
type History struct {
	// ID is the card's, which for a withdrawal by event id only the log can tell.
	ID string
	// Last is the sequence of the card's last record.
	Last uint64
	// Revision is 0 while no card has been opened.
	Revision int
	Closed   bool
	// Content is the latest revision's key, and Position the latest event's.
	Content  string
	Position string
	// CreatedAt is the latest revision's created_at, if it has one.
	CreatedAt time.Time

	// Recorded tells that this very message is in the log already.
	Recorded bool
	// Seen tells that the same event id came before with the same content, and
	// Erased that the same content was erased. SeenRevision is what it made then.
	Seen, Erased bool
	SeenRevision int
	// TargetRevision is the revision that a withdrawal's event made.
	TargetRevision int

	// WithdrawnAt is when a withdrawal came that still waits for its card, and
	// WithdrawalTime the time that it bore, if any.
	WithdrawnAt, WithdrawalTime time.Time
}

// Routing is where an item goes, and what happens if nobody answers.
type Routing struct {
	// Routes name the routes that matched, in the configuration of that Version.
	Routes  []string
	Version string
	To      []string
	Mention []string
	// Team is empty for an item that is everyone's.
	Team string
	// Escalate is ordered by time.
	Escalate []Escalation
	// Zero durations are never.
	RemindAfter, ExpireAfter time.Duration
	// ReportWithin is zero for the default.
	ReportWithin time.Duration
	// Hours has an entry for each destination that only routes with working hours name.
	Hours map[string][]Hours
}

// Hours are the times of the week at which a route notifies people.
type Hours struct {
	// Days are names such as "sat", or ranges such as "mon-fri". None is every day.
	Days []string `yaml:"days,omitempty"`
	// From and To are such as "09:00". If To is the earlier, it is on the next day.
	From string `yaml:"from,omitempty"`
	To   string `yaml:"to,omitempty"`
	// Zone is a name such as Europe/Berlin, by default UTC.
	Zone string `yaml:"zone,omitempty"`
}

// Escalation tells more people if a card is still unclaimed After it began to wait.
type Escalation struct {
	After   time.Duration `yaml:"after"`
	To      []string      `yaml:"to"`
	Mention []string      `yaml:"mention,omitempty"`
}

// Refused reports whether the event cannot be read as a card or a withdrawal.
func (it *Item) Refused() bool { return len(it.Errors) > 0 }

// Verdict is the reply to the item's sender.
func (it *Item) Verdict() card.Verdict {
	return card.Verdict{
		ID: it.ID, Outcome: it.Outcome, Revision: it.Revision,
		Errors:   append([]card.Problem{}, it.Errors...),
		Warnings: append([]card.Problem{}, it.Warnings...),
		Repairs:  append([]card.Problem{}, it.Repairs...),
	}
}

// refuse turns an item that cannot go on into a refusal that holds nothing of
// the event, as it may be masked only in part.
func (it *Item) refuse(rule, message string) {
	*it = Item{
		Message: it.Message, Names: it.Names, Agent: it.Agent,
		Reading: card.Reading{Errors: []card.Problem{{Rule: rule, Message: message}}},
	}
}
