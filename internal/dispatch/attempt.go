package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/notify"
)

const maxErrorText = 500

// A notice's key is its case, its destination's tag, one of these marks and a sequence.
const (
	rootMark     = "o" // the notification's, for a message that begins a thread
	replyMark    = "r" // the notification's, for one within a thread
	followUpMark = "n" // that of the change which a follow-up reports
)

// attempt is one step being carried out. It runs beside the worker's goroutine, so
// it does not touch its job, and reads only the worker's fields that never change.
type attempt struct {
	*worker
	step
	job         *job
	c           *state.Case
	address     string
	unconfirmed unconfirmedSend
	// recorded lists the classes of this step's earlier failures.
	recorded []notify.Class
	// called and accepted tell whether the channel was given a message, and took it.
	called, accepted bool
	// forTimeout marks the record of a timeout, which is made beside the job's own attempt.
	forTimeout bool
	err        error
}

// run returns a [*notify.Error] if the channel failed, and another if the log did.
func (a *attempt) run(ctx context.Context) error {
	switch a.kind {
	case joinStorm:
		return a.joinStorm(ctx)
	case reconcile:
		return a.reconcile(ctx)
	case recordHold:
		return a.recordHold(ctx)
	case recordFailure:
		return a.record(ctx, state.Failed, a.failedDelivery(a.failure))
	case giveUp:
		return a.record(ctx, state.Settled, a.delivery())
	}
	err := a.deliver(ctx)
	if failure, ok := errors.AsType[*notify.Error](err); ok {
		return a.handleFailure(ctx, failure)
	}
	return err
}

// deliver takes a planned step to its receipt: it builds the notice, makes sure that
// no earlier attempt has sent it, sends it, and records that.
func (a *attempt) deliver(ctx context.Context) error {
	notice, err := a.nextNotice(ctx)
	if err != nil {
		return err
	}
	receiptType, receipt := state.Noted, a.delivery()
	switch a.kind {
	case edit:
		receipt.Message = a.message.Ref
		if err := a.call(func() error { return a.editor.Edit(ctx, receipt.Message, notice) }); err != nil {
			return err
		}
		return a.record(ctx, state.Updated, receipt)
	case post:
		receiptType = state.Delivered
		receipt.Recipients, receipt.Editable, receipt.Root = a.receiptsNeeded(), a.editor != nil, a.message == nil || a.message.Ref == notify.Ref{}
	}

	var stalePlan bool
	receipt.Message, stalePlan, err = a.findEarlierSend(ctx, notice)
	if err != nil || stalePlan {
		return err
	}
	receipt.Found = receipt.Message.ID != ""
	if !receipt.Found {
		receipt.Message, err = a.send(ctx, notice)
	} else if a.kind == post {
		receipt.Shown = a.notification.Seq // What it shows is unknown, but no older than this.
	}
	if err == nil {
		err = a.record(ctx, receiptType, receipt)
	}
	if err == nil {
		a.unconfirmed = unconfirmedSend{}
	}
	return err
}

// handleFailure records what a channel's failure means for the message, and returns
// the failure if the step is to be retried.
func (a *attempt) handleFailure(ctx context.Context, failure *notify.Error) error {
	class := failure.Class
	isReply := a.kind != edit && a.message != nil
	threadClosed := isReply && (class == notify.Gone || class == notify.BadDestination && a.editor != nil)
	if a.kind == post && !threadClosed {
		return failure // The planner has it recorded, as the fallback depends on the other recipients.
	}
	if !slices.Contains(a.recorded, class) {
		d := a.failedDelivery(failure)
		d.Notification = 0 // The notification itself has not failed.
		if err := a.record(ctx, state.Failed, d); err != nil {
			return err
		}
	}
	d := a.delivery()
	switch {
	case threadClosed: // The message may still be edited, and a notification gets a new one.
		d.Message, d.Gone = a.message.Ref, true
		return a.record(ctx, state.Noted, d)
	case class == notify.Gone && a.kind == edit:
		d.Message, d.Gone = a.message.Ref, true
		return a.record(ctx, state.Updated, d, a.replacement()...)
	case class == notify.BadContent && a.kind == followUp:
		d.Class = string(class) // The card was delivered; its follow-up is given up.
		return a.record(ctx, state.Noted, d)
	}
	return failure
}

// replacement asks for a new message in place of one that was deleted, if the case
// still needs a person and the destination has no other.
func (a *attempt) replacement() []state.Notification {
	c := a.c
	needed := c.Waiting() && !c.Erased || c.Storm != nil && c.State != card.StateResolved
	another := func(m state.Message) bool { return m.To == a.dest.Name && m.Ref != a.message.Ref }
	if !needed || a.nextUnsent(c, a.address) != nil || slices.ContainsFunc(c.Messages, another) {
		return nil
	}
	return []state.Notification{{To: a.dest.Name, Purpose: notify.Routed}}
}

// receiptsNeeded is how many receipts complete the notification: one for each current
// recipient, besides those of recipients that have been removed since.
func (a *attempt) receiptsNeeded() int {
	n := len(a.recipients)
	for _, address := range a.notification.Sent {
		if !slices.Contains(a.dest.Recipients, address) {
			n++
		}
	}
	return n
}

// send posts a notice. If it may have arrived, it is unconfirmed until its receipt is stored.
func (a *attempt) send(ctx context.Context, n notify.Notice) (ref notify.Ref, err error) {
	began := a.Now()
	err = a.call(func() (err error) {
		ref, err = a.dest.Channel.Send(ctx, n)
		return err
	})
	mayHaveArrived := err == nil || a.called && classify(err).Class == notify.Doubtful
	if a.editor == nil || !mayHaveArrived {
		return ref, err
	}
	if err == nil && a.unconfirmed.exists() {
		a.history.sentWithoutSearch()
	}
	a.unconfirmed = unconfirmedSend{cmp.Or(a.unconfirmed.since, began), a.Now().Add(visibilityDelay)}
	return ref, err
}

// call makes one call of the channel, if the lease still allows it, and counts the
// result. A card that makes a renderer panic fails alone, and the process goes on.
func (a *attempt) call(channel func() error) (err error) {
	if !a.lease.valid() {
		return errLeaseLost
	}
	defer func() {
		if recover() != nil {
			err = &notify.Error{Class: notify.BadContent, Err: errors.New("the message could not be rendered")}
		}
		var class notify.Class
		if err != nil {
			failure := classify(err)
			class, err = failure.Class, failure
		}
		a.called, a.accepted = true, err == nil
		a.Count(a.dest.Name, class)
	}()
	return channel()
}

// classify gives a channel's error a class if it has none. Nothing is known of such
// a failure, so the message may have been sent, and is retried.
func classify(err error) *notify.Error {
	if failure, ok := errors.AsType[*notify.Error](err); ok && failure.Class != "" {
		return failure
	}
	return &notify.Error{Class: notify.Doubtful, Err: err}
}

func (a *attempt) notice(ctx context.Context) (n notify.Notice, err error) {
	if n, err = a.Service.Notice(ctx, access.System, a.c, cmp.Or(a.notification.Purpose, notify.Routed), a.dest.Name, a.address); err != nil {
		return n, err
	}
	n.Recipient, n.Failed = a.address, a.notification.For
	n.Language, n.Now, n.StaleAfter = a.dest.Language, a.Now(), a.config.StaleAfter
	if !n.Moved {
		n.Link = a.config.Link(a.c, a.dest.Name, a.address)
	}
	if a.message != nil && a.kind != edit {
		n.Thread = a.message.Ref
	}
	mark, seq, storm := rootMark, a.notification.Seq, a.c.Storm
	switch {
	case a.kind == post:
		n.Mention = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.Mention, a.dest.Mention, a.notification.Mention))))
		if n.Thread.ID != "" {
			mark = replyMark
		}
	case a.kind == followUp:
		n.Purpose, mark, seq = notify.FollowUp, followUpMark, a.c.Notable
		if storm != nil && a.editor == nil {
			seq = max(seq, storm.Grown)
		}
	case storm != nil && storm.To == a.dest.Name: // An edit keeps the purpose of the storm's first message.
		n.Purpose, n.Failed = cmp.Or(storm.Purpose, notify.Routed), storm.For
	}
	n.Key = a.key(mark, seq)
	return n, nil
}

func (a *attempt) key(mark string, seq uint64) string {
	return a.c.ID + a.keyTag + mark + strconv.FormatUint(seq, 10)
}

func (a *attempt) delivery() *state.Delivery {
	return &state.Delivery{To: a.dest.Name, Recipient: a.address, Notification: a.notification.Seq, Shown: a.c.Version}
}

// failedDelivery logs a failure, and returns it in the form that the log keeps.
func (a *attempt) failedDelivery(failure *notify.Error) *state.Delivery {
	text, _ := a.config.Redactor.Text(failure.Error())
	d := a.delivery()
	d.Shown, d.Class, d.Error, d.Fallback = 0, string(failure.Class), truncate.Bytes(strings.ToValidUTF8(text, ""), maxErrorText), a.fallback
	a.Logger.Warn().Str("id", a.c.ID).Str("destination", d.To).Str("class", d.Class).Str("error", d.Error).Msg("not delivered")
	return d
}

// stillUnsent reports whether a later state of the case still needs the step's notification.
func (a *attempt) stillUnsent(c *state.Case) bool {
	return slices.ContainsFunc(c.Notifications, func(n state.Notification) bool { return n.Seq == a.notification.Seq && a.unsent(c, n, a.address) })
}

// record appends what happened. Without its receipt a message would be sent again,
// so the write is retried until the lease ends, and is made once even after that.
func (a *attempt) record(ctx context.Context, t state.Type, d *state.Delivery, next ...state.Notification) error {
	for retrying := false; ; retrying = true {
		_, err := a.Service.Update(context.WithoutCancel(ctx), access.System, a.c.ID, func(c *state.Case) (*state.Record, error) {
			if a.obsolete(c, t, d, retrying) {
				return nil, nil
			}
			return a.c.NewRecord(t, &state.Body{Delivery: d, Notifications: next}), nil
		})
		if err == nil || !sleep(ctx, pollEvery) {
			return err
		}
	}
}

// obsolete reports whether a record is no longer needed by the case as it is now.
func (a *attempt) obsolete(now *state.Case, t state.Type, d *state.Delivery, retrying bool) bool {
	switch t {
	case state.Settled: // New work may have come, which must not be given up.
		return now.Seq != a.c.Seq || now.Version != a.c.Version
	case state.Delivered: // An earlier write may have been stored though its ack was lost.
		return now.Has(d) || retrying && !d.Root && !a.stillUnsent(now)
	case state.Held, state.Resumed: // Another recipient's job may have written it.
		return !slices.ContainsFunc(now.Notifications, func(n state.Notification) bool {
			return n.Seq == d.Notification && n.To == d.To && !n.Hold.Equal(d.Hold)
		})
	case state.Failed: // An attempt that timed out may have succeeded since.
		return a.forTimeout && !a.stillUnsent(now)
	case state.Updated:
		return d.Gone && !slices.ContainsFunc(now.Messages, func(m state.Message) bool { return m.Ref == d.Message })
	}
	return false
}
