package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

const maxErrorText = 500

// A notice's key is its case, its destination's tag, one of these marks and a sequence.
const (
	rootMark  = "o" // of the order, for a message that begins a thread
	replyMark = "r" // of the order, for one within a thread
	noteMark  = "n" // of the change that a follow-up tells
)

// attempt is one step being carried out. It runs beside the worker's goroutine,
// and reads only those of the worker's fields that never change.
type attempt struct {
	*worker
	step
	c         *state.Case
	recipient string
	doubt     doubt
	// reported lists the ways in which this step has failed before.
	reported []notify.Class
	// called and reached tell whether a message was offered, and whether it was taken.
	called, reached bool
}

// run returns a [*notify.Error] if the channel failed, and another if the log did.
func (a *attempt) run(ctx context.Context) error {
	switch a.kind {
	case gather:
		return a.gather(ctx)
	case look:
		return a.look(ctx)
	case report:
		d := a.failed(a.failure)
		d.Fallback = a.fallback
		return a.record(ctx, state.Failed, d)
	case settle:
		return a.record(ctx, state.Settled, a.delivery())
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
	class := failure.Class
	threadEnded := a.kind != edit && a.message != nil && (class == notify.Gone || class == notify.BadDestination && a.editor != nil)
	if a.kind == post && !threadEnded {
		return failure // The worker reports it, as it knows of the other recipients.
	}
	if !slices.Contains(a.reported, class) {
		d := a.failed(failure)
		d.Notification = 0 // The message has failed, and not an order.
		if err := a.record(ctx, state.Failed, d); err != nil {
			return err
		}
	}
	d := a.delivery()
	switch {
	case threadEnded: // The message may still be edited, and an order gets a new one.
		d.Message, d.Gone = a.message.Ref, true
		return a.record(ctx, state.Noted, d)
	case class == notify.Gone && a.kind == edit:
		d.Message, d.Gone = a.message.Ref, true
		return a.record(ctx, state.Updated, d, a.replacement()...)
	case class == notify.BadContent && a.kind == note:
		d.Class = string(class) // The card was delivered; its follow-up is given up.
		return a.record(ctx, state.Noted, d)
	}
	return failure
}

// replacement orders a new message in place of one that is gone, if the case still
// needs a person and the destination has no other.
func (a *attempt) replacement() []state.Notification {
	c := a.c
	needed := c.Waiting() && !c.Erased || c.Storm != nil && c.State != card.StateResolved
	another := func(m state.Message) bool { return m.To == a.dest.Name && m.Ref != a.message.Ref }
	if !needed || a.lacking(c, a.recipient) != nil || slices.ContainsFunc(c.Messages, another) {
		return nil
	}
	return []state.Notification{{To: a.dest.Name, Purpose: notify.Routed}}
}

func (a *attempt) edit(ctx context.Context, n notify.Notice) error {
	if err := a.call(func() error { return a.editor.Edit(ctx, a.message.Ref, n) }); err != nil {
		return err
	}
	d := a.delivery()
	d.Message = a.message.Ref
	return a.record(ctx, state.Updated, d)
}

func (a *attempt) send(ctx context.Context, n notify.Notice) error {
	d, t := a.delivery(), state.Noted
	if a.kind == post {
		t, d.Recipients, d.Editable, d.Root = state.Delivered, a.recipients(), a.editor != nil, n.Thread == notify.Ref{}
	}
	var (
		ref notify.Ref
		err error
	)
	if !a.doubt.since.IsZero() {
		var other bool
		if ref, other, err = a.resolve(ctx, n); err != nil && !errors.Is(err, errBlind) || other && ref.ID == "" {
			return err
		}
	}
	if d.Found = ref.ID != ""; !d.Found {
		if ref, err = a.offer(ctx, n); err != nil {
			return err
		}
	} else if a.kind == post {
		d.Shown = a.order.Seq // What it shows is unknown, but no older than this.
	}
	d.Message = ref
	if err := a.record(ctx, t, d); err != nil {
		return err
	}
	a.doubt = doubt{}
	return nil
}

// recipients is how many receipts complete the order. Those of recipients that
// have since been removed must not stand in for any of today's.
func (a *attempt) recipients() int {
	n := len(a.lanes)
	for _, told := range a.order.Sent {
		if !slices.Contains(a.dest.Recipients, told) {
			n++
		}
	}
	return n
}

// offer sends a notice, which is then in doubt unless it was plainly not taken.
func (a *attempt) offer(ctx context.Context, n notify.Notice) (ref notify.Ref, err error) {
	began := time.Now()
	err = a.call(func() (err error) {
		ref, err = a.dest.Channel.Send(ctx, n)
		return err
	})
	if failure, ok := errors.AsType[*notify.Error](err); a.editor == nil || err != nil && (!ok || failure.Class != notify.Doubtful) {
		return ref, err
	}
	if a.doubt.since.IsZero() {
		a.doubt.since = began
	} else if err == nil {
		a.finder.sentBlind()
	}
	a.doubt.settled = time.Now().Add(settleTime)
	return ref, err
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
		a.called, a.reached = true, err == nil
		a.Count(a.dest.Name, class)
	}()
	return channel()
}

func (a *attempt) notice(ctx context.Context) (n notify.Notice, err error) {
	n = notify.Notice{
		Purpose: cmp.Or(a.order.Purpose, notify.Routed), Recipient: a.recipient, Failed: a.order.For,
		Link: a.config.Link(a.c, a.dest.Name, a.recipient), Language: a.dest.Language, Now: time.Now(), StaleAfter: a.config.StaleAfter,
	}
	if a.message != nil && a.kind != edit {
		n.Thread = a.message.Ref
	}
	mark, seq, storm := rootMark, a.order.Seq, a.c.Storm
	switch {
	case a.kind == post:
		n.Mention = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.dest.Mention, a.order.Mention))))
		if n.Thread.ID != "" {
			mark = replyMark
		}
	case a.kind == note:
		n.Purpose, mark, seq = notify.FollowUp, noteMark, a.c.Notable
		if storm != nil && a.editor == nil {
			seq = max(seq, storm.Grown)
		}
	case storm != nil && storm.To == a.dest.Name: // As it grows, it goes on saying why it came.
		n.Purpose, n.Failed = cmp.Or(storm.Purpose, notify.Routed), storm.For
	}
	n.Key = a.c.ID + a.keyTag + mark + strconv.FormatUint(seq, 10)
	if storm != nil {
		n.Storm, err = a.Service.Storm(ctx, access.System, a.c)
	} else {
		n.Handoff, err = a.Service.Handoff(ctx, access.System, a.c)
	}
	return n, err
}

func (a *attempt) delivery() *state.Delivery {
	return &state.Delivery{To: a.dest.Name, Recipient: a.recipient, Notification: a.order.Seq, Shown: a.c.Version}
}

func (a *attempt) failed(failure *notify.Error) *state.Delivery {
	text, _ := a.config.Redactor.Text(failure.Error())
	d := a.delivery()
	d.Shown, d.Class, d.Error = 0, string(failure.Class), strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "")
	a.Logger.Warn().Str("id", a.c.ID).Str("destination", d.To).Str("class", d.Class).Str("error", d.Error).Msg("not delivered")
	return d
}

// stillOrdered reports whether a case still wants the step's order carried out.
func (a *attempt) stillOrdered(c *state.Case) bool {
	return slices.ContainsFunc(c.Notifications, func(o state.Notification) bool { return o.Seq == a.order.Seq && a.lacks(c, o, a.recipient) })
}

// record appends what happened. A receipt is all that stands between a message
// and its duplicate, so it is tried for as long as the lease lasts, and once more.
func (a *attempt) record(ctx context.Context, t state.Type, d *state.Delivery, orders ...state.Notification) error {
	for again := false; ; again = true {
		_, err := a.Service.Update(context.WithoutCancel(ctx), access.System, a.c.ID, func(c *state.Case) (*state.Record, error) {
			// Since the step began, new work may have come, or a try whose ack was lost.
			switch changed := c.Seq != a.c.Seq || c.Version != a.c.Version; {
			case t == state.Settled && changed:
			case t == state.Delivered && (c.Has(d) || again && !d.Root && !a.stillOrdered(c)):
			case t == state.Updated && d.Gone && !slices.ContainsFunc(c.Messages, func(m state.Message) bool { return m.Ref == d.Message }):
			default:
				return receipt(t, a.c, &state.Body{Delivery: d, Notifications: orders}), nil
			}
			return nil, nil
		})
		if err == nil || !sleep(ctx, watchEvery) {
			return err
		}
	}
}

func receipt(t state.Type, c *state.Case, body *state.Body) *state.Record {
	return &state.Record{Head: state.Head{Type: t, Revision: c.Revision, Agent: c.Agent}, Body: body}
}
