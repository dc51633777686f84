package dispatch

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/journal"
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
	kinds
)

// step is the next thing to do for one case and one recipient.
type step struct {
	kind      kind
	notBefore time.Time
	order     journal.Order
	// message is the one to edit or to continue, if any.
	message *journal.Message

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
	// emptyStormLife is how long a storm may wait for its first card.
	emptyStormLife = time.Minute
)

// next returns a job's next step, if it has one.
func (w *worker) next(j *job, c *journal.Case, now time.Time) (step, bool) {
	recipient := j.lane.recipient
	for _, o := range c.Orders {
		if w.lacks(o, recipient) {
			return w.orderStep(j, c, o, now)
		}
	}
	// A follow-up goes before the edit, whose pace is slower, unless it is failing.
	thread := w.thread(c, recipient)
	untold := thread != nil && c.Untold(*thread)
	outdated := slices.IndexFunc(c.Messages, func(m journal.Message) bool { return w.mustEdit(c, m, recipient) })
	switch {
	case outdated >= 0 && (!untold || c.Erased || j.lane.posts.down(now) != nil):
		s := step{kind: edit, message: &c.Messages[outdated]}
		if c.Storm != nil {
			s.notBefore = s.message.ShownAt.Add(stormEditEvery)
		}
		return s, true
	case untold:
		s := step{kind: note, message: thread}
		if thread.Told >= c.Notable {
			s.notBefore = thread.ToldAt.Add(w.config.Storms.DigestEvery)
		}
		return s, true
	}
	return step{kind: settle}, j.lane == w.lanes[0] && w.stranded(c)
}

func (w *worker) lacks(o journal.Order, recipient string) bool {
	return o.To == w.dest.Name && !o.Done && !slices.Contains(o.Sent, recipient)
}

func (w *worker) mustEdit(c *journal.Case, m journal.Message, recipient string) bool {
	return w.editor != nil && m.To == w.dest.Name && m.Recipient == recipient && c.Outdated(m)
}

// thread returns the message under which a recipient hears more of a case, or nil.
func (w *worker) thread(c *journal.Case, recipient string) *journal.Message {
	for i, m := range slices.Backward(c.Messages) {
		if m.To == w.dest.Name && m.Recipient == recipient {
			return &c.Messages[i]
		}
	}
	return nil
}

func (w *worker) orderStep(j *job, c *journal.Case, o journal.Order, now time.Time) (step, bool) {
	s := step{kind: post, order: o}
	if o.Why == journal.WhyReminder || o.Why != journal.WhyEscalation && c.Storm == nil {
		s.message = w.thread(c, j.lane.recipient)
	}
	if j.decided != o.Seq && (s.message == nil || o.Why == journal.WhyReminder) {
		j.decided, j.storm = o.Seq, w.storms.assign(c, o, now)
	}
	if j.decided == o.Seq && j.storm.id != "" {
		s.kind, s.storm = gather, j.storm
		return s, j.lane == w.lanes[0] // Once serves all recipients.
	}
	if w.reports(&s, j, now) {
		return s, true
	}
	switch {
	case c.Storm == nil:
	case c.Storm.Tally.Total == 0 && now.Sub(c.OpenedAt) > emptyStormLife:
		s.kind = settle
	case c.Storm.Tally.Total == 0:
		s.notBefore = now.Add(stormPause)
	case w.editor != nil:
		s.notBefore = c.OpenedAt.Add(stormPause)
	default:
		s.notBefore = earlier(c.Storm.GrownAt.Add(stormPause), c.OpenedAt.Add(stormPatience))
	}
	return s, true
}

// reports turns a post into a report if its failure is not in the log yet, or if
// the time has come for the fallback.
func (w *worker) reports(s *step, j *job, now time.Time) bool {
	if s.failure = j.err; s.failure == nil {
		s.failure = j.lane.posts.down(now)
	}
	if s.failure == nil {
		return false
	}
	o, mine := s.order, journal.Failure{Recipient: j.lane.recipient, Class: string(s.failure.Class)}
	failures := append(slices.Clip(o.Failures), mine)
	hopeful := func(l *lane) bool {
		overdue := now.Sub(o.At) >= w.dest.FallbackAfter || l.posts.err != nil && now.Sub(l.posts.since) >= w.dest.FallbackAfter
		return w.lacks(o, l.recipient) && !slices.ContainsFunc(failures, func(f journal.Failure) bool {
			return f.Recipient == l.recipient && (overdue || notify.Class(f.Class).Permanent())
		})
	}
	if o.FellTo == "" && o.Why != journal.WhyReminder && !slices.ContainsFunc(w.lanes, hopeful) {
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
func (w *worker) stranded(c *journal.Case) bool {
	if !slices.Contains(c.Owed(), w.dest.Name) {
		return false
	}
	return !slices.ContainsFunc(w.lanes, func(l *lane) bool {
		return slices.ContainsFunc(c.Orders, func(o journal.Order) bool { return w.lacks(o, l.recipient) }) ||
			slices.ContainsFunc(c.Messages, func(m journal.Message) bool {
				return m.To == w.dest.Name && m.Recipient == l.recipient && c.Untold(m) || w.mustEdit(c, m, l.recipient)
			})
	})
}
