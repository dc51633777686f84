package form

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// Parse turns what a person typed or picked into values, and checks them as
// [Check] does. The values are nil if there is an error.
//
// inputs holds the texts by field name: one for most fields, and one for each
// choice of an array, which may also come as one text with commas. A field that
// is not in inputs is untouched, so a form passes every field that it showed, with
// no text for an empty input.
//
// The values hold only what was changed or filled in. An argument that comes back
// as it was is left out, unless its field is required.
func Parse(ask *card.Ask, inputs map[string][]string) (Values, []Error) {
	fields := Fields(ask)
	values, faults := Values{}, map[string]i18n.Message{}
	for _, f := range fields {
		texts, given := inputs[f.Name]
		if !given {
			continue
		}
		texts = f.tidy(texts)
		if f.isUntouched(texts) {
			continue
		}
		if value, fault := f.parse(texts); fault != ok {
			faults[f.Name] = fault
		} else {
			values[f.Name] = value
		}
	}
	checked := Check(ask, values)
	var errs []Error
	for _, f := range fields {
		if fault, failed := faults[f.Name]; failed {
			errs = append(errs, fieldError(f.Name, fault))
		} else if i := slices.IndexFunc(checked, func(e Error) bool { return e.Field == f.Name }); i >= 0 {
			errs = append(errs, checked[i])
		}
	}
	errs = append(errs, unknownNames(fields, slices.Sorted(maps.Keys(inputs)))...)
	if len(errs) > 0 || len(values) == 0 {
		return nil, errs
	}
	return values, nil
}

// tidy drops empty texts, and undoes what a browser or a shell added. Free text
// keeps its spaces.
func (f Field) tidy(texts []string) (tidy []string) {
	if f.Type == Array && len(texts) == 1 && !f.isChoice(texts[0]) {
		texts = strings.Split(texts[0], ",")
	}
	isFreeText := f.Type == String && f.Format == "" && len(f.Choices) == 0
	for _, text := range texts {
		text = strings.ReplaceAll(text, "\r\n", "\n")
		if !isFreeText && !f.isChoice(text) {
			text = strings.TrimSpace(text)
		}
		if text != "" {
			tidy = append(tidy, text)
		}
	}
	return tidy
}

// isUntouched reports whether the texts leave the call as the person saw it. An
// argument whose input was emptied is changed, and is never taken as approved.
func (f Field) isUntouched(texts []string) bool {
	switch {
	case !f.Edits:
		return len(texts) == 0
	case f.Required:
		return false
	case len(texts) == 1 && f.Initial == nil:
		return texts[0] == f.Current // the masked argument, sent back as it was shown
	}
	return slices.Equal(slices.Sorted(slices.Values(texts)), slices.Sorted(slices.Values(f.tidy(f.Initial))))
}

func (f Field) parse(texts []string) (json.RawMessage, i18n.Message) {
	if slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) }) {
		return nil, i18n.Messagef("is not UTF-8", "текст не в кодировке UTF-8")
	}
	if f.Type == Array {
		list := lenient.Value{Kind: lenient.List}
		for _, text := range texts {
			list.Items = append(list.Items, lenient.Value{Kind: lenient.String, Text: text})
		}
		return list.AppendInOrder(nil), ok
	}
	if len(texts) > 1 {
		return nil, i18n.Messagef("is given more than once", "значение указано несколько раз")
	}
	text := strings.Join(texts, "")
	switch {
	case f.isChoice(text), f.Type == String:
		return f.encode(text), ok
	case f.Type == Boolean:
		return parseBoolean(text)
	}
	return f.parseNumber(text)
}

// encode returns the JSON of a string, or of a numeric field's digits.
func (f Field) encode(text string) json.RawMessage {
	if f.isNumeric() {
		return json.RawMessage(text)
	}
	return lenient.AppendQuoted(nil, text)
}

func parseBoolean(text string) (json.RawMessage, i18n.Message) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1", "да":
		return json.RawMessage("true"), ok
	case "false", "no", "off", "0", "нет":
		return json.RawMessage("false"), ok
	}
	return nil, notBoolean
}

var (
	typedNumber   = regexp.MustCompile(`^(?:\+|([-−]))?0*(\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	groupedNumber = regexp.MustCompile(`^[-−+]?\d*(?:[.,'’_\p{Zs}]\d+)+$`)
)

// parseNumber reads a number with a point for its decimal separator, and keeps its digits.
func (f Field) parseNumber(text string) (json.RawMessage, i18n.Message) {
	m := typedNumber.FindStringSubmatch(text)
	switch {
	case groupedNumber.MatchString(text) && f.Type == Integer:
		return nil, i18n.Messagef("must be a whole number, and a separator could mark either thousands or decimals; write digits only, such as 1500",
			"нужно целое число, а разделитель может отделять и тысячи, и дробную часть; пишите только цифры, например 1500")
	case groupedNumber.MatchString(text) && m == nil:
		return nil, i18n.Messagef("a comma or another separator could mark either thousands or decimals; use a point for decimals and nothing for thousands, such as 1500.5",
			"запятая или другой разделитель может отделять и тысячи, и дробную часть; дробную часть отделяйте точкой, а тысячи не отделяйте, например 1500.5")
	case m == nil || !strings.ContainsAny(strings.TrimSuffix(text, m[4]), "0123456789"):
		return nil, f.notNumeric()
	}
	sign, whole := "", m[2]
	if m[1] != "" {
		sign = "-"
	}
	if whole == "" {
		whole = "0"
	}
	return json.RawMessage(sign + whole + m[3] + m[4]), ok
}
