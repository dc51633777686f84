package draft

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// codeHandedOver is the reason code of an agent that asked for a person although
// no call had failed, most often because of a policy.
const codeHandedOver = "handed_over"

// MaxAttempts is the method's limit on one failing call: a try and two retries.
const MaxAttempts = 3

const maxClaim = 600

// analysis sorts a run's steps by what a person needs to know of them.
type analysis struct {
	run *Run
	// work is every step but the agent's notes, questions and handovers.
	work []*step
	// applied changed something, and uncertain may have.
	applied, uncertain []*step
	// unresolved did not succeed, and no later attempt at the same thing did.
	unresolved []*step
	// pending wait for approval, and gaps stand for calls that are missing.
	pending, gaps []*step
	// coding is set for the run of a coding agent, whose card is a summary.
	coding bool
	// finished is set if the agent ended the run with a tool such as finish.
	finished bool
	// blocker is the unresolved step that stopped the run, and attempts is every attempt at it.
	blocker  *step
	attempts []*step
	// handover is the call that asked for a person, and question one left unanswered.
	handover, question *step
	// claim is the agent's own summary.
	claim string
	// modelError is [Run.ModelError], masked.
	modelError string
}

func newAnalysis(run *Run, steps []*step, m *masker) *analysis {
	a := &analysis{run: run, work: filter(steps, func(s *step) bool { return s.kind == kindWork })}
	a.applied, a.uncertain = filter(a.work, (*step).applied), filter(a.work, (*step).uncertain)
	a.pending = filter(a.work, (*step).pending)
	a.gaps = filter(steps, func(s *step) bool { return s.kind == kindGap })
	a.coding = slices.ContainsFunc(a.work, func(s *step) bool { return s.coding })
	a.finished = len(run.Calls) > 0 && steps[len(run.Calls)-1].kind == kindFinish
	lastSuccess := map[string]int{}
	for _, s := range filter(a.work, (*step).succeeded) {
		lastSuccess[s.attemptKey()] = s.number
	}
	a.unresolved = filter(a.work, func(s *step) bool { return s.number > lastSuccess[s.attemptKey()] })
	a.blocker = a.findBlocker()
	if a.blocker != nil {
		a.attempts = filter(a.unresolved, func(s *step) bool { return s.attemptKey() == a.blocker.attemptKey() })
	}

	claim := cmp.Or(run.Question, run.FinalMessage)
	for _, s := range steps {
		switch args := fields(s.call.Arguments); {
		case s.kind == kindHandover:
			a.handover = s
			claim = cmp.Or(string(cmp.Or(args["summary"], args["reason"], args["message"], args["question"])), run.FinalMessage)
		case s.kind == kindFinish && s.number == len(run.Calls):
			claim = cmp.Or(run.FinalMessage, string(cmp.Or(args["message"], args["result"], args["answer"])))
		case s.kind == kindQuestion && !s.succeeded() && s.number == len(run.Calls):
			a.question = s
			var several []struct{ Question text }
			if json.Unmarshal([]byte(args["questions"]), &several) == nil && len(several) > 0 {
				args["question"] = several[0].Question
			}
			claim = cmp.Or(string(args["question"]), run.FinalMessage)
		}
	}
	a.claim, a.modelError = m.quote(claim, maxClaim), m.quote(run.ModelError, maxError)
	if a.coding {
		a.claim = shortClaim(m.text(claim))
	}
	return a
}

// findBlocker returns the step that stopped the run, or nil. A failure that the
// agent recovered from is not one.
func (a *analysis) findBlocker() *step {
	if len(a.pending) > 0 {
		return last(a.pending)
	}
	lastChange := 0
	if len(a.applied) > 0 {
		lastChange = last(a.applied).number
	}
	candidates := a.unresolved
	if a.coding {
		candidates = filter(candidates, func(s *step) bool { return a.stopsCodingAgent(s, lastChange) })
	}
	for _, stops := range []func(*step) bool{
		func(s *step) bool { return s.denied() && (s.call.Turn == len(a.run.Requests) || s.number > lastChange) },
		func(s *step) bool { return s.effect == EffectWrite && s.number > lastChange },
		func(s *step) bool { return s == last(a.work) || s.has(ChangeRemote) },
	} {
		if found := filter(candidates, stops); len(found) > 0 {
			return last(found)
		}
	}
	return nil
}

func last(steps []*step) *step { return steps[len(steps)-1] }

func (a *analysis) goal(m *masker) string {
	if len(a.run.Requests) == 0 {
		return "The transcript has no request from a user, so the goal is not known. See the agent's claim and its steps."
	}
	ending := []string{a.claim}
	for _, s := range a.work[max(0, len(a.work)-20):] {
		if s.effect != EffectRead {
			ending = append(ending, s.operation, s.target.String())
		}
	}
	first, later := goal(a.run.Requests, strings.Join(ending, " "), m)
	switch {
	case a.coding:
		return "The user asked: " + quoted(truncate.Runes(first, maxCodingQuote))
	case later != "":
		return "The user asked: " + quoted(first) + " And later: " + quoted(later)
	}
	return "The user asked: " + quoted(first)
}

// state has a line each for what is done, what may be, and what is not.
func (a *analysis) state() string {
	lines := a.codingState()
	add := func(label string, steps []*step, describe func(group) string) {
		if len(steps) > 0 {
			lines = append(lines, label+": "+strings.Join(clauses(steps, describe), "; ")+".")
		}
	}
	applied, uncertain := withoutCoding(a.applied), a.otherUncertain()
	add("Already done", applied, func(g group) string { return g.did() + " in " + numbers(g) })
	add("May have been applied", filter(uncertain, func(s *step) bool { return !s.succeeded() }), func(g group) string {
		return "the attempt to " + g.do() + " in " + numbers(g)
	})
	add("Effect unknown", filter(uncertain, (*step).succeeded), func(g group) string { return g.did() + " in " + numbers(g) })
	switch {
	case len(a.gaps) > 0:
		lines = append(lines, "The transcript may be incomplete, and this card may not show every change.")
	case len(a.work) == 0:
		lines = append(lines, "Nothing was changed: the agent did no work with its tools.")
	case len(a.applied)+len(a.uncertain) == 0:
		lines = append(lines, "Nothing was changed.")
	}
	add("Waiting for approval, not run", a.pending, func(g group) string { return g.do() + " in " + numbers(g) })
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

// clauses describes each group, or the latest if there are too many.
func clauses(steps []*step, describe func(group) string) []string {
	all := groups(steps)
	var described []string
	for _, g := range all[max(0, len(all)-maxListed):] {
		described = append(described, describe(g))
	}
	if len(all) > maxListed {
		earlier := slices.SortedFunc(slices.Values(slices.Concat(all[:len(all)-maxListed]...)), func(a, b *step) int { return a.number - b.number })
		described = append(described, "also "+numbers(earlier))
	}
	return described
}

// notDone is the changes that were tried and certainly did not happen.
func (a *analysis) notDone() []*step {
	maybe := wordSet{}
	for _, s := range a.uncertain {
		maybe[s.attemptKey()] = true
	}
	return filter(a.unresolved, func(s *step) bool {
		// A coding agent's edits fail all the time, and it tries another way.
		matters := !s.coding || s == a.blocker && !s.applied()
		return matters && s.effect != EffectRead && !s.pending() && !maybe[s.attemptKey()]
	})
}

// untouched returns the reads of things that were not changed, such as the one
// order of three that was not cancelled. It is empty if any step's effect is unknown.
func (a *analysis) untouched() []*step {
	if len(a.uncertain) > 0 || len(a.gaps) > 0 || a.coding {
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

func (a *analysis) reason(given card.Reason) card.Reason {
	r := card.Reason{Code: card.CodeUnspecified, Summary: "No failed call stopped the run."}
	switch b := a.blocker; {
	case len(a.pending) > 0:
		r.Code, r.Summary = card.CodeApprovalRequired, "The agent needs approval to "+a.pendingTasks()+"."
	case a.question != nil, a.run.Question != "":
		r.Code, r.Summary = card.CodeRequiredInputMissing, "The agent asked the user and has no answer."
	case b != nil:
		r.Code, r.Summary = b.class, "The agent could not "+group{b}.do()+"."
		switch {
		case b.class == card.CodeApprovalRequired:
			r.Summary = "The agent has no approval to " + group{b}.do() + "."
		case b.class == card.CodePermissionDenied:
			r.Summary = "The agent was refused when it tried to " + group{b}.do() + "."
		case len(a.attempts) >= MaxAttempts:
			r.Code, r.Summary = card.CodeRetryExhausted, fmt.Sprintf("The agent failed %d times to %s.", len(a.attempts), group{b}.do())
		case b.uncertain() && !b.exited():
			r.Summary = "The agent tried to " + group{b}.do() + ", and the call did not end cleanly."
		}
	case a.handover != nil:
		r.Code, r.Summary = codeHandedOver, "The agent asked for a person to take over."
	case a.modelError != "":
		r.Code, r.Summary = classInterrupted, "The run broke off because a request to the model failed."
	case strings.HasSuffix(a.run.FinalMessage, "?"):
		r.Code, r.Summary = card.CodeRequiredInputMissing, "The agent asked the user and has no answer."
	}
	r.Evidence = a.evidence()
	if a.claim != "" {
		// With no failure to explain the stop, the claim is the only reason there is.
		claim := "The agent's own claim, not checked: " + quoted(a.claim) + a.omissions()
		if a.blocker == nil && given.Summary == "" {
			r.Summary += " " + claim
		} else {
			r.Hypothesis = claim
		}
	}
	r.Code, r.Summary = cmp.Or(given.Code, r.Code), cmp.Or(given.Summary, r.Summary)
	return r
}

func (a *analysis) pendingTasks() string { return list(clauses(a.pending, group.do)) }

// omissions names the changed things that the claim does not mention.
func (a *analysis) omissions() string {
	omitted := things(filter(a.applied, func(s *step) bool {
		t := s.subject()
		return t.noun != "" && !owners[t.noun] && !strings.Contains(a.claim, strings.TrimPrefix(t.value, "#"))
	}))
	if omitted == "" || strings.HasSuffix(a.claim, "…") {
		return ""
	}
	return " It does not name " + omitted + ", which the run has already changed."
}

func (a *analysis) evidence() string {
	if len(a.pending) > 0 {
		return "The run is paused before " + numbers(a.pending) + "."
	}
	if b := a.blocker; b != nil {
		if b.result == card.ResultUnknown {
			return fmt.Sprintf("%s has no result in step %d.", b.operation, b.number)
		}
		alike := filter(a.attempts, func(s *step) bool { return s.error == b.error })
		return fmt.Sprintf("In %s, %s returned: %s", numbers(alike), b.operation, b.error)
	}
	if s := cmp.Or(a.question, a.handover); s != nil {
		return fmt.Sprintf("The agent called %s in step %d.", s.operation, s.number)
	}
	return a.modelError
}

func (a *analysis) assumptions() []string {
	declined := filter(a.work, func(s *step) bool {
		return !s.coding && s.effect == EffectWrite && s.call.Outcome == Failed && !s.uncertain() && s.class != card.CodeApprovalRequired
	})
	if len(declined) == 0 {
		return nil
	}
	return []string{"A call that its tool turned down changed nothing (" + numbers(declined) + ")."}
}

// maxObjects bounds the objects of a run that changed thousands.
const maxObjects = 50

// objects lists what was changed or was meant to be, so that the service can
// tell when another card names the same thing.
func (a *analysis) objects() []card.Object {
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
