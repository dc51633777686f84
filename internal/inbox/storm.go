package inbox

import (
	"net/http"
	"strconv"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

type stormPage struct {
	casePage
	Tally   notify.Tally
	Tabs    []tab
	Members listing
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
	q := membersOf(c)
	if 0 < p.Tally.Waiting && p.Tally.Waiting < p.Tally.Total {
		all := r.Form.Get("tab") == "all"
		p.Tabs = []tab{
			{Title: r.Say("Waiting", "Ждут ответа"), Count: strconv.Itoa(p.Tally.Waiting), Address: r.root() + r.here("tab", "", "after", ""), Current: !all},
			{Title: r.Say("All", "Все"), Count: strconv.Itoa(p.Tally.Total), Address: r.root() + r.here("tab", "all", "after", ""), Current: all},
		}
		if !all {
			q.States = []card.State{card.StateOpen, card.StateClaimed}
		}
	}
	if p.Members, err = in.listing(r, q); err != nil {
		return err
	}
	return in.render(w, r, outcome.Status, "storm", p)
}

func membersOf(storm *state.Case) service.Query {
	q := service.Query{Storm: storm.ID, OldestFirst: true}
	if storm.Storm.Refusals {
		q.Kinds = []state.Kind{state.KindRefusal}
	}
	return q
}
