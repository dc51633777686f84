package view

import (
	"cmp"
	"strconv"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	maxTopic = 80
	// firstSteps is how many next steps are kept even at the cost of a ban's text.
	firstSteps = 3
)

// card writes the lead, and under it the whole card in the method's order.
func (w *writer) card(h *card.Handoff) {
	c := h.Card
	cautions := cautionsOf(h)
	effects := effectsOf(h, cautions)
	w.Title, w.Topic = w.title(h), truncate.Runes(Sanitize(c.Goal), maxTopic)
	w.lead(h, effects)

	w.add(Body, w.say("Goal", "Цель"),
		line(Neutral, quote(c.Goal)).ranked(core),
		field(w.say("Done when", "Критерий готовности"), quote(c.DoneWhen)).ranked(core))
	w.addList(w.say("Constraints", "Ограничения"), bullets(Neutral, constraint, c.Constraints))
	w.add(Body, w.say("Current state", "Текущее состояние"),
		append([]Line{line(Neutral, quote(c.CurrentState)).ranked(core)}, w.objects(c.Objects)...)...)
	w.add(Body, w.say("Why it stopped", "Причина остановки"), w.reason(c.Reason, cautions)...)
	w.addList(w.say("Actions so far", "Выполненные действия"), w.actions(c.Actions, effects, cautions))
	w.addList(w.say("Artifacts", "Артефакты"), w.artifacts(c.Artifacts, cautions))
	w.addList(w.say("Assumptions (not checked)", "Предположения (не проверены)"), bullets(Neutral, prose, c.Assumptions))
	w.addList(w.say("Next steps", "Следующие шаги"), w.nextSteps(c.NextSteps, cautions))
	w.add(Body, w.say("Verification", "Проверка"), line(Neutral, quote(c.Verification)).ranked(core))
	w.addList(w.say("Do not repeat", "Не повторять"), bullets(Ban, ban, c.DoNotRepeat))
}

// note writes a short message on where a card stands, with enough of the card for
// a reader who does not have the first message at hand.
func (w *writer) note(h *card.Handoff) {
	state := w.state(h)
	w.Title, w.Topic = w.title(h), truncate.Runes(Sanitize(h.Card.Goal), maxTopic)
	w.Glance, w.Tone = state.String(), state.Tone
	w.add(Lead, "", state)
	w.add(Body, w.say("Goal", "Цель"), line(Neutral, quote(h.Card.Goal)).ranked(core))
}

// cardless writes what is left to say of an erased card or a refused event.
func (w *writer) cardless(h *card.Handoff) {
	if h.Erased || h.State != card.StateRefused {
		w.Title = w.say("Card erased", "Карточка стёрта")
		w.add(Lead, "",
			line(Neutral, plain(w.say("Its text was erased from the record.", "Её текст стёрт из журнала."))),
			w.state(h).bare())
		return
	}
	w.Title, w.Tone = w.say("An agent's card was refused", "Карточка агента не принята"), Caution
	w.Topic = name(h.Agent).Text
	w.Glance = w.say("It may be stuck, and what it changed is unknown", "Агент мог застрять; что он изменил, неизвестно")
	w.add(Lead, "", w.refusalLead(), field(w.say("Agent", "Агент"), name(h.Agent)))
	w.refusal(h)
}

func (w *writer) refusalLead() Line {
	return line(Caution, label(w.say("No card was opened. ", "Карточка не открыта. ")), plain(w.say(
		"An agent tried to ask for help, but its event could not be read. It may be stuck, and what it changed is unknown.",
		"Агент пытался попросить помощи, но его событие не удалось прочитать. Он мог застрять; что он изменил, неизвестно.")))
}

func (w *writer) refusal(h *card.Handoff) {
	causes := make([]Line, len(h.Errors))
	for i, p := range h.Errors {
		path, gap := code(p.Path), Span{}
		if path.Text != "" {
			gap = plain(": ")
		}
		causes[i] = line(Neutral, path, gap, quote(cmp.Or(p.Message, p.Rule))).marked(bullet).ranked(useful)
	}
	w.addList(w.say("What is wrong", "Что не так"), causes)
	w.add(Body, w.say("How the event begins (masked)", "Начало события (с маскированием)"),
		line(Neutral, code(h.Excerpt)).ranked(core))
	w.add(Body, w.say("What to do", "Что делать"), line(Neutral, plain(w.say(
		"Look at the agent's task yourself, and tell its author. They can try a card with ",
		"Проверьте задачу агента сами и сообщите его автору. Проверить карточку можно командой ")),
		code("handoff check FILE"), plain(".")))
}

// title says what the agent asks for, or what became of that.
func (w *writer) title(h *card.Handoff) string {
	switch h.State {
	case card.StateResolved:
		return w.say("Answered", "Ответ дан")
	case card.StateWithdrawn:
		return w.say("Withdrawn", "Карточка отозвана")
	case card.StateExpired:
		return w.say("Expired", "Срок истёк")
	}
	switch h.Card.Reason.Code {
	case card.CodePermissionDenied:
		return w.say("An agent was denied access", "Агенту отказано в доступе")
	case card.CodeApprovalRequired:
		return w.say("An agent needs approval", "Агенту нужно одобрение")
	case card.CodeRequiredInputMissing:
		return w.say("An agent needs information", "Агенту нужны данные")
	case card.CodeRetryExhausted:
		return w.say("An agent ran out of retries", "Агент исчерпал попытки")
	}
	return w.say("An agent has stopped and needs help", "Агент остановился, нужна помощь")
}

func (w *writer) objects(objects []card.Object) []Line {
	lines := make([]Line, len(objects))
	for i, o := range objects {
		spans := []Span{code(o.Ref)}
		if o.Version != "" {
			spans = append(spans, plain(w.say(", version ", ", версия ")), code(o.Version))
		}
		if !o.ObservedAt.IsZero() {
			spans = append(spans, aside(w.say(", seen ", ", на ")+moment(o.ObservedAt)))
		}
		lines[i] = line(Neutral, spans...).marked(bullet).ranked(prose)
	}
	return lines
}

func (w *writer) reason(r card.Reason, cautions cautions) []Line {
	summary := line(Neutral, quote(r.Summary))
	if r.Code != "" && r.Code != card.CodeUnspecified {
		if len(summary.Spans) == 0 {
			summary = line(Neutral, code(r.Code))
		} else {
			summary = line(Neutral, summary.Spans[0], plain(" ("), code(r.Code), plain(")"))
		}
	}
	guess := w.say("Guess", "Гипотеза")
	switch r.Confidence {
	case "low":
		guess += w.say(" (low confidence)", " (уверенность низкая)")
	case "medium":
		guess += w.say(" (medium confidence)", " (уверенность средняя)")
	case "high":
		guess += w.say(" (high confidence)", " (уверенность высокая)")
	}
	return []Line{
		summary.ranked(core),
		w.cautioned(field(w.say("Fact", "Факт"), quote(r.Evidence)), cautions[place{"reason", 0}]).ranked(core),
		field(guess, quote(r.Hypothesis)).ranked(useful),
	}
}

func (w *writer) artifacts(artifacts []card.Artifact, cautions cautions) []Line {
	lines := make([]Line, len(artifacts))
	for i, a := range artifacts {
		kind, gap, local := quote(a.Type), Span{}, Span{}
		if kind.Text != "" {
			gap = plain(": ")
		}
		if cautions.has(place{"artifacts", i}, ruleLocalArtifact) {
			local = aside(w.say(" — on the agent's machine", " — на машине агента"))
		}
		lines[i] = line(Neutral, kind, gap, code(a.Location), local).marked(bullet).ranked(prose)
	}
	return lines
}

func (w *writer) nextSteps(steps []string, cautions cautions) []Line {
	lines := make([]Line, len(steps))
	for i, step := range steps {
		r := useful
		if i < firstSteps {
			r = core
		}
		l := line(Neutral, quote(step)).marked(strconv.Itoa(i+1) + ".").ranked(r)
		lines[i] = w.cautioned(l, cautions[place{"next_steps", i}])
	}
	return lines
}
