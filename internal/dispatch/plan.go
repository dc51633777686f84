package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// kind is what a step does.
type kind int

const (
	post          kind = iota // send a notification
	followUp                  // reply in a thread with a change of state
	edit                      // bring a message up to date
	joinStorm                 // let a storm's message stand for a notification
	recordHold                // record that a hold has begun or ended
	recordFailure             // record that a notification is failing, and any fallback
	giveUp                    // record that what is pending can never be sent
	reconcile                 // search for an unconfirmed send that will not be retried
	kinds
)

// step is the next thing to do for one case and one recipient.
type step struct {
	kind      kind
	notBefore time.Time
	// replan is set if another step is due too, and may go first once a backoff ends.
	replan       bool
	notification state.Notification
	// message is the one to edit or to reply to, if any.
	message *state.Message

	storm    stormRef
	hold     state.Hold
	failure  *notify.Error
	fallback string
}

const (
	// A storm's first message waits for more cards: stormDelay if it can be edited
	// later, and else until none has joined for that long, up to maxStormDelay.
	stormDelay, maxStormDelay = 2 * time.Second, 10 * time.Second
	// stormEditEvery keeps a growing storm from using up the rate limit for edits.
	stormEditEvery = 3 * time.Second
	// editTimeout is how long a revision waits for the card's message to be edited,
	// before it gets a new message instead.
	editTimeout = 20 * time.Second
)

// planner decides the steps for one destination. It sends and writes nothing.
type planner struct {
	dest           Destination
	editor         notify.Editor // nil if the channel cannot edit
	recipients     []*recipient
	storms         *stormDetector
	silences       []state.Silence
	silenceReaches func(state.Silence, *state.Case) bool
}

// plan returns a job's next step, if it has one.
func (p *planner) plan(j *job, c *state.Case, now time.Time) (step, bool) {
	if holding, changed := p.planHold(c, j.to.address, now); changed {
		return holding, true
	}
	editing, mustEdit := p.planEdit(c, j.to.address)
	sending, mustSend := p.planFollowUp(c, j.to.address)
	n := p.nextUnsent(c, j.to.address)
	if n != nil { // While it is held, so are the follow-ups.
		sending, mustSend = step{}, n.Hold.IsZero()
	}
	if n != nil && mustSend {
		sending = p.planNotification(j, c, *n, now)
	}
	switch {
	case mustSend && mustEdit && (sending.kind == post || sending.kind == followUp):
		if editGoesFirst(j, c, sending, now) {
			sending = editing
		}
		sending.replan = true
		return sending, true
	case mustSend:
		return sending, true
	case mustEdit:
		return editing, true
	case n != nil && !j.unconfirmed.exists():
		return step{kind: recordHold, notification: *n, notBefore: n.Hold.Until}, true
	case j.to == p.recipients[0] && p.unsendable(c):
		return step{kind: giveUp}, true
	}
	return step{kind: reconcile}, j.unconfirmed.exists()
}

// editGoesFirst puts a new message before an edit, and an edit before a reply. A step
// that is backing off lets the other pass, unless a reply would point at stale text.
func editGoesFirst(j *job, c *state.Case, sending step, now time.Time) bool {
	if sending.kind == post && sending.message != nil && c.Outdated(*sending.message) {
		return true
	}
	return !j.backingOff(edit, now) && (sending.kind == followUp || j.backingOff(post, now))
}

// planEdit takes the latest outdated message first, as its thread is the one in use.
func (p *planner) planEdit(c *state.Case, address string) (step, bool) {
	for i, m := range slices.Backward(c.Messages) {
		if p.editor != nil && m.To == p.dest.Name && m.Recipient == address && c.Outdated(m) {
			s := step{kind: edit, message: &c.Messages[i]}
			if onlyCounts := c.Storm != nil && m.Shown >= c.Notable; onlyCounts {
				s.notBefore = m.ShownAt.Add(stormEditEvery)
			}
			return s, true
		}
	}
	return step{}, false
}

func (p *planner) planFollowUp(c *state.Case, address string) (step, bool) {
	thread := p.thread(c, address)
	if thread == nil || !c.NeedsFollowUp(*thread) {
		return step{}, false
	}
	s := step{kind: followUp, message: thread}
	if isDigest := thread.FollowedUp >= c.Notable; isDigest {
		s.notBefore = thread.FollowedUpAt.Add(p.storms.config.DigestEvery)
	}
	return s, true
}

// nextUnsent returns the first notification that a recipient has yet to get, or nil.
// It returns a held one only if there is no other.
func (p *planner) nextUnsent(c *state.Case, address string) (held *state.Notification) {
	for i, n := range c.Notifications {
		switch {
		case !p.unsent(c, n, address):
		case n.Hold.IsZero():
			return &c.Notifications[i]
		default:
			held = &c.Notifications[i]
		}
	}
	return held
}

func (p *planner) unsent(c *state.Case, n state.Notification, address string) bool {
	return n.To == p.dest.Name && c.Pending(n) && !slices.Contains(n.Sent, address)
}

// thread returns the message under which a recipient gets replies, or nil.
func (p *planner) thread(c *state.Case, address string) *state.Message {
	for i, m := range slices.Backward(c.Messages) {
		moved := p.dest.Address != "" && m.Ref.Channel != p.dest.Address
		if m.To == p.dest.Name && m.Recipient == address && !m.NoReplies && !moved {
			return &c.Messages[i]
		}
	}
	return nil
}

func (p *planner) planNotification(j *job, c *state.Case, n state.Notification, now time.Time) step {
	s := step{kind: post, notification: n}
	// An escalation, or a storm that alerts again, must be a new message to be noticed.
	if n.Purpose == notify.Reminder || n.Purpose != notify.Escalation && c.Storm == nil {
		s.message = p.thread(c, j.to.address)
	}
	if j.notification != n.Seq || j.storm.id != "" && p.storms.closed(j.storm.id) {
		delete(j.retries, post) // Those failures were another notification's.
		j.notification, j.plannedAt, j.storm = n.Seq, now, stormRef{}
		if s.message == nil || n.Purpose == notify.Reminder {
			j.storm = p.storms.assign(c, n, now)
		}
	}
	if j.storm.id != "" {
		return step{kind: joinStorm, notification: n, storm: j.storm}
	}
	if failing, ok := p.planFailure(j, c, n, now); ok {
		return failing
	}
	if s.message != nil && c.Outdated(*s.message) {
		err := j.retries[edit].err
		if err != nil && err.Class.Permanent() || now.Sub(j.plannedAt) > editTimeout {
			s.message = nil
		}
	}
	if c.Storm != nil && p.editor != nil {
		s.notBefore = n.At.Add(stormDelay)
	} else if c.Storm != nil {
		s.notBefore = earlier(c.Storm.GrownAt.Add(stormDelay), n.At.Add(maxStormDelay))
	}
	return s
}

// planFailure returns a step if a notification's failure is not in the log yet, or
// if the time has come for the fallback.
func (p *planner) planFailure(j *job, c *state.Case, n state.Notification, now time.Time) (step, bool) {
	s := step{kind: recordFailure, notification: n, failure: cmp.Or(j.retries[post].err, j.to.posts.outage(n.At, now))}
	if p.timedOut(j, now) {
		s.failure = errNoReply
	}
	if s.failure == nil {
		return s, false
	}
	failure := state.Failure{Recipient: j.to.address, Class: string(s.failure.Class)}
	recorded := slices.Contains(n.Failures, failure) && !j.retryFailed
	n.Failures = append(slices.Clip(n.Failures), failure)
	stillTrying := func(r *recipient) bool { return p.unsent(c, n, r.address) && !p.unreachable(r, c.ID, n, now) }
	if n.FallbackTo == "" && n.Purpose != notify.Reminder && !slices.ContainsFunc(p.recipients, stillTrying) {
		s.fallback = p.dest.Fallback
	}
	return s, !recorded || s.fallback != ""
}

// unreachable reports whether sending to a recipient has failed permanently, or for too long.
func (p *planner) unreachable(r *recipient, id string, n state.Notification, now time.Time) bool {
	tooLong := func(since time.Time) bool { return !since.IsZero() && now.Sub(since) >= p.dest.FallbackAfter }
	longOutage := r.posts.outage(n.At, now) != nil && tooLong(r.posts.failingSince())
	overdue := longOutage || tooLong(n.FailedAt) || p.timedOut(r.jobs[id], now)
	return slices.ContainsFunc(n.Failures, func(f state.Failure) bool {
		return f.Recipient == r.address && (overdue || notify.Class(f.Class).Permanent())
	})
}

// unsendable reports whether something is pending at this destination, but only for
// a recipient, an address or a kind of channel that it no longer has.
func (p *planner) unsendable(c *state.Case) bool {
	return slices.Contains(c.PendingDestinations(), p.dest.Name) && !slices.ContainsFunc(p.recipients, func(r *recipient) bool {
		_, mustEdit := p.planEdit(c, r.address)
		_, mustFollowUp := p.planFollowUp(c, r.address)
		return mustEdit || mustFollowUp || p.nextUnsent(c, r.address) != nil
	})
}
