package state

import (
	"strings"

	"github.com/handoff-pipeline/handoff/card"
)

// Type is a record's CloudEvents type. Each has a row in recordTypes.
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
	Approved  Type = "handoff.approved.v1" // a continue, on a card that needs more of them
	Escalated Type = "handoff.escalated.v1"
	Reminded  Type = "handoff.reminded.v1"
	Expired   Type = "handoff.expired.v1"
	Seen      Type = "handoff.seen.v1" // a person has looked at a refusal
)

// What came of a continue.
const (
	Consumed   Type = "handoff.consumed.v1"
	Reported   Type = "handoff.reported.v1"
	Unreported Type = "handoff.unreported.v1" // no report came in time
)

// How people were notified.
const (
	Delivered Type = "handoff.delivered.v1" // a notification reached one recipient
	Updated   Type = "handoff.updated.v1"   // a message was edited, or found to be gone
	Noted     Type = "handoff.noted.v1"     // a follow-up was sent under a message
	Failed    Type = "handoff.failed.v1"
	Settled   Type = "handoff.settled.v1" // what was pending at a destination is given up
	Redriven  Type = "handoff.redriven.v1"
	Gathered  Type = "handoff.gathered.v1" // a storm took a notification over
	Stormed   Type = "handoff.stormed.v1"  // a storm began
	Applied   Type = "handoff.applied.v1"  // an act on a storm has reached all its cards
)

// Quiet times.
const (
	Silenced   Type = "handoff.silenced.v1"   // a silence began
	Unsilenced Type = "handoff.unsilenced.v1" // a person ended one
	Held       Type = "handoff.held.v1"       // a notification waits for a silence to end, or for working hours
	Resumed    Type = "handoff.resumed.v1"    // its hold has ended
)

// The log's own housekeeping.
const (
	Configured Type = "handoff.configured.v1"
	Erased     Type = "handoff.erased.v1"
	Erasing    Type = "handoff.erasing.v1"  // points at an Erased record, from ErasuresSubject
	Scrubbed   Type = "handoff.scrubbed.v1" // the originals of Erased records are deleted
	Keyed      Type = "handoff.keyed.v1"    // keys were stored, encrypted under one secret
	Rekeyed    Type = "handoff.rekeyed.v1"  // the secret was replaced
	SignedOut  Type = "handoff.signed_out.v1"
	Restored   Type = "handoff.restored.v1" // the log was restored from a backup
	// RestoreApplied is on each card that a restore bears on, and last on RestoresSubject.
	RestoreApplied Type = "handoff.restore_applied.v1"
	// Foreign stands in for a message that handoff did not write. It is never stored.
	Foreign Type = "handoff.foreign.v1"
	// Lost is how a [LostMarker] reads.
	Lost Type = "handoff.lost.v1"
)

// recordType is all that depends on a record's type.
type recordType struct {
	// fold applies the record to a copy of its case.
	fold func(*Case, *Record)
	// describe words the record for a timeline.
	describe func(*description)
	// textFree declares that the body holds no words of an agent and no note of a
	// person. An erasure removes the body of every other record, so a row that
	// forgets to say can lose bookkeeping, but cannot keep text.
	textFree bool
}

var recordTypes = map[Type]recordType{
	Opened:    {fold: (*Case).revised, describe: (*description).opened},
	Revised:   {fold: (*Case).revised, describe: (*description).revised},
	Duplicate: {fold: unchanged, describe: (*description).duplicate},
	Refused:   {fold: (*Case).refused, describe: (*description).refused},
	Withdrawn: {fold: (*Case).withdrawn, describe: (*description).withdrawn},

	Claimed:   {fold: (*Case).claimed, describe: (*description).claimed, textFree: true},
	Released:  {fold: (*Case).released, describe: (*description).released, textFree: true},
	Resolved:  {fold: (*Case).resolved, describe: (*description).resolved},
	Approved:  {fold: (*Case).approved, describe: (*description).approved},
	Escalated: {fold: (*Case).escalated, describe: (*description).escalated, textFree: true},
	Reminded:  {fold: (*Case).reminded, describe: (*description).reminded, textFree: true},
	Expired:   {fold: (*Case).expired, describe: (*description).expired, textFree: true},
	Seen:      {fold: (*Case).seen, describe: (*description).seen, textFree: true},

	Consumed:   {fold: (*Case).consumed, describe: (*description).consumed, textFree: true},
	Reported:   {fold: (*Case).reported, describe: (*description).reported},
	Unreported: {fold: (*Case).unreported, describe: (*description).unreported, textFree: true},

	Delivered: deliveryType((*Case).delivered, (*description).delivered),
	Updated:   deliveryType((*Case).updated, (*description).updated),
	Noted:     deliveryType((*Case).noted, (*description).noted),
	Failed:    deliveryType((*Case).failed, (*description).failed),
	Settled:   deliveryType((*Case).settled, (*description).settled),
	Gathered:  deliveryType((*Case).gathered, (*description).gathered),
	Redriven:  {fold: (*Case).redriven, describe: (*description).redriven, textFree: true},
	Stormed:   {fold: (*Case).stormed, describe: (*description).stormed, textFree: true},
	Applied:   {fold: (*Case).applied, describe: (*description).applied, textFree: true},

	Silenced:   {fold: (*Case).silenceBegan, describe: (*description).silenceBegan},
	Unsilenced: {fold: (*Case).silenceEnded, describe: (*description).silenceEnded, textFree: true},
	Held:       deliveryType((*Case).held, (*description).held),
	Resumed:    deliveryType((*Case).held, (*description).resumed),

	Configured:     {fold: unchanged, describe: (*description).configured, textFree: true},
	Erased:         {fold: (*Case).erased, describe: (*description).erased, textFree: true},
	Erasing:        {fold: unchanged, describe: (*description).erasing, textFree: true},
	Scrubbed:       {fold: (*Case).scrubbed, describe: (*description).scrubbed, textFree: true},
	Keyed:          {fold: unchanged, describe: (*description).keyed},
	Rekeyed:        {fold: unchanged, describe: (*description).rekeyed, textFree: true},
	SignedOut:      {fold: unchanged, describe: (*description).signedOut, textFree: true},
	Restored:       {fold: (*Case).restored, describe: (*description).restored, textFree: true},
	RestoreApplied: {fold: (*Case).restoreApplied, describe: (*description).restoreApplied, textFree: true},
	Foreign:        {fold: unchanged, describe: (*description).foreign},
	Lost:           {fold: unchanged, describe: (*description).lost, textFree: true},
}

// row returns the type's row. A type that a later release wrote changes nothing,
// and is erased.
func (t Type) row() recordType {
	if row, known := recordTypes[t]; known {
		return row
	}
	return recordType{fold: unchanged, describe: (*description).unknown}
}

func unchanged(*Case, *Record) {}

// deliveryType is the row of a type whose body has a [Delivery].
func deliveryType(fold func(*Case, *Record, *Delivery), describe func(*description, *Delivery)) recordType {
	return recordType{
		fold:     func(c *Case, r *Record) { c.foldDelivery(r, fold) },
		describe: func(d *description) { d.delivery(describe) },
		textFree: true,
	}
}

// TypeOf returns the type of the record that accounts for an event.
func TypeOf(outcome card.Outcome) Type { return Type("handoff." + outcome + ".v1") }

// Name is the type's middle word, such as "opened".
func (t Type) Name() string {
	return strings.TrimSuffix(strings.TrimPrefix(string(t), "handoff."), ".v1")
}

// Erasable reports whether an erasure removes the body of a record of this type.
func (t Type) Erasable() bool { return !t.row().textFree }
