package slack

import (
	"context"

	"github.com/handoff-pipeline/handoff/card"
)

// Desk is where a press of a button takes effect.
type Desk interface {
	// Act stores an act before it returns. The text of its error, such as who holds
	// the claim, is shown to the person who pressed the button.
	Act(ctx context.Context, act Act) error
	// Handoff returns a card as it now stands.
	Handoff(ctx context.Context, id string) (*card.Handoff, error)
}

// personalDesk is a [Desk] that knows who is asking. A receiver prefers it, so that a
// form shows a card only to a person who may answer it.
type personalDesk interface {
	// HandoffFor returns the card that an act is about, or else why its user may not answer it.
	HandoffFor(ctx context.Context, act Act) (*card.Handoff, error)
}

// Act is what a person did to a card or a storm in Slack.
type Act struct {
	Kind ActKind
	// ID is the card's, or for ActStormClaim and ActStormContinue the storm's.
	ID string
	// Revision is the revision of the card that the person saw.
	Revision int
	// Version is the version of the storm whose counts the person saw.
	Version uint64
	// Note is what the person typed, not yet masked.
	Note string
	// Values are what the person changed or filled in, not yet masked.
	Values card.Values
	// Shortened is set if the message left out some of the card's text. An ask's call
	// is never approved from a message that left out any of it.
	Shortened bool

	// UserID is authenticated by Slack. UserName may be empty.
	UserID, UserName string
	// ForeignWorkspace is the id of the user's workspace if that is neither the app's own
	// nor another of its Enterprise Grid organization, as for a guest in a shared channel.
	ForeignWorkspace string
	// Channel is the id of the channel that holds the message.
	Channel string
}

// ActKind tells acts apart. It is also the action id of the act's button.
type ActKind string

// The kinds of act. The three answers are spelled like their [card.Decision].
const (
	ActClaim         ActKind = "claim"
	ActTakeover      ActKind = "takeover"
	ActRelease       ActKind = "release"
	ActContinue      ActKind = "continue"
	ActDone          ActKind = "done"
	ActReject        ActKind = "reject"
	ActStormClaim    ActKind = "storm_claim"
	ActStormContinue ActKind = "storm_continue"
)
