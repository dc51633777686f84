package card

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

const (
	maxActions = 5000
	maxStep    = 1_000_000_000
)

func (r *reader) actions(v *lenient.Value) []Action {
	at := path{name: "actions"}
	v = r.structured(v, at)
	if v == nil {
		r.missing("actions", missingActions)
	}
	if v == nil || meansEmpty(v) || v.Kind == lenient.Map && len(v.Items) == 0 {
		r.stepsMissing = true
		if !isAbsent(v) || !r.hasAsk {
			r.repair("as_list", at, "This does not say what was done, and was read as one step of unknown effect. Give [] if nothing was done.")
		}
		return []Action{}
	}
	items, _ := r.items(v, at, "a list with an object for each step: step, action, result and changed_state")
	if len(items) > maxActions {
		r.refuse("too_many_actions", at, "actions has "+strconv.Itoa(len(items))+" steps, and the limit is 5000. "+
			"Merge runs of reads into one step, and keep every step that changed something.")
		return nil
	}
	actions := make([]Action, 0, len(items))
	previous := 0
	r.records(items, "actions", "action", func(object *lenient.Value, at path) {
		a := r.action(object, at, previous)
		actions, previous = append(actions, a), a.Step
	})
	// A blank item was dropped, and nothing shows that it stood for no step.
	r.stepsMissing = len(actions) < len(items)
	return actions
}

// noteUnlistedSteps looks among a card's unknown members for signs of steps that its
// actions lack, such as a list of tool calls beside an empty actions.
func (r *reader) noteUnlistedSteps(unknown []lenient.Value, actions []Action) {
	names := []string{"actions_taken", "changed_state", "state_changed", "changes", "changes_made", "side_effects"}
	if len(actions) == 0 {
		names = append(names, "action", "steps", "steps_taken", "completed_steps", "tool_calls", "history")
	}
	allUnchanged := !slices.ContainsFunc(actions, func(a Action) bool { return a.ChangedState == nil || *a.ChangedState })
	if allUnchanged && !r.stepsMissing && claimsAny(unknown, names...) {
		r.stepsMissing = true
		r.repair("unlisted_steps", path{name: "actions"}, "Another field tells of steps or changes that are not listed here, so a step of unknown effect was added.")
	}
}

// claimsAny reports whether a member with one of the names is neither empty nor a "no".
func claimsAny(members []lenient.Value, names ...string) bool {
	return slices.ContainsFunc(members, func(m lenient.Value) bool {
		key := foldKey(m.Key)
		if !slices.ContainsFunc(names, func(name string) bool { return sameKey(key, name) }) {
			return false
		}
		return len(m.Items) > 0 || m.Scalar() && !meansEmpty(&m) && !slices.Contains([]string{"false", "no", "0"}, foldKey(m.Text))
	})
}

// addUnknownStep adds a step without a description, which stands for whatever the
// card does not list.
func (c *Card) addUnknownStep() {
	last := 0
	for i := range c.Actions {
		last = max(last, c.Actions[i].Step)
	}
	c.Actions = append(c.Actions, Action{Step: min(last+1, maxStep), Result: ResultUnknown})
}

// listsNoActions reports whether the card's only step is that of [Card.addUnknownStep].
func (c *Card) listsNoActions() bool {
	return len(c.Actions) == 1 && c.Actions[0] == Action{Step: 1, Result: ResultUnknown}
}

// action reads one step. One without a number follows the previous.
func (r *reader) action(object *lenient.Value, at path, previous int) Action {
	listedAs := object.Key
	if len(object.Items) == 1 && object.Items[0].Kind == lenient.Map && hasKey(object, "action") {
		r.repair("wrapper", at, "The step was taken out of an object around it.")
		object = &object.Items[0]
	}
	var in struct{ step, action, operation, target, actor, result, changed, err, errClass, summarized *lenient.Value }
	rest := r.members(object, at, []field{
		{"step", &in.step}, {"action", &in.action}, {"result", &in.result}, {"changed_state", &in.changed},
		{"error", &in.err}, {"operation", &in.operation}, {"target", &in.target}, {"error_class", &in.errClass}, {"actor", &in.actor},
		{"summarized", &in.summarized},
	})
	rest = r.alias(rest, at, field{"action", &in.action}, "description")
	rest = r.alias(rest, at, field{"operation", &in.operation}, "tool")
	rest = r.alias(rest, at, field{"result", &in.result}, "status", "outcome")
	if in.changed == nil {
		rest = r.alias(rest, at, field{"changed_state", &in.changed}, "state_changed", "changed")
	}

	var a Action
	var understood bool
	if !isAbsent(in.step) {
		a.Step, understood = stepNumber(in.step.Text)
		switch {
		case understood:
			if in.step.Kind != lenient.Number || strings.ContainsAny(in.step.Text, ".eE-") {
				r.repair("as_number", at.dot("step"), "This was read as a whole number.")
			}
		case isAbsent(in.action) && strings.Contains(in.step.Text, " ") && strings.ContainsFunc(in.step.Text, unicode.IsLetter):
			in.action = in.step
		default:
			rest = append(rest, *in.step)
		}
	}
	if !understood {
		r.repair("step_number", at.dot("step"), "The step had no number, and was numbered by its place.")
		if a.Step, understood = stepNumber(listedAs); !understood {
			a.Step = min(previous+1, maxStep)
		}
	}
	if a.Result, understood = r.result(in.result, at.dot("result")); !understood {
		rest = append(rest, *in.result)
	}
	if a.ChangedState, understood = r.changedState(in.changed, at.dot("changed_state")); !understood {
		rest = append(rest, *in.changed)
	}
	if !isAbsent(in.summarized) {
		a.Summarized = in.summarized.Kind == lenient.Bool && strings.EqualFold(in.summarized.Text, "true")
		if in.summarized.Kind != lenient.Bool {
			rest = append(rest, *in.summarized)
		}
	}
	if a.ChangedState != nil && !*a.ChangedState && claimsAny(rest, "state_changed", "changed", "changes", "side_effects") {
		r.repair("unlisted_steps", at.dot("changed_state"), "Another field of the step tells of a change, so this was read as unknown.")
		a.ChangedState = nil
	}
	a.Action = r.text(in.action, at.dot("action"))
	a.Operation = r.text(in.operation, at.dot("operation"))
	a.Target = r.text(in.target, at.dot("target"))
	a.Actor = r.text(in.actor, at.dot("actor"))
	a.Error = r.text(in.err, at.dot("error"))
	a.ErrorClass = r.code(in.errClass, at.dot("error_class"))
	r.keep(at, rest)
	return a
}

// result reads how a step ended. Where the word says more than the result can,
// as "timeout" does, whole is false and the caller keeps the word too.
func (r *reader) result(v *lenient.Value, at path) (result Result, whole bool) {
	if isAbsent(v) || v.Kind == lenient.String && isBlank(v.Text) {
		return "", true
	}
	switch word := foldKey(v.Text); word {
	case "success", "succeeded", "successful", "ok", "done", "complete", "completed", "passed", "true",
		"успех", "успешно", "выполнено", "готово", "ок":
		result, whole = ResultSuccess, true
	case "failed", "fail", "failure", "error", "errored", "false", "ошибка", "неудача", "неуспешно", "сбой", "провал", "не_выполнено":
		result, whole = ResultFailed, true
	case "denied", "rejected", "refused", "forbidden", "blocked", "permission_denied", "отказ", "отказано", "отклонено":
		result = ResultFailed
	case "partial", "partially", "partial_success", "partialsuccess", "partial_failure", "partially_succeeded", "partially_completed", "частично":
		result, whole = ResultPartial, true
	default:
		result, whole = ResultUnknown, word == "unknown" || word == "неизвестно"
	}
	if string(result) != v.Text {
		r.repair("code_style", at, "This was read as "+string(result)+"; write success, failed, partial or unknown.")
	}
	return result, whole
}

// changedState reads whether a step changed anything. Whatever is not plainly a
// yes or a no is unknown, and if it is more than that, whole is false.
func (r *reader) changedState(v *lenient.Value, at path) (changed *bool, whole bool) {
	switch {
	case isAbsent(v):
		return nil, true
	case v.Kind == lenient.Bool:
		return new(v.Text[0] == 't' || v.Text[0] == 'T'), true
	case !v.Scalar():
		r.wrongShape(v, at, "true, false, or null if nobody knows")
		return nil, true
	}
	word := foldKey(v.Text)
	if v.Kind == lenient.Number || strings.HasPrefix(v.Text, "-") {
		word = strings.TrimSuffix(v.Text, ".0")
	}
	switch word {
	case "true", "yes", "y", "on", "1", "changed", "partial", "partially", "да", "истина", "частично":
		r.repair("as_boolean", at, "This was read as true.")
		return new(true), true
	case "false", "no", "n", "off", "0", "unchanged", "нет", "ложь":
		r.repair("as_boolean", at, "This was read as false.")
		return new(false), true
	}
	r.repair("as_boolean", at, "This is neither true nor false, and was read as unknown; write null for that.")
	return nil, word == "unknown" || word == "неизвестно" || meansEmpty(v)
}
