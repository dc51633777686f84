// Package notify turns a handoff into what a person reads, and defines what a
// channel such as Slack or e-mail must do to carry it. A channel sends once and
// classifies its failure; retries, pacing and fallbacks belong to its caller.
package notify

import (
	"context"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Channel carries notices to one destination. It is safe for concurrent use,
// and every error that it returns is an [*Error].
type Channel interface {
	// Send makes one attempt to deliver a notice.
	Send(ctx context.Context, n Notice) (Ref, error)
}

// Editor is a [Channel] that can rewrite its messages and look for them.
type Editor interface {
	Channel
	// Edit rewrites a message so that it shows the notice.
	Edit(ctx context.Context, message Ref, n Notice) error
	// Find returns the messages sent since a time, by their notices' keys. It
	// looks among the replies to thread, or in the channel if thread is zero.
	Find(ctx context.Context, thread Ref, since time.Time) (map[string]Ref, error)
}

// Ref names a message that was sent: a Slack channel and timestamp, or a mail's
// Message-ID. A webhook's messages have none.
type Ref struct {
	Channel string `json:"channel,omitzero"`
	ID      string `json:"id,omitzero"`
}

// Purpose is why a notice is sent.
type Purpose string

// The purposes of a notice.
const (
	// Routed is the whole card or storm, sent where its route says. With a Thread
	// it announces a revision under the message that showed the one before.
	Routed Purpose = "routed"
	// Fallback is like Routed, in place of a destination that could not be told.
	Fallback Purpose = "fallback"
	// Escalation is the whole card or storm again, as nobody has claimed it.
	Escalation Purpose = "escalation"
	// Reminder is a short note that a claimed card has gone quiet.
	Reminder Purpose = "reminder"
	// FollowUp is a short note on a change of state, or a storm's digest.
	FollowUp Purpose = "follow_up"
	// Outcome is an alert that an approved call did not succeed, or was not reported in time.
	Outcome Purpose = "outcome"
)

// Notice is one thing to tell one recipient. Exactly one of Handoff and Storm is set.
type Notice struct {
	// Key is the same on every attempt to send this notice and on no other notice.
	// It consists of letters, digits and the marks . _ - and is at most 120 long.
	Key     string
	Purpose Purpose
	Handoff *card.Handoff
	Storm   *Storm

	// Recipient is the address, for channels that send to each one separately.
	Recipient string
	// Thread is the earlier message that this one continues, if there is one.
	Thread Ref
	// Mention lists whom to ping. It comes from the configuration, never a card.
	Mention []string
	// Failed names the destination that a Fallback stands in for.
	Failed string
	// Link opens the card's or storm's page. It is empty with no public URL.
	Link string
	// ReadOnly is set if the recipient may not answer, and so is not invited to.
	ReadOnly bool
	// Moved is set if the latest revision went to others. Where it is a team's, the
	// Handoff then has no card.
	Moved bool

	// Language is that of the headings: "en", the default, or "ru".
	Language string
	// Now and StaleAfter decide whether the snapshot is called stale.
	Now        time.Time
	StaleAfter time.Duration
}

// Storm is the cards of one cause that were gathered under one message.
type Storm struct {
	ID          string    `json:"id"`
	Destination string    `json:"destination"`
	Since       time.Time `json:"since"`
	// Version grows whenever a member joins or changes. An answer to the whole
	// storm names the version whose counts the person saw.
	Version uint64 `json:"version"`
	// Refusals is set when the members are refused events and not cards.
	Refusals bool `json:"refusals,omitzero"`
	// Code and Cause are what the members share. They are empty if every member
	// has been erased.
	Code  string `json:"code"`
	Cause string `json:"cause"`
	Owner string `json:"owner"`
	Tally Tally  `json:"tally"`
	// Sample is the first member, from which a message may take the reason's summary.
	Sample *card.Handoff `json:"sample,omitzero"`
}

// Tally counts a storm's members.
type Tally struct {
	// Total is Unchanged + Changed + Unknown.
	Total     int `json:"total"`
	Unchanged int `json:"unchanged"`
	Changed   int `json:"changed"`
	Unknown   int `json:"unknown"`
	// Waiting counts those without an answer, and Unclaimed those of them that
	// nobody holds.
	Waiting   int `json:"waiting"`
	Unclaimed int `json:"unclaimed"`
	// Continuable counts the waiting cards that one action may let continue: they
	// changed nothing and ask for neither approval nor input.
	Continuable int `json:"continuable"`
}
