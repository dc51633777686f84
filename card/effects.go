package card

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/prose"
)

// Changes returns the numbers of the steps that changed something, and of those
// that may have: a step that does not say, or one that did not finish, is not
// known to be a read, and whose "no change" no later read confirms. Neither list
// is nil or capped.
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
	// effectUnknown is a step that does not say.
	effectUnknown
	// effectUnverified is a step that says "no change", but could not know.
	effectUnverified
)

// maxLookAhead bounds how many reads after a step are searched for its confirmation.
const maxLookAhead = 50

// effects returns the effect of each action. A step's words can only raise its
// risk above what its changed_state says.
func (c *Card) effects() []effect {
	effects := make([]effect, len(c.Actions))
	lastFailure := -1
	for i := range slices.Backward(c.Actions) {
		a := &c.Actions[i]
		if lastFailure < 0 && a.Result != ResultSuccess {
			lastFailure = i
		}
		switch {
		case a.ChangedState == nil:
			effects[i] = effectUnknown
		case *a.ChangedState:
			effects[i] = effectChanged
		case c.unfinished(a, i == lastFailure) && !a.harmless():
			effects[i] = effectUnverified
		}
	}
	if first := slices.Index(effects, effectUnverified); first >= 0 {
		c.clearConfirmed(effects, first)
	}
	return effects
}

// keepUnverified is called after the card's texts were masked or cut, with its
// effects from before. A step that has lost the words that made it unverified
// becomes unknown, so that it cannot pass for one that changed nothing.
func (c *Card) keepUnverified(before []effect) {
	if !slices.Contains(before, effectUnverified) {
		return
	}
	for i, after := range c.effects() {
		if before[i] == effectUnverified && after == effectNone {
			c.Actions[i].ChangedState = nil
		}
	}
}

// unfinished reports whether a step ended halfway or without an answer. The card's
// reason speaks for the last failed step, if that gives no error itself.
func (c *Card) unfinished(a *Action, isLastFailure bool) bool {
	switch {
	case a.Result == ResultSuccess:
		return prose.Interrupted(a.Error)
	case a.Result == ResultUnknown, a.Result == ResultPartial:
		return true
	case a.Error != "" || a.ErrorClass != "":
		return slices.ContainsFunc([]string{a.Error, a.ErrorClass}, prose.Interrupted)
	}
	reasons := []string{c.Reason.Code, c.Reason.Summary, c.Reason.Evidence}
	return prose.Interrupted(a.Action) || isLastFailure && slices.ContainsFunc(reasons, prose.Interrupted)
}

// harmless reports whether a step is known to read or to wait, and to do no more.
func (a *Action) harmless() bool {
	p := a.phrase()
	if p.verb.Class == 0 {
		return a.Operation == "" && prose.Split(nil, a.Action).OnlyWaits()
	}
	// The operation's name decides the verb, but a generic one such as fetch may carry a write.
	described, _ := prose.Split(nil, a.Action).MainVerb()
	return p.verb.OnlyReads(p.object) && (!described.Is(prose.Write) || described.Is(prose.Read))
}

// clearConfirmed clears each unverified effect, from first on, that a later read confirms.
func (c *Card) clearConfirmed(effects []effect, first int) {
	var reads []readStep // those after the step at hand, the nearest last
	for i := len(effects) - 1; i >= first; i-- {
		a := &c.Actions[i]
		switch {
		case effects[i] == effectUnverified:
			p := a.phrase()
			w := writeStep{index: i, target: a.Target, verb: p.verb.Lemma()}
			w.names, w.numbers = p.object.DirectObject()
			if slices.ContainsFunc(reads[max(0, len(reads)-maxLookAhead):], w.confirmedBy) {
				effects[i] = effectNone
			}
		case effects[i] == effectNone && a.Result == ResultSuccess:
			if p := a.phrase(); p.verb.Is(prose.Read) {
				_, numbers := p.object.DirectObject()
				namesThing := slices.ContainsFunc(p.object, func(w prose.Word) bool { return strings.EqualFold(w.Text, "the") })
				reads = append(reads, readStep{i, a.Target, p.object.Topic(), numbers, namesThing})
			}
		}
	}
}

// readStep is what a successful read looked at.
type readStep struct {
	index          int
	target         string
	topic, numbers []prose.Term
	// namesThing is set if the read has an object, even one too common for a topic, as in "the time".
	namesThing bool
}

// writeStep is what an unverified step may have changed.
type writeStep struct {
	index          int
	target         string
	verb           prose.Term
	names, numbers []prose.Term
}

// confirmedBy reports whether a read looked at what the step may have changed.
func (w writeStep) confirmedBy(r readStep) bool {
	switch {
	case w.target != "" && r.target != "":
		written, writtenParent := resource(w.target)
		read, readParent := resource(r.target)
		return written != "" && read != "" && (read == written || read == writtenParent || readParent == written)
	case len(r.topic) == 0:
		return r.index == w.index+1 && !r.namesThing // "Read it back"
	case len(w.numbers) > 0 && len(r.numbers) > 0 && !overlap(w.numbers, r.numbers):
		return false // invoice 17 and invoice 18
	}
	return overlap(w.names, r.topic) || slices.Contains(r.topic, w.verb)
}

func overlap(a, b []prose.Term) bool {
	return slices.ContainsFunc(a, func(t prose.Term) bool { return slices.Contains(b, t) })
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

// verbPhrase is the verb that tells whether a step reads or writes, and its object.
// The verb is zero if the step has none that is known.
type verbPhrase struct {
	verb   prose.Word
	object prose.Words
}

// phrase takes the verb from the operation, else from the description, else from
// the HTTP method in the target.
func (a *Action) phrase() verbPhrase {
	var buffers [3][16]prose.Word
	described, target := prose.Split(buffers[0][:], a.Action), prose.Split(buffers[1][:], a.Target)
	verb, object := prose.Split(buffers[2][:], a.Operation).MainVerb()
	describedVerb, describedObject := described.MainVerb()
	switch {
	case describedVerb.Class != 0:
		described = describedObject
	case verb.Class == 0 && len(described) > 0:
		described = described[1:] // The first word is likely a verb that is not known.
	}
	if verb.Class == 0 {
		verb = describedVerb
	}
	if verb.Class == 0 && strings.Contains(a.Target, " /") {
		verb, target = target.MainVerb()
	}
	return verbPhrase{verb, slices.Concat(object, described, target)}
}
