package inbox

import (
	"errors"
	"net/http"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// A page reads only the last records of its case, since each costs a request and an
// agent in a loop can leave any number. The long timeline is shown on demand.
const (
	shortTimeline = 40
	longTimeline  = 500
)

// casePage is what the pages of a card and of a storm have in common.
type casePage struct {
	frame
	Case *state.Case
	// Heading is our text, and Topic the agent's.
	Heading, Topic               string
	Tags, Banner, AskTitle, Lead []view.Line
	Call                         *view.Section
	Body                         []view.Section
	Runbook                      string
	Failures                     []failure
	// Holder is the name of someone else who has claimed it.
	Holder string
	// Waiting is set while it can be answered, and Mine while the visitor holds it.
	Waiting, Mine bool
	// RecordedAs is the name under which the visitor's acts are recorded.
	RecordedAs string
	timeline
}

type timeline struct {
	records []*state.Record
	Entries []entry
	// Cut is set if earlier records are left out, and Long if this is the long timeline.
	Cut, Long bool
	// Longer is the address of the long timeline.
	Longer string
}

type entry struct {
	At   time.Time
	Text string
	// ByPerson marks what a person did.
	ByPerson bool
}

// failure is a destination that could not be reached.
type failure struct {
	To string
	// Cause describes the last failure, which was at At.
	Cause string
	At    time.Time
	// Retrying is set from a person's retry until that fails, and RetryFailed after.
	Retrying, RetryFailed bool
}

func (in *inbox) show(w http.ResponseWriter, r *request) error {
	return in.showWith(w, r, result{Status: http.StatusOK})
}

func (in *inbox) showWith(w http.ResponseWriter, r *request, outcome result) error {
	if r.subject.Storm != nil {
		return in.showStorm(w, r, outcome)
	}
	return in.showCard(w, r, outcome)
}

func (in *inbox) casePage(r *request, n notify.Notice, outcome result) (p casePage, err error) {
	c := r.subject
	n.Language, n.Now, n.StaleAfter, n.ReadOnly = string(r.Language), time.Now(), r.settings.Config.StaleAfter, !r.Answers
	v := view.Of(n)
	p = casePage{
		frame: r.liveFrame(v.Headline(), c.Progress()), Case: c, Heading: v.Title, Topic: v.Topic,
		Waiting: !c.State.Closed(), Mine: r.is(c.Owner), RecordedAs: r.identities()[0].Name,
	}
	if outcome.Refusal != nil {
		p.Alert = r.Say("Not stored: ", "Не сохранено: ") + r.explain(outcome.Refusal)
	}
	if !p.Mine {
		p.Holder = view.Owner(n).Text
	}
	p.place(v.Sections)
	if p.timeline, err = in.timeline(r); err != nil {
		return p, err
	}
	p.Failures, err = in.failures(r, n, p.records)
	return p, err
}

func (p *casePage) place(sections []view.Section) {
	for _, s := range sections {
		switch s.Part {
		case view.Tags:
			p.Tags = s.Lines
		case view.Banner:
			p.Banner = append(p.Banner, s.Lines...)
		case view.Ask:
			p.AskTitle = s.Lines
		case view.Call:
			p.Call = &s
		case view.Lead:
			p.Lead = append(p.Lead, s.Lines...)
		case view.Body:
			p.Body = append(p.Body, s)
		case view.Footer:
			p.Runbook = runbook(s)
		}
	}
}

// runbook finds the footer's link, which can only be that.
func runbook(footer view.Section) string {
	for _, line := range footer.Lines {
		if span := line.Spans[0]; span.Kind == view.Link {
			return span.Target
		}
	}
	return ""
}

func (in *inbox) timeline(r *request) (t timeline, err error) {
	limit := shortTimeline
	t.Long, t.Longer = r.Form.Get("timeline") == "long", r.root()+r.here("timeline", "long")+"#timeline"
	if t.Long {
		limit = longTimeline
	}
	t.records, t.Cut, err = in.Service.History(r.Context(), r.Principal, r.subject, limit)
	for _, record := range t.records {
		t.Entries = append(t.Entries, entry{record.Time, view.Sanitize(record.Describe(r.Language)), !record.Actor.IsZero()})
	}
	return t, err
}

// failures returns the failed deliveries of a case and, for a card, of its storms.
func (in *inbox) failures(r *request, n notify.Notice, records []*state.Record) ([]failure, error) {
	all := r.failuresOf(r.subject, records)
	if n.Handoff == nil || len(n.Handoff.Undelivered) == len(all) {
		return all, nil
	}
	storms, err := in.visible(r, n.Handoff.Storms)
	if err != nil {
		return nil, err
	}
	for _, storm := range storms {
		records, _, err := in.Service.History(r.Context(), r.Principal, storm, shortTimeline)
		if err != nil {
			return nil, err
		}
		all = append(all, r.failuresOf(storm, records)...)
	}
	return all, nil
}

func (r *request) failuresOf(c *state.Case, records []*state.Record) (all []failure) {
	for _, to := range c.Undelivered() {
		f := failure{To: to}
		for _, record := range records {
			switch delivery := record.Data().Delivery; {
			case record.Type == state.Redriven && !f.At.IsZero():
				f.Retrying, f.RetryFailed = true, false
			case record.Type == state.Failed && delivery != nil && delivery.To == to:
				f.Cause, f.At = view.Sanitize(record.Describe(r.Language)), record.Time
				f.Retrying, f.RetryFailed = false, f.Retrying || f.RetryFailed
			}
		}
		all = append(all, f)
	}
	return all
}

// visible returns those of some cases that the visitor may open.
func (in *inbox) visible(r *request, ids []string) (cases []*state.Case, err error) {
	for _, id := range ids {
		c, err := in.Service.Find(r.Context(), r.Principal, id)
		if err == nil {
			cases = append(cases, c)
		} else if !errors.Is(err, state.ErrNotFound) {
			return nil, err
		}
	}
	return cases, nil
}
