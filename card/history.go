package card

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/prose"
)

// Changes returns the numbers of the steps that changed something, and of those
// that may have: a step that does not say, or a write that broke off and whose
// "no change" no later read confirms. Neither list is nil or capped.
func (c *Card) Changes() (changed, unknown []int) {
	changed, unknown = []int{}, []int{}
	for i, e := range c.effects() {
		switch e {
		case effectChanged:
			changed = append(changed, c.Actions[i].Step)
		case effectUnknown, effectUnverified:
			unknown = append(unknown, c.Actions[i].Step)
		}
	}
	return changed, unknown
}

// effect is what a step did to the world, as far as the card shows.
type effect uint8

const (
	effectNone effect = iota
	effectChanged
	effectUnknown
	effectUnverified
)

// effects returns the effect of each action.
func (c *Card) effects() []effect {
	effects := make([]effect, len(c.Actions))
	stoppedAt := -1
	for i := range slices.Backward(c.Actions) {
		a := &c.Actions[i]
		if stoppedAt < 0 && a.Result != ResultSuccess {
			stoppedAt = i
		}
		switch {
		case a.ChangedState == nil:
			effects[i] = effectUnknown
		case *a.ChangedState:
			effects[i] = effectChanged
		case c.brokeOff(a, i == stoppedAt) && a.deed().verb.Is(prose.Write):
			effects[i] = effectUnverified
		}
	}
	if first := slices.Index(effects, effectUnverified); first >= 0 {
		c.confirm(effects, first)
	}
	return effects
}

// brokeOff reports whether a step ended without an answer. The card's reason
// speaks for the step that the agent stopped at, if that gives no error itself.
func (c *Card) brokeOff(a *Action, stoppedAt bool) bool {
	switch {
	case a.Result == ResultSuccess:
		return false
	case a.Result == ResultUnknown:
		return true
	case a.Error != "" || a.ErrorClass != "":
		return prose.BrokeOff(a.Error) || a.ErrorClass != "" && prose.BrokeOff(a.ErrorClass)
	}
	return strings.Contains(a.Action, "timed out") || stoppedAt && (prose.BrokeOff(c.Reason.Code) || prose.BrokeOff(c.Reason.Evidence))
}

// confirm clears each unverified effect, from first on, that a later read bears out.
func (c *Card) confirm(effects []effect, first int) {
	later := reads{goal: prose.Split(nil, c.Goal).Topic(), targets: map[string]bool{}, terms: map[prose.Term]bool{}}
	for i := len(effects) - 1; i >= first; i-- {
		a := &c.Actions[i]
		switch {
		case effects[i] == effectUnverified && later.cover(a):
			effects[i] = effectNone
		case effects[i] != effectChanged && a.Result == ResultSuccess:
			later.add(a)
		}
	}
}

// reads gathers what a run of successful reads looked at.
type reads struct {
	goal []prose.Term
	// targets holds each target, and each target's parent with a slash at its end.
	targets map[string]bool
	// terms holds the reads' terms; true for one seen in a read with no target.
	terms map[prose.Term]bool
	// general is set by a read with no target that checks something or is about
	// the goal. It is given the benefit of the doubt.
	general bool
}

func (r *reads) add(a *Action) {
	d := a.deed()
	if !d.verb.Is(prose.Read) {
		return
	}
	topic := d.object.Topic()
	for _, term := range topic {
		r.terms[term] = r.terms[term] || a.Target == ""
	}
	if a.Target != "" {
		target, parent := resource(a.Target)
		r.targets[target], r.targets[parent+"/"] = true, true
		return
	}
	aboutGoal := slices.ContainsFunc(topic, func(t prose.Term) bool { return slices.Contains(r.goal, t) })
	r.general = r.general || aboutGoal || len(topic) == 0 || d.verb.Is(prose.Check) || d.object.Has(prose.Not|prose.Again)
}

func (r *reads) cover(write *Action) bool {
	if target, parent := resource(write.Target); r.general || target != "" && (r.targets[target] || r.targets[target+"/"] || r.targets[parent]) {
		return true
	}
	d := write.deed()
	return slices.ContainsFunc(append(d.object.Topic(), d.verb.Lemma()), func(t prose.Term) bool {
		untargeted, seen := r.terms[t]
		return untargeted || seen && write.Target == ""
	})
}

// resource strips a target of its HTTP method and its query, and gives its parent too.
func resource(target string) (name, parent string) {
	name, _, _ = strings.Cut(strings.ToLower(target), "?")
	if i := strings.Index(name, " /"); i >= 0 {
		name = name[i+1:]
	}
	name = strings.Trim(name, " /")
	return name, name[:max(0, strings.LastIndexByte(name, '/'))]
}

// deed is the verb that tells whether a step reads or writes, and what to.
type deed struct {
	verb   prose.Word
	object prose.Words
}

// deed goes by the operation if that tells, else by the description, else by the
// HTTP method in the target.
func (a *Action) deed() deed {
	var buffers [3][16]prose.Word
	described, target := prose.Split(buffers[0][:], a.Action), prose.Split(buffers[1][:], a.Target)
	verb, object := prose.Split(buffers[2][:], a.Operation).Deed()
	if verb.Class == 0 {
		verb, object = described.Deed()
		described = nil
	} else if own, rest := described.Deed(); own.Class != 0 {
		described = rest
	}
	if verb.Class == 0 && strings.Contains(a.Target, " /") {
		verb, target = target.Deed()
	}
	return deed{verb, slices.Concat(object, described, target)}
}
