package inbox

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

type stormPage struct {
	casePage
	Tally   notify.Tally
	Tabs    []tab
	Members listing
	// SentAlone are the cards of its cause that went out before it began.
	SentAlone []row
	// Continuable is how many cards the visitor can let continue at once, and
	// HeldByOthers how many more could if others did not hold them.
	Continuable, HeldByOthers int
	// Continued is set after the visitor did so, and Answered counts the cards answered since.
	Continued bool
	Answered  int
	// Unseen is set if some of its refusals have not been marked as seen.
	Unseen bool
}

func (in *inbox) showStorm(w http.ResponseWriter, r *request, outcome result) error {
	c := r.subject
	storm, err := in.Service.Storm(r.Context(), r.Principal, c)
	if err != nil {
		return err
	}
	p := stormPage{Tally: c.Storm.Tally}
	if p.casePage, err = in.casePage(r, notify.Notice{Storm: storm}, outcome); err != nil {
		return err
	}
	if err := in.countStorm(r, &p); err != nil {
		return err
	}
	alone, err := in.visible(r, c.Storm.SentAlone)
	if err != nil {
		return err
	}
	// One that joined later, as a further revision or an escalation, is among the members.
	alone = slices.DeleteFunc(alone, func(one *state.Case) bool { return slices.Contains(one.Storms(), c.ID) })
	if p.SentAlone, err = in.rows(r, alone); err != nil {
		return err
	}
	q := membersOf(c)
	if 0 < p.Tally.Waiting && p.Tally.Waiting < p.Tally.Total {
		all := r.Form.Get("tab") == "all"
		p.Tabs = []tab{
			{Title: r.Say("Waiting", "Ждут ответа"), Count: strconv.Itoa(p.Tally.Waiting), Address: r.root() + r.here("tab", "", "after", ""), Current: !all},
			{Title: r.Say("All", "Все"), Count: strconv.Itoa(p.Tally.Total), Address: r.root() + r.here("tab", "all", "after", ""), Current: all},
		}
		if !all {
			q.States = waitingStates
		}
	}
	if p.Members, err = in.listing(r, q); err != nil {
		return err
	}
	return in.render(w, r, outcome.Status, "storm", p)
}

func (in *inbox) countStorm(r *request, p *stormPage) (err error) {
	if r.subject.Storm.Refusals {
		q := membersOf(r.subject)
		q.Unseen, q.Limit = true, 1
		unseen, err := in.Service.List(r.Context(), r.Principal, q)
		p.Unseen = len(unseen) > 0
		return err
	}
	if p.Continuable, err = in.Service.Continuable(r.Context(), r.Principal, r.subject); err != nil {
		return err
	}
	p.HeldByOthers = p.Tally.Continuable - p.Continuable
	if since := r.number("answered"); since != 0 {
		p.Continued = true
		p.Answered, err = in.Service.AnsweredAfter(r.Context(), r.Principal, r.subject, since)
	}
	return err
}

func membersOf(storm *state.Case) service.Query {
	q := service.Query{Storm: storm.ID, OldestFirst: true}
	if storm.Storm.Refusals {
		q.Kinds = []state.Kind{state.KindRefusal}
	}
	return q
}
