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
// settles an action only if no other has the same number.
func effectsOf(h *card.Handoff, cautions cautions) []Tone {
	actions := h.Card.Actions
	doubted := map[int]int{} // how many actions bear each number that the snapshot doubts
	if h.Snapshot != nil {
		for _, step := range h.Snapshot.UnknownSteps {
			doubted[step] = 0
		}
		for _, a := range actions {
			if n, ok := doubted[a.Step]; ok {
				doubted[a.Step] = n + 1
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
		case doubted[a.Step] == 1 || cautions.has(place{"actions", i}, ruleUnverified):
			effects[i] = Unknown
		}
	}
	return effects
}

func (w *writer) actions(actions []card.Action, effects []Tone, cautions cautions) []Line {
	lastFailure := -1 // Most likely where the agent stopped.
	for i, a := range actions {
		if a.Result == card.ResultFailed {
			lastFailure = i
		}
	}
	lines := make([]Line, len(actions))
	for i, a := range actions {
		spans := append(make([]Span, 0, 4), w.deed(a))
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

		r, result := routine, " — "+w.result(a.Result)
		switch effects[i] {
		case Changed:
			r, spans = risky, append(spans, plain(result), label(w.say("changed something", "есть изменения")))
		case Unknown:
			r, spans = risky, append(spans, plain(result), label(w.say("may have changed something", "возможны изменения")))
		default:
			verdict := aside(result + w.say("no change", "без изменений"))
			if i == lastFailure {
				r, verdict.Kind = core, Label
			}
			spans = append(spans, verdict)
		}
		if a.Summarized {
			r = summarized
		}
		failure := code(a.Error)
		if failure.Text == "" {
			failure = code(a.ErrorClass)
		}
		l := line(effects[i], spans...).marked(strconv.Itoa(a.Step) + ".").ranked(r)
		lines[i] = w.cautioned(l.with(field(w.say("Error", "Ошибка"), failure)), cautions[place{"actions", i}])
	}
	return lines
}

// deed names an action by its description, or failing that by its operation.
func (w *writer) deed(a card.Action) Span {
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
