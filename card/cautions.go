package card

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/prose"
)

// Cautions returns, uncapped, the four warnings that concern safety and that a
// person should see beside the step concerned: unknown_change and
// unverified_no_change, with a Path that starts actions[i], and repeats_success and
// unsafe_first_step, with the Path next_steps[i]. Both count from zero.
func (c *Card) Cautions() (cautions []Problem) {
	c.cautions(c.effects(), func(rule string, at path, message string) {
		cautions = append(cautions, Problem{rule, at.String(), message})
	})
	return cautions
}

// warn takes one warning.
type warn func(rule string, at path, message string)

func (c *Card) cautions(effects []effect, warn warn) {
	for i, e := range effects {
		at := path{name: "actions", field: "changed_state"}.at(i)
		switch {
		case c.listsNoActions():
			warn("unknown_change", at, "The card does not say what was done, so anything may have changed. List the actions, or give [] if there were none.")
		case e == effectUnknown:
			warn("unknown_change", at, fmt.Sprintf("Step %d does not say whether it changed anything. "+
				"Set changed_state to true or false; if nobody knows, make the first next step a read that finds out.", c.Actions[i].Step))
		case e == effectUnverified:
			warn("unverified_no_change", at, fmt.Sprintf("Step %d may be a write, and it timed out or did not finish, so it may have gone through, and no later read shows otherwise. "+
				"Read the target back and add that step, or set changed_state to null.", c.Actions[i].Step))
		}
	}
	if !slices.ContainsFunc(effects, func(e effect) bool { return e != effectNone }) {
		return
	}
	done := c.finished(effects)
	var buffer [48]prose.Word
	for i, step := range c.NextSteps {
		words, at := prose.Split(buffer[:], step), path{name: "next_steps"}.at(i)
		if message := done.repeatedBy(words); message != "" {
			warn("repeats_success", at, message)
		}
		if i > 0 {
			continue
		}
		if open, ok := c.firstUnknownOutcome(effects); ok && c.changesFirst(words) {
			warn("unsafe_first_step", at, fmt.Sprintf("This changes data while the outcome of step %d is unknown. "+
				"Start with a read that shows whether that step went through.", open))
		}
	}
}

// firstUnknownOutcome returns the first step that may or may not have gone through.
func (c *Card) firstUnknownOutcome(effects []effect) (step int, ok bool) {
	for i, e := range effects {
		a := &c.Actions[i]
		isUnknown := e == effectUnknown || e == effectUnverified || e == effectChanged && a.Result == ResultUnknown
		if isUnknown && a.Result != ResultSuccess && !a.phrase().verb.Is(prose.Read) {
			return a.Step, true
		}
	}
	return 0, false
}

// changesFirst reports whether a next step changes data before it reads anything.
func (c *Card) changesFirst(words prose.Words) bool {
	for i, w := range words {
		// "Resend if it is not there" and "resend after checking" look first.
		rest := words[i+1 : min(i+12, len(words))]
		switch {
		case w.Is(prose.If) && rest.Has(prose.Not|prose.Part|prose.Read|prose.Expect),
			w.Is(prose.After) && rest[:min(3, len(rest))].Has(prose.Read),
			w.Is(prose.After|prose.Aside) && rest[:min(4, len(rest))].Has(prose.Expect):
			return false
		}
	}
	for clause := range words.Clauses() {
		verb, _ := clause.MainVerb()
		switch steps := clause.Steps(); {
		case clause.Negated, verb.Is(prose.Ask) && len(clause.Object) == 0:
		case verb.Is(prose.Read), verb.Is(prose.Ask) && (!verb.Is(prose.Write) || !clause.Again()):
			return false
		case len(clause.Object) == 0 && !clause.Again() && words.Has(prose.If):
			// "Установить, прошёл ли платёж."
			return false
		case verb.Is(prose.Write):
			// Neither "stop and look" nor "send a note to ask" changes data.
			asks := slices.ContainsFunc(words, func(w prose.Word) bool { return w.Text == "ask" || w.Text == "asking" })
			return !asks && !clause.Object.Has(prose.If) && (len(clause.Object) > 0 || !strings.EqualFold(verb.Text, "stop"))
		case verb.Is(prose.Repeat|prose.Run) && len(steps) > 0:
			return slices.ContainsFunc(c.Actions, func(a Action) bool {
				named := slices.ContainsFunc(steps, func(s prose.Span) bool { return s.First <= a.Step && a.Step <= s.Last })
				return named && !a.phrase().verb.Is(prose.Read)
			})
		case verb.Is(prose.Repeat), verb.Is(prose.Run) && clause.Again(), verb.Class == 0 && clause.Again() && len(clause.Words) <= 3:
			return true
		}
	}
	return false
}

// finished indexes the changes that succeeded, so that each next step is compared
// with them in constant time.
type finished struct {
	// steps are the numbers of those changes, sorted.
	steps []int
	// byTerm finds a change by its verb and a term of its object.
	byTerm map[[2]prose.Term]change
}

type change struct {
	step  int
	topic []prose.Term
}

func (c *Card) finished(effects []effect) finished {
	f := finished{byTerm: map[[2]prose.Term]change{}}
	var unfinished []verbPhrase
	for i := range c.Actions {
		a := &c.Actions[i]
		if a.Result == ResultSuccess && effects[i] == effectNone {
			continue
		}
		d := a.phrase()
		succeeded := a.Result == ResultSuccess || a.Result == "" && a.Error == "" && effects[i] == effectChanged
		switch {
		case !succeeded:
			unfinished = append(unfinished, d)
		case effects[i] == effectChanged || d.verb.Is(prose.Write):
			f.steps = append(f.steps, a.Step)
			topic := d.object.Topic()
			for _, term := range topic {
				f.byTerm[[2]prose.Term{d.verb.Lemma(), term}] = change{a.Step, topic}
			}
		}
	}
	// Words that fit an unfinished step as well cannot show which one is meant.
	for _, d := range unfinished {
		for _, term := range d.object.Topic() {
			delete(f.byTerm, [2]prose.Term{d.verb.Lemma(), term})
		}
	}
	slices.Sort(f.steps)
	return f
}

// repeatedBy returns the warning for a next step that repeats a change, or "".
func (f finished) repeatedBy(words prose.Words) string {
	for clause := range words.Clauses() {
		if clause.Negated || clause.Verb.Class == 0 {
			continue
		}
		if clause.Verb.Is(prose.Undo) {
			// What has been taken back may be done again.
			return ""
		}
		if clause.WholeRun() {
			return "This repeats the whole run, though the run has changed something or may have. Name only the steps that failed, and ban the others in do_not_repeat."
		}
		if step, ok := f.named(clause); ok {
			return fmt.Sprintf("This repeats step %d, a change that has already succeeded. Name only the steps that failed, and ban this one in do_not_repeat.", step)
		}
	}
	return ""
}

// named returns a finished change that a clause orders, by number or by its words.
func (f finished) named(clause prose.Clause) (step int, ok bool) {
	if (clause.Verb.Is(prose.Repeat|prose.Run) || clause.Verb.Is(prose.Write) && clause.Again()) && !clause.Object.Has(prose.Except) {
		for _, span := range clause.Steps() {
			if i, _ := slices.BinarySearch(f.steps, span.First); i < len(f.steps) && f.steps[i] <= span.Last {
				return f.steps[i], true
			}
		}
	}
	verb, object := clause.MainVerb()
	if !verb.Is(prose.Write) {
		return 0, false
	}
	if clause.Verb.Is(prose.Repeat | prose.Run) {
		// In "repeat the bucket creation", the object stands before the verb.
		object = clause.Object
	}
	topic := slices.DeleteFunc(object.Topic(), func(t prose.Term) bool { return t == verb.Lemma() })
	for _, term := range topic {
		done, found := f.byTerm[[2]prose.Term{verb.Lemma(), term}]
		if found && within(topic, done.topic) && (clause.Again() || 2*len(topic) > len(done.topic)) {
			return done.step, true
		}
	}
	return 0, false
}

func within(part, whole []prose.Term) bool {
	return !slices.ContainsFunc(part, func(t prose.Term) bool { return !slices.Contains(whole, t) })
}
