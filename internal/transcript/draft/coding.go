package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// A coding agent makes hundreds of calls. Its card sums them up by what they
// changed, and starts with what cannot be undone.
const (
	// maxShortRun is the most steps that a message lists one by one.
	maxShortRun = 5
	// maxCodingQuote bounds the quoted request and the quoted claim, in characters.
	maxCodingQuote = 140
	// maxNamed is how many files, commits or commands a line names before it counts the rest.
	maxNamed = 3
	// maxFiles is the same for the files changed.
	maxFiles = 5
)

// readWork fills in a step from its call's [Work].
func (s *step) readWork(m *masker) {
	work := s.call.Work
	s.coding, s.kind, s.effect = true, kindWork, EffectRead
	s.verb, s.object = "call", s.operation
	for _, c := range work.Changes {
		c.Object = m.quote(c.Object, maxTarget)
		s.changes = append(s.changes, c)
	}
	slices.SortStableFunc(s.changes, func(a, b Change) int { return cmp.Compare(a.Kind, b.Kind) })
	if work.Command != "" {
		s.target = target{value: m.quote(work.Command, maxTarget)}
		s.verb, s.object = "run", truncate.Runes(s.target.value, maxTarget/2)
	}
	if len(s.changes) > 0 {
		s.effect, s.verb, s.object = EffectUnknown, s.changes[0].Verb, s.changes[0].Object
	}
	isEdit := work.Command == "" && !s.has(ChangeUnknown) && (s.has(ChangeFile) || s.has(ChangeDeletion) || s.has(ChangeMinor))
	if isEdit {
		s.effect, s.target = EffectWrite, target{value: s.object}
	}

	s.result = card.ResultSuccess
	if s.call.Outcome != Succeeded {
		s.fail(m)
	}
	neverRan := s.changed != nil
	for i := range s.changes {
		switch {
		case neverRan:
			s.changes[i].Status = NotApplied
		case isEdit && s.succeeded() && !refusesWrite(s.call.Output) && !isNoOp(s.call.Output):
			s.changes[i].Status = Applied
		}
	}
	switch {
	case s.hasStatus(Applied):
		s.changed = new(true)
		if s.result == card.ResultFailed {
			s.result = card.ResultPartial
		}
	case !s.hasStatus(MaybeApplied):
		s.changed = new(false)
	}
}

func (s *step) has(kind ChangeKind) bool {
	return slices.ContainsFunc(s.changes, func(c Change) bool { return c.Kind == kind })
}

func (s *step) hasStatus(status ChangeStatus) bool {
	return slices.ContainsFunc(s.changes, func(c Change) bool { return c.Status == status })
}

// exited reports whether the step is a command that ran to its end and failed.
func (s *step) exited() bool {
	return s.coding && s.call.Work.Command != "" && s.call.Outcome == FailedMidway && !mayStillRun(s.class)
}

// appliedChanges describes what the step certainly did, as in "pushed main to
// origin and committed 1a2b3c4". Minor changes are left out beside greater ones.
func (s *step) appliedChanges() string {
	var done []string
	for _, c := range s.changes {
		if c.Status == Applied && (c.Kind != ChangeMinor || len(done) == 0) {
			done = append(done, phrase(past(c.Verb), c.Object))
		}
	}
	return listUpTo(distinct(done), maxNamed)
}

func withoutCoding(steps []*step) []*step {
	return filter(steps, func(s *step) bool { return !s.coding })
}

// summarizes reports whether the state tells a person all they need of a step.
func (a *analysis) summarizes(s *step) bool {
	if !a.coding || s.kind == kindGap || s == a.blocker || s == a.question || s.pending() {
		return false
	}
	return s.coding || s.effect == EffectRead || a.explores(s)
}

// explores reports whether a step is a coding agent's call of a tool of unknown effect,
// such as a browser's, that ran to its end. It makes many, so they get one line and no ban.
func (a *analysis) explores(s *step) bool {
	if !a.coding || s.coding || s.effect != EffectUnknown || s == a.blocker {
		return false
	}
	return !mayStillRun(s.class) && s.class != classUnavailable && !writeStatement.MatchString(s.call.Arguments)
}

// otherUncertain returns the uncertain steps that [analysis.codingState] does not cover.
func (a *analysis) otherUncertain() []*step {
	return filter(a.uncertain, func(s *step) bool { return !s.coding && !a.explores(s) })
}

// stopsCodingAgent reports whether an unresolved step can be why the run stopped.
// Failing is how a coding agent explores, so most failures are not.
func (a *analysis) stopsCodingAgent(s *step, lastChange int) bool {
	answered := a.run.FinalMessage != "" || a.finished
	switch {
	case s.call.Turn < len(a.run.Requests) && answered:
		return false
	case s == last(a.work):
		return s.effect != EffectRead || s.denied() || !answered
	case s.call.Actor != ActorAgent || s.call.Turn < len(a.run.Requests):
		return false
	case s.has(ChangeRemote):
		return !slices.ContainsFunc(a.applied, func(later *step) bool { return later.number > s.number && later.has(ChangeRemote) })
	}
	if !s.coding {
		return s.number > lastChange
	}
	wentOn := func(later *step) bool {
		return later.number > s.number && later.succeeded() && later.effect != EffectRead
	}
	return s.class == card.CodeApprovalRequired && !slices.ContainsFunc(a.work, wentOn)
}

// changeSteps is one change and the steps that made it.
type changeSteps struct {
	Change
	steps []*step
}

// shortObject keeps the words of a change's object that say what kind of thing it is.
func (c Change) shortObject() string {
	if strings.HasSuffix(c.Verb, "push") {
		return ""
	}
	all := strings.Fields(c.Object)
	return phrase(slices.DeleteFunc(all[:min(len(all), 3)], func(word string) bool { return strings.ContainsAny(word, "/0123456789") })...)
}

// changes returns the distinct changes of some kinds that have a status, in the order of the kinds.
func (a *analysis) changes(status ChangeStatus, kinds ...ChangeKind) []changeSteps {
	var found []changeSteps
	index := map[Change]int{}
	for _, s := range a.work {
		for _, c := range s.changes {
			if c.Status != status || !slices.Contains(kinds, c.Kind) {
				continue
			}
			if _, ok := index[c]; !ok {
				index[c], found = len(found), append(found, changeSteps{Change: c})
			}
			if same := &found[index[c]]; len(same.steps) == 0 || last(same.steps) != s {
				same.steps = append(same.steps, s)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b changeSteps) int { return cmp.Compare(a.Kind, b.Kind) })
	return found
}

func stepsOf(changes []changeSteps) []*step {
	var steps []*step
	for _, c := range changes {
		steps = append(steps, c.steps...)
	}
	slices.SortFunc(steps, func(a, b *step) int { return a.number - b.number })
	return slices.Compact(steps)
}

// objectsOf names the latest changes first.
func objectsOf(changes []changeSteps, limit int) string {
	var objects []string
	for _, c := range slices.Backward(changes) {
		objects = append(objects, c.Object)
	}
	return listUpTo(distinct(objects), limit)
}

// without leaves out the changes whose object is among those of others.
func without(changes, others []changeSteps) []changeSteps {
	known := wordSet{}
	for _, c := range others {
		known[c.Object] = true
	}
	return slices.DeleteFunc(changes, func(c changeSteps) bool { return known[c.Object] })
}

// withShortPaths keeps the ends of long paths, to fit a phone. The steps have them whole.
func withShortPaths(changes []changeSteps) []changeSteps {
	const kept = 3
	changes = slices.Clone(changes)
	for i, c := range changes {
		if parts := strings.Split(c.Object, "/"); len(parts) > kept+2 {
			changes[i].Object = "…/" + strings.Join(parts[len(parts)-kept:], "/")
		}
	}
	return changes
}

// irreversible describes remote changes and deletions, with a clause for each verb.
// Every push is named, however many there are.
func (a *analysis) irreversible(status ChangeStatus) string {
	all := a.changes(status, ChangeRemote, ChangeDeletion)
	var described []string
	for len(all) > 0 {
		first := all[0]
		differs := func(c changeSteps) bool { return c.Verb != first.Verb || c.Kind != first.Kind }
		same := slices.DeleteFunc(slices.Clone(all), differs)
		all = slices.DeleteFunc(all, func(c changeSteps) bool { return !differs(c) })
		limit := maxNamed
		if first.Kind == ChangeRemote {
			limit = maxListed
		}
		if strings.HasSuffix(first.Verb, "push") {
			limit = len(same)
		}
		verb := first.Verb
		if status == Applied {
			verb = past(verb)
		}
		described = append(described, fmt.Sprintf("%s %s (%s)", verb, objectsOf(same, limit), numbers(stepsOf(same))))
	}
	return strings.Join(described, "; ")
}

// codingState returns the lines of the state that sum up shell commands and edits.
func (a *analysis) codingState() []string {
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+text+".")
		}
	}
	add("Cannot be undone", a.irreversible(Applied))
	add("Tried, and may have been applied", a.irreversible(MaybeApplied))
	add("Committed", objectsOf(a.changes(Applied, ChangeCommit), 1))
	edited := a.changes(Applied, ChangeFile)
	add("Files changed", objectsOf(withShortPaths(edited), maxFiles))
	add("Last test run", a.lastTest())
	add("Files that may have changed", objectsOf(withShortPaths(without(a.changes(MaybeApplied, ChangeFile), edited)), maxNamed))
	local := a.changes(Applied, ChangeLocal)
	if len(lines)+len(local) == 0 {
		local = a.changes(Applied, ChangeMinor)
	}
	add("Local changes", objectsOf(local, maxNamed))
	unknown := a.changes(MaybeApplied, ChangeUnknown, ChangeCommit)
	if len(unknown) == 0 {
		unknown = a.changes(MaybeApplied, ChangeLocal, ChangeMinor, ChangeBuild)
	}
	add("Ran with unknown effect", objectsOf(unknown, maxNamed))
	var tools []string
	for _, s := range slices.Backward(filter(a.uncertain, a.explores)) {
		tools = append(tools, BareName(s.operation))
	}
	add("Other tools of unknown effect", listUpTo(distinct(tools), maxFiles))
	return lines
}

func (a *analysis) lastTest() string {
	tests := filter(a.work, func(s *step) bool { return s.coding && s.call.Work.Tests != "" && s.hasStatus(MaybeApplied) })
	if len(tests) == 0 {
		return ""
	}
	s := last(tests)
	result := fmt.Sprintf("%s (step %d)", s.call.Work.Tests, s.number)
	if slices.ContainsFunc(a.applied, func(edit *step) bool { return edit.number > s.number && edit.has(ChangeFile) }) {
		result += ", before the last edit"
	}
	return result
}

// unconfirmed returns the steps that a person must check before anything is run
// again: irreversible changes without proof, and unknown programs that did not end.
func (a *analysis) unconfirmed() []*step {
	unfinished := slices.DeleteFunc(a.changes(MaybeApplied, ChangeUnknown), func(c changeSteps) bool {
		return last(c.steps) != a.blocker || a.blocker.exited()
	})
	for i := range unfinished {
		unfinished[i].steps = []*step{a.blocker}
	}
	return stepsOf(append(a.changes(MaybeApplied, ChangeRemote), unfinished...))
}

// codingBans bans only what does harm if it is repeated.
func (a *analysis) codingBans() []string {
	var bans []string
	if remote := a.changes(Applied, ChangeRemote); len(remote) > 0 {
		// A message shows its first ban at the top, so this one says what was done.
		var done []string
		for _, c := range remote {
			done = append(done, phrase(past(c.Verb), c.shortObject()))
		}
		bans = append(bans, "Already "+listUpTo(distinct(done), maxNamed)+": do not redo "+numbers(stepsOf(remote))+".")
	}
	if steps := a.unconfirmed(); len(steps) > 0 {
		bans = append(bans, "Do not repeat "+numbers(steps)+" before checking the effect.")
	}
	return bans
}

func (a *analysis) codingFirstRead() string {
	unconfirmed := a.unconfirmed()
	steps := filter(a.uncertain, func(s *step) bool {
		return slices.Contains(unconfirmed, s) || !s.succeeded() && (!s.coding && !a.explores(s) || s == a.blocker && !s.exited())
	})
	switch {
	case len(steps) > 0:
		return "Check whether " + numbers(steps) + " took effect."
	case len(a.gaps) > 0:
		return "Check the current state for changes that the transcript does not show."
	case len(a.changes(Applied, ChangeFile, ChangeCommit)) > 0:
		return "Read the diff of the agent's working copy."
	}
	return "Read the current state."
}

var markdown = regexp.MustCompile(`\*\*|(?m)^#+ `)

// shortClaim cuts a final report down to its closing question or its first sentences.
func shortClaim(claim string) string {
	claim = strings.TrimSpace(markdown.ReplaceAllString(claim, ""))
	if all := sentence.FindAllString(claim, -1); strings.HasSuffix(claim, "?") {
		claim = all[len(all)-1]
	}
	return truncate.Runes(oneLine(claim), maxCodingQuote)
}
