package dispatch

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// priority orders the jobs that wait for one destination.
type priority int

const (
	high priority = iota
	normal
	low
	priorities
)

// maxStreak is how many turns in a row a priority takes while a lower one waits. An
// agent chooses its cards' urgency, so a flood of urgent ones must not stop the rest.
const maxStreak = 2

func priorityOf(c *state.Case, s step) priority {
	urgency := strings.ToLower(strings.TrimSpace(c.Summary.Labels["urgency"]))
	escalated := s.notification.Purpose == notify.Escalation || c.Escalations > 0 && c.State == card.StateOpen
	switch {
	case s.kind == followUp:
		return low
	case escalated, s.notification.Purpose == notify.Outcome, urgency == "high", urgency == "urgent", urgency == "critical":
		return high
	case urgency == "low":
		return low
	}
	return normal
}

// fairQueue serves higher priorities first, and within one the agents in turn. Each
// agent's jobs of one priority keep their order. The zero value is empty.
type fairQueue struct {
	levels  [priorities]roundRobin
	streaks [priorities]int
}

// roundRobin holds a queue for each agent. The first of agents is served next.
type roundRobin struct {
	agents []string
	queues map[string][]*entry
}

// entry is a job's place in a queue. It is void once the job has another, or none.
type entry struct {
	job      *job
	kind     kind
	priority priority
}

func (q *fairQueue) push(agent string, e *entry) {
	level := &q.levels[e.priority]
	if level.queues == nil {
		level.queues = map[string][]*entry{}
	}
	if len(level.queues[agent]) == 0 {
		level.agents = append(level.agents, agent)
	}
	level.queues[agent] = append(level.queues[agent], e)
}

// peek returns the entry whose turn it is, or nil.
func (q *fairQueue) peek() (next *entry) {
	for p := range priorities {
		if e := q.levels[p].peek(); e != nil && (next == nil || q.streaks[next.priority] >= maxStreak) {
			next = e
		}
	}
	return next
}

// pop takes out the entry that peek returned, and sends its agent to the back.
func (q *fairQueue) pop(e *entry) {
	clear(q.streaks[:e.priority])
	q.streaks[e.priority]++
	level := &q.levels[e.priority]
	level.agents, e.job.queued = append(level.agents[1:], level.agents[0]), nil
	level.dropVoid(len(level.agents) - 1)
}

func (r *roundRobin) peek() *entry {
	for len(r.agents) > 0 {
		if e := r.dropVoid(0); e != nil {
			return e
		}
	}
	return nil
}

// dropVoid returns the first valid entry of the agent at a place. If there is none,
// it removes the agent.
func (r *roundRobin) dropVoid(place int) *entry {
	agent := r.agents[place]
	if i := slices.IndexFunc(r.queues[agent], func(e *entry) bool { return e.job.queued == e }); i >= 0 {
		r.queues[agent] = r.queues[agent][i:]
		return r.queues[agent][0]
	}
	delete(r.queues, agent)
	r.agents = slices.Delete(r.agents, place, place+1)
	return nil
}
