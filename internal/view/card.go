package view

import (
	"strconv"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	maxTopic = 80
	// firstSteps is how many next steps are kept even at the cost of a ban's text.
	firstSteps = 3
)

// card writes the ask and the lead, and under them the card in the method's order.
func (w *writer) card(h *card.Handoff) {
	cautions := cautionsOf(h)
	effects := effectsOf(h, cautions)
	w.heading(h)
	w.add(Banner, "", w.banners()...)
	w.askChanges(h)
	w.ask(h)
	w.lead(h, effects)
	w.respond()
	w.body(h.Card, effects, cautions)
}

func (w *writer) body(c *card.Card, effects []Tone, cautions cautions) {
	goal, doneWhen := line(Neutral, quote(c.Goal)).at(core), w.say("Done when", "Критерий готовности")
	if w.compact && goal.String() == w.Topic {
		w.add(Body, doneWhen, line(Neutral, quote(c.DoneWhen)).at(core))
	} else {
		w.add(Body, w.say("Goal", "Цель"), goal, field(doneWhen, quote(c.DoneWhen)).at(core))
	}
	w.addList(Body, w.say("Constraints", "Ограничения"), bullets(Neutral, constraint, c.Constraints))
	w.add(Body, w.say("Current state", "Текущее состояние"),
		append([]Line{line(Neutral, quote(c.CurrentState)).at(core)}, w.objects(c.Objects)...)...)
	w.add(Body, w.say("Why it stopped", "Причина остановки"), w.reason(c.Reason, cautions)...)
	w.addList(Body, w.say("Actions so far", "Выполненные действия"), w.actions(c.Actions, effects, cautions))
	w.addList(Body, w.say("Artifacts", "Артефакты"), w.artifacts(c.Artifacts, cautions))
	w.addList(Body, w.say("Assumptions (not checked)", "Предположения (не проверены)"), bullets(Neutral, prose, c.Assumptions))
	w.addList(Body, w.say("Next steps", "Следующие шаги"), w.nextSteps(c.NextSteps, cautions))
	w.add(Body, w.say("Verification", "Проверка"), line(Neutral, quote(c.Verification)).at(core))
	bans := c.DoNotRepeat
	if w.compact {
		bans = bans[min(len(bans), leadBans):]
	}
	w.addList(Body, w.say("Do not repeat", "Не повторять"), bullets(Ban, ban, bans))
}

// note writes a short message on where a card stands, with enough of the card for
// a reader who does not have the first message at hand.
func (w *writer) note(h *card.Handoff) {
	w.heading(h)
	w.add(Banner, "", w.banners()...)
	news := w.progress(h)
	w.Glance, w.Tone = news.String(), news.Tone
	switch {
	case len(w.earlierFailure(h).Spans) > 0:
		w.add(Lead, "", news) // The status covers only the latest revision.
	case w.n.Purpose == notify.Outcome:
		w.ask(h)
	}
	w.status(h)
	w.respond()
	if goal := line(Neutral, quote(h.Card.Goal)); goal.String() != w.Topic {
		w.add(Body, w.say("Goal", "Цель"), goal.at(core))
	}
}

// moved tells a former recipient that the latest revision went to others.
func (w *writer) moved(h *card.Handoff) {
	w.Title, w.Link = w.say("Sent to others", "Передана другим"), ""
	if h.Card != nil && !h.Erased {
		w.Topic = topic(h.Card)
	}
	w.Glance = w.say("No answer is needed from you", "Ваш ответ не нужен")
	w.add(Lead, "", w.movedLine())
}

func (w *writer) movedLine() Line {
	return line(Neutral, label(w.say("The agent revised this card, and it went to others. ", "Агент обновил карточку, и она передана другим. ")),
		plain(w.say("No answer is needed from you.", "Ваш ответ не нужен.")))
}

// withoutCard writes what is left to say of an erased card or a refused event.
func (w *writer) withoutCard(h *card.Handoff) {
	if h.Erased || h.State != card.StateRefused {
		w.Title = w.say("Card erased", "Карточка стёрта")
		w.add(Lead, "",
			line(Neutral, plain(w.say("Its text was erased from the record.", "Её текст стёрт из журнала."))),
			w.state(h).withoutDetails(), w.outcome(h).withoutDetails())
		w.respond()
		return
	}
	w.Title, w.Tone = w.say("An agent's card was refused", "Карточка агента не принята"), Caution
	w.Topic = name(h.Agent).Text
	w.Glance = w.say("It may be stuck, and what it changed is unknown", "Агент мог застрять; что он изменил, неизвестно")
	w.add(Lead, "", w.refusalLead(), field(w.say("Agent", "Агент"), name(h.Agent)))
	w.respond()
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
		causes[i] = line(Neutral, path, gap, quote(Problem(w.Language, p))).marked(bullet).at(useful)
	}
	w.addList(Body, w.say("What is wrong", "Что не так"), causes)
	w.add(Body, w.say("How the event begins (masked)", "Начало события (с маскированием)"),
		line(Neutral, code(h.Excerpt)).at(core))
	w.add(Body, w.say("What to do", "Что делать"), line(Neutral, plain(w.say(
		"Look at the agent's task yourself, and tell its author. They can try a card with ",
		"Проверьте задачу агента сами и сообщите его автору. Проверить карточку можно командой ")),
		code("handoff check FILE"), plain(".")))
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
		lines[i] = line(Neutral, spans...).marked(bullet).at(prose)
	}
	return lines
}

func (w *writer) reason(r card.Reason, cautions cautions) []Line {
	summary := line(Neutral, quote(r.Summary))
	if r.Code != "" && r.Code != card.CodeUnspecified {
		switch {
		case w.compact && w.stopTitle(r.Code) != "": // The title has said it.
		case len(summary.Spans) == 0:
			summary = line(Neutral, code(r.Code))
		default:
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
		summary.at(core),
		w.cautioned(field(w.say("Fact", "Факт"), quote(r.Evidence)), cautions[place{"reason", 0}]).at(core),
		field(guess, quote(r.Hypothesis)).at(useful),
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
		lines[i] = line(Neutral, kind, gap, code(a.Location), local).marked(bullet).at(prose)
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
		l := line(Neutral, quote(step)).marked(strconv.Itoa(i+1) + ".").at(r)
		lines[i] = w.cautioned(l, cautions[place{"next_steps", i}])
	}
	return lines
}
