package view

import (
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	// namedSteps is how many steps of one effect the lead spells out. Of more it
	// gives the numbers, in at most maxRanges runs.
	namedSteps  = 2
	maxRanges   = 6
	maxStepText = 70
	// leadBans is how many bans stand in the lead. The body has the rest.
	leadBans = 3
	// maxOverlaps is how many other cards the lead names before it counts the rest.
	maxOverlaps = 3
)

// lead writes what a reader must know even if they read nothing else.
func (w *writer) lead(h *card.Handoff, effects []Tone) {
	closed := h.State.Closed()
	if closed {
		w.status(h)
	} else {
		w.add(Lead, "", w.earlierUnreported(h))
		w.approvals(h)
	}
	w.impact(h, effects)
	w.bans(h)
	if closed {
		news := w.progress(h)
		w.Glance, w.Tone = news.String(), news.Tone
	} else {
		w.add(Lead, "", w.askDetails(h)...)
		w.add(Lead, "", append([]Line{w.stale(h.Snapshot)}, w.overlaps(h.Overlaps)...)...)
		w.add(Lead, "", w.state(h))
	}
	w.add(Lead, "", append(w.earlier(h), w.group(h.Group))...)
}

// impact says what the agent has changed or may have, and sets the glance and the tone.
func (w *writer) impact(h *card.Handoff, effects []Tone) {
	var lines []Line
	var glance []string
	for _, tone := range []Tone{Changed, Unknown} {
		var steps []card.Action
		for i, a := range h.Card.Actions {
			if effects[i] == tone {
				steps = append(steps, a)
			}
		}
		if len(steps) == 0 {
			continue
		}
		title := w.say("Already changed", "Уже изменено")
		if tone == Unknown {
			title = w.say("May have changed", "Могло измениться")
		}
		summary, l := title+": "+w.Language.Count(len(steps), stepNoun), w.effect(tone, title, steps)
		if listsNoSteps(h.Card.Actions) {
			summary = w.say("Changes unknown", "Изменения неизвестны")
			l = line(tone, label(summary), plain(w.say(": the agent does not say what it has done", ": агент не сообщает, что уже сделал")))
		}
		w.Tone, glance, lines = tone, append(glance, summary), append(lines, l)
	}
	// Once the agent has acted on the answer, "nothing changed" would mislead.
	if actedOn := !h.ConsumedAt.IsZero() || h.Report != nil || len(h.EarlierUnreported) > 0; len(lines) == 0 && !actedOn {
		title, basis := w.say("Nothing changed", "Ничего не изменено"), w.say(", going by the agent's steps", ", судя по шагам агента")
		if len(effects) == 0 {
			basis = w.say(": the agent lists no actions", ": агент не указал ни одного действия")
		}
		w.Tone = Safe
		if h.Card.Ask != nil { // Neither the words nor a green lock screen may suggest that the call is harmless.
			title, w.Tone = w.say("Nothing changed before this ask", "До этого запроса ничего не изменено"), Neutral
		}
		glance = append(glance, title)
		lines = append(lines, line(Safe, label(title), plain(basis)))
	}
	if n := len(h.Card.DoNotRepeat); n > 0 {
		glance = append(glance, w.Language.Count(n, banNoun))
	}
	w.Glance = strings.Join(glance, separator)
	w.add(Lead, "", lines...)
}

// bans quotes the first bans, or warns that there are none though something changed.
func (w *writer) bans(h *card.Handoff) {
	bans := h.Card.DoNotRepeat
	// An ask is about its own call, and nobody is asked to run the task again.
	mayBeRerun := h.Card.Ask == nil && !h.State.Closed()
	if len(bans) == 0 && mayBeRerun && w.Tone != Safe {
		w.add(Lead, "", line(Caution, plain(w.say(
			"No bans are given, but running it all again may not be safe.",
			"Запреты не указаны, но повторять всё заново может быть опасно."))))
	}
	first := bullets(Ban, ban, bans[:min(len(bans), leadBans)])
	for i := range first {
		// A ban may be a bare "Charge the card", which must not read as an instruction.
		if len(first[i].Spans) > 0 {
			first[i] = line(Ban, label(w.say("Do not repeat: ", "Не повторять: ")), first[i].Spans[0]).at(ban)
		}
	}
	w.addList(Lead, "", first)
	if rest := len(bans) - leadBans; rest > 0 {
		w.add(Lead, "", line(Ban, label(w.Language.Sayf("%d more under “Do not repeat”", "Ещё %d — в разделе «Не повторять»", rest))))
	}
}

// effect names the steps that had one effect.
func (w *writer) effect(tone Tone, title string, steps []card.Action) Line {
	if len(steps) > namedSteps {
		return line(tone, label(title+": "), plain(w.Language.Count(len(steps), stepNoun)+" ("+ranges(steps)+")"))
	}
	spans := []Span{label(title + ": ")}
	for i, a := range steps {
		if i > 0 {
			spans = append(spans, plain("; "))
		}
		description := w.describe(a)
		description.Text = truncate.Runes(Sanitize(description.Text), maxStepText)
		spans = append(spans, plain(w.say("step ", "шаг ")+strconv.Itoa(a.Step)+" — "), description)
	}
	return line(tone, spans...).at(headline)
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
		lines = append(lines, l.at(core))
	}
	if rest := len(overlaps) - maxOverlaps; rest > 0 {
		lines = append(lines, line(Caution, plain(w.say("More overlaps with other cards: ", "Ещё пересечений с другими карточками: ")+strconv.Itoa(rest))))
	}
	return lines
}
