package dispatch

import (
	"context"
	"slices"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// Merging says what becomes of a card's changes that wait behind one another.
type Merging int

const (
	// MergeAll sends the latest state alone, which is all that a person needs.
	MergeAll Merging = iota
	// MergeUntilClosed also shows an editor that a card closed before it was revised.
	// A pager would otherwise take the new revision for an alert that it has dealt with.
	MergeUntilClosed
	// MergeNone sends each change, in order, over a channel that cannot edit.
	MergeNone
)

// nextNotice returns the notice to send, as the destination's [Merging] has it.
func (a *attempt) nextNotice(ctx context.Context) (notify.Notice, error) {
	switch a.dest.Merging {
	case MergeNone:
		return a.oldestChange(ctx)
	case MergeUntilClosed:
		if err := a.showClosing(ctx); err != nil {
			return notify.Notice{}, err
		}
	case MergeAll:
	}
	return a.notice(ctx)
}

// oldestChange points the attempt at the oldest change that has not been sent, and
// returns its notice. What the step was planned for stays pending until its turn.
func (a *attempt) oldestChange(ctx context.Context) (notify.Notice, error) {
	var sent uint64
	if thread := a.thread(a.c, a.address); thread != nil {
		sent = thread.FollowedUp
	}
	earlier, err := a.Service.EarlierStates(ctx, access.System, a.c, sent)
	if err != nil {
		return notify.Notice{}, err
	}
	i := slices.IndexFunc(earlier, func(c *state.Case) bool { return slices.Contains(c.Destinations(), a.dest.Name) })
	switch {
	case i >= 0:
		a.c = earlier[i]
	case sent == 0 || sent >= a.c.Notable || a.c.Kind != state.KindCard:
		return a.notice(ctx)
	}

	planned := a.notification
	sendsCard := planned.Purpose == notify.Routed || planned.Purpose == notify.Fallback
	if isPlanned := sendsCard && (i < 0 || a.c.Notable >= planned.Seq); !isPlanned && a.kind == post {
		a.notification = state.Notification{To: a.dest.Name}
	}
	// A change keeps its purpose and key, whichever step carries it.
	n, err := a.notice(ctx)
	n.Purpose, n.Key = notify.FollowUp, a.key(followUpMark, a.c.Notable)
	if a.c.Notable == a.c.BodySeq {
		n.Purpose, n.Key = notify.Routed, a.key(rootMark, a.c.Notable)
	}
	return n, err
}

// showClosing edits the card's latest message to show that an earlier revision closed,
// unless one of its messages has shown that already. It needs no receipt, as the one
// for the attempt's own step says that a later state was shown.
func (a *attempt) showClosing(ctx context.Context) error {
	var latest state.Message
	for _, m := range a.c.Messages {
		if m.To == a.dest.Name && m.Shown > latest.Shown {
			latest = m
		}
	}
	if latest.Shown == 0 || latest.Shown >= a.c.BodySeq || !a.c.Waiting() {
		return nil
	}
	earlier, err := a.Service.EarlierStates(ctx, access.System, a.c, latest.Shown)
	i := slices.IndexFunc(earlier, func(c *state.Case) bool { return !c.Waiting() })
	if i < 0 {
		return err
	}
	closed, err := a.Service.Notice(ctx, access.System, earlier[i], notify.FollowUp, a.dest.Name, a.address)
	if err != nil {
		return err
	}
	return a.call(func() error { return a.editor.Edit(ctx, latest.Ref, closed) })
}
