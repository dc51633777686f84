package draft

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// Options holds what a transcript cannot tell. Every field may be left zero.
type Options struct {
	// Reads and Writes are shell patterns of tool names. They outrank annotations
	// and names, and Writes outranks Reads.
	Reads, Writes []string
	// Given holds fields of the card that the caller knows. Its texts and its ask
	// replace the draft's, and its lists are added to the draft's. The state, the
	// actions and the evidence come from the run alone.
	Given card.Card
	// Redactor defaults to [redact.Default].
	Redactor *redact.Redactor
}

// Validate reports patterns that are malformed.
func (o *Options) Validate() error {
	var errs []error
	for _, pattern := range slices.Concat(o.Reads, o.Writes) {
		if _, err := path.Match(pattern, ""); err != nil {
			errs = append(errs, fmt.Errorf("%q is not a pattern; write it like get_*", pattern))
		}
	}
	return errors.Join(errs...)
}

func (o *Options) effectOf(tool string) Effect {
	switch {
	case matches(o.Writes, tool):
		return EffectWrite
	case matches(o.Reads, tool):
		return EffectRead
	}
	return EffectUnknown
}

// Card returns a masked card with an action for each call, in order, and then one
// for each gap. The same run gives the same card. A HandoffID that the caller
// gives is kept as it is, because masking could make two ids equal.
func Card(run *Run, opts Options) *card.Card {
	if opts.Redactor == nil {
		opts.Redactor = redact.Default()
	}
	m := newMasker(opts.Redactor, run.Calls)
	steps := make([]*step, len(run.Calls))
	for i := range run.Calls {
		steps[i] = newStep(i+1, &run.Calls[i], run, &opts, m)
	}
	for _, gap := range run.Gaps {
		steps = append(steps, gapStep(len(steps)+1, gap))
	}
	given := opts.Given
	a := newAnalysis(run, steps, m)
	reason := a.reason(given.Reason)
	c := &card.Card{
		CreatedAt:    run.EndedAt,
		Status:       card.StatusNeedsHuman,
		Goal:         given.Goal,
		DoneWhen:     cmp.Or(given.DoneWhen, a.doneWhen(reason.Code)),
		Constraints:  slices.Clone(given.Constraints),
		CurrentState: a.state(),
		Reason:       reason,
		Artifacts:    slices.Clone(given.Artifacts),
		Assumptions:  slices.Concat(given.Assumptions, a.assumptions()),
		NextSteps:    a.nextSteps(reason.Code, given.NextSteps),
		Verification: cmp.Or(given.Verification, a.verification()),
		DoNotRepeat:  slices.Concat(a.bans(), given.DoNotRepeat),
		Objects:      a.objects(),
		Ask:          cmp.Or(copyAsk(given.Ask), a.ask()),
		Labels:       maps.Clone(given.Labels),
	}
	if c.Goal == "" {
		c.Goal = a.goal(m)
	}
	var omitted int
	c.Actions, omitted = fit(a.actions(steps))
	if omitted > 0 {
		c.CurrentState += fmt.Sprintf("\nOf %d steps, %d early ones are not listed, reads before others, so that the card fits.", len(steps), omitted)
	}
	c.Mask(opts.Redactor)
	c.HandoffID = cmp.Or(given.HandoffID, run.id())
	return c
}

// id hashes the unmasked run, because two runs can look the same once masked.
// A session keeps its
// id as it grows, so that a later draft revises the earlier one.
func (run *Run) id() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", run.Session)
	if run.Session == "" {
		fmt.Fprintf(hash, "%q", run.Requests)
		for _, c := range run.Calls {
			fmt.Fprintf(hash, "%q%q%d", c.Name, c.Target, c.Outcome)
			if args := fields(c.Arguments); args != nil {
				for _, key := range sortedKeys(args) {
					if isScalar(args[key]) {
						fmt.Fprintf(hash, "%q%q", key, args[key])
					}
				}
			}
		}
	}
	return fmt.Sprintf("run-%x", hash.Sum(nil)[:6])
}

func (a *analysis) actions(steps []*step) []card.Action {
	all := make([]card.Action, len(steps))
	failures := map[string]*step{}
	for i, s := range steps {
		all[i] = s.action(failures[s.attemptKey()])
		all[i].Summarized = len(steps) > maxShortRun && a.summarizes(s)
		failures[s.attemptKey()] = s
		if s.succeeded() {
			delete(failures, s.attemptKey())
		}
	}
	return all
}

// The service takes no more actions than maxActions, and the rest of a card
// needs some of the event's bytes too.
const (
	maxActions     = 5000
	maxActionBytes = card.MaxEventSize * 5 / 8
)

// fit drops the earliest actions that changed nothing, then the earliest that the
// state sums up, and then the earliest of any kind, until the card is within the
// service's limits.
func fit(all []card.Action) (kept []card.Action, omitted int) {
	size := func(a card.Action) int {
		encoded, _ := json.MarshalIndent(a, "    ", "  ") // as the draft command prints it; an Action always encodes
		return len(encoded) + len(",\n    ")
	}
	count, bytes := len(all), 0
	for _, a := range all {
		bytes += size(a)
	}
	for _, expendable := range []func(card.Action) bool{
		func(a card.Action) bool { return a.ChangedState != nil && !*a.ChangedState },
		func(a card.Action) bool { return a.Summarized },
		func(card.Action) bool { return true },
	} {
		all = slices.DeleteFunc(all, func(a card.Action) bool {
			if count <= maxActions && bytes <= maxActionBytes || !expendable(a) {
				return false
			}
			count, bytes, omitted = count-1, bytes-size(a), omitted+1
			return true
		})
	}
	return all, omitted
}
