package slack

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
)

// Slack's limits on the inputs of a modal, in characters and in options.
const (
	maxBlockID     = 255
	maxInputLabel  = 2000
	maxInputText   = 3000
	maxOptionLabel = 75
	maxCheckboxes  = 10
)

const (
	// valuePrefix comes before a field's name, in a block id as in the service's errors.
	valuePrefix = "values."
	// valueAction is the action id of every field's input.
	valueAction = "value"
	// maxRadioButtons is how many choices are listed. More go into a menu.
	maxRadioButtons = 5
	// longText is the length from which a text gets an input of several lines.
	longText = 60
)

// option is one of the values that a field offers.
type option struct{ value, label string }

// optionsOf returns a field's options with labels that Slack takes, which are never blank.
func optionsOf(language i18n.Language, f form.Field) (options []option) {
	for _, c := range form.Options(f, language) {
		options = append(options, option{c.Value, cmp.Or(view.Sanitize(c.Title), strconv.Quote(c.Value))})
	}
	return options
}

// input is a field of an ask as a modal shows it.
type input struct {
	form.Field
	blockID string
	options []option
	// pending is the value that earlier approvers gave, as it is shown, if they gave one.
	pending string
	// prefill is what the input starts with. It is empty if there is nothing, or if
	// Slack might not give it back unchanged.
	prefill []string
}

// inputsOf returns the inputs of a card's ask.
func inputsOf(language i18n.Language, h *card.Handoff) []input {
	start := form.Prefills(h.Card.Ask, h.Approvals)
	inputs := make([]input, len(start))
	for i, f := range form.Fields(h.Card.Ask) {
		in := input{Field: f, blockID: valuePrefix + f.Name, options: optionsOf(language, f), pending: start[i].Approved, prefill: start[i].Texts}
		if len(in.blockID) > maxBlockID {
			in.blockID = "field." + strconv.Itoa(i)
		}
		if len(in.options) == 0 && slices.ContainsFunc(in.prefill, changesInSlack) {
			in.prefill = nil
		}
		inputs[i] = in
	}
	return inputs
}

// changesInSlack reports whether a text input might not hold a text, show it or give it
// back as it is. That would pass for an edit.
func changesInSlack(text string) bool {
	return utf8.RuneCountInString(text) > maxInputText || text != strings.TrimSpace(text) || text != form.Visible(text)
}

// blocks returns the input's block, after a list of its options if their labels are too
// long for Slack.
func (in input) blocks(language i18n.Language) []slackgo.Block {
	var blocks []slackgo.Block
	var element slackgo.BlockElement
	if len(in.options) == 0 {
		element = in.textElement()
	} else {
		labels := make([]string, len(in.options))
		for i, o := range in.options {
			labels[i] = o.label
		}
		if slices.ContainsFunc(labels, func(label string) bool { return utf8.RuneCountInString(label) > maxOptionLabel }) {
			list := view.Section{}
			for i, label := range labels {
				number := strconv.Itoa(i+1) + "."
				list.Lines = append(list.Lines, view.Line{Marker: number, Spans: []view.Span{{Kind: view.Quote, Text: label}}})
				labels[i] = truncate.Runes(number+" "+label, maxOptionLabel)
			}
			blocks = append(blocks, richText(view.View{}, []view.Section{list}))
		}
		element = in.choiceElement(labels)
	}
	var hint *slackgo.TextBlockObject
	if text := in.hint(language); text != "" {
		hint = plainText(truncate.Runes(text, maxInputLabel))
	}
	label := plainText(truncate.Runes(cmp.Or(view.Sanitize(in.Label()), in.blockID), maxInputLabel))
	return append(blocks, slackgo.NewInputBlock(in.blockID, label, hint, element).WithOptional(!in.Required))
}

// textElement takes numbers as text too, so that they keep their digits.
func (in input) textElement() slackgo.BlockElement {
	text := strings.Join(in.prefill, "")
	if _, err := time.Parse(time.DateOnly, text); in.Format == "date" && (text == "" || err == nil) {
		picker := slackgo.NewDatePickerBlockElement(valueAction)
		picker.InitialDate = text
		return picker
	}
	isLong := strings.Contains(text, "\n") || len(in.Current) > longText || in.MaxLength != nil && *in.MaxLength > 2*longText
	element := slackgo.NewPlainTextInputBlockElement(nil, valueAction)
	return element.WithInitialValue(text).WithMultiline(in.Type == form.String && isLong)
}

// choiceElement gives each option its position for a value, as Slack limits a value's length.
func (in input) choiceElement(labels []string) slackgo.BlockElement {
	var all, chosen []*slackgo.OptionBlockObject
	for i, o := range in.options {
		all = append(all, slackgo.NewOptionBlockObject(strconv.Itoa(i), plainText(labels[i]), nil))
		if slices.Contains(in.prefill, o.value) {
			chosen = append(chosen, all[i])
		}
	}
	var first *slackgo.OptionBlockObject
	if len(chosen) > 0 {
		first = chosen[0]
	}
	switch {
	case in.Type == form.Array && len(all) <= maxCheckboxes:
		boxes := slackgo.NewCheckboxGroupsBlockElement(valueAction, all...)
		boxes.InitialOptions = chosen
		return boxes
	case in.Type == form.Array:
		return slackgo.NewOptionsMultiSelectBlockElement(slackgo.MultiOptTypeStatic, nil, valueAction, all...).WithInitialOptions(chosen...)
	case len(all) <= maxRadioButtons:
		radio := slackgo.NewRadioButtonsBlockElement(valueAction, all...)
		radio.InitialOption = first
		return radio
	}
	return slackgo.NewOptionsSelectBlockElement(slackgo.OptTypeStatic, nil, valueAction, all...).WithInitialOption(first)
}

// hint says what an empty input means, what the field allows, and what its author wrote.
func (in input) hint(language i18n.Language) string {
	short := func(value string) string { return truncate.Runes(view.Sanitize(value), 100) }
	var parts []string
	switch {
	case in.pending != "" && len(in.prefill) == 0:
		parts = append(parts, language.Sayf("Approved so far with %s. Give the same value in full.", "Уже одобрено значение %s. Укажите его же целиком.", short(in.pending)))
	case in.Edits && len(in.prefill) == 0 && !in.Required:
		parts = append(parts, language.Sayf("Leave it empty to keep %s.", "Оставьте пустым, чтобы сохранить %s.", short(in.Current)))
	case in.Edits:
		parts = append(parts, language.Sayf("The agent proposed %s.", "Агент предложил %s.", short(in.Current)))
	}
	switch {
	case in.Minimum != "" && in.Maximum != "":
		parts = append(parts, language.Sayf("From %s to %s.", "От %s до %s.", in.Minimum, in.Maximum))
	case in.Minimum != "":
		parts = append(parts, language.Sayf("At least %s.", "Не меньше %s.", in.Minimum))
	case in.Maximum != "":
		parts = append(parts, language.Sayf("At most %s.", "Не больше %s.", in.Maximum))
	case in.Format == "date-time":
		parts = append(parts, language.Say("Such as 2026-01-31T09:30:00Z.", "Например, 2026-01-31T09:30:00Z."))
	}
	return strings.TrimSpace(strings.Join(append(parts, view.Sanitize(form.Visible(in.Description))), " "))
}

// entry is what Slack reports of one input.
type entry struct {
	Value    string     `json:"value"`
	Date     string     `json:"selected_date"`
	Selected selected   `json:"selected_option"`
	Several  []selected `json:"selected_options"`
}

type selected struct {
	Value string `json:"value"`
}

// texts returns what a person entered, as [form.Parse] takes it.
func (in input) texts(e entry) (texts []string) {
	if len(in.options) == 0 {
		if text := cmp.Or(e.Value, e.Date); text != "" {
			return []string{text}
		}
		return nil
	}
	for _, s := range append(e.Several, e.Selected) {
		if i, err := strconv.Atoi(s.Value); err == nil && i >= 0 && i < len(in.options) {
			texts = append(texts, in.options[i].value)
		}
	}
	return texts
}
