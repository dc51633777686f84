package state

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/problem"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	maxQuote  = 200
	maxListed = 12
)

// Describe says in plain words what a record means. The words quote cards and
// people, so they are untrusted text that the caller has to escape.
func (r *Record) Describe(language i18n.Language) string {
	d := &description{Record: r, Language: language, b: r.Data()}
	r.Type.row().describe(d)
	switch {
	case r.Type == Foreign || r.Body != nil:
	case r.HasBody():
		d.add("Its data is damaged.", "Данные повреждены.")
	default:
		d.add("Its text has been erased.", "Текст стёрт.")
	}
	return strings.Join(d.sentences, " ")
}

// description gathers the sentences about one record.
type description struct {
	*Record
	i18n.Language
	b         *Body
	sentences []string
}

func (d *description) add(en, ru string, args ...any) {
	d.sentences = append(d.sentences, d.Sayf(en, ru, args...))
}

func (d *description) via() string {
	switch d.Via {
	case "":
		return ""
	case ViaSlack:
		return d.Say(" in Slack", " в Slack")
	case ViaInbox:
		return d.Say(" in the inbox", " во входящих")
	case ViaEmail:
		return d.Say(" through a mailed link", " по ссылке из письма")
	}
	return d.Sayf(" over %s", " через %s", strings.ToUpper(d.Via))
}

func (d *description) opened() {
	d.add("Received from %s%s.", "Получена от %s%s.", d.Agent, d.via())
	d.event()
}

func (d *description) revised() {
	d.add("Revision %d received from %s%s; it ends any claim and needs a new answer.",
		"Получена редакция %d от %s%s; её нужно заново взять в работу и ответить.", d.Revision, d.Agent, d.via())
	d.event()
}

func (d *description) refused() {
	d.add("Refused an event from %s%s.", "Отклонено событие от %s%s.", d.Agent, d.via())
	d.event()
}

func (d *description) duplicate() {
	if d.b.Superseded {
		d.add("An event from %s came%s after a later one, and changed nothing.", "Событие от %s пришло%s после более нового и ничего не изменило.", d.Agent, d.via())
		return
	}
	d.add("%s sent the same again%s, which changed nothing.", "Повтор от %s%s; ничего не изменилось.", d.Agent, d.via())
}

func (d *description) withdrawn() {
	switch {
	case !d.Actor.IsZero():
		d.add("Withdrawn by %s%s.", "Отозвана: %s%s.", d.Actor, d.via())
	case d.Revision == 0:
		d.add("Withdrawn by %s%s, before the card had come.", "Отозвана агентом %s%s раньше, чем пришла.", d.Agent, d.via())
	default:
		d.add("Withdrawn by %s%s.", "Отозвана агентом %s%s.", d.Agent, d.via())
	}
	d.event()
}

// event describes what an event held, and what the pipeline made of it.
func (d *description) event() {
	if c := d.b.Card; c != nil {
		d.add("Goal: %s.", "Цель: %s.", quote(c.Goal))
		d.add("Stopped on %s.", "Причина остановки: %s.", strings.TrimSuffix(c.Reason.Code+", "+quote(c.Reason.Summary), ", “”"))
		d.ask(c.Ask)
	}
	d.impact()
	d.findings()
	d.routing()
	if d.Team != "" {
		d.add("It is for the team %s.", "Она для команды %s.", d.Team)
	}
	if d.Overtaken {
		d.add("Its withdrawal had come first, so it is closed.", "Отзыв пришёл раньше, поэтому она закрыта.")
	}
}

func (d *description) impact() {
	s := d.b.Snapshot
	switch {
	case d.Impact == card.ImpactNone:
		d.add("The agent had changed nothing.", "Агент ничего не изменил.")
	case s != nil:
		if len(s.ChangedSteps) > 0 {
			d.add("Steps that made changes: %s.", "Шаги, внёсшие изменения: %s.", listOf(s.ChangedSteps, strconv.Itoa))
		}
		if len(s.UnknownSteps) > 0 {
			d.add("Steps of unknown effect: %s.", "Шаги с неизвестным результатом: %s.", listOf(s.UnknownSteps, strconv.Itoa))
		}
	case d.Impact == card.ImpactChanged:
		d.add("The agent had made changes.", "Агент внёс изменения.")
	case d.Impact == card.ImpactUnknown:
		d.add("The agent may have made changes.", "Агент мог внести изменения.")
	}
}

func (d *description) findings() {
	rule := func(p card.Problem) string { return p.Rule }
	if len(d.b.Errors) > 0 {
		d.add("Why: %s.", "Причина: %s.", quote(strings.TrimSuffix(problem.Sentence(d.Language, d.b.Errors[0]), ".")))
	}
	if len(d.b.Errors) > 1 {
		d.add("Also wrong: %s.", "Ошибки есть и здесь: %s.", listOf(d.b.Errors[1:], func(p card.Problem) string { return cmp.Or(p.Path, p.Rule) }))
	}
	if len(d.b.Repairs) > 0 {
		d.add("Repaired: %s.", "Исправлено: %s.", listOf(d.b.Repairs, rule))
	}
	if len(d.b.Masked) > 0 {
		d.add("Masked: %s.", "Скрыто: %s.", listOf(d.b.Masked, func(m card.Masked) string { return d.Sayf("%s in %s", "%s в %s", m.Kind, m.Path) }))
	}
	if len(d.b.Warnings) > 0 {
		d.add("Warnings: %s.", "Предупреждения: %s.", listOf(d.b.Warnings, rule))
	}
}

func (d *description) routing() {
	r := d.b.Routing
	if r == nil || len(r.To) == 0 {
		return
	}
	d.add("Routed to %s by rule %s of configuration %s.", "Направлена в %s по правилу %s конфигурации %s.", list(r.To), list(r.Routes), r.Version)
	d.requirements(r.Requirements)
	for _, step := range r.Timers.Escalate {
		d.add("Goes to %[2]s if unclaimed after %[1]s.", "Если за %s её не возьмут, уйдёт в %s.", step.After, list(step.To))
	}
	if r.Timers.ExpireAfter > 0 {
		d.add("Expires after %s.", "Истекает через %s.", r.Timers.ExpireAfter)
	}
}

// onStorm reports whether an act was on a storm, which alone has no revision.
func (d *description) onStorm() bool { return d.Revision == 0 }

func (d *description) claimed() {
	if d.onStorm() {
		d.add("%s claimed the storm%s.", "Шторм взят в работу: %s%s.", d.Actor, d.via())
	} else {
		d.add("%s claimed revision %[3]d%[2]s.", "Редакция %[3]d взята в работу: %[1]s%[2]s.", d.Actor, d.via(), d.Revision)
	}
	d.act()
}

func (d *description) released() {
	if d.Actor.IsZero() {
		d.add("The claim was released, as its holder may no longer answer.", "Возвращена в очередь: тот, кто её вёл, больше не может отвечать.")
	} else {
		d.add("%s gave up the claim%s.", "Возвращена в очередь: %s%s.", d.Actor, d.via())
	}
	d.act()
}

func (d *description) resolved() {
	if d.onStorm() {
		d.add("%s%s let those of the storm's cards continue that had changed nothing and had joined by record %d.",
			"%s%s: разрешено продолжить карточкам шторма, которые ничего не изменили и вошли в него до записи %d включительно.", d.Actor, d.via(), d.b.Version)
	} else {
		d.add("%s answered revision %[3]d%[2]s: %[4]s.", "Ответ на редакцию %[3]d, %[1]s%[2]s: %[4]s.", d.Actor, d.via(), d.Revision, d.decision())
	}
	d.act()
	if len(d.Approvers) > 0 {
		d.add("Approved by %s.", "Одобрили: %s.", list(d.Approvers))
	}
}

// act describes what any act of a person may carry.
func (d *description) act() {
	if d.Workspace != "" {
		d.add("They belong to another Slack workspace, %s.", "Этот человек из другого пространства Slack, %s.", d.Workspace)
	}
	d.shown()
	d.values()
	if !d.b.From.IsZero() {
		d.add("%s had held it.", "До этого в работе у %s.", d.b.From)
	}
	if d.b.Storm != "" {
		d.add("This was done for all of storm %s.", "Сделано сразу для шторма %s.", d.b.Storm)
	}
	if d.b.Note != "" {
		d.add("Note: “%s”.", "Комментарий: “%s”.", d.b.Note)
	}
}

func (d *description) decision() string {
	switch d.Decision {
	case card.DecisionContinue:
		return d.Say("continue (the agent may go on)", "continue (агент может продолжать)")
	case card.DecisionDone:
		return d.Say("done (a person finished the job)", "done (работу закончил человек)")
	case card.DecisionReject:
		return d.Say("reject (the agent must not go on)", "reject (продолжать нельзя)")
	}
	return string(d.Decision)
}

func (d *description) escalated() {
	d.add("Nobody had claimed it in time, so it was escalated to %s.", "Никто не взял её вовремя, поэтому она передана в %s.", d.destinations())
}

func (d *description) reminded() {
	if len(d.b.Notifications) == 0 {
		d.add("Claimed but not answered, and there is nowhere to send a reminder.", "Взята в работу, но ответа нет, а напомнить некуда.")
		return
	}
	d.add("Claimed but not answered, so a reminder goes to %s.", "Взята в работу, но ответа нет: напоминание идёт в %s.", d.destinations())
}

func (d *description) expired() {
	if len(d.b.Records) > 0 {
		d.add("The restore in record %s voided its approval, and it is too late for a new answer.",
			"Восстановление из записи %s отменило одобрение, а отвечать заново уже поздно.", d.records())
		return
	}
	d.add("Expired with no answer, which is not an approval.", "Срок истёк без ответа; это не разрешение.")
}

func (d *description) configured() {
	if d.b.Config == nil {
		d.unknown()
		return
	}
	d.add("Configuration %s came into force.", "Вступила в силу конфигурация %s.", d.b.Config.Version)
}

func (d *description) keyed() {
	d.add("Keys were stored, encrypted under secret %s.", "Сохранены ключи, зашифрованные секретом %s.", strings.TrimPrefix(d.Subject, KeysPrefix))
}

func (d *description) rekeyed() {
	d.add("The installation moved to secret %s.", "Установка перешла на секрет %s.", cmp.Or(d.b.SecretChange, &SecretChange{}).Fingerprint)
}

func (d *description) signedOut() {
	d.add("%s signed out.", "Выход из сеанса: %s.", d.Actor)
}

func (d *description) foreign() {
	d.add("Something other than handoff put a message here. It had no effect.", "Это сообщение записал не handoff. Оно ни на что не повлияло.")
}

func (d *description) lost() {
	d.add("A record was lost here to damage on the disk.", "Здесь потеряна запись из-за повреждения диска.")
}

func (d *description) unknown() { d.add("A record of type %s.", "Запись типа %s.", d.Type) }

func (d *description) destinations() string {
	return listOf(d.b.Notifications, func(n Notification) string { return n.To })
}

func (d *description) records() string { return listOf(d.b.Records, sequence) }

func sequence(seq uint64) string { return strconv.FormatUint(seq, 10) }

func quote(text string) string { return "“" + truncate.Runes(text, maxQuote) + "”" }

func list(names []string) string { return listOf(names, func(name string) string { return name }) }

// listOf names the first few distinct items.
func listOf[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items {
		switch n := name(item); {
		case slices.Contains(names, n):
		case len(names) == maxListed:
			return strings.Join(names, ", ") + ", …"
		default:
			names = append(names, n)
		}
	}
	return strings.Join(names, ", ")
}
