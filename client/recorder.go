package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/redact"
)

// Task is what an agent sets out to do. It is fixed before the first action, so
// that an error can never take its place on the card.
type Task struct {
	// ID becomes the cards' HandoffID, so that each revises the one before.
	// The default is random.
	ID          string
	Goal        string
	DoneWhen    string
	Constraints []string
	Labels      map[string]string
}

// Recorder keeps a record of the tool calls of one task. It is safe for concurrent use, and
// a call that is still running, or that panicked, shows with an unknown result.
type Recorder struct {
	task     Task
	redactor *redact.Redactor

	mu    sync.Mutex
	calls []draft.Call
	// updated is when the record last changed, which is the time of its cards.
	updated time.Time
	// failures counts each attempt's failures since it last succeeded.
	failures map[attempt]int
	// needs are what the agent said that it lacks, in order.
	needs []card.Reason
	// denied holds the reason codes of attempts that were refused outright.
	denied map[attempt]string
}

type attempt struct{ operation, target string }

// Record starts the record of a task.
func (c *Client) Record(task Task) *Recorder {
	task.ID = cmp.Or(task.ID, "task-"+strings.ToLower(rand.Text()[:12]))
	task.Constraints, task.Labels = slices.Clone(task.Constraints), maps.Clone(task.Labels)
	return &Recorder{
		task:     task,
		redactor: c.encoder.redactor,
		updated:  time.Now(),
		failures: map[attempt]int{},
		denied:   map[attempt]string{},
	}
}

// Read runs and records a call that changes nothing, and returns its error.
// The operation is a tool's name, such as get_order, and the target is what it
// works on, such as "order 7".
func (r *Recorder) Read(operation, target string, call func() error) error {
	return r.record(draft.EffectRead, attempt{operation, target}, call)
}

// Write runs and records a call that changes something, and returns its error.
// A write that fails may have been applied, and the card says so, unless it was
// denied permission or approval, or its error is marked by [Unapplied].
func (r *Recorder) Write(operation, target string, call func() error) error {
	return r.record(draft.EffectWrite, attempt{operation, target}, call)
}

// Unapplied marks the error of a write that certainly changed nothing, such as
// one that failed validation. It returns nil for nil.
func Unapplied(err error) error {
	if err == nil {
		return nil
	}
	return unapplied{err}
}

type unapplied struct{ error }

func (u unapplied) Unwrap() error { return u.error }

func (r *Recorder) record(effect draft.Effect, a attempt, call func() error) error {
	r.mu.Lock()
	index := len(r.calls)
	r.calls = append(r.calls, draft.Call{Name: a.operation, Target: a.target, Actor: draft.ActorAgent, Effect: effect})
	r.updated = time.Now()
	r.mu.Unlock()

	err := call()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.updated = time.Now()
	c := &r.calls[index]
	if err == nil {
		c.Outcome = draft.Succeeded
		delete(r.failures, a)
		delete(r.denied, a)
		return nil
	}
	c.Outcome, c.Output, c.Class = draft.FailedMidway, err.Error(), classify(err)
	r.failures[a]++
	if c.Class == card.CodePermissionDenied || c.Class == card.CodeApprovalRequired {
		c.Outcome, r.denied[a] = draft.Rejected, c.Class
	}
	if _, ok := errors.AsType[unapplied](err); ok {
		c.Outcome = draft.Rejected
	}
	return err
}

func classify(err error) string {
	for _, known := range []error{context.DeadlineExceeded, context.Canceled, fs.ErrPermission} {
		if errors.Is(err, known) {
			return draft.Classify(known.Error())
		}
	}
	return draft.Classify(err.Error())
}

// NeedApproval records that the agent must not go on without a person's consent.
// what completes "The agent needs approval to", as in "refund 900 EUR". Needs add
// up until [Recorder.Resume], and the card names them all.
func (r *Recorder) NeedApproval(what string) {
	r.addNeed(card.CodeApprovalRequired, "The agent needs approval to "+what)
}

// NeedInput records that the agent lacks something that only a person has.
// what completes "The agent needs", as in "the invoice number".
func (r *Recorder) NeedInput(what string) {
	r.addNeed(card.CodeRequiredInputMissing, "The agent needs "+what)
}

func (r *Recorder) addNeed(code, summary string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	need := card.Reason{Code: code, Summary: strings.TrimSuffix(summary, ".") + "."}
	if !slices.Contains(r.needs, need) {
		r.needs, r.updated = append(r.needs, need), time.Now()
	}
}

// need joins the needs into one reason. An approval among them decides the code,
// since approvals are routed and guarded more strictly.
func (r *Recorder) need() (all card.Reason) {
	for _, need := range r.needs {
		if all.Code != card.CodeApprovalRequired {
			all.Code = need.Code
		}
		all.Summary = strings.TrimSpace(all.Summary + " " + need.Summary)
	}
	return all
}

// ShouldStop reports whether one of the four stop conditions holds, and gives its
// reason code: permission was denied, an approval or an input is needed, or one
// operation has failed three times on one target.
func (r *Recorder) ShouldStop() (code string, stop bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	code = r.stopCode()
	return code, code != ""
}

func (r *Recorder) stopCode() string {
	switch {
	case len(r.needs) > 0:
		return r.need().Code
	case len(r.denied) > 0:
		return slices.Max(slices.Collect(maps.Values(r.denied)))
	case len(r.failures) > 0 && slices.Max(slices.Collect(maps.Values(r.failures))) >= draft.MaxAttempts:
		return card.CodeRetryExhausted
	}
	return ""
}

// Resume clears the stop conditions, after a person has answered continue. The
// actions stay on any later card.
func (r *Recorder) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.failures)
	clear(r.denied)
	r.needs, r.updated = nil, time.Now()
}

// Card builds a masked card from the record so far: the state, the reason, what
// not to repeat, and next steps that begin with a read. Add to it before sending if the
// agent knows more, such as a hypothesis or an artifact.
func (r *Recorder) Card() *card.Card {
	r.mu.Lock()
	defer r.mu.Unlock()
	return draft.Card(&draft.Run{Calls: r.calls, EndedAt: r.updated.UTC()}, draft.Options{
		Redactor: r.redactor,
		Given: card.Card{
			HandoffID:   r.task.ID,
			Goal:        r.task.Goal,
			DoneWhen:    r.task.DoneWhen,
			Constraints: r.task.Constraints,
			Labels:      r.task.Labels,
			Reason:      card.Reason{Code: r.stopCode(), Summary: r.need().Summary},
		},
	})
}
