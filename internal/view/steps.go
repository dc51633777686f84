package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
)

// The warnings that a reader is shown, beside the text that they are about. The
// others are for the agent's author.
const (
	ruleUnverified    = "unverified_no_change"
	ruleRepeats       = "repeats_success"
	ruleUnsafeFirst   = "unsafe_first_step"
	ruleGuessAsFact   = "guess_as_fact"
	ruleLocalArtifact = "local_artifact"
)

// place is a field of a card and an index into it, such as actions[2].
type place struct {
	field string
	index int
}

// cautions holds the rules that each place breaches.
type cautions map[place][]string

func (c cautions) has(p place, rule string) bool { return slices.Contains(c[p], rule) }

// cautionsOf asks the card itself for the safety warnings, because the stored
// warnings are capped.
func cautionsOf(h *card.Handoff) cautions {
	found := cautions{}
	warnings := h.Warnings
	if slices.ContainsFunc(warnings, func(p card.Problem) bool { return p.Rule == "more_warnings" }) {
		warnings = slices.Concat(h.Card.Cautions(), warnings) // None of these may be lost to the cap.
	}
	for _, p := range warnings {
		head, _, _ := strings.Cut(p.Path, ".")
		field, index, _ := strings.Cut(strings.TrimSuffix(head, "]"), "[")
		at := place{field: field}
		if index != "" {
			at.index, _ = strconv.Atoi(index)
		}
		if !found.has(at, p.Rule) {
			found[at] = append(found[at], p.Rule)
		}
	}
	return found
}

// cautioned puts the warnings that matter to a reader under a line.
func (w *writer) cautioned(l Line, rules []string) Line {
	for _, rule := range rules {
		var text string
		switch rule {
		case ruleUnverified:
			text = w.say("The agent says “no change”, but nothing confirms it.", "По словам агента, изменений нет, но это не подтверждено.")
		case ruleRepeats:
			text = w.say("This may repeat a change that has already been made.", "Это может повторить уже внесённое изменение.")
		case ruleUnsafeFirst:
			text = w.say("This changes data while an outcome is unknown. Read the current state first.",
				"Этот шаг меняет данные, а исход прежнего неизвестен. Сначала прочитайте текущее состояние.")
		case ruleGuessAsFact:
			text = w.say("Part of this may be a guess.", "Часть сказанного может быть догадкой.")
		}
		l = l.with(line(Caution, label(text)))
	}
	return l
}

// effectsOf gives each action's effect on the world: Changed, Unknown or Neutral.
// It never reads the agent's prose. The snapshot names steps by number, which
// identifies an action only if no other has the same number.
func effectsOf(h *card.Handoff, cautions cautions) []Tone {
	actions := h.Card.Actions
	unknown := map[int]int{} // how many actions have each number that the snapshot lists as unknown
	if h.Snapshot != nil {
		for _, step := range h.Snapshot.UnknownSteps {
			unknown[step] = 0
		}
		for _, a := range actions {
			if n, ok := unknown[a.Step]; ok {
				unknown[a.Step] = n + 1
			}
		}
	}
	effects := make([]Tone, len(actions))
	for i, a := range actions {
		switch {
		case a.ChangedState == nil:
			effects[i] = Unknown
		case *a.ChangedState:
			effects[i] = Changed
		case unknown[a.Step] == 1 || cautions.has(place{"actions", i}, ruleUnverified):
			effects[i] = Unknown
		}
	}
	return effects
}

// listsNoSteps reports whether the only action is the one without a description that
// the reader adds to a card that does not say what was done.
func listsNoSteps(actions []card.Action) bool {
	return len(actions) == 1 && actions[0] == card.Action{Step: actions[0].Step, Result: card.ResultUnknown}
}

func (w *writer) actions(actions []card.Action, effects []Tone, cautions cautions) []Line {
	if w.compact && listsNoSteps(actions) {
		return nil // The lead has said so.
	}
	lastFailure := -1 // Most likely where the agent stopped.
	for i, a := range actions {
		if a.Result == card.ResultFailed {
			lastFailure = i
		}
	}
	isRead := func(i int) bool {
		a := actions[i]
		return effects[i] == Neutral && a.Result == card.ResultSuccess && a.Error == "" && a.ErrorClass == "" && !a.Summarized
	}
	lines := make([]Line, 0, len(actions))
	for i := 0; i < len(actions); {
		end := i
		for w.compact && end < len(actions) && isRead(end) {
			end++
		}
		if end-i > 1 {
			lines, i = append(lines, w.reads(actions[i:end])), end
			continue
		}
		l := w.action(actions[i], effects[i], i == lastFailure)
		lines = append(lines, w.cautioned(l, cautions[place{"actions", i}]))
		i++
	}
	return lines
}

// namedReads is the longest run of reads whose every step is named.
const namedReads = 3

// reads collapses a run of steps that succeeded and changed nothing into one line.
func (w *writer) reads(run []card.Action) Line {
	last := run[len(run)-1]
	var spans []Span
	if len(run) > namedReads {
		w.Shortened = true
		spans = []Span{plain(w.Language.Count(len(run), stepNoun) + w.say(", the last: ", ", последний: ")), w.describe(last)}
	} else {
		for _, a := range run {
			spans = append(append(spans, plain("; ")), w.subject(a)...)
		}
		spans = spans[1:]
	}
	spans = append(spans, aside(" — "+w.result(card.ResultSuccess)+w.say("no change", "без изменений")))
	return line(Neutral, spans...).marked(strconv.Itoa(run[0].Step) + "–" + strconv.Itoa(last.Step) + ".").at(routine)
}

func (w *writer) action(a card.Action, effect Tone, isLastFailure bool) Line {
	spans, result, p := w.subject(a), " — "+w.result(a.Result), risky
	switch {
	case effect == Changed:
		spans = append(spans, plain(result), label(w.say("changed something", "есть изменения")))
	case effect == Unknown:
		spans = append(spans, plain(result), label(w.say("may have changed something", "возможны изменения")))
	case isLastFailure:
		p, spans = core, append(spans, label(result+w.say("no change", "без изменений")))
	default:
		p, spans = routine, append(spans, aside(result+w.say("no change", "без изменений")))
	}
	if a.Summarized {
		p = summarized
	}
	failure := code(a.Error)
	if failure.Text == "" {
		failure = code(a.ErrorClass)
	}
	return line(effect, spans...).marked(strconv.Itoa(a.Step) + ".").at(p).with(field(w.say("Error", "Ошибка"), failure))
}

// subject says what an action was, what it was done to, and by whom.
func (w *writer) subject(a card.Action) []Span {
	spans := append(make([]Span, 0, 4), w.describe(a))
	call := a.Target
	if strings.Contains(a.Action, call) {
		call = ""
	}
	if a.Action != "" && a.Operation != "" && !strings.Contains(a.Action, a.Operation) {
		call = strings.TrimSpace(a.Operation + " " + call)
	}
	if c := code(call); c.Text != "" && !strings.Contains(a.Action, call) {
		spans = append(spans, plain(" ("), c, plain(")"))
	}
	if by := quote(a.Actor); by.Text != "" {
		spans = append(spans, plain(w.say(", by ", ", исполнитель: ")), by)
	}
	return spans
}

// describe names an action by its description, or failing that by its operation.
func (w *writer) describe(a card.Action) Span {
	if s := quote(a.Action); s.Text != "" {
		return s
	}
	if s := code(a.Operation); s.Text != "" {
		return s
	}
	return aside(w.say("(not described)", "(без описания)"))
}

// result ends in a comma, as the action's effect follows.
func (w *writer) result(r card.Result) string {
	switch r {
	case card.ResultSuccess:
		return w.say("done, ", "успешно, ")
	case card.ResultFailed:
		return w.say("failed, ", "не удалось, ")
	case card.ResultPartial:
		return w.say("partly done, ", "частично, ")
	}
	return w.say("outcome unknown, ", "исход неизвестен, ")
}
