package dispatch

import (
	"slices"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

// lane is the work for one recipient, whose failures hold up no other.
type lane struct {
	recipient                  string
	jobs                       map[string]*job
	queues                     [kinds][]*job
	posts, edits, looks, books gate
	sweptAt                    time.Time
	sleeping                   map[*job]time.Time
}

func (l *lane) gate(k kind) *gate {
	switch k {
	case post, note:
		return &l.posts
	case edit:
		return &l.edits
	case look:
		return &l.looks
	}
	return &l.books
}

func (l *lane) job(id string) *job {
	j := l.jobs[id]
	if j == nil {
		j = &job{id: id, lane: l, queued: kinds}
		l.jobs[id] = j
	}
	return j
}

// anyCase is the id of the job that looks for the messages of all cases.
const anyCase = ""

// job is a case that owes a recipient something. It takes one step at a time,
// each from the case as it then stands, so updates merge and never go backwards.
type job struct {
	id   string
	lane *lane
	// queued is the queue that it waits in, or kinds for none.
	queued  kind
	started time.Time // of the step in flight, or zero

	// setbacks are kept by kind, so that a failing edit does not count against a post.
	setbacks map[kind]setback
	doubt    doubt
	redriven uint64
	// order is the one in hand since orderSeen. It goes out alone, or is left to storm.
	order     uint64
	orderSeen time.Time
	storm     gathering
}

// setback is a run of failures of one kind of step.
type setback struct {
	failures  int
	err       *notify.Error
	classes   []notify.Class
	notBefore time.Time
}

func (j *job) failed(k kind, now time.Time, err *notify.Error) {
	s, limit := j.setbacks[k], pauseLimit(err.Class)
	if k == edit && ownFault(k, err) {
		limit = maxEditPause
	}
	s.failures, s.err = s.failures+1, err
	s.notBefore = now.Add(backoff(s.failures, limit))
	if !slices.Contains(s.classes, err.Class) {
		s.classes = append(s.classes, err.Class)
	}
	if j.setbacks == nil {
		j.setbacks = map[kind]setback{}
	}
	j.setbacks[k] = s
}

// ownFault reports whether a failure says nothing about other messages. One that
// is edited may lie in a channel that the destination has left.
func ownFault(k kind, err *notify.Error) bool {
	return err.Class == notify.BadContent || k == edit && err.Class == notify.BadDestination
}

// readyAt is when the job may next try a kind of step.
func (j *job) readyAt(k kind) time.Time {
	if k == post || k == note || k == look {
		return later(j.setbacks[k].notBefore, j.doubt.settled)
	}
	return j.setbacks[k].notBefore
}

// stuck reports whether a kind of step waits because of a failure.
func (j *job) stuck(k kind, now time.Time) bool {
	return now.Before(j.readyAt(k)) || now.Before(j.lane.gate(k).opens())
}

// redrive ends every pause of our own making. A Retry-After stands.
func (j *job) redrive(seq uint64) {
	j.redriven, j.lane.posts.paused, j.lane.edits.paused = seq, time.Time{}, time.Time{}
	for k, s := range j.setbacks {
		s.notBefore = time.Time{}
		j.setbacks[k] = s
	}
}

// inbox collects the ids of changed cases without ever blocking the index.
type inbox struct {
	mu    sync.Mutex
	ids   []string
	ready chan struct{}
}

func (in *inbox) put(id string) {
	in.mu.Lock()
	in.ids = append(in.ids, id)
	in.mu.Unlock()
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *inbox) take() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	ids := in.ids
	in.ids = nil
	return ids
}
