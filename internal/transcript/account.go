package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
)

// codeHandedOver is the reason code of an agent that asked for a person while no
// failed call stood in its way, most often because a policy did.
const codeHandedOver = "handed_over"

// MaxAttempts is the method's limit on one failing call: a try and two retries.
const MaxAttempts = 3

const maxClaim = 600

// account sorts a run's steps by what a person needs to know of them.
type account struct {
	run *Run
	// work is every step but the agent's notes, questions and handovers.
	work []*step
	// applied changed something, and uncertain may have.
	applied, uncertain []*step
	// open did not succeed, and no later attempt at the same thing did.
	open []*step
	// blocker is the open step that stopped the run, and tries every attempt at it.
	blocker *step
	tries   []*step
	// handover is the call that asked for a person, and question one left unanswered.
	handover, question *step
	// claim is the agent's own summary.
	claim string
	// modelError is the run's, masked.
	modelError string
}

func newAccount(run *Run, steps []*step, m *masker) *account {
	a := &account{run: run, work: filter(steps, func(s *step) bool { return s.kind == kindWork })}
	a.applied, a.uncertain = filter(a.work, (*step).applied), filter(a.work, (*step).uncertain)
	lastSuccess := map[string]int{}
	for _, s := range filter(a.work, (*step).succeeded) {
		lastSuccess[s.attempt()] = s.number
	}
	a.open = filter(a.work, func(s *step) bool { return s.number > lastSuccess[s.attempt()] })
	if a.blocker = a.findBlocker(); a.blocker != nil {
		a.tries = filter(a.open, func(s *step) bool { return s.attempt() == a.blocker.attempt() })
	}

	claim := run.LastWords
	for _, s := range steps {
		switch args := fields(s.call.Arguments); {
		case s.kind == kindHandover:
			a.handover = s
			claim = cmp.Or(string(cmp.Or(args["summary"], args["reason"], args["message"], args["question"])), run.LastWords)
		case s.kind == kindQuestion && !s.succeeded() && s.number == len(steps):
			a.question = s
			var several []struct{ Question text }
			if json.Unmarshal([]byte(args["questions"]), &several) == nil && len(several) > 0 {
				args["question"] = several[0].Question
			}
			claim = cmp.Or(string(args["question"]), run.LastWords)
		}
	}
	a.claim, a.modelError = m.quote(claim, maxClaim), m.quote(run.ModelError, maxError)
	return a
}

// findBlocker leaves out failures that the agent worked past.
func (a *account) findBlocker() *step {
	lastChange := 0
	if len(a.applied) > 0 {
		lastChange = last(a.applied).number
	}
	for _, stops := range []func(*step) bool{
		func(s *step) bool {
			return (s.class == card.CodePermissionDenied || s.class == card.CodeApprovalRequired) &&
				(s.call.Turn == len(a.run.Requests) || s.number > lastChange)
		},
		func(s *step) bool { return s.effect == EffectWrite && s.number > lastChange },
		func(s *step) bool { return s == last(a.work) },
	} {
		if found := filter(a.open, stops); len(found) > 0 {
			return last(found)
		}
	}
	return nil
}

func last(steps []*step) *step { return steps[len(steps)-1] }

func (a *account) goal(m *masker) string {
	if len(a.run.Requests) == 0 {
		return "The transcript has no request from a user, so the goal is not known. See the agent's claim and its steps."
	}
	ending := []string{a.claim}
	for _, s := range a.work[max(0, len(a.work)-20):] {
		if s.effect != EffectRead {
			ending = append(ending, s.operation, s.target.String())
		}
	}
	return goal(a.run.Requests, strings.Join(ending, " "), m)
}

// state has a line each for what is done, what may be, and what is not.
func (a *account) state() string {
	var lines []string
	add := func(label string, steps []*step, tell func(group) string) {
		if len(steps) > 0 {
			lines = append(lines, label+": "+strings.Join(clauses(steps, tell), "; ")+".")
		}
	}
	add("Already done", a.applied, func(g group) string { return g.did() + " in " + numbers(g) })
	add("May have been applied", filter(a.uncertain, func(s *step) bool { return !s.succeeded() }), func(g group) string {
		return "the attempt to " + g.do() + " in " + numbers(g)
	})
	add("Effect unknown", filter(a.uncertain, (*step).succeeded), func(g group) string { return g.did() + " in " + numbers(g) })
	switch {
	case a.run.Incomplete:
		lines = append(lines, "The transcript is incomplete, so there may be changes that this card does not show.")
	case len(a.work) == 0:
		lines = append(lines, "Nothing was changed: the agent did no work with its tools.")
	case len(lines) == 0:
		lines = append(lines, "Nothing was changed.")
	}
	add("Not done", a.notDone(), func(g group) string { return g.do() + ", which failed in " + numbers(g) })
	if untouched := things(a.untouched()); untouched != "" {
		lines = append(lines, "Only read, not changed: "+untouched+".")
	}
	if checks := filter(a.work, func(s *step) bool { return s.effect == EffectRead && s.finding != "" }); len(checks) > 0 {
		s := last(checks)
		if len(a.applied) == 0 || s.number > last(a.applied).number {
			lines = append(lines, fmt.Sprintf("Last check, in step %d: %s", s.number, quoted(s.finding)))
		}
	}
	return strings.Join(lines, "\n")
}

// clauses tells of each group, and of the latest if there are too many.
func clauses(steps []*step, tell func(group) string) []string {
	all := groups(steps)
	var told []string
	for _, g := range all[max(0, len(all)-maxListed):] {
		told = append(told, tell(g))
	}
	if len(all) > maxListed {
		earlier := slices.SortedFunc(slices.Values(slices.Concat(all[:len(all)-maxListed]...)), func(a, b *step) int { return a.number - b.number })
		told = append(told, "also "+numbers(earlier))
	}
	return told
}

// notDone is the changes that were tried and certainly did not happen.
func (a *account) notDone() []*step {
	maybe := wordSet{}
	for _, s := range a.uncertain {
		maybe[s.attempt()] = true
	}
	return filter(a.open, func(s *step) bool { return s.effect != EffectRead && !maybe[s.attempt()] })
}

// untouched is the reads of things that the agent left alone, where it changed
// others of their kind or nothing at all. With any doubt about a step it is empty.
func (a *account) untouched() []*step {
	if len(a.uncertain) > 0 || a.run.Incomplete {
		return nil
	}
	// A write can touch more than its target, so anything that it mentions is left out.
	kinds, mentioned := wordSet{}, wordSet{}
	for _, s := range a.work {
		if s.effect == EffectWrite {
			kinds[s.subject().noun] = true
			for _, token := range tokens(s.call.Arguments + " " + s.call.Output) {
				mentioned[token] = true
			}
		}
	}
	return filter(a.work, func(s *step) bool {
		t := s.target
		return s.succeeded() && t.noun != "" && (kinds[t.noun] || len(kinds) == 0 && !owners[t.noun]) && !t.masked() &&
			slices.ContainsFunc(tokens(t.value), func(token string) bool { return !mentioned[token] })
	})
}

func tokens(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (a *account) reason(given card.Reason) card.Reason {
	r := card.Reason{Code: card.CodeUnspecified, Summary: "The run ended with no failed call in its way."}
	switch b := a.blocker; {
	case a.question != nil:
		r.Code, r.Summary = card.CodeRequiredInputMissing, "The agent asked the user and has no answer."
	case b != nil:
		r.Code, r.Summary = b.class, "The agent could not "+group{b}.do()+"."
		switch {
		case b.class == card.CodeApprovalRequired:
			r.Summary = "The agent has no approval to " + group{b}.do() + "."
		case b.class == card.CodePermissionDenied:
			r.Summary = "The agent was refused when it tried to " + group{b}.do() + "."
		case len(a.tries) >= MaxAttempts:
			r.Code, r.Summary = card.CodeRetryExhausted, fmt.Sprintf("The agent failed %d times to %s.", len(a.tries), group{b}.do())
		case b.uncertain():
			r.Summary = "The agent tried to " + group{b}.do() + ", and the call did not end cleanly."
		}
	case a.handover != nil:
		r.Code, r.Summary = codeHandedOver, "The agent asked for a person to take over."
	case a.modelError != "":
		r.Code, r.Summary = classInterrupted, "The run broke off because a request to the model failed."
	case strings.HasSuffix(a.run.LastWords, "?"):
		r.Code, r.Summary = card.CodeRequiredInputMissing, "The agent asked the user and has no answer."
	}
	r.Evidence = a.evidence()
	if a.claim != "" {
		// With no failure to explain the stop, the claim is the only reason there is.
		if claim := "The agent's own claim, not checked: " + quoted(a.claim) + a.omissions(); a.blocker == nil && given.Summary == "" {
			r.Summary += " " + claim
		} else {
			r.Hypothesis = claim
		}
	}
	r.Code, r.Summary = cmp.Or(given.Code, r.Code), cmp.Or(given.Summary, r.Summary)
	return r
}

// omissions points out changed things that the claim is silent on.
func (a *account) omissions() string {
	omitted := things(filter(a.applied, func(s *step) bool {
		t := s.subject()
		return t.noun != "" && !owners[t.noun] && !strings.Contains(a.claim, strings.TrimPrefix(t.value, "#"))
	}))
	if omitted == "" || strings.HasSuffix(a.claim, "…") {
		return ""
	}
	return " It does not name " + omitted + ", which the run has already changed."
}

func (a *account) evidence() string {
	if b := a.blocker; b != nil {
		if b.result == card.ResultUnknown {
			return fmt.Sprintf("%s has no result in step %d.", b.operation, b.number)
		}
		alike := filter(a.tries, func(s *step) bool { return s.error == b.error })
		return fmt.Sprintf("In %s, %s returned: %s", numbers(alike), b.operation, b.error)
	}
	if s := cmp.Or(a.question, a.handover); s != nil {
		return fmt.Sprintf("The agent called %s in step %d.", s.operation, s.number)
	}
	return a.modelError
}

func (a *account) assumptions() []string {
	turnedDown := filter(a.work, func(s *step) bool {
		return s.effect == EffectWrite && s.call.Ending == Failed && !s.uncertain() && s.class != card.CodeApprovalRequired
	})
	if len(turnedDown) == 0 {
		return nil
	}
	return []string{"A call that its tool turned down changed nothing (" + numbers(turnedDown) + ")."}
}

// maxObjects bounds the objects of a run that changed thousands.
const maxObjects = 50

// objects lists what was changed or was meant to be, so that the service can
// tell when another card names the same thing.
func (a *account) objects() []card.Object {
	var refs []string
	for _, s := range a.work {
		if t := s.subject(); s.effect != EffectRead && t.object && !t.masked() {
			refs = append(refs, t.String())
		}
	}
	refs = distinct(refs)
	var objects []card.Object
	for _, ref := range refs[max(0, len(refs)-maxObjects):] {
		objects = append(objects, card.Object{Ref: ref})
	}
	return objects
}
