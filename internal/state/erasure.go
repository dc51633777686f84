package state

import (
	"bytes"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Erasure is how far a subject's text has been erased.
//
// An erasure is a series of Erased records. The first is the intent: it covers all
// the text before it, and none after it. Each lists the heads of some records, in
// order, whose originals are then deleted.
type Erasure struct {
	// LastText is the last record that came with text.
	LastText uint64 `json:"last_text,omitzero"`
	// TextSince is the time of the oldest text that no intent covers.
	TextSince time.Time `json:"text_since,omitzero"`
	// Intent is the latest intent, and Through the last record that it covers.
	Intent  uint64 `json:"intent,omitzero"`
	Through uint64 `json:"through,omitzero"`
	// Listed is the sequence up to which heads have been listed.
	Listed uint64 `json:"listed,omitzero"`
	// Scrubbing lists the Erased records whose originals may still be stored.
	Scrubbing []uint64 `json:"scrubbing,omitempty"`
	// At is the time of the last Erased record.
	At time.Time `json:"at,omitzero"`
}

// UnfinishedSince returns when an unfinished erasure last made progress, or zero if there is none.
func (e Erasure) UnfinishedSince() time.Time {
	if e.Listed < e.Through || len(e.Scrubbing) > 0 {
		return e.At
	}
	return time.Time{}
}

func (e Erasure) hasUncoveredText() bool { return e.LastText > e.Through }

func (e *Erasure) noteText(r *Record) {
	if !r.HasText() {
		return
	}
	if !e.hasUncoveredText() {
		e.TextSince = r.Time
	}
	e.LastText = r.Seq
}

// HasText reports whether the record has a body that an erasure removes, or had one.
// A body with nothing but its salt is left, as its kept head would take more room.
func (r *Record) HasText() bool {
	onlySalt := r.data != nil && !bytes.ContainsRune(r.data, ',')
	return r.Type.Erasable() && r.Type != Foreign && !onlySalt
}

// BeginsErasure reports whether the record is an erasure's intent.
func (r *Record) BeginsErasure() bool { return r.Type == Erased && r.Data().Intent == 0 }

// Erase returns the intent to erase the case's text, or nil if that has been asked for already.
func (c *Case) Erase(actor Actor, via, reason string) *Record {
	if c.Erasure.LastText <= c.ErasedSeq {
		return nil
	}
	r := c.NewRecord(Erased, &Body{Reason: reason})
	r.Actor, r.Via = actor, via
	return r
}

// RetainedSince returns the time from which retention counts: the last change to a
// closed card, a refusal or a withdrawal without a card. It is zero for any other case,
// and for one with no text left.
func (c *Case) RetainedSince() time.Time {
	closed := c.Kind == KindCard && c.State.Closed() || c.Kind == KindRefusal || c.Early != nil
	if !closed || !c.Erasure.hasUncoveredText() {
		return time.Time{}
	}
	if c.UpdatedAt.After(c.Erasure.TextSince) {
		return c.UpdatedAt
	}
	return c.Erasure.TextSince
}

// EraseIfOlder returns the intent to erase the case's text, or nil unless retention has run out.
func (c *Case) EraseIfOlder(retention time.Duration, now time.Time) *Record {
	since := c.RetainedSince()
	if since.IsZero() || now.Sub(since) < retention {
		return nil
	}
	return c.NewRecord(Erased, &Body{Retention: Duration(retention)})
}

// ContinueErasure returns the next Erased record of an erasure, less its heads, or nil
// if all have been listed.
func (c *Case) ContinueErasure() *Record {
	if c.Erasure.Listed >= c.Erasure.Through {
		return nil
	}
	return c.NewRecord(Erased, &Body{Intent: c.Erasure.Intent})
}

func (c *Case) erased(r *Record) {
	b, e := r.Data(), &c.Erasure
	e.At, e.Listed, e.Scrubbing = r.Time, max(e.Listed, b.Listed), append(slices.Clip(e.Scrubbing), r.Seq)
	if len(b.Heads) > 0 {
		e.Listed = max(e.Listed, b.Heads[len(b.Heads)-1].Seq)
	}
	if !r.BeginsErasure() {
		return
	}
	e.Intent, e.Through = r.Seq, e.LastText
	c.dropText()
	if b.Retention != 0 { // Retention edits no message, and lets the same card be sent again.
		return
	}
	c.ErasedSeq, c.Version, c.UpdatedAt = r.Seq, r.Seq, r.Time
	if c.Waiting() { // Nobody can answer it any more, and its agent must stop waiting.
		c.change(r, card.StateExpired)
	}
}

// dropText clears all that the bodies of erased records added to the case.
func (c *Case) dropText() {
	c.Erased, c.Body, c.Summary, c.Timers, c.Silences = true, nil, Summary{}, Timers{}, nil
	c.Escalations, c.EscalateFrom = 0, c.WaitingSince
	// The card stays in its storms, whose messages may have quoted it.
	c.Notifications = without(c.Notifications, func(n Notification) bool { return n.Storm == "" })
	for i, n := range c.Notifications {
		c.Notifications[i] = Notification{To: n.To, Seq: n.Seq, Storm: n.Storm, Joined: n.Joined, Done: true}
	}
	c.PreviousSeq, c.Approvals, c.Awaited, c.Needed = 0, nil, nil, 0
	c.editAnswers((*Answer).erase)
}

func (c *Case) scrubbed(r *Record) {
	c.Erasure.Scrubbing = without(c.Erasure.Scrubbing, func(seq uint64) bool { return slices.Contains(r.Data().Records, seq) })
}

func (d *description) erased() {
	switch {
	case d.b.Intent != 0:
		d.add("The erasure that record %d began went on.", "Продолжено стирание, начатое записью %d.", d.b.Intent)
	case d.b.Retention != 0:
		d.add("The text was erased, as the retention of %s had passed.", "Текст стёрт: истёк срок хранения %s.", d.b.Retention)
	default:
		d.add("%s%s erased the text, which closes a card that still waits.", "%s%s: текст стёрт; если карточка ещё ждала ответа, она закрыта.", d.Actor, d.via())
		d.add("Why: “%s”.", "Причина: “%s”.", d.b.Reason)
	}
	if len(d.b.Heads) > 0 {
		d.add("Erased records: %s.", "Стёртые записи: %s.", listOf(d.b.Heads, func(h KeptHead) string { return sequence(h.Seq) }))
	}
}

func (d *description) erasing() {
	d.add("Began to delete what record %s erased.", "Начато удаление того, что стёрто записью %s.", d.records())
}

func (d *description) scrubbed() {
	d.add("What record %s erased is deleted from storage.", "Стёртое записью %s удалено из хранилища.", d.records())
}
