package view

import (
	"cmp"
	"maps"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// maxTag bounds a label's value among the tags.
const maxTag = 24

// heading sets the title and the topic, and writes the tags.
func (w *writer) heading(h *card.Handoff) {
	w.Title, w.Topic = w.title(h), topic(h.Card)
	labels := labelsOf(h)
	var spans []Span
	for _, tag := range []struct{ title, value string }{
		{w.say("Environment", "Среда"), labels[environmentKey(labels)]},
		{w.say("Urgency", "Срочность"), labels[urgencyKey]},
		{w.say("Team", "Команда"), h.Team},
	} {
		value := truncate.Runes(Sanitize(tag.value), maxTag)
		if value == "" {
			continue
		}
		if len(spans) > 0 {
			spans = append(spans, plain(separator))
		}
		spans = append(spans, aside(tag.title+": "), code(value))
	}
	w.add(Tags, "", line(Neutral, spans...).at(headline))
}

func topic(c *card.Card) string {
	text := c.Goal
	if c.Ask != nil && c.Ask.Title != "" {
		text = form.Visible(c.Ask.Title)
	}
	return truncate.Runes(Sanitize(text), maxTopic)
}

// Prominent returns the environment and the urgency among some labels, for a list of cards.
func Prominent(labels map[string]string) (values []string) {
	for _, key := range []string{environmentKey(labels), urgencyKey} {
		if value := truncate.Runes(Sanitize(labels[key]), maxTag); value != "" {
			values = append(values, value)
		}
	}
	return values
}

const urgencyKey = "urgency"

func environmentKey(labels map[string]string) string {
	if labels["environment"] == "" {
		return "env"
	}
	return "environment"
}

// labelsOf returns a card's labels, with those from the configuration laid over them.
func labelsOf(h *card.Handoff) map[string]string {
	if h.Snapshot == nil || len(h.Snapshot.Labels) == 0 {
		return h.Card.Labels
	}
	labels := map[string]string{}
	maps.Copy(labels, h.Card.Labels)
	maps.Copy(labels, h.Snapshot.Labels)
	return labels
}

// title says what the agent asks for, or what became of that.
func (w *writer) title(h *card.Handoff) string {
	switch {
	case len(w.earlierFailure(h).Spans) > 0:
		return w.say("An earlier answer did not work out", "По прежнему ответу не всё выполнено")
	case h.State == card.StateResolved:
		return w.answeredTitle(h)
	case h.State == card.StateWithdrawn:
		return w.say("Withdrawn", "Карточка отозвана")
	case h.State == card.StateExpired:
		return w.say("Expired", "Срок истёк")
	case hasCall(h):
		return w.stopTitle(card.CodeApprovalRequired)
	case h.Card.Ask != nil && len(h.Card.Ask.Fields) > 0:
		return w.stopTitle(card.CodeRequiredInputMissing)
	}
	return cmp.Or(w.stopTitle(h.Card.Reason.Code), w.say("Agent stopped", "Агент остановился"))
}

// stopTitle words one of the method's stop conditions. It is empty for any other code.
func (w *writer) stopTitle(code string) string {
	switch code {
	case card.CodePermissionDenied:
		return w.say("Access denied", "Нет доступа")
	case card.CodeApprovalRequired:
		return w.say("Approval needed", "Нужно одобрение")
	case card.CodeRequiredInputMissing:
		return w.say("Information needed", "Нужны данные")
	case card.CodeRetryExhausted:
		return w.say("Out of retries", "Попытки исчерпаны")
	}
	return ""
}

func (w *writer) answeredTitle(h *card.Handoff) string {
	title := w.say("Answered", "Ответ дан")
	if hasCall(h) && h.Answer != nil {
		switch h.Answer.Decision {
		case card.DecisionContinue:
			title = w.say("Approved", "Одобрено")
		case card.DecisionReject:
			title = w.say("Rejected", "Отклонено")
		}
	}
	switch {
	case h.ReportOverdue:
		return title + w.say(", but no report", ", но отчёта нет")
	case h.Report == nil:
		return title
	case h.Report.Result == card.ResultSuccess:
		return title + w.say(" and carried out", ", выполнено")
	case h.Report.Result == card.ResultFailed:
		return title + w.say(", but it failed", ", но не выполнено")
	case h.Report.Result == card.ResultPartial:
		return title + w.say(", but only partly done", ", но выполнено частично")
	}
	return title + w.say(", outcome unknown", ", исход неизвестен")
}
