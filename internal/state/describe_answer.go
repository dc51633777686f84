package state

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
)

// ask describes what a revision asks for. The call is given whole.
func (d *description) ask(ask *card.Ask) {
	if ask == nil {
		return
	}
	if ask.Title != "" {
		d.add("Asks: %s.", "Запрос: %s.", quote(ask.Title))
	}
	if ask.Tool != "" {
		var arguments []string
		for _, line := range form.Lines(ask) {
			arguments = append(arguments, line.Path+": "+line.Value)
		}
		d.add("The call: %s(%s).", "Вызов: %s(%s).", ask.Tool, strings.Join(arguments, ", "))
	}
}

func (d *description) values() {
	values := d.b.Values.Map()
	var given []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		given = append(given, name+": "+form.Text(values[name]))
	}
	if len(given) > 0 {
		d.add("Changed or filled in: %s.", "Изменено или заполнено: %s.", strings.Join(given, ", "))
	}
}

func (d *description) requirements(all []Requirement) {
	for _, r := range all {
		d.add("Rule %s needs approval by %s.", "По правилу %s нужно одобрение: %s.", r.Rule, d.people(card.Awaited{Team: r.Team, Count: r.Count}))
	}
}

func (d *description) people(a card.Awaited) string {
	if a.Team == "" {
		return d.Sayf("%d of any team", "%d из любой команды", a.Count)
	}
	return strconv.Itoa(a.Count) + d.Say(" of ", " из ") + a.Team
}

func (d *description) approved() {
	d.add("%s approved revision %[3]d%[2]s.", "Редакция %[3]d одобрена: %[1]s%[2]s.", d.Actor, d.via(), d.Revision)
	d.act()
	if len(d.b.Awaited) > 0 {
		d.add("Still needed: %s.", "Ещё нужны: %s.", listOf(d.b.Awaited, d.people))
	}
}

func (d *description) consumed() {
	d.add("%s consumed the answer to revision %[3]d%[2]s; no other worker can.",
		"Агент %[1]s%[2]s использовал ответ на редакцию %[3]d; другой исполнитель уже не сможет.", d.Agent, d.via(), d.Revision)
}

func (d *description) reported() {
	d.add("%s reported on revision %[3]d%[2]s: %[4]s.", "Отчёт агента %[1]s%[2]s по редакции %[3]d: %[4]s.", d.Agent, d.via(), d.Revision, d.Result)
	if d.b.Summary != "" {
		d.add("Summary: “%s”.", "Итог: “%s”.", d.b.Summary)
	}
	d.alerts()
}

func (d *description) unreported() {
	d.add("The answer to revision %d was consumed, but no report came in time.", "Ответ на редакцию %d использован, но отчёт вовремя не пришёл.", d.Revision)
	d.alerts()
}

func (d *description) alerts() {
	if len(d.b.Notifications) > 0 {
		d.add("An alert goes to %s.", "Оповещение идёт в %s.", d.destinations())
	}
}

// Shown says how much of the card its surface gave the person who answered: "whole",
// "shortened", or "storm" for only a storm's counts. It is empty if that is not known.
func (r *Record) Shown() string {
	switch {
	case r.Decision == "":
		return ""
	case r.Revision == 0 || r.Data().Storm != "":
		return "storm"
	case r.Shortened:
		return "shortened"
	case r.Whole:
		return "whole"
	case r.Via == ViaSlack, r.Body == nil: // Only the body would tell of a storm.
		return ""
	}
	return "whole"
}

func (d *description) shown() {
	switch shown := d.Shown(); {
	case shown == "shortened":
		d.add("The message showed the card shortened.", "В сообщении карточка была сокращена.")
	case shown == "whole" && d.Via == ViaHTTP:
		d.add("The API gives the card whole.", "API отдаёт карточку целиком.")
	case shown == "whole":
		d.add("It showed the card whole.", "Карточка была показана целиком.")
	}
}
