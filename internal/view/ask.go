package view

import (
	"maps"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	// maxGroup is how many other asks of a group are named before the rest are counted.
	maxGroup = 5
	// maxOldValue bounds a value that has been replaced.
	maxOldValue = 120
)

// hasCall reports whether a card asks for the approval of a call.
func hasCall(h *card.Handoff) bool {
	return h.Card != nil && h.Card.Ask != nil && h.Card.Ask.Tool != ""
}

// ask writes what is asked: the title, unless the topic has all of it, and the call.
// Once the call is approved with values, it is shown with them.
func (w *writer) ask(h *card.Handoff) {
	ask := h.Card.Ask
	if ask == nil {
		return
	}
	if title := quote(form.Visible(ask.Title)); title.Text != w.Topic {
		w.add(Ask, "", line(Neutral, title).at(call))
	}
	w.callNote = w.callOmitted(h)
	if ask.Tool == "" {
		return
	}
	heading := w.say("The call", "Вызов")
	if a := h.Answer; a != nil && a.Decision == card.DecisionContinue && a.Values != "" {
		heading = w.say("The call, as approved", "Вызов в одобренном виде")
		ask = &card.Ask{Tool: ask.Tool, Arguments: form.Overlay(ask.Arguments, a.Values.Map())}
	}
	lines := []Line{line(Neutral, exact(form.Visible(ask.Tool))).at(call)}
	for _, argument := range form.Lines(ask) {
		lines = append(lines, line(Neutral, exact(argument.Path), plain(": "), exact(argument.Value)).at(call))
	}
	w.add(Call, heading, lines...)
}

// callOmitted says where to read an ask that a message has no room for.
func (w *writer) callOmitted(h *card.Handoff) Line {
	spans := []Span{label(w.say("The ask is too long to show here. ", "Запрос слишком длинный для сообщения. "))}
	if hasCall(h) {
		spans = []Span{label(w.say("Too long to show here: ", "Слишком длинный для сообщения: ")), name(form.Visible(h.Card.Ask.Tool)), plain(". ")}
	}
	if w.invitesAnswer() {
		spans = append(spans, plain(w.say("It can be approved only where it is shown whole. ", "Одобрить его можно только там, где он показан целиком. ")))
	}
	if page := link(w.say("Read all of it", "Прочитать целиком"), w.n.Link); page.Text != "" {
		return line(Caution, append(spans, page)...)
	}
	return line(Caution, append(spans, plain(w.say("To read it: ", "Прочитать: ")), showCommand(h))...)
}

// askDetails says what a waiting ask lets a person give, for whom it acts, and when it ends.
func (w *writer) askDetails(h *card.Handoff) []Line {
	ask := h.Card.Ask
	if ask == nil {
		return nil
	}
	var required, optional, editable []Span
	for _, f := range form.Fields(ask) {
		title := quote(truncate.Runes(Sanitize(f.Label()), maxName))
		switch {
		case f.Required:
			required = append(required, title)
		case f.Edits:
			editable = append(editable, title)
		default:
			optional = append(optional, title)
		}
	}
	lines := []Line{
		listField(w.say("To fill in", "Нужно указать"), required).at(core),
		listField(w.say("Optional", "Можно указать"), optional).at(useful),
		listField(w.say("Can be edited", "Можно изменить"), editable).at(useful),
		field(w.say("Requested by", "По запросу"), quote(form.Visible(ask.RequestedBy))).at(core),
	}
	if s := h.Snapshot; s != nil && !s.ReceivedAt.IsZero() && ask.Expiry() > 0 {
		lines = append(lines, field(w.say("Expires by", "Истекает не позже"), plain(moment(s.ReceivedAt.Add(ask.Expiry())))))
	}
	return lines
}

// listField is like [field] for several values.
func listField(title string, values []Span) Line {
	if len(values) == 0 {
		return Line{}
	}
	return line(Neutral, append([]Span{label(title + ": ")}, joined(values, ", ")...)...)
}

// group names the other asks of a card's group.
func (w *writer) group(members []card.GroupMember) Line {
	if len(members) == 0 {
		return Line{}
	}
	spans := []Span{label(w.say("Asked together with: ", "Запрошено вместе с: "))}
	for i, m := range members[:min(len(members), maxGroup)] {
		if i > 0 {
			spans = append(spans, plain("; "))
		}
		spans = append(spans, quote(truncate.Runes(Sanitize(form.Visible(m.Title)), maxTopic)), plain(" ("), name(m.ID), plain(")"))
	}
	if rest := len(members) - maxGroup; rest > 0 {
		spans = append(spans, plain(w.Language.Sayf("; and %d more", "; и ещё %d", rest)))
	}
	return line(Neutral, spans...).at(core)
}

// Values lists what a person changed or filled in, a line for each value in the order
// of the ask's fields. A changed argument reads "amount: 400 → 40".
func Values(ask *card.Ask, given card.Values) []Line {
	values := given.Map()
	var lines []Line
	for _, f := range form.Fields(ask) {
		value, ok := values[f.Name]
		if !ok {
			continue
		}
		delete(values, f.Name)
		text := form.Text(value)
		l := change(form.Visible(f.Name), f.Current, text)
		for _, choice := range f.Choices {
			if choice.Value == text && choice.Title != "" {
				l = line(Neutral, append(l.Spans, plain(" ("), quote(form.Visible(choice.Title)), plain(")"))...).marked(bullet).at(core)
			}
		}
		lines = append(lines, l)
	}
	// An answer to an earlier revision may name fields that this one lacks.
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, change(form.Visible(name), "", form.Text(values[name])))
	}
	return lines
}

// change shows a value, after the one that it replaces if that differs.
func change(path, before, after string) Line {
	spans := []Span{exact(path), plain(": ")}
	if before != "" && before != after {
		spans = append(spans, exact(truncate.Runes(before, maxOldValue)), plain(" → "))
	}
	return line(Neutral, append(spans, exact(after))...).marked(bullet).at(core)
}
