package stages

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/match"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// defaultRemindAfter is how long a claimed card may stay quiet, if no route says.
const defaultRemindAfter = 30 * time.Minute

// Route sends the cards that it matches to destinations. The first route that
// matches wins, unless it says Continue.
type Route struct {
	// Name is how the log calls the route. It defaults to its place, as in routes[0].
	Name  string `yaml:"name,omitempty"`
	Match `yaml:",inline"`
	// Refused makes the route match refused events instead of cards. Those that
	// no such route takes go to the default.
	Refused bool `yaml:"refused,omitempty"`

	To       []string `yaml:"to"`
	Mention  []string `yaml:"mention,omitempty"`
	Continue bool     `yaml:"continue,omitempty"`
	// Team keeps the cards to that team. Of several routes, the first that names one counts.
	Team string `yaml:"team,omitempty"`

	// Hours, if set, hold the route's cards and escalations outside of them.
	Hours *pipeline.Hours `yaml:"hours,omitempty"`

	Escalate []pipeline.Escalation `yaml:"escalate,omitempty"`
	// RemindAfter is 30 minutes if nil, and never if zero.
	RemindAfter *time.Duration `yaml:"remind_after,omitempty"`
	ExpireAfter time.Duration  `yaml:"expire_after,omitempty"`
	// ReportWithin is how long a consumed answer may go without a report. It is 15 minutes if zero.
	ReportWithin time.Duration `yaml:"report_within,omitempty"`
}

// Default reports whether the route takes all that reaches it.
func (r Route) Default() bool { return match.Conditions(r.Match).IsZero() && !r.Refused && !r.Continue }

// Label is the route's name in the log, given its place among the routes.
func (r Route) Label(place int) string { return cmp.Or(r.Name, "routes["+strconv.Itoa(place)+"]") }

// choose returns where routes send an item, which needs its Agent and, unless
// it was refused, its Card and Snapshot.
func choose(routes []Route, it *pipeline.Item) *pipeline.Routing {
	var routing pipeline.Routing
	var matched []Route
	for i, r := range routes {
		if !r.Default() && (r.Refused != it.Refused() || !r.matches(it)) {
			continue
		}
		matched, routing.Routes = append(matched, r), append(routing.Routes, r.Label(i))
		routing.To, routing.Mention = union(routing.To, r.To), union(routing.Mention, r.Mention)
		routing.Team = cmp.Or(routing.Team, r.Team)
		if !it.Refused() {
			r.addTimers(&routing)
		}
		if !r.Continue {
			break
		}
	}
	if it.Refused() {
		confineRefusal(&routing, matched, routes, it.Agent)
	}
	routing.Hours = hoursByDestination(matched)
	slices.SortStableFunc(routing.Escalate, func(a, b pipeline.Escalation) int { return cmp.Compare(a.After, b.After) })
	return &routing
}

// hoursByDestination merges so that people hear most: a destination that any route
// without hours names is always open.
func hoursByDestination(routes []Route) map[string][]pipeline.Hours {
	if !slices.ContainsFunc(routes, func(r Route) bool { return r.Hours != nil }) {
		return nil
	}
	hours := map[string][]pipeline.Hours{}
	var alwaysOpen []string
	for _, r := range routes {
		destinations := slices.Clone(r.To)
		for _, step := range r.Escalate {
			destinations = union(destinations, step.To)
		}
		for _, to := range destinations {
			if r.Hours == nil {
				alwaysOpen = append(alwaysOpen, to)
			} else {
				hours[to] = append(hours[to], *r.Hours)
			}
		}
	}
	for _, to := range alwaysOpen {
		delete(hours, to)
	}
	return hours
}

// confineRefusal gives a refused event to its agent's team, since it quotes what may be
// that team's card. Unless a route for refused events took it, it goes where the team's
// cards go, and not to the default, which others read.
func confineRefusal(routing *pipeline.Routing, matched, routes []Route, agent string) {
	i := slices.IndexFunc(routes, func(r Route) bool { return r.Team != "" && len(r.Agent) > 0 && match.AnyGlob(r.Agent, agent) })
	byAgent := i >= 0
	if !byAgent { // The team of any card of the agent's may depend on what could not be read.
		i = slices.IndexFunc(routes, func(r Route) bool { return r.Team != "" && len(r.Agent) == 0 })
	}
	taken := slices.ContainsFunc(matched, func(r Route) bool { return r.Refused })
	switch {
	case byAgent && !taken:
		r := routes[i]
		routing.Routes, routing.To, routing.Mention, routing.Team = []string{r.Label(i)}, r.To, r.Mention, r.Team
	case i >= 0:
		routing.Team = cmp.Or(routing.Team, routes[i].Team)
	}
}

// addTimers merges so that people hear most: every step, the earliest reminder
// and the latest expiry, of which never is the latest of all.
func (r Route) addTimers(routing *pipeline.Routing) {
	routing.Escalate = append(routing.Escalate, r.Escalate...)
	if first := len(routing.Routes) == 1; first || r.ExpireAfter == 0 {
		routing.ExpireAfter = r.ExpireAfter
	} else if routing.ExpireAfter > 0 {
		routing.ExpireAfter = max(routing.ExpireAfter, r.ExpireAfter)
	}
	if r.ReportWithin > 0 {
		routing.ReportWithin = min(r.ReportWithin, cmp.Or(routing.ReportWithin, r.ReportWithin))
	}
	remind := defaultRemindAfter
	if r.RemindAfter != nil {
		remind = *r.RemindAfter
	}
	if remind > 0 && (routing.RemindAfter == 0 || remind < routing.RemindAfter) {
		routing.RemindAfter = remind
	}
}

func union(a, b []string) []string {
	for _, s := range b {
		if !slices.Contains(a, s) {
			a = append(a, s)
		}
	}
	return a
}

// route decides who is told of a new revision, or of a refusal that its sender
// will not see.
type route struct {
	routes  []Route
	version string
}

func (route) Name() string { return "route" }

func (r route) Process(_ context.Context, it *pipeline.Item) error {
	it.Routing = nil
	revision := it.Outcome == card.OutcomeOpened || it.Outcome == card.OutcomeRevised
	if revision || it.Refused() && it.Message.Position != "" {
		it.Routing = choose(r.routes, it)
		it.Routing.Version = r.version
	} else if it.Refused() {
		if team := choose(r.routes, it).Team; team != "" {
			it.Routing = &pipeline.Routing{Team: team, Version: r.version}
		}
	}
	return nil
}
