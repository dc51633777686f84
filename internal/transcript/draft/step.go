package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// step is a call as a card describes it. Its text is masked.
type step struct {
	call   *Call
	number int
	kind   kind
	effect Effect

	// operation is the tool's name, and verb and object are the same in words.
	operation, verb, object string
	target                  target
	// made is what a write created, if its result says.
	made target
	// amount is how much a write was for, and finding what a short result said.
	amount, finding string

	// changes are those of the call's [Work], most important first. coding is set if it has one.
	changes []Change
	coding  bool

	result       card.Result
	changed      *bool
	error, class string
}

const (
	maxError   = 240
	maxFinding = 120
)

func newStep(number int, call *Call, run *Run, opts *Options, m *masker) *step {
	name, args := words(BareName(call.Name)), fields(call.Arguments)
	s := &step{call: call, number: number, kind: kindOf(call.Name, name, args), operation: m.quote(call.Name, maxTarget)}
	s.effect = cmp.Or(call.Effect, opts.effectOf(call.Name), run.Hints[call.Name], run.Hints[BareName(call.Name)])
	if call.Work != nil && s.effect == EffectUnknown {
		s.readWork(m)
		return s
	}
	switch {
	case s.kind != kindWork && s.effect != EffectWrite:
		s.effect = EffectRead
	case s.effect == EffectUnknown:
		s.effect = effectOfCall(name, call.Arguments, args)
		if s.effect == EffectUnknown && call.Outcome == Succeeded && effectOfName(name) != EffectWrite && reportsWrite(call.Output) {
			s.effect = EffectWrite
		}
	default:
		s.kind = kindWork
	}

	s.verb, s.object = "call", s.operation
	switch {
	case s.operation != call.Name || len(name) == 0 || unixNames[name[0]]:
	case readVerbs[name[0]] || writeVerbs[name[0]] || name[0] == "run":
		s.verb, s.object = name[0], strings.Join(name[1:], " ")
	}
	switch {
	case call.Target != "":
		s.target = target{value: m.quote(call.Target, maxTarget), object: true}
	case call.Work != nil && call.Work.Command != "":
		s.target = target{value: m.quote(call.Work.Command, maxTarget)}
	case s.kind == kindWork:
		s.target = findTarget(name, args, m)
	}
	if s.effect == EffectWrite && s.target.object {
		s.amount = amount(args, m)
	}

	finished := s.kind == kindFinish && call.Outcome == NoResult
	if finished || call.Outcome == Succeeded && (s.effect != EffectWrite || !refusesWrite(call.Output)) {
		s.succeed(name, args, m)
	} else {
		s.fail(m)
	}
	return s
}

func gapStep(number int, reason string) *step {
	return &step{call: &Call{}, number: number, kind: kindGap, object: reason, result: card.ResultUnknown}
}

func (s *step) succeed(name []string, args map[string]text, m *masker) {
	s.result = card.ResultSuccess
	if s.effect == EffectRead || s.effect == EffectWrite && !isNoOp(s.call.Output) {
		s.changed = new(s.effect == EffectWrite)
	}
	// What a read returns is data, which the card leaves out. The short result of a
	// write or a check says how it went, and is quoted.
	if s.effect != EffectWrite && !isCheck(name) {
		return
	}
	output := strings.TrimSpace(markup.ReplaceAllString(s.call.Output, ""))
	result := fields(output)
	switch {
	case result != nil && s.effect == EffectWrite:
		s.made = created(name, args, result, m)
		// An approver may have changed the amount after the model wrote the call.
		if paid := amount(result, m); s.amount != "" && strings.TrimRight(paid, "0123456789.") == strings.TrimRight(s.amount, "0123456789.") {
			s.amount = paid
		}
		if isScalar(result["status"]) {
			s.finding = "status: " + m.quote(string(result["status"]), maxFinding)
		}
	case len(output) < 4*maxFinding && isScalar(text(output)):
		first, _, _ := strings.Cut(m.text(output), "\n")
		s.finding = truncate.Runes(oneLine(first), maxFinding)
	}
}

func (s *step) fail(m *masker) {
	s.result, s.error, s.class = card.ResultUnknown, "The run ended before the call returned.", classInterrupted
	switch s.call.Outcome {
	case NoResult:
	case Pending:
		s.result, s.error, s.class = card.ResultFailed, "The call is waiting for approval.", card.CodeApprovalRequired
	default:
		s.result = card.ResultFailed
		message := strings.TrimPrefix(keyLines(m.text(markup.ReplaceAllString(s.call.Output, ""))), "Error: ")
		s.error = cmp.Or(truncate.Runes(message, maxError), "The tool reported a failure and gave no text.")
		s.class = cmp.Or(s.call.Class, Classify(s.call.Output))
	}
	// A write that its tool declined did nothing. A tool of unknown effect, such as
	// a shell, may fail at its last line, unless it was denied approval to start.
	declined := s.call.Outcome == Failed && !mayHaveStarted(s.class, s.call.Output) &&
		(s.effect == EffectWrite || s.class == card.CodeApprovalRequired)
	if s.effect == EffectRead || s.call.Outcome == Rejected || s.pending() || declined {
		s.changed = new(false)
	}
}

func (s *step) applied() bool   { return s.changed != nil && *s.changed }
func (s *step) uncertain() bool { return s.changed == nil }

// denied reports whether the call lacked permission or approval.
func (s *step) denied() bool {
	return s.class == card.CodePermissionDenied || s.class == card.CodeApprovalRequired
}

func (s *step) pending() bool   { return s.call.Outcome == Pending }
func (s *step) succeeded() bool { return s.result == card.ResultSuccess }

// attemptKey is the same for steps that try the same thing, whatever their other arguments.
func (s *step) attemptKey() string { return s.call.Name + "\x00" + s.target.String() }

// subject is the thing to look at in order to see what the step did.
func (s *step) subject() target { return cmp.Or(s.made, s.target) }

// action describes the step. earlier is the last failure of the same attempt, if any.
func (s *step) action(earlier *step) card.Action {
	var description string
	switch {
	case s.kind == kindNote:
		description = "Made a note to itself"
	case s.kind == kindQuestion:
		description = "Asked the user"
	case s.kind == kindHandover:
		description = "Asked for a person to take over"
	case s.kind == kindFinish:
		description = "Ended the run"
	case s.kind == kindGap:
		description = "Calls may be missing from the transcript: " + s.object
	case s.pending():
		description = "Asked for approval to " + group{s}.do()
	case s.coding && s.applied():
		description = capital(s.appliedChanges())
	case s.succeeded():
		description = capital(group{s}.did())
	default:
		description = "Tried to " + group{s}.do()
	}
	if earlier != nil && !s.coding && s.kind == kindWork && oneLine(earlier.call.Arguments) != oneLine(s.call.Arguments) {
		description += fmt.Sprintf(", with other arguments than in step %d", earlier.number)
	}
	if s.finding != "" {
		description += ": " + quoted(s.finding)
	}
	return card.Action{
		Step:         s.number,
		Action:       description,
		Operation:    s.operation,
		Target:       s.subject().String(),
		Actor:        s.call.Actor,
		Result:       s.result,
		ChangedState: s.changed,
		Error:        s.error,
		ErrorClass:   s.class,
	}
}

// group is steps of one tool and actor, which one clause can describe.
type group []*step

// groups gathers steps, in the order in which each group began.
func groups(steps []*step) []group {
	var all []group
	index := map[[5]string]int{}
	for _, s := range steps {
		key := [5]string{s.call.Name, s.call.Actor, s.subject().noun, s.amount, s.object}
		if _, ok := index[key]; !ok {
			index[key], all = len(all), append(all, nil)
		}
		all[index[key]] = append(all[index[key]], s)
	}
	return all
}

// do is what the steps set out to do, such as "cancel orders 7 and 9".
func (g group) do() string { return g.clause(g[0].verb) }

// did is the same in the past tense, with the actor unless that is the agent.
func (g group) did() string {
	if g[0].call.Actor == ActorUser {
		return "the user " + g.clause(past(g[0].verb))
	}
	return g.clause(past(g[0].verb))
}

func (g group) clause(verb string) string {
	if g[0].coding {
		return phrase(verb, g[0].object)
	}
	var values []string
	for _, s := range g {
		values = append(values, s.subject().value)
	}
	values = distinct(values)
	object, noun, things := g[0].object, g[0].subject().noun, list(values)
	var details []string
	switch rest, opens := strings.CutPrefix(object, noun+" "); {
	case things == "":
	case object == "":
		object = phrase(plural(noun, len(values)), things)
	case noun != "" && strings.HasSuffix(" "+object, " "+noun):
		object = phrase(plural(object, len(values)), things)
	case noun != "" && opens:
		object = phrase(rest, "of", plural(noun, len(values)), things)
	default:
		details = append(details, phrase(plural(noun, len(values)), things))
	}
	details = distinct(append(details, g[0].amount))
	if len(details) > 0 {
		object += " (" + strings.Join(details, ", ") + ")"
	}
	return phrase(verb, object)
}

// things names the objects that steps worked on, such as "orders 7 and 9".
func things(steps []*step) string {
	var nouns []string
	values := map[string][]string{}
	for _, s := range steps {
		if t := s.subject(); t.object {
			if values[t.noun] == nil {
				nouns = append(nouns, t.noun)
			}
			values[t.noun] = append(values[t.noun], t.value)
		}
	}
	for i, noun := range nouns {
		named := distinct(values[noun])
		nouns[i] = phrase(plural(noun, len(named)), list(named))
	}
	return list(nouns)
}

func filter(steps []*step, keep func(*step) bool) []*step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return !keep(s) })
}
