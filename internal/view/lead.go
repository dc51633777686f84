package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	// namedSteps is how many steps of one effect the lead spells out. Of more it
	// gives the numbers, in at most maxRanges runs.
	namedSteps = 2
	maxRanges  = 6
	maxDeed    = 70
	// maxOverlaps is how many other cards the lead names before it counts the rest.
	maxOverlaps = 3
)

// lead writes what a reader must know even if they read nothing else.
func (w *writer) lead(h *card.Handoff, effects []Tone) {
	var changed, unknown []card.Action
	for i, a := range h.Card.Actions {
		switch effects[i] {
		case Changed:
			changed = append(changed, a)
		case Unknown:
			unknown = append(unknown, a)
		}
	}

	var lines []Line
	var glance []string
	if len(changed) > 0 {
		title := w.say("Already changed", "Уже изменено")
		w.Tone, glance = Changed, append(glance, title+": "+w.Language.Count(len(changed), stepNoun))
		lines = append(lines, w.effect(Changed, title, changed)...)
	}
	if len(unknown) > 0 {
		title := w.say("May have changed", "Могло измениться")
		w.Tone, glance = Unknown, append(glance, title+": "+w.Language.Count(len(unknown), stepNoun))
		lines = append(lines, w.effect(Unknown, title, unknown)...)
	}
	risk := len(lines) > 0
	if !risk {
		title, basis := w.say("Nothing changed", "Ничего не изменено"), w.say(", going by the agent's steps", ", судя по шагам агента")
		if len(effects) == 0 {
			basis = w.say(": the agent lists no actions", ": агент не указал ни одного действия")
		}
		w.Tone, glance = Safe, append(glance, title)
		lines = append(lines, line(Safe, label(title), plain(basis)))
	}
	if n := len(h.Card.DoNotRepeat); n > 0 {
		glance = append(glance, w.Language.Count(n, banNoun))
		lines = append(lines, line(Ban, label(w.Language.Count(n, banNoun)),
			plain(w.say(": read “Do not repeat” before you act", ": сначала прочитайте раздел «Не повторять»"))))
	} else if risk && !h.State.Closed() {
		lines = append(lines, line(Caution, plain(w.say(
			"No bans are given, but running it all again may not be safe.",
			"Запреты не указаны, но повторять всё заново может быть опасно."))))
	}
	w.Glance = strings.Join(glance, " · ")

	state := w.state(h)
	if h.State.Closed() {
		w.Glance, w.Tone = state.String(), state.Tone
		lines = slices.Insert(lines, 0, state)
	} else {
		lines = append(append(append(lines, w.stale(h.Snapshot)), w.overlaps(h.Overlaps)...), state)
	}
	w.add(Lead, "", append(lines, w.earlier(h.Earlier)...)...)
}

// effect names the steps that had one effect.
func (w *writer) effect(tone Tone, title string, steps []card.Action) []Line {
	if len(steps) > namedSteps {
		return []Line{line(tone, label(title+": "), plain(w.Language.Count(len(steps), stepNoun)+" ("+ranges(steps)+")"))}
	}
	spans := []Span{label(title + ": ")}
	for i, a := range steps {
		if i > 0 {
			spans = append(spans, plain("; "))
		}
		deed := w.deed(a)
		deed.Text = truncate.Runes(Sanitize(deed.Text), maxDeed)
		spans = append(spans, plain(w.say("step ", "шаг ")+strconv.Itoa(a.Step)+" — "), deed)
	}
	return []Line{line(tone, spans...).ranked(headline)}
}

// ranges writes step numbers as "1–4, 7, 9–12".
func ranges(steps []card.Action) string {
	var runs []string
	for i := 0; i < len(steps); i++ {
		if len(runs) == maxRanges {
			runs = append(runs, "…")
			break
		}
		run, first := strconv.Itoa(steps[i].Step), i
		for i+1 < len(steps) && steps[i+1].Step == steps[i].Step+1 {
			i++
		}
		if i > first {
			run += "–" + strconv.Itoa(steps[i].Step)
		}
		runs = append(runs, run)
	}
	return strings.Join(runs, ", ")
}

func (w *writer) stale(s *card.Snapshot) Line {
	if s == nil || s.TakenAt.IsZero() || w.n.StaleAfter <= 0 || w.n.Now.Sub(s.TakenAt) <= w.n.StaleAfter {
		return Line{}
	}
	age := w.Language.Age(w.n.Now.Sub(s.TakenAt))
	return line(Caution, label(w.say("Stale snapshot: ", "Снимок устарел: ")),
		plain(w.say(age+" old. Check the current state first.", "ему "+age+". Сначала проверьте текущее состояние.")))
}

func (w *writer) overlaps(overlaps []card.Overlap) []Line {
	var lines []Line
	for _, o := range overlaps[:min(len(overlaps), maxOverlaps)] {
		l := line(Caution, label(w.say("Also in another card: ", "Есть и в другой карточке: ")),
			code(o.Ref), plain(" ("), name(o.ID), plain(")"))
		switch {
		case o.LaterVersion != "":
			l = line(Caution, label(w.say("Changed since: ", "С тех пор изменилось: ")), code(o.Ref),
				plain(w.say(" was later seen at version ", " позже видели в версии ")), code(o.LaterVersion),
				plain(w.say(" (card ", " (карточка ")), name(o.ID), plain(")"))
		case o.Open:
			l.Spans[0] = label(w.say("Also in another open card: ", "Есть и в другой открытой карточке: "))
		}
		lines = append(lines, l.ranked(core))
	}
	if rest := len(overlaps) - maxOverlaps; rest > 0 {
		lines = append(lines, line(Caution, plain(w.say("More overlaps with other cards: ", "Ещё пересечений с другими карточками: ")+strconv.Itoa(rest))))
	}
	return lines
}
