package view

import (
	"cmp"
	"strconv"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/problem"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/notify"
)

// storm writes the one message that stands for many cards: how they split, what
// they share, and what can be done about all of them at once.
func (w *writer) storm(s *notify.Storm) {
	t := s.Tally
	sample := s.Sample
	if sample == nil || sample.Erased {
		sample = &card.Handoff{}
	}
	failure := s.Cause
	if s.Refusals && len(sample.Errors) > 0 {
		failure = problem.Sentence(w.Language, sample.Errors[0])
	}
	w.Topic = truncate.Runes(Sanitize(cmp.Or(failure, s.Code)), maxTopic)
	cause := []Line{
		field(w.say("Error", "Ошибка"), code(failure)).at(core),
		field(w.say("Code", "Код"), code(s.Code)).at(core),
	}
	if s.Refusals {
		w.Title, w.Tone = w.stormCount(s).String(), Caution
		w.Glance = w.say("Agents may be stuck", "Агенты могли застрять")
		w.add(Lead, "", line(Caution, label(w.say("No cards were opened. ", "Карточки не открыты. ")), plain(w.say(
			"Agents tried to ask for help, but their events could not be read. They may be stuck, and what they changed is unknown.",
			"Агенты пытались попросить помощи, но их события не удалось прочитать. Они могли застрять; что они изменили, неизвестно."))))
		w.respond()
		w.add(Body, w.say("Shared cause", "Общая причина"),
			append(cause, field(w.say("First sender", "Первый отправитель"), name(sample.Agent)))...)
		w.refusal(sample)
		return
	}

	w.Title = w.stormCount(s).String()
	split := []struct {
		tone  Tone
		title string
		count int
	}{
		{Safe, w.say("Changed nothing", "Ничего не изменили"), t.Unchanged},
		{Changed, w.say("Changed something", "Что-то изменили"), t.Changed},
		{Unknown, w.say("May have changed something", "Могли что-то изменить"), t.Unknown},
	}
	var lines []Line
	for _, part := range split {
		tone := Neutral
		if part.count > 0 {
			tone, w.Tone = part.tone, part.tone
			if w.Glance != "" {
				w.Glance += " · "
			}
			w.Glance += part.title + ": " + strconv.Itoa(part.count)
		}
		lines = append(lines, line(tone, label(part.title+": "), plain(strconv.Itoa(part.count))))
	}
	if t.Waiting == 0 {
		w.Tone = Closed
	}
	w.add(Lead, "", append(lines, w.stormState(s))...)
	w.respond()
	if c := sample.Card; c != nil {
		cause = append(cause, field(w.say("The first card says", "В первой карточке"), quote(c.Reason.Summary)).at(core))
	}
	w.add(Body, w.say("Shared cause", "Общая причина"), cause...)
	if !w.n.ReadOnly {
		w.add(Body, w.say("What to do", "Что делать"), w.stormAdvice(t)...)
	}
}

func (w *writer) stormCount(s *notify.Storm) Line {
	if s.Refusals {
		return line(Neutral, plain(w.Language.Count(s.Tally.Total, i18n.Noun{
			One: "event refused", Other: "events refused", RuOne: "событие не принято", RuFew: "события не приняты", RuMany: "событий не принято",
		})+w.say(" for one cause", " по одной причине")))
	}
	return line(Neutral, plain(w.Language.Count(s.Tally.Total, i18n.Noun{
		One: "card", Other: "cards", RuOne: "карточка", RuFew: "карточки", RuMany: "карточек",
	})+w.say(" with one cause", " с одной причиной")))
}

func (w *writer) stormState(s *notify.Storm) Line {
	t := s.Tally
	switch {
	case s.Refusals:
		return line(Caution, label(w.say("Events are being refused", "События не принимаются")))
	case t.Waiting == 0:
		return line(Closed, label(w.say("Nothing waits for an answer any more", "Ответа больше никто не ждёт")))
	}
	spans := []Span{label(w.say("Waiting for an answer: ", "Ждут ответа: ")), plain(strconv.Itoa(t.Waiting))}
	if owner := person(s.Owner); owner.Text != "" {
		spans = append(spans, plain(w.say(" · claimed by ", " · в работе у ")), owner)
	}
	if t.Unclaimed > 0 {
		spans = append(spans, plain(w.say(" · unclaimed: ", " · никем не взяты: ")+strconv.Itoa(t.Unclaimed)))
	}
	return line(Neutral, spans...)
}

func (w *writer) stormAdvice(t notify.Tally) []Line {
	var advice []string
	if t.Continuable > 0 {
		n := strconv.Itoa(t.Continuable)
		advice = append(advice,
			w.say("Fix the shared cause.", "Устраните общую причину."),
			w.say("Let the "+n+" that changed nothing continue, in one action.", "Одним действием разрешите продолжить тем, кто ничего не изменил ("+n+")."))
	}
	if rest := t.Waiting - t.Continuable; rest > 0 {
		n := strconv.Itoa(rest)
		advice = append(advice, w.say(
			"Answer "+n+" one by one. A card that changed something, may have, or asks for approval or input is never answered in bulk.",
			"Ответьте по отдельности ("+n+"). На карточку, где есть или возможны изменения либо нужны одобрение или данные, нельзя ответить массово."))
	}
	lines := make([]Line, len(advice))
	for i, text := range advice {
		lines[i] = line(Neutral, plain(text)).marked(strconv.Itoa(i+1) + ".")
	}
	return lines
}
