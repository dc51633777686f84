package view

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/notify"
)

// banners say why a notice was sent, where that is not just that a card is new.
func (w *writer) banners() []Line {
	var lines []Line
	h := w.n.Handoff
	waiting := h == nil || !h.State.Closed()
	switch w.n.Purpose {
	case notify.Fallback:
		lines = append(lines, line(Caution, label(w.say("Sent to you as a fallback: ", "Отправлено вам как запасному адресату: ")),
			plain(w.say("we could not reach ", "не удалось доставить в ")), name(w.n.Failed)))
	case notify.Escalation:
		// The message is edited as the card moves on, and must not go on calling for help.
		detail := Span{}
		if h != nil && h.State == card.StateOpen || h == nil && w.n.Storm != nil && w.n.Storm.Tally.Unclaimed > 0 {
			detail = plain(w.say(": nobody has claimed this", ": никто не взял в работу"))
		}
		lines = append(lines, line(Caution, label(w.say("Escalated", "Эскалация")), detail))
	case notify.Reminder:
		l := line(Caution, label(w.say("Reminder: ", "Напоминание: ")), plain(w.say("still no answer", "ответа всё ещё нет")))
		if owner := Owner(w.n); owner.Text != "" {
			l.Spans = append(l.Spans, plain(w.say(" from ", ", в работе у ")), owner,
				plain(w.say(". Answer it, or release it for someone else.", ". Ответьте или освободите карточку.")))
		}
		return []Line{l}
	case notify.FollowUp:
		return nil
	}
	if h != nil && h.Revision > 1 && waiting {
		lines = append(lines, line(Neutral, label(w.say("Revision ", "Редакция ")+strconv.Itoa(h.Revision)+": "), plain(w.say(
			"the agent has updated this card. No earlier claim or answer holds for it.",
			"агент обновил карточку. Прежние ответы и отметка «в работе» на неё не действуют."))))
	}
	return lines
}

// Owner is whoever holds the notice's card or storm. Its text is empty if nobody does.
func Owner(n notify.Notice) Span {
	switch {
	case n.Handoff != nil:
		return person(n.Handoff.Owner)
	case n.Storm != nil:
		return person(n.Storm.Owner)
	}
	return Span{}
}

// state says where a card stands. An answer's note is the line's detail.
func (w *writer) state(h *card.Handoff) Line {
	var l Line
	switch h.State {
	case card.StateClaimed:
		l = line(Neutral, label(w.say("Claimed by ", "В работе у ")), person(h.Owner))
	case card.StateResolved:
		l = line(Closed, label(w.say("Answered", "Ответ дан")))
		if a := h.Answer; a != nil {
			l = line(Closed, label(w.decision(a.Decision)), plain(" — "), person(a.By), aside(", "+moment(a.At))).
				with(field(w.say("Note", "Комментарий"), quote(a.Note)))
		}
	case card.StateWithdrawn:
		l = line(Closed, label(w.say("Withdrawn by the agent", "Отозвана агентом")), plain(w.say(": no answer is needed", ": ответ не нужен")))
	case card.StateExpired:
		l = line(Caution, label(w.say("Expired with no answer", "Срок истёк без ответа")),
			plain(w.say(": the agent may not go on", ": агенту не разрешено продолжать")))
	case card.StateRefused:
		l = line(Neutral, label(w.say("Refused", "Не принята")))
	default:
		l = line(Neutral, label(w.say("Open", "Открыта")), plain(w.say(": nobody has claimed it", ": никто не взял в работу")))
	}
	return l.ranked(status)
}

func (w *writer) decision(d card.Decision) string {
	switch d {
	case card.DecisionContinue:
		return w.say("Continue: the agent may go on", "Продолжить: агенту разрешено")
	case card.DecisionDone:
		return w.say("Done: a person finished the job", "Готово: задачу завершил человек")
	}
	return w.say("Rejected: the agent must not go on", "Отклонено: агенту нельзя продолжать")
}

// earlier lists the answers to earlier revisions, the latest first.
func (w *writer) earlier(answers []card.Answer) []Line {
	lines := make([]Line, 0, len(answers))
	for _, a := range slices.Backward(answers) {
		r := prose
		if len(lines) == 0 {
			r = core
		}
		word := w.say("reject", "отклонить")
		switch a.Decision {
		case card.DecisionContinue:
			word = w.say("continue", "продолжить")
		case card.DecisionDone:
			word = w.say("done", "готово")
		}
		lines = append(lines, line(Neutral,
			label(w.say("Answer to revision ", "Ответ на редакцию ")+strconv.Itoa(a.Revision)+": "),
			plain(word+" — "), person(a.By), aside(", "+moment(a.At)),
		).with(field(w.say("Note", "Комментарий"), quote(a.Note))).ranked(r))
	}
	return lines
}

// footer writes the small print, and notes where the whole text can be had.
func (w *writer) footer() []Line {
	h := w.n.Handoff
	if w.n.Storm != nil {
		return w.stormFooter(w.n.Storm)
	}
	if h == nil {
		return nil
	}
	show := "handoff show " + Sanitize(h.ID)
	w.shortened = line(Neutral, plain(w.say("Shortened to fit. All of it: ", "Текст сокращён. Полностью: ")), name(show))

	open := w.say("Open the card", "Открыть карточку")
	switch {
	case h.State == card.StateRefused:
		open = w.say("Open the record", "Открыть запись")
	case !h.State.Closed():
		open = w.say("Open the card to answer", "Открыть карточку и ответить")
	}
	lines := []Line{line(Neutral, link(open, w.n.Link))}
	if len(lines[0].Spans) > 0 {
		w.shortened = line(Neutral, plain(w.say("Shortened to fit. The link opens all of it.", "Текст сокращён. Полностью — по ссылке.")))
	} else if !h.State.Closed() {
		lines[0] = line(Neutral, plain(w.say("To answer from a terminal: ", "Ответить из терминала: ")), name(fmt.Sprintf("handoff resolve %s --revision %d --decision …", h.ID, h.Revision)))
	}

	identity := line(Neutral, plain(w.say("Card ", "Карточка ")), name(h.ID))
	if h.State == card.StateRefused {
		identity = line(Neutral, plain(w.say("Record ", "Запись ")), name(h.ID), plain(" · "+moment(h.OpenedAt)))
	} else if h.Revision > 1 {
		identity.Spans = append(identity.Spans, plain(w.say(", revision ", ", редакция ")+strconv.Itoa(h.Revision)))
	}
	if h.Erased || h.Card == nil {
		return append(lines, identity)
	}
	if agent := name(h.Agent); agent.Text != "" {
		identity.Spans = append(identity.Spans, plain(w.say(" · agent ", " · агент ")), agent)
	}
	if w.n.Purpose == notify.Reminder || w.n.Purpose == notify.FollowUp {
		return append(lines, identity)
	}
	return append(lines, w.provenance(h, identity)...)
}

func (w *writer) provenance(h *card.Handoff, identity Line) []Line {
	var lines []Line
	labels := h.Card.Labels
	if s := h.Snapshot; s != nil {
		title := w.say("Snapshot of ", "Снимок на ")
		if s.TimeSource == "received_at" {
			title = w.say("Snapshot undated, received ", "Снимок без даты, получен ")
		}
		lines = append(lines, line(Neutral, link(w.say("Runbook", "Инструкция"), s.Runbook)), line(Neutral, plain(title+moment(s.TakenAt))))
		if len(s.Labels) > 0 {
			labels = map[string]string{}
			maps.Copy(labels, h.Card.Labels)
			maps.Copy(labels, s.Labels)
		}
	}
	lines = append(lines, identity)
	if len(labels) > 0 {
		pairs := slices.Sorted(maps.Keys(labels))
		for i, key := range pairs {
			pairs[i] = key + "=" + labels[key]
		}
		lines = append(lines, w.smallList(w.say("Labels: ", "Метки: "), pairs))
	}
	masked := 0
	for _, m := range h.Masked {
		masked += m.Count
	}
	if masked > 0 {
		lines = append(lines, line(Neutral, plain(w.say("Sensitive values masked: ", "Скрыто чувствительных значений: ")+strconv.Itoa(masked))))
	}
	if len(h.Undelivered) > 0 {
		lines = append(lines, w.smallList(w.say("Not delivered to: ", "Не доставлено: "), h.Undelivered))
	}
	return lines
}

// smallList is a line of the footer, which never grows long.
func (w *writer) smallList(title string, items []string) Line {
	return line(Neutral, plain(title), quote(truncate.Runes(Sanitize(strings.Join(items, ", ")), 300))).ranked(prose)
}
