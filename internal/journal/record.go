// Package journal is the log: its records, the fold that turns one subject's
// records into a [Case], and the compare-and-set that appends to it.
package journal

import (
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Format is the version of the record format.
const Format = 1

// Type is a record's CloudEvents type.
type Type string

// What became of an event.
const (
	Opened    Type = "handoff.opened.v1"
	Revised   Type = "handoff.revised.v1"
	Duplicate Type = "handoff.duplicate.v1"
	Refused   Type = "handoff.refused.v1"
	Withdrawn Type = "handoff.withdrawn.v1"
)

// What people and timers did.
const (
	Claimed   Type = "handoff.claimed.v1"
	Released  Type = "handoff.released.v1"
	Resolved  Type = "handoff.resolved.v1"
	Escalated Type = "handoff.escalated.v1"
	Reminded  Type = "handoff.reminded.v1"
	Expired   Type = "handoff.expired.v1"
)

// How people were told.
const (
	Delivered Type = "handoff.delivered.v1" // an order was carried out for one recipient
	Updated   Type = "handoff.updated.v1"   // a message was edited, or found to be gone
	Noted     Type = "handoff.noted.v1"     // a follow-up was sent under a message
	Failed    Type = "handoff.failed.v1"
	Settled   Type = "handoff.settled.v1" // nothing more can be done at a destination
	Redriven  Type = "handoff.redriven.v1"
	Gathered  Type = "handoff.gathered.v1" // an order was left to a storm
	Stormed   Type = "handoff.stormed.v1"  // a storm began
	Applied   Type = "handoff.applied.v1"  // an act on a storm has reached all its cards
)

// The log's own housekeeping.
const (
	Configured Type = "handoff.configured.v1"
	Erased     Type = "handoff.erased.v1"
	Erasing    Type = "handoff.erasing.v1"  // points at an Erased record, from ErasuresSubject
	Scrubbed   Type = "handoff.scrubbed.v1" // the originals of Erased records are deleted
	// Foreign stands in for a message that handoff did not write. It is never stored.
	Foreign Type = "handoff.foreign.v1"
)

// Subjects that belong to no card.
const (
	ConfigSubject   = "_config"
	ErasuresSubject = "_erasures"
)

// The ways in which an event or an act reaches the service.
const (
	ViaNATS  = "nats"
	ViaHTTP  = "http"
	ViaSlack = "slack"
	ViaInbox = "inbox"
	ViaEmail = "email"
)

// TypeOf returns the type of the record that accounts for an event.
func TypeOf(outcome card.Outcome) Type { return Type("handoff." + outcome + ".v1") }

// Outcome is what became of the event that the record accounts for. It is empty
// for any other record, such as a withdrawal that was an act and not an event.
func (h *Head) Outcome() card.Outcome {
	if h.ContentKey == "" {
		return ""
	}
	return card.Outcome(h.Type.Name())
}

// Name is the type's middle word, such as "opened".
func (t Type) Name() string {
	return strings.TrimSuffix(strings.TrimPrefix(string(t), "handoff."), ".v1")
}

// bearsText reports whether a record of this type may hold words of an agent or
// a person's note, and so is removed by an erasure.
func (t Type) bearsText() bool {
	switch t {
	case Opened, Revised, Duplicate, Refused, Withdrawn, Resolved:
		return true
	}
	return false
}

// Record is one entry of the log. Once appended or read, it must not be changed.
type Record struct {
	Head
	// Body is nil once the record has been erased.
	Body *Body
	// Seq is the record's place in the log, counting from 1.
	Seq uint64

	head, data []byte // as stored
	own        bool   // this process appended it
}

// Head is the part of a record that outlives an erasure, so it holds no text of
// a card. Its fields are CloudEvents attributes.
type Head struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        Type      `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	Format      int       `json:"format"`
	// Previous is the sequence of the subject's record before this one, or 0.
	Previous uint64 `json:"previous,string"`

	Revision int           `json:"revision,omitzero"`
	Agent    string        `json:"agent,omitzero"`
	Actor    string        `json:"actor,omitzero"`
	Via      string        `json:"via,omitzero"`
	Decision card.Decision `json:"decision,omitzero"`
	Impact   card.Impact   `json:"impact,omitzero"`

	// EventKey and ContentKey are keyed hashes of an event's identity and content.
	// ContentKey is set on exactly the records that account for an event.
	EventKey   string `json:"eventkey,omitzero"`
	ContentKey string `json:"contentkey,omitzero"`
	// Position is the event's place in the intake stream.
	Position string `json:"position,omitzero"`
	// Target is the EventKey that a withdrawal named before that event had come.
	Target string `json:"target,omitzero"`
	// Overtaken marks a card that was opened after its own withdrawal.
	Overtaken bool `json:"overtaken,omitzero"`

	// BodyHash is the SHA-256 of the body as stored, salt included, in hex.
	BodyHash string `json:"bodyhash"`
}

// Body is a record's data. Which fields are set depends on the record's type.
type Body struct {
	// Salt keeps BodyHash from confirming a guess at an erased text.
	Salt string `json:"salt"`

	Event    *card.Event    `json:"event,omitzero"`
	Card     *card.Card     `json:"card,omitzero"`
	Snapshot *card.Snapshot `json:"snapshot,omitzero"`
	Warnings []card.Problem `json:"warnings,omitempty"`
	Repairs  []card.Problem `json:"repairs,omitempty"`
	Masked   []card.Masked  `json:"masked,omitempty"`
	Errors   []card.Problem `json:"errors,omitempty"`
	Excerpt  string         `json:"excerpt,omitzero"`
	Routing  *Routing       `json:"routing,omitzero"`
	// Superseded marks a duplicate that came after a later event of its card.
	Superseded bool `json:"superseded,omitzero"`

	Note string `json:"note,omitzero"`
	// From is whom a claim was taken from.
	From string `json:"from,omitzero"`
	// Storm is the storm that gathered the card, or through which it was acted on.
	Storm string `json:"storm,omitzero"`
	// Version is that of the storm which the person who acted had seen.
	Version uint64 `json:"version,omitzero"`
	// Cause is the key that a storm's cards share.
	Cause    string `json:"cause,omitzero"`
	Refusals bool   `json:"refusals,omitzero"`

	Orders   []Order   `json:"orders,omitempty"`
	Delivery *Delivery `json:"delivery,omitzero"`

	Config *Config `json:"config,omitzero"`

	// Reason is why a card was erased.
	Reason string `json:"reason,omitzero"`
	// Heads are those of the erased records.
	Heads []KeptHead `json:"heads,omitempty"`
	// Records are the sequences of the Erased or storm records that this one refers to.
	Records []uint64 `json:"records,omitempty"`
}

// KeptHead is what remains of an erased record.
type KeptHead struct {
	Seq uint64 `json:"sequence"`
	// Head is the JSON of the head, byte for byte.
	Head string `json:"head"`
}

// Config is a configuration that came into force, without its secrets.
type Config struct {
	Version string `json:"version"`
	YAML    string `json:"yaml"`
}

// Routing is where a revision was sent and what is to happen if nobody answers.
type Routing struct {
	// Routes name the rules that matched, in the configuration of that Version.
	Routes  []string `json:"routes"`
	Version string   `json:"config_version"`
	To      []string `json:"to"`
	Mention []string `json:"mention,omitempty"`
	Timers  Timers   `json:"timers,omitzero"`
}

// Timers count from the revision, but RemindAfter from the claim. Zero is never.
type Timers struct {
	Escalate    []Escalation `json:"escalate,omitempty"`
	RemindAfter Duration     `json:"remind_after,omitzero"`
	ExpireAfter Duration     `json:"expire_after,omitzero"`
}

// Escalation is one step of telling more people.
type Escalation struct {
	After   Duration `json:"after"`
	To      []string `json:"to"`
	Mention []string `json:"mention,omitempty"`
}

// Duration is stored as text, such as "15m0s".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Delivery is the result of telling, or trying to tell, one recipient.
type Delivery struct {
	To        string `json:"to"`
	Recipient string `json:"recipient,omitzero"`
	// Order is the sequence of the record that ordered it.
	Order uint64 `json:"order,omitzero"`
	// Shown is the case's Version that the recipient was shown.
	Shown   uint64 `json:"shown,omitzero"`
	Message Ref    `json:"message,omitzero"`
	// Root marks a message that shows the whole card and begins a thread.
	Root     bool `json:"root,omitzero"`
	Editable bool `json:"editable,omitzero"`
	// Recipients is how many the destination had.
	Recipients int `json:"recipients,omitzero"`
	// Found marks a message that was looked up after an attempt with no reply.
	Found bool `json:"found,omitzero"`
	Gone  bool `json:"gone,omitzero"`

	Class string `json:"class,omitzero"`
	Error string `json:"error,omitzero"`
	// Fallback is the destination that is told in this one's place.
	Fallback string `json:"fallback,omitzero"`
}

// Ref names a message at its destination.
type Ref struct {
	Channel string `json:"channel,omitzero"`
	ID      string `json:"id,omitzero"`
}
