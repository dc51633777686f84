package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/notify"
)

const maxErrorText = 500

// attempt is one step being carried out. It runs beside the worker's goroutine,
// and reads only those of the worker's fields that never change.
type attempt struct {
	*worker
	step
	c         *journal.Case
	recipient string
	doubt     doubt
	// reported is how the job's last attempt failed.
	reported *notify.Error
}

// run returns a [*notify.Error] if the channel failed, and another if the log did.
func (a *attempt) run(ctx context.Context) error {
	switch a.kind {
	case gather:
		return a.gather(ctx)
	case report:
		d := a.failed(a.failure)
		d.Fallback = a.fallback
		return a.record(ctx, journal.Failed, d)
	case settle:
		return a.record(ctx, journal.Settled, a.delivery())
	}
	n, err := a.notice(ctx)
	if err != nil {
		return err
	}
	if a.kind == edit {
		err = a.edit(ctx, n)
	} else {
		err = a.send(ctx, n)
	}
	if failure, ok := errors.AsType[*notify.Error](err); ok {
		return a.interpret(ctx, failure)
	}
	return err
}

// interpret is the one place where a channel's failure gets its meaning.
func (a *attempt) interpret(ctx context.Context, failure *notify.Error) error {
	if a.kind == post && failure.Class != notify.Gone {
		return failure // The worker reports it, as it knows of the other recipients.
	}
	if a.reported == nil || a.reported.Class != failure.Class {
		if err := a.record(ctx, journal.Failed, a.failed(failure)); err != nil {
			return err
		}
	}
	d := a.delivery()
	switch {
	case failure.Class == notify.Gone && a.message != nil:
		d.Message, d.Gone = a.message.Ref, true
		return a.record(ctx, journal.Updated, d)
	case failure.Class == notify.BadContent && a.kind == note:
		d.Class = string(failure.Class) // The card was delivered; its follow-up is given up.
		return a.record(ctx, journal.Noted, d)
	}
	return failure
}

func (a *attempt) edit(ctx context.Context, n notify.Notice) error {
	if err := a.call(func() error { return a.editor.Edit(ctx, notify.Ref(a.message.Ref), n) }); err != nil {
		return err
	}
	d := a.delivery()
	d.Message = a.message.Ref
	return a.record(ctx, journal.Updated, d)
}

func (a *attempt) send(ctx context.Context, n notify.Notice) error {
	d, receipt := a.delivery(), journal.Noted
	if a.kind == post {
		receipt, d.Recipients, d.Editable = journal.Delivered, len(a.lanes), a.editor != nil
		d.Root = n.Thread == notify.Ref{} && a.order.Why != journal.WhyReminder
	}
	ref, found, err := a.finder.resolve(ctx, &a.doubt, n)
	if err != nil {
		return err
	}
	if d.Found = found; found && a.kind == post {
		d.Shown = a.order.Seq // What it shows is unknown, but no older than this.
	}
	if !found {
		before := a.doubt
		if a.editor != nil && before.since.IsZero() {
			a.doubt.since = time.Now()
		}
		err := a.call(func() (err error) {
			ref, err = a.dest.Channel.Send(ctx, n)
			return err
		})
		if failure, ok := errors.AsType[*notify.Error](err); err != nil && (!ok || failure.Class != notify.Doubtful) {
			a.doubt = before
		} else if a.editor != nil {
			a.doubt.settled = time.Now().Add(settleTime)
		}
		if err != nil {
			return err
		}
	}
	d.Message = journal.Ref(ref)
	if err := a.record(ctx, receipt, d); err != nil {
		return err
	}
	a.doubt = doubt{}
	return nil
}

// call reaches the destination, if the lease still allows it. A card that breaks
// a renderer is thereby undelivered, and does not end the process.
func (a *attempt) call(channel func() error) (err error) {
	if !a.lease.valid() {
		return errLeaseLost
	}
	defer func() {
		if recover() != nil {
			err = &notify.Error{Class: notify.BadContent, Err: errors.New("the message could not be rendered")}
		}
		var class notify.Class
		if failure, ok := errors.AsType[*notify.Error](err); ok {
			class = failure.Class
		}
		a.Count(a.dest.Name, class)
	}()
	return channel()
}

func (a *attempt) notice(ctx context.Context) (n notify.Notice, err error) {
	n = notify.Notice{
		Purpose: notify.Purpose(cmp.Or(a.order.Why, journal.WhyRouted)), Recipient: a.recipient, Failed: a.order.For,
		Link: a.config.Link(a.c, a.dest.Name, a.recipient), Language: a.dest.Language, Now: time.Now(), StaleAfter: a.config.StaleAfter,
	}
	cause := fmt.Sprint("o", a.order.Seq)
	switch a.kind {
	case post:
		n.Mention = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.dest.Mention, a.order.Mention))))
	case note:
		n.Purpose, cause = notify.FollowUp, fmt.Sprint("n", a.c.Notable)
		if a.c.Storm != nil && a.editor == nil {
			cause = fmt.Sprint("n", max(a.c.Notable, a.c.Storm.Grown))
		}
	}
	n.Key = a.c.ID + "." + tag(a.dest.Name) + "." + cause
	if a.message != nil && a.kind != edit {
		n.Thread = notify.Ref(a.message.Ref)
	}
	if a.c.Storm != nil {
		n.Storm, err = a.Desk.Storm(ctx, a.c)
	} else {
		n.Handoff, err = a.Index.Handoff(ctx, a.c)
	}
	return n, err
}

func (a *attempt) delivery() *journal.Delivery {
	return &journal.Delivery{To: a.dest.Name, Recipient: a.recipient, Order: a.order.Seq, Shown: a.c.Version}
}

func (a *attempt) failed(failure *notify.Error) *journal.Delivery {
	text, _ := a.config.Redactor.Text(failure.Error())
	d := a.delivery()
	d.Shown, d.Class, d.Error = 0, string(failure.Class), strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "")
	a.Logger.Warn().Str("id", a.c.ID).Str("destination", d.To).Str("class", d.Class).Str("error", d.Error).Msg("not delivered")
	return d
}

// record appends what happened. A receipt is all that stands between a message
// and its duplicate, so it is tried for as long as the lease lasts.
func (a *attempt) record(ctx context.Context, t journal.Type, d *journal.Delivery) error {
	for {
		_, err := a.Index.Update(ctx, a.c.ID, func(c *journal.Case) (*journal.Record, error) {
			// Since the step began, new work may have come, or a try whose ack was lost.
			if c.Seq != a.c.Seq && (t == journal.Settled || t == journal.Delivered && c.Has(d)) {
				return nil, nil
			}
			return &journal.Record{Head: journal.Head{Type: t, Revision: a.c.Revision, Agent: a.c.Agent}, Body: &journal.Body{Delivery: d}}, nil
		})
		if err == nil || !sleep(ctx, watchEvery) {
			return err
		}
	}
}
