// Package state is the lifecycle of a card: the records that the log holds, the
// fold that turns one subject's records into a [Case], and the rules that decide
// which record an act or a timer adds. It does no input or output, and reads no clock.
package state

import (
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// Format is the version of the record format.
const Format = 1

// Subjects that belong to no card.
const (
	ConfigSubject   = "_config"
	ErasuresSubject = "_erasures"
	SilencesSubject = "_silences"
	RestoresSubject = "_restores"
	SecretSubject   = "_secret"
	// KeysPrefix begins the subject of the keys that one secret opens.
	KeysPrefix = "_keys_"
	// SessionPrefix begins the subject of a session that has ended.
	SessionPrefix = "_session_"
	// LostSubject holds the marker for lost records whose subjects are unknown.
	LostSubject = "_lost"
)

// LostMarker is the whole message that is stored in place of a damaged record.
const LostMarker = "handoff: a record was lost here"

// The ways in which an event or an act reaches the service.
const (
	ViaNATS  = "nats"
	ViaHTTP  = "http"
	ViaSlack = "slack"
	ViaInbox = "inbox"
	ViaEmail = "email"
)

// Record is one entry of the log. Once appended or read, it must not be changed.
type Record struct {
	Head
	// Body is nil once the record has been erased.
	Body *Body
	// Seq is the record's place in the log, counting from 1.
	Seq uint64
	// KnownFirst is set if the record is certain to be its subject's first, so that
	// its case need not be looked up.
	KnownFirst bool

	head, data []byte // as stored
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
	Actor    Actor         `json:"actor,omitzero"`
	Via      string        `json:"via,omitzero"`
	Decision card.Decision `json:"decision,omitzero"`
	Impact   card.Impact   `json:"impact,omitzero"`
	Result   card.Result   `json:"result,omitzero"`

	// Team is that of a revision's route, and ApprovalTeams are those of the approval
	// rules that apply. Approvers are the people whose approvals count so far.
	Team          string `json:"team,omitzero"`
	ApprovalTeams Names  `json:"approvalteams,omitzero"`
	Approvers     Names  `json:"approvers,omitzero"`
	// Workspace is the Slack workspace of an actor who belongs to another than the app's.
	Workspace string `json:"workspace,omitzero"`
	// Shortened marks an answer to a message that did not show the whole card, and
	// Whole one to a Slack message that did. An older record may have neither.
	Shortened bool `json:"shortened,omitzero"`
	Whole     bool `json:"whole,omitzero"`
	// Ask marks a revision that has one, and GroupKey is the keyed hash of its group.
	Ask      bool   `json:"ask,omitzero"`
	GroupKey string `json:"groupkey,omitzero"`
	// ConsumeKey is the keyed hash of the key that consumed an answer.
	ConsumeKey string `json:"consumekey,omitzero"`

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

// Outcome is what became of the event that the record accounts for. It is empty
// for any other record, such as a withdrawal that was an act and not an event.
func (h *Head) Outcome() card.Outcome {
	if h.ContentKey == "" {
		return ""
	}
	return card.Outcome(h.Type.Name())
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

	// Requester holds keyed hashes of the names in the ask's requested_by.
	Requester []string `json:"requester,omitempty"`

	// Note and Values are masked. If masking changed them, Sealed holds them as they
	// were typed, encrypted. Masked then counts the secrets that were left out of that.
	Note   string      `json:"note,omitzero"`
	Values card.Values `json:"values,omitzero"`
	Sealed []byte      `json:"sealed,omitzero"`
	// Requirements are those that an approval was held to. The next three are an
	// Approved record's, as in [Approval] and [Case].
	Requirements []Requirement  `json:"requirements,omitempty"`
	Awaited      []card.Awaited `json:"awaited,omitempty"`
	Teams        []string       `json:"teams,omitempty"`
	CallKey      string         `json:"call_key,omitzero"`
	// Summary is a report's.
	Summary string `json:"summary,omitzero"`

	// From is whom a claim was taken from.
	From Actor `json:"from,omitzero"`
	// Storm is the storm that gathered the card, or through which it was acted on.
	Storm string `json:"storm,omitzero"`
	// Version is that of the storm which the person who acted had seen.
	Version uint64 `json:"version,omitzero"`
	// Cause is the key that a storm's cards share.
	Cause    string `json:"cause,omitzero"`
	Refusals bool   `json:"refusals,omitzero"`
	// SentAlone are the cards of a storm's cause that went out before it began.
	SentAlone []string `json:"sent_alone,omitempty"`

	Notifications []Notification `json:"orders,omitempty"`
	Delivery      *Delivery      `json:"delivery,omitzero"`

	Config       *Config       `json:"config,omitzero"`
	SecretChange *SecretChange `json:"secret,omitzero"`
	Silence      *Silence      `json:"silence,omitzero"`

	// Restore is a Restored record's. Voided tells that a restore has ended a card's approvals.
	Restore *Restore `json:"restore,omitzero"`
	Voided  bool     `json:"voided,omitzero"`

	// An Erased record has one of these: why a person erased the text, the retention
	// that had passed, or the sequence of the intent that it continues.
	Reason    string   `json:"reason,omitzero"`
	Retention Duration `json:"retention,omitzero"`
	Intent    uint64   `json:"intent,omitzero"`
	// Heads are those of the erased records. With them, all up to Listed have been given.
	Heads  []KeptHead `json:"heads,omitempty"`
	Listed uint64     `json:"listed,omitzero"`
	// Records are the sequences of the Erased, Restored or storm records that this one refers to.
	Records []uint64 `json:"records,omitempty"`
	// Spans has, for each of an Erasing record's Records, its first and last head.
	Spans [][2]uint64 `json:"spans,omitempty"`
}

// Data returns the record's Body, or an empty one if that is erased or unreadable.
func (r *Record) Data() *Body {
	if r.DecodeBody() != nil || r.Body == nil {
		return &Body{}
	}
	return r.Body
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

// SecretChange names the secret that has replaced the installation's earlier ones.
type SecretChange struct {
	// Fingerprint is the new secret's, and Retired are those of all before it.
	Fingerprint string   `json:"fingerprint"`
	Retired     []string `json:"retired"`
	// Successions are the signed notes that lead from the first checkpoint key to the new one.
	Successions []string `json:"successions"`
}

// Routing is where a revision was sent and what is to happen if nobody answers.
type Routing struct {
	// Routes name the rules that matched, in the configuration of that Version.
	Routes  []string `json:"routes"`
	Version string   `json:"config_version"`
	To      []string `json:"to"`
	Mention []string `json:"mention,omitempty"`
	Timers  Timers   `json:"timers,omitzero"`
	Team    string   `json:"team,omitzero"`
	// Requirements are those of the approval rules that match the revision as it came.
	Requirements []Requirement `json:"requirements,omitempty"`
}

// Delivery is the result of one attempt to reach one recipient.
type Delivery struct {
	To        string `json:"to"`
	Recipient string `json:"recipient,omitzero"`
	// Notification is the Seq of the notification that it carried out.
	Notification uint64 `json:"order,omitzero"`
	// Shown is the case's Version that the recipient was shown.
	Shown   uint64     `json:"shown,omitzero"`
	Message notify.Ref `json:"message,omitzero"`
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
	// Fallback is the destination that is notified in this one's place.
	Fallback string `json:"fallback,omitzero"`
	// Hold is a Held record's.
	Hold Hold `json:"hold,omitzero"`
}
