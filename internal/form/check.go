package form

import (
	"encoding/json"
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/askmask"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/redact"
)

const (
	// maxValuesSize bounds the JSON of all the values of one answer.
	maxValuesSize = 64 << 10
	// maxUnknown bounds how many unknown names are reported.
	maxUnknown = 10
)

// ok is the absence of a fault.
var ok i18n.Message

// Check returns what is wrong with the values of a continue, in the order of the
// fields: at most one error for each, and then one for each unknown name. A
// required field needs a value even if it is named like an argument.
//
// Numbers are compared exactly, which a JSON Schema validator that holds bounds as
// floats cannot do.
func Check(ask *card.Ask, values Values) []Error {
	fields := Fields(ask)
	var errs []Error
	size := 0
	for _, f := range fields {
		value, given := values[f.Name]
		size += len(value)
		fault := ok
		switch {
		case given && size > maxValuesSize:
			fault = i18n.Messagef("is too long: an answer's values may take 64 KiB in all", "слишком длинное значение: на все значения ответа отведено 64 КиБ")
		case f.Required && (!given || isEmpty(value)):
			fault = i18n.Messagef("a value is required", "нужно указать значение")
		case given:
			fault = f.check(value)
		}
		if fault != ok {
			errs = append(errs, fieldError(f.Name, fault))
		}
	}
	return append(errs, unknownNames(fields, slices.Sorted(maps.Keys(values)))...)
}

func isEmpty(value json.RawMessage) bool {
	v := parse(value)
	return v.Kind == lenient.String && strings.TrimSpace(v.Text) == "" || v.Kind == lenient.List && len(v.Items) == 0
}

func unknownNames(fields []Field, names []string) (errs []Error) {
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.Name
	}
	fault := i18n.Messagef("this card has no fields", "у этой карточки нет полей")
	if len(fields) > 0 {
		fault = i18n.Messagef("there is no such field; the fields are %s", "такого поля нет; есть поля %s", Visible(strings.Join(known, ", ")))
	}
	for _, name := range names {
		if !slices.Contains(known, name) && len(errs) < maxUnknown {
			// A value that was typed in the place of a name may be a secret.
			masked, _ := redact.Default().Text(name)
			errs = append(errs, fieldError(truncate.Runes(masked, 64), fault))
		}
	}
	return errs
}

// check returns what is wrong with one value.
func (f Field) check(value json.RawMessage) i18n.Message {
	if !jsontext.Value(value).IsValid() {
		return i18n.Messagef("is not valid JSON in UTF-8", "значение не является корректным JSON в UTF-8")
	}
	v := parse(value)
	if askmask.Contains(v.Text) {
		return i18n.Messagef("holds a mask, which must not reach a tool; type the whole value, or leave the field unchanged",
			"в значении осталась маска, а она не должна попасть в инструмент; введите значение целиком или не меняйте поле")
	}
	fault := ok
	switch f.Type {
	case Array:
		return f.checkArray(&v)
	case Number, Integer:
		fault = f.checkNumber(&v)
	case Boolean:
		if v.Kind != lenient.Bool {
			fault = notBoolean
		}
	default:
		fault = f.checkString(&v)
	}
	if len(f.Choices) > 0 && !f.isChoice(v.Text) {
		return f.notAChoice()
	}
	return fault
}

var (
	notBoolean = i18n.Messagef("must be true or false", "нужно значение true или false")
	notNumber  = i18n.Messagef("must be a number, such as 1500 or 12.5", "нужно число, например 1500 или 12.5")
	notInteger = i18n.Messagef("must be a whole number, such as 1500", "нужно целое число, например 1500")
)

func (f Field) notNumeric() i18n.Message {
	if f.Type == Integer {
		return notInteger
	}
	return notNumber
}

func (f Field) isNumeric() bool { return f.Type == Number || f.Type == Integer }

func (f Field) isChoice(text string) bool {
	return slices.ContainsFunc(f.Choices, func(c card.Choice) bool { return c.Value == text || f.isNumeric() && sameNumber(c.Value, text) })
}

func sameNumber(a, b string) bool {
	x, isX := lenient.Rational(a)
	y, isY := lenient.Rational(b)
	return isX && isY && x.Cmp(y) == 0
}

func (f Field) notAChoice() i18n.Message {
	values := make([]string, len(f.Choices))
	for i, choice := range f.Choices {
		values[i] = choice.Value
	}
	return i18n.Messagef("must be one of %s", "допустимые значения: %s", truncate.Runes(Visible(strings.Join(values, ", ")), 200))
}

func (f Field) checkNumber(v *lenient.Value) i18n.Message {
	n, isNumber := lenient.Rational(v.Text)
	if v.Kind != lenient.Number || !isNumber || f.Type == Integer && !n.IsInt() {
		return f.notNumeric()
	}
	if minimum, bounded := lenient.Rational(string(f.Minimum)); bounded && n.Cmp(minimum) < 0 {
		return i18n.Messagef("must be at least %s", "нужно число не меньше %s", f.Minimum)
	}
	if maximum, bounded := lenient.Rational(string(f.Maximum)); bounded && n.Cmp(maximum) > 0 {
		return i18n.Messagef("must be at most %s", "нужно число не больше %s", f.Maximum)
	}
	return ok
}

func (f Field) checkArray(v *lenient.Value) i18n.Message {
	if v.Kind != lenient.List {
		return i18n.Messagef("must be a list of choices", "нужен список вариантов")
	}
	seen := map[string]bool{}
	for _, item := range v.Items {
		switch {
		case item.Kind != lenient.String || !f.isChoice(item.Text):
			return f.notAChoice()
		case seen[item.Text]:
			return i18n.Messagef("has a choice twice", "один из вариантов указан дважды")
		}
		seen[item.Text] = true
	}
	switch {
	case f.MinItems != nil && len(v.Items) < *f.MinItems:
		return i18n.Messagef("choose at least %d", "выберите не меньше %d", *f.MinItems)
	case f.MaxItems != nil && len(v.Items) > *f.MaxItems:
		return i18n.Messagef("choose at most %d", "выберите не больше %d", *f.MaxItems)
	}
	return ok
}

func (f Field) checkString(v *lenient.Value) i18n.Message {
	length := utf8.RuneCountInString(v.Text)
	switch {
	case v.Kind != lenient.String:
		return i18n.Messagef("must be text", "нужен текст")
	case f.MinLength != nil && length < *f.MinLength:
		return i18n.Messagef("is too short: the least length is %d", "слишком короткий текст: наименьшая длина — %d", *f.MinLength)
	case f.MaxLength != nil && length > *f.MaxLength:
		return i18n.Messagef("is too long: the greatest length is %d", "слишком длинный текст: наибольшая длина — %d", *f.MaxLength)
	case f.Format == "email" && !isEmail(v.Text):
		return i18n.Messagef("must be one e-mail address, such as name@example.com", "нужен один адрес почты, например name@example.com")
	case f.Format == "date" && !isTime(time.DateOnly, v.Text):
		return i18n.Messagef("must be a date as year-month-day, such as 2026-01-31", "нужна дата в виде год-месяц-день, например 2026-01-31")
	case f.Format == "date-time" && !isTime(time.RFC3339, v.Text):
		return i18n.Messagef("must be a date and a time with its zone, such as 2026-01-31T09:30:00Z", "нужны дата и время с часовым поясом, например 2026-01-31T09:30:00Z")
	case f.Format == "uri" && !isURI(v.Text):
		return i18n.Messagef("must be a whole address, such as https://example.com/page", "нужен полный адрес, например https://example.com/page")
	}
	return ok
}

func hasGap(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
}

func isEmail(s string) bool {
	address, err := mail.ParseAddress(s)
	return err == nil && address.Address == s && !hasGap(s)
}

// isTime also refuses the one-digit hour and the decimal comma that [time.Parse] allows.
func isTime(layout, s string) bool {
	_, err := time.Parse(layout, s)
	return err == nil && !strings.Contains(s, ",") && (layout == time.DateOnly || s[len("2006-01-02T15")] == ':')
}

func isURI(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.IsAbs() && u.Host+u.Path+u.Opaque != "" && !hasGap(s)
}

// Refusals returns why a masked ask cannot be put to a person: the agent would get
// a mask back as a choice or as a field's name, a field forbids its own default
// or choice, or it is unclear whether a field edits an argument.
func Refusals(ask *card.Ask) (problems []card.Problem) {
	if ask == nil {
		return nil
	}
	arguments := parse(ask.Arguments).Items
	for _, f := range Fields(ask) {
		path := "ask.fields." + truncate.Runes(f.Name, 64)
		refuse := func(rule, message string) {
			problems = append(problems, card.Problem{Rule: rule, Path: path, Message: path + " " + message})
		}
		switch {
		case askmask.Contains(f.Name):
			refuse("masked_choice", "has a name that would be masked. Give the field a neutral name, and a title for the person.")
		case !f.Edits && slices.ContainsFunc(arguments, func(a lenient.Value) bool { return strings.EqualFold(a.Key, f.Name) }):
			// One agent would ignore the edit, and another apply it past the approval rules.
			refuse("invalid_field", "differs from an argument only in letter case. Spell it as the argument is spelled to edit that, or give it another name.")
		case slices.ContainsFunc(f.Choices, func(c card.Choice) bool { return askmask.Contains(c.Value) }):
			refuse("masked_choice", "has a choice whose value would be masked, and the agent would get the mask back. "+
				"Give each choice a neutral const, such as account_1, and a title for the person.")
		case f.Type != Array && slices.ContainsFunc(f.Choices, func(c card.Choice) bool { return f.check(f.encode(c.Value)) != ok }):
			refuse("invalid_field", "has a choice that its own type, format or bounds forbid.")
		case len(f.Default) > 0 && !isEmpty(f.Default) && !askmask.Contains(string(f.Default)) && f.check(f.Default) != ok:
			refuse("invalid_field", "has a default that the field does not allow ("+f.check(f.Default).English+").")
		}
	}
	return problems
}
