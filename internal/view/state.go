package view

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// maxApprovers bounds the people, and the teams, that one line names.
const maxApprovers = 10

// banners say why a notice was sent, where that is not just that a card is new.
func (w *writer) banners() []Line {
	var lines []Line
	h := w.n.Handoff
	switch w.n.Purpose {
	case notify.Fallback:
		lines = append(lines, line(Caution, label(w.say("Sent to you as a fallback: ", "Отправлено вам как запасному адресату: ")),
			plain(w.say("we could not reach ", "не удалось доставить в ")), name(w.n.Failed)))
	case notify.Escalation:
		// The message is edited later, and must stop asking for help once someone has the card.
		detail := Span{}
		if w.unclaimed() {
			detail = plain(w.say(": nobody has claimed this", ": никто не взял в работу"))
		}
		lines = append(lines, line(Caution, label(w.say("Escalated", "Эскалация")), detail))
	case notify.Reminder:
		l := line(Caution, label(w.say("Reminder: ", "Напоминание: ")), plain(w.say("still no answer", "ответа всё ещё нет")))
		if owner := Owner(w.n); owner.Text != "" {
			l.Spans = append(l.Spans, plain(w.say(" from ", ", в работе у ")), owner)
			if !w.n.ReadOnly {
				l.Spans = append(l.Spans, plain(w.say(". Answer it, or release it for someone else.", ". Ответьте или освободите карточку.")))
			}
		}
		return []Line{l}
	case notify.FollowUp, notify.Outcome:
		return nil
	}
	if h != nil && !h.RestoredAt.IsZero() && !h.State.Closed() {
		lines = append(lines, line(Caution, label(w.say("Restored from a backup: ", "Восстановлено из резервной копии: ")), plain(w.say(
			"this may have been approved and done already. Check before you answer.",
			"возможно, это уже одобрено и выполнено. Проверьте, прежде чем отвечать."))))
	}
	if h != nil && h.Revision > 1 && !h.State.Closed() {
		lines = append(lines, w.revision(h))
	}
	return lines
}

func (w *writer) unclaimed() bool {
	if h := w.n.Handoff; h != nil {
		return h.State == card.StateOpen
	}
	return w.n.Storm != nil && w.n.Storm.Tally.Unclaimed > 0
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

// Approvers are those who gave a card's answer.
func Approvers(h *card.Handoff) []Span {
	if h == nil || h.Answer == nil {
		return nil
	}
	return answeredBy(h.Answer)
}

func answeredBy(a *card.Answer) []Span {
	if names := a.Approvers.Names(); len(names) > 0 {
		return people(names)
	}
	return []Span{person(a.By)}
}

func people(actors []string) []Span {
	var spans []Span
	for _, actor := range actors[:min(len(actors), maxApprovers)] {
		spans = append(spans, person(actor))
	}
	if len(actors) > maxApprovers {
		spans = append(spans, plain("…"))
	}
	return spans
}

// status writes where a card stands: its approvals so far, or its answer with the
// values given and what came of it.
func (w *writer) status(h *card.Handoff) {
	if !h.State.Closed() {
		w.approvals(h)
	}
	w.add(Lead, "", w.state(h))
	if a := h.Answer; a != nil && h.State == card.StateResolved {
		w.addList(Lead, "", Values(h.Card.Ask, a.Values))
		w.add(Lead, "", w.outcome(h))
	}
}

// progress is the one line with the latest news of a card.
func (w *writer) progress(h *card.Handoff) Line {
	switch failure := w.earlierFailure(h); {
	case len(failure.Spans) > 0:
		return failure.at(status)
	case h.Report != nil || h.ReportOverdue:
		return w.outcome(h)
	case len(h.Approvals) > 0 && !h.State.Closed():
		return w.approvedSoFar(h)
	}
	return w.state(h)
}

// state says whether a card is open, claimed or closed. An answer's note is the line's detail.
func (w *writer) state(h *card.Handoff) Line {
	var l Line
	switch h.State {
	case card.StateClaimed:
		l = line(Neutral, label(w.say("Claimed by ", "В работе у ")), person(h.Owner))
	case card.StateResolved:
		l = line(Closed, label(w.say("Answered", "Ответ дан")))
		if h.Answer != nil {
			l = w.answer(Closed, h.Answer, label(w.decision(h)))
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
	return l.at(status)
}

// answer follows some opening words with who answered and when, and their note.
func (w *writer) answer(tone Tone, a *card.Answer, opening ...Span) Line {
	spans := slices.Concat(opening, []Span{plain(" — ")}, joined(answeredBy(a), ", "), []Span{aside(", " + moment(a.At))})
	l := line(tone, spans...).with(field(w.say("Note", "Комментарий"), quote(a.Note)))
	if a.SecretMasked {
		l = l.with(line(Caution, plain(w.say("A secret in the note was masked, and the agent did not get it.",
			"Секрет в комментарии скрыт, и агент его не получил."))))
	}
	return l
}

func (w *writer) decision(h *card.Handoff) string {
	a := h.Answer
	switch {
	case a.Decision == card.DecisionDone:
		return w.say("Done: a person finished the job", "Готово: задачу завершил человек")
	case a.Decision != card.DecisionContinue:
		return w.say("Rejected: the agent must not go on", "Отклонено: агенту нельзя продолжать")
	case hasCall(h) && a.Values != "":
		return w.say("Approved with changes", "Одобрено с изменениями")
	case hasCall(h):
		return w.say("Approved as asked", "Одобрено без изменений")
	}
	return w.say("Continue: the agent may go on", "Продолжить: агенту разрешено")
}

// approvals writes who has approved a waiting card, with which values, and who has yet to.
func (w *writer) approvals(h *card.Handoff) {
	if len(h.Approvals) > 0 {
		approved, values := w.approvedSoFar(h), Values(h.Card.Ask, h.Approvals[0].Values)
		if len(values) > 0 {
			approved.Spans = append(approved.Spans, plain(w.say(", with these values:", ", со значениями:")))
		}
		w.add(Lead, "", approved)
		w.addList(Lead, "", values)
	}
	awaited := h.Awaited
	if rest := h.ApprovalsNeeded - len(h.Approvals); len(awaited) == 0 && rest > 0 {
		awaited = []card.Awaited{{Count: rest}}
	}
	if len(awaited) == 0 {
		return
	}
	spans := []Span{label(w.say("Still needed: ", "Ещё нужно: "))}
	for i, a := range awaited[:min(len(awaited), maxApprovers)] {
		if i > 0 {
			spans = append(spans, plain("; "))
		}
		spans = append(spans, plain(w.Language.Count(a.Count, approvalNoun)))
		if a.Team != "" {
			spans = append(spans, plain(w.say(" from team ", " от команды ")), name(a.Team))
		}
	}
	w.add(Lead, "", line(Caution, spans...).at(headline))
}

func (w *writer) approvedSoFar(h *card.Handoff) Line {
	names := make([]string, len(h.Approvals))
	for i, a := range h.Approvals {
		names[i] = a.By
	}
	title := w.Language.Sayf("Approved by %d of %d: ", "Одобрили %d из %d: ", len(names), max(h.ApprovalsNeeded, len(names)+1))
	return line(Neutral, append([]Span{label(title)}, joined(people(names), ", ")...)...).at(headline)
}

// outcome says what the agent has done with an answer that let it continue.
func (w *writer) outcome(h *card.Handoff) Line {
	switch {
	case h.Report != nil:
		return w.report(w.say("The agent reports: ", "Отчёт агента: "), h.Report).at(status)
	case h.ReportOverdue:
		return line(Caution, label(w.say("No report from the agent. ", "Агент не отчитался. ")), plain(w.Language.Sayf(
			"It took the answer at %s, and may or may not have acted. Check before anyone repeats it.",
			"Он забрал ответ %s и мог как выполнить действие, так и не выполнить. Проверьте, прежде чем повторять.", moment(h.ConsumedAt))))
	case !h.ConsumedAt.IsZero():
		return line(Neutral, label(w.say("The agent took the answer", "Агент забрал ответ")), aside(", "+moment(h.ConsumedAt)),
			plain(w.say(". No report yet.", ". Отчёта пока нет.")))
	case hasCall(h) && h.Answer != nil && h.Answer.Decision == card.DecisionContinue:
		return line(Neutral, aside(w.say("The agent has not said that it took the answer.", "Агент пока не сообщил, что забрал ответ.")))
	}
	return Line{}
}

// report has the agent's summary as its detail.
func (w *writer) report(title string, r *card.Report) Line {
	tone, result := Caution, w.say("outcome unknown", "исход неизвестен")
	switch r.Result {
	case card.ResultSuccess:
		tone, result = Closed, w.say("succeeded", "выполнено")
	case card.ResultFailed:
		result = w.say("failed", "не удалось")
	case card.ResultPartial:
		result = w.say("partly done", "выполнено частично")
	}
	return line(tone, label(title+result), aside(", "+moment(r.At))).with(field(w.say("Summary", "Итог"), quote(r.Summary)))
}

func (w *writer) earlierReport(r *card.Report) Line {
	return w.report(w.Language.Sayf("Report on revision %d: ", "Отчёт по редакции %d: ", r.Revision), r)
}

// earlierUnreported warns that a call which was approved before may have been made.
func (w *writer) earlierUnreported(h *card.Handoff) Line {
	if len(h.EarlierUnreported) == 0 {
		return Line{}
	}
	return line(Caution, label(w.Language.Sayf("No report on revision %d. ", "Нет отчёта по редакции %d. ", slices.Max(h.EarlierUnreported))), plain(w.say(
		"The agent took that answer, and may have acted. Check before anyone repeats it.",
		"Агент забрал тот ответ и мог выполнить действие. Проверьте, прежде чем повторять."))).at(headline)
}

// earlierFailure words what a [notify.Outcome] notice is about, if that is an earlier
// revision: the last with no report, or with one that is not a success.
func (w *writer) earlierFailure(h *card.Handoff) Line {
	latestFailed := h.ReportOverdue || h.Report != nil && h.Report.Result != card.ResultSuccess
	if w.n.Purpose != notify.Outcome || latestFailed {
		return Line{}
	}
	for _, r := range slices.Backward(h.EarlierReports) {
		if r.Result != card.ResultSuccess && !slices.ContainsFunc(h.EarlierUnreported, func(revision int) bool { return revision > r.Revision }) {
			return w.earlierReport(&r)
		}
	}
	return w.earlierUnreported(h)
}

// earlier lists the answers to earlier revisions and the reports on them, the latest first.
func (w *writer) earlier(h *card.Handoff) []Line {
	type entry struct {
		revision int
		line     Line
	}
	var entries []entry
	for _, a := range slices.Backward(h.Earlier) {
		word := w.say("reject", "отклонить")
		switch a.Decision {
		case card.DecisionContinue:
			word = w.say("continue", "продолжить")
		case card.DecisionDone:
			word = w.say("done", "готово")
		}
		l := w.answer(Neutral, &a, label(w.say("Answer to revision ", "Ответ на редакцию ")+strconv.Itoa(a.Revision)+": "), plain(word))
		for _, value := range Values(nil, a.Values) {
			l = l.with(value)
		}
		entries = append(entries, entry{a.Revision, l})
	}
	for _, r := range h.EarlierReports {
		entries = append(entries, entry{r.Revision, w.earlierReport(&r)})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.revision, a.revision) })
	lines := make([]Line, len(entries))
	for i, e := range entries {
		lines[i] = e.line.at(prose)
		if e.revision == entries[0].revision {
			lines[i] = e.line.at(core)
		}
	}
	return lines
}
