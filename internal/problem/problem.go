// Package problem words the errors, warnings and repairs of a card in the
// language of their reader.
package problem

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
)

// Text words a problem for a reader. Show its Path beside it.
//
// A problem is stored in English only, so the Russian is chosen by its rule, and
// takes its facts, such as a step's number or a limit, from the English message.
// A rule without a Russian wording keeps that message.
func Text(l i18n.Language, p card.Problem) string {
	english := cmp.Or(p.Message, p.Rule)
	return l.Say(english, cmp.Or(inRussian(p), english))
}

// Sentence is [Text] for a place that does not show the Path. A Russian wording
// never names the field, so it is given the Path.
func Sentence(l i18n.Language, p card.Problem) string {
	text := Text(l, p)
	if text == p.Message || p.Path == "" {
		return text
	}
	return p.Path + ": " + text
}

// wording is the Russian for the messages of a rule that match a regular
// expression, whose groups it names as $1 and $2. The first row that fits is used,
// and each rule ends with one that fits any message.
type wording struct{ rule, match, russian string }

var wordings = slices.Concat(refusalWordings, askWordings, warningWordings, repairWordings)

var patterns = sync.OnceValue(func() []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(wordings))
	for i, w := range wordings {
		compiled[i] = regexp.MustCompile(w.match)
	}
	return compiled
})

func inRussian(p card.Problem) string {
	for i, w := range wordings {
		if w.rule != p.Rule {
			continue
		}
		pattern := patterns()[i]
		if groups := pattern.FindStringSubmatchIndex(p.Message); groups != nil {
			return phrases.Replace(string(pattern.ExpandString(nil, w.russian, p.Message, groups)))
		}
	}
	return ""
}

// phrases translates the fixed phrases that a wording takes over from the
// English. Of two that start alike, the longer comes first.
var phrases = strings.NewReplacer(
	"a list with an object for each step: step, action, result and changed_state", "список объектов, по одному на шаг: step, action, result и changed_state",
	"a list of objects with type and location", "список объектов с type и location",
	"a list of objects with ref, version and observed_at", "список объектов с ref, version и observed_at",
	"a list of the names of fields", "список имён полей",
	"a list of sentences", "список предложений",
	"one object with a code and a summary", "один объект с code и summary",
	"an object with the arguments by name", "объект с аргументами по именам",
	"an object with a schema for each field", "объект со схемой для каждого поля",
	"an object with enum or anyOf", "объект с enum или anyOf",
	"an object with ", "объект с полем ",
	"a schema, such as", "схема, например",
	"true, false, or null if nobody knows", "true, false или null, если неизвестно",
	"true or false", "true или false",
	"a sentence", "предложение",
	"a boolean", "логическое значение",
	"a number", "число",
	"a list", "список",
	"an object", "объект",
	": text", ": текст",
	"UTF-8 with a byte order mark", "UTF-8 с меткой порядка байтов",

	"a key in double quotes", "ключ в двойных кавычках",
	"a colon after the key", "двоеточие после ключа",
	"a comma or", "запятая или",
	"a double quote inside a text must be written", "двойная кавычка внутри текста пишется как",
	"a value (text goes in double quotes)", "значение (текст пишется в двойных кавычках)",
	"the end of the text", "конец текста",
	"nothing more, as the card's last brace has closed; remove the extra brace before this", "конец карточки: её последняя скобка уже закрыта; уберите лишнюю скобку перед этим местом",
	"check the indentation there, and put text in double quotes", "проверьте отступы и возьмите текст в двойные кавычки",
	"an alias names no anchor; put text that starts with * in double quotes", "у ссылки нет якоря; текст, который начинается с *, возьмите в двойные кавычки",
	"it holds control characters; remove them or send JSON", "в нём есть управляющие символы; уберите их или отправьте JSON",
	"a backslash inside double quotes must be written", "обратная косая черта в двойных кавычках пишется как",
	"a line is indented with a tab; indent with spaces", "в отступе есть табуляция; делайте отступы пробелами",
	"a bracket is never closed, so it may be cut off; send it in full", "скобка не закрыта, и текст, возможно, оборван; отправьте его целиком",
)
