package draft

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
)

// nextSteps begins with a read, and goes on with the steps that the caller gave
// or else with what the reason calls for.
func (a *analysis) nextSteps(code string, given []string) []string {
	if len(given) == 0 {
		given = a.advice(code)
	}
	return distinct(append([]string{a.firstRead()}, given...))
}

func (a *analysis) firstRead() string {
	switch {
	case a.coding:
		return a.codingFirstRead()
	case len(a.uncertain) > 0:
		return fmt.Sprintf("Check whether %s changed anything, by reading %s, before anything else is run.",
			numbers(a.uncertain), cmp.Or(things(a.uncertain), "the current state"))
	case len(a.gaps) > 0:
		return "Check the current state for changes that the transcript does not show, before anything else is run."
	case len(a.applied) > 0:
		return fmt.Sprintf("Read %s and confirm that it shows what %s did.",
			phrase("the current state", prefixed("of", things(a.applied))), numbers(a.applied))
	}
	seen := cmp.Or(things(a.unresolved), things(a.untouched()), things(a.work[max(0, len(a.work)-1):]))
	return "Read " + phrase("the current state", prefixed("of", seen)) + " and compare it with the goal."
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + " " + s
}

func (a *analysis) advice(code string) []string {
	b := a.blocker
	switch {
	case code == card.CodeApprovalRequired && (b == nil || b.class != code):
		return []string{"Decide on the approval that the reason asks for: answer continue to give it, or reject."}
	case code == card.CodeRequiredInputMissing && (b == nil || b.class != code):
		return []string{"Answer continue with the missing input in the note, or reject if it cannot be had."}
	case b == nil && a.handover != nil:
		return []string{"Decide whether to grant what is left of the user's request, and tell the user the outcome."}
	case b == nil && a.coding:
		return nil // The message explains its own buttons.
	case b == nil:
		return []string{"Answer done if the goal is met, continue with a note on what is left, or reject."}
	}
	task := cmp.Or(a.pendingTasks(), group{b}.do())
	again := fmt.Sprintf("repeat only step %d (%s) and confirm that it succeeds.", b.number, b.operation)
	switch {
	case code == card.CodeApprovalRequired:
		return []string{"Decide whether the agent may " + task + ": answer continue to allow it, or reject."}
	case b.exited():
		return []string{"Once the error is fixed, " + again}
	case b.uncertain():
		return []string{fmt.Sprintf("If step %d did not take effect, remove the cause, then %s", b.number, again)}
	case code == card.CodePermissionDenied:
		return []string{"Check whether the agent's credentials have the right to " + task + ".", "Once they have it, " + again}
	}
	return []string{
		fmt.Sprintf("Check what step %d asked for against its error, to see whether the request or the data is wrong.", b.number),
		"Once that is corrected, " + again,
	}
}

// doneWhen is empty if the run does not show what would count as done.
func (a *analysis) doneWhen(code string) string {
	switch {
	case len(a.pending) > 0:
		return "Each call that waits for approval has run once, or a person has decided against it."
	case a.blocker != nil:
		return "The attempt to " + group{a.blocker}.do() + " has succeeded once, or a person has decided against it."
	case a.handover != nil:
		return "A person has granted or declined what is left of the request, and the user has been told."
	case code == card.CodeRequiredInputMissing:
		return "The agent has its answer, or has been told to stop."
	}
	return ""
}

func (a *analysis) verification() string {
	if a.coding {
		return "Compare the changes with the goal."
	}
	touched := slices.Concat(a.applied, a.uncertain, a.pending, a.notDone())
	return "Read " + cmp.Or(things(touched), things(a.untouched()), "the current state") + " at the end, and compare with the goal."
}

func (a *analysis) bans() []string {
	applied := clauses(withoutCoding(a.applied), func(g group) string { return "Do not " + g.do() + " again: done in " + numbers(g) + "." })
	uncertain := clauses(a.otherUncertain(), func(g group) string {
		return "Do not " + g.do() + " again before checking what " + numbers(g) + " did."
	})
	bans := slices.Concat(applied, uncertain)
	if len(applied) > maxListed || len(uncertain) > maxListed {
		bans = slices.Concat(applied[:min(len(applied), maxListed)], uncertain[:min(len(uncertain), maxListed)])
		bans = append(bans, "Do not run the task again from its start: more steps made changes than are listed here.")
	}
	if len(a.attempts) > 1 && len(a.pending) == 0 && !a.blocker.uncertain() {
		bans = append(bans, fmt.Sprintf("Do not retry step %d unchanged: the attempt has failed %d times.", a.blocker.number, len(a.attempts)))
	}
	return append(a.codingBans(), bans...)
}
