package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Answer is the answer to one revision, masked, and what the agent did with it.
type Answer struct {
	card.Answer
	// Seq is its record's. If Sealed is set, that also holds what was typed, encrypted.
	Seq    uint64 `json:"seq"`
	Sealed bool   `json:"sealed,omitzero"`
	Erased bool   `json:"erased,omitzero"`
	// Team and Readers are those of its revision.
	Team    string `json:"team,omitzero"`
	Readers Names  `json:"readers,omitempty"`
	// ValidUntil is when it can no longer be consumed. Zero is never.
	ValidUntil time.Time `json:"valid_until,omitzero"`
	// ReportWithin is that of its revision's [Timers].
	ReportWithin Duration `json:"report_within,omitzero"`

	// ConsumeKey is the keyed hash of the key that consumed it.
	ConsumeKey    string       `json:"consume_key,omitzero"`
	ConsumedAt    time.Time    `json:"consumed_at,omitzero"`
	Report        *card.Report `json:"report,omitzero"`
	ReportOverdue bool         `json:"report_overdue,omitzero"`
}

// AnswerTo returns the answer to a revision, or nil.
func (c *Case) AnswerTo(revision int) *Answer {
	if revision == c.Revision {
		return c.Answer
	}
	if i := slices.IndexFunc(c.Earlier, func(a Answer) bool { return a.Revision == revision }); i >= 0 {
		return &c.Earlier[i]
	}
	return nil
}

// answers returns those to all revisions, oldest first.
func (c *Case) answers() []Answer {
	if c.Answer == nil {
		return c.Earlier
	}
	return append(slices.Clip(c.Earlier), *c.Answer)
}

// Unreported tells that the answer was consumed, and the agent has not said what came of it.
func (a *Answer) Unreported() bool { return !a.ConsumedAt.IsZero() && a.Report == nil }

// LatestFailure returns the answer that an alert about an outcome is for: the last
// whose report is overdue or is not a success. It is nil if there is none.
func (c *Case) LatestFailure() *Answer {
	for _, a := range slices.Backward(c.answers()) {
		if a.ReportOverdue || a.Report != nil && a.Report.Result != card.ResultSuccess {
			return &a
		}
	}
	return nil
}

// editAnswers changes copies of all the case's answers.
func (c *Case) editAnswers(edit func(*Answer)) {
	c.Earlier = slices.Clone(c.Earlier)
	for i := range c.Earlier {
		edit(&c.Earlier[i])
	}
	if c.Answer != nil {
		c.Answer = new(*c.Answer)
		edit(c.Answer)
	}
}

// editAnswer changes the answer that a record is about. Messages are edited to
// show that, but get no follow-up.
func (c *Case) editAnswer(r *Record, edit func(*Answer)) {
	c.editAnswers(func(a *Answer) {
		if a.Revision == r.Revision {
			edit(a)
		}
	})
	c.Version, c.UpdatedAt = r.Seq, r.Time
	c.Summary.Fingerprint = "" // An alert about an outcome goes out alone.
}

func (c *Case) resolved(r *Record) {
	if c.Kind == KindStorm { // It stays open for as long as any of its cards waits.
		c.queueStormAct(r)
		c.change(r, c.State)
		return
	}
	b := r.Data()
	a := &Answer{Seq: r.Seq, Sealed: b.Sealed != nil, Team: c.Team, Readers: c.Readers, Answer: card.Answer{
		Decision: r.Decision, By: r.Actor.String(), At: r.Time, Revision: r.Revision,
		Note: b.Note, Values: b.Values, SecretMasked: len(b.Masked) > 0,
	}}
	if r.Decision == card.DecisionContinue {
		a.Approvers, c.Needed = card.NewApprovers(r.Approvers), len(r.Approvers)
		if c.Ask {
			a.Approvers = cmp.Or(a.Approvers, card.NewApprovers([]string{a.By}))
		}
	}
	if c.Timers.ValidFor > 0 {
		a.ValidUntil = c.RevisedAt.Add(time.Duration(c.Timers.ValidFor))
	}
	c.Answer, a.ReportWithin = a, c.Timers.ReportWithin
	c.change(r, card.StateResolved)
}

func (c *Case) consumed(r *Record) {
	c.editAnswer(r, func(a *Answer) { a.ConsumeKey, a.ConsumedAt = r.ConsumeKey, r.Time })
}

func (c *Case) reported(r *Record) {
	report := &card.Report{Result: r.Result, Summary: r.Data().Summary, At: r.Time, Revision: r.Revision}
	c.editAnswer(r, func(a *Answer) { a.Report, a.ReportOverdue = report, false })
	c.notify(r, r.Data().Notifications)
}

func (c *Case) unreported(r *Record) {
	c.editAnswer(r, func(a *Answer) { a.ReportOverdue = true })
	c.notify(r, r.Data().Notifications)
}

// erase removes all that came from the bodies of the answer's records.
func (a *Answer) erase() {
	a.Note, a.Values, a.SecretMasked, a.Sealed, a.ValidUntil, a.Erased = "", "", false, false, time.Time{}, true
	a.ReportWithin = 0
	if a.Report != nil {
		a.Report = new(*a.Report)
		a.Report.Summary = ""
	}
}
