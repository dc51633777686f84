package state

import (
	"slices"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// MaxSummary is the most characters that a report's summary may have.
const MaxSummary = 4000

// approval returns the answer that let the act's revision continue.
func (a Act) approval(c *Case) (*Answer, error) {
	if a.Revision < 1 {
		return nil, Errorf(Invalid, "revision_required", "name the revision that was answered", "укажите редакцию, на которую дан ответ").At("revision")
	}
	answer := c.AnswerTo(a.Revision)
	if answer == nil || answer.Decision != card.DecisionContinue {
		return nil, Errorf(Conflict, "not_approved", "revision %d has not been answered with continue", "на редакцию %d нет ответа «продолжить»", a.Revision)
	}
	return answer, nil
}

// consume gives an approval to the first key that asks for it, and to no other.
func (a Act) consume(c *Case) (*Record, error) {
	answer, err := a.approval(c)
	switch {
	case err != nil:
		return nil, err
	case c.Damaged, c.EarlierDamaged && a.Revision < c.Revision:
		return nil, ErrDamaged
	case answer.ConsumeKey != "" && answer.ConsumeKey != a.Key:
		return nil, Errorf(Conflict, "consumed", "another worker has consumed this approval; do not make the call",
			"это одобрение уже использовал другой исполнитель; не выполняйте вызов")
	case answer.Erased:
		return nil, Errorf(Conflict, "erased", "this card has been erased, and with it what was approved; ask again",
			"карточка стёрта вместе с тем, что было одобрено; спросите заново")
	case !answer.ValidUntil.IsZero() && !a.Now.Before(answer.ValidUntil):
		return nil, Errorf(Conflict, "approval_expired", "the ask's expires_after has passed, so this approval no longer holds; ask again",
			"срок expires_after истёк, и одобрение больше не действует; спросите заново")
	case answer.ConsumeKey != "":
		return nil, nil
	case answer.Report != nil:
		return nil, Errorf(Conflict, "consumed", "the call has been reported already; do not make it again", "о вызове уже есть отчёт; не выполняйте его снова")
	}
	r := a.record(c, Consumed, &Body{})
	r.Revision, r.ConsumeKey = a.Revision, a.Key
	return r, nil
}

// report records what came of an approval. Anything but success alerts those who got the card.
func (a Act) report(c *Case) (*Record, error) {
	answer, err := a.approval(c)
	switch {
	case !slices.Contains([]card.Result{card.ResultSuccess, card.ResultFailed, card.ResultPartial, card.ResultUnknown}, a.Result):
		return nil, Errorf(Invalid, "bad_result", "the result must be success, failed, partial or unknown",
			"результатом может быть только success, failed, partial или unknown").At("result")
	case utf8.RuneCountInString(a.Summary) > MaxSummary:
		return nil, Errorf(Invalid, "summary_too_long", "a summary may have %d characters at most", "в итоге может быть не больше %d знаков", MaxSummary).At("summary")
	case err != nil:
		return nil, err
	case answer.Erased: // A late report must not bring the card's text back.
		a.Summary = ""
	}
	if earlier := answer.Report; earlier != nil {
		if earlier.Result == a.Result && earlier.Summary == a.Summary {
			return nil, nil
		}
		return nil, Errorf(Conflict, "reported", "this revision has a different report already: %s", "по этой редакции уже есть другой отчёт: %s", earlier.Result)
	}
	r := a.record(c, Reported, &Body{Summary: a.Summary})
	r.Revision, r.Result = a.Revision, a.Result
	if a.Result != card.ResultSuccess {
		r.Body.Notifications = c.outcomeAlerts()
	}
	return r, nil
}

// outcomeAlerts notifies each destination that the latest revision went to, or is on its way to.
func (c *Case) outcomeAlerts() []Notification {
	var alerts []Notification
	for _, n := range c.Notifications {
		sent := n.Done || c.Pending(n) || len(n.Sent) > 0
		if sent && n.FallbackTo == "" && !slices.ContainsFunc(alerts, func(other Notification) bool { return other.To == n.To }) {
			alerts = append(alerts, Notification{To: n.To, Purpose: notify.Outcome, Mention: n.Mention})
		}
	}
	return alerts
}
