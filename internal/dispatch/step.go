package dispatch

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// kind is what a step does. Steps start in this order.
type kind int

const (
	post   kind = iota // carry out an order
	note               // send a follow-up
	edit               // bring a message up to date
	gather             // leave an order to a storm
	report             // record that an order is failing, and turn to the fallback
	settle             // record that nothing is left that could be done
	look               // find a message that may have been sent, though none is owed now
	kinds
)

// step is the next thing to do for one case and one recipient.
type step struct {
	kind      kind
	notBefore time.Time
	// rivalled tells that another step waits too, and time may favour that one.
	rivalled bool
	order    state.Notification
	// message is the one to edit or to continue, if any.
	message *state.Message

	storm    gathering
	failure  *notify.Error
	fallback string
}

const (
	// A storm's first message waits until its count means something: briefly where
	// it can be edited later, and else until the storm pauses.
	stormPause    = 2 * time.Second
	stormPatience = 10 * time.Second
	// stormEditEvery keeps a growing storm from using up the workspace's edits.
	stormEditEvery = 3 * time.Second
	// editPatience is how long a reply that points to the top of its thread waits
	// for that to be edited. The card then gets a new message instead.
	editPatience = 20 * time.Second
)

// next returns a job's next step, if it has one. A new message goes before an
// edit and an edit before a reply, but a step that is stuck lets the other pass.
func (w *worker) next(j *job, c *state.Case, now time.Time) (step, bool) {
	editing, mustEdit := w.editStep(c, j.lane.recipient)
	s, mustTell := w.tellStep(j, c, now)
	switch {
	case mustTell && mustEdit && (s.kind == post || s.kind == note):
		s.rivalled, editing.rivalled = true, true
		awaitsEdit := s.kind == post && s.message != nil && c.Outdated(*s.message)
		if awaitsEdit || !j.stuck(edit, now) && (s.kind == note || j.stuck(post, now)) {
			return editing, true
		}
		return s, true
	case mustTell:
		return s, true
	case mustEdit:
		return editing, true
	case j.lane == w.lanes[0] && w.stranded(c):
		return step{kind: settle}, true
	}
	return step{kind: look}, !j.doubt.since.IsZero()
}

func (w *worker) editStep(c *state.Case, recipient string) (step, bool) {
	// The latest first, as that is where the thread goes on.
	for i, m := range slices.Backward(c.Messages) {
		if w.editor != nil && m.To == w.dest.Name && m.Recipient == recipient && c.Outdated(m) {
			s := step{kind: edit, message: &c.Messages[i]}
			if c.Storm != nil && m.Shown >= c.Notable {
				s.notBefore = m.ShownAt.Add(stormEditEvery)
			}
			return s, true
		}
	}
	return step{}, false
}

func (w *worker) tellStep(j *job, c *state.Case, now time.Time) (step, bool) {
	if o := w.lacking(c, j.lane.recipient); o != nil {
		return w.orderStep(j, c, *o, now), true
	}
	return w.noteStep(c, j.lane.recipient)
}

func (w *worker) noteStep(c *state.Case, recipient string) (step, bool) {
	thread := w.thread(c, recipient)
	if thread == nil || !c.NeedsFollowUp(*thread) {
		return step{}, false
	}
	s := step{kind: note, message: thread}
	if thread.FollowedUp >= c.Notable {
		s.notBefore = thread.FollowedUpAt.Add(w.config.Storms.DigestEvery)
	}
	return s, true
}

// lacking returns the first order that a recipient has not been sent, or nil.
func (w *worker) lacking(c *state.Case, recipient string) *state.Notification {
	for i, o := range c.Notifications {
		if w.lacks(c, o, recipient) {
			return &c.Notifications[i]
		}
	}
	return nil
}

func (w *worker) lacks(c *state.Case, o state.Notification, recipient string) bool {
	return o.To == w.dest.Name && c.Pending(o) && !slices.Contains(o.Sent, recipient)
}

// thread returns the message under which a recipient hears more of a case, or nil.
func (w *worker) thread(c *state.Case, recipient string) *state.Message {
	for i, m := range slices.Backward(c.Messages) {
		if m.To == w.dest.Name && m.Recipient == recipient && !m.Mute && (w.dest.Address == "" || m.Ref.Channel == w.dest.Address) {
			return &c.Messages[i]
		}
	}
	return nil
}

func (w *worker) orderStep(j *job, c *state.Case, o state.Notification, now time.Time) step {
	s := step{kind: post, order: o}
	if o.Purpose == notify.Reminder || o.Purpose != notify.Escalation && c.Storm == nil {
		s.message = w.thread(c, j.lane.recipient)
	}
	if j.order != o.Seq || j.storm.id != "" && w.storms.closed(j.storm.id) {
		delete(j.setbacks, post) // Those were another order's.
		j.order, j.orderSeen, j.storm = o.Seq, now, gathering{}
		if s.message == nil || o.Purpose == notify.Reminder {
			j.storm = w.storms.assign(c, o, now)
		}
	}
	if j.storm.id != "" {
		s.kind, s.storm = gather, j.storm
		return s
	}
	if w.reports(&s, j, c, now) {
		return s
	}
	if s.message != nil && c.Outdated(*s.message) {
		if err := j.setbacks[edit].err; err != nil && err.Class.Permanent() || now.Sub(j.orderSeen) > editPatience {
			s.message = nil
		}
	}
	switch {
	case c.Storm == nil:
	case w.editor != nil:
		s.notBefore = o.At.Add(stormPause)
	default:
		s.notBefore = earlier(c.Storm.GrownAt.Add(stormPause), o.At.Add(stormPatience))
	}
	return s
}

// reports turns a post into a report if its failure is not in the log yet, or if
// the time has come for the fallback.
func (w *worker) reports(s *step, j *job, c *state.Case, now time.Time) bool {
	o := s.order
	if s.failure = j.setbacks[post].err; s.failure == nil {
		s.failure = j.lane.posts.down(o.At, now)
	}
	if s.failure == nil {
		return false
	}
	mine := state.Failure{Recipient: j.lane.recipient, Class: string(s.failure.Class)}
	failures := append(slices.Clip(o.Failures), mine)
	hopeful := func(l *lane) bool {
		overdue := !o.FailedAt.IsZero() && now.Sub(o.FailedAt) >= w.dest.FallbackAfter ||
			l.posts.down(o.At, now) != nil && now.Sub(l.posts.since) >= w.dest.FallbackAfter
		return w.lacks(c, o, l.recipient) && !slices.ContainsFunc(failures, func(f state.Failure) bool {
			return f.Recipient == l.recipient && (overdue || notify.Class(f.Class).Permanent())
		})
	}
	if o.FallbackTo == "" && o.Purpose != notify.Reminder && !slices.ContainsFunc(w.lanes, hopeful) {
		s.fallback = w.dest.Fallback
	}
	if s.fallback == "" && slices.Contains(o.Failures, mine) {
		return false
	}
	s.kind = report
	return true
}

// stranded reports whether the case owes this destination something, but only to
// recipients or in ways that it no longer has.
func (w *worker) stranded(c *state.Case) bool {
	return slices.Contains(c.PendingDestinations(), w.dest.Name) && !slices.ContainsFunc(w.lanes, func(l *lane) bool {
		_, mustEdit := w.editStep(c, l.recipient)
		_, mustNote := w.noteStep(c, l.recipient)
		return mustEdit || mustNote || w.lacking(c, l.recipient) != nil
	})
}
