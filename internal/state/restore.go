package state

import (
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// Restore names the backup that a log was restored from.
type Restore struct {
	// Backup is the file's name, and Last the last record in it.
	Backup  string    `json:"backup"`
	TakenAt time.Time `json:"taken_at"`
	Last    uint64    `json:"last"`
}

// ErrRestored refuses the use of an approval that is older than a restore.
var ErrRestored = Errorf(Conflict, "restored",
	"handoff was restored from a backup after this was approved, so the call may have been made already; do not make it until a person has answered again",
	"после этого одобрения handoff восстановили из резервной копии, и вызов мог быть уже выполнен; не выполняйте его, пока человек не ответит заново")

// UnusedApproval returns the latest revision's continue, if its agent has neither
// consumed it nor reported on it.
func (c *Case) UnusedApproval() *Answer {
	a := c.Answer
	if a == nil || a.Decision != card.DecisionContinue || a.ConsumeKey != "" || a.Report != nil {
		return nil
	}
	return a
}

// PredatesRestore reports whether the Restored record at a sequence has yet to be applied
// to the card: it waited then, or has an unused approval from before.
func (c *Case) PredatesRestore(restore uint64) bool {
	if a := c.UnusedApproval(); a != nil {
		return a.Seq < restore
	}
	return c.Waiting() && c.BodySeq < restore && c.RestoreApplied < restore
}

// ApplyRestore returns the record that warns of a restore on a card that predates it.
// If the card has approvals, the record voids them and asks again where routing says.
func (c *Case) ApplyRestore(restore uint64, routing *Routing, now time.Time) *Record {
	b := &Body{Records: []uint64{restore}}
	if c.Answer != nil && (routing == nil || c.overdue(now)) { // Nobody could answer it again.
		return c.NewRecord(Expired, b)
	}
	if routing != nil && c.hasApprovals() {
		b.Voided, b.Awaited = true, awaitedAfter(routing.Requirements, nil)
		b.Notifications = NotificationsTo(routing.To, notify.Routed, routing.Mention)
	}
	return c.NewRecord(RestoreApplied, b)
}

func (c *Case) hasApprovals() bool { return c.Answer != nil || len(c.Approvals) > 0 }

func (c *Case) restored(r *Record) { c.Restore = r.Seq }

func (c *Case) restoreApplied(r *Record) {
	c.RestoreApplied = r.Seq
	if c.Kind != KindCard {
		return
	}
	c.RestoredAt, c.Version = r.Time, r.Seq
	if !c.hasApprovals() {
		return
	}
	c.Answer, c.Approvals, c.Owner, c.ClaimedAt = nil, nil, Actor{}, time.Time{}
	c.WaitingSince, c.EscalateFrom, c.Escalations = r.Time, r.Time, 0
	c.await(r.Data().Awaited)
	c.notify(r, r.Data().Notifications)
	c.change(r, card.StateOpen)
}

func (d *description) restored() {
	from := d.b.Restore
	if from == nil {
		d.unknown()
		return
	}
	d.add("The log was restored from the backup %s, which was taken at %s and ended at record %d. What happened after that is lost.",
		"Журнал восстановлен из резервной копии %s, снятой %s; она кончалась записью %d. Всё, что было позже, потеряно.",
		quote(from.Backup), formatTime(from.TakenAt), from.Last)
}

func (d *description) restoreApplied() {
	switch {
	case d.Subject == RestoresSubject:
		d.add("The restore in record %s has been applied to the cards.", "Восстановление из записи %s учтено в карточках.", d.records())
	case d.b.Voided:
		d.add("The restore in record %s voided the approvals of revision %d, which needs a new answer.",
			"Восстановление из записи %s отменило одобрения редакции %d; нужен новый ответ.", d.records(), d.Revision)
	default:
		d.add("It waited in the backup that record %s restored, and may have been answered since.",
			"В копии, восстановленной записью %s, карточка ждала ответа; позже на неё могли ответить.", d.records())
	}
}
