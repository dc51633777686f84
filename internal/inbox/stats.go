package inbox

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/service"
)

// maxTableRows is how many agents, and how many people, the page names.
const maxTableRows = 50

type statsPage struct {
	frame
	Tabs   []tab
	Stats  *service.Stats
	Waits  []waitFigure
	Charts []chart
	Worst  []service.AgentStats
	People []service.PersonStats
	// Withdrawn counts withdrawals by event and by command.
	Withdrawn int
}

type waitFigure struct {
	Title, Median, P90 string
	Count              int
}

// period is a choice of how far back to look, and of the length of one bar.
type period struct {
	name, title, each string
	length, bar       time.Duration
	// layout formats the start of a bar.
	layout string
}

func (r *request) periods() []period {
	const day = 24 * time.Hour
	date, daily := r.Say("Jan 2", "02.01"), r.Say("a day", "сутки")
	return []period{
		{"", r.Say("24 hours", "24 часа"), r.Say("an hour", "час"), day, time.Hour, "15:04"},
		{"week", r.Say("7 days", "7 дней"), daily, 7 * day, day, date},
		{"month", r.Say("30 days", "30 дней"), daily, 30 * day, day, date},
		{"year", r.Say("A year", "Год"), r.Say("a week", "неделя"), 365 * day, 7 * day, date},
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
	until := time.Now().Add(time.Millisecond)
	if p.Stats, err = in.Service.Stats(r.Context(), r.Principal, until.Add(-chosen.length), until, chosen.bar); err != nil {
		return err
	}
	p.Worst = p.Stats.Agents[:min(len(p.Stats.Agents), maxTableRows)]
	p.People = p.Stats.People[:min(len(p.Stats.People), maxTableRows)]
	p.Withdrawn = p.Stats.Events.Withdrawn + p.Stats.WithdrawnByCommand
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
	duration := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	return waitFigure{title, r.Age(duration(w.MedianSeconds)), r.Age(roundUpAge(duration(w.P90Seconds))), w.Count}
}

// roundUpAge rounds up to the unit that [i18n.Language.Age] shows, so that "within" stays true.
func roundUpAge(d time.Duration) time.Duration {
	unit := 24 * time.Hour
	switch {
	case d < time.Minute:
		unit = time.Second
	case d < 2*time.Hour:
		unit = time.Minute
	case d < 48*time.Hour:
		unit = time.Hour
	}
	return (d + unit - 1).Truncate(unit)
}

// largestFirst orders the names of some counts.
func largestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}
