package state

import (
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Kind is what a subject of the log stands for.
type Kind string

// The kinds of case. A subject that has seen only a withdrawal, or that belongs
// to the log's housekeeping, has none.
const (
	KindCard    Kind = "card"
	KindRefusal Kind = "refusal"
	KindStorm   Kind = "storm"
)

// Case is the fold of one subject's records. It is immutable: folding a record
// returns a new one.
type Case struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind,omitzero"`
	// First and Seq are the sequences of the subject's first and last records.
	First uint64 `json:"first"`
	Seq   uint64 `json:"seq"`
	// Version is the sequence of the last change to what a person would be shown,
	// and Notable that of the last one worth a follow-up.
	Version uint64 `json:"version,omitzero"`
	Notable uint64 `json:"notable,omitzero"`
	// PriorNotable is the Notable before the last.
	PriorNotable uint64 `json:"prior_notable,omitzero"`

	State     card.State `json:"state,omitzero"`
	Revision  int        `json:"revision,omitzero"`
	Agent     string     `json:"agent,omitzero"`
	OpenedAt  time.Time  `json:"opened_at,omitzero"`
	RevisedAt time.Time  `json:"revised_at,omitzero"`
	UpdatedAt time.Time  `json:"updated_at,omitzero"`
	// WaitingSince is when the card was opened, or revised after it had closed.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	// Closed is the sequence of the record that closed the card's latest revision.
	Closed uint64 `json:"closed,omitzero"`

	// Team is that of the latest revision's route. Readers are that team and those of
	// the approval rules, or none if the case is everyone's.
	Team    string `json:"team,omitzero"`
	Readers Names  `json:"readers,omitempty"`
	// Ask tells that the latest revision has one, and GroupKey names its group.
	Ask      bool   `json:"ask,omitzero"`
	GroupKey string `json:"group_key,omitzero"`

	// BodySeq is the record that holds the latest revision. Body is that record's,
	// while it is kept in memory.
	BodySeq    uint64      `json:"body_seq,omitzero"`
	Body       *Body       `json:"-"`
	Summary    Summary     `json:"summary,omitzero"`
	Impact     card.Impact `json:"impact,omitzero"`
	ContentKey string      `json:"content_key,omitzero"`
	// PreviousSeq is the record of the revision before, unless that was another team's.
	PreviousSeq uint64 `json:"previous_seq,omitzero"`
	// Position is the latest place in the intake among the card's events.
	Position string `json:"position,omitzero"`
	// Early is a withdrawal that came before any card.
	Early *EarlyWithdrawal `json:"early,omitzero"`

	Owner     Actor     `json:"owner,omitzero"`
	ClaimedAt time.Time `json:"claimed_at,omitzero"`
	Answer    *Answer   `json:"answer,omitzero"`
	Earlier   []Answer  `json:"earlier,omitempty"`
	// Approvals are those given so far, of the Needed under the approval rules. Awaited
	// says whose are missing.
	Approvals []Approval     `json:"approvals,omitempty"`
	Needed    int            `json:"needed,omitzero"`
	Awaited   []card.Awaited `json:"awaited,omitempty"`

	Timers      Timers `json:"timers,omitzero"`
	Escalations int    `json:"escalations,omitzero"` // how many steps have fired
	Reminded    bool   `json:"reminded,omitzero"`
	// EscalateFrom is WaitingSince, unless a silence has put it off.
	EscalateFrom time.Time `json:"escalate_from,omitzero"`

	Notifications []Notification `json:"orders,omitempty"`
	Messages      []Message      `json:"messages,omitempty"`
	Redriven      uint64         `json:"redriven,omitzero"`

	// Erased tells that the latest revision is. ErasedSeq is the last intent that was
	// not retention's; what came before it is never stored again.
	Erased    bool    `json:"erased,omitzero"`
	ErasedSeq uint64  `json:"erased_seq,omitzero"`
	Erasure   Erasure `json:"erasure,omitzero"`

	// Restore is the last Restored record, and is set only for [RestoresSubject].
	// RestoreApplied is the last record of that type, and RestoredAt its time until a revision comes.
	Restore        uint64    `json:"restore,omitzero"`
	RestoreApplied uint64    `json:"restore_applied,omitzero"`
	RestoredAt     time.Time `json:"restored_at,omitzero"`

	// Damaged tells that the log has lost one of the case's records, or may have.
	// EarlierDamaged tells that of its earlier revisions alone.
	Damaged        bool `json:"damaged,omitzero"`
	EarlierDamaged bool `json:"-"`

	// SeenBy is who marked a refusal as seen.
	SeenBy Actor `json:"seen_by,omitzero"`

	Storm *Storm `json:"storm,omitzero"`
	// Silences is set only for [SilencesSubject], and may include some that have run out.
	Silences []Silence `json:"silences,omitempty"`
}

// Summary is as much of a revision as lists and storms need.
type Summary struct {
	// Problem is a refusal's first cause.
	Problem card.Problem `json:"problem,omitzero"`
	// Title is the start of the goal, or of that cause.
	Title string `json:"title,omitzero"`
	Code  string `json:"code,omitzero"`
	// AskTitle is the title of the ask, or else its tool. Form tells that it has fields.
	AskTitle string `json:"ask_title,omitzero"`
	Form     bool   `json:"form,omitzero"`
	// Fingerprint is shared by the cases of one team that have one cause. Without
	// one, a case is never gathered into a storm.
	Fingerprint string `json:"fingerprint,omitzero"`
	// Labels are the card's and, over those, the ones that the configuration added.
	Labels map[string]string `json:"labels,omitempty"`
	// CreatedAt is the card's own created_at.
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// EarlyWithdrawal is a withdrawal that is kept for a card yet to come.
type EarlyWithdrawal struct {
	ReceivedAt time.Time `json:"received_at"`
	// EventTime is the time on the event, if it had one.
	EventTime time.Time `json:"event_time,omitzero"`
	Target    string    `json:"target,omitzero"`
}

// NewRecord returns a record about the case's latest revision.
func (c *Case) NewRecord(t Type, body *Body) *Record {
	return &Record{Head: Head{Type: t, Revision: c.Revision, Agent: c.Agent}, Body: body}
}

// LatestIn returns the case's Position if that is in the same intake stream as
// another, as only then do the two sort as text. A log may be restored beside an
// intake that is older than the one which fed it.
func (c *Case) LatestIn(position string) string {
	if stream, _, ok := strings.Cut(position, "-"); ok && strings.HasPrefix(c.Position, stream+"-") {
		return c.Position
	}
	return ""
}

// Waiting reports whether the case is a card that a person has yet to answer.
func (c *Case) Waiting() bool { return c.Kind == KindCard && !c.State.Closed() }

// Continuable reports whether the card may be let continue with its whole
// storm. Asks, approvals and missing input are decided one by one.
func (c *Case) Continuable() bool {
	code := c.Summary.Code
	oneByOne := c.Ask || c.Needed > 0 || code == card.CodeApprovalRequired || code == card.CodeRequiredInputMissing
	return c.Waiting() && !c.Erased && !c.Damaged && c.Impact == card.ImpactNone && !oneByOne
}

// Touched returns the case marked as changed by a record of another card that its
// messages name.
func (c *Case) Touched(r *Record) *Case {
	next := *c
	next.Version = r.Seq
	return &next
}

// Progress grows with every record that bears on the case, a storm's members' too.
func (c *Case) Progress() uint64 { return max(c.Seq, c.Version) }
