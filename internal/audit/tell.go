package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// Tell says in plain words what a record means, in Russian for "ru" and
// otherwise in English. The words quote cards and people, so they are untrusted
// text that the caller has to escape. A card's records together tell its story.
func Tell(r *journal.Record, language string) string {
	t := &teller{Record: r, b: body(r), russian: language == "ru"}
	switch r.Type {
	case journal.Opened, journal.Revised, journal.Duplicate, journal.Refused, journal.Withdrawn:
		t.event()
	case journal.Claimed, journal.Released, journal.Resolved, journal.Redriven:
		t.act()
	case journal.Escalated, journal.Reminded, journal.Expired:
		t.timer()
	case journal.Delivered, journal.Updated, journal.Noted, journal.Failed, journal.Settled, journal.Gathered:
		t.delivery()
	default:
		t.housekeeping()
	}
	switch {
	case r.Type == journal.Foreign:
	case !r.HasBody() && r.Body == nil:
		t.say("Its text has been erased.", "Текст стёрт.")
	case r.Body == nil:
		t.say("Its data is damaged.", "Данные повреждены.")
	}
	return strings.Join(t.sentences, " ")
}

// teller gathers the sentences about one record. Both wordings stand where they
// are used, so that neither falls behind.
type teller struct {
	*journal.Record
	b         *journal.Body
	russian   bool
	sentences []string
}

func (t *teller) words(en, ru string, args ...any) string {
	if t.russian {
		en = ru
	}
	return fmt.Sprintf(en, args...)
}

func (t *teller) say(en, ru string, args ...any) {
	t.sentences = append(t.sentences, t.words(en, ru, args...))
}

func (t *teller) via() string {
	switch t.Via {
	case "":
		return ""
	case journal.ViaSlack:
		return t.words(" in Slack", " в Slack")
	case journal.ViaInbox:
		return t.words(" in the inbox", " во входящих")
	case journal.ViaEmail:
		return t.words(" through a mailed link", " по ссылке из письма")
	}
	return t.words(" over %s", " через %s", strings.ToUpper(t.Via))
}

func (t *teller) event() {
	switch {
	case t.Type == journal.Opened:
		t.say("Received from %s%s.", "Получена от %s%s.", t.Agent, t.via())
	case t.Type == journal.Revised:
		t.say("Revision %d received from %s%s; it ends any claim and needs a new answer.", "Получена редакция %d от %s%s; её нужно заново взять в работу и ответить.", t.Revision, t.Agent, t.via())
	case t.Type == journal.Refused:
		t.say("Refused an event from %s%s.", "Отклонено событие от %s%s.", t.Agent, t.via())
	case t.Type == journal.Withdrawn && t.Actor != "":
		t.say("Withdrawn by %s%s.", "Отозвана: %s%s.", t.Actor, t.via())
	case t.Type == journal.Withdrawn && t.Revision == 0:
		t.say("Withdrawn by %s%s, before the card had come.", "Отозвана агентом %s%s раньше, чем пришла.", t.Agent, t.via())
	case t.Type == journal.Withdrawn:
		t.say("Withdrawn by %s%s.", "Отозвана агентом %s%s.", t.Agent, t.via())
	case t.b.Superseded:
		t.say("An event from %s came%s after a later one, and changed nothing.", "Событие от %s пришло%s после более нового и ничего не изменило.", t.Agent, t.via())
		return
	default:
		t.say("%s sent the same again%s, which changed nothing.", "Повтор от %s%s; ничего не изменилось.", t.Agent, t.via())
	}
	if c := t.b.Card; c != nil {
		t.say("Goal: %s.", "Цель: %s.", quote(c.Goal))
		t.say("Stopped on %s.", "Причина остановки: %s.", strings.TrimSuffix(c.Reason.Code+", "+quote(c.Reason.Summary), ", “”"))
	}
	t.impact()
	t.findings()
	t.routing()
	if t.Overtaken {
		t.say("Its withdrawal had come first, so it is closed.", "Отзыв пришёл раньше, поэтому она закрыта.")
	}
}

func (t *teller) impact() {
	s := t.b.Snapshot
	switch {
	case t.Impact == card.ImpactNone:
		t.say("The agent had changed nothing.", "Агент ничего не изменил.")
	case s != nil:
		if len(s.ChangedSteps) > 0 {
			t.say("Steps that made changes: %s.", "Шаги, внёсшие изменения: %s.", listOf(s.ChangedSteps, func(n int) string { return fmt.Sprint(n) }))
		}
		if len(s.UnknownSteps) > 0 {
			t.say("Steps of unknown effect: %s.", "Шаги с неизвестным результатом: %s.", listOf(s.UnknownSteps, func(n int) string { return fmt.Sprint(n) }))
		}
	case t.Impact == card.ImpactChanged:
		t.say("The agent had made changes.", "Агент внёс изменения.")
	case t.Impact == card.ImpactUnknown:
		t.say("The agent may have made changes.", "Агент мог внести изменения.")
	}
}

func (t *teller) findings() {
	rule := func(p card.Problem) string { return p.Rule }
	if len(t.b.Errors) > 0 {
		t.say("Why: %s.", "Причина: %s.", quote(strings.TrimSuffix(t.b.Errors[0].Message, ".")))
	}
	if len(t.b.Errors) > 1 {
		t.say("Also wrong: %s.", "Ошибки есть и здесь: %s.", listOf(t.b.Errors[1:], func(p card.Problem) string { return cmp.Or(p.Path, p.Rule) }))
	}
	if len(t.b.Repairs) > 0 {
		t.say("Repaired: %s.", "Исправлено: %s.", listOf(t.b.Repairs, rule))
	}
	if len(t.b.Masked) > 0 {
		t.say("Masked: %s.", "Скрыто: %s.", listOf(t.b.Masked, func(m card.Masked) string { return t.words("%s in %s", "%s в %s", m.Kind, m.Path) }))
	}
	if len(t.b.Warnings) > 0 {
		t.say("Warnings: %s.", "Предупреждения: %s.", listOf(t.b.Warnings, rule))
	}
}

func (t *teller) routing() {
	r := t.b.Routing
	if r == nil {
		return
	}
	t.say("Routed to %s by rule %s of configuration %s.", "Направлена в %s по правилу %s конфигурации %s.", list(r.To), list(r.Routes), r.Version)
	for _, step := range r.Timers.Escalate {
		t.say("Goes to %[2]s if unclaimed after %[1]s.", "Если за %s её не возьмут, уйдёт в %s.", span(step.After), list(step.To))
	}
	if r.Timers.ExpireAfter > 0 {
		t.say("Expires after %s.", "Истекает через %s.", span(r.Timers.ExpireAfter))
	}
}

func (t *teller) act() {
	storm := t.Revision == 0 // Only a storm has none.
	switch {
	case t.Type == journal.Redriven:
		t.redriven()
	case t.Type == journal.Claimed && storm:
		t.say("%s claimed the storm%s.", "Шторм взят в работу: %s%s.", t.Actor, t.via())
	case t.Type == journal.Claimed:
		t.say("%s claimed revision %[3]d%[2]s.", "Редакция %[3]d взята в работу: %[1]s%[2]s.", t.Actor, t.via(), t.Revision)
	case t.Type == journal.Released:
		t.say("%s gave up the claim%s.", "Возвращена в очередь: %s%s.", t.Actor, t.via())
	case storm:
		t.say("%s%s let those of the storm's cards continue that had changed nothing and had joined by record %d.",
			"%s%s: разрешено продолжить карточкам шторма, которые ничего не изменили и вошли в него до записи %d включительно.", t.Actor, t.via(), t.b.Version)
	default:
		t.say("%s answered revision %[3]d%[2]s: %[4]s.", "Ответ на редакцию %[3]d, %[1]s%[2]s: %[4]s.", t.Actor, t.via(), t.Revision, t.decision())
	}
	if t.b.From != "" {
		t.say("%s had held it.", "До этого в работе у %s.", t.b.From)
	}
	if t.b.Storm != "" {
		t.say("This was done for all of storm %s.", "Сделано сразу для шторма %s.", t.b.Storm)
	}
	if t.b.Note != "" {
		t.say("Note: “%s”.", "Комментарий: “%s”.", t.b.Note)
	}
}

func (t *teller) decision() string {
	switch t.Decision {
	case card.DecisionContinue:
		return t.words("continue (the agent may go on)", "continue (агент может продолжать)")
	case card.DecisionDone:
		return t.words("done (a person finished the job)", "done (работу закончил человек)")
	case card.DecisionReject:
		return t.words("reject (the agent must not go on)", "reject (продолжать нельзя)")
	}
	return string(t.Decision)
}

func (t *teller) redriven() {
	switch {
	case t.Actor == "":
		t.say("Its storm had just been dealt with, so it goes to %s again.", "Её шторм только что разобрали, поэтому она снова идёт в %s.", t.ordered())
	case len(t.b.Orders) > 0:
		t.say("%s%s had it sent to %s.", "%s%s: запрошена отправка в %s.", t.Actor, t.via(), t.ordered())
	default:
		t.say("%s%s had delivery tried again.", "%s%s: запрошена повторная доставка.", t.Actor, t.via())
	}
}

func (t *teller) ordered() string {
	return listOf(t.b.Orders, func(o journal.Order) string { return o.To })
}

func (t *teller) timer() {
	switch {
	case t.Type == journal.Escalated:
		t.say("Nobody had claimed it in time, so it was escalated to %s.", "Никто не взял её вовремя, поэтому она передана в %s.", t.ordered())
	case t.Type == journal.Expired:
		t.say("Expired with no answer, which is not an approval.", "Срок истёк без ответа; это не разрешение.")
	case len(t.b.Orders) > 0:
		t.say("Claimed but not answered, so a reminder goes to %s.", "Взята в работу, но ответа нет: напоминание идёт в %s.", t.ordered())
	default:
		t.say("Claimed but not answered, and there is nowhere to send a reminder.", "Взята в работу, но ответа нет, а напомнить некуда.")
	}
}

func (t *teller) delivery() {
	d := t.b.Delivery
	if d == nil {
		t.housekeeping()
		return
	}
	where := d.To
	if d.Recipient != "" && d.Recipient != d.To {
		where += " (" + d.Recipient + ")"
	}
	switch {
	case t.Type == journal.Delivered && t.Revision > 0:
		t.say("Revision %d delivered to %s.", "Редакция %d доставлена в %s.", t.Revision, where)
	case t.Type == journal.Delivered:
		t.say("Delivered to %s.", "Доставлено в %s.", where)
	case t.Type == journal.Updated && d.Gone:
		t.say("The message at %s is no longer there.", "Сообщения в %s больше нет.", where)
	case t.Type == journal.Updated:
		t.say("The message at %s now shows it as of record %d.", "Сообщение в %s обновлено по запись %d.", where, d.Shown)
	case t.Type == journal.Noted && d.Class != "":
		t.say("A follow-up to %s was given up.", "Дополнение в %s отправить не удалось.", where)
	case t.Type == journal.Noted:
		t.say("A follow-up told %s of what had happened by record %d.", "В %s отправлено дополнение о событиях по запись %d.", where, d.Shown)
	case t.Type == journal.Failed:
		t.say("Could not tell %s (%s).", "Не удалось сообщить в %s (%s).", where, d.Class)
	case t.Type == journal.Gathered:
		t.say("Gathered under storm %s, whose one message at %s stands for it.", "Включена в шторм %s, о котором в %s одно общее сообщение.", t.b.Storm, where)
	default:
		t.say("Nothing more will be sent to %s.", "В %s больше ничего не будет отправлено.", where)
	}
	if d.Found {
		t.say("It was found there after an attempt that got no reply.", "Оно нашлось там после попытки, оставшейся без ответа.")
	}
	if d.Error != "" {
		t.say("Why: %s.", "Причина: %s.", quote(d.Error))
	}
	if instead := d.Fallback + t.ordered(); instead != "" {
		t.say("It goes to %s instead.", "Вместо этого она идёт в %s.", instead)
	}
}

func (t *teller) housekeeping() {
	switch {
	case t.Type == journal.Stormed && t.b.Refusals:
		t.say("A storm of refused events began at %s.", "В %s начался шторм отклонённых событий.", t.ordered())
	case t.Type == journal.Stormed:
		t.say("A storm of cards with one cause began at %s.", "В %s начался шторм карточек с одной причиной.", t.ordered())
	case t.Type == journal.Applied:
		t.say("The act in record %s has reached all the storm's cards.", "Действие из записи %s дошло до всех карточек шторма.", t.records())
	case t.Type == journal.Configured && t.b.Config != nil:
		t.say("Configuration %s came into force.", "Вступила в силу конфигурация %s.", t.b.Config.Version)
	case t.Type == journal.Erased:
		t.say("%s%s erased the text in these records: %s.", "%s%s: стёрт текст в записях %s.", t.Actor, t.via(),
			listOf(t.b.Heads, func(h journal.KeptHead) string { return fmt.Sprint(h.Seq) }))
		t.say("Why: “%s”.", "Причина: “%s”.", t.b.Reason)
	case t.Type == journal.Erasing:
		t.say("Began to delete what record %s erased.", "Начато удаление того, что стёрто записью %s.", t.records())
	case t.Type == journal.Scrubbed:
		t.say("What record %s erased is deleted from storage.", "Стёртое записью %s удалено из хранилища.", t.records())
	case t.Type == journal.Foreign:
		t.say("Something other than handoff put a message here. It had no effect.", "Это сообщение записал не handoff. Оно ни на что не повлияло.")
	default:
		t.say("A record of type %s.", "Запись типа %s.", t.Type)
	}
}

func (t *teller) records() string {
	return listOf(t.b.Records, func(seq uint64) string { return fmt.Sprint(seq) })
}

const (
	maxQuote  = 200
	maxListed = 12
)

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

// span writes a duration as a configuration does: 15m, and not 15m0s.
func span(d journal.Duration) string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
