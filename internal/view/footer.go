package view

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// invitesAnswer reports whether the card waits, and the reader may answer it.
func (w *writer) invitesAnswer() bool {
	return w.n.Handoff != nil && !w.n.Handoff.State.Closed() && !w.n.ReadOnly && !w.n.Moved
}

// respond writes the link to the page or, without one, the command that does the same.
func (w *writer) respond() {
	h := w.n.Handoff
	title, command := w.say("Open the card", "Открыть карточку"), Line{}
	switch {
	case w.n.Storm != nil:
		title, command = w.say("Open the list", "Открыть список"), line(Neutral, plain(w.say("To list them: ", "Список: ")), name("handoff list"))
	case h.State == card.StateRefused:
		title = w.say("Open the record", "Открыть запись")
	case w.invitesAnswer():
		title = w.say("Open the card to answer", "Открыть карточку и ответить")
		if hasCall(h) {
			title = w.say("Open the card to approve or reject", "Открыть и одобрить или отклонить")
		}
		command = line(Neutral, plain(w.say("To answer from a terminal: ", "Ответить из терминала: ")), resolveCommand(h))
	case !h.State.Closed():
		w.add(Lead, "", line(Neutral, aside(w.say("For your information: others answer this card.", "Для сведения: на эту карточку отвечают другие."))))
	}
	if page := link(title, w.n.Link); page.Text != "" {
		w.add(Respond, "", line(Neutral, page))
	} else {
		w.add(Respond, "", command)
	}
}

func showCommand(h *card.Handoff) Span { return code("handoff show " + name(h.ID).Text) }

func resolveCommand(h *card.Handoff) Span {
	command := fmt.Sprintf("handoff resolve %s --revision %d --decision …", name(h.ID).Text, h.Revision)
	if h.Card != nil && h.Card.Ask != nil && len(h.Card.Ask.Fields) > 0 {
		command += " --set " + name(h.Card.Ask.Fields[0].Name).Text + "=…"
	}
	return code(command)
}

// footer writes the small print, and prepares the note on where the whole text can be had.
func (w *writer) footer() {
	var lines []Line
	switch h, s := w.n.Handoff, w.n.Storm; {
	case s != nil:
		w.shortenedNote = line(Neutral, plain(w.say("Shortened to fit.", "Текст сокращён.")))
		lines = []Line{line(Neutral, plain(w.say("Storm ", "Шторм ")), name(s.ID), plain(w.say(" · since ", " · с ")+moment(s.Since)))}
	case h != nil:
		w.shortenedNote = line(Neutral, plain(w.say("Shortened to fit. The link opens all of it.", "Текст сокращён. Полностью — по ссылке.")))
		if link("page", w.Link).Text == "" {
			w.shortenedNote = line(Neutral, plain(w.say("Shortened to fit. All of it: ", "Текст сокращён. Полностью: ")), showCommand(h))
		}
		lines = w.smallPrint(h)
	}
	if w.Shortened {
		lines = slices.Insert(lines, 0, w.shortenedNote)
	}
	w.add(Footer, "", lines...)
}

func (w *writer) smallPrint(h *card.Handoff) []Line {
	identity := line(Neutral, plain(w.say("Card ", "Карточка ")), name(h.ID))
	if h.State == card.StateRefused {
		identity = line(Neutral, plain(w.say("Record ", "Запись ")), name(h.ID), plain(separator+moment(h.OpenedAt)))
	} else if h.Revision > 1 {
		identity.Spans = append(identity.Spans, plain(w.say(", revision ", ", редакция ")+strconv.Itoa(h.Revision)))
	}
	if h.Erased || h.Card == nil {
		return []Line{identity}
	}
	if agent := name(h.Agent); agent.Text != "" {
		identity.Spans = append(identity.Spans, plain(w.say(" · agent ", " · агент ")), agent)
	}
	if IsNote(w.n) {
		return []Line{identity}
	}

	var lines []Line
	if s := h.Snapshot; s != nil {
		title := w.say("Snapshot of ", "Снимок на ")
		if s.TimeSource == "received_at" {
			title = w.say("Snapshot undated, received ", "Снимок без даты, получен ")
		}
		lines = append(lines, line(Neutral, link(w.say("Runbook", "Инструкция"), s.Runbook)), line(Neutral, plain(title+moment(s.TakenAt))))
	}
	lines = append(lines, identity, smallList(w.say("Labels: ", "Метки: "), w.labelPairs(labelsOf(h))))
	masked := 0
	for _, m := range h.Masked {
		masked += m.Count
	}
	if masked > 0 {
		lines = append(lines, line(Neutral, plain(w.say("Sensitive values masked: ", "Скрыто чувствительных значений: ")+strconv.Itoa(masked))))
	}
	return append(lines, smallList(w.say("Not delivered to: ", "Не доставлено: "), h.Undelivered))
}

// labelPairs lists labels as "key=value". A message leaves out those that its tags show.
func (w *writer) labelPairs(labels map[string]string) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		isTag := (key == environmentKey(labels) || key == urgencyKey) && len(labels[key]) <= maxTag
		if !w.compact || !isTag {
			pairs = append(pairs, key+"="+labels[key])
		}
	}
	return pairs
}

// smallList is a line of the footer, which never grows long.
func smallList(title string, items []string) Line {
	if len(items) == 0 {
		return Line{}
	}
	return line(Neutral, plain(title), quote(truncate.Runes(Sanitize(strings.Join(items, ", ")), 300))).at(prose)
}
