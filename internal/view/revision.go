package view

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
)

// maxAskChanges is how many changes to an ask are listed before the rest are counted.
const maxAskChanges = 10

// revision says that a card was revised, and names the parts that changed. It holds
// no text from the card.
func (w *writer) revision(h *card.Handoff) Line {
	what := w.say("the agent has updated this card.", "агент обновил карточку.")
	if h.Previous != nil && h.Card != nil && !h.Erased {
		what = w.say("nothing visible changed, but a masked value may have.", "видимых изменений нет, но могло измениться скрытое значение.")
		if parts := w.changedParts(h.Previous, h.Card); len(parts) > 0 {
			what = w.Language.Sayf("changes in %s.", "есть правки (%s).", strings.Join(parts, ", "))
			if h.Card.Ask != nil && len(w.askDifferences(h.Previous.Ask, h.Card.Ask)) == 0 {
				what += w.say(" Nothing visible changed in the ask, but a masked value may have.",
					" В запросе видимых изменений нет, но могло измениться скрытое значение.")
			}
		}
	}
	return line(Neutral, label(w.say("Revision ", "Редакция ")+strconv.Itoa(h.Revision)+": "), plain(what),
		aside(w.say(" No earlier claim or answer holds for it.", " Прежние ответы и отметка «в работе» на неё не действуют.")))
}

func (w *writer) changedParts(before, after *card.Card) (names []string) {
	sameStep := func(a, b card.Action) bool { return reflect.DeepEqual(a, b) }
	sameObject := func(a, b card.Object) bool { return a.Ref == b.Ref && a.Version == b.Version }
	for _, part := range []struct {
		name string
		same bool
	}{
		{w.say("the ask", "запрос"), len(w.askDifferences(before.Ask, after.Ask)) == 0},
		{w.say("the goal", "цель"), before.Goal == after.Goal && before.DoneWhen == after.DoneWhen},
		{w.say("constraints", "ограничения"), slices.Equal(before.Constraints, after.Constraints)},
		{w.say("the current state", "текущее состояние"), before.CurrentState == after.CurrentState && slices.EqualFunc(before.Objects, after.Objects, sameObject)},
		{w.say("why it stopped", "причина остановки"), before.Reason == after.Reason},
		{w.say("actions", "действия"), slices.EqualFunc(before.Actions, after.Actions, sameStep)},
		{w.say("artifacts", "артефакты"), slices.Equal(before.Artifacts, after.Artifacts)},
		{w.say("assumptions", "предположения"), slices.Equal(before.Assumptions, after.Assumptions)},
		{w.say("next steps", "следующие шаги"), slices.Equal(before.NextSteps, after.NextSteps)},
		{w.say("verification", "проверка"), before.Verification == after.Verification},
		{w.say("bans", "запреты"), slices.Equal(before.DoNotRepeat, after.DoNotRepeat)},
		{w.say("labels", "метки"), reflect.DeepEqual(before.Labels, after.Labels)},
		{w.say("extra fields", "дополнительные поля"), reflect.DeepEqual(before.Extra, after.Extra)},
	} {
		if !part.same {
			names = append(names, part.name)
		}
	}
	return names
}

// askChanges lists what a revision changed in the ask, as in "amount: 1500 → 15000".
func (w *writer) askChanges(h *card.Handoff) {
	if h.Previous == nil || h.State.Closed() {
		return
	}
	lines := w.askDifferences(h.Previous.Ask, h.Card.Ask)
	if rest := len(lines) - maxAskChanges; rest > 0 {
		lines = append(lines[:maxAskChanges], line(Caution, label(w.Language.Sayf("%d more changes. Read the whole call.", "Ещё изменений: %d. Прочитайте весь вызов.", rest))))
	}
	w.addList(Banner, "", lines)
}

func (w *writer) askDifferences(before, after *card.Ask) (lines []Line) {
	ours := func(text string) Line { return line(Neutral, plain(text)).marked(bullet) }
	switch {
	case before == nil && after == nil:
		return nil
	case before == nil:
		return []Line{ours(w.say("The ask is new.", "Запрос появился впервые."))}
	case after == nil:
		return []Line{ours(w.say("The ask was removed.", "Запрос удалён."))}
	}
	none := w.say("(none)", "(нет)")
	property := func(title, was, is string) {
		if was != is {
			l := change(title, cmp.Or(form.Visible(was), none), cmp.Or(form.Visible(is), none))
			l.Spans[0].Kind = Label // It is not an argument's name.
			lines = append(lines, l)
		}
	}
	property(w.say("Tool", "Инструмент"), before.Tool, after.Tool)
	lines = append(lines, w.argumentDifferences(form.Lines(before), form.Lines(after))...)
	property(w.say("Title", "Заголовок"), before.Title, after.Title)
	property(w.say("Requested by", "По запросу"), before.RequestedBy, after.RequestedBy)
	property(w.say("Expires after", "Срок"), before.ExpiresAfter, after.ExpiresAfter)
	property(w.say("Group", "Группа"), before.Group, after.Group)
	if !reflect.DeepEqual(before.Fields, after.Fields) || !slices.Equal(before.Required, after.Required) {
		lines = append(lines, ours(w.say("The fields of the form changed.", "Изменились поля формы.")))
	}
	return lines
}

func (w *writer) argumentDifferences(before, after []form.Line) (lines []Line) {
	removed := make(map[string]string, len(before))
	for _, l := range before {
		removed[l.Path] = l.Value
	}
	remark := func(l Line, text string) Line {
		l.Spans = append(l.Spans, label(text))
		return l
	}
	for _, l := range after {
		was, existed := removed[l.Path]
		delete(removed, l.Path)
		switch {
		case !existed:
			lines = append(lines, remark(change(l.Path, "", excerpt(l.Value, 0)), w.say(" (new)", " (добавлено)")))
		case was != l.Value:
			at := firstDifference(was, l.Value)
			lines = append(lines, change(l.Path, excerpt(was, at), excerpt(l.Value, at)))
		}
	}
	for _, l := range before {
		if _, gone := removed[l.Path]; gone {
			lines = append(lines, remark(change(l.Path, "", excerpt(l.Value, 0)), w.say(" (removed)", " (удалено)")))
		}
	}
	return lines
}

// firstDifference returns how many characters two texts have in common at their start.
func firstDifference(a, b string) int {
	x, y := []rune(a), []rune(b)
	i := 0
	for i < len(x) && i < len(y) && x[i] == y[i] {
		i++
	}
	return i
}

// excerpt returns a short value whole, and of a long one the part around a character.
func excerpt(value string, at int) string {
	const before, after = 30, 80
	runes := []rune(value)
	if len(runes) <= before+after {
		return value
	}
	start, end := max(at-before, 0), min(at+after, len(runes))
	text := string(runes[start:end])
	if start > 0 {
		text = "…" + text
	}
	if end < len(runes) {
		text += "…"
	}
	return text
}
