package inbox

import (
	"net/http"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// maxTimeline is how many records a page lists. An agent in a loop can leave any number.
const maxTimeline = 200

// casePage is what the pages of a card and of a storm have in common.
type casePage struct {
	frame
	result
	Case *state.Case
	// Heading is ours, and Topic the agent's.
	Heading, Topic string
	Banner, Lead   []view.Line
	Body           []view.Section
	Runbook        string
	Undelivered    []string
	// Holder is the name of someone else who has claimed it.
	Holder string
	// Waiting is set while it can be answered, and Mine while the visitor holds it.
	Waiting, Mine bool

	Timeline []entry
	// Omitted counts the records that the timeline leaves out.
	Omitted int
}

type entry struct {
	At   time.Time
	Text string
	// ByPerson marks what a person did.
	ByPerson bool
}

func (in *inbox) show(w http.ResponseWriter, r *request) error {
	return in.showWith(w, r, result{Status: http.StatusOK})
}

func (in *inbox) showWith(w http.ResponseWriter, r *request, outcome result) error {
	history, err := in.Service.History(r.Context(), r.Principal, r.subject)
	if err != nil {
		return err
	}
	if r.subject.Storm != nil {
		return in.showStorm(w, r, outcome, history)
	}
	return in.showCard(w, r, outcome, history)
}

func (r *request) casePage(n notify.Notice, outcome result, history []*state.Record) casePage {
	c := r.subject
	n.Language, n.Now, n.StaleAfter = string(r.Language), time.Now(), r.settings.Config.StaleAfter
	v := view.Of(n)
	p := casePage{
		frame: r.liveFrame(v.Title, c.Progress()), result: outcome, Case: c, Heading: v.Title, Topic: v.Topic,
		Waiting: !c.State.Closed(), Mine: !c.Owner.IsZero() && r.Actor.Is(c.Owner), Undelivered: c.Undelivered(),
	}
	if v.Topic != "" {
		p.Title = v.Title + ": " + v.Topic
	}
	if outcome.Refusal != "" {
		p.Alert = r.Say("Not stored: ", "Не сохранено: ") + outcome.Refusal
	}
	if !p.Mine {
		p.Holder = view.Owner(n).Text
	}
	for _, s := range v.Sections {
		switch s.Part {
		case view.Banner:
			p.Banner = append(p.Banner, s.Lines...)
		case view.Lead:
			p.Lead = append(p.Lead, s.Lines...)
		case view.Body:
			p.Body = append(p.Body, s)
		case view.Footer:
			p.Runbook = runbook(s)
		}
	}
	if p.Omitted = max(0, len(history)-maxTimeline); p.Omitted > 0 {
		history = slices.Concat(history[:1], history[p.Omitted+1:])
	}
	for _, record := range history {
		p.Timeline = append(p.Timeline, entry{record.Time, view.Sanitize(record.Describe(r.Language)), !record.Actor.IsZero()})
	}
	return p
}

// runbook finds the only link that the footer of a notice with no page has.
func runbook(footer view.Section) string {
	for _, line := range footer.Lines {
		if span := line.Spans[0]; span.Kind == view.Link {
			return span.Target
		}
	}
	return ""
}
