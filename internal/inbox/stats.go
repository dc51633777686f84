package inbox

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/service"
)

// maxAgents is how many agents the table of the worst cards names.
const maxAgents = 50

type statsPage struct {
	frame
	Tabs   []tab
	Stats  *service.Stats
	Waits  []waitFigure
	Charts []chart
	Worst  []service.AgentStats
}

type waitFigure struct {
	Title, Median, P90 string
	Count              int
}

// period is a choice of how far back to look, and of the length of one bar.
type period struct {
	name, title, each string
	bars              int
	bar               time.Duration
	// layout words the start of a bar.
	layout string
}

func (r *request) periods() []period {
	const day = 24 * time.Hour
	date, daily := r.Say("Jan 2", "02.01"), r.Say("a day", "сутки")
	return []period{
		{"", r.Say("24 hours", "24 часа"), r.Say("an hour", "час"), 24, time.Hour, "15:04"},
		{"week", r.Say("7 days", "7 дней"), daily, 7, day, date},
		{"month", r.Say("30 days", "30 дней"), daily, 30, day, date},
		{"year", r.Say("A year", "Год"), r.Say("a week", "неделя"), 52, 7 * day, date},
	}
}

func (in *inbox) stats(w http.ResponseWriter, r *request) (err error) {
	periods := r.periods()
	current := slices.IndexFunc(periods, func(p period) bool { return p.name == r.Form.Get("period") })
	if current < 0 {
		return r.noSuchPage()
	}
	p := statsPage{frame: r.frame(r.Say("Statistics", "Статистика"))}
	p.Section = "stats"
	for i, choice := range periods {
		p.Tabs = append(p.Tabs, tab{Title: choice.title, Address: r.root() + r.here("period", choice.name), Current: i == current})
	}
	chosen := periods[current]
	until := time.Now().Truncate(chosen.bar).Add(chosen.bar)
	if p.Stats, err = in.Service.Stats(r.Context(), r.Principal, until.Add(-time.Duration(chosen.bars)*chosen.bar), until, chosen.bar); err != nil {
		return err
	}
	p.Worst = p.Stats.Agents[:min(len(p.Stats.Agents), maxAgents)]
	p.Waits = []waitFigure{
		r.waitFigure(r.Say("Time to claim", "До взятия в работу"), p.Stats.TimeToClaim),
		r.waitFigure(r.Say("Time to answer", "До ответа"), p.Stats.TimeToAnswer),
	}
	if p.Stats.Events.Opened > 0 {
		p.Charts = []chart{
			r.chart(r.Say("Cards by reason", "Карточки по причинам"), chosen, p.Stats.Buckets, func(b service.Bucket) map[string]int { return b.Reasons }),
			r.chart(r.Say("Cards by agent", "Карточки по агентам"), chosen, p.Stats.Buckets, func(b service.Bucket) map[string]int { return b.Agents }),
		}
	}
	return in.render(w, r, http.StatusOK, "stats", p)
}

func (r *request) waitFigure(title string, w service.Waits) waitFigure {
	age := func(seconds float64) string { return r.Age(time.Duration(seconds * float64(time.Second))) }
	return waitFigure{title, age(w.MedianSeconds), age(w.P90Seconds), w.Count}
}

// largestFirst orders the names of some counts.
func largestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}
